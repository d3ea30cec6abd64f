// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting by a worker's address, without a listener. */
#include <net/if.h>

#include "support/fixture.h"

static struct xcomm_address address_of(struct side *side)
{
	struct xcomm_address address;

	CHECK_EQ(0, xcomm_worker_address(side->worker, 0, NULL, &address));
	return address;
}

static void start_reaching(struct side *side, struct xcomm_address address)
{
	CHECK_EQ(0, xcomm_connect_worker(side->worker, &address, NULL, &side->ep));
}

TEST_F(apart, worker_address_needs_no_listener_and_names_its_worker_as_a_source)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address source = address_of(client);

	EXPECT_EQ(peer_of(client), xcomm_address_peer(&source));
	start_reaching(client, address_of(server));
	for_each_size(size) {
		struct op *recv =
			post_recv(server, .handle = xcomm_address_peer(&source), .size = size);

		ASSERT_TRUE(delivered(post_send(client, .size = size), recv));
		EXPECT_EQ(peer_of(client), recv->result.source);
		EXPECT_EQ(0, recv->result.handle);
	}
	EXPECT_EQ(variant->id, query(client, client->ep).transport);

	/* The side that was reached sees no event, and keeps nothing of a closed connection. */
	ASSERT_EQ(0, finish(post_close(client)));
	WAIT_UNTIL(usage(XCOMM_A_USAGE_ENDPOINTS) == 0);
	EXPECT_EQ(0, collect(server, 0));
	EXPECT_NULL(server->events);
}

TEST_F(apart, worker_may_connect_to_itself)
{
	struct side *side = &self->client;

	start_reaching(side, address_of(side));
	for_each_size(size)
		ASSERT_TRUE(transfer_works(side, side, size));
	ASSERT_EQ(0, finish(post_close(side)));

	start_listening(side, XCOMM_LISTEN_ACCEPT, NULL);
	start_connecting(side, side->address, NULL);
	EXPECT_TRUE(transfer_works(side, side, LARGE));
}

TEST_F(apart, both_sides_may_connect_at_once)
{
	struct side *sides[] = { &self->client, &self->server };
	struct xcomm_address addresses[] = { address_of(sides[0]), address_of(sides[1]) };
	struct op *large[2], *tiny[2];

	for (int i = 0; i < 2; i++)
		start_reaching(sides[i], addresses[!i]);
	for (int i = 0; i < 2; i++) {
		large[i] = post_send(sides[i], .size = LARGE);
		tiny[i] = post_send(sides[i], .size = TINY);
	}
	for (int i = 0; i < 2; i++) {
		xcomm_handle source = peer_of(sides[i]);

		ASSERT_TRUE(
			delivered(large[i], post_recv(sides[!i], .handle = source, .size = LARGE)));
		ASSERT_TRUE(
			delivered(tiny[i], post_recv(sides[!i], .handle = source, .size = LARGE)));
	}
}

#define SHARED EP_ATTR(.flags = XCOMM_EP_SHARED, .value = 7)

static void reach_shared(struct side *from, struct side *to)
{
	struct xcomm_address address;

	CHECK_EQ(0, xcomm_worker_address(from->worker, 0, SHARED, &address));
	CHECK_EQ(0, xcomm_worker_address(to->worker, 0, SHARED, &address));
	CHECK_EQ(0, xcomm_connect_worker(from->worker, &address, SHARED, &from->ep));
}

/* The second connects at once, at each later step of the first's handshake, or after it. */
TEST_F(apart, two_that_share_get_one_connection_however_their_calls_cross)
{
	const int rounds = scaled(40, 8);

	for (int round = 0; round < rounds; round++) {
		uint64_t before = counter(variant->transport, XCOMM_A_COUNTERS_CONNECTIONS);
		struct side *first = round % 2 ? &self->client : &self->server;
		struct side *second = round % 2 ? &self->server : &self->client;
		struct op *early;

		name_case("round %d", round);
		reach_shared(first, second);
		early = post_send(first, .size = SMALL);
		if (round >= rounds - 2)
			CHECK_EQ(0, finish(early));
		else
			usleep(round / 2 * round / 2 * 30);
		reach_shared(second, first);
		ASSERT_TRUE(transfer_works(second, first, LARGE));
		ASSERT_TRUE(delivered(early, post_recv(second, .size = SMALL)));
		ASSERT_EQ(before + 2, counter(variant->transport, XCOMM_A_COUNTERS_CONNECTIONS));
		for (int i = 0; i < 2; i++) {
			struct xcomm_completion event =
				await_event(i ? first : second, XCOMM_KIND_CONNECTED);

			ASSERT_EQ(7, event.value);
			ASSERT_EQ(0, event.flags);
		}

		ASSERT_EQ(0, finish(post_close(first)));
		ASSERT_EQ(-ESHUTDOWN, await_event(second, XCOMM_KIND_ERROR).status);
		ASSERT_EQ(0, finish(post_close(second)));
	}
}

/* Whichever has the lower identity. */
TEST_F(guest, two_that_share_connect_though_only_one_can_reach_the_other)
{
	struct side *sides[] = { &self->client, &self->server };
	struct xcomm_address address;

	side_open(sides[0], "tcp", NULL);
	side_open(sides[1], "tcp", NULL);
	for (int i = 0; i < 2; i++) {
		const struct xcomm_ep_attr *hasty =
			EP_ATTR(.flags = XCOMM_EP_SHARED, .attempt_timeout_ms = 100);
		uint16_t port;

		ASSERT_EQ(0, xcomm_worker_address(sides[i]->worker, 0, SHARED, &address));
		ASSERT_EQ(0, xcomm_worker_address(sides[!i]->worker, 0, SHARED, &address));
		memcpy(&port, address.opaque + 6, sizeof(port));
		run("nft table inet test { chain input { %s; tcp dport %d drop; }; }",
		    "type filter hook input priority 0", le16toh(port));
		ASSERT_EQ(0,
			  xcomm_connect_worker(sides[i]->worker, &address, hasty, &sides[i]->ep));
		reach_shared(sides[!i], sides[i]);
		EXPECT_EQ(0, connect_status(sides[0]));
		EXPECT_EQ(0, connect_status(sides[1]));
		run("nft flush ruleset");
		EXPECT_TRUE(transfer_works(sides[i], sides[!i], SMALL));
		ASSERT_EQ(0, finish(post_close(sides[0])));
		ASSERT_EQ(0, finish(post_close(sides[1])));
	}
}

TEST_F(guest, connection_is_not_shared_with_one_that_demands_more)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", NULL);
	reach_shared(client, server);
	ASSERT_TRUE(transfer_works(client, server, SMALL));
	ASSERT_EQ(0, xcomm_worker_address(client->worker, 0, SHARED, &address));
	ASSERT_EQ(0, xcomm_connect_worker(server->worker, &address,
					  EP_ATTR(.flags = XCOMM_EP_SHARED | XCOMM_EP_ENCRYPT),
					  &server->ep));
	ASSERT_EQ(0, connect_status(server));
	EXPECT_TRUE(query(server, server->ep).flags & XCOMM_INFO_ENCRYPTED);
	EXPECT_EQ(4, usage(XCOMM_A_USAGE_ENDPOINTS));
}

TEST_F(apart, directed_receive_fails_when_the_unseen_connection_of_a_lost_peer_ends_last)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle accepted;
	struct op *recv;

	join(client, server, NULL);
	accepted = server->ep;
	start_reaching(server, address_of(client));
	ASSERT_TRUE(transfer_works(server, client, SMALL));
	recv = post_recv(client, .handle = peer_of(server));

	ASSERT_EQ(0, finish(post_close(server, .handle = accepted, .flags = XCOMM_FORCE)));
	ASSERT_EQ(-ECONNRESET, await_event(client, XCOMM_KIND_ERROR).status);
	EXPECT_TRUE(is_pending(recv));
	ASSERT_EQ(0, finish(post_close(server)));
	EXPECT_EQ(-ESHUTDOWN, finish(recv));
}

TEST_F(apart, address_of_a_dead_worker_never_reaches_its_successor)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address dead = address_of(server), successor;

	reopen(server, NULL);
	successor = address_of(server);
	EXPECT_NE(dead.peer, successor.peer);
	start_reaching(client, dead);
	EXPECT_EQ(-EHOSTUNREACH, finish(post_send(client, .size = SMALL)));

	/* As if the successor had been given the very same ports. */
	successor.peer = dead.peer;
	start_reaching(client, successor);
	EXPECT_EQ(-EHOSTUNREACH, finish(post_send(client, .size = SMALL)));
	EXPECT_EQ(-ENOMSG, finish(post_probe(server)));
}

TEST_F(guest, worker_address_picks_the_transport_that_a_socket_address_would)
{
	const char *const lists[][2] = {
		{ "local,rdma,tcp", "local,rdma,tcp" },
		{ "rdma,tcp", "local,rdma,tcp" },
		{ "local,rdma,tcp", "tcp" },
	};
	struct side *client = &self->client, *server = &self->server;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct xcomm_info by_socket, by_worker;

		name_case("from %s to %s", lists[i][0], lists[i][1]);
		side_open(client, lists[i][0], NULL);
		side_open(server, lists[i][1], NULL);
		join(client, server, NULL);
		by_socket = query(client, client->ep);
		start_reaching(client, address_of(server));
		ASSERT_EQ(0, connect_status(client));
		by_worker = query(client, client->ep);
		EXPECT_EQ(by_socket.transport, by_worker.transport);
		EXPECT_EQ(by_socket.lanes, by_worker.lanes);
		side_close(client);
		side_close(server);
	}
}

TEST_F(guest, address_can_be_confined_to_one_interface)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;
	union address reached;

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", NULL);
	EXPECT_EQ(-EADDRNOTAVAIL, xcomm_worker_address(server->worker, 9999, NULL, &address));
	ASSERT_EQ(0, xcomm_worker_address(server->worker, if_nametoindex("lo"), NULL, &address));
	start_reaching(client, address);
	ASSERT_EQ(0, connect_status(client));
	reached = reported_address(query(client, client->ep).remote);
	EXPECT_TRUE(same_ip(reached, ip_address("127.0.0.1", 0)) ||
		    same_ip(reached, ip_address("::1", 0)));
}

TEST_F(guest, damaged_address_or_one_of_another_version_is_refused)
{
	struct side *side = &self->client;
	struct xcomm_address address;

	side_open(side, "local", NULL);
	address = address_of(side);
	address.peer = 0;
	EXPECT_EQ(-EINVAL, xcomm_connect_worker(side->worker, &address, NULL, &side->ep));

	address = address_of(side);
	memset(address.opaque, 0xff, sizeof(address.opaque));
	EXPECT_EQ(-EPROTONOSUPPORT, xcomm_connect_worker(side->worker, &address, NULL, &side->ep));
	EXPECT_EQ(0, side->ep);
}

TEST_HARNESS_MAIN
