// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each device's service, which takes requests and resets, and the ports that requests go to. */
#include <linux/netdevice.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "transport/port_table.h"
#include "transport/sockaddr.h"
#include "transport/ud/ud.h"

static struct xcomm_port_table ports = { .lock = __MUTEX_INITIALIZER(ports.lock) };

/* As for rdma, a wildcard also serves the devices that come later. */
static int listen_check_device(struct xcomm_domain *domain, const union xcomm_sockaddr *addr,
			       bool software)
{
	struct xcomm_rdma_summary summary = xcomm_rdma_devices_summary(domain, software);
	struct xcomm_link link;
	int err;

	if (xcomm_sockaddr_is_any(addr)) {
		bool may_get_one = !summary.nr_ports && !summary.any_unasked &&
				   net_eq(domain->net, &init_net);

		return summary.any_datagrams || may_get_one ? 0 : -ENODEV;
	}
	err = xcomm_rdma_route(domain, addr, true, software, &link);
	return !err && link.fabric == XCOMM_FABRIC_IWARP ? -ENODEV : err;
}

struct xcomm_port *xcomm_ud_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				   const struct xcomm_params *params)
{
	struct xcomm_port *port =
		xcomm_port_table_listen(&ports, &xcomm_ud_transport, loop, addr, params);
	int err = IS_ERR(port) ? 0 : listen_check_device(loop->domain, addr, params->software);

	if (!err)
		return port;
	xcomm_port_table_unlisten(port);
	return ERR_PTR(err);
}

/* A @reason of zero tells the client that nobody listens. */
void xcomm_ud_reject(struct xcomm_conn_req *base, u8 reason)
{
	struct xcomm_ud_conn_req *conn_req = container_of(base, struct xcomm_ud_conn_req, base);

	xcomm_ud_id_release(conn_req->id, reason);
	kfree(conn_req);
}

/* Where a request has come in. */
struct arrival {
	struct ib_device *ib;
	struct net *net; /* held */
	int ifindex;
};

static bool request_note_interface(struct arrival *arrival, const struct net_device *netdev)
{
	if (IS_ERR_OR_NULL(netdev))
		return false;
	arrival->net = maybe_get_net(dev_net(netdev));
	arrival->ifindex = netdev->ifindex;
	return arrival->net;
}

static bool request_find_interface(struct arrival *arrival,
				   const struct ib_cm_sidr_req_event_param *param,
				   const struct in6_addr *server)
{
	union xcomm_sockaddr addr;
	struct net_device *netdev;
	bool found;

	if (rdma_protocol_roce(arrival->ib, param->port)) {
		rcu_read_lock();
		netdev = param->sgid_attr ? rdma_read_gid_attr_ndev_rcu(param->sgid_attr) : NULL;
		found = request_note_interface(arrival, netdev);
		rcu_read_unlock();
		return found;
	}
	/* IPoIB looks at no scope. */
	xcomm_sockaddr_from_mapped(&addr, server, 1, 0);
	netdev = ib_get_net_dev_by_params(arrival->ib, param->port, param->bth_pkey, NULL,
					  (struct sockaddr *)&addr);
	found = request_note_interface(arrival, netdev);
	dev_put(netdev);
	return found;
}

static bool request_read_route(const struct arrival *arrival,
			       const struct xcomm_ud_message *request, struct xcomm_ud_route *route,
			       struct xcomm_conn_req *conn_req)
{
	*route = (struct xcomm_ud_route){ arrival->net, .traffic_class = request->traffic_class };
	memcpy(&route->from, request->server, sizeof(route->from));
	memcpy(&route->to, request->client, sizeof(route->to));
	if ((ipv6_addr_type(&route->from) | ipv6_addr_type(&route->to)) & IPV6_ADDR_LINKLOCAL)
		route->scope_id = arrival->ifindex;

	return !xcomm_sockaddr_from_mapped(&conn_req->local, &route->from, arrival->ifindex,
					   le16_to_cpu(request->server_port)) &&
	       !xcomm_sockaddr_from_mapped(&conn_req->remote, &route->to, arrival->ifindex,
					   le16_to_cpu(request->client_port)) &&
	       conn_req->local.ss_family == conn_req->remote.ss_family &&
	       !xcomm_sockaddr_is_any(&conn_req->local) &&
	       !xcomm_sockaddr_is_any(&conn_req->remote) &&
	       !xcomm_sockaddr_is_loopback(&conn_req->remote);
}

/*
 * A client can claim any address, but all that this side sends goes there. A repeated request is
 * recognised before anything else, since the port may have closed or filled up meanwhile.
 */
static int request_deliver(const struct arrival *arrival, const struct xcomm_ud_message *request,
			   struct xcomm_ud_conn_req *conn_req) __must_hold(&ports.lock)
{
	const struct xcomm_ud_key key = { le64_to_cpu(request->id), true };
	struct xcomm_table_port *port;
	struct xcomm_ud_route route;

	if (xcomm_ud_id_exists(key))
		return -EEXIST;
	if (!request_read_route(arrival, request, &route, &conn_req->base))
		return -ECONNREFUSED;
	port = xcomm_port_table_find(&ports, arrival->net, &conn_req->base.local);
	if (!port || (port->params.ifindex && port->params.ifindex != arrival->ifindex) ||
	    !xcomm_rdma_device_usable(arrival->ib, port->poller.loop->domain,
				      port->params.software))
		return -ECONNREFUSED;
	if (xcomm_backlog_is_full(&port->base))
		return -EBUSY;

	conn_req->id = xcomm_ud_id_create(key, &route);
	if (IS_ERR(conn_req->id))
		return PTR_ERR(conn_req->id);
	conn_req->client = request->end;
	conn_req->base.transport = &xcomm_ud_transport;
	memcpy(conn_req->base.greeting, request->greeting, XCOMM_GREETING_SIZE);
	xcomm_port_table_deliver(port, &conn_req->base);
	return 0;
}

static int request_take(struct ib_device *ib, const struct ib_cm_sidr_req_event_param *param,
			const struct xcomm_ud_message *request)
{
	struct arrival arrival = { .ib = ib };
	struct xcomm_ud_conn_req *conn_req;
	struct in6_addr server;
	unsigned int noio;
	int err = -ENOMEM;

	memcpy(&server, request->server, sizeof(server));
	if (!request_find_interface(&arrival, param, &server))
		return -ECONNREFUSED;

	/* Reclaim may wait for a filesystem's engine, which takes these locks too. */
	noio = memalloc_noio_save();
	conn_req = kzalloc(sizeof(*conn_req), GFP_KERNEL);
	mutex_lock(&ports.lock);
	if (conn_req)
		err = request_deliver(&arrival, request, conn_req);
	mutex_unlock(&ports.lock);
	memalloc_noio_restore(noio);

	put_net(arrival.net);
	if (err)
		kfree(conn_req);
	return err == -EEXIST ? 0 : err;
}

/* Each exchange has an id of its own, which a result other than zero destroys. */
static int service_event(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	const struct xcomm_ud_message *message = event->private_data;
	struct ib_cm_sidr_rep_param reply = { .private_data_len = 1 };
	int err = 0;
	u8 reason;

	if (event->event != IB_CM_SIDR_REQ_RECEIVED)
		return -EINVAL;
	if (message->type == XCOMM_UD_REQUEST)
		err = request_take(cm_id->device, &event->param.sidr_req_rcvd, message);
	else
		xcomm_ud_id_reset_by_peer((struct xcomm_ud_key){ le64_to_cpu(message->id),
								 message->type ==
									 XCOMM_UD_RESET_BY_CLIENT },
					  message->reject_reason);

	reason = err == -EBUSY || err == -ENOMEM ? XCOMM_REJECT_BUSY : 0;
	reply.private_data = &reason;
	reply.status = err ? IB_SIDR_REJECT : IB_SIDR_SUCCESS;
	ib_send_cm_sidr_rep(cm_id, &reply);
	return -EALREADY;
}

static int service_add(struct ib_device *ib)
{
	struct xcomm_rdma_device *rdma = xcomm_rdma_device_of(ib);
	struct xcomm_ud_device *device;
	int err;

	if (!rdma || !rdma->has_datagrams)
		return -EOPNOTSUPP;
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;
	device->rdma = rdma;
	refcount_set(&device->users, 1);
	init_completion(&device->unused);
	INIT_LIST_HEAD(&device->qps);
	device->pd = ib_alloc_pd(ib, 0);
	err = PTR_ERR_OR_ZERO(device->pd);
	if (err)
		goto err_free;
	device->listener = ib_create_cm_id(ib, service_event, NULL);
	err = PTR_ERR_OR_ZERO(device->listener);
	if (err)
		goto err_free_pd;
	err = ib_cm_listen(device->listener, cpu_to_be64(XCOMM_UD_SERVICE_ID));
	if (err)
		goto err_destroy_id;

	ib_set_client_data(ib, &xcomm_ud_client, device);
	mutex_lock(&xcomm_ud_lock);
	xcomm_ud_device_add(device);
	mutex_unlock(&xcomm_ud_lock);
	return 0;

err_destroy_id:
	ib_destroy_cm_id(device->listener);
err_free_pd:
	ib_dealloc_pd(device->pd);
err_free:
	kfree(device);
	return err;
}

static void service_remove(struct ib_device *ib, void *data)
{
	struct xcomm_ud_device *device = data;

	ib_destroy_cm_id(device->listener);
	mutex_lock(&xcomm_ud_lock);
	xcomm_ud_device_del(device);
	mutex_unlock(&xcomm_ud_lock);

	xcomm_ud_device_put(device);
	wait_for_completion(&device->unused);
	ib_dealloc_pd(device->pd);
	kfree(device);
}

/* Clients hear of a removal in the reverse of their order, so this one does before rdma's. */
struct ib_client xcomm_ud_client = {
	.name = "xcomm_ud",
	.add = service_add,
	.remove = service_remove,
};
