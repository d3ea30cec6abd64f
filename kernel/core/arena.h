/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory in which a worker's active messages land, and which its program maps to read. */
#ifndef XCOMM_CORE_ARENA_H
#define XCOMM_CORE_ARENA_H

#include <linux/types.h>

#define XCOMM_ARENA_UNIT 128

struct xcomm_user;

struct xcomm_arena {
	/* Fixed. */
	struct xcomm_user *user;
	void *base;
	size_t size;
	unsigned int nr_units;

	/* Guarded by the engine lock. */
	unsigned int nr_slots;
	unsigned long used[]; /* a bit for each unit */
};

struct xcomm_arena *xcomm_arena_create(struct xcomm_user *user, size_t size);
/* @arena may be NULL. */
void xcomm_arena_destroy(struct xcomm_arena *arena);
/* NULL if there is no room. */
void *xcomm_arena_take(struct xcomm_arena *arena, size_t size);
void xcomm_arena_give(struct xcomm_arena *arena, void *slot, size_t size);

#endif
