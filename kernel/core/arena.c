// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bitmap.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "core/arena.h"
#include "quota/user.h"

static struct xcomm_arena *arena_alloc(size_t size)
{
	unsigned int nr_units = size / XCOMM_ARENA_UNIT;
	struct xcomm_arena *arena;

	arena = kvzalloc(struct_size(arena, used, BITS_TO_LONGS(nr_units)), GFP_KERNEL_ACCOUNT);
	if (!arena)
		return NULL;
	arena->nr_units = nr_units;
	arena->base = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!arena->base) {
		kvfree(arena);
		return NULL;
	}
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
	kvfree(arena);
}

/* The first gap that fits, so that steady traffic stays in the same few cache lines. */
void *xcomm_arena_take(struct xcomm_arena *arena, size_t size)
{
	unsigned int nr = DIV_ROUND_UP(size, XCOMM_ARENA_UNIT);
	unsigned long first = bitmap_find_next_zero_area(arena->used, arena->nr_units, 0, nr, 0);

	if (first >= arena->nr_units)
		return NULL;
	arena->nr_slots++;
	bitmap_set(arena->used, first, nr);
	return arena->base + first * XCOMM_ARENA_UNIT;
}

void xcomm_arena_give(struct xcomm_arena *arena, void *slot, size_t size)
{
	arena->nr_slots--;
	bitmap_clear(arena->used, (slot - arena->base) / XCOMM_ARENA_UNIT,
		     DIV_ROUND_UP(size, XCOMM_ARENA_UNIT));
}
