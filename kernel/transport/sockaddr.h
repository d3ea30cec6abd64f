/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* IPv4 and IPv6 socket addresses, without asking which. */
#ifndef XCOMM_TRANSPORT_SOCKADDR_H
#define XCOMM_TRANSPORT_SOCKADDR_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/socket.h>

struct net;

/* Zero the padding and turn a mapped IPv4 address into a plain one; or -EAFNOSUPPORT, -EINVAL. */
int xcomm_sockaddr_clean(struct sockaddr_storage *to, const struct sockaddr_storage *from);

int xcomm_sockaddr_size(const struct sockaddr_storage *addr);
u16 xcomm_sockaddr_port(const struct sockaddr_storage *addr);
void xcomm_sockaddr_set_port(struct sockaddr_storage *addr, u16 port);
bool xcomm_sockaddr_is_any(const struct sockaddr_storage *addr);
bool xcomm_sockaddr_is_loopback(const struct sockaddr_storage *addr);

/* Whether the two name one host address; ports are ignored. */
bool xcomm_sockaddr_same_host(const struct sockaddr_storage *a, const struct sockaddr_storage *b);

/* Whether @addr is one of this host's in @net. */
bool xcomm_sockaddr_is_local(struct net *net, const struct sockaddr_storage *addr);

/* To and from 16 bytes for either family. The second gives -EINVAL for want of a scope. */
void xcomm_sockaddr_to_mapped(const struct sockaddr_storage *addr, struct in6_addr *host);
int xcomm_sockaddr_from_mapped(struct sockaddr_storage *addr, const struct in6_addr *host,
			       u32 scope_id, u16 port);

#endif
