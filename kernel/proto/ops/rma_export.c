// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * ASK exports a region to the peer, which learns the region's size and rights, and may get
 * windows. When the region closes it gets RECALL, and answers with RETURN once its
 * last access is over. A peer that keeps the region too long loses its connection.
 */
#include <linux/slab.h>

#include "proto/ops/ops.h"

/* What each takes of the worker's quota; a segment's includes the transport's share. */
#define EXPORT_COST 512
#define SEGMENT_COST SZ_8K
#define MAX_SEGMENTS 8192

#define SEGMENT_RIGHTS (XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_WRITE)

struct segment {
	struct list_head link;
	struct xcomm_export *export;
	struct xcomm_io io;
};

static_assert(sizeof(struct xcomm_export) <= EXPORT_COST);
static_assert(PAGE_SIZE - 1 <= U16_MAX);

static void segment_free(struct segment *segment)
{
	struct xcomm_export *export = segment->export;

	export->nr_users--;
	export->ep->rma.nr_segments--;
	xcomm_peer_memory_hold(export->ep->worker, -SEGMENT_COST);
	list_del(&segment->link);
	kfree(segment);
}

static void export_free(struct xcomm_export *export)
{
	struct xcomm_ep *ep = export->ep;
	struct segment *segment, *next;

	list_for_each_entry_safe(segment, next, &export->segments, link)
		segment_free(segment);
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
	INIT_LIST_HEAD(&export->segments);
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

static void segment_closed(struct xcomm_io *io)
{
	struct segment *segment = container_of(io, struct segment, io);
	struct xcomm_export *export = segment->export;

	segment_free(segment);
	xcomm_export_put(export);
}

/* Segments start with a page, so that each takes no more pages than cxgb4's MRs can hold. */
static bool segment_open_window(struct segment *segment, u64 start)
{
	const struct xcomm_region *region = segment->export->user.region;
	u64 offset = start ? start - region->memory.offset : 0;
	size_t length = min_t(u64, region->memory.length,
			      start + XCOMM_MR_SEGMENT_SIZE - region->memory.offset) -
			offset;
	struct xcomm_conn *conn = segment->export->ep->lanes[0]->conn;
	struct xcomm_pages *pages = &segment->io.pages;

	if (!conn->dma_limits.dma_dev && xcomm_memory_needs_sync(&region->memory))
		return false;
	pages->writable = region->access & XCOMM_ACCESS_REMOTE_WRITE;
	segment->io.transport_data = NULL;
	segment->io.done = segment_closed;
	return !xcomm_memory_run(&region->memory, offset, length, conn->dma_limits.max_pages,
				 conn->dma_limits.dma_dev, pages) &&
	       pages->length == length &&
	       !conn->transport->grant(conn, &segment->io, region->access & SEGMENT_RIGHTS);
}

/* NULL only means that the peer's accesses there are served. */
static struct segment *segment_open(struct xcomm_export *export, u64 start)
{
	struct xcomm_ep *ep = export->ep;
	struct segment *segment;

	if (ep->rma.nr_segments == MAX_SEGMENTS)
		return NULL;
	segment = kmalloc(sizeof(*segment), GFP_KERNEL_ACCOUNT);
	if (!segment || xcomm_peer_memory_reserve(ep->worker, SEGMENT_COST, true)) {
		kfree(segment);
		return NULL;
	}
	segment->export = export;
	list_add_tail(&segment->link, &export->segments);
	export->nr_users++;
	ep->rma.nr_segments++;
	if (segment_open_window(segment, start))
		return segment;
	segment_free(segment);
	return NULL;
}

static unsigned int export_open_group(struct xcomm_export *export, u64 group,
				      struct xcomm_wire_window *windows)
{
	const struct xcomm_region *region = export->user.region;
	u64 end = region->memory.length ? region->memory.offset + region->memory.length : 0;
	unsigned int nr;

	if (!export->ep->lanes[0]->conn->transport->grant || !(region->access & SEGMENT_RIGHTS) ||
	    region->memory.on_demand || group > XCOMM_MAX_MEMORY / XCOMM_RKEY_GROUP_SIZE)
		return 0;
	for (nr = 0; nr < XCOMM_GROUP_SEGMENTS; nr++) {
		u64 start = group * XCOMM_RKEY_GROUP_SIZE + nr * XCOMM_MR_SEGMENT_SIZE;
		struct segment *segment = start < end ? segment_open(export, start) : NULL;

		if (!segment)
			break;
		windows[nr] = xcomm_window_encode(&segment->io.window);
	}
	return nr;
}

int xcomm_on_ask(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_ask *ask = frame;
	struct {
		u8 fixed[sizeof(struct xcomm_frame_grant)];
		struct xcomm_wire_window segments[XCOMM_GROUP_SEGMENTS];
	} __packed room = {};
	struct xcomm_frame_grant *grant = (void *)&room;
	struct xcomm_export *export;
	struct xcomm_ep *ep = lane->ep;
	unsigned int nr = 0;
	int err;

	err = xcomm_credit_admit(ep, XCOMM_CHANNEL_RMA, 0);
	if (err)
		return err;
	export = xcomm_export_get(ep, le64_to_cpu(ask->key));
	err = PTR_ERR_OR_ZERO(export);
	if (err == -ENOMEM)
		return err;
	if (!err) {
		export->granted = true;
		grant->length = cpu_to_le64(export->user.region->memory.length);
		grant->access = cpu_to_le16(export->user.region->access & SEGMENT_RIGHTS);
		grant->page_offset = cpu_to_le16(export->user.region->memory.offset);
		if (ask->head.arg)
			nr = export_open_group(export, le64_to_cpu(ask->group), room.segments);
	}
	grant->head = XCOMM_FRAME_HEAD(GRANT, xcomm_status_outcome(err),
				       struct_size(grant, segments, nr));
	xcomm_send_ctrl(ep, &grant->head);
	return 0;
}

int xcomm_on_return(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *returned = frame;
	struct xcomm_export *export = export_find(lane->ep, le64_to_cpu(returned->id));
	struct xcomm_conn *conn = lane->conn;
	struct segment *segment, *next;

	if (!export || !export->revoked || !export->granted)
		return -EPROTO;
	export->granted = false;
	list_for_each_entry_safe(segment, next, &export->segments, link)
		if (conn->transport->revoke(conn, &segment->io))
			segment_free(segment);
	xcomm_export_put(export);
	return 0;
}
