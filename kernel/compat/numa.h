/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Allocating on the NUMA nodes that another task would. Linux exports no function for it. */
#ifndef XCOMM_COMPAT_NUMA_H
#define XCOMM_COMPAT_NUMA_H

#include <linux/cpuset.h>
#include <linux/mempolicy.h>
#include <linux/sched/task.h>

#if defined(CONFIG_NUMA) && defined(CONFIG_CPUSETS)
struct xcomm_numa_state {
	struct mempolicy policy; /* a copy, since no module can put a reference */
	struct mempolicy *old_policy;
	nodemask_t old_nodes;
};

static inline void xcomm_numa_set(struct mempolicy *policy, const nodemask_t *nodes)
{
	set_mems_allowed(*nodes);
	task_lock(current);
	current->mempolicy = policy;
	task_unlock(current);
}

static inline void xcomm_numa_adopt(struct xcomm_numa_state *state, struct task_struct *task)
{
	nodemask_t nodes;
	bool has_policy;

	task_lock(task);
	nodes = task->mems_allowed;
	has_policy = task->mempolicy;
	if (has_policy)
		state->policy = *task->mempolicy;
	task_unlock(task);

	state->old_policy = current->mempolicy;
	state->old_nodes = current->mems_allowed;
	xcomm_numa_set(has_policy ? &state->policy : NULL, &nodes);
}

static inline bool xcomm_numa_shares_policy(struct task_struct *task)
{
	const struct mempolicy *own = current->mempolicy, *other;
	bool is_same;

	task_lock(task);
	other = task->mempolicy;
	is_same = own == other || (own && other && own->mode == other->mode &&
				   /* Only a cpuset changes the caller's, and only its nodes. */
				   data_race(nodes_equal(own->nodes, other->nodes)));
	task_unlock(task);
	return is_same;
}

static inline void xcomm_numa_restore(const struct xcomm_numa_state *state)
{
	xcomm_numa_set(state->old_policy, &state->old_nodes);
}
#else
struct xcomm_numa_state {
};

#define xcomm_numa_adopt(state, task) ((void)0)
#define xcomm_numa_shares_policy(task) true
#define xcomm_numa_restore(state) ((void)0)
#endif

#endif
