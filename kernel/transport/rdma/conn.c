// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A connection's life. Handlers, device removal and the teardown work only leave
 * news and wake the connection's source, whose poll alone acts on it and frees.
 */
#include <linux/slab.h>

#include "quota/user.h"
#include "transport/rdma/conn.h"
#include "transport/rdma/rdma.h"

/* Under news_lock, so that the poll cannot free the source between the news and its wake. */
static void conn_wake(struct xcomm_rdma_conn *conn, bool urgent)
{
	lockdep_assert_held(&conn->news_lock);

	if (conn->parked) {
		conn->parked = false;
		queue_work(xcomm_rdma_orphan_wq, &conn->teardown);
	}
	if (conn->muted)
		return;
	if (urgent)
		xcomm_source_wake_urgent(&conn->source);
	else
		xcomm_source_wake(&conn->source);
}

static void conn_set_error(struct xcomm_rdma_conn *conn, int err, u8 reject_reason)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->news_lock, flags);
	if (!conn->news.error) {
		conn->news.error = err;
		conn->news.reject_reason = reject_reason;
	}
	conn_wake(conn, err == -ENODEV);
	spin_unlock_irqrestore(&conn->news_lock, flags);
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

	spin_lock_irqsave(&conn->news_lock, flags);
	if (answer && !conn->news.established)
		memcpy(conn->answer, answer, sizeof(conn->answer));
	conn->news.established = true;
	conn_wake(conn, false);
	spin_unlock_irqrestore(&conn->news_lock, flags);
}

static struct xcomm_rdma_news conn_read_news(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_news news;

	spin_lock_irq(&conn->news_lock);
	news = conn->news;
	spin_unlock_irq(&conn->news_lock);
	return news;
}

static void conn_stop(struct xcomm_rdma_conn *conn, enum xcomm_rdma_state state, int err)
{
	if (conn->state >= state)
		return;
	conn->state = state;
	xcomm_rdma_conn_fail(conn, err);
}

void xcomm_rdma_conn_stall(struct xcomm_rdma_conn *conn, int err)
{
	conn_stop(conn, XCOMM_RDMA_STALLED, err);
}

static void conn_uncount_request(struct xcomm_rdma_conn *conn)
{
	if (conn->request_counts)
		xcomm_user_remove(conn->user, XCOMM_USER_IWARP_REQUESTS);
	conn->request_counts = false;
}

static void conn_report_established(struct xcomm_rdma_conn *conn)
{
	conn->state = XCOMM_RDMA_READY;
	conn->dialling = false;
	if (conn->is_iwarp)
		xcomm_rdma_prod_start(conn);
	conn->base.up->established(&conn->base, conn->answer);
}

static int conn_status_to_errno(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return -ETIMEDOUT;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_BAD_RESP_ERR:
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_RNR_RETRY_EXC_ERR:
		return -EPROTO;
	default:
		return -ECONNRESET;
	}
}

static void conn_complete_receive(struct xcomm_rdma_conn *conn, const struct ib_wc *wc)
{
	int err;

	if (conn->is_iwarp)
		xcomm_rdma_prod_stop(&conn->prod);

	/* The side that accepted may not speak first. */
	err = conn->dialling ? -EPROTO : xcomm_rdma_recv_complete(conn, wc);
	if (err)
		conn_stop(conn, XCOMM_RDMA_BROKEN, err);
}

void xcomm_rdma_conn_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc)
{
	if (conn->state > XCOMM_RDMA_STALLED)
		return;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		/* A reject flushes the QP too, and its event says more. */
		if (!conn->dialling)
			xcomm_rdma_conn_stall(conn, conn_status_to_errno(wc->status));
	} else if (wc->wr_id & XCOMM_RDMA_WR_RECV) {
		conn_complete_receive(conn, wc);
	} else {
		xcomm_rdma_sq_complete(conn, wc);
	}
}

static void conn_report_failure(struct xcomm_rdma_conn *conn, const struct xcomm_rdma_news *news)
{
	int err = news->error;

	/* The news may have overtaken packets that arrived before it. */
	conn->state = max_t(enum xcomm_rdma_state, conn->state, XCOMM_RDMA_STALLED);
	xcomm_rdma_cq_drain(conn->cq);
	if (conn->state >= XCOMM_RDMA_FAILED)
		return;

	/* InfiniBand also rejects to abort a handshake that this side thinks is over. */
	if (conn->dialling)
		conn->base.reject_reason = news->reject_reason;
	else if (err == -ECONNREFUSED)
		err = -ECONNRESET;

	conn->state = XCOMM_RDMA_FAILED;
	conn->base.up->failed(&conn->base, err);
}

/* Afterwards the device touches no lent page. On iWARP it may wait for the peer. */
static void conn_tear_down(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_loan *loan, *next;

	xcomm_rdma_cm_destroy(conn);

	if (conn->send.open)
		xcomm_rdma_packet_destroy(conn->device, conn->send.open);
	xcomm_rdma_sq_discard(conn);
	list_splice_init(&conn->grants, &conn->loans);
	list_for_each_entry_safe(loan, next, &conn->loans, link)
		xcomm_rdma_loan_discard(conn, loan);
}

/* Afterwards nothing of the connection's touches the loop. */
static void conn_leave_loop(struct xcomm_rdma_conn *conn)
{
	spin_lock_irq(&conn->news_lock);
	conn->muted = true;
	spin_unlock_irq(&conn->news_lock);
	xcomm_source_remove(&conn->source);

	if (conn->cq)
		xcomm_rdma_cq_leave(conn);
	if (conn->pd)
		list_del(&conn->pd->link);
	if (conn->hub) {
		xcomm_rdma_recv_shrink(conn, conn->recv.grown);
		xcomm_rdma_hub_leave(conn->hub);
	}
}

/* After both conn_tear_down() and conn_leave_loop(), which come in either order. */
static void conn_free(struct xcomm_rdma_conn *conn)
{
	xcomm_rdma_recv_free(conn);
	if (conn->cq)
		xcomm_rdma_cq_put(conn->cq);
	if (conn->pd)
		xcomm_rdma_pd_destroy(conn->pd);
	xcomm_rdma_uncharge(&conn->charge);
	if (conn->device)
		xcomm_rdma_device_leave(conn);
	conn_uncount_request(conn);
	xcomm_user_put(conn->user);
	mutex_destroy(&conn->dial_lock);
	kfree(conn);
}

static void conn_teardown_work(struct work_struct *work)
{
	struct xcomm_rdma_conn *conn = container_of(work, struct xcomm_rdma_conn, teardown);

	conn_tear_down(conn);

	spin_lock_irq(&conn->news_lock);
	conn->news.torn_down = true;
	conn_wake(conn, true);
	spin_unlock_irq(&conn->news_lock);
}

static void conn_orphan_work(struct work_struct *work)
{
	struct xcomm_rdma_conn *conn = container_of(work, struct xcomm_rdma_conn, teardown);

	conn_tear_down(conn);
	/* Whoever queued this may still hold the lock. */
	conn_read_news(conn);
	conn_free(conn);
}

/* A client may take for ever, so its connection waits for news without holding a thread. */
static void conn_queue_orphan(struct xcomm_rdma_conn *conn, bool awaits_client)
{
	xcomm_rdma_cm_hang_up(conn);
	INIT_WORK(&conn->teardown, conn_orphan_work);

	spin_lock_irq(&conn->news_lock);
	conn->parked = awaits_client && !conn->news.established && !conn->news.error;
	if (!conn->parked)
		queue_work(xcomm_rdma_orphan_wq, &conn->teardown);
	spin_unlock_irq(&conn->news_lock);
}

/* Give up a connection that connect or accept could not finish, however far it got. */
void xcomm_rdma_conn_abandon(struct xcomm_rdma_conn *conn)
{
	conn_leave_loop(conn);
	conn_queue_orphan(conn, false);
}

/* Neither side of an iWARP handshake can leave it before the peer has done its part. */
static bool conn_teardown_awaits_peer(struct xcomm_rdma_conn *conn)
{
	return conn->is_iwarp && (conn->dialling || !conn_read_news(conn).established);
}

void xcomm_rdma_close(struct xcomm_conn *base)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);

	xcomm_rdma_prod_stop(&conn->prod);
	xcomm_rdma_cq_retire(conn);

	/* A loan means that the peer has spoken, and only the event is late. */
	if (conn_teardown_awaits_peer(conn) && list_empty(&conn->loans) &&
	    list_empty(&conn->grants)) {
		conn->state = XCOMM_RDMA_ORPHANED;
		xcomm_source_wake_urgent(&conn->source);
		return;
	}

	conn->state = XCOMM_RDMA_CLOSING;
	INIT_WORK(&conn->teardown, conn_teardown_work);
	queue_work(xcomm_rdma_wq, &conn->teardown);
}

static void conn_report_closed(struct xcomm_rdma_conn *conn)
{
	conn_leave_loop(conn);
	conn->base.up->closed(&conn->base);

	if (conn->state == XCOMM_RDMA_ORPHANED)
		conn_queue_orphan(conn, !conn->dialling);
	else
		conn_free(conn);
}

static bool conn_poll(struct xcomm_source *source)
{
	struct xcomm_rdma_conn *conn = container_of(source, struct xcomm_rdma_conn, source);
	struct xcomm_rdma_news news = conn_read_news(conn);

	if (news.established)
		conn_uncount_request(conn);
	if (news.torn_down || conn->state == XCOMM_RDMA_ORPHANED)
		conn_report_closed(conn);
	else if (news.established && conn->state == XCOMM_RDMA_CONNECTING)
		conn_report_established(conn);
	else if (news.error && conn->state < XCOMM_RDMA_FAILED)
		conn_report_failure(conn, &news);
	else
		return false;
	return true;
}

static const struct xcomm_source_ops conn_source_ops = {
	.poll = conn_poll,
};

struct xcomm_rdma_conn *xcomm_rdma_conn_alloc(struct xcomm_loop *loop,
					      const struct xcomm_params *params)
{
	struct xcomm_rdma_conn *conn;

	conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);
	if (!conn)
		return NULL;

	conn->base.transport = &xcomm_rdma_transport;
	conn->user = xcomm_user_get(loop->domain->user);
	xcomm_source_init(&conn->source, loop, &conn_source_ops);
	conn->may_use_software = params->software;
	conn->outage_ms = params->outage_ms;
	conn->traffic_class = params->traffic_class;
	xcomm_alarm_init(&conn->prod.alarm, loop);
	xcomm_rdma_sq_init(&conn->sq);
	xcomm_rdma_recv_init(&conn->recv);
	conn->send.credits = XCOMM_RDMA_FIRST_CREDITS;
	INIT_LIST_HEAD(&conn->loans);
	INIT_LIST_HEAD(&conn->grants);
	INIT_LIST_HEAD(&conn->touched_link);
	spin_lock_init(&conn->news_lock);
	mutex_init(&conn->dial_lock);
	return conn;
}

/* Set the connection up on its id's device, ready to receive. On failure, abandon it. */
int xcomm_rdma_conn_attach(struct xcomm_rdma_conn *conn)
{
	struct xcomm_loop *loop = conn->source.loop;
	struct ib_device *ib = conn->id->device;
	int err;

	err = xcomm_rdma_device_join(conn, ib);
	if (err)
		return err;

	conn->is_iwarp = rdma_protocol_iwarp(ib, conn->id->port_num);
	conn->is_roce = rdma_protocol_roce(ib, conn->id->port_num);
	conn->has_long_timeout = conn->is_roce && !conn->device->is_rxe;
	conn->base.reach.max_pages = conn->device->max_io_pages;
	conn->base.reach.engine = xcomm_rdma_engine(conn->device);
	conn->base.lends_pages = conn->device->is_siw;
	strscpy(conn->base.device, ib->name, sizeof(conn->base.device));

	/* A handshake cannot be left, and so may outlive its endpoint. On siw it takes a thread. */
	err = conn->is_iwarp ? xcomm_user_add(conn->user, XCOMM_USER_IWARP_REQUESTS) : 0;
	if (err)
		return err;
	conn->request_counts = conn->is_iwarp;

	err = xcomm_rdma_charge(&conn->charge, conn->device, conn->user, XCOMM_RDMA_QP);
	if (err)
		return err;

	conn->hub = xcomm_rdma_hub_join(conn->device, loop);
	if (!conn->hub)
		return -ENOMEM;
	conn->pd = xcomm_rdma_pd_create(conn->device, conn->user);
	if (!conn->pd)
		return -ENOMEM;
	list_add(&conn->pd->link, &conn->hub->pds);

	/* Drivers name a lack of resources in many ways. */
	if (xcomm_rdma_cq_join(conn) || xcomm_rdma_qp_create(conn) || xcomm_rdma_recv_start(conn))
		return -ENOMEM;
	return 0;
}
