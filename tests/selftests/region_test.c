// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory domains, and regions: registering, accounting, slices and deregistering. */
#include <pthread.h>
#include <sys/resource.h>

#include "support/am.h"
#include "support/fixture.h"
#include "support/rma.h"
#include "support/slices.h"
#include "support/stream.h"
#include "support/trap.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

static struct xcomm_memory_domain domain_at(struct side *side, unsigned int index)
{
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };

	CHECK_EQ(0, xcomm_memory_domain(side->context, index, -1, &domain));
	return domain;
}

TEST_F(guest, memory_domains_are_listed_with_their_capabilities_and_limits)
{
	struct xcomm_memory_domain beyond = { .size = sizeof(beyond), .flags = 99 };
	unsigned int seen = 0;

	side_open(&self->client, "tcp,rdma,local", NULL);
	for (unsigned int i = 0; i < 3; i++) {
		struct xcomm_memory_domain domain = domain_at(&self->client, i);
		bool rdma = domain.transport == XCOMM_TRANSPORT_RDMA;

		seen |= 1 << domain.transport;
		EXPECT_EQ(domain.transport == XCOMM_TRANSPORT_TCP ? 0 : XCOMM_DOMAIN_ONE_SIDED,
			  domain.flags);
		EXPECT_STREQ(rdma ? rdma_device(0) : "", domain.device);
		EXPECT_EQ(1 << XCOMM_MEMORY_HOST | 1 << XCOMM_MEMORY_DMABUF, domain.memory_types);
		EXPECT_EQ(XCOMM_ACCESS_ALL, domain.access);
		EXPECT_LE(1024 * MIB, domain.max_region_size);
		EXPECT_LT(0, domain.max_regions);
		EXPECT_EQ(~0ULL, domain.max_locked);
	}
	EXPECT_EQ(1 << XCOMM_TRANSPORT_LOCAL | 1 << XCOMM_TRANSPORT_RDMA | 1 << XCOMM_TRANSPORT_TCP,
		  seen);
	EXPECT_EQ(-ENOENT, xcomm_memory_domain(self->client.context, 3, -1, &beyond));

	side_open(&self->server, "tcp", NULL);
	EXPECT_EQ(XCOMM_TRANSPORT_TCP, domain_at(&self->server, 0).transport);
	EXPECT_EQ(-ENOENT, xcomm_memory_domain(self->server.context, 1, -1, &beyond));
	EXPECT_EQ(99, beyond.flags);
}

static struct xcomm_region allocate(struct side *side, size_t size, size_t alignment)
{
	struct xcomm_region_attr *attr = REGION_ATTR(.flags = XCOMM_REGION_ALLOCATE, .length = size,
						     .alignment = alignment,
						     .access = XCOMM_ACCESS_ALL);
	struct xcomm_region region;

	CHECK_EQ(0, xcomm_region_create(side->context, attr, &region));
	return region;
}

/* Uses a region, which must be the only one, and destroys it. */
static void check_region(struct side *peer, struct side *owner, struct xcomm_region region)
{
	size_t pages = ((uintptr_t)region.addr % PAGE + region.length + PAGE - 1) / PAGE;

	CHECK_EQ(1, usage(XCOMM_A_USAGE_REGIONS));
	CHECK_EQ(pages * PAGE, usage(XCOMM_A_USAGE_PINNED_BYTES));
	CHECK(access_works(peer, &region, region.length));
	CHECK_EQ(-ERANGE, finish(post_get(peer, .key = region.key, .size = region.length + 1)));
	CHECK_EQ(0, xcomm_region_destroy(owner->context, &region));
	CHECK_EQ(-EBADF, xcomm_region_destroy(owner->context, &region));
	WAIT_UNTIL(!usage(XCOMM_A_USAGE_PINNED_BYTES) && !usage(XCOMM_A_USAGE_REGIONS));
}

TEST_F(pair, allocated_memory_is_unmapped_once_though_its_close_fails)
{
	struct side *server = &self->server;
	struct xcomm_region region = allocate(server, PAGE, 0);
	struct op *close = plain_op(server);
	char *successor;

	ASSERT_EQ(0, xcomm_region_close(server->worker, &region, op_id(close), XCOMM_SYNC));
	successor = mmap(region.addr, PAGE, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	ASSERT_EQ(region.addr, successor);
	ASSERT_EQ(-EOPNOTSUPP, finish(close));
	ASSERT_EQ(0, xcomm_region_destroy(server->context, &region));
	EXPECT_EQ(0, msync(successor, PAGE, MS_ASYNC));
}

TEST_F(pair, memory_is_registered_or_allocated_at_any_alignment_and_counted)
{
	const size_t shapes[][2] = { { 0, PAGE }, { PAGE - 1, 1 }, { PAGE - 1, 2 }, { 3, LARGE } };
	const size_t alignments[] = { 0, 8, 2 * MIB };
	struct side *client = &self->client, *server = &self->server;
	char *pages = map_pages(2 * LARGE, READ_WRITE);

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		name_case("%zu bytes at %zu", shapes[i][1], shapes[i][0]);
		check_region(client, server,
			     register_memory(server, pages + shapes[i][0], shapes[i][1],
					     XCOMM_ACCESS_ALL));
	}
	name_case("an empty region");
	check_region(client, server, register_memory(server, NULL, 0, XCOMM_ACCESS_ALL));
	for (size_t i = 0; i < ARRAY_SIZE(alignments); i++) {
		struct xcomm_region region = allocate(server, MEDIUM, alignments[i]);

		name_case("allocated with an alignment of %zu", alignments[i]);
		ASSERT_EQ(0, (uintptr_t)region.addr % (alignments[i] ?: PAGE));
		ASSERT_EQ(0, memcmp(region.addr, map_pages(MEDIUM, PROT_READ), MEDIUM));
		check_region(client, server, region);
		ASSERT_EQ(-1, msync(region.addr, PAGE, MS_ASYNC));
	}
}

TEST_F(apart, bad_registration_names_its_cause_and_leaves_nothing)
{
	char *pages = map_pages(3 * PAGE, READ_WRITE), *read_only = map_pages(PAGE, PROT_READ);
	struct side *side = &self->client;
	const uint64_t too_long = domain_at(side, 0).max_region_size + 1;
	const struct {
		int status;
		struct xcomm_region_attr *attr;
	} cases[] = {
		{ -EFAULT, REGION_ATTR(.length = 1) },
		{ -EFAULT, REGION_ATTR(.addr = pages, .length = 2 * PAGE + 1) },
		{ -EFAULT, REGION_ATTR(.addr = (void *)0xffff800000000000, .length = 1) },
		{ -EFAULT, REGION_ATTR(.addr = (void *)-PAGE, .length = 2 * PAGE) },
		{ -EFAULT,
		  REGION_ATTR(.addr = read_only, .length = 1, .access = XCOMM_ACCESS_LOCAL_WRITE) },
		{ -EFAULT, REGION_ATTR(.addr = read_only, .length = 1,
				       .access = XCOMM_ACCESS_REMOTE_WRITE) },
		{ -EFAULT, REGION_ATTR(.addr = read_only, .length = 1,
				       .access = XCOMM_ACCESS_REMOTE_ATOMIC) },
		{ -E2BIG, REGION_ATTR(.addr = pages, .length = too_long) },
		{ -EOPNOTSUPP, REGION_ATTR(.addr = pages, .length = 1, .access = 1 << 20) },
		{ -EOPNOTSUPP, REGION_ATTR(.addr = pages, .length = 1, .flags = 1 << 20) },
		{ -EOPNOTSUPP, REGION_ATTR(.addr = pages, .length = 1, .type = 2) },
		{ -EINVAL, REGION_ATTR(.addr = pages, .length = 1, .fd = 1) },
		{ -EINVAL, REGION_ATTR(.addr = pages, .flags = XCOMM_REGION_ALLOCATE) },
		{ -EINVAL, REGION_ATTR(.alignment = 3, .flags = XCOMM_REGION_ALLOCATE) },
	};

	ASSERT_EQ(0, mprotect(pages + 2 * PAGE, PAGE, PROT_NONE));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct xcomm_region region = { .key = 99 };

		name_case("case %zu", i);
		CHECK_EQ(cases[i].status,
			 xcomm_region_create(side->context, cases[i].attr, &region));
		CHECK_EQ(99, region.key);
	}
	EXPECT_EQ(0, usage(XCOMM_A_USAGE_REGIONS));
	EXPECT_EQ(0, usage(XCOMM_A_USAGE_PINNED_BYTES));
	register_memory(side, read_only, PAGE, XCOMM_ACCESS_REMOTE_READ);
}

TEST_F(guest, region_attributes_may_be_longer_if_their_tail_is_zero)
{
	const size_t largest = 4096;
	char *bytes = map_pages(2 * largest, READ_WRITE);
	struct xcomm_region_attr *attr = (void *)bytes;
	struct xcomm_region region;

	side_open(&self->client, "local", NULL);
	attr->size = sizeof(*attr) - 1;
	EXPECT_EQ(-EINVAL, xcomm_region_create(self->client.context, attr, &region));
	attr->size = largest + 1;
	EXPECT_EQ(-E2BIG, xcomm_region_create(self->client.context, attr, &region));
	attr->size = largest;
	EXPECT_EQ(0, xcomm_region_create(self->client.context, attr, &region));
	attr->__reserved = 1;
	EXPECT_EQ(-EINVAL, xcomm_region_create(self->client.context, attr, &region));
	bytes[largest - 1] = 1;
	EXPECT_EQ(-E2BIG, xcomm_region_create(self->client.context, attr, &region));
}

static int try_register(struct side *side, void *buf, size_t size)
{
	struct xcomm_region region;

	return xcomm_region_create(
		side->context,
		REGION_ATTR(.flags = XCOMM_REGION_PINNED, .addr = buf, .length = size), &region);
}

static void register_up_to_the_limit(const struct job *job)
{
	char *pages = map_pages(job->size + PAGE, READ_WRITE);
	struct xcomm_region region, large;
	struct side first, second;

	become_user(ORDINARY_USER);
	CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ job->size, job->size }));
	side_open(&first, job->transport, NULL);
	side_open(&second, job->transport, NULL);
	join(&first, &second, NULL);
	CHECK_EQ(job->size, domain_at(&first, 0).max_locked);
	CHECK_EQ(-ENOLCK, try_register(&first, pages, job->size + 1));
	region = register_memory(&first, pages, job->size, XCOMM_ACCESS_ALL);
	CHECK_EQ(-ENOLCK, try_register(&second, pages, 1));

	/* With the limit used up, the initiator's own buffers are copied. */
	CHECK(access_works(&second, &region, job->size));
	CHECK(streamed(post_stream_send(&first, .size = LARGE), &second));
	set_handler(&second, 0);
	CHECK(am_delivered(post_am(&first, .size = LARGE), &second));
	large = blank_region(&second, 2 * LARGE);
	CHECK_EQ(XCOMM_REGION_ON_DEMAND, large.flags);
	CHECK(access_works(&first, &large, large.length));

	CHECK_EQ(0, finish(post_region_close(&first, &region)));
	CHECK_EQ(0, try_register(&second, pages, job->size));
}

TEST_F(apart, registration_counts_against_the_limit_on_locked_memory)
{
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(0,
			  await_exit(spawn(register_up_to_the_limit,
					   .transport = variant->transport, .size = i * 64 * KIB)));
		WAIT_UNTIL(usage(XCOMM_A_USAGE_PINNED_BYTES) == 0);
	}
}

#define THREADS 4
#define KEPT 8

struct registrar {
	pthread_t thread;
	struct side *side;
	struct xcomm_region kept[KEPT];
};

static void *register_and_destroy(void *arg)
{
	struct registrar *registrar = arg;

	for (size_t i = 0; i < scaled(10, 3) * KEPT; i++) {
		struct xcomm_region *region = &registrar->kept[i % KEPT];

		if (i >= KEPT)
			CHECK_EQ(0, xcomm_region_destroy(registrar->side->context, region));
		*region = allocate(registrar->side, PAGE, 0);
		fill_pattern(region->addr, SMALL, region->handle);
	}
	return NULL;
}

TEST_F(guest, many_threads_register_at_once)
{
	struct registrar registrars[THREADS];

	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma", NULL);
	join(&self->client, &self->server, NULL);
	for (int i = 0; i < THREADS; i++) {
		registrars[i].side = &self->server;
		ASSERT_EQ(0, pthread_create(&registrars[i].thread, NULL, register_and_destroy,
					    &registrars[i]));
	}
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_join(registrars[i].thread, NULL));
	EXPECT_EQ(THREADS * KEPT * PAGE, usage(XCOMM_A_USAGE_PINNED_BYTES));
	for (int i = 0; i < THREADS * KEPT; i++) {
		const struct xcomm_region *region = &registrars[i / KEPT].kept[i % KEPT];

		ASSERT_TRUE(received(post_get(&self->client, .key = region->key, .size = SMALL),
				     region->handle));
	}
}

TEST_F(guest, memory_registered_beforehand_works_on_the_transport_that_wins)
{
	const char *const transports[] = { "tcp", "rdma", "local" };
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;

	side_open(server, "local,rdma,tcp", NULL);
	region = blank_region(server, LARGE);
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		struct xcomm_ep_attr *attr = EP_ATTR();

		/* siw and tcp cannot share a port. */
		ASSERT_EQ(0, xcomm_parse_transports(transports[i], attr->transports));
		start_listening(server, XCOMM_LISTEN_ACCEPT, attr);
		side_close(client);
		side_open(client, "local,rdma,tcp", NULL);
		join_listener(client, server, NULL);
		ASSERT_EQ(attr->transports[0], query(client, client->ep).transport);
		ASSERT_TRUE(access_works(client, &region, LARGE));
	}
}

TEST_F(apart, slice_of_a_region_serves_every_operation)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region source = blank_region(client, LARGE + 3 * PAGE);
	struct xcomm_region target = blank_region(server, LARGE + 3 * PAGE);

	join(client, server, EP_ATTR(.scheme = XCOMM_SCHEME_GET));
	for_each_size(size)
		check_every_operation(client, &source, server, &target, size);
	name_case("without a copy, or by put");
	join(client, server, EP_ATTR(.scheme = XCOMM_SCHEME_PUT, .zcopy_threshold = XCOMM_ALWAYS));
	check_every_operation(client, &source, server, &target, MEDIUM);
	check_every_operation(client, &source, server, &target, LARGE);
}

TEST_F(pair, bad_slice_fails_alone)
{
	struct op *(*const starts[])(struct op *) = { start_recv, start_stream_recv, start_get,
						      start_send, start_am,	     start_put };
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region mine = blank_region(client, SMALL),
			    theirs = blank_region(server, SMALL);
	struct xcomm_region read_only = register_memory(client, mine.addr, SMALL, 0);
	const struct {
		int status;
		struct xcomm_slice slice;
	} cases[] = {
		{ -ERANGE, { mine.handle, 1 } },      { -ERANGE, { mine.handle, -(uint64_t)8 } },
		{ -EBADF, { theirs.handle, 0 } },     { -EBADF, { client->ep, 0 } },
		{ -EACCES, { read_only.handle, 0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		/* The last case is only for the three that write. */
		for (size_t j = 0; j < ARRAY_SIZE(cases) - (i >= 3); j++) {
			struct op_args args = { .slice = cases[j].slice,
						.size = SMALL,
						.key = theirs.key };

			name_case("operation %zu, case %zu", i, j);
			CHECK_EQ(cases[j].status, finish(starts[i](new_op(client, HERE, args))));
		}
	}
	fill_pattern(mine.addr, SMALL, 1);
	post_send(client, .slice = { read_only.handle, 0 }, .size = SMALL, .seed = 1);
	EXPECT_TRUE(received(post_recv(server, .size = SMALL), 1));
	EXPECT_TRUE(region_is_blank(&theirs));
}

static void overwrite_copy(const struct job *job)
{
	fill_blank(job->extra, job->size);
	stop_self();
	CHECK(is_blank(job->extra, job->size));
}

TEST_F(pair, region_keeps_its_pages_through_a_fork_and_a_remapping)
{
	char *pages = map_pages(LARGE, READ_WRITE);
	struct xcomm_region region = register_memory(&self->server, pages, LARGE, XCOMM_ACCESS_ALL);
	pid_t child = spawn(overwrite_copy, .extra = pages, .size = LARGE);
	struct side *client = &self->client;

	await_stop(child);
	fill_pattern(pages, LARGE, 1);
	EXPECT_TRUE(received(post_get(client, .key = region.key, .size = LARGE), 1));
	EXPECT_TRUE(access_works(client, &region, LARGE));
	resume(child);
	EXPECT_EQ(0, await_exit(child));

	ASSERT_EQ(pages,
		  mmap(pages, LARGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	fill_blank(pages, LARGE);
	region.addr = NULL;
	EXPECT_TRUE(access_works(client, &region, LARGE));
	EXPECT_TRUE(is_blank(pages, LARGE));

	name_case("registered anew");
	region = register_memory(&self->server, pages, LARGE, XCOMM_ACCESS_ALL);
	EXPECT_TRUE(access_works(client, &region, LARGE));
}

TEST_F(pair, close_waits_for_the_operations_that_use_the_region_and_admits_no_more)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = blank_region(server, LARGE);
	struct op *recv, *closing;

	ASSERT_TRUE(access_works(client, &region, SMALL));
	recv = post_recv(server, .slice = { region.handle, 0 }, .buf = region.addr, .size = LARGE);
	closing = post_region_close(server, &region);
	EXPECT_EQ(-EBADF, finish(post_recv(server, .slice = { region.handle, 0 }, .size = 1)));
	EXPECT_EQ(-EBADF, finish(post_region_close(server, &region)));
	EXPECT_EQ(-EKEYREVOKED, finish(post_atomic(client, .key = region.key)));
	EXPECT_TRUE(is_pending(closing));

	ASSERT_TRUE(delivered(post_send(client, .size = LARGE), recv));
	EXPECT_EQ(0, finish(closing));
	EXPECT_EQ(XCOMM_KIND_REGION_CLOSED, closing->result.kind);
	EXPECT_EQ(-EKEYREVOKED, finish(post_get(client, .key = region.key, .size = SMALL)));

	name_case("the context is destroyed before its worker");
	region = blank_region(server, SMALL);
	ASSERT_TRUE(access_works(client, &region, SMALL));
	xcomm_context_destroy(server->context);
	server->context = NULL;
	WAIT_UNTIL(usage(XCOMM_A_USAGE_REGIONS) == 0);
	EXPECT_EQ(-EKEYREVOKED, finish(post_get(client, .key = region.key, .size = SMALL)));
}

/* Gets keys as immediate data, and keeps several puts in flight to each until it is revoked. */
static void put_until_revoked(const struct job *job)
{
	char *bytes = pattern_buffer(job->size, 1);
	struct op *puts[4];
	struct side side;

	connect_as_told(&side, job);
	for (;;) {
		struct op *order = post_recv(&side);
		int status = finish(order);

		while (!status) {
			for (size_t i = 0; i < ARRAY_SIZE(puts); i++)
				puts[i] = post_put(&side, .key = order->result.imm, .buf = bytes,
						   .size = i % 2 ? SMALL : job->size);
			status = finish(post_flush(&side));
		}
		CHECK_EQ(-EKEYREVOKED, status);
		for (size_t i = 0; i < ARRAY_SIZE(puts); i++)
			CHECK(!finish(puts[i]) || puts[i]->result.status == -EKEYREVOKED);
		CHECK_EQ(0, finish(post_send(&side)));
	}
}

TEST_F(apart, no_put_lands_after_another_worker_has_closed_the_region)
{
	struct side *server = &self->server, other = {};
	const size_t size = 2 * LARGE;
	pid_t child;

	ASSERT_EQ(0, xcomm_worker_create(server->context, NULL, &other.worker));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(put_until_revoked, .transport = variant->transport,
		      .address = server->address, .size = size);
	await_accepted(server);
	for (size_t round = 0; round < scaled(6, 2); round++) {
		struct xcomm_region region = blank_region(server, size);

		name_case("round %zu", round);
		ASSERT_EQ(0, finish(post_send(server, .seed = region.key)));
		WAIT_UNTIL(!is_blank(region.addr + round * size / 8, 8));
		ASSERT_EQ(0, round % 2 ? xcomm_region_destroy(server->context, &region) :
					 finish(post_region_close(&other, &region)));
		fill_blank(region.addr, size);
		ASSERT_EQ(0, finish(post_recv(server)));
		ASSERT_TRUE(region_is_blank(&region));
	}
	kill_child(child);
	side_close(&other);
}

TEST_F(apart, peer_whose_put_never_ends_cannot_keep_a_region_open)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t half = MIB / 2;
	struct xcomm_region region = blank_region(server, 2 * half);
	struct trap trap = set_trap(2 * half);
	struct op *put;

	join(client, server, EP_ATTR(.close_timeout_ms = scaled(500, 2000)));
	ASSERT_TRUE(access_works(client, &region, SMALL));
	/* The first half is there, so the put begins. */
	fill_trap((struct trap){ trap.fd, trap.buf, half }, 1);
	put = post_put(client, .key = region.key, .buf = trap.buf, .size = 2 * half,
		       .flags = XCOMM_ACK);
	await_fault(trap);
	ASSERT_EQ(0, finish(post_region_close(server, &region)));

	fill_blank(region.addr, region.length);
	fill_trap((struct trap){ trap.fd, trap.buf + half, half }, 1);
	finish(put);
	EXPECT_TRUE(put->result.status == -EKEYREVOKED || put->result.status == -ECONNRESET);
	EXPECT_TRUE(region_is_blank(&region));
}

TEST_HARNESS_MAIN
