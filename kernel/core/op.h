/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An operation: the private part of a consumer's request. Guarded by the engine lock. */
#ifndef XCOMM_CORE_OP_H
#define XCOMM_CORE_OP_H

#include "core/event.h"
#include "core/id_tree.h"
#include "core/region.h"
#include "mem/buf.h"
#include "transport/transport.h"

enum xcomm_op_state {
	XCOMM_OP_NEW,
	XCOMM_SEND_QUEUED, /* on its channel's sendq; the peer knows nothing of it */
	XCOMM_SEND_EAGER, /* the peer has the header and awaits more payload */
	XCOMM_SEND_WAITING, /* for the peer's FIN */
	XCOMM_SEND_OVER, /* completes with its last chunk */
	XCOMM_RECV_POSTED, /* or a probe that waits */
	XCOMM_RECV_MATCHED,
	XCOMM_STREAM_RECEIVING,
	XCOMM_STREAM_WAITING, /* for a stream that is ready */
	XCOMM_RMA_POSTED, /* a put, get, atomic, flush or fence on one endpoint */
	XCOMM_RMA_EVERYWHERE, /* a flush or fence that has a subrequest on each */
	XCOMM_RMA_REQUESTED, /* a subrequest that awaits the target's answer */
	XCOMM_ATOMIC_SERVING, /* a subrequest that fetches the page for a peer's atomic */
	XCOMM_REGION_CLOSING,
};

/* Keeps what a receiver asks for again, after it has missed a page, out of the counters. */
struct xcomm_rndv_count {
	size_t reached; /* the furthest end of a chunk */
	size_t counted;
};

struct xcomm_send_state {
	struct xcomm_ep *ep;
	struct xcomm_id_node id; /* in ep->sends, from its first frame until it is over */
	struct list_head ep_link; /* in ep->all_sends */
	u8 channel;
	u16 header_length; /* of an active message; the header is in the bounce */
	bool rendezvous;
	bool deferred; /* a rendezvous only for want of credit, which FETCH may make eager */
	bool pulled; /* so a receive has matched it */
	bool allows_read;
	bool needs_commit;
	bool cancel_sent;
	bool abort_sent;
	struct xcomm_rndv_count count;
};

struct xcomm_rma_state {
	struct xcomm_ep *ep;
	struct list_head ep_link; /* in ep->rma.ops */
	u64 order;
	u64 remote_flush; /* the writes that must be proven */
	bool owes_notice;
	bool may_be_local; /* so a library must not overtake it through a mapping */
	union {
		struct {
			u64 key;
			u64 end; /* of the last range in the region */
			struct xcomm_range range; /* what is left of the current one */
			const struct xcomm_range *next_range;
			bool is_list;
		};
		struct xcomm_atomic_args atomic;
		struct {
			struct xcomm_id_node flush_node; /* in ep->rma.flushes */
			int failure; /* of what the flush covers */
		};
	};
};

/* Bytes that were copied on submission. */
struct xcomm_bounce {
	struct iov_iter iter; /* over an injected payload */
	struct kvec vec;
	u8 bytes[]; /* an active message's header, then that payload */
};

struct xcomm_op {
	struct xcomm_done_entry done_entry;
	struct xcomm_worker *worker;
	struct list_head live_link;
	struct xcomm_id_node cancel_node;
	struct list_head link; /* in the one queue of its endpoint that it waits in */

	enum xcomm_op_state state : 8;
	bool needs_progress; /* too long for one frame */
	bool cancelled; /* after it had matched; see xcomm_cancel_if_stalled() */
	bool lasting; /* it has been let go on after the worker's shutdown */
	int status; /* the first failure */
	struct xcomm_buf buf;
	struct xcomm_region *region; /* behind the buffer, or NULL */
	struct xcomm_bounce *bounce;
	struct xcomm_fault_wait *fault_wait; /* while a helper fetches a page */
	size_t offset; /* what has been sent, or asked for */
	unsigned int nr_chunks;
	unsigned int nr_subreqs;
	unsigned long accepted; /* in jiffies */
	void *owner; /* set only in a subrequest; see xcomm_subreq_alloc() */

	union {
		struct xcomm_send_state send;
		struct xcomm_posted_recv posted; /* while posted */
		struct { /* once matched */
			struct xcomm_msg *msg;
			u64 skip; /* the message's bytes before the buffer's */
			struct xcomm_rndv_count count;
		};
		struct {
			struct xcomm_ep *ep;
			size_t intact; /* the bytes before the first piece that failed */
		} stream;
		struct xcomm_rma_state rma;
		struct {
			struct xcomm_ep *ep;
			struct xcomm_id_node id; /* in ep->rma.awaited */
		} request;
		struct xcomm_atomic_args served_atomic;
		struct {
			struct xcomm_region_waiter waiter;
			struct xcomm_poller poller;
		} closing;
	};
};

static inline struct xcomm_op *xcomm_req_op(struct xcomm_req *req)
{
	return (struct xcomm_op *)req->opaque;
}

static inline struct xcomm_req *xcomm_op_req(struct xcomm_op *op)
{
	return container_of((void *)op, struct xcomm_req, opaque);
}

static inline struct xcomm_completion *xcomm_op_result(struct xcomm_op *op)
{
	return &xcomm_op_req(op)->completion;
}

static inline u8 xcomm_op_space(struct xcomm_op *op)
{
	return xcomm_op_req(op)->flags >> XCOMM_SPACE_SHIFT;
}

static inline void xcomm_op_set_status(struct xcomm_op *op, int status)
{
	op->status = op->status ?: status;
}

/* Neither needs a lock. The second is for one that is then not accepted. */
static __always_inline int xcomm_op_init(struct xcomm_op *op, struct xcomm_worker *worker,
					 enum xcomm_kind kind, const struct iov_iter *iter)
{
	struct xcomm_req *req = xcomm_op_req(op);

	req->completion = (struct xcomm_completion){ .user_data = req->user_data, .kind = kind };
	op->done_entry.is_event = false;
	op->worker = worker;
	xcomm_id_node_init(&op->cancel_node);
	INIT_LIST_HEAD(&op->link);
	op->state = XCOMM_OP_NEW;
	op->needs_progress = false;
	op->cancelled = false;
	op->lasting = false;
	op->status = 0;
	op->bounce = NULL;
	op->region = NULL;
	op->owner = NULL;
	op->nr_subreqs = 0;
	op->fault_wait = NULL;
	op->offset = 0;
	op->nr_chunks = 0;
	return xcomm_buf_init(&op->buf, &worker->ctx->mm_ctx, iter);
}

static inline void xcomm_op_undo(struct xcomm_op *op)
{
	if (unlikely(op->bounce))
		kfree(op->bounce);
	if (op->region)
		xcomm_region_end(op->region);
}

static inline void xcomm_op_accept(struct xcomm_op *op)
{
	xcomm_assert_engine(op->worker);

	list_add_tail(&op->live_link, &op->worker->operations);
	op->accepted = jiffies;
	op->needs_progress = op->buf.length > XCOMM_MAX_FRAME;
	if (op->needs_progress)
		xcomm_worker_need_progress(op->worker, 1);
	op->worker->requests_begun += !op->owner;
}

/* Undoes xcomm_op_accept(), but for the count of requests. */
static inline void xcomm_op_unlist(struct xcomm_op *op)
{
	struct xcomm_worker *worker = op->worker;

	xcomm_cursors_pass(worker, &op->live_link);
	__list_del_entry(&op->live_link);
	xcomm_id_tree_del(&worker->cancellable, &op->cancel_node);
	if (op->needs_progress)
		xcomm_worker_need_progress(worker, -1);
}

/*
 * Run or queue the callback of a request that has succeeded without being accepted, and whose
 * completion is filled in. It needs no xcomm_op_init(), and may be gone on return.
 */
static inline void xcomm_req_deliver(struct xcomm_worker *worker, struct xcomm_req *req)
{
	struct xcomm_done_entry *done_entry = &xcomm_req_op(req)->done_entry;

	if (xcomm_may_call_back(worker, req->flags & XCOMM_QUIET)) {
		req->done(req);
		return;
	}
	done_entry->is_event = false;
	list_add_tail(&done_entry->link, &worker->done);
	worker->requests_begun++;
}

/* The same for a consumer's operation that has been accepted, and waits in no queue. */
static inline void xcomm_op_deliver(struct xcomm_op *op)
{
	xcomm_op_undo(op);
	xcomm_op_unlist(op);
	op->worker->requests_begun--;
	xcomm_req_deliver(op->worker, xcomm_op_req(op));
}

/* Queue the callback. @status counts only if nothing has failed before. */
void xcomm_op_complete(struct xcomm_op *op, int status);

#define XCOMM_SUBREQ_COST roundup_pow_of_two(sizeof(struct xcomm_req))

/*
 * An operation that the engine makes and accepts for itself, with an empty buffer;
 * or NULL. Its callback runs in xcomm_subreqs_finish(), which then frees it.
 */
struct xcomm_op *xcomm_subreq_alloc(struct xcomm_worker *worker, enum xcomm_kind kind, void *owner,
				    void (*done)(struct xcomm_req *req));
void xcomm_subreqs_finish(struct xcomm_worker *worker);

/* The oldest operation with this user data; the next is at its cancel_node. */
struct xcomm_id_node *xcomm_op_find(struct xcomm_worker *worker, u64 user_data);

/* Close a region. The operation completes once that has gone, or when it is ended. */
int xcomm_op_start_closing(struct xcomm_op *op, xcomm_handle region);
void xcomm_op_end_closing(struct xcomm_op *op, int status);

/* After -EAGAIN from the buffer: fetch the page, and then call @resume in the engine. */
int xcomm_op_wait_for_page(struct xcomm_op *op, void (*resume)(struct xcomm_op *op, int err));
void xcomm_op_stop_waiting(struct xcomm_op *op);

#endif
