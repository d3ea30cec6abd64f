// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From the forms in which a caller names a buffer to those of a submission. */
#include <string.h>

#include "internal.h"

int xcomm_post_buffer(struct xcomm_worker *worker, struct xcomm_sqe *sqe, const void *buf,
		      size_t length)
{
	const struct xcomm_slice *slice = buf;

	sqe->layout = XCOMM_LAYOUT_FLAT;
	sqe->length = length;
	if (!(sqe->flags & XCOMM_SLICE)) {
		sqe->addr = (uintptr_t)buf;
	} else if (slice) {
		sqe->region = slice->region;
		sqe->addr = slice->offset;
	}
	return xcomm_ring_post(worker, sqe);
}

int xcomm_post_source(struct xcomm_worker *worker, struct xcomm_sqe *sqe, const void *buf,
		      size_t length)
{
	if ((sqe->flags & XCOMM_INJECT) && length > XCOMM_MAX_INJECT)
		return -E2BIG;
	if (!xcomm_goes_inline(sqe, buf, length))
		return xcomm_post_buffer(worker, sqe, buf, length);
	sqe->layout = XCOMM_LAYOUT_INLINE;
	sqe->length = length;
	if (length)
		memcpy(sqe->data, buf, length);
	return xcomm_ring_post(worker, sqe);
}

/* Where pointers have 32 bits, struct iovec is narrower than the module's segment. */
static int post_widened(struct xcomm_worker *worker, struct xcomm_sqe *sqe, const struct iovec *iov)
{
	struct xcomm_iov wide[XCOMM_MAX_IOV];

	for (size_t i = 0; i < sqe->length; i++) {
		wide[i].addr = (uintptr_t)iov[i].iov_base;
		wide[i].length = iov[i].iov_len;
	}
	sqe->addr = (uintptr_t)wide;
	return xcomm_ring_post(worker, sqe);
}

static bool fits_inject(const struct iovec *iov, size_t count)
{
	size_t room = XCOMM_MAX_INJECT;

	for (size_t i = 0; i < count; i++) {
		if (iov[i].iov_len > room)
			return false;
		room -= iov[i].iov_len;
	}
	return true;
}

int xcomm_post_iov(struct xcomm_worker *worker, struct xcomm_sqe *sqe, const struct iovec *iov,
		   size_t count)
{
	if (count > XCOMM_MAX_IOV || ((sqe->flags & XCOMM_INJECT) && !fits_inject(iov, count)))
		return -E2BIG;
	sqe->layout = XCOMM_LAYOUT_IOV;
	sqe->length = count;
	if (sizeof(*iov) != sizeof(struct xcomm_iov))
		return post_widened(worker, sqe, iov);
	sqe->addr = (uintptr_t)iov;
	return xcomm_ring_post(worker, sqe);
}
