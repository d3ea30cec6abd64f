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

#include "api/api.h"
#include "compat/timer.h"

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
	if (worker->direct)
		WRITE_ONCE(worker->direct->shared->attention, true);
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
static inline bool engine_can_rest(struct xcomm_worker *worker)
{
	if (!READ_ONCE(worker->engine.busy_poll)) {
		if (worker->direct)
			xcomm_direct_rest(worker);
		return xcomm_loop_arm(&worker->loop);
	}
	if (worker->direct)
		xcomm_direct_go_on(worker);
	if (engine_needs_progress(worker) && READ_ONCE(worker->engine.deferrable))
		engine_start_busy_poll_timer(worker);
	return true;
}

void xcomm_engine_push(struct xcomm_worker *worker)
{
	xcomm_xmit(worker);
	if (!engine_can_rest(worker) || xcomm_callbacks_are_due(worker))
		engine_kick(worker);
}

void xcomm_batch_begin(struct xcomm_worker *worker)
{
	xcomm_engine_acquire(worker);
	WRITE_ONCE(worker->engine.batcher, current);
}
EXPORT_SYMBOL_XCOMM(xcomm_batch_begin);

void xcomm_batch_end(struct xcomm_worker *worker)
{
	WRITE_ONCE(worker->engine.batcher, NULL);
	/* The task may now wait long for a page, while another sleeps on what has completed. */
	if (worker->engine.has_called_back)
		xcomm_deliver_and_unlock(worker);
	else
		xcomm_engine_release(worker);
}
EXPORT_SYMBOL_XCOMM(xcomm_batch_end);

/* Takes the lock, or takes it over from the caller's batch. */
static __always_inline void engine_take(struct xcomm_worker *worker)
{
	xcomm_engine_lock(worker);
	WRITE_ONCE(worker->engine.batcher, NULL);
}

static __always_inline bool engine_turn(struct xcomm_worker *worker)
{
	bool progress;

	xcomm_burst_end(&worker->engine.burst);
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
			/* The library must hear of this run, as of one that has finished. */
			if (worker->direct)
				engine_can_rest(worker);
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
	xcomm_deliver_and_unlock(worker);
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
	if (!READ_ONCE(worker->engine.busy_poll) && !READ_ONCE(worker->engine.burst.held_until))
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
	bool has_polled = READ_ONCE(engine->renewed);

	if (worker->direct && xchg(&worker->direct->shared->heartbeat, 0))
		has_polled = true;

	/* Started anew, not forwarded: a new busy poll may be starting the timer too. */
	if ((polling || has_polled) && READ_ONCE(engine->busy_poll)) {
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

/* Returns whether to give way, for which the library's own polls count too. */
static bool engine_end_direct_poll(struct xcomm_worker *worker, bool progress)
{
	struct xcomm_poll_yield *poll_yield = &worker->engine.poll_yield;
	u32 *progressed = &worker->direct->shared->progressed;
	bool give_way;

	if (READ_ONCE(*progressed)) {
		WRITE_ONCE(*progressed, false);
		xcomm_should_give_way(poll_yield, true);
	}
	give_way = xcomm_should_give_way(poll_yield, progress);
	xcomm_direct_poll_end(worker, !progress);
	return give_way;
}

/* Up to @turns, until one finds work. */
static void engine_poll_turns(struct xcomm_worker *worker, unsigned int turns)
{
	bool progress, give_way;

	engine_take(worker);
	engine_renew_busy_poll(worker);
	if (worker->direct)
		xcomm_direct_poll_begin(worker);
	WRITE_ONCE(worker->engine.polling, true);
	do
		progress = engine_turn(worker) || xcomm_callbacks_are_due(worker);
	while (!progress && --turns && !need_resched());
	/* A copy within the host may just have been queued, and need not cost another call. */
	if (worker->direct && progress && !xcomm_callbacks_are_due(worker) &&
	    xcomm_loop_arms_cheaply(&worker->loop))
		engine_turn(worker);
	WRITE_ONCE(worker->engine.polling, false);
	if (!engine_can_rest(worker))
		engine_kick(worker);
	give_way = worker->direct ? engine_end_direct_poll(worker, progress) :
				    xcomm_should_give_way(&worker->engine.poll_yield, progress);
	xcomm_deliver_and_unlock(worker);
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
		xcomm_direct_drain(worker);
		engine_poll_turns(worker, worker->direct ? 1 : TURNS_PER_SPIN);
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
	engine_take(worker);
	xcomm_burst_xmit(worker);
	if (!engine_can_rest(worker))
		engine_kick(worker);
	xcomm_deliver_and_unlock(worker);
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
		engine_take(worker);
		engine_run(worker);
		xcomm_deliver_and_unlock(worker);
	} while (!ready(arg) && !(err = engine_sleep_until(engine, ready, arg, deadline)));

	atomic_dec(&engine->nr_waiting);
	/* Pairs with engine_kick(), which either sees this thread gone or is seen by it. */
	smp_mb__after_atomic();
	if (READ_ONCE(engine->kicked))
		engine_kick(worker);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_wait);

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
	xcomm_burst_init(worker);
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
	hrtimer_cancel(&worker->engine.burst.timer);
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
