/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What Linux knows of a memory cgroup, but exports no function for. */
#ifndef XCOMM_COMPAT_MEMCG_H
#define XCOMM_COMPAT_MEMCG_H

#include <linux/memcontrol.h>
#include <linux/nodemask.h>

#ifdef CONFIG_MEMCG
static inline unsigned long xcomm_memcg_limit(struct mem_cgroup *memcg)
{
	return min(READ_ONCE(memcg->memory.max), READ_ONCE(memcg->memory.high));
}

static inline unsigned long xcomm_memcg_usage(struct mem_cgroup *memcg)
{
	return page_counter_read(&memcg->memory);
}

/* Either the two lists count them, or the generations. */
static inline long xcomm_lruvec_file_pages(struct lruvec *lruvec)
{
	long listed = 0, in_generations = 0;

	for (int zone = 0; zone < MAX_NR_ZONES; zone++) {
		listed += mem_cgroup_get_zone_lru_size(lruvec, LRU_INACTIVE_FILE, zone) +
			  mem_cgroup_get_zone_lru_size(lruvec, LRU_ACTIVE_FILE, zone);
#ifdef CONFIG_LRU_GEN
		for (int gen = 0; gen < MAX_NR_GENS; gen++)
			in_generations +=
				READ_ONCE(lruvec->lrugen.nr_pages[gen][LRU_GEN_FILE][zone]);
#endif
	}
	return max(listed, in_generations);
}

/* The page cache that reclaim could free, in it and in at most @most of its descendants. */
static inline unsigned long xcomm_memcg_file_pages(struct mem_cgroup *memcg, unsigned int most)
{
	struct cgroup_subsys_state *css;
	long pages = 0;
	int node;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &memcg->css) {
		struct mem_cgroup *member = mem_cgroup_from_css(css);

		for_each_node_state(node, N_MEMORY)
			pages += xcomm_lruvec_file_pages(&member->nodeinfo[node]->lruvec);
		if (!most--)
			break;
	}
	rcu_read_unlock();
	return pages;
}
#else
#define xcomm_memcg_limit(memcg) ULONG_MAX
#define xcomm_memcg_usage(memcg) 0UL
#define xcomm_memcg_file_pages(memcg, most) 0UL
#endif

#endif
