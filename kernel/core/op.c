// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ratelimit.h>
#include <linux/slab.h>

#include "core/op.h"
#include "mem/fault.h"

static_assert(sizeof(struct xcomm_op) <= sizeof_field(struct xcomm_req, opaque));

#define SPARE_SUBREQS 4

struct xcomm_fault_wait {
	struct xcomm_poller poller;
	struct xcomm_fault *fault;
	struct xcomm_op *op;
	void (*resume)(struct xcomm_op *op, int err);
};

static void op_end_lasting(struct xcomm_op *op, int status)
{
	static DEFINE_RATELIMIT_STATE(rate, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	struct xcomm_worker *worker = op->worker;

	worker->nr_lost += status == -ETIMEDOUT || status == -ECANCELED;
	if (!--worker->nr_lasting && worker->nr_lost && __ratelimit(&rate))
		xcomm_worker_log(worker, "%u quiet sends were not taken in time after it had ended",
				 worker->nr_lost);
}

void xcomm_op_complete(struct xcomm_op *op, int status)
{
	struct xcomm_worker *worker = op->worker;

	xcomm_assert_engine(worker);

	xcomm_op_stop_waiting(op);
	xcomm_op_undo(op);
	if (!list_empty(&op->link))
		list_del(&op->link);
	xcomm_op_unlist(op);
	if (unlikely(op->lasting) && !op->owner)
		op_end_lasting(op, op->status ?: status);

	xcomm_op_result(op)->status = op->status ?: status;
	list_add_tail(&op->done_entry.link, op->owner ? &worker->subreqs_done : &worker->done);
}

struct xcomm_op *xcomm_subreq_alloc(struct xcomm_worker *worker, enum xcomm_kind kind, void *owner,
				    void (*done)(struct xcomm_req *req))
{
	struct xcomm_req *req = xcomm_spares_get(&worker->spare_subreqs, sizeof(*req));
	struct xcomm_op *op;

	if (!req)
		return NULL;
	req->done = done;
	req->flags = 0;
	req->user_data = 0;
	op = xcomm_req_op(req);
	xcomm_op_init(op, worker, kind, NULL);
	op->owner = owner;
	xcomm_op_accept(op);
	return op;
}

void xcomm_subreqs_finish(struct xcomm_worker *worker)
{
	struct xcomm_op *op;

	while ((op = list_first_entry_or_null(&worker->subreqs_done, struct xcomm_op,
					      done_entry.link))) {
		struct xcomm_req *req = xcomm_op_req(op);

		list_del(&op->done_entry.link);
		req->done(req);
		xcomm_spares_put(&worker->spare_subreqs, req, SPARE_SUBREQS);
		if (need_resched())
			cond_resched();
	}
}

/* Cancels are rare, so operations are indexed only here, and each just once. */
struct xcomm_id_node *xcomm_op_find(struct xcomm_worker *worker, u64 user_data)
{
	struct xcomm_op *op;

	list_for_each_entry_reverse(op, &worker->operations, live_link) {
		if (xcomm_id_node_is_linked(&op->cancel_node))
			break;
		cond_resched();
	}
	list_for_each_entry_continue(op, &worker->operations, live_link) {
		xcomm_id_tree_add(&worker->cancellable, &op->cancel_node,
				  xcomm_op_result(op)->user_data);
		cond_resched();
	}
	return xcomm_id_tree_find(&worker->cancellable, user_data);
}

void xcomm_op_end_closing(struct xcomm_op *op, int status)
{
	xcomm_region_stop_waiting(op->worker->ctx, &op->closing.waiter);
	xcomm_poller_remove(&op->closing.poller);
	xcomm_op_complete(op, status);
}

static bool op_closing_poll(struct xcomm_poller *poller)
{
	xcomm_op_end_closing(container_of(poller, struct xcomm_op, closing.poller), 0);
	return true;
}

static const struct xcomm_poller_ops closing_ops = { .poll = op_closing_poll };

static void op_region_gone(struct xcomm_region_waiter *waiter)
{
	xcomm_poller_wake(&container_of(waiter, struct xcomm_op, closing.waiter)->closing.poller);
}

int xcomm_op_start_closing(struct xcomm_op *op, xcomm_handle region)
{
	op->state = XCOMM_REGION_CLOSING;
	op->closing.waiter.wake = op_region_gone;
	xcomm_poller_init(&op->closing.poller, &op->worker->loop, &closing_ops);
	xcomm_op_result(op)->handle = region;
	return xcomm_region_retire(op->worker->ctx, region, &op->closing.waiter);
}

static int fault_wait_end(struct xcomm_fault_wait *fault_wait)
{
	int err = xcomm_fault_end(fault_wait->fault);

	xcomm_poller_remove(&fault_wait->poller);
	fault_wait->op->fault_wait = NULL;
	kfree(fault_wait);
	return err;
}

static bool fault_wait_poll(struct xcomm_poller *poller)
{
	struct xcomm_fault_wait *fault_wait = container_of(poller, struct xcomm_fault_wait, poller);
	typeof(fault_wait->resume) resume = fault_wait->resume;
	struct xcomm_op *op = fault_wait->op;

	resume(op, fault_wait_end(fault_wait));
	return true;
}

static const struct xcomm_poller_ops fault_wait_ops = { .poll = fault_wait_poll };

static void fault_wait_page_arrived(void *poller)
{
	xcomm_poller_wake(poller);
}

static void fault_wait_fault_gone(struct xcomm_mm_ctx *mm_ctx)
{
	xcomm_context_put(container_of(mm_ctx, struct xcomm_context, mm_ctx));
}

static const struct xcomm_fault_ops fault_ops = { .done = fault_wait_page_arrived,
						  .gone = fault_wait_fault_gone };

int xcomm_op_wait_for_page(struct xcomm_op *op, void (*resume)(struct xcomm_op *op, int err))
{
	bool write = op->state == XCOMM_RECV_MATCHED || op->state == XCOMM_STREAM_RECEIVING ||
		     op->state == XCOMM_ATOMIC_SERVING;
	struct xcomm_fault_wait *fault_wait;
	struct xcomm_fault *fault;

	if (op->fault_wait)
		return 0;

	fault_wait = kmalloc(sizeof(*fault_wait), GFP_KERNEL_ACCOUNT);
	if (!fault_wait)
		return -ENOMEM;
	xcomm_poller_init(&fault_wait->poller, &op->worker->loop, &fault_wait_ops);

	fault = xcomm_fault_start(&op->buf, write, &fault_ops, &fault_wait->poller);
	if (IS_ERR(fault)) {
		kfree(fault_wait);
		return PTR_ERR(fault);
	}

	kref_get(&op->worker->ctx->ref);
	fault_wait->fault = fault;
	fault_wait->op = op;
	fault_wait->resume = resume;
	op->fault_wait = fault_wait;
	return 0;
}

void xcomm_op_stop_waiting(struct xcomm_op *op)
{
	if (op->fault_wait)
		fault_wait_end(op->fault_wait);
}
