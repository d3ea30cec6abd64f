// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "core/region.h"
#include "core/stats.h"
#include "mem/mapping.h"

/* The low bits of a handle or a key are the region's index. */
#define INDEX_MASK GENMASK_ULL(23, 0)

/* The rest of a key is a keyed hash, which still tells a closed region's from a wrong one. */
static u64 region_key(struct xcomm_context *ctx, u32 index, u32 wraps)
{
	return (siphash_2u32(index, wraps, &ctx->key_secret) & ~INDEX_MASK) | index;
}

/* For a key that no region has. */
static int region_key_error(struct xcomm_context *ctx, u64 key)
{
	u32 index = key & INDEX_MASK, wraps = atomic_read(&ctx->index_wraps);

	if (key == region_key(ctx, index, wraps) ||
	    (wraps && key == region_key(ctx, index, wraps - 1)))
		return -EKEYREVOKED;
	return -ENOKEY;
}

static void region_count(const struct xcomm_region *region, int sign)
{
	const struct xcomm_memory *memory = &region->memory;

	xcomm_gauge_add(XCOMM_REGIONS, sign);
	if (memory->pinned_in)
		xcomm_gauge_add(XCOMM_PINNED_BYTES, sign * (s64)memory->nr_pages * (s64)PAGE_SIZE);
}

static int region_admit(struct xcomm_context *ctx)
{
	int err;

	if (!atomic_add_unless(&ctx->nr_regions, 1, ctx->max_regions))
		return xcomm_over_quota(XCOMM_SET_MAX_REGIONS);
	err = xcomm_user_add(ctx->user, XCOMM_USER_REGIONS);
	if (err)
		atomic_dec(&ctx->nr_regions);
	return err;
}

static void region_dismiss(struct xcomm_context *ctx)
{
	xcomm_user_remove(ctx->user, XCOMM_USER_REGIONS);
	atomic_dec(&ctx->nr_regions);
}

static void region_free(struct work_struct *work)
{
	struct xcomm_region *region = container_of(work, struct xcomm_region, free_work);
	struct xcomm_context *ctx = region->ctx;

	/* One may have been made just as the region was retired. */
	xcomm_mappings_revoke(&region->mappings);
	xcomm_memory_release(&region->memory);
	region_count(region, -1);
	region_dismiss(ctx);

	xa_lock(&ctx->regions);
	if (region->waiter) {
		region->waiter->region = NULL;
		region->waiter->wake(region->waiter);
	}
	xa_unlock(&ctx->regions);
	kfree_rcu(region, rcu);
	xcomm_context_put(ctx);
}

/* Unpinning may take long, and the last user may be an engine. */
static void region_release(struct kref *ref)
{
	queue_work(xcomm_cleanup_wq,
		   &container_of(ref, struct xcomm_region, memory.ref)->free_work);
}

struct xcomm_region *xcomm_region_alloc(struct xcomm_context *ctx, u32 access)
{
	const u32 known = XCOMM_ACCESS_ALL | XCOMM_ACCESS_REMOTE_MAP;
	int err = access & ~known ? -EOPNOTSUPP : region_admit(ctx);
	struct xcomm_region *region;

	if (err)
		return ERR_PTR(err);
	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	if (!region) {
		region_dismiss(ctx);
		return ERR_PTR(-ENOMEM);
	}
	region->ctx = ctx;
	region->access = access;
	xcomm_memory_init(&region->memory, region_release);
	INIT_WORK(&region->free_work, region_free);
	INIT_LIST_HEAD(&region->users);
	INIT_LIST_HEAD(&region->mappings);
	return region;
}

void xcomm_region_discard(struct xcomm_region *region)
{
	region_dismiss(region->ctx);
	kfree(region);
}

int xcomm_region_publish(struct xcomm_region *region, xcomm_handle *handle, u64 *key)
{
	u64 unique = xcomm_handle_new(XCOMM_HANDLE_REGION);
	struct xcomm_context *ctx = region->ctx;
	u32 index;
	int ret;

	ret = xa_alloc_cyclic(&ctx->regions, &index, NULL, XA_LIMIT(1, INDEX_MASK),
			      &ctx->next_index, GFP_KERNEL_ACCOUNT);
	if (ret < 0) {
		xcomm_memory_release(&region->memory);
		xcomm_region_discard(region);
		return -ENOMEM;
	}
	if (ret)
		atomic_inc(&ctx->index_wraps);
	region->handle = xcomm_handle_of(XCOMM_HANDLE_REGION, unique << 32 | index);
	region->key = region_key(ctx, index, atomic_read(&ctx->index_wraps));
	*handle = region->handle;
	*key = region->key;
	kref_get(&ctx->ref);
	region_count(region, 1);
	/* The slot is reserved, so this cannot fail. */
	xa_store(&ctx->regions, index, region, GFP_KERNEL_ACCOUNT);
	return 0;
}

struct xcomm_region *xcomm_region_get(struct xcomm_context *ctx, xcomm_handle handle)
{
	struct xcomm_region *region;

	rcu_read_lock();
	region = xa_load(&ctx->regions, handle & INDEX_MASK);
	if (region && (region->handle != handle || !kref_get_unless_zero(&region->memory.ref)))
		region = NULL;
	rcu_read_unlock();
	return region;
}

struct xcomm_region *xcomm_region_get_by_key(struct xcomm_context *ctx, u64 key)
{
	struct xcomm_region *region;

	rcu_read_lock();
	region = xa_load(&ctx->regions, key & INDEX_MASK);
	if (region && (region->key != key || !kref_get_unless_zero(&region->memory.ref)))
		region = NULL;
	rcu_read_unlock();
	return region ?: ERR_PTR(region_key_error(ctx, key));
}

void xcomm_region_put(struct xcomm_region *region)
{
	xcomm_memory_put(&region->memory);
}

int xcomm_region_begin(struct xcomm_region *region)
{
	int err = xcomm_memory_begin(&region->memory);

	if (err)
		xcomm_region_put(region);
	return err;
}

void xcomm_region_end(struct xcomm_region *region)
{
	xcomm_memory_end(&region->memory);
	xcomm_region_put(region);
}

int xcomm_region_enter(struct xcomm_context *ctx, u64 key, struct xcomm_region_user *user)
{
	struct xcomm_region *region;
	int err = 0;

	xa_lock(&ctx->regions);
	region = xa_load(&ctx->regions, key & INDEX_MASK);
	if (region && region->key == key) {
		kref_get(&region->memory.ref);
		user->region = region;
		list_add(&user->link, &region->users);
	} else {
		err = region_key_error(ctx, key);
	}
	xa_unlock(&ctx->regions);
	return err;
}

void xcomm_region_leave(struct xcomm_region_user *user)
{
	struct xcomm_region *region = user->region;

	xa_lock(&region->ctx->regions);
	list_del(&user->link);
	xa_unlock(&region->ctx->regions);
	xcomm_poller_remove(&user->poller);
	xcomm_region_put(region);
}

static int region_retire(struct xcomm_context *ctx, u32 index, xcomm_handle handle,
			 struct xcomm_region_waiter *waiter)
{
	struct xcomm_region *region;
	struct xcomm_region_user *user;

	xa_lock(&ctx->regions);
	region = xa_load(&ctx->regions, index);
	if (!region || (handle && region->handle != handle)) {
		xa_unlock(&ctx->regions);
		return -EBADF;
	}
	__xa_erase(&ctx->regions, index);
	WRITE_ONCE(region->retired, true);
	region->waiter = waiter;
	if (waiter)
		waiter->region = region;
	list_for_each_entry(user, &region->users, link)
		xcomm_poller_wake(&user->poller);
	xa_unlock(&ctx->regions);
	xcomm_mappings_revoke(&region->mappings);
	xcomm_region_put(region);
	return 0;
}

int xcomm_region_retire(struct xcomm_context *ctx, xcomm_handle handle,
			struct xcomm_region_waiter *waiter)
{
	return handle ? region_retire(ctx, handle & INDEX_MASK, handle, waiter) : -EBADF;
}

void xcomm_regions_retire(struct xcomm_context *ctx)
{
	struct xcomm_region *region;
	unsigned long index;

	xa_for_each(&ctx->regions, index, region) {
		region_retire(ctx, index, 0, NULL);
		cond_resched();
	}
}

void xcomm_region_stop_waiting(struct xcomm_context *ctx, struct xcomm_region_waiter *waiter)
{
	xa_lock(&ctx->regions);
	if (waiter->region)
		waiter->region->waiter = NULL;
	xa_unlock(&ctx->regions);
}
