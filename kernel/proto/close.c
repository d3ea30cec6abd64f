// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A graceful close: CLOSING tells the peer to take no new sends. Each side says
 * DONE when its own have completed, and BYE when it has both said and heard
 * that. A side that hears BYE knows that all its frames have arrived. It answers
 * with a last BYE, since a disconnect could not tell its peer the same.
 *
 * Every endpoint, however it ends, passes through ep_drained().
 */
#include "proto/access.h"
#include "proto/close.h"
#include "proto/credit.h"
#include "proto/msg.h"
#include "proto/progress.h"
#include "proto/recv.h"
#include "proto/rma.h"
#include "proto/rndv.h"
#include "proto/send.h"
#include "proto/state.h"
#include "proto/stream.h"

/* Unloading the module waits for orphans. */
#define ORPHAN_CLOSE_MS 30000

static bool close_both_are_done(const struct xcomm_closing *closing)
{
	return closing->done_sent && closing->done_seen;
}

static bool ep_was_orderly(const struct xcomm_ep *ep)
{
	return ep->closing.bye_seen;
}

static void ep_release_transfers(struct xcomm_ep *ep)
{
	struct xcomm_chunk *chunk, *next_chunk;
	struct xcomm_op *op, *next_op;

	list_splice_init(&ep->pulling, &ep->serving);
	list_for_each_entry_safe(chunk, next_chunk, &ep->serving, link)
		xcomm_chunk_free(chunk);
	xcomm_stop_awaiting_pins(ep);

	/* A send that was only waiting to get its pages back has not arrived either. */
	list_for_each_entry_safe(op, next_op, &ep->all_sends, send.ep_link) {
		xcomm_send_abort(
			op, ep_was_orderly(ep) && op->state == XCOMM_SEND_OVER ? 0 : ep->status);
		cond_resched();
	}

	xcomm_msgs_detach(ep);
	xcomm_atomics_abort(ep);
	xcomm_rma_end(ep);
	xcomm_children_finish(ep->worker);
	xcomm_tenancies_free(ep);
	xcomm_notices_drop(ep);
	xcomm_credit_close(ep);
}

static void ep_leave_peer(struct xcomm_ep *ep)
{
	struct xcomm_peer *peer = ep->peer;

	xcomm_recvs_fail(ep->worker, ep->handle.id, ep->status);
	if (!peer)
		return;
	if (peer->shared == ep)
		peer->shared = NULL;
	peer->lost |= ep->closing.peer_exits || (!ep->closing.asked && !ep_was_orderly(ep));
	if (--peer->nr_live)
		return;

	/* It only dropped a connection that it may make again, unseen, at any time. */
	if (ep->hidden && ep_was_orderly(ep) && !peer->lost)
		return;

	if (ep->closing.asked && (ep->closing.forced || ep_was_orderly(ep))) {
		xcomm_recvs_fail(ep->worker, ep->peer_id, -ECANCELED);
		return;
	}
	peer->status = ep->status;
	xcomm_recvs_fail(ep->worker, ep->peer_id, ep->status);
}

static void ep_retire(struct xcomm_ep *ep, int status)
{
	xcomm_stream_close(ep);
	xcomm_rma_close(ep);
	if (ep->announced)
		xcomm_ep_report(ep, &ep->closed_event, status);
	xcomm_ep_free(ep);
}

static void ep_drained(struct xcomm_alarm *alarm)
{
	struct xcomm_ep *ep = container_of(alarm, struct xcomm_ep, end);

	ep_release_transfers(ep);
	ep_leave_peer(ep);
	xcomm_ep_enter(ep, XCOMM_EP_DEAD);
	if (xcomm_ep_uses(ep, XCOMM_CHANNEL_STREAM))
		xcomm_stream_push(ep);

	if (ep->closing.asked || !ep->announced)
		ep_retire(ep, ep->closing.gave_up ? ep->status : 0);
	else
		xcomm_ep_report(ep, &ep->error_event, ep->status);
}

void xcomm_ep_check_drained(struct xcomm_ep *ep)
{
	if (ep->state == XCOMM_EP_DRAINING && !ep->nr_conns)
		xcomm_alarm_set(&ep->end, 0, ep_drained);
}

void xcomm_ep_end(struct xcomm_ep *ep, int status)
{
	unsigned int i;

	if (xcomm_ep_has_ended(ep))
		return;

	ep->status = status;
	xcomm_ep_enter(ep, XCOMM_EP_DRAINING);
	ep->closing.gave_up = ep->closing.asked && !ep->closing.forced && !ep_was_orderly(ep);
	xcomm_alarm_stop(&ep->watch);
	xcomm_alarm_stop(&ep->end);
	xcomm_ep_end_silence(ep);

	for (i = 0; i < XCOMM_MAX_LANES; i++)
		if (ep->lanes[i])
			xcomm_lane_close(ep->lanes[i]);
	xcomm_ep_check_drained(ep);
}

void xcomm_ep_lost(struct xcomm_ep *ep, int err)
{
	xcomm_ep_end(ep, ep_was_orderly(ep) ? xcomm_ep_peer_gone(ep) : err);
}

void xcomm_ep_close_by_force(struct xcomm_ep *ep)
{
	ep->closing.asked = true;
	ep->closing.forced = true;
	if (ep->state == XCOMM_EP_DEAD)
		ep_retire(ep, 0);
	else
		xcomm_ep_end(ep, -ECANCELED);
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
	       (moves & XCOMM_MOVED_MUCH_IN && (ep->nr_pulls || ep->rma.nr_panes));
}

/* A slow peer or link may take long, but must keep at it. */
static void close_check(struct xcomm_alarm *alarm)
{
	struct xcomm_ep *ep = container_of(alarm, struct xcomm_ep, end);
	struct xcomm_closing *closing = &ep->closing;
	unsigned int moves = xcomm_mark_advance(ep, &closing->mark);
	bool is_starved = closing->mark.owed && xcomm_host_is_loaded(ep, close_timeout(ep));

	if (moves & (XCOMM_MOVED_QUEUED | XCOMM_MOVED_OUT) ||
	    ((is_starved || ep_is_taking_in(ep, moves)) &&
	     closing->nr_renewals++ < XCOMM_MAX_RENEWALS))
		xcomm_alarm_set(alarm, close_timeout(ep), close_check);
	else
		xcomm_ep_lost(ep, -ETIMEDOUT);
}

/* Most closes are over at once, and need never ask the transport. */
static void close_watch(struct xcomm_alarm *alarm)
{
	struct xcomm_ep *ep = container_of(alarm, struct xcomm_ep, end);

	xcomm_mark_set(ep, &ep->closing.mark);
	xcomm_alarm_set(alarm, close_timeout(ep), close_check);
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
		ep->closing.gave_up = ep->has_sent && !ep_was_orderly(ep);

	if (xcomm_ep_has_ended(ep) || (unheard_of && !xcomm_ep_is_sending(ep))) {
		xcomm_ep_close_by_force(ep);
		return;
	}

	ep->closing.asked = true;
	xcomm_alarm_set(&ep->end, min_t(u32, close_timeout(ep) / 16, MSEC_PER_SEC), close_watch);
	xcomm_msgs_refuse(ep);
	xcomm_ep_touch(ep);
}

/* Not before the notices, which include what completed sends still owe the peer. */
static bool close_send_frame(struct xcomm_ep *ep, enum xcomm_frame_type type, u8 arg)
{
	struct xcomm_frame frame = { .type = type, .arg = arg, .size = cpu_to_le16(sizeof(frame)) };

	return !xcomm_ep_has_ended(ep) && list_empty(&ep->notices) &&
	       xcomm_lane_send(ep->lanes[0], &frame);
}

static enum xcomm_closing_cause close_cause(const struct xcomm_worker *worker)
{
	if (!worker->shut_down)
		return XCOMM_CLOSING_ENDPOINT;
	return worker->killed ? XCOMM_CLOSING_KILLED : XCOMM_CLOSING_WORKER;
}

void xcomm_close_push(struct xcomm_ep *ep)
{
	struct xcomm_closing *closing = &ep->closing;

	if (closing->asked && !closing->announced)
		closing->announced =
			close_send_frame(ep, XCOMM_FRAME_CLOSING, close_cause(ep->worker));
	if ((closing->announced || closing->by_peer) && !closing->done_sent &&
	    !xcomm_ep_is_sending(ep))
		closing->done_sent = close_send_frame(ep, XCOMM_FRAME_DONE, 0);
	if (close_both_are_done(closing) && !closing->bye_sent && !closing->bye_seen)
		closing->bye_sent = close_send_frame(ep, XCOMM_FRAME_BYE, 0);
	if (closing->bye_seen && !closing->bye_answered)
		closing->bye_answered = close_send_frame(ep, XCOMM_FRAME_BYE, 1);
}

int xcomm_on_closing(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame *head = frame;
	struct xcomm_closing *closing = &lane->ep->closing;

	if (closing->by_peer)
		return -EPROTO;
	closing->by_peer = true;
	closing->peer_exits = head->arg != XCOMM_CLOSING_ENDPOINT;
	closing->peer_killed = head->arg == XCOMM_CLOSING_KILLED;
	return 0;
}

int xcomm_on_done(struct xcomm_lane *lane, const void *frame)
{
	struct xcomm_closing *closing = &lane->ep->closing;

	if (closing->done_seen || !(closing->announced || closing->by_peer))
		return -EPROTO;
	closing->done_seen = true;
	return 0;
}

/* After an answer both sides have heard BYE, so a disconnect can lose nothing. */
int xcomm_on_bye(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame *head = frame;
	struct xcomm_closing *closing = &lane->ep->closing;
	bool is_answer = head->arg;

	if (!close_both_are_done(closing) || (is_answer ? !closing->bye_sent : closing->bye_seen))
		return -EPROTO;
	closing->bye_seen = true;
	return is_answer ? xcomm_ep_peer_gone(lane->ep) : 0;
}
