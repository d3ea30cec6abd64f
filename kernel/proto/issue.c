// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Cutting a put, get or atomic into pieces, and taking the target's answers. */
#include "proto/flow.h"
#include "proto/rma.h"
#include "proto/rndv.h"
#include "proto/send.h"

/* Pieces in flight on one endpoint. */
#define FIRST_CHILDREN 16
#define MAX_CHILDREN 256
#define MAX_DIRECT 16

/* Beside pins made ahead, pulls and their answers. */
static_assert(3 * XCOMM_MAX_PULLS + MAX_DIRECT <= XCOMM_MAX_IOS);

static bool rma_is_get(struct xcomm_op *op)
{
	return xcomm_op_result(op)->kind == XCOMM_KIND_GET;
}

static void rma_refund_children(struct xcomm_ep *ep)
{
	if (!ep->rma.paid_children)
		return;
	xcomm_user_uncharge(ep->worker->ctx->user, ep->rma.paid_children * XCOMM_CHILD_COST);
	ep->rma.paid_children = 0;
}

static void rma_child_done(struct xcomm_req *req)
{
	struct xcomm_op *op = xcomm_req_op(req)->owner;

	if (req->completion.kind == XCOMM_KIND_ATOMIC)
		xcomm_op_result(op)->imm = req->completion.imm;
	xcomm_op_set_status(op, req->completion.status);
	op->nr_children--;
	if (!--op->rma.ep->rma.nr_children)
		rma_refund_children(op->rma.ep);
	xcomm_ep_touch(op->rma.ep);
	xcomm_rma_settle(op);
}

/* An endpoint that needs more doubles their number, if its user can pay for that. */
static bool rma_has_room_for_child(struct xcomm_ep *ep)
{
	unsigned int allowed = FIRST_CHILDREN + ep->rma.paid_children;

	if (ep->rma.nr_children < allowed)
		return true;
	if (allowed == MAX_CHILDREN ||
	    xcomm_user_charge(ep->worker->ctx->user, allowed * XCOMM_CHILD_COST, true))
		return false;
	ep->rma.paid_children += allowed;
	return true;
}

/* For the next @length bytes of the buffer. */
static struct xcomm_op *rma_add_child(struct xcomm_op *op, size_t length)
{
	struct xcomm_op *child;

	child = xcomm_child_alloc(op->worker, xcomm_op_result(op)->kind, op, rma_child_done);
	if (!child)
		return NULL;
	xcomm_buf_init_part(&child->buf, &op->buf, op->offset, length);
	op->nr_children++;
	op->rma.ep->rma.nr_children++;
	return child;
}

/* The functions that issue a piece give -EBUSY to wait, or an error for the operation. */
static int rma_send_request(struct xcomm_op *op, struct xcomm_frame_request *request, size_t length)
{
	size_t size = le16_to_cpu(request->head.size);
	struct xcomm_ep *ep = op->rma.ep;
	struct xcomm_op *child;
	void *room;

	if (!rma_has_room_for_child(ep) ||
	    xcomm_flow_ask(ep, XCOMM_CHANNEL_RMA, 0, 0) != XCOMM_FLOW_GO)
		return -EBUSY;
	room = xcomm_lane_reserve(ep->lanes[0], size);
	if (!room)
		return -EBUSY;
	child = rma_add_child(op, length);
	if (!child)
		return -ENOMEM;
	child->state = XCOMM_RMA_REQUESTED;
	child->request.ep = ep;
	xcomm_index_add(&ep->rma.awaited, &child->request.id, ++ep->rma.last_request);
	request->id = cpu_to_le64(child->request.id.id);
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
	struct xcomm_op *child;

	if (rma_is_get(op))
		return rma_send_request(op, &get, length);
	if (!rma_has_room_for_child(op->rma.ep))
		return -EBUSY;
	child = rma_add_child(op, length);
	if (!child)
		return -ENOMEM;
	xcomm_op_req(child)->flags = XCOMM_ACK;
	xcomm_op_result(child)->tag = op->rma.key;
	xcomm_op_result(child)->imm = op->rma.range.offset;
	xcomm_send_queue(op->rma.ep, child, XCOMM_CHANNEL_RMA);
	return 0;
}

static void rma_direct_done(struct xcomm_io *io)
{
	struct xcomm_chunk *chunk = container_of(io, struct xcomm_chunk, io);
	struct xcomm_lease *lease = chunk->lease;
	struct xcomm_ep *ep = chunk->ep;
	struct xcomm_op *op = chunk->op;

	xcomm_chunk_free(chunk);
	ep->rma.nr_direct--;
	lease->nr_chunks--;
	xcomm_rma_settle(op);
	xcomm_lease_put(ep, lease);
}

static int rma_start_transfer(struct xcomm_chunk *chunk)
{
	struct xcomm_conn *conn = chunk->lane->conn;
	bool get = rma_is_get(chunk->op);
	int err;

	err = xcomm_chunk_pin_or_wait(chunk, XCOMM_PIN_ANY | (get ? XCOMM_PIN_WRITE : 0));
	if (err)
		return err;
	if ((get ? conn->transport->read : conn->transport->write)(conn, &chunk->io))
		return -EOPNOTSUPP;
	chunk->length = chunk->io.pages.length;
	xcomm_count(chunk->ep, XCOMM_BYTES_ONE_SIDED, chunk->length);
	xcomm_count(chunk->ep, get ? XCOMM_BYTES_RECEIVED : XCOMM_BYTES_SENT, chunk->length);
	if (!get) {
		xcomm_count(chunk->ep, XCOMM_BYTES_SENT_ZERO_COPY, chunk->length);
		chunk->ep->rma.written++;
	}
	return 0;
}

/* May lower @length. What cannot be pinned, a child can copy or fetch. */
static int rma_issue_direct(struct xcomm_op *op, struct xcomm_lease *lease,
			    const struct xcomm_window *pane, size_t *length)
{
	struct xcomm_ep *ep = op->rma.ep;
	struct xcomm_chunk *chunk;
	int err;

	if (ep->rma.nr_direct == MAX_DIRECT)
		return -EBUSY;
	chunk = xcomm_chunk_alloc(ep->lanes[0], op, false);
	if (!chunk)
		return -ENOMEM;
	chunk->state = XCOMM_CHUNK_DIRECT;
	chunk->offset = op->offset;
	chunk->length = *length;
	chunk->lease = lease;
	chunk->io.done = rma_direct_done;
	chunk->io.window = *pane;
	chunk->io.window.addr += op->rma.range.offset % XCOMM_PANE_SIZE;
	err = rma_start_transfer(chunk);
	if (err) {
		xcomm_chunk_free(chunk);
		return err == -EBUSY ? err : rma_issue_served(op, *length);
	}
	*length = chunk->length;
	ep->rma.nr_direct++;
	lease->nr_chunks++;
	return 0;
}

static int rma_issue_leased(struct xcomm_op *op, struct xcomm_lease *lease, size_t *length)
{
	u64 offset = op->rma.range.offset;
	struct xcomm_span *span = xa_load(&lease->spans, offset / XCOMM_SPAN_SIZE);
	unsigned int pane = offset % XCOMM_SPAN_SIZE / XCOMM_PANE_SIZE;

	/* Earlier spans may have been written, so a quota must not fail the rest. */
	if (!span && !xcomm_lease_ask(op->rma.ep, op->rma.key, offset))
		return -EBUSY;
	if (!span || pane >= span->nr_panes) {
		*length = min_t(size_t, *length, XCOMM_SPAN_SIZE - offset % XCOMM_SPAN_SIZE);
		return rma_issue_served(op, *length);
	}
	*length = min_t(size_t, *length, XCOMM_PANE_SIZE - offset % XCOMM_PANE_SIZE);
	return rma_issue_direct(op, lease, &span->panes[pane], length);
}

/* Before any piece, so that a bad operation changes nothing, and no adapter sees it. */
static int rma_check_rights(struct xcomm_op *op, const struct xcomm_lease *lease)
{
	if (!lease)
		return xcomm_lease_ask(op->rma.ep, op->rma.key, op->rma.range.offset) ?: -EBUSY;
	if (lease->recalled)
		return -EKEYREVOKED;
	if (!(lease->access &
	      (rma_is_get(op) ? XCOMM_ACCESS_REMOTE_READ : XCOMM_ACCESS_REMOTE_WRITE)))
		return -EACCES;
	return op->rma.end > lease->length ? -ERANGE : 0;
}

static int rma_issue_transfer(struct xcomm_op *op)
{
	bool one_sided = xcomm_ep_is_one_sided(op->rma.ep);
	struct xcomm_lease *lease = xcomm_lease_find(op->rma.ep, op->rma.key);
	struct xcomm_range *range = &op->rma.range;
	int err = 0;

	/* What travels as one message, the target checks. */
	if (one_sided || op->rma.is_list || !op->buf.length)
		err = rma_check_rights(op, lease);
	while (!err && op->offset < op->buf.length) {
		size_t length;

		while (!range->length)
			*range = *op->rma.next_range++;
		length = range->length;
		err = one_sided ? rma_issue_leased(op, lease, &length) :
				  rma_issue_served(op, length);
		if (!err) {
			op->offset += length;
			range->offset += length;
			range->length -= length;
		}
	}
	return err;
}

bool xcomm_rma_issue(struct xcomm_op *op)
{
	int err;

	if (op->status)
		return true;
	err = xcomm_op_result(op)->kind == XCOMM_KIND_ATOMIC ? rma_issue_atomic(op) :
							       rma_issue_transfer(op);
	if (err == -EBUSY)
		return false;
	op->status = err;
	return true;
}

static void rma_stop_awaiting(struct xcomm_op *child)
{
	xcomm_index_del(&child->request.ep->rma.awaited, &child->request.id);
}

void xcomm_rma_answered(struct xcomm_op *child, int status)
{
	rma_stop_awaiting(child);
	xcomm_op_complete(child, status);
}

/* NULL if it has had its answer, or been aborted. */
static struct xcomm_op *rma_find_awaited(struct xcomm_ep *ep, u64 id)
{
	if (id > ep->rma.last_request)
		return ERR_PTR(-EPROTO);
	return xcomm_key_entry(xcomm_index_find(&ep->rma.awaited, id), struct xcomm_op, request.id);
}

int xcomm_reply_arrive(struct xcomm_msg *msg, const void *payload, size_t length)
{
	struct xcomm_op *child = rma_find_awaited(msg->ep, msg->arrival.envelope.tag);

	if (!IS_ERR_OR_NULL(child) && (!rma_is_get(child) || msg->length != child->buf.length))
		child = ERR_PTR(-EPROTO);
	if (IS_ERR_OR_NULL(child)) {
		xcomm_msg_drop(msg, XCOMM_FIN_REFUSED);
		return PTR_ERR_OR_ZERO(child);
	}
	rma_stop_awaiting(child);
	return xcomm_msg_deliver(msg, child, payload, length);
}

int xcomm_on_result(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_result *result = frame;
	struct xcomm_op *child = rma_find_awaited(lane->ep, le64_to_cpu(result->id));
	int status = xcomm_outcome_status(result->head.arg);

	if (IS_ERR_OR_NULL(child))
		return PTR_ERR_OR_ZERO(child);
	if (!status && rma_is_get(child))
		return -EPROTO;
	xcomm_op_result(child)->imm = status ? 0 : le64_to_cpu(result->value);
	xcomm_rma_answered(child, status);
	return 0;
}
