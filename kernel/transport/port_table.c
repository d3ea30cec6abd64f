// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/random.h>
#include <linux/slab.h>
#include <net/ip.h>

#include "transport/filter.h"
#include "transport/port_table.h"
#include "transport/sockaddr.h"

static u32 port_table_hash(struct net *net, const union xcomm_sockaddr *addr)
{
	return net_hash_mix(net) ^ xcomm_sockaddr_port(addr);
}

static bool port_table_covers(const union xcomm_sockaddr *bound, const union xcomm_sockaddr *addr)
{
	if (xcomm_sockaddr_is_any(bound))
		return bound->ss_family == AF_INET6 || addr->ss_family == AF_INET;
	return xcomm_sockaddr_same_host(bound, addr);
}

struct xcomm_table_port *xcomm_port_table_find(struct xcomm_port_table *table, struct net *net,
					       const union xcomm_sockaddr *addr)
{
	struct xcomm_table_port *port;

	lockdep_assert_held(&table->lock);

	hash_for_each_possible(table->ports, port, node, port_table_hash(net, addr)) {
		const union xcomm_sockaddr *bound = &port->base.addr;

		if (net_eq(port->poller.loop->domain->net, net) &&
		    xcomm_sockaddr_port(bound) == xcomm_sockaddr_port(addr) &&
		    (port_table_covers(bound, addr) || port_table_covers(addr, bound)))
			return port;
	}
	return NULL;
}

static int port_table_pick(struct xcomm_port_table *table, struct net *net,
			   union xcomm_sockaddr *addr)
{
	int low, high, count, start;

	inet_get_local_port_range(net, &low, &high);
	count = high - low + 1;
	start = get_random_u32_below(count);

	for (int i = 0; i < count; i++) {
		u16 number = low + (start + i) % count;

		xcomm_sockaddr_set_port(addr, number);
		if (!inet_is_local_reserved_port(net, number) &&
		    !xcomm_port_table_find(table, net, addr))
			return 0;
	}
	return -EADDRINUSE;
}

static int port_table_bind(struct xcomm_table_port *port, struct net *net)
{
	union xcomm_sockaddr *addr = &port->base.addr;
	struct xcomm_port_table *table = port->table;
	int err;

	mutex_lock(&table->lock);
	if (xcomm_sockaddr_port(addr))
		err = xcomm_port_table_find(table, net, addr) ? -EADDRINUSE : 0;
	else
		err = port_table_pick(table, net, addr);
	if (!err)
		hash_add(table->ports, &port->node, port_table_hash(net, addr));
	mutex_unlock(&table->lock);
	return err;
}

void xcomm_port_table_deliver(struct xcomm_table_port *port, struct xcomm_conn_req *conn_req)
{
	xcomm_backlog_add(&port->base, conn_req);
	xcomm_poller_wake(&port->poller);
}

/* One at a time, since the owner may unlisten from the upcall. */
static bool port_table_poll(struct xcomm_poller *poller)
{
	struct xcomm_table_port *port = container_of(poller, struct xcomm_table_port, poller);
	struct xcomm_conn_req *conn_req = xcomm_backlog_take(&port->base);

	if (!conn_req)
		return false;
	/* A client on this host has met the rules as it connected. */
	if (!conn_req->transport->within_host &&
	    xcomm_filter_accept(poller->loop->domain->net, port->params.caller, &conn_req->remote,
				&conn_req->local))
		conn_req->transport->reject(conn_req, 0);
	else
		port->base.on_conn_req(&port->base, conn_req);
	return true;
}

static const struct xcomm_poller_ops port_table_ops = { .poll = port_table_poll };

struct xcomm_port *xcomm_port_table_listen(struct xcomm_port_table *table,
					   const struct xcomm_transport *transport,
					   struct xcomm_loop *loop,
					   const union xcomm_sockaddr *addr,
					   const struct xcomm_params *params)
{
	struct net *net = loop->domain->net;
	struct xcomm_table_port *port;
	int err;

	if (!xcomm_sockaddr_is_any(addr) && !xcomm_sockaddr_is_local(net, addr))
		return ERR_PTR(-EADDRNOTAVAIL);

	port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	if (!port)
		return ERR_PTR(-ENOMEM);

	xcomm_port_init(&port->base, transport, addr);
	port->table = table;
	port->params = *params;
	xcomm_poller_init(&port->poller, loop, &port_table_ops);

	err = port_table_bind(port, net);
	if (err) {
		kfree(port);
		return ERR_PTR(err);
	}
	return &port->base;
}

void xcomm_port_table_unlisten(struct xcomm_port *base)
{
	struct xcomm_table_port *port = container_of(base, struct xcomm_table_port, base);
	struct xcomm_conn_req *conn_req;

	/* Requests wake the poller under this lock, so none does from here on. */
	mutex_lock(&port->table->lock);
	hash_del(&port->node);
	mutex_unlock(&port->table->lock);
	xcomm_poller_remove(&port->poller);

	while ((conn_req = xcomm_backlog_take(base)))
		conn_req->transport->reject(conn_req, 0);
	kfree(port);
}
