// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Flushes and fences. UCX's flush also covers messages, so on each channel that has been used a
 * marker follows them, which the peer's kernel acknowledges. As in UCX, a flush does not wait for
 * a rendezvous: its receive may depend on the flush.
 */
#include "request.h"

/* Returns the status of the part. With @forgives, it is none that the peer has closed in order. */
static __always_inline int leave_flush(struct ucp_ep *ep, int err, bool forgives)
{
	if (!--ep->nr_flushes) {
		ep->flushing = 0;
		if (!ep->unflushed)
			TAILQ_REMOVE(&ep->worker->unflushed_eps, ep, unflushed_entry);
	}
	if (likely(!err))
		return 0;
	if (err == -ECANCELED && ep->error)
		err = ep->error;
	return forgives && err == -ESHUTDOWN ? 0 : err;
}

/* A peer may close as soon as it has the last message, and so refuse the marker. */
static void marker_done(struct xucp_request *part, const struct xcomm_completion *event)
{
	xucp_end_part(part, leave_flush(part->ep, event->status, true));
}

static __always_inline int leave_access_flush(struct ucp_ep *ep, int err)
{
	err = ep->access_error ?: err;
	ep->access_error = 0;
	return leave_flush(ep, err, !ep->handles_errors);
}

static void accesses_done(struct xucp_request *part, const struct xcomm_completion *event)
{
	xucp_end_part(part, leave_access_flush(part->ep, event->status));
}

static int issue_flush(struct xucp_request *part, uint64_t user_data, uint32_t flags)
{
	return xcomm_flush(part->worker->xcomm, part->on.handle, user_data, 0);
}

/* The peer must be told with XUCP_CONTROL_MARKED. */
int xucp_issue_tag_marker(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	static const char zeros[XCOMM_MAX_INJECT];

	return xcomm_tag_send(req->worker->xcomm, req->ep->own.handle, zeros, req->buffer.length, 0,
			      0, user_data, XCOMM_ACK | XUCP_MARKERS);
}

static int issue_marker_recv(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	return xcomm_tag_recv(req->worker->xcomm, req->on.handle, NULL, 0, 0, 0, user_data,
			      XUCP_MARKERS);
}

/* A marker that is longer is truncated, which its sender does not notice. */
void xucp_take_marker(struct ucp_worker *worker, xcomm_handle peer)
{
	static const struct xucp_op marker_recv = { .issue = issue_marker_recv,
						    .done = xucp_own_done };
	struct xucp_request *req = xucp_request_own(worker, &marker_recv);

	req->on.handle = peer;
	xucp_post(req);
}

static void post_flush_part(struct ucp_ep *ep, struct xucp_request *parent,
			    const struct xucp_op *op, uint8_t control)
{
	struct xucp_request *part = xucp_request_own(ep->worker, op);

	part->on.handle = ep->own.handle;
	part->on.flags = XCOMM_ACK;
	part->on.control.flags = control;
	ep->nr_flushes++;
	xucp_add_part(parent, part);
	xucp_attach(part, ep, XUCP_SENDING);
	xucp_post(part);
}

#define FLUSH_PART(issue_part, part_done)                                     \
	{                                                                     \
		.issue = issue_part, .done = part_done, .backlog = XUCP_SENDS \
	}

/* Adds the parts that flush the endpoint, which are none if it has nothing under way. */
void xucp_flush_ep(struct ucp_ep *ep, struct xucp_request *parent)
{
	static const struct xucp_op accesses = FLUSH_PART(issue_flush, accesses_done);
	static const struct xucp_op tags = FLUSH_PART(xucp_issue_tag_marker, marker_done);
	static const struct xucp_op ams = FLUSH_PART(xucp_issue_control, marker_done);
	static const struct xucp_op pushed = { .done = marker_done };
	/* What an earlier flush has yet to see through is this one's business too. */
	uint8_t channels = ep->unflushed | ep->flushing;

	ep->flushing = channels;
	ep->unflushed = 0;
	if (channels & XUCP_AM && xucp_ep_has(ep, XUCP_PUSHING)) {
		xucp_add_part(parent, xucp_after(ep, XUCP_PUSHING, &pushed));
		ep->nr_flushes++;
	}
	if (channels & XUCP_RMA)
		post_flush_part(ep, parent, &accesses, 0);
	if (channels & XUCP_TAG)
		post_flush_part(ep, parent, &tags, 0);
	if (channels & (XUCP_TAG | XUCP_AM))
		post_flush_part(ep, parent, &ams, channels & XUCP_TAG ? XUCP_CONTROL_MARKED : 0);
}

static void flush_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	ucs_status_t status = xucp_status(event->status);

	if (req->ep) {
		status = xucp_ep_status(req->ep, event->status);
		xucp_detach(req);
	}
	xucp_complete(req, XUCP_SEND_CALLBACK, status);
}

static const struct xucp_op flush = { .name = "flush", .done = flush_done };

static bool needs_no_request(bool is_flushed, const ucp_request_param_t *param)
{
	return is_flushed && !(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
}

static XUCP_HOT void direct_flush_done(struct xucp_request *req,
				       const struct xcomm_completion *event)
{
	xucp_complete_sent(req, leave_access_flush(req->ep, event->status));
}

/* With only accesses to flush, it needs no parts. Returns NULL if it does. */
static __always_inline void *flush_directly(struct ucp_ep *ep, const ucp_request_param_t *param)
{
	static const struct xucp_op direct_flush = { .name = "flush",
						     .done = direct_flush_done,
						     .is_brief = true };
	struct xucp_request *req;

	if ((ep->unflushed | ep->flushing) != XUCP_RMA || ep->error || ep->worker->nr_backlogged)
		return NULL;
	req = xucp_request_get(ep->worker, &direct_flush, param);
	if (unlikely(!req || !xucp_has_started(req, ep,
					       xcomm_flush(ep->worker->xcomm, ep->own.handle,
							   (uintptr_t)req, 0))))
		return NULL;
	ep->flushing = XUCP_RMA;
	ep->unflushed = 0;
	ep->nr_flushes++;
	return req + 1;
}

static __attribute_noinline__ ucs_status_ptr_t flush_in_parts(struct ucp_ep *ep,
							      const ucp_request_param_t *param)
{
	struct xucp_request *req;

	/* Without error handling, UCX would not have noticed that the peer has left. */
	if (ep->error && (ep->error != -ESHUTDOWN || ep->handles_errors))
		return UCS_STATUS_PTR(xucp_ep_status(ep, ep->error));
	if (needs_no_request(!(ep->unflushed | ep->flushing), param))
		return NULL;
	req = xucp_request_new(ep->worker, &flush, param);
	if (!req)
		return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
	xucp_attach(req, ep, 0);
	xucp_flush_ep(ep, req);
	if (!req->nr_parts)
		xucp_defer(req, 0);
	return req + 1;
}

XUCP_HOT ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
	xucp_guard(ep->worker);

	return flush_directly(ep, param) ?: flush_in_parts(ep, param);
}

ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t *param)
{
	struct xucp_request *req;
	struct ucp_ep *ep;
	void *request;

	xucp_guard(worker);
	ep = TAILQ_FIRST(&worker->unflushed_eps);
	if (ep && !TAILQ_NEXT(ep, unflushed_entry) && !worker->access_error) {
		request = flush_directly(ep, param);
		if (request)
			return request;
	}
	if (needs_no_request(TAILQ_EMPTY(&worker->unflushed_eps) && !worker->access_error, param))
		return NULL;
	req = xucp_request_new(worker, &flush, param);
	if (!req)
		return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
	TAILQ_FOREACH(ep, &worker->unflushed_eps, unflushed_entry)
		if (!ep->error)
			xucp_flush_ep(ep, req);
	req->error = worker->access_error;
	worker->access_error = 0;
	if (!req->nr_parts)
		xucp_defer(req, req->error);
	return req + 1;
}

/* Later messages are held up in post.c. */
static int post_fence(struct ucp_worker *worker, uint64_t user_data, uint32_t flags)
{
	const uint64_t messages = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM;
	int err = xcomm_fence(worker->xcomm, XCOMM_ALL_ENDPOINTS, user_data, flags);
	struct ucp_ep *ep;

	if (err || !(worker->context->features & messages))
		return err;
	TAILQ_FOREACH(ep, &worker->unflushed_eps, unflushed_entry) {
		ep->is_fenced |= !!((ep->unflushed | ep->flushing) & XUCP_RMA);
		xucp_ep_update_limits(ep);
	}
	return 0;
}

static int issue_fence(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	return post_fence(req->worker, user_data, flags);
}

ucs_status_t ucp_worker_fence(ucp_worker_h worker)
{
	static const struct xucp_op fence = { .issue = issue_fence,
					      .done = xucp_own_done,
					      .backlog = XUCP_SENDS };

	xucp_guard(worker);
	if (TAILQ_EMPTY(&worker->unflushed_eps))
		return UCS_OK;
	if (worker->nr_backlogged || post_fence(worker, 0, XCOMM_QUIET))
		xucp_post(xucp_request_own(worker, &fence));
	return UCS_OK;
}
