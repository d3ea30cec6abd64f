/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Cancelling a receive that has matched would lose its message. So the cancel waits, and
 * takes effect only if the sender stalls.
 */
#ifndef XCOMM_PROTO_STALL_H
#define XCOMM_PROTO_STALL_H

#include "proto/rndv.h"

/* For a matched receive, or one of a stream that has pieces on their way. */
void xcomm_cancel_if_stalled(struct xcomm_ep *ep, struct xcomm_op *op);
/* If ep->stall_ticking, before a pull is freed. */
void xcomm_stall_chunk_done(struct xcomm_chunk *chunk);

#endif
