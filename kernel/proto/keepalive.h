/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding a peer that has gone silent. Its kernel answers, so its program may be stopped. */
#ifndef XCOMM_PROTO_KEEPALIVE_H
#define XCOMM_PROTO_KEEPALIVE_H

#include "core/ep.h"

static inline void xcomm_keepalive_heard(struct xcomm_ep *ep)
{
	ep->silent_ticks = 0;
}

void xcomm_keepalive_start(struct xcomm_ep *ep);
void xcomm_keepalive_push(struct xcomm_ep *ep);

/* For PING and PONG. */
int xcomm_on_ping(struct xcomm_lane *lane, const void *frame);

#endif
