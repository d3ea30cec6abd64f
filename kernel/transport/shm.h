/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the two ends of a connection within one host share, besides frames. The transport only
 * keeps it for as long as either has the connection; proto/direct/ uses it.
 */
#ifndef XCOMM_TRANSPORT_SHM_H
#define XCOMM_TRANSPORT_SHM_H

#include <linux/list.h>
#include <linux/spinlock.h>
#include <linux/vmalloc.h>

struct xcomm_context;

struct xcomm_shm_end {
	spinlock_t lock; /* guards ctx. The peer holds it for each piece that it copies */
	struct xcomm_context *ctx; /* while the peer may reach its regions */
	struct list_head mappings; /* of those regions, in the peer's process */
	bool wants_fifos; /* set once */
};

struct xcomm_shm {
	struct xcomm_shm_end ends[2];
	void *fifos; /* set once, by an exchange */
};

static inline void xcomm_shm_init(struct xcomm_shm *shm)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(shm->ends); i++) {
		spin_lock_init(&shm->ends[i].lock);
		INIT_LIST_HEAD(&shm->ends[i].mappings);
	}
}

static inline void xcomm_shm_destroy(struct xcomm_shm *shm)
{
	vfree(shm->fifos);
}

#endif
