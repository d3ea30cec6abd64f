// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listening, and the connection requests that arrive. */
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <rdma/ib_cm.h>

#include "quota/user.h"
#include "transport/filter.h"
#include "transport/rdma/drivers.h"
#include "transport/sockaddr.h"

static void conn_req_free(struct kref *ref)
{
	kfree(container_of(ref, struct xcomm_rdma_conn_req, ref));
}

static void conn_req_put(struct xcomm_rdma_conn_req *conn_req)
{
	kref_put(&conn_req->ref, conn_req_free);
}

static void send_reject(struct rdma_cm_id *id, u8 reason)
{
	struct xcomm_rdma_hello hello = xcomm_rdma_hello(reason);

	rdma_reject(id, &hello, sizeof(hello), IB_CM_REJ_CONSUMER_DEFINED);
}

static void conn_req_dismiss_work(struct work_struct *work)
{
	struct xcomm_rdma_conn_req *conn_req =
		container_of(work, struct xcomm_rdma_conn_req, dismiss);
	struct rdma_cm_id *id = xchg(&conn_req->id, NULL);

	if (id) {
		send_reject(id, READ_ONCE(conn_req->reject_reason));
		rdma_destroy_id(id);
	}
	conn_req_put(conn_req);
}

static void conn_req_dismiss(struct xcomm_rdma_conn_req *conn_req)
{
	kref_get(&conn_req->ref);
	if (!queue_work(xcomm_rdma_wq, &conn_req->dismiss))
		conn_req_put(conn_req);
}

/*
 * Before an accept, any event means that the client or the device has gone. The
 * connection request is alive, since whoever takes its id holds it until this cannot run.
 */
static int conn_req_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	conn_req_dismiss(id->context);
	return 0;
}

/* Over iWARP, irdma does not report this, and negotiates it by itself. */
static u8 conn_req_reads_in(const struct rdma_cm_id *id, const struct rdma_conn_param *param)
{
	if (id->device->ops.driver_id == RDMA_DRIVER_IRDMA &&
	    rdma_protocol_iwarp(id->device, id->port_num))
		return XCOMM_RDMA_MAX_READS;
	return param->responder_resources;
}

static bool conn_req_is_valid(const struct rdma_cm_id *id, const struct rdma_conn_param *param)
{
	return param->private_data_len >= sizeof(struct xcomm_rdma_request) &&
	       xcomm_rdma_hello_valid(param->private_data, param->private_data_len) &&
	       param->initiator_depth && conn_req_reads_in(id, param);
}

/* A request over RoCE names no scope, so a link-local address gets the interface's. */
static int conn_req_take_address(union xcomm_sockaddr *to, union xcomm_sockaddr from, int ifindex)
{
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&from;

	if (from.ss_family == AF_INET6 && !v6->sin6_scope_id)
		v6->sin6_scope_id = ifindex;
	return xcomm_sockaddr_clean(to, &from);
}

/* From the handler of a connection request. Takes over @id, unless it returns NULL. */
static struct xcomm_rdma_conn_req *conn_req_create(struct rdma_cm_id *id,
						   const struct rdma_conn_param *param)
{
	const struct xcomm_rdma_request *request = param->private_data;
	const struct rdma_addr *addr = &id->route.addr;
	struct xcomm_rdma_conn_req *conn_req;

	if (!conn_req_is_valid(id, param))
		return NULL;

	conn_req = kzalloc(sizeof(*conn_req), GFP_KERNEL_ACCOUNT);
	if (!conn_req)
		return NULL;

	if (conn_req_take_address(&conn_req->base.local, *xcomm_sockaddr_of(&addr->src_addr),
				  addr->dev_addr.bound_dev_if) ||
	    conn_req_take_address(&conn_req->base.remote, *xcomm_sockaddr_of(&addr->dst_addr),
				  addr->dev_addr.bound_dev_if)) {
		kfree(conn_req);
		return NULL;
	}

	conn_req->base.transport = &xcomm_rdma_transport;
	memcpy(conn_req->base.greeting, request->greeting, XCOMM_GREETING_SIZE);
	conn_req->id = id;
	conn_req->reads_out = param->initiator_depth;
	conn_req->reads_in = conn_req_reads_in(id, param);
	kref_init(&conn_req->ref);
	INIT_WORK(&conn_req->dismiss, conn_req_dismiss_work);

	id->context = conn_req;
	id->event_handler = conn_req_event;
	return conn_req;
}

/* A @reason of zero tells the client that nobody listens. */
void xcomm_rdma_reject(struct xcomm_conn_req *base, u8 reason)
{
	struct xcomm_rdma_conn_req *conn_req = container_of(base, struct xcomm_rdma_conn_req, base);

	WRITE_ONCE(conn_req->reject_reason, reason);
	conn_req_dismiss(conn_req);
	conn_req_put(conn_req);
}

struct xcomm_conn *xcomm_rdma_accept(struct xcomm_loop *loop, struct xcomm_conn_req *base,
				     const u8 *answer, const struct xcomm_params *params)
{
	struct xcomm_rdma_conn_req *conn_req = container_of(base, struct xcomm_rdma_conn_req, base);
	struct xcomm_rdma_conn *conn;
	struct rdma_cm_id *id;
	int err = -ECONNRESET;

	conn = xcomm_rdma_conn_alloc(loop, params);
	if (!conn) {
		xcomm_rdma_reject(base, 0);
		return ERR_PTR(-ENOMEM);
	}

	conn->base.local = base->local;
	conn->base.remote = base->remote;
	conn->reads_out = conn_req->reads_out;
	conn->reads_in = conn_req->reads_in;
	memcpy(conn->answer, answer, sizeof(conn->answer));
	id = xchg(&conn_req->id, NULL);
	if (id)
		err = xcomm_rdma_cm_accept(conn, id);
	conn_req_put(conn_req);

	if (err) {
		xcomm_rdma_conn_abandon(conn);
		return ERR_PTR(xcomm_is_own_lack(err) ? err : -ECONNRESET);
	}
	return &conn->base;
}

/* For the addresses of a bond to reach its new device, which another work item sees to. */
#define FAILOVER_DELAY (HZ / 2)

/* iw_cm allocates a record for each place in the backlog, on each device. */
#define IWARP_LISTEN_COST (XCOMM_PORT_BACKLOG * SZ_512)

struct xcomm_rdma_port {
	struct xcomm_port base;
	struct xcomm_params params; /* fixed */

	/* Guarded by the engine lock. */
	struct xcomm_poller poller;
	size_t cost; /* in its user's memory */

	/*
	 * "::" takes a second id for IPv4, since iWARP would show those clients as
	 * mapped addresses, which rdma_cm refuses.
	 */
	struct mutex ids_lock; /* guards the four fields below; no handler takes it */
	bool is_closed;
	struct ib_event_handler events; /* of the device that @id is bound to, if any */
	struct rdma_cm_id *id;
	struct rdma_cm_id *ipv4_id;
	struct work_struct removal;
	struct delayed_work failover;
};

/* An error has rdma_cm destroy the id, and reject the request if this has not. */
static int port_handle_request(struct xcomm_rdma_port *port, struct rdma_cm_id *id,
			       const struct rdma_conn_param *param)
{
	const struct rdma_dev_addr *dev = &id->route.addr.dev_addr;
	struct xcomm_rdma_conn_req *conn_req;

	/* rdma_cm listens on every device. */
	if (!xcomm_rdma_device_usable(id->device, port->poller.loop->domain,
				      port->params.software) ||
	    (port->params.ifindex && port->params.ifindex != dev->bound_dev_if))
		return -ECONNREFUSED;
	if (xcomm_backlog_is_full(&port->base)) {
		send_reject(id, XCOMM_REJECT_BUSY);
		return -EBUSY;
	}

	conn_req = conn_req_create(id, param);

	if (!conn_req)
		return -ECONNREFUSED;
	xcomm_backlog_add(&port->base, &conn_req->base);
	xcomm_poller_wake(&port->poller);
	return 0;
}

static int port_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct xcomm_rdma_port *port = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return port_handle_request(port, id, &event->param.conn);

	/* A wildcard listener has no device, and never gets these. */
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		queue_work(xcomm_rdma_wq, &port->removal);
	else if (event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		mod_delayed_work(xcomm_rdma_wq, &port->failover, FAILOVER_DELAY);
	return 0;
}

/* rdma_cm is silent about a failover that keeps the bond's hardware address. */
static void port_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct xcomm_rdma_port *port = container_of(handler, struct xcomm_rdma_port, events);

	if (event->event == IB_EVENT_GID_CHANGE)
		mod_delayed_work(xcomm_rdma_wq, &port->failover, FAILOVER_DELAY);
}

static void port_destroy_first_id(struct xcomm_rdma_port *port) __must_hold(&port->ids_lock)
{
	if (port->events.device)
		ib_unregister_event_handler(&port->events);
	if (port->id)
		rdma_destroy_id(port->id);
	port->events.device = NULL;
	port->id = NULL;
}

/* Afterwards no handler runs. */
static void port_destroy_ids(struct xcomm_rdma_port *port)
{
	mutex_lock(&port->ids_lock);
	if (port->ipv4_id)
		rdma_destroy_id(port->ipv4_id);
	port->ipv4_id = NULL;
	port_destroy_first_id(port);
	port->is_closed = true;
	mutex_unlock(&port->ids_lock);
}

static void port_removal_work(struct work_struct *work)
{
	port_destroy_ids(container_of(work, struct xcomm_rdma_port, removal));
}

/* One at a time, since the owner may unlisten from the upcall. */
static bool port_poll(struct xcomm_poller *poller)
{
	struct xcomm_rdma_port *port = container_of(poller, struct xcomm_rdma_port, poller);
	struct xcomm_conn_req *conn_req = xcomm_backlog_take(&port->base);

	if (!conn_req)
		return false;
	if (xcomm_filter_accept(poller->loop->domain->net, port->params.caller, &conn_req->remote,
				&conn_req->local))
		xcomm_rdma_reject(conn_req, 0);
	else
		port->base.on_conn_req(&port->base, conn_req);
	return true;
}

static const struct xcomm_poller_ops port_poller_ops = {
	.poll = port_poll,
};

void xcomm_rdma_unlisten(struct xcomm_port *base)
{
	struct xcomm_rdma_port *port = container_of(base, struct xcomm_rdma_port, base);
	struct xcomm_conn_req *conn_req;

	port_destroy_ids(port);
	cancel_work_sync(&port->removal);
	cancel_delayed_work_sync(&port->failover);

	xcomm_poller_remove(&port->poller);
	while ((conn_req = xcomm_backlog_take(&port->base)))
		xcomm_rdma_reject(conn_req, 0);
	xcomm_user_uncharge(port->poller.loop->domain->user, port->cost);
	mutex_destroy(&port->ids_lock);
	kfree(port);
}

struct listen_call {
	struct work_struct work;
	struct rdma_cm_id *id;
	int err;
};

static void port_listen_work(struct work_struct *work)
{
	struct listen_call *call = container_of(work, struct listen_call, work);

	call->err = rdma_listen(call->id, XCOMM_PORT_BACKLOG);
}

/* siw opens its socket in the running task's namespace, and a kworker's is the initial one. */
static int port_listen_in(struct net *net, struct rdma_cm_id *id)
{
	struct listen_call call = { .id = id };

	if (!net_eq(net, &init_net) || net_eq(net, current->nsproxy->net_ns))
		return rdma_listen(id, XCOMM_PORT_BACKLOG);

	INIT_WORK_ONSTACK(&call.work, port_listen_work);
	queue_work(xcomm_rdma_wq, &call.work);
	flush_work(&call.work);
	destroy_work_on_stack(&call.work);
	return call.err;
}

static int port_pay_for_backlog(struct xcomm_rdma_port *port, struct rdma_cm_id *id)
{
	struct xcomm_domain *domain = port->poller.loop->domain;
	size_t devices = id->device ? rdma_protocol_iwarp(id->device, id->port_num) :
				      xcomm_rdma_devices_summary(domain, true).nr_iwarp;
	int err = devices ? xcomm_user_charge(domain->user, devices * IWARP_LISTEN_COST, false) : 0;

	if (!err)
		port->cost += devices * IWARP_LISTEN_COST;
	return err;
}

/* Sets @addr's port if that is zero. */
static int port_bind(struct xcomm_rdma_port *port, union xcomm_sockaddr *addr,
		     struct rdma_cm_id **slot) __must_hold(&port->ids_lock)
{
	struct xcomm_domain *domain = port->poller.loop->domain;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(domain->net, port_event, port, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	*slot = id;
	rdma_set_afonly(id, 1);

	/* The address is this host's, so this is rdma_cm's word for a clash with a wildcard. */
	err = rdma_bind_addr(id, (struct sockaddr *)addr);
	if (err)
		return err == -EADDRNOTAVAIL ? -EADDRINUSE : err;
	if (id->device && !xcomm_rdma_device_usable(id->device, domain, port->params.software))
		return -ENODEV;
	xcomm_sockaddr_set_port(addr,
				xcomm_sockaddr_port(xcomm_sockaddr_of(&id->route.addr.src_addr)));
	if (id->device) {
		INIT_IB_EVENT_HANDLER(&port->events, id->device, port_device_event);
		ib_register_event_handler(&port->events);
	}
	return 0;
}

static int port_start_listening(struct xcomm_rdma_port *port, struct rdma_cm_id *id)
{
	const struct ib_device *ib = id->device;
	struct net *net = port->poller.loop->domain->net;
	int err = port_pay_for_backlog(port, id) ?: port_listen_in(net, id);

	if (ib && xcomm_rdma_caps(ib->ops.driver_id, &ib->attrs).listens_by_tcp)
		port->base.holds_tcp_port = true;
	/* erdma has no IPv6, and "::" then serves only by its second id. */
	if (err == -EAFNOSUPPORT && !ib)
		return 0;
	/* The port is ours in rdma_cm's space, so this is the driver's clash in TCP's. */
	return err == -EADDRINUSE ? -EBUSY : err;
}

static int port_open_id(struct xcomm_rdma_port *port, union xcomm_sockaddr *addr,
			struct rdma_cm_id **slot)
{
	int err;

	mutex_lock(&port->ids_lock);
	err = port_bind(port, addr, slot) ?: port_start_listening(port, *slot);
	mutex_unlock(&port->ids_lock);
	return err;
}

static bool port_has_moved(struct xcomm_rdma_port *port) __must_hold(&port->ids_lock)
{
	struct xcomm_link now;

	if (!port->id)
		return true;
	return !xcomm_rdma_route(port->poller.loop->domain, &port->base.addr, true,
				 port->params.software, &now) &&
	       (strcmp(now.place.device, port->id->device->name) ||
		now.place.port != port->id->port_num);
}

/* An id stays on the device that had its address, so it takes a new one to follow a bond. */
static void port_failover_work(struct work_struct *work)
{
	struct xcomm_rdma_port *port =
		container_of(to_delayed_work(work), struct xcomm_rdma_port, failover);
	union xcomm_sockaddr addr = port->base.addr;

	mutex_lock(&port->ids_lock);
	if (!port->is_closed && port_has_moved(port)) {
		port_destroy_first_id(port);
		if (port_bind(port, &addr, &port->id) ||
		    rdma_listen(port->id, XCOMM_PORT_BACKLOG)) {
			port_destroy_first_id(port);
			queue_delayed_work(xcomm_rdma_wq, &port->failover, FAILOVER_DELAY);
		}
	}
	mutex_unlock(&port->ids_lock);
}

static int port_open_wildcard(struct xcomm_rdma_port *port, struct net *net)
{
	struct xcomm_rdma_summary summary =
		xcomm_rdma_devices_summary(port->poller.loop->domain, port->params.software);
	union xcomm_sockaddr ipv4 = { .ss_family = AF_INET };
	int err;

	/*
	 * rdma_cm listens on every device, and port_listen_in() could not take siw to this
	 * namespace.
	 */
	if (summary.any_siw && !net_eq(net, &init_net) && !net_eq(net, current->nsproxy->net_ns))
		return -ENODEV;
	/* Nor could it leave siw out. */
	if (summary.any_siw && !port->params.software)
		return -ENODEV;
	/* With no device at all, it listens for one that may come. */
	if (!summary.nr_ports && (summary.any_unasked || !net_eq(net, &init_net)))
		return -ENODEV;

	port->base.holds_tcp_port = summary.any_listens_by_tcp;
	err = port_open_id(port, &port->base.addr, &port->id);
	if (err || port->base.addr.ss_family == AF_INET)
		return err;

	xcomm_sockaddr_set_port(&ipv4, xcomm_sockaddr_port(&port->base.addr));
	return port_open_id(port, &ipv4, &port->ipv4_id);
}

static int port_open(struct xcomm_rdma_port *port, struct net *net)
{
	union xcomm_sockaddr *addr = &port->base.addr;

	if (xcomm_sockaddr_is_any(addr))
		return port_open_wildcard(port, net);

	/* To rdma_cm a loopback address is a wildcard, which other hosts could reach. */
	if (xcomm_sockaddr_is_loopback(addr))
		return -ENODEV;
	if (!xcomm_sockaddr_is_local(net, addr))
		return -EADDRNOTAVAIL;
	return port_open_id(port, addr, &port->id);
}

struct xcomm_port *xcomm_rdma_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				     const struct xcomm_params *params)
{
	struct xcomm_rdma_port *port;
	int err;

	port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	if (!port)
		return ERR_PTR(-ENOMEM);

	xcomm_port_init(&port->base, &xcomm_rdma_transport, addr);
	port->params = *params;
	xcomm_poller_init(&port->poller, loop, &port_poller_ops);
	mutex_init(&port->ids_lock);
	INIT_WORK(&port->removal, port_removal_work);
	INIT_DELAYED_WORK(&port->failover, port_failover_work);

	err = port_open(port, loop->domain->net);
	if (err) {
		xcomm_rdma_unlisten(&port->base);
		return ERR_PTR(err);
	}
	return &port->base;
}
