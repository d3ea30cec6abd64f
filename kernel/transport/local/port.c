// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The table of ports, which follows TCP's rules in a space of its own, and their connection
 * requests.
 */
#include <linux/hashtable.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <net/ip.h>

#include "transport/filter.h"
#include "transport/local/port.h"
#include "transport/sockaddr.h"

struct xcomm_local_port {
	/* Fixed while the port is in the table. */
	struct xcomm_port base;
	struct net *net;
	const struct xcomm_caller *caller;
	struct xcomm_poller poller;

	/* Guarded by xcomm_local_ports_lock. */
	struct hlist_node node;
};

/* Taken under any engine lock. Nothing is allocated under it, and no upcall is made. */
static DEFINE_MUTEX(xcomm_local_ports_lock);
static DEFINE_HASHTABLE(xcomm_local_ports, 8);

static u32 xcomm_local_port_hash(struct net *net, const struct sockaddr_storage *addr)
{
	return net_hash_mix(net) ^ xcomm_sockaddr_port(addr);
}

static bool xcomm_local_covers(const struct sockaddr_storage *bound,
			       const struct sockaddr_storage *addr)
{
	if (xcomm_sockaddr_is_any(bound))
		return bound->ss_family == AF_INET6 || addr->ss_family == AF_INET;
	return xcomm_sockaddr_same_host(bound, addr);
}

/* A port that overlaps @addr. There is one at most, unless @addr is a wildcard. */
static struct xcomm_local_port *xcomm_local_port_find(struct net *net,
						      const struct sockaddr_storage *addr)
{
	struct xcomm_local_port *port;

	lockdep_assert_held(&xcomm_local_ports_lock);

	hash_for_each_possible(xcomm_local_ports, port, node, xcomm_local_port_hash(net, addr)) {
		const struct sockaddr_storage *bound = &port->base.addr;

		if (net_eq(port->net, net) &&
		    xcomm_sockaddr_port(bound) == xcomm_sockaddr_port(addr) &&
		    (xcomm_local_covers(bound, addr) || xcomm_local_covers(addr, bound)))
			return port;
	}
	return NULL;
}

static int xcomm_local_port_pick(struct net *net, struct sockaddr_storage *addr)
{
	int low, high, count, start;

	inet_get_local_port_range(net, &low, &high);
	count = high - low + 1;
	start = get_random_u32_below(count);

	for (int i = 0; i < count; i++) {
		u16 number = low + (start + i) % count;

		xcomm_sockaddr_set_port(addr, number);
		if (!inet_is_local_reserved_port(net, number) && !xcomm_local_port_find(net, addr))
			return 0;
	}
	return -EADDRINUSE;
}

static int xcomm_local_port_bind(struct xcomm_local_port *port)
{
	struct sockaddr_storage *addr = &port->base.addr;
	int err;

	mutex_lock(&xcomm_local_ports_lock);
	if (xcomm_sockaddr_port(addr))
		err = xcomm_local_port_find(port->net, addr) ? -EADDRINUSE : 0;
	else
		err = xcomm_local_port_pick(port->net, addr);
	if (!err)
		hash_add(xcomm_local_ports, &port->node, xcomm_local_port_hash(port->net, addr));
	mutex_unlock(&xcomm_local_ports_lock);
	return err;
}

static bool xcomm_local_port_poll(struct xcomm_poller *poller)
{
	struct xcomm_local_port *port = container_of(poller, struct xcomm_local_port, poller);
	struct xcomm_conn_req *conn_req = xcomm_backlog_take(&port->base);

	if (conn_req)
		port->base.on_conn_req(&port->base, conn_req);
	return conn_req;
}

static const struct xcomm_poller_ops xcomm_local_port_ops = {
	.poll = xcomm_local_port_poll,
};

struct xcomm_port *xcomm_local_listen(struct xcomm_loop *loop, const struct sockaddr_storage *addr,
				      const struct xcomm_params *params)
{
	struct net *net = loop->domain->net;
	struct xcomm_local_port *port;
	int err;

	if (!xcomm_sockaddr_is_any(addr) && !xcomm_sockaddr_is_local(net, addr))
		return ERR_PTR(-EADDRNOTAVAIL);

	port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	if (!port)
		return ERR_PTR(-ENOMEM);

	xcomm_port_init(&port->base, &xcomm_local_transport, addr);
	port->net = net;
	port->caller = params->caller;
	xcomm_poller_init(&port->poller, loop, &xcomm_local_port_ops);

	err = xcomm_local_port_bind(port);
	if (err) {
		kfree(port);
		return ERR_PTR(err);
	}
	return &port->base;
}

void xcomm_local_unlisten(struct xcomm_port *base)
{
	struct xcomm_local_port *port = container_of(base, struct xcomm_local_port, base);
	struct xcomm_conn_req *conn_req;

	/* Clients wake the poller under this lock, so none does from here on. */
	mutex_lock(&xcomm_local_ports_lock);
	hash_del(&port->node);
	mutex_unlock(&xcomm_local_ports_lock);
	xcomm_poller_remove(&port->poller);

	while ((conn_req = xcomm_backlog_take(base)))
		xcomm_local_reject(conn_req, 0);
	kfree(port);
}

/* As TCP would. Without a @source, the client has the address that it calls. */
int xcomm_local_conn_req_address(struct net *net, const struct sockaddr_storage *source,
				 const struct sockaddr_storage *to, struct xcomm_conn_req *conn_req)
{
	if (!xcomm_sockaddr_is_local(net, to))
		return -ENODEV;

	conn_req->local = *to;
	conn_req->remote = source ? *source : *to;
	return 0;
}

/* Find out who listens, and whether the host's rules let the two talk. */
int xcomm_local_port_admit(struct net *net, struct xcomm_local_link *link)
{
	struct xcomm_local_port *port;

	mutex_lock(&xcomm_local_ports_lock);
	port = xcomm_local_port_find(net, &link->conn_req.local);
	if (port)
		xcomm_caller_copy(&link->server.caller, port->caller);
	mutex_unlock(&xcomm_local_ports_lock);

	return xcomm_filter_connect(net, &link->client.caller, port ? &link->server.caller : NULL,
				    &link->conn_req.remote, &link->conn_req.local);
}

/*
 * Queue @link's connection request, with a reference of its own, on the port that it is
 * addressed to.
 */
int xcomm_local_port_deliver(struct net *net, struct xcomm_local_link *link)
{
	struct xcomm_local_port *port;
	int err = 0;

	mutex_lock(&xcomm_local_ports_lock);
	port = xcomm_local_port_find(net, &link->conn_req.local);
	if (!port) {
		err = -ECONNREFUSED;
	} else if (xcomm_backlog_is_full(&port->base) ||
		   memcmp(port->caller, &link->server.caller, sizeof(*port->caller))) {
		/* In the second case, the port has changed hands since it admitted the client. */
		err = -EBUSY;
	} else {
		kref_get(&link->ref);
		xcomm_backlog_add(&port->base, &link->conn_req);
		xcomm_poller_wake(&port->poller);
	}
	mutex_unlock(&xcomm_local_ports_lock);
	return err;
}
