/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The process that a descriptor belongs to, whoever else holds it. */
#ifndef XCOMM_DEV_OWNER_H
#define XCOMM_DEV_OWNER_H

#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "compat/task.h"

/* Fixed. */
struct xcomm_owner {
	struct mm_struct *mm; /* grabbed */
	struct pid *process;
};

static inline void xcomm_owner_init(struct xcomm_owner *owner)
{
	owner->mm = current->mm;
	mmgrab(owner->mm);
	owner->process = get_pid(task_tgid(current));
}

static inline void xcomm_owner_destroy(struct xcomm_owner *owner)
{
	put_pid(owner->process);
	mmdrop(owner->mm);
}

/* Workers' threads would outlast the program's own. */
static inline bool xcomm_current_is_last_thread(void)
{
	const struct task_struct *thread;
	bool is_last = true;

	rcu_read_lock();
	for_each_thread(current, thread)
		is_last &= !!(READ_ONCE(thread->flags) & (PF_EXITING | PF_USER_WORKER));
	rcu_read_unlock();
	return is_last;
}

/* Whether the caller is that process, in its exec or exit. */
static inline bool xcomm_owner_is_leaving(const struct xcomm_owner *owner)
{
	return task_tgid(current) == owner->process && current->mm != owner->mm &&
	       (current->mm || READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT ||
		xcomm_current_is_last_thread());
}

/* The low bits of an exit code are the signal's number. A plain exit kills other threads too. */
static inline bool xcomm_owner_was_killed(const struct xcomm_owner *owner)
{
	const struct task_struct *task;
	bool killed;

	rcu_read_lock();
	task = pid_task(owner->process, PIDTYPE_TGID);
	killed = task && READ_ONCE(task->signal->flags) & SIGNAL_GROUP_EXIT &&
		 READ_ONCE(task->signal->group_exit_code) & 0x7f;
	rcu_read_unlock();
	return killed;
}

#endif
