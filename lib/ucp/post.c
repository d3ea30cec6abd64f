// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Getting requests to xcomm in order, and keeping track of each endpoint's. */
#include "request.h"

/*
 * xcomm's fence orders only accesses. So the first message after one waits here until they have
 * taken effect, which takes a round trip and nothing of the peer's program.
 */
static int honor_fence(struct ucp_ep *ep)
{
	struct xcomm_completion flushed;
	int err = -EAGAIN;

	/* The server's program has to accept first, and may be this very thread. */
	if (ep->is_up || ep->by_address)
		err = xcomm_flush(ep->worker->xcomm, ep->own.handle, (uintptr_t)ep, 0);
	if (err)
		return err;
	if (xucp_events_take(ep->worker, ep, true, &flushed))
		ep->access_error = ep->access_error ?: flushed.status;
	ep->is_fenced = false;
	xucp_ep_update_limits(ep);
	return 0;
}

static int issue_request(struct xucp_request *req)
{
	struct ucp_ep *ep = req->ep;
	int err = 0;

	if (req->flags & XUCP_SENDING) {
		err = ep->error;
		if (!err && ep->is_fenced && req->op->channel & ~XUCP_RMA)
			err = honor_fence(ep);
	}
	return err ?: req->op->issue(req, (uintptr_t)req, req->op->flags);
}

/* The request's done() will be called once, from ucp_worker_progress(). */
void xucp_post(struct xucp_request *req)
{
	struct ucp_worker *worker = req->worker;
	struct xucp_requests *backlog = &worker->backlogs[req->op->backlog];
	int err = TAILQ_EMPTY(backlog) ? issue_request(req) : -EAGAIN;

	if (err == -EAGAIN) {
		TAILQ_INSERT_TAIL(backlog, req, queue_entry);
		req->flags |= XUCP_BACKLOGGED;
		worker->nr_backlogged++;
	} else if (err) {
		xucp_defer(req, err);
	}
}

static void leave_backlog(struct xucp_request *req, int err)
{
	TAILQ_REMOVE(&req->worker->backlogs[req->op->backlog], req, queue_entry);
	req->flags &= ~XUCP_BACKLOGGED;
	req->worker->nr_backlogged--;
	if (err)
		xucp_defer(req, err);
}

/* Returns how many requests have moved on. */
unsigned int xucp_backlogs_resume(struct ucp_worker *worker)
{
	unsigned int count = 0;

	for (int i = 0; i < XUCP_NR_BACKLOGS; i++) {
		struct xucp_request *req;

		for (; (req = TAILQ_FIRST(&worker->backlogs[i])); count++) {
			int err = issue_request(req);

			if (err == -EAGAIN)
				break;
			leave_backlog(req, err);
		}
	}
	return count;
}

/* It still completes, and as usual if this comes too late. */
void xucp_cancel(struct xucp_request *req)
{
	struct ucp_worker *worker = req->worker;

	if (req->flags & XUCP_BACKLOGGED) {
		leave_backlog(req, -ECANCELED);
		return;
	}
	while (xcomm_cancel(worker->xcomm, (uintptr_t)req) == -EAGAIN)
		xucp_events_gather(worker, xcomm_spin, 0);
}

void xucp_attach(struct xucp_request *req, struct ucp_ep *ep, uint16_t flags)
{
	req->ep = ep;
	req->flags |= flags;
	ep->refs++;
	TAILQ_INSERT_TAIL(&ep->requests, req, ep_entry);
}

/* A waiter watches only the youngest of what it waits for, which is @from or before it. */
static void choose_blocker(struct xucp_request *waiter, struct xucp_request *from)
{
	while (from && !(from->flags & waiter->wait.flags))
		from = TAILQ_PREV(from, xucp_requests, ep_entry);
	waiter->wait.blocker = from;
	if (from) {
		from->flags |= XUCP_BLOCKING;
	} else {
		TAILQ_REMOVE(&waiter->ep->waiters, waiter, queue_entry);
		xucp_defer(waiter, 0);
	}
}

static __attribute_noinline__ void unblock_waiters(struct xucp_request *req)
{
	struct xucp_request *waiter, *next;

	for (waiter = TAILQ_FIRST(&req->ep->waiters); waiter; waiter = next) {
		next = TAILQ_NEXT(waiter, queue_entry);
		if (waiter->wait.blocker == req)
			choose_blocker(waiter, TAILQ_PREV(req, xucp_requests, ep_entry));
	}
}

/* The endpoint may be gone after this. */
void xucp_detach(struct xucp_request *req)
{
	struct ucp_ep *ep = req->ep;

	if (unlikely(req->flags & XUCP_BLOCKING))
		unblock_waiters(req);
	TAILQ_REMOVE(&ep->requests, req, ep_entry);
	xucp_ep_put(ep);
}

bool xucp_ep_has(const struct ucp_ep *ep, uint16_t flags)
{
	const struct xucp_request *req;

	TAILQ_FOREACH(req, &ep->requests, ep_entry)
		if (req->flags & flags)
			return true;
	return false;
}

/* Returns a request that is done once all have ended that have one of the @awaited flags now. */
struct xucp_request *xucp_after(struct ucp_ep *ep, uint16_t awaited, const struct xucp_op *op)
{
	struct xucp_request *waiter = xucp_request_own(ep->worker, op);

	waiter->wait.flags = awaited;
	xucp_attach(waiter, ep, 0);
	TAILQ_INSERT_TAIL(&ep->waiters, waiter, queue_entry);
	choose_blocker(waiter, waiter);
	return waiter;
}

/* For each of the program's sends and accesses that needs a request. */
int xucp_ep_prepare(struct ucp_ep *ep, enum xucp_channel channel)
{
	int err = ep->error ?: ep->own.handle ? 0 : xucp_pair_connect(ep);

	if (!err)
		xucp_ep_mark(ep, channel);
	return err;
}

/* Starts one of the program's sends or accesses. Returns what its call must. */
ucs_status_ptr_t xucp_send(struct ucp_ep *ep, struct xucp_request *req,
			   const ucp_request_param_t *param)
{
	const struct xucp_op *op = req->op;
	int err = xucp_ep_prepare(ep, op->channel);

	if (err)
		return xucp_request_abandon(req, xucp_ep_status(ep, err));
	req->ep = ep;
	if (op->injects && xucp_may_inject(ep, op->channel, req->buffer.length, param) &&
	    !op->issue(req, 0, XUCP_INJECTED))
		return xucp_request_abandon(req, UCS_OK);
	if (param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)
		return xucp_request_abandon(req, UCS_ERR_NO_RESOURCE);
	xucp_attach(req, ep, XUCP_SENDING | (op->pushes ? XUCP_PUSHING : 0));
	xucp_post(req);
	return req + 1;
}

/* Also for a get. */
void xucp_send_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	size_t received = req->op->reads || event->status ? 0 : req->buffer.length;
	ucs_status_t status = xucp_buffer_close(&req->buffer, received);

	if (event->status)
		status = xucp_ep_status(req->ep, event->status);
	xucp_detach(req);
	xucp_complete(req, XUCP_SEND_CALLBACK, status);
}

void xucp_own_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	if (req->ep)
		xucp_detach(req);
	xucp_request_put(req);
}

/* The parent's done() is called after the last part's, and gets the first failure. */
void xucp_add_part(struct xucp_request *parent, struct xucp_request *part)
{
	part->parent = parent;
	parent->nr_parts++;
}

void xucp_end_part(struct xucp_request *part, int err)
{
	struct xucp_request *parent = part->parent;

	xucp_own_done(part, NULL);
	parent->error = parent->error ?: err;
	if (!--parent->nr_parts)
		parent->op->done(parent, &(struct xcomm_completion){ .status = parent->error });
}

void xucp_part_done(struct xucp_request *part, const struct xcomm_completion *event)
{
	xucp_end_part(part, event->status);
}

int xucp_issue_control(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	return xcomm_am_send(req->worker->xcomm, req->on.handle, XUCP_AM_CONTROL, &req->on.control,
			     sizeof(req->on.control), NULL, 0, user_data, req->on.flags);
}

/* Receives the claimed message on.handle. */
int xucp_issue_claimed(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;

	if (xucp_buffer_is_iov(buffer))
		return xcomm_msg_recvv(req->worker->xcomm, req->on.handle, buffer->addr,
				       buffer->count, user_data, flags);
	return xcomm_msg_recv(req->worker->xcomm, req->on.handle, xucp_buffer_bytes(buffer),
			      buffer->length, user_data, flags);
}

/* Closes the buffer of a receive, and returns the status for the program. */
ucs_status_t xucp_received(struct xucp_request *req, const struct xcomm_completion *event)
{
	bool has_bytes = !event->status || event->status == -EMSGSIZE;
	ucs_status_t unpacked = xucp_buffer_close(&req->buffer, has_bytes ? event->length : 0);

	req->info = (ucp_tag_recv_info_t){ event->tag, event->length };
	return xucp_status(event->status) ?: unpacked;
}
