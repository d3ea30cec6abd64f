// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "transport/hosts.h"
#include "transport/sockaddr.h"

static unsigned int list_v4(struct net_device *dev, struct in6_addr *hosts, unsigned int max)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;
	unsigned int nr = 0;

	if (!in_dev)
		return 0;
	in_dev_for_each_ifa_rcu(ifa, in_dev)
		if (nr < max)
			ipv6_addr_set_v4mapped(ifa->ifa_local, &hosts[nr++]);
	return nr;
}

static unsigned int list_v6(struct net_device *dev, struct in6_addr *hosts, unsigned int max)
{
	unsigned int nr = 0;
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *in6_dev = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa;

	if (!in6_dev)
		return 0;
	read_lock_bh(&in6_dev->lock);
	list_for_each_entry(ifa, &in6_dev->addr_list, if_list)
		if (nr < max && ifa->scope != IFA_LINK && !(ifa->flags & IFA_F_TENTATIVE))
			hosts[nr++] = ifa->addr;
	read_unlock_bh(&in6_dev->lock);
#endif
	return nr;
}

unsigned int xcomm_hosts_list(struct net *net, int ifindex, sa_family_t family,
			      struct in6_addr *hosts, unsigned int max)
{
	struct net_device *dev;
	unsigned int nr = 0;

	rcu_read_lock();
	for_each_netdev_rcu(net, dev) {
		if (!netif_running(dev) ||
		    (ifindex ? dev->ifindex != ifindex : (dev->flags & IFF_LOOPBACK)))
			continue;
		nr += (family == AF_INET ? list_v4 : list_v6)(dev, hosts + nr, max - nr);
	}
	rcu_read_unlock();
	return nr;
}

bool xcomm_may_listen(struct net *net, u16 port)
{
	return !port || !inet_port_requires_bind_service(net, port) ||
	       ns_capable(net->user_ns, CAP_NET_BIND_SERVICE);
}

static int pick_ipv4_source(struct net *net, const struct sockaddr_in *to, struct sockaddr_in *from)
{
	struct flowi4 flow = { .daddr = to->sin_addr.s_addr };
	struct rtable *route = ip_route_output_key(net, &flow);

	if (IS_ERR(route))
		return PTR_ERR(route);

	from->sin_addr.s_addr = flow.saddr;
	ip_rt_put(route);
	return 0;
}

static int pick_ipv6_source(struct net *net, const struct sockaddr_in6 *to,
			    struct sockaddr_in6 *from)
{
	struct flowi6 flow = { .daddr = to->sin6_addr, .flowi6_oif = to->sin6_scope_id };
	struct dst_entry *route;

	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return -ENETUNREACH;

	route = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	if (IS_ERR(route))
		return PTR_ERR(route);

	from->sin6_addr = flow.saddr;
	dst_release(route);
	return 0;
}

int xcomm_pick_source(struct net *net, const struct sockaddr_storage *to,
		      struct sockaddr_storage *from)
{
	*from = *to;
	xcomm_sockaddr_set_port(from, 0);

	if (xcomm_sockaddr_is_any(to) || xcomm_sockaddr_is_loopback(to) ||
	    xcomm_sockaddr_is_local(net, to))
		return 0;
	if (to->ss_family == AF_INET)
		return pick_ipv4_source(net, (const struct sockaddr_in *)to,
					(struct sockaddr_in *)from);
	return pick_ipv6_source(net, (const struct sockaddr_in6 *)to, (struct sockaddr_in6 *)from);
}
