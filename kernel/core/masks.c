// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched.h>
#include <linux/slab.h>

#include "core/match.h"

/* Indexing one message costs about as much as looking at this many. */
#define STEPS_PER_INDEXING 32
#define GFP_OPTIONAL (GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN)

/* The oldest messages, as receives of one kind see them. */
struct mask_index {
	struct list_head link;
	u64 mask;
	bool directed;
	struct rb_root entries; /* by space, masked tag and perhaps source, then oldest first */
	struct list_head *last; /* of the messages that it has, or their list's head */
};

struct xcomm_mask_entry {
	struct rb_node node;
	struct mask_index *index;
	struct xcomm_unexpected *unexpected;
	struct xcomm_mask_entry *next; /* of the same message */
};

static_assert(sizeof(struct xcomm_mask_entry) <= XCOMM_MASK_ENTRY_COST);

static struct xcomm_mask_entry *masks_entry(const struct rb_node *node)
{
	return rb_entry((struct rb_node *)node, struct xcomm_mask_entry, node);
}

static bool masks_is_directed(const struct xcomm_pattern *pattern)
{
	return pattern->source != XCOMM_ANY_SOURCE;
}

static int masks_cmp(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* Zero if the message fits the pattern. */
static int masks_envelope_cmp(const struct xcomm_pattern *a, const struct xcomm_envelope *b)
{
	int order = masks_cmp(a->space, b->space) ?: masks_cmp(a->tag, b->tag & a->mask);

	return order || !masks_is_directed(a) ? order : masks_cmp(a->source, b->source);
}

static int masks_entry_cmp(const void *pattern, const struct rb_node *node)
{
	return masks_envelope_cmp(pattern, &masks_entry(node)->unexpected->envelope);
}

static bool masks_entry_less(struct rb_node *a, const struct rb_node *b)
{
	const struct xcomm_envelope *envelope = &masks_entry(a)->unexpected->envelope;
	const struct mask_index *index = masks_entry(a)->index;
	struct xcomm_pattern key = {
		.tag = envelope->tag & index->mask,
		.mask = index->mask,
		.source = index->directed ? envelope->source : XCOMM_ANY_SOURCE,
		.space = envelope->space,
	};

	return masks_entry_cmp(&key, b) < 0;
}

static bool masks_add_entry(struct xcomm_match *match, struct mask_index *index,
			    struct xcomm_unexpected *unexpected)
{
	struct xcomm_mask_entry *entry;

	/* A backlog that has used up the memory needs one index all the more. */
	if (match->nr_entries >= match->nr_unexpected) {
		if (!match->spare_entries)
			return false;
		match->spare_entries--;
	}
	entry = kmalloc(sizeof(*entry), GFP_OPTIONAL);
	if (!entry)
		return false;
	*entry = (struct xcomm_mask_entry){ .index = index,
					    .unexpected = unexpected,
					    .next = unexpected->entries };
	unexpected->entries = entry;
	rb_add(&entry->node, &index->entries, masks_entry_less);
	index->last = &unexpected->link;
	match->nr_entries++;
	return true;
}

/* @link is the pointer to it in its message's chain. */
static void masks_free_entry(struct xcomm_match *match, struct xcomm_mask_entry **link)
{
	struct xcomm_mask_entry *entry = *link;

	if (entry->index->last == &entry->unexpected->link)
		entry->index->last = entry->unexpected->link.prev;
	rb_erase(&entry->node, &entry->index->entries);
	*link = entry->next;
	match->nr_entries--;
	kfree(entry);
}

static void masks_free_index(struct xcomm_match *match, struct mask_index *index)
{
	while (index->last != &match->unexpected) {
		struct xcomm_mask_entry **link =
			&list_entry(index->last, struct xcomm_unexpected, link)->entries;

		while ((*link)->index != index)
			link = &(*link)->next;
		masks_free_entry(match, link);
		cond_resched();
	}
	list_del(&index->link);
	match->nr_indexes--;
	kfree(index);
}

static struct mask_index *masks_least_used(struct xcomm_match *match)
{
	return list_last_entry(&match->indexes, struct mask_index, link);
}

void xcomm_masks_forget(struct xcomm_match *match, struct xcomm_unexpected *unexpected)
{
	while (unexpected->entries)
		masks_free_entry(match, &unexpected->entries);
	while (match->nr_unexpected == 1 && match->nr_indexes)
		masks_free_index(match, masks_least_used(match));
}

static struct mask_index *masks_find_index(struct xcomm_match *match,
					   const struct xcomm_pattern *pattern)
{
	struct mask_index *index;

	list_for_each_entry(index, &match->indexes, link) {
		if (index->mask == pattern->mask && index->directed == masks_is_directed(pattern)) {
			list_move(&index->link, &match->indexes);
			return index;
		}
	}
	return NULL;
}

/* One is given up only after walks have cost as much as the new one will. */
static struct mask_index *masks_create_index(struct xcomm_match *match,
					     const struct xcomm_pattern *pattern)
{
	struct mask_index *index;

	if (match->nr_indexes == XCOMM_MAX_INDEXES) {
		if (match->steps <= (u64)match->nr_unexpected * STEPS_PER_INDEXING)
			return NULL;
		masks_free_index(match, masks_least_used(match));
	}
	match->steps = 0;

	index = kzalloc(sizeof(*index), GFP_OPTIONAL);
	if (!index)
		return NULL;
	index->mask = pattern->mask;
	index->directed = masks_is_directed(pattern);
	index->last = &match->unexpected;
	list_add(&index->link, &match->indexes);
	match->nr_indexes++;
	return index;
}

struct xcomm_unexpected *xcomm_masks_find(struct xcomm_match *match,
					  const struct xcomm_pattern *pattern)
{
	struct xcomm_unexpected *unexpected =
		list_first_entry(&match->unexpected, typeof(*unexpected), link);
	struct mask_index *index;
	struct rb_node *node;

	/* Receives that come in the order of their messages need no index. */
	if (xcomm_pattern_fits(pattern, &unexpected->envelope))
		return unexpected;

	index = masks_find_index(match, pattern) ?: masks_create_index(match, pattern);
	if (index) {
		node = rb_find_first(pattern, &index->entries, masks_entry_cmp);
		if (node)
			return masks_entry(node)->unexpected;
		unexpected = list_entry(index->last->next, typeof(*unexpected), link);
	}
	list_for_each_entry_from(unexpected, &match->unexpected, link) {
		if (xcomm_pattern_fits(pattern, &unexpected->envelope))
			return unexpected;
		if (index && !masks_add_entry(match, index, unexpected))
			index = NULL;
		match->steps += !index;
		cond_resched();
	}
	return NULL;
}
