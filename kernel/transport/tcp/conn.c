// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A connection's life, from its socket to the closed upcall. */
#include <linux/slab.h>

#include "transport/tcp/conn.h"

static void xcomm_tcp_conn_free(struct xcomm_tcp_conn *conn)
{
	kvfree(conn->rx.buffer);
	kvfree(conn->tx.buffer);
	kfree(conn);
}

static struct xcomm_tcp_conn *xcomm_tcp_conn_alloc(void)
{
	struct xcomm_tcp_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);

	if (!conn)
		return NULL;

	conn->tx.buffer = kvmalloc(XCOMM_TCP_TX_SIZE, GFP_KERNEL_ACCOUNT);
	conn->rx.buffer = kvmalloc(XCOMM_TCP_RX_SIZE, GFP_KERNEL_ACCOUNT);
	if (!conn->tx.buffer || !conn->rx.buffer) {
		xcomm_tcp_conn_free(conn);
		return NULL;
	}

	INIT_LIST_HEAD(&conn->tx.writes);
	INIT_LIST_HEAD(&conn->tx.written);
	spin_lock_init(&conn->tx.written_lock);
	conn->base.transport = &xcomm_tcp_transport;
	conn->base.dma_limits.max_pages = XCOMM_PAGES_MAX;
	conn->base.keeps_page_refs = true;
	return conn;
}

/* Sockets have more errors than the failed upcall does. */
static int xcomm_tcp_connect_error(int err)
{
	switch (err) {
	case -ECONNREFUSED:
	case -ECONNRESET:
	case -EPIPE:
		return -ECONNREFUSED;
	case -EAFNOSUPPORT:
		return -ENODEV;
	case -ENOBUFS:
	case -ENOMEM:
		return -ENOMEM;
	case -EACCES:
	case -EPERM:
		return -EPERM;
	case -ETIMEDOUT:
	case -EADDRNOTAVAIL:
		return err;
	default:
		return -EHOSTUNREACH;
	}
}

static int xcomm_tcp_stream_error(int err)
{
	switch (err) {
	case -ENOMEM:
	case -EPROTO:
	case -ETIMEDOUT:
		return err;
	case -EBADMSG:
	case -EMSGSIZE:
	case -EINVAL:
	case -EIO:
		/* What TLS makes of a record that was tampered with. */
		return -EPROTO;
	case -EHOSTUNREACH:
	case -ENETUNREACH:
		/* What TCP reports for a timeout, if ICMP has given it a hint. */
		return -ETIMEDOUT;
	default:
		return -ECONNRESET;
	}
}

static void xcomm_tcp_conn_fail(struct xcomm_tcp_conn *conn, int err)
{
	if (conn->state == XCOMM_TCP_KNOCKING)
		err = xcomm_tcp_connect_error(err);
	else
		err = xcomm_tcp_stream_error(err);

	conn->state = XCOMM_TCP_FAILED;
	conn->base.up->failed(&conn->base, err);
}

/* A failed send ends the connection only once there is nothing left to receive. */
static bool xcomm_tcp_conn_progress(struct xcomm_tcp_conn *conn)
{
	__poll_t events = xcomm_tcp_socket_events(conn->sock);
	int err = -EAGAIN;

	if (conn->tx.error || events & (EPOLLIN | EPOLLERR | EPOLLHUP))
		err = xcomm_tcp_receive(conn);
	if (!xcomm_tcp_is_live(conn))
		return true;

	/* TLS reports a reset ahead of the records that came before it. */
	if (conn->is_encrypted && (err == -ECONNRESET || err == -EPIPE) && !conn->was_reset) {
		conn->was_reset = true;
		conn->tx.error = conn->tx.error ?: err;
		return true;
	}
	/* A socket reports its error once, and to the other direction seems merely closed. */
	if (conn->tx.error && (err == -EAGAIN || err == -ECONNRESET))
		err = conn->tx.error;
	if (err && err != -EAGAIN) {
		xcomm_tcp_conn_fail(conn, err);
		return true;
	}
	return xcomm_tcp_send_poll(conn, events) || !err;
}

static bool xcomm_tcp_conn_poll(struct xcomm_poller *poller)
{
	struct xcomm_tcp_conn *conn = container_of(poller, struct xcomm_tcp_conn, watch.poller);

	if (conn->state != XCOMM_TCP_CLOSED)
		return xcomm_tcp_is_live(conn) && xcomm_tcp_conn_progress(conn);
	if (!xcomm_tcp_send_drain(conn))
		return false;

	xcomm_poller_remove(poller);
	conn->base.up->closed(&conn->base);
	xcomm_tcp_conn_free(conn);
	return true;
}

static const struct xcomm_poller_ops xcomm_tcp_conn_ops = {
	.poll = xcomm_tcp_conn_poll,
};

struct xcomm_conn *xcomm_tcp_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				     const u8 *greeting, const struct xcomm_params *params)
{
	struct xcomm_tcp_conn *conn;
	struct xcomm_tcp_hello hello;
	struct socket *sock;

	sock = xcomm_tcp_socket_connect(loop->domain, addr, params);
	if (IS_ERR(sock))
		return ERR_PTR(xcomm_tcp_connect_error(PTR_ERR(sock)));

	conn = xcomm_tcp_conn_alloc();
	if (!conn) {
		xcomm_tcp_socket_abort(sock);
		return ERR_PTR(-ENOMEM);
	}
	xcomm_tcp_socket_set_class(sock, params->traffic_class);
	conn->state = XCOMM_TCP_KNOCKING;
	conn->sock = sock;
	conn->base.remote = *addr;
	xcomm_tcp_socket_local(sock, &conn->base.local);
	xcomm_tcp_watch_start(&conn->watch, sock, loop, &xcomm_tcp_conn_ops);

	memcpy(hello.magic, XCOMM_TCP_HELLO_MAGIC, sizeof(hello.magic));
	memcpy(hello.greeting, greeting, sizeof(hello.greeting));
	xcomm_tcp_send_handshake(conn, &hello, sizeof(hello));
	return &conn->base;
}

/* Make a connection of a connection request's socket, which is used up even if that fails. */
struct xcomm_conn *xcomm_tcp_adopt(struct xcomm_loop *loop, struct socket *sock,
				   const struct xcomm_conn_req *conn_req, const u8 *answer)
{
	struct xcomm_tcp_conn *conn = xcomm_tcp_conn_alloc();
	struct xcomm_tcp_answer reply = {};

	if (!conn) {
		xcomm_tcp_socket_abort(sock);
		return ERR_PTR(-ENOMEM);
	}
	conn->state = XCOMM_TCP_OPEN;
	conn->sock = sock;
	conn->base.local = conn_req->local;
	conn->base.remote = conn_req->remote;
	xcomm_tcp_watch_start(&conn->watch, sock, loop, &xcomm_tcp_conn_ops);

	memcpy(reply.magic, XCOMM_TCP_ANSWER_MAGIC, sizeof(reply.magic));
	memcpy(reply.answer, answer, sizeof(reply.answer));
	xcomm_tcp_send_handshake(conn, &reply, sizeof(reply));
	return &conn->base;
}

/* The buffers stay until the next poll, as this may be called from the received upcall. */
void xcomm_tcp_close(struct xcomm_conn *base)
{
	struct xcomm_tcp_conn *conn = to_tcp_conn(base);

	xcomm_tcp_watch_stop(&conn->watch, conn->sock);
	xcomm_tcp_socket_abort(conn->sock);
	xcomm_tcp_send_stop(conn);
	conn->sock = NULL;
	conn->state = XCOMM_TCP_CLOSED;
	xcomm_poller_activate(&conn->watch.poller);
}
