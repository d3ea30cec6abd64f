/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Streams. Each send is a message on the stream channel, and the receiver drops
 * their boundaries. A receive copies from eager messages, and has a child pull
 * each piece of a rendezvous straight into place.
 */
#ifndef XCOMM_PROTO_STREAM_H
#define XCOMM_PROTO_STREAM_H

#include "proto/msg.h"

/* Sending. The first gives -EPIPE. The second is true if the send needs no message. */
int xcomm_stream_admit_send(struct xcomm_ep *ep, struct xcomm_op *op);
bool xcomm_stream_takes_send(struct xcomm_op *op);
void xcomm_stream_end_sending(struct xcomm_ep *ep, bool broken);
/* Abort a queued send, but let those ahead of it go. The caller aborts all behind it. */
void xcomm_stream_cut(struct xcomm_op *op, int status);

bool xcomm_stream_take_at_once(struct xcomm_ep *ep, const void *bytes, size_t length);
int xcomm_stream_arrive(struct xcomm_msg *msg, const void *payload, size_t length);
/* The next part of an eager message, which must fit. May free the message. */
int xcomm_stream_append(struct xcomm_msg *msg, const void *payload, size_t length);
int xcomm_on_eos(struct xcomm_lane *lane, const void *frame);

void xcomm_stream_post_recv(struct xcomm_ep *ep, struct xcomm_op *op);
void xcomm_stream_post_waiter(struct xcomm_op *op);
/* Completes no other operation. */
void xcomm_stream_abort_recv(struct xcomm_op *op, int status);
/* Fill and complete receives; also once the endpoint has ended. */
void xcomm_stream_push(struct xcomm_ep *ep);
/* Before the endpoint is freed. */
void xcomm_stream_close(struct xcomm_ep *ep);

#endif
