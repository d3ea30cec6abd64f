/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making worker addresses, and finding the way to an address from here. */
#ifndef XCOMM_PROTO_ADDRESS_H
#define XCOMM_PROTO_ADDRESS_H

#include "core/worker.h"
#include "proto/destination.h"

/* These three take no engine lock. The first fills in all but the ports. */
int xcomm_address_begin(struct xcomm_worker *worker, int ifindex, struct xcomm_wire_address *wire);
int xcomm_destination_from_address(struct xcomm_destination *to, struct net *net,
				   const struct xcomm_address *address);
void xcomm_destination_from_sockaddr(struct xcomm_destination *to,
				     const struct sockaddr_storage *addr);

/* Opens the hidden listener with @attr, unless it is open. */
int xcomm_address_finish(struct xcomm_worker *worker, const struct xcomm_ep_attr *attr,
			 struct xcomm_wire_address *wire);

#endif
