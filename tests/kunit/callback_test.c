// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What callbacks may do, and when they run. The rig checks the rules that always hold. */
#include <linux/delay.h>
#include <linux/workqueue.h>

#include "rig.h"

#define NR_MESSAGES 100
#define CHAIN_LENGTH 8

static struct rig *start_connected(struct kunit *test)
{
	struct rig *rig = rig_start(test, "callbacks");

	rig_connect(rig);
	return rig;
}

/* Each of these is over before its submission returns. */
static void submission_runs_no_callback(struct kunit *test)
{
	struct rig *rig = start_connected(test);

	KUNIT_EXPECT_EQ(test, op_await(op_send(&rig->client, 1, 10, 0)), 0);
	KUNIT_EXPECT_EQ(test, op_await(op_send(&rig->client, 2, 10, XCOMM_ACK)), 0);
	KUNIT_EXPECT_EQ(test, op_await(op_recv(&rig->server, XCOMM_ANY_SOURCE, 1, 10)), 0);

	scripted_cut(scripted_newest_client());
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), -ECONNRESET);
	KUNIT_EXPECT_EQ(test, op_await(op_send(&rig->client, 3, 10, 0)), -ECONNRESET);
	KUNIT_EXPECT_EQ(test, op_await(op_recv(&rig->client, rig->client.ep, 3, 10)), -ECONNRESET);
	side_close(&rig->client, 0);
	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->client), 0);
}

struct poller {
	struct work_struct work;
	struct xcomm_worker *worker;
	struct op *last;
};

static bool has_completed(void *op)
{
	return op_is_done(op);
}

static void spin(struct work_struct *work)
{
	struct poller *poller = container_of(work, struct poller, work);
	unsigned long deadline = jiffies + PATIENCE;

	while (!op_is_done(poller->last) && time_before(jiffies, deadline))
		xcomm_poll(poller->worker);
}

/* Gives another thread the chance to run a callback beside this one. */
static void dawdle(struct op *op)
{
	usleep_range(100, 200);
}

/* A spinner, a waiter and the work item compete. There are more messages than first credits. */
static void callbacks_keep_their_order(struct kunit *test)
{
	struct rig *rig = start_connected(test);
	struct poller poller = { .worker = rig->server.worker };
	struct op *recvs[NR_MESSAGES];
	int err;

	scripted_hold(scripted_peer(scripted_newest_client()), SCRIPTED_HOLD_ALL);
	for (size_t i = 0; i < NR_MESSAGES; i++) {
		recvs[i] = op_recv(&rig->server, XCOMM_ANY_SOURCE, 1, NR_MESSAGES);
		recvs[i]->then = dawdle;
		op_send(&rig->client, 1, i, 0);
	}

	poller.last = recvs[NR_MESSAGES - 1];
	INIT_WORK_ONSTACK(&poller.work, spin);
	queue_work(system_unbound_wq, &poller.work);
	scripted_relent();
	err = xcomm_wait(poller.worker, has_completed, poller.last, jiffies_to_nsecs(PATIENCE));
	flush_work(&poller.work);
	destroy_work_on_stack(&poller.work);

	KUNIT_ASSERT_EQ(test, err, 0);
	for (size_t i = 0; i < NR_MESSAGES; i++) {
		KUNIT_EXPECT_EQ(test, recvs[i]->req.completion.length, i);
		KUNIT_EXPECT_EQ(test, recvs[i]->order, recvs[0]->order + i);
	}
}

static void send_next_or_close(struct op *op)
{
	struct side *side = op->side;
	int err = op->next ? op_submit_send(op->next, 1, 0) :
			     xcomm_ep_close(side->worker, side->ep, 0, 0);

	rig_require(side->rig, !err, "a callback could not send or close");
}

static void receive_next(struct op *op)
{
	int err = op->next ? op_submit_recv(op->next, XCOMM_ANY_SOURCE, 1) : 0;

	rig_require(op->side->rig, !err, "a callback could not receive");
}

static void close_on_error(struct side *side, const struct xcomm_completion *event)
{
	if (event->kind == XCOMM_KIND_ERROR)
		rig_require(side->rig, !xcomm_ep_close(side->worker, event->handle, 0, 0),
			    "a callback could not close");
}

/* Eager and rendezvous sizes in turn. */
static struct op *make_chain(struct side *side, void (*then)(struct op *op))
{
	struct op *first = NULL;

	for (int i = 0; i < CHAIN_LENGTH; i++) {
		struct op *op = op_alloc(side, i & 1 ? 100 : 40000);

		op->then = then;
		op->next = first;
		first = op;
	}
	return first;
}

/* After the first two submissions this thread only watches. */
static void callbacks_submit_and_close_with_nobody_polling(struct kunit *test)
{
	struct rig *rig = start_connected(test);
	struct op *recv = make_chain(&rig->server, receive_next);
	struct op *send = make_chain(&rig->client, send_next_or_close);

	rig->server.on_event = close_on_error;
	KUNIT_ASSERT_EQ(test, op_submit_recv(recv, XCOMM_ANY_SOURCE, 1), 0);
	KUNIT_ASSERT_EQ(test, op_submit_send(send, 1, 0), 0);
	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->client), 0);
	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->server), 0);
	for (; send; send = send->next, recv = recv->next) {
		KUNIT_EXPECT_EQ(test, op_await(send), 0);
		KUNIT_EXPECT_EQ(test, op_await(recv), 0);
	}
}

static void progress_resumes_when_a_poller_leaves(struct kunit *test)
{
	struct rig *rig = start_connected(test);
	struct op *recv = op_recv(&rig->server, XCOMM_ANY_SOURCE, 1, 40000);
	struct op *send = op_alloc(&rig->client, 40000);

	xcomm_poll(rig->client.worker);
	xcomm_poll(rig->server.worker);
	KUNIT_ASSERT_EQ(test, op_submit_send(send, 1, 0), 0);
	KUNIT_EXPECT_EQ(test, op_await(send), 0);
	KUNIT_EXPECT_EQ(test, op_await(recv), 0);
}

static void try_another(struct op *op)
{
	rig_require(op->side->rig, op_submit_recv(op->next, XCOMM_ANY_SOURCE, 1) == -ESHUTDOWN,
		    "a worker took a request as it was destroyed");
}

/* The orphan's close goes on after destroy, and would have events to report. */
static void destroy_completes_everything_first(struct kunit *test)
{
	struct rig *rig = start_connected(test);
	struct side *client = &rig->client;
	struct op *ops[3];
	unsigned int nr_callbacks;

	scripted_hold(scripted_newest_client(), SCRIPTED_HOLD_ALL);
	ops[0] = op_send(client, 1, 40000, 0);
	ops[1] = op_send(client, 2, 10, XCOMM_SYNC);
	ops[2] = op_recv(client, XCOMM_ANY_SOURCE, 3, 10);
	ops[2]->next = op_alloc(client, 10);
	ops[2]->then = try_another;

	side_destroy(client);
	nr_callbacks = client->nr_callbacks;
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		KUNIT_EXPECT_TRUE(test, op_is_done(ops[i]));
		KUNIT_EXPECT_EQ(test, ops[i]->req.completion.status, -ECANCELED);
	}

	KUNIT_EXPECT_EQ(test, rig_gauge(rig, XCOMM_WORKERS), 2);
	scripted_relent();
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->server), -ESHUTDOWN);
	AWAIT(test, rig_gauge(rig, XCOMM_WORKERS) == 1);
	KUNIT_EXPECT_EQ(test, client->nr_callbacks, nr_callbacks);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(submission_runs_no_callback),
	KUNIT_CASE(callbacks_keep_their_order),
	KUNIT_CASE(callbacks_submit_and_close_with_nobody_polling),
	KUNIT_CASE(progress_resumes_when_a_poller_leaves),
	KUNIT_CASE(destroy_completes_everything_first),
	{},
};

RIG_SUITE("xcomm_callback", cases);
