// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running the callbacks that are due: by one thread at a time, in order, without the lock. */
#include <linux/slab.h>

#include "api/engine.h"
#include "core/op.h"
#include "proto/trace.h"

/* Changed under the engine lock, except that the thread that delivers may go from BUSY to IDLE. */
enum delivery {
	IDLE,
	BUSY,
	AGAIN, /* another thread has added completions, or made room, since it looked */
};

struct tally {
	unsigned int requests;
	unsigned int events;
	bool any;
};

static bool callbacks_has_room(struct xcomm_worker *worker)
{
	return READ_ONCE(worker->shut_down) || !worker->ops.has_room ||
	       worker->ops.has_room(worker->priv);
}

static bool callback_for_event(struct xcomm_worker *worker, struct xcomm_event *event,
			       struct tally *tally)
{
	if (!callbacks_has_room(worker))
		return false;
	tally->events += xcomm_event_is_counted(event);

	list_del(&event->note.link);
	if (worker->ops.event && !READ_ONCE(worker->shut_down))
		worker->ops.event(worker->priv, &event->completion);
	kfree(event);
	return true;
}

static bool callback_for_request(struct xcomm_worker *worker, struct xcomm_op *op)
{
	struct xcomm_req *req = xcomm_op_req(op);
	bool silent = (req->flags & XCOMM_QUIET) && !req->completion.status;

	if (!silent && !callbacks_has_room(worker))
		return false;

	if (req->completion.status)
		trace_xcomm_request_failed(worker, &req->completion);
	list_del(&op->note.link);
	req->done(req);
	return true;
}

/* Leaves on the list what the consumer had no room for. */
static struct tally callbacks_run_list(struct xcomm_worker *worker, struct list_head *notes)
{
	struct xcomm_note *note, *next;
	struct tally tally = {};

	list_for_each_entry_safe(note, next, notes, link) {
		if (note->is_event) {
			if (!callback_for_event(
				    worker, container_of(note, struct xcomm_event, note), &tally))
				break;
		} else {
			if (!callback_for_request(worker,
						  container_of(note, struct xcomm_op, note)))
				break;
			tally.requests++;
		}
		tally.any = true;
		if (need_resched())
			cond_resched();
	}

	if (worker->ops.batch_done)
		worker->ops.batch_done(worker->priv);
	if (tally.any)
		xcomm_wake(worker);
	return tally;
}

/* Returns with the lock only if there is more to do, which a small message does not leave. */
static bool callbacks_run_batch(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;
	struct tally tally;
	LIST_HEAD(notes);

	atomic_set(&engine->delivery, BUSY);
	list_splice_init(&worker->done, &notes);
	xcomm_engine_unlock(worker);

	tally = callbacks_run_list(worker, &notes);
	WRITE_ONCE(engine->requests_ended, engine->requests_ended + tally.requests);
	if (list_empty(&notes) && !tally.events && !READ_ONCE(worker->shut_down) &&
	    atomic_cmpxchg_release(&engine->delivery, BUSY, IDLE) == BUSY)
		return false;

	xcomm_engine_lock(worker);
	list_splice(&notes, &worker->done);
	xcomm_events_uncount(worker, tally.events);
	return true;
}

/* A thread that finds another at it leaves its part to that one. */
static bool callbacks_take_over(struct xcomm_engine *engine)
{
	/* Pairs with the release in callbacks_run_batch(), so that callbacks follow each other. */
	return atomic_read_acquire(&engine->delivery) == IDLE ||
	       atomic_xchg(&engine->delivery, AGAIN) == IDLE;
}

void xcomm_deliver_and_unlock(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;

	xcomm_assert_engine(worker);

	if (!callbacks_take_over(engine))
		goto unlock;
	while (!list_empty(&worker->done)) {
		if (!callbacks_run_batch(worker))
			return;
		if (atomic_read(&engine->delivery) != AGAIN)
			break;
	}
	atomic_set(&engine->delivery, IDLE);

	/* Final, since a worker that has shut down takes no request and posts no event. */
	if (worker->shut_down && xcomm_worker_nr_requests(worker) == worker->nr_lasting &&
	    list_empty(&worker->done)) {
		WRITE_ONCE(engine->quiet, true);
		WRITE_ONCE(engine->drained, !worker->nr_lasting);
		wake_up(&engine->drainers);
	}
unlock:
	xcomm_engine_unlock(worker);
}
