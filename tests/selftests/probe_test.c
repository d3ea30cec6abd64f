// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Probing, claiming and cancelling. */
#include <poll.h>

#include "support/fixture.h"

TEST_F(pair, probe_reports_a_message_without_consuming_it)
{
	struct side *server = &self->server;

	for_each_size(size) {
		struct op *send, *probe;

		EXPECT_EQ(-ENOMSG, finish(post_probe(server, .ignore = ANY_TAG)));
		send = post_send(&self->client, .tag = 0x35, .size = size);
		await_unexpected(server, 0x35);

		probe = post_probe(server, .tag = 0x30, .ignore = 0xf, .handle = server->ep);
		ASSERT_EQ(0, finish(probe));
		EXPECT_EQ(XCOMM_KIND_PROBE, probe->result.kind);
		EXPECT_EQ(0x35, probe->result.tag);
		EXPECT_EQ(size, probe->result.length);
		EXPECT_EQ(send->args.seed, probe->result.imm);
		EXPECT_EQ(peer_of(&self->client), probe->result.source);
		ASSERT_TRUE(delivered(send, post_recv(server, .tag = 0x35, .size = size)));
	}
}

TEST_F(pair, claimed_message_leaves_matching_and_is_received_by_handle)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_size(size) {
		struct op *first = post_send(client, .size = size);
		struct op *second = post_send(client, .size = size);
		xcomm_handle msg = claim(server, 0);

		ASSERT_TRUE(delivered(second, post_recv(server, .size = size)));
		EXPECT_EQ(-ENOMSG, finish(post_probe(server)));
		ASSERT_TRUE(delivered(first, post_msg_recv(server, .handle = msg, .size = size)));
		EXPECT_EQ(-EBADF, finish(post_msg_recv(server, .handle = msg, .size = size)));
	}
}

TEST_F(pair, claimed_message_can_be_discarded_and_its_sender_succeeds)
{
	struct side *server = &self->server;

	for_each_size(size) {
		struct op *send = post_send(&self->client, .size = size, .flags = XCOMM_SYNC);
		xcomm_handle msg = claim(server, 0);
		struct op *discard = post_discard(server, .handle = msg);

		ASSERT_EQ(0, finish(discard));
		EXPECT_EQ(XCOMM_KIND_DISCARD, discard->result.kind);
		EXPECT_EQ(0, finish(send));
		EXPECT_EQ(-EBADF, finish(post_discard(server, .handle = msg)));
		EXPECT_EQ(-ENOMSG, finish(post_probe(server)));
	}
	WAIT_UNTIL(usage(XCOMM_A_USAGE_UNEXPECTED_BYTES) == 0);
}

TEST_F(pair, probe_claim_and_cancel_are_ordered_after_earlier_submissions)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_size(size) {
		struct op *send = post_send(client, .size = size);
		struct op *recv, *probe, *claiming, *unwanted;

		await_unexpected(server, 0);
		recv = post_recv(server, .size = size, .flags = XCOMM_MORE);
		probe = post_probe(server, .flags = XCOMM_MORE);
		claiming = post_probe(server, .flags = XCOMM_CLAIM | XCOMM_MORE);
		unwanted = post_recv(server, .size = size, .flags = XCOMM_MORE);
		cancel(unwanted);

		EXPECT_EQ(-ENOMSG, finish(probe));
		EXPECT_EQ(-ENOMSG, finish(claiming));
		EXPECT_EQ(-ECANCELED, finish(unwanted));
		ASSERT_TRUE(delivered(send, recv));
	}
}

TEST_F(pair, cancelled_receive_takes_no_message)
{
	for_each_size(size) {
		struct op *exact = post_recv(&self->server, .size = size);
		struct op *wildcard = post_recv(&self->server, .ignore = ANY_TAG, .size = size);
		struct op *kept = post_recv(&self->server, .size = size);

		cancel(exact);
		cancel(wildcard);
		ASSERT_EQ(-ECANCELED, finish(exact));
		ASSERT_EQ(-ECANCELED, finish(wildcard));
		ASSERT_TRUE(delivered(post_send(&self->client, .size = size), kept));
		EXPECT_TRUE(is_blank(exact->args.buf, size));
		EXPECT_TRUE(is_blank(wildcard->args.buf, size));

		/* Too late, and a second time: neither completes again. */
		cancel(kept);
		cancel(exact);
	}
	settle(&self->client, &self->server);
}

TEST_F(apart, cancelled_send_vanishes_from_the_receiver)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_scheme(scheme) {
		join(client, server, EP_ATTR(.scheme = scheme));
		for_each_size(size) {
			struct op *send = post_send(client, .size = size, .flags = XCOMM_SYNC);
			struct op *kept = post_send(client, .size = size);

			await_unexpected(server, 0);
			cancel(send);
			ASSERT_EQ(-ECANCELED, finish(send));
			ASSERT_TRUE(delivered(kept, post_recv(server, .size = size)));
			EXPECT_EQ(-ENOMSG, finish(post_probe(server)));
		}
	}
}

/* The sender reuses its buffer as soon as its completion allows. */
static void race_cancel_of_send(struct side *from, struct side *to, size_t size, bool recv_first)
{
	struct op *send = post_send(from, .size = size, .flags = XCOMM_SYNC), *recv;

	if (!recv_first)
		cancel(send);
	recv = post_recv(to, .size = size);
	if (recv_first)
		cancel(send);
	finish(send);
	fill_blank(send->args.buf, size);
	if (send->result.status != -ECANCELED) {
		CHECK(delivered(send, recv));
		return;
	}
	settle(from, to);
	cancel(recv);
	CHECK(finish(recv) == -ECANCELED || recv->result.status == -EREMOTEIO);
}

static void race_cancel_of_receive(struct side *from, struct side *to, size_t size)
{
	struct op *recv = post_recv(to, .size = size);
	struct op *send = post_send(from, .size = size);

	cancel(recv);
	if (finish(recv) == -ECANCELED) {
		CHECK(delivered(send, post_recv(to, .size = size)));
		CHECK(is_blank(recv->args.buf, size));
	} else {
		CHECK(delivered(send, recv));
	}
}

TEST_F(apart, operation_that_races_with_its_cancel_is_cancelled_or_done_never_both)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_scheme(scheme) {
		join(client, server, EP_ATTR(.scheme = scheme));
		for (size_t round = 0; round < scaled(4, 1); round++) {
			for_each_size(size) {
				race_cancel_of_send(client, server, size, false);
				race_cancel_of_send(client, server, size, true);
				race_cancel_of_receive(client, server, size);
			}
		}
	}
	EXPECT_EQ(-ENOMSG, finish(post_probe(server, .ignore = ANY_TAG)));
}

TEST_F(pair, probe_of_a_source_that_has_died_says_so)
{
	struct side *server = &self->server;

	ASSERT_EQ(0, finish(post_send(&self->client, .tag = 1, .size = TINY, .flags = XCOMM_ACK)));
	ASSERT_EQ(0, finish(post_close(&self->client, .flags = XCOMM_FORCE)));
	ASSERT_EQ(-ECONNRESET, await_event(server, XCOMM_KIND_ERROR).status);

	EXPECT_EQ(0, finish(post_probe(server, .handle = server->ep, .tag = 1)));
	EXPECT_EQ(-ECONNRESET, finish(post_probe(server, .handle = server->ep)));
	EXPECT_EQ(-ECONNRESET, finish(post_probe(server, .handle = peer_of(&self->client))));
	EXPECT_EQ(-ENOMSG, finish(post_probe(server)));
}

TEST_F(pair, probe_waits_for_a_message_that_fits_and_that_no_receive_takes)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *other = post_send(client, .tag = 2);

	for_each_size(size) {
		struct op *probe = post_probe(server, .tag = 1, .flags = XCOMM_WAIT);
		struct op *send, *recv = post_recv(server, .tag = 1, .size = size);

		ASSERT_TRUE(delivered(post_send(client, .tag = 1, .size = size), recv));
		ASSERT_TRUE(is_pending(probe));
		send = post_send(client, .tag = 1, .size = size);
		ASSERT_EQ(0, finish(probe));
		EXPECT_EQ(XCOMM_KIND_PROBE, probe->result.kind);
		EXPECT_EQ(size, probe->result.length);
		EXPECT_EQ(send->args.seed, probe->result.imm);
		EXPECT_EQ(peer_of(client), probe->result.source);
		EXPECT_EQ(0, finish(post_probe(server, .tag = 1, .flags = XCOMM_WAIT)));
		ASSERT_TRUE(delivered(send, post_recv(server, .tag = 1, .size = size)));
	}
	EXPECT_TRUE(delivered(other, post_recv(server, .tag = 2)));
}

TEST_F(pair, message_completes_waiting_probes_in_turn_until_one_claims_it)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_size(size) {
		struct op *first = post_probe(server, .ignore = ANY_TAG, .flags = XCOMM_WAIT);
		struct op *claiming = post_probe(server, .flags = XCOMM_WAIT | XCOMM_CLAIM);
		struct op *last = post_probe(server, .handle = server->ep, .flags = XCOMM_WAIT);
		struct op *send = post_send(client, .size = size);

		ASSERT_EQ(0, finish(claiming));
		EXPECT_EQ(0, finish(first));
		EXPECT_EQ(-ENOMSG, finish(post_probe(server)));
		ASSERT_TRUE(delivered(send, post_msg_recv(server, .handle = claiming->result.handle,
							  .size = size)));
		cancel(last);
		EXPECT_EQ(-ECANCELED, finish(last));
	}
}

TEST_F(pair, probe_for_new_messages_passes_over_an_old_one_and_wakes_the_descriptor)
{
	struct side *client = &self->client, *server = &self->server;
	struct pollfd sleeper = { .fd = xcomm_worker_fd(server->worker), .events = POLLIN };
	struct op *probe;

	post_send(client, .tag = 1);
	await_unexpected(server, 1);
	EXPECT_EQ(-EINVAL, finish(post_probe(server, .tag = 1, .flags = XCOMM_NEW_ONLY)));
	probe = post_probe(server, .ignore = ANY_TAG, .flags = XCOMM_WAIT | XCOMM_NEW_ONLY);
	ASSERT_TRUE(is_pending(probe));
	EXPECT_EQ(0, poll(&sleeper, 1, 0));

	post_send(client, .tag = 2);
	ASSERT_EQ(1, poll(&sleeper, 1, ms_until(deadline())));
	ASSERT_EQ(0, finish(probe));
	EXPECT_EQ(2, probe->result.tag);
}

TEST_F(apart, waiting_probe_follows_its_endpoint_from_the_connect_to_the_end)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *early, *directed, *any;
	xcomm_handle request;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	early = post_probe(client, .handle = client->ep, .tag = 1, .flags = XCOMM_WAIT);
	directed = post_probe(client, .handle = client->ep, .flags = XCOMM_WAIT);
	any = post_probe(client, .flags = XCOMM_WAIT);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	ASSERT_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
	post_send(server, .tag = 1);
	EXPECT_EQ(0, finish(early));

	ASSERT_EQ(0, finish(post_close(server, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECONNRESET, finish(directed));
	EXPECT_EQ(-ECONNRESET,
		  finish(post_probe(client, .handle = client->ep, .flags = XCOMM_WAIT)));
	EXPECT_TRUE(is_pending(any));
}

TEST_HARNESS_MAIN
