// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: mpirun ... mpi-cases NAME...
 *
 * A name is a group (messages, collectives, windows or failures), spawn, or a case of jobs.c.
 * Rank 0 names each case that passed.
 */
#include <stdio.h>
#include <string.h>

#include "cases.h"

int rank, size, left, right;

void check(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: rank %d: %s is false\n", file, line, rank, text);
	MPI_Abort(WORLD, EXIT_FAILURE);
}

int *sequence(int count, int first)
{
	int *values = malloc(count * sizeof(*values));

	CHECK(values);
	for (int i = 0; i < count; i++)
		values[i] = first + i;
	return values;
}

bool is_sequence(const int *values, int count, int first)
{
	for (int i = 0; i < count; i++)
		if (values[i] != first + i)
			return false;
	return true;
}

static const struct mpi_case *cases_named(const char *name)
{
	static struct mpi_case alone[2];
	const struct mpi_case *next = job_cases;

	if (!strcmp(name, "messages"))
		return message_cases;
	if (!strcmp(name, "collectives"))
		return collective_cases;
	if (!strcmp(name, "failures"))
		return failure_cases;
	if (!strcmp(name, "windows"))
		return window_cases;
	while (next->run && strcmp(next->name, name))
		next++;
	CHECK(next->run);
	alone[0] = *next;
	return alone;
}

/* Each parent's number must come back from the one child, which this program is too. */
static void exchange_with_parents(MPI_Comm parents)
{
	int nr_parents, number;

	MPI_Comm_remote_size(parents, &nr_parents);
	for (int i = 0; i < nr_parents; i++) {
		MPI_Recv(&number, 1, MPI_INT, i, 0, parents, MPI_STATUS_IGNORE);
		MPI_Send(&number, 1, MPI_INT, i, 0, parents);
	}
	MPI_Comm_disconnect(&parents);
}

static void spawn(char *program)
{
	MPI_Comm child;
	int number;

	MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &child,
		       MPI_ERRCODES_IGNORE);
	MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &number, 1, MPI_INT, 0, 0, child, MPI_STATUS_IGNORE);
	CHECK(number == rank);
	MPI_Comm_disconnect(&child);
	if (!rank)
		printf("passed: %s\n", __func__);
}

int main(int argc, char **argv)
{
	MPI_Comm parents;
	int threading;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
	MPI_Comm_get_parent(&parents);
	if (parents != MPI_COMM_NULL) {
		exchange_with_parents(parents);
		return MPI_Finalize();
	}
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	CHECK(argc > 1 && size > 1 && threading == MPI_THREAD_MULTIPLE);
	left = (rank + size - 1) % size;
	right = (rank + 1) % size;
	setlinebuf(stdout);

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "spawn")) {
			spawn(argv[0]);
			continue;
		}
		for (const struct mpi_case *next = cases_named(argv[i]); next->run; next++) {
			next->run();
			MPI_Barrier(WORLD);
			if (!rank)
				printf("passed: %s\n", next->name);
		}
	}
	MPI_Finalize();
	return 0;
}
