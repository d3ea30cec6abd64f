// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/capability.h>
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/user_namespace.h>

#include "mem/mm_ctx.h"
#include "mem/pin_cache.h"

int xcomm_mm_ctx_init_user(struct xcomm_mm_ctx *mm_ctx, struct workqueue_struct *helpers)
{
	struct xcomm_pin_cache *pin_cache = current->mm ? xcomm_pin_cache_get() : ERR_PTR(-EINVAL);

	if (IS_ERR(pin_cache))
		return PTR_ERR(pin_cache);

	mm_ctx->pin_cache = pin_cache;
	mm_ctx->helpers = helpers;
	mm_ctx->mm = current->mm;
	mmgrab(mm_ctx->mm);
	mm_ctx->process = get_pid(task_tgid(current));
	mm_ctx->memcg = get_mem_cgroup_from_mm(mm_ctx->mm);
	mm_ctx->pin_limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	if (ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		mm_ctx->pin_limit = LONG_MAX;
	spin_lock_init(&mm_ctx->fault_lock);
	INIT_LIST_HEAD(&mm_ctx->waiting_faults);
	return 0;
}

void xcomm_mm_ctx_destroy(struct xcomm_mm_ctx *mm_ctx)
{
	if (!mm_ctx->mm)
		return;

	xcomm_pin_cache_put(mm_ctx->pin_cache);
	mem_cgroup_put(mm_ctx->memcg);
	put_pid(mm_ctx->process);
	mmdrop(mm_ctx->mm);
}

struct task_struct *xcomm_mm_ctx_get_task(const struct xcomm_mm_ctx *mm_ctx)
{
	struct task_struct *leader, *task, *found = NULL;

	rcu_read_lock();
	leader = pid_task(mm_ctx->process, PIDTYPE_TGID);
	if (leader) {
		for_each_thread(leader, task) {
			if (!(READ_ONCE(task->flags) & PF_EXITING) &&
			    READ_ONCE(task->mm) == mm_ctx->mm) {
				found = get_task_struct(task);
				break;
			}
		}
	}
	rcu_read_unlock();
	return found;
}

/* Borrow the owner's memory cgroup and, while it lives, its address space and memory policy. */
void xcomm_mm_ctx_enter(struct xcomm_mm_ctx *mm_ctx, struct xcomm_mm_guard *guard)
{
	struct task_struct *task = num_online_nodes() > 1 ? xcomm_mm_ctx_get_task(mm_ctx) : NULL;

	guard->has_numa = task;
	if (task) {
		xcomm_numa_adopt(&guard->numa, task);
		put_task_struct(task);
	}
	guard->old_memcg = set_active_memcg(mm_ctx->memcg);
	guard->has_mm = mm_ctx->mm && mmget_not_zero(mm_ctx->mm);
	if (guard->has_mm)
		kthread_use_mm(mm_ctx->mm);
}

void xcomm_mm_ctx_leave(struct xcomm_mm_ctx *mm_ctx, const struct xcomm_mm_guard *guard)
{
	if (guard->has_mm) {
		kthread_unuse_mm(mm_ctx->mm);
		mmput_async(mm_ctx->mm);
	}
	set_active_memcg(guard->old_memcg);
	if (guard->has_numa)
		xcomm_numa_restore(&guard->numa);
}

long xcomm_mm_ctx_transfer_limit(const struct xcomm_mm_ctx *mm_ctx)
{
	s64 regions =
		atomic64_read(&mm_ctx->mm->pinned_vm) - atomic_long_read(&mm_ctx->transfer_pages);

	return mm_ctx->pin_limit - max_t(s64, regions, 0);
}

/* Transfers soon end and then make do with less, so a region need not leave room for them. */
int xcomm_mm_ctx_charge_region(struct xcomm_mm_ctx *mm_ctx, unsigned long pages)
{
	atomic64_add(pages, &mm_ctx->mm->pinned_vm);
	if (!pages || xcomm_mm_ctx_transfer_limit(mm_ctx) >= 0)
		return 0;
	xcomm_mm_ctx_uncharge_region(mm_ctx, pages);
	return -ENOLCK;
}

void xcomm_mm_ctx_uncharge_region(struct xcomm_mm_ctx *mm_ctx, unsigned long pages)
{
	atomic64_sub(pages, &mm_ctx->mm->pinned_vm);
}

/* Another context of the process may have counted on the same room. */
static bool mm_ctx_add_pinned(struct xcomm_mm_ctx *mm_ctx, long pages)
{
	s64 pinned = atomic64_read(&mm_ctx->mm->pinned_vm);

	do {
		if (pinned + pages > (s64)mm_ctx->pin_limit)
			return false;
	} while (!atomic64_try_cmpxchg(&mm_ctx->mm->pinned_vm, &pinned, pinned + pages));
	return true;
}

/* mm->pinned_vm rises last and falls first, so that a transfer is seldom taken for a region. */
int xcomm_mm_ctx_charge(struct xcomm_mm_ctx *mm_ctx, unsigned int most, unsigned int least,
			enum xcomm_pin_share share)
{
	long limit =
		mult_frac(xcomm_mm_ctx_transfer_limit(mm_ctx), (long)share, (long)XCOMM_SHARE_ALL);
	long used = atomic_long_read(&mm_ctx->transfer_pages);
	long pages;

	if (limit < (long)least)
		return -ENOLCK;
	do {
		pages = min_t(long, most, limit - used);
		if (pages < (long)least)
			return -EBUSY;
	} while (!atomic_long_try_cmpxchg(&mm_ctx->transfer_pages, &used, used + pages));
	if (mm_ctx_add_pinned(mm_ctx, pages))
		return pages;
	atomic_long_sub(pages, &mm_ctx->transfer_pages);
	return -EBUSY;
}

void xcomm_mm_ctx_uncharge(struct xcomm_mm_ctx *mm_ctx, unsigned int pages)
{
	atomic64_sub(pages, &mm_ctx->mm->pinned_vm);
	atomic_long_sub(pages, &mm_ctx->transfer_pages);
}
