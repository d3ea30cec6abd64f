// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>

#include "mem/space.h"

int xcomm_space_init_user(struct xcomm_space *space, struct workqueue_struct *helpers)
{
	if (!current->mm)
		return -EINVAL;

	space->helpers = helpers;
	space->mm = current->mm;
	mmgrab(space->mm);
	space->memcg = get_mem_cgroup_from_mm(space->mm);
	space->cred = get_current_cred();
	space->pin_limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	if (ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		space->pin_limit = LONG_MAX;
	spin_lock_init(&space->fault_lock);
	INIT_LIST_HEAD(&space->waiting_faults);
	return 0;
}

void xcomm_space_destroy(struct xcomm_space *space)
{
	if (!space->mm)
		return;

	put_cred(space->cred);
	mem_cgroup_put(space->memcg);
	mmdrop(space->mm);
}

/* Borrow the owner's cgroup and, unless the process has gone, its address space. */
void xcomm_space_enter(struct xcomm_space *space, struct xcomm_visit *visit)
{
	visit->old_memcg = set_active_memcg(space->memcg);
	visit->has_mm = space->mm && mmget_not_zero(space->mm);
	if (visit->has_mm)
		kthread_use_mm(space->mm);
}

void xcomm_space_leave(struct xcomm_space *space, const struct xcomm_visit *visit)
{
	if (visit->has_mm) {
		kthread_unuse_mm(space->mm);
		mmput_async(space->mm);
	}
	set_active_memcg(visit->old_memcg);
}

/*
 * A modest caller, whose pin lasts until a peer acts, leaves a quarter of the
 * limit to the pins that this peer may be waiting for.
 */
static long limit_for(const struct xcomm_space *space, bool modest)
{
	return space->pin_limit - (modest ? space->pin_limit / 4 : 0);
}

/*
 * Take between @least and @most pages of the user's locked memory, or none. The
 * count is the user's, not the process's, so fork does not multiply the limit.
 */
unsigned int xcomm_space_charge(struct xcomm_space *space, unsigned int most, unsigned int least,
				bool modest)
{
	long limit = limit_for(space, modest);
	long used = atomic_long_read(&space->cred->user->locked_vm);
	long pages;

	do {
		pages = min_t(long, most, limit - used);
		if (pages < (long)least)
			return 0;
	} while (!atomic_long_try_cmpxchg(&space->cred->user->locked_vm, &used, used + pages));
	return pages;
}

void xcomm_space_uncharge(struct xcomm_space *space, unsigned int pages)
{
	atomic_long_sub(pages, &space->cred->user->locked_vm);
}

/* What a modest caller could still take. */
long xcomm_space_spare_pages(const struct xcomm_space *space)
{
	return limit_for(space, true) - atomic_long_read(&space->cred->user->locked_vm);
}
