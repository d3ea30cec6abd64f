// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Point-to-point messages. */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <time.h>

#include "cases.h"

#define PATIENCE_SECONDS 60

static int count_of(const MPI_Status *status)
{
	int count;

	MPI_Get_count(status, MPI_INT, &count);
	return count;
}

static void sizes_keep_their_order(void)
{
	enum {
		NR = 7
	};
	static const int counts[NR] = { LARGE, 0, 1, 1024, 1025, LARGE / 8, 12 };
	int *from = sequence(LARGE + NR, rank), *to = sequence(LARGE, -LARGE);
	MPI_Request sends[NR];
	MPI_Status status;

	for (int i = 0; i < NR; i++)
		MPI_Isend(from + i, counts[i], MPI_INT, right, 1, WORLD, &sends[i]);
	for (int i = 0; i < NR; i++) {
		MPI_Recv(to, LARGE, MPI_INT, left, 1, WORLD, &status);
		CHECK(count_of(&status) == counts[i] && is_sequence(to, counts[i], left + i));
	}
	MPI_Waitall(NR, sends, MPI_STATUSES_IGNORE);
	free(from);
	free(to);
}

static void wildcards_report_source_and_tag(void)
{
	int ranks = 0, value;
	MPI_Request send;
	MPI_Status status;

	MPI_Isend(&rank, 1, MPI_INT, 0, 100 + rank, WORLD, &send);
	for (int i = 0; !rank && i < size; i++) {
		MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		CHECK(status.MPI_SOURCE == value && status.MPI_TAG == 100 + value);
		ranks |= 1 << value;
	}
	CHECK(rank || ranks == (1 << size) - 1);
	MPI_Wait(&send, MPI_STATUS_IGNORE);
}

static void probes_see_and_claim(void)
{
	int *from = sequence(LARGE, rank), *to = sequence(LARGE, -LARGE);
	MPI_Message message;
	MPI_Request send;
	MPI_Status status;
	int found;

	MPI_Isend(from, LARGE, MPI_INT, right, 5, WORLD, &send);
	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 5 && count_of(&status) == LARGE);
	MPI_Iprobe(left, 6, WORLD, &found, &status);
	CHECK(!found);

	MPI_Mprobe(left, 5, WORLD, &message, &status);
	MPI_Iprobe(left, 5, WORLD, &found, &status);
	CHECK(!found);
	MPI_Mrecv(to, LARGE, MPI_INT, &message, &status);
	CHECK(status.MPI_SOURCE == left && is_sequence(to, LARGE, left));
	MPI_Wait(&send, MPI_STATUS_IGNORE);
	free(from);
	free(to);
}

static void a_synchronous_send_waits_for_its_receive(void)
{
	MPI_Request send;
	int done, value;

	MPI_Issend(&rank, 1, MPI_INT, right, 1, WORLD, &send);
	MPI_Probe(left, 1, WORLD, MPI_STATUS_IGNORE);
	MPI_Barrier(WORLD);
	MPI_Test(&send, &done, MPI_STATUS_IGNORE);
	CHECK(!done);
	MPI_Barrier(WORLD);
	MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
	CHECK(value == left);
	MPI_Wait(&send, MPI_STATUS_IGNORE);
}

static void a_cancelled_receive_takes_nothing(void)
{
	int unused = -1, value, cancelled;
	MPI_Request receive;
	MPI_Status status;

	MPI_Irecv(&unused, 1, MPI_INT, left, 1, WORLD, &receive);
	MPI_Cancel(&receive);
	MPI_Wait(&receive, &status);
	MPI_Test_cancelled(&status, &cancelled);
	CHECK(cancelled);
	MPI_Barrier(WORLD);
	MPI_Sendrecv(&rank, 1, MPI_INT, right, 1, &value, 1, MPI_INT, left, 1, WORLD, &status);
	CHECK(value == left && unused == -1);
}

static void truncate_message(int count)
{
	int *from = sequence(count, 0), to[3] = { -1, -1, -1 };
	MPI_Request send;
	MPI_Status status;
	int class;

	MPI_Isend(from, count, MPI_INT, right, 1, WORLD, &send);
	MPI_Error_class(MPI_Recv(to, 2, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &status), &class);
	CHECK(class == MPI_ERR_TRUNCATE && status.MPI_SOURCE == left);
	CHECK(is_sequence(to, 2, 0) && to[2] == -1);
	CHECK(MPI_Wait(&send, MPI_STATUS_IGNORE) == MPI_SUCCESS);
	free(from);
}

static void truncation_is_the_receivers_error(void)
{
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	truncate_message(3);
	truncate_message(LARGE);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void derived_datatypes_skip_their_gaps(void)
{
	enum {
		COUNT = LARGE / 8
	};
	int *from = sequence(2 * COUNT, rank), *to = sequence(3 * COUNT, -3 * COUNT);
	MPI_Datatype every_second, every_third;

	MPI_Type_vector(COUNT, 1, 2, MPI_INT, &every_second);
	MPI_Type_vector(COUNT, 1, 3, MPI_INT, &every_third);
	MPI_Type_commit(&every_second);
	MPI_Type_commit(&every_third);
	MPI_Sendrecv(from, 1, every_second, right, 1, to, 1, every_third, left, 1, WORLD,
		     MPI_STATUS_IGNORE);
	for (int i = 0; i < 3 * COUNT; i++)
		CHECK(to[i] == (i % 3 ? i - 3 * COUNT : left + i / 3 * 2));
	MPI_Type_free(&every_second);
	MPI_Type_free(&every_third);
	free(from);
	free(to);
}

/* The buffer is watched, which MPI forbids, since any call could be what moves the data. */
static void a_transfer_advances_without_mpi_calls(void)
{
	int *from = sequence(LARGE, rank), *to = sequence(LARGE, -LARGE);
	time_t deadline = time(NULL) + PATIENCE_SECONDS;
	MPI_Request requests[2];

	MPI_Irecv(to, LARGE, MPI_INT, left, 1, WORLD, &requests[0]);
	MPI_Isend(from, LARGE, MPI_INT, right, 1, WORLD, &requests[1]);
	while (!is_sequence(to, LARGE, left)) {
		CHECK(time(NULL) < deadline);
		sched_yield();
	}
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	free(from);
	free(to);
}

static void *pass_values(void *arg)
{
	int tag = (intptr_t)arg;

	for (int round = 0; round < 10; round++) {
		int from[] = { rank, tag, round }, to[3];

		MPI_Sendrecv(from, 3, MPI_INT, right, tag, to, 3, MPI_INT, left, tag, WORLD,
			     MPI_STATUS_IGNORE);
		CHECK(to[0] == left && to[1] == tag && to[2] == round);
	}
	return NULL;
}

static void threads_keep_their_messages_apart(void)
{
	pthread_t threads[3];

	for (intptr_t i = 0; i < 3; i++)
		CHECK(!pthread_create(&threads[i], NULL, pass_values, (void *)i));
	for (int i = 0; i < 3; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

const struct mpi_case message_cases[] = {
	CASE(sizes_keep_their_order),
	CASE(wildcards_report_source_and_tag),
	CASE(probes_see_and_claim),
	CASE(a_synchronous_send_waits_for_its_receive),
	CASE(a_cancelled_receive_takes_nothing),
	CASE(truncation_is_the_receivers_error),
	CASE(derived_datatypes_skip_their_gaps),
	CASE(a_transfer_advances_without_mpi_calls),
	CASE(threads_keep_their_messages_apart),
	{},
};
