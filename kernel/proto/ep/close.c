// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A graceful close: CLOSING tells the peer to take no new sends. Each side says
 * DONE when its own have completed, and BYE when it has both said and heard
 * that. A side that hears BYE knows that all its frames have arrived. It answers
 * with a last BYE, since a disconnect could not tell its peer the same.
 */
#include "proto/ep/endpoint.h"

static bool close_both_are_done(const struct xcomm_closing *closing)
{
	return closing->done_sent && closing->done_seen;
}

/* Not before the control frames, which include what completed sends still owe the peer. */
static bool close_send_frame(struct xcomm_ep *ep, enum xcomm_frame_type type, u8 arg)
{
	struct xcomm_frame frame = { .type = type, .arg = arg, .size = cpu_to_le16(sizeof(frame)) };

	return !xcomm_ep_has_ended(ep) && list_empty(&ep->ctrl_frames) &&
	       xcomm_lane_send(ep->lanes[0], &frame);
}

static enum xcomm_closing_cause close_cause(const struct xcomm_worker *worker)
{
	if (!worker->shut_down)
		return XCOMM_CLOSING_ENDPOINT;
	return worker->killed ? XCOMM_CLOSING_KILLED : XCOMM_CLOSING_WORKER;
}

void xcomm_close_xmit(struct xcomm_ep *ep)
{
	struct xcomm_closing *closing = &ep->closing;

	if (ep->shares_regions)
		xcomm_regions_unshare(ep);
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
