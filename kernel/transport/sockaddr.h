/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* IPv4 and IPv6 socket addresses, without asking which. */
#ifndef XCOMM_TRANSPORT_SOCKADDR_H
#define XCOMM_TRANSPORT_SOCKADDR_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/socket.h>
#include <linux/string.h>

struct net;

/* A quarter of the size of a sockaddr_storage, which every connection would have twice. */
union xcomm_sockaddr {
	sa_family_t ss_family;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline const union xcomm_sockaddr *xcomm_sockaddr_of(const struct sockaddr_storage *storage)
{
	return (const union xcomm_sockaddr *)storage;
}

static inline void xcomm_sockaddr_store(struct sockaddr_storage *to,
					const union xcomm_sockaddr *from)
{
	memset(to, 0, sizeof(*to));
	memcpy(to, from, sizeof(*from));
}

/* Zero the padding and turn a mapped IPv4 address into a plain one; or -EAFNOSUPPORT, -EINVAL. */
int xcomm_sockaddr_clean(union xcomm_sockaddr *to, const union xcomm_sockaddr *from);

int xcomm_sockaddr_size(const union xcomm_sockaddr *addr);
u16 xcomm_sockaddr_port(const union xcomm_sockaddr *addr);
void xcomm_sockaddr_set_port(union xcomm_sockaddr *addr, u16 port);
bool xcomm_sockaddr_is_any(const union xcomm_sockaddr *addr);
bool xcomm_sockaddr_is_loopback(const union xcomm_sockaddr *addr);

/* Whether the two name one host address; ports are ignored. */
bool xcomm_sockaddr_same_host(const union xcomm_sockaddr *a, const union xcomm_sockaddr *b);

/* Whether @addr is one of this host's in @net. */
bool xcomm_sockaddr_is_local(struct net *net, const union xcomm_sockaddr *addr);

/* To and from 16 bytes for either family. The second gives -EINVAL for want of a scope. */
void xcomm_sockaddr_to_mapped(const union xcomm_sockaddr *addr, struct in6_addr *host);
int xcomm_sockaddr_from_mapped(union xcomm_sockaddr *addr, const struct in6_addr *host,
			       u32 scope_id, u16 port);

#endif
