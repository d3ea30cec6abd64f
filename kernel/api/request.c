// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "api/request.h"
#include "proto/abort.h"
#include "proto/quick.h"
#include "proto/rma.h"
#include "proto/send.h"

static int req_use_slice(struct xcomm_op *op, bool is_source)
{
	struct xcomm_req *req = xcomm_op_req(op);

	op->region = xcomm_region_get(op->worker->ctx, req->slice.region);
	if (!op->region)
		return -EBADF;
	if (!is_source && !(op->region->access & XCOMM_ACCESS_LOCAL_WRITE))
		return -EACCES;
	if (!xcomm_memory_contains(&op->region->memory, req->slice.offset, req->slice_length) ||
	    req->slice_length > SSIZE_MAX)
		return -ERANGE;
	xcomm_buf_init_memory(&op->buf, &op->region->memory, req->slice.offset, req->slice_length,
			      !is_source);
	return 0;
}

static int req_copy_from(void *to, const struct iov_iter *from, size_t skip, size_t length)
{
	struct iov_iter cursor = *from;

	if (skip)
		iov_iter_advance(&cursor, skip);
	return copy_from_iter_full(to, length, &cursor) ? 0 : -EFAULT;
}

static int req_inject(struct xcomm_op *op, void *to)
{
	struct xcomm_bounce *bounce = op->bounce;
	size_t length = op->buf.length;
	int err = -EFAULT;

	if (op->buf.memory)
		err = xcomm_buf_read(&op->buf, 0, to, length);
	else if (!op->region || current->mm == op->buf.space->mm)
		err = req_copy_from(to, op->buf.start, op->buf.base, length);
	bounce->vec = (struct kvec){ to, length };
	iov_iter_kvec(&bounce->iter, ITER_SOURCE, &bounce->vec, 1, length);
	return err ?: xcomm_buf_init(&op->buf, op->buf.space, &bounce->iter);
}

/* Before the lock is taken, so the copy may fault: the caller has asked to wait for it. */
static int req_copy_ahead(struct xcomm_op *op, const struct iov_iter *header)
{
	gfp_t gfp = xcomm_context_is_user(op->worker->ctx) ? GFP_KERNEL_ACCOUNT : GFP_NOIO;
	size_t injected = xcomm_op_req(op)->flags & XCOMM_INJECT ? op->buf.length : 0;
	size_t header_length = header ? iov_iter_count(header) : 0;

	if (!injected && !header_length)
		return 0;
	if (injected > XCOMM_MAX_INJECT || header_length > XCOMM_MAX_AM_HEADER)
		return -E2BIG;
	op->bounce = kmalloc(struct_size(op->bounce, bytes, header_length + injected), gfp);
	if (!op->bounce)
		return -ENOMEM;
	if (header_length && req_copy_from(op->bounce->bytes, header, 0, header_length))
		return -EFAULT;
	return injected ? req_inject(op, op->bounce->bytes + header_length) : 0;
}

int xcomm_req_begin(struct xcomm_worker *worker, struct xcomm_req *req, enum xcomm_kind kind,
		    u32 allowed_flags, const struct iov_iter *header)
{
	bool has_iter = allowed_flags & ~req->flags & XCOMM_SLICE;
	bool is_source = allowed_flags & XCOMM_INJECT;
	struct xcomm_op *op = xcomm_req_op(req);
	int err;

	if (req->flags & ~allowed_flags)
		return -EOPNOTSUPP;
	if (has_iter && iov_iter_count(&req->iter) &&
	    iov_iter_rw(&req->iter) != (is_source ? WRITE : READ))
		return -EINVAL;
	err = xcomm_op_init(op, worker, kind, has_iter ? &req->iter : NULL);
	if (!err && (req->flags & XCOMM_SLICE))
		err = req_use_slice(op, is_source);
	if (!err)
		err = req_copy_ahead(op, header) ?: xcomm_engine_enter(worker);
	if (err)
		xcomm_op_undo(op);
	return err;
}

int xcomm_req_end(struct xcomm_req *req, int err)
{
	struct xcomm_op *op = xcomm_req_op(req);

	if (err)
		xcomm_op_undo(op);
	xcomm_engine_leave(op->worker, req->flags);
	return err;
}

struct xcomm_ep *xcomm_req_accept_on(struct xcomm_req *req, xcomm_handle handle)
{
	struct xcomm_op *op = xcomm_req_op(req);
	struct xcomm_ep *ep = xcomm_ep_find(op->worker, handle);

	if (!ep || ep->closing.asked)
		return NULL;
	req->completion.length = op->buf.length;
	req->completion.handle = handle;
	req->completion.value = ep->attr.value;
	req->completion.source = ep->peer_id;
	xcomm_op_accept(op);
	return ep;
}

static_assert(XCOMM_MAX_INJECT <= XCOMM_MAX_SHORT && XCOMM_MAX_AM_HEADER <= XCOMM_MAX_SHORT);

/* All else, mistakes too, is left to the general path. */
static bool req_may_go_quickly(const struct xcomm_req *req, const struct xcomm_sending *sending)
{
	const u32 flags = XCOMM_COMMON_FLAGS | XCOMM_INJECT | XCOMM_SPACE_FLAGS | XCOMM_HAS_IMM;
	size_t most = req->flags & XCOMM_INJECT ? XCOMM_MAX_INJECT : XCOMM_MAX_SHORT;
	bool has_buffer = sending->allowed_flags & XCOMM_SLICE;

	if (!has_buffer || req->flags & ~(flags & sending->allowed_flags))
		return false;
	if (sending->header) {
		if (iov_iter_count(sending->header) > XCOMM_MAX_AM_HEADER)
			return false;
		most = min(most, XCOMM_MAX_SHORT - iov_iter_count(sending->header));
	}
	return iov_iter_count(&req->iter) <= most && iov_iter_rw(&req->iter) == WRITE;
}

static bool req_send_quickly(struct xcomm_worker *worker, struct xcomm_req *req,
			     const struct xcomm_sending *sending)
{
	struct xcomm_ep *ep;
	bool sent;

	if (!req_may_go_quickly(req, sending) || xcomm_engine_enter(worker))
		return false;

	req->completion = (struct xcomm_completion){
		.user_data = req->user_data,
		.kind = sending->kind,
		.tag = sending->tag,
		.imm = sending->imm,
	};
	ep = xcomm_ep_find(worker, sending->ep);
	sent = ep && xcomm_send_quickly(ep, req, sending->channel, sending->header);
	xcomm_engine_leave(worker, req->flags);
	return sent;
}

int xcomm_req_send(struct xcomm_worker *worker, struct xcomm_req *req,
		   const struct xcomm_sending *sending)
{
	struct xcomm_ep *ep;
	int err;

	if (req_send_quickly(worker, req, sending))
		return 0;
	err = xcomm_req_begin(worker, req, sending->kind, sending->allowed_flags, sending->header);
	if (err)
		return err;

	req->completion.tag = sending->tag;
	req->completion.imm = sending->imm;
	ep = xcomm_req_accept_on(req, sending->ep);
	if (ep)
		xcomm_send_post(ep, xcomm_req_op(req), sending->channel);
	return xcomm_req_end(req, ep ? 0 : -EBADF);
}

void xcomm_cancel(struct xcomm_worker *worker, u64 user_data)
{
	struct xcomm_key *key, *next;

	if (xcomm_engine_enter(worker))
		return;
	for (key = xcomm_op_find(worker, user_data); key; key = next) {
		next = xcomm_index_next(key);
		xcomm_op_cancel(container_of(key, struct xcomm_op, cancel_key));
		cond_resched();
	}
	xcomm_engine_leave(worker, 0);
}
EXPORT_SYMBOL_XCOMM(xcomm_cancel);

static bool req_is_access(enum xcomm_kind kind)
{
	return kind == XCOMM_KIND_PUT || kind == XCOMM_KIND_GET || kind == XCOMM_KIND_ATOMIC;
}

int xcomm_fail(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_req *req,
	       enum xcomm_kind kind, int status)
{
	struct xcomm_op *op = xcomm_req_op(req);
	int err = xcomm_op_init(op, worker, kind, NULL) ?: xcomm_engine_enter(worker);
	struct xcomm_ep *ep;

	if (err)
		return err;
	op->status = status;
	ep = xcomm_req_accept_on(req, handle);
	if (!ep)
		xcomm_op_accept(op);
	if (ep && req_is_access(kind))
		xcomm_rma_post(ep, op);
	else if (ep && kind == XCOMM_KIND_STREAM_SEND)
		xcomm_send_post(ep, op, XCOMM_CHANNEL_STREAM);
	else
		xcomm_op_complete(op, status);
	return xcomm_req_end(req, 0);
}
EXPORT_SYMBOL_XCOMM(xcomm_fail);
