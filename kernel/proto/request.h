/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Connection requests that wait for the consumer. Any worker of the context may answer one. */
#ifndef XCOMM_PROTO_REQUEST_H
#define XCOMM_PROTO_REQUEST_H

#include "proto/listen.h"

void xcomm_request_post(struct xcomm_listener *listener, struct xcomm_knock *knock);

/*
 * End a request and hand over its knock; or -EBADF, or -ECONNRESET if it had expired. @attr, unless
 * it is NULL, gets the listener's key and encryption. With another key it gives -EINVAL.
 */
struct xcomm_knock *xcomm_request_take(struct xcomm_context *ctx, xcomm_handle handle,
				       struct xcomm_ep_attr *attr);

int xcomm_request_describe(struct xcomm_context *ctx, xcomm_handle handle, struct xcomm_info *info);
void xcomm_requests_reject(struct xcomm_listener *listener);

#endif
