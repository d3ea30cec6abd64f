// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An endpoint's changes of state, and the first steps of its end. */
#include "proto/ep/endpoint.h"

ATOMIC_NOTIFIER_HEAD(xcomm_ep_watchers);

/* The states that may follow each. */
static const u16 ep_moves[] = {
	[XCOMM_EP_DIALING] = BIT(XCOMM_EP_DIALING) | BIT(XCOMM_EP_GREETING) |
			     BIT(XCOMM_EP_DRAINING),
	[XCOMM_EP_GREETING] = BIT(XCOMM_EP_JOINING) | BIT(XCOMM_EP_READY) | BIT(XCOMM_EP_DRAINING),
	[XCOMM_EP_JOINING] = BIT(XCOMM_EP_READY) | BIT(XCOMM_EP_DRAINING),
	[XCOMM_EP_READY] = BIT(XCOMM_EP_DRAINING),
	[XCOMM_EP_DRAINING] = BIT(XCOMM_EP_DEAD),
	[XCOMM_EP_DEAD] = 0,
};

void xcomm_ep_set_state(struct xcomm_ep *ep, enum xcomm_ep_state state)
{
	WARN_ON_ONCE(!(ep_moves[ep->state] & BIT(state)));
	ep->state = state;
	if (state == XCOMM_EP_READY)
		xcomm_count(ep, XCOMM_CONNECTIONS, 1);
	if (state == XCOMM_EP_DRAINING && ep->info.transport && xcomm_ep_has_failed(ep))
		xcomm_count(ep, XCOMM_ERRORS, 1);

	trace_xcomm_ep_state(ep);
	atomic_notifier_call_chain(&xcomm_ep_watchers, state, ep);
}

void xcomm_lane_close(struct xcomm_lane *lane)
{
	lane->ep->lanes[lane->index] = NULL;
	lane->conn->transport->close(lane->conn);
}

void xcomm_ep_check_drained(struct xcomm_ep *ep)
{
	if (ep->state == XCOMM_EP_DRAINING && !ep->nr_conns)
		xcomm_timer_set(&ep->end, 0, ep->worker->proto->ep_drained);
}

void xcomm_ep_end(struct xcomm_ep *ep, int status)
{
	unsigned int i;

	if (xcomm_ep_has_ended(ep))
		return;

	if (ep->fifos)
		xcomm_fifos_destroy(ep);
	if (ep->shares_regions)
		xcomm_regions_unshare(ep);
	ep->status = status;
	xcomm_ep_set_state(ep, XCOMM_EP_DRAINING);
	ep->closing.gave_up = ep->closing.asked && !ep->closing.forced && !xcomm_ep_was_orderly(ep);
	xcomm_timer_stop(&ep->watch);
	xcomm_timer_stop(&ep->end);
	if (ep->move)
		xcomm_timer_stop(&ep->move->timer);
	xcomm_ep_leave_half_open(ep);
	xcomm_ep_count_rc(ep, false);

	for (i = 0; i < XCOMM_LANE_SLOTS; i++)
		if (ep->lanes[i])
			xcomm_lane_close(ep->lanes[i]);
	xcomm_ep_check_drained(ep);
}

void xcomm_ep_abort(struct xcomm_ep *ep)
{
	ep->closing.asked = true;
	ep->closing.forced = true;
	xcomm_ep_end(ep, -ECANCELED);
}

void xcomm_ep_lost(struct xcomm_ep *ep, int err)
{
	xcomm_ep_end(ep, xcomm_ep_was_orderly(ep) ? xcomm_ep_peer_gone(ep) : err);
}

void xcomm_handshake_expired(struct xcomm_timer *timer)
{
	xcomm_ep_end(container_of(timer, struct xcomm_ep, watch), -ETIMEDOUT);
}
