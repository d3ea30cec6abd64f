// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RDMA READ and WRITE, and the windows that let the peer do them here. */
#include "transport/rdma/rdma.h"

/* RDMA READ and WRITE, between lent pages and the peer's windows. */

/* Make the pages one segment, under an MR of their own. */
static int rw_use_mr(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan, int access)
{
	int err = xcomm_rdma_loan_register(conn, loan, access);

	if (err)
		return err;

	loan->sge[0].addr = loan->mr->ib->iova;
	loan->sge[0].length = loan->io->pages.length;
	loan->sge[0].lkey = loan->mr->ib->lkey;
	loan->rdma_wr.wr.num_sge = 1;
	return 0;
}

static int rw_use_local_key_or_mr(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan,
				  unsigned int max_sge, int access)
{
	if (loan->nr_mapped > max_sge)
		return rw_use_mr(conn, loan, access);

	loan->rdma_wr.wr.num_sge = xcomm_rdma_loan_describe(conn, loan, loan->sge);
	return 0;
}

static int rw_prepare_write(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan)
{
	loan->rdma_wr.wr.opcode = IB_WR_RDMA_WRITE;
	return rw_use_local_key_or_mr(conn, loan, conn->device->max_sge, 0);
}

/* An iWARP peer answers by writing to the sink's key, which the READ then invalidates. */
static int rw_prepare_iwarp_read(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan)
{
	int err = rw_use_mr(conn, loan, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);

	if (err)
		return err;

	loan->rdma_wr.wr.opcode = IB_WR_RDMA_READ_WITH_INV;
	loan->rdma_wr.wr.ex.invalidate_rkey = loan->mr->ib->lkey;
	loan->mr->valid = false;
	return 0;
}

static int rw_prepare_read(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan)
{
	if (conn->is_iwarp)
		return rw_prepare_iwarp_read(conn, loan);

	loan->rdma_wr.wr.opcode = IB_WR_RDMA_READ;
	return rw_use_local_key_or_mr(conn, loan, conn->device->max_read_sge,
				      IB_ACCESS_LOCAL_WRITE);
}

static int rw_transfer(struct xcomm_rdma_conn *conn, struct xcomm_io *io,
		       enum dma_data_direction dir)
{
	struct xcomm_rdma_loan *loan;
	int err;

	loan = xcomm_rdma_loan_create(conn, io, dir);
	if (IS_ERR(loan))
		return PTR_ERR(loan);

	loan->rdma_wr = (struct ib_rdma_wr){
		.wr.sg_list = loan->sge,
		.remote_addr = io->window.addr,
		.rkey = io->window.key,
	};
	xcomm_rdma_op_init(&loan->op, XCOMM_RDMA_OP_LOAN);
	err = dir == DMA_TO_DEVICE ? rw_prepare_write(conn, loan) : rw_prepare_read(conn, loan);
	if (err) {
		xcomm_rdma_loan_free(conn, loan);
		return err;
	}
	xcomm_rdma_op_add(&loan->op, &loan->rdma_wr.wr);

	xcomm_rdma_send_seal(conn);
	xcomm_rdma_sq_queue(&conn->sq, &loan->op);
	return 0;
}

int xcomm_rdma_write(struct xcomm_conn *base, struct xcomm_io *io)
{
	return rw_transfer(to_rdma_conn(base), io, DMA_TO_DEVICE);
}

int xcomm_rdma_read(struct xcomm_conn *base, struct xcomm_io *io)
{
	return rw_transfer(to_rdma_conn(base), io, DMA_FROM_DEVICE);
}

/* Windows: lent pages that the peer may read or write. */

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

bool xcomm_rdma_revoke(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	struct xcomm_rdma_loan *loan = io->transport_data;

	if (!loan->exposed) {
		xcomm_rdma_loan_free(conn, loan);
		return true;
	}

	if (xcomm_rdma_loan_is_in_backlog(loan)) {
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
