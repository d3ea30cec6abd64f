// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases that tests/jobs/ runs by name. */
#include "cases.h"

static void exchange(int to, int from, int count)
{
	int *out = sequence(count, rank), *in = sequence(count, -1);

	MPI_Sendrecv(out, count, MPI_INT, to, 0, in, count, MPI_INT, from, 0, WORLD,
		     MPI_STATUS_IGNORE);
	CHECK(is_sequence(in, count, from));
	free(out);
	free(in);
}

/* MPI_Alltoall() may relay small blocks, so each pair also exchanges one directly. */
static void every_pair_exchanges(void)
{
	all_to_all();
	for (int step = 1; step < size; step++)
		exchange((rank + step) % size, (rank + size - step) % size, 10000);
}

/* For a power of two of ranks. A barrier uses the same pairs. */
static void hypercube(void)
{
	for (int bit = 1; bit < size; bit *= 2)
		exchange(rank ^ bit, rank ^ bit, 10000);
}

const struct mpi_case job_cases[] = {
	CASE(every_pair_exchanges),
	CASE(hypercube),
	{},
};
