// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A served operation completes on the target's word, and a one-sided read with its
 * data. Only a one-sided write completes without proof that it is in place; PROVE
 * follows it on its lane, and the target's kernel answers with PROVEN. So a flush
 * or fence is done when it is the oldest operation and has had that proof.
 */
#include "proto/quick.h"
#include "proto/rma.h"
#include "proto/send.h"

/* Of flushes and fences on all endpoints, outstanding in one worker. */
#define MAX_PARTS 262144

static enum xcomm_kind rma_kind(struct xcomm_op *op)
{
	return xcomm_op_result(op)->kind;
}

static bool rma_is_barrier(struct xcomm_op *op)
{
	return rma_kind(op) == XCOMM_KIND_FLUSH || rma_kind(op) == XCOMM_KIND_FENCE;
}

static struct xcomm_op *rma_oldest(struct xcomm_rma *rma)
{
	return list_first_entry_or_null(&rma->ops, struct xcomm_op, rma.ep_link);
}

static void rma_update_unflushed(struct xcomm_ep *ep)
{
	struct xcomm_rma *rma = &ep->rma;

	if (list_empty(&rma->ops) && !rma->failure && rma->proven == rma->written)
		list_del_init(&rma->unflushed_link);
	else if (list_empty(&rma->unflushed_link))
		list_add_tail(&rma->unflushed_link, &ep->worker->unflushed);
}

/* For the first flush that was, or will be, posted after the operation with this @order. */
static void rma_note_failure(struct xcomm_rma *rma, u64 order, int status)
{
	struct xcomm_key *key = xcomm_index_find_from(&rma->flushes, order + 1);
	struct xcomm_op *flush = xcomm_key_entry(key, struct xcomm_op, rma.flush_key);
	int *failure = flush ? &flush->rma.failure : &rma->failure;

	*failure = *failure ?: status;
}

/* The notice follows the one-sided writes on their lane, and the served ones have been answered. */
static void rma_send_notice(struct xcomm_ep *ep, struct xcomm_op *op)
{
	op->buf.length = 0;
	op->offset = 0;
	xcomm_send_queue(ep, op, XCOMM_CHANNEL_TAG);
}

static void rma_finish(struct xcomm_op *op)
{
	struct xcomm_ep *ep = op->rma.ep;
	struct xcomm_rma *rma = &ep->rma;

	list_del(&op->rma.ep_link);
	if (rma->fence == op)
		rma->fence = NULL;
	if (rma_kind(op) == XCOMM_KIND_FLUSH) {
		xcomm_index_del(&rma->flushes, &op->rma.flush_key);
		op->status = op->rma.failure ?: op->status;
	} else if (op->status && !rma_is_barrier(op)) {
		rma_note_failure(rma, op->rma.order, op->status);
	}
	rma_update_unflushed(ep);
	if (!op->status && op->rma.owes_notice)
		rma_send_notice(ep, op);
	else
		xcomm_op_complete(op, 0);
}

bool xcomm_rma_settle(struct xcomm_op *op)
{
	if (!list_empty(&op->link) || op->nr_chunks || op->nr_children)
		return false;
	if (rma_is_barrier(op) && !op->status && op != rma_oldest(&op->rma.ep->rma))
		return false;
	rma_finish(op);
	return true;
}

void xcomm_rma_abort(struct xcomm_op *op, int status)
{
	xcomm_op_set_status(op, status);
	list_del_init(&op->link);
	xcomm_ep_touch(op->rma.ep);
	xcomm_rma_settle(op);
}

void xcomm_rma_post(struct xcomm_ep *ep, struct xcomm_op *op)
{
	struct xcomm_rma *rma = &ep->rma;
	int refusal = xcomm_ep_refusal(ep);

	op->state = XCOMM_RMA_POSTED;
	op->rma.ep = ep;
	op->rma.order = ++rma->last_order;
	op->rma.owes_notice = xcomm_op_req(op)->flags & XCOMM_NOTIFY;
	list_add_tail(&op->rma.ep_link, &rma->ops);
	if (rma_kind(op) == XCOMM_KIND_FLUSH) {
		xcomm_index_add(&rma->flushes, &op->rma.flush_key, op->rma.order);
		op->rma.failure = rma->failure;
		rma->failure = 0;
	}
	/* A closing peer still sees the earlier operations through. */
	if (refusal && (!rma_is_barrier(op) || ep->state == XCOMM_EP_DEAD)) {
		xcomm_rma_abort(op, refusal);
		return;
	}
	list_add_tail(&op->link, &rma->queue);
	ep->used_channels |= BIT(XCOMM_CHANNEL_RMA);
	rma_update_unflushed(ep);
	xcomm_ep_touch(ep);
}

static int rma_count_part(struct xcomm_worker *worker)
{
	if (worker->nr_barrier_parts == MAX_PARTS)
		return -ENOSPC;
	return xcomm_user_count_up(worker->ctx->user, &worker->nr_barrier_parts, XCOMM_CHILD_COST);
}

static void rma_uncount_part(struct xcomm_worker *worker)
{
	xcomm_user_count_down(worker->ctx->user, &worker->nr_barrier_parts, 1, XCOMM_CHILD_COST);
}

static void rma_part_done(struct xcomm_req *req)
{
	struct xcomm_op *op = xcomm_req_op(req)->owner;

	xcomm_op_set_status(op, req->completion.status);
	rma_uncount_part(op->worker);
	if (!--op->nr_children)
		xcomm_op_complete(op, 0);
}

static int rma_post_part(struct xcomm_ep *ep, struct xcomm_op *op)
{
	int err = rma_count_part(op->worker);
	struct xcomm_op *part;

	if (err)
		return err;
	part = xcomm_child_alloc(op->worker, rma_kind(op), op, rma_part_done);
	if (!part) {
		rma_uncount_part(op->worker);
		return -ENOMEM;
	}
	op->nr_children++;
	xcomm_rma_post(ep, part);
	return 0;
}

void xcomm_rma_post_everywhere(struct xcomm_op *op)
{
	struct xcomm_worker *worker = op->worker;
	struct xcomm_ep *ep, *next;

	op->state = XCOMM_RMA_EVERYWHERE;
	if (rma_kind(op) == XCOMM_KIND_FLUSH) {
		op->status = worker->rma_failure;
		worker->rma_failure = 0;
	}
	list_for_each_entry_safe(ep, next, &worker->unflushed, rma.unflushed_link) {
		int err;

		/* It is listed only for the failure that it has for a flush. */
		if (ep->state == XCOMM_EP_DEAD && rma_kind(op) == XCOMM_KIND_FENCE)
			continue;
		err = rma_post_part(ep, op);
		if (err) {
			xcomm_op_set_status(op, err);
			break;
		}
		cond_resched();
	}
	if (!op->nr_children)
		xcomm_op_complete(op, 0);
}

static bool rma_needs_proof(struct xcomm_op *op)
{
	u32 flags = xcomm_op_req(op)->flags;

	/* A notice's own answer is the proof. */
	return rma_is_barrier(op) ||
	       (!op->status && (flags & (XCOMM_ACK | XCOMM_NOTIFY)) == XCOMM_ACK);
}

/*
 * A notice may follow one-sided writes without waiting for them: if they fail, so does
 * the lane. That saves a round trip, unless their pages could outlive a failure.
 */
static void rma_try_early_notice(struct xcomm_op *op)
{
	struct xcomm_ep *ep = op->rma.ep;

	if (op->status || op->nr_children || (xcomm_op_req(op)->flags & XCOMM_ACK) ||
	    op != rma_oldest(&ep->rma) || xcomm_ep_has_ended(ep) || ep->lanes[0]->conn->lends_pages)
		return;
	op->rma.owes_notice = !xcomm_notice_quickly(ep, xcomm_op_req(op));
}

/* Returns false if the queue must wait. */
static bool rma_issue_next(struct xcomm_rma *rma)
{
	struct xcomm_op *op = list_first_entry_or_null(&rma->queue, struct xcomm_op, link);

	if (!op || rma->fence || !(rma_is_barrier(op) || xcomm_rma_issue(op)))
		return false;
	list_del_init(&op->link);
	if (rma_kind(op) == XCOMM_KIND_FENCE)
		rma->fence = op;
	if (op->rma.owes_notice)
		rma_try_early_notice(op);
	if (rma->proven < rma->written && rma_needs_proof(op)) {
		op->rma.proof = rma->written;
		rma->proof_wanted = rma->written;
		list_add_tail(&op->link, &rma->unproven);
	}
	xcomm_rma_settle(op);
	return true;
}

static bool rma_send_count(struct xcomm_ep *ep, enum xcomm_frame_type type, u64 count)
{
	struct xcomm_frame_id frame = {
		.head = { .type = type, .size = cpu_to_le16(sizeof(frame)) },
		.id = cpu_to_le64(count),
	};

	return xcomm_lane_send(ep->lanes[0], &frame.head);
}

void xcomm_rma_push(struct xcomm_ep *ep)
{
	struct xcomm_rma *rma = &ep->rma;

	if (xcomm_ep_has_ended(ep))
		return;
	if (rma->proof_due)
		rma->proof_due = !rma_send_count(ep, XCOMM_FRAME_PROVEN, rma->proof);
	while (rma_issue_next(rma) || (rma_oldest(rma) && xcomm_rma_settle(rma_oldest(rma))))
		cond_resched();
	if (rma->proof_asked < rma->proof_wanted &&
	    rma_send_count(ep, XCOMM_FRAME_PROVE, rma->proof_wanted))
		rma->proof_asked = rma->proof_wanted;
}

int xcomm_on_prove(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *prove = frame;
	struct xcomm_ep *ep = lane->ep;

	if (!xcomm_ep_uses(ep, XCOMM_CHANNEL_RMA))
		return -EPROTO;
	ep->rma.proof = le64_to_cpu(prove->id);
	ep->rma.proof_due = true;
	return 0;
}

static void rma_take_proof(struct xcomm_ep *ep, u64 count)
{
	struct xcomm_op *op, *next;

	ep->rma.proven = count;
	list_for_each_entry_safe(op, next, &ep->rma.unproven, link) {
		if (op->rma.proof > count)
			break;
		list_del_init(&op->link);
		xcomm_rma_settle(op);
		cond_resched();
	}
	rma_update_unflushed(ep);
}

int xcomm_on_proven(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *proven = frame;
	struct xcomm_rma *rma = &lane->ep->rma;
	u64 count = le64_to_cpu(proven->id);

	if (count <= rma->proven || count > rma->proof_asked)
		return -EPROTO;
	rma_take_proof(lane->ep, count);
	return 0;
}

void xcomm_rma_end(struct xcomm_ep *ep)
{
	/* After BYE all has arrived, and nothing but a flush or fence can be left. */
	int status = ep->closing.bye_seen ? 0 : ep->status;
	struct xcomm_rma *rma = &ep->rma;
	struct xcomm_op *op;
	struct rb_node *node;

	if (status && rma->proven < rma->written)
		rma_note_failure(rma, 0, status);
	rma->proven = rma->written;
	/* First, so that no put that loses its last child here goes on to send a notice. */
	list_for_each_entry(op, &rma->ops, rma.ep_link) {
		xcomm_op_set_status(op, rma_is_barrier(op) ? status : ep->status);
		cond_resched();
	}
	while ((node = rb_first(&rma->awaited)))
		xcomm_rma_answered(rb_entry(node, struct xcomm_op, request.id.node), ep->status);
	xcomm_children_finish(ep->worker);
	while ((op = rma_oldest(rma))) {
		xcomm_rma_abort(op, 0);
		cond_resched();
	}
	xcomm_leases_free(ep);
	rma_update_unflushed(ep);
}

void xcomm_rma_close(struct xcomm_ep *ep)
{
	struct xcomm_worker *worker = ep->worker;

	worker->rma_failure = worker->rma_failure ?: ep->rma.failure;
	list_del(&ep->rma.unflushed_link);
}
