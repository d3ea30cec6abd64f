/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * When a poller gives its CPU to another task. What it waits for may need that CPU:
 * Soft-RoCE, or a peer among more ranks than cores. But a yield to any other task
 * costs a whole time slice. So a poller is patient, until that has failed a few times
 * in a row, and then for a while it yields at once.
 */
#ifndef XCOMM_API_COURTESY_H
#define XCOMM_API_COURTESY_H

#include <linux/sched/clock.h>
#include <linux/sched/stat.h>

#include "core/worker.h"

#define XCOMM_PATIENCE_NS (500 * NSEC_PER_USEC)
#define XCOMM_MAX_MISSES 3
#define XCOMM_POLITE_NS (50 * NSEC_PER_MSEC)

/* After each poll, under the engine lock. */
static inline bool xcomm_should_give_way(struct xcomm_courtesy *courtesy, bool progress)
{
	u64 now;

	if (progress) {
		if (courtesy->crowded_since && !courtesy->missed)
			courtesy->misses = 0;
		courtesy->crowded_since = 0;
		courtesy->missed = false;
		return false;
	}
	if (single_task_running())
		return false;

	now = local_clock();
	if (now < courtesy->polite_until || courtesy->missed)
		return true;
	if (!courtesy->crowded_since)
		courtesy->crowded_since = now;
	if (now - courtesy->crowded_since < XCOMM_PATIENCE_NS)
		return false;

	courtesy->missed = true;
	if (++courtesy->misses >= XCOMM_MAX_MISSES)
		courtesy->polite_until = now + XCOMM_POLITE_NS;
	return true;
}

#endif
