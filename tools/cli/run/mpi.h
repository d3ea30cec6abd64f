/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The variables that make each MPI use the libfabric provider. */
#ifndef XCOMM_CLI_MPI_H
#define XCOMM_CLI_MPI_H

/* As commands for a shell. */
void mpi_print_variables(void);

/* In this process, for @command to inherit. */
void mpi_set_variables(char **command);

#endif
