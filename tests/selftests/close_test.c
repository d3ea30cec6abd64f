// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Graceful and forced close. */
#include <sys/ioctl.h>

#include <xcomm/ioctl.h>

#include "support/fixture.h"

static int error_of(struct side *side)
{
	struct xcomm_completion error = await_event(side, XCOMM_KIND_ERROR);

	CHECK_EQ(side->ep, error.handle);
	return error.status;
}

TEST_F(pair, graceful_close_completes_outstanding_sends_and_then_itself)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[] = {
		post_send(client, .size = MEDIUM),
		post_send(client, .size = LARGE),
		post_send(client, .size = SMALL, .flags = XCOMM_SYNC),
	};
	struct op *closing = post_close(client), *recvs[ARRAY_SIZE(sends)];
	struct event *error;

	await_unexpected(server, 0);
	EXPECT_TRUE(is_pending(closing));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		recvs[i] = post_recv(server, .size = LARGE);

	ASSERT_EQ(0, finish(closing));
	error = take_event(HERE, server, XCOMM_KIND_ERROR);
	EXPECT_EQ(-ESHUTDOWN, error->completion.status);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		ASSERT_TRUE(delivered(sends[i], recvs[i]));
		EXPECT_LT(sends[i]->position, closing->position);
		EXPECT_LT(recvs[i]->position, error->position);
	}
	EXPECT_EQ(0, events_waiting(client, XCOMM_KIND_ERROR));
	EXPECT_EQ(-EBADF, finish(post_send(client)));
}

TEST_F(pair, graceful_close_refuses_the_peers_unmatched_large_and_synchronous_sends)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *large = post_send(server, .tag = 1, .size = LARGE);
	struct op *sync = post_send(server, .tag = 2, .size = SMALL, .flags = XCOMM_SYNC);

	await_unexpected(client, 2);
	EXPECT_EQ(0, finish(post_close(client)));
	EXPECT_EQ(-ESHUTDOWN, finish(large));
	EXPECT_EQ(-ESHUTDOWN, finish(sync));
	EXPECT_EQ(-ENOMSG, finish(post_probe(client, .ignore = ANY_TAG)));
}

TEST_F(pair, two_closing_sides_never_wait_for_each_other)
{
	struct side *sides[] = { &self->client, &self->server };
	struct op *sends[2], *closes[2];

	for (int i = 0; i < 2; i++)
		sends[i] = post_send(sides[i], .size = LARGE);
	for (int i = 0; i < 2; i++)
		closes[i] = post_close(sides[i]);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(0, finish(closes[i]));
		EXPECT_EQ(-ESHUTDOWN, finish(sends[i]));
	}
}

TEST_F(apart, graceful_close_turns_forced_at_its_deadline)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *unwanted;
	int64_t start;

	join(client, server, EP_ATTR(.close_timeout_ms = 200));
	unwanted = post_send(client, .size = LARGE);
	start = now_ms();
	EXPECT_EQ(-ETIMEDOUT, finish(post_close(client)));
	EXPECT_GE(now_ms() - start, 150);
	EXPECT_EQ(-ETIMEDOUT, finish(unwanted));
	EXPECT_EQ(-ECONNRESET, error_of(server));
}

TEST_F(pair, forced_close_cancels_everything_even_a_graceful_close_that_waits)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *ops[] = {
		post_send(client, .size = LARGE),
		post_send(client, .size = SMALL, .flags = XCOMM_SYNC),
		post_recv(client, .handle = peer_of(server), .size = SMALL),
	};
	struct op *wildcard = post_recv(client);
	struct op *graceful = post_close(client), *forced;

	await_unexpected(server, 0);
	forced = post_close(client, .flags = XCOMM_FORCE);
	finish(graceful);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		EXPECT_EQ(-ECANCELED, finish(ops[i]));
		EXPECT_LT(ops[i]->position, graceful->position);
	}
	EXPECT_TRUE(is_pending(forced));
	EXPECT_TRUE(is_pending(wildcard));
	EXPECT_EQ(-ECONNRESET, error_of(server));
}

TEST_F(apart, one_event_tells_an_orderly_close_from_a_reset_and_new_operations_repeat_it)
{
	struct side *client = &self->client, *server = &self->server;

	for (int mode = 0; mode < 4; mode++) {
		struct side *closer = mode & 1 ? server : client,
			    *survivor = mode & 1 ? client : server;
		uint32_t flags = mode & 2 ? XCOMM_FORCE : 0;
		int status = flags ? -ECONNRESET : -ESHUTDOWN;

		name_case("the %s closes with flags %#x", mode & 1 ? "server" : "client", flags);
		join(client, server, NULL);
		ASSERT_EQ(0, finish(post_close(closer, .flags = flags)));
		ASSERT_EQ(status, error_of(survivor));

		EXPECT_EQ(status, finish(post_send(survivor, .size = TINY)));
		EXPECT_EQ(status, finish(post_send(survivor, .size = LARGE)));
		EXPECT_EQ(status, finish(post_recv(survivor, .handle = survivor->ep)));
		EXPECT_EQ(status, query(survivor, survivor->ep).status);
		ASSERT_EQ(0, finish(post_close(survivor, .flags = flags)));
	}
}

enum moment {
	BEFORE_IT_IS_UP,
	WHILE_IDLE,
	MID_PROTOCOL,
	MOMENTS
};

static unsigned int nr_received, nr_failed;

/* Each buffer is reused once its operation has completed, which must spoil no success. */
static void check_outcome(struct op *send, struct op *recv)
{
	size_t size = send->args.size;

	finish(send);
	fill_blank(send->args.buf, size);
	cancel(recv);
	CHECK(finish(recv) || arrived_whole(recv));
	nr_received += !recv->result.status;
	nr_failed += !!recv->result.status;
	fill_blank(recv->args.buf, size);
}

static void close_at(struct side *sides[2], enum moment moment, const uint32_t flags[2], int first)
{
	static uint64_t tag;
	struct op *sends[2], *recvs[2], *closes[2];
	xcomm_handle request;

	tag++;
	start_connecting(sides[0], sides[1]->address, NULL);
	request = await_event(sides[1], XCOMM_KIND_REQUEST).handle;
	CHECK_EQ(0, xcomm_accept(sides[1]->worker, request, NULL, &sides[1]->ep));
	if (moment != BEFORE_IT_IS_UP)
		settle(sides[0], sides[1]);
	for (int i = 0; i < 2 && moment != WHILE_IDLE; i++) {
		recvs[i] = post_recv(sides[!i], .tag = tag, .size = 2 * LARGE);
		sends[i] = post_send(sides[i], .tag = tag, .size = 2 * LARGE);
	}
	closes[0] = post_close(sides[first], .flags = flags[first]);
	closes[1] = post_close(sides[!first], .flags = flags[!first]);
	for (int i = 0; i < 2 && moment != WHILE_IDLE; i++)
		check_outcome(sends[i], recvs[i]);
	for (int i = 0; i < 2; i++)
		CHECK(finish(closes[i]) == 0 || flags[0] || flags[1]);
	for (int i = 0; i < 2 && moment != WHILE_IDLE; i++)
		CHECK(is_blank(recvs[i]->args.buf, 2 * LARGE));
}

TEST_F(apart, both_sides_may_close_at_once_in_either_mode_at_any_moment)
{
	struct side *sides[] = { &self->client, &self->server };

	start_listening(&self->server, XCOMM_LISTEN_ASK, NULL);
	for (int i = 0; i < 4 * MOMENTS; i++) {
		const uint32_t flags[] = { i & 1 ? XCOMM_FORCE : 0, i & 2 ? XCOMM_FORCE : 0 };

		name_case("moment %d, flags %#x and %#x", i / 4, flags[0], flags[1]);
		close_at(sides, i / 4, flags, i % 3 == 0);
	}
	/* Two graceful closes let matched messages through, and a forced one comes too soon. */
	EXPECT_LT(0, nr_received);
	EXPECT_LT(0, nr_failed);
	WAIT_UNTIL(usage(XCOMM_A_USAGE_ENDPOINTS) == 0);
}

TEST_F(apart, close_straight_after_connect_delivers_or_cancels_what_was_posted)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *send;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	start_connecting(client, server->address, NULL);
	send = post_send(client, .size = MEDIUM);
	ASSERT_EQ(0, finish(post_close(client)));
	ASSERT_TRUE(delivered(send, post_recv(server, .size = MEDIUM)));

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	send = post_send(client, .size = MEDIUM);
	EXPECT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECANCELED, finish(send));
	EXPECT_EQ(0, events_waiting(client, XCOMM_KIND_ERROR));
}

TEST_F(apart, receive_from_a_peer_is_cancelled_when_the_last_endpoint_to_it_closes)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *directed = post_recv(client, .handle = peer_of(server));
	xcomm_handle first;

	join(client, server, NULL);
	first = client->ep;
	join(client, server, NULL);
	ASSERT_EQ(0, finish(post_close(client, .handle = first)));
	EXPECT_TRUE(is_pending(directed));
	ASSERT_EQ(0, finish(post_close(client)));
	EXPECT_EQ(-ECANCELED, finish(directed));
}

TEST_F(apart, claimed_message_is_intact_or_fails_after_either_sides_forced_close)
{
	struct side *client = &self->client, *server = &self->server;

	for (int i = 0; i < 8; i++) {
		uint8_t scheme = i & 1 ? XCOMM_SCHEME_PUT : XCOMM_SCHEME_GET;
		size_t size = i & 4 ? LARGE : MEDIUM;
		struct op *send, *closing, *recv;
		xcomm_handle msg;

		name_case("%zu bytes, scheme %u, closed by the %s", size, scheme,
			  i & 2 ? "sender" : "receiver");
		join(client, server, EP_ATTR(.scheme = scheme, .keepalive_ms = XCOMM_FOREVER));
		send = post_send(client, .size = size, .flags = XCOMM_ACK);
		msg = claim(server, 0);
		if (size == MEDIUM)
			ASSERT_EQ(0, finish(send));
		closing = post_close(i & 2 ? client : server, .flags = XCOMM_FORCE);
		finish(send);
		fill_blank(send->args.buf, size);

		recv = post_msg_recv(server, .handle = msg, .size = size);
		if (size == MEDIUM || !finish(recv))
			ASSERT_TRUE(arrived_whole(recv));
		ASSERT_EQ(0, finish(closing));
	}
}

/* siw reports a response that a close cuts short as the reader's invalid request. */
TEST_F(apart, forced_close_in_the_middle_of_a_read_is_a_reset)
{
	const size_t size = 32 * MIB;
	struct side *client = &self->client, *server = &self->server;
	char *from = map_shared(size), *to = map_shared(size);

	memset(from, 1, size);
	for (int round = 0; round < 8; round++) {
		name_case("round %d", round);
		*to = 0;
		join(client, server, EP_ATTR(.scheme = XCOMM_SCHEME_GET));
		post_recv(server, .buf = to, .size = size);
		post_send(client, .buf = from, .size = size);
		WAIT_UNTIL(__atomic_load_n(to, __ATOMIC_RELAXED));

		ASSERT_EQ(0, finish(post_close(server, .flags = XCOMM_FORCE)));
		EXPECT_EQ(-ECONNRESET, error_of(client));
		ASSERT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
	}
}

TEST_F(apart, no_buffer_is_touched_once_its_worker_is_destroyed)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_scheme(scheme) {
		struct op *send, *recv;

		join(client, server, EP_ATTR(.scheme = scheme));
		recv = post_recv(server, .size = HUGE);
		send = post_send(client, .size = HUGE);
		WAIT_UNTIL(!is_blank(recv->args.buf, 8));
		reopen(server, NULL);
		fill_blank(recv->args.buf, HUGE);

		finish(send);
		EXPECT_TRUE(means_peer_has_gone(error_of(client)));
		ASSERT_EQ(0, finish(post_close(client)));
		WAIT_UNTIL(usage(XCOMM_A_USAGE_ENDPOINTS) == 0);
		EXPECT_TRUE(is_blank(recv->args.buf, HUGE));
	}
}

TEST_F(guest, worker_that_has_shut_down_refuses_what_follows)
{
	struct xcomm_worker *worker;
	char byte;

	side_open(&self->server, "local", NULL);
	worker = self->server.worker;
	ASSERT_EQ(0, ioctl(xcomm_worker_fd(worker), XCOMM_IOC_SHUTDOWN));
	EXPECT_EQ(-ESHUTDOWN, xcomm_tag_recv(worker, XCOMM_ANY_SOURCE, &byte, 1, 0, 0, 0, 0));
	EXPECT_EQ(-ESHUTDOWN, xcomm_am_set_handler(worker, 1, 0));
}

TEST_F(pair, receive_that_fails_with_its_endpoint_names_it)
{
	struct side *server = &self->server;
	struct op *recvs[2];

	recvs[0] = post_recv(server, .handle = server->ep);
	ASSERT_EQ(0, xcomm_ep_set_value(server->worker, server->ep, 77));
	ASSERT_EQ(0, finish(post_close(&self->client)));
	ASSERT_EQ(-ESHUTDOWN, finish(recvs[0]));
	recvs[1] = post_recv(server, .handle = server->ep);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(-ESHUTDOWN, finish(recvs[i]));
		EXPECT_EQ(server->ep, recvs[i]->result.handle);
		EXPECT_EQ(77, recvs[i]->result.value);
	}
}

TEST_HARNESS_MAIN
