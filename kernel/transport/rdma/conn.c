// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A connection's life: its queue pair, the poll that reports its events, and its teardown. */
#include <linux/slab.h>

#include "quota/user.h"
#include "transport/rdma/rdma.h"
#include "transport/sockaddr.h"

/* Longer than TCP takes to reach a host that is there. */
#define CONNECT_THREAD_GRACE HZ

/* No device says how much it can send inline, so ask for less until it agrees. */
static const u16 inline_sizes[] = { 208, 96, 80, 48, 0 };

static void qp_event(struct ib_event *event, void *context)
{
	struct xcomm_rdma_conn *conn = context;

	if (event->event != IB_EVENT_COMM_EST && !conn->device->is_siw)
		dev_warn_ratelimited(&event->device->dev, "xcomm: QP %u to %pISpc: %s\n",
				     event->element.qp->qp_num, &conn->base.remote,
				     ib_event_msg(event->event));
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

static int qp_try_create(struct xcomm_rdma_conn *conn, unsigned int max_inline)
{
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = conn,
		.send_cq = conn->cq->ib,
		.recv_cq = conn->cq->ib,
		.cap.max_send_wr = XCOMM_RDMA_SQ_DEPTH,
		.cap.max_recv_wr = XCOMM_RDMA_MAX_CREDITS,
		.cap.max_send_sge = conn->device->caps.max_sge,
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

static int qp_create(struct xcomm_rdma_conn *conn)
{
	unsigned int step = READ_ONCE(conn->device->inline_step);
	int err;

	if (conn->device->caps.loses_inline)
		step = ARRAY_SIZE(inline_sizes) - 1;
	while ((err = qp_try_create(conn, inline_sizes[step])) == -EINVAL && inline_sizes[step])
		step++;
	if (err)
		return err;

	WRITE_ONCE(conn->device->inline_step, step);
	conn->qp = conn->id->qp;
	WRITE_ONCE(conn->qp_num, conn->qp->qp_num);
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

/*
 * An interrupted connect thread closes its socket at once. If TCP had just connected,
 * the peer's siw takes that for the end of its listener, and frees it too early.
 */
static void cm_stop_connect_thread(struct xcomm_rdma_conn *conn)
{
	wait_for_completion_timeout(&conn->connect_returned, CONNECT_THREAD_GRACE);
	kthread_stop(conn->connect_thread);
	put_task_struct(conn->connect_thread);
}

/* Engines call this, so it must not wait for a step under way, which may be waiting for iwpmd. */
static void cm_hang_up(struct xcomm_rdma_conn *conn)
{
	WRITE_ONCE(conn->hung_up, true);
}

/* Afterwards no handler runs, and the QP makes no more completions. */
static void cm_destroy(struct xcomm_rdma_conn *conn)
{
	if (conn->setup.func)
		cancel_work_sync(&conn->setup);
	/* The lock waits for a step under way, which may yet start the connect thread. */
	mutex_lock(&conn->connect_lock);
	cm_hang_up(conn);
	mutex_unlock(&conn->connect_lock);
	if (conn->connect_thread)
		cm_stop_connect_thread(conn);

	/*
	 * On InfiniBand and RoCE, destroying the id tells the peer. If rdma_disconnect() did, and
	 * its packet failed, ib_cm could report that after the id had been freed.
	 */
	if (conn->qp && conn->is_iwarp)
		rdma_disconnect(conn->id);
	if (conn->qp)
		rdma_destroy_qp(conn->id);
	if (conn->id)
		rdma_destroy_id(conn->id);
}

static struct xcomm_rdma_events conn_read_events(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_events events;

	spin_lock_irq(&conn->events_lock);
	events = conn->events;
	spin_unlock_irq(&conn->events_lock);
	return events;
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
	if (!conn->connecting)
		return;
	conn->connecting = false;
	if (conn->is_iwarp)
		xcomm_rdma_zero_write_start(conn);
	conn->base.up->established(&conn->base, conn->answer);
}

static void conn_report_failure(struct xcomm_rdma_conn *conn,
				const struct xcomm_rdma_events *events)
{
	int err = events->error;

	/* The event may have overtaken packets that arrived before it. */
	conn->state = max_t(enum xcomm_rdma_state, conn->state, XCOMM_RDMA_STALLED);
	xcomm_rdma_cq_drain(conn->cq);
	if (conn->state >= XCOMM_RDMA_FAILED)
		return;

	/* InfiniBand also rejects to abort a handshake that this side thinks is over. */
	if (conn->connecting)
		conn->base.reject_reason = events->reject_reason;
	else if (err == -ECONNREFUSED)
		err = -ECONNRESET;

	conn->state = XCOMM_RDMA_FAILED;
	conn->base.up->failed(&conn->base, err);
}

/* Afterwards the device touches none of the protocol's pages. On iWARP it may wait for the peer. */
static void conn_tear_down(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_dma_map *map, *next;

	cm_destroy(conn);

	if (conn->send.open)
		xcomm_rdma_packet_destroy(conn->device, conn->send.open);
	xcomm_rdma_sq_discard(conn);
	/* Their work requests may or may not have run. */
	list_for_each_entry_safe(map, next, &conn->maps, link) {
		if (map->mr)
			xcomm_rdma_mr_destroy(map->mr);
		map->mr = NULL;
		xcomm_rdma_dma_map_free(conn, map);
	}
}

/* Afterwards nothing of the connection's touches the loop. */
static void conn_leave_loop(struct xcomm_rdma_conn *conn)
{
	spin_lock_irq(&conn->events_lock);
	conn->muted = true;
	spin_unlock_irq(&conn->events_lock);
	xcomm_poller_remove(&conn->poller);

	if (conn->cq)
		xcomm_rdma_cq_leave(conn);
	xcomm_rdma_grants_end(conn);
	if (conn->pd)
		xcomm_rdma_pd_leave(conn);
	if (conn->pool) {
		xcomm_rdma_recv_shrink(conn, conn->recv.grown);
		xcomm_rdma_pool_leave(conn->pool);
	}
}

/* After both conn_tear_down() and conn_leave_loop(), which come in either order. */
static void conn_free(struct xcomm_rdma_conn *conn)
{
	xcomm_rdma_recv_free(conn);
	if (conn->cq)
		xcomm_rdma_cq_put(conn->cq);
	if (conn->pd)
		xcomm_rdma_pd_put(conn->pd);
	xcomm_rdma_uncharge(&conn->charge);
	if (conn->device)
		xcomm_rdma_device_leave(conn);
	conn_uncount_request(conn);
	xcomm_client_port_put(&conn->client_port);
	xcomm_user_put(conn->user);
	mutex_destroy(&conn->connect_lock);
	kfree(conn);
}

static void conn_teardown_work(struct work_struct *work)
{
	struct xcomm_rdma_conn *conn = container_of(work, struct xcomm_rdma_conn, teardown);

	conn_tear_down(conn);

	spin_lock_irq(&conn->events_lock);
	conn->events.torn_down = true;
	xcomm_rdma_conn_wake(conn, true);
	spin_unlock_irq(&conn->events_lock);
}

static void conn_free_work(struct work_struct *work)
{
	conn_free(container_of(work, struct xcomm_rdma_conn, setup));
}

static void conn_orphan_work(struct work_struct *work)
{
	struct xcomm_rdma_conn *conn = container_of(work, struct xcomm_rdma_conn, teardown);

	conn_tear_down(conn);
	/* Whoever queued this may still hold the lock. */
	conn_read_events(conn);
	conn_free(conn);
}

/* A client may take for ever, so its connection waits for an event without holding a thread. */
static void conn_queue_orphan(struct xcomm_rdma_conn *conn, bool awaits_client)
{
	cm_hang_up(conn);
	INIT_WORK(&conn->teardown, conn_orphan_work);

	spin_lock_irq(&conn->events_lock);
	conn->parked = awaits_client && !conn->events.established && !conn->events.error;
	if (!conn->parked)
		queue_work(xcomm_rdma_orphan_wq, &conn->teardown);
	spin_unlock_irq(&conn->events_lock);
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
	return conn->is_iwarp && (conn->connecting || !conn_read_events(conn).established);
}

void xcomm_rdma_close(struct xcomm_conn *base)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);

	xcomm_rdma_zero_write_stop(&conn->zero_write);
	xcomm_rdma_cq_retire(conn);

	/* A DMA map means that the peer has spoken, and only the event is late. */
	if (conn_teardown_awaits_peer(conn) && list_empty(&conn->maps) &&
	    list_empty(&conn->grants) && list_empty(&conn->posted_parts)) {
		conn->state = XCOMM_RDMA_ORPHANED;
		xcomm_poller_wake_urgent(&conn->poller);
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

	if (conn->state == XCOMM_RDMA_ORPHANED) {
		conn_queue_orphan(conn, !conn->connecting);
		return;
	}
	/* Its QP has gone, and the program may want another at once. */
	xcomm_rdma_uncharge(&conn->charge);
	INIT_WORK(&conn->setup, conn_free_work);
	queue_work(xcomm_rdma_wq, &conn->setup);
}

static bool conn_poll(struct xcomm_poller *poller)
{
	struct xcomm_rdma_conn *conn = container_of(poller, struct xcomm_rdma_conn, poller);
	struct xcomm_rdma_events events = conn_read_events(conn);

	if (events.established)
		conn_uncount_request(conn);
	if (events.torn_down || conn->state == XCOMM_RDMA_ORPHANED)
		conn_report_closed(conn);
	else if (events.established && conn->state == XCOMM_RDMA_CONNECTING)
		conn_report_established(conn);
	else if (events.error && conn->state < XCOMM_RDMA_FAILED)
		conn_report_failure(conn, &events);
	else
		return false;
	return true;
}

static const struct xcomm_poller_ops conn_poller_ops = {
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
	conn->base.group = params->group;
	conn->user = xcomm_user_get(loop->domain->user);
	xcomm_poller_init(&conn->poller, loop, &conn_poller_ops);
	conn->may_use_software = params->software;
	conn->outage_ms = params->outage_ms;
	conn->traffic_class = params->traffic_class;
	xcomm_timer_init(&conn->zero_write.timer, loop);
	xcomm_rdma_sq_init(&conn->sq);
	xcomm_rdma_recv_init(&conn->recv);
	conn->send.credits = XCOMM_RDMA_FIRST_CREDITS;
	INIT_LIST_HEAD(&conn->maps);
	INIT_LIST_HEAD(&conn->grants);
	INIT_LIST_HEAD(&conn->posted_parts);
	INIT_LIST_HEAD(&conn->pd_link);
	INIT_LIST_HEAD(&conn->batch_link);
	spin_lock_init(&conn->events_lock);
	mutex_init(&conn->connect_lock);
	return conn;
}

/* The engine's part of the set-up on its id's device. On failure, abandon the connection. */
int xcomm_rdma_conn_attach(struct xcomm_rdma_conn *conn)
{
	struct xcomm_loop *loop = conn->poller.loop;
	struct ib_device *ib = conn->id->device;
	int err;

	err = xcomm_rdma_device_join(conn, ib);
	if (err)
		return err;

	conn->is_iwarp = rdma_protocol_iwarp(ib, conn->id->port_num);
	conn->is_roce = rdma_protocol_roce(ib, conn->id->port_num);
	conn->has_long_timeout = conn->is_roce && !conn->device->is_rxe;
	conn->base.dma_limits.max_pages = conn->device->caps.max_io_pages;
	conn->base.dma_limits.dma_dev = xcomm_rdma_dma_dev(conn->device);
	conn->base.adapter = xcomm_rdma_adapter(conn->device, conn->id->port_num);
	conn->base.keeps_page_refs = conn->device->is_siw;
	conn->base.device = ib->name;

	/* A handshake cannot be left, and so may outlive its endpoint. On siw it takes a thread. */
	err = conn->is_iwarp ? xcomm_user_add(conn->user, XCOMM_USER_IWARP_REQUESTS) : 0;
	if (err)
		return err;
	conn->request_counts = conn->is_iwarp;

	err = xcomm_rdma_charge(&conn->charge, conn->device, conn->user, XCOMM_RDMA_QP);
	if (err)
		return err;

	conn->pool = xcomm_rdma_pool_join(conn->device, loop, xcomm_rdma_recv_trim_if_idle);
	if (!conn->pool)
		return -ENOMEM;
	return xcomm_rdma_pd_join(conn) ?: xcomm_rdma_cq_join(conn) ?: xcomm_rdma_recv_alloc(conn);
}

/* The firmware's part, after which it is ready to receive. It touches nothing of the loop's. */
int xcomm_rdma_conn_set_up(struct xcomm_rdma_conn *conn)
{
	/* Drivers name a lack of resources in many ways. */
	if (xcomm_rdma_pd_prepare(conn->pd) || xcomm_rdma_cq_prepare(conn->cq) || qp_create(conn) ||
	    xcomm_rdma_recv_start(conn))
		return -ENOMEM;
	return 0;
}
