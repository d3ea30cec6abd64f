// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts, gets and atomics: each call fills one submission, unless the library can do it. */
#include "direct.h"

static int post_list(struct xcomm_worker *worker, struct xcomm_sqe *sqe, const struct iovec *iov,
		     size_t count, const struct xcomm_range *ranges, size_t nr_ranges)
{
	if (!nr_ranges)
		return -EINVAL;
	if (nr_ranges > XCOMM_MAX_RANGES)
		return -E2BIG;
	sqe->ranges = (uintptr_t)ranges;
	sqe->nr_ranges = nr_ranges;
	return xcomm_post_iov(worker, sqe, iov, count);
}

XCOMM_HOT int xcomm_put(struct xcomm_worker *worker, xcomm_handle ep, const void *buf,
			size_t length, uint64_t key, uint64_t offset, uint64_t user_data,
			uint32_t flags)
{
	struct xcomm_sqe *sqe;

	if (xcomm_try_direct(worker, xcomm_direct_copy(worker, XCOMM_KIND_PUT, ep, (void *)buf,
						       length, key, offset, user_data, flags)))
		return 0;
	sqe = xcomm_entry(worker, XCOMM_OP_PUT, ep, user_data, flags);
	sqe->key = key;
	sqe->offset = offset;
	return xcomm_post_source(worker, sqe, buf, length);
}

int xcomm_put_notify(struct xcomm_worker *worker, xcomm_handle ep, const void *buf, size_t length,
		     uint64_t key, uint64_t offset, uint64_t tag, uint64_t imm, uint64_t user_data,
		     uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_PUT, ep, user_data, flags);

	sqe->flags |= XCOMM_NOTIFY;
	sqe->key = key;
	sqe->offset = offset;
	sqe->tag = tag;
	sqe->imm = imm;
	return xcomm_post_source(worker, sqe, buf, length);
}

int xcomm_putv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov, size_t count,
	       uint64_t key, const struct xcomm_range *ranges, size_t nr_ranges, uint64_t user_data,
	       uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_PUT, ep, user_data, flags);

	sqe->key = key;
	return post_list(worker, sqe, iov, count, ranges, nr_ranges);
}

XCOMM_HOT int xcomm_get(struct xcomm_worker *worker, xcomm_handle ep, void *buf, size_t length,
			uint64_t key, uint64_t offset, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe;

	if (xcomm_try_direct(worker, xcomm_direct_copy(worker, XCOMM_KIND_GET, ep, buf, length, key,
						       offset, user_data, flags)))
		return 0;
	sqe = xcomm_entry(worker, XCOMM_OP_GET, ep, user_data, flags);
	sqe->key = key;
	sqe->offset = offset;
	return xcomm_post_buffer(worker, sqe, buf, length);
}

int xcomm_getv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov, size_t count,
	       uint64_t key, const struct xcomm_range *ranges, size_t nr_ranges, uint64_t user_data,
	       uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_GET, ep, user_data, flags);

	sqe->key = key;
	return post_list(worker, sqe, iov, count, ranges, nr_ranges);
}

XCOMM_HOT int xcomm_atomic(struct xcomm_worker *worker, xcomm_handle ep, enum xcomm_atomic_op op,
			   size_t size, uint64_t operand, uint64_t expected, uint64_t key,
			   uint64_t offset, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe;

	if (xcomm_try_direct(worker, xcomm_direct_atomic(worker, ep, op, size, operand, expected,
							 key, offset, user_data, flags)))
		return 0;
	sqe = xcomm_entry(worker, XCOMM_OP_ATOMIC, ep, user_data, flags);
	sqe->atomic_op = op <= UINT16_MAX ? op : UINT16_MAX;
	sqe->length = size;
	sqe->imm = operand;
	sqe->tag = expected;
	sqe->key = key;
	sqe->offset = offset;
	return xcomm_post(worker, sqe);
}

XCOMM_HOT int xcomm_flush(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data,
			  uint32_t flags)
{
	if (xcomm_try_direct(worker,
			     xcomm_direct_barrier(worker, XCOMM_KIND_FLUSH, ep, user_data, flags)))
		return 0;
	return xcomm_post(worker, xcomm_entry(worker, XCOMM_OP_FLUSH, ep, user_data, flags));
}

XCOMM_HOT int xcomm_fence(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data,
			  uint32_t flags)
{
	if (xcomm_try_direct(worker,
			     xcomm_direct_barrier(worker, XCOMM_KIND_FENCE, ep, user_data, flags)))
		return 0;
	return xcomm_post(worker, xcomm_entry(worker, XCOMM_OP_FENCE, ep, user_data, flags));
}
