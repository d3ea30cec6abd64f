// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases that tests/jobs/ runs by name. */
#include "../../jobs/checkpoint.h"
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

/* For a power of two of ranks. */
static void hypercube(void)
{
	for (int bit = 1; bit < size; bit *= 2)
		exchange(rank ^ bit, rank ^ bit, 10000);
}

static void send_blocks(int to, int blocks, int count)
{
	for (int i = 0; i < blocks; i++) {
		int *block = sequence(count, i);

		MPI_Send(block, count, MPI_INT, to, 0, WORLD);
		free(block);
	}
}

static void receive_blocks(int from, int blocks, int count)
{
	int *block = sequence(count, -1);

	for (int i = 0; i < blocks; i++) {
		MPI_Recv(block, count, MPI_INT, from, 0, WORLD, MPI_STATUS_IGNORE);
		CHECK(is_sequence(block, count, i));
	}
	free(block);
}

/* This and the next four are for two ranks. */
static void barrier_passes_many_sends(void)
{
	enum {
		count = 65536
	};
	static MPI_Request requests[count];
	int *values = sequence(count, 0);

	for (int i = 0; rank && i < count; i++)
		MPI_Isend(&values[i], 1, MPI_INT, 0, 0, WORLD, &requests[i]);
	MPI_Barrier(WORLD);
	if (rank)
		MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
	else
		receive_blocks(1, count, 1);
	free(values);
}

static void both_send_before_they_receive(void)
{
	send_blocks(!rank, 600, 1024);
	receive_blocks(!rank, 600, 1024);
}

/* The test says when it starts, and looks again when it has everything. */
static void receive_late(int blocks, int count)
{
	if (rank) {
		send_blocks(0, blocks, count);
		return;
	}
	checkpoint();
	receive_blocks(1, blocks, count);
	checkpoint();
}

static void receiver_is_4_mib_late(void)
{
	receive_late(4000, 256);
}

static void receiver_is_64_mib_late(void)
{
	receive_late(16384, 1024);
}

static void receiver_is_over_1_gib_late(void)
{
	receive_late(300000, 1024);
}

static void window_exceeds_the_locked_memory(void)
{
	const int count = 4 << 20;
	int *memory = sequence(count, 0), *buffer = sequence(LARGE, rank + 10), one = 1, old;
	MPI_Win window;

	MPI_Win_create(memory, count * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &window);
	MPI_Win_fence(0, window);
	MPI_Put(buffer, LARGE, MPI_INT, right, count - LARGE, LARGE, MPI_INT, window);
	MPI_Fetch_and_op(&one, &old, MPI_INT, right, 7, MPI_SUM, window);
	MPI_Win_fence(0, window);
	CHECK(old == 7 && memory[7] == 8 && is_sequence(memory + count - LARGE, LARGE, left + 10));
	MPI_Get(buffer, LARGE, MPI_INT, right, 8, LARGE, MPI_INT, window);
	MPI_Win_fence(0, window);
	CHECK(is_sequence(buffer, LARGE, 8));
	MPI_Win_free(&window);
	free(memory);
	free(buffer);
}

/* Nothing has connected yet, and the first message is small enough to be injected. */
static void first_message_follows_a_checkpoint(void)
{
	int word = 1;

	if (rank) {
		MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
	} else {
		checkpoint();
		MPI_Send(&word, 1, MPI_INT, 1, 0, WORLD);
	}
	exchange(!rank, !rank, 10000);
}

const struct mpi_case job_cases[] = {
	CASE(every_pair_exchanges),
	CASE(hypercube),
	CASE(barrier_passes_many_sends),
	CASE(both_send_before_they_receive),
	CASE(receiver_is_4_mib_late),
	CASE(receiver_is_64_mib_late),
	CASE(receiver_is_over_1_gib_late),
	CASE(window_exceeds_the_locked_memory),
	CASE(first_message_follows_a_checkpoint),
	{},
};
