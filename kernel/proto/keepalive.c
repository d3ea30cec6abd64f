// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/close.h"
#include "proto/keepalive.h"
#include "proto/lane.h"

/*
 * Silence is counted in ticks and not by the clock, so a pause of this machine
 * is not held against the peer. The first tick may follow a frame at once.
 */
#define TICKS 5

static void tick(struct xcomm_alarm *alarm)
{
	struct xcomm_ep *ep = container_of(alarm, struct xcomm_ep, watch);

	if (++ep->silent_ticks == TICKS) {
		xcomm_ep_lost(ep, -ETIMEDOUT);
		return;
	}
	if (ep->silent_ticks > 1) {
		ep->ping_due = true;
		xcomm_ep_touch(ep);
	}
	xcomm_keepalive_start(ep);
}

void xcomm_keepalive_start(struct xcomm_ep *ep)
{
	u32 ms = ep->attr.keepalive_ms;

	xcomm_alarm_set(&ep->watch, ms == XCOMM_FOREVER ? ms : max(ms / TICKS, 1U), tick);
}

void xcomm_keepalive_push(struct xcomm_ep *ep)
{
	struct xcomm_frame ping = XCOMM_FRAME_HEAD(PING, 0, sizeof(ping));
	struct xcomm_frame pong = XCOMM_FRAME_HEAD(PONG, 0, sizeof(pong));

	if (ep->pong_due)
		ep->pong_due = !xcomm_lane_send(ep->lanes[0], &pong);
	if (ep->ping_due)
		ep->ping_due = !xcomm_lane_send(ep->lanes[0], &ping);
}

int xcomm_on_ping(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame *head = frame;

	lane->ep->pong_due |= head->type == XCOMM_FRAME_PING;
	return 0;
}
