// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/rdma/conn.h"

/* No device says how much it can send inline, so ask for less until it agrees. */
static const u16 inline_sizes[] = { 208, 96, 80, 48, 0 };

static void qp_event(struct ib_event *event, void *context)
{
	struct xcomm_rdma_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_QP_REQ_ERR:
		/* siw also says this of a READ response that the peer's close cuts short. */
		xcomm_rdma_conn_fail(conn, conn->device->is_siw ? -ECONNRESET : -EPROTO);
		break;
	case IB_EVENT_QP_ACCESS_ERR:
		xcomm_rdma_conn_fail(conn, -EPROTO);
		break;
	case IB_EVENT_QP_FATAL:
		xcomm_rdma_conn_fail(conn, -ECONNRESET);
		break;
	default:
		break;
	}
}

static int qp_create(struct xcomm_rdma_conn *conn, unsigned int max_inline)
{
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = conn,
		.send_cq = conn->cq->ib,
		.recv_cq = conn->cq->ib,
		.cap.max_send_wr = XCOMM_RDMA_SQ_DEPTH,
		.cap.max_recv_wr = XCOMM_RDMA_MAX_CREDITS,
		.cap.max_send_sge = conn->device->max_sge,
		.cap.max_recv_sge = 1,
		.cap.max_inline_data = max_inline,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err = rdma_create_qp(conn->id, conn->pd->ib, &attr);

	/* Drivers that send nothing inline, such as mlx4, say so only here. */
	conn->send.max_inline = min(max_inline, attr.cap.max_inline_data);
	return err;
}

int xcomm_rdma_qp_create(struct xcomm_rdma_conn *conn)
{
	unsigned int step = READ_ONCE(conn->device->inline_step);
	int err;

	/* bnxt_re sends a kernel QP's inline data as an empty message. */
	if (conn->device->ib->ops.driver_id == RDMA_DRIVER_BNXT_RE)
		step = ARRAY_SIZE(inline_sizes) - 1;
	while ((err = qp_create(conn, inline_sizes[step])) == -EINVAL && inline_sizes[step])
		step++;
	if (err)
		return err;

	WRITE_ONCE(conn->device->inline_step, step);
	conn->qp = conn->id->qp;
	return 0;
}

static bool qp_has_a_read(const struct xcomm_rdma_op *op)
{
	const struct ib_send_wr *wr = op->first;

	while (wr->opcode != IB_WR_RDMA_READ && wr != op->last)
		wr = wr->next;
	return wr->opcode == IB_WR_RDMA_READ;
}

/* A long read or write of the peer's shows only in the packet sequence number. iWARP has none. */
void xcomm_rdma_get_progress(struct xcomm_conn *base, struct xcomm_progress *progress)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	struct ib_qp_init_attr init_attr;
	const struct xcomm_rdma_op *op;
	struct ib_qp_attr attr = {};

	if (!conn->is_iwarp && !ib_query_qp(conn->qp, &attr, IB_QP_RQ_PSN, &init_attr))
		progress->received += attr.rq_psn;
	/* The others would not fail in time. */
	if (!conn->is_iwarp && !conn->device->is_rxe)
		list_for_each_entry(op, &conn->sq.in_flight, link)
			progress->is_reading |= qp_has_a_read(op);

	/* Unsignalled work may have been acknowledged long ago. */
	progress->acked += conn->sq.nr_completed;
	progress->unacked += XCOMM_RDMA_SQ_DEPTH - conn->sq.room - conn->sq.unsignalled;
	list_for_each_entry(op, &conn->sq.backlog, link)
		progress->unacked += op->nr_wrs;
}
