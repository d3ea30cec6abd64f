// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RDMA ports, and the ways to an address. */
#include <net/sock.h>

#include "admin/commands.h"
#include "admin/walk.h"
#include "transport/hosts.h"
#include "transport/sockaddr.h"

static void netinfo_put_place(struct xcomm_record *record, const struct xcomm_device_port *place)
{
	xcomm_put_string(record, XCOMM_A_DEVICE, place->device);
	xcomm_put_u32(record, XCOMM_A_PORT, place->port);
}

int xcomm_dump_devices(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct xcomm_transport *rdma = xcomm_transport_get(XCOMM_TRANSPORT_RDMA);
	struct xcomm_domain domain = { .net = sock_net(cb->skb->sk) };
	struct xcomm_record record;
	struct xcomm_link link;

	for (; rdma->describe_link(&domain, cb->args[0], &link); cb->args[0]++) {
		xcomm_record_begin_in_dump(&record, skb, cb);
		netinfo_put_place(&record, &link.place);
		xcomm_put_u32(&record, XCOMM_A_PORT_STATE, link.state);
		xcomm_put_u32(&record, XCOMM_A_FABRIC, link.fabric);
		xcomm_put_bool(&record, XCOMM_A_SOFTWARE, link.in_software);
		xcomm_put_string(&record, XCOMM_A_INTERFACE, link.interface);
		if (xcomm_record_end(&record))
			return xcomm_dump_result(skb, -EMSGSIZE);
	}
	return 0;
}

static int netinfo_read_address(struct genl_info *info, union xcomm_sockaddr *addr)
{
	const struct nlattr *attr = info->attrs[XCOMM_A_REMOTE];
	union xcomm_sockaddr given;

	if (GENL_REQ_ATTR_CHECK(info, XCOMM_A_REMOTE))
		return xcomm_refuse(info, -EINVAL, "the address is missing");
	nla_memcpy(&given, attr, sizeof(given));
	if (given.ss_family != AF_INET && given.ss_family != AF_INET6)
		return xcomm_refuse(info, -EAFNOSUPPORT, "the address is neither IPv4 nor IPv6");
	if (nla_len(attr) < xcomm_sockaddr_size(&given))
		return xcomm_refuse(info, -EINVAL, "the address is cut short");
	if (xcomm_sockaddr_clean(addr, &given))
		return xcomm_refuse(info, -EINVAL, "a link-local address needs its interface");
	if (xcomm_sockaddr_is_any(addr))
		return xcomm_refuse(info, -EINVAL, "the wildcard address names no host");
	xcomm_sockaddr_set_port(addr, 0);
	return 0;
}

int xcomm_get_route(struct sk_buff *request, struct genl_info *info)
{
	const struct xcomm_transport *rdma = xcomm_transport_get(XCOMM_TRANSPORT_RDMA);
	struct xcomm_domain domain = { .net = genl_info_net(info) };
	union xcomm_sockaddr to, from;
	struct xcomm_record record;
	struct xcomm_link link;
	int err, rdma_err;

	err = netinfo_read_address(info, &to);
	if (err)
		return err;
	rdma_err = rdma->route(&domain, &to, false, true, &link);
	err = rdma_err == -ENOMEM ? rdma_err : xcomm_reply_begin(&record, info);
	if (err)
		return err;

	if (xcomm_sockaddr_is_local(domain.net, &to))
		xcomm_put_u32(&record, XCOMM_A_REACH, XCOMM_TRANSPORT_LOCAL);
	if (!rdma_err) {
		xcomm_put_u32(&record, XCOMM_A_REACH, XCOMM_TRANSPORT_RDMA);
		if (link.fabric != XCOMM_FABRIC_IWARP)
			xcomm_put_u32(&record, XCOMM_A_REACH, XCOMM_TRANSPORT_UD);
		netinfo_put_place(&record, &link.place);
	}
	if (!xcomm_pick_source(domain.net, &to, &from)) {
		xcomm_put_u32(&record, XCOMM_A_REACH, XCOMM_TRANSPORT_TCP);
		xcomm_put_address(&record, XCOMM_A_LOCAL, &from);
	}
	return xcomm_reply_end(&record, info);
}
