/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whose memory a context uses, and who pays for it. */
#ifndef XCOMM_MEM_SPACE_H
#define XCOMM_MEM_SPACE_H

#include <linux/spinlock.h>
#include <linux/types.h>

struct xcomm_space {
	/* Fixed; all zero for a kernel consumer. */
	struct mm_struct *mm; /* grabbed, so it does not keep the process's memory */
	struct mem_cgroup *memcg;
	const struct cred *cred; /* for its user, since an early 6.1 exports no free_uid() */
	unsigned long pin_limit; /* in pages */
	struct workqueue_struct *helpers; /* its user's; see fault.h */

	spinlock_t fault_lock; /* guards the rest, and fields of struct xcomm_fault */
	unsigned int nr_helpers; /* queued or running */
	struct list_head waiting_faults;
};

/* What a work item must undo after it has acted for a space. */
struct xcomm_visit {
	struct mem_cgroup *old_memcg;
	bool has_mm;
};

int xcomm_space_init_user(struct xcomm_space *space, struct workqueue_struct *helpers);
void xcomm_space_destroy(struct xcomm_space *space);

void xcomm_space_enter(struct xcomm_space *space, struct xcomm_visit *visit);
void xcomm_space_leave(struct xcomm_space *space, const struct xcomm_visit *visit);

unsigned int xcomm_space_charge(struct xcomm_space *space, unsigned int most, unsigned int least,
				bool modest);
void xcomm_space_uncharge(struct xcomm_space *space, unsigned int pages);
long xcomm_space_spare_pages(const struct xcomm_space *space);

#endif
