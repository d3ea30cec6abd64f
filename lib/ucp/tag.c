// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tagged messages. A small contiguous send or any contiguous receive is one call of xcomm. */
#include "request.h"

static int issue_tag_send(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;
	struct xcomm_worker *worker = req->worker->xcomm;

	if (xucp_buffer_is_iov(buffer))
		return xcomm_tag_sendv(worker, req->ep->own.handle, buffer->addr, buffer->count,
				       req->match.tag, 0, user_data, flags);
	return xcomm_tag_send(worker, req->ep->own.handle, xucp_buffer_bytes(buffer),
			      buffer->length, req->match.tag, 0, user_data, flags);
}

#define TAG_SEND(what, ...)                                                            \
	{                                                                              \
		.name = what, .issue = issue_tag_send, .done = xucp_send_done,         \
		.backlog = XUCP_SENDS, .channel = XUCP_TAG, .reads = true, __VA_ARGS__ \
	}

static const struct xucp_op tag_send = TAG_SEND("tagged send", .injects = true);
static const struct xucp_op sync_send = TAG_SEND("synchronous tagged send", .flags = XCOMM_SYNC);
/* Open MPI's blocking sends are these, and some of its programs count on their being buffered. */
static const struct xucp_op eager_send = TAG_SEND("tagged send", .flags = XCOMM_EAGER);

static __always_inline bool inject_tagged(struct ucp_ep *ep, const void *buffer, size_t count,
					  ucp_tag_t tag, const ucp_request_param_t *param)
{
	return xucp_count_bytes(param, &count) && xucp_may_inject(ep, XUCP_TAG, count, param) &&
	       !xcomm_tag_send(ep->worker->xcomm, ep->own.handle, buffer, count, tag, 0, 0,
			       XUCP_INJECTED);
}

static __attribute_noinline__ ucs_status_ptr_t send_tagged(struct ucp_ep *ep, const void *buffer,
							   size_t count, ucp_tag_t tag,
							   const ucp_request_param_t *param,
							   const struct xucp_op *op)
{
	struct xucp_request *req;
	ucs_status_t status;

	xucp_guard(ep->worker);
	if (ep->worker->is_shared && op->injects && inject_tagged(ep, buffer, count, tag, param))
		return NULL;
	status = xucp_request_open(ep->worker, op, buffer, count, param, &req);
	if (status)
		return UCS_STATUS_PTR(status);
	if (op == &tag_send && param->op_attr_mask & UCP_OP_ATTR_FLAG_FAST_CMPL &&
	    req->buffer.length > XCOMM_MAX_INJECT &&
	    req->buffer.length < ep->worker->context->eager_below)
		req->op = &eager_send;
	req->match.tag = tag;
	return xucp_send(ep, req, param);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
				  const ucp_request_param_t *param)
{
	if (likely(!ep->worker->is_shared && inject_tagged(ep, buffer, count, tag, param)))
		return NULL;
	return send_tagged(ep, buffer, count, tag, param, &tag_send);
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
				       const ucp_request_param_t *param)
{
	return send_tagged(ep, buffer, count, tag, param, &sync_send);
}

static int issue_tag_recv(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;
	struct xcomm_worker *worker = req->worker->xcomm;

	if (xucp_buffer_is_iov(buffer))
		return xcomm_tag_recvv(worker, XCOMM_ANY_SOURCE, buffer->addr, buffer->count,
				       req->match.tag, req->match.mask, user_data, flags);
	return xcomm_tag_recv(worker, XCOMM_ANY_SOURCE, xucp_buffer_bytes(buffer), buffer->length,
			      req->match.tag, req->match.mask, user_data, flags);
}

static void tag_recv_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	xucp_complete(req, XUCP_RECV_CALLBACK, xucp_received(req, event));
}

static int issue_flat_recv(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	return xcomm_tag_recv(req->worker->xcomm, XCOMM_ANY_SOURCE, req->buffer.addr,
			      req->buffer.length, req->match.tag, req->match.mask, user_data,
			      flags);
}

const struct xucp_op xucp_flat_recv = {
	.name = "tagged receive",
	.issue = issue_flat_recv,
	.done = xucp_flat_recv_done,
	.backlog = XUCP_RECEIVES,
};

static const struct xucp_op tag_recv = {
	.name = "tagged receive",
	.issue = issue_tag_recv,
	.done = tag_recv_done,
	.backlog = XUCP_RECEIVES,
};

static const struct xucp_op claimed_recv = {
	.name = "receive of a probed message",
	.issue = xucp_issue_claimed,
	.done = tag_recv_done,
	.backlog = XUCP_RECEIVES,
};

/* A receive that is still in the backlog has the first right to any message. */
static bool probe_now(struct ucp_worker *worker, ucp_tag_t tag, ucp_tag_t mask, uint32_t flags,
		      struct xcomm_completion *found)
{
	return TAILQ_EMPTY(&worker->backlogs[XUCP_RECEIVES]) &&
	       !xcomm_tag_probe(worker->xcomm, XCOMM_ANY_SOURCE, tag, mask, (uintptr_t)found,
				flags) &&
	       xucp_events_take(worker, found, true, found) && !found->status;
}

/* The handle of a message that stays only has to differ from NULL. */
ucp_tag_message_h ucp_tag_probe_nb(ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t mask, int remove,
				   ucp_tag_recv_info_t *info)
{
	struct xcomm_completion found;

	xucp_guard(worker);
	if (!probe_now(worker, tag, mask, remove ? XCOMM_CLAIM : 0, &found))
		return NULL;
	if (info)
		*info = (ucp_tag_recv_info_t){ found.tag, found.length };
	return (ucp_tag_message_h)(uintptr_t)(remove ? found.handle : found.source);
}

/* For UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL. A small message comes without its sender's program. */
static ucs_status_ptr_t receive_now(struct xucp_request *req, const ucp_request_param_t *param)
{
	struct ucp_worker *worker = req->worker;
	struct xcomm_completion event;
	ucs_status_t status;

	if (!probe_now(worker, req->match.tag, req->match.mask, 0, &event) ||
	    event.length >= worker->context->inject_below || issue_tag_recv(req, (uintptr_t)req, 0))
		return xucp_request_abandon(req, UCS_ERR_NO_RESOURCE);
	/* It may have been cancelled since, and this must not wait for another. */
	xucp_cancel(req);
	if (!xucp_events_take(worker, req, true, &event) || event.status == -ECANCELED)
		return xucp_request_abandon(req, UCS_ERR_NO_RESOURCE);
	status = xucp_received(req, &event);
	if (param->op_attr_mask & UCP_OP_ATTR_FIELD_RECV_INFO)
		*param->recv_info.tag_info = req->info;
	req->buffer = (struct xucp_buffer){};
	return xucp_request_abandon(req, status);
}

/* If so, it has turned @count into bytes. */
static __always_inline bool is_flat_receive(const struct ucp_worker *worker, size_t *count,
					    const ucp_request_param_t *param)
{
	return !(param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) && !worker->nr_backlogged &&
	       (param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST || worker->free_requests) &&
	       xucp_count_bytes(param, count);
}

static __always_inline void *receive_flat(struct ucp_worker *worker, void *buffer, size_t length,
					  ucp_tag_t tag, ucp_tag_t mask,
					  const ucp_request_param_t *param)
{
	struct xucp_request *req = xucp_request_get(worker, &xucp_flat_recv, param);

	/* Keeping these here for a second try is cheaper than keeping them in registers. */
	req->buffer.addr = buffer;
	req->buffer.length = length;
	req->match.tag = tag;
	req->match.mask = mask;
	if (unlikely(xcomm_tag_recv(worker->xcomm, XCOMM_ANY_SOURCE, buffer, length, tag, mask,
				    (uintptr_t)req, 0)))
		xucp_post(req);
	return req + 1;
}

static __attribute_noinline__ ucs_status_ptr_t receive_tagged(struct ucp_worker *worker,
							      void *buffer, size_t count,
							      ucp_tag_t tag, ucp_tag_t mask,
							      const ucp_request_param_t *param)
{
	struct xucp_request *req;
	ucs_status_t status;

	xucp_guard(worker);
	if (is_flat_receive(worker, &count, param))
		return receive_flat(worker, buffer, count, tag, mask, param);
	status = xucp_request_open(worker, &tag_recv, buffer, count, param, &req);
	if (status)
		return UCS_STATUS_PTR(status);
	req->match.tag = tag;
	req->match.mask = mask;
	if (param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)
		return receive_now(req, param);
	xucp_post(req);
	return req + 1;
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
				  ucp_tag_t mask, const ucp_request_param_t *param)
{
	if (likely(!worker->is_shared && is_flat_receive(worker, &count, param)))
		return receive_flat(worker, buffer, count, tag, mask, param);
	return receive_tagged(worker, buffer, count, tag, mask, param);
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
				      ucp_tag_message_h message, const ucp_request_param_t *param)
{
	struct xucp_request *req;
	ucs_status_t status;

	xucp_guard(worker);
	status = xucp_request_open(worker, &claimed_recv, buffer, count, param, &req);
	if (status)
		return UCS_STATUS_PTR(status);
	req->on.handle = (uintptr_t)message;
	xucp_post(req);
	return req + 1;
}

/* As in UCX, only a receive that has not matched is cancelled, and it completes in this call. */
void ucp_request_cancel(ucp_worker_h worker, void *request)
{
	struct xucp_request *req = xucp_request_of(request);
	struct xcomm_completion event;

	xucp_guard(worker);
	if (req->status != UCS_INPROGRESS || (req->op != &xucp_flat_recv && req->op != &tag_recv))
		return;
	xucp_cancel(req);
	if (xucp_events_take(worker, req, false, &event))
		req->op->done(req, &event);
}
