// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How handlers and other tasks record events for a connection, which only its poll acts on. */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "transport/rdma/rdma.h"

#define CREATE_TRACE_POINTS
#include "transport/rdma/trace.h"

struct workqueue_struct *xcomm_rdma_wq;
struct workqueue_struct *xcomm_rdma_orphan_wq;

/* Under events_lock, so that the poll cannot free the poller between the event and its wake. */
void xcomm_rdma_conn_wake(struct xcomm_rdma_conn *conn, bool urgent)
{
	lockdep_assert_held(&conn->events_lock);

	if (conn->parked) {
		conn->parked = false;
		queue_work(xcomm_rdma_orphan_wq, &conn->teardown);
	}
	if (conn->muted)
		return;
	if (urgent)
		xcomm_poller_wake_urgent(&conn->poller);
	else
		xcomm_poller_wake(&conn->poller);
}

static void conn_set_error(struct xcomm_rdma_conn *conn, int err, u8 reject_reason)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->events_lock, flags);
	if (!conn->events.error) {
		conn->events.error = err;
		conn->events.reject_reason = reject_reason;
	}
	xcomm_rdma_conn_wake(conn, err == -ENODEV);
	spin_unlock_irqrestore(&conn->events_lock, flags);
}

void xcomm_rdma_conn_fail(struct xcomm_rdma_conn *conn, int err)
{
	conn_set_error(conn, err, 0);
}

void xcomm_rdma_conn_rejected(struct xcomm_rdma_conn *conn, u8 reason)
{
	conn_set_error(conn, -ECONNREFUSED, reason);
}

/* @answer is NULL on the side that accepted. */
void xcomm_rdma_conn_established(struct xcomm_rdma_conn *conn, const u8 *answer)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->events_lock, flags);
	if (answer && !conn->events.established)
		memcpy(conn->answer, answer, sizeof(conn->answer));
	conn->events.established = true;
	xcomm_rdma_conn_wake(conn, false);
	spin_unlock_irqrestore(&conn->events_lock, flags);
}

void xcomm_rdma_conn_stop(struct xcomm_rdma_conn *conn, enum xcomm_rdma_state state, int err)
{
	if (conn->state >= state)
		return;
	conn->state = state;
	xcomm_rdma_conn_fail(conn, err);
}

void xcomm_rdma_conn_stall(struct xcomm_rdma_conn *conn, int err)
{
	xcomm_rdma_conn_stop(conn, XCOMM_RDMA_STALLED, err);
}
