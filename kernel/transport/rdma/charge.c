// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each user's share of an adapter. */
#include "compat/rdma.h"
#include "quota/user.h"
#include "transport/rdma/rdma.h"

static const enum xcomm_resource resources[XCOMM_RDMA_NR_OBJECTS] = {
	[XCOMM_RDMA_QP] = XCOMM_USER_QUEUE_PAIRS,
	[XCOMM_RDMA_MR] = XCOMM_USER_MRS,
};

/* A connection may need a PD of its own, and at worst a CQ. */
static long rdev_capacity(const struct xcomm_rdma_device *device, enum xcomm_rdma_object kind)
{
	const struct ib_device_attr *attr = &device->ib->attrs;

	return kind == XCOMM_RDMA_MR ? attr->max_mr :
				       min3(attr->max_qp, attr->max_pd, attr->max_cq);
}

int xcomm_rdma_charge(struct xcomm_rdma_charge *charge, struct xcomm_rdma_device *device,
		      struct xcomm_user *user, enum xcomm_rdma_object kind)
{
	int err = xcomm_user_add(user, resources[kind]);
	long left;

	if (err)
		return err;
	*charge = (struct xcomm_rdma_charge){ .device = device, .user = user, .kind = kind };
	left = rdev_capacity(device, kind) - atomic_inc_return(&device->nr_objects[kind]);
	if (!user)
		return 0;

	if (atomic_long_read(&user->used[resources[kind]]) > left)
		err = xcomm_over_quota(xcomm_resource_quota(resources[kind]));
	else
		err = xcomm_rdmacg_charge(&charge->cgroup, device->ib);
	if (err)
		xcomm_rdma_uncharge(charge);
	return err == -EAGAIN ? -ETOOMANYREFS : err;
}

void xcomm_rdma_uncharge(struct xcomm_rdma_charge *charge)
{
	if (!charge->device)
		return;
	if (charge->cgroup)
		xcomm_rdmacg_uncharge(charge->cgroup, charge->device->ib);
	atomic_dec(&charge->device->nr_objects[charge->kind]);
	xcomm_user_remove(charge->user, resources[charge->kind]);
	charge->device = NULL;
}
