// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting by socket address, and choosing among transports. */
#include "support/files.h"
#include "support/fixture.h"

#define UNUSED_PORT 7999

TEST_F(apart, endpoint_reports_its_addresses_transport_device_lanes_and_value)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_info near, far;
	struct op *recv;

	join(client, server, EP_ATTR(.value = 21));
	near = query(client, client->ep);
	far = query(server, server->ep);
	EXPECT_EQ(0, near.status);
	EXPECT_EQ(21, near.value);
	EXPECT_EQ(peer_of(server), near.peer);
	EXPECT_EQ(peer_of(client), far.peer);
	EXPECT_TRUE(same_address(server->address, reported_address(near.remote)));
	EXPECT_TRUE(same_address(server->address, reported_address(far.local)));
	EXPECT_TRUE(same_address(reported_address(near.local), reported_address(far.remote)));
	EXPECT_TRUE(same_ip(test_address(0), reported_address(near.local)));
	EXPECT_EQ(variant->id, near.transport);
	EXPECT_EQ(variant->id, far.transport);
	EXPECT_EQ(1, near.lanes);
	EXPECT_STREQ(uses_adapter(variant->transport) ? rdma_device(0) : "", near.devices[0]);
	EXPECT_STREQ(near.devices[0], far.devices[0]);

	ASSERT_EQ(0, xcomm_ep_set_value(server->worker, server->ep, 22));
	recv = post_recv(server);
	ASSERT_TRUE(delivered(post_send(client), recv));
	EXPECT_EQ(22, recv->result.value);
}

TEST_F(apart, operations_posted_straight_after_connect_run_once_it_is_up)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[3], *reply, *first;
	xcomm_handle request;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	sends[0] = post_send(client, .size = LARGE);
	sends[1] = post_send(client, .size = SMALL, .flags = XCOMM_INJECT);
	sends[2] = post_send(client, .size = TINY, .flags = XCOMM_SYNC);
	fill_blank(sends[1]->args.buf, SMALL);
	reply = post_recv(client, .handle = client->ep, .size = MEDIUM);
	EXPECT_EQ(-ENOMSG, finish(post_probe(client, .handle = client->ep)));

	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	ASSERT_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
	first = post_send(server, .size = MEDIUM);
	ASSERT_TRUE(delivered(first, reply));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		ASSERT_TRUE(delivered(sends[i], post_recv(server, .size = LARGE)));
	EXPECT_LT(take_event(HERE, client, XCOMM_KIND_CONNECTED)->position, reply->position);
}

TEST_F(apart, client_connects_from_the_source_that_it_names)
{
	struct side *client = &self->client, *server = &self->server;
	const union address source = add_second_address();
	const struct xcomm_ep_attr *attr = EP_ATTR(.source = source.reported);
	struct xcomm_address address;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	join_listener(client, server, attr);
	EXPECT_TRUE(same_ip(source, reported_address(query(server, server->ep).remote)));
	EXPECT_TRUE(same_ip(source, reported_address(query(client, client->ep).local)));
	EXPECT_TRUE(transfer_works(client, server, LARGE));

	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	ASSERT_EQ(0, xcomm_connect_worker(client->worker, &address, attr, &client->ep));
	EXPECT_EQ(0, connect_status(client));
	EXPECT_TRUE(same_ip(source, reported_address(query(client, client->ep).local)));

	join_listener(client, server, EP_ATTR(.source = ip_address("::", 0).reported));
	EXPECT_TRUE(same_ip(test_address(0), reported_address(query(server, server->ep).remote)));
	close_sides(_metadata, client, server);
	remove_second_address();
}

static int connect_from(struct side *side, union address source)
{
	union address to = test_address(UNUSED_PORT);

	return xcomm_connect(side->worker, &to.any, sizeof(to), EP_ATTR(.source = source.reported),
			     &side->ep);
}

TEST_F(guest, source_that_cannot_serve_is_refused)
{
	struct side *client = &self->client;

	side_open(client, "local,tcp", NULL);
	EXPECT_EQ(-EADDRNOTAVAIL, connect_from(client, ip_address("192.0.2.78", 0)));
	EXPECT_EQ(-EINVAL, connect_from(client, test_address6(0)));
	EXPECT_EQ(-EOPNOTSUPP, connect_from(client, test_address(1023)));
	EXPECT_EQ(-EAFNOSUPPORT, connect_from(client, (union address){ .any.sa_family = AF_UNIX }));
}

#define PORT_RANGE "/proc/sys/net/ipv4/ip_local_port_range"
#define USUAL_PORTS "32768 60999"

static unsigned int next_client_port(struct side *client, struct side *server)
{
	join_listener(client, server, NULL);
	return port_of(reported_address(query(server, server->ep).remote));
}

TEST_F(apart, port_of_a_client_that_stays_is_given_to_no_other)
{
	struct side *client = &self->client, *server = &self->server;
	unsigned int kept;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	write_file(PORT_RANGE, "20000 20007");
	kept = next_client_port(client, server);
	for (int i = 0; i < 9; i++) {
		EXPECT_NE(kept, next_client_port(client, server));
		EXPECT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
		EXPECT_EQ(0, finish(post_close(server, .flags = XCOMM_FORCE)));
	}
	write_file(PORT_RANGE, USUAL_PORTS);
}

TEST_F(guest, local_client_fails_rather_than_repeat_a_port)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "local", NULL);
	side_open(server, "local", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	write_file(PORT_RANGE, "20000 20000");
	EXPECT_EQ(20000, next_client_port(client, server));
	start_connecting(client, server->address, NULL);
	EXPECT_EQ(-EHOSTUNREACH, connect_status(client));
	EXPECT_EQ(-EADDRNOTAVAIL, query(client, client->ep).reasons[0]);
	write_file(PORT_RANGE, USUAL_PORTS);
}

TEST_F(pair, server_may_send_first)
{
	EXPECT_TRUE(transfer_works(&self->server, &self->client, LARGE));
}

/* Posts every kind of operation on an endpoint that is about to fail with @status. */
static void check_early_operations(struct side *client, struct side *rejecter, int status)
{
	struct op *ops[] = {
		post_send(client, .size = TINY),
		post_send(client, .size = SMALL, .flags = XCOMM_INJECT | XCOMM_QUIET),
		post_send(client, .size = LARGE),
		post_recv(client, .handle = client->ep),
	};

	if (rejecter)
		CHECK_EQ(0, xcomm_reject(rejecter->worker,
					 await_event(rejecter, XCOMM_KIND_REQUEST).handle));
	CHECK_EQ(status, connect_status(client));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		CHECK_EQ(status, finish(ops[i]));
	CHECK_EQ(status, query(client, client->ep).status);
	CHECK_EQ(0, finish(post_close(client)));
}

TEST_F(apart, rejection_gives_one_error_and_fails_what_was_posted)
{
	start_listening(&self->server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(&self->client, self->server.address, NULL);
	check_early_operations(&self->client, &self->server, -ECONNREFUSED);
}

TEST_F(apart, port_where_nobody_listens_gives_one_error_and_fails_what_was_posted)
{
	start_connecting(&self->client, test_address(UNUSED_PORT), NULL);
	check_early_operations(&self->client, NULL, -EHOSTUNREACH);
}

TEST_F(apart, request_that_is_never_answered_times_out)
{
	start_listening(&self->server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(&self->client, self->server.address, EP_ATTR(.connect_timeout_ms = 300));
	check_early_operations(&self->client, NULL, -ETIMEDOUT);
}

/* A transport's refusal is awaited for as long as a slow guest needs. */
#define PATIENT EP_ATTR(.attempt_timeout_ms = 10000)

TEST_F(guest, sides_meet_on_the_best_transport_that_both_have)
{
	static const struct {
		const char *client, *server;
		uint8_t winner;
	} cases[] = {
		{ "rdma,tcp", "tcp", XCOMM_TRANSPORT_TCP },
		{ "tcp,rdma", "tcp", XCOMM_TRANSPORT_TCP },
		{ "rdma,tcp", "rdma", XCOMM_TRANSPORT_RDMA },
		{ "tcp,rdma", "rdma", XCOMM_TRANSPORT_RDMA },
		{ "tcp", "tcp,rdma", XCOMM_TRANSPORT_TCP },
		{ "rdma", "rdma,tcp", XCOMM_TRANSPORT_RDMA },
		{ "local,rdma,tcp", "tcp", XCOMM_TRANSPORT_TCP },
		{ "local,rdma,tcp", "tcp,local", XCOMM_TRANSPORT_LOCAL },
		{ "tcp,local", "local,tcp", XCOMM_TRANSPORT_TCP },
	};
	struct side *client = &self->client, *server = &self->server;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct op *queued;

		name_case("from %s to %s", cases[i].client, cases[i].server);
		side_open(client, cases[i].client, NULL);
		side_open(server, cases[i].server, NULL);
		start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
		start_connecting(client, server->address, PATIENT);
		queued = post_send(client, .size = LARGE);
		ASSERT_TRUE(delivered(queued, post_recv(server, .size = LARGE)));
		EXPECT_EQ(cases[i].winner, query(client, client->ep).transport);
		EXPECT_EQ(1, events_waiting(server, XCOMM_KIND_CONNECTED));
		EXPECT_EQ(0, events_waiting(client, XCOMM_KIND_ERROR));
		side_close(client);
		side_close(server);
	}
}

TEST_F(guest, listener_reports_and_serves_the_transports_that_it_holds)
{
	const uint8_t both[] = { XCOMM_TRANSPORT_RDMA, XCOMM_TRANSPORT_TCP };
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "rdma,tcp", NULL);
	side_open(server, "rdma,tcp", NULL);
	for (int first = 0; first < 2; first++) {
		/* siw takes its port from TCP's space, so only one of the two can have it. */
		uint8_t held[] = { both[first], rdma_is_siw() ? 0 : both[!first], 0 };

		start_listening(server, XCOMM_LISTEN_ACCEPT,
				EP_ATTR(.transports = { both[first], both[!first] }));
		EXPECT_EQ(0,
			  memcmp(held, query(server, server->listener).transports, sizeof(held)));
		for (int i = 0; held[i]; i++) {
			join_listener(client, server, EP_ATTR(.transports = { held[i] }));
			EXPECT_EQ(held[i], query(server, server->ep).transport);
		}
	}
}

TEST_F(guest, sides_without_a_common_transport_are_unreachable_and_say_why)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_info info;

	side_open(client, "rdma,tcp", NULL);
	side_open(server, "local", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	start_connecting(client, server->address, PATIENT);
	ASSERT_EQ(-EHOSTUNREACH, connect_status(client));
	info = query(client, client->ep);
	EXPECT_EQ(XCOMM_TRANSPORT_RDMA, info.transports[0]);
	EXPECT_EQ(-ECONNREFUSED, info.reasons[0]);
	EXPECT_EQ(XCOMM_TRANSPORT_TCP, info.transports[1]);
	EXPECT_EQ(-ECONNREFUSED, info.reasons[1]);

	start_connecting(client, ip_address("127.0.0.1", UNUSED_PORT), PATIENT);
	ASSERT_EQ(-EHOSTUNREACH, connect_status(client));
	EXPECT_EQ(-ENODEV, query(client, client->ep).reasons[0]);
}

TEST_F(guest, rejection_does_not_move_on_to_the_next_transport)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "tcp,local", NULL);
	side_open(server, "tcp,local", NULL);
	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, PATIENT);
	check_early_operations(client, server, -ECONNREFUSED);
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_REQUEST));
}

TEST_F(guest, transport_that_never_answers_is_left_after_a_settable_time)
{
	struct side *client = &self->client, *server = &self->server;
	int mute = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct xcomm_info info;

	side_open(client, "tcp,local", NULL);
	side_open(server, "local", NULL);
	ASSERT_EQ(0, try_listen(server, test_address(7003), XCOMM_LISTEN_ACCEPT, NULL));
	ASSERT_EQ(0, bind(mute, &server->address.any, sizeof(server->address)));
	ASSERT_EQ(0, listen(mute, 1));

	join_listener(client, server, EP_ATTR(.attempt_timeout_ms = 100));
	info = query(client, client->ep);
	EXPECT_EQ(XCOMM_TRANSPORT_LOCAL, info.transport);
	EXPECT_EQ(-ETIMEDOUT, info.reasons[0]);
	EXPECT_EQ(0, info.reasons[1]);

	/* Where an unpatched siw has run, a client left in the queue would upset lockdep. */
	close(accept(mute, NULL, NULL));
}

TEST_F(guest, environment_lists_the_transports_unless_the_program_does)
{
	struct side *client = &self->client, *server = &self->server;

	setenv("XCOMM_TRANSPORTS", "carrier-pigeon", 1);
	EXPECT_EQ(-EPROTONOSUPPORT, xcomm_context_create(NULL, &client->context));
	side_open(server, "local,tcp", NULL);

	setenv("XCOMM_TRANSPORTS", "tcp", 1);
	ASSERT_EQ(0, xcomm_context_create(NULL, &client->context));
	reopen(client, NULL);
	join(client, server, NULL);
	EXPECT_EQ(XCOMM_TRANSPORT_TCP, query(client, client->ep).transport);
}

TEST_HARNESS_MAIN
