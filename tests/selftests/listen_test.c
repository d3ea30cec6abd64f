// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where a listener is reached, and how it answers. */
#include "support/fixture.h"

#define CLIENT_ID 0xc11e471d00000001

static int listen_status(struct side *side, union address address)
{
	return try_listen(side, address, XCOMM_LISTEN_ACCEPT, NULL);
}

/* Connects to the port of the server's listener at some IP address. */
static int reach(struct side *client, struct side *server, union address ip)
{
	int status;

	ip.v4.sin_port = server->address.v4.sin_port;
	start_connecting(client, ip, NULL);
	status = connect_status(client);
	if (!status) {
		await_accepted(server);
		CHECK(transfer_works(client, server, SMALL));
	}
	return status;
}

TEST_F(apart, listener_takes_a_given_port_or_picks_one_in_either_family)
{
	const union address addresses[] = { test_address(0), test_address(7000), test_address6(0),
					    test_address6(7001) };
	struct side *server = &self->server;

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		name_case("address %zu", i);
		ASSERT_EQ(0, listen_status(server, addresses[i]));
		EXPECT_TRUE(same_ip(addresses[i], server->address));
		ASSERT_NE(0, port_of(server->address));
		if (port_of(addresses[i]))
			EXPECT_EQ(port_of(addresses[i]), port_of(server->address));
		EXPECT_EQ(variant->id, query(server, server->listener).transports[0]);
		ASSERT_EQ(0, reach(&self->client, server, addresses[i]));
	}
}

TEST_F(apart, ipv6_wildcard_covers_both_families_and_ipv4_wildcard_only_its_own)
{
	struct side *client = &self->client, *server = &self->server;

	ASSERT_EQ(0, listen_status(server, ip_address("::", 0)));
	EXPECT_EQ(0, reach(client, server, test_address6(0)));
	EXPECT_EQ(0, reach(client, server, test_address(0)));
	EXPECT_TRUE(same_ip(test_address(0), reported_address(query(server, server->ep).local)));

	ASSERT_EQ(0, listen_status(server, ip_address("0.0.0.0", 0)));
	EXPECT_EQ(0, reach(client, server, test_address(0)));
	EXPECT_EQ(-EHOSTUNREACH, reach(client, server, test_address6(0)));
}

TEST_F(apart, link_local_address_works_with_its_scope)
{
	union address address = link_local_address(0);

	ASSERT_EQ(0, listen_status(&self->server, address));
	EXPECT_EQ(address.v6.sin6_scope_id, self->server.address.v6.sin6_scope_id);
	EXPECT_EQ(0, reach(&self->client, &self->server, address));
	EXPECT_EQ(0, query(&self->client, self->client.ep).reasons[0]);
}

TEST_F(apart, listener_is_reached_only_at_the_address_that_it_named)
{
	struct side *client = &self->client, *server = &self->server;
	int loopback_status;

	ASSERT_EQ(0, listen_status(server, test_address(0)));
	EXPECT_EQ(-EHOSTUNREACH, reach(client, server, test_address6(0)));
	EXPECT_EQ(-EHOSTUNREACH, reach(client, server, ip_address("127.0.0.1", 0)));
	EXPECT_EQ(-EADDRNOTAVAIL, listen_status(server, ip_address("192.0.2.200", 0)));

	loopback_status = listen_status(server, ip_address("127.0.0.1", 0));
	ASSERT_EQ(uses_adapter(variant->transport) ? -ENODEV : 0, loopback_status);
	if (loopback_status)
		return;
	EXPECT_EQ(0, reach(client, server, ip_address("127.0.0.1", 0)));
	EXPECT_EQ(-EHOSTUNREACH, reach(client, server, ip_address("127.0.0.2", 0)));
	EXPECT_EQ(-EHOSTUNREACH, reach(client, server, test_address(0)));
}

TEST_F(guest, listener_on_loopback_is_not_reached_at_another_address_by_any_transport)
{
	const char *const loopbacks[] = { "127.0.0.1", "::1" };
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "local,rdma,tcp", NULL);
	side_open(server, "rdma,local,tcp", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(loopbacks); i++) {
		ASSERT_EQ(0, listen_status(server, ip_address(loopbacks[i], 0)));
		EXPECT_NULL(memchr(query(server, server->listener).transports, XCOMM_TRANSPORT_RDMA,
				   XCOMM_MAX_TRANSPORTS));
		EXPECT_EQ(-EHOSTUNREACH, reach(client, server, test_address(0)));
		EXPECT_EQ(-EHOSTUNREACH, reach(client, server, test_address6(0)));
		EXPECT_EQ(0, reach(client, server, server->address));
	}
}

TEST_F(apart, busy_port_is_free_again_as_soon_as_its_listener_closes)
{
	struct side *client = &self->client, *server = &self->server;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	join_listener(client, server, NULL);
	EXPECT_EQ(-EADDRINUSE, listen_status(client, server->address));
	EXPECT_EQ(-EADDRINUSE, listen_status(client, ip_address("::", port_of(server->address))));

	ASSERT_EQ(0, xcomm_listener_close(server->worker, server->listener));
	EXPECT_EQ(0, listen_status(client, server->address));
	/* The closed listener's endpoints live on. */
	EXPECT_TRUE(transfer_works(client, server, LARGE));
}

static void serve_for_ever(const struct job *job)
{
	struct side side;

	side_open(&side, job->transport, NULL);
	CHECK_EQ(0, listen_status(&side, job->address));
	stop_self();
}

TEST_F(apart, port_is_free_as_soon_as_its_owner_has_been_killed)
{
	const union address address = test_address(7002);
	pid_t child = spawn(serve_for_ever, .transport = variant->transport, .address = address);

	await_stop(child);
	start_connecting(&self->client, address, NULL);
	ASSERT_EQ(0, finish(post_send(&self->client, .size = SMALL, .flags = XCOMM_ACK)));
	kill_child(child);

	ASSERT_EQ(0, listen_status(&self->server, address));
	EXPECT_EQ(0, reach(&self->client, &self->server, address));
}

static void listen_without_privilege(const struct job *job)
{
	struct side side;

	become_user(ORDINARY_USER);
	side_open(&side, job->transport, NULL);
	CHECK_EQ(-EACCES, listen_status(&side, test_address(1023)));
	CHECK_EQ(0, listen_status(&side, test_address(1024)));
}

TEST_F(apart, low_port_needs_the_usual_capability)
{
	EXPECT_EQ(0, await_exit(spawn(listen_without_privilege, .transport = variant->transport)));
	EXPECT_EQ(0, listen_status(&self->server, test_address(1023)));
}

TEST_F(apart, request_shows_the_client_and_any_worker_of_the_context_may_accept_it)
{
	struct side *client = &self->client, *server = &self->server, other = {};
	struct xcomm_completion request;
	struct xcomm_info info;

	start_listening(server, XCOMM_LISTEN_ASK, EP_ATTR(.value = 11));
	start_connecting(client, server->address, EP_ATTR(.client_id = CLIENT_ID));
	request = await_event(server, XCOMM_KIND_REQUEST);
	EXPECT_EQ(CLIENT_ID, request.imm);
	EXPECT_EQ(11, request.value);
	info = query(server, request.handle);
	EXPECT_EQ(CLIENT_ID, info.client_id);
	EXPECT_EQ(variant->id, info.transport);
	EXPECT_TRUE(same_ip(test_address(0), reported_address(info.remote)));
	EXPECT_EQ(-EINPROGRESS, query(client, client->ep).status);

	/* Neither a foreign context nor refused attributes use the request up. */
	EXPECT_EQ(-EBADF, xcomm_accept(client->worker, request.handle, NULL, &other.ep));
	ASSERT_EQ(0, xcomm_worker_create(server->context, NULL, &other.worker));
	EXPECT_EQ(-EOPNOTSUPP,
		  xcomm_accept(other.worker, request.handle, EP_ATTR(.scheme = 9), &other.ep));

	ASSERT_EQ(0, xcomm_accept(other.worker, request.handle, EP_ATTR(.value = 12), &other.ep));
	EXPECT_EQ(-EBADF, xcomm_reject(server->worker, request.handle));
	request = await_accepted(&other);
	EXPECT_EQ(CLIENT_ID, request.imm);
	EXPECT_EQ(12, request.value);

	/* The endpoint does not depend on the listener's worker. */
	side_close(server);
	EXPECT_TRUE(transfer_works(client, &other, LARGE));
	EXPECT_EQ(peer_of(&other), query(client, client->ep).peer);
	side_close(&other);
}

TEST_F(apart, closing_a_listener_rejects_what_is_pending)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle request;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	ASSERT_EQ(0, xcomm_listener_close(server->worker, server->listener));
	EXPECT_EQ(-ECONNREFUSED, connect_status(client));
	EXPECT_EQ(-EBADF, xcomm_accept(server->worker, request, NULL, &server->ep));

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	await_event(server, XCOMM_KIND_REQUEST);
	side_close(server);
	EXPECT_EQ(-ECONNREFUSED, connect_status(client));
}

TEST_F(apart, accept_after_the_client_has_gone_fails_or_gives_one_error)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle request;
	int err;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	ASSERT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));

	err = xcomm_accept(server->worker, request, NULL, &server->ep);
	if (!err) {
		err = await_event(server, XCOMM_KIND_ERROR).status;
		EXPECT_EQ(0, finish(post_close(server)));
	}
	EXPECT_EQ(-ECONNRESET, err);
}

TEST_F(apart, request_that_waits_too_long_is_rejected_and_says_so)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle request;

	start_listening(server, XCOMM_LISTEN_ASK, EP_ATTR(.connect_timeout_ms = 100));
	start_connecting(client, server->address, NULL);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	EXPECT_EQ(-ECONNREFUSED, connect_status(client));
	EXPECT_EQ(-ETIMEDOUT, query(server, request).status);
	EXPECT_EQ(-ECONNRESET, xcomm_accept(server->worker, request, NULL, &server->ep));
}

TEST_F(guest, wildcard_as_a_destination_means_loopback)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "local", NULL);
	side_open(server, "local", NULL);
	ASSERT_EQ(0, try_listen(server, ip_address("127.0.0.1", 0), XCOMM_LISTEN_ACCEPT, NULL));
	start_connecting(client, ip_address("0.0.0.0", port_of(server->address)), NULL);
	EXPECT_EQ(0, connect_status(client));
}

static int stray_client(union address address, const char *junk)
{
	int fd = socket(address.any.sa_family, SOCK_STREAM, 0);

	CHECK_EQ(0, connect(fd, &address.any, sizeof(address)));
	CHECK_EQ(strlen(junk), write(fd, junk, strlen(junk)));
	return fd;
}

TEST_F(guest, tcp_clients_that_say_nothing_or_junk_do_not_keep_a_good_one_out)
{
	const char *junk = "GET / HTTP/1.1\r\nHost: a.example\r\nUser-Agent: a lost browser\r\n"
			   "Accept: text/html, application/xhtml+xml, application/xml\r\n\r\n";
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", WORKER_ATTR(.max_handshakes = 4));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (int i = 0; i < 12; i++)
		stray_client(server->address, i % 3 ? "" : junk);

	join_listener(client, server, NULL);
	EXPECT_TRUE(transfer_works(client, server, SMALL));
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_CONNECTED));
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_ERROR));
}

TEST_HARNESS_MAIN
