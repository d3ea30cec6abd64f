// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From a transport's upcalls to the state machines. */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "core/attr.h"
#include "proto/access.h"
#include "proto/close.h"
#include "proto/credit.h"
#include "proto/fetch.h"
#include "proto/handshake.h"
#include "proto/keepalive.h"
#include "proto/lane.h"
#include "proto/msg.h"
#include "proto/rma.h"
#include "proto/rndv.h"
#include "proto/send.h"
#include "proto/stream.h"
#include "proto/wireup.h"

enum {
	ANY_LANE = BIT(0), /* and not only the first */
	HANDSHAKE = BIT(1), /* the handler checks the state, which need not be ready */
	TOUCHES = BIT(2), /* the handler touches the endpoint itself, if there is need */
};

static const struct handler {
	int (*run)(struct xcomm_lane *lane, const void *frame);
	unsigned int flags;
} handlers[XCOMM_NR_FRAME_TYPES] = {
	[XCOMM_FRAME_HELLO] = { xcomm_on_hello, ANY_LANE | HANDSHAKE },
	[XCOMM_FRAME_WELCOME] = { xcomm_on_welcome, ANY_LANE | HANDSHAKE },
	[XCOMM_FRAME_LANES] = { xcomm_on_lanes, HANDSHAKE },
	[XCOMM_FRAME_PING] = { xcomm_on_ping },
	[XCOMM_FRAME_PONG] = { xcomm_on_ping },
	[XCOMM_FRAME_CLOSING] = { xcomm_on_closing },
	[XCOMM_FRAME_DONE] = { xcomm_on_done },
	[XCOMM_FRAME_BYE] = { xcomm_on_bye },
	[XCOMM_FRAME_BLOCKED] = { xcomm_on_blocked },
	[XCOMM_FRAME_CREDIT] = { xcomm_on_credit },
	[XCOMM_FRAME_SHORT] = { xcomm_on_short, TOUCHES },
	[XCOMM_FRAME_EAGER] = { xcomm_on_begin },
	[XCOMM_FRAME_MORE] = { xcomm_on_more },
	[XCOMM_FRAME_RNDV] = { xcomm_on_begin },
	[XCOMM_FRAME_PULL] = { xcomm_on_pull, ANY_LANE },
	[XCOMM_FRAME_DATA] = { xcomm_on_data, ANY_LANE },
	[XCOMM_FRAME_END] = { xcomm_on_end, ANY_LANE },
	[XCOMM_FRAME_OFFER] = { xcomm_on_offer, ANY_LANE },
	[XCOMM_FRAME_RELEASE] = { xcomm_on_release, ANY_LANE },
	[XCOMM_FRAME_FIN] = { xcomm_on_fin },
	[XCOMM_FRAME_COMMIT] = { xcomm_on_commit },
	[XCOMM_FRAME_CANCEL] = { xcomm_on_cancel },
	[XCOMM_FRAME_ABORT] = { xcomm_on_abort },
	[XCOMM_FRAME_EOS] = { xcomm_on_eos },
	[XCOMM_FRAME_GET] = { xcomm_on_get },
	[XCOMM_FRAME_ATOMIC] = { xcomm_on_atomic },
	[XCOMM_FRAME_RESULT] = { xcomm_on_result },
	[XCOMM_FRAME_ASK] = { xcomm_on_ask },
	[XCOMM_FRAME_GRANT] = { xcomm_on_grant },
	[XCOMM_FRAME_RECALL] = { xcomm_on_recall },
	[XCOMM_FRAME_RETURN] = { xcomm_on_return },
	[XCOMM_FRAME_PROVE] = { xcomm_on_prove },
	[XCOMM_FRAME_PROVEN] = { xcomm_on_proven },
	[XCOMM_FRAME_TRIM] = { xcomm_on_trim },
	[XCOMM_FRAME_UNUSED] = { xcomm_on_unused },
	[XCOMM_FRAME_FETCH] = { xcomm_on_fetch },
};

static int lane_handle_frame(struct xcomm_lane *lane, const struct xcomm_frame *frame)
{
	const struct handler *handler =
		&handlers[array_index_nospec(frame->type, XCOMM_NR_FRAME_TYPES)];

	trace_xcomm_frame_received(lane, frame);
	if (lane->index && !(handler->flags & ANY_LANE))
		return -EPROTO;
	if (lane->ep->state != XCOMM_EP_READY && !(handler->flags & HANDSHAKE))
		return -EPROTO;
	if (!(handler->flags & TOUCHES))
		xcomm_ep_touch(lane->ep);
	return handler->run(lane, frame);
}

static bool lane_is_open(const struct xcomm_lane *lane)
{
	return lane->ep->lanes[lane->index] == lane;
}

static void lane_received(struct xcomm_conn *conn, const void *frames, size_t length)
{
	struct xcomm_lane *lane = conn->owner;
	struct xcomm_ep *ep = lane->ep;

	/* A frame that came in the clear behind the handshake's would pass for an encrypted one. */
	if (unlikely(conn->awaits_keys) && xcomm_frame_check(frames, length) != length) {
		xcomm_ep_end(ep, -EPROTO);
		return;
	}

	xcomm_keepalive_heard(ep);
	while (length && lane_is_open(lane)) {
		int size = xcomm_frame_check(frames, length);
		int err = size < 0 ? size : lane_handle_frame(lane, frames);

		/* HELLO can move the lane to another endpoint. */
		if (err) {
			xcomm_ep_end(lane->ep, err);
			return;
		}
		frames += size;
		length -= size;
		if (length)
			cond_resched();
	}
}

static void lane_established(struct xcomm_conn *conn, const u8 *answer)
{
	memcpy(&xcomm_lane_handshake(conn->owner)->answer, answer, XCOMM_ANSWER_SIZE);
	xcomm_handshake_begin(conn->owner);
	xcomm_wireup_established(conn->owner);
}

static void lane_writable(struct xcomm_conn *conn)
{
	struct xcomm_lane *lane = conn->owner;

	xcomm_ep_touch(lane->ep);
}

static void lane_io_done(struct xcomm_conn *conn, struct xcomm_io *io)
{
	struct xcomm_lane *lane = conn->owner;

	xcomm_ep_touch(lane->ep);
	io->done(io);
}

static void lane_failed(struct xcomm_conn *conn, int err)
{
	struct xcomm_lane *lane = conn->owner;

	if (lane->ep->state == XCOMM_EP_READY)
		xcomm_ep_lost(lane->ep, err);
	else
		xcomm_wireup_failed(lane, err);
}

static void lane_closed(struct xcomm_conn *conn)
{
	struct xcomm_lane *lane = conn->owner;
	struct xcomm_ep *ep = lane->ep;

	kfree_sensitive(xcomm_lane_handshake(lane));
	ep->nr_conns--;
	xcomm_ep_check_drained(ep);
}

static const struct xcomm_conn_upcalls upcalls = {
	.established = lane_established,
	.received = lane_received,
	.writable = lane_writable,
	.io_done = lane_io_done,
	.failed = lane_failed,
	.closed = lane_closed,
};

/* @conn may be an error pointer. */
static int lane_attach(struct xcomm_ep *ep, u8 index, struct xcomm_handshake *handshake,
		       struct xcomm_conn *conn)
{
	struct xcomm_lane *lane = &handshake->lane;

	if (IS_ERR(conn)) {
		kfree(handshake);
		return PTR_ERR(conn);
	}

	*lane = (struct xcomm_lane){ .ep = ep, .conn = conn, .index = index };
	conn->up = &upcalls;
	conn->owner = lane;
	ep->lanes[index] = lane;
	ep->nr_conns++;
	return 0;
}

static struct xcomm_params lane_params(const struct xcomm_ep *ep)
{
	return (struct xcomm_params){
		.caller = &ep->caller,
		.outage_ms = ep->attr.keepalive_ms,
		.traffic_class = ep->attr.traffic_class,
		.software = ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA,
	};
}

int xcomm_lane_connect(struct xcomm_ep *ep, u8 index, u8 transport_id,
		       const struct sockaddr_storage *addr, const struct xcomm_greeting *greeting)
{
	const struct xcomm_transport *transport = xcomm_transport_get(transport_id);
	struct xcomm_handshake *handshake = kmalloc(sizeof(*handshake), GFP_KERNEL_ACCOUNT);
	struct xcomm_params params = lane_params(ep);

	if (!handshake)
		return -ENOMEM;
	handshake->greeting = *greeting;
	xcomm_greeting_sign(&handshake->greeting, &ep->attr);
	return lane_attach(ep, index, handshake,
			   transport->connect(&ep->worker->loop, addr,
					      (const u8 *)&handshake->greeting, &params));
}

int xcomm_lane_accept(struct xcomm_ep *ep, u8 index, struct xcomm_knock *knock)
{
	struct xcomm_handshake *handshake = kmalloc(sizeof(*handshake), GFP_KERNEL_ACCOUNT);
	struct xcomm_params params = lane_params(ep);
	int err;

	if (!handshake) {
		knock->transport->reject(knock, XCOMM_REJECT_REFUSED);
		return -ENOMEM;
	}
	handshake->greeting = *xcomm_knock_greeting(knock);
	xcomm_answer_fill(&handshake->answer, &ep->attr);
	err = lane_attach(ep, index, handshake,
			  knock->transport->accept(&ep->worker->loop, knock,
						   (const u8 *)&handshake->answer, &params));
	if (!err)
		xcomm_handshake_begin(&handshake->lane);
	return err;
}

void xcomm_lane_close(struct xcomm_lane *lane)
{
	lane->ep->lanes[lane->index] = NULL;
	lane->conn->transport->close(lane->conn);
}
