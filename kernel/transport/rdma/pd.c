// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "transport/rdma/pd.h"

#define MAX_POOLED_MRS (2 * XCOMM_MAX_IOS)
/* Making an MR is a command to the firmware, so a pool outlasts a program's usual pauses. */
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
	spin_lock_init(&pd->pool_lock);
	INIT_LIST_HEAD(&pd->pool);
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
	mr_destroy_list(&pd->pool);
	ib_dealloc_pd(pd->ib);
	kfree(pd);
}

bool xcomm_rdma_pd_trim_if_idle(struct xcomm_rdma_pd *pd)
{
	LIST_HEAD(idle);
	bool has_mrs;

	spin_lock(&pd->pool_lock);
	if (++pd->idle_ticks > MAX_IDLE_TICKS) {
		list_splice_init(&pd->pool, &idle);
		pd->nr_pooled = 0;
	}
	has_mrs = pd->nr_pooled;
	spin_unlock(&pd->pool_lock);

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
		mr->ib = ib_alloc_mr(pd->ib, IB_MR_TYPE_MEM_REG, pd->device->max_io_pages);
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

	spin_lock(&pd->pool_lock);
	if (pd->nr_pooled) {
		mr = list_entry(remote ? pd->pool.next : pd->pool.prev, struct xcomm_rdma_mr, link);
		list_del(&mr->link);
		pd->nr_pooled--;
	}
	spin_unlock(&pd->pool_lock);
	return mr ?: mr_create(pd);
}

/* No work request that names @mr may be outstanding, and no peer able to use it. */
void xcomm_rdma_mr_put(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr)
{
	bool kept;

	spin_lock(&pd->pool_lock);
	pd->idle_ticks = 0;
	kept = pd->nr_pooled < MAX_POOLED_MRS;
	if (kept) {
		list_add(&mr->link, mr->valid ? pd->pool.prev : &pd->pool);
		pd->nr_pooled++;
	}
	spin_unlock(&pd->pool_lock);

	if (!kept)
		xcomm_rdma_mr_destroy(mr);
}
