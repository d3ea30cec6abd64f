/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Clients' ports, for transports that send nothing to them. Servers tell their clients apart by
 * address, so as in TCP no two connections have the same pair of addresses.
 */
#ifndef XCOMM_TRANSPORT_CLIENT_PORT_H
#define XCOMM_TRANSPORT_CLIENT_PORT_H

#include <linux/in6.h>
#include <linux/rbtree.h>
#include <linux/socket.h>

#include "transport/sockaddr.h"

/* Starts zeroed. Guarded by a lock in client_port.c. */
struct xcomm_client_port {
	struct rb_node node;
	struct xcomm_address_pair {
		const struct net *net; /* NULL unless the port is held */
		struct in6_addr from, to;
		u32 from_port, to_port;
	} pair;
};

/*
 * Gives @from one of every @step ports of the ephemeral range. If none is free, it returns
 * -EADDRNOTAVAIL and gives one that is in use, or zero. May sleep.
 */
int xcomm_client_port_get(struct xcomm_client_port *port, struct net *net,
			  union xcomm_sockaddr *from, const union xcomm_sockaddr *to,
			  unsigned int step);
/* Also for one that holds none. */
void xcomm_client_port_put(struct xcomm_client_port *port);

#endif
