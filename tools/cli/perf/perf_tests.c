// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tests of "xcomm perf": each is an operation, and a loop for either side. */
#include <inttypes.h>
#include <string.h>

#include "perf/perf.h"

static void test_ping(struct perf_run *run, uint64_t iters)
{
	const struct perf_op *perf_op = run->test->perf_op;

	for (uint64_t i = 0; i < iters; i++) {
		perf_op->start(run, i, XCOMM_QUIET);
		perf_op->expect(run, i);
		perf_op->wait(run);
		samples_mark(&run->samples, 2);
	}
}

static void test_pong(struct perf_run *run, uint64_t iters)
{
	const struct perf_op *perf_op = run->test->perf_op;

	for (uint64_t i = 0; i < iters; i++) {
		perf_op->expect(run, i);
		perf_op->wait(run);
		perf_op->start(run, i, XCOMM_QUIET);
	}
}

static void test_one_at_a_time(struct perf_run *run, uint64_t iters)
{
	for (uint64_t i = 0; i < iters; i++) {
		run->test->perf_op->start(run, i, 0);
		link_next(&run->link, true);
		samples_mark(&run->samples, 1);
	}
}

static void test_fetch_and_add(struct perf_run *run, uint64_t iters)
{
	const uint64_t mask = UINT64_MAX >> (64 - 8 * run->plan.size);

	for (uint64_t i = 0; i < iters; i++) {
		uint64_t wanted = (run->done + i) * PERF_ADDEND & mask, old;

		run->test->perf_op->start(run, i, 0);
		old = link_next(&run->link, true)->imm;
		samples_mark(&run->samples, 1);
		if (run->plan.verify && old != wanted)
			link_abort(&run->link,
				   "wrong data: addition %" PRIu64 " found %#" PRIx64
				   ", not %#" PRIx64,
				   run->done + i, old, wanted);
	}
}

/*
 * One sample for each window's worth. The last ends when all are complete and, if there
 * is a @confirm to post after them, that has too.
 */
static void test_flow(struct perf_run *run, uint64_t iters, void (*confirm)(struct perf_run *run))
{
	uint64_t posted = 0, completed = 0, sampled = 0;
	bool arrived = !confirm;

	while (completed < iters || !arrived) {
		while (posted < iters && posted - completed < run->plan.window) {
			run->test->perf_op->start(run, posted++, 0);
			if (posted == iters && confirm)
				confirm(run);
		}
		if (link_next(&run->link, true)->user_data == TAG_ARRIVED) {
			arrived = true;
		} else if (++completed - sampled == run->plan.window && completed < iters) {
			samples_mark(&run->samples, completed - sampled);
			sampled = completed;
		}
	}
	samples_mark(&run->samples, iters - sampled);
}

static void test_confirm_by_receipt(struct perf_run *run)
{
	link_recv(&run->link, NULL, 0, TAG_ARRIVED, TAG_ARRIVED, XCOMM_MORE);
}

static void test_confirm_by_flush(struct perf_run *run)
{
	struct link *link = &run->link;

	link_check_post(link, xcomm_flush(link->worker, link->ep, TAG_ARRIVED, XCOMM_MORE));
}

static void test_send_flow(struct perf_run *run, uint64_t iters)
{
	test_flow(run, iters, test_confirm_by_receipt);
}

static void test_put_flow(struct perf_run *run, uint64_t iters)
{
	test_flow(run, iters, test_confirm_by_flush);
}

static void test_get_flow(struct perf_run *run, uint64_t iters)
{
	test_flow(run, iters, NULL);
}

/* Twice the window, so that a full one finds receives while the last is being replaced. */
static void test_receive_flow(struct perf_run *run, uint64_t iters)
{
	const struct perf_op *perf_op = run->test->perf_op;
	uint64_t posted = 0;

	for (uint64_t received = 0; received < iters; received++) {
		while (posted < iters && posted - received < 2 * run->plan.window)
			perf_op->expect(run, posted++);
		perf_op->wait(run);
	}
	link_send(&run->link, NULL, 0, TAG_ARRIVED, 0, TAG_ARRIVED, XCOMM_QUIET);
}

#define SMALL 8
#define LARGE (1 << 20)

const struct perf_test perf_tests[] = {
	{ "tag_lat", "ping-pong of tagged messages", SMALL, &perf_tagged, PERF_BOTH_WAYS, test_ping,
	  test_pong },
	{ "tag_bw", "one-way flow of them", LARGE, &perf_tagged, PERF_TO_SERVER, test_send_flow,
	  test_receive_flow },
	{ "stream_lat", "ping-pong on a stream", SMALL, &perf_stream, PERF_BOTH_WAYS, test_ping,
	  test_pong },
	{ "stream_bw", "one-way flow on it", LARGE, &perf_stream, PERF_TO_SERVER, test_send_flow,
	  test_receive_flow },
	{ "am_lat", "ping-pong of active messages", SMALL, &perf_am, PERF_BOTH_WAYS, test_ping,
	  test_pong },
	{ "am_bw", "one-way flow of them", LARGE, &perf_am, PERF_TO_SERVER, test_send_flow,
	  test_receive_flow },
	{ "put_lat", "ping-pong of puts that notify", SMALL, &perf_put_notify, PERF_BOTH_WAYS,
	  test_ping, test_pong },
	{ "put_bw", "flow of puts, and a flush", LARGE, &perf_put, PERF_TO_SERVER, test_put_flow,
	  NULL },
	{ "get_lat", "one get at a time", SMALL, &perf_get, PERF_TO_CLIENT, test_one_at_a_time,
	  NULL },
	{ "get_bw", "flow of gets", LARGE, &perf_get, PERF_TO_CLIENT, test_get_flow, NULL },
	{ "fadd_lat", "one atomic fetch-and-add at a time, of size 4 or 8", SMALL, &perf_fadd, 0,
	  test_fetch_and_add, NULL },
	{}
};

const struct perf_test *perf_find_test(const char *name)
{
	for (const struct perf_test *test = perf_tests; test->name; test++)
		if (!strcmp(name, test->name))
			return test;
	return NULL;
}

const char *perf_check_size(const struct perf_run *run)
{
	const struct perf_op *perf_op = run->test->perf_op;

	return perf_op->check_size ? perf_op->check_size(run->plan.size) : NULL;
}
