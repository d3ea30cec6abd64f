// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The data path, between the sessions of a worker's connections and their queue pair. */
#include <linux/mm.h>

#include "quota/user.h"
#include "transport/hosts.h"
#include "transport/ud/ud.h"

/* Well short of the depth, so that a full queue always has a completion to come. */
#define SIGNAL_EVERY (XCOMM_UD_SQ_DEPTH / 4)
#define REPOST_BATCH 16
/* A connection is busy once it has had so many datagrams within a second. */
#define BUSY_DATAGRAMS 256

static void io_break_conn(struct xcomm_ud_conn *conn, int err)
{
	if (conn->state >= XCOMM_UD_BROKEN)
		return;
	conn->state = XCOMM_UD_BROKEN;
	conn->error = err;
	xcomm_poller_activate(&conn->poller);
}

static void io_break_qp(struct xcomm_ud_qp *qp)
{
	qp->state = XCOMM_UD_QP_BROKEN;
	xcomm_poller_activate(&qp->poller);
}

static void io_count_datagram(struct xcomm_ud_conn *conn)
{
	if (time_is_before_jiffies(conn->counting_since + HZ)) {
		conn->counting_since = jiffies;
		conn->nr_counted = 0;
	}
	if (conn->nr_counted == BUSY_DATAGRAMS || ++conn->nr_counted < BUSY_DATAGRAMS)
		return;
	conn->is_busy = true;
	xcomm_poller_activate(&conn->poller);
}

void *xcomm_ud_reserve(struct xcomm_conn *base, size_t length)
{
	struct xcomm_ud_conn *conn = to_ud_conn(base);
	void *room;

	if (conn->state != XCOMM_UD_READY)
		return NULL;
	room = xcomm_ud_session_reserve(&conn->session, length, conn->qp->staging);
	if (!IS_ERR(room))
		return room;
	io_break_conn(conn, PTR_ERR(room));
	return NULL;
}

void xcomm_ud_commit(struct xcomm_conn *base, size_t length)
{
	struct xcomm_ud_conn *conn = to_ud_conn(base);

	if (xcomm_ud_session_commit(&conn->session, length, conn->qp->staging))
		io_break_conn(conn, -ENOMEM);
}

static bool io_qp_has_room(const struct xcomm_ud_qp *qp)
{
	return qp->state == XCOMM_UD_QP_READY &&
	       qp->nr_posted - qp->nr_completed < XCOMM_UD_SQ_DEPTH;
}

/* rxe would stop the queue pair for want of a route, and for 64 packets that await a neighbour. */
static bool io_would_stall_others(const struct xcomm_ud_conn *conn)
{
	const struct xcomm_ud_host *host = conn->host;

	return host->device->rdma->is_rxe && time_is_before_jiffies(conn->last_heard + HZ) &&
	       !xcomm_neighbour_is_known(host->route.net,
					 host->cm_id->route.addr.dev_addr.bound_dev_if,
					 &host->route.from, &host->route.to);
}

/* Fills the next entry of the send queue, without taking it. */
static struct xcomm_ud_send *io_fill(struct xcomm_ud_conn *conn)
{
	struct xcomm_ud_qp *qp = conn->qp;
	struct xcomm_ud_send *send = &qp->sends[qp->nr_posted % XCOMM_UD_SQ_DEPTH];
	struct xcomm_ud_header *header = send->buffer.data;
	struct ib_device *ib = qp->device->rdma->ib;

	ib_dma_sync_single_for_cpu(ib, send->buffer.dma, qp->buffer_size, DMA_TO_DEVICE);
	send->sge.length = xcomm_ud_session_output(&conn->session, header, jiffies);
	header->index = cpu_to_le32(conn->peer_index);
	header->token = cpu_to_le32(conn->peer_token);
	ib_dma_sync_single_for_device(ib, send->buffer.dma, send->sge.length, DMA_TO_DEVICE);
	return send;
}

static struct ib_send_wr *io_take_entry(struct xcomm_ud_conn *conn, struct xcomm_ud_send *send)
{
	struct xcomm_ud_qp *qp = conn->qp;
	bool is_inline = send->sge.length <= qp->max_inline;

	if (send->host != conn->host) {
		if (send->host)
			xcomm_ud_host_put(send->host);
		send->host = conn->host;
		kref_get(&send->host->ref);
	}
	send->sge.addr = is_inline ? (uintptr_t)send->buffer.data : send->buffer.dma;
	send->sge.lkey = qp->device->pd->local_dma_lkey;
	send->wr = (struct ib_ud_wr){
		.wr.wr_id = ++qp->nr_posted,
		.wr.opcode = IB_WR_SEND,
		.wr.sg_list = &send->sge,
		.wr.num_sge = 1,
		.wr.send_flags = is_inline ? IB_SEND_INLINE : 0,
		.ah = conn->host->ah,
		.remote_qpn = conn->peer_qp_num,
		.remote_qkey = XCOMM_UD_QKEY,
	};
	if (qp->nr_posted % SIGNAL_EVERY == 0)
		send->wr.wr.send_flags |= IB_SEND_SIGNALED;
	io_count_datagram(conn);
	return &send->wr.wr;
}

static void io_send(struct xcomm_ud_conn *conn)
{
	struct ib_send_wr *first = NULL, **tail = &first;
	bool must_drop = io_would_stall_others(conn);
	struct xcomm_ud_qp *qp = conn->qp;

	do {
		struct xcomm_ud_send *send;

		if (!io_qp_has_room(qp)) {
			if (list_empty(&conn->link))
				list_add_tail(&conn->link, &qp->waiters);
			break;
		}
		send = io_fill(conn);
		if (must_drop)
			continue;
		*tail = io_take_entry(conn, send);
		tail = &(*tail)->next;
	} while (xcomm_ud_session_has_output(&conn->session));

	if (first && xcomm_rdma_post_send(qp->device->rdma, qp->ib, first))
		io_break_qp(qp);
}

static void io_expire(struct xcomm_timer *timer)
{
	struct xcomm_ud_conn *conn = container_of(timer, struct xcomm_ud_conn, timer);

	conn->timer_is_set = false;
	xcomm_ud_session_expire(&conn->session, jiffies);
	xcomm_ud_flush(&conn->base);
}

/* The timer is only ever brought forward, so that a flow need not touch it for each datagram. */
static void io_set_timer(struct xcomm_ud_conn *conn)
{
	unsigned long deadline;

	if (!xcomm_ud_session_deadline(&conn->session, &deadline) ||
	    (conn->timer_is_set && time_before_eq(conn->timer.timer.expires, deadline)))
		return;
	conn->timer_is_set = true;
	xcomm_timer_set_at(&conn->timer, deadline, io_expire);
}

void xcomm_ud_flush(struct xcomm_conn *base)
{
	struct xcomm_ud_conn *conn = to_ud_conn(base);

	if (conn->state != XCOMM_UD_READY)
		return;
	if (xcomm_ud_session_has_output(&conn->session))
		io_send(conn);
	io_set_timer(conn);
}

bool xcomm_ud_conn_meet(struct xcomm_ud_conn *conn, const struct xcomm_ud_end *peer)
{
	unsigned int max_datagram =
		min_t(u32, le16_to_cpu(peer->max_datagram), xcomm_ud_max_datagram(conn));
	u32 qp_num = le32_to_cpu(peer->qp_num);

	/* The first two queue pairs are the fabric's own, and the last stands for multicast. */
	if (max_datagram < XCOMM_UD_LEAST_DATAGRAM || qp_num <= 1 || qp_num >= IB_MULTICAST_QPN)
		return false;
	conn->peer_index = le32_to_cpu(peer->index);
	conn->peer_token = le32_to_cpu(peer->token);
	conn->peer_qp_num = qp_num;
	conn->session.max_payload = max_datagram - sizeof(struct xcomm_ud_header);
	conn->state = XCOMM_UD_READY;
	return true;
}

/* An endpoint's least credit is never refused, and here its user has set nothing aside for that. */
static bool io_user_is_far_over_quota(const struct xcomm_ud_qp *qp)
{
	return xcomm_user_room(qp->user, 0) < -(s64)(totalram_pages() / 8 * PAGE_SIZE);
}

static int io_deliver(struct xcomm_ud_session *session, const void *frames, size_t length)
{
	struct xcomm_ud_conn *conn = container_of(session, struct xcomm_ud_conn, session);
	const struct xcomm_ud_accept *accept = frames;

	if (unlikely(io_user_is_far_over_quota(conn->qp)))
		return -EDQUOT;
	if (likely(conn->state == XCOMM_UD_READY)) {
		conn->base.up->received(&conn->base, frames, length);
	} else {
		if (length != sizeof(*accept) || !xcomm_ud_conn_meet(conn, &accept->end))
			return -EPROTO;
		xcomm_ud_id_request(conn->id, NULL);
		conn->is_established = true;
		conn->base.up->established(&conn->base, accept->answer);
	}
	return conn->state == XCOMM_UD_READY ? 0 : -ECANCELED;
}

static struct xcomm_ud_conn *io_find_conn(struct xcomm_ud_qp *qp, const struct ib_wc *wc,
					  const struct xcomm_ud_header *header)
{
	struct xcomm_ud_conn *conn = xa_load(&qp->conns, le32_to_cpu(header->index));

	if (!conn || conn->token != le32_to_cpu(header->token))
		return NULL;
	if (conn->state == XCOMM_UD_READY)
		return conn->peer_qp_num == wc->src_qp ? conn : NULL;
	return conn->state == XCOMM_UD_CONNECTING ? conn : NULL;
}

static void io_take_datagram(struct xcomm_ud_qp *qp, const struct ib_wc *wc, const void *data,
			     struct list_head *batch)
{
	const struct xcomm_ud_header *header = data + sizeof(struct ib_grh);
	struct xcomm_ud_conn *conn;
	int err;

	if (wc->byte_len < sizeof(struct ib_grh) + sizeof(*header) ||
	    wc->byte_len > qp->buffer_size)
		return;
	conn = io_find_conn(qp, wc, header);
	if (!conn)
		return;

	conn->last_heard = jiffies;
	conn->nr_received += wc->byte_len > sizeof(struct ib_grh) + sizeof(*header);
	io_count_datagram(conn);
	list_move_tail(&conn->link, batch);
	err = xcomm_ud_session_input(&conn->session, header, wc->byte_len - sizeof(struct ib_grh),
				     jiffies, io_deliver);
	if (err)
		io_break_conn(conn, err);
}

static void io_receive(struct xcomm_ud_qp *qp, const struct ib_wc *wc, struct list_head *batch)
{
	struct xcomm_ud_recv *recv = &qp->recvs[(u32)wc->wr_id];
	struct ib_device *ib = qp->device->rdma->ib;

	ib_dma_sync_single_for_cpu(ib, recv->buffer.dma, qp->buffer_size, DMA_FROM_DEVICE);
	io_take_datagram(qp, wc, recv->buffer.data, batch);
	ib_dma_sync_single_for_device(ib, recv->buffer.dma, qp->buffer_size, DMA_FROM_DEVICE);
	recv->wr.next = qp->spent;
	qp->spent = &recv->wr;
	qp->nr_spent++;
}

static void io_repost(struct xcomm_ud_qp *qp)
{
	if (qp->nr_spent < REPOST_BATCH || qp->state != XCOMM_UD_QP_READY)
		return;
	if (ib_post_recv(qp->ib, qp->spent, NULL))
		io_break_qp(qp);
	qp->spent = NULL;
	qp->nr_spent = 0;
}

/* An upcall may close any connection, but only that one's own poller frees it. */
static void io_resume_first(struct list_head *conns)
{
	struct xcomm_ud_conn *conn = list_first_entry(conns, struct xcomm_ud_conn, link);

	list_del_init(&conn->link);
	if (conn->state == XCOMM_UD_STARTING)
		xcomm_poller_activate(&conn->poller);
	if (conn->state == XCOMM_UD_READY && conn->session.is_blocked &&
	    xcomm_ud_session_has_room(&conn->session)) {
		conn->session.is_blocked = false;
		conn->base.up->writable(&conn->base);
	}
	xcomm_ud_flush(&conn->base);
}

static int io_poll_batch(struct xcomm_ud_qp *qp)
{
	LIST_HEAD(batch);
	int nr;

	if (unlikely(qp->state != XCOMM_UD_QP_READY))
		xcomm_ud_qp_advance(qp);
	if (unlikely(qp->state != XCOMM_UD_QP_READY))
		return 0;

	nr = ib_poll_cq(qp->cq, ARRAY_SIZE(qp->wc), qp->wc);
	if (unlikely(nr < 0)) {
		xcomm_ud_qp_fail(qp);
		return 0;
	}
	for (const struct ib_wc *wc = qp->wc; wc < qp->wc + nr; wc++) {
		if (unlikely(wc->status != IB_WC_SUCCESS))
			io_break_qp(qp);
		else if (wc->wr_id & XCOMM_UD_WR_RECV)
			io_receive(qp, wc, &batch);
		else
			qp->nr_completed = wc->wr_id;
	}
	io_repost(qp);

	/* Those that have waited for room go first. */
	while (!list_empty(&qp->waiters) && io_qp_has_room(qp))
		io_resume_first(&qp->waiters);
	while (!list_empty(&batch))
		io_resume_first(&batch);
	return nr;
}

void xcomm_ud_drain(struct xcomm_ud_qp *qp)
{
	int left = XCOMM_UD_SQ_DEPTH + XCOMM_UD_RQ_DEPTH, nr;

	do {
		nr = io_poll_batch(qp);
		left -= nr;
	} while (nr && left > 0);
}

static bool io_poll(struct xcomm_poller *poller)
{
	return io_poll_batch(container_of(poller, struct xcomm_ud_qp, poller));
}

static bool io_arm(struct xcomm_poller *poller)
{
	struct xcomm_ud_qp *qp = container_of(poller, struct xcomm_ud_qp, poller);

	if (qp->state != XCOMM_UD_QP_READY)
		return qp->state != XCOMM_UD_QP_BROKEN;
	return ib_req_notify_cq(qp->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) <= 0;
}

const struct xcomm_poller_ops xcomm_ud_qp_ops = {
	.poll = io_poll,
	.arm = io_arm,
};
