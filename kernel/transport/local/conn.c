// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One side's life, from its connection request to the closed upcall, and the frames that pass
 * meanwhile.
 */
#include <linux/slab.h>

#include "transport/local/conn.h"
#include "transport/local/port.h"

/* Few enough that a program keeps up with its receives, and the rest waits in the ring. */
#define XCOMM_LOCAL_FRAMES_PER_POLL 64

void xcomm_local_flush(struct xcomm_conn *base)
{
	struct xcomm_local_conn *conn = to_local_conn(base);

	if (conn->state == XCOMM_LOCAL_OPEN &&
	    xcomm_local_queue_publish(&conn->end->queue, xcomm_local_copy_barrier(conn)))
		xcomm_local_end_notify(conn->peer, XCOMM_LOCAL_WANTS_FRAMES);
}

void *xcomm_local_reserve(struct xcomm_conn *base, size_t length)
{
	struct xcomm_local_conn *conn = to_local_conn(base);
	void *frame = xcomm_local_queue_reserve(&conn->end->queue, length);

	if (frame)
		return frame;

	/* The peer can free only what it sees, and the poller has to be armed for room. */
	xcomm_local_flush(base);
	conn->stalled = true;
	xcomm_poller_activate(&conn->poller);
	return NULL;
}

void xcomm_local_commit(struct xcomm_conn *base, size_t length)
{
	base->frames_sent++;
	xcomm_local_queue_commit(&to_local_conn(base)->end->queue, length);
}

static bool xcomm_local_receive(struct xcomm_local_conn *conn)
{
	struct xcomm_local_queue *queue = &conn->peer->queue;
	u32 limit = xcomm_local_queue_limit(queue);
	unsigned int budget = XCOMM_LOCAL_FRAMES_PER_POLL;

	if (queue->consumed == limit)
		return false;

	do {
		size_t length;
		const void *frame = xcomm_local_queue_peek(queue, &length);

		if (length) {
			conn->base.frames_received++;
			conn->base.up->received(&conn->base, frame, length);
		}
		xcomm_local_queue_consume(queue);
	} while (--budget && queue->consumed != limit && conn->state == XCOMM_LOCAL_OPEN);

	xcomm_local_end_notify(conn->peer, XCOMM_LOCAL_WANTS_ROOM);
	return true;
}

static bool xcomm_local_copy(struct xcomm_local_conn *conn)
{
	struct xcomm_io *done;

	if (kfifo_is_empty(&conn->copies))
		return false;

	done = xcomm_local_copy_advance(conn);
	if (done) {
		/* Frames may have been waiting behind it. */
		xcomm_local_flush(&conn->base);
		conn->base.up->io_done(&conn->base, done);
	}
	return true;
}

static bool xcomm_local_can_resume(struct xcomm_local_conn *conn)
{
	return conn->stalled && xcomm_local_queue_has_room(&conn->end->queue);
}

static void xcomm_local_fail(struct xcomm_local_conn *conn, int err)
{
	conn->state = XCOMM_LOCAL_FAILED;
	conn->base.up->failed(&conn->base, err);
}

static bool xcomm_local_poll_open(struct xcomm_local_conn *conn)
{
	struct xcomm_local_queue *queue = &conn->peer->queue;
	/* Taken before the queue is read, so that no frame of the peer's is left behind. */
	bool peer_closed = xcomm_local_end_status(conn->peer) == XCOMM_LOCAL_END_CLOSED;
	int err = peer_closed ? -ECONNRESET : conn->copy_error;
	bool busy = xcomm_local_receive(conn);

	/* Any upcall may close the connection. */
	if (conn->state != XCOMM_LOCAL_OPEN)
		return true;
	if (err) {
		if (!peer_closed || queue->consumed == xcomm_local_queue_limit(queue))
			xcomm_local_fail(conn, err);
		return true;
	}

	busy |= xcomm_local_copy(conn);
	if (conn->state != XCOMM_LOCAL_OPEN || !xcomm_local_can_resume(conn))
		return busy;

	conn->stalled = false;
	conn->base.up->writable(&conn->base);
	return true;
}

static bool xcomm_local_poll_knocking(struct xcomm_local_conn *conn)
{
	switch (xcomm_local_end_status(conn->peer)) {
	case XCOMM_LOCAL_END_UNANSWERED:
		return false;
	case XCOMM_LOCAL_END_REFUSED:
		conn->base.reject_reason = conn->link->reject_reason;
		xcomm_local_fail(conn, -ECONNREFUSED);
		return true;
	default:
		conn->state = XCOMM_LOCAL_OPEN;
		conn->base.up->established(&conn->base, conn->link->answer);
		return true;
	}
}

static bool xcomm_local_poll(struct xcomm_poller *poller)
{
	struct xcomm_local_conn *conn = container_of(poller, struct xcomm_local_conn, poller);

	switch (conn->state) {
	case XCOMM_LOCAL_KNOCKING:
		return xcomm_local_poll_knocking(conn);
	case XCOMM_LOCAL_OPEN:
		return xcomm_local_poll_open(conn);
	case XCOMM_LOCAL_FAILED:
		return false;
	case XCOMM_LOCAL_CLOSED:
		break;
	}

	xcomm_poller_remove(poller);
	conn->base.up->closed(&conn->base);
	xcomm_local_link_put(conn->link);
	kfree(conn);
	return true;
}

/* A change of the peer's status wakes the poller whether it is armed or not. */
static bool xcomm_local_arm(struct xcomm_poller *poller)
{
	struct xcomm_local_conn *conn = container_of(poller, struct xcomm_local_conn, poller);
	struct xcomm_local_queue *queue = &conn->peer->queue;
	unsigned int room = conn->stalled ? XCOMM_LOCAL_WANTS_ROOM : 0;

	if (conn->state != XCOMM_LOCAL_OPEN)
		return conn->state != XCOMM_LOCAL_CLOSED;
	if (!kfifo_is_empty(&conn->copies) ||
	    xcomm_local_end_status(conn->peer) == XCOMM_LOCAL_END_CLOSED)
		return false;

	xcomm_local_end_arm(conn->end, XCOMM_LOCAL_WANTS_FRAMES | room);
	return queue->consumed == xcomm_local_queue_limit(queue) && !xcomm_local_can_resume(conn);
}

static const struct xcomm_poller_ops xcomm_local_conn_ops = {
	.poll = xcomm_local_poll,
	.arm = xcomm_local_arm,
	.arms_cheaply = true,
};

/* Each side pays for the ring that it sends on, and the link frees both. */
static struct xcomm_local_conn *xcomm_local_conn_open(struct xcomm_loop *loop,
						      struct xcomm_local_link *link, bool client)
{
	struct xcomm_local_end *end = client ? &link->client : &link->server;
	struct xcomm_local_conn *conn;

	if (xcomm_local_queue_init(&end->queue))
		return NULL;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);
	if (!conn)
		return NULL;

	conn->base.transport = &xcomm_local_transport;
	conn->base.local = client ? link->conn_req.remote : link->conn_req.local;
	conn->base.remote = client ? link->conn_req.local : link->conn_req.remote;
	conn->base.dma_limits.max_pages = XCOMM_PAGES_MAX;
	conn->state = client ? XCOMM_LOCAL_KNOCKING : XCOMM_LOCAL_OPEN;
	conn->link = link;
	conn->end = end;
	conn->peer = client ? &link->server : &link->client;
	conn->base.peer = &conn->peer->caller;
	conn->base.shm = &link->shm;
	conn->base.side = client;
	INIT_KFIFO(conn->copies);

	xcomm_poller_init(&conn->poller, loop, &xcomm_local_conn_ops);
	xcomm_poller_activate(&conn->poller);
	xcomm_local_end_open(end, conn->peer, &conn->poller);
	return conn;
}

/* The link is open before it is delivered, since the answer may come at once. */
static struct xcomm_conn *xcomm_local_conn_req(struct xcomm_loop *loop,
					       struct xcomm_local_link *link)
{
	struct xcomm_local_conn *conn = xcomm_local_conn_open(loop, link, true);
	int err;

	if (!conn)
		return ERR_PTR(-ENOMEM);

	err = xcomm_local_port_deliver(loop->domain->net, link);
	if (err) {
		xcomm_poller_remove(&conn->poller);
		kfree(conn);
		return ERR_PTR(err);
	}
	return &conn->base;
}

struct xcomm_conn *xcomm_local_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				       const u8 *greeting, const struct xcomm_params *params)
{
	struct xcomm_local_link *link = xcomm_local_link_alloc();
	struct net *net = loop->domain->net;
	struct xcomm_conn *conn;
	int err;

	if (!link)
		return ERR_PTR(-ENOMEM);

	memcpy(link->conn_req.greeting, greeting, XCOMM_GREETING_SIZE);
	xcomm_caller_copy(&link->client.caller, params->caller);
	err = xcomm_local_conn_req_address(net, params->source, addr, &link->conn_req);
	err = err ?: xcomm_local_port_admit(net, link);
	err = err   ?:
		      xcomm_client_port_get(&link->client_port, net, &link->conn_req.remote, addr,
					    1);
	conn = err ? ERR_PTR(err) : xcomm_local_conn_req(loop, link);
	if (IS_ERR(conn))
		xcomm_local_link_put(link);
	return conn;
}

struct xcomm_conn *xcomm_local_accept(struct xcomm_loop *loop, struct xcomm_conn_req *conn_req,
				      const u8 *answer, const struct xcomm_params *params)
{
	struct xcomm_local_link *link = container_of(conn_req, struct xcomm_local_link, conn_req);
	struct xcomm_local_conn *conn;

	if (xcomm_local_end_status(&link->client) == XCOMM_LOCAL_END_CLOSED) {
		xcomm_local_reject(conn_req, 0);
		return ERR_PTR(-ECONNRESET);
	}

	memcpy(link->answer, answer, sizeof(link->answer));
	conn = xcomm_local_conn_open(loop, link, false);
	if (!conn) {
		xcomm_local_reject(conn_req, 0);
		return ERR_PTR(-ENOMEM);
	}
	return &conn->base;
}

void xcomm_local_close(struct xcomm_conn *base)
{
	struct xcomm_local_conn *conn = to_local_conn(base);

	xcomm_local_end_close(conn->end, conn->peer);
	conn->state = XCOMM_LOCAL_CLOSED;
	xcomm_poller_activate(&conn->poller);
}
