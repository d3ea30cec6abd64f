// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Taking completions: from the ring and, with XCOMM_WORKER_DIRECT, from the library and FIFOs. */
#include <sys/param.h>
#include <time.h>

#include "direct.h"

/* So many polls in a row may find completions, and keep the kernel waiting. */
#define MOST_DEFERRED_POLLS 64
/* After so many that find none, the kernel looks whether another task needs the CPU. */
#define MOST_IDLE_POLLS 2048

static __attribute_noinline__ unsigned int
take(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max)
{
	const struct xcomm_completion *cq = worker->cq;
	struct xcomm_rings *rings = worker->rings;
	unsigned int count;
	uint32_t head;

	xcomm_lock(worker, &worker->cq_lock);
	head = rings->cq_head;
	count = ready(rings);
	if (count > max)
		count = max;
	for (uint32_t i = 0, mask = worker->cq_entries - 1; i < count; i++)
		completions[i] = cq[(head + i) & mask];
	if (count)
		store_release(&rings->cq_head, head + count);
	if (worker->closing)
		count = xcomm_unmap_closed(worker, completions, count);
	xcomm_unlock(worker, &worker->cq_lock);
	return count;
}

/* Submits what is held back. Then polls or waits, with @always even if completions are ready. */
static __always_inline int progress(struct xcomm_worker *worker, uint32_t how, int64_t timeout_ns,
				    bool always)
{
	int err;

	if (!worker->threads && (always || !ready(worker->rings)))
		return xcomm_ring_enter(worker, XCOMM_ENTER_SUBMIT | how, timeout_ns);

	/* Threads submit under the lock, which must not be held while one sleeps. */
	err = xcomm_submit(worker);
	if (err || (!always && ready(worker->rings)))
		return err;
	return xcomm_ring_enter(worker, how, timeout_ns);
}

static __always_inline int collect(struct xcomm_worker *worker,
				   struct xcomm_completion *completions, unsigned int max,
				   uint32_t how, int64_t timeout_ns)
{
	int count, err;

	if (!max)
		return -EINVAL;
	err = progress(worker, how, timeout_ns, false);
	count = take(worker, completions, max);
	return count ? count : err;
}

static __always_inline unsigned int take_own(struct direct *direct,
					     struct xcomm_completion *completions, unsigned int max)
{
	uint32_t head = direct->done_head, count = MIN(direct->done_tail - head, max);

	if (count == direct->done_tail - head)
		store_release(&direct->shared->has_completions, false);
	direct->done_head = head + count;
	for (struct xcomm_completion *end = completions + count; completions < end;)
		*completions++ = direct->done[head++ % NR_DONE];
	return count;
}

/* The library's own come first, since the ring may have their endpoint's last event. */
static __always_inline unsigned int gather(struct xcomm_worker *worker,
					   struct xcomm_completion *completions, unsigned int max)
{
	struct direct *direct = worker->direct;
	unsigned int count = 0;

	if (direct->done_head != direct->done_tail)
		count = take_own(direct, completions, max);
	if (ready(worker->rings))
		count += take(worker, completions + count, max - count);
	if (count < max)
		count += xcomm_fifos_receive(worker, completions + count, max - count);
	return count;
}

/* @count completions have been gathered already. */
static __attribute_noinline__ int enter_and_gather(struct xcomm_worker *worker,
						   struct xcomm_completion *completions,
						   unsigned int max, unsigned int count,
						   uint32_t how, int64_t timeout_ns)
{
	struct direct *direct = worker->direct;
	/* FIFOs stay open only if the kernel sees polls, also during a backlog. */
	bool shows_poll = load_acquire(&direct->nr_links) && !(how & XCOMM_ENTER_WAIT);
	int err = progress(worker, how, timeout_ns, shows_poll);

	xcomm_lock(worker, &worker->sq_lock);
	count = count ?: gather(worker, completions, max);
	direct->stuck = 0;
	if (direct->shared->has_offers && how & XCOMM_ENTER_POLL &&
	    direct->nr_links < XCOMM_DIRECT_ENDPOINTS)
		xcomm_fifos_map(worker);
	xcomm_unlock(worker, &worker->sq_lock);
	return count ? (int)count : err;
}

/* Returns the flags with which the poll that has found @count completions must enter, or zero. */
static __attribute_noinline__ uint32_t choose_how_to_enter(struct xcomm_worker *worker,
							   unsigned int count)
{
	struct direct *direct = worker->direct;
	uint32_t stuck = direct->stuck;

	direct->stuck = 0;
	/* The program may be about to post, or have held back, what a FIFO waits for. */
	if (stuck > MOST_DEFERRED_POLLS + direct->nr_open ||
	    (stuck && !count && nothing_is_held_back(worker)))
		return XCOMM_ENTER_POLL | XCOMM_ENTER_DRAIN;
	if (count && nothing_is_held_back(worker) && !is_throttled(worker) &&
	    (!direct->shared->attention || ++direct->deferred_polls < MOST_DEFERRED_POLLS))
		return 0;
	direct->deferred_polls = 0;
	return XCOMM_ENTER_POLL;
}

static __always_inline int poll_with(struct xcomm_worker *worker,
				     struct xcomm_completion *completions, unsigned int max,
				     bool threads)
{
	struct direct *direct = worker->direct;
	struct xcomm_direct *shared = direct->shared;
	unsigned int count;
	uint32_t attention, how = 0;

	if (threads)
		pthread_mutex_lock(&worker->sq_lock);
	count = gather(worker, completions, max);
	direct->has_skipped = false;
	/* A poll that leaves the kernel's work undone must not keep its background from it. */
	attention = load_acquire(&shared->attention);
	store_release(&shared->heartbeat, !attention);
	if (count) {
		store_release(&shared->progressed, true);
		direct->idle_polls = 0;
	}
	if (unlikely(attention | direct->stuck | worker->rings->throttled) ||
	    !nothing_is_held_back(worker) || (!count && !(++direct->idle_polls % MOST_IDLE_POLLS)))
		how = choose_how_to_enter(worker, count);
	if (threads)
		pthread_mutex_unlock(&worker->sq_lock);
	return how ? enter_and_gather(worker, completions, max, count, how, 0) : (int)count;
}

static XCOMM_HOT __attribute_noinline__ int
poll_alone(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max)
{
	return poll_with(worker, completions, max, false);
}

static __attribute_noinline__ int
poll_shared(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max)
{
	return poll_with(worker, completions, max, true);
}

static __attribute_noinline__ int poll_ring(struct xcomm_worker *worker,
					    struct xcomm_completion *completions, unsigned int max)
{
	return collect(worker, completions, max, XCOMM_ENTER_POLL, 0);
}

static __attribute_noinline__ int poll_kept(struct xcomm_worker *worker,
					    struct xcomm_completion *completions, unsigned int max)
{
	int err = max ? xcomm_submit(worker) : -EINVAL;

	return xcomm_kept_take_oldest(worker, completions, max) ?: err;
}

int xcomm_poll(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max)
{
	struct direct *direct = worker->direct;

	if (unlikely(worker->has_kept))
		return poll_kept(worker, completions, max);
	if (!direct || !max)
		return poll_ring(worker, completions, max);
	if (worker->threads)
		return poll_shared(worker, completions, max);
	if (direct->done_head == direct->done_tail || direct->has_skipped ||
	    !nothing_is_held_back(worker))
		return poll_alone(worker, completions, max);
	/* The answer to a send can hardly be there yet. The next poll looks for it. */
	direct->has_skipped = true;
	return take_own(direct, completions, max);
}

/* The kernel's wait ends at once if the library holds completions. */
static int wait_for_new(struct xcomm_worker *worker, struct xcomm_completion *completions,
			unsigned int max, int64_t timeout_ns)
{
	if (worker->direct && max)
		return enter_and_gather(worker, completions, max, 0, XCOMM_ENTER_WAIT, timeout_ns);
	return collect(worker, completions, max, XCOMM_ENTER_WAIT, timeout_ns);
}

int xcomm_wait(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max,
	       int64_t timeout_ns)
{
	if (unlikely(worker->has_kept))
		return poll_kept(worker, completions, max);
	return wait_for_new(worker, completions, max, timeout_ns);
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int xcomm_wait_for(struct xcomm_worker *worker, uint64_t user_data,
		   struct xcomm_completion *completion, int64_t timeout_ns)
{
	int64_t start = timeout_ns > 0 ? now_ns() : 0, left = timeout_ns;
	int result;

	if (worker->threads || !user_data)
		return -EINVAL;
	if (xcomm_kept_take(worker, user_data, completion)) {
		/* A failure leaves them held back, and the next call reports it. */
		xcomm_submit(worker);
		return 1;
	}
	result = worker->has_unplaced ? xcomm_kept_add(worker, &worker->unplaced) : 0;
	while (!result) {
		struct xcomm_completion next;

		result = wait_for_new(worker, &next, 1, left);
		/* A wait also ends empty for reasons that do not concern this operation. */
		if (!result &&
		    (!left || __atomic_exchange_n(&worker->was_woken, false, __ATOMIC_SEQ_CST)))
			break;
		if (result > 0 && next.user_data == user_data)
			*completion = next;
		else if (result > 0)
			result = xcomm_kept_add(worker, &next);
		if (timeout_ns > 0)
			left = MAX(timeout_ns - (now_ns() - start), 0);
	}
	return result;
}

/* Only the kernel sees a signal or xcomm_wake(), so the library's part of a spin is brief. */
int xcomm_spin(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max,
	       int64_t timeout_ns)
{
	const uint32_t how = XCOMM_ENTER_POLL | XCOMM_ENTER_WAIT;
	const struct direct *direct = worker->direct;

	if (unlikely(worker->has_kept))
		return poll_kept(worker, completions, max);
	if (!direct || !max)
		return collect(worker, completions, max, how, timeout_ns);
	for (unsigned int polls = 0; polls < MOST_IDLE_POLLS - 1; polls++) {
		int count = xcomm_poll(worker, completions, max);

		if (count)
			return count;
		if (!timeout_ns || load_acquire(&direct->shared->attention))
			break;
	}
	return enter_and_gather(worker, completions, max, 0, how, timeout_ns);
}
