/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Frames into and out of an endpoint's connections.
 *
 * All of proto/ runs under the engine lock. Handlers change state and touch the
 * endpoint; xcomm_push() then turns the state into frames, as far as the
 * transport has room. A frame handler that returns an error ends the connection.
 */
#ifndef XCOMM_PROTO_LANE_H
#define XCOMM_PROTO_LANE_H

#include "core/ep.h"
#include "proto/trace.h"
#include "proto/wire.h"

/* The payload and header of a message that takes one frame. */
#define XCOMM_MAX_SHORT (XCOMM_MAX_FRAME - sizeof(struct xcomm_frame_short))

/* Both fill ep->lanes[index]. The second uses up the knock, even if it fails. */
int xcomm_lane_connect(struct xcomm_ep *ep, u8 index, u8 transport_id,
		       const struct sockaddr_storage *addr, const struct xcomm_greeting *greeting);
int xcomm_lane_accept(struct xcomm_ep *ep, u8 index, struct xcomm_knock *knock);
void xcomm_lane_close(struct xcomm_lane *lane);

static inline void *xcomm_lane_reserve(struct xcomm_lane *lane, size_t size)
{
	return lane->conn->transport->reserve(lane->conn, size);
}

/* @head is that of the frame in the reserved room, or a copy of it. */
static inline void xcomm_lane_commit(struct xcomm_lane *lane, const struct xcomm_frame *head)
{
	trace_xcomm_frame_sent(lane, head);
	lane->conn->transport->commit(lane->conn, le16_to_cpu(head->size));
}

/* False if there is no room; the endpoint is pushed again when there is. */
bool xcomm_lane_send(struct xcomm_lane *lane, const struct xcomm_frame *frame);

/* Send on the first lane, now or in order later. Without memory, the endpoint fails. */
void xcomm_notify(struct xcomm_ep *ep, const struct xcomm_frame *frame);
void xcomm_notify_id(struct xcomm_ep *ep, enum xcomm_frame_type type, u8 arg, u64 id);
void xcomm_notices_drop(struct xcomm_ep *ep);

/* Send what every touched endpoint has to send. */
void xcomm_push_all(struct xcomm_worker *worker);

/* The same, at no cost to a turn that has nothing to send. */
static inline void xcomm_push(struct xcomm_worker *worker)
{
	if (!list_empty(&worker->dirty) || !list_empty(&worker->children_done) ||
	    worker->am_queue_may_move)
		xcomm_push_all(worker);
}

#endif
