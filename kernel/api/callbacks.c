// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Running the callbacks that are due: by one thread at a time, and in order. That thread drops the
 * lock meanwhile, unless the consumer has set under_lock. For such a consumer the protocol also
 * runs the commonest callbacks where they fall due; see xcomm_may_call_back().
 */
#include <linux/slab.h>

#include "api/api.h"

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

static bool callback_for_event(struct xcomm_worker *worker, struct xcomm_event *event,
			       struct tally *tally)
{
	if (!xcomm_consumer_has_room(worker))
		return false;
	tally->events += xcomm_event_is_counted(event);

	list_del(&event->done_entry.link);
	if (worker->ops.event && !READ_ONCE(worker->shut_down))
		worker->ops.event(worker->priv, &event->completion);
	kfree(event);
	return true;
}

static bool callback_for_request(struct xcomm_worker *worker, struct xcomm_op *op)
{
	struct xcomm_req *req = xcomm_op_req(op);
	bool silent = (req->flags & XCOMM_QUIET) && !req->completion.status;

	if (!silent && !xcomm_consumer_has_room(worker))
		return false;

	if (req->completion.status)
		trace_xcomm_request_failed(worker, &req->completion);
	list_del(&op->done_entry.link);
	req->done(req);
	return true;
}

/* Leaves on the list what the consumer had no room for. */
static struct tally callbacks_run_list(struct xcomm_worker *worker, struct list_head *entries)
{
	struct xcomm_done_entry *done_entry, *next;
	struct tally tally = {};

	list_for_each_entry_safe(done_entry, next, entries, link) {
		if (done_entry->is_event) {
			if (!callback_for_event(worker,
						container_of(done_entry, struct xcomm_event,
							     done_entry),
						&tally))
				break;
		} else {
			if (!callback_for_request(worker, container_of(done_entry, struct xcomm_op,
								       done_entry)))
				break;
			tally.requests++;
		}
		tally.any = true;
		if (need_resched())
			cond_resched();
	}
	return tally;
}

static void callbacks_finish(struct xcomm_worker *worker, bool any)
{
	if (worker->ops.batch_done)
		worker->ops.batch_done(worker->priv);
	if (any)
		xcomm_wake(worker);
}

/* Drops the lock. Returns true, with the lock held again, if there is more to do. */
static bool callbacks_run_batch(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;
	struct tally tally;
	LIST_HEAD(entries);

	atomic_set(&engine->delivery, BUSY);
	list_splice_init(&worker->done, &entries);
	xcomm_engine_unlock(worker);

	tally = callbacks_run_list(worker, &entries);
	callbacks_finish(worker, tally.any);
	WRITE_ONCE(engine->requests_ended, engine->requests_ended + tally.requests);
	if (list_empty(&entries) && !tally.events && !READ_ONCE(worker->shut_down) &&
	    atomic_cmpxchg_release(&engine->delivery, BUSY, IDLE) == BUSY)
		return false;

	xcomm_engine_lock(worker);
	list_splice(&entries, &worker->done);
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

/* Returns false if it has left the lock dropped. */
static noinline bool callbacks_run_unlocked(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;

	if (!callbacks_take_over(engine)) {
		xcomm_engine_unlock(worker);
		return false;
	}
	while (!list_empty(&worker->done)) {
		if (!callbacks_run_batch(worker))
			return false;
		if (atomic_read(&engine->delivery) != AGAIN)
			break;
	}
	atomic_set(&engine->delivery, IDLE);
	return true;
}

static void callbacks_run_locked(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;
	bool any = engine->has_called_back;

	if (!list_empty(&worker->done)) {
		struct tally tally = callbacks_run_list(worker, &worker->done);

		WRITE_ONCE(engine->requests_ended, engine->requests_ended + tally.requests);
		if (tally.events)
			xcomm_events_uncount(worker, tally.events);
		any |= tally.any;
	}
	engine->has_called_back = false;
	callbacks_finish(worker, any);
}

void xcomm_deliver_and_unlock(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;

	xcomm_assert_engine(worker);

	if (!worker->ops.under_lock) {
		if (!callbacks_run_unlocked(worker))
			return;
	} else if (xcomm_callbacks_are_due(worker)) {
		callbacks_run_locked(worker);
	}

	/* Final, since a worker that has shut down takes no request and posts no event. */
	if (worker->shut_down && xcomm_worker_nr_requests(worker) == worker->nr_lasting &&
	    list_empty(&worker->done)) {
		WRITE_ONCE(engine->quiet, true);
		WRITE_ONCE(engine->drained, !worker->nr_lasting);
		wake_up(&engine->drainers);
	}
	xcomm_engine_release(worker);
}

void xcomm_wake(struct xcomm_worker *worker)
{
	if (wq_has_sleeper(&worker->engine.waiters))
		wake_up(&worker->engine.waiters);
}
EXPORT_SYMBOL_XCOMM(xcomm_wake);
