/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Running an engine while its consumer does not, at the consumer's cost. */
#ifndef XCOMM_API_BACKGROUND_H
#define XCOMM_API_BACKGROUND_H

#include "core/worker.h"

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

#endif
