/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A few freed objects of one size, which a worker keeps for its next messages. Charging an
 * object to a cgroup and clearing it costs as much as all else that a small message takes.
 */
#ifndef XCOMM_MEM_SPARES_H
#define XCOMM_MEM_SPARES_H

#include <linux/slab.h>

/* Guarded by the engine lock. Each object starts with a pointer to the next. */
struct xcomm_spares {
	void **first;
	unsigned int nr;
};

/* Not cleared. NULL without memory. */
static inline void *xcomm_spares_get(struct xcomm_spares *spares, size_t size)
{
	void **object = spares->first;

	if (!object)
		return kmalloc(size, GFP_KERNEL_ACCOUNT);
	spares->first = *object;
	spares->nr--;
	return object;
}

/* KASAN could not see the use of an object that is kept. */
static inline void xcomm_spares_put(struct xcomm_spares *spares, void *object, unsigned int most)
{
	if (spares->nr == most || IS_ENABLED(CONFIG_KASAN)) {
		kfree(object);
		return;
	}
	*(void **)object = spares->first;
	spares->first = object;
	spares->nr++;
}

static inline void xcomm_spares_free(struct xcomm_spares *spares)
{
	while (spares->nr)
		kfree(xcomm_spares_get(spares, 0));
}

#endif
