// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making a worker's address, and finding the way to one from here. */
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <linux/nospec.h>
#include <linux/ratelimit.h>
#include <linux/rtnetlink.h>
#include <linux/sort.h>
#include <net/flow.h>
#include <net/ipv6.h>

#include "proto/cm/cm.h"
#include "transport/sockaddr.h"

/* Reserved for documentation, so that only a default route covers them. Nothing is sent. */
static const struct in6_addr far_hosts[] = {
	{ .s6_addr = { [10] = 0xff, 0xff, 203, 0, 113, 1 } },
	{ .s6_addr = { 0x20, 0x01, 0x0d, 0xb8, 0xff, 0xff, [15] = 1 } },
};

static void hosts_mark_route(struct net *net, const struct in6_addr *far, struct xcomm_host *hosts,
			     unsigned int nr)
{
	union xcomm_sockaddr to, from;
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

static int hosts_compare_merit(const struct xcomm_host *a, const struct xcomm_host *b)
{
	return hosts_more_first(xcomm_host_leads_out(a), xcomm_host_leads_out(b)) ?:
		       hosts_more_first(a->has_carrier, b->has_carrier)		  ?:
		       hosts_more_first(!a->is_link_local, !b->is_link_local)	  ?:
		       hosts_more_first(!a->is_passing, !b->is_passing)		  ?:
		       hosts_more_first(!!a->adapter.id, !!b->adapter.id)	  ?:
		       hosts_more_first(a->adapter.speed, b->adapter.speed)	  ?:
		       hosts_more_first(b->distance, a->distance);
}

static int hosts_compare(const void *first, const void *second)
{
	const struct xcomm_host *a = first, *b = second;

	return hosts_compare_merit(a, b)					    ?:
		       hosts_more_first(a->has_turn, b->has_turn)		    ?:
		       hosts_more_first(a->has_default_route, b->has_default_route) ?:
		       hosts_more_first(b->order, a->order);
}

/* Sorts them, best first. Takes the RTNL, so no engine lock may be held. */
static void rank_hosts(const struct xcomm_loop *loop, bool software, struct xcomm_host *hosts,
		       unsigned int nr)
{
	struct net *net = loop->domain->net;
	unsigned int equals = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(far_hosts); i++)
		hosts_mark_route(net, &far_hosts[i], hosts, nr);

	for (unsigned int i = 0; i < nr; i++) {
		struct xcomm_host *host = &hosts[i];

		cond_resched();
		if (!host->has_carrier || xcomm_host_find_adapter(host, loop, software))
			continue;
		if (i && host->ifindex == host[-1].ifindex)
			host->adapter.speed = host[-1].adapter.speed;
		else if (xcomm_host_leads_out(host))
			host->adapter.speed = hosts_link_speed(net, host->ifindex);
	}
	sort(hosts, nr, sizeof(*hosts), hosts_compare, NULL);

	while (equals < nr && hosts->adapter.id && !hosts_compare_merit(hosts, &hosts[equals]))
		equals++;
	xcomm_hosts_take_turn(hosts, equals, loop);
	sort(hosts, equals, sizeof(*hosts), hosts_compare, NULL);
}

static bool host_is_v4(const struct xcomm_host *host)
{
	return ipv6_addr_v4mapped(&host->addr);
}

static size_t host_size(const struct xcomm_host *host)
{
	return host_is_v4(host) ? XCOMM_V4_SIZE : XCOMM_V6_SIZE;
}

/* Every interface has a link-local address, which a peer can only try on all of its own. */
static unsigned int address_drop_link_local(struct xcomm_host *hosts, unsigned int nr)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < nr; i++)
		if (!hosts[i].is_link_local || (hosts[0].is_link_local && hosts[i].has_carrier))
			hosts[kept++] = hosts[i];
	return kept;
}

static void address_report_misfit(struct xcomm_worker *worker, const struct xcomm_host *host)
{
	static DEFINE_RATELIMIT_STATE(rate, DEFAULT_RATELIMIT_INTERVAL, 1);
	union xcomm_sockaddr addr;

	if (!xcomm_sockaddr_from_mapped(&addr, &host->addr, host->ifindex, 0) && __ratelimit(&rate))
		xcomm_worker_log(worker, "its address has no room for %pISc; %s", &addr,
				 "name an interface if peers need that");
}

/* Moves those that fit to the front. The best of each family keeps its place. */
static unsigned int address_choose_hosts(struct xcomm_worker *worker, struct xcomm_host *hosts,
					 unsigned int nr)
{
	unsigned int other = 0, kept = 0;
	bool reported = false;
	size_t room;

	while (other < nr && host_is_v4(&hosts[other]) == host_is_v4(&hosts[0]))
		other++;
	room = XCOMM_HOSTS_SIZE - (other < nr ? host_size(&hosts[other]) : 0);

	for (unsigned int i = 0; i < nr; i++) {
		size_t size = i == other ? 0 : host_size(&hosts[i]);

		if (size <= room) {
			room -= size;
			hosts[kept++] = hosts[i];
		} else if (!reported && hosts[i].has_carrier && !hosts[i].is_passing) {
			address_report_misfit(worker, &hosts[i]);
			reported = true;
		}
	}
	return kept;
}

static void address_encode_hosts(struct xcomm_wire_address *wire, const struct xcomm_host *hosts,
				 unsigned int nr)
{
	unsigned int nr_v4 = 0, nr_v6 = 0;

	for (unsigned int i = 0; i < nr; i++)
		if (host_is_v4(&hosts[i]))
			memcpy(wire->hosts + nr_v4++ * XCOMM_V4_SIZE, &hosts[i].addr.s6_addr32[3],
			       XCOMM_V4_SIZE);
	for (unsigned int i = 0; i < nr; i++)
		if (!host_is_v4(&hosts[i]))
			memcpy(wire->hosts + nr_v4 * XCOMM_V4_SIZE + nr_v6++ * XCOMM_V6_SIZE,
			       &hosts[i].addr, XCOMM_V6_SIZE);
	wire->counts = nr_v4 | nr_v6 << 4 | (host_is_v4(&hosts[0]) ? 0 : XCOMM_ADDRESS_V6_FIRST);
}

static int address_name_hosts(struct xcomm_worker *worker, int ifindex, bool software,
			      struct xcomm_wire_address *wire)
{
	struct xcomm_domain *domain = &worker->ctx->domain;
	struct xcomm_host *hosts;
	int nr = xcomm_hosts_list(domain->net, ifindex, &hosts);

	if (nr < 0)
		return nr;
	rank_hosts(&worker->loop, software, hosts, nr);
	nr = address_choose_hosts(worker, hosts, address_drop_link_local(hosts, nr));
	if (nr)
		address_encode_hosts(wire, hosts, nr);
	kvfree(hosts);
	return nr ? 0 : -EADDRNOTAVAIL;
}

int xcomm_address_begin(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			struct xcomm_wire_address *wire)
{
	bool software = attr->flags & XCOMM_EP_SOFTWARE_RDMA;
	int err;

	*wire = (struct xcomm_wire_address){ .worker = cpu_to_le64(worker->id),
					     .version = XCOMM_ADDRESS_VERSION };
	err = address_name_hosts(worker, ifindex, software, wire);

	/* A host without a network can still talk to itself. */
	if (err == -EADDRNOTAVAIL && !ifindex)
		return address_name_hosts(worker, LOOPBACK_IFINDEX, software, wire);
	return err;
}

int xcomm_address_finish(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			 struct xcomm_wire_address *wire)
{
	struct xcomm_listener *listener =
		xcomm_listener_get_implicit(worker, XCOMM_LISTENER_ADDRESS, ifindex, attr);

	if (IS_ERR(listener))
		return PTR_ERR(listener);

	memcpy(wire->secret, listener->secret, sizeof(wire->secret));
	for (unsigned int i = 0; i < ARRAY_SIZE(wire->ports); i++)
		wire->ports[i] = cpu_to_le16(xcomm_listener_port(listener, i + 1));
	return 0;
}

static void destination_add_host(struct xcomm_destination *to, const struct in6_addr *host,
				 u32 scope_id)
{
	if (to->nr_hosts == XCOMM_MAX_HOSTS)
		return;
	to->hosts[to->nr_hosts] = *host;
	to->scope_ids[to->nr_hosts++] = scope_id;
}

static void destination_add_loopback(struct xcomm_destination *to)
{
	struct in6_addr loopback;

	ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), &loopback);
	destination_add_host(to, &loopback, 0);
}

void xcomm_destination_from_sockaddr(struct xcomm_destination *to, const union xcomm_sockaddr *addr)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)addr;
	struct in6_addr host;

	*to = (struct xcomm_destination){};
	memset16(to->ports, xcomm_sockaddr_port(addr), XCOMM_NR_TRANSPORTS);
	xcomm_sockaddr_to_mapped(addr, &host);

	/* As for a socket, no host in particular is this one. */
	if (xcomm_sockaddr_is_any(addr))
		destination_add_loopback(to);
	else
		destination_add_host(to, &host,
				     addr->ss_family == AF_INET6 ? v6->sin6_scope_id : 0);
}

static bool host_is_link_local(const struct in6_addr *host)
{
	return ipv6_addr_type(host) & IPV6_ADDR_LINKLOCAL;
}

/* Nothing says which link such an address is on. */
static int destination_add_on_each_link(struct xcomm_destination *to, struct net *net,
					const struct xcomm_destination *named, bool bridges)
{
	struct xcomm_host *own;
	int nr = xcomm_hosts_list(net, 0, &own);

	if (nr < 0)
		return nr;
	for (unsigned int i = 0; i < named->nr_hosts; i++) {
		if (!host_is_link_local(&named->hosts[i]))
			continue;
		for (int j = 0; j < nr; j++)
			if (own[j].is_link_local && own[j].has_carrier &&
			    own[j].on_bridge == bridges)
				destination_add_host(to, &named->hosts[i], own[j].ifindex);
	}
	kvfree(own);
	return 0;
}

static int destination_add_scopes(struct xcomm_destination *to, struct net *net)
{
	struct xcomm_destination named = *to;
	bool any = false;
	int err;

	for (unsigned int i = 0; i < named.nr_hosts; i++)
		any |= host_is_link_local(&named.hosts[i]);
	if (!any)
		return 0;

	to->nr_hosts = 0;
	err = destination_add_on_each_link(to, net, &named, false);
	for (unsigned int i = 0; i < named.nr_hosts; i++)
		if (!host_is_link_local(&named.hosts[i]))
			destination_add_host(to, &named.hosts[i], 0);
	err = err ?: destination_add_on_each_link(to, net, &named, true);

	/* With no link to try, they are out of reach. */
	if (!to->nr_hosts)
		*to = named;
	return err;
}

/* Returns whether any is this host's or, without @own, is not. If so, the others are dropped. */
static bool destination_keep_hosts(struct xcomm_destination *to, struct net *net, bool own)
{
	unsigned int nr = to->nr_hosts;
	union xcomm_sockaddr addr;

	to->nr_hosts = 0;
	for (unsigned int i = 0; i < nr; i++)
		if (!xcomm_sockaddr_from_mapped(&addr, &to->hosts[i], to->scope_ids[i], 0) &&
		    xcomm_sockaddr_is_local(net, &addr) == own)
			destination_add_host(to, &to->hosts[i], to->scope_ids[i]);
	if (to->nr_hosts)
		return true;
	to->nr_hosts = nr;
	return false;
}

/* A worker's id tells whether it is here: addresses change, and many hosts share a bridge's. */
int xcomm_destination_from_address(struct xcomm_destination *to, struct net *net,
				   const struct xcomm_address *address)
{
	int err = xcomm_address_decode(address, to) ?: destination_add_scopes(to, net);
	bool is_here;

	if (err)
		return err;
	is_here = xcomm_worker_listens_in(net, to->worker);
	if (!destination_keep_hosts(to, net, is_here) && is_here) {
		to->nr_hosts = 0;
		destination_add_loopback(to);
	}
	return 0;
}

int xcomm_destination_host(const struct xcomm_destination *to, unsigned int index,
			   union xcomm_sockaddr *addr)
{
	const u16 *ports = to->ports;
	u16 port = ports[XCOMM_TRANSPORT_TCP] ?: ports[XCOMM_TRANSPORT_RDMA];

	if (index >= to->nr_hosts)
		return -ENOENT;
	index = array_index_nospec(index, XCOMM_MAX_HOSTS);
	return xcomm_sockaddr_from_mapped(addr, &to->hosts[index], to->scope_ids[index],
					  port ?: ports[XCOMM_TRANSPORT_LOCAL]);
}
