// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A raw client's or server's first words, and those who never say them. */
#include "peer.h"

#define MAX_SILENT 4

static const struct versions {
	const char *name;
	u8 oldest;
	u8 newest;
	u8 agreed; /* zero for none */
} ranges[] = {
	{ "the same", XCOMM_WIRE_OLDEST, XCOMM_WIRE_NEWEST, XCOMM_WIRE_NEWEST },
	{ "newer too", XCOMM_WIRE_NEWEST, U8_MAX, XCOMM_WIRE_NEWEST },
	{ "older too", 0, XCOMM_WIRE_OLDEST, XCOMM_WIRE_OLDEST },
	{ "only newer", XCOMM_WIRE_NEWEST + 1, U8_MAX },
	{ "only older", 0, XCOMM_WIRE_OLDEST - 1 },
};

KUNIT_ARRAY_PARAM_DESC(ranges, ranges, name);

static struct rig *start_listening(struct kunit *test, u32 flags)
{
	struct rig *rig = rig_start(test, "a raw client");

	rig_listen(rig, flags);
	return rig;
}

static void expect_rejection(struct rig *rig, const struct xcomm_greeting *greeting, u8 reason)
{
	KUNIT_EXPECT_EQ(rig->test, peer_await_answer(rig, peer_knock(rig, greeting)), reason);
	KUNIT_EXPECT_EQ(rig->test, rig_gauge(rig, XCOMM_ENDPOINTS), 0);
}

static void versions_agree_if_they_overlap(struct kunit *test)
{
	struct rig *rig = start_listening(test, XCOMM_LISTEN_ACCEPT);
	struct xcomm_greeting greeting = peer_greeting();
	const struct versions *versions = test->param_value;
	struct scripted_end *peer;

	greeting.oldest = versions->oldest;
	greeting.newest = versions->newest;
	if (!versions->agreed) {
		expect_rejection(rig, &greeting, XCOMM_REJECT_VERSION);
		return;
	}

	/* A later version may give these a meaning. */
	greeting.flags = U8_MAX & ~XCOMM_GREETING_KEYED;
	peer = peer_knock(rig, &greeting);
	KUNIT_ASSERT_EQ(test, peer_await_answer(rig, peer), 0);
	PEER_SEND(rig, peer, HELLO);
	KUNIT_EXPECT_EQ(test, peer_expect(rig, peer, XCOMM_FRAME_WELCOME).head.arg,
			versions->agreed);
	KUNIT_EXPECT_EQ(test, side_await(&rig->server, XCOMM_KIND_CONNECTED, ANY_HANDLE)->source,
			RAW_SOURCE);
}

static void bad_greetings_are_rejected(struct kunit *test)
{
	struct rig *rig = start_listening(test, XCOMM_LISTEN_ASK);
	struct xcomm_greeting greetings[6];

	for (size_t i = 0; i < ARRAY_SIZE(greetings); i++)
		greetings[i] = peer_greeting();

	greetings[0].magic = 0;
	expect_rejection(rig, &greetings[0], XCOMM_REJECT_VERSION);
	greetings[1].source = cpu_to_le64(XCOMM_ANY_SOURCE);
	expect_rejection(rig, &greetings[1], XCOMM_REJECT_REFUSED);
	greetings[2].target = cpu_to_le64(RAW_SOURCE);
	expect_rejection(rig, &greetings[2], XCOMM_REJECT_STRANGER);
	greetings[3].lane = 1;
	expect_rejection(rig, &greetings[3], XCOMM_REJECT_STRANGER);
	greetings[4].lane = XCOMM_MAX_LANES + 1;
	expect_rejection(rig, &greetings[4], XCOMM_REJECT_REFUSED);
	greetings[5].flags = 0;
	expect_rejection(rig, &greetings[5], XCOMM_REJECT_BE_PATIENT);
	KUNIT_EXPECT_EQ(test, side_count(&rig->server, XCOMM_KIND_REQUEST, ANY_HANDLE), 0);
}

static const struct answer {
	const char *name;
	int status;
	u8 reason;
	struct frame_spec frame; /* in the place of a good WELCOME */
} answers[] = {
	{ "refused", -ECONNREFUSED, XCOMM_REJECT_REFUSED },
	{ "full", -EUSERS, XCOMM_REJECT_FULL },
	{ "no common version", -EPROTONOSUPPORT, XCOMM_REJECT_VERSION },
	{ "another worker", -EHOSTUNREACH, XCOMM_REJECT_STRANGER },
	{ "be more patient still", -ECONNREFUSED, XCOMM_REJECT_BE_PATIENT },
	{ "an unknown reason", -ECONNREFUSED, XCOMM_REJECT_BUSY - 1 },
	{ "too new a version", -EPROTONOSUPPORT, 0, FRAME(WELCOME, .arg = XCOMM_WIRE_NEWEST + 1) },
	{ "too old a version", -EPROTONOSUPPORT, 0, FRAME(WELCOME, .arg = XCOMM_WIRE_OLDEST - 1) },
	{ "a source that is no peer", -EPROTO, 0,
	  FRAME(WELCOME, .arg = XCOMM_WIRE_NEWEST, .id = RAW_SOURCE) },
	{ "a lane that was not allowed", -EPROTO, 0,
	  FRAME(WELCOME, .arg = XCOMM_WIRE_NEWEST, .rest = sizeof(struct xcomm_wire_lane)) },
	{ "HELLO", -EPROTO, 0, FRAME(HELLO) },
	{ "LANES", -EPROTO, 0, FRAME(LANES) },
	{ "a message", -EPROTO, 0, FRAME(SHORT) },
};

KUNIT_ARRAY_PARAM_DESC(answers, answers, name);

static void a_bad_answer_fails_the_client(struct kunit *test)
{
	const struct answer *answer = test->param_value;
	struct rig *rig = rig_start(test, "a raw server");
	struct scripted_end *peer = peer_be_dialled(rig, answer->reason);
	struct op *send = op_send(&rig->client, 1, 10, 0);
	struct op *recv = op_recv(&rig->client, rig->client.ep, 0, 10);

	if (!answer->reason) {
		peer_expect(rig, peer, XCOMM_FRAME_HELLO);
		peer_send(rig, peer, &answer->frame, 1);
	}
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), answer->status);
	KUNIT_EXPECT_EQ(test, op_await(send), answer->status);
	KUNIT_EXPECT_EQ(test, op_await(recv), answer->status);
	KUNIT_EXPECT_NULL(test, side_find(&rig->client, XCOMM_KIND_CONNECTED, ANY_HANDLE));
}

static void only_hello_may_come_first(struct kunit *test)
{
	struct xcomm_greeting greeting = peer_greeting();
	struct rig *rig = start_listening(test, XCOMM_LISTEN_ASK);
	struct side *server = &rig->server;

	for (u8 type = XCOMM_FRAME_WELCOME; type < XCOMM_NR_FRAME_TYPES; type++) {
		unsigned int seen = READ_ONCE(server->nr_events);
		struct scripted_end *peer = peer_knock(rig, &greeting);

		AWAIT(test, side_count(server, XCOMM_KIND_REQUEST, ANY_HANDLE) > seen / 2);
		KUNIT_ASSERT_EQ(test,
				xcomm_accept(server->worker, server->events[seen].handle,
					     &server->attr, &server->ep),
				0);
		peer_send(rig, peer, &(struct frame_spec){ .type = type, .length = 1 }, 1);
		KUNIT_EXPECT_EQ_MSG(test, side_await_error(server), -EPROTO, "type %u", type);
	}
}

static void silent_clients_make_way(struct kunit *test)
{
	struct xcomm_worker_attr attr = { .max_handshakes = MAX_SILENT };
	struct xcomm_greeting greeting = peer_greeting();
	struct rig *rig = rig_start(test, "a crowd");
	struct scripted_end *peers[5 * MAX_SILENT];
	const size_t nr_evicted = ARRAY_SIZE(peers) - MAX_SILENT + 1;

	side_destroy(&rig->server);
	side_open(&rig->server, &attr);
	rig_listen(rig, XCOMM_LISTEN_ACCEPT);
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		peers[i] = peer_knock(rig, &greeting);

	rig_connect(rig);
	rig_transfer(&rig->client, 1, 10);
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		KUNIT_EXPECT_EQ_MSG(test, scripted_raw_status(peers[i]) < 0, i < nr_evicted,
				    "client %zu", i);
	AWAIT(test, rig_gauge(rig, XCOMM_ENDPOINTS) == MAX_SILENT - 1 + 2);
	KUNIT_EXPECT_EQ(test, READ_ONCE(rig->server.nr_events), 1);
}

static void a_queue_that_moves_puts_newcomers_off(struct kunit *test)
{
	struct xcomm_worker_attr attr = { .max_handshakes = MAX_SILENT };
	struct xcomm_greeting greeting = peer_greeting();
	struct rig *rig = rig_start(test, "a rush");
	struct scripted_end *first, *late;

	side_destroy(&rig->server);
	side_open(&rig->server, &attr);
	rig_listen(rig, XCOMM_LISTEN_ACCEPT);
	rig_connect(rig);
	first = peer_knock(rig, &greeting);
	for (size_t i = 1; i < MAX_SILENT; i++)
		peer_knock(rig, &greeting);
	late = peer_knock(rig, &greeting);
	AWAIT(test, scripted_raw_status(late) == XCOMM_REJECT_BUSY);
	KUNIT_EXPECT_GE(test, scripted_raw_status(first), 0);
}

static void unanswered_requests_are_bounded(struct kunit *test)
{
	struct xcomm_worker_attr attr = { .max_handshakes = MAX_SILENT };
	struct xcomm_greeting greeting = peer_greeting();
	struct rig *rig = rig_start(test, "a queue");
	struct scripted_end *peers[MAX_SILENT];

	side_destroy(&rig->server);
	side_open(&rig->server, &attr);
	rig_listen(rig, XCOMM_LISTEN_ASK);
	for (size_t i = 0; i < MAX_SILENT; i++)
		peers[i] = peer_knock(rig, &greeting);
	expect_rejection(rig, &greeting, XCOMM_REJECT_BUSY);
	AWAIT(test, side_count(&rig->server, XCOMM_KIND_REQUEST, ANY_HANDLE) == MAX_SILENT);

	KUNIT_ASSERT_EQ(test, xcomm_listener_close(rig->server.worker, rig->listener), 0);
	for (size_t i = 0; i < MAX_SILENT; i++)
		KUNIT_EXPECT_EQ(test, scripted_raw_status(peers[i]), XCOMM_REJECT_REFUSED);
}

static void a_silent_client_runs_out_of_time(struct kunit *test)
{
	struct xcomm_greeting greeting = peer_greeting();
	struct rig *rig = rig_start(test, "a silent client");
	struct scripted_end *peer;

	rig->server.attr.connect_timeout_ms = 30;
	rig_listen(rig, XCOMM_LISTEN_ACCEPT);
	peer = peer_knock(rig, &greeting);
	AWAIT(test, scripted_raw_status(peer) == -ECONNRESET);
	AWAIT(test, !rig_gauge(rig, XCOMM_ENDPOINTS));
	xcomm_submit(rig->server.worker);
	KUNIT_EXPECT_EQ(test, READ_ONCE(rig->server.nr_events), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(versions_agree_if_they_overlap, ranges_gen_params),
	KUNIT_CASE(bad_greetings_are_rejected),
	KUNIT_CASE_PARAM(a_bad_answer_fails_the_client, answers_gen_params),
	KUNIT_CASE(only_hello_may_come_first),
	KUNIT_CASE(silent_clients_make_way),
	KUNIT_CASE(a_queue_that_moves_puts_newcomers_off),
	KUNIT_CASE(unanswered_requests_are_bounded),
	KUNIT_CASE(a_silent_client_runs_out_of_time),
	{},
};

RIG_SUITE("xcomm_greeting", cases);
