/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The exported calls, and the engine that they run. A worker has one mutex, the engine lock.
 *
 *   post.c: check a request, lock, hand it to proto/, unlock
 *   engine.c: lock --> turn: xmit, poll the ready pollers, xmit --> callbacks.c --> unlock
 *
 * A batch keeps the lock from its first request to the end of the turn that follows.
 *
 * A thread that polls or waits runs the turns itself. Otherwise background.c does, at the
 * consumer's cost. connections.c, register.c and lifetime.c have the calls that make and end
 * endpoints, regions, and contexts and workers.
 */
#ifndef XCOMM_API_API_H
#define XCOMM_API_API_H

#include <linux/sched/clock.h>
#include <linux/sched/mm.h>
#include <linux/sched/stat.h>

#include "compat/export.h"
#include "proto/sched/sched.h"

/* Running a worker's engine and its callbacks. */

int xcomm_engines_init(void);
void xcomm_engines_exit(void);

void xcomm_engine_init(struct xcomm_worker *worker);

/* Once no poller is left. */
void xcomm_engine_stop(struct xcomm_worker *worker);

static inline void xcomm_engine_acquire(struct xcomm_worker *worker)
{
	mutex_lock(&worker->loop.lock);
	if (!xcomm_context_is_user(worker->ctx))
		worker->engine.noio_flags = memalloc_noio_save();
}

static inline void xcomm_engine_release(struct xcomm_worker *worker)
{
	if (unlikely(worker->gate_is_closed))
		xcomm_gate_open(worker);
	if (!xcomm_context_is_user(worker->ctx))
		memalloc_noio_restore(worker->engine.noio_flags);
	mutex_unlock(&worker->loop.lock);
}

/* Only a task itself can make this true, so it needs no lock. */
static inline bool xcomm_in_batch(const struct xcomm_worker *worker)
{
	return READ_ONCE(worker->engine.batcher) == current;
}

/* These two do nothing within a batch. */
static inline void xcomm_engine_lock(struct xcomm_worker *worker)
{
	if (!xcomm_in_batch(worker))
		xcomm_engine_acquire(worker);
}

/* For a caller that leaves nothing to be done. */
static inline void xcomm_engine_unlock(struct xcomm_worker *worker)
{
	if (!xcomm_in_batch(worker))
		xcomm_engine_release(worker);
}

/* Takes the lock and returns zero, or returns -ESHUTDOWN without it. */
static __always_inline int xcomm_engine_enter(struct xcomm_worker *worker)
{
	xcomm_engine_lock(worker);
	if (!worker->shut_down)
		return 0;
	xcomm_engine_unlock(worker);
	return -ESHUTDOWN;
}

/* Send what is ready, and see to it that somebody runs what is left. */
void xcomm_engine_push(struct xcomm_worker *worker);

/* Drop the lock, after a push unless @flags has XCOMM_MORE. */
static __always_inline void xcomm_engine_leave(struct xcomm_worker *worker, u32 flags)
{
	if (!(flags & XCOMM_MORE))
		xcomm_engine_push(worker);
	xcomm_engine_unlock(worker);
}

/* callbacks.c */

static inline bool xcomm_callbacks_are_due(const struct xcomm_worker *worker)
{
	return worker->engine.has_called_back || !list_empty(&worker->done);
}

/* Run the callbacks that are due, or leave them to a thread that is at it. */
void xcomm_deliver_and_unlock(struct xcomm_worker *worker);

/* direct.c. All but the first need worker->direct, and the engine lock. */

int xcomm_direct_start(struct xcomm_worker *worker);
/* Around the turns of a poll. */
void xcomm_direct_poll_begin(struct xcomm_worker *worker);
void xcomm_direct_poll_end(struct xcomm_worker *worker, bool is_idle);
/* Before the lock is dropped after any work: while the program polls, and while it does not. */
void xcomm_direct_go_on(struct xcomm_worker *worker);
void xcomm_direct_rest(struct xcomm_worker *worker);

/* burst.c */

void xcomm_burst_init(struct xcomm_worker *worker);
/* As xcomm_xmit(), but may hold frames back for those that are about to follow. */
void xcomm_burst_xmit(struct xcomm_worker *worker);

/* Before a plain xcomm_xmit(). */
static inline void xcomm_burst_end(struct xcomm_burst *burst)
{
	burst->ep = NULL;
	if (likely(!burst->held_until))
		return;
	WRITE_ONCE(burst->held_until, 0);
	hrtimer_try_to_cancel(&burst->timer);
}

/* Running an engine while its consumer does not, at the consumer's cost. */

/* @run is called in the worker's address space, by any number of tasks at once. */
void xcomm_background_init(struct xcomm_worker *worker, struct workqueue_struct *wq,
			   u64 (*run)(struct xcomm_worker *worker));

/* In the task that creates the worker. Its thread holds a reference until it is retired. */
void xcomm_background_start(struct xcomm_worker *worker);
void xcomm_background_retire(struct xcomm_worker *worker);

/* Have @run called. From any context. */
void xcomm_background_wake(struct xcomm_worker *worker);

/* Once nothing else can wake it. */
void xcomm_background_stop(struct xcomm_worker *worker);

/*
 * When a polling thread gives its CPU to another task. What it waits for may need that CPU:
 * Soft-RoCE, or a peer among more ranks than cores. But a yield to any other task
 * costs a whole time slice. So it is patient, until that has failed a few times
 * in a row, and then for a while it yields at once.
 */

#define XCOMM_SPIN_NS (500 * NSEC_PER_USEC)
#define XCOMM_MAX_MISSES 3
#define XCOMM_YIELD_NS (50 * NSEC_PER_MSEC)

/* After each poll, under the engine lock. */
static inline bool xcomm_should_give_way(struct xcomm_poll_yield *poll_yield, bool progress)
{
	u64 now;

	if (progress) {
		if (poll_yield->contended_since && !poll_yield->missed)
			poll_yield->misses = 0;
		poll_yield->contended_since = 0;
		poll_yield->missed = false;
		return false;
	}
	if (single_task_running())
		return false;

	now = local_clock();
	if (now < poll_yield->yield_until || poll_yield->missed)
		return true;
	if (!poll_yield->contended_since)
		poll_yield->contended_since = now;
	if (now - poll_yield->contended_since < XCOMM_SPIN_NS)
		return false;

	poll_yield->missed = true;
	if (++poll_yield->misses >= XCOMM_MAX_MISSES)
		poll_yield->yield_until = now + XCOMM_YIELD_NS;
	return true;
}

/* Whether the next poll that finds nothing may have to give way. */
static inline bool xcomm_is_contended(const struct xcomm_poll_yield *poll_yield)
{
	return !single_task_running() &&
	       (poll_yield->contended_since || local_clock() < poll_yield->yield_until);
}

/* The steps that every submission shares. */

#define XCOMM_COMMON_FLAGS (XCOMM_MORE | XCOMM_QUIET)
#define XCOMM_SPACE_FLAGS XCOMM_SPACE(U8_MAX)
/* These two also say that the operation has a buffer, and what it does with it. */
#define XCOMM_RECV_FLAGS (XCOMM_COMMON_FLAGS | XCOMM_SLICE)
#define XCOMM_SEND_FLAGS (XCOMM_RECV_FLAGS | XCOMM_INJECT | XCOMM_ACK)

/*
 * Check the request, copy @header (or NULL) and an injected payload, and take the
 * engine lock. If this fails, nothing is left to undo.
 */
int xcomm_req_begin(struct xcomm_worker *worker, struct xcomm_req *req, enum xcomm_kind kind,
		    u32 allowed_flags, const struct iov_iter *header);
/* Drop the lock. Unless @err is zero, the operation has not been accepted. */
int xcomm_req_end(struct xcomm_req *req, int err);

/* A message to send, besides its request. */
struct xcomm_sending {
	xcomm_handle ep;
	u64 tag;
	u64 imm;
	const struct iov_iter *header; /* or NULL */
	u32 allowed_flags;
	u8 kind; /* enum xcomm_kind */
	u8 channel;
};

#endif
