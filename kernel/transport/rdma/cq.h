/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A completion queue that some of one loop's connections share. */
#ifndef XCOMM_TRANSPORT_RDMA_CQ_H
#define XCOMM_TRANSPORT_RDMA_CQ_H

#include <linux/bitfield.h>
#include <linux/kref.h>
#include <linux/xarray.h>

#include "transport/rdma/device.h"
#include "transport/rdma/wire.h"

#define XCOMM_RDMA_SQ_DEPTH 128

/* A failed QP completes every work request, signalled or not. */
#define XCOMM_RDMA_CONN_CQES (XCOMM_RDMA_SQ_DEPTH + XCOMM_RDMA_MAX_CREDITS)

#define XCOMM_RDMA_POLL_BATCH 32

/*
 * A wr_id holds no pointer, so completions may outlive their connection. A CQ
 * hands out connection ids cyclically, and drops completions for unknown ones.
 */
#define XCOMM_RDMA_WR_CONN GENMASK_ULL(63, 32)
#define XCOMM_RDMA_WR_RECV BIT_ULL(31)
#define XCOMM_RDMA_WR_SLOTS GENMASK_ULL(30, 16) /* send queue entries that it frees */
#define XCOMM_RDMA_WR_TICKET GENMASK_ULL(15, 0) /* names an op in flight, unless zero */

struct xcomm_rdma_cq {
	/* Fixed. */
	struct ib_cq *ib;
	struct xcomm_rdma_device *device;
	unsigned int seats; /* how many QPs it has room for */

	struct kref ref; /* one for each connection */
	atomic_t vacated; /* seats of destroyed QPs, whose completions may still be queued */

	spinlock_t wake_lock; /* guards muted */
	bool muted; /* the source is gone */

	/* Guarded by the engine lock. */
	struct xcomm_source source;
	struct list_head link; /* in the hub's list, while it has connections */
	unsigned int seats_taken;
	bool retired;
	struct xarray conns;
	u32 next_id;
	struct ib_wc wc[XCOMM_RDMA_POLL_BATCH];
};

int xcomm_rdma_cq_join(struct xcomm_rdma_conn *conn);
void xcomm_rdma_cq_retire(struct xcomm_rdma_conn *conn);
void xcomm_rdma_cq_leave(struct xcomm_rdma_conn *conn);
void xcomm_rdma_cq_put(struct xcomm_rdma_cq *cq);
void xcomm_rdma_cq_drain(struct xcomm_rdma_cq *cq);

#endif
