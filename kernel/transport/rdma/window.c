// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Windows: lent pages that the peer may read or write. */
#include "transport/rdma/conn.h"

#define WRITE_ACCESS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)

static int window_open(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan, int access)
{
	struct xcomm_io *io = loan->io;
	int err;

	xcomm_rdma_op_init(&loan->op, XCOMM_RDMA_OP_EXPOSE);
	err = xcomm_rdma_loan_register(conn, loan, access);
	if (err) {
		xcomm_rdma_loan_free(conn, loan);
		return err;
	}

	/* This overtakes the open packet, so that one packet can name several windows. */
	xcomm_rdma_sq_queue(&conn->sq, &loan->op);
	loan->exposed = true;
	io->window.addr = loan->mr->ib->iova;
	io->window.key = loan->mr->ib->rkey;
	return 0;
}

int xcomm_rdma_expose(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	bool writable = io->pages.writable;
	struct xcomm_rdma_loan *loan;

	loan = xcomm_rdma_loan_create(conn, io, writable ? DMA_FROM_DEVICE : DMA_TO_DEVICE);
	if (IS_ERR(loan))
		return PTR_ERR(loan);
	return window_open(conn, loan, writable ? WRITE_ACCESS : IB_ACCESS_REMOTE_READ);
}

/* Nobody would know when to sync a bounce buffer or a cache. */
static bool window_is_coherent(const struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan)
{
	struct device *dev = conn->device->engine.dev;
	struct scatterlist *sg;
	unsigned int i;

	if (!dev || !loan->nr_sg)
		return true;
	for_each_sg(loan->sg, sg, loan->nr_mapped, i)
		if (dma_need_sync(dev, sg_dma_address(sg)))
			return false;
	return true;
}

int xcomm_rdma_grant(struct xcomm_conn *base, struct xcomm_io *io, u32 rights)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	bool writable = rights & XCOMM_ACCESS_REMOTE_WRITE;
	int access = rights & XCOMM_ACCESS_REMOTE_READ ? IB_ACCESS_REMOTE_READ : 0;
	struct xcomm_rdma_loan *loan;

	loan = xcomm_rdma_loan_create(conn, io, writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE);
	if (IS_ERR(loan))
		return PTR_ERR(loan);
	if (!window_is_coherent(conn, loan)) {
		xcomm_rdma_loan_free(conn, loan);
		return -EOPNOTSUPP;
	}
	list_move_tail(&loan->link, &conn->grants);
	return window_open(conn, loan, access | (writable ? WRITE_ACCESS : 0));
}

static bool window_is_in_backlog(const struct xcomm_rdma_loan *loan)
{
	return !list_empty(&loan->op.link);
}

bool xcomm_rdma_revoke(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	struct xcomm_rdma_loan *loan = io->transport_data;

	if (!loan->exposed) {
		xcomm_rdma_loan_free(conn, loan);
		return true;
	}

	if (window_is_in_backlog(loan)) {
		list_del(&loan->op.link);
		xcomm_rdma_loan_discard(conn, loan);
		return true;
	}

	loan->exposed = false;
	xcomm_rdma_op_init(&loan->op, XCOMM_RDMA_OP_LOAN);
	xcomm_rdma_loan_invalidate(loan);
	xcomm_rdma_sq_queue(&conn->sq, &loan->op);
	return false;
}

/* The peer's send has invalidated @key, which could be any in the PD. */
int xcomm_rdma_window_invalidated(struct xcomm_rdma_conn *conn, u32 key)
{
	struct xcomm_rdma_loan *loan;

	list_for_each_entry(loan, &conn->loans, link) {
		if (!loan->exposed || loan->mr->ib->rkey != key || window_is_in_backlog(loan))
			continue;

		/*
		 * On siw this proves nothing: it succeeds ahead of the REG_MR too, and
		 * does not stop a READ response. A LOCAL_INV is ordered after both.
		 */
		if (!conn->device->is_siw) {
			loan->exposed = false;
			loan->mr->valid = false;
		}
		return 0;
	}
	return -EPROTO;
}
