// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The frame decoder. Its input always ends with its allocation, for KASAN to guard. */
#include <linux/xcomm.h>

#include "frame.h"
#include "mem/memory.h"
#include "suite.h"
#include "transport/transport.h"
#include "transport/rdma/retry.h"

#define ROOM (XCOMM_MAX_FRAME + 1)
#define NR_SEEDS 4
#define NR_MUTATIONS 2000
#define OFFER_SIZE sizeof(struct xcomm_wire_offer)
#define LANE_SIZE sizeof(struct xcomm_wire_lane)

static const struct shape {
	const char *name;
	struct frame_spec least;
	u8 max_arg;
	bool has_payload;
} shapes[] = {
	{ "HELLO", FRAME(HELLO) },
	{ "WELCOME", FRAME(WELCOME), U8_MAX },
	{ "LANES", FRAME(LANES), 15 },
	{ "PING", FRAME(PING) },
	{ "PONG", FRAME(PONG) },
	{ "CLOSING", FRAME(CLOSING), 2 },
	{ "DONE", FRAME(DONE) },
	{ "BYE", FRAME(BYE), 1 },
	{ "BLOCKED", FRAME(BLOCKED), XCOMM_NR_CHANNELS - 1 },
	{ "CREDIT", FRAME(CREDIT), XCOMM_CREDIT_TOO_SMALL },
	{ "SHORT", FRAME(SHORT), U8_MAX, true },
	{ "EAGER", FRAME(EAGER, .length = XCOMM_MAX_EAGER), U8_MAX, true },
	{ "MORE", FRAME(MORE), 0, true },
	{ "RNDV", FRAME(RNDV), U8_MAX },
	{ "PULL", FRAME(PULL, .length = 1), XCOMM_PULL_EXPOSE },
	{ "DATA", FRAME(DATA), 0, true },
	{ "END", FRAME(END), XCOMM_END_DECLINED },
	{ "OFFER", FRAME(OFFER, .length = 1) },
	{ "RELEASE", FRAME(RELEASE) },
	{ "FIN", FRAME(FIN), XCOMM_FIN_GIVEN_UP },
	{ "COMMIT", FRAME(COMMIT) },
	{ "CANCEL", FRAME(CANCEL) },
	{ "ABORT", FRAME(ABORT) },
	{ "EOS", FRAME(EOS), 1 },
	{ "GET", FRAME(GET) },
	{ "ATOMIC", FRAME(ATOMIC, .length = 4), XCOMM_ATOMIC_FMAX },
	{ "RESULT", FRAME(RESULT), XCOMM_FIN_GIVEN_UP },
	{ "ASK", FRAME(ASK), 1 },
	{ "GRANT", FRAME(GRANT), XCOMM_FIN_GIVEN_UP },
	{ "RECALL", FRAME(RECALL) },
	{ "RETURN", FRAME(RETURN) },
	{ "PROVE", FRAME(PROVE) },
	{ "PROVEN", FRAME(PROVEN) },
	{ "TRIM", FRAME(TRIM), XCOMM_NR_CHANNELS - 1 },
	{ "UNUSED", FRAME(UNUSED), XCOMM_NR_CHANNELS - 1 },
	{ "FETCH", FRAME(FETCH) },
	{ "MOVE", FRAME(MOVE), XCOMM_STEP_NEVER },
};

static_assert(ARRAY_SIZE(shapes) == XCOMM_NR_FRAME_TYPES - 1);
KUNIT_ARRAY_PARAM_DESC(shapes, shapes, name);

static int init(struct kunit *test)
{
	test->priv = kunit_kmalloc(test, ROOM, GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static u8 *build(struct kunit *test, const struct frame_spec *spec)
{
	u8 *bytes = test->priv + ROOM - frame_size(spec);

	frame_build(spec, bytes);
	return bytes;
}

static void expect_verdict(struct kunit *test, const struct frame_spec *spec, bool valid)
{
	int size = frame_size(spec);
	u8 *bytes = build(test, spec);

	KUNIT_EXPECT_EQ_MSG(test, xcomm_frame_check(bytes, size),
			    valid ? size + spec->lie : -EPROTO,
			    "type %u, argument %u, %d bytes that claim to be %d", spec->type,
			    spec->arg, size, size + spec->lie);
}

static void bounds_the_argument(struct kunit *test, const struct shape *shape)
{
	struct frame_spec spec = shape->least;

	for (unsigned int arg = 0; arg <= U8_MAX; arg++) {
		spec.arg = arg;
		expect_verdict(test, &spec, arg <= shape->max_arg);
	}
}

static void refuses_a_cut_frame(struct kunit *test, const struct shape *shape)
{
	struct frame_spec spec = shape->least;

	for (int cut = 1; cut <= frame_size(&shape->least); cut++) {
		/* Honestly short, short of what it claims, and claiming less than it needs. */
		spec.rest = -cut;
		spec.lie = 0;
		expect_verdict(test, &spec, false);
		spec.lie = cut;
		expect_verdict(test, &spec, false);
		spec.rest = 0;
		spec.lie = -cut;
		expect_verdict(test, &spec, false);
	}
}

static void bounds_the_payload(struct kunit *test, const struct shape *shape)
{
	struct frame_spec spec = shape->least;

	spec.rest = 1;
	expect_verdict(test, &spec, shape->has_payload);
	spec.rest = XCOMM_MAX_FRAME - frame_size(&shape->least);
	expect_verdict(test, &spec, shape->has_payload);
	spec.rest++;
	expect_verdict(test, &spec, false);

	/* What follows a frame in its packet is not its own. */
	spec.lie = -spec.rest;
	expect_verdict(test, &spec, true);
}

static void checks_each_shape(struct kunit *test)
{
	bounds_the_argument(test, test->param_value);
	refuses_a_cut_frame(test, test->param_value);
	bounds_the_payload(test, test->param_value);
}

static void refuses_unknown_types(struct kunit *test)
{
	expect_verdict(test, &(struct frame_spec){}, false);
	for (unsigned int type = XCOMM_NR_FRAME_TYPES; type <= U8_MAX; type++)
		expect_verdict(test, &(struct frame_spec){ .type = type }, false);
}

#define OFFERING(bytes, total, how) \
	FRAME(RNDV, .rest = OFFER_SIZE, .offered = (bytes), .length = (total), .flags = (how))

#define AM(type, ...) FRAME(type, .channel = XCOMM_CHANNEL_AM, __VA_ARGS__)
#define DEFERRED (XCOMM_BEGIN_DEFERRED | XCOMM_BEGIN_COPY)
#define WINDOW_SIZE sizeof(struct xcomm_wire_window)

static const struct limit {
	const char *name;
	struct frame_spec within;
	struct frame_spec beyond;
} limits[] = {
	{ "WELCOME's source", FRAME(WELCOME, .id = 1), FRAME(WELCOME, .id = BIT_ULL(60)) },
	{ "MOVE's transport", FRAME(MOVE), FRAME(MOVE, .key = XCOMM_NR_TRANSPORTS) },
	{ "WELCOME's lanes", FRAME(WELCOME, .rest = 3 * LANE_SIZE),
	  FRAME(WELCOME, .rest = 4 * LANE_SIZE) },
	{ "BLOCKED's bytes", FRAME(BLOCKED, .length = XCOMM_MAX_EAGER),
	  FRAME(BLOCKED, .length = XCOMM_MAX_EAGER + 1) },
	{ "EAGER's length", FRAME(EAGER, .length = XCOMM_MAX_EAGER),
	  FRAME(EAGER, .length = XCOMM_MAX_EAGER + 1) },
	{ "EAGER's length above 32 bits", FRAME(EAGER), FRAME(EAGER, .length = SZ_4G) },
	{ "EAGER's payload", FRAME(EAGER, .length = 9, .rest = 9),
	  FRAME(EAGER, .length = 9, .rest = 10) },
	{ "EAGER's two answers", FRAME(EAGER, .flags = XCOMM_BEGIN_ACK),
	  FRAME(EAGER, .flags = XCOMM_BEGIN_ACK | XCOMM_BEGIN_SYNC) },
	{ "EAGER's flags", FRAME(EAGER, .flags = XCOMM_BEGIN_SYNC),
	  FRAME(EAGER, .flags = XCOMM_BEGIN_COMMIT) },
	{ "RNDV's flags", FRAME(RNDV, .length = U64_MAX, .flags = XCOMM_BEGIN_COMMIT),
	  FRAME(RNDV, .flags = XCOMM_BEGIN_ACK | XCOMM_BEGIN_SYNC) },
	{ "a deferred message's length", FRAME(RNDV, .length = XCOMM_MAX_EAGER, .flags = DEFERRED),
	  FRAME(RNDV, .length = XCOMM_MAX_EAGER + 1, .flags = DEFERRED) },
	{ "deferring nothing", FRAME(RNDV, .length = 1, .flags = DEFERRED | XCOMM_BEGIN_SYNC),
	  FRAME(RNDV, .flags = DEFERRED) },
	{ "a deferred message's windows", FRAME(RNDV, .length = 1, .flags = DEFERRED),
	  FRAME(RNDV, .length = 1, .flags = DEFERRED | XCOMM_BEGIN_READ) },
	{ "deferring off the tag channel", AM(RNDV, .length = 1),
	  AM(RNDV, .length = 1, .flags = DEFERRED) },
	{ "what BLOCKED lacks", FRAME(BLOCKED, .flags = 3), FRAME(BLOCKED, .flags = 4) },
	{ "CREDIT's answer", FRAME(CREDIT, .flags = 1), FRAME(CREDIT, .flags = 2) },
	{ "CREDIT's limit", FRAME(CREDIT, .key = XCOMM_LIMIT_CGROUP),
	  FRAME(CREDIT, .key = XCOMM_LIMIT_CGROUP + 1) },
	{ "RNDV's unknown flags", FRAME(RNDV, .flags = XCOMM_BEGIN_COPY),
	  FRAME(RNDV, .flags = BIT(31)) },
	{ "RNDV's offer without get", OFFERING(1, 1, XCOMM_BEGIN_READ), OFFERING(1, 1, 0) },
	{ "RNDV's empty offer", OFFERING(1, 9, XCOMM_BEGIN_READ),
	  OFFERING(0, 9, XCOMM_BEGIN_READ) },
	{ "RNDV's offer and length", OFFERING(9, 9, XCOMM_BEGIN_READ),
	  OFFERING(10, 9, XCOMM_BEGIN_READ) },
	{ "RNDV's longest offer", OFFERING(XCOMM_MAX_PULL, SZ_4G, XCOMM_BEGIN_READ),
	  OFFERING(XCOMM_MAX_PULL + 1, SZ_4G, XCOMM_BEGIN_READ) },
	{ "PULL of nothing", FRAME(PULL, .length = 1), FRAME(PULL) },
	{ "PULL's length", FRAME(PULL, .length = XCOMM_MAX_PULL),
	  FRAME(PULL, .length = XCOMM_MAX_PULL + 1) },
	{ "PULL's offset",
	  FRAME(PULL, .length = XCOMM_MAX_PULL, .offset = U64_MAX - XCOMM_MAX_PULL),
	  FRAME(PULL, .length = XCOMM_MAX_PULL, .offset = U64_MAX - XCOMM_MAX_PULL + 1) },
	{ "DATA's end", FRAME(DATA, .offset = XCOMM_MAX_PULL - 9, .rest = 9),
	  FRAME(DATA, .offset = XCOMM_MAX_PULL - 9, .rest = 10) },
	{ "DATA's offset", FRAME(DATA, .rest = 9), FRAME(DATA, .offset = U32_MAX, .rest = 9) },
	{ "OFFER of nothing", FRAME(OFFER, .length = 1), FRAME(OFFER) },
	{ "OFFER's length", FRAME(OFFER, .length = XCOMM_MAX_PULL),
	  FRAME(OFFER, .length = XCOMM_MAX_PULL + 1) },
	{ "CREDIT's channel", FRAME(CREDIT, .channel = XCOMM_CHANNEL_REPLY),
	  FRAME(CREDIT, .channel = XCOMM_NR_CHANNELS) },
	{ "SHORT's channel", FRAME(SHORT, .channel = XCOMM_CHANNEL_REPLY),
	  FRAME(SHORT, .channel = XCOMM_NR_CHANNELS) },
	{ "RNDV's channel", FRAME(RNDV, .channel = XCOMM_CHANNEL_REPLY),
	  FRAME(RNDV, .channel = XCOMM_NR_CHANNELS) },
	{ "SHORT's has_imm", FRAME(SHORT, .has_imm = 1), FRAME(SHORT, .has_imm = 2) },
	{ "has_imm off the tag channel", AM(SHORT), AM(SHORT, .has_imm = 1) },
	{ "a match space off the tag channel", AM(SHORT), AM(SHORT, .arg = 1) },
	{ "SYNC off the tag channel", AM(EAGER, .flags = XCOMM_BEGIN_ACK),
	  AM(EAGER, .flags = XCOMM_BEGIN_SYNC) },
	{ "an active message's id", AM(SHORT, .tag = XCOMM_MAX_AM_ID),
	  AM(SHORT, .tag = XCOMM_MAX_AM_ID + 1) },
	{ "a header beyond its frame", AM(SHORT, .offset = 9, .rest = 9),
	  AM(SHORT, .offset = 10, .rest = 9) },
	{ "the longest header", AM(SHORT, .offset = XCOMM_MAX_AM_HEADER, .rest = 5000),
	  AM(SHORT, .offset = XCOMM_MAX_AM_HEADER + 1, .rest = 5000) },
	{ "the payload after a header", AM(EAGER, .offset = 4, .length = 5, .rest = 9),
	  AM(EAGER, .offset = 4, .length = 5, .rest = 10) },
	{ "an eager active message's length", AM(EAGER, .length = XCOMM_MAX_EAGER_AM),
	  AM(EAGER, .length = XCOMM_MAX_EAGER_AM + 1) },
	{ "RNDV's bytes after a header", AM(RNDV, .offset = 4, .rest = 4),
	  AM(RNDV, .offset = 4, .rest = 4 + OFFER_SIZE) },
	{ "ATOMIC's size", FRAME(ATOMIC, .length = 8), FRAME(ATOMIC, .length = 3) },
	{ "GRANT's length", FRAME(GRANT, .length = XCOMM_MAX_MEMORY),
	  FRAME(GRANT, .length = XCOMM_MAX_MEMORY + 1) },
	{ "GRANT's windows", FRAME(GRANT, .rest = XCOMM_GROUP_SEGMENTS * WINDOW_SIZE),
	  FRAME(GRANT, .rest = (XCOMM_GROUP_SEGMENTS + 1) * WINDOW_SIZE) },
};

KUNIT_ARRAY_PARAM_DESC(limits, limits, name);

static void checks_each_limit(struct kunit *test)
{
	const struct limit *limit = test->param_value;

	expect_verdict(test, &limit->within, true);
	expect_verdict(test, &limit->beyond, false);
}

/* What a handler relies on without looking again. */
static bool is_safe(const u8 *bytes, int size, size_t available)
{
	const struct xcomm_frame *head = (const void *)bytes;

	return size <= available && size == le16_to_cpu(head->size) && head->type &&
	       head->type < XCOMM_NR_FRAME_TYPES &&
	       size >= frame_size(&shapes[head->type - 1].least) &&
	       head->arg <= shapes[head->type - 1].max_arg;
}

/* A good frame with a few bytes changed, or all of them. Returns whether it passed. */
static bool check_mutation(struct kunit *test, struct rnd_state *rng, unsigned int seed)
{
	struct frame_spec spec = shapes[random_below(rng, ARRAY_SIZE(shapes))].least;
	unsigned int changes = random_below(rng, 4);
	size_t available;
	u8 *bytes;
	int size;

	spec.rest = random_below(rng, 2) ? random_below(rng, 64) : 0;
	available = frame_size(&spec);
	bytes = build(test, &spec);
	if (!changes)
		prandom_bytes_state(rng, bytes, available);
	while (changes--) {
		u32 at = random_below(rng, available);

		bytes[at] = prandom_u32_state(rng);
	}

	size = xcomm_frame_check(bytes, available);
	KUNIT_EXPECT_TRUE_MSG(test, size == -EPROTO || is_safe(bytes, size, available),
			      "seed %u: %d for %*ph", seed, size, (int)available, bytes);
	return size > 0;
}

static void passes_only_safe_random_frames(struct kunit *test)
{
	for (unsigned int seed = first_seed; seed != first_seed + NR_SEEDS; seed++) {
		unsigned int passed = 0;
		struct rnd_state rng;

		prandom_seed_state(&rng, seed);
		for (unsigned int i = 0; i < NR_MUTATIONS; i++)
			passed += check_mutation(test, &rng, seed);
		KUNIT_EXPECT_GT_MSG(test, passed, 0, "seed %u", seed);
		KUNIT_EXPECT_LT_MSG(test, passed, NR_MUTATIONS, "seed %u", seed);
	}
}

static void roce_retries_cover_keepalive(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, xcomm_rdma_ack_timeout(100), 17);
	/* Seven times 4.096 us << 20 are 30,064 ms. */
	KUNIT_EXPECT_EQ(test, xcomm_rdma_ack_timeout(30000), 20);
	KUNIT_EXPECT_EQ(test, xcomm_rdma_ack_timeout(30100), 21);
	KUNIT_EXPECT_EQ(test, xcomm_rdma_ack_timeout(XCOMM_FOREVER), 24);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(checks_each_shape, shapes_gen_params),
	KUNIT_CASE_PARAM(checks_each_limit, limits_gen_params),
	KUNIT_CASE(refuses_unknown_types),
	KUNIT_CASE(passes_only_safe_random_frames),
	KUNIT_CASE(roce_retries_cover_keepalive),
	{},
};

static struct kunit_suite suite = { .name = "xcomm_wire", .init = init, .test_cases = cases };

kunit_test_suite(suite);
