// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "dev/budget.h"

int xcomm_budget_resize(struct xcomm_budget *budget, size_t needed)
{
	size_t allowed = round_up(needed + 1, XCOMM_BUDGET_STEP);
	int err = xcomm_worker_charge(budget->worker, budget->base + allowed);

	if (!err)
		budget->allowed = allowed;
	return err;
}

/* The first step is never given back, so a worker that exists can always do a little. */
int xcomm_budget_init(struct xcomm_budget *budget, struct xcomm_worker *worker, size_t rings,
		      size_t overdraft)
{
	budget->worker = worker;
	budget->base = rings + overdraft;
	budget->overdraft = overdraft;
	return xcomm_budget_resize(budget, 0);
}
