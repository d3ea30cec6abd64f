/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One run of one case. A failed check does not leave its function: it ends every
 * wait, so the rest of the case runs through, and only the first failure is told.
 */
#ifndef XCOMM_SELFTEST_TRIAL_H
#define XCOMM_SELFTEST_TRIAL_H

#include <linux/sched.h>
#include <linux/wait.h>
#include <linux/xcomm.h>

#include "orders.h"

#define TRIAL_PATIENCE (25 * HZ)

struct trial {
	struct selftest_run run;
	wait_queue_head_t progress; /* woken by every callback */
	atomic_t failed;
	char failure[200]; /* written by whoever set @failed */
};

#define HERE __FILE__ ":" __stringify(__LINE__)

/* Each returns whether all is well so far. */
#define CHECK(side, condition) CHECK_EQ(side, true, !!(condition))
#define CHECK_EQ(side, wanted, seen) trial_check((side)->trial, HERE, #seen, wanted, seen)
bool trial_check(struct trial *trial, const char *where, const char *text, s64 wanted, s64 seen);

#endif
