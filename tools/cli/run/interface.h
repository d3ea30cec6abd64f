/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The interfaces by which unchanged programs reach xcomm, and the variables that choose one. */
#ifndef XCOMM_CLI_INTERFACE_H
#define XCOMM_CLI_INTERFACE_H

struct interface {
	void (*set_paths)(void);
	/* Both end with NULL. Each MPI ignores the others' settings, so all are made. */
	const char *const (*settings)[2];
	const char *const *passed; /* those that Open MPI would not give to another host */
	const char *why_unused;
};

extern const struct interface libfabric_interface, ucx_interface;

/* As commands for a shell. */
void interface_print_variables(const struct interface *interface);

/* In this process, for @command to inherit. */
void interface_set_variables(const struct interface *interface, char **command);

#endif
