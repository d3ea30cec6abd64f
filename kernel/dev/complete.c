// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Requests' memory, and the callbacks that put completions into the ring. */
#include <linux/poll.h>
#include <linux/slab.h>

#include "dev/worker_file.h"

int xcomm_budget_resize(struct xcomm_budget *budget, size_t needed)
{
	size_t allowed = round_up(needed + 1, XCOMM_BUDGET_STEP);
	int err = xcomm_worker_charge(budget->worker, budget->base + allowed);

	if (!err)
		budget->allowed = allowed;
	return err;
}

/* The first step is never given back, so a worker that exists can always do a little. */
int xcomm_budget_init(struct xcomm_budget *budget, struct xcomm_worker *worker, size_t rings,
		      size_t overdraft)
{
	budget->worker = worker;
	budget->base = rings + overdraft;
	budget->overdraft = overdraft;
	return xcomm_budget_resize(budget, 0);
}

struct workqueue_struct *xcomm_release_wq;

/* A worker keeps this many, so that steady traffic never calls the allocator. */
#define MAX_KEPT (XCOMM_BUDGET_KEPT / XCOMM_REQUEST_COST)

static noinline void user_req_free_parts(struct xcomm_user_req *ureq)
{
	struct xcomm_worker_file *wf = ureq->wf;

	kfree(ureq->iov);
	kfree(ureq->ranges);
	ureq->iov = NULL;
	ureq->ranges = NULL;
	if (wf->nr_allocated <= MAX_KEPT)
		return;
	wf->spare = ureq->next_spare;
	wf->nr_allocated--;
	kfree(ureq);
}

static __always_inline void user_req_put(struct xcomm_worker_file *wf, struct xcomm_user_req *ureq)
{
	xcomm_budget_take(&wf->budget, -(long)ureq->cost, -(long)ureq->send_cost);
	ureq->next_spare = wf->spare;
	wf->spare = ureq;
	if (unlikely(ureq->iov || ureq->ranges || wf->nr_allocated > MAX_KEPT))
		user_req_free_parts(ureq);
}

static void user_req_done(struct xcomm_req *req)
{
	struct xcomm_user_req *ureq = container_of(req, struct xcomm_user_req, req);
	struct xcomm_worker_file *wf = ureq->wf;
	u32 ended = wf->requests_ended + 1;

	/* Before the completion, so that a program that sees it finds room for another. */
	WRITE_ONCE(wf->requests_ended, ended);
	WRITE_ONCE(wf->ring.shared->requests_ended, ended);
	if ((!(req->flags & XCOMM_QUIET) || req->completion.status) && !READ_ONCE(wf->ended))
		xcomm_cq_add(&wf->ring, &req->completion);
	user_req_put(wf, ureq);
}

bool xcomm_user_req_alloc(struct xcomm_worker_file *wf)
{
	struct xcomm_user_req *ureq = kmalloc(sizeof(*ureq), GFP_KERNEL_ACCOUNT);

	if (!ureq)
		return false;
	ureq->req.done = user_req_done;
	ureq->wf = wf;
	ureq->iov = NULL;
	ureq->ranges = NULL;
	ureq->next_spare = wf->spare;
	wf->spare = ureq;
	wf->nr_allocated++;
	return true;
}

void xcomm_user_req_unget(struct xcomm_user_req *ureq)
{
	ureq->wf->requests_begun--;
	user_req_put(ureq->wf, ureq);
}

void xcomm_user_reqs_free(struct xcomm_worker_file *wf)
{
	struct xcomm_user_req *ureq;

	while ((ureq = wf->spare)) {
		wf->spare = ureq->next_spare;
		kfree(ureq);
		cond_resched();
	}
}

void xcomm_worker_file_end(struct xcomm_worker_file *wf)
{
	WRITE_ONCE(wf->ended, true);
	if (xcomm_owner_was_killed(&wf->owner))
		xcomm_worker_shutdown_killed(wf->worker);
	else
		xcomm_worker_shutdown(wf->worker);
	xcomm_wake(wf->worker);
}

bool xcomm_worker_file_stop_lingering(struct xcomm_worker_file *wf)
{
	return READ_ONCE(wf->requests_ended) == wf->requests_begun && xchg(&wf->lingers, false);
}

/* From a callback, for one that lingers. */
static void worker_file_reap(struct xcomm_worker_file *wf)
{
	if (xcomm_worker_file_stop_lingering(wf))
		queue_work(xcomm_release_wq, &wf->destroy_work);
}

static void ring_event(void *priv, const struct xcomm_completion *event)
{
	struct xcomm_worker_file *wf = priv;

	xcomm_cq_add(&wf->ring, event);
}

static bool ring_has_room(void *priv)
{
	struct xcomm_worker_file *wf = priv;

	wf->ring_was_full = !xcomm_cq_has_room(&wf->ring);
	return !wf->ring_was_full;
}

static void ring_batch_done(void *priv)
{
	struct xcomm_worker_file *wf = priv;

	WRITE_ONCE(wf->cq_overflowed, wf->ring_was_full);
	wf->ring_was_full = false;
	xcomm_budget_trim(&wf->budget);
	if (wq_has_sleeper(&wf->pollers))
		wake_up_interruptible_poll(&wf->pollers, EPOLLIN | EPOLLRDNORM);
	/* Pairs with worker_file_destroy(), as does the barrier in wq_has_sleeper(). */
	if (unlikely(smp_load_acquire(&wf->lingers)))
		worker_file_reap(wf);
}

const struct xcomm_worker_ops xcomm_ring_callbacks = {
	.event = ring_event,
	.has_room = ring_has_room,
	.batch_done = ring_batch_done,
	.under_lock = true,
};
