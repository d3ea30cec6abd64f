// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "transport/rdma/pd.h"

#define MAX_POOLED_MRS (2 * XCOMM_MAX_IOS)

static struct xcomm_rdma_pd *create_pd(struct xcomm_rdma_device *device,
				       const struct xcomm_domain *domain)
{
	struct xcomm_rdma_pd *pd;
	struct ib_pd *ib;

	pd = kzalloc(sizeof(*pd), GFP_KERNEL_ACCOUNT);
	if (!pd)
		return ERR_PTR(-ENOMEM);

	ib = ib_alloc_pd(device->ib, 0);
	if (IS_ERR(ib)) {
		kfree(pd);
		return ERR_CAST(ib);
	}

	pd->ib = ib;
	pd->device = device;
	pd->domain = domain;
	kref_init(&pd->ref);
	pd->nr_hubs = 1;
	spin_lock_init(&pd->pool_lock);
	INIT_LIST_HEAD(&pd->pool);
	list_add(&pd->link, &device->pds);
	return pd;
}

static void destroy_pd(struct kref *ref)
{
	struct xcomm_rdma_pd *pd = container_of(ref, struct xcomm_rdma_pd, ref);
	struct xcomm_rdma_mr *mr, *next;

	list_for_each_entry_safe(mr, next, &pd->pool, link)
		xcomm_rdma_mr_destroy(mr);
	ib_dealloc_pd(pd->ib);
	kfree(pd);
}

struct xcomm_rdma_pd *xcomm_rdma_pd_get(struct xcomm_rdma_pd *pd)
{
	kref_get(&pd->ref);
	return pd;
}

void xcomm_rdma_pd_put(struct xcomm_rdma_pd *pd)
{
	kref_put(&pd->ref, destroy_pd);
}

/* Find or make @domain's PD, for a new hub. */
struct xcomm_rdma_pd *xcomm_rdma_pd_join(struct xcomm_rdma_device *device,
					 const struct xcomm_domain *domain)
{
	struct xcomm_rdma_pd *pd;

	lockdep_assert_held(&xcomm_rdma_lock);

	list_for_each_entry(pd, &device->pds, link) {
		if (pd->domain == domain) {
			pd->nr_hubs++;
			return xcomm_rdma_pd_get(pd);
		}
	}
	return create_pd(device, domain);
}

/* The caller puts its reference afterwards, outside the lock. */
void xcomm_rdma_pd_leave(struct xcomm_rdma_pd *pd)
{
	lockdep_assert_held(&xcomm_rdma_lock);

	if (!--pd->nr_hubs)
		list_del(&pd->link);
}

static struct xcomm_rdma_mr *create_mr(struct xcomm_rdma_pd *pd)
{
	struct xcomm_rdma_mr *mr;

	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		return NULL;

	mr->ib = ib_alloc_mr(pd->ib, IB_MR_TYPE_MEM_REG, pd->device->max_io_pages);
	if (IS_ERR(mr->ib)) {
		kfree(mr);
		return NULL;
	}
	return mr;
}

void xcomm_rdma_mr_destroy(struct xcomm_rdma_mr *mr)
{
	ib_dereg_mr(mr->ib);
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
	return mr ?: create_mr(pd);
}

/* No work request that names @mr may be outstanding, and no peer able to use it. */
void xcomm_rdma_mr_put(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr)
{
	bool kept;

	spin_lock(&pd->pool_lock);
	kept = pd->nr_pooled < MAX_POOLED_MRS;
	if (kept) {
		list_add(&mr->link, mr->valid ? pd->pool.prev : &pd->pool);
		pd->nr_pooled++;
	}
	spin_unlock(&pd->pool_lock);

	if (!kept)
		xcomm_rdma_mr_destroy(mr);
}
