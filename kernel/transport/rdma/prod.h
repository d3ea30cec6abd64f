/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * siw sends its MPA reply before it hands the socket to the QP. A first packet
 * that arrives between the two lies unread until another TCP segment follows. So
 * on iWARP the side that connected sends empty writes, which need no credit,
 * until it hears from the other.
 */
#ifndef XCOMM_TRANSPORT_RDMA_PROD_H
#define XCOMM_TRANSPORT_RDMA_PROD_H

#include "transport/alarm.h"
#include "transport/rdma/sq.h"

/* Guarded by the engine lock. */
struct xcomm_rdma_prod {
	struct xcomm_alarm alarm;
	u32 interval_ms; /* zero unless it is running */
	struct xcomm_rdma_op op;
	struct ib_rdma_wr write;
};

void xcomm_rdma_prod_start(struct xcomm_rdma_conn *conn);

static inline void xcomm_rdma_prod_stop(struct xcomm_rdma_prod *prod)
{
	if (unlikely(prod->interval_ms))
		xcomm_alarm_stop(&prod->alarm);
	prod->interval_ms = 0;
}

#endif
