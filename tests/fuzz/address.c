// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A worker address: one that is accepted has no byte that the decoder passed over. */
#include "core/handle.h"
#include "proto/wire/destination.h"

static struct xcomm_wire_address encode(const struct xcomm_destination *to, u8 counts)
{
	unsigned int nr_v4 = counts & 0xf, nr_v6 = to->nr_hosts - nr_v4;
	u8 v6_first = counts & XCOMM_ADDRESS_V6_FIRST;
	struct xcomm_wire_address wire = {
		.worker = cpu_to_le64(to->worker),
		.version = XCOMM_ADDRESS_VERSION,
		.counts = nr_v4 | nr_v6 << 4 | v6_first,
	};
	u8 *at = wire.hosts;

	memcpy(wire.secret, to->secret, sizeof(wire.secret));
	for (unsigned int i = 0; i < ARRAY_SIZE(wire.ports); i++)
		wire.ports[i] = cpu_to_le16(to->ports[i + 1]);
	for (unsigned int i = 0; i < to->nr_hosts; i++) {
		const struct in6_addr *host = &to->hosts[v6_first ? (i + nr_v6) % to->nr_hosts : i];
		size_t size = i < nr_v4 ? XCOMM_V4_SIZE : XCOMM_V6_SIZE;

		assert(i >= nr_v4 || IN6_IS_ADDR_V4MAPPED(host));
		at = mempcpy(at, host->s6_addr + XCOMM_V6_SIZE - size, size);
	}
	return wire;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct xcomm_address address = {};
	struct xcomm_wire_address again;
	struct xcomm_destination to;
	int err;

	memcpy(&address, data, min_t(size_t, size, sizeof(address)));
	err = xcomm_address_decode(&address, &to);
	assert(!err || err == -EINVAL || err == -EPROTONOSUPPORT);
	if (err)
		return 0;

	assert(to.nr_hosts && to.nr_hosts <= XCOMM_MAX_HOSTS);
	assert(xcomm_handle_type(to.worker) == XCOMM_HANDLE_PEER);
	again = encode(&to, ((struct xcomm_wire_address *)&address)->counts);
	assert(!memcmp(&again, &address, sizeof(address)));
	return 0;
}
