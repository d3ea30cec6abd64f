// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "core/id_tree.h"

static bool key_less(struct rb_node *a, const struct rb_node *b)
{
	return xcomm_key_of(a)->id < xcomm_key_of(b)->id;
}

void xcomm_index_add(struct rb_root *index, struct xcomm_key *key, u64 id)
{
	key->id = id;
	rb_add(&key->node, index, key_less);
}

struct xcomm_key *xcomm_index_next(const struct xcomm_key *key)
{
	return xcomm_key_of(rb_next_match(&key->id, (struct rb_node *)&key->node, xcomm_key_cmp));
}

/* Every key from @id on counts as equal to it. */
static int key_id_at_least(const void *id, const struct rb_node *node)
{
	return *(const u64 *)id > xcomm_key_of(node)->id;
}

struct xcomm_key *xcomm_index_find_from(const struct rb_root *index, u64 id)
{
	return xcomm_key_of(rb_find_first(&id, index, key_id_at_least));
}

int xcomm_index_visit(const struct rb_root *index, u64 *position,
		      int (*visit)(struct xcomm_key *key, void *arg), void *arg)
{
	struct rb_node *node = rb_find_first(position, index, key_id_at_least);
	int err = 0;

	for (; node && !err; node = rb_next(node)) {
		*position = xcomm_key_of(node)->id;
		err = visit(xcomm_key_of(node), arg);
	}
	return err;
}
