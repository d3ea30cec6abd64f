// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts, gets and atomics within one host, which need nothing of their target. */
#include <stdatomic.h>

#include "support/direct.h"
#include "support/fixture.h"
#include "support/ioctls.h"
#include "support/rma.h"
#include "support/trap.h"

#define READ XCOMM_ACCESS_REMOTE_READ
#define WRITE XCOMM_ACCESS_REMOTE_WRITE
#define ATOMIC XCOMM_ACCESS_REMOTE_ATOMIC

static struct xcomm_region allocate(struct side *side, size_t size, uint32_t access)
{
	struct xcomm_region region;

	CHECK_EQ(0, xcomm_region_create(side->context,
					REGION_ATTR(.flags = XCOMM_REGION_ALLOCATE,
						    .access = access, .length = size),
					&region));
	return region;
}

static bool get_works(struct side *side, const struct xcomm_region *region)
{
	return !finish(post_get(side, .key = region->key, .size = TINY));
}

static int try_map(struct side *side, uint64_t key, char **addr)
{
	size_t length;

	return xcomm_region_map(side->worker, side->ep, key, (void **)addr, &length);
}

static bool atomics_work(struct side *side, const struct xcomm_region *region, size_t size)
{
	static const struct {
		enum xcomm_atomic_op op;
		uint64_t operand, expected, old;
	} steps[] = {
		{ XCOMM_ATOMIC_ADD, 5, 0, 7 },		{ XCOMM_ATOMIC_AND, 6, 0, 12 },
		{ XCOMM_ATOMIC_OR, 5, 0, 4 },		{ XCOMM_ATOMIC_XOR, 3, 0, 5 },
		{ XCOMM_ATOMIC_COMPARE_SWAP, 9, 1, 6 }, { XCOMM_ATOMIC_COMPARE_SWAP, 9, 6, 6 },
		{ XCOMM_ATOMIC_SWAP, 7, 0, 9 },
	};
	bool works = true;

	if (size == sizeof(uint64_t))
		((uint64_t *)region->addr)[1] = 7;
	else
		((uint32_t *)region->addr)[1] = 7;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct op *op = post_atomic(side, .key = region->key, .offset = size, .size = size,
					    .atomic = steps[i].op, .operand = steps[i].operand,
					    .expected = steps[i].expected);

		works &= !finish(op) && op->result.imm == steps[i].old &&
			 op->result.handle == side->ep;
	}
	return works;
}

TEST_F(guest, allocated_region_is_reached_without_a_system_call)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;

	join_directly(client, server);
	region = allocate(server, LARGE, XCOMM_ACCESS_ALL);
	AWAIT_NO_SYSTEM_CALL(access_works(client, &region, TINY));
	AWAIT_NO_SYSTEM_CALL(access_works(client, &region, SMALL));
	ASSERT_TRUE(access_works(client, &region, LARGE));
	AWAIT_NO_SYSTEM_CALL(atomics_work(client, &region, sizeof(uint32_t)));
	AWAIT_NO_SYSTEM_CALL(atomics_work(client, &region, sizeof(uint64_t)));
	AWAIT_NO_SYSTEM_CALL(!finish(post_flush(client)) && !finish(post_fence(client)) &&
			     !finish(post_flush_all(client)));
}

TEST_F(guest, mapping_allows_only_what_the_key_does_and_a_flush_still_fails)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region readable, writable;
	char *addr;

	join_directly(client, server);
	readable = allocate(server, SMALL, READ | ATOMIC);
	writable = allocate(server, SMALL, READ | WRITE);
	AWAIT_NO_SYSTEM_CALL(get_works(client, &readable) && get_works(client, &writable));
	EXPECT_EQ(0, finish(post_atomic(client, .key = readable.key)));
	EXPECT_EQ(-EACCES, finish(post_put(client, .key = readable.key, .size = TINY)));
	EXPECT_EQ(-EACCES, finish(post_flush(client)));
	EXPECT_EQ(-EACCES, finish(post_atomic(client, .key = writable.key)));
	EXPECT_EQ(-EACCES, finish(post_flush_all(client)));
	EXPECT_EQ(-ERANGE,
		  finish(post_put(client, .key = writable.key, .offset = SMALL - 1, .size = 2)));
	EXPECT_EQ(-ERANGE, finish(post_flush(client)));

	ASSERT_EQ(0, try_map(client, readable.key, &addr));
	EXPECT_EQ(-1, mprotect(addr, PAGE, PROT_READ | PROT_WRITE));
	EXPECT_EQ(MAP_FAILED, mremap(addr, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
	EXPECT_EQ(0, munmap(addr, SMALL));
	EXPECT_EQ(-EACCES, try_map(client, allocate(server, SMALL, WRITE).key, &addr));
	EXPECT_EQ(-EMEDIUMTYPE, try_map(client, blank_region(server, SMALL).key, &addr));
	EXPECT_EQ(-ENOKEY, try_map(client, ~writable.key, &addr));
}

static void close_region(struct side *client, struct side *server, struct xcomm_region *region)
{
	CHECK_EQ(0, xcomm_region_destroy(server->context, region));
	CHECK_EQ(-EKEYREVOKED, finish(post_atomic(client, .key = region->key)));
}

static void close_target(struct side *client, struct side *server, struct xcomm_region *region)
{
	CHECK_EQ(0, finish(post_close(server)));
	CHECK_EQ(-ESHUTDOWN, finish(post_put(client, .key = region->key, .size = TINY)));
}

static void close_initiator(struct side *client, struct side *server, struct xcomm_region *region)
{
	(void)server;
	post_close(client);
	CHECK_EQ(-EBADF, finish(post_put(client, .key = region->key, .size = TINY)));
}

TEST_F(guest, closing_takes_the_mapping_back_and_crashes_nobody)
{
	void (*const closes[])(struct side *, struct side *,
			       struct xcomm_region *) = { close_region, close_target,
							  close_initiator };
	struct side *client = &self->client, *server = &self->server;

	join_directly(client, server);
	for (size_t i = 0; i < ARRAY_SIZE(closes); i++) {
		struct xcomm_region region = allocate(server, LARGE, XCOMM_ACCESS_ALL), other;
		struct op *get;
		size_t length;
		char *addr;

		name_case("close %zu", i);
		join(client, server, NULL);
		AWAIT_NO_SYSTEM_CALL(access_works(client, &region, TINY));
		ASSERT_EQ(0, xcomm_region_map(client->worker, client->ep, region.key,
					      (void **)&addr, &length));
		ASSERT_EQ(LARGE, length);
		fill_pattern(addr, LARGE, 1);
		ASSERT_TRUE(has_pattern(region.addr, LARGE, 1));
		/* Nothing can pin the pages through it, and so keep them. */
		EXPECT_EQ(-EFAULT, xcomm_region_create(client->context,
						       REGION_ATTR(.flags = XCOMM_REGION_PINNED,
								   .addr = addr, .length = LARGE),
						       &other));

		closes[i](client, server, &region);
		get = post_get(client, .key = region.key, .size = TINY);
		EXPECT_NE(0, finish(get));
		EXPECT_TRUE(is_blank(get->args.buf, TINY));
		EXPECT_EQ(0xff, (uint8_t)addr[LARGE / 2]);
		memset(addr, 0, LARGE);
		if (closes[i] != close_region)
			CHECK(has_pattern(region.addr, LARGE, 1));
		ASSERT_EQ(0, munmap(addr, length));
	}
}

struct additions {
	uint64_t key;
	atomic_ulong succeeded;
};

static void add_until_refused(const struct job *job)
{
	struct additions *additions = job->extra;
	struct xcomm_completion done;
	struct side side;

	connect_directly(&side, job);
	do {
		CHECK_EQ(0, xcomm_atomic(side.worker, side.ep, XCOMM_ATOMIC_ADD, sizeof(uint64_t),
					 1, 0, additions->key, 0, 0, 0));
		CHECK_EQ(1, xcomm_spin(side.worker, &done, 1, 10000 * MS));
		additions->succeeded += !done.status;
	} while (!done.status);
	CHECK_EQ(-EKEYREVOKED, done.status);
}

TEST_F(guest, atomic_that_races_with_a_close_fails_only_if_it_changed_nothing)
{
	struct additions *additions = map_shared(PAGE);
	struct side *server = &self->server;

	side_open(server, "local", DIRECT);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (uint64_t round = 0; round < scaled(20, 4); round++) {
		volatile uint64_t *word = (uint64_t *)map_pages(PAGE, PROT_READ | PROT_WRITE);
		struct xcomm_region region = register_memory(
			server, (void *)word, PAGE, XCOMM_ACCESS_ALL | XCOMM_ACCESS_REMOTE_MAP);
		pid_t child;

		*additions = (struct additions){ .key = region.key };
		child = spawn(add_until_refused, .address = server->address, .extra = additions);
		accept_directly(server);
		WAIT_UNTIL(*word > 1000);
		ASSERT_EQ(0, xcomm_region_destroy(server->context, &region));
		ASSERT_EQ(0, await_exit(child));
		ASSERT_EQ(additions->succeeded, *word);
	}
}

TEST_F(guest, access_through_the_mapping_waits_behind_a_fence)
{
	struct side *client = &self->client, *server = &self->server;
	struct trap trap = set_trap(PAGE);
	struct xcomm_region region;
	struct op *first, *second;

	join_directly(client, server);
	region = allocate(server, PAGE, XCOMM_ACCESS_ALL);
	AWAIT_NO_SYSTEM_CALL(access_works(client, &region, TINY));
	first = plain_op(client);
	ASSERT_EQ(0, xcomm_putv(client->worker, client->ep, &(struct iovec){ trap.buf, PAGE }, 1,
				region.key, &(struct xcomm_range){ 0, PAGE }, 1, op_id(first), 0));
	await_fault(trap);
	post_fence(client);
	second = post_put(client, .key = region.key, .size = PAGE);
	EXPECT_TRUE(is_pending(second));
	fill_trap(trap, 1);
	ASSERT_EQ(0, finish(first));
	ASSERT_EQ(0, finish(post_flush(client)));
	EXPECT_TRUE(has_pattern(region.addr, PAGE, second->args.seed));
}

TEST_F(guest, region_on_demand_needs_its_owner_only_for_missing_pages)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;
	uint64_t served;

	join_locally(client, server);
	ASSERT_EQ(0,
		  xcomm_region_create(
			  server->context,
			  REGION_ATTR(.flags = XCOMM_REGION_ON_DEMAND, .access = XCOMM_ACCESS_ALL,
				      .length = HUGE,
				      .addr = map_pages(HUGE + PAGE, PROT_READ | PROT_WRITE) + 8),
			  &region));
	served = counter("local", XCOMM_A_COUNTERS_ACCESSES_SERVED);
	ASSERT_TRUE(access_works(client, &region, HUGE));
	EXPECT_GT(counter("local", XCOMM_A_COUNTERS_ACCESSES_SERVED), served);
	/* Another thread may hold the owner's mmap lock for a moment. */
	WAIT_UNTIL((served = counter("local", XCOMM_A_COUNTERS_ACCESSES_SERVED),
		    access_works(client, &region, HUGE) &&
			    !finish(post_atomic(client, .key = region.key)) &&
			    counter("local", XCOMM_A_COUNTERS_ACCESSES_SERVED) == served));
}

TEST_F(guest, endpoint_has_at_most_eight_mappings_of_a_region)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;
	char *addr, *last;

	join_locally(client, server);
	region = allocate(server, PAGE, READ);
	for (int i = 0; i < 8; i++)
		ASSERT_EQ(0, try_map(client, region.key, &last));
	EXPECT_EQ(-EMLINK, try_map(client, region.key, &addr));
	EXPECT_EQ(0, try_map(client, allocate(server, PAGE, READ).key, &addr));
	ASSERT_EQ(0, munmap(last, PAGE));
	EXPECT_EQ(0, try_map(client, region.key, &addr));
}

TEST_F(guest, program_whose_ring_never_empties_still_takes_connections)
{
	struct side *client = &self->client, *server = &self->server, third;
	struct xcomm_completion done;
	int64_t limit = deadline();
	uint64_t key;

	join_directly(client, server);
	key = blank_region(server, TINY).key;
	start_listening(client, XCOMM_LISTEN_ACCEPT, NULL);
	side_open(&third, "local", NULL);
	ASSERT_EQ(0, xcomm_poll(client->worker, &done, 1));
	for (int i = 0; i < 16; i++)
		ASSERT_EQ(0, xcomm_put(client->worker, client->ep, &key, 1, key, 0, 0, 0));
	start_connecting(&third, client->address, NULL);
	do {
		ASSERT_LT(0, ms_until(limit));
		ASSERT_EQ(0, xcomm_put(client->worker, client->ep, &key, 1, key, 0, 0, 0));
		ASSERT_EQ(1, xcomm_poll(client->worker, &done, 1));
	} while (!xcomm_poll(third.worker, &done, 1));
	EXPECT_EQ(XCOMM_KIND_CONNECTED, done.kind);
	EXPECT_EQ(0, done.status);
	side_close(&third);
}

TEST_F(guest, mapping_is_no_way_to_guess_keys)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;
	char *addr;

	join_locally(client, server);
	region = allocate(server, PAGE, XCOMM_ACCESS_ALL);
	for (uint64_t guess = 1; guess <= 16; guess++)
		ASSERT_EQ(-ENOKEY, try_map(client, region.key ^ guess << 32, &addr));
	EXPECT_EQ(-ENOKEY, try_map(client, region.key, &addr));
}

TEST_F(pair, only_an_endpoint_within_the_host_maps)
{
	struct xcomm_region region = allocate(&self->server, PAGE, XCOMM_ACCESS_ALL);
	char *addr;

	EXPECT_EQ(variant->id == XCOMM_TRANSPORT_LOCAL ? 0 : -EREMOTE,
		  try_map(&self->client, region.key, &addr));
	self->client.ep = self->server.ep;
	EXPECT_EQ(-EBADF, try_map(&self->client, region.key, &addr));
}

TEST_HARNESS_MAIN
