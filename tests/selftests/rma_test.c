// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Put and get: any range, lists of them, notices, flush and fence, and bad accesses. */
#include "support/fixture.h"
#include "support/rma.h"
#include "support/trap.h"

#define BATCH ((int)scaled(12, 6))
#define SLOT (2 * LARGE)

TEST_F(pair, any_size_is_put_and_got_exactly)
{
	struct xcomm_region region = blank_region(&self->server, WINDOWS);
	struct side *client = &self->client;
	struct op *put = plain_op(client), *get = plain_op(client);

	ASSERT_EQ(0, xcomm_put(client->worker, client->ep, NULL, 0, region.key, WINDOWS, op_id(put),
			       0));
	ASSERT_EQ(0, xcomm_get(client->worker, client->ep, NULL, 0, region.key, WINDOWS, op_id(get),
			       0));
	ASSERT_EQ(0, finish(put));
	ASSERT_EQ(0, finish(get));
	EXPECT_EQ(XCOMM_KIND_GET, get->result.kind);
	for_each_size(size) {
		ASSERT_TRUE(access_works(client, &region, size));
		ASSERT_TRUE(is_blank(region.addr + size, GUARD_SIZE));
	}
	name_case("the whole region");
	ASSERT_TRUE(access_works(client, &region, WINDOWS));
	EXPECT_TRUE(guards_are_blank(region.addr, WINDOWS));

	name_case("an injected put");
	put = post_put(client, .key = region.key, .size = XCOMM_MAX_INJECT, .flags = XCOMM_INJECT);
	fill_blank(put->args.buf, XCOMM_MAX_INJECT);
	ASSERT_EQ(0, finish(post_flush(client)));
	EXPECT_TRUE(has_pattern(region.addr, XCOMM_MAX_INJECT, put->args.seed));
}

enum manner {
	BLOCKING,
	NON_BLOCKING,
	ENDPOINT_FLUSH,
	WORKER_FLUSH,
	MANNERS
};

/* A region, and what it should hold. A batch's accesses have a slot each, so none overlap. */
struct model {
	struct side *from;
	xcomm_handle eps[2];
	struct xcomm_region region;
	char *expected;
	unsigned int seed;
};

static struct op *random_access(struct model *model, int slot, bool put, enum manner manner)
{
	size_t size = random_size(&model->seed, SLOT);
	struct op_args args = { .key = model->region.key, .size = size };

	args.handle = model->eps[manner == WORKER_FLUSH && slot % 2];
	args.offset = slot * SLOT + rand_r(&model->seed) % (SLOT - size + 1);
	args.buf = blank_buffer(size + 63) + rand_r(&model->seed) % 64;
	if (manner >= ENDPOINT_FLUSH)
		args.flags = XCOMM_QUIET | (slot % 3 ? XCOMM_MORE : 0);
	if (!put)
		return start_get(new_op(model->from, HERE, args));
	if (manner < ENDPOINT_FLUSH)
		args.flags = XCOMM_ACK;
	fill_pattern(args.buf, size, rand_r(&model->seed));
	memcpy(model->expected + args.offset, args.buf, size);
	return start_put(new_op(model->from, HERE, args));
}

static void run_batch(struct model *model, bool put, enum manner manner)
{
	struct op *ops[BATCH];

	for (int i = 0; i < BATCH; i++) {
		ops[i] = random_access(model, i, put, manner);
		if (manner == BLOCKING)
			CHECK_EQ(0, finish(ops[i]));
	}
	if (manner == ENDPOINT_FLUSH)
		CHECK_EQ(0, finish(post_flush(model->from, .handle = model->eps[0])));
	if (manner == WORKER_FLUSH)
		CHECK_EQ(0, finish(post_flush_all(model->from)));
	for (int i = 0; i < BATCH; i++) {
		const struct op_args *args = &ops[i]->args;

		CHECK(manner >= ENDPOINT_FLUSH ? !ops[i]->position : !finish(ops[i]));
		CHECK(!memcmp(args->buf, model->expected + args->offset, args->size));
		CHECK(guards_are_blank(args->buf, args->size));
	}
	CHECK(!memcmp(model->region.addr, model->expected, model->region.length));
}

TEST_F(pair, random_sizes_offsets_and_alignments_touch_only_their_own_bytes)
{
	struct model model = { .from = &self->client, .eps = { self->client.ep } };
	const size_t size = BATCH * SLOT;
	char *memory = blank_buffer(size + 3) + 3;

	join(&self->client, &self->server, NULL);
	model.eps[1] = self->client.ep;
	model.expected = pattern_buffer(size, 1);
	model.region = register_memory(&self->server, memory, size, XCOMM_ACCESS_ALL);
	fill_pattern(memory, size, 1);
	for (unsigned int round = 0; round < scaled(2, 1) * MANNERS; round++) {
		model.seed = 100 * variant->id + round;
		name_case("manner %u, seed %u", round % MANNERS, model.seed);
		run_batch(&model, true, round % MANNERS);
		run_batch(&model, false, round % MANNERS);
	}
	EXPECT_TRUE(guards_are_blank(memory, size));
}

static int access_list(struct side *side, bool put, const struct iovec *iov, size_t count,
		       uint64_t key, const struct xcomm_range *ranges, size_t nr_ranges)
{
	struct op *op = plain_op(side);

	CHECK_EQ(0, (put ? xcomm_putv : xcomm_getv)(side->worker, side->ep, iov, count, key, ranges,
						    nr_ranges, op_id(op), put ? XCOMM_ACK : 0));
	return finish(op);
}

/* The ranges run backwards through the region with gaps between them, and some are empty. */
static void check_list(struct side *from, struct side *to, size_t size, size_t nr_ranges)
{
	struct xcomm_region region = blank_region(to, size + 3 * nr_ranges);
	struct xcomm_range *ranges = calloc(nr_ranges, sizeof(*ranges));
	char *bytes = pattern_buffer(size, size), *expected = blank_buffer(region.length);
	struct iovec *cuts = scatter_bytes(bytes, size, nr_ranges, 3), *in = scatter(size, 5, 2);
	size_t end = region.length;

	for (size_t i = 0; i < nr_ranges; i++) {
		end -= cuts[i].iov_len + 3;
		ranges[i] = (struct xcomm_range){ end, cuts[i].iov_len };
		memcpy(expected + end, cuts[i].iov_base, cuts[i].iov_len);
	}
	CHECK_EQ(0, access_list(from, true, scatter_bytes(bytes, size, 7, 1), 7, region.key, ranges,
				nr_ranges));
	CHECK(!memcmp(region.addr, expected, region.length));
	CHECK(guards_are_blank(region.addr, region.length));
	CHECK_EQ(0, access_list(from, false, in, 5, region.key, ranges, nr_ranges));
	CHECK(segments_hold(in, 5, bytes));
}

TEST_F(pair, list_of_ranges_is_one_request_and_fails_as_a_whole)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = blank_region(server, LARGE);
	const struct xcomm_range last_is_out[] = { { 0, LARGE - 2 }, { LARGE - 1, 2 } };
	const struct xcomm_range too_short[] = { { 0, 8 }, { 8, LARGE - 9 } };
	struct iovec iov = { pattern_buffer(LARGE, 1), LARGE };

	for_each_size(size) {
		check_list(client, server, size, 1);
		check_list(client, server, size, 9);
	}
	name_case("the most ranges");
	check_list(client, server, MEDIUM, XCOMM_MAX_RANGES);

	name_case("bad lists");
	for (int put = 0; put < 2; put++) {
		EXPECT_EQ(-ERANGE, access_list(client, put, &iov, 1, region.key, last_is_out, 2));
		EXPECT_EQ(-EINVAL, access_list(client, put, &iov, 1, region.key, too_short, 2));
	}
	EXPECT_EQ(-EINVAL,
		  xcomm_putv(client->worker, client->ep, &iov, 1, region.key, too_short, 0, 0, 0));
	EXPECT_EQ(-E2BIG, xcomm_getv(client->worker, client->ep, &iov, 1, region.key, too_short,
				     XCOMM_MAX_RANGES + 1, 0, 0));
	settle(client, server);
	EXPECT_TRUE(region_is_blank(&region));
	EXPECT_TRUE(has_pattern(iov.iov_base, LARGE, 1));
}

TEST_F(pair, notice_comes_once_the_data_is_visible_and_not_after_a_failure)
{
	const uint32_t flags = XCOMM_NOTIFY | XCOMM_SPACE(3);
	struct side *client = &self->client, *server = &self->server;
	const size_t sizes[] = { 0, TINY, MEDIUM, LARGE, WINDOWS - 1 };
	struct xcomm_region region = blank_region(server, WINDOWS);
	struct op *notice, *put;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		name_case("%zu bytes", sizes[i]);
		notice = post_recv(server, .tag = 9, .flags = XCOMM_SPACE(3));
		put = post_put(client, .key = region.key, .offset = 1, .size = sizes[i], .tag = 9,
			       .flags = flags);
		ASSERT_EQ(0, finish(notice));
		ASSERT_TRUE(has_pattern(region.addr + 1, sizes[i], put->args.seed));
		ASSERT_EQ(put->args.seed, notice->result.imm);
		ASSERT_EQ(0, notice->result.length);
		ASSERT_EQ(0, finish(put));
	}
	notice = post_recv(server, .flags = XCOMM_SPACE(3));
	EXPECT_EQ(-ERANGE, finish(post_put(client, .key = region.key, .offset = WINDOWS,
					   .size = TINY, .flags = flags | XCOMM_ACK)));
	EXPECT_EQ(-EFAULT, finish(post_put(client, .key = region.key, .size = LARGE, .flags = flags,
					   .buf = map_pages(LARGE, PROT_NONE))));
	settle(client, server);
	EXPECT_TRUE(is_pending(notice));
}

TEST_F(pair, flush_fails_if_anything_that_it_covers_failed)
{
	struct side *client = &self->client;
	struct xcomm_region region = blank_region(&self->server, SMALL);
	xcomm_handle other = client->ep;
	struct op *(*const starts[])(struct op *) = { start_put, start_get, start_atomic };
	struct op *flush;

	join(client, &self->server, NULL);
	flush = post_flush_all(client);
	ASSERT_EQ(0, finish(flush));
	EXPECT_EQ(XCOMM_KIND_FLUSH, flush->result.kind);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(starts); i++) {
		struct op *bad = new_op(client, HERE,
					OP_ARGS(.key = region.key, .size = 8, .offset = MIB,
						.flags = XCOMM_QUIET));

		name_case("operation %zu, flushing the %s", i / 2, i % 2 ? "worker" : "endpoint");
		starts[i / 2](bad);
		post_put(client, .key = region.key, .size = SMALL, .seed = i + 1);
		ASSERT_EQ(0, finish(post_flush(client, .handle = other)));
		ASSERT_EQ(-ERANGE, finish(i % 2 ? post_flush_all(client) : post_flush(client)));
		ASSERT_TRUE(has_pattern(region.addr, SMALL, i + 1));
		ASSERT_EQ(0, finish(i % 2 ? post_flush_all(client) : post_flush(client)));
	}
}

static struct op *fence(struct side *side, bool all)
{
	return all ? post_fence_all(side) : post_fence(side);
}

TEST_F(pair, flush_hears_of_an_access_that_fails_on_submission)
{
	struct side *client = &self->client;

	ASSERT_EQ(-EBADF,
		  finish(post_put(client, .size = SMALL, .slice = { .region = client->ep })));
	EXPECT_EQ(-EBADF, finish(post_flush(client)));
	EXPECT_EQ(0, finish(post_flush(client)));
}

TEST_F(pair, fence_orders_earlier_operations_before_later_ones)
{
	const size_t size = scaled(512, 192) * KIB, last = size - 8;
	struct xcomm_region region = blank_region(&self->server, size);
	struct side *client = &self->client;
	uint64_t key = region.key, word = 40;

	/* Each later operation is the quicker one, and aims at the bytes that come last. */
	for (int all = 0; all < 2; all++) {
		struct op *put = post_put(client, .key = key, .size = size), *get, *add, *between;

		name_case("a fence of the %s", all ? "worker" : "endpoint");
		between = fence(client, all);
		get = post_get(client, .key = key, .size = size);
		fence(client, all);
		post_put(client, .key = key, .offset = last, .buf = (char *)&word, .size = 8);
		fence(client, all);
		add = post_atomic(client, .key = key, .offset = last, .operand = 2);
		ASSERT_EQ(0, finish(post_flush(client)));

		ASSERT_EQ(0, finish(between));
		ASSERT_EQ(XCOMM_KIND_FENCE, between->result.kind);
		ASSERT_TRUE(received(get, put->args.seed));
		ASSERT_EQ(0, finish(add));
		ASSERT_EQ(40, add->result.imm);
		ASSERT_EQ(42, *(uint64_t *)(region.addr + last));
	}
}

static void check_refused(struct side *from, uint64_t key, uint64_t offset, size_t size,
			  int put_status, int get_status)
{
	struct op *get;

	CHECK_EQ(put_status, finish(post_put(from, .key = key, .offset = offset, .size = size,
					     .flags = XCOMM_ACK)));
	get = post_get(from, .key = key, .offset = offset, .size = size);
	CHECK_EQ(get_status, finish(get));
	CHECK(!get_status || is_blank(get->args.buf, size));
}

TEST_F(pair, bad_key_range_or_right_fails_alone_and_changes_nothing)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = blank_region(server, LARGE),
			    mine = blank_region(client, LARGE);
	struct xcomm_region closed = register_memory(server, region.addr, LARGE, XCOMM_ACCESS_ALL);
	const uint32_t no_write = XCOMM_ACCESS_ALL & ~XCOMM_ACCESS_REMOTE_WRITE;
	const uint32_t no_read = XCOMM_ACCESS_ALL & ~XCOMM_ACCESS_REMOTE_READ;
	uint64_t unwritable = register_memory(server, region.addr, LARGE, no_write).key;
	uint64_t unreadable = register_memory(server, blank_buffer(LARGE), LARGE, no_read).key;

	ASSERT_EQ(0, finish(post_get(client, .key = closed.key, .size = SMALL)));
	ASSERT_EQ(0, xcomm_region_destroy(server->context, &closed));
	/* The first size meets keys that the initiator does not know yet, the others known ones. */
	for_each_size(size) {
		check_refused(client, 0, 0, size, -ENOKEY, -ENOKEY);
		check_refused(client, mine.key, 0, size, -ENOKEY, -ENOKEY);
		check_refused(client, closed.key, 0, size, -EKEYREVOKED, -EKEYREVOKED);
		check_refused(client, region.key, LARGE - size + 1, size, -ERANGE, -ERANGE);
		check_refused(client, region.key, -(uint64_t)4, size, -ERANGE, -ERANGE);
		check_refused(client, unwritable, 0, size, -EACCES, 0);
		check_refused(client, unreadable, 0, size, 0, -EACCES);
		ASSERT_EQ(0, finish(post_get(client, .key = region.key, .size = size)));
	}
	for (int bit = 0; bit < 64; bit += scaled(1, 7)) {
		name_case("bit %d of the key is flipped", bit);
		/* Many wrong keys would end the connection. */
		if (bit % 7 == 0)
			join(client, server, NULL);
		check_refused(client, region.key ^ 1ULL << bit, 0, TINY, -ENOKEY, -ENOKEY);
	}
	EXPECT_TRUE(region_is_blank(&region));
	EXPECT_TRUE(region_is_blank(&mine));
	EXPECT_TRUE(access_works(client, &region, LARGE));
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_ERROR));
}

TEST_F(pair, access_is_one_sided_once_the_key_is_known_and_served_over_tcp)
{
	struct xcomm_region region = blank_region(&self->server, LARGE);
	bool is_served = variant->id == XCOMM_TRANSPORT_TCP || variant->id == XCOMM_TRANSPORT_UD;
	bool local = variant->id == XCOMM_TRANSPORT_LOCAL;
	const char *name = variant->transport;
	uint64_t bytes, served;

	ASSERT_TRUE(access_works(&self->client, &region, TINY));
	bytes = counter(name, XCOMM_A_COUNTERS_BYTES_ONE_SIDED);
	served = counter(name, XCOMM_A_COUNTERS_ACCESSES_SERVED);
	for_each_size(size) {
		ASSERT_TRUE(access_works(&self->client, &region, size));
		bytes += is_served ? 0 : 2 * size;
		served += is_served ? 2 : 0;
		ASSERT_EQ(bytes, counter(name, XCOMM_A_COUNTERS_BYTES_ONE_SIDED));
		ASSERT_EQ(served, counter(name, XCOMM_A_COUNTERS_ACCESSES_SERVED));
	}
	name_case("an atomic operation");
	ASSERT_EQ(0, finish(post_atomic(&self->client, .key = region.key)));
	EXPECT_EQ(bytes, counter(name, XCOMM_A_COUNTERS_BYTES_ONE_SIDED));
	EXPECT_EQ(served + !local, counter(name, XCOMM_A_COUNTERS_ACCESSES_SERVED));
}

TEST_F(pair, access_may_cross_the_spans_of_a_large_region)
{
	const size_t span = 16 * MIB, size = span + MIB;
	char *memory = map_pages(size, PROT_READ | PROT_WRITE);
	struct side *client = &self->client;
	uint64_t key;

	ASSERT_EQ(0, madvise(memory, size, MADV_HUGEPAGE));
	key = register_memory(&self->server, memory + 5, size - 5, XCOMM_ACCESS_ALL).key;
	for_each_size(length) {
		size_t offset = span - 3 - length / 2;
		struct op *put = post_put(client, .key = key, .offset = offset, .size = length,
					  .flags = XCOMM_ACK);

		ASSERT_EQ(0, finish(put));
		ASSERT_TRUE(has_pattern(memory + 5 + offset, length, put->args.seed));
		ASSERT_TRUE(received(post_get(client, .key = key, .offset = offset, .size = length),
				     put->args.seed));
	}
}

static void check_stalled(struct side *from, struct side *to, size_t size, bool put)
{
	struct xcomm_region region = pattern_region(to, size, 1), other = blank_region(to, LARGE);
	struct trap trap = set_trap(size);
	struct op_args args = { .key = region.key, .buf = trap.buf, .size = size };
	struct op *op = (put ? start_put : start_get)(new_op(from, HERE, args)), *flush;

	name_case("a %s of %zu bytes", put ? "put" : "get", size);
	await_fault(trap);
	flush = post_flush(from);
	CHECK(access_works(from, &other, LARGE));
	CHECK(transfer_works(to, from, LARGE));
	CHECK(is_pending(op) && is_pending(flush));

	fill_trap(trap, 2);
	CHECK_EQ(0, finish(op));
	CHECK_EQ(0, finish(flush));
	CHECK(put ? has_pattern(region.addr, size, 2) : has_pattern(trap.buf, size, 1));
}

TEST_F(pair, bad_buffer_or_endless_page_fault_affects_only_its_own_access)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = blank_region(server, LARGE);
	struct trap out = set_trap(LARGE), in = set_trap(LARGE);
	char *bad = map_pages(LARGE, PROT_NONE);
	struct op *put, *get;

	for (int i = 0; i < 2; i++) {
		size_t size = i ? LARGE : SMALL;

		check_stalled(client, server, size, true);
		check_stalled(client, server, size, false);
		name_case("a bad buffer of %zu bytes", size);
		put = post_put(client, .key = region.key, .buf = bad, .size = size);
		get = post_get(client, .key = region.key, .buf = bad, .size = size);
		ASSERT_EQ(-EFAULT, finish(put));
		ASSERT_EQ(-EFAULT, finish(get));
		ASSERT_EQ(-EFAULT, finish(post_flush(client)));
	}

	name_case("a forced close");
	put = post_put(client, .key = region.key, .buf = out.buf, .size = LARGE);
	get = post_get(client, .key = region.key, .buf = in.buf, .size = LARGE);
	await_fault(out);
	await_fault(in);
	EXPECT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECANCELED, finish(put));
	EXPECT_EQ(-ECANCELED, finish(get));
	fill_trap(out, 1);
	fill_trap(in, 1);
	side_close(client);
	EXPECT_TRUE(has_pattern(in.buf, LARGE, 1));
	EXPECT_TRUE(region_is_blank(&region));
}

TEST_HARNESS_MAIN
