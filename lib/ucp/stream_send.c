// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending on a stream. Each send is an active message, since in UCX it never waits for a receive,
 * and since xcomm's own streams need a system call within a host.
 */
#include "request.h"

static int issue_stream_send(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;

	if (xucp_buffer_is_iov(buffer))
		return xcomm_am_sendv(req->worker->xcomm, req->ep->own.handle, XUCP_AM_STREAM, NULL,
				      0, buffer->addr, buffer->count, user_data, flags);
	return xcomm_am_send(req->worker->xcomm, req->ep->own.handle, XUCP_AM_STREAM, NULL, 0,
			     xucp_buffer_bytes(buffer), buffer->length, user_data, flags);
}

static const struct xucp_op stream_send = {
	.name = "stream send",
	.issue = issue_stream_send,
	.done = xucp_send_done,
	.backlog = XUCP_SENDS,
	.channel = XUCP_AM,
	.reads = true,
	.injects = true,
	.pushes = true,
};

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
				     const ucp_request_param_t *param)
{
	struct xucp_request *req;
	size_t length = count;
	ucs_status_t status;

	xucp_guard(ep->worker);
	if (likely(xucp_count_bytes(param, &length) &&
		   xucp_may_inject(ep, XUCP_AM, length, param) &&
		   !xcomm_am_send(ep->worker->xcomm, ep->own.handle, XUCP_AM_STREAM, NULL, 0,
				  buffer, length, 0, XUCP_INJECTED)))
		return NULL;
	status = xucp_request_open(ep->worker, &stream_send, buffer, count, param, &req);
	return status ? UCS_STATUS_PTR(status) : xucp_send(ep, req, param);
}
