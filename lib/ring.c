// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Publishing submissions. */
#include "ring.h"

__attribute_noinline__ int xcomm_ring_enter(struct xcomm_worker *worker, uint32_t flags,
					    int64_t timeout_ns)
{
	struct xcomm_ioc_enter arg = {
		.size = sizeof(arg),
		.flags = flags,
		.timeout_ns = timeout_ns,
	};
	int ret = xcomm_ioctl(worker->fd, XCOMM_IOC_ENTER, &arg);

	return ret < 0 ? ret : 0;
}

static inline bool is_at_quota(const struct xcomm_worker *worker)
{
	const struct xcomm_rings *rings = worker->rings;
	uint32_t running =
		load_acquire(&rings->requests_begun) - load_acquire(&rings->requests_ended);

	return running + held_back(rings) >= worker->max_requests;
}

/* Refusing here keeps the ring clear for the cancels and closes that make room. */
static bool over_quota(const struct xcomm_worker *worker, const struct xcomm_sqe *sqe)
{
	return is_at_quota(worker) && sqe->opcode != XCOMM_OP_CANCEL &&
	       sqe->opcode != XCOMM_OP_EP_CLOSE;
}

/* The flag may be old, since only a call that submits renews it. */
static int check_backlog(struct xcomm_worker *worker, const struct xcomm_sqe *sqe)
{
	int err;

	if (!is_throttled(worker) || !(XCOMM_THROTTLED_OPCODES & 1U << sqe->opcode))
		return 0;
	err = xcomm_ring_enter(worker, XCOMM_ENTER_SUBMIT, 0);
	return !err && is_throttled(worker) ? -EAGAIN : err;
}

/* An entry cannot wait if it points to memory that the caller gets back on return. */
static inline bool may_wait(const struct xcomm_sqe *sqe)
{
	if (!(sqe->flags & XCOMM_MORE) || sqe->layout == XCOMM_LAYOUT_IOV)
		return false;
	if (sqe->opcode == XCOMM_OP_AM_SEND && sqe->header)
		return false;
	return !(sqe->flags & XCOMM_INJECT) || sqe->layout == XCOMM_LAYOUT_INLINE;
}

static __always_inline int post_locked(struct xcomm_worker *worker, const struct xcomm_sqe *sqe)
{
	struct xcomm_rings *rings = worker->rings;
	uint32_t tail = rings->sq_tail;
	int err;

	err = over_quota(worker, sqe) ? -EAGAIN : check_backlog(worker, sqe);
	if (err)
		return err;
	store_release(&rings->sq_tail, tail + 1);
	if (may_wait(sqe) && held_back(rings) < worker->sq_entries)
		return 0;

	err = xcomm_ring_enter(worker, XCOMM_ENTER_SUBMIT, 0);
	if (!err || !held_back(rings))
		return 0;
	/* Ours is the last entry, so it was not taken; a failed call must never complete. */
	store_release(&rings->sq_tail, tail);
	return err;
}

struct xcomm_sqe *xcomm_thread_entry(void)
{
	static __thread struct xcomm_sqe sqe;

	return &sqe;
}

static __attribute_noinline__ int post_now(struct xcomm_worker *worker, const struct xcomm_sqe *sqe)
{
	int err;

	xcomm_lock(worker, &worker->sq_lock);
	if (worker->threads)
		*xcomm_free_slot(worker) = *sqe;
	err = post_locked(worker, sqe);
	xcomm_unlock(worker, &worker->sq_lock);
	return err;
}

/* An entry that only joins a batch needs no call, and so no stack frame. */
__attribute_noinline__ int xcomm_post(struct xcomm_worker *worker, struct xcomm_sqe *sqe)
{
	struct xcomm_rings *rings = worker->rings;

	if (worker->threads || !may_wait(sqe) || is_throttled(worker) || is_at_quota(worker) ||
	    held_back(rings) + 1 >= worker->sq_entries)
		return post_now(worker, sqe);
	store_release(&rings->sq_tail, rings->sq_tail + 1);
	return 0;
}

int xcomm_submit(struct xcomm_worker *worker)
{
	int err;

	if (!held_back(worker->rings) && !is_throttled(worker))
		return 0;
	xcomm_lock(worker, &worker->sq_lock);
	err = xcomm_ring_enter(worker, XCOMM_ENTER_SUBMIT, 0);
	xcomm_unlock(worker, &worker->sq_lock);
	return err;
}
