/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Objects found by a 64-bit number. A tree, as peers choose some of the numbers. */
#ifndef XCOMM_CORE_ID_TREE_H
#define XCOMM_CORE_ID_TREE_H

#include <linux/rbtree.h>

struct xcomm_key {
	struct rb_node node;
	u64 id;
};

static inline struct xcomm_key *xcomm_key_of(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct xcomm_key, node);
}

static inline void xcomm_key_init(struct xcomm_key *key)
{
	RB_CLEAR_NODE(&key->node);
}

static inline bool xcomm_key_is_indexed(const struct xcomm_key *key)
{
	return !RB_EMPTY_NODE(&key->node);
}

void xcomm_index_add(struct rb_root *index, struct xcomm_key *key, u64 id);

/* Does nothing if @key is in no index. */
static inline void xcomm_index_del(struct rb_root *index, struct xcomm_key *key)
{
	if (!xcomm_key_is_indexed(key))
		return;
	rb_erase(&key->node, index);
	xcomm_key_init(key);
}

static inline int xcomm_key_cmp(const void *id, const struct rb_node *node)
{
	u64 a = *(const u64 *)id, b = xcomm_key_of(node)->id;

	return (a > b) - (a < b);
}

/* Of several keys with one id, the oldest; xcomm_index_next() gives the others. */
static inline struct xcomm_key *xcomm_index_find(const struct rb_root *index, u64 id)
{
	return xcomm_key_of(rb_find_first(&id, index, xcomm_key_cmp));
}

struct xcomm_key *xcomm_index_next(const struct xcomm_key *key);
/* The first whose id is at least @id, or NULL. */
struct xcomm_key *xcomm_index_find_from(const struct rb_root *index, u64 id);

/* From the id @position on, until @visit fails. A later call then starts at that key. */
int xcomm_index_visit(const struct rb_root *index, u64 *position,
		      int (*visit)(struct xcomm_key *key, void *arg), void *arg);

/* The object that embeds @key as @member, or NULL. */
#define xcomm_key_entry(key, type, member) rb_entry_safe(key, type, member)

#endif
