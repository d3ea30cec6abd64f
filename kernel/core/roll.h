/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every context and worker of the machine, so that an administrator can find them. */
#ifndef XCOMM_CORE_ROLL_H
#define XCOMM_CORE_ROLL_H

#include <linux/kref.h>
#include <linux/xarray.h>

/* Each entry points to an object's kref. An object leaves before it is freed. */
extern struct xarray xcomm_context_roll;
extern struct xarray xcomm_worker_roll;

static inline int xcomm_roll_enter(struct xarray *roll, struct kref *ref, u32 *number)
{
	return xa_alloc(roll, number, ref, xa_limit_31b, GFP_KERNEL);
}

/* Takes a reference to the first live object from @number on, and updates that. Or NULL. */
struct kref *xcomm_roll_next(struct xarray *roll, unsigned long *number);

#endif
