/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The two queues of tag matching. A message takes the oldest receive that it
 * fits, and a receive the oldest unexpected message. The caller provides the locking.
 *
 * Both queues are lists by age, since a match is usually at the front. A search that passes
 * XCOMM_MATCH_WALK entries in vain moves them all into trees, so what is in a tree is older than
 * what is not. A message then costs three tree searches for each distinct mask that is posted.
 * A receive with an exact tag costs one. A masked receive has an index for its mask, which
 * takes in each message that such a receive passes over, so that none is passed twice.
 */
#ifndef XCOMM_CORE_MATCH_H
#define XCOMM_CORE_MATCH_H

#include <linux/list.h>
#include <linux/rbtree.h>
#include <xcomm/direct.h>

struct xcomm_pattern {
	u64 tag; /* has no bit outside the mask */
	u64 mask;
	xcomm_handle source; /* or XCOMM_ANY_SOURCE */
	u8 space;
};

struct xcomm_envelope {
	u64 tag;
	xcomm_handle source;
	u32 arrived_at; /* the low bits of jiffies at its arrival */
	u8 space;
};

/* A posted receive. */
struct xcomm_posted_recv {
	union {
		struct list_head link;
		struct rb_node node;
	};
	struct xcomm_pattern pattern;
	u64 order; /* zero until it moves into the tree */
};

/* A message that no receive has wanted yet. */
struct xcomm_unexpected {
	struct rb_node by_tag; /* empty until it is in the trees */
	struct rb_node by_source;
	struct xcomm_mask_entry *entries; /* one for each mask's index that has it */
	struct list_head link;
	struct xcomm_envelope envelope;
};

struct xcomm_match {
	struct list_head recent; /* xcomm_posted_recv.link, oldest first */
	unsigned int nr_recent;
	struct rb_root posted; /* the others, by space, mask, source, tag and order */
	u64 last_order;
	unsigned int nr_classes; /* distinct pairs of space and mask among them */
	unsigned int nr_undirected; /* those for any source */

	struct rb_root by_tag; /* by space and tag, then oldest first */
	struct rb_root by_source; /* by space, tag and source, then oldest first */
	struct list_head unexpected; /* xcomm_unexpected.link, oldest first */
	struct list_head *last_sorted; /* of those in the trees, or the list's head */
	unsigned int nr_unexpected;

	struct list_head indexes; /* of masks, the last used first; none without messages */
	unsigned int nr_indexes;
	unsigned long nr_entries; /* in them all */
	unsigned long spare_entries; /* how many more there is memory for; the caller's to set */
	u64 steps; /* of receives that have found every index taken */

	struct xcomm_direct *counts; /* tell a library what is in both queues; or NULL */
};

void xcomm_match_init(struct xcomm_match *match);

/* Bounds what a message costs. */
#define XCOMM_MAX_CLASSES 1024
/* A mask has one index for directed receives, and one for the others. */
#define XCOMM_MAX_INDEXES 32
#define XCOMM_MASK_ENTRY_COST 64

#define XCOMM_MATCH_WALK 8

static inline bool xcomm_pattern_fits(const struct xcomm_pattern *pattern,
				      const struct xcomm_envelope *envelope)
{
	return (envelope->tag & pattern->mask) == pattern->tag &&
	       envelope->space == pattern->space &&
	       (pattern->source == XCOMM_ANY_SOURCE || pattern->source == envelope->source);
}

/* The parts of the next four that involve the tree. */
bool xcomm_match_count_room(struct xcomm_match *match, const struct xcomm_pattern *pattern);
void xcomm_match_erase(struct xcomm_match *match, struct xcomm_posted_recv *posted);
struct xcomm_posted_recv *xcomm_match_search_posted(struct xcomm_match *match,
						    const struct xcomm_envelope *envelope);

static inline bool xcomm_match_has_room(struct xcomm_match *match,
					const struct xcomm_pattern *pattern)
{
	return match->nr_classes + match->nr_recent < XCOMM_MAX_CLASSES ||
	       xcomm_match_count_room(match, pattern);
}

static inline bool xcomm_match_has_posted(const struct xcomm_match *match)
{
	return match->nr_recent || match->nr_classes;
}

static inline void xcomm_match_count(u32 *counts, u8 space, xcomm_handle source, int change)
{
	u32 *count = &counts[XCOMM_DIRECT_BUCKET(space, source)];

	WRITE_ONCE(*count, READ_ONCE(*count) + change);
}

static inline void xcomm_match_count_posted(struct xcomm_match *match,
					    const struct xcomm_pattern *pattern, int change)
{
	if (unlikely(match->counts))
		xcomm_match_count(match->counts->kernel_receives, pattern->space, pattern->source,
				  change);
}

static inline void xcomm_match_post(struct xcomm_match *match, struct xcomm_posted_recv *posted)
{
	posted->order = 0;
	list_add_tail(&posted->link, &match->recent);
	match->nr_recent++;
	xcomm_match_count_posted(match, &posted->pattern, 1);
}

static inline void xcomm_match_unpost(struct xcomm_match *match, struct xcomm_posted_recv *posted)
{
	xcomm_match_count_posted(match, &posted->pattern, -1);
	if (posted->order) {
		xcomm_match_erase(match, posted);
	} else {
		__list_del_entry(&posted->link);
		match->nr_recent--;
	}
}

static inline struct xcomm_posted_recv *
xcomm_match_find_posted(struct xcomm_match *match, const struct xcomm_envelope *envelope)
{
	struct xcomm_posted_recv *first = list_first_entry(&match->recent, typeof(*first), link);

	if (!match->nr_classes && match->nr_recent && xcomm_pattern_fits(&first->pattern, envelope))
		return first;
	return xcomm_match_search_posted(match, envelope);
}

/* Returns the number of patterns that all posted receives have, or zero if they are many. */
unsigned int xcomm_match_list_posted(const struct xcomm_match *match,
				     const struct xcomm_pattern **patterns, unsigned int most);

/* Give a posted receive another source. It keeps its age. */
void xcomm_match_redirect(struct xcomm_match *match, struct xcomm_posted_recv *posted,
			  xcomm_handle source);

/* Some receive that is directed at @source, or NULL. */
struct xcomm_posted_recv *xcomm_match_find_directed(struct xcomm_match *match, xcomm_handle source);

/* The next one of the same class and source, or NULL; cheaper than searching again. */
struct xcomm_posted_recv *xcomm_match_next_directed(const struct xcomm_posted_recv *posted);

void xcomm_match_add_unexpected(struct xcomm_match *match, struct xcomm_unexpected *unexpected);
void xcomm_match_del_unexpected(struct xcomm_match *match, struct xcomm_unexpected *unexpected);
struct xcomm_unexpected *xcomm_match_find_unexpected(struct xcomm_match *match,
						     const struct xcomm_pattern *pattern);

/* For match.c: finding messages for masked receives. */

/* There is at least one message. Without memory this is only slower. */
struct xcomm_unexpected *xcomm_masks_find(struct xcomm_match *match,
					  const struct xcomm_pattern *pattern);
/* Before @unexpected leaves the list. */
void xcomm_masks_forget(struct xcomm_match *match, struct xcomm_unexpected *unexpected);

#endif
