// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connections held at one point: lent pages, silent peers, and closes that must not wait. */
#include "peer.h"

#define LENGTH 40000
#define KEEPALIVE_MS 100

struct stall {
	struct rig *rig;
	struct scripted_end *end; /* the server's */
	struct op *send;
	struct op *recv;
};

/* A rendezvous from the client, stopped before the server takes in @hold. */
static struct stall stall_at(struct rig *rig, unsigned int hold)
{
	struct stall stall = { .rig = rig };

	rig_connect(rig);
	stall.end = scripted_peer(scripted_newest_client());
	scripted_hold(stall.end, hold);
	stall.recv = op_recv(&rig->server, XCOMM_ANY_SOURCE, 1, LENGTH);
	stall.send = op_send(&rig->client, 1, LENGTH, 0);
	AWAIT(rig->test, scripted_is_holding(stall.end));
	return stall;
}

static struct stall stall_lending(struct kunit *test, unsigned int hold)
{
	struct rig *rig = rig_start(test, "lending");

	scripted_set(FIRST, &(struct script){ .keeps_page_refs = true });
	return stall_at(rig, hold);
}

static void a_receive_waits_for_commit(struct kunit *test)
{
	struct stall stall = stall_lending(test, XCOMM_FRAME_COMMIT);

	KUNIT_EXPECT_EQ(test, op_await(stall.send), 0);
	xcomm_submit(stall.rig->server.worker);
	KUNIT_EXPECT_FALSE(test, op_is_done(stall.recv));
	scripted_hold(stall.end, SCRIPTED_HOLD_NOTHING);
	KUNIT_EXPECT_EQ(test, op_await(stall.recv), 0);
}

static void a_receive_fails_without_commit(struct kunit *test)
{
	struct stall stall = stall_lending(test, XCOMM_FRAME_COMMIT);

	scripted_cut(stall.end);
	KUNIT_EXPECT_EQ(test, op_await(stall.recv), -ECONNRESET);
}

/* The sender's buffer is wiped as its send fails, and only then read for the write. */
static void reused_pages_are_not_received(struct kunit *test)
{
	struct stall stall = stall_lending(test, SCRIPTED_HOLD_DMA);

	side_close(&stall.rig->client, XCOMM_FORCE);
	KUNIT_EXPECT_EQ(test, op_await(stall.send), -ECANCELED);
	scripted_hold(stall.end, SCRIPTED_HOLD_NOTHING);
	KUNIT_EXPECT_EQ(test, op_await(stall.recv), -ECONNRESET);
}

static void a_forced_close_waits_for_the_transport_only(struct kunit *test)
{
	struct stall stall = stall_at(rig_start(test, "a write is due"), SCRIPTED_HOLD_DMA);
	struct scripted_end *client = scripted_peer(stall.end);
	struct rig *rig = stall.rig;

	scripted_hold(client, SCRIPTED_HOLD_CLOSED);
	side_close(&rig->client, XCOMM_FORCE);
	KUNIT_EXPECT_EQ(test, op_await(stall.recv), -ECONNRESET);
	xcomm_poll(rig->client.worker);
	KUNIT_EXPECT_FALSE(test, op_is_done(stall.send));

	scripted_hold(client, SCRIPTED_HOLD_NOTHING);
	KUNIT_EXPECT_EQ(test, op_await(stall.send), -ECANCELED);
	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->client), 0);
}

static void a_drain_forces_a_transfer_that_outlasts_its_grace(struct kunit *test)
{
	struct stall stall = stall_at(rig_start(test, "a write is due"), SCRIPTED_HOLD_DMA);

	xcomm_worker_drain(stall.rig->server.worker, 1);
	KUNIT_EXPECT_TRUE(test, op_is_done(stall.recv));
	KUNIT_EXPECT_EQ(test, op_await(stall.recv), -ECANCELED);
	KUNIT_EXPECT_NE(test, op_await(stall.send), 0);
}

static void a_graceful_close_has_a_deadline(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a write is due");
	struct stall stall;

	rig->client.attr.close_timeout_ms = 30;
	stall = stall_at(rig, SCRIPTED_HOLD_DMA);
	side_close(&rig->client, 0);
	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->client), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, op_await(stall.send), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, op_await(stall.recv), -ECONNRESET);
}

/* The error event is never given once the close was asked, so the close has to tell. */
static void a_graceful_close_reports_a_loss_just_before_it(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a message is lost");
	struct scripted_end *client;

	rig_connect(rig);
	client = scripted_newest_client();
	scripted_hold(scripted_peer(client), SCRIPTED_HOLD_ALL);
	KUNIT_ASSERT_EQ(test, op_await(op_send(&rig->client, 1, 100, 0)), 0);

	scripted_hold(client, SCRIPTED_HOLD_CLOSED);
	scripted_cut(client);
	AWAIT(test, scripted_is_holding(client));
	side_close(&rig->client, 0);
	scripted_hold(client, SCRIPTED_HOLD_NOTHING);
	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->client), -ECONNRESET);
	KUNIT_EXPECT_NULL(test, side_find(&rig->client, XCOMM_KIND_ERROR, ANY_HANDLE));
}

static void keepalive_finds_a_silent_peer(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a raw server");
	struct scripted_end *peer;
	struct op *send, *recv;
	unsigned long start;

	rig->client.attr.keepalive_ms = KEEPALIVE_MS;
	peer = peer_be_dialled(rig, 0);
	send = op_send(&rig->client, 1, LENGTH, 0);
	recv = op_recv(&rig->client, rig->client.ep, 1, LENGTH);
	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	start = jiffies;
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);

	KUNIT_EXPECT_EQ(test, side_await_error(&rig->client), -ETIMEDOUT);
	KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - start), KEEPALIVE_MS);
	KUNIT_EXPECT_EQ(test, op_await(send), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, op_await(recv), -ETIMEDOUT);
	peer_expect(rig, peer, XCOMM_FRAME_RNDV);
	peer_expect(rig, peer, XCOMM_FRAME_PING);
}

static void a_side_without_keepalive_answers_pings(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a raw server");
	struct scripted_end *peer = peer_be_dialled(rig, 0);

	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
	PEER_SEND(rig, peer, PING);
	peer_expect(rig, peer, XCOMM_FRAME_PONG);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_receive_waits_for_commit),
	KUNIT_CASE(a_receive_fails_without_commit),
	KUNIT_CASE(reused_pages_are_not_received),
	KUNIT_CASE(a_forced_close_waits_for_the_transport_only),
	KUNIT_CASE(a_drain_forces_a_transfer_that_outlasts_its_grace),
	KUNIT_CASE(a_graceful_close_has_a_deadline),
	KUNIT_CASE(a_graceful_close_reports_a_loss_just_before_it),
	KUNIT_CASE(keepalive_finds_a_silent_peer),
	KUNIT_CASE(a_side_without_keepalive_answers_pings),
	{},
};

RIG_SUITE("xcomm_stall", cases);
