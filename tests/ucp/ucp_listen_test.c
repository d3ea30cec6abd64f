// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listeners, connection requests, and connections that do not come about. */
#include "support/fixture.h"

#define CLIENT_ID 0xfedcba9876543210ULL

static void a_request_becomes_a_connection(struct node *a, struct node *b, unsigned int directions)
{
	converse(a, b, directions);
	succeed(start_flush(a->ep));
	succeed(start_flush(b->ep));
	CHECK_EQ(1, b->nr_requests);
	CHECK_EQ(0, a->nr_errors + b->nr_errors);
}

TEST_EACH_DIRECTION(joined, a_request_becomes_a_connection);

static void keep_ep(ucp_ep_h ep, void *arg)
{
	struct node *server = arg;

	CHECK(ep && !server->ep);
	server->ep = ep;
}

static void an_accept_handler_gets_the_endpoint(struct node *a, struct node *b,
						unsigned int directions)
{
	union address address = test_address(0);
	ucp_listener_params_t params = {
		.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
			      UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER,
		.sockaddr = sock_addr(&address),
		.accept_handler = { keep_ep, b },
	};

	CHECK_OK(ucp_listener_create(b->worker, &params, &b->listener));
	start_connecting(a, listening_address(b), handled_by(a));
	PROGRESS_UNTIL(b->ep);
	converse(a, b, directions);
	succeed(start_flush(a->ep));
	CHECK_EQ(0, a->nr_errors);
}

TEST_EACH_DIRECTION(apart, an_accept_handler_gets_the_endpoint);

static void sleepers_are_woken_to_connect(struct node *a, struct node *b, unsigned int directions)
{
	a->sleeps = true;
	b->sleeps = true;
	open_joined(a, b);
	a_request_becomes_a_connection(a, b, directions);
}

TEST_EACH_DIRECTION(nodes, sleepers_are_woken_to_connect);

static void accept_at_once(ucp_conn_request_h request, void *arg)
{
	struct node *server = arg;

	server->request = request;
	accept_next(server);
}

TEST_ON(apart, a_request_is_accepted_inside_its_handler_and_by_another_worker)
{
	union address address = test_address(0);
	struct node server = { .context = b->context };
	ucp_listener_params_t params = {
		.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
			      UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
		.sockaddr = sock_addr(&address),
		.conn_handler = { accept_at_once, b },
	};

	CHECK_OK(ucp_worker_create(b->context, &(ucp_worker_params_t){}, &server.worker));
	CHECK_OK(ucp_listener_create(server.worker, &params, &server.listener));
	start_connecting(a, listening_address(&server), handled_by(a));
	PROGRESS_UNTIL((ucp_worker_progress(server.worker), b->ep));
	converse(a, b, FORTH | BACK);
	ucp_listener_destroy(server.listener);
	ucp_worker_destroy(server.worker);
}

TEST_ON(apart, a_listener_at_any_address_is_reached_at_a_particular_one)
{
	CHECK_OK(try_listen(b, ip_address("0.0.0.0", 0)));
	start_connecting(a, test_address(port_of(listening_address(b))), handled_by(a));
	accept_next(b);
	converse(a, b, FORTH);
}

TEST_ON(apart, a_listener_tells_its_address_and_holds_it_until_it_is_destroyed)
{
	union address address = start_listening(b);

	CHECK(port_of(address) && same_ip(address, test_address(0)));
	CHECK_EQ(UCS_ERR_BUSY, try_listen(a, address));
	ucp_listener_destroy(b->listener);
	b->listener = NULL;
	CHECK_OK(try_listen(a, address));
	CHECK(same_address(address, listening_address(a)));
}

TEST_ON(apart, a_listener_needs_an_address_and_exactly_one_handler)
{
	const uint64_t at = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR;
	const uint64_t accepting = UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER;
	const uint64_t asking = UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
	union address address = test_address(0);
	ucp_listener_params_t bad[] = {
		{ asking, .conn_handler = { accept_at_once, b } },
		{ at, sock_addr(&address), { keep_ep, b }, { accept_at_once, b } },
		{ at | asking, sock_addr(&address), .accept_handler = { keep_ep, b } },
		{ at | accepting, sock_addr(&address), .conn_handler = { accept_at_once, b } },
		{ at | asking | accepting,
		  sock_addr(&address),
		  { keep_ep, b },
		  { accept_at_once, b } },
	};
	ucp_listener_h listener;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		name_case("parameters %zu", i);
		CHECK_EQ(UCS_ERR_INVALID_PARAM, ucp_listener_create(b->worker, &bad[i], &listener));
	}
}

TEST_ON(joined, an_endpoint_outlives_its_listener)
{
	converse(a, b, FORTH);
	ucp_listener_destroy(b->listener);
	b->listener = NULL;
	converse(a, b, FORTH | BACK);
}

static ucp_ep_attr_t addresses_of(const struct node *node)
{
	ucp_ep_attr_t attr = { .field_mask = UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR |
					     UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR };

	CHECK_OK(ucp_ep_query(node->ep, &attr));
	return attr;
}

/* Returns the client's address. */
static union address check_addresses(struct node *a, struct node *b, ucp_ep_params_t params)
{
	ucp_conn_request_attr_t request = { .field_mask = UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR };
	ucp_ep_attr_t client, server;
	union address own;

	start_connecting(a, start_listening(b), params);
	PROGRESS_UNTIL(b->request);
	CHECK_OK(ucp_conn_request_query(b->request, &request));
	accept_next(b);
	converse(a, b, FORTH | BACK);
	client = addresses_of(a);
	server = addresses_of(b);
	own = address_in(&client.local_sockaddr);
	CHECK(port_of(own));
	CHECK(same_address(own, address_in(&request.client_address)));
	CHECK(same_address(own, address_in(&server.remote_sockaddr)));
	CHECK(same_address(listening_address(b), address_in(&client.remote_sockaddr)));
	CHECK(same_address(listening_address(b), address_in(&server.local_sockaddr)));
	return own;
}

TEST_ON(apart, both_ends_agree_on_the_addresses_and_each_client_has_its_own)
{
	union address first = check_addresses(a, b, handled_by(a));

	CHECK(!same_address(first, check_addresses(a, b, handled_by(a))));
}

/* Not its port, which only UCX lets it choose. The host's loopback gets no second address. */
TEST_ON(apart, a_client_chooses_its_own_ip_address)
{
	bool is_loopback = same_ip(test_address(0), ip_address("127.0.0.1", 0));
	union address own = is_loopback ? test_address(0) : add_second_address();
	ucp_ep_params_t params = handled_by(a);

	params.field_mask |= UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR;
	params.local_sockaddr = sock_addr(&own);
	CHECK(same_ip(own, check_addresses(a, b, params)));
	succeed(start_closing(a, 0));
	if (!is_loopback)
		remove_second_address();
}

TEST_ON(pair, an_endpoint_to_a_worker_address_has_no_socket_address)
{
	ucp_ep_attr_t attr = { .field_mask = UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR };

	CHECK_EQ(UCS_ERR_NOT_CONNECTED, ucp_ep_query(a->ep, &attr));
}

TEST_ON(nodes, a_request_carries_the_id_of_a_client_that_sends_it)
{
	ucp_conn_request_attr_t attr = { .field_mask = UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID };
	ucp_ep_params_t params = handled_by(a);

	a->worker_params.field_mask = UCP_WORKER_PARAM_FIELD_CLIENT_ID;
	a->worker_params.client_id = CLIENT_ID;
	open_both(a, b);
	params.flags = UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID;
	start_connecting(a, start_listening(b), params);
	PROGRESS_UNTIL(b->request);
	CHECK_OK(ucp_conn_request_query(b->request, &attr));
	CHECK(attr.client_id == CLIENT_ID);
	accept_next(b);
	converse(a, b, FORTH);
}

static void a_rejected_client_is_told_and_may_try_again(struct node *a, struct node *b, bool sleeps)
{
	struct call *send;

	a->sleeps = sleeps;
	b->sleeps = sleeps;
	open_both(a, b);
	start_connecting(a, start_listening(b), handled_by(a));
	send = tag_send_sync(a->ep, source(BYTES, TINY, 1), TAG);
	CHECK_OK(ucp_listener_reject(b->listener, next_request(b)));
	PROGRESS_UNTIL(a->nr_errors);
	CHECK_EQ(UCS_ERR_REJECTED, a->error);
	CHECK_EQ(UCS_ERR_REJECTED, finish(send));
	finish(start_closing(a, UCP_EP_CLOSE_FLAG_FORCE));
	join_by_listener(a, b);
	converse(a, b, FORTH);
	CHECK_EQ(1, a->nr_errors);
}

TEST_CASE(nodes, a_rejected_client_is_told_and_may_try_again, awake, false);
TEST_CASE(nodes, a_rejected_client_is_told_and_may_try_again, asleep, true);

/* Of a socket of the test's own, which is bound and does not listen. */
static union address deaf_address(void)
{
	union address address = test_address(0);
	socklen_t length = sizeof(address.v4);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	CHECK_EQ(0, bind(fd, &address.any, length));
	CHECK_EQ(0, getsockname(fd, &address.any, &length));
	return address;
}

static bool means_nobody_listens(ucs_status_t status)
{
	return status == UCS_ERR_NOT_CONNECTED || status == UCS_ERR_UNREACHABLE;
}

TEST_ON(apart, the_handler_runs_once_if_nobody_listens)
{
	start_connecting(a, deaf_address(), handled_by(a));
	PROGRESS_UNTIL(a->nr_errors);
	CHECK(means_nobody_listens(a->error));
	CHECK(UCS_STATUS_IS_ERR(finish(tag_send(a->ep, source(BYTES, TINY, 1), TAG))));
	finish(start_closing(a, UCP_EP_CLOSE_FLAG_FORCE));
	CHECK_EQ(1, a->nr_errors);
}

TEST_ON(apart, without_a_handler_the_operations_fail_if_nobody_listens)
{
	ucp_ep_params_t params = handled_by(a);

	params.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
	start_connecting(a, deaf_address(), params);
	CHECK(means_nobody_listens(finish(tag_send_sync(a->ep, source(BYTES, TINY, 1), TAG))));
	CHECK_EQ(0, a->nr_errors);
}

TEST_ON(apart, what_is_sent_before_the_server_accepts_arrives_in_order)
{
	struct buffer *in = sink(BYTES, TINY);
	struct call *sends[3];

	start_connecting(a, start_listening(b), handled_by(a));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = tag_send(a->ep, source(BYTES, TINY, i), TAG);
	accept_next(b);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		succeed(tag_receive(b, in, TAG, EXACT));
		CHECK(holds(in, TINY, i));
		succeed(sends[i]);
	}
}

TEST_ON(apart, an_endpoint_needs_somewhere_to_lead)
{
	ucp_ep_h ep;

	CHECK_EQ(UCS_ERR_INVALID_PARAM, ucp_ep_create(a->worker, &(ucp_ep_params_t){}, &ep));
}

#define NR_CLIENTS 24

static void add_ep(ucp_ep_h ep, void *arg)
{
	ucp_ep_h **next = arg;

	*(*next)++ = ep;
}

TEST_ON(apart, many_clients_connect_at_once_and_each_is_answered_on_its_own_endpoint)
{
	ucp_ep_h clients[NR_CLIENTS], servers[NR_CLIENTS], *next = servers;
	union address address = test_address(0);
	ucp_listener_params_t params = {
		.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
			      UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER,
		.sockaddr = sock_addr(&address),
		.accept_handler = { add_ep, &next },
	};

	CHECK_OK(ucp_listener_create(b->worker, &params, &b->listener));
	for (size_t i = 0; i < NR_CLIENTS; i++) {
		start_connecting(a, listening_address(b), handled_by(a));
		clients[i] = a->ep;
	}
	PROGRESS_UNTIL(next == servers + NR_CLIENTS);
	for (size_t i = 0; i < NR_CLIENTS; i++)
		succeed(stream_send(clients[i], source(BYTES, TINY, i)));
	for (size_t i = 0; i < NR_CLIENTS; i++) {
		struct buffer *echo = sink(BYTES, TINY);

		succeed(stream_receive(servers[i], echo, WAITALL));
		succeed(stream_send(servers[i], echo));
	}
	for (size_t i = 0; i < NR_CLIENTS; i++) {
		struct buffer *in = sink(BYTES, TINY);

		succeed(stream_receive(clients[i], in, WAITALL));
		CHECK(holds(in, TINY, i));
	}
}

TEST_HARNESS_MAIN
