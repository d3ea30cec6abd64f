// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From submission entries to calls of the exported API. */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev/worker_file.h"

static __always_inline int import_user_range(u64 addr, u64 length, struct iovec *range)
{
	range->iov_base = u64_to_user_ptr(addr);
	range->iov_len = length;
	if (!length)
		return 0;
	if (addr > ULONG_MAX || length > SSIZE_MAX || !access_ok(range->iov_base, length))
		return -EFAULT;
	return 0;
}

static __always_inline int import_range(struct iov_iter *iter, u8 direction, u64 addr, u64 length)
{
	struct iovec range;

	if (import_user_range(addr, length, &range))
		return -EFAULT;
	iov_iter_ubuf(iter, direction, range.iov_base, range.iov_len);
	return 0;
}

/* Not import_iovec(), which cuts a buffer short at 2 GiB. */
static int import_segments(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe, u8 direction)
{
	const struct xcomm_iov __user *user = u64_to_user_ptr(sqe->addr);
	size_t total = 0;

	for (unsigned int i = 0; i < sqe->length; i++) {
		struct xcomm_iov segment;

		if (copy_from_user(&segment, user + i, sizeof(segment)) ||
		    import_user_range(segment.addr, segment.length, &ureq->iov[i]))
			return -EFAULT;
		if (segment.length > SSIZE_MAX - total)
			return -E2BIG;
		total += segment.length;
	}
	iov_iter_init(&ureq->req.iter, direction, ureq->iov, sqe->length, total);
	return 0;
}

/* This and import_remote() leave the batch, since a page of the list may take long to come. */
static int import_iov(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe, u8 direction)
{
	int err;

	if (sqe->length > XCOMM_MAX_IOV)
		return -E2BIG;
	ureq->iov = kmalloc_array(sqe->length, sizeof(*ureq->iov), GFP_KERNEL_ACCOUNT);
	if (!ureq->iov)
		return -ENOMEM;

	xcomm_batch_end(ureq->wf->worker);
	err = import_segments(ureq, sqe, direction);
	xcomm_batch_begin(ureq->wf->worker);
	return err;
}

static __always_inline int import_inline(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe,
					 u8 direction)
{
	if (direction != ITER_SOURCE || sqe->addr)
		return -EINVAL;
	if (sqe->length > XCOMM_MAX_INLINE)
		return -E2BIG;

	memcpy(ureq->data, ureq->wf->ring.data, XCOMM_MAX_INLINE);
	ureq->vec = (struct kvec){ ureq->data, sqe->length };
	iov_iter_kvec(&ureq->req.iter, ITER_SOURCE, &ureq->vec, 1, sqe->length);
	ureq->req.flags &= ~XCOMM_INJECT;
	return 0;
}

static int import_slice(struct xcomm_req *req, const struct xcomm_sqe *sqe)
{
	req->slice = (struct xcomm_slice){ sqe->region, sqe->addr };
	req->slice_length = sqe->length;
	return sqe->layout == XCOMM_LAYOUT_FLAT ? 0 : -EINVAL;
}

static __always_inline int import_buffer(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe,
					 u8 direction)
{
	if (sqe->flags & XCOMM_SLICE)
		return import_slice(&ureq->req, sqe);
	if (sqe->region)
		return -EINVAL;
	switch (sqe->layout) {
	case XCOMM_LAYOUT_FLAT:
		return import_range(&ureq->req.iter, direction, sqe->addr, sqe->length);
	case XCOMM_LAYOUT_IOV:
		return import_iov(ureq, sqe, direction);
	case XCOMM_LAYOUT_INLINE:
		return import_inline(ureq, sqe, direction);
	default:
		return -EOPNOTSUPP;
	}
}

static int import_remote(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe,
			 struct xcomm_remote *remote)
{
	size_t size = sqe->nr_ranges * sizeof(*ureq->ranges);

	*remote = (struct xcomm_remote){ .key = sqe->key, .nr_ranges = sqe->nr_ranges };
	if (!sqe->nr_ranges) {
		remote->offset = sqe->offset;
		return 0;
	}
	if (sqe->nr_ranges > XCOMM_MAX_RANGES)
		return -E2BIG;
	ureq->ranges = kmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!ureq->ranges)
		return -ENOMEM;
	remote->ranges = ureq->ranges;

	xcomm_batch_end(ureq->wf->worker);
	size = copy_from_user(ureq->ranges, u64_to_user_ptr(sqe->ranges), size);
	xcomm_batch_begin(ureq->wf->worker);
	return size ? -EFAULT : 0;
}

/* A header in the ring is copied once, and its bytes mean nothing to the kernel. */
static int import_header(const struct xcomm_ring *ring, const struct xcomm_sqe *sqe,
			 struct kvec *vec, struct iov_iter *header)
{
	size_t start = sqe->layout == XCOMM_LAYOUT_INLINE ? sqe->length : 0;

	if (sqe->header)
		return import_range(header, ITER_SOURCE, sqe->header, sqe->header_length);
	if (start + sqe->header_length > XCOMM_MAX_INLINE)
		return -E2BIG;
	*vec = (struct kvec){ (void *)ring->data + start, sqe->header_length };
	iov_iter_kvec(header, ITER_SOURCE, vec, 1, vec->iov_len);
	return 0;
}

/* The fields of an entry that an opcode reads. */
enum {
	USES_HANDLE = BIT(0),
	USES_LENGTH = BIT(1),
	USES_PLACE = BIT(2), /* layout, addr and region */
	USES_TAG = BIT(3),
	USES_MASK = BIT(4), /* or what shares its place */
	USES_IMM = BIT(5),
	USES_COUNT = BIT(6), /* nr_ranges, or what shares its place */
	USES_KEY = BIT(7),
	READS_BUFFER = BIT(8),

	USES_DEST = USES_HANDLE | USES_LENGTH | USES_PLACE,
	USES_SOURCE = USES_DEST | READS_BUFFER,
	USES_REMOTE = USES_KEY | USES_MASK | USES_COUNT,
};

static int sqe_tag_send(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			struct xcomm_req *req)
{
	return xcomm_tag_send(worker, sqe->handle, sqe->tag, sqe->imm, req);
}

static int sqe_tag_recv(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			struct xcomm_req *req)
{
	return xcomm_tag_recv(worker, sqe->handle, sqe->tag, sqe->mask, req);
}

static int sqe_tag_probe(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			 struct xcomm_req *req)
{
	return xcomm_tag_probe(worker, sqe->handle, sqe->tag, sqe->mask, req);
}

static int sqe_msg_recv(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			struct xcomm_req *req)
{
	return xcomm_msg_recv(worker, sqe->handle, req);
}

static int sqe_msg_discard(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			   struct xcomm_req *req)
{
	return xcomm_msg_discard(worker, sqe->handle, req);
}

static int sqe_cancel(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
		      struct xcomm_req *req)
{
	if (sqe->flags & ~XCOMM_MORE)
		return -EOPNOTSUPP;
	xcomm_cancel(worker, sqe->user_data);
	return 0;
}

static int sqe_ep_close(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			struct xcomm_req *req)
{
	return xcomm_ep_close(worker, sqe->handle, sqe->user_data, sqe->flags | XCOMM_MORE);
}

static int sqe_stream_send(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			   struct xcomm_req *req)
{
	return xcomm_stream_send(worker, sqe->handle, req);
}

static int sqe_stream_recv(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			   struct xcomm_req *req)
{
	return xcomm_stream_recv(worker, sqe->handle, req);
}

static int sqe_stream_shutdown(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			       struct xcomm_req *req)
{
	return xcomm_stream_shutdown(worker, sqe->handle, req);
}

static int sqe_flush(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
		     struct xcomm_req *req)
{
	return xcomm_flush(worker, sqe->handle, req);
}

static int sqe_fence(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
		     struct xcomm_req *req)
{
	return xcomm_fence(worker, sqe->handle, req);
}

static int sqe_region_close(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			    struct xcomm_req *req)
{
	return xcomm_region_close(worker, sqe->handle, req);
}

static int sqe_stream_ready(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
			    struct xcomm_req *req)
{
	return xcomm_stream_ready(worker, req);
}

static int sqe_am_send_with_header(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
				   struct xcomm_req *req)
{
	struct xcomm_worker_file *wf = container_of(req, struct xcomm_user_req, req)->wf;
	struct iov_iter header;
	struct kvec vec;

	return import_header(&wf->ring, sqe, &vec, &header) ?:
		       xcomm_am_send(worker, sqe->handle, sqe->tag, &header, req);
}

static int sqe_am_send(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
		       struct xcomm_req *req)
{
	if (sqe->header_length)
		return sqe_am_send_with_header(worker, sqe, req);
	return xcomm_am_send(worker, sqe->handle, sqe->tag, NULL, req);
}

static int sqe_put(struct xcomm_worker *worker, const struct xcomm_sqe *sqe, struct xcomm_req *req)
{
	struct xcomm_remote to;

	return import_remote(container_of(req, struct xcomm_user_req, req), sqe, &to) ?:
		       xcomm_put(worker, sqe->handle, &to, sqe->tag, sqe->imm, req);
}

static int sqe_get(struct xcomm_worker *worker, const struct xcomm_sqe *sqe, struct xcomm_req *req)
{
	struct xcomm_remote from;

	return import_remote(container_of(req, struct xcomm_user_req, req), sqe, &from) ?:
		       xcomm_get(worker, sqe->handle, &from, req);
}

static int sqe_atomic(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
		      struct xcomm_req *req)
{
	struct xcomm_atomic_args args = {
		.key = sqe->key,
		.offset = sqe->offset,
		.size = sqe->length,
		.operand = sqe->imm,
		.expected = sqe->tag,
		.op = sqe->atomic_op,
	};

	return xcomm_atomic(worker, sqe->handle, &args, req);
}

static const struct opcode {
	int (*issue)(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
		     struct xcomm_req *req);
	u8 kind;
	u16 uses;
	bool is_command; /* needs a request only to report an error */
} opcodes[] = {
	[0] = { NULL, XCOMM_KIND_INVALID },
	[XCOMM_OP_TAG_SEND] = { sqe_tag_send, XCOMM_KIND_SEND, USES_SOURCE | USES_TAG | USES_IMM },
	[XCOMM_OP_TAG_RECV] = { sqe_tag_recv, XCOMM_KIND_RECV, USES_DEST | USES_TAG | USES_MASK },
	[XCOMM_OP_TAG_PROBE] = { sqe_tag_probe, XCOMM_KIND_PROBE,
				 USES_HANDLE | USES_TAG | USES_MASK },
	[XCOMM_OP_MSG_RECV] = { sqe_msg_recv, XCOMM_KIND_RECV, USES_DEST },
	[XCOMM_OP_MSG_DISCARD] = { sqe_msg_discard, XCOMM_KIND_DISCARD, USES_HANDLE },
	[XCOMM_OP_CANCEL] = { sqe_cancel, XCOMM_KIND_INVALID, 0, true },
	[XCOMM_OP_EP_CLOSE] = { sqe_ep_close, XCOMM_KIND_CLOSED, USES_HANDLE, true },
	[XCOMM_OP_STREAM_SEND] = { sqe_stream_send, XCOMM_KIND_STREAM_SEND, USES_SOURCE },
	[XCOMM_OP_STREAM_RECV] = { sqe_stream_recv, XCOMM_KIND_STREAM_RECV, USES_DEST },
	[XCOMM_OP_STREAM_SHUTDOWN] = { sqe_stream_shutdown, XCOMM_KIND_STREAM_SHUTDOWN,
				       USES_HANDLE },
	[XCOMM_OP_STREAM_READY] = { sqe_stream_ready, XCOMM_KIND_STREAM_READY, 0 },
	[XCOMM_OP_AM_SEND] = { sqe_am_send, XCOMM_KIND_AM_SEND,
			       USES_SOURCE | USES_TAG | USES_MASK | USES_COUNT },
	[XCOMM_OP_PUT] = { sqe_put, XCOMM_KIND_PUT,
			   USES_SOURCE | USES_REMOTE | USES_TAG | USES_IMM },
	[XCOMM_OP_GET] = { sqe_get, XCOMM_KIND_GET, USES_DEST | USES_REMOTE },
	[XCOMM_OP_ATOMIC] = { sqe_atomic, XCOMM_KIND_ATOMIC,
			      USES_HANDLE | USES_LENGTH | USES_REMOTE | USES_TAG | USES_IMM },
	[XCOMM_OP_FLUSH] = { sqe_flush, XCOMM_KIND_FLUSH, USES_HANDLE },
	[XCOMM_OP_FENCE] = { sqe_fence, XCOMM_KIND_FENCE, USES_HANDLE },
	[XCOMM_OP_REGION_CLOSE] = { sqe_region_close, XCOMM_KIND_REGION_CLOSED, USES_HANDLE },
};

static __always_inline int sqe_check(const struct xcomm_sqe *sqe, const struct opcode *opcode)
{
	u16 uses = opcode->uses;
	u64 stray = (uses & USES_HANDLE ? 0 : sqe->handle) |
		    (uses & USES_LENGTH ? 0 : sqe->length) |
		    (uses & USES_PLACE ? 0 : sqe->layout | sqe->addr | sqe->region) |
		    (uses & USES_TAG ? 0 : sqe->tag) | (uses & USES_MASK ? 0 : sqe->mask) |
		    (uses & USES_IMM ? 0 : sqe->imm) | (uses & USES_COUNT ? 0 : sqe->nr_ranges) |
		    (uses & USES_KEY ? 0 : sqe->key);

	if (!opcode->issue)
		return -EOPNOTSUPP;
	return stray ? -EINVAL : 0;
}

/* Turns an operation's own error into a completion. @ureq is NULL if it has none yet. */
static noinline int sqe_fail(struct xcomm_worker_file *wf, struct xcomm_user_req *ureq,
			     const struct opcode *opcode, int status)
{
	const struct xcomm_sqe *sqe = &wf->ring.sqe;
	int err;

	ureq = ureq  ?:
		       xcomm_user_req_get(wf, opcode->is_command ? wf->ring.sq_entries : 0,
					  XCOMM_REQUEST_COST, xcomm_entry_sends(sqe->opcode));
	if (IS_ERR(ureq))
		return PTR_ERR(ureq);
	ureq->req.flags = sqe->flags | XCOMM_MORE;
	ureq->req.user_data = sqe->user_data;

	/* A close that is refused names no endpoint, or it would pass for that one's end. */
	err = xcomm_fail(wf->worker, opcode->is_command ? 0 : sqe->handle, &ureq->req, opcode->kind,
			 status);
	if (err)
		xcomm_user_req_unget(ureq);
	return err;
}

/* An error return leaves the entry in the ring. */
static __always_inline int sqe_submit_as(struct xcomm_worker_file *wf, u8 index)
{
	const struct opcode *opcode = &opcodes[index];
	const struct xcomm_sqe *sqe = &wf->ring.sqe;
	u32 cost = XCOMM_REQUEST_COST;
	int err = sqe_check(sqe, opcode);
	struct xcomm_user_req *ureq;

	if (!err && opcode->is_command) {
		err = opcode->issue(wf->worker, sqe, NULL);
		if (!err)
			return 0;
	}
	if (!err && opcode->uses & USES_PLACE)
		cost += xcomm_entry_extras(sqe);
	err = err ?: xcomm_budget_cover(&wf->budget, cost);
	if (unlikely(err))
		return sqe_fail(wf, NULL, opcode, err);

	ureq = xcomm_user_req_get(wf, 0, cost, xcomm_entry_sends(index));
	if (IS_ERR(ureq))
		return PTR_ERR(ureq);
	ureq->req.flags = sqe->flags | XCOMM_MORE;
	ureq->req.user_data = sqe->user_data;
	if (opcode->uses & USES_PLACE)
		err = import_buffer(ureq, sqe,
				    opcode->uses & READS_BUFFER ? ITER_SOURCE : ITER_DEST);
	err = err ?: opcode->issue(wf->worker, sqe, &ureq->req);
	return unlikely(err) ? sqe_fail(wf, ureq, opcode, err) : 0;
}

/* With a constant, the compiler leaves only the steps and checks that the opcode needs. */
static __always_inline int sqe_submit(struct xcomm_worker_file *wf, u8 index)
{
	if (index == XCOMM_OP_TAG_SEND)
		return sqe_submit_as(wf, XCOMM_OP_TAG_SEND);
	if (index == XCOMM_OP_TAG_RECV)
		return sqe_submit_as(wf, XCOMM_OP_TAG_RECV);
	if (index == XCOMM_OP_AM_SEND)
		return sqe_submit_as(wf, XCOMM_OP_AM_SEND);
	if (index == XCOMM_OP_MSG_DISCARD)
		return sqe_submit_as(wf, XCOMM_OP_MSG_DISCARD);
	if (index >= ARRAY_SIZE(opcodes))
		index = 0;
	return sqe_submit_as(wf, array_index_nospec(index, ARRAY_SIZE(opcodes)));
}

static bool sqe_is_receive(u8 opcode)
{
	return opcode == XCOMM_OP_TAG_RECV || opcode == XCOMM_OP_STREAM_RECV;
}

/*
 * A cancel or a probe may look at every operation or message that there is. So at each tick other
 * threads, and the work of keeping peers alive, get the engine lock.
 */
static noinline int submit_give_way(struct xcomm_worker_file *wf)
{
	xcomm_batch_end(wf->worker);
	cond_resched();
	xcomm_batch_begin(wf->worker);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static __always_inline int submit_entries(struct xcomm_worker_file *wf, int pending)
{
	unsigned long began = jiffies;
	bool has_sent = false;

	while (pending--) {
		u8 opcode = xcomm_sq_peek(&wf->ring)->opcode;
		int err;

		if (!sqe_is_receive(opcode)) {
			has_sent = true;
		} else if (!pending && has_sent) {
			/* So that a message travels while the receive for its reply is posted. */
			xcomm_submit(wf->worker);
			xcomm_batch_begin(wf->worker);
		}
		err = sqe_submit(wf, opcode);
		if (unlikely(err))
			return err;
		xcomm_sq_advance(&wf->ring);
		if (likely(!time_after(jiffies, began) && !need_resched()))
			continue;
		if (submit_give_way(wf))
			return -EINTR;
		began = jiffies;
	}
	return 0;
}

/*
 * Entries are submitted with XCOMM_MORE, which holds their frames back, and in a batch, which
 * stays open. Whatever this returns, the caller must then call xcomm_submit(), xcomm_poll(),
 * xcomm_spin() or xcomm_wait().
 */
int xcomm_submit_all(struct xcomm_worker_file *wf)
{
	int pending, err;

	if (xcomm_sq_is_empty(&wf->ring) && !READ_ONCE(wf->budget.throttled_at))
		return 0;
	/* Its holder may be waiting for a page of an injected send. */
	if (!mutex_trylock(&wf->submit_lock) && mutex_lock_killable(&wf->submit_lock))
		return -EINTR;

	xcomm_batch_begin(wf->worker);
	pending = xcomm_sq_pending(&wf->ring);
	err = pending < 0 ? pending : submit_entries(wf, pending);
	xcomm_sq_publish(&wf->ring, wf->requests_begun, xcomm_budget_throttle(&wf->budget));
	mutex_unlock(&wf->submit_lock);
	return err;
}
