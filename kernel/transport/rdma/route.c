// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/hosts.h"
#include "transport/rdma/device.h"
#include "transport/rdma/route.h"
#include "transport/sockaddr.h"

/* Bind @id to the device that has the address @from; or -ENODEV, -ENOMEM. */
static int route_bind_source(struct rdma_cm_id *id, struct sockaddr_storage *from)
{
	int err = rdma_bind_addr(id, (struct sockaddr *)from);

	if (err == -ENOMEM)
		return err;

	/* Wildcard and loopback addresses bind to no device. */
	return err || !id->device ? -ENODEV : 0;
}

/* The id is destroyed in a moment anyway, which is all that a device's removal asks. */
static int route_ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

static int route_name_device(struct xcomm_domain *domain, struct sockaddr_storage *from,
			     bool software, struct xcomm_device_port *found)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(domain->net, route_ignore_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	err = route_bind_source(id, from);
	if (!err && !xcomm_rdma_device_usable(id->device, domain, software))
		err = -ENODEV;
	if (!err) {
		found->port = id->port_num;
		strscpy_pad(found->device, id->device->name, sizeof(found->device));
	}
	rdma_destroy_id(id);
	return err;
}

int xcomm_rdma_route(struct xcomm_domain *domain, const struct sockaddr_storage *addr, bool local,
		     bool software, struct xcomm_device_port *found)
{
	struct sockaddr_storage from;
	int err;

	if (local && !xcomm_sockaddr_is_local(domain->net, addr))
		return -ENODEV;

	err = xcomm_pick_source(domain->net, addr, &from);
	if (err)
		return err == -ENOMEM ? err : -ENODEV;
	return route_name_device(domain, &from, software, found);
}
