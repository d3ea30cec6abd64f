// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who gets in, and what is encrypted. */
#include <net/if.h>

#include "support/fixture.h"
#include "support/netlink.h"
#include "support/rma.h"
#include "support/settings.h"
#include "support/shown.h"

#define KEY .auth_key = "one key"
#define OTHER_KEY .auth_key = "one key\0and its last byte differ"
/* In a worker address; see Documentation/protocol.rst. */
#define PORTS_AT 2
#define SECRET_AT 8
#define HOSTS_AT 24

static int status_with(struct side *client, struct side *server, const struct xcomm_ep_attr *attr)
{
	start_connecting(client, server->address, attr);
	return connect_status(client);
}

static int status_at(struct side *client, const struct xcomm_address *address,
		     const struct xcomm_ep_attr *attr)
{
	CHECK_EQ(0, xcomm_connect_worker(client->worker, address, attr, &client->ep));
	return connect_status(client);
}

static uint32_t flags_of(struct side *side, xcomm_handle handle)
{
	return query(side, handle).flags & (XCOMM_INFO_KEYED | XCOMM_INFO_ENCRYPTED);
}

TEST_F(apart, only_the_listeners_key_gets_in)
{
	uint64_t failures = counter(variant->transport, XCOMM_A_COUNTERS_AUTH_FAILURES);
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle request;

	start_listening(server, XCOMM_LISTEN_ASK, EP_ATTR(KEY));
	EXPECT_EQ(XCOMM_INFO_KEYED, flags_of(server, server->listener));
	EXPECT_EQ(-EKEYREJECTED, status_with(client, server, NULL));
	EXPECT_EQ(-EKEYREJECTED, status_with(client, server, EP_ATTR(OTHER_KEY)));
	EXPECT_EQ(failures + 2, counter(variant->transport, XCOMM_A_COUNTERS_AUTH_FAILURES));
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_REQUEST));

	start_connecting(client, server->address, EP_ATTR(KEY));
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	EXPECT_EQ(-EINVAL, xcomm_accept(server->worker, request, EP_ATTR(OTHER_KEY), &server->ep));
	ASSERT_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
	EXPECT_TRUE(transfer_works(client, server, LARGE));
	EXPECT_EQ(XCOMM_INFO_KEYED, flags_of(client, client->ep));
	EXPECT_EQ(XCOMM_INFO_KEYED, flags_of(server, server->ep));
}

TEST_F(apart, client_with_a_key_refuses_an_open_listener)
{
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, NULL);
	EXPECT_EQ(-EBADE, status_with(&self->client, &self->server, EP_ATTR(KEY)));
	EXPECT_EQ(0, status_with(&self->client, &self->server, NULL));
	EXPECT_EQ(0, flags_of(&self->client, self->client.ep));
}

/* The worker's id, its ports and its hosts are no secret. */
TEST_F(apart, stranger_without_the_addresss_secret_costs_no_endpoint)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address, guess;
	struct op *recv = post_recv(server, .size = SMALL);

	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	/* An endpoint at the server would be refused with another status. */
	ASSERT_EQ(0, set_setting("user_endpoints", 1));
	for (int at = SECRET_AT; at < HOSTS_AT; at += 5) {
		guess = address;
		guess.opaque[at] ^= 1;
		EXPECT_EQ(-EKEYREJECTED, status_at(client, &guess, NULL));
		EXPECT_EQ(0, finish(post_close(client)));
	}
	restore_settings();
	EXPECT_TRUE(is_pending(recv));

	ASSERT_EQ(0, status_at(client, &address, NULL));
	EXPECT_EQ(XCOMM_INFO_KEYED, flags_of(client, client->ep));
	EXPECT_TRUE(delivered(post_send(client, .size = SMALL), recv));
}

TEST_F(apart, key_is_needed_besides_the_address)
{
	struct xcomm_address address;

	ASSERT_EQ(0, xcomm_worker_address(self->server.worker, 0, EP_ATTR(KEY), &address));
	EXPECT_EQ(-EKEYREJECTED, status_at(&self->client, &address, NULL));
	EXPECT_EQ(0, status_at(&self->client, &address, EP_ATTR(KEY)));
}

TEST_F(apart, address_for_one_interface_is_not_reached_through_another)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address, everywhere;

	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &everywhere));
	ASSERT_EQ(0, xcomm_worker_address(server->worker, if_nametoindex("lo"), NULL, &address));
	the_one(listed("listeners"), "interface=lo keyed=true");
	memcpy(address.opaque + HOSTS_AT, everywhere.opaque + HOSTS_AT,
	       sizeof(address.opaque) - HOSTS_AT);
	memcpy(address.opaque, everywhere.opaque, PORTS_AT);
	EXPECT_EQ(variant->id == XCOMM_TRANSPORT_LOCAL ? 0 : -EHOSTUNREACH,
		  status_at(client, &address, NULL));

	ASSERT_EQ(0, xcomm_worker_address(server->worker, if_nametoindex("xc0"), NULL, &address));
	EXPECT_EQ(0, status_at(client, &address, NULL));
}

TEST_F(pair, guessing_keys_ends_the_connection_but_repeating_one_does_not)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t key = blank_region(server, SMALL).key, other_key = blank_region(server, SMALL).key;

	for (int i = 0; i < 40; i++)
		ASSERT_EQ(-ENOKEY, finish(post_get(client, .size = 8, .key = key ^ 1ULL << 24)));
	for (uint64_t guess = 2; guess < 16; guess++)
		ASSERT_EQ(-ENOKEY, finish(post_get(client, .size = 8, .key = key ^ guess << 24)));
	ASSERT_EQ(0, finish(post_get(client, .size = 8, .key = key)));

	/* The connection ends on the target's next turn. Until then even a right key must fail. */
	EXPECT_GT(0, finish(post_get(client, .size = 8, .key = key ^ 16ULL << 24)));
	EXPECT_GT(0, finish(post_get(client, .size = 8, .key = other_key)));
	EXPECT_EQ(-ENOKEY, await_event(server, XCOMM_KIND_ERROR).status);
}

static void connect_as_a_user(const struct job *job)
{
	struct side side;

	become_user(ORDINARY_USER);
	connect_as_told(&side, job);
	if (query(&side, side.ep).flags & XCOMM_INFO_PROCESS)
		CHECK(query(&side, side.ep).peer_pid == getppid() &&
		      !query(&side, side.ep).peer_uid);
	stop_self();
}

TEST_F(apart, client_on_this_host_shows_its_user_and_process)
{
	bool is_local = variant->id == XCOMM_TRANSPORT_LOCAL;
	struct side *server = &self->server;
	struct xcomm_info seen[2];
	xcomm_handle request;
	pid_t child;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	child = spawn(connect_as_a_user, .transport = variant->transport,
		      .address = server->address);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	seen[0] = query(server, request);
	ASSERT_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
	await_stop(child);
	seen[1] = query(server, server->ep);
	for (size_t i = 0; i < ARRAY_SIZE(seen); i++) {
		EXPECT_EQ(is_local ? XCOMM_INFO_PROCESS : 0, seen[i].flags);
		EXPECT_EQ(is_local ? ORDINARY_USER : UINT32_MAX, seen[i].peer_uid);
		EXPECT_EQ(is_local ? child : 0, seen[i].peer_pid);
	}
	kill_child(child);
}

TEST_F(guest, nobody_takes_a_servers_clients_on_a_better_transport)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(server, "tcp", NULL);
	side_open(client, "local,tcp", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	EXPECT_EQ(-EADDRINUSE, try_listen(client, server->address, XCOMM_LISTEN_ACCEPT,
					  EP_ATTR(.transports = { XCOMM_TRANSPORT_LOCAL })));
	join_listener(client, server, NULL);
	EXPECT_EQ(XCOMM_TRANSPORT_TCP, query(client, client->ep).transport);
}

static bool default_listener_has_rdma(struct side *side, union address address)
{
	struct xcomm_info info;

	CHECK_EQ(0, try_listen(side, address, XCOMM_LISTEN_ACCEPT, NULL));
	info = query(side, side->listener);
	return memchr(info.transports, XCOMM_TRANSPORT_RDMA, sizeof(info.transports));
}

TEST_F(guest, device_in_software_is_used_only_when_asked_for)
{
	const struct xcomm_ep_attr *named = EP_ATTR(.transports = { XCOMM_TRANSPORT_RDMA });
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "", NULL);
	side_open(server, "", NULL);
	EXPECT_FALSE(default_listener_has_rdma(server, test_address(0)));
	EXPECT_FALSE(default_listener_has_rdma(server, ip_address("::", 0)));

	start_listening(server, XCOMM_LISTEN_ACCEPT, named);
	EXPECT_EQ(-EHOSTUNREACH, status_with(client, server, NULL));
	EXPECT_EQ(-ENODEV, query(client, client->ep).reasons[1]);
	EXPECT_EQ(0, status_with(client, server, named));

	ASSERT_EQ(0, set_setting("software_rdma", 1));
	EXPECT_EQ(0, status_with(client, server, NULL));
	EXPECT_EQ(XCOMM_TRANSPORT_RDMA, query(client, client->ep).transport);
	EXPECT_TRUE(default_listener_has_rdma(server, test_address(0)));
	restore_settings();
}

TEST_F(guest, encrypted_endpoint_carries_every_kind_of_transfer)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;
	struct op *last;

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", NULL);
	join(client, server, EP_ATTR(KEY, .flags = XCOMM_EP_ENCRYPT));
	EXPECT_EQ(2, count_of(listed("endpoints"), "keyed=true encrypted=true"));
	for_each_size(size)
		ASSERT_TRUE(transfer_works(server, client, size) &&
			    transfer_works(client, server, size));
	ASSERT_TRUE(burst_works(client, server));
	region = blank_region(server, WINDOWS);
	ASSERT_TRUE(access_works(client, &region, WINDOWS));

	last = post_send(client, .size = MEDIUM);
	EXPECT_EQ(0, finish(post_close(client)));
	EXPECT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
	EXPECT_TRUE(delivered(last, post_recv(server, .size = MEDIUM)));
}

TEST_F(guest, either_sides_demand_for_encryption_survives_every_fallback)
{
	static const struct {
		const char *transports;
		uint32_t flags;
		uint8_t carrier;
		bool is_encrypted;
	} cases[] = {
		{ "rdma,tcp", XCOMM_EP_ENCRYPT, XCOMM_TRANSPORT_TCP, true },
		{ "rdma,tcp", XCOMM_EP_ENCRYPT_TCP, XCOMM_TRANSPORT_RDMA, false },
		{ "tcp", XCOMM_EP_ENCRYPT_TCP, XCOMM_TRANSPORT_TCP, true },
		{ "local,tcp", XCOMM_EP_ENCRYPT, XCOMM_TRANSPORT_LOCAL, false },
	};
	struct side *client = &self->client, *server = &self->server;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		const struct xcomm_ep_attr *demand = EP_ATTR(.flags = cases[i / 2].flags);
		/* siw and tcp cannot share a port. */
		bool only_tcp = rdma_is_siw() && cases[i / 2].carrier == XCOMM_TRANSPORT_TCP;

		name_case("case %zu, by the %s", i / 2, i % 2 ? "server" : "client");
		side_open(client, cases[i / 2].transports, NULL);
		side_open(server, only_tcp ? "tcp" : cases[i / 2].transports, NULL);
		start_listening(server, XCOMM_LISTEN_ACCEPT, i % 2 ? demand : NULL);
		join_listener(client, server, i % 2 ? NULL : demand);
		EXPECT_EQ(cases[i / 2].carrier, query(client, client->ep).transport);
		EXPECT_EQ(cases[i / 2].is_encrypted, !!flags_of(server, server->ep));
		EXPECT_TRUE(transfer_works(client, server, SMALL));
		side_close(client);
		side_close(server);
	}
}

TEST_F(guest, later_address_does_not_drop_a_demand)
{
	struct xcomm_address address;
	struct xcomm_worker *worker;

	side_open(&self->server, "local,tcp", NULL);
	worker = self->server.worker;
	ASSERT_EQ(0, xcomm_worker_address(worker, 0, EP_ATTR(.auth_key = "one"), &address));
	EXPECT_EQ(0, xcomm_worker_address(worker, 0, EP_ATTR(.auth_key = "one"), &address));
	EXPECT_EQ(0, xcomm_worker_address(worker, 0, NULL, &address));
	EXPECT_EQ(-EINVAL, xcomm_worker_address(worker, 0, EP_ATTR(.auth_key = "two"), &address));
	EXPECT_EQ(-EINVAL,
		  xcomm_worker_address(worker, 0, EP_ATTR(.flags = XCOMM_EP_ENCRYPT), &address));
}

TEST_F(guest, rdma_alone_cannot_meet_a_demand_for_encryption)
{
	const struct xcomm_ep_attr *demand = EP_ATTR(.flags = XCOMM_EP_ENCRYPT);
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle request;

	side_open(client, "rdma", NULL);
	side_open(server, "rdma", NULL);
	EXPECT_EQ(-ENOPROTOOPT, try_listen(server, test_address(0), XCOMM_LISTEN_ACCEPT, demand));
	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	EXPECT_EQ(-ENOPROTOOPT, status_with(client, server, demand));

	start_connecting(client, server->address, NULL);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	EXPECT_EQ(-ENOPROTOOPT, xcomm_accept(server->worker, request, demand, &server->ep));
	EXPECT_EQ(-ENOPROTOOPT, connect_status(client));
}

TEST_F(guest, one_variable_encrypts_a_job)
{
	struct xcomm_context *context;
	struct xcomm_address address;

	setenv("XCOMM_ENCRYPT", "tcp,rdma", 1);
	EXPECT_EQ(-EILSEQ, xcomm_context_create(NULL, &context));
	setenv("XCOMM_ENCRYPT", " Yes\r\n", 1);
	side_open(&self->client, "rdma,tcp", NULL);
	side_open(&self->server, "rdma,tcp", NULL);
	ASSERT_EQ(0, xcomm_worker_address(self->server.worker, 0, NULL, &address));
	ASSERT_EQ(0, status_at(&self->client, &address, NULL));
	EXPECT_EQ(XCOMM_INFO_KEYED | XCOMM_INFO_ENCRYPTED,
		  flags_of(&self->client, self->client.ep));
	EXPECT_TRUE(transfer_works(&self->client, &self->server, LARGE));
}

TEST_HARNESS_MAIN
