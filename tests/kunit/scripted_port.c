// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The scripted transport's ports and knocks. Only an address's port number counts. */
#include "progress.h"
#include "scripted_internal.h"

#define FIRST_PORT 10000

struct scripted_port {
	struct xcomm_port base;
	struct xcomm_poller source; /* a raw port's has no loop */
	struct list_head link;
	struct list_head knocks; /* scripted_link.port_link */
};

static LIST_HEAD(ports);

static struct scripted_port *find_port(u8 id, const union xcomm_sockaddr *addr)
{
	struct scripted_port *port;

	list_for_each_entry(port, &ports, link)
		if (port->base.transport->id == id &&
		    *port_number(&port->base.addr) == *port_number(addr))
			return port;
	return NULL;
}

bool scripted_has_ports(void)
{
	return !list_empty(&ports);
}

void scripted_knock_refuse(struct scripted_link *link, u8 reason)
{
	link->server.state = END_GONE;
	if (!link->client.error) {
		link->client.conn.reject_reason = reason;
		link->client.error = -ECONNREFUSED;
	}
	scripted_end_wake(&link->client);
}

void scripted_knock_accept(struct scripted_link *link)
{
	link->server.state = END_OPEN;
	link->accepted = true;
	scripted_end_wake(&link->client);
}

static struct scripted_link *take_knock(struct scripted_port *port)
{
	struct scripted_link *link, *next;

	list_for_each_entry_safe(link, next, &port->knocks, port_link) {
		list_del(&link->port_link);
		if (!scripted_packet_is_lost(link))
			return link;
		scripted_knock_refuse(link, 0);
	}
	return NULL;
}

struct scripted_link *scripted_raw_knock_take(void)
{
	struct scripted_port *port;

	list_for_each_entry(port, &ports, link)
		if (!port->source.loop && !list_empty(&port->knocks))
			return take_knock(port);
	return NULL;
}

static bool port_poll(struct xcomm_poller *source)
{
	struct scripted_port *port = container_of(source, struct scripted_port, source);
	struct scripted_link *link;

	mutex_lock(&scripted_lock);
	link = take_knock(port);
	mutex_unlock(&scripted_lock);

	if (link)
		port->base.on_conn_req(&port->base, &link->conn_req);
	return link;
}

struct xcomm_port *scripted_port_open(u8 id, struct xcomm_loop *loop,
				      const union xcomm_sockaddr *addr)
{
	static const struct xcomm_poller_ops ops = { .poll = port_poll };
	struct scripted_port *port = kzalloc(sizeof(*port), SCRIPTED_GFP);
	__be16 *number = port_number(&port->base.addr);

	port->base.transport = &scripted_stage(id)->transport;
	port->base.addr = *addr;
	for (u16 pick = FIRST_PORT; !*number || find_port(id, &port->base.addr); pick++)
		*number = htons(pick);

	xcomm_poller_init(&port->source, loop, &ops);
	INIT_LIST_HEAD(&port->knocks);
	list_add(&port->link, &ports);
	return &port->base;
}

struct xcomm_port *scripted_listen(u8 id, struct xcomm_loop *loop, const union xcomm_sockaddr *addr)
{
	struct xcomm_port *port;

	mutex_lock(&scripted_lock);
	if (scripted_call_fails(scripted_stage(id), SCRIPTED_LISTEN))
		port = ERR_PTR(-ENOMEM);
	else if (find_port(id, addr))
		port = ERR_PTR(-EADDRINUSE);
	else
		port = scripted_port_open(id, loop, addr);
	mutex_unlock(&scripted_lock);
	return port;
}

static void port_free(struct scripted_port *port)
{
	struct scripted_link *link;

	list_for_each_entry(link, &port->knocks, port_link)
		scripted_knock_refuse(link, 0);
	list_del(&port->link);
	kfree(port);
}

void scripted_unlisten(struct xcomm_port *base)
{
	struct scripted_port *port = container_of(base, struct scripted_port, base);

	mutex_lock(&scripted_lock);
	xcomm_poller_remove(&port->source);
	port_free(port);
	mutex_unlock(&scripted_lock);
}

void scripted_raw_ports_close(void)
{
	struct scripted_port *port, *next;

	list_for_each_entry_safe(port, next, &ports, link)
		if (!port->source.loop)
			port_free(port);
}

struct scripted_link *scripted_knock(u8 id, const union xcomm_sockaddr *addr, const void *greeting)
{
	struct scripted_link *link = scripted_link_alloc(scripted_stage(id), addr, greeting);
	struct scripted_port *port = find_port(id, addr);

	if (link->stage->script.silent) {
		link->server.state = END_GONE;
	} else if (!port) {
		scripted_knock_refuse(link, 0);
	} else {
		list_add_tail(&link->port_link, &port->knocks);
		if (port->source.loop)
			xcomm_poller_wake(&port->source);
		else
			progress_note();
	}
	return link;
}

struct xcomm_conn *scripted_connect(u8 id, struct xcomm_loop *loop,
				    const union xcomm_sockaddr *addr, const u8 *greeting)
{
	struct xcomm_conn *conn = ERR_PTR(-ENODEV);

	mutex_lock(&scripted_lock);
	if (!scripted_call_fails(scripted_stage(id), SCRIPTED_CONNECT)) {
		struct scripted_end *end = &scripted_knock(id, addr, greeting)->client;

		scripted_end_attach(end, loop);
		scripted_end_wake(end);
		conn = &end->conn;
	}
	mutex_unlock(&scripted_lock);
	return conn;
}

static bool is_unanswered(struct scripted_link *link)
{
	return scripted_require(link->server.state == END_UNANSWERED, "a knock was used twice");
}

static struct xcomm_conn *accept_link(struct xcomm_loop *loop, struct scripted_link *link)
{
	if (!is_unanswered(link))
		return ERR_PTR(-ECONNRESET);
	if (link->server.error || scripted_call_fails(link->stage, SCRIPTED_ACCEPT)) {
		scripted_knock_refuse(link, 0);
		return ERR_PTR(link->server.error ?: -ENOMEM);
	}
	scripted_end_attach(&link->server, loop);
	scripted_knock_accept(link);
	return &link->server.conn;
}

struct xcomm_conn *scripted_accept(struct xcomm_loop *loop, struct xcomm_conn_req *conn_req,
				   const u8 *answer, const struct xcomm_params *params)
{
	struct scripted_link *link = container_of(conn_req, struct scripted_link, conn_req);
	struct xcomm_conn *conn;

	mutex_lock(&scripted_lock);
	memcpy(link->answer, answer, sizeof(link->answer));
	conn = accept_link(loop, link);
	mutex_unlock(&scripted_lock);
	return conn;
}

void scripted_reject(struct xcomm_conn_req *conn_req, u8 reason)
{
	struct scripted_link *link = container_of(conn_req, struct scripted_link, conn_req);

	mutex_lock(&scripted_lock);
	scripted_require(reason, "a rejection gave no reason");
	if (is_unanswered(link))
		scripted_knock_refuse(link, reason);
	mutex_unlock(&scripted_lock);
}
