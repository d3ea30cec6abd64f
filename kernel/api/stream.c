// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams. */
#include "api/request.h"
#include "proto/stream.h"

int xcomm_stream_send(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	const struct xcomm_sending sending = {
		.ep = ep,
		.allowed_flags = XCOMM_SEND_FLAGS,
		.kind = XCOMM_KIND_STREAM_SEND,
		.channel = XCOMM_CHANNEL_STREAM,
	};

	return xcomm_req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_send);

int xcomm_stream_shutdown(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	const struct xcomm_sending sending = {
		.ep = ep,
		.allowed_flags = XCOMM_COMMON_FLAGS,
		.kind = XCOMM_KIND_STREAM_SHUTDOWN,
		.channel = XCOMM_CHANNEL_STREAM,
	};

	return xcomm_req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_shutdown);

int xcomm_stream_recv(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_req *req)
{
	int err = xcomm_req_begin(worker, req, XCOMM_KIND_STREAM_RECV,
				  XCOMM_RECV_FLAGS | XCOMM_WAITALL, NULL);
	struct xcomm_ep *ep;

	if (err)
		return err;
	ep = xcomm_req_accept_on(req, handle);
	if (ep)
		xcomm_stream_post_recv(ep, xcomm_req_op(req));
	return xcomm_req_end(req, ep ? 0 : -EBADF);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_recv);

int xcomm_stream_ready(struct xcomm_worker *worker, struct xcomm_req *req)
{
	int err = xcomm_req_begin(worker, req, XCOMM_KIND_STREAM_READY, XCOMM_MORE, NULL);

	if (err)
		return err;
	xcomm_op_accept(xcomm_req_op(req));
	xcomm_stream_post_waiter(xcomm_req_op(req));
	return xcomm_req_end(req, 0);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_ready);
