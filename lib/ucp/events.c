// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The worker's queue of completions. A call that needs one of them at once leaves the others here
 * for ucp_worker_progress(), which so handles all in order, even from within a callback.
 */
#include <sys/eventfd.h>

#include "request.h"

static size_t nr_events(const struct ucp_worker *worker)
{
	return worker->last_event - worker->next_event;
}

/* Leaves room for a batch. */
static __attribute_noinline__ void move_events(struct ucp_worker *worker)
{
	size_t count = nr_events(worker), size = worker->end_of_events - worker->events;

	memmove(worker->events, worker->next_event, count * sizeof(*worker->events));
	if (size < 2 * count + XUCP_BATCH) {
		size = 2 * size + XUCP_BATCH;
		worker->events =
			xucp_must(reallocarray(worker->events, size, sizeof(*worker->events)));
	}
	worker->next_event = worker->events;
	worker->last_event = worker->events + count;
	worker->end_of_events = worker->events + size;
}

static void make_room(struct ucp_worker *worker, ptrdiff_t count)
{
	if (unlikely(worker->end_of_events - worker->last_event < count))
		move_events(worker);
}

/* xcomm's descriptor knows nothing of this queue. */
static void wake_if_armed(struct ucp_worker *worker)
{
	if (!worker->is_armed || !nr_events(worker))
		return;
	worker->is_armed = false;
	eventfd_write(worker->signal_fd, XUCP_OWN_SIGNAL);
}

/* @collect is like xcomm_wait(), and this returns its result. */
int xucp_events_gather(struct ucp_worker *worker,
		       int (*collect)(struct xcomm_worker *, struct xcomm_completion *,
				      unsigned int, int64_t),
		       int64_t timeout_ns)
{
	int count;

	make_room(worker, XUCP_BATCH);
	count = collect(worker->xcomm, worker->last_event, XUCP_BATCH, timeout_ns);
	worker->last_event += MAX(count, 0);
	return count;
}

/* Waits for some completion, and leaves it for progress. */
void xucp_events_keep(struct ucp_worker *worker)
{
	xucp_events_gather(worker, xcomm_wait, -1);
	wake_if_armed(worker);
}

/* Looks at all that xcomm has by now. */
bool xucp_events_include(struct ucp_worker *worker, enum xcomm_kind kind)
{
	xcomm_submit(worker->xcomm);
	while (xucp_events_gather(worker, xcomm_wait, 0) > 0)
		;
	for (const struct xcomm_completion *at = worker->next_event; at < worker->last_event; at++)
		if (at->kind == kind)
			return true;
	return false;
}

static bool take_from(struct ucp_worker *worker, size_t first, const void *owner,
		      struct xcomm_completion *event)
{
	for (struct xcomm_completion *at = worker->next_event + first; at < worker->last_event;
	     at++) {
		if (at->user_data != (uintptr_t)owner)
			continue;
		*event = *at;
		memmove(at, at + 1, (--worker->last_event - at) * sizeof(*at));
		return true;
	}
	return false;
}

/*
 * Takes the completion whose user data is @owner, if there is one. With @wait, its operation
 * has only just been posted, and this fails only if xcomm's worker does.
 */
bool xucp_events_take(struct ucp_worker *worker, const void *owner, bool wait,
		      struct xcomm_completion *event)
{
	bool found = !wait && take_from(worker, 0, owner, event);

	while (!found) {
		size_t seen = nr_events(worker);
		int count = xucp_events_gather(worker, xcomm_spin, wait ? -1 : 0);

		if (count > 0)
			found = take_from(worker, seen, owner, event);
		else if (!wait || (count && count != -EINTR && count != -EAGAIN))
			break;
	}
	wake_if_armed(worker);
	return found;
}

/* Has the request end in ucp_worker_progress(), as if xcomm had completed it. */
void xucp_defer(struct xucp_request *req, int err)
{
	struct ucp_worker *worker = req->worker;

	make_room(worker, 1);
	*worker->last_event++ =
		(struct xcomm_completion){ .user_data = (uintptr_t)req, .status = err };
	wake_if_armed(worker);
}
