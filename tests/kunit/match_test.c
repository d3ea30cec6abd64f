// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tag matching against a model: two lists in order of age, searched from the start. */
#include "core/match.h"
#include "suite.h"

#define NR_SEEDS 8
#define NR_STEPS 1500
#define NR_SLOTS 48
#define NR_CHOICES 8

struct posted {
	struct xcomm_posted_recv real;
	struct xcomm_pattern pattern;
	struct list_head link;
};

struct waiting {
	struct xcomm_unexpected real;
	struct xcomm_envelope envelope;
	struct list_head link;
};

struct model {
	struct kunit *test;
	struct rnd_state rng;
	char where[40];
	unsigned int nr_matches;
	struct xcomm_match match;
	struct list_head receives;
	struct list_head unexpected;
	/* A slot is free while its link is empty. */
	struct posted posted[NR_SLOTS];
	struct waiting waiting[NR_SLOTS];
};

/* Few values, so that they collide, with some at the ends of their ranges. */
static const u64 tags[NR_CHOICES] = { 0, 1, 1, 2, 3, BIT_ULL(32), BIT_ULL(63) | 1, U64_MAX };
static const u64 masks[NR_CHOICES] = { U64_MAX, U64_MAX, U64_MAX, 0, 1, 2, U32_MAX, BIT_ULL(63) };
static const u64 sources[NR_CHOICES] = { 1, 1, 1, 2, 2, BIT_ULL(32) | 1, U64_MAX, U64_MAX };
static const u8 spaces[NR_CHOICES] = { 0, 0, 0, 0, 1, 1, U8_MAX, U8_MAX };

static u32 choice(struct model *model)
{
	return random_below(&model->rng, NR_CHOICES);
}

static struct xcomm_envelope random_envelope(struct model *model)
{
	struct xcomm_envelope envelope = { .tag = tags[choice(model)] };

	envelope.source = sources[choice(model)];
	envelope.space = spaces[choice(model)];
	return envelope;
}

static struct xcomm_pattern random_pattern(struct model *model)
{
	struct xcomm_envelope like = random_envelope(model);
	u64 mask = masks[choice(model)];

	return (struct xcomm_pattern){
		.tag = like.tag & mask,
		.mask = mask,
		.source = random_below(&model->rng, 2) ? like.source : XCOMM_ANY_SOURCE,
		.space = like.space,
	};
}

static bool fits(const struct xcomm_pattern *pattern, const struct xcomm_envelope *envelope)
{
	if (pattern->source != XCOMM_ANY_SOURCE && pattern->source != envelope->source)
		return false;
	return pattern->space == envelope->space &&
	       !((pattern->tag ^ envelope->tag) & pattern->mask);
}

static struct posted *find_receive(struct model *model, const struct xcomm_envelope *envelope)
{
	struct posted *posted, *oldest = NULL;

	list_for_each_entry_reverse(posted, &model->receives, link)
		if (fits(&posted->pattern, envelope))
			oldest = posted;
	KUNIT_ASSERT_PTR_EQ_MSG(model->test, xcomm_match_find_posted(&model->match, envelope),
				oldest ? &oldest->real : NULL, "%s", model->where);
	return oldest;
}

static struct waiting *find_arrival(struct model *model, const struct xcomm_pattern *pattern)
{
	struct waiting *waiting, *oldest = NULL;

	list_for_each_entry_reverse(waiting, &model->unexpected, link)
		if (fits(pattern, &waiting->envelope))
			oldest = waiting;
	KUNIT_ASSERT_PTR_EQ_MSG(model->test, xcomm_match_find_unexpected(&model->match, pattern),
				oldest ? &oldest->real : NULL, "%s", model->where);
	return oldest;
}

static void unpost(struct model *model, struct posted *posted)
{
	if (!list_empty(&posted->link))
		xcomm_match_unpost(&model->match, &posted->real);
	list_del_init(&posted->link);
}

static void withdraw(struct model *model, struct waiting *waiting)
{
	if (!list_empty(&waiting->link))
		xcomm_match_del_unexpected(&model->match, &waiting->real);
	list_del_init(&waiting->link);
}

/* Whatever has the slot is taken out first, which tests removal from the middle. */
static void post(struct model *model)
{
	struct posted *posted = &model->posted[random_below(&model->rng, NR_SLOTS)];

	unpost(model, posted);
	posted->pattern = random_pattern(model);
	posted->real.pattern = posted->pattern;
	xcomm_match_post(&model->match, &posted->real);
	list_add_tail(&posted->link, &model->receives);
}

static void add_arrival(struct model *model)
{
	struct waiting *waiting = &model->waiting[random_below(&model->rng, NR_SLOTS)];

	withdraw(model, waiting);
	waiting->envelope = random_envelope(model);
	waiting->real.envelope = waiting->envelope;
	xcomm_match_add_unexpected(&model->match, &waiting->real);
	list_add_tail(&waiting->link, &model->unexpected);
}

static void take_receive(struct model *model)
{
	struct xcomm_envelope envelope = random_envelope(model);
	struct posted *posted = find_receive(model, &envelope);

	if (posted)
		unpost(model, posted);
	model->nr_matches += !!posted;
}

static void take_arrival(struct model *model)
{
	struct xcomm_pattern pattern = random_pattern(model);
	struct waiting *waiting = find_arrival(model, &pattern);

	if (waiting)
		withdraw(model, waiting);
	model->nr_matches += !!waiting;
}

static void redirect(struct model *model)
{
	struct posted *posted = &model->posted[random_below(&model->rng, NR_SLOTS)];

	if (list_empty(&posted->link))
		return;
	posted->pattern.source = sources[choice(model)];
	xcomm_match_redirect(&model->match, &posted->real, posted->pattern.source);
}

static void take_directed(struct model *model)
{
	xcomm_handle source = sources[choice(model)];
	struct xcomm_posted_recv *found = xcomm_match_find_directed(&model->match, source);
	struct posted *posted;
	bool exists = false;

	list_for_each_entry(posted, &model->receives, link) {
		if (posted->pattern.source != source)
			continue;
		if (found == &posted->real) {
			unpost(model, posted);
			return;
		}
		exists = true;
	}
	KUNIT_ASSERT_FALSE_MSG(model->test, found || exists, "%s", model->where);
}

static void model_init(struct model *model, struct kunit *test, unsigned int seed)
{
	model->test = test;
	model->nr_matches = 0;
	prandom_seed_state(&model->rng, seed);
	xcomm_match_init(&model->match);
	/* They run out, so that some indexes stay short. */
	model->match.spare_entries = NR_STEPS / 2;
	INIT_LIST_HEAD(&model->receives);
	INIT_LIST_HEAD(&model->unexpected);
	for (unsigned int i = 0; i < NR_SLOTS; i++) {
		INIT_LIST_HEAD(&model->posted[i].link);
		INIT_LIST_HEAD(&model->waiting[i].link);
	}
}

static unsigned int count_classes(struct model *model)
{
	struct posted *posted, *first;
	unsigned int count = 0;

	list_for_each_entry(posted, &model->receives, link) {
		list_for_each_entry(first, &model->receives, link)
			if (first->pattern.space == posted->pattern.space &&
			    first->pattern.mask == posted->pattern.mask)
				break;
		count += first == posted;
	}
	return count;
}

static void empty_out(struct model *model)
{
	struct xcomm_pattern any = {};

	KUNIT_EXPECT_TRUE(model->test, xcomm_match_count_room(&model->match, &any));
	KUNIT_EXPECT_EQ_MSG(model->test, model->match.nr_classes, count_classes(model), "%s",
			    model->where);
	for (unsigned int i = 0; i < NR_SLOTS; i++) {
		unpost(model, &model->posted[i]);
		withdraw(model, &model->waiting[i]);
	}
	KUNIT_EXPECT_TRUE_MSG(
		model->test,
		RB_EMPTY_ROOT(&model->match.posted) && RB_EMPTY_ROOT(&model->match.by_tag) &&
			RB_EMPTY_ROOT(&model->match.by_source) && !model->match.nr_indexes &&
			!model->match.nr_entries && list_empty(&model->match.unexpected) &&
			model->match.last_sorted == &model->match.unexpected,
		"%s", model->where);
}

struct mix {
	const char *name;

	void (*steps[NR_CHOICES])(struct model *model);
};

static const struct mix mixes[] = {
	{ "receives", { post, post, post, post, post, take_receive, take_receive, take_receive } },
	{ "arrivals",
	  { add_arrival, add_arrival, add_arrival, add_arrival, add_arrival, take_arrival,
	    take_arrival, take_arrival } },
	{ "redirected receives",
	  { post, post, post, post, redirect, take_directed, take_receive, take_receive } },
	{ "everything, in short queues",
	  { post, post, add_arrival, redirect, take_directed, take_receive, take_arrival,
	    take_arrival } },
};

KUNIT_ARRAY_PARAM_DESC(mixes, mixes, name);

static void agrees_with_the_model(struct kunit *test)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	const struct mix *mix = test->param_value;

	KUNIT_ASSERT_NOT_NULL(test, model);
	for (unsigned int seed = first_seed; seed != first_seed + NR_SEEDS; seed++) {
		model_init(model, test, seed);
		snprintf(model->where, sizeof(model->where), "seed %u", seed);
		for (unsigned int step = 0; step < NR_STEPS; step++)
			mix->steps[choice(model)](model);
		KUNIT_EXPECT_GT_MSG(test, model->nr_matches, NR_STEPS / 50, "%s", model->where);
		empty_out(model);
	}
}

#define NR_ARRIVALS 100

/* For the newest arrival, so a walk would step over all the others. Each kind has its own index. */
static void look(struct kunit *test, struct xcomm_match *match, unsigned int kind)
{
	u64 mask = ~BIT_ULL(kind / 2), tag = (u64)(NR_ARRIVALS - 1) << 32;
	struct xcomm_pattern pattern = { tag, mask, kind % 2 ? 1 : XCOMM_ANY_SOURCE };

	KUNIT_EXPECT_PTR_EQ(test, xcomm_match_find_unexpected(match, &pattern),
			    list_last_entry(&match->unexpected, struct xcomm_unexpected, link));
}

static void arrivals_are_indexed_for_the_masks_in_use(struct kunit *test)
{
	struct xcomm_unexpected *unexpected =
		kunit_kcalloc(test, NR_ARRIVALS, sizeof(*unexpected), GFP_KERNEL);
	struct xcomm_match match;

	KUNIT_ASSERT_NOT_NULL(test, unexpected);
	xcomm_match_init(&match);
	match.spare_entries = ULONG_MAX;
	for (u64 i = 0; i < NR_ARRIVALS; i++) {
		unexpected[i].envelope = (struct xcomm_envelope){ .tag = i << 32, .source = 1 };
		xcomm_match_add_unexpected(&match, &unexpected[i]);
	}

	for (unsigned int turn = 0; turn < 2 * XCOMM_MAX_INDEXES; turn++)
		look(test, &match, turn % XCOMM_MAX_INDEXES);
	KUNIT_EXPECT_EQ(test, match.steps, 0);
	KUNIT_EXPECT_EQ(test, match.nr_entries, XCOMM_MAX_INDEXES * (NR_ARRIVALS - 1));

	/* One more walks, until that has cost enough to replace an index. */
	look(test, &match, XCOMM_MAX_INDEXES);
	KUNIT_EXPECT_EQ(test, match.steps, NR_ARRIVALS - 1);
	for (unsigned int turn = 0; turn < 64; turn++)
		look(test, &match, XCOMM_MAX_INDEXES);
	KUNIT_EXPECT_EQ(test, match.steps, 0);
	KUNIT_EXPECT_EQ(test, match.nr_indexes, XCOMM_MAX_INDEXES);

	for (u64 i = 0; i < NR_ARRIVALS; i++)
		xcomm_match_del_unexpected(&match, &unexpected[i]);
	KUNIT_EXPECT_EQ(test, match.nr_entries + match.nr_indexes, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(agrees_with_the_model, mixes_gen_params),
	KUNIT_CASE(arrivals_are_indexed_for_the_masks_in_use),
	{},
};

static struct kunit_suite suite = { .name = "xcomm_match", .test_cases = cases };

kunit_test_suite(suite);
