/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a worker's rings and requests take of its user's memory. It is charged
 * ahead, in large steps, so that a request touches only the worker's own counts.
 */
#ifndef XCOMM_DEV_BUDGET_H
#define XCOMM_DEV_BUDGET_H

#include <linux/sizes.h>
#include <linux/xcomm.h>

#include <xcomm/ring.h>

#define XCOMM_BUDGET_STEP SZ_64K
/* A worker gives nothing back below this, since it keeps as much in spare requests. */
#define XCOMM_BUDGET_KEPT SZ_1M

struct xcomm_budget {
	/* Fixed. */
	struct xcomm_worker *worker;
	size_t base; /* charged throughout */
	size_t overdraft; /* a part of that, for requests that only report a failure */

	/* Guarded by the engine lock. */
	size_t allowed;
	size_t used;
	size_t backlog; /* the part for entries that xcomm_entry_sends(); also read without it */
	size_t throttled_at; /* the backlog then, or zero; likewise */

	bool eased; /* no lock; throttling has ended, and no wait has returned since */
};

/* complete.c */
int xcomm_budget_init(struct xcomm_budget *budget, struct xcomm_worker *worker, size_t rings,
		      size_t overdraft);
int xcomm_budget_resize(struct xcomm_budget *budget, size_t needed);

/* Negative amounts give back. */
static inline void xcomm_budget_take(struct xcomm_budget *budget, long cost, long send_cost)
{
	budget->used += cost;
	WRITE_ONCE(budget->backlog, budget->backlog + send_cost);
}

/* Whether further sends should wait. Half of the first step is always theirs. */
static inline bool xcomm_budget_throttle(struct xcomm_budget *budget)
{
	size_t backlog = budget->backlog;

	if (backlog < XCOMM_BUDGET_STEP / 2) {
		if (likely(!budget->throttled_at))
			return false;
		backlog = 0;
	}
	if (xcomm_worker_throttle(budget->worker, backlog)) {
		WRITE_ONCE(budget->throttled_at, backlog);
		return true;
	}
	if (budget->throttled_at)
		WRITE_ONCE(budget->eased, true);
	WRITE_ONCE(budget->throttled_at, 0);
	return false;
}

/* Quiet sends have no completion that would end the wait of a program that is throttled. */
static inline bool xcomm_budget_has_eased(const struct xcomm_budget *budget)
{
	size_t throttled_at = READ_ONCE(budget->throttled_at);

	return READ_ONCE(budget->eased) ||
	       (throttled_at && READ_ONCE(budget->backlog) < throttled_at / 2);
}

/* Makes sure that @cost more may be taken, or gives -EDQUOT. */
static inline int xcomm_budget_cover(struct xcomm_budget *budget, size_t cost)
{
	size_t needed = budget->used + cost;

	return needed <= budget->allowed ? 0 : xcomm_budget_resize(budget, needed);
}

static inline bool xcomm_budget_is_overdrawn(const struct xcomm_budget *budget)
{
	return budget->used >= budget->allowed + budget->overdraft;
}

/* After a burst has left much unused. */
static inline void xcomm_budget_trim(struct xcomm_budget *budget)
{
	if (budget->allowed > XCOMM_BUDGET_KEPT && budget->allowed / 4 > budget->used)
		xcomm_budget_resize(budget, max_t(size_t, budget->used, XCOMM_BUDGET_KEPT - 1));
}

/* What only a peer can bring to an end, and a program can add without waiting. */
static inline bool xcomm_entry_sends(u8 opcode)
{
	return opcode < BITS_PER_LONG && (XCOMM_THROTTLED_OPCODES & BIT(opcode));
}

/* At least what an entry makes the kernel keep beside its request. It may be malformed. */
static __always_inline size_t xcomm_entry_extras(const struct xcomm_sqe *sqe)
{
	size_t extras = 0, copied = 0;

	if (likely(!sqe->nr_ranges) &&
	    (sqe->layout == XCOMM_LAYOUT_INLINE ||
	     (sqe->layout == XCOMM_LAYOUT_FLAT && !(sqe->flags & XCOMM_INJECT))))
		return 0;
	if (sqe->layout == XCOMM_LAYOUT_IOV)
		extras += min_t(u64, sqe->length, XCOMM_MAX_IOV) * sizeof(struct iovec);
	if (sqe->opcode == XCOMM_OP_AM_SEND)
		copied = sqe->header_length;
	else
		extras += min_t(u16, sqe->nr_ranges, XCOMM_MAX_RANGES) * sizeof(struct xcomm_range);
	if ((sqe->flags & XCOMM_INJECT) && sqe->layout == XCOMM_LAYOUT_FLAT)
		copied += min_t(u64, sqe->length, XCOMM_MAX_INJECT);
	else if ((sqe->flags & XCOMM_INJECT) && sqe->layout == XCOMM_LAYOUT_IOV)
		copied += XCOMM_MAX_INJECT;
	/* The copy follows an iterator, and the allocator rounds up. */
	return copied ? extras + roundup_pow_of_two(copied + sizeof(struct iov_iter) +
						    sizeof(struct kvec)) :
			extras;
}

#endif
