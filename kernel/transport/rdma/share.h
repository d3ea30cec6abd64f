/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A user's share of an adapter's queue pairs and MRs. Besides its quota and its cgroup's
 * rdma.max, a user may hold no more than it leaves free: so the first takes half at most.
 */
#ifndef XCOMM_TRANSPORT_RDMA_SHARE_H
#define XCOMM_TRANSPORT_RDMA_SHARE_H

#include "transport/rdma/device.h"

struct xcomm_user;

/* For one object, whose owner guards it and holds the user. Empty when zeroed. */
struct xcomm_rdma_charge {
	struct xcomm_rdma_device *device;
	struct xcomm_user *user;
	struct rdma_cgroup *cgroup;
	enum xcomm_rdma_object kind;
};

/* Gives -ETOOMANYREFS or -ENOMEM. */
int xcomm_rdma_charge(struct xcomm_rdma_charge *charge, struct xcomm_rdma_device *device,
		      struct xcomm_user *user, enum xcomm_rdma_object kind);
void xcomm_rdma_uncharge(struct xcomm_rdma_charge *charge);

#endif
