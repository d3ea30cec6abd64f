// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening and closing listeners, with a port on each transport. */
#include <linux/hashtable.h>
#include <linux/random.h>
#include <linux/ratelimit.h>
#include <linux/slab.h>

#include "proto/cm/cm.h"
#include "quota/settings.h"
#include "transport/filter.h"
#include "transport/sockaddr.h"

/* Transports pick port numbers apart, so the first one's choice may be taken on another. */
#define PORT_PICKS 32

/* The listeners behind workers' addresses, by worker id. */
static DEFINE_SPINLOCK(addressed_lock);
static DEFINE_HASHTABLE(addressed, 8);

bool xcomm_worker_listens_in(struct net *net, xcomm_handle id)
{
	const struct xcomm_listener *listener;
	bool found = false;

	spin_lock(&addressed_lock);
	hash_for_each_possible(addressed, listener, node, id)
		found |= listener->worker->id == id && listener->worker->ctx->domain.net == net;
	spin_unlock(&addressed_lock);
	return found;
}

static void listener_close_ports(struct xcomm_listener *listener)
{
	unsigned int id;

	for (id = 0; id < XCOMM_NR_TRANSPORTS; id++) {
		if (listener->ports[id])
			listener->ports[id]->transport->unlisten(listener->ports[id]);
		listener->ports[id] = NULL;
	}
}

static bool listener_holds_tcp_port(const struct xcomm_listener *listener)
{
	const struct xcomm_port *rdma = listener->ports[XCOMM_TRANSPORT_RDMA];

	return listener->ports[XCOMM_TRANSPORT_TCP] || (rdma && rdma->holds_tcp_port);
}

/* Gives -ENODEV if the listener simply does without this transport. */
static int listener_open_port(struct xcomm_listener *listener, u8 id)
{
	const struct xcomm_params params = {
		.caller = &listener->caller,
		.ifindex = listener->ifindex,
		.software = listener->attr.flags & XCOMM_EP_SOFTWARE_RDMA,
	};
	union xcomm_sockaddr addr = listener->addr;
	struct xcomm_port *port;

	if (xcomm_listener_is_implicit(listener))
		xcomm_sockaddr_set_port(&addr, xcomm_listener_port(listener, id));
	port = xcomm_transport_get(id)->listen(&listener->worker->loop, &addr, &params);
	if (IS_ERR(port)) {
		bool wants_tcp_port = PTR_ERR(port) == -EBUSY ||
				      (PTR_ERR(port) == -EADDRINUSE && id == XCOMM_TRANSPORT_TCP);

		if (!wants_tcp_port)
			return PTR_ERR(port);
		return listener_holds_tcp_port(listener) ? -ENODEV : -EADDRINUSE;
	}

	port->on_conn_req = listener->worker->proto->on_conn_req;
	port->owner = listener;
	listener->ports[id] = port;
	if (!xcomm_listener_is_implicit(listener))
		xcomm_sockaddr_set_port(&listener->addr, xcomm_sockaddr_port(&port->addr));
	return 0;
}

/* The default list does not name ud, which goes with rdma. */
static int listener_add_datagrams(struct xcomm_listener *listener)
{
	int err;

	if (!listener->ports[XCOMM_TRANSPORT_RDMA] || listener->ports[XCOMM_TRANSPORT_UD] ||
	    !xcomm_listener_serves(listener, XCOMM_TRANSPORT_UD))
		return 0;
	err = listener_open_port(listener, XCOMM_TRANSPORT_UD);
	return err == -ENODEV ? 0 : err;
}

static int listener_open_named_ports(struct xcomm_listener *listener)
{
	const u8 *ids = listener->attr.transports;
	int result = -ENODEV;

	for (unsigned int i = 0; i < XCOMM_MAX_TRANSPORTS && ids[i]; i++) {
		int err;

		if (!xcomm_attr_allows(&listener->attr, xcomm_transport_get(ids[i]))) {
			result = result ? -ENOPROTOOPT : 0;
			continue;
		}
		err = listener_open_port(listener, ids[i]);
		if (err && err != -ENODEV)
			return err;
		result = err ? result : 0;
	}
	return result ?: listener_add_datagrams(listener);
}

static int listener_open_ports(struct xcomm_listener *listener, const union xcomm_sockaddr *addr)
{
	struct net *net = listener->worker->ctx->domain.net;
	int err;

	listener->addr = *addr;
	err = listener_open_named_ports(listener);

	/* Each transport has its own ports, and clients would go to a rival on a better one. */
	if (!err && !xcomm_listener_is_implicit(listener) &&
	    !xcomm_listener_serves(listener, XCOMM_TRANSPORT_LOCAL))
		err = listener_open_port(listener, XCOMM_TRANSPORT_LOCAL);
	if (!err && !listener->ports[XCOMM_TRANSPORT_TCP])
		err = xcomm_filter_bind(net, &listener->caller, addr);
	if (err)
		listener_close_ports(listener);
	return err;
}

static void listener_init(struct xcomm_listener *listener)
{
	INIT_LIST_HEAD(&listener->pending_conns);
	if (xcomm_context_is_user(listener->worker->ctx) && listener->kind != XCOMM_LISTENER_LANES)
		xcomm_caller_init(&listener->caller);
	/* Further lanes would come through other interfaces. */
	if (listener->ifindex)
		listener->attr.max_lanes = 1;
}

static void listener_mix_address(struct xcomm_ep_attr *attr, const struct xcomm_listener *listener)
{
	u16 ports[XCOMM_NR_TRANSPORTS] = {};

	for (u8 id = XCOMM_TRANSPORT_NONE + 1; id < XCOMM_NR_TRANSPORTS; id++)
		ports[id] = xcomm_listener_port(listener, id);
	xcomm_attr_mix_address(attr, listener->secret, ports);
}

/* Whether the listener gives less than @attr demands. */
static bool listener_falls_short(const struct xcomm_listener *listener,
				 const struct xcomm_ep_attr *attr)
{
	u32 has = listener->attr.flags;
	struct xcomm_ep_attr mixed = *attr;
	bool is_other_key;

	listener_mix_address(&mixed, listener);
	is_other_key = crypto_memneq(mixed.auth_key, listener->attr.auth_key, XCOMM_AUTH_KEY_SIZE);
	memzero_explicit(&mixed, sizeof(mixed));
	return (is_other_key && xcomm_attr_has_key(attr)) ||
	       (!(has & XCOMM_EP_ENCRYPT) &&
		attr->flags & ~has & (XCOMM_EP_ENCRYPT | XCOMM_EP_ENCRYPT_TCP));
}

struct xcomm_listener *xcomm_listener_open(struct xcomm_worker *worker,
					   const union xcomm_sockaddr *addr, int ifindex,
					   enum xcomm_listener_kind kind,
					   const struct xcomm_ep_attr *attr)
{
	unsigned int picks = xcomm_sockaddr_port(addr) ? 1 : PORT_PICKS;
	struct xcomm_listener *listener;
	int err;

	if (worker->nr_listeners >= xcomm_setting(XCOMM_SET_MAX_LISTENERS))
		return ERR_PTR(xcomm_over_quota(XCOMM_SET_MAX_LISTENERS));
	listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	err = listener ? xcomm_user_add(worker->ctx->user, XCOMM_USER_LISTENERS) : -ENOMEM;
	if (err)
		goto err_free;

	listener->worker = worker;
	listener->kind = kind;
	listener->attr = *attr;
	listener->ifindex = ifindex;
	listener_init(listener);
	do
		err = listener_open_ports(listener, addr);
	while (err == -EADDRINUSE && --picks);
	if (err)
		goto err_uncount;

	xcomm_id_tree_add(&worker->listeners, &listener->handle,
			  xcomm_handle_new(XCOMM_HANDLE_LISTENER));
	worker->nr_listeners++;
	if (kind == XCOMM_LISTENER_ADDRESS) {
		if (attr->flags & XCOMM_EP_SHARED)
			listener->job = xcomm_attr_group(worker, attr, true);
		get_random_bytes(listener->secret, sizeof(listener->secret));
		listener_mix_address(&listener->attr, listener);
		spin_lock(&addressed_lock);
		hash_add(addressed, &listener->node, worker->id);
		spin_unlock(&addressed_lock);
	}
	return listener;

err_uncount:
	xcomm_caller_destroy(&listener->caller);
	xcomm_user_remove(worker->ctx->user, XCOMM_USER_LISTENERS);
err_free:
	kfree_sensitive(listener);
	return ERR_PTR(err);
}

struct xcomm_listener *xcomm_listener_get_implicit(struct xcomm_worker *worker,
						   enum xcomm_listener_kind kind, int ifindex,
						   const struct xcomm_ep_attr *attr)
{
	union xcomm_sockaddr any = { .ss_family = AF_INET6 };
	struct xcomm_listener *listener, *next;

	rbtree_postorder_for_each_entry_safe(listener, next, &worker->listeners, handle.node)
		if (listener->kind == kind && listener->ifindex == ifindex)
			return listener_falls_short(listener, attr) ? ERR_PTR(-EINVAL) : listener;

	listener = xcomm_listener_open(worker, &any, ifindex, kind, attr);
	if (listener != ERR_PTR(-EAFNOSUPPORT))
		return listener;
	any.ss_family = AF_INET;
	return xcomm_listener_open(worker, &any, ifindex, kind, attr);
}

u16 xcomm_lane_port(const struct xcomm_ep *ep, u8 transport)
{
	const struct xcomm_ep_attr attr = {
		.flags = (ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA) | XCOMM_EP_RC_ON_DEMAND,
		.transports = { XCOMM_TRANSPORT_RDMA },
	};
	struct xcomm_listener *listener;

	if (ep->worker->shut_down)
		return 0;
	listener =
		xcomm_listener_get_implicit(ep->worker, XCOMM_LISTENER_LANES, ep->ifindex, &attr);
	if (IS_ERR(listener) || !listener->ports[transport])
		return 0;
	return xcomm_listener_port(listener, transport);
}

struct xcomm_listener *xcomm_listener_find(struct xcomm_worker *worker, xcomm_handle handle)
{
	struct xcomm_id_node *id_node = xcomm_id_tree_find(&worker->listeners, handle);
	struct xcomm_listener *listener = xcomm_id_entry(id_node, struct xcomm_listener, handle);

	return listener && !xcomm_listener_is_implicit(listener) ? listener : NULL;
}

void xcomm_listener_describe(const struct xcomm_listener *listener, struct xcomm_info *info)
{
	unsigned int i, held = 0;

	*info = (struct xcomm_info){ .value = listener->attr.value };
	xcomm_sockaddr_store(&info->local, &listener->addr);
	if (xcomm_attr_has_key(&listener->attr))
		info->flags = XCOMM_INFO_KEYED;
	for (i = 0; i < XCOMM_MAX_TRANSPORTS; i++)
		if (listener->ports[listener->attr.transports[i]])
			info->transports[held++] = listener->attr.transports[i];
}

void xcomm_listener_free(struct xcomm_listener *listener)
{
	struct xcomm_worker *worker = listener->worker;

	spin_lock(&addressed_lock);
	hash_del(&listener->node);
	spin_unlock(&addressed_lock);

	xcomm_pending_conns_reject(listener);
	listener_close_ports(listener);
	xcomm_id_tree_del(&worker->listeners, &listener->handle);
	worker->nr_listeners--;
	xcomm_user_remove(worker->ctx->user, XCOMM_USER_LISTENERS);
	xcomm_caller_destroy(&listener->caller);
	kfree_sensitive(listener);
}

void xcomm_listeners_free(struct xcomm_worker *worker)
{
	struct rb_node *node;

	while ((node = rb_first(&worker->listeners)))
		xcomm_listener_free(rb_entry(node, struct xcomm_listener, handle.node));
}
