// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/rbtree_augmented.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "core/arena.h"
#include "quota/user.h"

static struct xcomm_slot *arena_slot(struct rb_node *node)
{
	return rb_entry_safe(node, struct xcomm_slot, node);
}

static u32 arena_gap(const struct xcomm_slot *slot)
{
	return slot->gap;
}

RB_DECLARE_CALLBACKS_MAX(static, gaps, struct xcomm_slot, node, u32, largest_gap, arena_gap);

static struct xcomm_arena *arena_alloc(size_t size)
{
	struct xcomm_arena *arena = kzalloc(sizeof(*arena), GFP_KERNEL_ACCOUNT);

	if (!arena)
		return NULL;
	arena->base = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!arena->base) {
		kfree(arena);
		return NULL;
	}
	arena->end = (struct xcomm_slot){ .start = size, .gap = size, .largest_gap = size };
	rb_link_node(&arena->end.node, NULL, &arena->slots.rb_node);
	rb_insert_color(&arena->end.node, &arena->slots);
	return arena;
}

struct xcomm_arena *xcomm_arena_create(struct xcomm_user *user, size_t size)
{
	int err = xcomm_user_charge(user, size, false);
	struct xcomm_arena *arena;

	if (err)
		return ERR_PTR(err);
	arena = arena_alloc(size);
	if (!arena) {
		xcomm_user_uncharge(user, size);
		return ERR_PTR(-ENOMEM);
	}
	arena->user = user;
	arena->size = size;
	return arena;
}

void xcomm_arena_destroy(struct xcomm_arena *arena)
{
	if (!arena)
		return;
	xcomm_user_uncharge(arena->user, arena->size);
	vfree(arena->base);
	kfree(arena);
}

static bool arena_has_gap(struct rb_node *subtree, size_t size)
{
	return subtree && arena_slot(subtree)->largest_gap >= size;
}

/* The first gap that fits, so that steady traffic stays in the same few cache lines. */
static struct xcomm_slot *arena_first_fit(struct rb_node *node, size_t size)
{
	if (!arena_has_gap(node, size))
		return NULL;
	for (;;) {
		bool lies_left = arena_has_gap(node->rb_left, size);

		if (!lies_left && arena_slot(node)->gap >= size)
			return arena_slot(node);
		node = lies_left ? node->rb_left : node->rb_right;
	}
}

static void arena_set_gap(struct xcomm_slot *slot, u32 gap)
{
	slot->gap = gap;
	gaps.propagate(&slot->node, NULL);
}

void *xcomm_arena_take(struct xcomm_arena *arena, struct xcomm_slot *slot, size_t size)
{
	struct rb_node **link, *parent;
	struct xcomm_slot *next;

	size = ALIGN(size, XCOMM_ARENA_UNIT);
	next = arena_first_fit(arena->slots.rb_node, size);
	if (!next)
		return NULL;
	*slot = (struct xcomm_slot){ .start = next->start - next->gap, .size = size };
	arena_set_gap(next, next->gap - size);

	parent = &next->node;
	for (link = &parent->rb_left; *link; link = &parent->rb_right)
		parent = *link;
	rb_link_node(&slot->node, parent, link);
	rb_insert_augmented(&slot->node, &arena->slots, &gaps);
	arena->nr_slots++;
	return arena->base + slot->start;
}

void xcomm_arena_give(struct xcomm_arena *arena, struct xcomm_slot *slot)
{
	struct xcomm_slot *next = arena_slot(rb_next(&slot->node));

	rb_erase_augmented(&slot->node, &arena->slots, &gaps);
	arena_set_gap(next, next->gap + slot->gap + slot->size);
	arena->nr_slots--;
}
