/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A tagged message that finds its receiver short of memory leaves its payload behind.
 * Pulling each such message on its receive would cost a round trip apiece. So as memory
 * comes free, the receiver fetches the oldest ones, which makes them eager after all.
 */
#ifndef XCOMM_PROTO_FETCH_H
#define XCOMM_PROTO_FETCH_H

#include "proto/lane.h"

/* If xcomm_ep_may_fetch(). */
void xcomm_fetch_push(struct xcomm_ep *ep);
int xcomm_on_fetch(struct xcomm_lane *lane, const void *frame);

#endif
