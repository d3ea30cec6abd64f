// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which receive gets which tagged message, and what its completion says. */
#include "support/fixture.h"

TEST_F(apart, completion_gives_tag_immediate_data_source_and_length)
{
	const uint64_t tag = 0x8123456789abcdef, imm = 0xfedcba9876543210;

	join(&self->client, &self->server, EP_ATTR(.value = 0xabcd00000001));
	for_each_size(size) {
		struct op *recv = post_recv(&self->server, .ignore = ANY_TAG, .size = size + 100);
		struct op *send = post_send(&self->client, .tag = tag, .seed = imm, .size = size);

		ASSERT_TRUE(delivered(send, recv));
		EXPECT_EQ(tag, recv->result.tag);
		EXPECT_EQ(imm, recv->result.imm);
		EXPECT_EQ(size, recv->result.length);
		EXPECT_EQ(peer_of(&self->client), recv->result.source);
		EXPECT_EQ(self->server.ep, recv->result.handle);
		EXPECT_EQ(0xabcd00000001, recv->result.value);
		EXPECT_EQ(self->client.ep, send->result.handle);
		EXPECT_EQ(0xabcd00000001, send->result.value);
	}
}

TEST_F(pair, message_of_any_size_waits_for_its_receive)
{
	const size_t edges[] = { 1, 48, 4 * KIB, 8 * KIB, 32 * KIB, 64 * KIB };

	for (size_t i = 0; i < 3 * ARRAY_SIZE(edges); i++) {
		size_t size = edges[i / 3] + i % 3 - 1;
		struct op *send = post_send(&self->client, .tag = i, .size = size);

		name_case("%zu bytes", size);
		await_unexpected(&self->server, i);
		ASSERT_TRUE(delivered(send, post_recv(&self->server, .tag = i, .size = size)));
	}
}

TEST_F(pair, zero_length_works_with_a_null_pointer)
{
	const uint32_t flags[] = { 0, XCOMM_INJECT, XCOMM_ACK, XCOMM_SYNC };
	struct xcomm_worker *client = self->client.worker, *server = self->server.worker;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(flags); i++) {
		struct op *send = plain_op(&self->client), *recv = plain_op(&self->server);

		name_case("flags %#x, %s", flags[i / 2], i % 2 ? "no segments" : "flat");
		if (i % 2) {
			ASSERT_EQ(0, xcomm_tag_sendv(client, self->client.ep, NULL, 0, 1, i,
						     op_id(send), flags[i / 2]));
			ASSERT_EQ(0, xcomm_tag_recvv(server, 0, NULL, 0, 0, 0, op_id(recv), 0));
		} else {
			ASSERT_EQ(0, xcomm_tag_recv(server, 0, NULL, 0, 0, 0, op_id(recv), 0));
			ASSERT_EQ(0, xcomm_tag_send(client, self->client.ep, NULL, 0, 1, i,
						    op_id(send), flags[i / 2]));
		}
		ASSERT_EQ(0, finish(send));
		ASSERT_EQ(0, finish(recv));
		EXPECT_EQ(0, recv->result.length);
		EXPECT_EQ(i, recv->result.imm);
	}
}

TEST_F(pair, lengths_are_64_bit)
{
	const size_t size = 4096 * MIB + 1;
	char *buf = map_pages(size, PROT_READ | PROT_WRITE);
	struct op *send, *recv;

	/* A receive's length is not cut down to its low bits, which say one byte, */
	recv = post_recv(&self->server, .buf = buf, .size = size);
	ASSERT_TRUE(delivered(post_send(&self->client, .size = LARGE, .seed = 5), recv));

	/* and neither is a message's. */
	send = post_send(&self->client, .buf = buf, .size = size);
	EXPECT_EQ(size, await_unexpected(&self->server, 0)->result.length);
	recv = post_recv(&self->server, .size = LARGE);
	ASSERT_EQ(-EMSGSIZE, finish(recv));
	EXPECT_EQ(size, recv->result.length);
	EXPECT_TRUE(has_pattern(recv->args.buf, LARGE, 5));
	EXPECT_EQ(0, finish(send));
}

TEST_F(pair, receive_takes_the_oldest_matching_message)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_size(size) {
		/* Given three messages that arrived before any receive was posted, */
		struct op *other = post_send(client, .tag = 0x20, .size = size);
		struct op *older = post_send(client, .tag = 0x12, .size = size);
		struct op *newer = post_send(client, .tag = 0x11, .size = size);

		await_unexpected(server, 0x11);

		/* a receive whose mask admits the last two gets the older, */
		ASSERT_TRUE(delivered(older,
				      post_recv(server, .tag = 0x11, .ignore = 0xf, .size = size)));

		/* and the others stay queued. */
		EXPECT_EQ(-ENOMSG, finish(post_probe(server, .tag = 0x12)));
		ASSERT_TRUE(delivered(newer, post_recv(server, .tag = 0x11, .size = size)));
		ASSERT_TRUE(delivered(other, post_recv(server, .ignore = ANY_TAG, .size = size)));
	}
}

TEST_F(pair, arrival_takes_the_oldest_matching_receive_exact_or_wildcard)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *other = post_recv(server, .tag = 7 | 1ULL << 63, .ignore = 0xff);

	for_each_size(size) {
		struct op *recvs[] = {
			post_recv(server, .tag = 7, .size = size),
			post_recv(server, .ignore = ANY_TAG, .size = size),
			post_recv(server, .tag = 7, .handle = peer_of(client), .size = size),
			post_recv(server, .tag = 7, .size = size),
			post_recv(server, .ignore = 0xf, .handle = server->ep, .size = size),
			post_recv(server, .tag = 7, .size = size),
		};

		for (size_t i = 0; i < ARRAY_SIZE(recvs); i++)
			ASSERT_TRUE(delivered(post_send(client, .tag = 7, .size = size), recvs[i]));
	}
	EXPECT_TRUE(is_pending(other));
}

TEST_F(pair, messages_match_in_the_order_sent_whatever_their_sizes)
{
	const size_t sizes[] = { LARGE, TINY, MEDIUM, 0, LARGE, LARGE, SMALL, MEDIUM, TINY };
	struct op *sends[ARRAY_SIZE(sizes)], *recvs[ARRAY_SIZE(sizes)];

	for (size_t early = 0; early <= ARRAY_SIZE(sizes); early += 3) {
		name_case("%zu receives posted before the sends", early);
		for (size_t i = 0; i < early; i++)
			recvs[i] = post_recv(&self->server, .size = sizes[i]);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			sends[i] = post_send(&self->client, .size = sizes[i]);
		for (size_t i = early; i < ARRAY_SIZE(sizes); i++)
			recvs[i] = post_recv(&self->server, .size = sizes[i]);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			ASSERT_TRUE(delivered(sends[i], recvs[i]));
	}
}

TEST_F(pair, source_can_be_named_before_it_has_connected)
{
	struct side *server = &self->server, late;

	for_each_size(size) {
		struct op *directed, *stranger;

		/* Given a receive from a worker that has no connection yet, */
		side_open(&late, variant->transport, NULL);
		directed = post_recv(server, .handle = peer_of(&late), .size = size);

		/* another peer's message passes it by, */
		stranger = post_send(&self->client, .size = size);
		await_unexpected(server, 0);
		EXPECT_EQ(-ENOMSG, finish(post_probe(server, .handle = peer_of(&late))));

		/* and it takes the first one from that worker. */
		join(&late, server, NULL);
		ASSERT_TRUE(delivered(post_send(&late, .size = size), directed));
		EXPECT_EQ(peer_of(&late), directed->result.source);
		ASSERT_TRUE(delivered(stranger, post_recv(server, .size = size)));
		side_close(&late);
	}
}

TEST_F(pair, receives_from_a_new_endpoint_take_what_its_peer_has_sent_already_in_order)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *first = post_send(server, .tag = 1, .size = SMALL);
	struct op *second = post_send(server, .tag = 2, .size = SMALL);
	struct op *older, *newer;
	xcomm_handle request, ep;

	await_unexpected(client, 2);
	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	ep = start_connecting(client, server->address, NULL);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	older = post_recv(client, .handle = ep, .ignore = 3, .size = SMALL);
	newer = post_recv(client, .handle = ep, .ignore = ANY_TAG, .size = SMALL);
	EXPECT_TRUE(is_pending(older));

	ASSERT_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
	EXPECT_TRUE(delivered(first, older));
	EXPECT_TRUE(delivered(second, newer));
}

TEST_F(pair, match_spaces_are_independent)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *wildcard = post_recv(server, .ignore = ANY_TAG);

	for_each_size(size) {
		struct op *first = post_send(client, .size = size, .flags = XCOMM_SPACE(1));
		struct op *last = post_send(client, .size = size, .flags = XCOMM_SPACE(255));

		ASSERT_TRUE(delivered(last, post_recv(server, .ignore = ANY_TAG, .size = size,
						      .flags = XCOMM_SPACE(255))));
		EXPECT_EQ(-ENOMSG, finish(post_probe(server, .flags = XCOMM_SPACE(2))));
		EXPECT_EQ(0, finish(post_probe(server, .flags = XCOMM_SPACE(1))));
		ASSERT_TRUE(
			delivered(first, post_recv(server, .size = size, .flags = XCOMM_SPACE(1))));
	}
	EXPECT_TRUE(is_pending(wildcard));
}

TEST_F(pair, exact_matching_reaches_the_far_end_of_deep_queues)
{
	const size_t depth = scaled(3000, 300);
	struct op *sends[depth], *recvs[depth];

	for (size_t i = 0; i < depth; i++)
		recvs[i] = post_recv(&self->server, .tag = i << 32, .flags = XCOMM_MORE);
	ASSERT_EQ(0, xcomm_submit(self->server.worker));
	for (size_t i = depth; i--;)
		sends[i] = post_send(&self->client, .tag = i << 32, .flags = XCOMM_MORE);
	for (size_t i = 0; i < depth; i++)
		ASSERT_TRUE(delivered(sends[i], recvs[i]));

	for (size_t i = 0; i < depth; i++)
		sends[i] = post_send(&self->client, .tag = i, .flags = XCOMM_MORE);
	settle(&self->client, &self->server);
	for (size_t i = depth; i--;)
		recvs[i] = post_recv(&self->server, .tag = i, .flags = XCOMM_MORE);
	for (size_t i = 0; i < depth; i++)
		ASSERT_TRUE(delivered(sends[i], recvs[i]));
}

static void check_truncation(struct side *from, struct side *to, size_t size, size_t room,
			     bool unexpected)
{
	struct op *send, *recv;

	name_case("%zu bytes into %zu, %s", size, room, unexpected ? "unexpected" : "expected");
	if (unexpected) {
		send = post_send(from, .size = size);
		await_unexpected(to, 0);
		recv = post_recv(to, .size = room);
	} else {
		recv = post_recv(to, .size = room);
		send = post_send(from, .size = size);
	}
	CHECK_EQ(-EMSGSIZE, finish(recv));
	CHECK_EQ(size, recv->result.length);
	CHECK_EQ(0, finish(send));
	CHECK(has_pattern(recv->args.buf, room, send->args.seed));
	CHECK(guards_are_blank(recv->args.buf, room));
}

TEST_F(apart, short_buffer_gets_the_prefix_and_the_true_length)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_scheme(scheme) {
		join(client, server, EP_ATTR(.scheme = scheme));
		for_each_size(size) {
			check_truncation(client, server, size, 0, scheme == XCOMM_SCHEME_GET);
			check_truncation(client, server, size, size / 3, false);
			check_truncation(client, server, size, size - 1, true);
			ASSERT_TRUE(transfer_works(client, server, size));
		}
	}
}

TEST_HARNESS_MAIN
