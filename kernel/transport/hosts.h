/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* This host's own IP addresses. */
#ifndef XCOMM_TRANSPORT_HOSTS_H
#define XCOMM_TRANSPORT_HOSTS_H

#include <linux/in6.h>
#include <linux/socket.h>

#include "transport/transport.h"

struct net;

struct xcomm_host {
	struct in6_addr addr; /* an IPv4 one is mapped */
	int ifindex;
	unsigned int order; /* in which it was listed */
	bool is_link_local;
	bool is_passing; /* temporary or deprecated */
	bool has_carrier;
	bool on_bridge;

	/* Set by those who rank them. */
	bool has_default_route;
	bool has_turn;
	struct xcomm_adapter adapter; /* without RDMA, only the interface's speed */
	int distance; /* of the adapter from a worker's CPU */
};

/*
 * Allocate a list, for kvfree(), of the addresses of interface @ifindex or, for zero, of all
 * that are up but loopback and the ports of bridges and bonds. Returns its length or -ENOMEM.
 */
int xcomm_hosts_list(struct net *net, int ifindex, struct xcomm_host **hosts);

/* The address, with port zero, from which this host would reach @to. Sends nothing. */
int xcomm_pick_source(struct net *net, const union xcomm_sockaddr *to, union xcomm_sockaddr *from);

enum xcomm_reach {
	XCOMM_REACH_NONE, /* or only through another interface */
	XCOMM_REACH_ON_LINK,
	XCOMM_REACH_BY_GATEWAY,
};

/* How the routing rules would send a packet that has this source. */
enum xcomm_reach xcomm_host_reach(struct net *net, const struct xcomm_host *from,
				  const struct in6_addr *to);

/* Whether a packet could leave by @ifindex without waiting for ARP or ND, which this starts. */
bool xcomm_neighbour_is_known(struct net *net, int ifindex, const struct in6_addr *from,
			      const struct in6_addr *to);

/* Whether the calling task may listen on @port. */
bool xcomm_may_listen(struct net *net, u16 port);

#endif
