// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Workers with their quotas, and their listeners. */
#include <linux/netdevice.h>

#include "admin/commands.h"
#include "admin/walk.h"
#include "core/handle.h"
#include "proto/ep/auth.h"
#include "proto/cm/cm.h"
#include "quota/settings.h"
#include "transport/sockaddr.h"

static const u8 purposes[] = {
	[XCOMM_LISTENER_ACCEPTS] = XCOMM_PURPOSE_ACCEPT,
	[XCOMM_LISTENER_ASKS] = XCOMM_PURPOSE_ASK,
	[XCOMM_LISTENER_ADDRESS] = XCOMM_PURPOSE_ADDRESS,
	[XCOMM_LISTENER_LANES] = XCOMM_PURPOSE_LANES,
};

static void worker_dump_put_quota(struct xcomm_record *record, enum xcomm_setting_id id, u64 used,
				  u64 max)
{
	struct nlattr *nest = xcomm_nest_begin(record, XCOMM_A_QUOTA);

	xcomm_put_string(record, XCOMM_A_NAME, xcomm_settings[id].name);
	xcomm_put_u64(record, XCOMM_A_USED, used);
	xcomm_put_u64(record, XCOMM_A_MAXIMUM, max);
	xcomm_nest_end(record, nest);
}

static void worker_dump_put_user_quotas(struct xcomm_record *record, const struct xcomm_user *user)
{
	for (unsigned int i = 0; user && i < XCOMM_NR_RESOURCES; i++)
		worker_dump_put_quota(record, xcomm_resource_quota(i),
				      atomic_long_read(&user->used[i]),
				      xcomm_setting(xcomm_resource_quota(i)));
}

static int worker_dump_list_worker(struct xcomm_walk *walk)
{
	struct xcomm_worker *worker = walk->worker;
	struct xcomm_worker_attr *attr = &worker->attr;
	struct xcomm_context *ctx = worker->ctx;
	struct xcomm_record record;

	xcomm_walk_record(walk, &record);
	xcomm_put_bool(&record, XCOMM_A_EXITED, worker->shut_down);
	xcomm_put_limit(&record, XCOMM_A_LIMIT, READ_ONCE(worker->throttled_by));
	worker_dump_put_quota(&record, XCOMM_SET_MAX_WORKERS, atomic_read(&ctx->nr_workers),
			      ctx->max_workers);
	worker_dump_put_quota(&record, XCOMM_SET_MAX_REGIONS, atomic_read(&ctx->nr_regions),
			      ctx->max_regions);
	worker_dump_put_quota(&record, XCOMM_SET_MAX_LISTENERS, worker->nr_listeners,
			      xcomm_setting(XCOMM_SET_MAX_LISTENERS));
	worker_dump_put_quota(&record, XCOMM_SET_MAX_ENDPOINTS, worker->nr_endpoints,
			      attr->max_endpoints);
	worker_dump_put_quota(&record, XCOMM_SET_MAX_HANDSHAKES, worker->nr_half_open,
			      attr->max_handshakes);
	worker_dump_put_quota(&record, XCOMM_SET_MAX_REQUESTS, xcomm_worker_nr_requests(worker),
			      attr->max_requests);
	worker_dump_put_quota(&record, XCOMM_SET_PEER_MEMORY, worker->peer_memory.held,
			      attr->peer_memory);
	worker_dump_put_user_quotas(&record, ctx->user);
	return xcomm_record_end(&record);
}

int xcomm_dump_workers(struct sk_buff *skb, struct netlink_callback *cb)
{
	return xcomm_walk_workers(skb, cb, worker_dump_list_worker);
}

static void worker_dump_put_binding(struct xcomm_record *record, const struct xcomm_port *port)
{
	struct nlattr *nest = xcomm_nest_begin(record, XCOMM_A_BINDING);

	xcomm_put_u32(record, XCOMM_A_TRANSPORT, port->transport->id);
	xcomm_put_u32(record, XCOMM_A_PORT, xcomm_sockaddr_port(&port->addr));
	xcomm_nest_end(record, nest);
}

static void worker_dump_put_interface(struct xcomm_record *record,
				      const struct xcomm_listener *listener)
{
	struct net_device *dev;

	rcu_read_lock();
	dev = dev_get_by_index_rcu(listener->worker->ctx->domain.net, listener->ifindex);
	if (dev)
		xcomm_put_string(record, XCOMM_A_INTERFACE, dev->name);
	rcu_read_unlock();
}

static int worker_dump_list_listener(struct xcomm_id_node *id_node, void *walk)
{
	const struct xcomm_listener *listener =
		container_of(id_node, struct xcomm_listener, handle);
	struct xcomm_record record;

	xcomm_walk_record(walk, &record);
	xcomm_put_u64(&record, XCOMM_A_ID, xcomm_handle_number(listener->handle.id));
	xcomm_put_u32(&record, XCOMM_A_PURPOSE, purposes[listener->kind]);
	xcomm_put_address(&record, XCOMM_A_LOCAL, &listener->addr);
	worker_dump_put_interface(&record, listener);
	xcomm_put_bool(&record, XCOMM_A_KEYED,
		       xcomm_attr_has_key(&listener->attr) ||
			       listener->kind == XCOMM_LISTENER_LANES);
	/* Another worker may be answering one; either count will do. */
	xcomm_put_u32(&record, XCOMM_A_PENDING, data_race(listener->nr_pending));
	for (unsigned int i = 0; i < XCOMM_MAX_TRANSPORTS; i++)
		if (listener->ports[listener->attr.transports[i]])
			worker_dump_put_binding(&record,
						listener->ports[listener->attr.transports[i]]);
	if (listener->ports[XCOMM_TRANSPORT_UD] &&
	    !memchr(listener->attr.transports, XCOMM_TRANSPORT_UD, XCOMM_MAX_TRANSPORTS))
		worker_dump_put_binding(&record, listener->ports[XCOMM_TRANSPORT_UD]);
	return xcomm_record_end(&record);
}

static int worker_dump_list_listeners(struct xcomm_walk *walk)
{
	return xcomm_id_tree_visit(&walk->worker->listeners, &walk->position,
				   worker_dump_list_listener, walk);
}

int xcomm_dump_listeners(struct sk_buff *skb, struct netlink_callback *cb)
{
	return xcomm_walk_workers(skb, cb, worker_dump_list_listeners);
}
