// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Closing and failure. An endpoint from a socket address ends with its connection. One from a
 * worker's address closes unnoticed, as in UCX, and the peer's may go on sending. So each side
 * says when it has finished, and the connections close once both have.
 */
#include "request.h"

/* What may still use a buffer of the program's. */
#define UNDER_WAY (XUCP_SENDING | XUCP_PUSHING)
/* So many arenas hold more than a worker's peer_memory. */
#define MOST_ROUNDS 1024

static int issue_link_close(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_link *link = req->on.object;

	return xcomm_ep_close(req->worker->xcomm, link->handle, user_data, req->on.flags);
}

static void link_closed(struct xucp_request *req, const struct xcomm_completion *event)
{
	struct ucp_ep *ep = req->ep;
	int err = ep->error ?: event->status;

	/* Unless the close was a clean one, a payload that has gone may never have been seen. */
	if (req->on.object == &ep->own)
		xucp_am_end_answers(ep, err == -ESHUTDOWN ? 0 : err);
	xucp_ep_stop(ep, event->status ?: -ESHUTDOWN);
	xucp_link_remove(req->on.object);
	xucp_own_done(req, event);
}

static void close_link(struct ucp_ep *ep, struct xucp_link *link, bool by_force)
{
	static const struct xucp_op link_close = { .issue = issue_link_close, .done = link_closed };
	struct xucp_request *req;

	if (!link->handle)
		return;
	req = xucp_request_own(ep->worker, &link_close);
	req->on.object = link;
	req->on.flags = by_force ? XCOMM_FORCE : 0;
	xucp_attach(req, ep, XUCP_CLOSING);
	xucp_post(req);
}

/*
 * The caller has a reference. Sends that have completed may still be in the kernel, so only an
 * endpoint with transfers to cancel is closed by force.
 */
static void disconnect(struct ucp_ep *ep)
{
	bool by_force = ep->error && xucp_ep_has(ep, XUCP_SENDING | XUCP_FETCHING);
	struct xucp_request *req;

	if (ep->is_disconnected)
		return;
	ep->is_disconnected = true;
	xucp_stream_end(ep, -ECANCELED);
	TAILQ_FOREACH(req, &ep->requests, ep_entry)
		if (req->flags & XUCP_BACKLOGGED && req->flags & XUCP_SENDING)
			xucp_cancel(req);
	close_link(ep, &ep->own, by_force);
	close_link(ep, &ep->other, by_force);
	/* The program may yet create this endpoint, to read what the peer has left. */
	if (ep->is_created || ep->is_closed || STAILQ_EMPTY(&ep->stream.chunks))
		xucp_pair_remove(ep);
}

static void call_error_handler(struct xucp_request *waiter, const struct xcomm_completion *event)
{
	struct ucp_ep *ep = waiter->ep;

	if (ep->on_error && !ep->is_closed && (ep->handles_errors || ep->error != -ESHUTDOWN))
		ep->on_error(ep->user_data, ep, xucp_ep_status(ep, ep->error));
	xucp_own_done(waiter, event);
}

/* The handler comes after the callbacks of the requests that have failed. */
void xucp_report_failure(struct ucp_ep *ep)
{
	static const struct xucp_op report = { .done = call_error_handler };

	xucp_after(ep, UNDER_WAY, &report);
}

static void failure_drained(struct xucp_request *waiter, const struct xcomm_completion *event)
{
	disconnect(waiter->ep);
	xucp_report_failure(waiter->ep);
	xucp_own_done(waiter, event);
}

/*
 * Active messages that wait for room in the arena are reported after their endpoint's failure.
 * So that waits its turn behind what has come, and again while more follows.
 */
static void await_last_messages(struct xucp_request *req, const struct xcomm_completion *event)
{
	static const struct xucp_op drained = { .done = failure_drained };

	if (req->rounds++ < MOST_ROUNDS && xucp_events_include(req->worker, XCOMM_KIND_AM)) {
		xucp_defer(req, 0);
		return;
	}
	xucp_after(req->ep, XUCP_FETCHING, &drained);
	xucp_own_done(req, event);
}

/* UCP's status cannot say which transport failed, or why. */
static void log_failure(struct ucp_ep *ep, const struct xcomm_completion *event)
{
	bool is_expected = event->status == -ESHUTDOWN || ep->on_error || !ep->is_created ||
			   ep->is_closed;
	char peer[XCOMM_SOCKADDR_TEXT_SIZE] = "an unknown address", reasons[256] = "";
	struct xcomm_info info = { .size = sizeof(info) };

	xcomm_query(ep->worker->xcomm, event->handle, &info);
	xcomm_sockaddr_text((struct sockaddr *)&info.remote, peer, sizeof(peer));
	for (size_t i = 0, used = 0; !info.transport && i < XCOMM_MAX_TRANSPORTS; i++)
		if (info.reasons[i] && used < sizeof(reasons))
			used += snprintf(reasons + used, sizeof(reasons) - used, "; %s: %s",
					 xcomm_transport_name(info.transports[i]),
					 strerror(-info.reasons[i]));
	xucp_log(is_expected ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR, "endpoint %s to %s: %s%s",
		 ep->name, peer, xcomm_strerror(event->status), reasons);
}

void xucp_link_failed(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	static const struct xucp_op failure = { .done = await_last_messages };
	struct ucp_ep *ep = xucp_ep_of(worker, event->handle);
	bool peer_has_gone = event->status == -ESHUTDOWN || event->status == -EOWNERDEAD;
	struct xucp_request *req;

	if (!ep || ep->is_failing || ep->is_disconnected)
		return;
	if (!ep->error)
		log_failure(ep, event);
	/* With no handler to tell, the worker's next flush must not pass this over. */
	if (ep->unflushed & XUCP_RMA && !ep->on_error && event->status != -ESHUTDOWN)
		worker->access_error = event->status;
	xucp_ep_stop(ep, event->status);
	/* The peer's own connection is about to end too, and may still bring messages. */
	if (peer_has_gone && ep->other.handle && ep->other.handle != event->handle)
		return;
	ep->is_failing = true;
	req = xucp_request_own(worker, &failure);
	xucp_attach(req, ep, 0);
	xucp_defer(req, 0);
}

static void finished_sent(struct xucp_request *req, const struct xcomm_completion *event)
{
	req->ep->has_finished = true;
	if (req->ep->peer_has_finished)
		disconnect(req->ep);
	xucp_own_done(req, event);
}

static void say_finished(struct xucp_request *waiter, const struct xcomm_completion *event)
{
	static const struct xucp_op finished = {
		.issue = xucp_issue_control,
		.done = finished_sent,
		.backlog = XUCP_SENDS,
	};
	struct ucp_ep *ep = waiter->ep;
	struct xucp_request *req = xucp_request_own(ep->worker, &finished);

	req->on.handle = ep->own.handle;
	req->on.control.flags = XUCP_CONTROL_FINISHED |
				(ep->used & XUCP_TAG ? XUCP_CONTROL_MARKED : 0);
	xucp_attach(req, ep, XUCP_SENDING);
	xucp_post(req);
	xucp_own_done(waiter, event);
}

/*
 * A peer that is short of memory leaves the payloads of injected sends here, and its close would
 * refuse them. A marker of the greatest such size cannot pass them.
 */
static void finish_sending(struct ucp_ep *ep)
{
	static const struct xucp_op last_marker = {
		.issue = xucp_issue_tag_marker,
		.done = xucp_own_done,
		.backlog = XUCP_SENDS,
	};
	static const struct xucp_op sends_ended = { .done = say_finished };

	if (ep->is_finishing || ep->error)
		return;
	ep->is_finishing = true;
	if (!ep->own.handle) {
		disconnect(ep);
		return;
	}
	if (ep->used & XUCP_TAG) {
		struct xucp_request *marker = xucp_request_own(ep->worker, &last_marker);

		marker->buffer.length = ep->worker->context->inject_below - 1;
		xucp_attach(marker, ep, XUCP_SENDING);
		xucp_post(marker);
	}
	xucp_after(ep, XUCP_SENDING, &sends_ended);
}

void xucp_peer_finished(struct ucp_ep *ep)
{
	ep->peer_has_finished = true;
	if (ep->has_finished) {
		disconnect(ep);
	} else if (!ep->is_created && !ep->is_held && STAILQ_EMPTY(&ep->stream.chunks)) {
		ep->is_closed = true;
		finish_sending(ep);
	}
}

static void close_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	struct ucp_ep *ep = req->ep;
	int err = req->on.flags ? 0 : event->status ?: ep->error;
	ucs_status_t status = err == -ESHUTDOWN ? UCS_OK : xucp_ep_status(ep, err);

	xucp_detach(req);
	xucp_complete(req, XUCP_SEND_CALLBACK, status);
}

static const struct xucp_op closing = { .name = "close", .done = close_done };

static void complete_after(struct xucp_request *req, uint16_t awaited)
{
	static const struct xucp_op waiter = { .done = xucp_part_done };

	req->op = &closing;
	xucp_add_part(req, xucp_after(req->ep, awaited, &waiter));
}

static void close_flushed(struct xucp_request *req, const struct xcomm_completion *event)
{
	struct ucp_ep *ep = req->ep;
	struct xucp_request *send;

	if (ep->by_address) {
		finish_sending(ep);
		complete_after(req, XUCP_PUSHING);
		return;
	}
	/* The peer has seen them all, so this ends only those that no receive has matched. */
	TAILQ_FOREACH(send, &ep->requests, ep_entry)
		if (send->op->channel == XUCP_TAG)
			xucp_cancel(send);
	disconnect(ep);
	complete_after(req, UNDER_WAY | XUCP_CLOSING);
}

static const struct xucp_op flushing = { .name = "close", .done = close_flushed };

/* The caller has a reference. */
static ucs_status_ptr_t close_ep(struct ucp_ep *ep, bool by_force, const ucp_request_param_t *param)
{
	bool is_idle = !(ep->unflushed | ep->flushing) && ep->by_address;
	bool ends_now = by_force || ep->error;
	int err = by_force || ep->error == -ESHUTDOWN ? 0 : ep->error;
	struct xucp_request *req;

	ep->is_closed = true;
	xucp_stream_end(ep, -ECANCELED);
	if (ends_now) {
		xucp_ep_stop(ep, -ECANCELED);
		disconnect(ep);
	} else if (is_idle) {
		finish_sending(ep);
	}
	if ((ends_now || is_idle) && !xucp_ep_has(ep, ends_now ? UNDER_WAY : XUCP_PUSHING) &&
	    !(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL))
		return UCS_STATUS_PTR(xucp_ep_status(ep, err));

	req = xucp_must(xucp_request_new(ep->worker, &flushing, param));
	req->on.flags = by_force;
	xucp_attach(req, ep, 0);
	if (ends_now) {
		complete_after(req, UNDER_WAY);
		return req + 1;
	}
	xucp_flush_ep(ep, req);
	if (!req->nr_parts)
		close_flushed(req, NULL);
	return req + 1;
}

ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
	bool by_force = xucp_param_flags(param) & UCP_EP_CLOSE_FLAG_FORCE;
	ucs_status_ptr_t result;

	xucp_guard(ep->worker);
	if (by_force && ep->is_created && !ep->handles_errors)
		return UCS_STATUS_PTR(xucp_invalid("to force it needs UCP_ERR_HANDLING_MODE_PEER"));
	if (ep->is_closed)
		return UCS_STATUS_PTR(xucp_refuse(UCS_ERR_NOT_CONNECTED, "it has been closed"));
	ep->is_held = false;
	result = close_ep(ep, by_force, param);
	xucp_ep_put(ep);
	return result;
}
