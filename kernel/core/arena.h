/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory in which a worker's active messages land, and which its program maps to read. */
#ifndef XCOMM_CORE_ARENA_H
#define XCOMM_CORE_ARENA_H

#include <linux/rbtree.h>

#define XCOMM_ARENA_UNIT 128

struct xcomm_user;

/* A part that is in use, in bytes. Guarded by the engine lock. */
struct xcomm_slot {
	struct rb_node node;
	u32 start;
	u32 size;
	u32 gap; /* what is free just below it */
	u32 largest_gap; /* in its subtree */
};

struct xcomm_arena {
	/* Fixed. */
	struct xcomm_user *user;
	void *base;
	size_t size;

	/* Guarded by the engine lock. */
	struct rb_root slots; /* by address */
	struct xcomm_slot end; /* empty, and the last of them */
	unsigned int nr_slots;
};

struct xcomm_arena *xcomm_arena_create(struct xcomm_user *user, size_t size);
/* @arena may be NULL. */
void xcomm_arena_destroy(struct xcomm_arena *arena);
/* Fills in @slot and returns its memory, or NULL if there is no room. */
void *xcomm_arena_take(struct xcomm_arena *arena, struct xcomm_slot *slot, size_t size);
void xcomm_arena_give(struct xcomm_arena *arena, struct xcomm_slot *slot);

#endif
