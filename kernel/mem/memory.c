// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bvec.h>
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "mem/alloc.h"
#include "mem/buf.h"
#include "mem/device_map.h"
#include "mem/dmabuf.h"
#include "mem/memory.h"
#include "mem/mm_ctx.h"

void xcomm_memory_init(struct xcomm_memory *memory, void (*on_unused)(struct kref *))
{
	kref_init(&memory->ref);
	xa_init_flags(&memory->device_maps, XA_FLAGS_ACCOUNT);
	memory->on_unused = on_unused;
}

/* Pages to pin or unpin before giving up the CPU. */
#define BATCH 1024UL

static int memory_measure(struct xcomm_memory *memory, unsigned long start, u64 length,
			  bool writable)
{
	if (length > XCOMM_MAX_MEMORY)
		return -E2BIG;
	memory->length = length;
	memory->offset = offset_in_page(start);
	memory->nr_pages = length ? DIV_ROUND_UP_ULL(memory->offset + length, PAGE_SIZE) : 0;
	memory->writable = writable;
	return 0;
}

static int memory_alloc_list(struct xcomm_memory *memory)
{
	memory->pages = xcomm_alloc_list(array_size(memory->nr_pages, sizeof(*memory->pages)));
	return memory->pages ? 0 : -ENOMEM;
}

static void memory_unpin(struct xcomm_memory *memory, unsigned long nr, bool dirty)
{
	for (unsigned long i = 0; i < nr; i += BATCH) {
		unpin_user_pages_dirty_lock(memory->pages + i, min(nr - i, BATCH), dirty);
		cond_resched();
	}
}

/* For writing wherever that works: a read may pin a shared page, which its owner then leaves. */
static int memory_pin_batch(unsigned long addr, int nr, bool writable, struct page **pages)
{
	int pinned = pin_user_pages_fast(addr, nr, FOLL_LONGTERM | FOLL_WRITE, pages);

	if (pinned == -EFAULT && !writable)
		pinned = pin_user_pages_fast(addr, nr, FOLL_LONGTERM, pages);
	if (pinned > 0 || pinned == -ENOMEM || pinned == -EINTR)
		return pinned;
	return -EFAULT;
}

static int memory_pin_all(struct xcomm_memory *memory, unsigned long addr)
{
	unsigned long done = 0;

	while (done < memory->nr_pages) {
		int pinned = memory_pin_batch(addr + done * PAGE_SIZE,
					      min(memory->nr_pages - done, BATCH), memory->writable,
					      memory->pages + done);

		if (pinned < 0) {
			memory_unpin(memory, done, false);
			return pinned;
		}
		done += pinned;
		cond_resched();
	}
	return 0;
}

/* Older kernels would pin a filesystem's page for writing. */
static bool memory_is_fit(const struct xcomm_memory *memory, struct vm_area_struct *vma)
{
	if (memory->on_demand)
		return xcomm_vma_allows(vma, memory->writable);
	return xcomm_vma_can_pin(vma, memory->writable);
}

static int memory_check_mappings(const struct xcomm_memory *memory, unsigned long addr)
{
	unsigned long end = addr + memory->length;
	struct vm_area_struct *vma;

	VMA_ITERATOR(iter, current->mm, addr);

	if (!memory->length)
		return 0;
	if (end < addr)
		return -EFAULT;
	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	for_each_vma_range(iter, vma, end) {
		if (vma->vm_start > addr || !memory_is_fit(memory, vma))
			break;
		addr = vma->vm_end;
	}
	mmap_read_unlock(current->mm);
	return addr < end ? -EFAULT : 0;
}

int xcomm_memory_use_on_demand(struct xcomm_memory *memory, struct xcomm_mm_ctx *mm_ctx,
			       void __user *start, size_t length, bool writable)
{
	unsigned long addr = untagged_addr((unsigned long)start);

	if (!mm_ctx->mm || current->mm != mm_ctx->mm)
		return -EINVAL;
	memory->on_demand = true;
	memory->start = addr;
	iov_iter_ubuf(&memory->source, ITER_SOURCE, start, length);
	iov_iter_ubuf(&memory->dest, ITER_DEST, start, length);
	return memory_measure(memory, addr, length, writable) ?:
								memory_check_mappings(memory, addr);
}

static int memory_hold_user(struct xcomm_memory *memory, struct xcomm_mm_ctx *mm_ctx,
			    unsigned long addr)
{
	unsigned int nr = memory->nr_pages;
	int err;

	if (current->mm != mm_ctx->mm)
		return -EINVAL;
	if (xcomm_mm_ctx_charge_region(mm_ctx, nr))
		return -ENOLCK;
	err = memory_check_mappings(memory, addr) ?:
		      memory_alloc_list(memory)	  ?:
						    memory_pin_all(memory, addr & PAGE_MASK);
	if (err)
		xcomm_mm_ctx_uncharge_region(mm_ctx, nr);
	else
		memory->pinned_in = mm_ctx;
	return err;
}

/* What follows the iterator's position within one page; no page if that is unfit for DMA. */
static struct bio_vec memory_next_piece(const struct iov_iter *iter)
{
	struct bio_vec piece = {};

	if (iov_iter_is_bvec(iter)) {
		size_t at = iter->bvec->bv_offset + iter->iov_offset;

		piece.bv_page = iter->bvec->bv_page + at / PAGE_SIZE;
		piece.bv_offset = offset_in_page(at);
	} else {
		void *addr = iter->kvec->iov_base + iter->iov_offset;

		if (is_vmalloc_addr(addr))
			piece.bv_page = vmalloc_to_page(addr);
		else if (virt_addr_valid(addr) && !PageReserved(virt_to_page(addr)))
			piece.bv_page = virt_to_page(addr);
		piece.bv_offset = offset_in_page(addr);
	}
	piece.bv_len = min_t(size_t, iov_iter_single_seg_count(iter), PAGE_SIZE - piece.bv_offset);
	return piece;
}

static int memory_hold_kernel(struct xcomm_memory *memory, struct iov_iter iter, bool writable)
{
	size_t length = iov_iter_count(&iter);
	unsigned int offset;
	int err;

	/* Past any empty segments. */
	iov_iter_advance(&iter, 0);
	offset = length ? memory_next_piece(&iter).bv_offset : 0;
	err = memory_measure(memory, offset, length, writable) ?: memory_alloc_list(memory);
	for (unsigned long i = 0; !err && i < memory->nr_pages; i++) {
		struct bio_vec piece = memory_next_piece(&iter);

		iov_iter_advance(&iter, piece.bv_len);
		if (!piece.bv_page || (i && piece.bv_offset) ||
		    (iov_iter_count(&iter) && piece.bv_offset + piece.bv_len < PAGE_SIZE))
			err = -EINVAL;
		memory->pages[i] = piece.bv_page;
	}
	return err;
}

int xcomm_memory_hold(struct xcomm_memory *memory, struct xcomm_mm_ctx *mm_ctx,
		      const struct iov_iter *iter, bool writable)
{
	int err = -EINVAL;

	if (iov_iter_is_kvec(iter) || iov_iter_is_bvec(iter)) {
		err = memory_hold_kernel(memory, *iter, writable);
	} else if (iter_is_ubuf(iter) && mm_ctx->mm) {
		unsigned long addr = untagged_addr((unsigned long)iter->ubuf + iter->iov_offset);

		err = memory_measure(memory, addr, iov_iter_count(iter), writable) ?:
			      memory_hold_user(memory, mm_ctx, addr);
	}
	if (err)
		kvfree(memory->pages);
	return err;
}

int xcomm_memory_hold_dmabuf(struct xcomm_memory *memory, struct xcomm_dmabuf *dmabuf, u64 offset,
			     u64 length)
{
	memory->dmabuf = dmabuf;
	memory->first_index = offset >> PAGE_SHIFT;
	memory->pages = dmabuf->pages ? dmabuf->pages + memory->first_index : NULL;
	return memory_measure(memory, offset, length, dmabuf->dir == DMA_BIDIRECTIONAL);
}

void xcomm_memory_release(struct xcomm_memory *memory)
{
	xcomm_device_maps_release(memory);
	if (memory->pinned_in) {
		memory_unpin(memory, memory->nr_pages, memory->writable);
		xcomm_mm_ctx_uncharge_region(memory->pinned_in, memory->nr_pages);
	}
	if (memory->dmabuf)
		xcomm_dmabuf_put(memory->dmabuf);
	else
		kvfree(memory->pages);
}

bool xcomm_memory_is_unmapped(const struct xcomm_memory *memory)
{
	return memory->dmabuf && iosys_map_is_null(&memory->dmabuf->map);
}

bool xcomm_memory_is_device_only(const struct xcomm_memory *memory)
{
	return xcomm_memory_is_unmapped(memory) && !xcomm_dmabuf_has_copier(memory->dmabuf);
}

bool xcomm_memory_needs_sync(const struct xcomm_memory *memory)
{
	const struct dma_buf_ops *ops = memory->dmabuf ? memory->dmabuf->buf->ops : NULL;

	return ops && (ops->begin_cpu_access || ops->end_cpu_access) &&
	       !xcomm_memory_is_unmapped(memory);
}

int xcomm_memory_begin(const struct xcomm_memory *memory)
{
	return xcomm_memory_needs_sync(memory) ? xcomm_dmabuf_begin(memory->dmabuf) : 0;
}

void xcomm_memory_end(const struct xcomm_memory *memory)
{
	if (xcomm_memory_needs_sync(memory))
		xcomm_dmabuf_end(memory->dmabuf);
}

void xcomm_memory_lock_syncs(const struct xcomm_memory *memory)
{
	if (xcomm_memory_needs_sync(memory))
		down_read(&memory->dmabuf->access_lock);
}

void xcomm_memory_unlock_syncs(const struct xcomm_memory *memory)
{
	if (xcomm_memory_needs_sync(memory))
		up_read(&memory->dmabuf->access_lock);
}

bool xcomm_memory_is_mapped_for(const struct xcomm_memory *memory,
				const struct xcomm_dma_dev *dma_dev)
{
	return !xcomm_memory_is_unmapped(memory) ||
	       (dma_dev && xcomm_dmabuf_addresses(memory->dmabuf, dma_dev));
}

static int memory_copy_dmabuf(const struct xcomm_memory *memory, u64 at, void *bytes, size_t length,
			      bool write)
{
	at += (u64)memory->first_index << PAGE_SHIFT;
	if (xcomm_memory_is_unmapped(memory))
		return xcomm_dmabuf_copy(memory->dmabuf, at, bytes, length, write);
	xcomm_memory_lock_syncs(memory);
	if (write)
		iosys_map_memcpy_to(&memory->dmabuf->map, at, bytes, length);
	else
		iosys_map_memcpy_from(bytes, &memory->dmabuf->map, at, length);
	xcomm_memory_unlock_syncs(memory);
	return 0;
}

int xcomm_memory_copy(const struct xcomm_memory *memory, u64 offset, void *bytes, size_t length,
		      bool write)
{
	u64 at = memory->offset + offset;
	size_t piece;

	if (memory->dmabuf)
		return memory_copy_dmabuf(memory, at, bytes, length, write);
	for (; length; length -= piece, bytes += piece, at += piece) {
		struct page *page = memory->pages[at >> PAGE_SHIFT];

		piece = min_t(size_t, length, PAGE_SIZE - offset_in_page(at));
		if (write)
			memcpy_to_page(page, offset_in_page(at), bytes, piece);
		else
			memcpy_from_page(bytes, page, offset_in_page(at), piece);
	}
	return 0;
}

const dma_addr_t *xcomm_memory_addresses(struct xcomm_memory *memory,
					 const struct xcomm_dma_dev *dma_dev, pgoff_t index)
{
	const dma_addr_t *all;

	if (!memory->dmabuf)
		return xcomm_device_map(memory, dma_dev, index);
	all = xcomm_dmabuf_addresses(memory->dmabuf, dma_dev);
	return all ? all + memory->first_index + index : NULL;
}

int xcomm_memory_run(struct xcomm_memory *memory, u64 offset, size_t length, unsigned int max_pages,
		     const struct xcomm_dma_dev *dma_dev, struct xcomm_pages *run)
{
	u64 at = memory->offset + offset;
	pgoff_t index = at >> PAGE_SHIFT;

	xcomm_pages_start(run, offset_in_page(at), length, max_pages);
	run->pinned_in = NULL;
	run->dma = dma_dev && length ? xcomm_memory_addresses(memory, dma_dev, index) : NULL;
	if (run->dma)
		return 0;

	/* Only the exporter may map it for a device, and nothing may write during a sync. */
	if (!memory->pages || (memory->dmabuf && dma_dev) ||
	    (run->writable && xcomm_memory_needs_sync(memory)))
		return -EOPNOTSUPP;
	memcpy(run->page, memory->pages + index, run->nr * sizeof(*run->page));
	return 0;
}
