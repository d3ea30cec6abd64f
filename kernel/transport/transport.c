// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of transports, and the backlog that each one's ports have. */
#include "compat/export.h"
#include "transport/transport.h"

static const struct xcomm_transport *transports[XCOMM_NR_TRANSPORTS] = {
	[XCOMM_TRANSPORT_LOCAL] = &xcomm_local_transport,
	[XCOMM_TRANSPORT_RDMA] = &xcomm_rdma_transport,
	[XCOMM_TRANSPORT_TCP] = &xcomm_tcp_transport,
	[XCOMM_TRANSPORT_UD] = &xcomm_ud_transport,
};

static void transports_exit_below(unsigned int id)
{
	while (id--)
		if (transports[id] && transports[id]->exit)
			transports[id]->exit();
}

int xcomm_transports_init(void)
{
	unsigned int id;
	int err;

	for (id = 0; id < XCOMM_NR_TRANSPORTS; id++) {
		if (!transports[id] || !transports[id]->init)
			continue;
		err = transports[id]->init();
		if (err) {
			transports_exit_below(id);
			return err;
		}
	}
	return 0;
}

void xcomm_transports_exit(void)
{
	transports_exit_below(XCOMM_NR_TRANSPORTS);
}

const struct xcomm_transport *xcomm_transport_get(u8 id)
{
	return id < XCOMM_NR_TRANSPORTS ? READ_ONCE(transports[id]) : NULL;
}

void xcomm_port_init(struct xcomm_port *port, const struct xcomm_transport *transport,
		     const union xcomm_sockaddr *addr)
{
	port->transport = transport;
	port->addr = *addr;
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->backlog);
}

void xcomm_backlog_add(struct xcomm_port *port, struct xcomm_conn_req *conn_req)
{
	spin_lock(&port->lock);
	list_add_tail(&conn_req->link, &port->backlog);
	port->nr_waiting++;
	spin_unlock(&port->lock);
}

void xcomm_backlog_del(struct xcomm_port *port, struct xcomm_conn_req *conn_req)
{
	spin_lock(&port->lock);
	list_del(&conn_req->link);
	port->nr_waiting--;
	spin_unlock(&port->lock);
}

struct xcomm_conn_req *xcomm_backlog_oldest(struct xcomm_port *port)
{
	struct xcomm_conn_req *conn_req;

	spin_lock(&port->lock);
	conn_req = list_first_entry_or_null(&port->backlog, struct xcomm_conn_req, link);
	spin_unlock(&port->lock);
	return conn_req;
}

struct xcomm_conn_req *xcomm_backlog_take(struct xcomm_port *port)
{
	struct xcomm_conn_req *conn_req = xcomm_backlog_oldest(port);

	if (conn_req)
		xcomm_backlog_del(port, conn_req);
	return conn_req;
}

#ifdef XCOMM_KUNIT
const struct xcomm_transport *xcomm_transport_replace(u8 id,
						      const struct xcomm_transport *transport)
{
	return xchg(&transports[id], transport);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_transport_replace);
#endif
