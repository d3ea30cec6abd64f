// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending active messages. The sender decides which of them the handler sees as a rendezvous,
 * however xcomm moves the bytes. Such a send also waits for the handler's answer.
 */
#include <endian.h>

#include "request.h"

static int issue_am(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;
	struct xcomm_worker *worker = req->worker->xcomm;

	if (xucp_buffer_is_iov(buffer))
		return xcomm_am_sendv(worker, req->ep->own.handle, XUCP_AM_PROGRAM, req->am.header,
				      req->am.header_length, buffer->addr, buffer->count, user_data,
				      flags);
	return xcomm_am_send(worker, req->ep->own.handle, XUCP_AM_PROGRAM, req->am.header,
			     req->am.header_length, xucp_buffer_bytes(buffer), buffer->length,
			     user_data, flags);
}

static void eager_am_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	xucp_free(req->am.header);
	xucp_send_done(req, event);
}

/* Called for xcomm's completion, and again if the answer comes after that. */
static void rndv_am_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	ucs_status_t status = xucp_ep_status(req->ep, event->status) ?: req->am.answer;

	req->am.is_sent = true;
	if (!event->status && req->flags & XUCP_AWAITS_ANSWER)
		return;
	xucp_free(req->am.header);
	xucp_buffer_close(&req->buffer, 0);
	xucp_detach(req);
	xucp_complete(req, XUCP_SEND_CALLBACK, status);
}

static const struct xucp_op eager_am = {
	.name = "active message",
	.issue = issue_am,
	.done = eager_am_done,
	.backlog = XUCP_SENDS,
	.channel = XUCP_AM,
	.reads = true,
	.injects = true,
	.pushes = true,
};

static const struct xucp_op rndv_am = {
	.name = "active message by rendezvous",
	.issue = issue_am,
	.done = rndv_am_done,
	.backlog = XUCP_SENDS,
	.channel = XUCP_AM,
	.reads = true,
};

static void take_answer(struct xucp_request *req, ucs_status_t status)
{
	req->flags &= ~XUCP_AWAITS_ANSWER;
	req->am.answer = status;
	if (req->am.is_sent)
		xucp_defer(req, 0);
}

void xucp_am_answered(struct ucp_ep *ep, uint32_t cookie, ucs_status_t status)
{
	struct xucp_request *req;

	TAILQ_FOREACH(req, &ep->requests, ep_entry) {
		if (req->flags & XUCP_AWAITS_ANSWER && req->am.cookie == cookie) {
			take_answer(req, MIN(status, UCS_OK));
			return;
		}
	}
}

/* The connection has gone. */
void xucp_am_end_answers(struct ucp_ep *ep, int err)
{
	struct xucp_request *req;

	TAILQ_FOREACH(req, &ep->requests, ep_entry)
		if (req->flags & XUCP_AWAITS_ANSWER)
			take_answer(req, xucp_ep_status(ep, err));
}

/* Returns the length of both. */
static __always_inline size_t join_header(char *to, const void *header, size_t length,
					  unsigned int id, uint32_t flags, uint32_t cookie)
{
	struct xucp_am_trailer trailer = { htole32(cookie), htole16(id), htole16(flags) };

	memcpy(to + length, &trailer, sizeof(trailer));
	if (length)
		memcpy(to, header, length);
	return length + sizeof(trailer);
}

static __always_inline bool inject_am(struct ucp_ep *ep, unsigned int id, const void *header,
				      size_t header_length, const void *buffer, size_t count,
				      const ucp_request_param_t *param)
{
	uint32_t flags = xucp_param_flags(param);
	char joined[256];

	return id <= UINT16_MAX && !(flags & UCP_AM_SEND_FLAG_RNDV) &&
	       header_length <= sizeof(joined) - sizeof(struct xucp_am_trailer) &&
	       xucp_count_bytes(param, &count) && xucp_may_inject(ep, XUCP_AM, count, param) &&
	       !xcomm_am_send(ep->worker->xcomm, ep->own.handle, XUCP_AM_PROGRAM, joined,
			      join_header(joined, header, header_length, id,
					  flags & UCP_AM_SEND_FLAG_REPLY, 0),
			      buffer, count, 0, XUCP_INJECTED);
}

static __attribute_noinline__ ucs_status_ptr_t send_am(struct ucp_ep *ep, unsigned int id,
						       const void *header, size_t header_length,
						       const void *buffer, size_t count,
						       const ucp_request_param_t *param)
{
	uint32_t asked = xucp_param_flags(param), flags = asked & UCP_AM_SEND_FLAG_REPLY;
	struct xucp_request *req;
	ucs_status_ptr_t result;
	ucs_status_t status;
	char *joined;

	xucp_guard(ep->worker);
	if (ep->worker->is_shared && inject_am(ep, id, header, header_length, buffer, count, param))
		return NULL;
	if (id > UINT16_MAX || header_length > XUCP_MAX_AM_HEADER)
		return UCS_STATUS_PTR(
			xucp_invalid("the id may be %u, and the header %zu bytes long", UINT16_MAX,
				     XUCP_MAX_AM_HEADER));
	if (asked & UCP_AM_SEND_FLAG_EAGER && asked & UCP_AM_SEND_FLAG_RNDV)
		return UCS_STATUS_PTR(xucp_invalid("it cannot be both eager and a rendezvous"));
	status = xucp_request_open(ep->worker, &eager_am, buffer, count, param, &req);
	if (status)
		return UCS_STATUS_PTR(status);
	joined = xucp_alloc(ep->worker, header_length + sizeof(struct xucp_am_trailer));
	if (!joined)
		return xucp_request_abandon(req, UCS_ERR_NO_MEMORY);

	if (asked & UCP_AM_SEND_FLAG_RNDV ||
	    (!(asked & UCP_AM_SEND_FLAG_EAGER) &&
	     req->buffer.length >= ep->worker->context->am_rndv_from)) {
		flags |= UCP_AM_SEND_FLAG_RNDV;
		req->op = &rndv_am;
		req->flags |= XUCP_AWAITS_ANSWER;
		req->am.cookie = ++ep->last_cookie;
	}
	req->am.header = joined;
	req->am.header_length =
		join_header(joined, header, header_length, id, flags, req->am.cookie);
	result = xucp_send(ep, req, param);
	if (!UCS_PTR_IS_PTR(result))
		xucp_free(joined);
	return result;
}

XUCP_HOT ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned int id, const void *header,
					  size_t header_length, const void *buffer, size_t count,
					  const ucp_request_param_t *param)
{
	if (likely(!ep->worker->is_shared &&
		   inject_am(ep, id, header, header_length, buffer, count, param)))
		return NULL;
	return send_am(ep, id, header, header_length, buffer, count, param);
}
