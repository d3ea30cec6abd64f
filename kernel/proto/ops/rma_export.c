// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * ASK exports a region to the peer, which learns the region's size and rights, and may get
 * windows. When the region closes it gets RECALL, and answers with RETURN once its
 * last access is over. A peer that keeps the region too long loses its connection.
 */
#include <linux/slab.h>

#include "proto/ops/ops.h"

/* What each takes of the worker's quota. */
#define EXPORT_COST 512

static_assert(sizeof(struct xcomm_export) <= EXPORT_COST);
static_assert(PAGE_SIZE - 1 <= U16_MAX);
static_assert(XCOMM_MR_SEGMENT_SIZE == XCOMM_PAGES_MAX_BYTES);

static void export_close_windows(struct xcomm_export *export)
{
	if (export->grant.end)
		export->grant.end(&export->grant);
}

static void export_free(struct xcomm_export *export)
{
	struct xcomm_ep *ep = export->ep;

	export_close_windows(export);
	xcomm_timer_stop(&export->deadline);
	xcomm_region_leave(&export->user);
	xcomm_id_tree_del(&ep->rma.exports, &export->key);
	xcomm_worker_need_progress(ep->worker, -1);
	xcomm_peer_memory_hold(ep->worker, -EXPORT_COST);
	kfree(export);
}

void xcomm_export_put(struct xcomm_export *export)
{
	if (export->revoked && !export->granted && !export->nr_users)
		export_free(export);
}

void xcomm_exports_free(struct xcomm_ep *ep)
{
	struct rb_node *node;

	while ((node = rb_first(&ep->rma.exports))) {
		export_free(rb_entry(node, struct xcomm_export, key.node));
		cond_resched();
	}
}

static void export_check_deadline(struct xcomm_timer *timer)
{
	struct xcomm_export *export = container_of(timer, struct xcomm_export, deadline);
	struct xcomm_ep *ep = export->ep;

	if (xcomm_mark_advance(ep, &export->mark) & (XCOMM_MOVED_MUCH_IN | XCOMM_MOVED_OUT) &&
	    ++export->nr_renewals <= XCOMM_MAX_RENEWALS)
		xcomm_timer_set(timer, ep->attr.close_timeout_ms, export_check_deadline);
	else
		xcomm_ep_lost(ep, -ETIMEDOUT);
}

/* Most peers let go at once, and the transport need never be asked. */
static void export_start_deadline(struct xcomm_timer *timer)
{
	struct xcomm_export *export = container_of(timer, struct xcomm_export, deadline);

	xcomm_mark_set(export->ep, &export->mark);
	xcomm_timer_set(timer, export->ep->attr.close_timeout_ms, export_check_deadline);
}

static bool export_revoke(struct xcomm_poller *poller)
{
	struct xcomm_export *export = container_of(poller, struct xcomm_export, user.poller);
	struct xcomm_ep *ep = export->ep;

	if (export->revoked)
		return false;
	export->revoked = true;
	if (export->granted)
		xcomm_send_ctrl_id(ep, XCOMM_FRAME_RECALL, 0, export->key.id);
	xcomm_timer_set(&export->deadline, min_t(u32, ep->attr.close_timeout_ms / 16, MSEC_PER_SEC),
			export_start_deadline);
	/* It may be waiting for this region's registration. */
	if (ep->rma.ask.is_open)
		xcomm_ep_schedule_xmit(ep);
	xcomm_export_put(export);
	return true;
}

static const struct xcomm_poller_ops export_poller_ops = { .poll = export_revoke };

static struct xcomm_export *export_create(struct xcomm_ep *ep, u64 key)
{
	struct xcomm_worker *worker = ep->worker;
	struct xcomm_export *export;
	int err;

	err = xcomm_peer_memory_reserve(worker, EXPORT_COST, false);
	if (err)
		return ERR_PTR(err);
	export = kzalloc(sizeof(*export), GFP_KERNEL_ACCOUNT);
	if (export)
		xcomm_poller_init(&export->user.poller, &worker->loop, &export_poller_ops);
	err = export ? xcomm_region_enter(worker->ctx, key, &export->user) : -ENOMEM;
	if (err) {
		xcomm_peer_memory_hold(worker, -EXPORT_COST);
		kfree(export);
		return ERR_PTR(err);
	}
	export->ep = ep;
	export->grant.memory = &export->user.region->memory;
	export->grant.rights = export->user.region->access &
			       (XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_WRITE);
	xcomm_timer_init(&export->deadline, &worker->loop);
	xcomm_id_tree_add(&ep->rma.exports, &export->key, key);
	xcomm_worker_need_progress(ep->worker, 1);
	return export;
}

static struct xcomm_export *export_find(struct xcomm_ep *ep, u64 key)
{
	return xcomm_id_entry(xcomm_id_tree_find(&ep->rma.exports, key), struct xcomm_export, key);
}

static void export_end_guessing(struct xcomm_timer *timer)
{
	xcomm_ep_end(container_of(timer, struct xcomm_ep, watch), -ENOKEY);
}

static void export_note_wrong_key(struct xcomm_ep *ep, u64 key)
{
	xcomm_wrong_keys_add(&ep->rma.wrong_keys, key);
	if (ep->rma.wrong_keys.nr == XCOMM_MAX_WRONG_KEYS)
		xcomm_timer_set(&ep->watch, 0, export_end_guessing);
}

struct xcomm_export *xcomm_export_get(struct xcomm_ep *ep, u64 key)
{
	struct xcomm_export *export = export_find(ep, key);

	if (ep->worker->shut_down)
		return ERR_PTR(-ESHUTDOWN);
	if (export)
		return READ_ONCE(export->user.region->retired) ? ERR_PTR(-EKEYREVOKED) : export;
	if (ep->rma.wrong_keys.nr == XCOMM_MAX_WRONG_KEYS)
		return ERR_PTR(-ENOKEY);

	export = export_create(ep, key);
	if (export == ERR_PTR(-ENOKEY))
		export_note_wrong_key(ep, key);
	return export;
}

/* Returns how many of the group's segments have windows, or -EBUSY. The target serves the rest. */
static int export_open_group(struct xcomm_export *export, u64 group,
			     struct xcomm_wire_window *windows)
{
	const struct xcomm_memory *memory = export->grant.memory;
	u64 end = memory->length ? memory->offset + memory->length : 0;
	struct xcomm_conn *conn = export->ep->lanes[0]->conn;
	bool must_wait = false;
	int nr;

	if (!conn->transport->grant || !export->grant.rights || memory->on_demand ||
	    group > XCOMM_MAX_MEMORY / XCOMM_RKEY_GROUP_SIZE)
		return 0;
	for (nr = 0; nr < XCOMM_GROUP_SEGMENTS; nr++) {
		u64 start = group * XCOMM_RKEY_GROUP_SIZE + nr * XCOMM_MR_SEGMENT_SIZE;
		struct xcomm_window window = {};
		int err = -ERANGE;

		if (start < end)
			err = conn->transport->grant(conn, &export->grant, start, &window);
		if (err == -EXDEV)
			xcomm_ep_want_move(export->ep, conn->transport->id);
		if (err && err != -EBUSY)
			break;
		must_wait |= err;
		windows[nr] = xcomm_window_encode(&window);
	}
	export->ep->rma.has_windows |= nr;
	return must_wait ? -EBUSY : nr;
}

void xcomm_exports_xmit(struct xcomm_ep *ep)
{
	const struct xcomm_ask *ask = &ep->rma.ask;
	struct xcomm_export *export = xcomm_export_get(ep, ask->key);
	struct {
		u8 fixed[sizeof(struct xcomm_frame_grant)];
		struct xcomm_wire_window segments[XCOMM_GROUP_SEGMENTS];
	} __packed room = {};
	struct xcomm_frame_grant *grant = (void *)&room;
	int nr = 0, err = PTR_ERR_OR_ZERO(export);

	if (err == -ENOMEM) {
		xcomm_ep_end(ep, err);
		return;
	}
	if (!err) {
		nr = ask->wants_windows ? export_open_group(export, ask->group, room.segments) : 0;
		if (nr < 0)
			return;
		export->granted = true;
		grant->length = cpu_to_le64(export->grant.memory->length);
		grant->access = cpu_to_le16(export->grant.rights);
		grant->page_offset = cpu_to_le16(export->grant.memory->offset);
	}
	grant->head = XCOMM_FRAME_HEAD(GRANT, xcomm_status_outcome(err),
				       struct_size(grant, segments, nr));
	ep->rma.ask.is_open = false;
	xcomm_send_ctrl(ep, &grant->head);
}

int xcomm_on_ask(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_ask *ask = frame;
	struct xcomm_ep *ep = lane->ep;
	int err = ep->rma.ask.is_open ? -EPROTO : xcomm_credit_admit(ep, XCOMM_CHANNEL_RMA, 0);

	if (err)
		return err;
	ep->rma.ask = (struct xcomm_ask){
		.key = le64_to_cpu(ask->key),
		.group = le64_to_cpu(ask->group),
		.wants_windows = ask->head.arg,
		.is_open = true,
	};
	xcomm_exports_xmit(ep);
	return 0;
}

int xcomm_on_return(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *returned = frame;
	struct xcomm_export *export = export_find(lane->ep, le64_to_cpu(returned->id));

	if (!export || !export->revoked || !export->granted)
		return -EPROTO;
	export->granted = false;
	xcomm_export_put(export);
	return 0;
}

void xcomm_exports_close_windows(struct xcomm_ep *ep)
{
	struct xcomm_export *export, *next;

	rbtree_postorder_for_each_entry_safe(export, next, &ep->rma.exports, key.node) {
		export_close_windows(export);
		cond_resched();
	}
	ep->rma.has_windows = false;
}
