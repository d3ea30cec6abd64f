/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ports that follow TCP's rules in a space of their own, for transports whose fabric has none. */
#ifndef XCOMM_TRANSPORT_PORT_TABLE_H
#define XCOMM_TRANSPORT_PORT_TABLE_H

#include <linux/hashtable.h>

#include "transport/transport.h"

struct xcomm_port_table {
	/* Taken under any engine lock. No upcall is made under it. */
	struct mutex lock;
	DECLARE_HASHTABLE(ports, 8);
};

struct xcomm_table_port {
	/* Fixed while it is in the table. */
	struct xcomm_port base;
	struct xcomm_port_table *table;
	struct xcomm_params params;
	struct xcomm_poller poller;

	struct hlist_node node; /* guarded by the table's lock */
};

/* As a transport's listen and unlisten. */
struct xcomm_port *xcomm_port_table_listen(struct xcomm_port_table *table,
					   const struct xcomm_transport *transport,
					   struct xcomm_loop *loop,
					   const union xcomm_sockaddr *addr,
					   const struct xcomm_params *params);
void xcomm_port_table_unlisten(struct xcomm_port *base);

/* Both under the table's lock. There is one port at most, unless @addr is a wildcard. */
struct xcomm_table_port *xcomm_port_table_find(struct xcomm_port_table *table, struct net *net,
					       const union xcomm_sockaddr *addr);
void xcomm_port_table_deliver(struct xcomm_table_port *port, struct xcomm_conn_req *conn_req);

#endif
