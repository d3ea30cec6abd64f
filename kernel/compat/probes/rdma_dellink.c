// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>

bool probe(const struct rdma_link_ops *ops)
{
	return ops->dellink;
}
