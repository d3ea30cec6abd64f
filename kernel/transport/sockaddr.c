// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/addrconf.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "transport/sockaddr.h"

static const struct sockaddr_in *sockaddr_v4(const struct sockaddr_storage *addr)
{
	return (const struct sockaddr_in *)addr;
}

static const struct sockaddr_in6 *sockaddr_v6(const struct sockaddr_storage *addr)
{
	return (const struct sockaddr_in6 *)addr;
}

static void sockaddr_set_v4(struct sockaddr_storage *addr, __be32 host, __be16 port)
{
	struct sockaddr_in *sin = (struct sockaddr_in *)addr;

	memset(addr, 0, sizeof(*addr));
	sin->sin_family = AF_INET;
	sin->sin_addr.s_addr = host;
	sin->sin_port = port;
}

static int sockaddr_clean_v6(struct sockaddr_storage *to, struct sockaddr_in6 from)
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

int xcomm_sockaddr_clean(struct sockaddr_storage *to, const struct sockaddr_storage *from)
{
	switch (from->ss_family) {
	case AF_INET:
		sockaddr_set_v4(to, sockaddr_v4(from)->sin_addr.s_addr,
				sockaddr_v4(from)->sin_port);
		return 0;
	case AF_INET6:
		return sockaddr_clean_v6(to, *sockaddr_v6(from));
	default:
		return -EAFNOSUPPORT;
	}
}

int xcomm_sockaddr_size(const struct sockaddr_storage *addr)
{
	return addr->ss_family == AF_INET ? sizeof(*sockaddr_v4(addr)) : sizeof(*sockaddr_v6(addr));
}

u16 xcomm_sockaddr_port(const struct sockaddr_storage *addr)
{
	return ntohs(addr->ss_family == AF_INET ? sockaddr_v4(addr)->sin_port :
						  sockaddr_v6(addr)->sin6_port);
}

void xcomm_sockaddr_set_port(struct sockaddr_storage *addr, u16 port)
{
	if (addr->ss_family == AF_INET)
		((struct sockaddr_in *)addr)->sin_port = htons(port);
	else
		((struct sockaddr_in6 *)addr)->sin6_port = htons(port);
}

bool xcomm_sockaddr_is_any(const struct sockaddr_storage *addr)
{
	if (addr->ss_family == AF_INET)
		return sockaddr_v4(addr)->sin_addr.s_addr == htonl(INADDR_ANY);
	return ipv6_addr_any(&sockaddr_v6(addr)->sin6_addr);
}

bool xcomm_sockaddr_is_loopback(const struct sockaddr_storage *addr)
{
	if (addr->ss_family == AF_INET)
		return ipv4_is_loopback(sockaddr_v4(addr)->sin_addr.s_addr);
	return ipv6_addr_loopback(&sockaddr_v6(addr)->sin6_addr);
}

bool xcomm_sockaddr_same_host(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
	if (a->ss_family != b->ss_family)
		return false;
	if (a->ss_family == AF_INET)
		return sockaddr_v4(a)->sin_addr.s_addr == sockaddr_v4(b)->sin_addr.s_addr;
	return ipv6_addr_equal(&sockaddr_v6(a)->sin6_addr, &sockaddr_v6(b)->sin6_addr) &&
	       sockaddr_v6(a)->sin6_scope_id == sockaddr_v6(b)->sin6_scope_id;
}

bool xcomm_sockaddr_is_local(struct net *net, const struct sockaddr_storage *addr)
{
	struct net_device *dev = NULL;
	bool local = false;

	if (addr->ss_family == AF_INET)
		return inet_addr_type(net, sockaddr_v4(addr)->sin_addr.s_addr) == RTN_LOCAL;
	/* With ipv6.disable=1 there is no table to look in. */
	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return false;

	rcu_read_lock();
	if (sockaddr_v6(addr)->sin6_scope_id)
		dev = dev_get_by_index_rcu(net, sockaddr_v6(addr)->sin6_scope_id);
	if (dev || !sockaddr_v6(addr)->sin6_scope_id)
		local = ipv6_chk_addr(net, &sockaddr_v6(addr)->sin6_addr, dev, 0);
	rcu_read_unlock();
	return local;
}

void xcomm_sockaddr_to_mapped(const struct sockaddr_storage *addr, struct in6_addr *host)
{
	if (addr->ss_family == AF_INET)
		ipv6_addr_set_v4mapped(sockaddr_v4(addr)->sin_addr.s_addr, host);
	else
		*host = sockaddr_v6(addr)->sin6_addr;
}

int xcomm_sockaddr_from_mapped(struct sockaddr_storage *addr, const struct in6_addr *host,
			       u32 scope_id, u16 port)
{
	return sockaddr_clean_v6(addr, (struct sockaddr_in6){
					       .sin6_family = AF_INET6,
					       .sin6_port = htons(port),
					       .sin6_addr = *host,
					       .sin6_scope_id = scope_id,
				       });
}
