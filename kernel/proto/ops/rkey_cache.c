// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "proto/ops/ops.h"

/* Of peer_memory, for what one GRANT leaves here. It is reserved on asking. */
#define GRANT_COST SZ_2K

struct xcomm_lease *xcomm_lease_find(struct xcomm_ep *ep, u64 key)
{
	return xcomm_key_entry(xcomm_index_find(&ep->rma.leases, key), struct xcomm_lease, key);
}

static void lease_free(struct xcomm_ep *ep, struct xcomm_lease *lease)
{
	struct xcomm_span *span;
	unsigned long index;

	xa_for_each(&lease->spans, index, span)
		kfree(span);
	xa_destroy(&lease->spans);
	xcomm_index_del(&ep->rma.leases, &lease->key);
	xcomm_peer_memory_hold(ep->worker, -lease->cost);
	kfree(lease);
}

/* RETURN follows the writes on their lane, so they are in place when it arrives. */
void xcomm_lease_put(struct xcomm_ep *ep, struct xcomm_lease *lease)
{
	if (!lease->recalled || lease->nr_chunks)
		return;
	xcomm_notify_id(ep, XCOMM_FRAME_RETURN, 0, lease->key.id);
	lease_free(ep, lease);
}

static void lease_stop_asking(struct xcomm_ep *ep)
{
	ep->rma.asking = false;
	xcomm_peer_memory_hold(ep->worker, -GRANT_COST);
}

void xcomm_leases_free(struct xcomm_ep *ep)
{
	struct rb_node *node;

	if (ep->rma.asking)
		lease_stop_asking(ep);
	while ((node = rb_first(&ep->rma.leases))) {
		lease_free(ep, rb_entry(node, struct xcomm_lease, key.node));
		cond_resched();
	}
}

int xcomm_lease_ask(struct xcomm_ep *ep, u64 key, u64 offset)
{
	struct xcomm_frame_ask ask = {
		.head = XCOMM_FRAME_HEAD(ASK, xcomm_ep_is_one_sided(ep), sizeof(ask)),
		.key = cpu_to_le64(key),
		.span = cpu_to_le64(offset / XCOMM_SPAN_SIZE),
	};
	struct xcomm_rma *rma = &ep->rma;
	int err;

	if (rma->asking || xcomm_flow_ask(ep, XCOMM_CHANNEL_RMA, 0, 0) != XCOMM_FLOW_GO)
		return 0;
	err = xcomm_peer_memory_reserve(ep->worker, GRANT_COST, false);
	if (err)
		return err;
	rma->asking = true;
	rma->asked_key = key;
	rma->asked_span = offset / XCOMM_SPAN_SIZE;
	if (xcomm_lane_send(ep->lanes[0], &ask.head))
		xcomm_flow_spend(ep, XCOMM_CHANNEL_RMA, 0);
	else
		lease_stop_asking(ep);
	return 0;
}

static struct xcomm_lease *lease_create(struct xcomm_ep *ep, const struct xcomm_frame_grant *grant)
{
	struct xcomm_lease *lease = kzalloc(sizeof(*lease), GFP_KERNEL_ACCOUNT);

	if (!lease)
		return NULL;
	lease->length = le64_to_cpu(grant->length);
	lease->access = le32_to_cpu(grant->access);
	xa_init_flags(&lease->spans, XA_FLAGS_ACCOUNT);
	xcomm_index_add(&ep->rma.leases, &lease->key, ep->rma.asked_key);
	return lease;
}

/* A span with no window is kept too, so that it is not asked for again. */
static int lease_add_span(struct xcomm_lease *lease, u64 index,
			  const struct xcomm_frame_grant *grant)
{
	unsigned int nr = xcomm_frame_rest(&grant->head, sizeof(*grant)) / sizeof(grant->panes[0]);
	struct xcomm_span *span;
	int err;

	if (index * XCOMM_SPAN_SIZE >= lease->length)
		return 0;
	span = kmalloc(struct_size(span, panes, nr), GFP_KERNEL_ACCOUNT);
	if (!span)
		return -ENOMEM;
	span->nr_panes = nr;
	for (unsigned int i = 0; i < nr; i++)
		span->panes[i] = xcomm_window_decode(&grant->panes[i]);
	err = xa_insert(&lease->spans, index, span, GFP_KERNEL_ACCOUNT);
	if (err)
		kfree(span);
	return err;
}

/* The operation that asked is first in the queue, unless it has failed meanwhile. */
static void lease_refused(struct xcomm_rma *rma, int status)
{
	struct xcomm_op *op = list_first_entry_or_null(&rma->queue, struct xcomm_op, link);
	enum xcomm_kind kind = op ? xcomm_op_result(op)->kind : XCOMM_KIND_INVALID;

	if ((kind == XCOMM_KIND_PUT || kind == XCOMM_KIND_GET) && op->rma.key == rma->asked_key)
		xcomm_op_set_status(op, status);
}

int xcomm_on_grant(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_grant *grant = frame;
	struct xcomm_ep *ep = lane->ep;
	struct xcomm_lease *lease;

	if (!ep->rma.asking)
		return -EPROTO;
	lease_stop_asking(ep);
	if (grant->head.arg != XCOMM_FIN_TAKEN) {
		lease_refused(&ep->rma, xcomm_outcome_status(grant->head.arg));
		return 0;
	}
	lease = xcomm_lease_find(ep, ep->rma.asked_key) ?: lease_create(ep, grant);
	if (!lease)
		return -ENOMEM;
	lease->cost += GRANT_COST;
	xcomm_peer_memory_hold(ep->worker, GRANT_COST);
	return xcomm_ep_is_one_sided(ep) ? lease_add_span(lease, ep->rma.asked_span, grant) : 0;
}

int xcomm_on_recall(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *recall = frame;
	struct xcomm_lease *lease = xcomm_lease_find(lane->ep, le64_to_cpu(recall->id));

	if (!lease || lease->recalled)
		return -EPROTO;
	lease->recalled = true;
	xcomm_lease_put(lane->ep, lease);
	return 0;
}
