/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where a peer is, and how a worker address says so. */
#ifndef XCOMM_PROTO_WIRE_DESTINATION_H
#define XCOMM_PROTO_WIRE_DESTINATION_H

#include <linux/in.h>
#include <linux/in6.h>

#include "transport/transport.h"

#define XCOMM_MAX_HOSTS XCOMM_MAX_PERMITS
#define XCOMM_SECRET_SIZE 16

/* Where to connect, best host first. */
struct xcomm_destination {
	xcomm_handle worker; /* that must answer, or zero for any */
	u8 secret[XCOMM_SECRET_SIZE]; /* of that worker's address */
	u16 barred; /* a bit for each host that the caller's sandbox keeps it from */
	u16 ports[XCOMM_NR_TRANSPORTS]; /* zero where it does not listen */
	unsigned int nr_hosts;
	struct in6_addr hosts[XCOMM_MAX_HOSTS]; /* IPv4 ones are mapped */
	u32 scope_ids[XCOMM_MAX_HOSTS]; /* of the link-local ones */
};

#define XCOMM_ADDRESS_VERSION 2
#define XCOMM_ADDRESS_V6_FIRST 0x80 /* in counts: the best host is an IPv6 one */
#define XCOMM_V4_SIZE sizeof(struct in_addr)
#define XCOMM_V6_SIZE sizeof(struct in6_addr)

struct xcomm_wire_address {
	__le64 worker;
	u8 version;
	u8 counts; /* of IPv4 hosts in the low four bits, of IPv6 ones in the next three */
	__le16 ports[XCOMM_TRANSPORT_TCP]; /* of local, of rdma and ud, and of tcp */
	u8 secret[XCOMM_SECRET_SIZE]; /* never sent: the listener's key is made of it */
	u8 hosts[32]; /* the IPv4 ones, the IPv6 ones, then zeros */
} __packed;

#define XCOMM_HOSTS_SIZE sizeof_field(struct xcomm_wire_address, hosts)

static_assert(sizeof(struct xcomm_wire_address) == sizeof(struct xcomm_address));
static_assert(XCOMM_HOSTS_SIZE / XCOMM_V4_SIZE <= XCOMM_MAX_HOSTS);

int xcomm_address_decode(const struct xcomm_address *address, struct xcomm_destination *to);

#endif
