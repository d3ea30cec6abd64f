// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Whoever needs progress runs the engine. A wake-up (a kick) goes to the first
 * of these that applies:
 *
 *   - nobody, while a thread is busy polling: it will be back, and if it is
 *     not, the busy-poll timer kicks;
 *   - the threads in xcomm_wait(), which pass it on if they leave without a turn;
 *   - the background (background.c), which also steps in if those threads do not run.
 *
 * Whoever runs a turn without busy polling arms the interrupts before resting.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "api/api.h"
#include "compat/timer.h"

/* Running the callbacks that are due: by one thread at a time, in order, without the lock. */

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

	if (!silent && !callbacks_has_room(worker))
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

	if (worker->ops.batch_done)
		worker->ops.batch_done(worker->priv);
	if (tally.any)
		xcomm_wake(worker);
	return tally;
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

/* Run the callbacks that are due, or leave them to a thread that is at it. */
static void deliver_and_unlock(struct xcomm_worker *worker)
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

/* Busy polling ends one to two of these after the last poll, or of the tick if that is longer. */
#define BUSY_POLL_NS NSEC_PER_MSEC
/* How long a woken waiter may fail to get a CPU, as in a throttled cgroup. */
#define BACKSTOP_JIFFIES msecs_to_jiffies(20)
/* Turns in one hold of the lock, before callbacks and other threads get theirs. */
#define TURNS_PER_RUN 4
/* The same for a thread that spins, whose turns find nothing. */
#define TURNS_PER_SPIN 32

static struct workqueue_struct *user_wq;
static struct workqueue_struct *reclaim_wq;

static void engine_kick(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;

	/*
	 * A full barrier on both sides: the turn that clears the flag sees the reason
	 * for it, and a busy poll that ends or a waiter that sleeps or leaves sees the flag.
	 */
	xchg(&engine->kicked, true);
	if (READ_ONCE(engine->busy_poll))
		return;
	if (!atomic_read(&engine->nr_waiting)) {
		xcomm_background_wake(worker);
		return;
	}

	wake_up(&engine->waiters);
	if (!timer_pending(&engine->backstop))
		mod_timer(&engine->backstop, jiffies + BACKSTOP_JIFFIES);
}

static void engine_backstop_expired(struct timer_list *timer)
{
	struct xcomm_worker *worker = container_of(timer, struct xcomm_worker, engine.backstop);

	if (READ_ONCE(worker->engine.kicked) && !READ_ONCE(worker->engine.busy_poll))
		xcomm_background_wake(worker);
}

static void engine_kick_from_loop(struct xcomm_loop *loop, bool urgent)
{
	struct xcomm_worker *worker = container_of(loop, struct xcomm_worker, loop);

	if (urgent)
		queue_work(worker->engine.background.wq, &worker->engine.urgent_work);
	else
		engine_kick(worker);
}

static bool engine_needs_progress(const struct xcomm_worker *worker)
{
	return READ_ONCE(worker->nr_need_progress);
}

/*
 * A timer of its own interrupts a polling thread 1000 times a second. So while nothing would
 * gain from a prompt end of busy polling, the timer may wait for the scheduler's tick.
 */
static void engine_start_busy_poll_timer(struct xcomm_worker *worker)
{
	bool deferrable = !engine_needs_progress(worker);

	WRITE_ONCE(worker->engine.deferrable, deferrable);
	hrtimer_start_range_ns(&worker->engine.busy_poll_timer, BUSY_POLL_NS,
			       deferrable ? TICK_NSEC : 0, HRTIMER_MODE_REL);
}

/* Whether all further work will be noticed without another turn. */
static bool engine_can_rest(struct xcomm_worker *worker)
{
	if (!READ_ONCE(worker->engine.busy_poll))
		return xcomm_loop_arm(&worker->loop);
	if (engine_needs_progress(worker) && READ_ONCE(worker->engine.deferrable))
		engine_start_busy_poll_timer(worker);
	return true;
}

void xcomm_engine_leave(struct xcomm_worker *worker, u32 flags)
{
	if (!(flags & XCOMM_MORE)) {
		xcomm_xmit(worker);
		if (!engine_can_rest(worker) || !list_empty(&worker->done))
			engine_kick(worker);
	}
	xcomm_engine_unlock(worker);
}

static bool engine_turn(struct xcomm_worker *worker)
{
	bool progress;

	xcomm_xmit(worker);
	progress = xcomm_loop_turn(&worker->loop);
	xcomm_xmit(worker);
	return progress;
}

/* Leaves the worker kicked if there is more to do. */
static void engine_run(struct xcomm_worker *worker)
{
	unsigned int turns = TURNS_PER_RUN;

	/* Pairs with engine_kick(): a wake-up that this turn misses sets the flag again. */
	smp_store_mb(worker->engine.kicked, false);
	while (engine_turn(worker) || !engine_can_rest(worker)) {
		if (!--turns) {
			engine_kick(worker);
			break;
		}
	}
}

static u64 engine_run_in_background(struct xcomm_worker *worker)
{
	u64 start, spent;

	xcomm_engine_lock(worker);
	start = ktime_get_ns();
	engine_run(worker);
	spent = ktime_get_ns() - start;
	deliver_and_unlock(worker);
	return spent;
}

/* Runs no callback, so it can never be stuck in one. */
static void engine_urgent_work(struct work_struct *work)
{
	struct xcomm_worker *worker = container_of(work, struct xcomm_worker, engine.urgent_work);
	struct xcomm_mm_guard guard;

	xcomm_mm_ctx_enter(&worker->ctx->mm_ctx, &guard);
	xcomm_engine_lock(worker);
	engine_run(worker);
	engine_kick(worker);
	xcomm_engine_unlock(worker);
	xcomm_mm_ctx_leave(&worker->ctx->mm_ctx, &guard);
}

void xcomm_stop_polling(struct xcomm_worker *worker)
{
	if (!READ_ONCE(worker->engine.busy_poll))
		return;
	WRITE_ONCE(worker->engine.busy_poll, false);
	engine_kick(worker);
}
EXPORT_SYMBOL_XCOMM(xcomm_stop_polling);

static enum hrtimer_restart engine_busy_poll_expired(struct hrtimer *timer)
{
	struct xcomm_worker *worker =
		container_of(timer, struct xcomm_worker, engine.busy_poll_timer);
	struct xcomm_engine *engine = &worker->engine;
	bool polling = READ_ONCE(engine->polling);

	/* Started anew, not forwarded: a new busy poll may be starting the timer too. */
	if ((polling || READ_ONCE(engine->renewed)) && READ_ONCE(engine->busy_poll)) {
		WRITE_ONCE(engine->renewed, polling);
		engine_start_busy_poll_timer(worker);
	} else {
		xcomm_stop_polling(worker);
	}
	return HRTIMER_NORESTART;
}

static void engine_renew_busy_poll(struct xcomm_worker *worker)
{
	struct xcomm_engine *engine = &worker->engine;

	if (READ_ONCE(engine->busy_poll)) {
		WRITE_ONCE(engine->renewed, true);
	} else if (!worker->shut_down) {
		WRITE_ONCE(engine->busy_poll, true);
		engine_start_busy_poll_timer(worker);
	}
}

/* Up to @turns, until one finds work. */
static void engine_poll_turns(struct xcomm_worker *worker, unsigned int turns)
{
	bool progress, give_way;

	xcomm_engine_lock(worker);
	engine_renew_busy_poll(worker);
	WRITE_ONCE(worker->engine.polling, true);
	do
		progress = engine_turn(worker) || !list_empty(&worker->done);
	while (!progress && --turns && !need_resched());
	WRITE_ONCE(worker->engine.polling, false);
	if (!engine_can_rest(worker))
		engine_kick(worker);
	give_way = xcomm_should_give_way(&worker->engine.poll_yield, progress);
	deliver_and_unlock(worker);
	/*
	 * This thread must not sleep, and cond_resched() does nothing before its time slice ends.
	 * This is what sched_yield() would do for it, but xcomm_spin() does not return to user
	 * space.
	 */
	if (give_way)
		yield();
}

void xcomm_poll(struct xcomm_worker *worker)
{
	engine_poll_turns(worker, 1);
}
EXPORT_SYMBOL_XCOMM(xcomm_poll);

int xcomm_spin(struct xcomm_worker *worker, bool (*ready)(void *arg), void *arg, ktime_t timeout)
{
	ktime_t deadline = 0;

	for (;;) {
		engine_poll_turns(worker, TURNS_PER_SPIN);
		if (ready(arg))
			return 0;
		if (signal_pending(current))
			return -EINTR;
		/* A spin may never reach user space, which tracers would wait for. */
		cond_resched_tasks_rcu_qs();
		if (timeout == KTIME_MAX)
			continue;
		if (timeout <= 0)
			return -ETIMEDOUT;
		/* Only now, since a prompt answer needs no clock. */
		if (!deadline)
			deadline = ktime_add_safe(ktime_get(), timeout);
		else if (ktime_after(ktime_get(), deadline))
			return -ETIMEDOUT;
	}
}
EXPORT_SYMBOL_XCOMM(xcomm_spin);

void xcomm_submit(struct xcomm_worker *worker)
{
	xcomm_engine_lock(worker);
	xcomm_xmit(worker);
	if (!engine_can_rest(worker))
		engine_kick(worker);
	deliver_and_unlock(worker);
}
EXPORT_SYMBOL_XCOMM(xcomm_submit);

static int engine_sleep_until(struct xcomm_engine *engine, bool (*ready)(void *arg), void *arg,
			      ktime_t deadline)
{
	DEFINE_WAIT(wait);

	if (signal_pending(current))
		return -EINTR;
	if (deadline != KTIME_MAX && !ktime_before(ktime_get(), deadline))
		return -ETIMEDOUT;

	prepare_to_wait(&engine->waiters, &wait, TASK_INTERRUPTIBLE);
	if (!ready(arg) && (!READ_ONCE(engine->kicked) || READ_ONCE(engine->busy_poll)))
		schedule_hrtimeout_range(deadline == KTIME_MAX ? NULL : &deadline,
					 current->timer_slack_ns, HRTIMER_MODE_ABS);
	finish_wait(&engine->waiters, &wait);
	cond_resched();
	return 0;
}

int xcomm_wait(struct xcomm_worker *worker, bool (*ready)(void *arg), void *arg, ktime_t timeout)
{
	ktime_t deadline = timeout == KTIME_MAX ? KTIME_MAX : ktime_add_safe(ktime_get(), timeout);
	struct xcomm_engine *engine = &worker->engine;
	int err = 0;

	atomic_inc(&engine->nr_waiting);
	xcomm_stop_polling(worker);
	do {
		xcomm_engine_lock(worker);
		engine_run(worker);
		deliver_and_unlock(worker);
	} while (!ready(arg) && !(err = engine_sleep_until(engine, ready, arg, deadline)));

	atomic_dec(&engine->nr_waiting);
	/* Pairs with engine_kick(), which either sees this thread gone or is seen by it. */
	smp_mb__after_atomic();
	if (READ_ONCE(engine->kicked))
		engine_kick(worker);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_wait);

void xcomm_wake(struct xcomm_worker *worker)
{
	if (wq_has_sleeper(&worker->engine.waiters))
		wake_up(&worker->engine.waiters);
}
EXPORT_SYMBOL_XCOMM(xcomm_wake);

void xcomm_engine_init(struct xcomm_worker *worker)
{
	/* Reclaim may wait for a filesystem's engine, but never for a program's. */
	static struct lock_class_key reclaim_key;
	struct xcomm_engine *engine = &worker->engine;
	bool user = xcomm_context_is_user(worker->ctx);

	xcomm_loop_init(&worker->loop, &worker->ctx->domain, engine_kick_from_loop);
	if (!user)
		lockdep_set_class(&worker->loop.lock, &reclaim_key);

	xcomm_background_init(worker, user ? user_wq : reclaim_wq, engine_run_in_background);
	INIT_WORK(&engine->urgent_work, engine_urgent_work);
	init_waitqueue_head(&engine->waiters);
	init_waitqueue_head(&engine->drainers);
	timer_setup(&engine->backstop, engine_backstop_expired, 0);
	hrtimer_setup(&engine->busy_poll_timer, engine_busy_poll_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL);
}

/* Each may start the ones after it. */
void xcomm_engine_stop(struct xcomm_worker *worker)
{
	hrtimer_cancel(&worker->engine.busy_poll_timer);
	timer_delete_sync(&worker->engine.backstop);
	cancel_work_sync(&worker->engine.urgent_work);
	xcomm_background_stop(worker);
}

int xcomm_engines_init(void)
{
	user_wq = alloc_workqueue("xcomm", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!user_wq)
		return -ENOMEM;

	reclaim_wq = alloc_workqueue("xcomm_reclaim", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	if (!reclaim_wq) {
		destroy_workqueue(user_wq);
		return -ENOMEM;
	}
	return 0;
}

void xcomm_engines_exit(void)
{
	destroy_workqueue(reclaim_wq);
	destroy_workqueue(user_wq);
}
