// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/close.h"
#include "proto/keepalive.h"
#include "proto/lane.h"
#include "proto/progress.h"

/*
 * Silence is counted in ticks and not by the clock, so a pause of this machine
 * is not held against the peer. The first tick may follow a frame at once.
 */
#define TICKS 5
/* By this tick a ping has had a whole one to be answered. */
#define OVERDUE_TICK 3
#define MAX_STARVED_TICKS (9 * TICKS)

static u32 keepalive_tick_ms(const struct xcomm_ep *ep)
{
	u32 ms = ep->attr.keepalive_ms;

	return ms == XCOMM_FOREVER ? ms : max(ms / TICKS, 1U);
}

/* On a slow link a frame may take minutes, and an answer may wait behind it. */
static unsigned int keepalive_moves_since_last_tick(struct xcomm_ep *ep, bool had_frame)
{
	bool is_costly = ep->lanes[0]->conn->transport->progress_is_costly;

	ep->has_silence_mark &= !(is_costly && had_frame);
	if (ep->has_silence_mark)
		return xcomm_mark_advance(ep, &ep->silence_mark);

	ep->has_silence_mark = !is_costly || ep->silent_ticks >= OVERDUE_TICK;
	if (ep->has_silence_mark)
		xcomm_mark_set(ep, &ep->silence_mark);
	return 0;
}

/* The endpoint's own load is older than this by now. */
static bool keepalive_may_be_starved(struct xcomm_ep *ep)
{
	return xcomm_host_is_loaded(ep, (TICKS - 1) * keepalive_tick_ms(ep)) &&
	       ep->starved_ticks++ < MAX_STARVED_TICKS;
}

static void keepalive_tick(struct xcomm_alarm *alarm)
{
	struct xcomm_ep *ep = container_of(alarm, struct xcomm_ep, watch);
	bool had_frame = !ep->silent_ticks++;
	unsigned int moves = keepalive_moves_since_last_tick(ep, had_frame);

	if (moves & (XCOMM_MOVED_MUCH_IN | XCOMM_MOVED_OUT))
		xcomm_note_load(ep, keepalive_tick_ms(ep));
	if (had_frame || moves & (XCOMM_MOVED_IN | XCOMM_MOVED_OUT)) {
		ep->silent_ticks = 1;
		ep->starved_ticks = 0;
	}

	if (ep->silent_ticks == TICKS) {
		if (!(moves & XCOMM_READING) && !keepalive_may_be_starved(ep)) {
			xcomm_ep_lost(ep, -ETIMEDOUT);
			return;
		}
		ep->silent_ticks--;
	}
	if (!had_frame) {
		ep->ping_due = true;
		xcomm_ep_touch(ep);
	}
	xcomm_keepalive_start(ep);
}

void xcomm_keepalive_start(struct xcomm_ep *ep)
{
	xcomm_alarm_set(&ep->watch, keepalive_tick_ms(ep), keepalive_tick);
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
