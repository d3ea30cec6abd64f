// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When credit is given, against a raw sender. One that hears FULL does not ask again. */
#include "peer.h"

/* As when a sender asks just before a grant reaches it, and spends that before the answer. */
static void window_grows_for_what_came_after_the_question(struct kunit *test)
{
	struct rig *rig = rig_start(test, "BLOCKED, then a window of messages");
	struct scripted_end *peer = peer_be_dialled(rig, 0);
	const unsigned int nr = 1 + XCOMM_FIRST_HEADERS;
	struct frame_spec *frames;
	union frame answer;

	frames = kunit_kcalloc(test, nr, sizeof(*frames), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, frames);
	for (unsigned int i = 0; i < nr; i++)
		frames[i].type = i ? XCOMM_FRAME_SHORT : XCOMM_FRAME_BLOCKED;

	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
	peer_send(rig, peer, frames, nr);

	answer = peer_expect(rig, peer, XCOMM_FRAME_CREDIT);
	KUNIT_EXPECT_EQ(test, answer.head.arg, XCOMM_CREDIT_ENOUGH);
	KUNIT_EXPECT_GT(test, le64_to_cpu(answer.credit.headers), XCOMM_FIRST_HEADERS);
	scripted_raw_close(peer);
}

static void a_reply_carries_credit_that_would_not_go_alone(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a quarter of a window, then a reply");
	struct scripted_end *peer = peer_be_dialled(rig, 0);
	const unsigned int nr = XCOMM_FIRST_HEADERS / 4;
	union frame credit;

	rig->any_bytes = true;
	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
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

static void window_grows_to_hold_four_of_a_large_message(struct kunit *test)
{
	struct rig *rig = rig_start(test, "half a window in one message");
	struct scripted_end *peer = peer_be_dialled(rig, 0);
	const unsigned int length = XCOMM_FIRST_BYTES / 2;
	union frame credit;
	struct op *recv;

	rig->any_bytes = true;
	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
	recv = op_recv(&rig->client, XCOMM_ANY_SOURCE, 0, length);
	PEER_SEND(rig, peer, SHORT, .rest = length);
	KUNIT_ASSERT_EQ(test, op_await(recv), 0);

	credit = peer_expect(rig, peer, XCOMM_FRAME_CREDIT);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(credit.credit.bytes), length + 4 * length);
	scripted_raw_close(peer);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(window_grows_for_what_came_after_the_question),
	KUNIT_CASE(a_reply_carries_credit_that_would_not_go_alone),
	KUNIT_CASE(window_grows_to_hold_four_of_a_large_message),
	{},
};

RIG_SUITE("xcomm_flow", cases);
