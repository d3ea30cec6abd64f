/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One connection for two workers that connect to each other with XCOMM_EP_SHARED. */
#ifndef XCOMM_PROTO_PAIR_H
#define XCOMM_PROTO_PAIR_H

#include "proto/destination.h"
#include "proto/lane.h"

/* Takes over the peer's connection, or else dials. */
struct xcomm_ep *xcomm_pair_connect(struct xcomm_worker *worker, const struct xcomm_destination *to,
				    const struct xcomm_ep_attr *attr);

/* For a knock at a worker's address. Returns whether it must wait for this side's own. */
bool xcomm_pair_defers(struct xcomm_worker *worker, const struct xcomm_greeting *greeting,
		       const struct xcomm_ep_attr *attr);

/* Once the client has proved who it is. The lane may move to the endpoint that dials it. */
int xcomm_pair_greeted(struct xcomm_lane *lane);

#endif
