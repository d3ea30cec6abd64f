// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions that pin nothing, and that their owner's kernel serves. */
#include "support/fixture.h"
#include "support/rma.h"
#include "support/shown.h"
#include "support/trap.h"

static int try_on_demand(struct side *side, void *addr, size_t size, struct xcomm_region *region)
{
	return xcomm_region_create(
		side->context,
		REGION_ATTR(.flags = XCOMM_REGION_ON_DEMAND | (addr ? 0 : XCOMM_REGION_ALLOCATE),
			    .access = XCOMM_ACCESS_ALL, .addr = addr, .length = size),
		region);
}

/* Without an address, the library allocates it. */
static struct xcomm_region on_demand(struct side *side, void *addr, size_t size)
{
	struct xcomm_region region;

	CHECK_EQ(0, try_on_demand(side, addr, size, &region));
	return region;
}

static bool is_mapped(void *addr)
{
	return !msync(addr, PAGE, MS_ASYNC);
}

TEST_F(pair, serves_every_access_and_pins_nothing_in_between)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region =
		on_demand(server, map_pages(HUGE + 3, PROT_READ | PROT_WRITE) + 3, HUGE);
	struct op *add = post_atomic(client, .key = region.key, .offset = 5, .operand = 7);

	ASSERT_EQ(0, finish(add));
	EXPECT_EQ(7, *(uint64_t *)(region.addr + 5));
	EXPECT_EQ(-EDOM, finish(post_atomic(client, .key = region.key)));
	for_each_size(size)
		ASSERT_TRUE(access_works(client, &region, size));
	EXPECT_EQ(-ERANGE, finish(post_get(client, .key = region.key, .offset = HUGE, .size = 1)));
	WAIT_UNTIL(!usage(XCOMM_A_USAGE_PINNED_BYTES));
	the_one(listed("regions"), "on_demand=true");
	EXPECT_NE(NULL, strstr(output_of("show regions"), "host,on_demand"));
}

TEST_F(pair, is_a_buffer_for_its_owner)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region from = on_demand(client, NULL, 2 * LARGE),
			    to = on_demand(server, NULL, LARGE);
	static const struct {
		size_t size;
		uint32_t flags;
	} sends[] = { { SMALL, 0 }, { SMALL, XCOMM_INJECT }, { LARGE, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		size_t size = sends[i].size;
		struct op *send;

		fill_pattern(from.addr + 9, size, 1 + i);
		send = post_send(client, .slice = { from.handle, 9 }, .buf = from.addr + 9,
				 .size = size, .flags = sends[i].flags);
		ASSERT_EQ(0, finish(post_recv(server, .slice = { to.handle }, .buf = to.addr,
					      .size = size)));
		EXPECT_EQ(0, finish(send));
		EXPECT_TRUE(has_pattern(to.addr, size, 1 + i));
	}
}

TEST_F(pair, access_waits_for_a_missing_page_and_holds_up_no_other)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *(*starts[])(struct op *) = { start_put, start_get, start_atomic };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		struct trap trap = set_trap(PAGE);
		struct op_args args = { .key = on_demand(server, trap.buf, PAGE).key,
					.size = 8,
					.seed = 2,
					.flags = i ? 0 : XCOMM_ACK };
		struct op *op = starts[i](new_op(client, HERE, args));

		name_case("access %zu", i);
		await_fault(trap);
		ASSERT_TRUE(transfer_works(client, server, SMALL));
		settle(client, server);
		EXPECT_TRUE(is_pending(op));
		fill_trap(trap, 1);
		ASSERT_EQ(0, finish(op));
		EXPECT_TRUE(has_pattern(trap.buf, 8, i ? 1 : 2));
	}
}

TEST_F(pair, accesses_that_wait_for_a_page_end_with_their_endpoint)
{
	struct side *client = &self->client, *server = &self->server;
	struct trap first = set_trap(PAGE), second = set_trap(PAGE);
	struct op *put = post_put(client, .key = on_demand(server, first.buf, PAGE).key,
				  .size = SMALL, .flags = XCOMM_ACK);
	struct op *atomic = post_atomic(client, .key = on_demand(server, second.buf, PAGE).key);

	await_fault(first);
	await_fault(second);
	ASSERT_EQ(0, finish(post_close(server, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECONNRESET, finish(put));
	EXPECT_EQ(-ECONNRESET, finish(atomic));
}

TEST_F(pair, access_to_memory_that_has_gone_fails_alone)
{
	struct side *client = &self->client, *server = &self->server;
	char *buf = map_pages(LARGE, PROT_READ | PROT_WRITE);
	uint64_t key = on_demand(server, buf, LARGE).key;

	ASSERT_EQ(0, mprotect(buf, LARGE, PROT_NONE));
	for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
		EXPECT_EQ(-EREMOTEIO,
			  finish(post_put(client, .key = key, .size = size, .flags = XCOMM_ACK)));
		EXPECT_EQ(-EREMOTEIO, finish(post_get(client, .key = key, .size = size)));
	}
	EXPECT_EQ(-EREMOTEIO, finish(post_atomic(client, .key = key)));
	EXPECT_TRUE(transfer_works(client, server, SMALL));
}

TEST_F(guest, needs_memory_with_its_rights_and_one_kind)
{
	struct side *side = &self->client;
	char *buf = map_pages(3 * PAGE, PROT_READ | PROT_WRITE);
	struct xcomm_region region;

	side_open(side, "local", NULL);
	EXPECT_EQ(-EFAULT, try_on_demand(side, map_pages(PAGE, PROT_READ), PAGE, &region));
	ASSERT_EQ(0, munmap(buf + PAGE, PAGE));
	EXPECT_EQ(-EFAULT, try_on_demand(side, buf, 3 * PAGE, &region));
	EXPECT_EQ(-EINVAL, xcomm_region_create(side->context,
					       REGION_ATTR(.flags = XCOMM_REGION_ON_DEMAND |
								    XCOMM_REGION_PINNED,
							   .addr = buf),
					       &region));
}

TEST_F(guest, allocated_memory_stays_until_the_close_has_completed)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region, copy, quiet, abandoned;
	struct op *recv, *close;

	join_locally(client, server);
	region = on_demand(server, NULL, SMALL);
	copy = region;
	recv = post_recv(server, .slice = { region.handle }, .buf = region.addr, .size = SMALL);
	close = post_region_close(server, &region);
	EXPECT_EQ(-EBADF, finish(post_region_close(server, &copy)));
	EXPECT_TRUE(is_mapped(region.addr));
	post_send(client, .size = SMALL);
	EXPECT_EQ(0, finish(recv));
	EXPECT_EQ(0, finish(close));
	EXPECT_FALSE(is_mapped(region.addr));

	/* A completion for the quiet one would fail the test. */
	quiet = on_demand(server, NULL, SMALL);
	ASSERT_EQ(0, xcomm_region_close(server->worker, &quiet, 0, XCOMM_QUIET));
	WAIT_UNTIL(!collect(server, 0) && !is_mapped(quiet.addr));

	abandoned = on_demand(server, NULL, SMALL);
	post_region_close(server, &abandoned);
	reopen(server, NULL);
	EXPECT_TRUE(is_mapped(abandoned.addr));
}

TEST_HARNESS_MAIN
