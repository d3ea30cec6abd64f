// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Atomic operations on a peer's words. */
#include <pthread.h>
#include <stdatomic.h>

#include "support/fixture.h"
#include "support/rma.h"

static uint64_t outcome(enum xcomm_atomic_op op, uint64_t old, uint64_t operand, bool as_expected)
{
	switch (op) {
	case XCOMM_ATOMIC_ADD:
		return old + operand;
	case XCOMM_ATOMIC_AND:
		return old & operand;
	case XCOMM_ATOMIC_OR:
		return old | operand;
	case XCOMM_ATOMIC_XOR:
		return old ^ operand;
	case XCOMM_ATOMIC_SWAP:
		return operand;
	default:
		return as_expected ? operand : old;
	}
}

static char *low_bytes(uint64_t *value, size_t size)
{
	return (char *)value + (htole16(1) == 1 ? 0 : sizeof(*value) - size);
}

static uint64_t load(const void *word, size_t size)
{
	uint64_t value = 0;

	memcpy(low_bytes(&value, size), word, size);
	return value;
}

static void store(void *word, size_t size, uint64_t value)
{
	memcpy(word, low_bytes(&value, size), size);
}

/* The top bits are set, so that sums overflow and a sign that is extended shows. */
static void check_operation(struct side *from, const struct xcomm_region *region,
			    struct op_args args, bool as_expected)
{
	const uint64_t mask = ~0ULL >> (64 - 8 * args.size), old = 0xf0e1d2c3b4a59687 & mask;
	char *word = region->addr + args.offset;
	struct op *op;

	name_case("operation %d on %zu bytes, flags %#x", args.atomic, args.size, args.flags);
	store(word, args.size, old);
	args.operand = 0x8899aabbccddeeff;
	if (args.atomic == XCOMM_ATOMIC_COMPARE_SWAP)
		args.expected = as_expected ? old : old ^ (mask - mask / 2);
	op = start_atomic(new_op(from, HERE, args));
	if (args.flags & XCOMM_QUIET) {
		CHECK_EQ(0, finish(post_flush(from)));
		CHECK(is_pending(op));
	} else {
		CHECK_EQ(0, finish(op));
		CHECK_EQ(XCOMM_KIND_ATOMIC, op->result.kind);
		CHECK_EQ(old, op->result.imm);
	}
	CHECK_EQ(outcome(args.atomic, old, args.operand, as_expected) & mask,
		 load(word, args.size));
	fill_blank(word, args.size);
	CHECK(region_is_blank(region));
}

TEST_F(pair, each_operation_changes_its_word_and_may_fetch_the_old_value)
{
	struct xcomm_region region = blank_region(&self->server, 8 * KIB);

	for (int op = XCOMM_ATOMIC_ADD; op <= XCOMM_ATOMIC_COMPARE_SWAP; op++) {
		for (int i = 0; i < 4; i++) {
			struct op_args args = { .key = region.key, .atomic = op };

			args.size = i & 1 ? 4 : 8;
			args.offset = region.length - args.size;
			args.flags = i & 2 ? XCOMM_QUIET : 0;
			check_operation(&self->client, &region, args, true);
			if (op == XCOMM_ATOMIC_COMPARE_SWAP)
				check_operation(&self->client, &region, args, false);
		}
	}
}

/* tests/fuzz/arithmetic.c compares the results with the CPU's, for any operands. */
TEST_F(pair, each_size_and_kind_of_number_changes_only_its_own_bytes)
{
	static const struct {
		enum xcomm_atomic_op op;
		size_t size;
		uint64_t old, operand, result;
	} cases[] = {
		{ XCOMM_ATOMIC_ADD, 1, 0xff, 0x102, 1 },
		{ XCOMM_ATOMIC_MUL, 2, 0x8001, 3, 0x8003 },
		{ XCOMM_ATOMIC_MIN, 1, 5, 0x80, 0x80 },
		{ XCOMM_ATOMIC_MAX, 2, 0xffff, 1, 1 },
		{ XCOMM_ATOMIC_UMIN, 4, 0x80000000, 7, 7 },
		{ XCOMM_ATOMIC_UMAX, 8, 7, 1ULL << 63, 1ULL << 63 },
		{ XCOMM_ATOMIC_LOGICAL_AND, 1, 2, 4, 1 },
		{ XCOMM_ATOMIC_LOGICAL_OR, 2, 0, 0x10000, 0 },
		{ XCOMM_ATOMIC_LOGICAL_XOR, 4, 9, 0, 1 },
		{ XCOMM_ATOMIC_FADD, 8, 0x3fb999999999999a, 0x3fc999999999999a,
		  0x3fd3333333333334 },
		{ XCOMM_ATOMIC_FADD, 4, 0x7f800000, 0xff800000, 0x7fc00000 },
		{ XCOMM_ATOMIC_FADD, 4, 0xbf800000, 0x3f800000, 0 },
		{ XCOMM_ATOMIC_FADD, 4, 0, 0xc0000000, 0xc0000000 },
		{ XCOMM_ATOMIC_FMUL, 4, 0x3fc00000, 0xc0000000, 0xc0400000 },
		{ XCOMM_ATOMIC_FMUL, 4, 0x00800000, 0x3f000000, 0x00400000 },
		{ XCOMM_ATOMIC_FMUL, 4, 0x7f000000, 0x40000000, 0x7f800000 },
		{ XCOMM_ATOMIC_FMUL, 4, 0x7f800000, 0, 0x7fc00000 },
		{ XCOMM_ATOMIC_FMUL, 4, 0xbf800000, 0, 0x80000000 },
		{ XCOMM_ATOMIC_FMIN, 4, 0xbf800000, 0xc0000000, 0xc0000000 },
		{ XCOMM_ATOMIC_FMAX, 8, 1, 0x7ff8000000000000, 1 },
	};
	struct xcomm_region region = blank_region(&self->server, 16);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t size = cases[i].size, offset = 8 - size;
		char *word = region.addr + offset;
		struct op *op;

		name_case("case %zu", i);
		store(word, size, cases[i].old);
		op = post_atomic(&self->client, .key = region.key, .atomic = cases[i].op,
				 .size = size, .offset = offset, .operand = cases[i].operand);
		ASSERT_EQ(0, finish(op));
		EXPECT_EQ(cases[i].old, op->result.imm);
		EXPECT_EQ(cases[i].result, load(word, size));
		fill_blank(word, size);
		EXPECT_TRUE(region_is_blank(&region));
	}
}

TEST_F(pair, bad_atomic_fails_alone_and_changes_nothing)
{
	const uint32_t no_atomic = XCOMM_ACCESS_ALL & ~XCOMM_ACCESS_REMOTE_ATOMIC;
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = blank_region(server, 20);
	struct xcomm_region closed = register_memory(server, region.addr, 20, XCOMM_ACCESS_ALL);
	/* It is the word's address that must be aligned, not its offset. */
	uint64_t odd = register_memory(server, region.addr + 1, 19, XCOMM_ACCESS_REMOTE_ATOMIC).key;
	const struct {
		int status;
		struct op_args args;
	} cases[] = {
		{ -ENOKEY, { .key = 0 } },
		{ -ENOKEY, { .key = region.key ^ 1ULL << 40 } },
		{ -EKEYREVOKED, { .key = closed.key } },
		{ -EACCES, { .key = register_memory(server, region.addr, 20, no_atomic).key } },
		{ -ERANGE, { .key = region.key, .offset = 16 } },
		{ -ERANGE, { .key = region.key, .offset = 20, .size = 4 } },
		{ -ERANGE, { .key = region.key, .offset = -(uint64_t)8 } },
		{ -EDOM, { .key = region.key, .offset = 4 } },
		{ -EDOM, { .key = region.key, .offset = 2, .size = 4 } },
		{ -EDOM, { .key = odd } },
		{ -EDOM, { .key = region.key, .offset = 1, .size = 2 } },
		{ -EINVAL, { .key = region.key, .size = 3 } },
		{ -EINVAL, { .key = region.key, .size = 2, .atomic = XCOMM_ATOMIC_FADD } },
		{ -EINVAL, { .key = region.key, .size = 16 } },
		{ -EOPNOTSUPP, { .key = region.key, .atomic = XCOMM_ATOMIC_FMAX + 1 } },
		{ -EOPNOTSUPP, { .key = region.key, .atomic = 1 << 16 } },
	};

	ASSERT_EQ(0, xcomm_region_destroy(server->context, &closed));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct op *op = new_op(client, HERE, cases[i].args);

		name_case("case %zu", i);
		op->args.operand = 1;
		ASSERT_EQ(cases[i].status, finish(start_atomic(op)));
		ASSERT_TRUE(region_is_blank(&region));
	}
	EXPECT_EQ(0, finish(post_atomic(client, .key = odd, .offset = 7, .operand = 1)));
	EXPECT_EQ(load(region.addr, 8) + 1, load(region.addr + 8, 8));
}

#define ADDS scaled(600, 120)
#define IN_FLIGHT 20

struct words {
	_Atomic uint64_t wide;
	_Atomic uint32_t narrow;
};

static void add_remotely(const struct job *job)
{
	uint64_t key = *(uint64_t *)job->extra;
	struct side side;

	connect_as_told(&side, job);
	for (size_t i = 1; i <= ADDS; i++) {
		post_atomic(&side, .key = key, .operand = 1, .flags = XCOMM_QUIET | XCOMM_MORE);
		post_atomic(&side, .key = key, .operand = 1, .flags = XCOMM_QUIET | XCOMM_MORE,
			    .size = 4, .offset = offsetof(struct words, narrow));
		if (i % IN_FLIGHT == 0)
			CHECK_EQ(0, finish(post_flush(&side)));
	}
}

struct owner {
	struct words *words;
	atomic_bool stop;
	uint64_t adds;
};

static void *add_locally(void *arg)
{
	struct owner *owner = arg;

	for (; !owner->stop; owner->adds++) {
		owner->words->wide++;
		owner->words->narrow++;
	}
	return NULL;
}

TEST_F(guest, peers_on_every_transport_and_the_owner_add_to_one_word_and_none_is_lost)
{
	const char *const transports[] = { "local", "rdma", "tcp" };
	struct owner owner = { .words = map_shared(sizeof(struct words)) };
	struct side workers[ARRAY_SIZE(transports)] = {};
	pid_t peers[ARRAY_SIZE(transports)];
	pthread_t thread;
	uint64_t key;

	side_open(&self->server, "local,rdma,tcp", NULL);
	key = register_memory(&self->server, owner.words, sizeof(struct words), XCOMM_ACCESS_ALL)
		      .key;
	ASSERT_EQ(0, pthread_create(&thread, NULL, add_locally, &owner));
	/* A worker for each, so that no lock of the module's orders the additions. */
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		struct xcomm_ep_attr *attr = EP_ATTR();

		ASSERT_EQ(0, xcomm_parse_transports(transports[i], attr->transports));
		ASSERT_EQ(0, xcomm_worker_create(self->server.context, NULL, &workers[i].worker));
		start_listening(&workers[i], XCOMM_LISTEN_ACCEPT, attr);
		peers[i] = spawn(add_remotely, .transport = transports[i],
				 .address = workers[i].address, .extra = &key);
	}
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		EXPECT_EQ(0, await_exit(peers[i]));
		side_close(&workers[i]);
	}
	owner.stop = true;
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_LT(0, owner.adds);
	CHECK_EQ(owner.adds + ARRAY_SIZE(transports) * ADDS, owner.words->wide);
	CHECK_EQ((uint32_t)owner.words->wide, owner.words->narrow);
}

TEST_HARNESS_MAIN
