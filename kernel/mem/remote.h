/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reaching another context's host memory, from a task that must wait for nothing of its owner's. */
#ifndef XCOMM_MEM_REMOTE_H
#define XCOMM_MEM_REMOTE_H

#include <linux/sizes.h>

#include "mem/buf.h"
#include "mem/memory.h"

/* Short enough to copy under a spinlock. */
#define XCOMM_REMOTE_RUN SZ_32K

/* Its task's own. */
struct xcomm_remote_run {
	struct page **pages;
	unsigned int offset; /* in the first */
	unsigned int length;
	bool write;
	unsigned int nr_pinned; /* of memory on demand */
	struct page *pinned[XCOMM_REMOTE_RUN / PAGE_SIZE + 2];
};

/* A first part of the range, which is not empty; or false if only the owner can reach that. */
bool xcomm_remote_run_get(struct xcomm_remote_run *run, const struct xcomm_memory *memory,
			  const struct xcomm_mm_ctx *owner, u64 offset, u64 length, bool write);
void xcomm_remote_run_put(struct xcomm_remote_run *run);

/* To or from @buf at @offset, up to its first page that is missing. Does not sleep. */
size_t xcomm_remote_run_copy(const struct xcomm_remote_run *run, struct xcomm_buf *buf,
			     size_t offset, bool to_buf);

#endif
