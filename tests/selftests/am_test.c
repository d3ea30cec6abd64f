// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Active messages: handlers, headers, payloads that are kept or fetched, and the arena. */
#include "support/am.h"
#include "support/fixture.h"
#include "support/stream.h"
#include "support/trap.h"

#define ID 7
#define RANDOM_MESSAGES ((int)scaled(24, 8))

static bool is_whole(const struct xcomm_am *am)
{
	return am->flags & XCOMM_AM_WHOLE;
}

TEST_F(pair, message_brings_its_id_header_payload_and_the_endpoint_to_reply_on)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle out = client->ep, in = server->ep;
	struct op *send = plain_op(client);
	struct xcomm_completion event;

	set_handler(server, XCOMM_MAX_AM_ID);
	set_handler(client, 0);
	ASSERT_EQ(0, xcomm_ep_set_value(server->worker, in, 11));
	join(client, server, NULL);
	for_each_size(size) {
		struct op *ask = post_am(client, .handle = out, .tag = XCOMM_MAX_AM_ID,
					 .header_size = 13, .size = size);

		event = await_event(server, XCOMM_KIND_AM);
		ASSERT_EQ(in, event.handle);
		ASSERT_EQ(11, event.value);
		ASSERT_EQ(peer_of(client), event.source);
		ASSERT_EQ(size != LARGE, is_whole(xcomm_am_of(server->worker, &event)));
		ASSERT_TRUE(am_fetched(ask, server, xcomm_am_of(server->worker, &event)));
		ASSERT_TRUE(am_delivered(post_am(server, .handle = event.handle, .size = size),
					 client));
	}

	name_case("nothing at all");
	set_handler(server, 0);
	ASSERT_EQ(0, xcomm_am_send(client->worker, out, 0, NULL, 0, NULL, 0, op_id(send), 0));
	EXPECT_TRUE(am_delivered(send, server));
}

TEST_F(apart, messages_of_any_size_arrive_in_order_and_may_be_fetched_in_any)
{
	const struct xcomm_ep_attr *attrs[] = {
		EP_ATTR(.scheme = XCOMM_SCHEME_GET),
		EP_ATTR(.scheme = XCOMM_SCHEME_PUT, .zcopy_threshold = XCOMM_ALWAYS),
		EP_ATTR(.rndv_threshold = XCOMM_ALWAYS),
	};
	struct side *client = &self->client, *server = &self->server;
	size_t max_header = xcomm_am_max_header(client->worker);

	set_handler(server, ID);
	for (unsigned int round = 0; round < ARRAY_SIZE(attrs); round++) {
		const struct xcomm_am *ams[RANDOM_MESSAGES];
		unsigned int seed = 10 * variant->id + round;
		struct op *sends[RANDOM_MESSAGES];

		name_case("attributes %u, seed %u", round, seed);
		join(client, server, attrs[round]);
		for (int i = 0; i < RANDOM_MESSAGES; i++) {
			size_t header = i % 4 ? random_size(&seed, max_header) - 1 : max_header;

			sends[i] = post_am(client, .tag = ID, .header_size = header,
					   .size = random_size(&seed, 2 * LARGE) - 1,
					   .flags = i % 3 ? 0 : XCOMM_MORE);
		}
		for (int i = 0; i < RANDOM_MESSAGES; i++)
			ams[i] = await_am(server);
		for (int i = RANDOM_MESSAGES - 1; i >= 0; i--)
			ASSERT_TRUE(am_fetched(sends[i], server, ams[i]));
	}
	name_case("several windows");
	EXPECT_TRUE(am_delivered(post_am(client, .tag = ID, .size = WINDOWS), server));
}

TEST_F(apart, small_payload_arrives_whole_and_is_kept_until_released)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t sizes[] = { TINY, 64 * KIB, 256 * KIB };
	const struct xcomm_am *kept[ARRAY_SIZE(sizes)], *beyond;
	struct op *sends[ARRAY_SIZE(sizes)], *send;

	set_handler(server, ID);
	join(client, server, EP_ATTR(.rndv_threshold = XCOMM_NEVER));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		sends[i] = post_am(client, .tag = ID, .header_size = 5, .size = sizes[i]);
		ASSERT_EQ(0, finish(sends[i]));
		kept[i] = await_am(server);
		ASSERT_TRUE(is_whole(kept[i]));
	}
	send = post_am(client, .tag = ID, .size = 256 * KIB + 1);
	beyond = await_am(server);
	EXPECT_FALSE(is_whole(beyond));
	ASSERT_TRUE(am_fetched(send, server, beyond));

	name_case("after other messages, and after their endpoint");
	for_each_size(size)
		ASSERT_TRUE(am_delivered(post_am(client, .tag = ID, .size = size), server));
	ASSERT_EQ(0, finish(post_close(server, .flags = XCOMM_FORCE)));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		xcomm_handle msg = kept[i]->msg;

		EXPECT_TRUE(am_is(kept[i], sends[i]));
		EXPECT_EQ(0, finish(post_discard(server, .handle = msg)));
		EXPECT_EQ(-EBADF, finish(post_discard(server, .handle = msg)));
	}
}

TEST_F(pair, large_payload_waits_until_it_is_fetched_or_dropped)
{
	struct side *client = &self->client, *server = &self->server;
	const struct xcomm_am *am;
	struct op *send, *fetch;

	set_handler(server, ID);
	send = post_am(client, .tag = ID, .header_size = 100, .size = LARGE);
	am = await_am(server);
	ASSERT_TRUE(am_is(am, send));
	ASSERT_TRUE(am_delivered(post_am(client, .tag = ID, .size = LARGE), server));
	EXPECT_TRUE(is_pending(send));
	EXPECT_EQ(0, finish(post_discard(server, .handle = am->msg)));
	EXPECT_EQ(0, finish(send));

	for_each_size(size) {
		send = post_am(client, .tag = ID, .size = size);
		fetch = post_msg_recv(server, .handle = await_am(server)->msg, .size = size - 3);
		ASSERT_EQ(-EMSGSIZE, finish(fetch));
		ASSERT_EQ(size, fetch->result.length);
		ASSERT_TRUE(has_pattern(fetch->args.buf, size - 3, send->args.seed));
		ASSERT_TRUE(guards_are_blank(fetch->args.buf, size - 3));
		ASSERT_EQ(0, finish(send));
	}
}

TEST_F(pair, message_for_no_handler_is_dropped_and_counted)
{
	uint64_t dropped = counter(variant->transport, XCOMM_A_COUNTERS_AM_DROPPED);
	struct side *client = &self->client, *server = &self->server;
	struct op *send;

	/* At first the worker has no arena either. */
	for (int round = 0; round < 2; round++) {
		for_each_size(size) {
			send = post_am(client, .tag = ID, .size = size, .flags = XCOMM_ACK);
			ASSERT_EQ(-ENOENT, finish(send));
			settle(client, server);
			ASSERT_EQ(++dropped,
				  counter(variant->transport, XCOMM_A_COUNTERS_AM_DROPPED));
		}
		set_handler(server, ID + 1);
		ASSERT_EQ(0, xcomm_am_set_handler(server->worker, ID, 1));
		set_handler(server, ID);
		send = post_am(client, .tag = ID, .size = SMALL, .flags = XCOMM_ACK);
		ASSERT_EQ(0, finish(send));
		ASSERT_EQ(0, xcomm_am_remove_handler(server->worker, ID));
		/* An event that was waiting still comes. */
		ASSERT_TRUE(am_delivered(send, server));
	}
	EXPECT_EQ(-ENOENT, xcomm_am_remove_handler(server->worker, ID));
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_AM));
}

TEST_F(pair, handler_may_come_and_go_while_messages_flow)
{
	uint64_t before = counter(variant->transport, XCOMM_A_COUNTERS_AM_DROPPED);
	struct side *client = &self->client, *server = &self->server;
	const size_t sizes[] = { TINY, MEDIUM, LARGE };
	struct op *sends[scaled(30, 12)], *last;
	const struct xcomm_am *am;
	size_t handled = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		if (i % 4 == 0)
			set_handler(server, ID);
		sends[i] = post_am(client, .tag = ID, .header_size = i, .size = sizes[i % 3]);
		if (i % 4 == 1)
			ASSERT_EQ(0, xcomm_am_remove_handler(server->worker, ID));
	}
	set_handler(server, ID + 1);
	last = post_am(client, .tag = ID + 1);
	for (; (am = await_am(server))->id == ID; handled++) {
		ASSERT_GT(ARRAY_SIZE(sends), am->header_length);
		ASSERT_TRUE(am_fetched(sends[am->header_length], server, am));
	}
	ASSERT_TRUE(am_fetched(last, server, am));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		ASSERT_EQ(0, finish(sends[i]));
	EXPECT_EQ(before + ARRAY_SIZE(sends) - handled,
		  counter(variant->transport, XCOMM_A_COUNTERS_AM_DROPPED));
}

TEST_F(apart, full_arena_holds_up_active_messages_and_nothing_else)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t size = 100 * KIB;
	struct op *sends[14];

	reopen(server, WORKER_ATTR(.am_arena_size = MIB));
	set_handler(server, ID);
	set_handler(client, ID);
	join(client, server, EP_ATTR(.rndv_threshold = XCOMM_NEVER));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = post_am(client, .tag = ID, .size = size);
	WAIT_UNTIL(events_waiting(server, XCOMM_KIND_AM) >= 7);
	ASSERT_TRUE(transfer_works(client, server, LARGE));
	ASSERT_TRUE(streamed(post_stream_send(client, .size = MEDIUM), server));
	ASSERT_TRUE(am_delivered(post_am(server, .tag = ID, .size = SMALL), client));
	EXPECT_GE(MIB, events_waiting(server, XCOMM_KIND_AM) * size);

	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		const struct xcomm_am *am = await_am(server);

		name_case("message %zu", i);
		ASSERT_TRUE(is_whole(am));
		ASSERT_TRUE(am_fetched(sends[i], server, am));
	}
}

TEST_F(apart, close_with_a_full_arena_refuses_what_waits_for_credit)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *last = NULL;

	reopen(server, WORKER_ATTR(.am_arena_size = MIB));
	set_handler(server, ID);
	join(client, server, EP_ATTR(.rndv_threshold = XCOMM_NEVER));
	for (int i = 0; i < 24; i++)
		last = post_am(client, .tag = ID, .size = 100 * KIB);
	WAIT_UNTIL(events_waiting(server, XCOMM_KIND_AM) >= 7);
	EXPECT_EQ(0, finish(post_close(server)));
	EXPECT_EQ(-ESHUTDOWN, finish(last));
}

static void check_scattered(struct side *from, struct side *to, size_t size)
{
	const char *bytes = pattern_buffer(size, size);
	struct iovec *out = scatter_bytes(bytes, size, 7, 1), *in = scatter(size, 12, 2);
	struct op *send = plain_op(from), *fetch = plain_op(to);
	const struct xcomm_am *am;

	CHECK_EQ(0, xcomm_am_sendv(from->worker, from->ep, ID, "head", 4, out, 7, op_id(send), 0));
	am = await_am(to);
	CHECK(am->header_length == 4 && !memcmp(am->data, "head", 4));
	CHECK_EQ(0, xcomm_msg_recvv(to->worker, am->msg, in, 12, op_id(fetch), 0));
	CHECK_EQ(0, finish(fetch));
	CHECK_EQ(0, finish(send));
	CHECK(segments_hold(in, 12, bytes));
}

TEST_F(pair, payload_may_be_scattered_or_injected_and_a_bad_one_fails_alone)
{
	struct side *client = &self->client, *server = &self->server;
	char *bad = map_pages(LARGE, PROT_NONE);
	struct op *send;

	set_handler(server, ID);
	for_each_size(size)
		check_scattered(client, server, size);
	send = post_am(client, .tag = ID, .header_size = 100, .size = XCOMM_MAX_INJECT,
		       .flags = XCOMM_INJECT);
	fill_blank(send->args.buf, XCOMM_MAX_INJECT);
	ASSERT_TRUE(am_delivered(send, server));

	name_case("bad buffers");
	EXPECT_EQ(-E2BIG, xcomm_am_send(client->worker, client->ep, ID, bad,
					xcomm_am_max_header(client->worker) + 1, NULL, 0, 0, 0));
	EXPECT_EQ(-EFAULT, finish(post_am(client, .tag = ID, .buf = bad, .size = SMALL)));
	send = post_am(client, .tag = ID, .buf = bad, .size = LARGE);
	/* The header has left unless the fault was found first. */
	WAIT_UNTIL(!is_pending(send) || events_waiting(server, XCOMM_KIND_AM));
	settle(client, server);
	if (events_waiting(server, XCOMM_KIND_AM))
		EXPECT_EQ(-EREMOTEIO, finish(post_msg_recv(server, .handle = await_am(server)->msg,
							   .size = LARGE)));
	EXPECT_EQ(-EFAULT, finish(send));
	for_each_size(size) {
		send = post_am(client, .tag = ID, .size = size);
		ASSERT_EQ(-EFAULT, finish(post_msg_recv(server, .handle = await_am(server)->msg,
							.buf = bad, .size = size)));
		ASSERT_EQ(0, finish(send));
	}
}

TEST_F(apart, message_to_a_workers_address_gives_it_an_endpoint_to_reply_on)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;
	struct op *send;

	set_handler(server, ID);
	set_handler(client, ID);
	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	ASSERT_EQ(0, xcomm_connect_worker(client->worker, &address, NULL, &client->ep));
	send = post_am(client, .tag = ID, .size = SMALL);
	server->ep = await_event(server, XCOMM_KIND_CONNECTED).handle;
	EXPECT_TRUE(am_delivered(send, server));
	EXPECT_TRUE(am_delivered(post_am(server, .tag = ID, .size = LARGE), client));
	EXPECT_EQ(0, finish(post_close(server)));
}

/* Returns once the kernel waits for the payload's page, and a later message has been posted. */
static void send_behind_trap(struct side *from, struct side *to, struct trap page,
			     struct op **sends)
{
	set_handler(to, ID);
	CHECK(am_delivered(post_am(from, .tag = ID, .size = TINY), to));
	sends[0] = post_am(from, .tag = ID, .buf = page.buf, .size = SMALL);
	await_fault(page);
	sends[1] = post_am(from, .tag = ID, .size = TINY);
}

TEST_F(pair, later_message_passes_one_that_lacks_a_page)
{
	struct trap trap = set_trap(PAGE);
	struct op *sends[2];

	send_behind_trap(&self->client, &self->server, trap, sends);
	ASSERT_TRUE(am_delivered(sends[1], &self->server));
	fill_trap(trap, sends[0]->args.seed);
	EXPECT_TRUE(am_delivered(sends[0], &self->server));
}

TEST_F(apart, ordered_messages_wait_behind_one_that_lacks_a_page_and_others_go_on)
{
	struct side *client = &self->client, *server = &self->server;
	struct trap trap = set_trap(PAGE);
	struct op *sends[3];

	join(client, server, EP_ATTR(.flags = XCOMM_EP_ORDERED_AM));
	send_behind_trap(client, server, trap, sends);
	sends[2] = post_am(client, .tag = ID, .size = LARGE);
	ASSERT_TRUE(transfer_works(client, server, MEDIUM));
	settle(client, server);
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_AM));

	fill_trap(trap, sends[0]->args.seed);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		ASSERT_TRUE(am_delivered(sends[i], server));
}

TEST_F(apart, ordered_messages_go_on_once_the_one_that_they_wait_for_has_failed)
{
	struct trap trap = set_trap(PAGE);
	struct op *sends[2];

	join(&self->client, &self->server, EP_ATTR(.flags = XCOMM_EP_ORDERED_AM));
	send_behind_trap(&self->client, &self->server, trap, sends);
	ASSERT_EQ(0, mprotect(trap.buf, trap.size, PROT_NONE));
	ASSERT_EQ(0, close(trap.fd));
	EXPECT_EQ(-EFAULT, finish(sends[0]));
	EXPECT_TRUE(am_delivered(sends[1], &self->server));
}

TEST_HARNESS_MAIN
