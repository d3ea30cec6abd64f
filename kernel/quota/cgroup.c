// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "quota/cgroup.h"

/* Far above any memory, and far below an overflow. */
#define UNLIMITED (S64_MAX / 16)

struct xcomm_cgroup {
	/* Fixed. */
	struct mem_cgroup *memcg;
	struct xcomm_cgroup *parent;

	/* Guarded by cgroups_lock. */
	struct hlist_node node;
	unsigned int users; /* contexts and children */

	/* With those of its descendants. */
	atomic_long_t held;
	atomic_long_t promised;
};

static DEFINE_MUTEX(cgroups_lock);
static DEFINE_HASHTABLE(cgroups, 6);

#ifdef CONFIG_MEMCG
static s64 limit_of(const struct xcomm_cgroup *cgroup)
{
	const struct page_counter *counter = &cgroup->memcg->memory;
	u64 pages = min(READ_ONCE(counter->max), READ_ONCE(counter->high));

	return min_t(u64, pages, UNLIMITED >> PAGE_SHIFT) << PAGE_SHIFT;
}

static s64 usage_of(const struct xcomm_cgroup *cgroup)
{
	return (s64)page_counter_read(&cgroup->memcg->memory) << PAGE_SHIFT;
}
#else
static s64 limit_of(const struct xcomm_cgroup *cgroup)
{
	return UNLIMITED;
}

static s64 usage_of(const struct xcomm_cgroup *cgroup)
{
	return 0;
}
#endif

static struct xcomm_cgroup *find_or_create(struct mem_cgroup *memcg) __must_hold(&cgroups_lock)
{
	struct xcomm_cgroup *cgroup;

	hash_for_each_possible(cgroups, cgroup, node, (uintptr_t)memcg)
		if (cgroup->memcg == memcg)
			return cgroup;

	cgroup = kzalloc(sizeof(*cgroup), GFP_KERNEL_ACCOUNT);
	if (cgroup) {
		cgroup->memcg = memcg;
		hash_add(cgroups, &cgroup->node, (uintptr_t)memcg);
	}
	return cgroup;
}

static void put_locked(struct xcomm_cgroup *cgroup) __must_hold(&cgroups_lock)
{
	while (cgroup && !--cgroup->users) {
		struct xcomm_cgroup *parent = cgroup->parent;

		WARN_ON_ONCE(atomic_long_read(&cgroup->held) ||
			     atomic_long_read(&cgroup->promised));
		hash_del(&cgroup->node);
		kfree(cgroup);
		cgroup = parent;
	}
}

struct xcomm_cgroup *xcomm_cgroup_get(struct mem_cgroup *memcg)
{
	struct xcomm_cgroup *first = NULL, **link = &first;

	mutex_lock(&cgroups_lock);
	for (; memcg && parent_mem_cgroup(memcg); memcg = parent_mem_cgroup(memcg)) {
		*link = find_or_create(memcg);
		if (!*link) {
			put_locked(first);
			first = ERR_PTR(-ENOMEM);
			break;
		}
		/* One that was in use has its ancestors. */
		if ((*link)->users++)
			break;
		link = &(*link)->parent;
	}
	mutex_unlock(&cgroups_lock);
	return first;
}

void xcomm_cgroup_put(struct xcomm_cgroup *cgroup)
{
	if (!cgroup)
		return;
	mutex_lock(&cgroups_lock);
	put_locked(cgroup);
	mutex_unlock(&cgroups_lock);
}

void xcomm_cgroup_charge(struct xcomm_cgroup *cgroup, long held, long promised)
{
	for (; cgroup; cgroup = cgroup->parent) {
		atomic_long_add(held, &cgroup->held);
		atomic_long_add(promised, &cgroup->promised);
	}
}

/*
 * Up to half of the limit, while an eighth of it stays free. A module cannot see how
 * much of the usage is cache that reclaim would free, so a sixteenth is always allowed.
 */
static s64 room_in(const struct xcomm_cgroup *cgroup)
{
	s64 promised = atomic_long_read(&cgroup->promised);
	s64 taken = atomic_long_read(&cgroup->held) + promised;
	s64 limit = limit_of(cgroup);
	s64 spare = limit - limit / 8 - usage_of(cgroup) - promised;

	return clamp(spare, limit / 16 - taken, limit / 2 - taken);
}

static s64 lowest(const struct xcomm_cgroup *cgroup, s64 (*measure)(const struct xcomm_cgroup *))
{
	s64 least = UNLIMITED;

	for (; cgroup; cgroup = cgroup->parent)
		least = min(least, measure(cgroup));
	return least;
}

s64 xcomm_cgroup_room(const struct xcomm_cgroup *cgroup)
{
	return lowest(cgroup, room_in);
}

s64 xcomm_cgroup_limit(const struct xcomm_cgroup *cgroup)
{
	return lowest(cgroup, limit_of);
}
