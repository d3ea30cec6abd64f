/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Cancelling a receive that has matched would lose its message. So the cancel waits, and
 * takes effect only if the sender stalls.
 */
#ifndef XCOMM_PROTO_STALL_H
#define XCOMM_PROTO_STALL_H

#include "core/ep.h"
#include "core/op.h"

/* For a matched receive, or one of a stream that has pieces on their way. */
void xcomm_cancel_if_stalled(struct xcomm_ep *ep, struct xcomm_op *op);

#endif
