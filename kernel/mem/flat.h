/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Copies for the usual buffer: one piece, with its pages present. For any other they
 * return false, perhaps after copying a part, and the caller starts again with buf.h.
 */
#ifndef XCOMM_MEM_FLAT_H
#define XCOMM_MEM_FLAT_H

#include <linux/sched.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "mem/buf.h"

/* Up to here, a loop of stores costs less than the call of a general copy. */
#define XCOMM_FLAT_TINY 64

static inline bool xcomm_flat_is_here(const struct xcomm_mm_ctx *mm_ctx,
				      const struct iov_iter *iter)
{
	return iter_is_ubuf(iter) && mm_ctx->mm && current->mm == mm_ctx->mm;
}

static inline bool xcomm_flat_read(const struct xcomm_mm_ctx *mm_ctx, const struct iov_iter *iter,
				   size_t offset, void *to, size_t length)
{
	size_t left;

	offset += iter->iov_offset;
	if (iov_iter_is_kvec(iter) && iter->nr_segs == 1) {
		memcpy(to, iter->kvec->iov_base + offset, length);
		return true;
	}
	if (!xcomm_flat_is_here(mm_ctx, iter))
		return false;

	pagefault_disable();
	left = copy_from_user(to, iter->ubuf + offset, length);
	pagefault_enable();
	return !left;
}

static inline bool xcomm_flat_write_tiny(void __user *to, const void *from, size_t length)
{
	if (!user_write_access_begin(to, length))
		return false;
	unsafe_copy_to_user(to, from, length, fault);
	user_write_access_end();
	return true;
fault:
	user_write_access_end();
	return false;
}

static __always_inline bool xcomm_flat_write(const struct xcomm_mm_ctx *mm_ctx,
					     const struct iov_iter *iter, size_t offset,
					     const void *from, size_t length)
{
	void __user *to = iter->ubuf + iter->iov_offset + offset;
	bool done;

	if (!xcomm_flat_is_here(mm_ctx, iter))
		return false;

	pagefault_disable();
	if (length <= XCOMM_FLAT_TINY)
		done = xcomm_flat_write_tiny(to, from, length);
	else
		done = !copy_to_user(to, from, length);
	pagefault_enable();
	return done;
}

/* As xcomm_buf_write(). */
static __always_inline int xcomm_flat_write_buf(struct xcomm_buf *buf, size_t offset,
						const void *from, size_t length)
{
	if (length && !buf->memory &&
	    xcomm_flat_write(buf->mm_ctx, buf->start, buf->base + offset, from, length))
		return 0;
	return xcomm_buf_copy(buf, offset, (void *)from, length, true);
}

#endif
