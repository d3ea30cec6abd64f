// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mmu_notifier.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "compat/timer.h"
#include "mem/pin_cache.h"

#ifndef CONFIG_MMU_NOTIFIER
#error "xcomm needs a kernel with CONFIG_MMU_NOTIFIER, which INFINIBAND_ON_DEMAND_PAGING selects"
#endif

/* Few enough that each lookup and each invalidation may look at them all. */
#define MAX_RUNS 128
/* A run lasts for one or two of these. Reclaim and compaction pass it by meanwhile. */
#define TICK_MS 500

struct cached_run {
	struct list_head link;
	unsigned long start;
	unsigned int nr;
	bool writable;
	bool referenced;
	bool has_aged;
	struct page *page[];
};

struct xcomm_pin_cache {
	struct mmu_notifier notifier;
	struct hrtimer timer;

	spinlock_t lock; /* guards the rest and the runs; the timer takes it in a softirq */
	struct list_head runs; /* the youngest first */
	unsigned int nr_runs;
	unsigned long nr_pages;
	unsigned int nr_invalidations; /* under way */
	u64 seq; /* counts their starts and ends, from 1 */
	bool ticking;
};

static atomic_t nr_caches;

static struct xcomm_pin_cache *to_pin_cache(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct xcomm_pin_cache, notifier);
}

static void pin_cache_move(struct xcomm_pin_cache *cache, struct cached_run *cached,
			   struct list_head *list) __must_hold(&cache->lock)
{
	list_move(&cached->link, list);
	cache->nr_runs--;
	cache->nr_pages -= cached->nr;
}

static void pin_cache_release(struct list_head *runs)
{
	struct cached_run *cached, *next;

	list_for_each_entry_safe(cached, next, runs, link) {
		if (cached->referenced)
			xcomm_put_pages(cached->page, cached->nr);
		else
			unpin_user_pages(cached->page, cached->nr);
		kfree(cached);
	}
}

static void pin_cache_invalidate(struct xcomm_pin_cache *cache, unsigned long start,
				 unsigned long end)
{
	struct cached_run *cached, *next;
	LIST_HEAD(stale);

	spin_lock_bh(&cache->lock);
	cache->nr_invalidations++;
	cache->seq++;
	list_for_each_entry_safe(cached, next, &cache->runs, link)
		if (cached->start < end && start < cached->start + cached->nr * PAGE_SIZE)
			pin_cache_move(cache, cached, &stale);
	spin_unlock_bh(&cache->lock);
	pin_cache_release(&stale);
}

static int pin_cache_range_start(struct mmu_notifier *notifier,
				 const struct mmu_notifier_range *range)
{
	pin_cache_invalidate(to_pin_cache(notifier), range->start, range->end);
	return 0;
}

static void pin_cache_range_end(struct mmu_notifier *notifier,
				const struct mmu_notifier_range *range)
{
	struct xcomm_pin_cache *cache = to_pin_cache(notifier);

	spin_lock_bh(&cache->lock);
	cache->nr_invalidations--;
	cache->seq++;
	spin_unlock_bh(&cache->lock);
}

/* An invalidation of everything, which never ends. */
static void pin_cache_mm_exit(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	pin_cache_invalidate(to_pin_cache(notifier), 0, ULONG_MAX);
}

static void pin_cache_keep_ticking(struct xcomm_pin_cache *cache) __must_hold(&cache->lock)
{
	if (cache->ticking || !cache->nr_runs)
		return;
	cache->ticking = true;
	hrtimer_start_range_ns(&cache->timer, ms_to_ktime(TICK_MS), TICK_NSEC,
			       HRTIMER_MODE_REL_SOFT);
}

static enum hrtimer_restart pin_cache_tick(struct hrtimer *timer)
{
	struct xcomm_pin_cache *cache = container_of(timer, struct xcomm_pin_cache, timer);
	struct cached_run *cached, *next;
	LIST_HEAD(old);

	spin_lock_bh(&cache->lock);
	list_for_each_entry_safe(cached, next, &cache->runs, link) {
		if (cached->has_aged)
			pin_cache_move(cache, cached, &old);
		cached->has_aged = true;
	}
	cache->ticking = false;
	pin_cache_keep_ticking(cache);
	spin_unlock_bh(&cache->lock);
	pin_cache_release(&old);
	return HRTIMER_NORESTART;
}

static struct mmu_notifier *pin_cache_alloc(struct mm_struct *mm)
{
	struct xcomm_pin_cache *cache = kzalloc(sizeof(*cache), GFP_KERNEL_ACCOUNT);

	if (!cache)
		return ERR_PTR(-ENOMEM);
	hrtimer_setup(&cache->timer, pin_cache_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	spin_lock_init(&cache->lock);
	INIT_LIST_HEAD(&cache->runs);
	cache->seq = 1;
	atomic_inc(&nr_caches);
	return &cache->notifier;
}

static void pin_cache_free(struct mmu_notifier *notifier)
{
	struct xcomm_pin_cache *cache = to_pin_cache(notifier);

	hrtimer_cancel(&cache->timer);
	pin_cache_release(&cache->runs);
	kfree(cache);
	if (atomic_dec_and_test(&nr_caches))
		wake_up_var(&nr_caches);
}

static const struct mmu_notifier_ops pin_cache_ops = {
	.invalidate_range_start = pin_cache_range_start,
	.invalidate_range_end = pin_cache_range_end,
	.release = pin_cache_mm_exit,
	.alloc_notifier = pin_cache_alloc,
	.free_notifier = pin_cache_free,
};

struct xcomm_pin_cache *xcomm_pin_cache_get(void)
{
	struct mmu_notifier *notifier;

	if (mmap_write_lock_killable(current->mm))
		return ERR_PTR(-EINTR);
	notifier = mmu_notifier_get_locked(&pin_cache_ops, current->mm);
	mmap_write_unlock(current->mm);

	/* Registering gives up for any signal, though it waits for nothing long. */
	if (notifier == ERR_PTR(-EINTR))
		return ERR_PTR(-ERESTARTNOINTR);
	return IS_ERR(notifier) ? ERR_CAST(notifier) : to_pin_cache(notifier);
}

void xcomm_pin_cache_put(struct xcomm_pin_cache *cache)
{
	mmu_notifier_put(&cache->notifier);
}

/* mmu_notifier_synchronize() waits for a grace period, but not for the callbacks that follow it. */
void xcomm_pin_caches_wait(void)
{
	wait_var_event(&nr_caches, !atomic_read(&nr_caches));
	/* They run with softirqs off, so this sees the last of them out of the module. */
	synchronize_rcu();
}

bool xcomm_pin_cache_take(struct xcomm_pin_cache *cache, struct xcomm_pages *run)
{
	struct cached_run *cached;
	LIST_HEAD(found);

	spin_lock_bh(&cache->lock);
	run->cache_seq = cache->nr_invalidations ? 0 : cache->seq;
	list_for_each_entry(cached, &cache->runs, link) {
		if (cached->start == run->start && cached->nr == run->nr &&
		    cached->writable == run->writable) {
			pin_cache_move(cache, cached, &found);
			break;
		}
	}
	spin_unlock_bh(&cache->lock);
	run->was_cached = !list_empty(&found);
	if (!run->was_cached)
		return false;

	run->referenced = cached->referenced;
	memcpy(run->page, cached->page, flex_array_size(cached, page, cached->nr));
	kfree(cached);
	return true;
}

/* A page may be writable and yet clean, as after MADV_FREE or a read from swap. */
static void pin_cache_dirty(const struct xcomm_pages *run)
{
	for (unsigned int i = 0; i < run->nr; i++)
		if (!folio_test_dirty(page_folio(run->page[i])))
			set_page_dirty_lock(run->page[i]);
}

bool xcomm_pin_cache_add(struct xcomm_pin_cache *cache, const struct xcomm_pages *run,
			 unsigned long limit)
{
	struct cached_run *cached;
	LIST_HEAD(evicted);
	bool is_true;

	if (!run->cache_seq)
		return false;
	cached = kmalloc(struct_size(cached, page, run->nr),
			 GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);
	if (!cached)
		return false;
	if (run->writable && !run->was_cached)
		pin_cache_dirty(run);
	cached->start = run->start;
	cached->nr = run->nr;
	cached->writable = run->writable;
	cached->referenced = run->referenced;
	cached->has_aged = false;
	memcpy(cached->page, run->page, flex_array_size(cached, page, run->nr));

	spin_lock_bh(&cache->lock);
	is_true = run->cache_seq == cache->seq;
	if (is_true) {
		list_add(&cached->link, &cache->runs);
		cache->nr_runs++;
		cache->nr_pages += run->nr;
		while (cache->nr_runs > MAX_RUNS || cache->nr_pages > limit)
			pin_cache_move(cache,
				       list_last_entry(&cache->runs, struct cached_run, link),
				       &evicted);
		pin_cache_keep_ticking(cache);
	}
	spin_unlock_bh(&cache->lock);
	pin_cache_release(&evicted);
	if (!is_true)
		kfree(cached);
	return is_true;
}
