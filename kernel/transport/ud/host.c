// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The routes to other hosts, each with its address handle, which all workers share. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/slab.h>
#include <net/netns/hash.h>
#include <rdma/ib_sa.h>

#include "transport/sockaddr.h"
#include "transport/ud/ud.h"

DEFINE_MUTEX(xcomm_ud_lock); /* also guards the two below */
static LIST_HEAD(devices);
static DEFINE_HASHTABLE(hosts, 10);

struct workqueue_struct *xcomm_ud_wq;

void xcomm_ud_id_kick(struct xcomm_ud_id *id)
{
	lockdep_assert_held(&xcomm_ud_lock);

	/* A failed connection still holds its device, whose removal waits for no callback. */
	if (id->owner && id->error)
		xcomm_poller_wake_urgent(id->owner);
	else if (id->owner)
		xcomm_poller_wake(id->owner);
	if (id->is_released || id->request || id->error)
		mod_delayed_work(xcomm_ud_wq, &id->work, 0);
}

/* Without @err, it has been resolved. */
static void host_report(struct xcomm_ud_host *host, int err)
{
	struct xcomm_ud_id *id;

	host->error = host->error ?: err;
	host->is_stale |= !!err;
	list_for_each_entry(id, &host->ids, link) {
		id->error = id->error ?: err;
		id->peer_has_it &= !err;
		xcomm_ud_id_kick(id);
		cond_resched();
	}
}

static int host_make_address_handle(struct xcomm_ud_host *host)
{
	struct rdma_cm_id *cm_id = host->cm_id;
	struct sa_path_rec *path = cm_id->route.path_rec;
	struct rdma_ah_attr attr;
	struct ib_ah *ah;

	xcomm_rdma_default_class(path);
	if (ib_mtu_enum_to_int(path->mtu) < 0 ||
	    ib_init_ah_attr_from_path(cm_id->device, host->port, path, &attr,
				      cm_id->route.addr.dev_addr.sgid_attr))
		return -EHOSTUNREACH;
	ah = rdma_create_ah(host->device->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	rdma_destroy_ah_attr(&attr);
	if (IS_ERR(ah))
		return -ENOMEM;

	mutex_lock(&xcomm_ud_lock);
	host->ah = ah;
	host->mtu = ib_mtu_enum_to_int(path->mtu);
	host_report(host, 0);
	mutex_unlock(&xcomm_ud_lock);
	return 0;
}

static int host_take_step(struct xcomm_ud_host *host, enum rdma_cm_event_type event)
{
	int err;

	switch (event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		err = rdma_resolve_route(host->cm_id, XCOMM_RDMA_RESOLVE_MS);
		return err && err != -ENOMEM ? -EHOSTUNREACH : err;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return host_make_address_handle(host);
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return -ECONNRESET;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return -ENODEV;
	default:
		return -EHOSTUNREACH;
	}
}

static int host_event(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	struct xcomm_ud_host *host = cm_id->context;
	int err;

	/* Its maker holds this until it has found the device. */
	mutex_lock(&xcomm_ud_lock);
	err = host->error;
	mutex_unlock(&xcomm_ud_lock);

	err = err ?: host_take_step(host, event->event);
	if (err) {
		mutex_lock(&xcomm_ud_lock);
		host_report(host, err);
		mutex_unlock(&xcomm_ud_lock);
	}
	return 0;
}

static void host_free(struct work_struct *work)
{
	struct xcomm_ud_host *host = container_of(work, struct xcomm_ud_host, free_work);

	if (host->cm_id)
		rdma_destroy_id(host->cm_id);
	if (host->ah)
		rdma_destroy_ah(host->ah, RDMA_DESTROY_AH_SLEEPABLE);
	if (host->device)
		xcomm_ud_device_put(host->device);
	kfree(host);
}

static void host_release(struct kref *ref)
{
	queue_work(xcomm_ud_wq, &container_of(ref, struct xcomm_ud_host, ref)->free_work);
}

void xcomm_ud_host_put(struct xcomm_ud_host *host)
{
	kref_put(&host->ref, host_release);
}

static int host_find_device(struct xcomm_ud_host *host)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	struct rdma_cm_id *cm_id = host->cm_id;
	struct xcomm_ud_device *device;
	int mask;

	list_for_each_entry(device, &devices, link) {
		if (device->rdma->ib != cm_id->device ||
		    !rdma_cap_ib_cm(cm_id->device, cm_id->port_num) ||
		    rdma_init_qp_attr(cm_id, &attr, &mask))
			continue;
		refcount_inc(&device->users);
		host->device = device;
		host->port = cm_id->port_num;
		host->pkey_index = attr.pkey_index;
		return 0;
	}
	return -ENODEV;
}

/* The source binds it to its device at once. */
static int host_start_resolving(struct xcomm_ud_host *host)
{
	const struct xcomm_ud_route *route = &host->route;
	union xcomm_sockaddr from, to;
	struct rdma_cm_id *cm_id;
	int err;

	if (xcomm_sockaddr_from_mapped(&from, &route->from, route->scope_id, 0) ||
	    xcomm_sockaddr_from_mapped(&to, &route->to, route->scope_id, 0))
		return -EHOSTUNREACH;
	cm_id = rdma_create_id(route->net, host_event, host, RDMA_PS_UDP, IB_QPT_UD);
	if (IS_ERR(cm_id))
		return -ENOMEM;
	host->cm_id = cm_id;
	if (route->traffic_class)
		rdma_set_service_type(cm_id, route->traffic_class);
	err = rdma_resolve_addr(cm_id, (void *)&from, (void *)&to, XCOMM_RDMA_RESOLVE_MS);
	if (err)
		return err == -ENOMEM || err == -EADDRNOTAVAIL ? err : -ENODEV;
	return host_find_device(host);
}

struct xcomm_ud_host *xcomm_ud_host_get(const struct xcomm_ud_route *route, bool may_create)
{
	u32 hash = jhash(route, sizeof(*route), net_hash_mix(route->net));
	struct xcomm_ud_host *host;
	int err;

	lockdep_assert_held(&xcomm_ud_lock);

	hash_for_each_possible(hosts, host, node, hash) {
		if (!host->is_stale && !memcmp(&host->route, route, sizeof(*route))) {
			kref_get(&host->ref);
			return host;
		}
	}

	if (!may_create)
		return ERR_PTR(-EBUSY);
	host = kzalloc(sizeof(*host), GFP_KERNEL_ACCOUNT);
	if (!host)
		return ERR_PTR(-ENOMEM);
	host->route = *route;
	kref_init(&host->ref);
	INIT_WORK(&host->free_work, host_free);
	INIT_LIST_HEAD(&host->ids);
	INIT_LIST_HEAD(&host->waiting);
	err = host_start_resolving(host);
	if (err) {
		host->error = err;
		xcomm_ud_host_put(host);
		return ERR_PTR(err);
	}
	hash_add(hosts, &host->node, hash);
	return host;
}

void xcomm_ud_device_add(struct xcomm_ud_device *device)
{
	list_add_tail(&device->link, &devices);
}

void xcomm_ud_device_del(struct xcomm_ud_device *device)
{
	struct xcomm_ud_host *host;
	unsigned int bucket;

	list_del(&device->link);
	hash_for_each(hosts, bucket, host, node)
		if (host->device == device)
			host_report(host, -ENODEV);
}
