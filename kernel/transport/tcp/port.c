// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A listening socket, and the clients that have yet to say hello on it. */
#include <linux/slab.h>
#include <linux/timer.h>

#include "transport/sockaddr.h"
#include "transport/tcp/conn.h"
#include "transport/tcp/port.h"

/* Nothing tells when memory is to be had again, so a failed accept is repeated after this. */
#define XCOMM_TCP_ACCEPT_BACKOFF (HZ / 10)

/* All guarded by the loop's engine lock. */
struct xcomm_tcp_port {
	struct xcomm_port base;
	const struct xcomm_caller *caller;
	struct socket *sock;
	struct xcomm_tcp_watch watch;
	struct timer_list timer; /* only wakes the poller */
};

/* Guarded by the port's engine lock until it is handed up, and then its holder's alone. */
struct xcomm_tcp_conn_req {
	struct xcomm_conn_req base;
	struct socket *sock;

	/* In use until the hello is whole. */
	struct xcomm_tcp_port *port;
	struct xcomm_tcp_watch watch;
	unsigned long deadline;
	struct xcomm_tcp_hello hello;
	unsigned int hello_length;
};

static void xcomm_tcp_conn_req_detach(struct xcomm_tcp_conn_req *conn_req)
{
	xcomm_tcp_watch_stop(&conn_req->watch, conn_req->sock);
	xcomm_poller_remove(&conn_req->watch.poller);
	xcomm_backlog_del(&conn_req->port->base, &conn_req->base);
}

static void xcomm_tcp_conn_req_drop(struct xcomm_tcp_conn_req *conn_req)
{
	xcomm_tcp_conn_req_detach(conn_req);
	xcomm_tcp_socket_abort(conn_req->sock);
	kfree(conn_req);
}

/* If this fails, the client sees only the close, and is refused without a reason. */
static void xcomm_tcp_conn_req_refuse(struct xcomm_tcp_conn_req *conn_req, u8 reason)
{
	struct xcomm_tcp_answer answer = { .reject_reason = reason };

	memcpy(answer.magic, XCOMM_TCP_ANSWER_MAGIC, sizeof(answer.magic));
	xcomm_tcp_socket_send(conn_req->sock, &answer, sizeof(answer), false);
}

/* Its hello may only have been lost or delayed. */
static void xcomm_tcp_conn_req_evict(struct xcomm_tcp_conn_req *conn_req)
{
	xcomm_tcp_conn_req_refuse(conn_req, XCOMM_REJECT_BUSY);
	xcomm_tcp_conn_req_drop(conn_req);
}

static int xcomm_tcp_conn_req_read(struct xcomm_tcp_conn_req *conn_req)
{
	int got = xcomm_tcp_socket_recv(conn_req->sock,
					(u8 *)&conn_req->hello + conn_req->hello_length,
					sizeof(conn_req->hello) - conn_req->hello_length);

	if (got < 0)
		return got;

	conn_req->hello_length += got;
	if (!xcomm_tcp_magic_fits(&conn_req->hello, conn_req->hello_length, XCOMM_TCP_HELLO_MAGIC))
		return -EPROTO;
	return 0;
}

static bool xcomm_tcp_conn_req_poll(struct xcomm_poller *poller)
{
	struct xcomm_tcp_conn_req *conn_req =
		container_of(poller, struct xcomm_tcp_conn_req, watch.poller);
	struct xcomm_port *port = &conn_req->port->base;
	int err = xcomm_tcp_conn_req_read(conn_req);

	if (err == -EAGAIN)
		return false;

	if (err) {
		xcomm_tcp_conn_req_drop(conn_req);
	} else if (conn_req->hello_length == sizeof(conn_req->hello)) {
		memcpy(conn_req->base.greeting, conn_req->hello.greeting, XCOMM_GREETING_SIZE);
		xcomm_tcp_conn_req_detach(conn_req);
		port->on_conn_req(port, &conn_req->base);
	}
	return true;
}

static const struct xcomm_poller_ops xcomm_tcp_conn_req_ops = {
	.poll = xcomm_tcp_conn_req_poll,
};

static struct xcomm_tcp_conn_req *xcomm_tcp_port_oldest(struct xcomm_tcp_port *port)
{
	struct xcomm_conn_req *base = xcomm_backlog_oldest(&port->base);

	return base ? container_of(base, struct xcomm_tcp_conn_req, base) : NULL;
}

static void xcomm_tcp_port_admit(struct xcomm_tcp_port *port, struct socket *sock)
{
	struct xcomm_tcp_conn_req *conn_req = kzalloc(sizeof(*conn_req), GFP_KERNEL_ACCOUNT);

	if (!conn_req || xcomm_tcp_socket_local(sock, &conn_req->base.local) ||
	    xcomm_tcp_socket_remote(sock, &conn_req->base.remote)) {
		xcomm_tcp_socket_abort(sock);
		kfree(conn_req);
		return;
	}

	/* A real client speaks at once, so the one that has waited longest is the least likely. */
	if (xcomm_backlog_is_full(&port->base))
		xcomm_tcp_conn_req_evict(xcomm_tcp_port_oldest(port));

	conn_req->base.transport = &xcomm_tcp_transport;
	conn_req->sock = sock;
	conn_req->port = port;
	conn_req->deadline = jiffies + XCOMM_CONN_REQ_TIMEOUT;
	xcomm_backlog_add(&port->base, &conn_req->base);
	xcomm_tcp_watch_start(&conn_req->watch, sock, port->watch.poller.loop,
			      &xcomm_tcp_conn_req_ops);
}

static bool xcomm_tcp_port_accept(struct xcomm_tcp_port *port)
{
	struct socket *sock;

	if (!(xcomm_tcp_socket_events(port->sock) & EPOLLIN))
		return false;

	sock = xcomm_socket_accept(port->sock, port->caller);
	if (IS_ERR(sock)) {
		timer_reduce(&port->timer, jiffies + XCOMM_TCP_ACCEPT_BACKOFF);
		return false;
	}
	xcomm_tcp_port_admit(port, sock);
	return true;
}

static bool xcomm_tcp_port_expire(struct xcomm_tcp_port *port)
{
	struct xcomm_tcp_conn_req *conn_req = xcomm_tcp_port_oldest(port);

	if (!conn_req)
		return false;

	if (time_before(jiffies, conn_req->deadline)) {
		timer_reduce(&port->timer, conn_req->deadline);
		return false;
	}
	xcomm_tcp_conn_req_evict(conn_req);
	return true;
}

static bool xcomm_tcp_port_poll(struct xcomm_poller *poller)
{
	struct xcomm_tcp_port *port = container_of(poller, struct xcomm_tcp_port, watch.poller);
	bool accepted = xcomm_tcp_port_accept(port);

	return xcomm_tcp_port_expire(port) || accepted;
}

static const struct xcomm_poller_ops xcomm_tcp_port_ops = {
	.poll = xcomm_tcp_port_poll,
};

static void xcomm_tcp_port_timeout(struct timer_list *timer)
{
	xcomm_poller_wake(&container_of(timer, struct xcomm_tcp_port, timer)->watch.poller);
}

static struct socket *xcomm_tcp_port_bind(struct net *net, const union xcomm_sockaddr *addr,
					  const struct xcomm_params *params)
{
	struct socket *sock = xcomm_tcp_socket_listen(net, addr, params);
	union xcomm_sockaddr any = { .ss_family = AF_INET };

	if (sock != ERR_PTR(-EAFNOSUPPORT))
		return sock;
	if (!xcomm_sockaddr_is_any(addr))
		return ERR_PTR(-ENODEV);

	/* On a host without IPv6, "::" still covers IPv4. */
	xcomm_sockaddr_set_port(&any, xcomm_sockaddr_port(addr));
	return xcomm_tcp_socket_listen(net, &any, params);
}

struct xcomm_port *xcomm_tcp_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				    const struct xcomm_params *params)
{
	struct socket *sock = xcomm_tcp_port_bind(loop->domain->net, addr, params);
	struct xcomm_tcp_port *port;

	if (IS_ERR(sock))
		return ERR_CAST(sock);

	port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	if (!port) {
		xcomm_socket_release(sock);
		return ERR_PTR(-ENOMEM);
	}
	xcomm_port_init(&port->base, &xcomm_tcp_transport, addr);
	port->base.holds_tcp_port = true;
	xcomm_tcp_socket_local(sock, &port->base.addr);
	port->caller = params->caller;
	port->sock = sock;
	timer_setup(&port->timer, xcomm_tcp_port_timeout, 0);
	xcomm_tcp_watch_start(&port->watch, sock, loop, &xcomm_tcp_port_ops);
	return &port->base;
}

void xcomm_tcp_unlisten(struct xcomm_port *base)
{
	struct xcomm_tcp_port *port = container_of(base, struct xcomm_tcp_port, base);

	timer_shutdown_sync(&port->timer);
	xcomm_tcp_watch_stop(&port->watch, port->sock);
	xcomm_poller_remove(&port->watch.poller);
	xcomm_socket_release(port->sock);

	while (xcomm_backlog_oldest(base))
		xcomm_tcp_conn_req_drop(xcomm_tcp_port_oldest(port));
	kfree(port);
}

struct xcomm_conn *xcomm_tcp_accept(struct xcomm_loop *loop, struct xcomm_conn_req *base,
				    const u8 *answer, const struct xcomm_params *params)
{
	struct xcomm_tcp_conn_req *conn_req = container_of(base, struct xcomm_tcp_conn_req, base);
	struct xcomm_conn *conn = ERR_PTR(-ECONNRESET);

	xcomm_tcp_socket_set_class(conn_req->sock, params->traffic_class);
	if (xcomm_tcp_socket_events(conn_req->sock) & EPOLLRDHUP ||
	    xcomm_tcp_socket_charge(conn_req->sock, loop->domain))
		xcomm_tcp_socket_abort(conn_req->sock);
	else
		conn = xcomm_tcp_adopt(loop, conn_req->sock, base, answer);
	kfree(conn_req);
	return conn;
}

int xcomm_tcp_prepare_encryption(struct xcomm_conn_req *base)
{
	return xcomm_tls_attach(container_of(base, struct xcomm_tcp_conn_req, base)->sock);
}

void xcomm_tcp_reject(struct xcomm_conn_req *base, u8 reason)
{
	struct xcomm_tcp_conn_req *conn_req = container_of(base, struct xcomm_tcp_conn_req, base);

	xcomm_tcp_conn_req_refuse(conn_req, reason);

	/* Not a reset, so that a lost answer is sent again. The client's reset ends the orphan. */
	xcomm_socket_release(conn_req->sock);
	kfree(conn_req);
}
