// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "core/roll.h"

DEFINE_XARRAY_ALLOC(xcomm_context_roll);
DEFINE_XARRAY_ALLOC(xcomm_worker_roll);

struct kref *xcomm_roll_next(struct xarray *roll, unsigned long *number)
{
	struct kref *ref;

	xa_lock(roll);
	xa_for_each_start(roll, *number, ref, *number)
		if (kref_get_unless_zero(ref))
			break;
	xa_unlock(roll);
	return ref;
}
