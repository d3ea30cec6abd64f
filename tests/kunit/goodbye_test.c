// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The last frames of a graceful close, against a raw server: only BYE makes it orderly. */
#include "peer.h"

static const struct ending {
	const char *name;
	int status;
	unsigned int nr_frames;
	struct frame_spec frames[2]; /* before the raw server disconnects */
} endings[] = {
	{ "no BYE", -ECONNRESET },
	{ "an answer", 0, 1, { FRAME(BYE, .arg = 1) } },
	{ "a BYE that crossed", 0, 1, { FRAME(BYE) } },
	{ "that and an answer", 0, 2, { FRAME(BYE), FRAME(BYE, .arg = 1) } },
	{ "a message", -EPROTO, 1, { FRAME(SHORT) } },
};

KUNIT_ARRAY_PARAM_DESC(endings, endings, name);

/* Until the client has said BYE, in a close that either side began. */
static struct scripted_end *close_until_bye(struct rig *rig, bool by_client)
{
	struct scripted_end *peer = peer_be_dialled(rig, 0);

	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
	if (by_client) {
		side_close(&rig->client, 0);
		peer_expect(rig, peer, XCOMM_FRAME_CLOSING);
	} else {
		PEER_SEND(rig, peer, CLOSING);
	}
	peer_expect(rig, peer, XCOMM_FRAME_DONE);
	PEER_SEND(rig, peer, DONE);
	KUNIT_EXPECT_EQ(rig->test, peer_expect(rig, peer, XCOMM_FRAME_BYE).head.arg, 0);
	return peer;
}

static struct rig *end_with(struct kunit *test, const struct ending *ending, bool by_client)
{
	struct rig *rig = rig_start(test, "%s", ending->name);
	struct scripted_end *peer = close_until_bye(rig, by_client);

	if (ending->nr_frames)
		peer_send(rig, peer, ending->frames, ending->nr_frames);
	scripted_raw_close(peer);
	return rig;
}

static void the_closing_side_needs_bye(struct kunit *test)
{
	const struct ending *ending = test->param_value;
	struct rig *rig = end_with(test, ending, true);

	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->client), ending->status);
}

static void the_other_side_needs_bye(struct kunit *test)
{
	const struct ending *ending = test->param_value;
	struct rig *rig = end_with(test, ending, false);

	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), ending->status ?: -ESHUTDOWN);
}

static void bye_is_answered_once(struct kunit *test)
{
	struct rig *rig = rig_start(test, "BYE twice");
	struct scripted_end *peer = close_until_bye(rig, false);

	PEER_SEND(rig, peer, BYE);
	KUNIT_EXPECT_EQ(test, peer_expect(rig, peer, XCOMM_FRAME_BYE).head.arg, 1);
	PEER_SEND(rig, peer, BYE);
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), -EPROTO);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(the_closing_side_needs_bye, endings_gen_params),
	KUNIT_CASE_PARAM(the_other_side_needs_bye, endings_gen_params),
	KUNIT_CASE(bye_is_answered_once),
	{},
};

RIG_SUITE("xcomm_goodbye", cases);
