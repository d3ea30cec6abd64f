/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The steps that every submission shares. */
#ifndef XCOMM_API_REQUEST_H
#define XCOMM_API_REQUEST_H

#include "api/engine.h"
#include "compat/export.h"
#include "core/ep.h"
#include "core/op.h"

#define XCOMM_COMMON_FLAGS (XCOMM_MORE | XCOMM_QUIET)
#define XCOMM_SPACE_FLAGS XCOMM_SPACE(U8_MAX)
/* These two also say that the operation has a buffer, and what it does with it. */
#define XCOMM_RECV_FLAGS (XCOMM_COMMON_FLAGS | XCOMM_SLICE)
#define XCOMM_SEND_FLAGS (XCOMM_RECV_FLAGS | XCOMM_INJECT | XCOMM_ACK)

/*
 * Check the request, copy @header (or NULL) and an injected payload, and take the
 * engine lock. If this fails, nothing is left to undo.
 */
int xcomm_req_begin(struct xcomm_worker *worker, struct xcomm_req *req, enum xcomm_kind kind,
		    u32 allowed_flags, const struct iov_iter *header);
/* Drop the lock. Unless @err is zero, the operation has not been accepted. */
int xcomm_req_end(struct xcomm_req *req, int err);
/* Between the two: accept the operation for an endpoint, or give NULL. */
struct xcomm_ep *xcomm_req_accept_on(struct xcomm_req *req, xcomm_handle handle);

/* A message to send, besides its request. */
struct xcomm_sending {
	xcomm_handle ep;
	u64 tag;
	u64 imm;
	const struct iov_iter *header; /* or NULL */
	u32 allowed_flags;
	u8 kind; /* enum xcomm_kind */
	u8 channel;
};

/* All the steps of a send. */
int xcomm_req_send(struct xcomm_worker *worker, struct xcomm_req *req,
		   const struct xcomm_sending *sending);

#endif
