// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Handing xcomm's completions to their requests, and its events to what they concern. */
#include <endian.h>

#include "request.h"

static void take_control(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	const struct xcomm_am *record = xcomm_am_of(worker->xcomm, event);
	struct ucp_ep *ep = xucp_ep_of(worker, event->handle);
	struct xucp_control control = {};

	memcpy(&control, record->data, MIN(record->header_length, sizeof(control)));
	xucp_am_discard(worker, record->msg, XCOMM_MORE);
	if (control.flags & XUCP_CONTROL_MARKED)
		xucp_take_marker(worker, event->source);
	if (ep && control.flags & XUCP_CONTROL_ANSWER)
		xucp_am_answered(ep, le32toh(control.cookie), control.status);
	if (ep && control.flags & XUCP_CONTROL_FINISHED)
		xucp_peer_finished(ep);
}

/* Its call has long returned. If its endpoint has failed too, that is reported by itself. */
static void log_quiet_failure(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	struct xcomm_info info = { .size = sizeof(info) };

	if (event->kind != XCOMM_KIND_DISCARD && event->status != -ESHUTDOWN &&
	    event->status != -ECANCELED && !xcomm_query(worker->xcomm, event->handle, &info) &&
	    !info.status)
		xucp_report("finish an operation that had completed at once", event->status);
}

/* By value, since the queue may move. */
static __attribute_noinline__ void handle_event(struct ucp_worker *worker,
						struct xcomm_completion event)
{
	switch (event.kind) {
	case XCOMM_KIND_AM:
		take_control(worker, &event);
		break;
	case XCOMM_KIND_REQUEST:
		xucp_listener_asked(worker, &event);
		break;
	case XCOMM_KIND_CONNECTED:
		xucp_link_up(worker, &event);
		break;
	case XCOMM_KIND_ERROR:
		xucp_link_failed(worker, &event);
		break;
	default:
		log_quiet_failure(worker, &event);
	}
}

static __attribute_noinline__ void finish_request(struct xucp_request *req,
						  const struct xcomm_completion *queued)
{
	struct xcomm_completion event = *queued;

	req->op->done(req, &event);
}

static __always_inline void handle_next(struct ucp_worker *worker)
{
	const struct xcomm_completion *event = worker->next_event++;
	struct xucp_request *req = (struct xucp_request *)(uintptr_t)event->user_data;

	if (likely(req && req->op == &xucp_flat_recv))
		xucp_flat_recv_done(req, event);
	else if (req && req->op->is_brief)
		req->op->done(req, event);
	else if (req)
		finish_request(req, event);
	else if (event->kind == XCOMM_KIND_AM && event->tag == XUCP_AM_PROGRAM)
		xucp_am_arrived(worker, event);
	else if (event->kind == XCOMM_KIND_AM && event->tag == XUCP_AM_STREAM)
		xucp_stream_arrived(worker, event);
	else
		handle_event(worker, *event);
}

static int poll_once(struct xcomm_worker *worker, struct xcomm_completion *events, unsigned int max,
		     int64_t timeout_ns)
{
	return xcomm_poll(worker, events, max);
}

/* Callbacks could go on adding to the queue for ever. */
#define MOST_EVENTS 1024

static __always_inline unsigned int make_progress(struct ucp_worker *worker)
{
	unsigned int count = 0;

	if (unlikely(!SLIST_EMPTY(&worker->idle_streams)))
		xucp_streams_fetch_idle(worker);
	if (likely(worker->next_event == worker->last_event)) {
		int polled = xcomm_poll(worker->xcomm, worker->events, XUCP_BATCH);

		if (polled > 0) {
			worker->next_event = worker->events;
			worker->last_event = worker->events + polled;
		}
	} else {
		xucp_events_gather(worker, poll_once, 0);
	}
	for (; worker->next_event != worker->last_event && count < MOST_EVENTS; count++)
		handle_next(worker);
	return unlikely(worker->nr_backlogged) ? count + xucp_backlogs_resume(worker) : count;
}

static __attribute_noinline__ unsigned int make_progress_locked(struct ucp_worker *worker)
{
	xucp_guard(worker);

	return make_progress(worker);
}

unsigned int ucp_worker_progress(ucp_worker_h worker)
{
	return unlikely(worker->is_shared) ? make_progress_locked(worker) : make_progress(worker);
}
