// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ratelimit.h>
#include <linux/slab.h>

#include "core/op.h"
#include "mem/fault.h"

static_assert(sizeof(struct xcomm_op) <= sizeof_field(struct xcomm_req, opaque));

struct xcomm_parking {
	struct xcomm_source source;
	struct xcomm_fault *fault;
	struct xcomm_op *op;
	void (*resume)(struct xcomm_op *op, int err);
};

int xcomm_op_init(struct xcomm_op *op, struct xcomm_worker *worker, enum xcomm_kind kind,
		  const struct iov_iter *iter)
{
	struct xcomm_req *req = xcomm_op_req(op);

	req->completion = (struct xcomm_completion){ .user_data = req->user_data, .kind = kind };
	op->note.is_event = false;
	op->worker = worker;
	xcomm_key_init(&op->cancel_key);
	INIT_LIST_HEAD(&op->link);
	op->state = XCOMM_OP_NEW;
	op->cancelled = false;
	op->lasting = false;
	op->status = 0;
	op->bounce = NULL;
	op->region = NULL;
	op->owner = NULL;
	op->nr_children = 0;
	op->parking = NULL;
	op->offset = 0;
	op->nr_chunks = 0;
	return xcomm_buf_init(&op->buf, &worker->ctx->space, iter);
}

void xcomm_op_undo(struct xcomm_op *op)
{
	if (unlikely(op->bounce))
		kfree(op->bounce);
	if (op->region)
		xcomm_region_put(op->region);
}

void xcomm_op_accept(struct xcomm_op *op)
{
	xcomm_assert_engine(op->worker);

	list_add_tail(&op->live_link, &op->worker->operations);
	op->accepted = jiffies;
	op->pressing = op->buf.length > XCOMM_MAX_FRAME;
	xcomm_worker_press(op->worker, op->pressing);
	op->worker->requests_begun += !op->owner;
}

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

	xcomm_op_unpark(op);
	xcomm_op_undo(op);
	if (!list_empty(&op->link))
		list_del(&op->link);
	xcomm_bookmarks_pass(worker, &op->live_link);
	list_del(&op->live_link);
	xcomm_index_del(&worker->cancellable, &op->cancel_key);
	xcomm_worker_press(worker, -op->pressing);
	if (unlikely(op->lasting) && !op->owner)
		op_end_lasting(op, op->status ?: status);

	xcomm_op_result(op)->status = op->status ?: status;
	list_add_tail(&op->note.link, op->owner ? &worker->children_done : &worker->done);
}

struct xcomm_op *xcomm_child_alloc(struct xcomm_worker *worker, enum xcomm_kind kind, void *owner,
				   void (*done)(struct xcomm_req *req))
{
	struct xcomm_req *req = kmalloc(sizeof(*req), GFP_KERNEL_ACCOUNT);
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

void xcomm_children_finish(struct xcomm_worker *worker)
{
	struct xcomm_op *op;

	while ((op = list_first_entry_or_null(&worker->children_done, struct xcomm_op,
					      note.link))) {
		struct xcomm_req *req = xcomm_op_req(op);

		list_del(&op->note.link);
		req->done(req);
		kfree(req);
		cond_resched();
	}
}

/* Cancels are rare, so operations are indexed only here, and each just once. */
struct xcomm_key *xcomm_op_find(struct xcomm_worker *worker, u64 user_data)
{
	struct xcomm_op *op;

	list_for_each_entry_reverse(op, &worker->operations, live_link) {
		if (xcomm_key_is_indexed(&op->cancel_key))
			break;
		cond_resched();
	}
	list_for_each_entry_continue(op, &worker->operations, live_link) {
		xcomm_index_add(&worker->cancellable, &op->cancel_key,
				xcomm_op_result(op)->user_data);
		cond_resched();
	}
	return xcomm_index_find(&worker->cancellable, user_data);
}

void xcomm_op_end_closing(struct xcomm_op *op, int status)
{
	xcomm_region_stop_waiting(op->worker->ctx, &op->closing.waiter);
	xcomm_source_remove(&op->closing.source);
	xcomm_op_complete(op, status);
}

static bool op_closing_poll(struct xcomm_source *source)
{
	xcomm_op_end_closing(container_of(source, struct xcomm_op, closing.source), 0);
	return true;
}

static const struct xcomm_source_ops closing_ops = { .poll = op_closing_poll };

static void op_region_gone(struct xcomm_region_waiter *waiter)
{
	xcomm_source_wake(&container_of(waiter, struct xcomm_op, closing.waiter)->closing.source);
}

int xcomm_op_start_closing(struct xcomm_op *op, xcomm_handle region)
{
	op->state = XCOMM_REGION_CLOSING;
	op->closing.waiter.wake = op_region_gone;
	xcomm_source_init(&op->closing.source, &op->worker->loop, &closing_ops);
	xcomm_op_result(op)->handle = region;
	return xcomm_region_retire(op->worker->ctx, region, &op->closing.waiter);
}

static int parking_end(struct xcomm_parking *parking)
{
	int err = xcomm_fault_end(parking->fault);

	xcomm_source_remove(&parking->source);
	parking->op->parking = NULL;
	kfree(parking);
	return err;
}

static bool parking_poll(struct xcomm_source *source)
{
	struct xcomm_parking *parking = container_of(source, struct xcomm_parking, source);
	typeof(parking->resume) resume = parking->resume;
	struct xcomm_op *op = parking->op;

	resume(op, parking_end(parking));
	return true;
}

static const struct xcomm_source_ops parking_ops = { .poll = parking_poll };

static void parking_page_arrived(void *source)
{
	xcomm_source_wake(source);
}

static void parking_fault_gone(struct xcomm_space *space)
{
	xcomm_context_put(container_of(space, struct xcomm_context, space));
}

static const struct xcomm_fault_ops fault_ops = { .done = parking_page_arrived,
						  .gone = parking_fault_gone };

int xcomm_op_park(struct xcomm_op *op, void (*resume)(struct xcomm_op *op, int err))
{
	bool write = op->state == XCOMM_RECV_MATCHED || op->state == XCOMM_STREAM_RECEIVING ||
		     op->state == XCOMM_ATOMIC_SERVING;
	struct xcomm_parking *parking;
	struct xcomm_fault *fault;

	if (op->parking)
		return 0;

	parking = kmalloc(sizeof(*parking), GFP_KERNEL_ACCOUNT);
	if (!parking)
		return -ENOMEM;
	xcomm_source_init(&parking->source, &op->worker->loop, &parking_ops);

	fault = xcomm_fault_start(&op->buf, write, &fault_ops, &parking->source);
	if (IS_ERR(fault)) {
		kfree(parking);
		return PTR_ERR(fault);
	}

	kref_get(&op->worker->ctx->ref);
	parking->fault = fault;
	parking->op = op;
	parking->resume = resume;
	op->parking = parking;
	return 0;
}

void xcomm_op_unpark(struct xcomm_op *op)
{
	if (op->parking)
		parking_end(op->parking);
}
