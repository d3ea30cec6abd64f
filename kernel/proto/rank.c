// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <linux/sort.h>
#include <net/ipv6.h>

#include "proto/rank.h"
#include "transport/sockaddr.h"
#include "transport/transport.h"

/* Reserved for documentation, so that only a default route covers them. Nothing is sent. */
static const struct in6_addr far_hosts[] = {
	{ .s6_addr = { [10] = 0xff, 0xff, 203, 0, 113, 1 } },
	{ .s6_addr = { 0x20, 0x01, 0x0d, 0xb8, 0xff, 0xff, [15] = 1 } },
};

static void hosts_mark_route(struct net *net, const struct in6_addr *far, struct xcomm_host *hosts,
			     unsigned int nr)
{
	struct sockaddr_storage to, from;
	struct in6_addr source;
	int ifindex = 0;

	if (xcomm_sockaddr_from_mapped(&to, far, 0, 0) || xcomm_pick_source(net, &to, &from))
		return;
	xcomm_sockaddr_to_mapped(&from, &source);
	for (unsigned int i = 0; i < nr; i++)
		if (ipv6_addr_equal(&hosts[i].addr, &source))
			ifindex = hosts[i].ifindex;
	for (unsigned int i = 0; i < nr; i++)
		hosts[i].has_default_route |= hosts[i].ifindex == ifindex;
}

static bool host_has_rdma(struct xcomm_domain *domain, bool software, const struct xcomm_host *host)
{
	const struct xcomm_transport *rdma = xcomm_transport_get(XCOMM_TRANSPORT_RDMA);
	struct xcomm_device_port found;
	struct sockaddr_storage addr;

	return !xcomm_sockaddr_from_mapped(&addr, &host->addr, host->ifindex, 0) &&
	       !rdma->route(domain, &addr, true, software, &found);
}

static u32 hosts_link_speed(struct net *net, int ifindex)
{
	struct ethtool_link_ksettings link;
	struct net_device *dev;
	u32 speed = 0;

	rtnl_lock();
	dev = __dev_get_by_index(net, ifindex);
	if (dev && !__ethtool_get_link_ksettings(dev, &link) && link.base.speed != SPEED_UNKNOWN)
		speed = link.base.speed;
	rtnl_unlock();
	return speed;
}

static int hosts_more_first(u32 a, u32 b)
{
	return (a < b) - (a > b);
}

static int hosts_compare(const void *first, const void *second)
{
	const struct xcomm_host *a = first, *b = second;

	return hosts_more_first(xcomm_host_leads_out(a), xcomm_host_leads_out(b))   ?:
		       hosts_more_first(a->has_carrier, b->has_carrier)		    ?:
		       hosts_more_first(!a->is_link_local, !b->is_link_local)	    ?:
		       hosts_more_first(!a->is_passing, !b->is_passing)		    ?:
		       hosts_more_first(a->has_rdma, b->has_rdma)		    ?:
		       hosts_more_first(a->speed, b->speed)			    ?:
		       hosts_more_first(a->has_default_route, b->has_default_route) ?:
		       hosts_more_first(b->order, a->order);
}

void xcomm_rank_hosts(struct xcomm_domain *domain, bool software, struct xcomm_host *hosts,
		      unsigned int nr)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(far_hosts); i++)
		hosts_mark_route(domain->net, &far_hosts[i], hosts, nr);

	for (unsigned int i = 0; i < nr; i++) {
		struct xcomm_host *host = &hosts[i];

		if (!host->has_carrier)
			continue;
		host->has_rdma = host_has_rdma(domain, software, host);
		if (i && host->ifindex == host[-1].ifindex)
			host->speed = host[-1].speed;
		else if (xcomm_host_leads_out(host))
			host->speed = hosts_link_speed(domain->net, host->ifindex);
		cond_resched();
	}
	sort(hosts, nr, sizeof(*hosts), hosts_compare, NULL);
}
