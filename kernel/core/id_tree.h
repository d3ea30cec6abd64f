/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Objects found by a 64-bit number. A tree, as peers choose some of the numbers. */
#ifndef XCOMM_CORE_ID_TREE_H
#define XCOMM_CORE_ID_TREE_H

#include <linux/rbtree.h>

struct xcomm_id_node {
	struct rb_node node;
	u64 id;
};

static inline struct xcomm_id_node *xcomm_id_node_of(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct xcomm_id_node, node);
}

static inline void xcomm_id_node_init(struct xcomm_id_node *id_node)
{
	RB_CLEAR_NODE(&id_node->node);
}

static inline bool xcomm_id_node_is_linked(const struct xcomm_id_node *id_node)
{
	return !RB_EMPTY_NODE(&id_node->node);
}

void xcomm_id_tree_add(struct rb_root *index, struct xcomm_id_node *id_node, u64 id);

/* Does nothing if @id_node is in no tree. */
static inline void xcomm_id_tree_del(struct rb_root *index, struct xcomm_id_node *id_node)
{
	if (!xcomm_id_node_is_linked(id_node))
		return;
	rb_erase(&id_node->node, index);
	xcomm_id_node_init(id_node);
}

static inline int xcomm_id_node_cmp(const void *id, const struct rb_node *node)
{
	u64 a = *(const u64 *)id, b = xcomm_id_node_of(node)->id;

	return (a > b) - (a < b);
}

/* Of several nodes with one id, the oldest; xcomm_id_tree_next() gives the others. */
static inline struct xcomm_id_node *xcomm_id_tree_find(const struct rb_root *index, u64 id)
{
	return xcomm_id_node_of(rb_find_first(&id, index, xcomm_id_node_cmp));
}

struct xcomm_id_node *xcomm_id_tree_next(const struct xcomm_id_node *id_node);
/* The first whose id is at least @id, or NULL. */
struct xcomm_id_node *xcomm_id_tree_find_from(const struct rb_root *index, u64 id);

/* From the id @position on, until @visit fails. A later call then starts at that node. */
int xcomm_id_tree_visit(const struct rb_root *index, u64 *position,
			int (*visit)(struct xcomm_id_node *id_node, void *arg), void *arg);

/* The object that embeds @key as @member, or NULL. */
#define xcomm_id_entry(key, type, member) rb_entry_safe(key, type, member)

#endif
