// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched.h>

#include "compat/export.h"
#include "core/match.h"

static int match_cmp(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

void xcomm_match_init(struct xcomm_match *match)
{
	*match = (struct xcomm_match){
		.recent = LIST_HEAD_INIT(match->recent),
		.unexpected = LIST_HEAD_INIT(match->unexpected),
		.last_sorted = &match->unexpected,
		.indexes = LIST_HEAD_INIT(match->indexes),
	};
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_init);

static struct xcomm_posted_recv *match_posted_of(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct xcomm_posted_recv, node);
}

/* A class is the receives that have one space and mask. */
static int match_class_cmp(const struct xcomm_pattern *a, const struct rb_node *node)
{
	const struct xcomm_pattern *b = &match_posted_of(node)->pattern;

	return match_cmp(a->space, b->space) ?: match_cmp(a->mask, b->mask);
}

static int match_source_cmp(const void *key, const struct rb_node *node)
{
	const struct xcomm_pattern *a = key;
	const struct xcomm_pattern *b = &match_posted_of(node)->pattern;

	return match_class_cmp(a, node) ?: match_cmp(a->source, b->source);
}

static int match_pattern_cmp(const void *key, const struct rb_node *node)
{
	const struct xcomm_pattern *a = key;

	return match_source_cmp(a, node) ?: match_cmp(a->tag, match_posted_of(node)->pattern.tag);
}

static bool match_posted_less(struct rb_node *a, const struct rb_node *b)
{
	const struct xcomm_posted_recv *posted = match_posted_of(a);

	return (match_pattern_cmp(&posted->pattern, b) ?:
			match_cmp(posted->order, match_posted_of(b)->order)) < 0;
}

/* For rb_find_first(): every node of a later class matches. */
static int match_later_class(const void *key, const struct rb_node *node)
{
	return match_class_cmp(key, node) >= 0;
}

static int match_same_space(const void *key, const struct rb_node *node)
{
	return match_cmp(*(const u8 *)key, match_posted_of(node)->pattern.space);
}

static struct xcomm_posted_recv *match_search(const struct xcomm_match *match, const void *key,
					      int (*compare)(const void *, const struct rb_node *))
{
	return match_posted_of(rb_find_first(key, &match->posted, compare));
}

static int match_same_class(const void *key, const struct rb_node *node)
{
	return match_class_cmp(key, node);
}

static bool match_is_alone_in_class(const struct xcomm_posted_recv *posted)
{
	const struct rb_node *node = &posted->node;
	const struct rb_node *kin = rb_parent(node) ?: node->rb_left ?: node->rb_right;
	struct rb_node *prev, *next;

	/* With a single class, which is usual, no walk is needed. */
	if (!kin || !match_class_cmp(&posted->pattern, kin))
		return !kin;

	prev = rb_prev(node);
	next = rb_next(node);
	return (!prev || match_class_cmp(&posted->pattern, prev)) &&
	       (!next || match_class_cmp(&posted->pattern, next));
}

static void match_insert(struct xcomm_match *match, struct xcomm_posted_recv *posted)
{
	rb_add(&posted->node, &match->posted, match_posted_less);
	match->nr_classes += match_is_alone_in_class(posted);
	match->nr_undirected += posted->pattern.source == XCOMM_ANY_SOURCE;
}

/* There are at most XCOMM_MAX_CLASSES of them. */
static void match_sort_recent(struct xcomm_match *match)
{
	struct xcomm_posted_recv *posted, *next;

	list_for_each_entry_safe(posted, next, &match->recent, link) {
		posted->order = ++match->last_order;
		match_insert(match, posted);
	}
	INIT_LIST_HEAD(&match->recent);
	match->nr_recent = 0;
}

bool xcomm_match_count_room(struct xcomm_match *match, const struct xcomm_pattern *pattern)
{
	match_sort_recent(match);
	return match->nr_classes < XCOMM_MAX_CLASSES ||
	       match_search(match, pattern, match_same_class);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_count_room);

void xcomm_match_erase(struct xcomm_match *match, struct xcomm_posted_recv *posted)
{
	match->nr_classes -= match_is_alone_in_class(posted);
	match->nr_undirected -= posted->pattern.source == XCOMM_ANY_SOURCE;
	rb_erase(&posted->node, &match->posted);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_erase);

void xcomm_match_redirect(struct xcomm_match *match, struct xcomm_posted_recv *posted,
			  xcomm_handle source)
{
	match_sort_recent(match);
	xcomm_match_erase(match, posted);
	xcomm_match_count_posted(match, &posted->pattern, -1);
	posted->pattern.source = source;
	xcomm_match_count_posted(match, &posted->pattern, 1);
	match_insert(match, posted);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_redirect);

static struct xcomm_posted_recv *match_older(struct xcomm_posted_recv *a,
					     struct xcomm_posted_recv *b)
{
	return !a || (b && b->order < a->order) ? b : a;
}

static struct xcomm_posted_recv *match_oldest_in_class(const struct xcomm_match *match,
						       const struct xcomm_posted_recv *class,
						       const struct xcomm_envelope *envelope)
{
	struct xcomm_pattern key = class->pattern;
	struct xcomm_posted_recv *from_any = NULL;

	key.tag = envelope->tag & key.mask;
	key.source = XCOMM_ANY_SOURCE;
	if (match->nr_undirected)
		from_any = match_search(match, &key, match_pattern_cmp);
	key.source = envelope->source;
	return match_older(from_any, match_search(match, &key, match_pattern_cmp));
}

static struct xcomm_posted_recv *match_oldest_in_tree(const struct xcomm_match *match,
						      const struct xcomm_envelope *envelope)
{
	struct xcomm_posted_recv *class = match_posted_of(match->posted.rb_node);
	struct xcomm_posted_recv *oldest = NULL;

	if (match->nr_classes > 1)
		class = match_search(match, &envelope->space, match_same_space);
	while (class && class->pattern.space == envelope->space) {
		oldest = match_older(oldest, match_oldest_in_class(match, class, envelope));
		class = match->nr_classes > 1 ?
				match_search(match, &class->pattern, match_later_class) :
				NULL;
	}
	return oldest;
}

struct xcomm_posted_recv *xcomm_match_search_posted(struct xcomm_match *match,
						    const struct xcomm_envelope *envelope)
{
	struct xcomm_posted_recv *posted = match_oldest_in_tree(match, envelope);
	unsigned int steps = 0;

	if (posted)
		return posted;
	list_for_each_entry(posted, &match->recent, link) {
		if (xcomm_pattern_fits(&posted->pattern, envelope))
			return posted;
		if (++steps == XCOMM_MATCH_WALK) {
			match_sort_recent(match);
			return match_oldest_in_tree(match, envelope);
		}
	}
	return NULL;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_search_posted);

/* Returns false if the list is full. */
static bool match_list_once(const struct xcomm_pattern **patterns, unsigned int *nr,
			    unsigned int most, const struct xcomm_pattern *pattern)
{
	if (*nr && !memcmp(patterns[*nr - 1], pattern, offsetofend(struct xcomm_pattern, space)))
		return true;
	if (*nr == most)
		return false;
	patterns[(*nr)++] = pattern;
	return true;
}

unsigned int xcomm_match_list_posted(const struct xcomm_match *match,
				     const struct xcomm_pattern **patterns, unsigned int most)
{
	unsigned int nr = 0, steps = XCOMM_MATCH_WALK * most;
	struct xcomm_posted_recv *posted;

	for (struct rb_node *node = rb_first(&match->posted); node; node = rb_next(node))
		if (!steps-- ||
		    !match_list_once(patterns, &nr, most, &match_posted_of(node)->pattern))
			return 0;
	list_for_each_entry(posted, &match->recent, link)
		if (!steps-- || !match_list_once(patterns, &nr, most, &posted->pattern))
			return 0;
	return nr;
}

struct xcomm_posted_recv *xcomm_match_find_directed(struct xcomm_match *match, xcomm_handle source)
{
	struct xcomm_posted_recv *class;

	match_sort_recent(match);
	class = match_posted_of(rb_first(&match->posted));
	while (class) {
		struct xcomm_pattern key = class->pattern;
		struct xcomm_posted_recv *found;

		key.source = source;
		found = match_search(match, &key, match_source_cmp);
		if (found)
			return found;
		class = match_search(match, &key, match_later_class);
	}
	return NULL;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_find_directed);

struct xcomm_posted_recv *xcomm_match_next_directed(const struct xcomm_posted_recv *posted)
{
	return match_posted_of(
		rb_next_match(&posted->pattern, (struct rb_node *)&posted->node, match_source_cmp));
}

static struct xcomm_unexpected *match_by_tag_of(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct xcomm_unexpected, by_tag);
}

static struct xcomm_unexpected *match_by_source_of(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct xcomm_unexpected, by_source);
}

static int match_tag_cmp(const struct xcomm_envelope *a, const struct xcomm_envelope *b)
{
	return match_cmp(a->space, b->space) ?: match_cmp(a->tag, b->tag);
}

static int match_by_tag_cmp(const void *key, const struct rb_node *node)
{
	return match_tag_cmp(key, &match_by_tag_of(node)->envelope);
}

static int match_by_source_cmp(const void *key, const struct rb_node *node)
{
	const struct xcomm_envelope *a = key, *b = &match_by_source_of(node)->envelope;

	return match_tag_cmp(a, b) ?: match_cmp(a->source, b->source);
}

static bool match_by_tag_less(struct rb_node *a, const struct rb_node *b)
{
	return match_by_tag_cmp(&match_by_tag_of(a)->envelope, b) < 0;
}

static bool match_by_source_less(struct rb_node *a, const struct rb_node *b)
{
	return match_by_source_cmp(&match_by_source_of(a)->envelope, b) < 0;
}

/* rb_add() puts a node after its equals, which keeps them in order of age. */
static void match_sort_unexpected(struct xcomm_match *match)
{
	struct xcomm_unexpected *unexpected =
		list_entry(match->last_sorted, typeof(*unexpected), link);

	list_for_each_entry_continue(unexpected, &match->unexpected, link) {
		rb_add(&unexpected->by_tag, &match->by_tag, match_by_tag_less);
		rb_add(&unexpected->by_source, &match->by_source, match_by_source_less);
		cond_resched();
	}
	match->last_sorted = match->unexpected.prev;
}

static void match_count_unexpected(struct xcomm_match *match, const struct xcomm_envelope *envelope,
				   int change)
{
	if (likely(!match->counts))
		return;
	xcomm_match_count(match->counts->unexpected, envelope->space, XCOMM_ANY_SOURCE, change);
	xcomm_match_count(match->counts->unexpected, envelope->space, envelope->source, change);
}

void xcomm_match_add_unexpected(struct xcomm_match *match, struct xcomm_unexpected *unexpected)
{
	RB_CLEAR_NODE(&unexpected->by_tag);
	unexpected->entries = NULL;
	list_add_tail(&unexpected->link, &match->unexpected);
	match->nr_unexpected++;
	match_count_unexpected(match, &unexpected->envelope, 1);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_add_unexpected);

void xcomm_match_del_unexpected(struct xcomm_match *match, struct xcomm_unexpected *unexpected)
{
	if (!RB_EMPTY_NODE(&unexpected->by_tag)) {
		rb_erase(&unexpected->by_tag, &match->by_tag);
		rb_erase(&unexpected->by_source, &match->by_source);
		if (match->last_sorted == &unexpected->link)
			match->last_sorted = unexpected->link.prev;
	}
	if (match->nr_indexes)
		xcomm_masks_forget(match, unexpected);
	list_del(&unexpected->link);
	match->nr_unexpected--;
	match_count_unexpected(match, &unexpected->envelope, -1);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_del_unexpected);

static struct xcomm_unexpected *match_find_sorted(const struct xcomm_match *match,
						  const struct xcomm_pattern *pattern)
{
	struct xcomm_envelope key = {
		.tag = pattern->tag,
		.source = pattern->source,
		.space = pattern->space,
	};

	if (pattern->source != XCOMM_ANY_SOURCE)
		return match_by_source_of(
			rb_find_first(&key, &match->by_source, match_by_source_cmp));
	return match_by_tag_of(rb_find_first(&key, &match->by_tag, match_by_tag_cmp));
}

struct xcomm_unexpected *xcomm_match_find_unexpected(struct xcomm_match *match,
						     const struct xcomm_pattern *pattern)
{
	struct xcomm_unexpected *unexpected;
	unsigned int steps = 0;

	if (!match->nr_unexpected)
		return NULL;
	if (pattern->mask != XCOMM_EXACT_TAG)
		return xcomm_masks_find(match, pattern);

	unexpected = match_find_sorted(match, pattern);
	if (unexpected)
		return unexpected;
	unexpected = list_entry(match->last_sorted, typeof(*unexpected), link);
	list_for_each_entry_continue(unexpected, &match->unexpected, link) {
		if (xcomm_pattern_fits(pattern, &unexpected->envelope))
			return unexpected;
		if (++steps == XCOMM_MATCH_WALK) {
			match_sort_unexpected(match);
			return match_find_sorted(match, pattern);
		}
	}
	return NULL;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_match_find_unexpected);
