// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The two rings: adding submissions and taking completions.
 *
 * The entry that fills the submission ring is submitted at once or taken back,
 * so between calls the ring always has a free slot.
 */
#include "internal.h"

static uint32_t load_acquire(const uint32_t *position)
{
	return __atomic_load_n(position, __ATOMIC_ACQUIRE);
}

static void store_release(uint32_t *position, uint32_t value)
{
	__atomic_store_n(position, value, __ATOMIC_RELEASE);
}

int xcomm_ring_enter(struct xcomm_worker *worker, uint32_t flags, int64_t timeout_ns)
{
	struct xcomm_ioc_enter arg = {
		.size = sizeof(arg),
		.flags = flags,
		.timeout_ns = timeout_ns,
	};
	int ret = xcomm_ioctl(worker->fd, XCOMM_IOC_ENTER, &arg);

	return ret < 0 ? ret : 0;
}

static uint32_t held_back(const struct xcomm_rings *rings)
{
	return load_acquire(&rings->sq_tail) - load_acquire(&rings->sq_head);
}

static uint32_t ready(const struct xcomm_rings *rings)
{
	return load_acquire(&rings->cq_tail) - load_acquire(&rings->cq_head);
}

/* Refusing here keeps the ring clear for the cancels and closes that make room. */
static bool over_quota(const struct xcomm_worker *worker, const struct xcomm_sqe *sqe)
{
	const struct xcomm_rings *rings = worker->rings;
	uint32_t running;

	if (sqe->opcode == XCOMM_OP_CANCEL || sqe->opcode == XCOMM_OP_EP_CLOSE)
		return false;
	running = load_acquire(&rings->requests_begun) - load_acquire(&rings->requests_ended);
	return running + held_back(rings) >= worker->max_requests;
}

static bool is_throttled(const struct xcomm_worker *worker)
{
	return load_acquire(&worker->rings->throttled);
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
static bool may_wait(const struct xcomm_sqe *sqe)
{
	if (!(sqe->flags & XCOMM_MORE) || sqe->layout == XCOMM_LAYOUT_IOV)
		return false;
	if (sqe->opcode == XCOMM_OP_AM_SEND && sqe->header)
		return false;
	return !(sqe->flags & XCOMM_INJECT) || sqe->layout == XCOMM_LAYOUT_INLINE;
}

static int post_locked(struct xcomm_worker *worker, const struct xcomm_sqe *sqe)
{
	struct xcomm_rings *rings = worker->rings;
	uint32_t tail = rings->sq_tail;
	int err;

	err = over_quota(worker, sqe) ? -EAGAIN : check_backlog(worker, sqe);
	if (err)
		return err;
	worker->sq[tail & (worker->sq_entries - 1)] = *sqe;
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

int xcomm_ring_post(struct xcomm_worker *worker, const struct xcomm_sqe *sqe)
{
	int err;

	xcomm_lock(worker, &worker->sq_lock);
	err = post_locked(worker, sqe);
	xcomm_unlock(worker, &worker->sq_lock);
	return err;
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

static unsigned int take(struct xcomm_worker *worker, struct xcomm_completion *completions,
			 unsigned int max)
{
	struct xcomm_rings *rings = worker->rings;
	unsigned int count;
	uint32_t head;

	xcomm_lock(worker, &worker->cq_lock);
	head = rings->cq_head;
	count = ready(rings);
	if (count > max)
		count = max;
	for (unsigned int i = 0; i < count; i++)
		completions[i] = worker->cq[(head + i) & (worker->cq_entries - 1)];
	if (count)
		store_release(&rings->cq_head, head + count);
	if (worker->closing)
		count = xcomm_unmap_closed(worker, completions, count);
	xcomm_unlock(worker, &worker->cq_lock);
	return count;
}

/* Submits what is held back and, unless completions are ready, polls or waits for some. */
static int progress(struct xcomm_worker *worker, uint32_t how, int64_t timeout_ns)
{
	int err;

	if (!worker->threads && !ready(worker->rings))
		return xcomm_ring_enter(worker, XCOMM_ENTER_SUBMIT | how, timeout_ns);

	/* Threads submit under the lock, which must not be held while one sleeps. */
	err = xcomm_submit(worker);
	if (err || ready(worker->rings))
		return err;
	return xcomm_ring_enter(worker, how, timeout_ns);
}

static int collect(struct xcomm_worker *worker, struct xcomm_completion *completions,
		   unsigned int max, uint32_t how, int64_t timeout_ns)
{
	int count, err;

	if (!max)
		return -EINVAL;
	err = progress(worker, how, timeout_ns);
	count = take(worker, completions, max);
	return count ? count : err;
}

int xcomm_poll(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max)
{
	return collect(worker, completions, max, XCOMM_ENTER_POLL, 0);
}

int xcomm_wait(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max,
	       int64_t timeout_ns)
{
	return collect(worker, completions, max, XCOMM_ENTER_WAIT, timeout_ns);
}

int xcomm_spin(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max,
	       int64_t timeout_ns)
{
	return collect(worker, completions, max, XCOMM_ENTER_POLL | XCOMM_ENTER_WAIT, timeout_ns);
}
