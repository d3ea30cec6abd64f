// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/wait.h>

#include "progress.h"

static DECLARE_WAIT_QUEUE_HEAD(waiters);
static atomic_t entries;

void progress_note(void)
{
	atomic_inc(&entries);
	wake_up(&waiters);
}

unsigned int progress_count(void)
{
	return atomic_read_acquire(&entries);
}

/* Gauges change without a note, hence the tick. */
void progress_wait(unsigned int seen)
{
	wait_event_timeout(waiters, progress_count() != seen, 1);
}
