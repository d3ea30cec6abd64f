// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sleeping. The program's descriptor is an epoll of xcomm's and of an eventfd for signals. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "request.h"

static int issue_arrival(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	return xcomm_tag_probe(req->worker->xcomm, XCOMM_ANY_SOURCE, 0, 0, user_data,
			       XCOMM_WAIT | XCOMM_NEW_ONLY);
}

/* It has counted as progress, so the program will probe before it sleeps. */
static void arrival_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	xucp_post(req);
}

static int add_to_epoll(struct ucp_worker *worker, int fd, const ucp_worker_params_t *params)
{
	bool by_edge = FIELD_OR(params, UCP_WORKER_PARAM_FIELD_EVENTS, events, 0) & UCP_WAKEUP_EDGE;
	struct epoll_event event = {
		.events = EPOLLIN | (by_edge ? EPOLLET : 0),
		.data.ptr = FIELD_OR(params, UCP_WORKER_PARAM_FIELD_USER_DATA, user_data, NULL),
	};

	return epoll_ctl(worker->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

/* xucp_wakeup_close() also undoes a failure. */
ucs_status_t xucp_wakeup_open(struct ucp_worker *worker, const ucp_worker_params_t *params)
{
	static const struct xucp_op arrival = { .issue = issue_arrival, .done = arrival_done };

	if (!(worker->context->features & UCP_FEATURE_WAKEUP))
		return UCS_OK;
	worker->owns_epoll = !(params->field_mask & UCP_WORKER_PARAM_FIELD_EVENT_FD);
	worker->epoll_fd = worker->owns_epoll ? epoll_create1(EPOLL_CLOEXEC) : params->event_fd;
	worker->signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->epoll_fd < 0 || worker->signal_fd < 0 ||
	    add_to_epoll(worker, worker->signal_fd, params) ||
	    add_to_epoll(worker, xcomm_worker_fd(worker->xcomm), params))
		return xucp_refuse(UCS_ERR_IO_ERROR, "cannot set up the event descriptor: %m");
	if (worker->context->features & UCP_FEATURE_TAG)
		xucp_post(xucp_request_own(worker, &arrival));
	return UCS_OK;
}

/* Closing a descriptor also takes it out of the program's epoll. */
void xucp_wakeup_close(struct ucp_worker *worker)
{
	if (worker->owns_epoll && worker->epoll_fd >= 0)
		close(worker->epoll_fd);
	if (worker->signal_fd >= 0)
		close(worker->signal_fd);
}

#define NO_WAKEUP "the context lacks UCP_FEATURE_WAKEUP"

ucs_status_t ucp_worker_get_efd(ucp_worker_h worker, int *fd)
{
	if (worker->signal_fd < 0)
		return xucp_invalid(NO_WAKEUP);
	if (!worker->owns_epoll)
		return xucp_refuse(UCS_ERR_UNSUPPORTED, "the worker has the program's descriptor");
	*fd = worker->epoll_fd;
	return UCS_OK;
}

ucs_status_t ucp_worker_signal(ucp_worker_h worker)
{
	if (worker->signal_fd < 0)
		return xucp_invalid(NO_WAKEUP);
	return eventfd_write(worker->signal_fd, 1) && errno != EAGAIN ? UCS_ERR_IO_ERROR : UCS_OK;
}

/* A wait of no time, unlike a poll, turns xcomm's interrupts on. No event ends a backlog. */
ucs_status_t ucp_worker_arm(ucp_worker_h worker)
{
	eventfd_t signals = 0;

	xucp_guard(worker);
	if (worker->signal_fd < 0)
		return xucp_invalid(NO_WAKEUP);
	eventfd_read(worker->signal_fd, &signals);
	if (signals % XUCP_OWN_SIGNAL || worker->next_event != worker->last_event ||
	    worker->nr_backlogged || !SLIST_EMPTY(&worker->idle_streams) ||
	    xucp_events_gather(worker, xcomm_wait, 0))
		return UCS_ERR_BUSY;
	worker->is_armed = true;
	return UCS_OK;
}

ucs_status_t ucp_worker_wait(ucp_worker_h worker)
{
	struct pollfd fds[] = { { .fd = worker->signal_fd, .events = POLLIN },
				{ .fd = xcomm_worker_fd(worker->xcomm), .events = POLLIN } };
	ucs_status_t status = ucp_worker_arm(worker);

	if (status)
		return status == UCS_ERR_BUSY ? UCS_OK : status;
	return TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) < 0 ? UCS_ERR_IO_ERROR : UCS_OK;
}

/* A put makes no event at its target. The caller looks again, as it must after any return. */
void ucp_worker_wait_mem(ucp_worker_h worker, void *address)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
}
