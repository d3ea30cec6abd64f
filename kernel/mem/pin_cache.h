/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Runs of pages whose transfers have ended, kept pinned for the next transfer of the same buffer.
 * A process has one cache. A run is either in it or with a transfer, never both:
 *
 *   pinned --> transfer --> xcomm_pin_cache_add() --> cached --> unpinned, by the MMU notifier,
 *                 ^---------- xcomm_pin_cache_take() <--'        by age or for room
 *
 * Only anonymous memory is cached, since only an invalidation can make that clean again. So a page
 * is dirtied once, as it enters. It is unpinned without its lock, which the notifier's caller may
 * hold.
 */
#ifndef XCOMM_MEM_PIN_CACHE_H
#define XCOMM_MEM_PIN_CACHE_H

#include "mem/pages.h"

struct xcomm_pin_cache;

/* Not release_pages(), which would keep the references to the huge zero page. */
static inline void xcomm_put_pages(struct page **pages, long nr)
{
	while (nr > 0)
		put_page(pages[--nr]);
}

/* That of the calling process. Takes the mmap lock. */
struct xcomm_pin_cache *xcomm_pin_cache_get(void);
void xcomm_pin_cache_put(struct xcomm_pin_cache *cache);
/* Before the module goes, once every cache has been put. */
void xcomm_pin_caches_wait(void);

/*
 * Fill in a run whose start, nr and writable are set. Whether or not that succeeds, it notes in
 * the run how the address space stands, so call it before pinning.
 */
bool xcomm_pin_cache_take(struct xcomm_pin_cache *cache, struct xcomm_pages *run);
/* Take over its pins, unless a mapping has changed since. Keeps at most @limit pages. Sleeps. */
bool xcomm_pin_cache_add(struct xcomm_pin_cache *cache, const struct xcomm_pages *run,
			 unsigned long limit);

#endif
