/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whose memory a context uses, and who pays for it. */
#ifndef XCOMM_MEM_MM_CTX_H
#define XCOMM_MEM_MM_CTX_H

#include <linux/spinlock.h>
#include <linux/types.h>

#include "compat/numa.h"

struct xcomm_mm_ctx {
	/* Fixed; all zero for a kernel consumer. */
	struct mm_struct *mm; /* grabbed, so it does not keep the process's memory */
	struct pid *process;
	struct mem_cgroup *memcg;
	unsigned long pin_limit; /* in pages */
	struct xcomm_pin_cache *pin_cache;
	struct workqueue_struct *helpers; /* its user's; see fault.h */

	atomic_long_t transfer_pages; /* its part of mm->pinned_vm that is not for regions */

	spinlock_t fault_lock; /* guards the rest, and fields of struct xcomm_fault */
	unsigned int nr_helpers; /* queued or running */
	struct list_head waiting_faults;
};

/* What a work item must undo after it has acted for a process. */
struct xcomm_mm_guard {
	struct mem_cgroup *old_memcg;
	bool has_mm;
	bool has_numa;
	struct xcomm_numa_state numa;
};

int xcomm_mm_ctx_init_user(struct xcomm_mm_ctx *mm_ctx, struct workqueue_struct *helpers);
void xcomm_mm_ctx_destroy(struct xcomm_mm_ctx *mm_ctx);

/* One of the process's threads, with a reference; NULL once it has gone. */
struct task_struct *xcomm_mm_ctx_get_task(const struct xcomm_mm_ctx *mm_ctx);

void xcomm_mm_ctx_enter(struct xcomm_mm_ctx *mm_ctx, struct xcomm_mm_guard *guard);
void xcomm_mm_ctx_leave(struct xcomm_mm_ctx *mm_ctx, const struct xcomm_mm_guard *guard);

/* Locked memory is counted for each process, and together with that of verbs. Gives -ENOLCK. */
int xcomm_mm_ctx_charge_region(struct xcomm_mm_ctx *mm_ctx, unsigned long pages);
void xcomm_mm_ctx_uncharge_region(struct xcomm_mm_ctx *mm_ctx, unsigned long pages);

/* How many quarters of what the regions leave may be taken by transfers, with this one. */
enum xcomm_pin_share {
	XCOMM_SHARE_AHEAD = 1, /* no peer has asked for these pages, and none may ever */
	XCOMM_SHARE_LEAVE_RESERVE = 3, /* they wait for a peer, which may need the rest to answer */
	XCOMM_SHARE_ALL = 4,
};

/*
 * Takes between @least and @most pages, and returns their number. Gives -EBUSY if other
 * transfers are in the way, and -ENOLCK if the limit is.
 */
int xcomm_mm_ctx_charge(struct xcomm_mm_ctx *mm_ctx, unsigned int most, unsigned int least,
			enum xcomm_pin_share share);
void xcomm_mm_ctx_uncharge(struct xcomm_mm_ctx *mm_ctx, unsigned int pages);
/* What the regions leave for transfers. */
long xcomm_mm_ctx_transfer_limit(const struct xcomm_mm_ctx *mm_ctx);

#endif
