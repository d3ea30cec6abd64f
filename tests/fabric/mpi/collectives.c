// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Collectives, which Open MPI builds from tagged messages. */
#include "cases.h"

static void broadcast_and_reduce(void)
{
	int *values = sequence(LARGE, rank);

	MPI_Bcast(values, LARGE, MPI_INT, size - 1, WORLD);
	CHECK(is_sequence(values, LARGE, size - 1));
	MPI_Allreduce(MPI_IN_PLACE, values, LARGE, MPI_INT, MPI_SUM, WORLD);
	for (int i = 0; i < LARGE; i++)
		CHECK(values[i] == size * (size - 1 + i));
	free(values);
}

void all_to_all(void)
{
	enum {
		EACH = 2000
	};
	int *from = sequence(size * EACH, rank << 20), *to = sequence(size * EACH, 0);

	MPI_Alltoall(from, EACH, MPI_INT, to, EACH, MPI_INT, WORLD);
	for (int i = 0; i < size; i++)
		CHECK(is_sequence(to + i * EACH, EACH, (i << 20) + rank * EACH));
	free(from);
	free(to);
}

static void communicators_do_not_mix(void)
{
	int *ranks = sequence(size, -size), *reversed = sequence(size, -size);
	MPI_Request gathers[2];
	MPI_Comm backwards;

	MPI_Comm_split(WORLD, 0, -rank, &backwards);
	MPI_Iallgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, WORLD, &gathers[0]);
	MPI_Iallgather(&rank, 1, MPI_INT, reversed, 1, MPI_INT, backwards, &gathers[1]);
	MPI_Waitall(2, gathers, MPI_STATUSES_IGNORE);
	for (int i = 0; i < size; i++)
		CHECK(ranks[i] == i && reversed[i] == size - 1 - i);
	MPI_Comm_free(&backwards);
	free(ranks);
	free(reversed);
}

const struct mpi_case collective_cases[] = {
	CASE(broadcast_and_reduce),
	CASE(all_to_all),
	CASE(communicators_do_not_mix),
	{},
};
