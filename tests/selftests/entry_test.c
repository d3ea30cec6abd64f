// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hostile ring entries for streams, active messages and remote memory, and the arena's mapping. */
#include "support/am.h"
#include "support/fixture.h"
#include "support/raw.h"
#include "support/rma.h"

#define BEYOND 0xffff800000000000
#define OP(name) .opcode = XCOMM_OP_##name

FIXTURE(entries)
{
	struct raw raw;
	xcomm_handle ep, own_region;
	char *buf; /* LARGE bytes or a little more, in the region, before an inaccessible page */
	struct side server;
	struct xcomm_region target;
};

FIXTURE_SETUP(entries)
{
	struct xcomm_ioc_region *region = IOC(region, .access = XCOMM_ACCESS_ALL, .length = LARGE);

	raw_open(&self->raw, NULL);
	side_open(&self->server, "local", NULL);
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, NULL);
	self->ep = raw_join(&self->raw, &self->server);
	self->target = blank_region(&self->server, LARGE);
	self->buf = map_pages(LARGE + PAGE, PROT_NONE);
	ASSERT_EQ(0, mprotect(self->buf, LARGE, PROT_READ | PROT_WRITE));
	fill_pattern(self->buf, LARGE, 1);
	region->addr = (uintptr_t)self->buf;
	ASSERT_EQ(0, call(self->raw.context, XCOMM_IOC_REGION_CREATE, region));
	self->own_region = region->out_handle;
}

FIXTURE_TEARDOWN(entries)
{
	raw_close(&self->raw);
	close_sides(_metadata, &self->server, &(struct side){});
}

static const enum xcomm_kind kinds[] = {
	[XCOMM_OP_STREAM_SEND] = XCOMM_KIND_STREAM_SEND,
	[XCOMM_OP_STREAM_RECV] = XCOMM_KIND_STREAM_RECV,
	[XCOMM_OP_STREAM_SHUTDOWN] = XCOMM_KIND_STREAM_SHUTDOWN,
	[XCOMM_OP_STREAM_READY] = XCOMM_KIND_STREAM_READY,
	[XCOMM_OP_AM_SEND] = XCOMM_KIND_AM_SEND,
	[XCOMM_OP_PUT] = XCOMM_KIND_PUT,
	[XCOMM_OP_GET] = XCOMM_KIND_GET,
	[XCOMM_OP_ATOMIC] = XCOMM_KIND_ATOMIC,
	[XCOMM_OP_FLUSH] = XCOMM_KIND_FLUSH,
	[XCOMM_OP_FENCE] = XCOMM_KIND_FENCE,
	[XCOMM_OP_REGION_CLOSE] = XCOMM_KIND_REGION_CLOSED,
};

static int status_of(struct raw *raw, struct xcomm_sqe sqe)
{
	struct xcomm_completion got;

	sqe.user_data = raw->rings->sq_tail + 1;
	raw_push(raw, &sqe);
	got = raw_next(raw);
	CHECK_EQ(sqe.user_data, got.user_data);
	CHECK_EQ(kinds[sqe.opcode], got.kind);
	return got.status;
}

TEST_F(entries, every_opcode_refuses_an_unknown_flag_and_a_bad_handle)
{
	for (uint8_t opcode = XCOMM_OP_STREAM_SEND; opcode < ARRAY_SIZE(kinds); opcode++) {
		struct xcomm_sqe sqe = { .opcode = opcode, .handle = self->ep };
		bool no_handle = opcode == XCOMM_OP_STREAM_READY;

		name_case("opcode %u", opcode);
		if (opcode == XCOMM_OP_REGION_CLOSE || no_handle)
			sqe.handle = no_handle ? 0 : self->own_region;
		sqe.length = opcode == XCOMM_OP_ATOMIC ? 8 : 0;
		sqe.flags = 1U << 23;
		CHECK_EQ(-EOPNOTSUPP, status_of(&self->raw, sqe));
		sqe.flags = XCOMM_CLAIM;
		CHECK_EQ(-EOPNOTSUPP, status_of(&self->raw, sqe));
		sqe.flags = 0;
		sqe.handle = opcode == XCOMM_OP_REGION_CLOSE ? self->ep : self->own_region;
		CHECK_EQ(no_handle ? -EINVAL : -EBADF, status_of(&self->raw, sqe));
	}
}

TEST_F(entries, refused_operation_names_its_endpoint_but_a_refused_close_does_not)
{
	const uint8_t opcodes[] = { XCOMM_OP_TAG_SEND,	  XCOMM_OP_STREAM_RECV,
				    XCOMM_OP_AM_SEND,	  XCOMM_OP_STREAM_SHUTDOWN,
				    XCOMM_OP_STREAM_SEND, XCOMM_OP_FLUSH,
				    XCOMM_OP_FENCE,	  XCOMM_OP_GET,
				    XCOMM_OP_EP_CLOSE };

	ASSERT_EQ(0, call(self->raw.worker, XCOMM_IOC_EP_SET_VALUE,
			  IOC(handle, .handle = self->ep, .arg = 42)));
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct xcomm_sqe sqe = { opcodes[i], .handle = self->ep, .flags = XCOMM_CLAIM };
		bool named = sqe.opcode != XCOMM_OP_EP_CLOSE;
		struct xcomm_completion got;

		name_case("opcode %u", sqe.opcode);
		raw_push(&self->raw, &sqe);
		got = raw_next(&self->raw);
		CHECK_EQ(-EOPNOTSUPP, got.status);
		CHECK_EQ(named ? self->ep : 0, got.handle);
		CHECK_EQ(named ? 42 : 0, got.value);
	}
}

TEST_F(entries, malformed_entry_completes_with_its_errno_and_sends_nothing)
{
	const uint64_t buf = (uintptr_t)self->buf, key = self->target.key, own = self->own_region;
	const struct xcomm_range wrapping[] = { { 0, 1ULL << 63 }, { 0, (1ULL << 63) + 8 } };
	const uint16_t too_long = self->raw.layout.out_max_am_header + 1;
	const struct {
		int status;
		struct xcomm_sqe sqe;
	} cases[] = {
		{ -EINVAL, { OP(STREAM_SEND), .tag = 1 } },
		{ -EINVAL, { OP(STREAM_SEND), .region = own } },
		{ -EOPNOTSUPP, { OP(STREAM_SEND), .flags = XCOMM_SYNC } },
		{ -EINVAL, { OP(STREAM_RECV), .layout = XCOMM_LAYOUT_INLINE } },
		{ -EINVAL, { OP(STREAM_RECV), .key = key } },
#ifndef __s390x__ /* where a program may own any address */
		{ -EFAULT, { OP(STREAM_RECV), .addr = BEYOND, .length = 8 } },
#endif
		{ -EINVAL, { OP(STREAM_SHUTDOWN), .length = 1 } },
		{ -EINVAL, { OP(AM_SEND), .tag = XCOMM_MAX_AM_ID + 1 } },
		{ -EINVAL, { OP(AM_SEND), .tag = 1ULL << 32 } },
		{ -E2BIG, { OP(AM_SEND), .header = buf, .header_length = too_long } },
		{ -EFAULT, { OP(AM_SEND), .header = BEYOND, .header_length = 8 } },
		{ -E2BIG, { OP(AM_SEND), .header_length = XCOMM_MAX_INLINE + 1 } },
		{ -E2BIG,
		  { OP(AM_SEND), .layout = XCOMM_LAYOUT_INLINE, .length = XCOMM_MAX_INLINE,
		    .header_length = 1 } },
		{ -E2BIG,
		  { OP(PUT), .key = key, .ranges = buf, .nr_ranges = XCOMM_MAX_RANGES + 1 } },
		{ -EFAULT, { OP(PUT), .key = key, .ranges = BEYOND, .nr_ranges = 1 } },
		{ -EINVAL,
		  { OP(PUT), .key = key, .addr = buf, .length = 8, .ranges = (uintptr_t)wrapping,
		    .nr_ranges = 2 } },
		{ -EINVAL,
		  { OP(PUT), .key = key, .flags = XCOMM_SLICE, .region = own,
		    .layout = XCOMM_LAYOUT_IOV } },
		{ -EINVAL,
		  { OP(PUT), .key = key, .flags = XCOMM_SLICE, .region = own,
		    .layout = XCOMM_LAYOUT_INLINE } },
		{ -EBADF, { OP(PUT), .key = key, .flags = XCOMM_SLICE, .length = 8 } },
		{ -ERANGE,
		  { OP(PUT), .key = key, .flags = XCOMM_SLICE, .region = own, .addr = 8,
		    .length = -(uint64_t)4 } },
		{ -EOPNOTSUPP, { OP(GET), .key = key, .flags = XCOMM_NOTIFY } },
		{ -EINVAL, { OP(GET), .key = key, .layout = XCOMM_LAYOUT_INLINE } },
		{ -EINVAL, { OP(GET), .key = key, .imm = 1 } },
		{ -EINVAL, { OP(ATOMIC), .key = key, .imm = 1, .length = (1ULL << 32) + 8 } },
		{ -EOPNOTSUPP,
		  { OP(ATOMIC), .key = key, .imm = 1, .length = 8, .atomic_op = 256 } },
		{ -EINVAL, { OP(ATOMIC), .key = key, .imm = 1, .length = 8, .addr = buf } },
		{ -EINVAL, { OP(FLUSH), .key = key } },
		{ -EINVAL, { OP(FENCE), .offset = 1 } },
	};

	set_handler(&self->server, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct xcomm_sqe sqe = cases[i].sqe;

		name_case("entry %zu", i);
		sqe.handle = self->ep;
		CHECK_EQ(cases[i].status, status_of(&self->raw, sqe));
	}
	EXPECT_EQ(0, status_of(&self->raw,
			       (struct xcomm_sqe){ OP(GET), .handle = self->ep, .key = key }));
	EXPECT_TRUE(region_is_blank(&self->target));
	EXPECT_EQ(0, events_waiting(&self->server, XCOMM_KIND_AM));
}

/* Mostly @usual, so that entries get past the first check. */
static uint64_t pick(unsigned int *seed, uint64_t usual, const uint64_t *odd, size_t count)
{
	return rand_r(seed) % 10 ? usual : odd[rand_r(seed) % count];
}

static struct xcomm_sqe random_entry(FIXTURE_DATA(entries) * self, unsigned int *seed)
{
	const uint64_t buf = (uintptr_t)self->buf;
	const uint64_t odd[] = { 0,
				 1,
				 2,
				 8,
				 49,
				 LARGE,
				 LARGE + PAGE,
				 1ULL << 32,
				 1ULL << 63,
				 ~0ULL,
				 buf,
				 BEYOND,
				 self->own_region,
				 self->target.key };
	uint8_t opcode =
		XCOMM_OP_STREAM_SEND + rand_r(seed) % (XCOMM_OP_FENCE - XCOMM_OP_STREAM_SEND + 1);
	bool remote = opcode >= XCOMM_OP_PUT && opcode <= XCOMM_OP_ATOMIC;
	bool moves = opcode <= XCOMM_OP_STREAM_RECV ||
		     (opcode >= XCOMM_OP_AM_SEND && opcode <= XCOMM_OP_GET);
	struct xcomm_sqe sqe = { .opcode = opcode };

#define PICK(usual) pick(seed, usual, odd, ARRAY_SIZE(odd))
	sqe.flags = rand_r(seed) % 3 ? 0 : 1U << rand_r(seed) % 10 & ~XCOMM_QUIET;
	sqe.layout = PICK(0);
	sqe.nr_ranges = PICK(0);
	sqe.handle = PICK(opcode == XCOMM_OP_STREAM_READY ? 0 : self->ep);
	sqe.addr = PICK(moves && sqe.flags != XCOMM_SLICE ? buf : 0);
	sqe.length = PICK(moves ? random_size(seed, LARGE) : remote ? 8 : 0);
	sqe.tag = PICK(0);
	sqe.offset = PICK(0);
	/* Many different wrong keys would end the connection. */
	sqe.key = PICK(0) ? ~0ULL : remote ? self->target.key : 0;
	sqe.region = PICK(sqe.flags == XCOMM_SLICE ? self->own_region : 0);
	return sqe;
}

TEST_F(entries, random_entries_each_complete_once_and_stay_inside_the_region)
{
	const size_t count = scaled(2000, 400);
	bool *completed = calloc(count, sizeof(*completed));
	struct raw *raw = &self->raw;
	size_t successes = 0;
	unsigned int seed = 1;

	for (size_t i = 0; i < count; i++) {
		struct xcomm_sqe sqe = random_entry(self, &seed);

		sqe.user_data = i;
		raw_push(raw, &sqe);
		raw_push(raw, &(struct xcomm_sqe){ OP(CANCEL), .user_data = i });
		ASSERT_EQ(0, raw_submit(raw));
	}
	for (size_t i = 0; i <= count; i++) {
		struct xcomm_completion got = raw_next(raw);

		ASSERT_NE(XCOMM_KIND_ERROR, got.kind);
		if (got.kind == XCOMM_KIND_CLOSED)
			continue;
		ASSERT_TRUE(got.user_data < count && !completed[got.user_data]);
		completed[got.user_data] = true;
		/* Some never end, but a close that came before the peer had run would end all. */
		if (!got.status && ++successes == count / 20 + 1)
			raw_push(raw, &(struct xcomm_sqe){ OP(EP_CLOSE), .handle = self->ep,
							   .flags = XCOMM_FORCE });
	}
	EXPECT_EQ(-ECONNRESET, await_event(&self->server, XCOMM_KIND_ERROR).status);
	EXPECT_TRUE(guards_are_blank(self->target.addr, LARGE));
}

static void *map_arena(const struct raw *raw, size_t size, int protection, int flags)
{
	return mmap(NULL, size, protection, flags, raw->worker, XCOMM_AM_ARENA_OFFSET);
}

TEST_F(entries, arena_is_mapped_only_whole_shared_and_read_only)
{
	const struct raw *raw = &self->raw;
	size_t size = raw->layout.out_am_arena_size;
	void *arena;

	EXPECT_EQ(MAP_FAILED, map_arena(raw, size + PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(MAP_FAILED, map_arena(raw, size - PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(MAP_FAILED, map_arena(raw, size, PROT_READ, MAP_PRIVATE));
	EXPECT_EQ(MAP_FAILED, map_arena(raw, size, PROT_READ | PROT_WRITE, MAP_SHARED));
	arena = map_arena(raw, size, PROT_READ, MAP_SHARED);
	ASSERT_NE(MAP_FAILED, arena);
	EXPECT_EQ(-1, mprotect(arena, size, PROT_READ | PROT_WRITE));
	EXPECT_EQ(0, memcmp(arena, map_pages(LARGE, PROT_READ), LARGE));
	EXPECT_EQ(0, munmap(arena, size));
}

TEST_HARNESS_MAIN
