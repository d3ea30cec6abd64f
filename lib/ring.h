/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Adding a submission. It is filled in where it lies, between xcomm_entry() and one of the
 * xcomm_post*(). But that reads the caller's memory, and a page fault must not hold up other
 * threads. So with threads it lies in the thread's own memory, and is copied under sq_lock.
 *
 * The entry that fills the ring is submitted at once or taken back, so between calls the ring
 * always has a free slot.
 */
#ifndef XCOMM_LIB_RING_H
#define XCOMM_LIB_RING_H

#include <string.h>

#include "internal.h"

static inline uint32_t load_acquire(const uint32_t *position)
{
	return __atomic_load_n(position, __ATOMIC_ACQUIRE);
}

static inline void store_release(uint32_t *position, uint32_t value)
{
	__atomic_store_n(position, value, __ATOMIC_RELEASE);
}

static inline uint32_t held_back(const struct xcomm_rings *rings)
{
	return load_acquire(&rings->sq_tail) - load_acquire(&rings->sq_head);
}

static inline uint32_t ready(const struct xcomm_rings *rings)
{
	return load_acquire(&rings->cq_tail) - load_acquire(&rings->cq_head);
}

static inline bool is_throttled(const struct xcomm_worker *worker)
{
	return load_acquire(&worker->rings->throttled);
}

static inline struct xcomm_sqe *xcomm_free_slot(struct xcomm_worker *worker)
{
	return &worker->sq[worker->rings->sq_tail & (worker->sq_entries - 1)];
}

struct xcomm_sqe *xcomm_thread_entry(void);

static __always_inline struct xcomm_sqe *xcomm_entry(struct xcomm_worker *worker,
						     enum xcomm_opcode opcode, xcomm_handle handle,
						     uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = worker->threads ? xcomm_thread_entry() : xcomm_free_slot(worker);

	memset(sqe, 0, offsetof(struct xcomm_sqe, data));
	sqe->opcode = opcode;
	sqe->flags = flags;
	sqe->user_data = user_data;
	sqe->handle = handle;
	return sqe;
}

static inline bool xcomm_goes_inline(const struct xcomm_sqe *sqe, const void *buf, size_t length)
{
	return !(sqe->flags & XCOMM_SLICE) && (!length || (buf && length <= XCOMM_MAX_INLINE));
}

int xcomm_ring_enter(struct xcomm_worker *worker, uint32_t flags, int64_t timeout_ns);
int xcomm_post(struct xcomm_worker *worker, struct xcomm_sqe *sqe);

/* These add the buffer first. A source is a buffer that is only read. */
int xcomm_post_iov(struct xcomm_worker *worker, struct xcomm_sqe *sqe, const struct iovec *iov,
		   size_t count);

static __always_inline int xcomm_post_buffer(struct xcomm_worker *worker, struct xcomm_sqe *sqe,
					     const void *buf, size_t length)
{
	const struct xcomm_slice *slice = buf;

	sqe->length = length;
	if (!(sqe->flags & XCOMM_SLICE)) {
		sqe->addr = (uintptr_t)buf;
	} else if (slice) {
		sqe->region = slice->region;
		sqe->addr = slice->offset;
	}
	return xcomm_post(worker, sqe);
}

static __always_inline int xcomm_post_source(struct xcomm_worker *worker, struct xcomm_sqe *sqe,
					     const void *buf, size_t length)
{
	if (!xcomm_goes_inline(sqe, buf, length)) {
		if ((sqe->flags & XCOMM_INJECT) && length > XCOMM_MAX_INJECT)
			return -E2BIG;
		return xcomm_post_buffer(worker, sqe, buf, length);
	}
	sqe->layout = XCOMM_LAYOUT_INLINE;
	sqe->length = length;
	if (length)
		memcpy(sqe->data, buf, length);
	return xcomm_post(worker, sqe);
}

#endif
