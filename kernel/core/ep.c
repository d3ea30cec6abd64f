// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "core/attr.h"
#include "core/ep.h"
#include "core/handle.h"
#include "core/stats.h"

/* For a connection's own buffers, and what its least credit may bring. */
#define RESERVE (56 * SZ_1K)

/* A large job has millions, which kmalloc() would round up by half. */
static struct kmem_cache *ep_cache;

int xcomm_eps_init(void)
{
	ep_cache = KMEM_CACHE(xcomm_ep, SLAB_ACCOUNT);
	return ep_cache ? 0 : -ENOMEM;
}

void xcomm_eps_exit(void)
{
	kmem_cache_destroy(ep_cache);
}

static int ep_alloc_event(struct xcomm_ep *ep, struct xcomm_event **slot, enum xcomm_kind kind)
{
	struct xcomm_event *event = xcomm_event_alloc(ep->worker, kind);

	if (IS_ERR(event))
		return PTR_ERR(event);
	*slot = event;
	return 0;
}

int xcomm_ep_reserve_buffers(struct xcomm_ep *ep)
{
	int err = ep->has_reserve ? 0 : xcomm_user_charge(ep->worker->ctx->user, RESERVE, false);

	ep->has_reserve = !err;
	return err;
}

void xcomm_ep_unreserve_buffers(struct xcomm_ep *ep)
{
	if (ep->has_reserve)
		xcomm_user_uncharge(ep->worker->ctx->user, RESERVE);
	ep->has_reserve = false;
}

static int ep_alloc_parts(struct xcomm_ep *ep)
{
	return xcomm_ep_reserve_buffers(ep)					      ?:
		       ep_alloc_event(ep, &ep->connected_event, XCOMM_KIND_CONNECTED) ?:
		       ep_alloc_event(ep, &ep->error_event, XCOMM_KIND_ERROR)	      ?:
		       ep_alloc_event(ep, &ep->closed_event, XCOMM_KIND_CLOSED);
}

static void ep_free_memory(struct xcomm_ep *ep)
{
	xcomm_event_drop(ep->worker, &ep->connected_event);
	xcomm_event_drop(ep->worker, &ep->error_event);
	xcomm_event_drop(ep->worker, &ep->closed_event);
	xcomm_ep_unreserve_buffers(ep);
	xcomm_user_remove(ep->worker->ctx->user, XCOMM_USER_ENDPOINTS);
	xcomm_caller_destroy(&ep->caller);
	put_pid(ep->process.pid);
	memzero_explicit(ep->attr.auth_key, sizeof(ep->attr.auth_key));
	kfree_sensitive(ep->connector);
	kfree(ep->move);
	kfree(ep->info.device);
	kfree(ep->info.further_devices);
	kmem_cache_free(ep_cache, ep);
}

static bool ep_resume(struct xcomm_poller *poller)
{
	struct xcomm_ep *ep = container_of(poller, struct xcomm_ep, rma.resume);

	ep->rma.copied = 0;
	xcomm_ep_schedule_xmit(ep);
	return false;
}

static const struct xcomm_poller_ops ep_resume_ops = { .poll = ep_resume };

static void ep_init_queues(struct xcomm_ep *ep)
{
	INIT_LIST_HEAD(&ep->half_open_link);
	INIT_LIST_HEAD(&ep->rc_link);
	INIT_LIST_HEAD(&ep->dirty_link);
	INIT_LIST_HEAD(&ep->ctrl_frames);
	INIT_LIST_HEAD(&ep->all_sends);
	INIT_LIST_HEAD(&ep->eager);
	INIT_LIST_HEAD(&ep->send_chunks);
	INIT_LIST_HEAD(&ep->msgs);
	INIT_LIST_HEAD(&ep->watched_link);
	INIT_LIST_HEAD(&ep->pin_link);
	INIT_LIST_HEAD(&ep->pullq);
	INIT_LIST_HEAD(&ep->recv_chunks);
	INIT_LIST_HEAD(&ep->stream.msgs);
	INIT_LIST_HEAD(&ep->stream.receives);
	INIT_LIST_HEAD(&ep->stream.filling);
	INIT_LIST_HEAD(&ep->stream.ready_link);
	INIT_LIST_HEAD(&ep->rma.ops);
	INIT_LIST_HEAD(&ep->rma.queue);
	INIT_LIST_HEAD(&ep->rma.awaiting_flush);
	INIT_LIST_HEAD(&ep->rma.atomics);
	INIT_LIST_HEAD(&ep->rma.unflushed_link);
	for (unsigned int i = 0; i < XCOMM_NR_CHANNELS; i++)
		INIT_LIST_HEAD(&ep->channels[i].sendq);
}

struct xcomm_ep *xcomm_ep_alloc(struct xcomm_worker *worker, const struct xcomm_ep_attr *attr)
{
	struct xcomm_ep *ep;
	int err;

	xcomm_assert_engine(worker);

	if (worker->nr_endpoints >= worker->attr.max_endpoints)
		return ERR_PTR(xcomm_over_quota(XCOMM_SET_MAX_ENDPOINTS));
	err = xcomm_user_add(worker->ctx->user, XCOMM_USER_ENDPOINTS);
	if (err)
		return ERR_PTR(err);
	ep = kmem_cache_zalloc(ep_cache, GFP_KERNEL);
	if (!ep) {
		xcomm_user_remove(worker->ctx->user, XCOMM_USER_ENDPOINTS);
		return ERR_PTR(-ENOMEM);
	}

	ep->worker = worker;
	err = ep_alloc_parts(ep);
	if (err) {
		ep_free_memory(ep);
		return ERR_PTR(err);
	}

	ep->attr = *attr;
	ep->created = jiffies;
	ep_init_queues(ep);
	xcomm_timer_init(&ep->watch, &worker->loop);
	xcomm_timer_init(&ep->end, &worker->loop);
	xcomm_timer_init(&ep->stall, &worker->loop);
	xcomm_poller_init(&ep->rma.resume, &worker->loop, &ep_resume_ops);

	xcomm_id_tree_add(&worker->endpoints, &ep->handle, xcomm_handle_new(XCOMM_HANDLE_EP));
	worker->nr_endpoints++;
	kref_get(&worker->ref);
	xcomm_gauge_add(XCOMM_ENDPOINTS, 1);
	return ep;
}

/* It has no connection, operation or message left. */
void xcomm_ep_free(struct xcomm_ep *ep)
{
	struct xcomm_worker *worker = ep->worker;

	xcomm_timer_stop(&ep->watch);
	xcomm_timer_stop(&ep->end);
	xcomm_timer_stop(&ep->stall);
	xcomm_poller_remove(&ep->rma.resume);
	if (ep->move)
		xcomm_timer_stop(&ep->move->timer);
	xcomm_ep_leave_half_open(ep);
	xcomm_ep_count_rc(ep, false);
	list_del(&ep->dirty_link);
	if (ep->peer)
		xcomm_peer_put(worker, ep->peer);
	xcomm_id_tree_del(&worker->endpoints, &ep->handle);
	worker->last_found = NULL;
	ep_free_memory(ep);

	worker->nr_endpoints--;
	xcomm_gauge_add(XCOMM_ENDPOINTS, -1);
	xcomm_worker_put(worker);
}

struct xcomm_ep *xcomm_ep_search(struct xcomm_worker *worker, xcomm_handle handle)
{
	struct xcomm_id_node *id_node = xcomm_id_tree_find(&worker->endpoints, handle);
	struct xcomm_ep *ep = xcomm_id_entry(id_node, struct xcomm_ep, handle);

	worker->last_found = ep && ep->announced ? ep : NULL;
	return worker->last_found;
}

int xcomm_ep_attach_peer(struct xcomm_ep *ep)
{
	if (ep->peer)
		return 0;

	ep->peer = xcomm_peer_get(ep->worker, ep->peer_id);
	if (!ep->peer)
		return -ENOMEM;
	ep->peer->remembered |= ep->implicit;
	return 0;
}

void xcomm_ep_leave_half_open(struct xcomm_ep *ep)
{
	if (list_empty(&ep->half_open_link))
		return;
	list_del_init(&ep->half_open_link);
	ep->worker->nr_half_open--;
}

void xcomm_ep_count_rc(struct xcomm_ep *ep, bool counts)
{
	struct xcomm_worker *worker = ep->worker;

	counts = counts && ep->attr.flags & XCOMM_EP_RC_ON_DEMAND;
	worker->nr_rc_endpoints += counts - !list_empty(&ep->rc_link);
	if (counts)
		list_move_tail(&ep->rc_link, &worker->rc_endpoints);
	else
		list_del_init(&ep->rc_link);
}

struct xcomm_move *xcomm_ep_move(struct xcomm_ep *ep)
{
	if (ep->move)
		return ep->move;
	ep->move = kzalloc(sizeof(*ep->move), GFP_KERNEL_ACCOUNT);
	if (ep->move) {
		ep->move->ep = ep;
		xcomm_timer_init(&ep->move->timer, &ep->worker->loop);
	}
	return ep->move;
}

void xcomm_ep_report(struct xcomm_ep *ep, struct xcomm_event **slot, int status)
{
	struct xcomm_completion *completion = &(*slot)->completion;

	completion->handle = ep->handle.id;
	completion->value = ep->attr.value;
	completion->source = ep->peer_id;
	completion->status = status;
	if (ep->accepted && !ep->paired) {
		completion->imm = ep->attr.client_id;
		completion->flags = XCOMM_COMPLETION_ACCEPTED;
	}
	xcomm_event_post(ep->worker, slot);
}

void xcomm_ep_announce(struct xcomm_ep *ep)
{
	if (ep->announced || ep->worker->shut_down)
		return;
	ep->announced = true;
	xcomm_ep_report(ep, &ep->connected_event, 0);
}

void xcomm_ep_describe(const struct xcomm_ep *ep, struct xcomm_info *info)
{
	*info = (struct xcomm_info){ .transport = ep->info.transport, .flags = ep->info.flags };
	xcomm_sockaddr_store(&info->local, &ep->info.local);
	xcomm_sockaddr_store(&info->remote, &ep->info.remote);
	memcpy(info->reasons, ep->info.reasons, sizeof(ep->info.reasons));
	for (u8 i = 0; i < ep->nr_lanes; i++)
		strscpy(info->devices[i], xcomm_ep_device(ep, i), sizeof(info->devices[i]));
	info->status = ep->state < XCOMM_EP_READY ? -EINPROGRESS : ep->status;
	info->value = ep->attr.value;
	info->peer = ep->peer_id;
	info->client_id = ep->attr.client_id;
	info->lanes = ep->nr_lanes;
	xcomm_process_describe(&ep->process, info);
	memcpy(info->transports, ep->attr.transports, sizeof(info->transports));
}
