// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What an ordinary user can do with the stock limit on locked memory. */
#include <fcntl.h>
#include <sys/resource.h>

#include "support/files.h"
#include "support/fixture.h"
#include "support/rma.h"

#define STOCK_LIMIT (8 * MIB)

static void open_as_a_user(struct side *side, const char *transport)
{
	CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ STOCK_LIMIT, STOCK_LIMIT }));
	if (!getuid())
		become_user(ORDINARY_USER);
	side_open(side, transport, NULL);
}

static int pin(struct side *side, size_t size)
{
	const uint32_t flags = XCOMM_REGION_ALLOCATE | XCOMM_REGION_PINNED;
	struct xcomm_region region;

	return xcomm_region_create(side->context, REGION_ATTR(.flags = flags, .length = size),
				   &region);
}

static uint64_t own_status(const char *name)
{
	return number_in_file("/proc/self/status", name) * KIB;
}

static void pin_a_mib(const struct job *job)
{
	struct side side;

	open_as_a_user(&side, job->transport);
	CHECK_EQ(0, pin(&side, MIB));
	CHECK_EQ(MIB, own_status("VmPin:"));
	stop_self();
}

TEST_F(guest, limit_is_for_each_process)
{
	pid_t children[16];

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = spawn(pin_a_mib, .transport = "local");
		await_stop(children[i]);
	}
	EXPECT_EQ(16 * MIB, usage(XCOMM_A_USAGE_PINNED_BYTES));
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		kill_child(children[i]);
}

static void pin_beside_pending_sends(const struct job *job)
{
	char *buf = pattern_buffer(MIB, 1);
	struct side client, server;

	open_as_a_user(&client, job->transport);
	open_as_a_user(&server, job->transport);
	join(&client, &server, EP_ATTR(.scheme = XCOMM_SCHEME_GET));
	for (int i = 0; i < 16; i++)
		post_send(&client, .buf = buf, .size = MIB);
	settle(&client, &server);
	CHECK(own_status("VmPin:") > 0 && own_status("VmPin:") <= STOCK_LIMIT / 4);
	CHECK_EQ(0, pin(&client, STOCK_LIMIT));
	CHECK_EQ(-ENOLCK, pin(&client, PAGE));
	for (int i = 0; i < 16; i++)
		CHECK_EQ(0, finish(post_recv(&server, .buf = buf, .size = MIB)));
}

TEST_F(guest, pending_sends_take_nothing_from_regions)
{
	EXPECT_EQ(0, await_exit(spawn(pin_beside_pending_sends, .transport = "local")));
}

#define NR_ENDPOINTS 4

/* Both ends are in one process, and together want many times the limit. */
static void exchange_much(const struct job *job)
{
	struct op *sends[2 * NR_ENDPOINTS], *recvs[ARRAY_SIZE(sends)];
	struct side client, server;

	open_as_a_user(&client, job->transport);
	open_as_a_user(&server, job->transport);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		if (i % 2 == 0)
			join(&client, &server, NULL);
		sends[i] = post_send(&client, .tag = i, .size = job->size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		recvs[i] = post_recv(&server, .tag = i, .size = job->size, .flags = XCOMM_MORE);
	CHECK_EQ(0, xcomm_submit(server.worker));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		CHECK(delivered(sends[i], recvs[i]));
}

TEST_F(apart, large_transfers_are_zero_copy)
{
	uint64_t before = counter(variant->transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY);

	ASSERT_EQ(0, await_exit(spawn(exchange_much, .transport = variant->transport,
				      .size = 2 * MIB)));
	EXPECT_EQ(zero_copy_share(variant->transport, 2 * NR_ENDPOINTS * 2 * MIB),
		  counter(variant->transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY) - before);
}

static char *map_a_file(size_t size)
{
	char name[] = "/tmp/memlock-XXXXXX";
	int fd = mkstemp(name);

	CHECK_EQ(0, unlink(name));
	CHECK_EQ(size, write(fd, pattern_buffer(size, 1), size));
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
}

TEST_F(pair, sender_gets_no_copy_of_pages_that_it_shares)
{
	const size_t size = scaled(8 * MIB, 2 * MIB);
	void *sources[] = { map_pages(size, PROT_READ | PROT_WRITE), map_a_file(size) };
	char *sink = blank_buffer(size);

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		uint64_t moved = counter(variant->transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY);
		uint64_t before = own_status("RssAnon:");
		struct op *send = post_send(&self->client, .buf = sources[i], .size = size);

		ASSERT_EQ(0, finish(post_recv(&self->server, .buf = sink, .size = size)));
		ASSERT_EQ(0, finish(send));
		EXPECT_GT(before + size / 4, own_status("RssAnon:"));
		EXPECT_EQ(0, memcmp(sink, sources[i], size));
		EXPECT_EQ(moved + zero_copy_share(variant->transport, size),
			  counter(variant->transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY));
	}
}

static void register_too_much(const struct job *job)
{
	struct xcomm_region_attr *attr = REGION_ATTR(.flags = XCOMM_REGION_ALLOCATE,
						     .access = XCOMM_ACCESS_ALL,
						     .length = 64 * MIB);
	struct xcomm_region region;
	struct side client, server;

	open_as_a_user(&client, job->transport);
	open_as_a_user(&server, job->transport);
	join(&client, &server, NULL);
	CHECK_EQ(-ENOLCK, pin(&server, attr->length));
	CHECK_EQ(0, xcomm_region_create(server.context, attr, &region));
	CHECK_EQ(XCOMM_REGION_ALLOCATE | XCOMM_REGION_ON_DEMAND, region.flags);
	CHECK_EQ(0, own_status("VmPin:"));
	CHECK(access_works(&client, &region, WINDOWS));
}

TEST_F(apart, region_beyond_the_limit_is_on_demand)
{
	EXPECT_EQ(0, await_exit(spawn(register_too_much, .transport = variant->transport)));
}

TEST_HARNESS_MAIN
