// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Events for the sockets that asked for them. A multicast group would show each
 * member every user's connections, so each monitor gets its own copy.
 */
#include <linux/slab.h>
#include <net/sock.h>

#include "admin/commands.h"
#include "proto/ep/endpoint.h"

#define MAX_MONITORS_PER_USER 16

/* Fixed, but for the link. */
struct monitor {
	struct list_head link;
	struct xcomm_reader reader;
	kuid_t payer;
	struct sock *socket;
	u32 portid;
};

static DEFINE_MUTEX(monitors_lock); /* guards changes to the list, which is read under RCU */
static LIST_HEAD(monitors);

/* A socket that misses one reports ENOBUFS. @ep is NULL for the farewell. */
static void monitor_send_event(const struct monitor *monitor, const struct xcomm_ep *ep, u32 event)
{
	struct xcomm_record record;
	struct sk_buff *skb;

	/* A socket frees its port id, for anyone to take, before the notice of its release. */
	if (sock_flag(monitor->socket, SOCK_DEAD))
		return;
	skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_ATOMIC);
	if (!skb) {
		WRITE_ONCE(monitor->socket->sk_err, ENOBUFS);
		sk_error_report(monitor->socket);
		return;
	}

	xcomm_record_begin(&record, skb, monitor->portid, 0, 0, XCOMM_CMD_MONITOR);
	if (ep) {
		xcomm_put_u32(&record, XCOMM_A_EVENT, event);
		xcomm_put_worker(&record, &monitor->reader, ep->worker);
		xcomm_put_endpoint(&record, ep);
	}
	if (xcomm_record_end(&record))
		nlmsg_free(skb);
	else
		genlmsg_unicast(monitor->reader.net, skb, monitor->portid);
}

static int monitor_state_changed(struct notifier_block *block, unsigned long state, void *data)
{
	const struct xcomm_ep *ep = data;
	const struct monitor *monitor;
	u32 event;

	if (state == XCOMM_EP_READY)
		event = XCOMM_EVENT_CONNECTED;
	else if (state == XCOMM_EP_DRAINING)
		event = xcomm_ep_has_failed(ep) ? XCOMM_EVENT_FAILED : XCOMM_EVENT_CLOSED;
	else
		return NOTIFY_DONE;

	/* The chain is called under RCU. */
	list_for_each_entry_rcu(monitor, &monitors, link)
		if (xcomm_reader_sees(&monitor->reader, ep->worker->ctx))
			monitor_send_event(monitor, ep, event);
	return NOTIFY_OK;
}

static struct monitor *monitor_find(const struct net *net, u32 portid) __must_hold(&monitors_lock)
{
	struct monitor *monitor;

	list_for_each_entry(monitor, &monitors, link)
		if (monitor->portid == portid && net_eq(monitor->reader.net, net))
			return monitor;
	return NULL;
}

static void monitor_free(struct monitor *monitor)
{
	sock_put(monitor->socket);
	xcomm_reader_destroy(&monitor->reader);
	kfree(monitor);
}

static int monitor_socket_closed(struct notifier_block *block, unsigned long what, void *data)
{
	const struct netlink_notify *socket = data;
	struct monitor *monitor;

	if (what != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;

	mutex_lock(&monitors_lock);
	monitor = monitor_find(socket->net, socket->portid);
	if (monitor)
		list_del_rcu(&monitor->link);
	mutex_unlock(&monitors_lock);

	if (monitor) {
		synchronize_rcu();
		monitor_free(monitor);
	}
	return NOTIFY_OK;
}

static int monitor_add(struct monitor *new, struct genl_info *info) __must_hold(&monitors_lock)
{
	const struct monitor *monitor;
	unsigned int own = 0;

	if (monitor_find(new->reader.net, new->portid))
		return xcomm_refuse(info, -EALREADY, "this socket is a monitor already");
	list_for_each_entry(monitor, &monitors, link)
		own += uid_eq(monitor->payer, new->payer);
	if (own >= MAX_MONITORS_PER_USER)
		return xcomm_refuse(info, -ETOOMANYREFS, "this user has too many monitors");
	list_add_tail_rcu(&new->link, &monitors);
	return 0;
}

int xcomm_monitor(struct sk_buff *request, struct genl_info *info)
{
	struct monitor *monitor = kmalloc(sizeof(*monitor), GFP_KERNEL_ACCOUNT);
	int err;

	if (!monitor)
		return -ENOMEM;
	xcomm_reader_init(&monitor->reader, request);
	monitor->payer = xcomm_payer();
	monitor->socket = NETLINK_CB(request).sk;
	sock_hold(monitor->socket);
	monitor->portid = info->snd_portid;

	mutex_lock(&monitors_lock);
	err = monitor_add(monitor, info);
	mutex_unlock(&monitors_lock);
	if (err)
		monitor_free(monitor);
	return err;
}

static struct notifier_block state_watcher = { .notifier_call = monitor_state_changed };
static struct notifier_block socket_watcher = { .notifier_call = monitor_socket_closed };

void xcomm_monitors_init(void)
{
	netlink_register_notifier(&socket_watcher);
	atomic_notifier_chain_register(&xcomm_ep_watchers, &state_watcher);
}

void xcomm_monitors_exit(void)
{
	struct monitor *monitor, *next;

	atomic_notifier_chain_unregister(&xcomm_ep_watchers, &state_watcher);
	mutex_lock(&monitors_lock);
	list_for_each_entry_safe(monitor, next, &monitors, link) {
		monitor_send_event(monitor, NULL, 0);
		list_del(&monitor->link);
		monitor_free(monitor);
	}
	mutex_unlock(&monitors_lock);
	netlink_unregister_notifier(&socket_watcher);
}
