/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A connection's send queue, and the backlog that waits for room in it. */
#ifndef XCOMM_TRANSPORT_RDMA_SQ_H
#define XCOMM_TRANSPORT_RDMA_SQ_H

#include <rdma/ib_verbs.h>

struct xcomm_rdma_conn;

enum xcomm_rdma_op_kind {
	/* Finished with once posted. */
	XCOMM_RDMA_OP_INLINE, /* a packet that the driver copies */
	XCOMM_RDMA_OP_EXPOSE,
	XCOMM_RDMA_OP_PROD,
	XCOMM_RDMA_OP_PROBE, /* a prod that is signalled */

	/* In flight until their own completions. */
	XCOMM_RDMA_OP_PACKET,
	XCOMM_RDMA_OP_LOAN, /* a read, a write or a revocation */
};

/* Work requests that are posted together. Part of a packet, a loan or a prod. */
struct xcomm_rdma_op {
	struct list_head link;
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	enum xcomm_rdma_op_kind kind;
	u16 nr_wrs;
	u16 ticket;
};

/* Guarded by the engine lock. */
struct xcomm_rdma_sq {
	struct list_head backlog; /* xcomm_rdma_op.link, in the order of the wire */
	struct list_head in_flight; /* xcomm_rdma_op.link, oldest first */
	unsigned int room;
	unsigned int unsignalled; /* work requests since the last signalled one */
	u32 nr_completed; /* work requests, ever */
	u16 last_ticket;
};

void xcomm_rdma_sq_init(struct xcomm_rdma_sq *sq);
void xcomm_rdma_sq_post(struct xcomm_rdma_conn *conn);
void xcomm_rdma_sq_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc);
void xcomm_rdma_sq_discard(struct xcomm_rdma_conn *conn);

static inline void xcomm_rdma_op_init(struct xcomm_rdma_op *op, enum xcomm_rdma_op_kind kind)
{
	op->kind = kind;
	op->nr_wrs = 0;
}

static inline void xcomm_rdma_op_add(struct xcomm_rdma_op *op, struct ib_send_wr *wr)
{
	if (op->nr_wrs++)
		op->last->next = wr;
	else
		op->first = wr;
	op->last = wr;
}

static inline void xcomm_rdma_sq_queue(struct xcomm_rdma_sq *sq, struct xcomm_rdma_op *op)
{
	list_add_tail(&op->link, &sq->backlog);
}

#endif
