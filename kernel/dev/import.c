// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev/import.h"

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

int xcomm_import_buffer(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe, u8 direction)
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

int xcomm_import_remote(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe,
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

int xcomm_import_header(const struct xcomm_sqe *sqe, struct kvec *vec, struct iov_iter *header)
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
