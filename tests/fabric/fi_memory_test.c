// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions, reads, writes and atomics through the provider. */
#include "nodes.h"

#define SIZE (256 * KIB)
#define REMOTE (FI_REMOTE_READ | FI_REMOTE_WRITE)

static struct fid_mr *expose(struct node *node, void *buf, size_t size, uint64_t access)
{
	struct fid_mr *mr;

	CHECK_EQ(0, fi_mr_reg(node->domain, buf, size, access, 0, 0, 0, &mr, NULL));
	return mr;
}

static void complete_on_delivery(struct node *node)
{
	uint64_t flags = FI_TRANSMIT | FI_DELIVERY_COMPLETE;

	CHECK_EQ(0, fi_control(&node->ep->fid, FI_SETOPSFLAG, &flags));
}

TEST_F(pair, a_delivered_write_is_visible_and_reads_back)
{
	char *region = blank_buffer(SIZE + 3), *from = pattern_buffer(SIZE, 1);
	struct fid_mr *mr = expose(&self->b, region, SIZE + 3, REMOTE);
	char *to = blank_buffer(SIZE);
	struct node *a = &self->a;

	complete_on_delivery(a);
	ASSERT_EQ(0, fi_write(a->ep, from, SIZE, NULL, a->peer, 3, fi_mr_key(mr), from));
	EXPECT_EQ(FI_RMA | FI_WRITE, expect(a->tx, from, 0).flags);
	EXPECT_TRUE(is_blank(region, 3) && has_pattern(region + 3, SIZE, 1));
	ASSERT_EQ(0, fi_read(a->ep, to, SIZE, NULL, a->peer, 3, fi_mr_key(mr), to));
	EXPECT_EQ(FI_RMA | FI_READ, expect(a->tx, to, 0).flags);
	EXPECT_TRUE(has_pattern(to, SIZE, 1));
	EXPECT_TRUE(is_empty(self->b.rx));
	EXPECT_EQ(0, fi_close(&mr->fid));
}

TEST_F(pair, scattered_buffers_meet_one_range)
{
	char region[16] = "...............", first[3] = "", second[6] = "";
	struct iovec from[] = { { "abc", 3 }, { "defg", 4 } },
		     to[] = { { first, 2 }, { second, 5 } };
	struct fid_mr *mr = expose(&self->b, region, sizeof(region), REMOTE);
	struct node *a = &self->a;

	complete_on_delivery(a);
	ASSERT_EQ(0, fi_writev(a->ep, from, NULL, 2, a->peer, 1, fi_mr_key(mr), from));
	expect(a->tx, from, 0);
	EXPECT_STREQ(".abcdefg.......", region);
	ASSERT_EQ(0, fi_readv(a->ep, to, NULL, 2, a->peer, 1, fi_mr_key(mr), to));
	expect(a->tx, to, 0);
	EXPECT_STREQ("ab", first);
	EXPECT_STREQ("cdefg", second);
	EXPECT_EQ(0, fi_close(&mr->fid));
}

/* More than the provider keeps receives for. */
TEST_F(pair, writes_with_data_are_reported_at_the_target)
{
	enum {
		COUNT = 40
	};
	uint64_t words[COUNT] = {}, seen = 0;
	struct fid_mr *mr = expose(&self->b, words, sizeof(words), FI_REMOTE_WRITE);
	struct node *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, fi_recv(b->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, CONTEXT(1)));
	for (uint64_t i = 0; i < COUNT; i++)
		ASSERT_EQ(0, fi_inject_writedata(a->ep, &(uint64_t){ ~i }, 8, i, a->peer, 8 * i,
						 fi_mr_key(mr)));
	for (int i = 0; i < COUNT; i++) {
		struct fi_cq_err_entry got = expect(b->rx, NULL, 0);

		ASSERT_EQ(FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, got.flags);
		ASSERT_EQ(8, got.len);
		ASSERT_EQ(~got.data, words[got.data]);
		seen |= 1ULL << got.data;
	}
	EXPECT_EQ((1ULL << COUNT) - 1, seen);
	EXPECT_TRUE(is_empty(a->tx) && is_empty(b->rx));
	EXPECT_EQ(0, fi_close(&mr->fid));
}

TEST_F(pair, a_bad_access_fails_and_changes_nothing)
{
	uint64_t word = 5, value = 6, key;
	struct fid_mr *mr = expose(&self->b, &word, sizeof(word), FI_REMOTE_READ);
	struct node *a = &self->a;

	key = fi_mr_key(mr);
	complete_on_delivery(a);
	ASSERT_EQ(0, fi_write(a->ep, &value, 8, NULL, a->peer, 0, key, CONTEXT(1)));
	expect(a->tx, CONTEXT(1), FI_EACCES);
	ASSERT_EQ(0, fi_inject_atomic(a->ep, &value, 1, a->peer, 0, key, FI_UINT64, FI_SUM));
	EXPECT_EQ(FI_ATOMIC | FI_WRITE, expect(a->tx, NULL, FI_EACCES).flags);
	ASSERT_EQ(0, fi_read(a->ep, &value, 8, NULL, a->peer, 1, key, CONTEXT(2)));
	expect(a->tx, CONTEXT(2), FI_EACCES);

	ASSERT_EQ(0, fi_close(&mr->fid));
	ASSERT_EQ(0, fi_read(a->ep, &value, 8, NULL, a->peer, 0, key, CONTEXT(3)));
	expect(a->tx, CONTEXT(3), FI_EKEYREJECTED);
	EXPECT_EQ(5, word);
	EXPECT_EQ(6, value);
}

static const struct step {
	enum fi_op op;
	uint64_t operand, compare, after;
} steps[] = {
	{ FI_ATOMIC_WRITE, 0xf0f0f0f0fffffffe, 0, 0xf0f0f0f0fffffffe },
	{ FI_SUM, 3, 0, 0xf0f0f0f100000001 },
	{ FI_BOR, 0x0f0000000000000e, 0, 0xfff0f0f10000000f },
	{ FI_BAND, 0xff0000000000003c, 0, 0xff0000000000000c },
	{ FI_BXOR, 0x0f00000000000006, 0, 0xf00000000000000a },
	{ FI_ATOMIC_READ, 77, 0, 0xf00000000000000a },
	{ FI_CSWAP, 1, 2, 0xf00000000000000a },
	{ FI_CSWAP, 1, 0xf00000000000000a, 1 },
	{ FI_MAX, 6, 0, 6 },
	{ FI_PROD, 7, 0, 42 },
	{ FI_MIN, 40, 0, 40 },
	{ FI_LAND, 2, 0, 1 },
	{ FI_LXOR, 2, 0, 0 },
	{ FI_LOR, 2, 0, 1 },
};

static void take_step(struct node *node, const struct step *step, enum fi_datatype type,
		      uint64_t key, uint64_t *old)
{
	if (step->op == FI_CSWAP)
		CHECK_EQ(0,
			 fi_compare_atomic(node->ep, &step->operand, 1, NULL, &step->compare, NULL,
					   old, NULL, node->peer, 0, key, type, step->op, old));
	else
		CHECK_EQ(0, fi_fetch_atomic(node->ep, &step->operand, 1, NULL, old, NULL,
					    node->peer, 0, key, type, step->op, old));
	CHECK_EQ(FI_ATOMIC | FI_READ, expect(node->tx, old, 0).flags);
}

/* The guests are little-endian, so a narrow operation uses the low half of each word. */
TEST_F(pair, atomics_return_the_old_value_at_their_own_width)
{
	uint64_t word;
	struct fid_mr *mr = expose(&self->b, &word, sizeof(word), REMOTE);

	for (int wide = 0; wide < 2; wide++) {
		uint64_t outside = wide ? 0 : ~(uint64_t)UINT32_MAX;

		word = outside;
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			uint64_t before = word, old = UINT64_MAX;

			name_case("step %zu, %d bits", i, 32 << wide);
			take_step(&self->a, &steps[i], wide ? FI_UINT64 : FI_INT32, fi_mr_key(mr),
				  &old);
			ASSERT_EQ(before, old);
			ASSERT_EQ(steps[i].after | outside, word);
		}
	}
	EXPECT_EQ(0, fi_close(&mr->fid));
}

TEST_F(nodes, each_datatype_has_its_own_arithmetic)
{
	struct {
		double real;
		int16_t narrow;
		uint8_t byte;
	} words = { 1.5, 3, 3 };
	struct node *a = &self->a;
	struct fid_mr *mr;

	open_pair(a, &self->b, "local");
	mr = expose(&self->b, &words, sizeof(words), REMOTE);
	ASSERT_EQ(0, fi_atomic(a->ep, &(double){ 0.25 }, 1, NULL, a->peer, 0, fi_mr_key(mr),
			       FI_DOUBLE, FI_SUM, CONTEXT(1)));
	ASSERT_EQ(0, fi_atomic(a->ep, &(int16_t){ -2 }, 1, NULL, a->peer, 8, fi_mr_key(mr),
			       FI_INT16, FI_MIN, CONTEXT(1)));
	ASSERT_EQ(0, fi_atomic(a->ep, &(uint8_t){ 200 }, 1, NULL, a->peer, 10, fi_mr_key(mr),
			       FI_UINT8, FI_MAX, CONTEXT(1)));
	for (int i = 0; i < 3; i++)
		expect(a->tx, CONTEXT(1), 0);
	EXPECT_TRUE(words.real == 1.75 && words.narrow == -2 && words.byte == 200);
	EXPECT_EQ(0, fi_close(&mr->fid));
}

TEST_F(nodes, only_the_atomics_that_exist_are_offered)
{
	struct node *a = &self->a;
	struct fi_atomic_attr attr;
	uint64_t words[2] = {};
	size_t count;

	open_pair(a, &self->b, "local");
	ASSERT_EQ(0, fi_query_atomic(a->domain, FI_INT32, FI_CSWAP, &attr, FI_COMPARE_ATOMIC));
	EXPECT_EQ(1, attr.count);
	EXPECT_EQ(4, attr.size);
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_atomicvalid(a->ep, FI_DOUBLE, FI_BOR, &count));
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_atomicvalid(a->ep, FI_UINT64, FI_ATOMIC_READ, &count));
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_fetch_atomicvalid(a->ep, FI_UINT64, FI_MSWAP, &count));
	EXPECT_EQ(-FI_EOPNOTSUPP,
		  fi_inject_atomic(a->ep, words, 1, a->peer, 0, 1, FI_LONG_DOUBLE, FI_SUM));
	EXPECT_EQ(-FI_EINVAL, fi_inject_atomic(a->ep, words, 2, a->peer, 0, 1, FI_INT64, FI_SUM));
}

TEST_F(nodes, only_remote_access_pins_memory)
{
	char *buf = blank_buffer(SIZE);
	struct fid_mr *local, *remote;

	node_open(&self->a, "tcp");
	local = expose(&self->a, buf, SIZE, FI_SEND | FI_RECV | FI_READ | FI_WRITE);
	EXPECT_EQ(0, usage(XCOMM_A_USAGE_PINNED_BYTES));
	remote = expose(&self->a, buf, SIZE, REMOTE);
	EXPECT_GE(usage(XCOMM_A_USAGE_PINNED_BYTES), SIZE);
	EXPECT_EQ(0, fi_close(&local->fid));
	EXPECT_EQ(0, fi_close(&remote->fid));
	EXPECT_EQ(-FI_EFAULT, fi_mr_reg(self->a.domain, NULL, 1, REMOTE, 0, 0, 0, &remote, NULL));
}

TEST_HARNESS_MAIN
