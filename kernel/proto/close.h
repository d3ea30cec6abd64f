/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How an endpoint ends. */
#ifndef XCOMM_PROTO_CLOSE_H
#define XCOMM_PROTO_CLOSE_H

#include "core/ep.h"

/*
 * Close the lanes; the first status wins. Safe anywhere, since it frees and
 * completes nothing: that follows in a later turn, once the lanes have closed.
 */
void xcomm_ep_end(struct xcomm_ep *ep, int status);
void xcomm_ep_check_drained(struct xcomm_ep *ep);

/* The connection broke, which is no failure once both sides have finished sending. */
void xcomm_ep_lost(struct xcomm_ep *ep, int err);

/* Both may free an endpoint that is dead. */
void xcomm_ep_close_gracefully(struct xcomm_ep *ep);
void xcomm_ep_close_by_force(struct xcomm_ep *ep);

void xcomm_close_push(struct xcomm_ep *ep);
int xcomm_on_closing(struct xcomm_lane *lane, const void *frame);
int xcomm_on_done(struct xcomm_lane *lane, const void *frame);
int xcomm_on_bye(struct xcomm_lane *lane, const void *frame);

#endif
