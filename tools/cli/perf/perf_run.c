// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One run of "xcomm perf": the client sends its plan, and both sides follow it.
 *
 * An endpoint's attributes are fixed when it is accepted, before the plan can
 * arrive. So a plan that sets any runs on a second connection.
 *
 * Payloads are verified in rounds, with the clock stopped between them: both
 * sides fill their slots, the test runs, and both check what they have got.
 * Fresh buffers are replaced between rounds too.
 */
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "perf/perf.h"

static const struct service perf_service = {
	.id = 0x7863706572660002, /* "xcperf", version 2 */
	.server_command = "xcomm perf --listen",
	.client_command = "xcomm perf",
	.server_role = "server",
	.client_role = "client",
};

struct request {
	char test[32];
	union {
		struct perf_plan plan;
		uint64_t words[sizeof(struct perf_plan) / sizeof(uint64_t)];
	};
};

/* To little-endian, or back. */
static void perf_convert_byte_order(struct request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(request->words); i++)
		request->words[i] = htole64(request->words[i]);
}

static void perf_notify(struct perf_run *run, enum perf_tag tag, uint64_t imm)
{
	link_send(&run->link, NULL, 0, tag, imm, tag, XCOMM_QUIET);
}

/* Returns the immediate data. */
static uint64_t perf_await(struct perf_run *run, enum perf_tag tag)
{
	link_recv(&run->link, NULL, 0, tag, tag, 0);
	return link_next(&run->link, true)->imm;
}

/* Returns the key for the peer. */
static uint64_t perf_prepare(struct perf_run *run, bool server, bool is_first)
{
	run->done = 0;
	if (is_first && run->test->perf_op == &perf_am)
		link_check_post(&run->link,
				xcomm_am_set_handler(run->link.worker, PERF_AM_ID, TAG_DATA));
	return perf_allocate(run, server);
}

/* Returns false if the plan leaves every attribute at its default. */
static bool perf_set_attributes(struct perf_run *run)
{
	const struct perf_plan *plan = &run->plan;
	struct xcomm_ep_attr *attr = &run->link.attr;

	attr->scheme = plan->scheme;
	attr->rndv_threshold = plan->rndv_threshold;
	attr->zcopy_threshold = plan->zcopy_threshold;
	attr->max_lanes = plan->lanes;
	return plan->scheme || plan->rndv_threshold || plan->zcopy_threshold || plan->lanes;
}

/* The tuned connection has an id of its own, which keeps other clients from taking it. */
static struct service perf_tuned_service(void)
{
	struct service service = perf_service;

	service.id = ~service.id;
	return service;
}

static void perf_send_request(struct perf_run *run, uint64_t key)
{
	struct request request = { .plan = run->plan };

	snprintf(request.test, sizeof(request.test), "%s", run->test->name);
	perf_convert_byte_order(&request);
	link_send(&run->link, &request, sizeof(request), TAG_REQUEST, key, TAG_REQUEST,
		  XCOMM_INJECT | XCOMM_QUIET);
}

static void perf_receive_request(struct perf_run *run)
{
	const struct perf_plan *plan = &run->plan;
	struct request request = {};

	link_recv(&run->link, &request, sizeof(request), TAG_REQUEST, TAG_REQUEST, 0);
	run->peer_key = link_next(&run->link, true)->imm;
	perf_convert_byte_order(&request);
	request.test[sizeof(request.test) - 1] = '\0';
	run->plan = request.plan;
	run->test = perf_find_test(request.test);
	if (!run->test)
		link_abort(&run->link, "this version has no test '%s'", request.test);
	if (!plan->iters || !plan->window || plan->window > PERF_MAX_WINDOW ||
	    plan->scheme > XCOMM_SCHEME_PUT || plan->lanes > XCOMM_MAX_LANES ||
	    perf_check_size(run) || (plan->fresh && run->test->perf_op->access))
		link_abort(&run->link, "the client's settings are out of range");
}

static void perf_run_side(struct perf_run *run, bool server, uint64_t iters)
{
	run->announced = 0;
	samples_resume(&run->samples);
	if (!server)
		run->test->client(run, iters);
	else if (run->test->server)
		run->test->server(run, iters);
}

static void perf_run_round(struct perf_run *run, bool server, uint64_t iters)
{
	if (run->plan.fresh)
		perf_renew(run);
	if (run->plan.verify)
		perf_fill(run, iters);
	if (server) {
		perf_notify(run, TAG_READY, 0);
		perf_run_side(run, server, iters);
		perf_await(run, TAG_ROUND_OVER);
	} else {
		perf_await(run, TAG_READY);
		perf_run_side(run, server, iters);
		perf_notify(run, TAG_ROUND_OVER, 0);
	}
	if (run->plan.verify)
		perf_check(run, iters);
}

static void perf_run_iterations(struct perf_run *run, bool server, uint64_t iters)
{
	bool in_rounds = perf_in_rounds(run);

	while (iters) {
		uint64_t count = in_rounds ? MIN(iters, run->nr_slots) : iters;

		if (in_rounds)
			perf_run_round(run, server, count);
		else
			perf_run_side(run, server, count);
		run->done += count;
		iters -= count;
	}
}

/* Then the server sleeps, as perftest's does. Polling would take a CPU from Soft-RoCE. */
static bool perf_needs_no_server(const struct perf_run *run)
{
	return !run->test->server &&
	       (run->is_local || (run->test->ways && !strcmp(run->link.transport, "rdma")));
}

static void perf_measure(struct perf_run *run, bool server)
{
	run->is_local = !strcmp(run->link.transport, "local");
	run->link.spin = !run->plan.sleep && !(server && perf_needs_no_server(run));
	perf_run_iterations(run, server, run->plan.warmup);
	samples_start(&run->samples);
	perf_run_iterations(run, server, run->plan.iters);
}

void perf_run_client(struct perf_run *run)
{
	const struct service tuned = perf_tuned_service();
	bool is_first = !run->link.worker;

	if (is_first)
		link_connect(&run->link, &perf_service);
	perf_send_request(run, perf_prepare(run, false, is_first));
	run->peer_key = perf_await(run, TAG_READY);
	if (is_first && perf_set_attributes(run))
		link_connect(&run->link, &tuned);
	perf_measure(run, false);
	/* The server may yet find fault with the last round. */
	if (run->plan.verify)
		perf_await(run, TAG_READY);
	perf_notify(run, TAG_FINISHED, 0);
	if (run->plan.has_sequel)
		perf_free(run);
	else
		link_close(&run->link);
}

static void perf_serve_plan(struct perf_run *run, bool is_first)
{
	const struct service tuned = perf_tuned_service();

	perf_receive_request(run);
	perf_notify(run, TAG_READY, perf_prepare(run, true, is_first));
	if (is_first && perf_set_attributes(run))
		link_accept(&run->link, &tuned);
	if (is_first && !run->link.front)
		link_stop_listening(&run->link);
	/* Posted later, it could complete behind the news that the client has closed. */
	link_recv(&run->link, NULL, 0, TAG_FINISHED, TAG_FINISHED, 0);
	perf_measure(run, true);
	if (run->plan.verify)
		perf_notify(run, TAG_READY, 0);
	link_next(&run->link, true);
}

static void perf_serve_client(struct perf_run *run)
{
	link_accept(&run->link, &perf_service);
	perf_serve_plan(run, true);
	while (run->plan.has_sequel) {
		perf_free(run);
		perf_serve_plan(run, false);
	}
	link_close(&run->link);
}

/* Each client has a new worker, so that a failure leaves nothing for the next. */
static noreturn void perf_serve_in_turn(struct perf_run *run)
{
	static jmp_buf on_failure;
	static struct link front;

	front = run->link;
	for (;;) {
		link_stand_behind(&run->link, &front);
		run->link.on_failure = &on_failure;
		if (!setjmp(on_failure))
			perf_serve_client(run);
		perf_free(run);
	}
}

void perf_run_server(struct perf_run *run, bool keep_open)
{
	link_listen(&run->link, &perf_service);
	if (keep_open)
		perf_serve_in_turn(run);
	perf_serve_client(run);
}
