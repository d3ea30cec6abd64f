/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receives and probes, as the consumer submits them. */
#ifndef XCOMM_PROTO_RECV_H
#define XCOMM_PROTO_RECV_H

#include "core/ep.h"
#include "core/op.h"

/* Fills in op->wanted's pattern, or gives -EBADF. */
int xcomm_recv_aim(struct xcomm_op *op, xcomm_handle source, u64 tag, u64 mask);

/* Both after xcomm_recv_aim() with this @source. */
void xcomm_recv_post(struct xcomm_op *op, xcomm_handle source);
void xcomm_recv_probe(struct xcomm_op *op, xcomm_handle source, bool claim);

struct xcomm_msg *xcomm_claimed_find(struct xcomm_worker *worker, xcomm_handle handle);

/* For a posted or matched receive. */
void xcomm_recv_abort(struct xcomm_op *op, int status);

/* The endpoint's peer has become known: receives that named the endpoint now name it. */
void xcomm_recvs_redirect(struct xcomm_ep *ep);
void xcomm_recvs_fail(struct xcomm_worker *worker, xcomm_handle source, int status);

#endif
