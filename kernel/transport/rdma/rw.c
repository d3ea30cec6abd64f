// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RDMA READ and WRITE, between lent pages and the peer's windows. */
#include "transport/rdma/conn.h"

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
