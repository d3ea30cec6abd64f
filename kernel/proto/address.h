/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making worker addresses, and finding the way to an address from here. */
#ifndef XCOMM_PROTO_ADDRESS_H
#define XCOMM_PROTO_ADDRESS_H

#include "core/worker.h"
#include "proto/destination.h"

/* These four take no engine lock. The first fills in all but the ports and the secret. */
int xcomm_address_begin(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			struct xcomm_wire_address *wire);
int xcomm_destination_from_address(struct xcomm_destination *to, struct net *net,
				   const struct xcomm_address *address);
void xcomm_destination_from_sockaddr(struct xcomm_destination *to,
				     const struct sockaddr_storage *addr);
/* Where a socket would connect to; or -ENOENT past the last host, -EINVAL for want of a scope. */
int xcomm_destination_host(const struct xcomm_destination *to, unsigned int index,
			   struct sockaddr_storage *addr);

/* Opens the interface's hidden listener with @attr, unless it is open. */
int xcomm_address_finish(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			 struct xcomm_wire_address *wire);

#endif
