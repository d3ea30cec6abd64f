// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/addrconf.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "transport/sockaddr.h"

static void sockaddr_set_v4(union xcomm_sockaddr *addr, __be32 host, __be16 port)
{
	struct sockaddr_in *sin = &addr->v4;

	memset(addr, 0, sizeof(*addr));
	sin->sin_family = AF_INET;
	sin->sin_addr.s_addr = host;
	sin->sin_port = port;
}

static int sockaddr_clean_v6(union xcomm_sockaddr *to, struct sockaddr_in6 from)
{
	if (ipv6_addr_v4mapped(&from.sin6_addr)) {
		sockaddr_set_v4(to, from.sin6_addr.s6_addr32[3], from.sin6_port);
		return 0;
	}

	from.sin6_flowinfo = 0;
	if (!(ipv6_addr_type(&from.sin6_addr) & IPV6_ADDR_LINKLOCAL))
		from.sin6_scope_id = 0;
	else if (!from.sin6_scope_id)
		return -EINVAL;

	memset(to, 0, sizeof(*to));
	memcpy(to, &from, sizeof(from));
	return 0;
}

int xcomm_sockaddr_clean(union xcomm_sockaddr *to, const union xcomm_sockaddr *from)
{
	switch (from->ss_family) {
	case AF_INET:
		sockaddr_set_v4(to, from->v4.sin_addr.s_addr, from->v4.sin_port);
		return 0;
	case AF_INET6:
		return sockaddr_clean_v6(to, from->v6);
	default:
		return -EAFNOSUPPORT;
	}
}

int xcomm_sockaddr_size(const union xcomm_sockaddr *addr)
{
	return addr->ss_family == AF_INET ? sizeof(addr->v4) : sizeof(addr->v6);
}

u16 xcomm_sockaddr_port(const union xcomm_sockaddr *addr)
{
	return ntohs(addr->ss_family == AF_INET ? addr->v4.sin_port : addr->v6.sin6_port);
}

void xcomm_sockaddr_set_port(union xcomm_sockaddr *addr, u16 port)
{
	if (addr->ss_family == AF_INET)
		addr->v4.sin_port = htons(port);
	else
		addr->v6.sin6_port = htons(port);
}

bool xcomm_sockaddr_is_any(const union xcomm_sockaddr *addr)
{
	if (addr->ss_family == AF_INET)
		return addr->v4.sin_addr.s_addr == htonl(INADDR_ANY);
	return ipv6_addr_any(&addr->v6.sin6_addr);
}

bool xcomm_sockaddr_is_loopback(const union xcomm_sockaddr *addr)
{
	if (addr->ss_family == AF_INET)
		return ipv4_is_loopback(addr->v4.sin_addr.s_addr);
	return ipv6_addr_loopback(&addr->v6.sin6_addr);
}

bool xcomm_sockaddr_same_host(const union xcomm_sockaddr *a, const union xcomm_sockaddr *b)
{
	if (a->ss_family != b->ss_family)
		return false;
	if (a->ss_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return ipv6_addr_equal(&a->v6.sin6_addr, &b->v6.sin6_addr) &&
	       a->v6.sin6_scope_id == b->v6.sin6_scope_id;
}

bool xcomm_sockaddr_is_local(struct net *net, const union xcomm_sockaddr *addr)
{
	struct net_device *dev = NULL;
	bool local = false;

	if (addr->ss_family == AF_INET)
		return inet_addr_type(net, addr->v4.sin_addr.s_addr) == RTN_LOCAL;
	/* With ipv6.disable=1 there is no table to look in. */
	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return false;

	rcu_read_lock();
	if (addr->v6.sin6_scope_id)
		dev = dev_get_by_index_rcu(net, addr->v6.sin6_scope_id);
	if (dev || !addr->v6.sin6_scope_id)
		local = ipv6_chk_addr(net, &addr->v6.sin6_addr, dev, 0);
	rcu_read_unlock();
	return local;
}

void xcomm_sockaddr_to_mapped(const union xcomm_sockaddr *addr, struct in6_addr *host)
{
	if (addr->ss_family == AF_INET)
		ipv6_addr_set_v4mapped(addr->v4.sin_addr.s_addr, host);
	else
		*host = addr->v6.sin6_addr;
}

int xcomm_sockaddr_from_mapped(union xcomm_sockaddr *addr, const struct in6_addr *host,
			       u32 scope_id, u16 port)
{
	return sockaddr_clean_v6(addr, (struct sockaddr_in6){
					       .sin6_family = AF_INET6,
					       .sin6_port = htons(port),
					       .sin6_addr = *host,
					       .sin6_scope_id = scope_id,
				       });
}
