// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts, gets, atomics, flushes and fences. */
#include "api/request.h"
#include "proto/arithmetic.h"
#include "proto/rma.h"

static int rma_req_post(struct xcomm_req *req, xcomm_handle handle)
{
	struct xcomm_ep *ep = xcomm_req_accept_on(req, handle);

	if (ep)
		xcomm_rma_post(ep, xcomm_req_op(req));
	return xcomm_req_end(req, ep ? 0 : -EBADF);
}

/* An end that wraps lies beyond every region. */
static u64 rma_end(const struct xcomm_range *range)
{
	u64 end;

	return check_add_overflow(range->offset, range->length, &end) ? U64_MAX : end;
}

/* A mismatch fails the accepted operation, so that a flush hears of it too. */
static void rma_aim_at_list(struct xcomm_op *op, const struct xcomm_remote *remote)
{
	u64 left = op->buf.length;

	op->rma.range = remote->ranges[0];
	op->rma.next_range = remote->ranges + 1;
	op->rma.end = 0;
	for (unsigned int i = 0; i < remote->nr_ranges; i++) {
		op->rma.end = max(op->rma.end, rma_end(&remote->ranges[i]));
		if (check_sub_overflow(left, remote->ranges[i].length, &left))
			op->status = -EINVAL;
	}
	if (left)
		op->status = -EINVAL;
}

static int rma_req_transfer(struct xcomm_req *req, xcomm_handle ep,
			    const struct xcomm_remote *remote)
{
	struct xcomm_op *op = xcomm_req_op(req);

	if (remote->nr_ranges > XCOMM_MAX_RANGES)
		return xcomm_req_end(req, -E2BIG);
	op->rma.key = remote->key;
	op->rma.is_list = remote->nr_ranges > 1;
	if (remote->nr_ranges) {
		rma_aim_at_list(op, remote);
	} else {
		op->rma.range = (struct xcomm_range){ remote->offset, op->buf.length };
		op->rma.end = rma_end(&op->rma.range);
	}
	return rma_req_post(req, ep);
}

int xcomm_put(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_remote *to, u64 tag,
	      u64 imm, struct xcomm_req *req)
{
	u32 allowed = XCOMM_SEND_FLAGS;
	int err;

	if (req->flags & XCOMM_NOTIFY)
		allowed |= XCOMM_NOTIFY | XCOMM_SPACE_FLAGS;
	else if (tag || imm)
		return -EINVAL;
	err = xcomm_req_begin(worker, req, XCOMM_KIND_PUT, allowed, NULL);
	if (err)
		return err;
	req->completion.tag = tag;
	req->completion.imm = imm;
	return rma_req_transfer(req, ep, to);
}
EXPORT_SYMBOL_XCOMM(xcomm_put);

int xcomm_get(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_remote *from,
	      struct xcomm_req *req)
{
	return xcomm_req_begin(worker, req, XCOMM_KIND_GET, XCOMM_RECV_FLAGS, NULL) ?:
		       rma_req_transfer(req, ep, from);
}
EXPORT_SYMBOL_XCOMM(xcomm_get);

int xcomm_atomic(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_atomic_args *args,
		 struct xcomm_req *req)
{
	int err = xcomm_req_begin(worker, req, XCOMM_KIND_ATOMIC, XCOMM_COMMON_FLAGS, NULL);
	struct xcomm_op *op = xcomm_req_op(req);

	if (err)
		return err;
	op->rma.atomic = *args;
	if (args->op > XCOMM_ATOMIC_LAST)
		op->status = -EOPNOTSUPP;
	else if (!xcomm_atomic_takes_size(args->op, args->size) ||
		 (args->expected && args->op != XCOMM_ATOMIC_COMPARE_SWAP))
		op->status = -EINVAL;
	return rma_req_post(req, ep);
}
EXPORT_SYMBOL_XCOMM(xcomm_atomic);

static int rma_req_post_barrier(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req,
				enum xcomm_kind kind)
{
	int err = xcomm_req_begin(worker, req, kind, XCOMM_COMMON_FLAGS, NULL);

	if (err)
		return err;
	if (ep != XCOMM_ALL_ENDPOINTS)
		return rma_req_post(req, ep);
	xcomm_op_accept(xcomm_req_op(req));
	xcomm_rma_post_everywhere(xcomm_req_op(req));
	return xcomm_req_end(req, 0);
}

int xcomm_flush(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	return rma_req_post_barrier(worker, ep, req, XCOMM_KIND_FLUSH);
}
EXPORT_SYMBOL_XCOMM(xcomm_flush);

int xcomm_fence(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	return rma_req_post_barrier(worker, ep, req, XCOMM_KIND_FENCE);
}
EXPORT_SYMBOL_XCOMM(xcomm_fence);
