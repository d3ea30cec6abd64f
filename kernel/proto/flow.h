/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Flow control at the sender: spending the credit that the receiver gives (credit.h). */
#ifndef XCOMM_PROTO_FLOW_H
#define XCOMM_PROTO_FLOW_H

#include "proto/lane.h"

enum xcomm_flow_verdict {
	XCOMM_FLOW_GO,
	XCOMM_FLOW_HEADER_ONLY, /* the receiver holds all the payload that it will */
	XCOMM_FLOW_WAIT, /* for the receiver's kernel */
	XCOMM_FLOW_FULL, /* for the receiving program */
};

/* The credit that both sides count on from the start. Gives -ENOBUFS or -EDQUOT. */
int xcomm_flow_open(struct xcomm_ep *ep);

/* @header is the part of @bytes that even a rendezvous would bring. */
enum xcomm_flow_verdict xcomm_flow_ask(struct xcomm_ep *ep, u8 channel, size_t header,
				       size_t bytes);

/* Answer TRIM. After the sends, which may need the credit. */
void xcomm_flow_push(struct xcomm_ep *ep);

int xcomm_on_credit(struct xcomm_lane *lane, const void *frame);
int xcomm_on_trim(struct xcomm_lane *lane, const void *frame);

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

/* What @a has beyond @b. */
static inline struct xcomm_amount xcomm_amount_excess(struct xcomm_amount a, struct xcomm_amount b)
{
	return (struct xcomm_amount){ a.bytes - min(a.bytes, b.bytes),
				      a.headers - min(a.headers, b.headers) };
}

/* A connection that is up must work, so no limit applies to this much, and no TRIM. */
static inline struct xcomm_amount xcomm_least_window(u8 channel)
{
	if (channel == XCOMM_CHANNEL_TAG)
		return (struct xcomm_amount){ XCOMM_FIRST_BYTES, XCOMM_FIRST_HEADERS };
	return (struct xcomm_amount){ XCOMM_MAX_AM_HEADER, 4 };
}

static inline void xcomm_flow_spend(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	ep->has_sent = true;
	xcomm_amount_add(&ep->channels[channel].flow.sent, bytes);
}

#endif
