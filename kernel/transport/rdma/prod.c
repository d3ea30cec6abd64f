// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/rdma/conn.h"

#define FIRST_INTERVAL_MS 10
#define LAST_INTERVAL_MS 10240

/* An empty write's key is not checked, but some adapters treat zero specially. */
#define ANY_KEY 1

static void prod_peer(struct xcomm_alarm *alarm)
{
	struct xcomm_rdma_conn *conn = container_of(alarm, struct xcomm_rdma_conn, prod.alarm);
	struct xcomm_rdma_prod *prod = &conn->prod;

	if (!xcomm_rdma_conn_may_post(conn))
		return;

	/* With a backlog, more is to follow anyway, and the last write may be part of it. */
	if (list_empty(&conn->sq.backlog)) {
		prod->write = (struct ib_rdma_wr){ .wr.opcode = IB_WR_RDMA_WRITE, .rkey = ANY_KEY };
		xcomm_rdma_op_init(&prod->op, XCOMM_RDMA_OP_PROD);
		xcomm_rdma_op_add(&prod->op, &prod->write.wr);
		xcomm_rdma_sq_queue(&conn->sq, &prod->op);
		xcomm_rdma_sq_post(conn);
	}

	prod->interval_ms *= 2;
	if (prod->interval_ms <= LAST_INTERVAL_MS)
		xcomm_alarm_set(alarm, prod->interval_ms, prod_peer);
}

void xcomm_rdma_prod_start(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_prod *prod = &conn->prod;

	prod->interval_ms = FIRST_INTERVAL_MS;
	xcomm_alarm_init(&prod->alarm, conn->source.loop);
	xcomm_alarm_set(&prod->alarm, prod->interval_ms, prod_peer);
}
