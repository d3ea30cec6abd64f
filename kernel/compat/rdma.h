/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_RDMA_H
#define XCOMM_COMPAT_RDMA_H

#include <net/net_namespace.h>
#include <rdma/ib_verbs.h>

#include "compat/config.h"

/* Whether an rxe device's traffic stays in @net. */
#ifdef XCOMM_HAVE_RDMA_DELLINK
/* rxe got a socket in each network namespace together with this hook, which closes it. */
static inline bool xcomm_rxe_is_in(struct ib_device *ib, const struct net *net)
{
	struct net_device *netdev = ib_device_get_netdev(ib, 1);
	bool is_in = netdev && net_eq(dev_net(netdev), net);

	dev_put(netdev);
	return is_in;
}
#else
static inline bool xcomm_rxe_is_in(struct ib_device *ib, const struct net *net)
{
	return net_eq(net, &init_net);
}
#endif

/* Counts one object against rdma.max of the calling task's cgroup, as uverbs does. */
#ifdef CONFIG_CGROUP_RDMA
#define xcomm_rdmacg_charge(cgroup, ib) \
	rdmacg_try_charge(cgroup, &(ib)->cg_device, RDMACG_RESOURCE_HCA_OBJECT)
#define xcomm_rdmacg_uncharge(cgroup, ib) \
	rdmacg_uncharge(cgroup, &(ib)->cg_device, RDMACG_RESOURCE_HCA_OBJECT)
#else
#define xcomm_rdmacg_charge(cgroup, ib) 0
#define xcomm_rdmacg_uncharge(cgroup, ib) ((void)0)
#endif

#endif
