// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/inetdevice.h>
#include <linux/slab.h>
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "transport/hosts.h"
#include "transport/sockaddr.h"

struct listing {
	struct xcomm_host *hosts;
	unsigned int room;
	unsigned int nr; /* also counts those that found none */
};

static void hosts_add_host(struct listing *list, struct net_device *dev, struct xcomm_host host)
{
	host.ifindex = dev->ifindex;
	host.order = list->nr++;
	host.has_carrier = netif_carrier_ok(dev);
	host.on_bridge = netif_is_bridge_master(dev) || netif_is_ovs_master(dev);
	if (host.order < list->room)
		list->hosts[host.order] = host;
}

static void hosts_list_v4(struct listing *list, struct net_device *dev)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	struct xcomm_host host = {};
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &host.addr);
		hosts_add_host(list, dev, host);
	}
}

static void hosts_list_v6(struct listing *list, struct net_device *dev)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *in6_dev = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa;

	if (!in6_dev)
		return;
	read_lock_bh(&in6_dev->lock);
	list_for_each_entry(ifa, &in6_dev->addr_list, if_list) {
		struct xcomm_host host = {
			.addr = ifa->addr,
			.is_link_local = ifa->scope == IFA_LINK,
			.is_passing = ifa->flags & (IFA_F_TEMPORARY | IFA_F_DEPRECATED),
		};

		if (!(ifa->flags & IFA_F_TENTATIVE))
			hosts_add_host(list, dev, host);
	}
	read_unlock_bh(&in6_dev->lock);
#endif
}

static bool hosts_is_wanted(const struct net_device *dev, int ifindex)
{
	if (ifindex)
		return dev->ifindex == ifindex;
	return !(dev->flags & (IFF_LOOPBACK | IFF_SLAVE)) && !netif_is_any_bridge_port(dev);
}

static void hosts_list_all(struct listing *list, struct net *net, int ifindex)
{
	struct net_device *dev;

	list->nr = 0;
	rcu_read_lock();
	for_each_netdev_rcu(net, dev) {
		if (!netif_running(dev) || !hosts_is_wanted(dev, ifindex))
			continue;
		hosts_list_v4(list, dev);
		hosts_list_v6(list, dev);
	}
	rcu_read_unlock();
}

int xcomm_hosts_list(struct net *net, int ifindex, struct xcomm_host **hosts)
{
	struct listing list = {};

	hosts_list_all(&list, net, ifindex);
	while (list.nr > list.room) {
		kvfree(list.hosts);
		list.room = list.nr;
		list.hosts = kvmalloc_array(list.room, sizeof(*list.hosts), GFP_KERNEL_ACCOUNT);
		if (!list.hosts)
			return -ENOMEM;
		hosts_list_all(&list, net, ifindex);
	}
	*hosts = list.hosts;
	return list.nr;
}

bool xcomm_may_listen(struct net *net, u16 port)
{
	return !port || !inet_port_requires_bind_service(net, port) ||
	       ns_capable(net->user_ns, CAP_NET_BIND_SERVICE);
}

static int hosts_pick_ipv4_source(struct net *net, const struct sockaddr_in *to,
				  struct sockaddr_in *from)
{
	struct flowi4 flow = { .daddr = to->sin_addr.s_addr };
	struct rtable *route = ip_route_output_key(net, &flow);

	if (IS_ERR(route))
		return PTR_ERR(route);

	from->sin_addr.s_addr = flow.saddr;
	ip_rt_put(route);
	return 0;
}

static int hosts_pick_ipv6_source(struct net *net, const struct sockaddr_in6 *to,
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

int xcomm_pick_source(struct net *net, const union xcomm_sockaddr *to, union xcomm_sockaddr *from)
{
	*from = *to;
	xcomm_sockaddr_set_port(from, 0);

	if (xcomm_sockaddr_is_any(to) || xcomm_sockaddr_is_loopback(to) ||
	    xcomm_sockaddr_is_local(net, to))
		return 0;
	if (to->ss_family == AF_INET)
		return hosts_pick_ipv4_source(net, (const struct sockaddr_in *)to,
					      (struct sockaddr_in *)from);
	return hosts_pick_ipv6_source(net, (const struct sockaddr_in6 *)to,
				      (struct sockaddr_in6 *)from);
}

static struct dst_entry *hosts_route(struct net *net, int ifindex, const struct in6_addr *from,
				     const struct in6_addr *to, bool *has_gateway)
{
	struct flowi4 flow4 = { .flowi4_oif = ifindex,
				.saddr = from->s6_addr32[3],
				.daddr = to->s6_addr32[3] };
	struct flowi6 flow6 = { .flowi6_oif = ifindex, .saddr = *from, .daddr = *to };
	struct dst_entry *route;
	struct rtable *route4;

	if (ipv6_addr_v4mapped(to)) {
		route4 = ip_route_output_key(net, &flow4);
		*has_gateway = !IS_ERR(route4) && route4->rt_uses_gateway;
		return IS_ERR(route4) ? ERR_CAST(route4) : &route4->dst;
	}
	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return ERR_PTR(-ENETUNREACH);
	route = ip6_dst_lookup_flow(net, NULL, &flow6, NULL);
	*has_gateway = !IS_ERR(route) &&
		       container_of(route, struct rt6_info, dst)->rt6i_flags & RTF_GATEWAY;
	return route;
}

enum xcomm_reach xcomm_host_reach(struct net *net, const struct xcomm_host *from,
				  const struct in6_addr *to)
{
	struct dst_entry *route;
	bool has_gateway, is_own;

	route = hosts_route(net, 0, &from->addr, to, &has_gateway);
	if (IS_ERR(route))
		return XCOMM_REACH_NONE;
	rcu_read_lock();
	is_own = READ_ONCE(route->dev)->ifindex == from->ifindex;
	rcu_read_unlock();
	dst_release(route);
	if (!is_own)
		return XCOMM_REACH_NONE;
	return has_gateway ? XCOMM_REACH_BY_GATEWAY : XCOMM_REACH_ON_LINK;
}

bool xcomm_neighbour_is_known(struct net *net, int ifindex, const struct in6_addr *from,
			      const struct in6_addr *to)
{
	struct neighbour *neighbour;
	struct dst_entry *route;
	bool has_gateway, is_known;

	route = hosts_route(net, ifindex, from, to, &has_gateway);
	if (IS_ERR(route))
		return false;
	neighbour =
		dst_neigh_lookup(route, ipv6_addr_v4mapped(to) ? &to->s6_addr32[3] : to->s6_addr32);
	is_known = neighbour && !neigh_event_send(neighbour, NULL);
	if (neighbour)
		neigh_release(neighbour);
	dst_release(route);
	return is_known;
}
