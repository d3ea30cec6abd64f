/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A protection domain and its pool of MRs. A peer can reach every window in the PD of
 * its queue pair, also before it has proved its key, so each connection has its own.
 */
#ifndef XCOMM_TRANSPORT_RDMA_PD_H
#define XCOMM_TRANSPORT_RDMA_PD_H

#include "transport/rdma/share.h"

/* A fast-registration MR. Guarded by whoever took it from the pool. */
struct xcomm_rdma_mr {
	struct ib_mr *ib;
	struct xcomm_rdma_charge charge;
	struct list_head link;
	bool valid; /* still registered; in the pool, without remote rights */
};

struct xcomm_rdma_pd {
	/* Fixed. */
	struct ib_pd *ib;
	struct xcomm_rdma_device *device;
	struct xcomm_user *user; /* which the connection holds */

	struct list_head link; /* in hub->pds; guarded by the engine lock */

	spinlock_t pool_lock; /* guards the three fields below */
	struct list_head pool; /* xcomm_rdma_mr.link: invalid ones first, valid ones last */
	unsigned int nr_pooled;
	unsigned int idle_ticks;
};

struct xcomm_rdma_pd *xcomm_rdma_pd_create(struct xcomm_rdma_device *device,
					   struct xcomm_user *user);
void xcomm_rdma_pd_destroy(struct xcomm_rdma_pd *pd);
/* For each tick: empties a pool that has long been idle. Returns whether it still has MRs. */
bool xcomm_rdma_pd_trim_if_idle(struct xcomm_rdma_pd *pd);

struct xcomm_rdma_mr *xcomm_rdma_mr_get(struct xcomm_rdma_pd *pd, bool remote);
void xcomm_rdma_mr_put(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr);
void xcomm_rdma_mr_destroy(struct xcomm_rdma_mr *mr);

#endif
