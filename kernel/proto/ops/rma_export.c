// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * ASK makes the peer a lessee: it learns the region's size and rights, and may get
 * windows. When the region closes it gets RECALL, and answers with RETURN once its
 * last access is over. A peer that keeps the region too long loses its connection.
 */
#include <linux/slab.h>

#include "proto/ops/ops.h"

/* What each takes of the worker's quota; a pane's includes the transport's share. */
#define MAX_WRONG_KEYS 16
#define TENANCY_COST 512
#define PANE_COST SZ_8K
#define MAX_PANES 8192

#define PANE_RIGHTS (XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_WRITE)

struct pane {
	struct list_head link;
	struct xcomm_tenancy *tenancy;
	struct xcomm_io io;
};

static_assert(sizeof(struct xcomm_tenancy) <= TENANCY_COST);

static void pane_free(struct pane *pane)
{
	struct xcomm_tenancy *tenancy = pane->tenancy;

	tenancy->nr_users--;
	tenancy->ep->rma.nr_panes--;
	xcomm_peer_memory_hold(tenancy->ep->worker, -PANE_COST);
	list_del(&pane->link);
	kfree(pane);
}

static void tenancy_free(struct xcomm_tenancy *tenancy)
{
	struct xcomm_ep *ep = tenancy->ep;
	struct pane *pane, *next;

	list_for_each_entry_safe(pane, next, &tenancy->panes, link)
		pane_free(pane);
	xcomm_alarm_stop(&tenancy->deadline);
	xcomm_region_leave(&tenancy->tenant);
	xcomm_index_del(&ep->rma.tenancies, &tenancy->key);
	xcomm_worker_press(ep->worker, -1);
	xcomm_peer_memory_hold(ep->worker, -TENANCY_COST);
	kfree(tenancy);
}

void xcomm_tenancy_put(struct xcomm_tenancy *tenancy)
{
	if (tenancy->evicted && !tenancy->leased && !tenancy->nr_users)
		tenancy_free(tenancy);
}

void xcomm_tenancies_free(struct xcomm_ep *ep)
{
	struct rb_node *node;

	while ((node = rb_first(&ep->rma.tenancies))) {
		tenancy_free(rb_entry(node, struct xcomm_tenancy, key.node));
		cond_resched();
	}
}

static void tenancy_check_deadline(struct xcomm_alarm *alarm)
{
	struct xcomm_tenancy *tenancy = container_of(alarm, struct xcomm_tenancy, deadline);
	struct xcomm_ep *ep = tenancy->ep;

	if (xcomm_mark_advance(ep, &tenancy->mark) & (XCOMM_MOVED_MUCH_IN | XCOMM_MOVED_OUT) &&
	    ++tenancy->nr_renewals <= XCOMM_MAX_RENEWALS)
		xcomm_alarm_set(alarm, ep->attr.close_timeout_ms, tenancy_check_deadline);
	else
		xcomm_ep_lost(ep, -ETIMEDOUT);
}

/* Most tenants leave at once, and the transport need never be asked. */
static void tenancy_start_deadline(struct xcomm_alarm *alarm)
{
	struct xcomm_tenancy *tenancy = container_of(alarm, struct xcomm_tenancy, deadline);

	xcomm_mark_set(tenancy->ep, &tenancy->mark);
	xcomm_alarm_set(alarm, tenancy->ep->attr.close_timeout_ms, tenancy_check_deadline);
}

static bool tenancy_evict(struct xcomm_source *source)
{
	struct xcomm_tenancy *tenancy = container_of(source, struct xcomm_tenancy, tenant.source);
	struct xcomm_ep *ep = tenancy->ep;

	if (tenancy->evicted)
		return false;
	tenancy->evicted = true;
	if (tenancy->leased)
		xcomm_notify_id(ep, XCOMM_FRAME_RECALL, 0, tenancy->key.id);
	xcomm_alarm_set(&tenancy->deadline,
			min_t(u32, ep->attr.close_timeout_ms / 16, MSEC_PER_SEC),
			tenancy_start_deadline);
	xcomm_tenancy_put(tenancy);
	return true;
}

static const struct xcomm_source_ops tenant_ops = { .poll = tenancy_evict };

static struct xcomm_tenancy *tenancy_create(struct xcomm_ep *ep, u64 key)
{
	struct xcomm_worker *worker = ep->worker;
	struct xcomm_tenancy *tenancy;
	int err;

	err = xcomm_peer_memory_reserve(worker, TENANCY_COST, false);
	if (err)
		return ERR_PTR(err);
	tenancy = kzalloc(sizeof(*tenancy), GFP_KERNEL_ACCOUNT);
	if (tenancy)
		xcomm_source_init(&tenancy->tenant.source, &worker->loop, &tenant_ops);
	err = tenancy ? xcomm_region_enter(worker->ctx, key, &tenancy->tenant) : -ENOMEM;
	if (err) {
		xcomm_peer_memory_hold(worker, -TENANCY_COST);
		kfree(tenancy);
		return ERR_PTR(err);
	}
	tenancy->ep = ep;
	INIT_LIST_HEAD(&tenancy->panes);
	xcomm_alarm_init(&tenancy->deadline, &worker->loop);
	xcomm_index_add(&ep->rma.tenancies, &tenancy->key, key);
	xcomm_worker_press(ep->worker, 1);
	return tenancy;
}

static struct xcomm_tenancy *tenancy_find(struct xcomm_ep *ep, u64 key)
{
	return xcomm_key_entry(xcomm_index_find(&ep->rma.tenancies, key), struct xcomm_tenancy,
			       key);
}

static void tenancy_end_guessing(struct xcomm_alarm *alarm)
{
	xcomm_ep_end(container_of(alarm, struct xcomm_ep, watch), -ENOKEY);
}

/* A program with one bad key may have many operations under way, so repeats do not count. */
static void tenancy_note_wrong_key(struct xcomm_ep *ep, u64 key)
{
	ep->rma.nr_wrong_keys += key != ep->rma.last_wrong_key;
	ep->rma.last_wrong_key = key;
	if (ep->rma.nr_wrong_keys == MAX_WRONG_KEYS)
		xcomm_alarm_set(&ep->watch, 0, tenancy_end_guessing);
}

struct xcomm_tenancy *xcomm_tenancy_get(struct xcomm_ep *ep, u64 key)
{
	struct xcomm_tenancy *tenancy = tenancy_find(ep, key);

	if (ep->worker->shut_down)
		return ERR_PTR(-ESHUTDOWN);
	if (tenancy)
		return READ_ONCE(tenancy->tenant.region->retired) ? ERR_PTR(-EKEYREVOKED) : tenancy;
	if (ep->rma.nr_wrong_keys == MAX_WRONG_KEYS)
		return ERR_PTR(-ENOKEY);

	tenancy = tenancy_create(ep, key);
	if (tenancy == ERR_PTR(-ENOKEY))
		tenancy_note_wrong_key(ep, key);
	return tenancy;
}

static void pane_closed(struct xcomm_io *io)
{
	struct pane *pane = container_of(io, struct pane, io);
	struct xcomm_tenancy *tenancy = pane->tenancy;

	pane_free(pane);
	xcomm_tenancy_put(tenancy);
}

static bool pane_open_window(struct pane *pane, u64 offset)
{
	const struct xcomm_region *region = pane->tenancy->tenant.region;
	size_t length = min_t(u64, region->memory.length - offset, XCOMM_PANE_SIZE);
	struct xcomm_conn *conn = pane->tenancy->ep->lanes[0]->conn;
	struct xcomm_pages *pages = &pane->io.pages;

	pages->writable = region->access & XCOMM_ACCESS_REMOTE_WRITE;
	pane->io.transport_data = NULL;
	pane->io.done = pane_closed;
	return !xcomm_memory_run(&region->memory, offset, length, conn->reach.max_pages,
				 conn->reach.engine, pages) &&
	       pages->length == length &&
	       !conn->transport->grant(conn, &pane->io, region->access & PANE_RIGHTS);
}

/* NULL only means that the peer's accesses there are served. */
static struct pane *pane_open(struct xcomm_tenancy *tenancy, u64 offset)
{
	struct xcomm_ep *ep = tenancy->ep;
	struct pane *pane;

	if (ep->rma.nr_panes == MAX_PANES)
		return NULL;
	pane = kmalloc(sizeof(*pane), GFP_KERNEL_ACCOUNT);
	if (!pane || xcomm_peer_memory_reserve(ep->worker, PANE_COST, true)) {
		kfree(pane);
		return NULL;
	}
	pane->tenancy = tenancy;
	list_add_tail(&pane->link, &tenancy->panes);
	tenancy->nr_users++;
	ep->rma.nr_panes++;
	if (pane_open_window(pane, offset))
		return pane;
	pane_free(pane);
	return NULL;
}

static unsigned int tenancy_open_span(struct xcomm_tenancy *tenancy, u64 span,
				      struct xcomm_wire_window *windows)
{
	const struct xcomm_region *region = tenancy->tenant.region;
	unsigned int nr;

	if (!tenancy->ep->lanes[0]->conn->transport->grant || !(region->access & PANE_RIGHTS) ||
	    region->memory.on_demand || span > XCOMM_MAX_MEMORY / XCOMM_SPAN_SIZE)
		return 0;
	for (nr = 0; nr < XCOMM_SPAN_PANES; nr++) {
		u64 offset = span * XCOMM_SPAN_SIZE + nr * XCOMM_PANE_SIZE;
		struct pane *pane = offset < region->memory.length ? pane_open(tenancy, offset) :
								     NULL;

		if (!pane)
			break;
		windows[nr] = xcomm_window_encode(&pane->io.window);
	}
	return nr;
}

int xcomm_on_ask(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_ask *ask = frame;
	struct {
		u8 fixed[sizeof(struct xcomm_frame_grant)];
		struct xcomm_wire_window panes[XCOMM_SPAN_PANES];
	} __packed room = {};
	struct xcomm_frame_grant *grant = (void *)&room;
	struct xcomm_tenancy *tenancy;
	struct xcomm_ep *ep = lane->ep;
	unsigned int nr = 0;
	int err;

	err = xcomm_credit_admit(ep, XCOMM_CHANNEL_RMA, 0);
	if (err)
		return err;
	tenancy = xcomm_tenancy_get(ep, le64_to_cpu(ask->key));
	err = PTR_ERR_OR_ZERO(tenancy);
	if (err == -ENOMEM)
		return err;
	if (!err) {
		tenancy->leased = true;
		grant->length = cpu_to_le64(tenancy->tenant.region->memory.length);
		grant->access = cpu_to_le32(tenancy->tenant.region->access & PANE_RIGHTS);
		if (ask->head.arg)
			nr = tenancy_open_span(tenancy, le64_to_cpu(ask->span), room.panes);
	}
	grant->head =
		XCOMM_FRAME_HEAD(GRANT, xcomm_status_outcome(err), struct_size(grant, panes, nr));
	xcomm_notify(ep, &grant->head);
	return 0;
}

int xcomm_on_return(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *returned = frame;
	struct xcomm_tenancy *tenancy = tenancy_find(lane->ep, le64_to_cpu(returned->id));
	struct xcomm_conn *conn = lane->conn;
	struct pane *pane, *next;

	if (!tenancy || !tenancy->evicted || !tenancy->leased)
		return -EPROTO;
	tenancy->leased = false;
	list_for_each_entry_safe(pane, next, &tenancy->panes, link)
		if (conn->transport->revoke(conn, &pane->io))
			pane_free(pane);
	xcomm_tenancy_put(tenancy);
	return 0;
}
