/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The host's rules, for transports that open no socket. Netfilter and the cgroups' BPF
 * programs are shown the segments with which TCP would open the connection. None is sent.
 *
 * Each gives -EPERM or -ENOMEM, or -ENODEV if the rules would take a socket elsewhere.
 */
#ifndef XCOMM_TRANSPORT_FILTER_H
#define XCOMM_TRANSPORT_FILTER_H

#include <linux/socket.h>

#include "transport/caller.h"
#include "transport/sockaddr.h"

int xcomm_filter_bind(struct net *net, const struct xcomm_caller *caller,
		      const union xcomm_sockaddr *addr);

/* @server is NULL unless the connection stays within the host. The port of @from is ignored. */
int xcomm_filter_connect(struct net *net, const struct xcomm_caller *client,
			 const struct xcomm_caller *server, const union xcomm_sockaddr *from,
			 const union xcomm_sockaddr *to);

/*
 * For a client on another host. This asks only the cgroup: a firewall that is closed to
 * TCP by default would end all RDMA, which it has never applied to.
 */
int xcomm_filter_accept(struct net *net, const struct xcomm_caller *server,
			const union xcomm_sockaddr *from, const union xcomm_sockaddr *to);

#endif
