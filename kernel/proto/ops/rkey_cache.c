// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "proto/ops/ops.h"

/* Of peer_memory, for what one GRANT leaves here. It is reserved on asking. */
#define GRANT_COST SZ_2K

struct xcomm_rkey *xcomm_rkey_find(struct xcomm_ep *ep, u64 key)
{
	return xcomm_id_entry(xcomm_id_tree_find(&ep->rma.rkeys, key), struct xcomm_rkey, key);
}

static void rkey_free(struct xcomm_ep *ep, struct xcomm_rkey *rkey)
{
	struct xcomm_rkey_group *group;
	unsigned long index;

	xa_for_each(&rkey->groups, index, group)
		kfree(group);
	xa_destroy(&rkey->groups);
	xcomm_id_tree_del(&ep->rma.rkeys, &rkey->key);
	xcomm_peer_memory_hold(ep->worker, -rkey->cost);
	kfree(rkey);
}

/* RETURN follows the writes on their lane, so they are in place when it arrives. */
void xcomm_rkey_put(struct xcomm_ep *ep, struct xcomm_rkey *rkey)
{
	if (!rkey->recalled || rkey->nr_chunks)
		return;
	xcomm_send_ctrl_id(ep, XCOMM_FRAME_RETURN, 0, rkey->key.id);
	rkey_free(ep, rkey);
}

static void rkey_stop_asking(struct xcomm_ep *ep)
{
	ep->rma.asking = false;
	xcomm_peer_memory_hold(ep->worker, -GRANT_COST);
}

void xcomm_rkeys_free(struct xcomm_ep *ep)
{
	struct rb_node *node;

	if (ep->rma.asking)
		rkey_stop_asking(ep);
	while ((node = rb_first(&ep->rma.rkeys))) {
		rkey_free(ep, rb_entry(node, struct xcomm_rkey, key.node));
		cond_resched();
	}
}

void xcomm_rkeys_forget_windows(struct xcomm_ep *ep, bool only_missing)
{
	struct xcomm_rkey_group *group;
	struct xcomm_rkey *rkey, *next;
	unsigned long index;

	rbtree_postorder_for_each_entry_safe(rkey, next, &ep->rma.rkeys, key.node) {
		xa_for_each(&rkey->groups, index, group) {
			if (only_missing && group->nr_segments)
				continue;
			kfree(xa_erase(&rkey->groups, index));
			if (rkey->cost > GRANT_COST) {
				rkey->cost -= GRANT_COST;
				xcomm_peer_memory_hold(ep->worker, -GRANT_COST);
			}
		}
		cond_resched();
	}
}

int xcomm_rkey_ask(struct xcomm_ep *ep, u64 key, u64 offset)
{
	struct xcomm_frame_ask ask = {
		.head = XCOMM_FRAME_HEAD(ASK, xcomm_ep_is_one_sided(ep), sizeof(ask)),
		.key = cpu_to_le64(key),
		.group = cpu_to_le64(offset / XCOMM_RKEY_GROUP_SIZE),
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
	rma->asked_group = offset / XCOMM_RKEY_GROUP_SIZE;
	if (xcomm_lane_send(ep->lanes[0], &ask.head))
		xcomm_flow_spend(ep, XCOMM_CHANNEL_RMA, 0);
	else
		rkey_stop_asking(ep);
	return 0;
}

static struct xcomm_rkey *rkey_create(struct xcomm_ep *ep, const struct xcomm_frame_grant *grant)
{
	struct xcomm_rkey *rkey = kzalloc(sizeof(*rkey), GFP_KERNEL_ACCOUNT);

	if (!rkey)
		return NULL;
	rkey->length = le64_to_cpu(grant->length);
	rkey->access = le16_to_cpu(grant->access);
	rkey->page_offset = le16_to_cpu(grant->page_offset);
	xa_init_flags(&rkey->groups, XA_FLAGS_ACCOUNT);
	xcomm_id_tree_add(&ep->rma.rkeys, &rkey->key, ep->rma.asked_key);
	return rkey;
}

/* A group with no window is kept too, so that it is not asked for again. */
static int rkey_add_group(struct xcomm_rkey *rkey, u64 index, const struct xcomm_frame_grant *grant)
{
	unsigned int nr =
		xcomm_frame_rest(&grant->head, sizeof(*grant)) / sizeof(grant->segments[0]);
	struct xcomm_rkey_group *group;
	int err;

	if (index * XCOMM_RKEY_GROUP_SIZE >= rkey->page_offset + rkey->length)
		return 0;
	group = kmalloc(struct_size(group, segments, nr), GFP_KERNEL_ACCOUNT);
	if (!group)
		return -ENOMEM;
	group->nr_segments = nr;
	for (unsigned int i = 0; i < nr; i++)
		group->segments[i] = xcomm_window_decode(&grant->segments[i]);
	err = xa_insert(&rkey->groups, index, group, GFP_KERNEL_ACCOUNT);
	if (err)
		kfree(group);
	return err;
}

/* The operation that asked is first in the queue, unless it has failed meanwhile. */
static void rkey_refused(struct xcomm_rma *rma, int status)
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
	struct xcomm_rkey *rkey;

	if (!ep->rma.asking)
		return -EPROTO;
	rkey_stop_asking(ep);
	if (grant->head.arg != XCOMM_FIN_TAKEN) {
		rkey_refused(&ep->rma, xcomm_outcome_status(grant->head.arg));
		return 0;
	}
	rkey = xcomm_rkey_find(ep, ep->rma.asked_key) ?: rkey_create(ep, grant);
	if (!rkey)
		return -ENOMEM;
	rkey->cost += GRANT_COST;
	xcomm_peer_memory_hold(ep->worker, GRANT_COST);
	return xcomm_ep_is_one_sided(ep) ? rkey_add_group(rkey, ep->rma.asked_group, grant) : 0;
}

int xcomm_on_recall(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *recall = frame;
	struct xcomm_rkey *rkey = xcomm_rkey_find(lane->ep, le64_to_cpu(recall->id));

	if (!rkey || rkey->recalled)
		return -EPROTO;
	rkey->recalled = true;
	xcomm_rkey_put(lane->ep, rkey);
	return 0;
}
