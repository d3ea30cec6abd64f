/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whose memory a context uses, and who pays for it. */
#ifndef XCOMM_MEM_MM_CTX_H
#define XCOMM_MEM_MM_CTX_H

#include <linux/spinlock.h>
#include <linux/types.h>

#include "compat/numa.h"

struct xcomm_space {
	/* Fixed; all zero for a kernel consumer. */
	struct mm_struct *mm; /* grabbed, so it does not keep the process's memory */
	struct pid *process;
	struct mem_cgroup *memcg;
	unsigned long pin_limit; /* in pages */
	struct workqueue_struct *helpers; /* its user's; see fault.h */

	atomic_long_t transfer_pages; /* its part of mm->pinned_vm that is not for regions */

	spinlock_t fault_lock; /* guards the rest, and fields of struct xcomm_fault */
	unsigned int nr_helpers; /* queued or running */
	struct list_head waiting_faults;
};

/* What a work item must undo after it has acted for a space. */
struct xcomm_visit {
	struct mem_cgroup *old_memcg;
	bool has_mm;
	bool has_numa;
	struct xcomm_numa_state numa;
};

int xcomm_space_init_user(struct xcomm_space *space, struct workqueue_struct *helpers);
void xcomm_space_destroy(struct xcomm_space *space);

/* One of the process's threads, with a reference; NULL once it has gone. */
struct task_struct *xcomm_space_get_task(const struct xcomm_space *space);

void xcomm_space_enter(struct xcomm_space *space, struct xcomm_visit *visit);
void xcomm_space_leave(struct xcomm_space *space, const struct xcomm_visit *visit);

/* Locked memory is counted for each process, and together with that of verbs. Gives -ENOLCK. */
int xcomm_space_charge_region(struct xcomm_space *space, unsigned long pages);
void xcomm_space_uncharge_region(struct xcomm_space *space, unsigned long pages);

/* How many quarters of what the regions leave may be taken by transfers, with this one. */
enum xcomm_pin_share {
	XCOMM_SHARE_AHEAD = 1, /* no peer has asked for these pages, and none may ever */
	XCOMM_SHARE_MODEST = 3, /* they wait for a peer, which may need the rest to answer */
	XCOMM_SHARE_ALL = 4,
};

/*
 * Takes between @least and @most pages, and returns their number. Gives -EBUSY if other
 * transfers are in the way, and -ENOLCK if the limit is.
 */
int xcomm_space_charge(struct xcomm_space *space, unsigned int most, unsigned int least,
		       enum xcomm_pin_share share);
void xcomm_space_uncharge(struct xcomm_space *space, unsigned int pages);
/* What the regions leave for transfers. */
long xcomm_space_transfer_limit(const struct xcomm_space *space);

#endif
