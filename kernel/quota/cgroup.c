// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/hashtable.h>
#include <linux/jiffies.h>
#include <linux/slab.h>

#include "compat/memcg.h"
#include "quota/cgroup.h"

/* Far above any memory, and far below an overflow. */
#define UNLIMITED (S64_MAX / 16)
/* Counting the page cache visits each descendant. */
#define SAMPLE_LIFE msecs_to_jiffies(20)
#define MAX_SAMPLED 1024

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

	/* Read and written without a lock, since any recent sample will do. */
	long others; /* its usage, less the page cache and @held */
	unsigned long sampled; /* in jiffies */
};

static DEFINE_MUTEX(cgroups_lock);
static DEFINE_HASHTABLE(cgroups, 6);

static s64 memcg_usage_limit(struct xcomm_cgroup *cgroup)
{
	return min_t(u64, xcomm_memcg_limit(cgroup->memcg), UNLIMITED >> PAGE_SHIFT) << PAGE_SHIFT;
}

static s64 memcg_usage_others_in(struct xcomm_cgroup *cgroup)
{
	unsigned long sampled = READ_ONCE(cgroup->sampled);

	if (!sampled || jiffies - sampled > SAMPLE_LIFE) {
		long pages = xcomm_memcg_usage(cgroup->memcg) -
			     xcomm_memcg_file_pages(cgroup->memcg, MAX_SAMPLED);

		WRITE_ONCE(cgroup->others,
			   pages * (long)PAGE_SIZE - atomic_long_read(&cgroup->held));
		WRITE_ONCE(cgroup->sampled, jiffies);
	}
	return READ_ONCE(cgroup->others);
}

static struct xcomm_cgroup *memcg_usage_find_or_create(struct mem_cgroup *memcg)
	__must_hold(&cgroups_lock)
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

static void memcg_usage_put_locked(struct xcomm_cgroup *cgroup) __must_hold(&cgroups_lock)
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
		*link = memcg_usage_find_or_create(memcg);
		if (!*link) {
			memcg_usage_put_locked(first);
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
	memcg_usage_put_locked(cgroup);
	mutex_unlock(&cgroups_lock);
}

void xcomm_cgroup_charge(struct xcomm_cgroup *cgroup, long held, long promised)
{
	for (; cgroup; cgroup = cgroup->parent) {
		atomic_long_add(held, &cgroup->held);
		atomic_long_add(promised, &cgroup->promised);
	}
}

/* Up to half of the limit, while an eighth of it stays free or cache; in any case a 32nd. */
static s64 memcg_usage_room_in(struct xcomm_cgroup *cgroup)
{
	s64 promised = atomic_long_read(&cgroup->promised);
	s64 taken = atomic_long_read(&cgroup->held) + promised;
	s64 limit = memcg_usage_limit(cgroup), most = limit / 2 - taken;
	s64 usage = (s64)xcomm_memcg_usage(cgroup->memcg) << PAGE_SHIFT;

	if (limit / 8 * 7 - usage - promised >= most)
		return most;
	return clamp(limit / 8 * 7 - memcg_usage_others_in(cgroup) - taken, limit / 32 - taken,
		     most);
}

static s64 memcg_usage_lowest(struct xcomm_cgroup *cgroup, s64 (*measure)(struct xcomm_cgroup *))
{
	s64 least = UNLIMITED;

	for (; cgroup; cgroup = cgroup->parent)
		least = min(least, measure(cgroup));
	return least;
}

s64 xcomm_cgroup_room(struct xcomm_cgroup *cgroup)
{
	return memcg_usage_lowest(cgroup, memcg_usage_room_in);
}

s64 xcomm_cgroup_limit(struct xcomm_cgroup *cgroup)
{
	return memcg_usage_lowest(cgroup, memcg_usage_limit);
}
