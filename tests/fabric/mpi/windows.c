// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Windows, which go through the ofi BTL. They are made from the program's own
 * memory, since ranks on one machine would share what MPI_Win_allocate() gives.
 */
#include <stdint.h>

#include "cases.h"

#define ROUNDS 5

static MPI_Win window_on(void *memory, int count, int unit)
{
	MPI_Win window;

	MPI_Win_create(memory, (MPI_Aint)count * unit, unit, MPI_INFO_NULL, WORLD, &window);
	return window;
}

static void put_and_get_between_fences(void)
{
	int *memory = sequence(LARGE + 1, -1), *buffer = sequence(LARGE, rank + 10);
	MPI_Win window = window_on(memory, LARGE + 1, sizeof(int));

	MPI_Win_fence(0, window);
	MPI_Put(buffer, LARGE, MPI_INT, right, 1, LARGE, MPI_INT, window);
	MPI_Win_fence(0, window);
	CHECK(memory[0] == -1 && is_sequence(memory + 1, LARGE, left + 10));
	MPI_Get(buffer, LARGE - 1, MPI_INT, right, 2, LARGE - 1, MPI_INT, window);
	MPI_Win_fence(0, window);
	CHECK(is_sequence(buffer, LARGE - 1, rank + 11));
	MPI_Win_free(&window);
	free(memory);
	free(buffer);
}

static void a_lock_guards_a_counter(void)
{
	int *counter = sequence(1, 0), value;
	MPI_Win window = window_on(counter, 1, sizeof(int));

	for (int round = 0; round < ROUNDS; round++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
		MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
		MPI_Win_flush(0, window);
		value++;
		MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
		MPI_Win_unlock(0, window);
	}
	MPI_Win_free(&window);
	CHECK(*counter == (rank ? 0 : ROUNDS * size));
	free(counter);
}

static void atomics_give_out_each_ticket_once(void)
{
	int64_t *words = calloc(2, sizeof(*words)), one = 1, nobody = 0, me = rank + 1, old;
	MPI_Win window = window_on(words, 2, sizeof(*words));
	int64_t totals[2] = {}, tickets = ROUNDS * size;

	MPI_Win_lock_all(0, window);
	for (int round = 0; round < ROUNDS; round++) {
		MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		totals[0] += 1LL << old;
	}
	/* Open MPI 4.1 crashes if a rank aims this at itself, whatever the provider. */
	if (rank)
		MPI_Compare_and_swap(&me, &nobody, &old, MPI_INT64_T, 0, 1, window);
	MPI_Win_unlock_all(window);
	totals[1] = rank && old == nobody;
	MPI_Win_free(&window);

	MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_INT64_T, MPI_SUM, WORLD);
	CHECK(totals[0] == (1LL << tickets) - 1 && totals[1] == 1);
	CHECK(rank || (words[0] == tickets && words[1] > 1 && words[1] <= size));
	free(words);
}

static void accumulates_know_their_operation_and_type(void)
{
	struct {
		int64_t greatest, any;
		double sum;
	} *words = calloc(1, sizeof(*words));
	int64_t mine = rank % 2 ? rank : -1 - rank, old;
	MPI_Win window = window_on(words, sizeof(*words), 1);
	double half = 0.5;

	MPI_Win_fence(0, window);
	MPI_Accumulate(&mine, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_MAX, window);
	MPI_Accumulate(&mine, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, MPI_MAX, window);
	MPI_Fetch_and_op(&mine, &old, MPI_INT64_T, right, 8, MPI_LOR, window);
	MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, 16, 1, MPI_DOUBLE, MPI_SUM, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
	CHECK(words->any == 1 && !old);
	CHECK(rank > 1 || words->greatest == ((size - 2) | 1));
	CHECK(rank || words->sum == 0.5 * size);
	free(words);
}

const struct mpi_case window_cases[] = {
	CASE(put_and_get_between_fences),
	CASE(a_lock_guards_a_counter),
	CASE(atomics_give_out_each_ticket_once),
	CASE(accumulates_know_their_operation_and_type),
	{},
};
