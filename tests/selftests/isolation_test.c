// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What belongs to one context is of no use to another, and the kernel's memory stays inside. */
#include "support/am.h"
#include "support/fixture.h"
#include "support/leak.h"
#include "support/netlink.h"
#include "support/rma.h"
#include "support/stream.h"

#define AM_ID 3

TEST_F(guest, another_contexts_endpoint_message_and_operation_are_out_of_reach)
{
	struct side *owner = &self->server, *stranger = &self->client;
	struct op *send, *recv;
	xcomm_handle message;

	join_locally(stranger, owner);
	send = post_send(stranger, .tag = 1, .size = SMALL);
	message = claim(owner, 1);
	recv = post_recv(owner, .tag = 2, .size = SMALL);

	EXPECT_EQ(-EBADF, finish(post_msg_recv(stranger, .handle = message, .size = SMALL)));
	EXPECT_EQ(-EBADF, finish(post_discard(stranger, .handle = message)));
	EXPECT_EQ(-EBADF, finish(post_send(stranger, .handle = owner->ep)));
	EXPECT_EQ(-EBADF, finish(post_recv(stranger, .handle = owner->ep)));
	EXPECT_EQ(-EBADF, finish(post_stream_recv(stranger, .handle = owner->ep, .size = TINY)));
	EXPECT_EQ(-EBADF, finish(post_close(stranger, .handle = owner->ep, .flags = XCOMM_FORCE)));
	EXPECT_EQ(0, xcomm_cancel(stranger->worker, op_id(recv)));

	EXPECT_TRUE(delivered(send, post_msg_recv(owner, .handle = message, .size = SMALL)));
	EXPECT_TRUE(delivered(post_send(stranger, .tag = 2, .size = SMALL), recv));
}

TEST_F(guest, another_contexts_connection_request_cannot_be_answered)
{
	struct side *owner = &self->server, *stranger = &self->client;
	struct xcomm_info info = { .size = sizeof(info) };
	xcomm_handle request, unused;

	side_open(owner, "local", NULL);
	side_open(stranger, "local", NULL);
	start_listening(owner, XCOMM_LISTEN_ASK, NULL);
	start_connecting(stranger, owner->address, NULL);
	request = await_event(owner, XCOMM_KIND_REQUEST).handle;

	EXPECT_EQ(-EBADF, xcomm_accept(stranger->worker, request, NULL, &unused));
	EXPECT_EQ(-EBADF, xcomm_reject(stranger->worker, request));
	EXPECT_EQ(-EBADF, xcomm_query(stranger->worker, request, &info));
	EXPECT_EQ(-EBADF, xcomm_listener_close(stranger->worker, owner->listener));

	ASSERT_EQ(0, xcomm_accept(owner->worker, request, NULL, &owner->ep));
	EXPECT_EQ(0, connect_status(stranger));
}

/* Each context's first region has the same index, so only the rest of a handle or key differs. */
TEST_F(pair, another_contexts_pinned_pages_are_reached_by_neither_handle_nor_key)
{
	struct side *client = &self->client, *server = &self->server, third;
	struct xcomm_region own = blank_region(client, LARGE), near = blank_region(server, LARGE);
	struct xcomm_region far;

	side_open(&third, variant->transport, NULL);
	far = blank_region(&third, LARGE);
	ASSERT_EQ(near.key & 0xffffff, far.key & 0xffffff); /* the same index */

	EXPECT_EQ(-EBADF, finish(post_send(client, .slice = { far.handle }, .size = TINY)));
	EXPECT_EQ(-EBADF, finish(post_recv(client, .slice = { near.handle }, .size = TINY)));
	EXPECT_EQ(-EBADF, finish(post_region_close(client, &near)));
	EXPECT_EQ(-EBADF, xcomm_region_destroy(client->context, &far));
	for_each_size(size) {
		EXPECT_EQ(-ENOKEY, finish(post_put(client, .key = far.key, .size = size,
						   .flags = XCOMM_ACK)));
		EXPECT_EQ(-ENOKEY, finish(post_get(client, .key = own.key, .size = size)));
	}
	EXPECT_EQ(-ENOKEY, finish(post_atomic(client, .key = far.key, .operand = 1)));

	EXPECT_TRUE(region_is_blank(&own) && region_is_blank(&near) && region_is_blank(&far));
	EXPECT_TRUE(access_works(client, &near, LARGE));
	side_close(&third);
}

static void check_dumps(void)
{
	static const int dumps[] = { XCOMM_CMD_GET_DEVICES,   XCOMM_CMD_GET_WORKERS,
				     XCOMM_CMD_GET_LISTENERS, XCOMM_CMD_GET_ENDPOINTS,
				     XCOMM_CMD_GET_REGIONS,   XCOMM_CMD_GET_REQUESTS };
	struct asker *asker = open_asker();

	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++) {
		name_case("dump %d", dumps[i]);
		start_dump(asker, dumps[i]);
		CHECK(visit_page(asker, NULL, NULL));
		check_for_leaks(asker->bytes, asker->length);
		while (!asker->ended)
			read_page(asker);
	}
	close_asker(asker);
}

static void check_descriptions(struct side *side)
{
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };
	struct xcomm_info info = query(side, side->ep);
	struct xcomm_address address;

	check_for_leaks(&info, sizeof(info));
	CHECK_EQ(0, xcomm_worker_address(side->worker, 0, NULL, &address));
	check_for_leaks(&address, sizeof(address));
	CHECK_EQ(0, xcomm_memory_domain(side->context, 0, -1, &domain));
	check_for_leaks(&domain, sizeof(domain));
	for (struct event *event = side->events; event; event = event->next)
		check_for_leaks(&event->completion, sizeof(event->completion));
}

TEST_F(pair, nothing_that_a_program_can_read_has_a_kernel_address_or_unwritten_memory)
{
	struct side *client = &self->client, *server = &self->server;
	const struct xcomm_am *am;

	blank_region(server, SMALL);
	post_recv(server);
	set_handler(server, AM_ID);
	post_am(client, .tag = AM_ID, .header_size = 1, .size = 1);
	am = await_am(server);
	check_for_leaks(am, KIB);
	check_descriptions(client);
	check_descriptions(server);
	check_dumps();
}

TEST_HARNESS_MAIN
