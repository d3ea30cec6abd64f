// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From submission entries to calls of the exported API. */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev/worker_file.h"

static int import_user_range(u64 addr, u64 length, struct iovec *range)
{
	range->iov_base = u64_to_user_ptr(addr);
	range->iov_len = length;
	if (!length)
		return 0;
	if (addr > ULONG_MAX || length > SSIZE_MAX || !access_ok(range->iov_base, length))
		return -EFAULT;
	return 0;
}

static int import_range(struct iov_iter *iter, u8 direction, u64 addr, u64 length)
{
	struct iovec range;

	if (import_user_range(addr, length, &range))
		return -EFAULT;
	iov_iter_ubuf(iter, direction, range.iov_base, range.iov_len);
	return 0;
}

/* Not import_iovec(), which cuts a buffer short at 2 GiB. */
static int import_iov(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe, u8 direction)
{
	const struct xcomm_iov __user *user = u64_to_user_ptr(sqe->addr);
	size_t total = 0;
	unsigned int i;

	if (sqe->length > XCOMM_MAX_IOV)
		return -E2BIG;
	ureq->iov = kmalloc_array(sqe->length, sizeof(*ureq->iov), GFP_KERNEL_ACCOUNT);
	if (!ureq->iov)
		return -ENOMEM;

	for (i = 0; i < sqe->length; i++) {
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

static int import_inline(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe, u8 direction)
{
	if (direction != ITER_SOURCE || sqe->addr)
		return -EINVAL;
	if (sqe->length > XCOMM_MAX_INLINE)
		return -E2BIG;

	memcpy(ureq->data, sqe->data, XCOMM_MAX_INLINE);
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

static int import_buffer(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe, u8 direction)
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
	return copy_from_user(ureq->ranges, u64_to_user_ptr(sqe->ranges), size) ? -EFAULT : 0;
}

static int import_header(const struct xcomm_sqe *sqe, struct kvec *vec, struct iov_iter *header)
{
	size_t start = sqe->layout == XCOMM_LAYOUT_INLINE ? sqe->length : 0;

	if (sqe->header)
		return import_range(header, ITER_SOURCE, sqe->header, sqe->header_length);
	if (start + sqe->header_length > XCOMM_MAX_INLINE)
		return -E2BIG;
	*vec = (struct kvec){ (void *)sqe->data + start, sqe->header_length };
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

static int sqe_am_send(struct xcomm_worker *worker, const struct xcomm_sqe *sqe,
		       struct xcomm_req *req)
{
	struct iov_iter header;
	struct kvec vec;

	return import_header(sqe, &vec, &header) ?:
		       xcomm_am_send(worker, sqe->handle, sqe->tag, &header, req);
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

static const struct opcode *sqe_opcode(const struct xcomm_sqe *sqe)
{
	if (sqe->opcode >= ARRAY_SIZE(opcodes))
		return &opcodes[0];
	return &opcodes[array_index_nospec(sqe->opcode, ARRAY_SIZE(opcodes))];
}

static int sqe_check(const struct xcomm_sqe *sqe, const struct opcode *opcode)
{
	u16 set = (sqe->handle ? USES_HANDLE : 0) | (sqe->length ? USES_LENGTH : 0) |
		  (sqe->layout || sqe->addr || sqe->region ? USES_PLACE : 0) |
		  (sqe->tag ? USES_TAG : 0) | (sqe->mask ? USES_MASK : 0) |
		  (sqe->imm ? USES_IMM : 0) | (sqe->nr_ranges ? USES_COUNT : 0) |
		  (sqe->key ? USES_KEY : 0);

	if (!opcode->issue)
		return -EOPNOTSUPP;
	return set & ~opcode->uses ? -EINVAL : 0;
}

static int sqe_issue(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe,
		     const struct opcode *opcode)
{
	int err = 0;

	if (opcode->uses & USES_PLACE)
		err = import_buffer(ureq, sqe,
				    opcode->uses & READS_BUFFER ? ITER_SOURCE : ITER_DEST);
	return err ?: opcode->issue(ureq->wf->worker, sqe, &ureq->req);
}

/* An error return leaves the entry in the ring. An operation's own error becomes a completion. */
static int sqe_submit(struct xcomm_worker_file *wf, const struct xcomm_sqe *sqe)
{
	const struct opcode *opcode = sqe_opcode(sqe);
	u32 cost = XCOMM_REQUEST_COST + xcomm_entry_extras(sqe);
	int err = sqe_check(sqe, opcode);
	struct xcomm_user_req *ureq;

	if (!err && opcode->is_command) {
		err = opcode->issue(wf->worker, sqe, NULL);
		if (!err)
			return 0;
	}

	err = err ?: xcomm_budget_cover(&wf->budget, cost);
	ureq = xcomm_user_req_get(wf, opcode->is_command ? wf->ring.sq_entries : 0,
				  err ? XCOMM_REQUEST_COST : cost, xcomm_entry_sends(sqe));
	if (IS_ERR(ureq))
		return PTR_ERR(ureq);
	ureq->req.flags = sqe->flags | XCOMM_MORE;
	ureq->req.user_data = sqe->user_data;

	err = err ?: sqe_issue(ureq, sqe, opcode);
	/* A close that is refused names no endpoint, or it would pass for that one's end. */
	if (err)
		err = xcomm_fail(wf->worker, opcode->is_command ? 0 : sqe->handle, &ureq->req,
				 opcode->kind, err);
	if (err)
		xcomm_user_req_unget(ureq);
	return err;
}

static bool sqe_is_receive(const struct xcomm_sqe *sqe)
{
	return sqe->opcode == XCOMM_OP_TAG_RECV || sqe->opcode == XCOMM_OP_STREAM_RECV;
}

/*
 * Entries are submitted with XCOMM_MORE, which holds their frames back. Whatever this returns,
 * the caller must then call xcomm_submit(), xcomm_poll(), xcomm_spin() or xcomm_wait().
 */
int xcomm_submit_all(struct xcomm_worker_file *wf)
{
	int pending, err;

	if (xcomm_sq_is_empty(&wf->ring) && !xcomm_budget_has_surplus(&wf->budget) &&
	    !READ_ONCE(wf->budget.throttled_at))
		return 0;
	/* Its holder may be waiting for a page of an injected send. */
	if (mutex_lock_killable(&wf->submit_lock))
		return -EINTR;

	pending = xcomm_sq_pending(&wf->ring);
	err = min(pending, 0);
	for (bool sent = false; pending > 0 && !err; pending--) {
		const struct xcomm_sqe *sqe = xcomm_sq_peek(&wf->ring);

		/* So that a message is on the wire while the receive for its reply is posted. */
		if (pending == 1 && sent && sqe_is_receive(sqe))
			xcomm_submit(wf->worker);
		sent |= !sqe_is_receive(sqe);
		err = sqe_submit(wf, sqe);
		if (!err)
			xcomm_sq_advance(&wf->ring);
		/* A cancel or a probe may look at every operation or message that there is. */
		if (unlikely(fatal_signal_pending(current)))
			err = -EINTR;
		if (need_resched())
			cond_resched();
	}
	xcomm_budget_trim(&wf->budget);
	xcomm_sq_publish(&wf->ring, wf->requests_begun, xcomm_budget_throttle(&wf->budget));
	mutex_unlock(&wf->submit_lock);
	return err;
}
