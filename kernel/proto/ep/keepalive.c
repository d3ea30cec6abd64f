// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/ep/endpoint.h"
#include "transport/sockaddr.h"

#define FEW_PACKETS 32

static struct xcomm_progress progress_get(struct xcomm_ep *ep)
{
	struct xcomm_progress progress = {};

	for (u8 i = 0; ep->state == XCOMM_EP_READY && i < ep->nr_lanes; i++) {
		struct xcomm_conn *conn = ep->lanes[i]->conn;

		if (conn->transport->get_progress)
			conn->transport->get_progress(conn, &progress);
	}
	return progress;
}

static u64 progress_sent_so_far(const struct xcomm_ep *ep)
{
	return ep->counters[XCOMM_BYTES_SENT] + ep->counters[XCOMM_MESSAGES_SENT];
}

static u64 progress_delivered_so_far(const struct xcomm_ep *ep)
{
	return ep->counters[XCOMM_BYTES_RECEIVED] + ep->counters[XCOMM_MESSAGES_RECEIVED];
}

void xcomm_mark_set(struct xcomm_ep *ep, struct xcomm_mark *mark)
{
	struct xcomm_progress now = progress_get(ep);

	*mark = (struct xcomm_mark){
		.sent = progress_sent_so_far(ep),
		.delivered = progress_delivered_so_far(ep),
		.received = now.received,
		.acked = now.acked,
		.owed = now.unacked,
	};
}

unsigned int xcomm_mark_advance(struct xcomm_ep *ep, struct xcomm_mark *mark)
{
	struct xcomm_progress now = progress_get(ep);
	unsigned int moves = now.is_reading ? XCOMM_READING : 0;
	u32 taken = min(now.acked - mark->acked, mark->owed);

	if (now.received != mark->received)
		moves |= XCOMM_MOVED_IN;
	if (now.received - mark->received > FEW_PACKETS)
		moves |= XCOMM_MOVED_MUCH_IN;
	if (taken)
		moves |= XCOMM_MOVED_OUT;
	if (progress_sent_so_far(ep) != mark->sent)
		moves |= XCOMM_MOVED_QUEUED;
	if (progress_delivered_so_far(ep) != mark->delivered)
		moves |= XCOMM_MOVED_UP;

	mark->owed = moves & XCOMM_MOVED_QUEUED ? now.unacked : mark->owed - taken;
	mark->sent = progress_sent_so_far(ep);
	mark->delivered = progress_delivered_so_far(ep);
	mark->received = now.received;
	mark->acked = now.acked;
	return moves;
}

static void keepalive_note_load(const struct xcomm_ep *ep, u32 ms)
{
	struct in6_addr host;

	xcomm_sockaddr_to_mapped(&ep->info.remote, &host);
	xcomm_hostcache_set(ep->worker, ep->info.transport, &host, XCOMM_HOST_LOADED,
			    xcomm_now_ms() - ms);
}

bool xcomm_host_is_loaded(const struct xcomm_ep *ep, u32 ms)
{
	struct in6_addr host;
	s64 time;

	xcomm_sockaddr_to_mapped(&ep->info.remote, &host);
	time = xcomm_hostcache_get(ep->worker, ep->info.transport, &host, XCOMM_HOST_LOADED);
	return time && xcomm_now_ms() - time < ms;
}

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

static void keepalive_tick(struct xcomm_timer *timer)
{
	struct xcomm_ep *ep = container_of(timer, struct xcomm_ep, watch);
	bool had_frame = !ep->silent_ticks++;
	unsigned int moves = keepalive_moves_since_last_tick(ep, had_frame);

	if (moves & (XCOMM_MOVED_MUCH_IN | XCOMM_MOVED_OUT))
		keepalive_note_load(ep, keepalive_tick_ms(ep));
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
		xcomm_ep_schedule_xmit(ep);
	}
	xcomm_keepalive_start(ep);
}

void xcomm_keepalive_start(struct xcomm_ep *ep)
{
	xcomm_timer_set(&ep->watch, keepalive_tick_ms(ep), keepalive_tick);
}

void xcomm_keepalive_xmit(struct xcomm_ep *ep)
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
