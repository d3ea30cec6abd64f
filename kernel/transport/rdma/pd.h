/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The protection domain of one context on one device, and its pool of MRs. */
#ifndef XCOMM_TRANSPORT_RDMA_PD_H
#define XCOMM_TRANSPORT_RDMA_PD_H

#include <linux/kref.h>

#include "transport/rdma/device.h"
#include "transport/transport.h"

/* A fast-registration MR. Guarded by whoever took it from the pool. */
struct xcomm_rdma_mr {
	struct ib_mr *ib;
	struct list_head link;
	bool valid; /* still registered; in the pool, without remote rights */
};

struct xcomm_rdma_pd {
	/* Fixed. */
	struct ib_pd *ib;
	struct xcomm_rdma_device *device;
	const struct xcomm_domain *domain;

	struct kref ref; /* one for each hub and each connection */

	/*
	 * Guarded by xcomm_rdma_lock. Only hubs keep a PD listed: an orphan may
	 * outlive the domain, whose address the next one may have.
	 */
	struct list_head link;
	unsigned int nr_hubs;

	spinlock_t pool_lock; /* guards the two fields below */
	struct list_head pool; /* xcomm_rdma_mr.link: invalid ones first, valid ones last */
	unsigned int nr_pooled;
};

struct xcomm_rdma_pd *xcomm_rdma_pd_join(struct xcomm_rdma_device *device,
					 const struct xcomm_domain *domain);
void xcomm_rdma_pd_leave(struct xcomm_rdma_pd *pd);
struct xcomm_rdma_pd *xcomm_rdma_pd_get(struct xcomm_rdma_pd *pd);
void xcomm_rdma_pd_put(struct xcomm_rdma_pd *pd);

struct xcomm_rdma_mr *xcomm_rdma_mr_get(struct xcomm_rdma_pd *pd, bool remote);
void xcomm_rdma_mr_put(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr);
void xcomm_rdma_mr_destroy(struct xcomm_rdma_mr *mr);

#endif
