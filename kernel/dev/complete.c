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

static void user_req_free_lists(struct xcomm_user_req *ureq)
{
	if (likely(!ureq->iov && !ureq->ranges))
		return;
	kfree(ureq->iov);
	kfree(ureq->ranges);
}

static void user_req_done(struct xcomm_req *req)
{
	struct xcomm_user_req *ureq = container_of(req, struct xcomm_user_req, req);
	struct xcomm_worker_file *wf = ureq->wf;
	bool silent = (req->flags & XCOMM_QUIET) && !req->completion.status;

	/* Before the completion, so that a program that sees it finds room for another. */
	WRITE_ONCE(wf->budget.returned, wf->budget.returned + ureq->cost);
	WRITE_ONCE(wf->budget.sends_returned, wf->budget.sends_returned + ureq->send_cost);
	WRITE_ONCE(wf->requests_ended, wf->requests_ended + 1);
	WRITE_ONCE(wf->ring.shared->requests_ended, wf->requests_ended);
	if (!silent && !READ_ONCE(wf->ended))
		xcomm_cq_add(&wf->ring, &req->completion);

	user_req_free_lists(ureq);
	if (READ_ONCE(wf->requests_allocated) - wf->requests_freed > MAX_KEPT) {
		wf->requests_freed++;
		kfree(ureq);
	} else {
		llist_add(&ureq->spare_link, &wf->spare);
	}
}

struct xcomm_user_req *xcomm_user_req_get(struct xcomm_worker_file *wf, u32 slack, u32 cost,
					  bool sends)
{
	struct xcomm_user_req *ureq;
	struct llist_node *spare;

	lockdep_assert_held(&wf->submit_lock);

	if (wf->requests_begun - READ_ONCE(wf->requests_ended) >= wf->max_requests + slack ||
	    xcomm_budget_is_overdrawn(&wf->budget))
		return ERR_PTR(-EAGAIN);

	spare = wf->at_hand ?: llist_del_all(&wf->spare);
	if (spare) {
		wf->at_hand = spare->next;
		ureq = llist_entry(spare, struct xcomm_user_req, spare_link);
	} else {
		ureq = kmalloc(sizeof(*ureq), GFP_KERNEL_ACCOUNT);
		if (!ureq)
			return ERR_PTR(-ENOMEM);
		WRITE_ONCE(wf->requests_allocated, wf->requests_allocated + 1);
	}

	ureq->req.done = user_req_done;
	ureq->wf = wf;
	ureq->iov = NULL;
	ureq->ranges = NULL;
	ureq->cost = cost;
	ureq->send_cost = sends ? cost : 0;
	wf->budget.taken += cost;
	WRITE_ONCE(wf->budget.sends_taken, wf->budget.sends_taken + ureq->send_cost);
	wf->requests_begun++;
	return ureq;
}

void xcomm_user_req_unget(struct xcomm_user_req *ureq)
{
	struct xcomm_budget *budget = &ureq->wf->budget;

	user_req_free_lists(ureq);
	budget->taken -= ureq->cost;
	WRITE_ONCE(budget->sends_taken, budget->sends_taken - ureq->send_cost);
	ureq->wf->requests_begun--;
	llist_add(&ureq->spare_link, &ureq->wf->spare);
}

static void user_req_free_all(struct llist_node *first)
{
	struct xcomm_user_req *ureq, *next;

	llist_for_each_entry_safe(ureq, next, first, spare_link) {
		kfree(ureq);
		cond_resched();
	}
}

void xcomm_user_reqs_free(struct xcomm_worker_file *wf)
{
	user_req_free_all(wf->at_hand);
	user_req_free_all(llist_del_all(&wf->spare));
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
	/* The program may not enter again for long. */
	if (xcomm_budget_has_surplus(&wf->budget) && mutex_trylock(&wf->submit_lock)) {
		xcomm_budget_trim(&wf->budget);
		mutex_unlock(&wf->submit_lock);
	}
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
};
