/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The connecting side's search for a transport and a host address that reach the peer. */
#ifndef XCOMM_PROTO_DIAL_H
#define XCOMM_PROTO_DIAL_H

#include "core/ep.h"
#include "proto/destination.h"

/* Called in the asking task. Failing to reach the peer is an event, not an error of this call. */
struct xcomm_ep *xcomm_dial(struct xcomm_worker *worker, const struct xcomm_destination *to,
			    const struct xcomm_ep_attr *attr);

/* For the peer's own knock: whether this side still expects to get through. */
bool xcomm_dial_insists(struct xcomm_ep *ep);
/* Ends the attempts that are under way. They are made again after a pause. */
void xcomm_dial_put_off(struct xcomm_ep *ep);
/* Ends them for good. The endpoint has connect_timeout_ms to come up by another lane. */
void xcomm_dial_stop(struct xcomm_ep *ep);

/* Makes @lane the endpoint's first and only one. */
void xcomm_dial_answered(struct xcomm_lane *lane);
void xcomm_dial_failed(struct xcomm_lane *lane, int err);

#endif
