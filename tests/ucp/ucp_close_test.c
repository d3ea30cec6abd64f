// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Closing endpoints, and losing peers. */
#include <signal.h>
#include <sys/prctl.h>

#include "support/fixture.h"

#define FORCE UCP_EP_CLOSE_FLAG_FORCE

static void await_loss(struct node *node)
{
	PROGRESS_UNTIL(node->nr_errors);
	CHECK(means_peer_has_gone(node->error));
	CHECK_EQ(1, node->nr_errors);
}

static void check_one_closes(struct node *closer, struct node *other, bool is_up)
{
	succeed(start_closing(closer, 0));
	await_loss(other);
	CHECK(!is_up || other->error == UCS_ERR_CONNECTION_RESET);
	finish(start_closing(other, FORCE));
	CHECK_EQ(0, closer->nr_errors);
	CHECK_EQ(1, other->nr_errors);
}

static void the_client_closes(struct node *a, struct node *b, unsigned int directions)
{
	converse(a, b, directions);
	check_one_closes(a, b, directions);
}

TEST_EACH_DIRECTION(joined, the_client_closes);

static void the_server_closes(struct node *a, struct node *b, unsigned int directions)
{
	converse(a, b, directions);
	check_one_closes(b, a, directions);
}

TEST_EACH_DIRECTION(joined, the_server_closes);

static void check_both_close(struct node *a, struct node *b, uint32_t flags)
{
	struct call *closes[] = { start_closing(a, flags), start_closing(b, flags) };

	for (int i = 0; i < 2; i++) {
		ucs_status_t status = finish(closes[i]);

		CHECK(status == UCS_OK || means_peer_has_gone(status) ||
		      (flags && status == UCS_ERR_CANCELED));
	}
	CHECK_EQ(0, a->nr_errors + b->nr_errors);
}

static void both_close_at_once(struct node *a, struct node *b, unsigned int directions)
{
	converse(a, b, directions);
	check_both_close(a, b, 0);
}

TEST_EACH_DIRECTION(joined, both_close_at_once);

static void both_close_by_force(struct node *a, struct node *b, unsigned int directions)
{
	converse(a, b, directions);
	check_both_close(a, b, FORCE);
}

TEST_EACH_DIRECTION(joined, both_close_by_force);

static struct call *closing;

static void close_by_force(struct node *node)
{
	closing = start_closing(node, FORCE);
}

static void check_handler_closes(struct node *first, struct node *other, uint32_t flags)
{
	other->on_error = close_by_force;
	finish(start_closing(first, flags));
	await_loss(other);
	finish(closing);
	CHECK_EQ(0, first->nr_errors);
	CHECK_EQ(1, other->nr_errors);
}

static void a_handler_closes_after_the_client(struct node *a, struct node *b,
					      unsigned int directions)
{
	converse(a, b, directions);
	check_handler_closes(a, b, 0);
}

TEST_EACH_DIRECTION(joined, a_handler_closes_after_the_client);

static void a_handler_closes_after_the_client_used_force(struct node *a, struct node *b,
							 unsigned int directions)
{
	converse(a, b, directions);
	check_handler_closes(a, b, FORCE);
}

TEST_EACH_DIRECTION(joined, a_handler_closes_after_the_client_used_force);

static void a_handler_closes_after_the_server_used_force(struct node *a, struct node *b,
							 unsigned int directions)
{
	converse(a, b, directions);
	check_handler_closes(b, a, FORCE);
}

TEST_EACH_DIRECTION(joined, a_handler_closes_after_the_server_used_force);

TEST_ON(apart, a_client_gives_up_while_its_request_waits)
{
	ucp_ep_params_t params = handled_by(b);

	start_connecting(a, start_listening(b), handled_by(a));
	params.field_mask |= UCP_EP_PARAM_FIELD_CONN_REQUEST;
	params.conn_request = next_request(b);
	finish(start_closing(a, FORCE));
	if (ucp_ep_create(b->worker, &params, &b->ep) == UCS_OK)
		await_loss(b);
	CHECK_EQ(0, a->nr_errors);
}

TEST_ON(joined, a_close_that_may_not_end_at_once_calls_back)
{
	struct call *call = new_call();

	converse(a, b, FORTH | BACK);
	call->param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
	succeed(started(call, ucp_ep_close_nbx(b->ep, &call->param)));
	b->ep = NULL;
	CHECK_EQ(1, call->nr_callbacks);
}

static void a_close_delivers_what_was_sent(struct node *a, struct node *b, size_t size)
{
	struct call *sends[20], *receives[ARRAY_SIZE(sends)];
	struct buffer *in[ARRAY_SIZE(sends)];

	settle(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		in[i] = sink(BYTES, size);
		receives[i] = tag_receive(b, in[i], TAG, EXACT);
		sends[i] = tag_send(a->ep, source(BYTES, size, i), TAG);
	}
	succeed(start_closing(a, 0));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		succeed(sends[i]);
		succeed(receives[i]);
		CHECK(holds(in[i], size, i));
	}
}

TEST_CASE(joined, a_close_delivers_what_was_sent, to_a_server, SMALL);
TEST_CASE(pair, a_close_delivers_what_was_sent, to_a_worker_address, SMALL);

TEST_ON(pair, a_message_can_be_received_after_its_sender_has_gone)
{
	struct buffer *in = sink(BYTES, SMALL);

	succeed(tag_send(a->ep, source(BYTES, SMALL, 1), TAG));
	succeed(start_closing(a, 0));
	node_destroy(a);
	succeed(tag_receive(b, in, TAG, EXACT));
	CHECK(holds(in, SMALL, 1));
}

TEST_ON(pair, a_worker_is_reached_again_after_a_close_of_any_kind)
{
	struct driver driver;

	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	CHECK_OK(await(ucp_ep_close_nb(a->ep, UCP_EP_CLOSE_MODE_FLUSH)));
	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	CHECK_OK(await(ucp_disconnect_nb(a->ep)));
	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	drive(&driver, b);
	ucp_ep_destroy(a->ep);
	stop_driving(&driver);
	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	check_tagged(a, BYTES, b, BYTES, LARGE, 0);
}

TEST_ON(pair, an_endpoint_that_was_never_used_closes)
{
	succeed(start_closing(a, 0));
	succeed(start_closing(b, 0));
}

static struct call *start_unmatched(struct node *a, struct node *b, size_t size, unsigned int how)
{
	struct buffer *out = source(BYTES, size, 1);
	struct call *send;

	settle(a, b);
	send = how & SYNC ? tag_send_sync(a->ep, out, TAG) : tag_send(a->ep, out, TAG);
	await_message(b, TAG, false, &(ucp_tag_recv_info_t){});
	return send;
}

static void force_cancels_a_send(struct node *a, struct node *b, size_t size, unsigned int how)
{
	struct call *send = start_unmatched(a, b, size, how);

	CHECK(!has_ended(send));
	finish(start_closing(a, FORCE));
	CHECK_EQ(UCS_ERR_CANCELED, finish(send));
	await_loss(b);
	CHECK_EQ(0, a->nr_errors);
}

TEST_CASE(joined, force_cancels_a_send, by_rendezvous, LARGE, 0);
TEST_CASE(joined, force_cancels_a_send, that_is_synchronous, TINY, SYNC);

static void a_receiver_closes_on_a_send(struct node *a, struct node *b, size_t size,
					unsigned int how)
{
	struct call *send = start_unmatched(a, b, size, how);
	ucs_status_t status;

	finish(start_closing(b, FORCE));
	status = finish(send);
	/* One that needs no receive may have completed. */
	CHECK(means_peer_has_gone(status) || (status == UCS_OK && !how && size != LARGE));
	await_loss(a);
	CHECK(UCS_STATUS_IS_ERR(finish(tag_send(a->ep, source(BYTES, size, 1), TAG))));
}

TEST_CASE(joined, a_receiver_closes_on_a_send, tiny, TINY, 0);
TEST_CASE(joined, a_receiver_closes_on_a_send, small, SMALL, 0);
TEST_CASE(joined, a_receiver_closes_on_a_send, medium, MEDIUM, 0);
TEST_CASE(joined, a_receiver_closes_on_a_send, large, LARGE, 0);
TEST_CASE(joined, a_receiver_closes_on_a_send, tiny_and_synchronous, TINY, SYNC);
TEST_CASE(joined, a_receiver_closes_on_a_send, small_and_synchronous, SMALL, SYNC);
TEST_CASE(joined, a_receiver_closes_on_a_send, medium_and_synchronous, MEDIUM, SYNC);

static void a_claimed_rendezvous_fails(struct node *a, struct node *b, bool sender_closes)
{
	struct call *send = start_unmatched(a, b, LARGE, 0);
	ucp_tag_message_h message = await_message(b, TAG, true, &(ucp_tag_recv_info_t){});

	finish(start_closing(sender_closes ? a : b, FORCE));
	await_loss(sender_closes ? b : a);
	CHECK(UCS_STATUS_IS_ERR(finish(send)));
	CHECK(UCS_STATUS_IS_ERR(finish(message_receive(b, sink(BYTES, LARGE), message))));
}

TEST_CASE(joined, a_claimed_rendezvous_fails, once_its_sender_has_closed, true);
TEST_CASE(joined, a_claimed_rendezvous_fails, once_its_receiver_has_closed, false);

TEST_ON(joined, a_tagged_receive_belongs_to_no_endpoint_and_outlasts_one)
{
	struct buffer *in = sink(BYTES, TINY);
	struct call *receive = tag_receive(b, in, TAG, EXACT);

	settle(a, b);
	check_handler_closes(a, b, FORCE);
	CHECK(!has_ended(receive));
	join_by_listener(a, b);
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), TAG));
	succeed(receive);
	CHECK(holds(in, TINY, 1));
}

TEST_ON(joined, destroying_a_worker_ends_its_connections)
{
	converse(a, b, FORTH | BACK);
	node_destroy(a);
	await_loss(b);
}

static void send_until_killed(int pipe)
{
	struct node node = {};
	union address address;

	CHECK_EQ(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
	CHECK_EQ(sizeof(address), read(pipe, &address, sizeof(address)));
	node_open(&node);
	start_connecting(&node, address, handled_by(&node));
	succeed(tag_send_sync(node.ep, sink(BYTES, 0), 0));
	finish(tag_send(node.ep, source(BYTES, LARGE, 1), TAG));
	fail(HERE, "nobody has received the message");
}

static void a_peer_is_killed(struct node *a __attribute__((unused)), struct node *b, bool sleeps)
{
	ucp_tag_message_h message;
	union address address;
	struct call *send;
	int fds[2];
	pid_t child;

	/* UCX does not survive a fork. */
	CHECK_EQ(0, pipe(fds));
	child = fork();
	CHECK(child >= 0);
	if (!child)
		send_until_killed(fds[0]);
	b->sleeps = sleeps;
	node_open(b);
	address = start_listening(b);
	CHECK_EQ(sizeof(address), write(fds[1], &address, sizeof(address)));
	accept_next(b);
	succeed(tag_receive(b, sink(BYTES, 0), 0, EXACT));
	message = await_message(b, TAG, true, &(ucp_tag_recv_info_t){});
	send = tag_send_sync(b->ep, source(BYTES, TINY, 1), TAG);
	CHECK_EQ(0, kill(child, SIGKILL));
	CHECK_EQ(child, waitpid(child, NULL, 0));
	await_loss(b);
	CHECK(means_peer_has_gone(finish(send)));
	CHECK(UCS_STATUS_IS_ERR(finish(message_receive(b, sink(BYTES, LARGE), message))));
}

TEST_CASE(nodes, a_peer_is_killed, while_the_other_polls, false);
TEST_CASE(nodes, a_peer_is_killed, while_the_other_sleeps, true);

TEST_ON(apart, an_endpoint_to_a_worker_address_learns_that_the_worker_has_gone)
{
	struct call *send;

	a->ep = ep_to_worker(a, b, handled_by(a));
	b->ep = ep_to_worker(b, a, handled_by(b));
	send = start_unmatched(a, b, TINY, SYNC);
	node_destroy(b);
	await_loss(a);
	CHECK(means_peer_has_gone(finish(send)));
}

TEST_ON(apart, a_listener_serves_one_short_connection_after_another)
{
	for (int round = 0; round < 12; round++) {
		a->nr_errors = 0;
		b->nr_errors = 0;
		join_by_listener(a, b);
		converse(a, b, FORTH);
		check_one_closes(round % 2 ? a : b, round % 2 ? b : a, true);
	}
}

/* At MPI_Finalize(), one rank still answers when the other has closed. */
TEST_ON(pair, closing_an_endpoint_to_a_worker_address_leaves_the_way_back_open)
{
	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	check_tagged(b, BYTES, a, BYTES, TINY, 0);
	succeed(start_closing(a, 0));
	check_tagged(b, BYTES, a, BYTES, TINY, UNEXPECTED);
	check_tagged(b, BYTES, a, BYTES, SMALL, 0);
}

TEST_HARNESS_MAIN
