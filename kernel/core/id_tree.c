// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "core/id_tree.h"

static bool id_node_less(struct rb_node *a, const struct rb_node *b)
{
	return xcomm_id_node_of(a)->id < xcomm_id_node_of(b)->id;
}

void xcomm_id_tree_add(struct rb_root *index, struct xcomm_id_node *id_node, u64 id)
{
	id_node->id = id;
	rb_add(&id_node->node, index, id_node_less);
}

struct xcomm_id_node *xcomm_id_tree_next(const struct xcomm_id_node *id_node)
{
	return xcomm_id_node_of(
		rb_next_match(&id_node->id, (struct rb_node *)&id_node->node, xcomm_id_node_cmp));
}

/* Every key from @id on counts as equal to it. */
static int id_node_at_least(const void *id, const struct rb_node *node)
{
	return *(const u64 *)id > xcomm_id_node_of(node)->id;
}

struct xcomm_id_node *xcomm_id_tree_find_from(const struct rb_root *index, u64 id)
{
	return xcomm_id_node_of(rb_find_first(&id, index, id_node_at_least));
}

int xcomm_id_tree_visit(const struct rb_root *index, u64 *position,
			int (*visit)(struct xcomm_id_node *id_node, void *arg), void *arg)
{
	struct rb_node *node = rb_find_first(position, index, id_node_at_least);
	int err = 0;

	for (; node && !err; node = rb_next(node)) {
		*position = xcomm_id_node_of(node)->id;
		err = visit(xcomm_id_node_of(node), arg);
	}
	return err;
}
