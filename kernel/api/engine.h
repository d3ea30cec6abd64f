/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Running a worker's engine and its callbacks. */
#ifndef XCOMM_API_ENGINE_H
#define XCOMM_API_ENGINE_H

#include <linux/sched/mm.h>

#include "core/worker.h"

int xcomm_engines_init(void);
void xcomm_engines_exit(void);

void xcomm_engine_init(struct xcomm_worker *worker);

/* Once no source is left. */
void xcomm_engine_stop(struct xcomm_worker *worker);

static inline void xcomm_engine_lock(struct xcomm_worker *worker)
{
	mutex_lock(&worker->loop.lock);
	if (!xcomm_context_is_user(worker->ctx))
		worker->engine.noio_flags = memalloc_noio_save();
}

/* For a caller that leaves nothing to be done. */
static inline void xcomm_engine_unlock(struct xcomm_worker *worker)
{
	if (!xcomm_context_is_user(worker->ctx))
		memalloc_noio_restore(worker->engine.noio_flags);
	mutex_unlock(&worker->loop.lock);
}

/* Takes the lock and returns zero, or returns -ESHUTDOWN without it. */
static inline int xcomm_engine_enter(struct xcomm_worker *worker)
{
	xcomm_engine_lock(worker);
	if (!worker->shut_down)
		return 0;
	xcomm_engine_unlock(worker);
	return -ESHUTDOWN;
}

/*
 * Drop the lock. Unless @flags has XCOMM_MORE, first send what is ready, and see
 * to it that somebody runs what is left.
 */
void xcomm_engine_leave(struct xcomm_worker *worker, u32 flags);

/* Run the callbacks that are due, or leave them to a thread that is at it. */
void xcomm_deliver_and_unlock(struct xcomm_worker *worker);

#endif
