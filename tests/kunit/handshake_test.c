// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A failure at each step of a handshake between two workers, and moving on after one. */
#include "frame.h"
#include "rig.h"

#define HANDSHAKE_CALLS (SCRIPTED_CONNECT | SCRIPTED_ACCEPT | SCRIPTED_RESERVE)
/* The knock, its acceptance, HELLO and WELCOME. */
#define HANDSHAKE_PACKETS 4
#define SHORT_MS 20
/* If the other transport says no, the silent one has this long. */
#define SILENCE_MS 2000

enum fate {
	WORKS,
	NOBODY_LISTENS,
	NO_DEVICE,
	SILENT
};

static const struct plan {
	const char *name;
	bool asks;
	u8 faulty;
	enum fate first;
	bool only_one;
} plans[] = {
	{ "one transport", false, FIRST, .only_one = true },
	{ "one transport, asking", true, FIRST, .only_one = true },
	{ "the first of two", false, FIRST },
	{ "the first of two, asking", true, FIRST },
	{ "after nobody listened", false, SECOND, NOBODY_LISTENS },
	{ "after no device, asking", true, SECOND, NO_DEVICE },
	{ "after silence", false, SECOND, SILENT },
};

KUNIT_ARRAY_PARAM_DESC(plans, plans, name);

/* An accept that fails is the server's one error, and leaves it no endpoint. */
static void accept_requests(struct side *server, const struct xcomm_completion *event)
{
	xcomm_handle ep;

	if (event->kind == XCOMM_KIND_REQUEST)
		xcomm_accept(server->worker, event->handle, &server->attr, &ep);
}

static void set_up(struct rig *rig, const struct plan *plan)
{
	if (!plan->only_one) {
		rig->client.attr.transports[1] = SECOND;
		rig->server.attr.transports[plan->first != NOBODY_LISTENS] = SECOND;
	}
	if (plan->first == NO_DEVICE)
		scripted_set(FIRST, &(struct script){ .failing = SCRIPTED_CONNECT });
	if (plan->first == SILENT) {
		scripted_set(FIRST, &(struct script){ .silent = true });
		rig->client.attr.attempt_timeout_ms = SHORT_MS;
		rig->client.attr.connect_timeout_ms = SILENCE_MS;
	}
	rig->server.on_event = accept_requests;
	rig_listen(rig, plan->asks ? XCOMM_LISTEN_ASK : XCOMM_LISTEN_ACCEPT);
}

/* Whether the only endpoints left are those whose error the server has been told. */
static bool server_has_heard(struct rig *rig)
{
	return rig_gauge(rig, XCOMM_ENDPOINTS) ==
	       side_count(&rig->server, XCOMM_KIND_ERROR, ANY_HANDLE);
}

static void close_and_check(struct rig *rig)
{
	side_close(&rig->client, XCOMM_FORCE);
	KUNIT_EXPECT_EQ(rig->test, side_await_closed(&rig->client), 0);
	AWAIT(rig->test, !scripted_nr_open() && server_has_heard(rig));
	KUNIT_EXPECT_LE(rig->test, side_count(&rig->server, XCOMM_KIND_CONNECTED, ANY_HANDLE), 1);
}

/* A message, posted straight after connect, arrives or fails with the endpoint. */
static int try_with(struct rig *rig, const struct plan *plan, const struct script *script)
{
	int no_way = plan->first == SILENT ? -ETIMEDOUT : -EHOSTUNREACH;
	struct kunit *test = rig->test;
	struct op *recv;
	int status;

	set_up(rig, plan);
	scripted_set(plan->faulty, script);
	recv = op_recv(&rig->server, XCOMM_ANY_SOURCE, 1, 100);
	rig_dial(rig);
	status = op_await(op_send(&rig->client, 1, 100, XCOMM_ACK));
	if (status) {
		KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), status);
		KUNIT_EXPECT_TRUE_MSG(test, status == -ECONNRESET || status == no_way, "status %d",
				      status);
		KUNIT_EXPECT_TRUE(test, scripted_has_struck(plan->faulty));
	} else {
		KUNIT_EXPECT_EQ(test, op_await(recv), 0);
	}
	close_and_check(rig);
	return status;
}

static bool has_a_spare(const struct plan *plan)
{
	return plan->faulty == FIRST && !plan->only_one;
}

static void each_call_fails(struct kunit *test)
{
	struct script script = { .failing = HANDSHAKE_CALLS };
	const struct plan *plan = test->param_value;
	unsigned int failures = 0;

	do {
		struct rig *rig = rig_start(test, "call %u fails", ++script.fail_at);

		failures += !!try_with(rig, plan, &script);
	} while (scripted_has_struck(plan->faulty));

	/* Connect and accept cost the transport; a want of room only delays. */
	KUNIT_EXPECT_EQ(test, failures, has_a_spare(plan) ? 0 : 2);
	KUNIT_EXPECT_GT(test, script.fail_at, 4);
}

static void each_packet_is_lost(struct kunit *test)
{
	const struct plan *plan = test->param_value;
	/* A listener that asks turns away a knock that could still move on. */
	unsigned int knocks = 1 + (plan->asks && has_a_spare(plan));
	struct script script = {};

	while (++script.lose_at < knocks + HANDSHAKE_PACKETS) {
		struct rig *rig = rig_start(test, "packet %u is lost", script.lose_at);
		int status = try_with(rig, plan, &script);

		/* A knock that gets no answer is repeated. */
		KUNIT_EXPECT_EQ(test, status, script.lose_at > knocks + 1 ? -ECONNRESET : 0);
	}
}

static const struct fallback {
	const char *name;
	enum fate first;
	int reason;
} fallbacks[] = {
	{ "nobody listens", NOBODY_LISTENS, -ECONNREFUSED },
	{ "no device", NO_DEVICE, -ENODEV },
	{ "silence", SILENT, -ETIMEDOUT },
};

KUNIT_ARRAY_PARAM_DESC(fallbacks, fallbacks, name);

static void moves_on_and_says_why(struct kunit *test)
{
	const struct fallback *fallback = test->param_value;
	struct rig *rig = rig_start(test, "moving on");
	struct xcomm_info info;

	set_up(rig, &(struct plan){ .first = fallback->first });
	rig_connect(rig);
	rig_transfer(&rig->server, 1, 50000);
	KUNIT_ASSERT_EQ(test, xcomm_query(rig->client.worker, rig->client.ep, &info), 0);
	KUNIT_EXPECT_EQ(test, info.transport, SECOND);
	KUNIT_EXPECT_EQ(test, info.reasons[0], fallback->reason);
	KUNIT_EXPECT_EQ(test, info.reasons[1], 0);
}

static void silence_everywhere_times_out(struct kunit *test)
{
	struct rig *rig = rig_start(test, "silence");

	set_up(rig, &(struct plan){ .first = SILENT });
	scripted_set(SECOND, &(struct script){ .silent = true });
	rig->client.attr.connect_timeout_ms = 3 * SHORT_MS;
	rig_dial(rig);
	KUNIT_EXPECT_EQ(test, op_await(op_send(&rig->client, 1, 1, 0)), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), -ETIMEDOUT);
}

static void a_failed_listen_frees_its_ports(struct kunit *test)
{
	struct rig *rig = rig_start(test, "listen fails");
	struct side *server = &rig->server;
	xcomm_handle listener;

	rig_listen(rig, XCOMM_LISTEN_ACCEPT);
	KUNIT_ASSERT_EQ(test, xcomm_listener_close(server->worker, rig->listener), 0);

	server->attr.transports[1] = SECOND;
	scripted_set(SECOND, &(struct script){ .failing = SCRIPTED_LISTEN, .fail_at = 1 });
	KUNIT_EXPECT_EQ(test,
			xcomm_listen(server->worker, &rig->storage, XCOMM_LISTEN_ACCEPT,
				     &server->attr, &listener),
			-ENOMEM);
	rig_listen(rig, XCOMM_LISTEN_ACCEPT);
}

/* Stops the handshake with the request unanswered, before HELLO, or before WELCOME. */
static xcomm_handle stop_at(struct rig *rig, unsigned int frame)
{
	struct side *server = &rig->server;
	struct scripted_end *end;
	xcomm_handle request;

	rig_listen(rig, XCOMM_LISTEN_ASK);
	rig_dial(rig);
	request = side_await(server, XCOMM_KIND_REQUEST, ANY_HANDLE)->handle;
	if (!frame)
		return request;

	end = scripted_newest_client();
	if (frame == XCOMM_FRAME_HELLO)
		end = scripted_peer(end);
	scripted_hold(end, frame);
	KUNIT_ASSERT_EQ(rig->test,
			xcomm_accept(server->worker, request, &server->attr, &server->ep), 0);
	AWAIT(rig->test, scripted_is_holding(end));
	return request;
}

static void the_client_goes_before_the_accept(struct kunit *test)
{
	struct rig *rig = rig_start(test, "unanswered");
	xcomm_handle request = stop_at(rig, 0);
	struct side *server = &rig->server;

	side_destroy(&rig->client);
	KUNIT_EXPECT_EQ(test, xcomm_accept(server->worker, request, NULL, &server->ep),
			-ECONNRESET);
	KUNIT_EXPECT_EQ(test, xcomm_reject(server->worker, request), -EBADF);
}

static void the_server_goes_before_the_accept(struct kunit *test)
{
	struct rig *rig = rig_start(test, "unanswered");

	stop_at(rig, 0);
	side_destroy(&rig->server);
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), -ECONNREFUSED);
}

static const struct departure {
	const char *name;
	unsigned int frame;
	bool by_server;
	u32 flags;
	int status; /* the other side's */
} departures[] = {
	{ "client, forced, at HELLO", XCOMM_FRAME_HELLO, false, XCOMM_FORCE, -ECONNRESET },
	{ "client, graceful, at HELLO", XCOMM_FRAME_HELLO, false, 0, -ESHUTDOWN },
	{ "server, forced, at HELLO", XCOMM_FRAME_HELLO, true, XCOMM_FORCE, -ECONNRESET },
	{ "server, graceful, at HELLO", XCOMM_FRAME_HELLO, true, 0, -ESHUTDOWN },
	{ "client, forced, at WELCOME", XCOMM_FRAME_WELCOME, false, XCOMM_FORCE, -ECONNRESET },
	{ "client, graceful, at WELCOME", XCOMM_FRAME_WELCOME, false, 0, -ESHUTDOWN },
	{ "server, forced, at WELCOME", XCOMM_FRAME_WELCOME, true, XCOMM_FORCE, -ECONNRESET },
	{ "server, graceful, at WELCOME", XCOMM_FRAME_WELCOME, true, 0, -ESHUTDOWN },
};

KUNIT_ARRAY_PARAM_DESC(departures, departures, name);

static void a_side_closes_midway(struct kunit *test)
{
	const struct departure *departure = test->param_value;
	struct rig *rig = rig_start(test, "%s", departure->name);
	struct side *leaver = departure->by_server ? &rig->server : &rig->client;
	struct side *stayer = departure->by_server ? &rig->client : &rig->server;

	stop_at(rig, departure->frame);
	side_close(leaver, departure->flags);
	scripted_relent();
	KUNIT_EXPECT_EQ(test, side_await_closed(leaver), 0);
	KUNIT_EXPECT_EQ(test, side_await_error(stayer), departure->status);
	KUNIT_EXPECT_NULL(test, side_find(leaver, XCOMM_KIND_ERROR, ANY_HANDLE));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(each_call_fails, plans_gen_params),
	KUNIT_CASE_PARAM(each_packet_is_lost, plans_gen_params),
	KUNIT_CASE_PARAM(moves_on_and_says_why, fallbacks_gen_params),
	KUNIT_CASE(silence_everywhere_times_out),
	KUNIT_CASE(a_failed_listen_frees_its_ports),
	KUNIT_CASE(the_client_goes_before_the_accept),
	KUNIT_CASE(the_server_goes_before_the_accept),
	KUNIT_CASE_PARAM(a_side_closes_midway, departures_gen_params),
	{},
};

RIG_SUITE("xcomm_handshake", cases);
