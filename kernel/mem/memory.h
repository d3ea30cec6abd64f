/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Registered memory. */
#ifndef XCOMM_MEM_MEMORY_H
#define XCOMM_MEM_MEMORY_H

#include <linux/kref.h>
#include <linux/uio.h>
#include <linux/xarray.h>

#include "mem/pages.h"

/* Its list of pages must fit one allocation. */
#define XCOMM_MAX_MEMORY (512ULL * SZ_1G)

struct xcomm_dmabuf;

struct xcomm_memory {
	struct kref ref; /* one for each user, and one until its region is retired */
	struct xarray device_maps; /* see device_map.h; it has its own lock */

	/* The rest is fixed. */
	void (*on_unused)(struct kref *ref); /* may be called under an engine lock */
	u64 length;
	unsigned int offset; /* of the first byte in its page */
	unsigned long nr_pages;
	struct page **pages; /* of a dma-buf, part of its own list; NULL if it has none */
	bool writable;
	struct xcomm_mm_ctx *pinned_in; /* NULL unless it is a program's */

	/* Then it has no pages, and is whatever the program has mapped at these addresses. */
	bool on_demand;
	unsigned long start; /* without a tag */
	struct iov_iter source;
	struct iov_iter dest;

	struct xcomm_dmabuf *dmabuf; /* or NULL */
	pgoff_t first_index; /* in the dma-buf */
};

/* For a zeroed struct. One of the next three follows. */
void xcomm_memory_init(struct xcomm_memory *memory, void (*on_unused)(struct kref *));
int xcomm_memory_hold(struct xcomm_memory *memory, struct xcomm_mm_ctx *mm_ctx,
		      const struct iov_iter *iter, bool writable);
int xcomm_memory_use_on_demand(struct xcomm_memory *memory, struct xcomm_mm_ctx *mm_ctx,
			       void __user *start, size_t length, bool writable);
/* Takes over the reference unless it fails. The range lies within the buffer. */
int xcomm_memory_hold_dmabuf(struct xcomm_memory *memory, struct xcomm_dmabuf *dmabuf, u64 offset,
			     u64 length);
void xcomm_memory_release(struct xcomm_memory *memory);

static inline void xcomm_memory_put(struct xcomm_memory *memory)
{
	kref_put(&memory->ref, memory->on_unused);
}

static inline bool xcomm_memory_contains(const struct xcomm_memory *memory, u64 offset, u64 length)
{
	return offset <= memory->length && length <= memory->length - offset;
}

/* The CPU cannot reach it, so a copy takes a device and sleeps. */
bool xcomm_memory_is_unmapped(const struct xcomm_memory *memory);
/* Nor can any device copy it. */
bool xcomm_memory_is_device_only(const struct xcomm_memory *memory);

/* If its exporter wants that, each operation lies between the next two, which may sleep. */
bool xcomm_memory_needs_sync(const struct xcomm_memory *memory);
int xcomm_memory_begin(const struct xcomm_memory *memory);
void xcomm_memory_end(const struct xcomm_memory *memory);
/* And each write by the CPU between these, since an exporter's sync would undo it. */
void xcomm_memory_lock_syncs(const struct xcomm_memory *memory);
void xcomm_memory_unlock_syncs(const struct xcomm_memory *memory);

/* For the CPU, or for @dma_dev, which may be NULL. */
bool xcomm_memory_is_mapped_for(const struct xcomm_memory *memory,
				const struct xcomm_dma_dev *dma_dev);
/* Gives -EMEDIUMTYPE if neither the CPU nor a device can copy it. */
int xcomm_memory_copy(const struct xcomm_memory *memory, u64 offset, void *bytes, size_t length,
		      bool write);
/* As xcomm_device_map(), for any memory that is not on demand. */
const dma_addr_t *xcomm_memory_addresses(struct xcomm_memory *memory,
					 const struct xcomm_dma_dev *dma_dev, pgoff_t index);
/* A first part of the range, as @dma_dev or with NULL the CPU needs it; or -EOPNOTSUPP. */
int xcomm_memory_run(struct xcomm_memory *memory, u64 offset, size_t length, unsigned int max_pages,
		     const struct xcomm_dma_dev *dma_dev, struct xcomm_pages *run);

#endif
