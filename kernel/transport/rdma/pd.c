// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains, their MRs, and each user's share of an adapter. */
#include <linux/slab.h>

#include "compat/rdma.h"
#include "quota/user.h"
#include "transport/rdma/rdma.h"

static const enum xcomm_resource resources[XCOMM_RDMA_NR_OBJECTS] = {
	[XCOMM_RDMA_QP] = XCOMM_USER_QUEUE_PAIRS,
	[XCOMM_RDMA_MR] = XCOMM_USER_MRS,
};

/* A connection may need a PD of its own, and at worst a CQ. */
static long rdev_capacity(const struct xcomm_rdma_device *device, enum xcomm_rdma_object kind)
{
	const struct ib_device_attr *attr = &device->ib->attrs;

	return kind == XCOMM_RDMA_MR ? attr->max_mr :
				       min3(attr->max_qp, attr->max_pd, attr->max_cq);
}

int xcomm_rdma_charge(struct xcomm_rdma_charge *charge, struct xcomm_rdma_device *device,
		      struct xcomm_user *user, enum xcomm_rdma_object kind)
{
	int err = xcomm_user_add(user, resources[kind]);
	long left;

	if (err)
		return err;
	*charge = (struct xcomm_rdma_charge){ .device = device, .user = user, .kind = kind };
	left = rdev_capacity(device, kind) - atomic_inc_return(&device->nr_objects[kind]);
	if (!user)
		return 0;

	if (atomic_long_read(&user->used[resources[kind]]) > left)
		err = xcomm_over_quota(xcomm_resource_quota(resources[kind]));
	else
		err = xcomm_rdmacg_charge(&charge->cgroup, device->ib);
	if (err)
		xcomm_rdma_uncharge(charge);
	return err == -EAGAIN ? -ETOOMANYREFS : err;
}

void xcomm_rdma_uncharge(struct xcomm_rdma_charge *charge)
{
	if (!charge->device)
		return;
	if (charge->cgroup)
		xcomm_rdmacg_uncharge(charge->cgroup, charge->device->ib);
	atomic_dec(&charge->device->nr_objects[charge->kind]);
	xcomm_user_remove(charge->user, resources[charge->kind]);
	charge->device = NULL;
}

#define MAX_CACHED_MRS (2 * XCOMM_MAX_IOS)
/* Making an MR is a command to the firmware, so a cache outlasts a program's usual pauses. */
#define MAX_IDLE_TICKS 10

struct xcomm_rdma_pd *xcomm_rdma_pd_create(struct xcomm_rdma_device *device,
					   struct xcomm_user *user)
{
	struct xcomm_rdma_pd *pd;

	pd = kzalloc(sizeof(*pd), GFP_KERNEL_ACCOUNT);
	if (!pd)
		return NULL;

	pd->ib = ib_alloc_pd(device->ib, 0);
	if (IS_ERR(pd->ib)) {
		kfree(pd);
		return NULL;
	}

	pd->device = device;
	pd->user = user;
	spin_lock_init(&pd->cache_lock);
	INIT_LIST_HEAD(&pd->cache);
	return pd;
}

static void mr_destroy_list(struct list_head *mrs)
{
	struct xcomm_rdma_mr *mr, *next;

	list_for_each_entry_safe(mr, next, mrs, link)
		xcomm_rdma_mr_destroy(mr);
}

void xcomm_rdma_pd_destroy(struct xcomm_rdma_pd *pd)
{
	mr_destroy_list(&pd->cache);
	ib_dealloc_pd(pd->ib);
	kfree(pd);
}

bool xcomm_rdma_pd_trim_if_idle(struct xcomm_rdma_pd *pd)
{
	LIST_HEAD(idle);
	bool has_mrs;

	spin_lock(&pd->cache_lock);
	if (++pd->idle_ticks > MAX_IDLE_TICKS) {
		list_splice_init(&pd->cache, &idle);
		pd->nr_cached = 0;
	}
	has_mrs = pd->nr_cached;
	spin_unlock(&pd->cache_lock);

	mr_destroy_list(&idle);
	return has_mrs;
}

static struct xcomm_rdma_mr *mr_create(struct xcomm_rdma_pd *pd)
{
	struct xcomm_rdma_mr *mr;

	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		return NULL;

	if (!xcomm_rdma_charge(&mr->charge, pd->device, pd->user, XCOMM_RDMA_MR))
		mr->ib = ib_alloc_mr(pd->ib, IB_MR_TYPE_MEM_REG, pd->device->caps.max_io_pages);
	if (IS_ERR_OR_NULL(mr->ib)) {
		xcomm_rdma_uncharge(&mr->charge);
		kfree(mr);
		return NULL;
	}
	return mr;
}

void xcomm_rdma_mr_destroy(struct xcomm_rdma_mr *mr)
{
	ib_dereg_mr(mr->ib);
	xcomm_rdma_uncharge(&mr->charge);
	kfree(mr);
}

/* An MR for local use stays valid afterwards, so such uses take each other's. */
struct xcomm_rdma_mr *xcomm_rdma_mr_get(struct xcomm_rdma_pd *pd, bool remote)
{
	struct xcomm_rdma_mr *mr = NULL;

	spin_lock(&pd->cache_lock);
	if (pd->nr_cached) {
		mr = list_entry(remote ? pd->cache.next : pd->cache.prev, struct xcomm_rdma_mr,
				link);
		list_del(&mr->link);
		pd->nr_cached--;
	}
	spin_unlock(&pd->cache_lock);
	return mr ?: mr_create(pd);
}

/* No work request that names @mr may be outstanding, and no peer able to use it. */
void xcomm_rdma_mr_put(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr)
{
	bool kept;

	spin_lock(&pd->cache_lock);
	pd->idle_ticks = 0;
	kept = pd->nr_cached < MAX_CACHED_MRS;
	if (kept) {
		list_add(&mr->link, mr->valid ? pd->cache.prev : &pd->cache);
		pd->nr_cached++;
	}
	spin_unlock(&pd->cache_lock);

	if (!kept)
		xcomm_rdma_mr_destroy(mr);
}
