/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* This host's own IP addresses. */
#ifndef XCOMM_TRANSPORT_HOSTS_H
#define XCOMM_TRANSPORT_HOSTS_H

#include <linux/in6.h>
#include <linux/socket.h>

struct net;

/*
 * Store up to @max addresses of @family, IPv4 ones mapped, and return how many.
 * They are those of interface @ifindex or, for zero, of all that are up but
 * loopback. Link-local ones are left out: their scope means nothing elsewhere.
 */
unsigned int xcomm_hosts_list(struct net *net, int ifindex, sa_family_t family,
			      struct in6_addr *hosts, unsigned int max);

/* The address, with port zero, from which this host would reach @to. Sends nothing. */
int xcomm_pick_source(struct net *net, const struct sockaddr_storage *to,
		      struct sockaddr_storage *from);

/* Whether the calling task may listen on @port. */
bool xcomm_may_listen(struct net *net, u16 port);

#endif
