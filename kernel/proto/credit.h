/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Flow control at the receiver: how much a sender may make it hold. */
#ifndef XCOMM_PROTO_CREDIT_H
#define XCOMM_PROTO_CREDIT_H

#include "proto/flow.h"

/* What a message costs its receiver besides the payload. */
#define XCOMM_HEADER_COST 256

/* A message or request has arrived. Gives -EPROTO if it had no credit. */
int xcomm_credit_admit(struct xcomm_ep *ep, u8 channel, size_t bytes);

/* It stays, until xcomm_credit_free(). */
static inline void xcomm_credit_hold(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	xcomm_amount_add(&ep->channels[channel].credit.held, bytes);
}

void xcomm_credit_free(struct xcomm_ep *ep, u8 channel, size_t bytes);

/* How many more bytes of tagged payload the endpoint may hold, outside its credit. */
u64 xcomm_credit_spare_bytes(struct xcomm_ep *ep);

void xcomm_credit_push(struct xcomm_ep *ep);
/* Behind a message that has yet to be flushed, so that a ping-pong needs no other packets. */
void xcomm_credit_ride(struct xcomm_ep *ep);
/* Once it has drained. */
void xcomm_credit_close(struct xcomm_ep *ep);

int xcomm_on_blocked(struct xcomm_lane *lane, const void *frame);
int xcomm_on_unused(struct xcomm_lane *lane, const void *frame);

#endif
