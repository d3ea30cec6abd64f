// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/capability.h>
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/user_namespace.h>

#include "mem/mm_ctx.h"

int xcomm_space_init_user(struct xcomm_space *space, struct workqueue_struct *helpers)
{
	if (!current->mm)
		return -EINVAL;

	space->helpers = helpers;
	space->mm = current->mm;
	mmgrab(space->mm);
	space->process = get_pid(task_tgid(current));
	space->memcg = get_mem_cgroup_from_mm(space->mm);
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

	mem_cgroup_put(space->memcg);
	put_pid(space->process);
	mmdrop(space->mm);
}

struct task_struct *xcomm_space_get_task(const struct xcomm_space *space)
{
	struct task_struct *leader, *task, *found = NULL;

	rcu_read_lock();
	leader = pid_task(space->process, PIDTYPE_TGID);
	if (leader) {
		for_each_thread(leader, task) {
			if (!(READ_ONCE(task->flags) & PF_EXITING) &&
			    READ_ONCE(task->mm) == space->mm) {
				found = get_task_struct(task);
				break;
			}
		}
	}
	rcu_read_unlock();
	return found;
}

/* Borrow the owner's memory cgroup and, while it lives, its address space and memory policy. */
void xcomm_space_enter(struct xcomm_space *space, struct xcomm_visit *visit)
{
	struct task_struct *task = num_online_nodes() > 1 ? xcomm_space_get_task(space) : NULL;

	visit->has_numa = task;
	if (task) {
		xcomm_numa_adopt(&visit->numa, task);
		put_task_struct(task);
	}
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
	if (visit->has_numa)
		xcomm_numa_restore(&visit->numa);
}

long xcomm_space_transfer_limit(const struct xcomm_space *space)
{
	s64 regions =
		atomic64_read(&space->mm->pinned_vm) - atomic_long_read(&space->transfer_pages);

	return space->pin_limit - max_t(s64, regions, 0);
}

/* Transfers soon end and then make do with less, so a region need not leave room for them. */
int xcomm_space_charge_region(struct xcomm_space *space, unsigned long pages)
{
	atomic64_add(pages, &space->mm->pinned_vm);
	if (!pages || xcomm_space_transfer_limit(space) >= 0)
		return 0;
	xcomm_space_uncharge_region(space, pages);
	return -ENOLCK;
}

void xcomm_space_uncharge_region(struct xcomm_space *space, unsigned long pages)
{
	atomic64_sub(pages, &space->mm->pinned_vm);
}

/* mm->pinned_vm rises last and falls first, so that a transfer is seldom taken for a region. */
int xcomm_space_charge(struct xcomm_space *space, unsigned int most, unsigned int least,
		       enum xcomm_pin_share share)
{
	long limit =
		mult_frac(xcomm_space_transfer_limit(space), (long)share, (long)XCOMM_SHARE_ALL);
	long used = atomic_long_read(&space->transfer_pages);
	long pages;

	if (limit < (long)least)
		return -ENOLCK;
	do {
		pages = min_t(long, most, limit - used);
		if (pages < (long)least)
			return -EBUSY;
	} while (!atomic_long_try_cmpxchg(&space->transfer_pages, &used, used + pages));
	atomic64_add(pages, &space->mm->pinned_vm);
	return pages;
}

void xcomm_space_uncharge(struct xcomm_space *space, unsigned int pages)
{
	atomic64_sub(pages, &space->mm->pinned_vm);
	atomic_long_sub(pages, &space->transfer_pages);
}
