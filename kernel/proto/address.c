// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/flow.h>
#include <net/ipv6.h>

#include "core/handle.h"
#include "proto/address.h"
#include "proto/listen.h"
#include "transport/hosts.h"
#include "transport/sockaddr.h"

/* Returns how many there are. One IPv6 host keeps its place, however many IPv4 ones compete. */
static unsigned int encode_hosts(struct xcomm_wire_address *wire, struct net *net, int ifindex)
{
	struct in6_addr v4[XCOMM_HOSTS_SIZE / XCOMM_V4_SIZE], v6[XCOMM_HOSTS_SIZE / XCOMM_V6_SIZE];
	unsigned int nr_v4, nr_v6, i;

	nr_v6 = xcomm_hosts_list(net, ifindex, AF_INET6, v6, ARRAY_SIZE(v6));
	nr_v4 = xcomm_hosts_list(net, ifindex, AF_INET, v4,
				 (XCOMM_HOSTS_SIZE - (nr_v6 ? XCOMM_V6_SIZE : 0)) / XCOMM_V4_SIZE);
	nr_v6 = min_t(unsigned int, nr_v6,
		      (XCOMM_HOSTS_SIZE - nr_v4 * XCOMM_V4_SIZE) / XCOMM_V6_SIZE);

	for (i = 0; i < nr_v4; i++)
		memcpy(wire->hosts + i * XCOMM_V4_SIZE, &v4[i].s6_addr32[3], XCOMM_V4_SIZE);
	memcpy(wire->hosts + nr_v4 * XCOMM_V4_SIZE, v6, nr_v6 * XCOMM_V6_SIZE);
	wire->counts = nr_v4 | nr_v6 << 4;
	return nr_v4 + nr_v6;
}

int xcomm_address_encode(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			 struct xcomm_address *address)
{
	struct xcomm_wire_address wire = { .worker = cpu_to_le64(worker->id),
					   .version = XCOMM_ADDRESS_VERSION };
	struct xcomm_listener *listener = worker->address_listener;
	struct net *net = worker->ctx->domain.net;
	unsigned int i;

	/* A host without a network can still talk to itself. */
	if (!encode_hosts(&wire, net, ifindex) &&
	    (ifindex || !encode_hosts(&wire, net, LOOPBACK_IFINDEX)))
		return -EADDRNOTAVAIL;

	if (!listener)
		listener = xcomm_listener_open_hidden(worker, XCOMM_LISTENER_ADDRESS, attr);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	worker->address_listener = listener;

	for (i = 0; i < ARRAY_SIZE(wire.ports); i++)
		if (listener->ports[i + 1])
			wire.ports[i] =
				cpu_to_le16(xcomm_sockaddr_port(&listener->ports[i + 1]->addr));
	memcpy(address, &wire, sizeof(wire));
	return 0;
}
