/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Allocating lists that grow with a region. */
#ifndef XCOMM_MEM_ALLOC_H
#define XCOMM_MEM_ALLOC_H

#include <linux/slab.h>
#include <linux/vmalloc.h>

/* For kvfree(). kmalloc() would round a long list up to as much as twice its size. */
static inline void *xcomm_alloc_list(size_t size)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NOWARN;

	return size > 2 * PAGE_SIZE ? __vmalloc(size, gfp) : kvmalloc(size, gfp);
}

#endif
