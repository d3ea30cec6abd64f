/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Flow control: how much a sender may make the receiver hold. */
#ifndef XCOMM_PROTO_FLOW_H
#define XCOMM_PROTO_FLOW_H

#include "core/ep.h"

/* What a message costs its receiver besides the payload. */
#define XCOMM_HEADER_COST 256

enum xcomm_flow_verdict {
	XCOMM_FLOW_GO,
	XCOMM_FLOW_HEADER_ONLY, /* the receiver holds all the payload that it will */
	XCOMM_FLOW_WAIT, /* for the receiver's kernel */
	XCOMM_FLOW_FULL, /* for the receiving program */
};

/* Reserve the first window in the worker's quota, and give back the last ones. */
int xcomm_flow_open(struct xcomm_ep *ep);
void xcomm_flow_close(struct xcomm_ep *ep);

/* @header is the part of @bytes that even a rendezvous would bring. */
enum xcomm_flow_verdict xcomm_flow_ask(struct xcomm_ep *ep, u8 channel, size_t header,
				       size_t bytes);

static inline bool xcomm_amount_fits(const struct xcomm_amount *used,
				     const struct xcomm_amount *limit, size_t bytes)
{
	return used->headers < limit->headers && bytes <= limit->bytes - used->bytes;
}

static inline void xcomm_amount_add(struct xcomm_amount *amount, size_t bytes)
{
	amount->bytes += bytes;
	amount->headers++;
}

static inline void xcomm_flow_spend(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;

	ep->has_sent = true;
	xcomm_amount_add(&flow->sent, bytes);
	/* The window of headers may yet grow, though that of bytes has not. */
	if (flow->sent.headers == flow->allowed.headers)
		flow->refused = false;
}

static inline int xcomm_flow_admit(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;

	/* Replies are owed for as long as this side has gets outstanding. */
	if (ep->closing.done_seen && channel != XCOMM_CHANNEL_REPLY)
		return -EPROTO;
	if (!xcomm_amount_fits(&flow->seen, &flow->granted, bytes))
		return -EPROTO;
	xcomm_amount_add(&flow->seen, bytes);
	return 0;
}

void xcomm_flow_free(struct xcomm_ep *ep, u8 channel, size_t bytes);

void xcomm_flow_push(struct xcomm_ep *ep);

/* Behind a message that has yet to be flushed, so that a ping-pong needs no other packets. */
void xcomm_flow_ride(struct xcomm_ep *ep);

int xcomm_on_blocked(struct xcomm_lane *lane, const void *frame);
int xcomm_on_credit(struct xcomm_lane *lane, const void *frame);

#endif
