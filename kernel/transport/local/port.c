// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ports, and how a connection request gets to one. */
#include "transport/filter.h"
#include "transport/local/port.h"
#include "transport/port_table.h"
#include "transport/sockaddr.h"

static struct xcomm_port_table ports = { .lock = __MUTEX_INITIALIZER(ports.lock) };

struct xcomm_port *xcomm_local_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				      const struct xcomm_params *params)
{
	return xcomm_port_table_listen(&ports, &xcomm_local_transport, loop, addr, params);
}

/* As TCP would. Without a @source, the client has the address that it calls. */
int xcomm_local_conn_req_address(struct net *net, const union xcomm_sockaddr *source,
				 const union xcomm_sockaddr *to, struct xcomm_conn_req *conn_req)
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
	struct xcomm_table_port *port;

	mutex_lock(&ports.lock);
	port = xcomm_port_table_find(&ports, net, &link->conn_req.local);
	if (port)
		xcomm_caller_copy(&link->server.caller, port->params.caller);
	mutex_unlock(&ports.lock);

	return xcomm_filter_connect(net, &link->client.caller, port ? &link->server.caller : NULL,
				    &link->conn_req.remote, &link->conn_req.local);
}

/*
 * Queue @link's connection request, with a reference of its own, on the port that it is
 * addressed to.
 */
int xcomm_local_port_deliver(struct net *net, struct xcomm_local_link *link)
{
	struct xcomm_table_port *port;
	int err = 0;

	mutex_lock(&ports.lock);
	port = xcomm_port_table_find(&ports, net, &link->conn_req.local);
	if (!port) {
		err = -ECONNREFUSED;
	} else if (xcomm_backlog_is_full(&port->base) ||
		   memcmp(port->params.caller, &link->server.caller,
			  sizeof(*port->params.caller))) {
		/* In the second case, the port has changed hands since it admitted the client. */
		err = -EBUSY;
	} else {
		kref_get(&link->ref);
		xcomm_port_table_deliver(port, &link->conn_req);
	}
	mutex_unlock(&ports.lock);
	return err;
}
