// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When credit is given, against a raw sender. One that hears FULL does not ask again. */
#include "peer.h"

static struct scripted_end *greeted_peer(struct rig *rig)
{
	struct scripted_end *peer = peer_be_dialled(rig, 0);

	rig->any_bytes = true;
	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
	return peer;
}

/* As when a sender asks just before a grant reaches it, and spends that before the answer. */
static void window_grows_for_what_came_after_the_question(struct kunit *test)
{
	struct rig *rig = rig_start(test, "BLOCKED, then a window of messages");
	struct scripted_end *peer = greeted_peer(rig);
	const unsigned int nr = 1 + XCOMM_FIRST_HEADERS;
	struct frame_spec *frames;
	union frame answer;

	frames = kunit_kcalloc(test, nr, sizeof(*frames), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, frames);
	for (unsigned int i = 0; i < nr; i++)
		frames[i].type = i ? XCOMM_FRAME_SHORT : XCOMM_FRAME_BLOCKED;

	peer_send(rig, peer, frames, nr);

	answer = peer_expect(rig, peer, XCOMM_FRAME_CREDIT);
	KUNIT_EXPECT_EQ(test, answer.head.arg, XCOMM_CREDIT_ENOUGH);
	KUNIT_EXPECT_GT(test, le64_to_cpu(answer.credit.headers), XCOMM_FIRST_HEADERS);
	scripted_raw_close(peer);
}

static void a_reply_carries_credit_that_would_not_go_alone(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a quarter of a window, then a reply");
	struct scripted_end *peer = greeted_peer(rig);
	const unsigned int nr = XCOMM_FIRST_HEADERS / 4;
	union frame credit;

	for (unsigned int i = 0; i < nr; i++) {
		struct op *recv = op_recv(&rig->client, XCOMM_ANY_SOURCE, 0, 0);

		PEER_SEND(rig, peer, SHORT);
		KUNIT_ASSERT_EQ(test, op_await(recv), 0);
	}

	op_send(&rig->client, 0, 0, 0);
	peer_expect(rig, peer, XCOMM_FRAME_SHORT);
	credit = peer_expect(rig, peer, XCOMM_FRAME_CREDIT);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(credit.credit.headers), XCOMM_FIRST_HEADERS + nr);
	scripted_raw_close(peer);
}

static void window_grows_to_hold_sixteen_large_messages(struct kunit *test)
{
	struct rig *rig = rig_start(test, "half a window in one message");
	struct scripted_end *peer = greeted_peer(rig);
	const unsigned int length = XCOMM_FIRST_BYTES / 2;
	union frame credit;
	struct op *recv;

	recv = op_recv(&rig->client, XCOMM_ANY_SOURCE, 0, length);
	PEER_SEND(rig, peer, SHORT, .rest = length);
	KUNIT_ASSERT_EQ(test, op_await(recv), 0);

	credit = peer_expect(rig, peer, XCOMM_FRAME_CREDIT);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(credit.credit.bytes), length + 16 * length);
	scripted_raw_close(peer);
}

/* Returns the bytes that the peer holds when it is told to give them back. */
static u64 be_trimmed(struct rig *rig, struct scripted_end *peer)
{
	union frame credit;

	PEER_SEND(rig, peer, BLOCKED, .length = SZ_32K);
	credit = peer_expect(rig, peer, XCOMM_FRAME_CREDIT);
	KUNIT_EXPECT_GT(rig->test, le64_to_cpu(credit.credit.bytes), SZ_32K);
	peer_expect(rig, peer, XCOMM_FRAME_TRIM);
	return le64_to_cpu(credit.credit.bytes);
}

static void credit_that_was_given_back_cannot_be_spent(struct kunit *test)
{
	struct rig *rig = rig_start(test, "TRIM, UNUSED, then a message");
	struct scripted_end *peer = greeted_peer(rig);

	PEER_SEND(rig, peer, UNUSED, .length = be_trimmed(rig, peer) - XCOMM_FIRST_BYTES);
	KUNIT_ASSERT_TRUE(test, peer_sync(rig, peer));
	PEER_SEND(rig, peer, EAGER, .id = 1, .length = XCOMM_FIRST_BYTES + 1);
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), -EPROTO);
}

static void no_more_is_given_back_than_was_given(struct kunit *test)
{
	struct rig *rig = rig_start(test, "TRIM, then too much UNUSED");
	struct scripted_end *peer = greeted_peer(rig);

	PEER_SEND(rig, peer, UNUSED, .length = be_trimmed(rig, peer) + 1);
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), -EPROTO);
}

static void sender_gives_back_all_but_the_first_credit(struct kunit *test)
{
	struct rig *rig = rig_start(test, "CREDIT, then TRIM");
	struct scripted_end *peer = greeted_peer(rig);
	union frame answer;

	PEER_SEND(rig, peer, CREDIT, .length = SZ_1M, .offset = 1000);
	PEER_SEND(rig, peer, TRIM);
	answer = peer_expect(rig, peer, XCOMM_FRAME_UNUSED);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(answer.unused.bytes), SZ_1M - XCOMM_FIRST_BYTES);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(answer.unused.headers), 1000 - XCOMM_FIRST_HEADERS);
	scripted_raw_close(peer);
}

/* Its sender takes the FETCH for the end of the matter, and sends the payload. */
static void cancel_that_crosses_a_fetch_loses_nothing(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a deferred message, FETCH and CANCEL");
	struct scripted_end *peer = greeted_peer(rig);

	PEER_SEND(rig, peer, RNDV, .id = 1, .length = 100,
		  .flags = XCOMM_BEGIN_DEFERRED | XCOMM_BEGIN_COPY);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(peer_expect(rig, peer, XCOMM_FRAME_FETCH).id.id), 1);
	PEER_SEND(rig, peer, CANCEL, .id = 1);
	PEER_SEND(rig, peer, MORE, .id = 1, .rest = 100);
	KUNIT_EXPECT_EQ(test, op_await(op_recv(&rig->client, XCOMM_ANY_SOURCE, 0, 100)), 0);
	scripted_raw_close(peer);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(window_grows_for_what_came_after_the_question),
	KUNIT_CASE(a_reply_carries_credit_that_would_not_go_alone),
	KUNIT_CASE(window_grows_to_hold_sixteen_large_messages),
	KUNIT_CASE(credit_that_was_given_back_cannot_be_spent),
	KUNIT_CASE(no_more_is_given_back_than_was_given),
	KUNIT_CASE(sender_gives_back_all_but_the_first_credit),
	KUNIT_CASE(cancel_that_crosses_a_fetch_loses_nothing),
	{},
};

RIG_SUITE("xcomm_flow", cases);
