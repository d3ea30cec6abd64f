// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/rdma/conn.h"

#define FIRST_PROD_MS 10
#define FIRST_PROBE_MS 500
#define LAST_INTERVAL_MS 10240

/* An empty write's key is not checked, but some adapters treat zero specially. */
#define ANY_KEY 1

static void prod_post(struct xcomm_rdma_conn *conn, enum xcomm_rdma_op_kind kind)
{
	struct xcomm_rdma_prod *prod = &conn->prod;

	/* With a backlog, more is to follow anyway, and the last write may be part of it. */
	if (!list_empty(&conn->sq.backlog))
		return;

	prod->write = (struct ib_rdma_wr){ .wr.opcode = IB_WR_RDMA_WRITE, .rkey = ANY_KEY };
	xcomm_rdma_op_init(&prod->op, kind);
	xcomm_rdma_op_add(&prod->op, &prod->write.wr);
	xcomm_rdma_sq_queue(&conn->sq, &prod->op);
	xcomm_rdma_sq_post(conn);
}

static void prod_for_iwarp(struct xcomm_alarm *alarm)
{
	struct xcomm_rdma_conn *conn = container_of(alarm, struct xcomm_rdma_conn, prod.alarm);
	struct xcomm_rdma_prod *prod = &conn->prod;

	if (!xcomm_rdma_conn_may_post(conn))
		return;

	prod_post(conn, XCOMM_RDMA_OP_PROD);
	prod->interval_ms *= 2;
	if (prod->interval_ms <= LAST_INTERVAL_MS)
		xcomm_alarm_set(alarm, prod->interval_ms, prod_for_iwarp);
}

void xcomm_rdma_prod_start(struct xcomm_rdma_conn *conn)
{
	conn->prod.interval_ms = FIRST_PROD_MS;
	xcomm_alarm_set(&conn->prod.alarm, FIRST_PROD_MS, prod_for_iwarp);
}

static void prod_for_roce(struct xcomm_alarm *alarm)
{
	struct xcomm_rdma_conn *conn = container_of(alarm, struct xcomm_rdma_conn, prod.alarm);
	struct xcomm_rdma_prod *prod = &conn->prod;

	if (!xcomm_rdma_conn_may_post(conn) || conn->sq.room == XCOMM_RDMA_SQ_DEPTH) {
		prod->interval_ms = 0;
		return;
	}

	prod_post(conn, XCOMM_RDMA_OP_PROBE);
	prod->interval_ms = prod->has_flushed ? FIRST_PROBE_MS :
						min_t(u32, 2 * prod->interval_ms, LAST_INTERVAL_MS);
	prod->has_flushed = false;
	xcomm_alarm_set(alarm, prod->interval_ms, prod_for_roce);
}

void xcomm_rdma_probe_start(struct xcomm_rdma_conn *conn)
{
	conn->prod.interval_ms = FIRST_PROBE_MS;
	xcomm_alarm_set(&conn->prod.alarm, FIRST_PROBE_MS, prod_for_roce);
}
