// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/topology.h>
#include <net/ipv6.h>

#include "transport/adapters.h"
#include "transport/sockaddr.h"

bool xcomm_has_several_adapters(const struct xcomm_loop *loop, bool software)
{
	const struct xcomm_transport *rdma = xcomm_transport_get(XCOMM_TRANSPORT_RDMA);

	return rdma->count_ports && rdma->count_ports(loop->domain, software) > 1;
}

bool xcomm_host_find_adapter(struct xcomm_host *host, const struct xcomm_loop *loop, bool software)
{
	const struct xcomm_transport *rdma = xcomm_transport_get(XCOMM_TRANSPORT_RDMA);
	union xcomm_sockaddr addr;
	struct xcomm_link link;

	if (!host->has_carrier ||
	    xcomm_sockaddr_from_mapped(&addr, &host->addr, host->ifindex, 0) ||
	    rdma->route(loop->domain, &addr, true, software, &link))
		return false;
	host->adapter = link.adapter;
	host->distance = link.adapter.node == NUMA_NO_NODE ?
				 LOCAL_DISTANCE :
				 node_distance(cpu_to_node(loop->cpu), link.adapter.node);
	return true;
}

static bool adapters_include(const struct xcomm_host *hosts, unsigned int nr, u64 id)
{
	for (unsigned int i = 0; i < nr; i++)
		if (hosts[i].adapter.id == id)
			return true;
	return false;
}

void xcomm_hosts_take_turn(struct xcomm_host *hosts, unsigned int nr, const struct xcomm_loop *loop)
{
	unsigned int i, nr_adapters = 0, turn;
	u64 id = 0;

	for (i = 0; i < nr; i++)
		nr_adapters += !adapters_include(hosts, i, hosts[i].adapter.id);
	turn = loop->serial % max(nr_adapters, 1U);
	for (i = 0; i < nr && !id; i++)
		if (!adapters_include(hosts, i, hosts[i].adapter.id) && !turn--)
			id = hosts[i].adapter.id;
	for (i = 0; i < nr; i++)
		hosts[i].has_turn = hosts[i].adapter.id == id;
}

static int adapters_compare_merit(const struct xcomm_host *a, const struct xcomm_host *b)
{
	return (int)b->adapter.speed - (int)a->adapter.speed ?: a->distance - b->distance;
}

static int adapters_compare(const void *first, const void *second)
{
	const struct xcomm_host *a = first, *b = second;

	return adapters_compare_merit(a, b) ?: (int)a->order - (int)b->order;
}

/* Moves the first address of each adapter to the front, in order of merit. Returns their number. */
static unsigned int adapters_rank(struct xcomm_host *hosts, unsigned int nr,
				  const struct xcomm_loop *loop, bool software)
{
	unsigned int kept = 0, equals = 0;

	for (unsigned int i = 0; i < nr; i++)
		if (xcomm_host_find_adapter(&hosts[i], loop, software) &&
		    !adapters_include(hosts, kept, hosts[i].adapter.id))
			hosts[kept++] = hosts[i];
	sort(hosts, kept, sizeof(*hosts), adapters_compare, NULL);
	while (equals < kept && !adapters_compare_merit(hosts, &hosts[equals]))
		equals++;
	for (unsigned int i = 0; i < equals; i++)
		hosts[(loop->serial + i) % equals].order = i;
	sort(hosts, equals, sizeof(*hosts), adapters_compare, NULL);
	return kept;
}

static int adapters_list_family(struct net *net, bool is_v4, struct xcomm_host **hosts)
{
	int nr = xcomm_hosts_list(net, 0, hosts), kept = 0;

	for (int i = 0; i < nr; i++)
		if (ipv6_addr_v4mapped(&(*hosts)[i].addr) == is_v4 && !(*hosts)[i].is_link_local)
			(*hosts)[kept++] = (*hosts)[i];
	return min(nr, kept);
}

int xcomm_adapters_list(const struct xcomm_loop *loop, bool software, bool is_v4,
			struct xcomm_host **hosts)
{
	int nr = adapters_list_family(loop->domain->net, is_v4, hosts);

	return nr < 0 ? nr : adapters_rank(*hosts, nr, loop, software);
}

/* Keeps those that reach @to as well as the route's own source does, and that one first. */
static unsigned int adapters_keep_reaching(struct xcomm_host *hosts, unsigned int nr,
					   struct net *net, const struct in6_addr *source,
					   const struct in6_addr *to)
{
	enum xcomm_reach reach = XCOMM_REACH_NONE;
	unsigned int kept = 1;

	for (unsigned int i = 0; i < nr && !reach; i++) {
		if (ipv6_addr_equal(&hosts[i].addr, source)) {
			swap(hosts[0], hosts[i]);
			reach = xcomm_host_reach(net, hosts, to);
		}
	}
	if (!reach)
		return 0;
	for (unsigned int i = 1; i < nr; i++)
		if (xcomm_host_reach(net, &hosts[i], to) == reach)
			hosts[kept++] = hosts[i];
	return kept;
}

bool xcomm_adapters_pick_source(const struct xcomm_loop *loop, bool software, unsigned int lane,
				const union xcomm_sockaddr *to, union xcomm_sockaddr *from)
{
	struct net *net = loop->domain->net;
	struct in6_addr source, target;
	struct xcomm_host *hosts;
	bool is_picked;
	int nr;

	if (!xcomm_has_several_adapters(loop, software) || xcomm_pick_source(net, to, from))
		return false;
	xcomm_sockaddr_to_mapped(from, &source);
	xcomm_sockaddr_to_mapped(to, &target);
	nr = adapters_list_family(net, to->ss_family == AF_INET, &hosts);
	if (nr < 0)
		return false;
	nr = adapters_keep_reaching(hosts, nr, net, &source, &target);
	nr = nr > 1 ? adapters_rank(hosts, nr, loop, software) : 0;
	is_picked = nr && !xcomm_sockaddr_from_mapped(from, &hosts[lane % nr].addr, 0, 0);
	kvfree(hosts);
	return is_picked;
}
