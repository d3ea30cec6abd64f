// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/log2.h>
#include <linux/vmalloc.h>

#include "compat/mm.h"
#include "dev/ring.h"

#define DEFAULT_SQ_ENTRIES 256
#define DEFAULT_CQ_ENTRIES 1024
#define MAX_SQ_ENTRIES 32768
#define MAX_CQ_ENTRIES 65536

static_assert(sizeof(struct xcomm_sqe) == 128);
static_assert(offsetof(struct xcomm_sqe, data) == 80);
static_assert(sizeof(struct xcomm_completion) == 64);
static_assert(sizeof(struct xcomm_rings) % 128 == 0);

int xcomm_ring_init(struct xcomm_ring *ring, const struct xcomm_worker_attr *attr)
{
	if (attr->sq_entries > MAX_SQ_ENTRIES || attr->cq_entries > MAX_CQ_ENTRIES)
		return -E2BIG;

	ring->sq_entries = roundup_pow_of_two(attr->sq_entries ?: DEFAULT_SQ_ENTRIES);
	ring->cq_entries = roundup_pow_of_two(attr->cq_entries ?: DEFAULT_CQ_ENTRIES);
	ring->map_size = PAGE_ALIGN(sizeof(*ring->shared) + ring->sq_entries * sizeof(*ring->sqes) +
				    ring->cq_entries * sizeof(*ring->cqes));

	/* Not vmalloc_user(), which charges no cgroup. */
	ring->shared = __vmalloc(ring->map_size, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!ring->shared)
		return -ENOMEM;
	ring->sqes = (struct xcomm_sqe *)(ring->shared + 1);
	ring->cqes = (struct xcomm_completion *)(ring->sqes + ring->sq_entries);
	return 0;
}

void xcomm_ring_destroy(struct xcomm_ring *ring)
{
	vfree(ring->shared);
}

void xcomm_ring_describe(const struct xcomm_ring *ring, struct xcomm_ioc_worker *out)
{
	out->out_map_size = ring->map_size;
	out->out_sq_offset = (void *)ring->sqes - (void *)ring->shared;
	out->out_cq_offset = (void *)ring->cqes - (void *)ring->shared;
	out->out_sq_entries = ring->sq_entries;
	out->out_cq_entries = ring->cq_entries;
}

int xcomm_map_vmalloc(struct vm_area_struct *vma, const void *memory, size_t size)
{
	unsigned long offset;
	int err = 0;

	if (vma->vm_end - vma->vm_start != size || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	for (offset = 0; offset < size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset, vmalloc_to_page(memory + offset));
	return err;
}
