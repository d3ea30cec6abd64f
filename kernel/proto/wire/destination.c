// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ipv6.h>

#include "core/handle.h"
#include "proto/wire/destination.h"

int xcomm_address_decode(const struct xcomm_address *address, struct xcomm_destination *to)
{
	const struct xcomm_wire_address *wire = (const void *)address;
	unsigned int nr_v4 = wire->counts & 0xf, nr_v6 = wire->counts >> 4 & 7;
	bool v6_first = wire->counts & XCOMM_ADDRESS_V6_FIRST;
	struct in6_addr *v4 = to->hosts + (v6_first ? nr_v6 : 0);
	size_t used = nr_v4 * XCOMM_V4_SIZE + nr_v6 * XCOMM_V6_SIZE;
	unsigned int i;

	if (xcomm_handle_type(le64_to_cpu(wire->worker)) != XCOMM_HANDLE_PEER || !wire->version)
		return -EINVAL;
	if (wire->version != XCOMM_ADDRESS_VERSION)
		return -EPROTONOSUPPORT;
	if (!used || used > XCOMM_HOSTS_SIZE ||
	    memchr_inv(wire->hosts + used, 0, XCOMM_HOSTS_SIZE - used))
		return -EINVAL;

	*to = (struct xcomm_destination){
		.worker = le64_to_cpu(wire->worker),
		.nr_hosts = nr_v4 + nr_v6,
	};
	memcpy(to->secret, wire->secret, sizeof(to->secret));
	for (i = 0; i < ARRAY_SIZE(wire->ports); i++)
		to->ports[i + 1] = le16_to_cpu(wire->ports[i]);
	to->ports[XCOMM_TRANSPORT_UD] = to->ports[XCOMM_TRANSPORT_RDMA];
	for (i = 0; i < nr_v4; i++) {
		ipv6_addr_set_v4mapped(0, &v4[i]);
		memcpy(&v4[i].s6_addr32[3], wire->hosts + i * XCOMM_V4_SIZE, XCOMM_V4_SIZE);
	}
	memcpy(to->hosts + (v6_first ? 0 : nr_v4), wire->hosts + nr_v4 * XCOMM_V4_SIZE,
	       nr_v6 * XCOMM_V6_SIZE);
	return 0;
}
