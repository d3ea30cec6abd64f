// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What is full holds the program back: it loses nothing, and memory stays bounded. */
#include "support/fixture.h"
#include "support/rma.h"
#include "support/wire.h"

TEST_F(apart, all_peers_together_hold_no_more_than_the_worker_allows)
{
	const size_t allowed = MIB, endpoints = 3, count = endpoints * 24;
	struct op *sends[count];

	reopen(&self->server, WORKER_ATTR(.peer_memory = allowed));
	for (size_t i = 0; i < count; i++) {
		if (i % (count / endpoints) == 0)
			join(&self->client, &self->server, NULL);
		sends[i] = post_send(&self->client, .tag = i, .size = MEDIUM);
	}
	for (size_t i = 0; i < count; i++) {
		ASSERT_LE(usage(XCOMM_A_USAGE_UNEXPECTED_BYTES), allowed);
		ASSERT_TRUE(
			delivered(sends[i], post_recv(&self->server, .tag = i, .size = MEDIUM)));
	}
}

TEST_F(apart, full_completion_ring_loses_nothing)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[40], *recvs[ARRAY_SIZE(sends)];

	reopen(client, WORKER_ATTR(.sq_entries = 2, .cq_entries = 2));
	reopen(server, WORKER_ATTR(.sq_entries = 2, .cq_entries = 2));
	join(client, server, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		size_t size = i % 10 == 9 ? LARGE : SMALL;

		recvs[i] = post_recv(server, .size = size);
		sends[i] = post_send(client, .size = size, .flags = XCOMM_MORE);
	}
	/* The server collects nothing until the client has finished and gone. */
	ASSERT_EQ(0, finish(post_close(client)));

	EXPECT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		ASSERT_NE(0, recvs[i]->position);
		ASSERT_TRUE(delivered(sends[i], recvs[i]));
	}
}

TEST_F(apart, at_the_request_limit_only_cancel_and_close_are_accepted)
{
	struct side *client = &self->client;
	struct op *sends[4], *recv;

	reopen(client, WORKER_ATTR(.max_requests = ARRAY_SIZE(sends)));
	join(client, &self->server, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = post_send(client, .size = SMALL, .flags = XCOMM_SYNC);
	EXPECT_EQ(-EAGAIN, xcomm_tag_send(client->worker, client->ep, NULL, 0, 0, 0, 0, 0));
	EXPECT_EQ(-EAGAIN, xcomm_tag_recv(client->worker, XCOMM_ANY_SOURCE, NULL, 0, 0, 0, 0, 0));
	EXPECT_EQ(-EAGAIN, xcomm_tag_probe(client->worker, XCOMM_ANY_SOURCE, 0, 0, 0, 0));

	cancel(sends[0]);
	ASSERT_EQ(-ECANCELED, finish(sends[0]));
	recv = post_recv(client, .handle = client->ep);
	EXPECT_EQ(-EAGAIN, xcomm_tag_probe(client->worker, XCOMM_ANY_SOURCE, 0, 0, 0, 0));

	EXPECT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECANCELED, finish(recv));
	for (size_t i = 1; i < ARRAY_SIZE(sends); i++)
		EXPECT_EQ(-ECANCELED, finish(sends[i]));
}

TEST_F(apart, endpoint_limit_refuses_one_more_until_one_has_closed)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle unused;

	reopen(client, WORKER_ATTR(.max_endpoints = 2));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	join_listener(client, server, NULL);
	join_listener(client, server, NULL);
	EXPECT_EQ(-ENOSPC, xcomm_connect(client->worker, &server->address.any,
					 sizeof(server->address), NULL, &unused));

	ASSERT_EQ(0, finish(post_close(client)));
	join_listener(client, server, NULL);
	EXPECT_TRUE(transfer_works(client, server, SMALL));
}

static int try_another_client(struct side *client, struct side *server)
{
	start_connecting(client, server->address, NULL);
	return connect_status(client);
}

TEST_F(apart, client_of_a_server_at_a_limit_is_told_so)
{
	struct side *client = &self->client, *server = &self->server;

	reopen(server, WORKER_ATTR(.max_endpoints = 1, .max_handshakes = 1));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	join_listener(client, server, NULL);
	EXPECT_EQ(-EUSERS, try_another_client(client, server));

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	await_event(server, XCOMM_KIND_REQUEST);
	start_connecting(client, server->address,
			 EP_ATTR(.connect_timeout_ms = scaled(1000, 4000)));
	EXPECT_EQ(-EUSERS, connect_status(client));
}

TEST_F(apart, client_of_a_full_backlog_gets_in_later)
{
	struct side *client = &self->client, *server = &self->server;
	const int count = 4;

	reopen(server, WORKER_ATTR(.max_handshakes = 1));
	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	for (int i = 0; i < count; i++)
		start_connecting(client, server->address, NULL);
	for (int i = 0; i < count; i++) {
		xcomm_handle request = await_event(server, XCOMM_KIND_REQUEST).handle;

		ASSERT_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
		EXPECT_EQ(0, await_event(client, XCOMM_KIND_CONNECTED).status);
	}
}

/* Each connection may leave a first window of messages behind, however full the worker is. */
TEST_F(guest, messages_that_outlive_their_endpoints_end_up_refusing_connections)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle unused;
	int status;

	side_open(client, "local", NULL);
	side_open(server, "local", WORKER_ATTR(.peer_memory = 48 * KIB));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	while (!(status = try_another_client(client, server))) {
		ASSERT_GT(160 * KIB, usage(XCOMM_A_USAGE_UNEXPECTED_BYTES));
		await_accepted(server);
		ASSERT_EQ(0, finish(post_send(client, .size = 16 * KIB, .flags = XCOMM_ACK)));
		ASSERT_EQ(0, finish(post_close(server)));
	}
	EXPECT_EQ(-EUSERS, status);
	EXPECT_EQ(-ENOBUFS, xcomm_connect(server->worker, &server->address.any,
					  sizeof(server->address), NULL, &unused));

	ASSERT_TRUE(arrived_whole(post_recv(server, .size = 16 * KIB)));
	EXPECT_EQ(0, try_another_client(client, server));
}

TEST_F(guest, access_that_the_target_has_no_memory_for_fails_alone)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;
	int status, count = 0;

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", WORKER_ATTR(.peer_memory = 48 * KIB));
	join(client, server, NULL);
	do {
		ASSERT_GE(48 * KIB / 512, count++);
		region = blank_region(server, TINY);
		status = finish(post_atomic(client, .key = region.key));
	} while (!status);
	EXPECT_EQ(-EUSERS, status);
	EXPECT_TRUE(transfer_works(client, server, SMALL));
}

TEST_F(guest, receive_with_one_mask_too_many_is_refused_until_another_has_gone)
{
	struct side *side = &self->client;
	struct op *first;

	side_open(side, "local", NULL);
	first = post_recv(side, .ignore = 1);
	for (uint64_t ignore = 2; ignore <= 1024; ignore++)
		post_recv(side, .ignore = ignore, .flags = XCOMM_MORE);

	EXPECT_EQ(-ENOSPC, finish(post_recv(side, .ignore = 1025)));
	EXPECT_TRUE(is_pending(post_recv(side, .ignore = 2)));
	cancel(first);
	ASSERT_EQ(-ECANCELED, finish(first));
	EXPECT_TRUE(is_pending(post_recv(side, .ignore = 1025)));
}

TEST_F(guest, claims_of_messages_that_their_sender_gave_up_stay_within_peer_memory)
{
	const size_t allowed = 128 * KIB, size = 8 * KIB;
	struct xcomm_frame_begin begin = { .msg.head = HEAD(EAGER, 0, begin, 1) };
	struct xcomm_frame_id abort = { .head = HEAD(ABORT, 0, abort, 0) };
	struct side *server = &self->server;
	xcomm_handle held = 0;
	struct wire wire = {};
	struct op *probe;

	side_open(server, "tcp", WORKER_ATTR(.peer_memory = allowed));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	ASSERT_TRUE(wire_join(&wire, server->address));
	begin.length = cpu_to_le64(size);
	for (uint64_t id = 1;; id++) {
		ASSERT_GE(allowed + 96 * KIB, (id - 1) * size);
		begin.id = cpu_to_le64(id);
		abort.id = begin.id;
		ASSERT_TRUE(wire_send(&wire, &begin, sizeof(begin)) && wire_sync(&wire));
		probe = post_probe(server, .flags = XCOMM_CLAIM);
		if (finish(probe))
			break;
		held = probe->result.handle;
		ASSERT_TRUE(wire_send(&wire, &abort, sizeof(abort)) && wire_sync(&wire));
	}
	EXPECT_EQ(-ENOBUFS, probe->result.status);

	finish(post_discard(server, .handle = held));
	EXPECT_EQ(0, finish(post_probe(server, .flags = XCOMM_CLAIM)));
	wire_close(&wire);
}

#define PULL_SIZE (512 * KIB)

static void send_to_the_first_client(const struct job *job)
{
	struct side side;

	side_open(&side, "tcp", NULL);
	CHECK_EQ(0, try_listen(&side, job->address, XCOMM_LISTEN_ACCEPT, NULL));
	stop_self();
	await_accepted(&side);
	finish(post_send(&side, .size = XCOMM_MAX_PULLS * PULL_SIZE));
}

/* Asks for more than the sockets hold, and reads none of it. */
static void pull_and_fall_silent(struct wire *wire)
{
	struct xcomm_frame_pull pull = { .head = HEAD(PULL, XCOMM_PULL_WRITE, pull, 0) };
	const struct xcomm_frame_begin *rndv = wire_await(wire, XCOMM_FRAME_RNDV);

	CHECK(rndv);
	pull.id = rndv->id;
	pull.length = cpu_to_le32(PULL_SIZE);
	for (unsigned int i = 0; i < XCOMM_MAX_PULLS; i++) {
		pull.pull = cpu_to_le32(i);
		pull.offset = cpu_to_le64(i * PULL_SIZE);
		CHECK(wire_send(wire, &pull, sizeof(pull)));
	}
}

/* Or one user's hundreds could fill the workqueue that frees everybody's workers. */
TEST_F(guest, no_work_item_waits_for_a_dead_process_whose_peer_is_silent)
{
	pid_t sender = spawn(send_to_the_first_client, .address = test_address(7013));
	struct wire wire = {};

	await_stop(sender);
	resume(sender);
	ASSERT_TRUE(wire_join(&wire, test_address(7013)));
	ASSERT_TRUE(wire_give_credit(&wire, 0, false));
	pull_and_fall_silent(&wire);
	WAIT_UNTIL(usage(XCOMM_A_USAGE_PINNED_BYTES) >= 4 * PULL_SIZE);
	kill_child(sender);

	/* A later worker has passed through the same queue. */
	side_open(&self->client, "local", NULL);
	side_close(&self->client);
	WAIT_UNTIL(usage(XCOMM_A_USAGE_WORKERS) == 1);
	EXPECT_FALSE(some_task_is_in("xcomm_worker_drain"));
	EXPECT_LT(0, usage(XCOMM_A_USAGE_PINNED_BYTES));
	wire_close(&wire);
}

TEST_HARNESS_MAIN
