// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ending operations and endpoints. Every endpoint passes through xcomm_ep_drained(). */
#include "proto/sched/sched.h"

/* It completes once its pages are out of the transport's reach, and its subrequests have. */
static void op_abort(struct xcomm_op *op, int status)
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
		op_abort(op, -ECANCELED);
}

/* A subrequest comes after its parent in the list. */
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
	if (op->state == XCOMM_STREAM_RECEIVING && op->nr_subreqs)
		xcomm_cancel_if_stalled(op->stream.ep, op);
	if (op->state == XCOMM_RECV_POSTED || op->state == XCOMM_STREAM_RECEIVING ||
	    op->state == XCOMM_STREAM_WAITING)
		op_abort(op, -ECANCELED);
	else if (xcomm_op_result(op)->kind == XCOMM_KIND_SEND)
		xcomm_send_cancel(op);
}

/*
 * A graceful close: CLOSING tells the peer to take no new sends. Each side says
 * DONE when its own have completed, and BYE when it has both said and heard
 * that. A side that hears BYE knows that all its frames have arrived. It answers
 * with a last BYE, since a disconnect could not tell its peer the same.
 *
 * Every endpoint, however it ends, passes through xcomm_ep_drained().
 */

/* Unloading the module waits for orphans. */
#define ORPHAN_CLOSE_MS 30000

static void ep_release_transfers(struct xcomm_ep *ep)
{
	struct xcomm_chunk *chunk, *next_chunk;
	struct xcomm_op *op, *next_op;

	list_splice_init(&ep->recv_chunks, &ep->send_chunks);
	list_for_each_entry_safe(chunk, next_chunk, &ep->send_chunks, link)
		xcomm_chunk_free(chunk);
	xcomm_stop_awaiting_pins(ep);

	/* A send that was only waiting to get its pages back has not arrived either. */
	list_for_each_entry_safe(op, next_op, &ep->all_sends, send.ep_link) {
		xcomm_send_abort(op, xcomm_ep_was_orderly(ep) && op->state == XCOMM_SEND_OVER ?
					     0 :
					     ep->status);
		cond_resched();
	}

	xcomm_msgs_detach(ep);
	xcomm_atomics_abort(ep);
	xcomm_rma_end(ep);
	xcomm_subreqs_finish(ep->worker);
	xcomm_exports_free(ep);
	xcomm_ctrl_frames_drop(ep);
	xcomm_credit_close(ep);
}

static void ep_leave_peer(struct xcomm_ep *ep)
{
	struct xcomm_peer *peer = ep->peer;

	xcomm_recvs_fail(ep, ep->handle.id, ep->status);
	if (!peer)
		return;
	if (peer->shared == ep)
		peer->shared = NULL;
	peer->lost |= ep->closing.peer_exits || (!ep->closing.asked && !xcomm_ep_was_orderly(ep));
	if (--peer->nr_live)
		return;

	/* It only dropped a connection that it may make again, unseen, at any time. */
	if (ep->implicit && xcomm_ep_was_orderly(ep) && !peer->lost)
		return;

	if (ep->closing.asked && (ep->closing.forced || xcomm_ep_was_orderly(ep))) {
		xcomm_recvs_fail(ep, ep->peer_id, -ECANCELED);
		return;
	}
	peer->status = ep->status;
	xcomm_recvs_fail(ep, ep->peer_id, ep->status);
}

static void ep_retire(struct xcomm_ep *ep, int status)
{
	xcomm_stream_close(ep);
	xcomm_rma_close(ep);
	if (ep->announced)
		xcomm_ep_report(ep, &ep->closed_event, status);
	xcomm_ep_free(ep);
}

void xcomm_ep_drained(struct xcomm_timer *timer)
{
	struct xcomm_ep *ep = container_of(timer, struct xcomm_ep, end);

	ep_release_transfers(ep);
	ep_leave_peer(ep);
	xcomm_ep_set_state(ep, XCOMM_EP_DEAD);
	if (xcomm_ep_uses(ep, XCOMM_CHANNEL_STREAM))
		xcomm_stream_xmit(ep);

	if (ep->closing.asked || !ep->announced)
		ep_retire(ep, ep->closing.gave_up ? ep->status : 0);
	else
		xcomm_ep_report(ep, &ep->error_event, ep->status);
}

void xcomm_ep_close_by_force(struct xcomm_ep *ep)
{
	xcomm_ep_abort(ep);
	if (ep->state == XCOMM_EP_DEAD)
		ep_retire(ep, 0);
}

/* An orphan has nobody left who could force it. */
static u32 close_timeout(const struct xcomm_ep *ep)
{
	u32 ms = ep->attr.close_timeout_ms;

	return ep->worker->shut_down ? min_t(u32, ms, ORPHAN_CLOSE_MS) : ms;
}

/* An orphan has no use for more input. */
static bool ep_is_taking_in(const struct xcomm_ep *ep, unsigned int moves)
{
	if (ep->worker->shut_down)
		return false;
	return moves & (XCOMM_MOVED_UP | XCOMM_READING) ||
	       (moves & XCOMM_MOVED_MUCH_IN && (ep->nr_pulls || ep->rma.has_windows));
}

/* A slow peer or link may take long, but must keep at it. */
static void close_check(struct xcomm_timer *timer)
{
	struct xcomm_ep *ep = container_of(timer, struct xcomm_ep, end);
	struct xcomm_closing *closing = &ep->closing;
	unsigned int moves = xcomm_mark_advance(ep, &closing->mark);
	bool is_starved = closing->mark.owed && xcomm_host_is_loaded(ep, close_timeout(ep));

	if (moves & (XCOMM_MOVED_QUEUED | XCOMM_MOVED_OUT) ||
	    ((is_starved || ep_is_taking_in(ep, moves)) &&
	     closing->nr_renewals++ < XCOMM_MAX_RENEWALS))
		xcomm_timer_set(timer, close_timeout(ep), close_check);
	else
		xcomm_ep_lost(ep, -ETIMEDOUT);
}

/* Most closes are over at once, and need never ask the transport. */
static void close_watch(struct xcomm_timer *timer)
{
	struct xcomm_ep *ep = container_of(timer, struct xcomm_ep, end);

	xcomm_mark_set(ep, &ep->closing.mark);
	xcomm_timer_set(timer, close_timeout(ep), close_check);
}

/* It is about to carry the sends of this side's own endpoint; see pair.c. */
static bool ep_is_awaited(struct xcomm_ep *ep)
{
	struct xcomm_peer *peer = xcomm_peer_find(ep->worker, ep->peer_id);

	return peer && peer->shared && peer->shared->state == XCOMM_EP_DIALING &&
	       xcomm_ep_is_sending(peer->shared);
}

void xcomm_ep_close_gracefully(struct xcomm_ep *ep)
{
	bool unheard_of = ep->state == XCOMM_EP_DIALING ||
			  (ep->accepted && !ep->announced && ep->state == XCOMM_EP_GREETING &&
			   !ep_is_awaited(ep));

	/* Its error event has not been posted and now never will be, so the close must tell. */
	if (ep->state == XCOMM_EP_DRAINING && !ep->closing.asked)
		ep->closing.gave_up = ep->has_sent && !xcomm_ep_was_orderly(ep);

	if (xcomm_ep_has_ended(ep) || (unheard_of && !xcomm_ep_is_sending(ep))) {
		xcomm_ep_close_by_force(ep);
		return;
	}

	ep->closing.asked = true;
	xcomm_timer_set(&ep->end, min_t(u32, close_timeout(ep) / 16, MSEC_PER_SEC), close_watch);
	xcomm_msgs_refuse(ep);
	xcomm_ep_schedule_xmit(ep);
}
