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

	/* Guarded by the worker file's submit_lock. */
	size_t allowed;
	size_t taken;
	size_t sends_taken; /* the part for entries that xcomm_entry_sends() */
	size_t throttled_at; /* their backlog then, or zero; also read without the lock */

	bool eased; /* no lock; throttling has ended, and no wait has returned since */

	/* Written only by callbacks, which run one at a time. */
	size_t returned;
	size_t sends_returned;
};

/* complete.c */
int xcomm_budget_init(struct xcomm_budget *budget, struct xcomm_worker *worker, size_t rings,
		      size_t overdraft);
int xcomm_budget_resize(struct xcomm_budget *budget, size_t needed);

static inline size_t xcomm_budget_used(const struct xcomm_budget *budget)
{
	return budget->taken - READ_ONCE(budget->returned);
}

static inline size_t xcomm_budget_backlog(const struct xcomm_budget *budget)
{
	return READ_ONCE(budget->sends_taken) - READ_ONCE(budget->sends_returned);
}

/* Whether further sends should wait. Half of the first step is always theirs. */
static inline bool xcomm_budget_throttle(struct xcomm_budget *budget)
{
	size_t backlog = xcomm_budget_backlog(budget);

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
	       (throttled_at && xcomm_budget_backlog(budget) < throttled_at / 2);
}

/* Makes sure that @cost more may be taken, or gives -EDQUOT. */
static inline int xcomm_budget_cover(struct xcomm_budget *budget, size_t cost)
{
	size_t needed = xcomm_budget_used(budget) + cost;

	return needed <= budget->allowed ? 0 : xcomm_budget_resize(budget, needed);
}

static inline bool xcomm_budget_is_overdrawn(const struct xcomm_budget *budget)
{
	return xcomm_budget_used(budget) >= budget->allowed + budget->overdraft;
}

/* Whether a burst has left much unused. */
static inline bool xcomm_budget_has_surplus(const struct xcomm_budget *budget)
{
	/* Without submit_lock this is only a hint, which is checked again under it. */
	size_t allowed = data_race(budget->allowed), used = data_race(xcomm_budget_used(budget));

	return allowed > XCOMM_BUDGET_KEPT && allowed / 4 > used;
}

static inline void xcomm_budget_trim(struct xcomm_budget *budget)
{
	if (xcomm_budget_has_surplus(budget))
		xcomm_budget_resize(budget, max_t(size_t, xcomm_budget_used(budget),
						  XCOMM_BUDGET_KEPT - 1));
}

/* What only a peer can bring to an end, and a program can add without waiting. */
static inline bool xcomm_entry_sends(const struct xcomm_sqe *sqe)
{
	return sqe->opcode < BITS_PER_LONG && (XCOMM_THROTTLED_OPCODES & BIT(sqe->opcode));
}

/* At least what an entry makes the kernel keep beside its request. It may be malformed. */
static inline size_t xcomm_entry_extras(const struct xcomm_sqe *sqe)
{
	size_t extras = 0, copied = 0;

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
