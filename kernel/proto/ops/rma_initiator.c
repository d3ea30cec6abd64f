// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Puts, gets and atomics at their initiator.
 *
 * A served operation completes on the target's word, and a one-sided read with its
 * data. Only a one-sided write completes without proof that it is in place; PROVE
 * follows it on its lane, and the target's kernel answers with PROVEN. So a flush
 * or fence is done when it is the oldest operation and has had that proof.
 */
#include "proto/ops/ops.h"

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

	if (list_empty(&rma->ops) && !rma->failure && rma->flushed == rma->written)
		list_del_init(&rma->unflushed_link);
	else if (list_empty(&rma->unflushed_link))
		list_add_tail(&rma->unflushed_link, &ep->worker->unflushed);
}

/* For the first flush that was, or will be, posted after the operation with this @order. */
static void rma_note_failure(struct xcomm_rma *rma, u64 order, int status)
{
	struct xcomm_id_node *id_node = xcomm_id_tree_find_from(&rma->flushes, order + 1);
	struct xcomm_op *flush = xcomm_id_entry(id_node, struct xcomm_op, rma.flush_node);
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
	op->worker->nr_local_accesses -= op->rma.may_be_local;
	if (rma->fence == op)
		rma->fence = NULL;
	if (rma_kind(op) == XCOMM_KIND_FLUSH) {
		xcomm_id_tree_del(&rma->flushes, &op->rma.flush_node);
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

/* After any change: finish it if nothing is left to wait for, and say so. */
static bool rma_try_complete(struct xcomm_op *op)
{
	if (!list_empty(&op->link) || op->nr_chunks || op->nr_subreqs)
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
	xcomm_ep_schedule_xmit(op->rma.ep);
	rma_try_complete(op);
}

/* Cutting a put, get or atomic into pieces, and taking the target's answers. */

/* Pieces in flight on one endpoint. */
#define FIRST_SUBREQS 16
#define MAX_SUBREQS 256
#define MAX_DIRECT 16

#define LEAST_STRIPED (2 * XCOMM_MR_SEGMENT_SIZE)

/* Beside pins made ahead, pulls and their answers. */
static_assert(3 * XCOMM_MAX_PULLS + MAX_DIRECT <= XCOMM_MAX_IOS);

static bool rma_is_get(struct xcomm_op *op)
{
	return xcomm_op_result(op)->kind == XCOMM_KIND_GET;
}

static void rma_refund_subreqs(struct xcomm_ep *ep)
{
	xcomm_account_add(&ep->worker->subreqs, -(s64)ep->rma.paid_subreqs * XCOMM_SUBREQ_COST);
	ep->rma.paid_subreqs = 0;
}

static void rma_subreq_done(struct xcomm_req *req)
{
	struct xcomm_op *op = xcomm_req_op(req)->owner;
	struct xcomm_ep *ep = op->rma.ep;

	if (req->completion.kind == XCOMM_KIND_ATOMIC)
		xcomm_op_result(op)->imm = req->completion.imm;
	xcomm_op_set_status(op, req->completion.status);
	op->nr_subreqs--;
	if (!--ep->rma.nr_subreqs && ep->rma.paid_subreqs)
		rma_refund_subreqs(ep);
	/* Others may wait for it, and so may a close. */
	if (!list_is_singular(&ep->rma.ops) || ep->closing.asked || ep->closing.by_peer ||
	    !list_empty(&op->link))
		xcomm_ep_schedule_xmit(ep);
	rma_try_complete(op);
}

/* An endpoint that needs more doubles their number, if its user can pay for that. */
static bool rma_has_room_for_subreq(struct xcomm_ep *ep)
{
	unsigned int allowed = FIRST_SUBREQS + ep->rma.paid_subreqs;

	if (ep->rma.nr_subreqs < allowed)
		return true;
	if (allowed == MAX_SUBREQS ||
	    xcomm_account_charge(&ep->worker->subreqs, allowed * XCOMM_SUBREQ_COST, true))
		return false;
	ep->rma.paid_subreqs += allowed;
	return true;
}

/* For the next @length bytes of the buffer. */
static struct xcomm_op *rma_add_subreq(struct xcomm_op *op, size_t length)
{
	struct xcomm_op *subreq;

	subreq = xcomm_subreq_alloc(op->worker, xcomm_op_result(op)->kind, op, rma_subreq_done);
	if (!subreq)
		return NULL;
	xcomm_buf_init_part(&subreq->buf, &op->buf, op->offset, length);
	op->nr_subreqs++;
	op->rma.ep->rma.nr_subreqs++;
	return subreq;
}

/* The functions that issue a piece give -EBUSY to wait, or an error for the operation. */
static int rma_send_request(struct xcomm_op *op, struct xcomm_frame_request *request, size_t length)
{
	size_t size = le16_to_cpu(request->head.size);
	struct xcomm_ep *ep = op->rma.ep;
	struct xcomm_op *subreq;
	void *room;

	if (!rma_has_room_for_subreq(ep) ||
	    xcomm_flow_ask(ep, XCOMM_CHANNEL_RMA, 0, 0) != XCOMM_FLOW_GO)
		return -EBUSY;
	room = xcomm_lane_reserve(ep->lanes[0], size);
	if (!room)
		return -EBUSY;
	subreq = rma_add_subreq(op, length);
	if (!subreq)
		return -ENOMEM;
	subreq->state = XCOMM_RMA_REQUESTED;
	subreq->request.ep = ep;
	xcomm_id_tree_add(&ep->rma.awaited, &subreq->request.id, ++ep->rma.last_request);
	request->id = cpu_to_le64(subreq->request.id.id);
	memcpy(room, request, size);
	xcomm_lane_commit(ep->lanes[0], &request->head);
	xcomm_flow_spend(ep, XCOMM_CHANNEL_RMA, 0);
	return 0;
}

static int rma_issue_atomic(struct xcomm_op *op)
{
	const struct xcomm_atomic_args *args = &op->rma.atomic;
	struct xcomm_frame_atomic frame = {
		.request.head = XCOMM_FRAME_HEAD(ATOMIC, args->op, sizeof(frame)),
		.request.key = cpu_to_le64(args->key),
		.request.offset = cpu_to_le64(args->offset),
		.request.length = cpu_to_le64(args->size),
		.operand = cpu_to_le64(args->operand),
		.expected = cpu_to_le64(args->expected),
	};

	return rma_send_request(op, (void *)&frame, 0);
}

static int rma_issue_served(struct xcomm_op *op, size_t length)
{
	struct xcomm_frame_request get = {
		.head = XCOMM_FRAME_HEAD(GET, 0, sizeof(get)),
		.key = cpu_to_le64(op->rma.key),
		.offset = cpu_to_le64(op->rma.range.offset),
		.length = cpu_to_le64(length),
	};
	struct xcomm_op *subreq;

	if (rma_is_get(op))
		return rma_send_request(op, &get, length);
	if (!rma_has_room_for_subreq(op->rma.ep))
		return -EBUSY;
	subreq = rma_add_subreq(op, length);
	if (!subreq)
		return -ENOMEM;
	xcomm_op_req(subreq)->flags = XCOMM_ACK;
	xcomm_op_result(subreq)->tag = op->rma.key;
	xcomm_op_result(subreq)->imm = op->rma.range.offset;
	xcomm_send_queue(op->rma.ep, subreq, XCOMM_CHANNEL_RMA);
	return 0;
}

static void rma_direct_done(struct xcomm_io *io)
{
	struct xcomm_chunk *chunk = container_of(io, struct xcomm_chunk, io);
	struct xcomm_rkey *rkey = chunk->rkey;
	struct xcomm_ep *ep = chunk->ep;
	struct xcomm_op *op = chunk->op;

	xcomm_chunk_free(chunk);
	ep->rma.nr_direct--;
	rkey->nr_chunks--;
	rma_try_complete(op);
	xcomm_rkey_put(ep, rkey);
}

static int rma_start_transfer(struct xcomm_chunk *chunk)
{
	const struct xcomm_transport *transport = chunk->lane->conn->transport;
	bool get = rma_is_get(chunk->op);
	int err;

	err = xcomm_chunk_pin_or_wait(chunk, XCOMM_PIN_ANY | (get ? XCOMM_PIN_WRITE : 0)) ?:
		      xcomm_chunk_start_io(chunk, get ? transport->read : transport->write);
	if (err)
		return err;
	chunk->length = chunk->io.pages.length;
	xcomm_count(chunk->ep, XCOMM_BYTES_ONE_SIDED, chunk->length);
	xcomm_count(chunk->ep, get ? XCOMM_BYTES_RECEIVED : XCOMM_BYTES_SENT, chunk->length);
	if (!get) {
		xcomm_count(chunk->ep, XCOMM_BYTES_SENT_ZERO_COPY, chunk->length);
		chunk->ep->rma.written++;
	}
	return 0;
}

/* May lower @length. What cannot be pinned, a subrequest can copy or fetch. */
static int rma_issue_direct(struct xcomm_op *op, struct xcomm_rkey *rkey,
			    const struct xcomm_window *segment, size_t *length)
{
	u64 offset = op->rma.range.offset;
	struct xcomm_ep *ep = op->rma.ep;
	struct xcomm_chunk *chunk;
	int err;

	if (ep->rma.nr_direct == MAX_DIRECT)
		return -EBUSY;
	chunk = xcomm_chunk_alloc(ep->lanes[0], op, false, rma_direct_done);
	if (!chunk)
		return -ENOMEM;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_DIRECT);
	chunk->offset = op->offset;
	chunk->length = *length;
	chunk->rkey = rkey;
	chunk->io.window = *segment;
	/* The first window starts with the region, and the others with a page. */
	chunk->io.window.addr += min(offset, (offset + rkey->page_offset) % XCOMM_MR_SEGMENT_SIZE);
	err = rma_start_transfer(chunk);
	if (err) {
		xcomm_chunk_free(chunk);
		return err == -EBUSY ? err : rma_issue_served(op, *length);
	}
	*length = chunk->length;
	ep->rma.nr_direct++;
	rkey->nr_chunks++;
	return 0;
}

static int rma_issue_by_rkey(struct xcomm_op *op, struct xcomm_rkey *rkey, size_t *length)
{
	u64 offset = op->rma.range.offset + rkey->page_offset;
	struct xcomm_rkey_group *group = xa_load(&rkey->groups, offset / XCOMM_RKEY_GROUP_SIZE);
	unsigned int segment = offset % XCOMM_RKEY_GROUP_SIZE / XCOMM_MR_SEGMENT_SIZE;

	/* Windows belong to the first lane, but what the target serves is striped. */
	if (op->rma.ep->nr_lanes > 1 && *length >= LEAST_STRIPED)
		return rma_issue_served(op, *length);
	/* Earlier groups may have been written, so a quota must not fail the rest. */
	if (!group && !xcomm_rkey_ask(op->rma.ep, op->rma.key, offset))
		return -EBUSY;
	if (!group || segment >= group->nr_segments) {
		*length = min_t(size_t, *length,
				XCOMM_RKEY_GROUP_SIZE - offset % XCOMM_RKEY_GROUP_SIZE);
		return rma_issue_served(op, *length);
	}
	*length = min_t(size_t, *length, XCOMM_MR_SEGMENT_SIZE - offset % XCOMM_MR_SEGMENT_SIZE);
	return rma_issue_direct(op, rkey, &group->segments[segment], length);
}

/* Before any piece, so that a bad operation changes nothing, and no adapter sees it. */
static int rma_check_rights(struct xcomm_op *op, const struct xcomm_rkey *rkey)
{
	if (!rkey)
		return xcomm_rkey_ask(op->rma.ep, op->rma.key, op->rma.range.offset) ?: -EBUSY;
	if (rkey->recalled)
		return -EKEYREVOKED;
	if (!(rkey->access &
	      (rma_is_get(op) ? XCOMM_ACCESS_REMOTE_READ : XCOMM_ACCESS_REMOTE_WRITE)))
		return -EACCES;
	return op->rma.end > rkey->length ? -ERANGE : 0;
}

static int rma_issue_transfer(struct xcomm_op *op)
{
	bool one_sided = xcomm_ep_is_one_sided(op->rma.ep);
	struct xcomm_rkey *rkey = xcomm_rkey_find(op->rma.ep, op->rma.key);
	int err = 0;

	if (op->rma.ep->is_draining)
		return -EBUSY;
	/* What travels as one message, the target checks. */
	if (one_sided || op->rma.is_list || !op->buf.length)
		err = rma_check_rights(op, rkey);
	while (!err && op->offset < op->buf.length) {
		size_t length;

		xcomm_rma_next_range(op);
		length = op->rma.range.length;
		err = one_sided ? rma_issue_by_rkey(op, rkey, &length) :
				  rma_issue_served(op, length);
		if (!err)
			xcomm_rma_advance(op, length);
	}
	return err;
}

/* Returns false if the rest of the operation must wait. */
static bool rma_issue(struct xcomm_op *op)
{
	bool is_atomic = rma_kind(op) == XCOMM_KIND_ATOMIC;
	int err = -EOPNOTSUPP;

	if (op->status)
		return true;
	if (op->rma.ep->shares_regions)
		err = is_atomic ? xcomm_rma_local_atomic(op) : xcomm_rma_local_transfer(op);
	if (err == -EOPNOTSUPP)
		err = is_atomic ? rma_issue_atomic(op) : rma_issue_transfer(op);
	if (err == -EBUSY)
		return false;
	op->status = err;
	return true;
}

/* A put's one-sided writes may need a proof, which only the queue asks for. */
static bool rma_may_skip_queue(struct xcomm_ep *ep, struct xcomm_op *op)
{
	return rma_kind(op) == XCOMM_KIND_PUT ? ep->shares_regions : !rma_is_barrier(op);
}

/* For an operation that nothing is ahead of. */
static bool rma_issue_at_once(struct xcomm_ep *ep, struct xcomm_op *op)
{
	if (!rma_may_skip_queue(ep, op) || ep->state != XCOMM_EP_READY || ep->xmit_due ||
	    ep->rma.fence || !list_empty(&ep->rma.queue) || !list_empty(&ep->ctrl_frames) ||
	    !rma_issue(op))
		return false;
	if (op->nr_subreqs || op->nr_chunks)
		xcomm_ep_flush_soon(ep);
	rma_try_complete(op);
	return true;
}

void xcomm_rma_post(struct xcomm_ep *ep, struct xcomm_op *op)
{
	struct xcomm_rma *rma = &ep->rma;
	int refusal = xcomm_ep_refusal(ep);

	op->state = XCOMM_RMA_POSTED;
	op->rma.ep = ep;
	op->rma.order = ++rma->last_order;
	op->rma.owes_notice = xcomm_op_req(op)->flags & XCOMM_NOTIFY;
	op->rma.may_be_local = ep->shares_regions || ep->state < XCOMM_EP_READY;
	op->worker->nr_local_accesses += op->rma.may_be_local;
	list_add_tail(&op->rma.ep_link, &rma->ops);
	if (rma_kind(op) == XCOMM_KIND_FLUSH) {
		xcomm_id_tree_add(&rma->flushes, &op->rma.flush_node, op->rma.order);
		op->rma.failure = rma->failure;
		rma->failure = 0;
	}
	/* A closing peer still sees the earlier operations through. */
	if (refusal && (!rma_is_barrier(op) || ep->state == XCOMM_EP_DEAD)) {
		xcomm_rma_abort(op, refusal);
		return;
	}
	ep->used_channels |= BIT(XCOMM_CHANNEL_RMA);
	rma_update_unflushed(ep);
	if (list_empty(&rma->queue))
		rma->copied = 0;
	if (rma_issue_at_once(ep, op))
		return;
	list_add_tail(&op->link, &rma->queue);
	xcomm_ep_schedule_xmit(ep);
}

static int rma_count_part(struct xcomm_worker *worker)
{
	if (worker->nr_barrier_parts == MAX_PARTS)
		return -ENOSPC;
	if (xcomm_account_charge(&worker->subreqs, XCOMM_SUBREQ_COST, false))
		return -EDQUOT;
	worker->nr_barrier_parts++;
	return 0;
}

static void rma_uncount_part(struct xcomm_worker *worker)
{
	worker->nr_barrier_parts--;
	xcomm_account_add(&worker->subreqs, -(s64)XCOMM_SUBREQ_COST);
}

static void rma_part_done(struct xcomm_req *req)
{
	struct xcomm_op *op = xcomm_req_op(req)->owner;

	xcomm_op_set_status(op, req->completion.status);
	rma_uncount_part(op->worker);
	if (!--op->nr_subreqs)
		xcomm_op_complete(op, 0);
}

static int rma_post_part(struct xcomm_ep *ep, struct xcomm_op *op)
{
	int err = rma_count_part(op->worker);
	struct xcomm_op *part;

	if (err)
		return err;
	part = xcomm_subreq_alloc(op->worker, rma_kind(op), op, rma_part_done);
	if (!part) {
		rma_uncount_part(op->worker);
		return -ENOMEM;
	}
	op->nr_subreqs++;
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
	if (!op->nr_subreqs)
		xcomm_op_complete(op, 0);
}

static void rma_stop_awaiting(struct xcomm_op *subreq)
{
	xcomm_id_tree_del(&subreq->request.ep->rma.awaited, &subreq->request.id);
}

void xcomm_rma_answered(struct xcomm_op *subreq, int status)
{
	rma_stop_awaiting(subreq);
	xcomm_op_complete(subreq, status);
}

/* NULL if it has had its answer, or been aborted. */
static struct xcomm_op *rma_find_awaited(struct xcomm_ep *ep, u64 id)
{
	if (id > ep->rma.last_request)
		return ERR_PTR(-EPROTO);
	return xcomm_id_entry(xcomm_id_tree_find(&ep->rma.awaited, id), struct xcomm_op,
			      request.id);
}

static bool rma_reply_fits(struct xcomm_op *subreq, u64 length)
{
	return rma_is_get(subreq) && length == subreq->buf.length;
}

bool xcomm_reply_take_at_once(struct xcomm_ep *ep, const struct xcomm_frame_short *frame,
			      size_t length)
{
	struct xcomm_op *subreq = rma_find_awaited(ep, le64_to_cpu(frame->tag));

	if (IS_ERR_OR_NULL(subreq) || !rma_reply_fits(subreq, length) ||
	    xcomm_buf_write(&subreq->buf, 0, frame + 1, length))
		return false;
	xcomm_rma_answered(subreq, 0);
	return true;
}

int xcomm_reply_arrive(struct xcomm_msg *msg, const void *payload, size_t length)
{
	struct xcomm_op *subreq = rma_find_awaited(msg->ep, msg->unexpected.envelope.tag);

	if (!IS_ERR_OR_NULL(subreq) && !rma_reply_fits(subreq, msg->length))
		subreq = ERR_PTR(-EPROTO);
	if (IS_ERR_OR_NULL(subreq)) {
		xcomm_msg_drop(msg, XCOMM_FIN_REFUSED);
		return PTR_ERR_OR_ZERO(subreq);
	}
	rma_stop_awaiting(subreq);
	return xcomm_msg_deliver(msg, subreq, payload, length);
}

int xcomm_on_result(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_result *result = frame;
	struct xcomm_op *subreq = rma_find_awaited(lane->ep, le64_to_cpu(result->id));
	int status = xcomm_outcome_status(result->head.arg);

	if (IS_ERR_OR_NULL(subreq))
		return PTR_ERR_OR_ZERO(subreq);
	if (!status && rma_is_get(subreq))
		return -EPROTO;
	xcomm_op_result(subreq)->imm = status ? 0 : le64_to_cpu(result->value);
	xcomm_rma_answered(subreq, status);
	return 0;
}

static bool rma_needs_remote_flush(struct xcomm_op *op)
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

	if (op->status || op->nr_subreqs || (xcomm_op_req(op)->flags & XCOMM_ACK) ||
	    op != rma_oldest(&ep->rma) || xcomm_ep_has_ended(ep) ||
	    ep->lanes[0]->conn->keeps_page_refs)
		return;
	op->rma.owes_notice = !xcomm_send_short_notice(ep, xcomm_op_req(op));
}

/* Returns false if the queue must wait. */
static bool rma_issue_next(struct xcomm_rma *rma)
{
	struct xcomm_op *op = list_first_entry_or_null(&rma->queue, struct xcomm_op, link);

	if (!op || rma->fence || !(rma_is_barrier(op) || rma_issue(op)))
		return false;
	list_del_init(&op->link);
	if (rma_kind(op) == XCOMM_KIND_FENCE)
		rma->fence = op;
	if (op->rma.owes_notice)
		rma_try_early_notice(op);
	if (rma->flushed < rma->written && rma_needs_remote_flush(op)) {
		op->rma.remote_flush = rma->written;
		rma->remote_flush_wanted = rma->written;
		list_add_tail(&op->link, &rma->awaiting_flush);
	}
	rma_try_complete(op);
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

void xcomm_rma_xmit(struct xcomm_ep *ep)
{
	struct xcomm_rma *rma = &ep->rma;

	if (xcomm_ep_has_ended(ep))
		return;
	if (rma->remote_flush_due)
		rma->remote_flush_due = !rma_send_count(ep, XCOMM_FRAME_PROVEN, rma->remote_flush);
	while (rma_issue_next(rma) || (rma_oldest(rma) && rma_try_complete(rma_oldest(rma))))
		cond_resched();
	if (rma->remote_flush_asked < rma->remote_flush_wanted &&
	    rma_send_count(ep, XCOMM_FRAME_PROVE, rma->remote_flush_wanted))
		rma->remote_flush_asked = rma->remote_flush_wanted;
}

int xcomm_on_prove(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *prove = frame;
	struct xcomm_ep *ep = lane->ep;

	if (!xcomm_ep_uses(ep, XCOMM_CHANNEL_RMA))
		return -EPROTO;
	ep->rma.remote_flush = le64_to_cpu(prove->id);
	ep->rma.remote_flush_due = true;
	return 0;
}

static void rma_remote_flush_done(struct xcomm_ep *ep, u64 count)
{
	struct xcomm_op *op, *next;

	ep->rma.flushed = count;
	list_for_each_entry_safe(op, next, &ep->rma.awaiting_flush, link) {
		if (op->rma.remote_flush > count)
			break;
		list_del_init(&op->link);
		rma_try_complete(op);
		cond_resched();
	}
	rma_update_unflushed(ep);
}

int xcomm_on_proven(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *flushed = frame;
	struct xcomm_rma *rma = &lane->ep->rma;
	u64 count = le64_to_cpu(flushed->id);

	if (count <= rma->flushed || count > rma->remote_flush_asked)
		return -EPROTO;
	rma_remote_flush_done(lane->ep, count);
	return 0;
}

void xcomm_rma_end(struct xcomm_ep *ep)
{
	/* After BYE all has arrived, and nothing but a flush or fence can be left. */
	int status = ep->closing.bye_seen ? 0 : ep->status;
	struct xcomm_rma *rma = &ep->rma;
	struct xcomm_op *op;
	struct rb_node *node;

	if (status && rma->flushed < rma->written)
		rma_note_failure(rma, 0, status);
	rma->flushed = rma->written;
	/* First, so that no put that loses its last subrequest here goes on to send a notice. */
	list_for_each_entry(op, &rma->ops, rma.ep_link) {
		xcomm_op_set_status(op, rma_is_barrier(op) ? status : ep->status);
		cond_resched();
	}
	while ((node = rb_first(&rma->awaited)))
		xcomm_rma_answered(rb_entry(node, struct xcomm_op, request.id.node), ep->status);
	xcomm_subreqs_finish(ep->worker);
	while ((op = rma_oldest(rma))) {
		xcomm_rma_abort(op, 0);
		cond_resched();
	}
	xcomm_rkeys_free(ep);
	rma_update_unflushed(ep);
}

void xcomm_rma_close(struct xcomm_ep *ep)
{
	struct xcomm_worker *worker = ep->worker;

	worker->rma_failure = worker->rma_failure ?: ep->rma.failure;
	list_del(&ep->rma.unflushed_link);
}
