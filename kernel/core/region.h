/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A context's registered memory. Operations and region users hold references; the
 * memory is let go, and whoever closed the region is told, after the last.
 */
#ifndef XCOMM_CORE_REGION_H
#define XCOMM_CORE_REGION_H

#include "core/context.h"
#include "core/handle.h"
#include "mem/memory.h"

struct xcomm_region {
	/* Fixed once it is published. */
	struct xcomm_context *ctx;
	struct xcomm_memory memory; /* whose count of references is the region's */
	u32 access;
	xcomm_handle handle;
	u64 key;

	struct work_struct free_work;
	struct rcu_head rcu;
	struct list_head mappings; /* in peers on this host; see mem/mapping.h */

	/* Guarded by the lock of ctx->regions. */
	bool retired; /* also read without it */
	struct list_head users; /* xcomm_region_user.link */
	struct xcomm_region_waiter *waiter;
};

/* An engine that lets a peer use the region. Its poller is woken when it must stop. */
struct xcomm_region_user {
	struct xcomm_region *region;
	struct list_head link;
	struct xcomm_poller poller;
};

struct xcomm_region_waiter {
	struct xcomm_region *region; /* NULL once it has gone; under the lock of ctx->regions */
	void (*wake)(struct xcomm_region_waiter *waiter); /* called under that lock */
};

static inline bool xcomm_access_writes(u32 access)
{
	return access & ~(XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_MAP);
}

/* The caller then fills in the memory and publishes the region, or discards it. */
struct xcomm_region *xcomm_region_alloc(struct xcomm_context *ctx, u32 access);
void xcomm_region_discard(struct xcomm_region *region);
/* Releases the memory and discards the region if it fails. */
int xcomm_region_publish(struct xcomm_region *region, xcomm_handle *handle, u64 *key);

/* What an administrator calls it: the part of its handle that it does not share with its key. */
static inline u32 xcomm_region_number(const struct xcomm_region *region)
{
	return upper_32_bits(xcomm_handle_number(region->handle));
}

/* A reference, or NULL. Takes no lock. */
struct xcomm_region *xcomm_region_get(struct xcomm_context *ctx, xcomm_handle handle);
/* The same, or -ENOKEY or -EKEYREVOKED as an error pointer. */
struct xcomm_region *xcomm_region_get_by_key(struct xcomm_context *ctx, u64 key);
void xcomm_region_put(struct xcomm_region *region);

/* Around an operation's use. The first takes over a reference, and drops it if it fails. */
int xcomm_region_begin(struct xcomm_region *region);
void xcomm_region_end(struct xcomm_region *region);

/* Gives -ENOKEY or -EKEYREVOKED. The caller has set the poller up. */
int xcomm_region_enter(struct xcomm_context *ctx, u64 key, struct xcomm_region_user *user);
void xcomm_region_leave(struct xcomm_region_user *user);

/* Refuse new users and wake the present ones. @waiter may be NULL. Gives -EBADF. */
int xcomm_region_retire(struct xcomm_context *ctx, xcomm_handle handle,
			struct xcomm_region_waiter *waiter);
void xcomm_regions_retire(struct xcomm_context *ctx);
/* The waiter is not touched afterwards. */
void xcomm_region_stop_waiting(struct xcomm_context *ctx, struct xcomm_region_waiter *waiter);

#endif
