/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * /dev/xcomm serves programs, and uses only the exported API. Its open file is a context
 * (dev.c), and each worker has a descriptor of its own, with two rings in shared memory.
 *
 *   submission ring --> submit.c --> the exported API --> complete.c --> completion ring
 *
 * The descriptor is open, then ended (its worker is shut down), and then, once it is closed
 * and its last request has completed, destroyed.
 */
#ifndef XCOMM_DEV_WORKER_FILE_H
#define XCOMM_DEV_WORKER_FILE_H

#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xcomm.h>

#include <xcomm/direct.h>

#include "dev/budget.h"
#include "dev/ioctl.h"
#include "dev/owner.h"
#include "dev/ring.h"

/*
 * Lock order: submit_lock, then the engine lock. A submitter holds the latter through a batch, and
 * the callbacks run under it.
 */
struct xcomm_worker_file {
	/* Fixed. */
	struct xcomm_worker *worker;
	struct xcomm_owner owner;
	struct file *mapped_file; /* held by the descriptor and by each mapping */
	u32 max_requests;
	struct xcomm_direct *direct; /* or NULL */
	struct xcomm_ring ring;
	struct xcomm_budget budget;

	struct mutex submit_lock; /* one submitter at a time, even while it waits for a page */

	/* Guarded by the engine lock. The counts of requests are also read without it. */
	struct xcomm_user_req *spare; /* requests to use again */
	u32 nr_allocated;
	u32 requests_begun;
	u32 requests_ended;
	bool ring_was_full; /* in this batch */
	bool cq_overflowed; /* completions wait for room in the ring; also read without it */

	/* Need no lock. */
	wait_queue_head_t pollers;
	atomic_t wakes; /* calls of XCOMM_IOC_WAKE */
	atomic_t wakes_seen; /* by a wait that has returned */
	atomic_t nr_maps;
	bool ended; /* shut down */
	int lingers; /* closed with requests outstanding; whoever clears this destroys it */
	struct work_struct unmapped_work;
	struct work_struct destroy_work;
};

/* Whether a wait should end. Another thread may have emptied a full ring, and not entered since. */
static inline bool xcomm_worker_file_is_readable(const struct xcomm_worker_file *wf)
{
	return xcomm_cq_pending(&wf->ring) || READ_ONCE(wf->cq_overflowed) ||
	       xcomm_budget_has_eased(&wf->budget) ||
	       (wf->direct && READ_ONCE(wf->direct->has_completions));
}

int xcomm_worker_files_init(void);
void xcomm_worker_files_exit(void);

/* Returns the new descriptor. */
int xcomm_worker_file_create(struct xcomm_context *ctx, struct xcomm_call *call);
/* Whether the caller is the one to destroy it. */
bool xcomm_worker_file_stop_lingering(struct xcomm_worker_file *wf);
void xcomm_worker_file_end(struct xcomm_worker_file *wf);

/* worker_ioctl.c */
long xcomm_worker_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

/* submit.c */
int xcomm_submit_all(struct xcomm_worker_file *wf);

/* complete.c */
extern struct workqueue_struct *xcomm_release_wq;
extern const struct xcomm_worker_ops xcomm_ring_callbacks;

/* A program's operation, from its ring entry to its completion. */

struct xcomm_user_req {
	struct xcomm_req req;
	struct xcomm_worker_file *wf;
	struct xcomm_user_req *next_spare;
	struct iovec *iov; /* or NULL */
	struct xcomm_range *ranges; /* or NULL */
	u32 cost; /* in wf->budget */
	u32 send_cost; /* the part of that which counts towards throttling: all, or zero */
	struct kvec vec;
	u8 data[XCOMM_MAX_INLINE];
};

#define XCOMM_REQUEST_COST roundup_pow_of_two(sizeof(struct xcomm_user_req))

/* Adds one to wf->spare, or returns false. */
bool xcomm_user_req_alloc(struct xcomm_worker_file *wf);

/* In a batch. @slack lets that many through beyond the limit. */
static __always_inline struct xcomm_user_req *xcomm_user_req_get(struct xcomm_worker_file *wf,
								 u32 slack, u32 cost, bool sends)
{
	struct xcomm_user_req *ureq;

	if (wf->requests_begun - wf->requests_ended >= wf->max_requests + slack ||
	    xcomm_budget_is_overdrawn(&wf->budget))
		return ERR_PTR(-EAGAIN);
	if (unlikely(!wf->spare) && !xcomm_user_req_alloc(wf))
		return ERR_PTR(-ENOMEM);

	ureq = wf->spare;
	wf->spare = ureq->next_spare;
	ureq->cost = cost;
	ureq->send_cost = sends ? cost : 0;
	xcomm_budget_take(&wf->budget, cost, sends ? cost : 0);
	wf->requests_begun++;
	return ureq;
}

/* In a batch, for one that the worker did not take. */
void xcomm_user_req_unget(struct xcomm_user_req *ureq);

/* Once the worker is gone. */
void xcomm_user_reqs_free(struct xcomm_worker_file *wf);

#endif
