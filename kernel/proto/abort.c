// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/abort.h"
#include "proto/recv.h"
#include "proto/rma.h"
#include "proto/send.h"
#include "proto/stall.h"
#include "proto/stream.h"

void xcomm_op_abort(struct xcomm_op *op, int status)
{
	switch (op->state) {
	case XCOMM_SEND_QUEUED:
	case XCOMM_SEND_EAGER:
	case XCOMM_SEND_WAITING:
		xcomm_send_abort(op, status);
		break;
	case XCOMM_RECV_POSTED:
	case XCOMM_RECV_MATCHED:
		xcomm_recv_abort(op, status);
		break;
	case XCOMM_STREAM_RECEIVING:
		xcomm_stream_abort_recv(op, status);
		break;
	case XCOMM_STREAM_WAITING:
	case XCOMM_ATOMIC_SERVING:
		xcomm_op_complete(op, status);
		break;
	case XCOMM_RMA_POSTED:
		xcomm_rma_abort(op, status);
		break;
	case XCOMM_RMA_REQUESTED:
		xcomm_rma_answered(op, status);
		break;
	case XCOMM_REGION_CLOSING:
		xcomm_op_end_closing(op, status);
		break;
	case XCOMM_OP_NEW:
	case XCOMM_SEND_OVER:
	case XCOMM_RMA_EVERYWHERE:
		break;
	}
}

/* A program's kvec is the copy that /dev/xcomm made of an inline payload. */
static bool op_has_own_bytes(struct xcomm_op *op)
{
	if (!op->buf.length || (xcomm_op_req(op)->flags & XCOMM_INJECT))
		return true;
	return !op->buf.memory && iov_iter_is_kvec(op->buf.start) &&
	       xcomm_context_is_user(op->worker->ctx);
}

static bool op_changes_target(enum xcomm_kind kind)
{
	return kind == XCOMM_KIND_PUT || kind == XCOMM_KIND_ATOMIC || kind == XCOMM_KIND_FENCE;
}

static bool op_is_queued_on_stream(const struct xcomm_op *op)
{
	return op->state == XCOMM_SEND_QUEUED && op->send.channel == XCOMM_CHANNEL_STREAM;
}

static bool op_follows_a_gap(const struct xcomm_op *op)
{
	if (op->state == XCOMM_RMA_POSTED)
		return op->rma.ep->rma.has_gap;
	return op_is_queued_on_stream(op) && op->send.ep->stream.end_sent;
}

/* The program had its buffer back, and no completion to wait for, so it counts on this one. */
static bool op_may_last(struct xcomm_op *op)
{
	enum xcomm_kind kind = xcomm_op_result(op)->kind;

	if (op->owner)
		return op_changes_target(kind) && ((struct xcomm_op *)op->owner)->lasting;
	if ((xcomm_op_req(op)->flags & (XCOMM_QUIET | XCOMM_SYNC)) != XCOMM_QUIET ||
	    !op_has_own_bytes(op) || op_follows_a_gap(op))
		return false;
	return op_changes_target(kind) || kind == XCOMM_KIND_SEND || kind == XCOMM_KIND_AM_SEND ||
	       kind == XCOMM_KIND_STREAM_SEND || kind == XCOMM_KIND_STREAM_SHUTDOWN;
}

static void op_abort_at_shutdown(struct xcomm_op *op)
{
	if (op->state == XCOMM_RMA_POSTED)
		op->rma.ep->rma.has_gap |= op_changes_target(xcomm_op_result(op)->kind);
	if (op_is_queued_on_stream(op))
		xcomm_stream_cut(op, -ECANCELED);
	else
		xcomm_op_abort(op, -ECANCELED);
}

/* A child comes after its parent in the list. */
void xcomm_ops_shut_down(struct xcomm_worker *worker)
{
	struct xcomm_op *op, *next;

	list_for_each_entry_safe(op, next, &worker->operations, live_link) {
		op->lasting = op_may_last(op);
		worker->nr_lasting += op->lasting && !op->owner;
		if (!op->lasting)
			op_abort_at_shutdown(op);
		cond_resched();
	}
}

void xcomm_op_cancel(struct xcomm_op *op)
{
	if (op->owner)
		return;
	if (op->state == XCOMM_RECV_MATCHED && op->msg->ep)
		xcomm_cancel_if_stalled(op->msg->ep, op);
	if (op->state == XCOMM_STREAM_RECEIVING && op->nr_children)
		xcomm_cancel_if_stalled(op->stream.ep, op);
	if (op->state == XCOMM_RECV_POSTED || op->state == XCOMM_STREAM_RECEIVING ||
	    op->state == XCOMM_STREAM_WAITING)
		xcomm_op_abort(op, -ECANCELED);
	else if (xcomm_op_result(op)->kind == XCOMM_KIND_SEND)
		xcomm_send_cancel(op);
}
