// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A completion is the end: it says what happened, and a program can always bring it about. */
#include "support/am.h"
#include "support/fixture.h"
#include "support/stream.h"
#include "support/trap.h"
#include "support/wire.h"

TEST_F(pair, message_has_its_endpoints_value_only_until_that_has_closed)
{
	struct side *client = &self->client, *server = &self->server;
	struct trap trap = set_trap(PAGE);
	struct op *before, *waiting, *after;

	ASSERT_EQ(0, xcomm_ep_set_value(server->worker, server->ep, 1));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, finish(post_send(client, .size = SMALL, .flags = XCOMM_ACK)));
	ASSERT_EQ(0, finish(post_close(client)));
	await_event(server, XCOMM_KIND_ERROR);
	ASSERT_EQ(0, xcomm_ep_set_value(server->worker, server->ep, 2));

	before = post_recv(server, .size = SMALL);
	waiting = post_recv(server, .buf = trap.buf, .size = SMALL);
	ASSERT_EQ(0, finish(post_close(server)));
	after = post_recv(server, .size = SMALL);
	fill_trap(trap, 1);
	ASSERT_EQ(0, finish(before) ?: finish(waiting) ?: finish(after));
	EXPECT_EQ(2, before->result.value);
	EXPECT_EQ(0, waiting->result.value);
	EXPECT_EQ(0, after->result.value);
}

TEST_F(pair, active_message_that_asks_for_an_answer_fails_without_a_handler)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_size(size) {
		name_case("%zu bytes", size);
		EXPECT_EQ(-ENOENT,
			  finish(post_am(client, .tag = 1, .size = size, .flags = XCOMM_ACK)));
		EXPECT_EQ(0, finish(post_am(client, .tag = 1, .size = size)));
	}
	settle(client, server);
	set_handler(server, 1);
	EXPECT_TRUE(
		am_delivered(post_am(client, .tag = 1, .size = SMALL, .flags = XCOMM_ACK), server));
}

/* The sender's page never comes. All three stall at once, since each takes two seconds. */
TEST_F(pair, receive_whose_sender_stalls_can_be_cancelled)
{
	struct side *client = &self->client, *server = &self->server;
	struct trap traps[] = { set_trap(MEDIUM), set_trap(WINDOWS), set_trap(WINDOWS) };
	struct op *sends[ARRAY_SIZE(traps)], *recvs[ARRAY_SIZE(traps)];

	for (size_t i = 0; i < ARRAY_SIZE(traps); i++) {
		struct op_args args = { .tag = i, .size = i ? WINDOWS : MEDIUM };

		recvs[i] = (i < 2 ? start_recv : start_stream_recv)(new_op(server, HERE, args));
		args.buf = traps[i].buf;
		sends[i] = (i < 2 ? start_send : start_stream_send)(new_op(client, HERE, args));
		await_fault(traps[i]);
	}
	settle(client, server);
	for (size_t i = 0; i < ARRAY_SIZE(traps); i++)
		cancel(recvs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(traps); i++) {
		name_case("message %zu", i);
		EXPECT_EQ(-ECANCELED, finish(recvs[i]));
		EXPECT_EQ(-EREMOTEIO, finish(sends[i]));
	}
	EXPECT_TRUE(transfer_works(client, server, LARGE));
}

TEST_F(pair, cancel_takes_no_message_that_goes_on_arriving)
{
	struct side *client = &self->client, *server = &self->server;
	struct trap trap = set_trap(LARGE);
	struct op *recv = post_recv(server, .size = LARGE);
	struct op *send = post_send(client, .buf = trap.buf, .size = LARGE, .seed = 1);

	await_fault(trap);
	settle(client, server);
	cancel(recv);
	fill_trap(trap, 1);
	EXPECT_TRUE(delivered(send, recv));
}

TEST_F(guest, cancel_ends_the_connection_of_a_peer_that_keeps_a_window)
{
	struct xcomm_frame_begin rndv = {
		.msg.head = HEAD(RNDV, 0, rndv, 0),
		.id = cpu_to_le64(1),
		.length = cpu_to_le64(LARGE),
	};
	struct side *server = &self->server;
	struct wire wire = {};
	struct op *recv;

	side_open(server, "tcp", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	recv = post_recv(server, .size = LARGE);
	ASSERT_TRUE(wire_join(&wire, server->address) && wire_send(&wire, &rndv, sizeof(rndv)));
	ASSERT_TRUE(wire_await(&wire, XCOMM_FRAME_PULL));
	cancel(recv);
	EXPECT_EQ(-ECANCELED, finish(recv));
	EXPECT_EQ(-ETIMEDOUT, await_event(server, XCOMM_KIND_ERROR).status);
	wire_close(&wire);
}

TEST_HARNESS_MAIN
