// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/hostcache.h"
#include "proto/progress.h"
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

void xcomm_note_load(const struct xcomm_ep *ep, u32 ms)
{
	struct in6_addr host;

	xcomm_sockaddr_to_mapped(&ep->info->remote, &host);
	xcomm_hostcache_set(ep->worker, ep->info->transport, &host, XCOMM_HOST_LOADED,
			    xcomm_now_ms() - ms);
}

bool xcomm_host_is_loaded(const struct xcomm_ep *ep, u32 ms)
{
	struct in6_addr host;
	s64 time;

	xcomm_sockaddr_to_mapped(&ep->info->remote, &host);
	time = xcomm_hostcache_get(ep->worker, ep->info->transport, &host, XCOMM_HOST_LOADED);
	return time && xcomm_now_ms() - time < ms;
}
