// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RDMA devices that xcomm can use: their arrival and removal, routes and ports. */
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <rdma/ib_cache.h>

#include "compat/rdma.h"
#include "mem/dmabuf.h"
#include "transport/hosts.h"
#include "transport/rdma/drivers.h"
#include "transport/sockaddr.h"

DEFINE_MUTEX(xcomm_rdma_lock); /* guards devices, and the lists in each */
static LIST_HEAD(devices);
static struct ib_client client;

/*
 * siw makes its sockets in the namespace of the running task, and rxe routes in one
 * namespace only. Either would carry another container's traffic out of it.
 */
static bool rdev_serves(const struct xcomm_rdma_device *device, struct net *net)
{
	if (device->is_siw && !net_eq(net, &init_net))
		return false;
	if (device->is_rxe && !xcomm_rxe_is_in(device->ib, net))
		return false;
	return rdma_dev_access_netns(device->ib, net);
}

static bool rdev_is_listed(const struct xcomm_rdma_device *device, const char *list)
{
	const char *end;

	if (!list || !*list)
		return true;
	do {
		end = strchrnul(list, ',');
		if (end - list == strlen(device->ib->name) &&
		    !memcmp(list, device->ib->name, end - list))
			return true;
		list = end + 1;
	} while (*end);
	return false;
}

/* By driver, since hfi1 has no DMA device either. Both are slower than tcp, and easy to crash. */
static bool rdev_is_allowed(const struct xcomm_rdma_device *device,
			    const struct xcomm_domain *domain, bool software)
{
	return (software || !(device->is_rxe || device->is_siw)) &&
	       rdev_is_listed(device, domain->devices);
}

/* Not ib_get_client_data(): rdma_cm still names a device after rdev_remove(). */
static struct xcomm_rdma_device *rdev_find(struct ib_device *ib, const struct xcomm_domain *domain,
					   bool software)
{
	struct xcomm_rdma_device *device;

	lockdep_assert_held(&xcomm_rdma_lock);

	list_for_each_entry(device, &devices, link)
		if (device->ib == ib && rdev_is_allowed(device, domain, software))
			return rdev_serves(device, domain->net) ? device : NULL;
	return NULL;
}

struct xcomm_rdma_device *xcomm_rdma_device_of(struct ib_device *ib)
{
	return ib_get_client_data(ib, &client);
}

bool xcomm_rdma_device_usable(struct ib_device *ib, const struct xcomm_domain *domain,
			      bool software)
{
	bool usable;

	mutex_lock(&xcomm_rdma_lock);
	usable = rdev_find(ib, domain, software);
	mutex_unlock(&xcomm_rdma_lock);
	return usable;
}

struct xcomm_rdma_summary xcomm_rdma_devices_summary(const struct xcomm_domain *domain,
						     bool software)
{
	struct xcomm_rdma_summary summary = {};
	struct xcomm_rdma_device *device;

	mutex_lock(&xcomm_rdma_lock);
	list_for_each_entry(device, &devices, link) {
		bool serves = rdev_serves(device, domain->net);

		if (serves && rdev_is_allowed(device, domain, software)) {
			summary.nr_ports += device->ib->phys_port_cnt;
			summary.any_datagrams |= device->has_datagrams;
		} else {
			summary.any_unasked |= serves;
		}
		summary.any_listens_by_tcp |= device->caps.listens_by_tcp;
		summary.any_siw |= device->is_siw;
		summary.nr_iwarp += rdma_protocol_iwarp(device->ib, rdma_start_port(device->ib));
	}
	mutex_unlock(&xcomm_rdma_lock);
	return summary;
}

unsigned int xcomm_rdma_count_ports(const struct xcomm_domain *domain, bool software)
{
	return xcomm_rdma_devices_summary(domain, software).nr_ports;
}

struct xcomm_adapter xcomm_rdma_adapter(const struct xcomm_rdma_device *device, u32 port)
{
	return (struct xcomm_adapter){
		.id = (u64)device->ib->index << 32 | port,
		.speed = READ_ONCE(device->speeds[port]),
		.node = dev_to_node(&device->ib->dev),
	};
}

/* From here on the device's removal fails @conn, and waits for it to leave. */
int xcomm_rdma_device_join(struct xcomm_rdma_conn *conn, struct ib_device *ib)
{
	mutex_lock(&xcomm_rdma_lock);
	conn->device = rdev_find(ib, conn->poller.loop->domain, conn->may_use_software);
	if (conn->device) {
		refcount_inc(&conn->device->users);
		list_add_tail(&conn->device_link, &conn->device->conns);
	}
	mutex_unlock(&xcomm_rdma_lock);
	return conn->device ? 0 : -ENODEV;
}

static void device_put(struct xcomm_rdma_device *device)
{
	if (refcount_dec_and_test(&device->users))
		complete(&device->unused);
}

void xcomm_rdma_device_leave(struct xcomm_rdma_conn *conn)
{
	mutex_lock(&xcomm_rdma_lock);
	list_del(&conn->device_link);
	mutex_unlock(&xcomm_rdma_lock);
	device_put(conn->device);
}

/* The device with this number among those that @domain may use, or NULL. Its removal waits. */
static struct xcomm_rdma_device *rdev_get(const struct xcomm_domain *domain, unsigned int index)
{
	struct xcomm_rdma_device *device, *found = NULL;

	mutex_lock(&xcomm_rdma_lock);
	list_for_each_entry(device, &devices, link) {
		if (rdev_serves(device, domain->net) && rdev_is_listed(device, domain->devices) &&
		    !index--) {
			found = device;
			refcount_inc(&found->users);
			break;
		}
	}
	mutex_unlock(&xcomm_rdma_lock);
	return found;
}

static bool rdev_is_capable(const struct ib_device_attr *attr)
{
	return (attr->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) &&
	       (attr->page_size_cap & PAGE_SIZE) &&
	       attr->max_fast_reg_page_list_len >= XCOMM_RDMA_PACKET_SGE &&
	       attr->max_qp_wr >= XCOMM_RDMA_SQ_DEPTH && attr->max_cqe >= XCOMM_RDMA_CONN_CQES &&
	       attr->max_qp_init_rd_atom && attr->max_qp_rd_atom;
}

/* In Mb/s; zero if the port does not say. */
static u32 rdev_query_speed(struct ib_device *ib, u32 port)
{
	/* Of one lane, by the bit that is set in enum ib_port_speed. */
	static const u32 speeds[] = {
		2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000, 200000,
	};
	struct ib_port_attr attr;

	if (ib_query_port(ib, port, &attr) || !attr.active_speed)
		return 0;
	return speeds[min_t(u32, ilog2(attr.active_speed), ARRAY_SIZE(speeds) - 1)] *
	       max(ib_width_enum_to_int(attr.active_width), 1);
}

/* Asking may take the RTNL or the firmware, so engines read only what this has found. */
static void rdev_update(struct work_struct *work)
{
	struct xcomm_rdma_device *device = container_of(work, struct xcomm_rdma_device, update);
	u32 port;

	rdma_for_each_port(device->ib, port)
		WRITE_ONCE(device->speeds[port], rdev_query_speed(device->ib, port));
	xcomm_rdma_loopback_renew(device);
}

static void rdev_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct xcomm_rdma_device *device = container_of(handler, struct xcomm_rdma_device, events);

	if (event->event == IB_EVENT_PORT_ACTIVE || event->event == IB_EVENT_PORT_ERR ||
	    event->event == IB_EVENT_LID_CHANGE || event->event == IB_EVENT_GID_CHANGE)
		queue_work(xcomm_rdma_wq, &device->update);
}

static int rdev_add(struct ib_device *ib)
{
	struct xcomm_rdma_device *device;

	if (!rdev_is_capable(&ib->attrs))
		return -EOPNOTSUPP;

	device = kzalloc(struct_size(device, speeds, rdma_end_port(ib) + 1), GFP_KERNEL);
	if (!device)
		return -ENOMEM;

	device->ib = ib;
	device->dma_dev.dev = ib_uses_virt_dma(ib) ? NULL : ib->dma_device;
	device->dma_dev.number = ib->index;
	device->is_rxe = ib->ops.driver_id == RDMA_DRIVER_RXE;
	device->is_irdma = ib->ops.driver_id == RDMA_DRIVER_IRDMA;
	device->is_siw = ib->ops.driver_id == RDMA_DRIVER_SIW;
	device->has_datagrams = rdma_cap_ib_cm(ib, rdma_start_port(ib));
	device->caps = xcomm_rdma_caps(ib->ops.driver_id, &ib->attrs);
	xcomm_rdma_loopback_init(device);
	INIT_WORK(&device->update, rdev_update);
	INIT_IB_EVENT_HANDLER(&device->events, ib, rdev_event);
	ib_register_event_handler(&device->events);
	rdev_update(&device->update);
	refcount_set(&device->users, 1);
	init_completion(&device->unused);
	INIT_LIST_HEAD(&device->conns);
	INIT_LIST_HEAD(&device->pools);
	ib_set_client_data(ib, &client, device);

	mutex_lock(&xcomm_rdma_lock);
	list_add_tail(&device->link, &devices);
	mutex_unlock(&xcomm_rdma_lock);
	return 0;
}

/*
 * Every verbs object is held by a connection, so none is left when they have
 * gone. Ports and connection requests hold only ids, and rdma_cm tells them after this.
 */
static void rdev_remove(struct ib_device *ib, void *data)
{
	struct xcomm_rdma_device *device = data;
	struct xcomm_rdma_conn *conn;

	mutex_lock(&xcomm_rdma_lock);
	list_del(&device->link);
	list_for_each_entry(conn, &device->conns, device_link)
		xcomm_rdma_conn_fail(conn, -ENODEV);
	mutex_unlock(&xcomm_rdma_lock);

	device_put(device);
	wait_for_completion(&device->unused);
	xcomm_dmabufs_forget(&device->dma_dev);
	xcomm_device_maps_forget(&device->dma_dev);
	ib_unregister_event_handler(&device->events);
	cancel_work_sync(&device->update);
	xcomm_rdma_loopback_destroy(device);
	kfree(device);
}

static struct ib_client client = {
	.name = "xcomm",
	.add = rdev_add,
	.remove = rdev_remove,
};

int xcomm_rdma_devices_init(void)
{
	return ib_register_client(&client);
}

void xcomm_rdma_devices_exit(void)
{
	ib_unregister_client(&client);
}

/* Bind @id to the device that has the address @from; or -ENODEV, -ENOMEM. */
static int route_bind_source(struct rdma_cm_id *id, union xcomm_sockaddr *from)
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

static enum xcomm_genl_fabric rdev_fabric(struct ib_device *ib, u32 port)
{
	if (rdma_protocol_roce(ib, port))
		return XCOMM_FABRIC_ROCE;
	return rdma_protocol_iwarp(ib, port) ? XCOMM_FABRIC_IWARP : XCOMM_FABRIC_INFINIBAND;
}

static int route_describe(struct xcomm_domain *domain, const struct rdma_cm_id *id, bool software,
			  struct xcomm_link *found)
{
	struct xcomm_rdma_device *device;

	mutex_lock(&xcomm_rdma_lock);
	device = rdev_find(id->device, domain, software);
	if (device) {
		*found = (struct xcomm_link){
			.place.port = id->port_num,
			.adapter = xcomm_rdma_adapter(device, id->port_num),
			.fabric = rdev_fabric(id->device, id->port_num),
		};
		strscpy(found->place.device, id->device->name, sizeof(found->place.device));
	}
	mutex_unlock(&xcomm_rdma_lock);
	return device ? 0 : -ENODEV;
}

static int route_name_device(struct xcomm_domain *domain, union xcomm_sockaddr *from, bool software,
			     struct xcomm_link *found)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(domain->net, route_ignore_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	err = route_bind_source(id, from) ?: route_describe(domain, id, software, found);
	rdma_destroy_id(id);
	return err;
}

int xcomm_rdma_route(struct xcomm_domain *domain, const union xcomm_sockaddr *addr, bool local,
		     bool software, struct xcomm_link *found)
{
	union xcomm_sockaddr from;
	int err;

	if (local && !xcomm_sockaddr_is_local(domain->net, addr))
		return -ENODEV;

	err = xcomm_pick_source(domain->net, addr, &from);
	if (err)
		return err == -ENOMEM ? err : -ENODEV;
	return route_name_device(domain, &from, software, found);
}

bool xcomm_rdma_visit_device(struct xcomm_domain *domain, unsigned int index,
			     xcomm_device_visitor visit, void *arg)
{
	struct xcomm_rdma_device *device = rdev_get(domain, index);

	if (!device)
		return false;
	visit(device->ib->name, xcomm_rdma_dma_dev(device), arg);
	device_put(device);
	return true;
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

	for (u32 nth = 0; !found && (device = rdev_get(domain, nth)); nth++) {
		rdma_for_each_port(device->ib, port) {
			found = !index--;
			if (found) {
				rdev_describe_port(device, port, domain->net, link);
				break;
			}
		}
		device_put(device);
	}
	return found;
}
