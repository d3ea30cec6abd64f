// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of network_test.sh. */
#include <errno.h>
#include <stdlib.h>

#include "ranks.h"
#include "support/child.h"

#define HOUR_MS (3600 * 1000)
#define NEW_WORKERS 16

/* All at once, as when a job starts. */
static void all_to_all(struct side *side)
{
	for (unsigned int step = 1; step < nr_ranks; step++)
		connect_to_rank(side, (rank + step) % nr_ranks);
	for (unsigned int step = 1; step < nr_ranks; step++) {
		while (!events_waiting(side, XCOMM_KIND_CONNECTED)) {
			CHECK_EQ(0, events_waiting(side, XCOMM_KIND_ERROR));
			collect(side, -1);
		}
		await_event(side, XCOMM_KIND_CONNECTED);
	}
}

/* For two ranks, as are all that follow but the next. */
static void connect_after_a_checkpoint(struct side *side)
{
	all_checkpoint();
	connect_to_rank(side, !rank);
	exchange(side, !rank, SMALL);
}

/* The last rank connects to all the others, and then needs ports for new workers. */
static void a_hundred_connections_and_new_workers(struct side *side)
{
	static struct side workers[NEW_WORKERS];
	struct xcomm_address address;

	if (rank != nr_ranks - 1)
		return;
	for (unsigned int i = 0; i < 100; i++) {
		connect_to_rank(side, i % rank);
		CHECK_EQ(0, connect_status(side));
	}
	for (unsigned int i = 0; i < NEW_WORKERS; i++) {
		open_as_a_rank(&workers[i]);
		CHECK_EQ(0, xcomm_worker_address(workers[i].worker, 0, NULL, &address));
	}
}

/* The later ones would wait for an hour, if they waited as the first has. */
static void connect_ten_times(struct side *side)
{
	const struct xcomm_ep_attr *later =
		EP_ATTR(.attempt_timeout_ms = HOUR_MS, .connect_timeout_ms = 2 * HOUR_MS);

	for (int i = 0; rank && i < 10; i++) {
		CHECK_EQ(0, xcomm_connect_worker(side->worker, address_of_rank(0), i ? later : NULL,
						 &side->ep));
		CHECK_EQ(0, connect_status(side));
	}
}

static void exchange_across_a_checkpoint(struct side *side)
{
	connect_to_rank(side, !rank);
	exchange(side, !rank, SMALL);
	all_checkpoint();
	exchange(side, !rank, SMALL);
}

#define BLOCK KIB

static void send_blocks_and_exit(const struct job *job)
{
	struct side side;

	open_as_a_rank(&side);
	connect_to_rank(&side, 0);
	/* The first round trips also open the peer's window. */
	for (size_t i = 0; i < job->size; i++)
		CHECK_EQ(0, finish(post_send(&side, .tag = 1, .size = BLOCK)));
	CHECK_EQ(0, finish(post_send(&side, .tag = 1, .size = BLOCK, .flags = XCOMM_SYNC)));
	all_checkpoint();
	for (size_t i = 0; i < job->size; i++)
		CHECK_EQ(0, xcomm_tag_send(side.worker, side.ep, pattern_buffer(BLOCK, 2), BLOCK, 2,
					   0, 0, XCOMM_QUIET | XCOMM_INJECT));
}

static void sender_exits_early(struct side *side)
{
	size_t blocks = atoi(required_env("BLOCKS"));

	if (rank) {
		CHECK_EQ(0, await_exit(spawn(send_blocks_and_exit, .size = blocks)));
		return;
	}
	for (size_t i = 0; i <= blocks; i++)
		CHECK_EQ(0, finish(post_recv(side, .tag = 1, .size = BLOCK)));
	all_checkpoint();
	for (size_t i = 0; i < blocks; i++)
		CHECK(received(post_recv(side, .tag = 2, .size = BLOCK), 2));
}

static void many_flows(struct side *side)
{
	size_t flows = atoi(required_env("FLOWS")), size = atoi(required_env("FLOW_KIB")) * KIB;
	struct op **ops = calloc(flows, sizeof(*ops));
	xcomm_handle *eps = calloc(flows, sizeof(*eps));

	for (size_t i = 0; rank && i < flows; i++) {
		eps[i] = connect_to_rank(side, 0);
		CHECK_EQ(0, connect_status(side));
	}
	all_checkpoint();
	for (size_t i = 0; i < flows; i++)
		ops[i] = rank ? post_send(side, .handle = eps[i], .tag = i, .size = size,
					  .seed = 1) :
				post_recv(side, .tag = i, .size = size);
	for (size_t i = 0; i < flows; i++) {
		while (is_pending(ops[i]))
			collect(side, 1000);
		CHECK(rank ? !finish(ops[i]) : received(ops[i], 1));
	}
	free(ops);
	free(eps);
}

const struct job_case network_cases[] = {
	CASE(all_to_all),
	CASE(connect_after_a_checkpoint),
	CASE(a_hundred_connections_and_new_workers),
	CASE(connect_ten_times),
	CASE(exchange_across_a_checkpoint),
	CASE(sender_exits_early),
	CASE(many_flows),
	{},
};
