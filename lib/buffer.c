// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From a caller's list of segments to that of a submission. */
#include "ring.h"

/* Where pointers have 32 bits, struct iovec is narrower than the module's segment. */
static int post_widened(struct xcomm_worker *worker, struct xcomm_sqe *sqe, const struct iovec *iov)
{
	struct xcomm_iov wide[XCOMM_MAX_IOV];

	for (size_t i = 0; i < sqe->length; i++) {
		wide[i].addr = (uintptr_t)iov[i].iov_base;
		wide[i].length = iov[i].iov_len;
	}
	sqe->addr = (uintptr_t)wide;
	return xcomm_post(worker, sqe);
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
	return xcomm_post(worker, sqe);
}
