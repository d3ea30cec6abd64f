// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: mpirun -n 2 bench-mpi-overlap [sleeping|computing]
 *
 * Prints two times, in milliseconds, that the receiver of 32 MiB spends in
 * MPI_Wait(): when it waits at once, and after both ranks have made no MPI call
 * for twice that long. By default they sleep meanwhile. If they compute, the pause is
 * six times that long, since the transfer may have to share their CPUs.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <mpi.h>

#include "../bench.h"

#define SIZE (32 << 20)

static bool computes;

static void make_no_call(double us)
{
	double end = now_us() + us;

	if (!computes)
		usleep(us);
	while (now_us() < end)
		;
}

static double time_in_wait(int rank, char *buf, double pause_us)
{
	MPI_Request request;
	double start;

	MPI_Barrier(MPI_COMM_WORLD);
	if (rank)
		MPI_Isend(buf, SIZE, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &request);
	else
		MPI_Irecv(buf, SIZE, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &request);
	if (pause_us)
		make_no_call(pause_us);
	start = now_us();
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	return now_us() - start;
}

int main(int argc, char **argv)
{
	char *buf = malloc(SIZE);
	double whole, left;
	int rank;

	computes = argc == 2 && !strcmp(argv[1], "computing");
	if (argc > 2 || (argc == 2 && !computes && strcmp(argv[1], "sleeping")))
		errx(2, "usage: bench-mpi-overlap [sleeping|computing]");
	if (!buf)
		errx(1, "out of memory");
	memset(buf, 1, SIZE);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);

	time_in_wait(rank, buf, 0); /* connects, and fills any cache of registrations */
	whole = time_in_wait(rank, buf, 0);
	MPI_Bcast(&whole, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	left = time_in_wait(rank, buf, (computes ? 6 : 2) * whole);
	if (!rank)
		printf("%.2f %.2f\n", whole / 1000, left / 1000);
	MPI_Finalize();
	return 0;
}
