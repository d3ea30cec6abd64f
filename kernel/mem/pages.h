/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A run of pages that a transport may read or write. */
#ifndef XCOMM_MEM_PAGES_H
#define XCOMM_MEM_PAGES_H

#include <linux/mm.h>
#include <linux/sizes.h>

/* The most that one run holds, wherever it starts in its first page. */
#define XCOMM_PAGES_MAX_BYTES SZ_512K
#define XCOMM_PAGES_MAX (XCOMM_PAGES_MAX_BYTES / PAGE_SIZE + 1)

struct xcomm_mm_ctx;

/* A device that does DMA for a transport. Its address tells it from others on the same function. */
struct xcomm_dma_dev {
	struct device *dev;
	unsigned int number; /* small, and no other's */

	/*
	 * Copying to or from @pages, which are mapped for it, in the CPU's place. The first is
	 * called under no engine lock. Both sleep, and give -EMEDIUMTYPE; the first also -ENOMEM.
	 */
	int (*prepare_copy)(const struct xcomm_dma_dev *dma_dev);
	int (*copy)(const struct xcomm_dma_dev *dma_dev, const dma_addr_t *pages, u64 offset,
		    void *bytes, size_t length, bool write);
};

/* What will use a run of pages. */
struct xcomm_dma_limits {
	unsigned int max_pages;
	const struct xcomm_dma_dev *dma_dev; /* NULL for the CPU */
};

/*
 * @length bytes without a gap, from @offset in the first page on. Kernel
 * consumers' pages may be slab pages. Guarded by the owner's engine lock, and
 * unchanged while a transport has it.
 */
struct xcomm_pages {
	unsigned int offset;
	unsigned int length;
	unsigned int nr;
	bool writable;
	bool referenced; /* a program's, with a plain reference in place of a pin */
	bool was_cached;
	struct xcomm_mm_ctx *pinned_in; /* NULL if they are the kernel's, or a region's */
	unsigned long start; /* with pinned_in: the address of the first page */
	u64 cache_seq; /* likewise: see pin_cache.h; zero if they must not be cached */
	const dma_addr_t *dma; /* if set, stands for @page, and is mapped for the connection */
	struct page *page[XCOMM_PAGES_MAX];
};

static inline void xcomm_pages_trim(struct xcomm_pages *pages, unsigned int nr)
{
	pages->length = nr ? min_t(size_t, pages->length, nr * PAGE_SIZE - pages->offset) : 0;
	pages->nr = nr;
}

/* Size the run for as much of @length as it can hold. */
static inline void xcomm_pages_start(struct xcomm_pages *pages, unsigned int offset, size_t length,
				     unsigned int max_pages)
{
	pages->offset = offset;
	pages->length = min_t(size_t, length, XCOMM_PAGES_MAX_BYTES);
	xcomm_pages_trim(pages, min_t(size_t, PFN_UP(offset + pages->length), max_pages));
}

#endif
