/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Empty writes, which need no credit, shake loose a last packet that is stuck.
 *
 * siw sends its MPA reply before it hands the socket to the QP. A first packet
 * that arrives between the two lies unread until another TCP segment follows. So
 * on iWARP the side that connected sends them until it hears from the other.
 *
 * On RoCE a lost packet is repeated at once if a later one shows the gap, but otherwise
 * only after the ACK timeout, which is seconds so that the QP outlasts an outage. So they
 * follow all that is not known to have arrived, as TCP's tail loss probes do.
 */
#ifndef XCOMM_TRANSPORT_RDMA_PROD_H
#define XCOMM_TRANSPORT_RDMA_PROD_H

#include "transport/alarm.h"
#include "transport/rdma/sq.h"

/* Guarded by the engine lock. */
struct xcomm_rdma_prod {
	struct xcomm_alarm alarm;
	u32 interval_ms; /* zero unless it is running */
	bool has_flushed; /* since the last probe */
	struct xcomm_rdma_op op;
	struct ib_rdma_wr write;
};

/* For iWARP, and for RoCE. */
void xcomm_rdma_prod_start(struct xcomm_rdma_conn *conn);
void xcomm_rdma_probe_start(struct xcomm_rdma_conn *conn);

static inline void xcomm_rdma_prod_stop(struct xcomm_rdma_prod *prod)
{
	if (unlikely(prod->interval_ms))
		xcomm_alarm_stop(&prod->alarm);
	prod->interval_ms = 0;
}

#endif
