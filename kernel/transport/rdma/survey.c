// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_cache.h>

#include "transport/rdma/device.h"
#include "transport/rdma/survey.h"

bool xcomm_rdma_visit_device(struct xcomm_domain *domain, unsigned int index,
			     xcomm_device_visitor visit, void *arg)
{
	struct xcomm_rdma_device *device = xcomm_rdma_device_get(domain->net, index);

	if (!device)
		return false;
	visit(device->ib->name, xcomm_rdma_engine(device), arg);
	xcomm_rdma_device_put(device);
	return true;
}

static enum xcomm_genl_fabric rdev_fabric(struct ib_device *ib, u32 port)
{
	if (rdma_protocol_roce(ib, port))
		return XCOMM_FABRIC_ROCE;
	return rdma_protocol_iwarp(ib, port) ? XCOMM_FABRIC_IWARP : XCOMM_FABRIC_INFINIBAND;
}

static enum xcomm_genl_port_state rdev_state(struct ib_device *ib, u32 port)
{
	struct ib_port_attr attr;

	if (ib_query_port(ib, port, &attr) || attr.state <= IB_PORT_DOWN)
		return XCOMM_PORT_DOWN;
	return attr.state >= IB_PORT_ACTIVE ? XCOMM_PORT_ACTIVE : XCOMM_PORT_STARTING;
}

/* The first GID of an Ethernet port is that of its own interface. */
static void rdev_name_interface(struct ib_device *ib, struct net *net, struct xcomm_link *link)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(ib, link->place.port, 0);
	struct net_device *netdev;

	if (IS_ERR(gid))
		return;
	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(gid);
	if (!IS_ERR(netdev) && net_eq(dev_net(netdev), net))
		strscpy(link->interface, netdev->name, sizeof(link->interface));
	rcu_read_unlock();
	rdma_put_gid_attr(gid);
}

static void rdev_describe_port(struct xcomm_rdma_device *device, u32 port, struct net *net,
			       struct xcomm_link *link)
{
	*link = (struct xcomm_link){
		.place.port = port,
		.fabric = rdev_fabric(device->ib, port),
		.state = rdev_state(device->ib, port),
		.in_software = device->is_rxe || device->is_siw,
	};
	strscpy(link->place.device, device->ib->name, sizeof(link->place.device));
	rdev_name_interface(device->ib, net, link);
}

bool xcomm_rdma_describe_link(struct xcomm_domain *domain, unsigned int index,
			      struct xcomm_link *link)
{
	struct xcomm_rdma_device *device;
	bool found = false;
	u32 port;

	for (u32 nth = 0; !found && (device = xcomm_rdma_device_get(domain->net, nth)); nth++) {
		rdma_for_each_port(device->ib, port) {
			found = !index--;
			if (found) {
				rdev_describe_port(device, port, domain->net, link);
				break;
			}
		}
		xcomm_rdma_device_put(device);
	}
	return found;
}
