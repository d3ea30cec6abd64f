/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A send from its submission to its completion. */
#ifndef XCOMM_PROTO_SEND_H
#define XCOMM_PROTO_SEND_H

#include "core/op.h"
#include "proto/lane.h"

/* The tag and immediate data are in the operation's result. The first is for consumers. */
void xcomm_send_post(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel);
void xcomm_send_queue(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel);

/* Returns true if it began a message, and the connection has room for more. */
bool xcomm_send_push(struct xcomm_ep *ep);

/* Only a tagged one, and only if the peer has not matched it. */
void xcomm_send_cancel(struct xcomm_op *op);

/* In any state. It completes once its pages are out of the transport's reach. */
void xcomm_send_abort(struct xcomm_op *op, int status);

/* Its buffer gave @err: park it for a missing page, and otherwise abort it. */
void xcomm_send_stumble(struct xcomm_op *op, int err);

/* One of its chunks has gone. */
void xcomm_send_settle(struct xcomm_op *op);

struct xcomm_op *xcomm_send_find(struct xcomm_ep *ep, __le64 id);
int xcomm_on_fin(struct xcomm_lane *lane, const void *frame);

/* Its first frames; in begin.c. These give 0 or -EBUSY, which means no room. */
int xcomm_send_begin(struct xcomm_op *op, bool eager);
/* For an eager one that has credit only for its header. */
int xcomm_send_defer(struct xcomm_op *op);
int xcomm_send_more(struct xcomm_op *op);

/* For begin.c: the operation leaves its queue for this state. */
void xcomm_send_advance(struct xcomm_op *op, enum xcomm_op_state state);

#endif
