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

	size_t returned; /* written only by callbacks, which run one at a time */
};

int xcomm_budget_init(struct xcomm_budget *budget, struct xcomm_worker *worker, size_t rings,
		      size_t overdraft);
int xcomm_budget_resize(struct xcomm_budget *budget, size_t needed);

static inline size_t xcomm_budget_used(const struct xcomm_budget *budget)
{
	return budget->taken - READ_ONCE(budget->returned);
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

/* At least what an entry makes the kernel keep beside its request. It may be malformed. */
static inline size_t xcomm_entry_extras(const struct xcomm_sqe *sqe)
{
	size_t extras = 0;

	if (sqe->layout == XCOMM_LAYOUT_IOV)
		extras += min_t(u64, sqe->length, XCOMM_MAX_IOV) * sizeof(struct iovec);
	if ((sqe->flags & XCOMM_INJECT) && sqe->layout != XCOMM_LAYOUT_INLINE)
		extras += XCOMM_MAX_INJECT;
	if (sqe->opcode == XCOMM_OP_AM_SEND)
		return extras + sqe->header_length;
	return extras + min_t(u16, sqe->nr_ranges, XCOMM_MAX_RANGES) * sizeof(struct xcomm_range);
}

#endif
