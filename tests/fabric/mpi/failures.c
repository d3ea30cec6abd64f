// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* For two ranks, under mpirun --enable-recovery, which lets one outlive the other. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cases.h"

/* It does not return, since MPI_Finalize() would wait for the dead. */
static void a_dead_rank_gives_errors(void)
{
	int *values = sequence(LARGE, 0);

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (rank) {
		MPI_Recv(values, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
		raise(SIGKILL);
	}
	CHECK(MPI_Send(values, 1, MPI_INT, 1, 1, WORLD) == MPI_SUCCESS);
	CHECK(MPI_Recv(values, 1, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
	CHECK(MPI_Send(values, LARGE, MPI_INT, 1, 1, WORLD) != MPI_SUCCESS);
	CHECK(MPI_Send(values, 1, MPI_INT, 1, 1, WORLD) != MPI_SUCCESS);
	printf("passed: %s\n", __func__);
	_exit(0);
}

const struct mpi_case failure_cases[] = {
	CASE(a_dead_rank_gives_errors),
	{},
};
