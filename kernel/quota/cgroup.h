/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What xcomm holds in a memory cgroup. An allocation that passes the cgroup's limit
 * kills a process instead of failing, so backlogs must stop short of that limit.
 */
#ifndef XCOMM_QUOTA_CGROUP_H
#define XCOMM_QUOTA_CGROUP_H

#include <linux/types.h>

struct mem_cgroup;
struct xcomm_cgroup;

/*
 * NULL stands for no cgroup, or the root, and has room for everything. @memcg must
 * outlast the reference. Gives -ENOMEM.
 */
struct xcomm_cgroup *xcomm_cgroup_get(struct mem_cgroup *memcg);
void xcomm_cgroup_put(struct xcomm_cgroup *cgroup);

/* Memory that has been allocated, and memory that peers may fill. Either may be negative. */
void xcomm_cgroup_charge(struct xcomm_cgroup *cgroup, long held, long promised);

/* What may still be held or promised, by the tightest of the cgroup and its ancestors. */
s64 xcomm_cgroup_room(struct xcomm_cgroup *cgroup);
/* The lowest of their limits, in bytes. */
s64 xcomm_cgroup_limit(struct xcomm_cgroup *cgroup);

#endif
