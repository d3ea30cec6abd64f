// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "mem/fault.h"
#include "mem/mm_ctx.h"

/* Reclaim may take a page back before it is used, but not this often in a row. */
#define MAX_FETCHES 64
/* A part of its user's, since another of that user's programs may be the one to supply pages. */
#define MAX_HELPERS_IN_MM 64

/* Freed by whichever of the helper and the owner lets go last. */
struct xcomm_fault {
	/* Fixed. */
	struct work_struct work;
	struct xcomm_mm_ctx *mm_ctx;
	void __user *addr;
	unsigned int length;
	bool write;
	const struct xcomm_fault_ops *ops;
	void *arg;

	/* Guarded by mm_ctx->fault_lock. */
	struct list_head link; /* in mm_ctx->waiting_faults, until it is queued */
	bool wanted; /* until the owner has let go */
	struct task_struct *task; /* the helper, while a signal may reach it */
	bool finished;
	int status;
};

/* A pin may first have to migrate a page, which takes it out of the page table. */
static void fault_helper_prepare_for_pins(const struct xcomm_fault *fault)
{
	unsigned long addr = (unsigned long)fault->addr;
	unsigned long end = addr + fault->length;
	struct page *page;

	for (addr &= PAGE_MASK; addr < end; addr += PAGE_SIZE) {
		if (pin_user_pages_fast(addr, 1, FOLL_LONGTERM | FOLL_WRITE, &page) != 1)
			break;
		unpin_user_page(page);
	}
}

/* Writes nothing: the operation may have completed by the time the page comes. */
static int fault_fetch(const struct xcomm_fault *fault)
{
	size_t left;

	if (fault->write)
		left = fault_in_safe_writeable(fault->addr, fault->length);
	else
		left = fault_in_readable(fault->addr, fault->length);
	if (left >= fault->length)
		return -EFAULT;

	if (fault->write)
		fault_helper_prepare_for_pins(fault);

	/* The engine may have missed only the lock, which resident pages are read without. */
	if (mmap_read_lock_killable(current->mm))
		return -ECANCELED;
	mmap_read_unlock(current->mm);
	return 0;
}

static bool fault_helper_become_killable(struct xcomm_fault *fault)
{
	bool wanted;

	allow_kernel_signal(SIGKILL);
	spin_lock(&fault->mm_ctx->fault_lock);
	fault->task = current;
	wanted = fault->wanted;
	spin_unlock(&fault->mm_ctx->fault_lock);
	return wanted;
}

static void fault_free(struct xcomm_fault *fault)
{
	fault->ops->gone(fault->mm_ctx);
	kfree(fault);
}

static void fault_helper_queue_next(struct xcomm_mm_ctx *mm_ctx) __must_hold(&mm_ctx->fault_lock)
{
	struct xcomm_fault *fault;

	fault = list_first_entry_or_null(&mm_ctx->waiting_faults, struct xcomm_fault, link);
	if (!fault || mm_ctx->nr_helpers == MAX_HELPERS_IN_MM)
		return;
	list_del_init(&fault->link);
	mm_ctx->nr_helpers++;
	queue_work(mm_ctx->helpers, &fault->work);
}

static void fault_helper_vacate(struct xcomm_mm_ctx *mm_ctx) __must_hold(&mm_ctx->fault_lock)
{
	mm_ctx->nr_helpers--;
	fault_helper_queue_next(mm_ctx);
}

static void fault_finish(struct xcomm_fault *fault, int status)
{
	struct xcomm_mm_ctx *mm_ctx = fault->mm_ctx;
	bool wanted;

	spin_lock(&mm_ctx->fault_lock);
	fault->task = NULL;
	fault->finished = true;
	fault->status = status;
	wanted = fault->wanted;
	if (wanted)
		fault->ops->done(fault->arg);
	fault_helper_vacate(mm_ctx);
	spin_unlock(&mm_ctx->fault_lock);

	/* Also drops a pending signal, so the thread goes back to its pool as it came. */
	disallow_signal(SIGKILL);
	if (!wanted)
		fault_free(fault);
}

static void fault_helper_work(struct work_struct *work)
{
	struct xcomm_fault *fault = container_of(work, struct xcomm_fault, work);
	struct xcomm_mm_guard guard;
	int status = -ECANCELED;

	if (fault_helper_become_killable(fault)) {
		xcomm_mm_ctx_enter(fault->mm_ctx, &guard);
		if (guard.has_mm)
			status = fault_fetch(fault);
		xcomm_mm_ctx_leave(fault->mm_ctx, &guard);
	}
	fault_finish(fault, status);
}

struct xcomm_fault *xcomm_fault_start(struct xcomm_buf *buf, bool write,
				      const struct xcomm_fault_ops *ops, void *arg)
{
	struct xcomm_fault *fault;

	buf->fetches = buf->fetched == buf->missing ? buf->fetches + 1 : 1;
	buf->fetched = buf->missing;
	if (buf->fetches > MAX_FETCHES)
		return ERR_PTR(-EFAULT);

	fault = kzalloc(sizeof(*fault), GFP_KERNEL_ACCOUNT);
	if (!fault)
		return ERR_PTR(-ENOMEM);

	fault->mm_ctx = buf->mm_ctx;
	fault->addr = buf->missing;
	fault->length = buf->missing_length;
	fault->write = write;
	fault->ops = ops;
	fault->arg = arg;
	fault->wanted = true;
	fault->status = -ECANCELED;
	INIT_WORK(&fault->work, fault_helper_work);

	spin_lock(&buf->mm_ctx->fault_lock);
	list_add_tail(&fault->link, &buf->mm_ctx->waiting_faults);
	fault_helper_queue_next(buf->mm_ctx);
	spin_unlock(&buf->mm_ctx->fault_lock);
	return fault;
}

/* One that has not started must not pile up behind stuck ones. */
static bool fault_withdraw(struct xcomm_fault *fault) __must_hold(&fault->mm_ctx->fault_lock)
{
	if (!list_empty(&fault->link)) {
		list_del(&fault->link);
		return true;
	}
	if (!cancel_work(&fault->work))
		return false;
	fault_helper_vacate(fault->mm_ctx);
	return true;
}

int xcomm_fault_end(struct xcomm_fault *fault)
{
	struct xcomm_mm_ctx *mm_ctx = fault->mm_ctx;
	bool finished;
	int status;

	spin_lock(&mm_ctx->fault_lock);
	fault->wanted = false;
	finished = fault->finished || fault_withdraw(fault);
	status = fault->status;
	/*
	 * A fault on userfaultfd or FUSE ends early only for a fatal signal, so no flag or
	 * cancel_work() would do. The helper allows the signal just for the fault, and drops it.
	 */
	if (fault->task)
		send_sig(SIGKILL, fault->task, 1);
	spin_unlock(&mm_ctx->fault_lock);

	if (finished)
		fault_free(fault);
	return status;
}
