// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turning part of a buffer into a run of pages. */
#include <linux/backing-dev.h>
#include <linux/bvec.h>
#include <linux/magic.h>
#include <linux/pkeys.h>

#include "compat/mm.h"
#include "mem/buf.h"
#include "mem/memory.h"
#include "mem/mm_ctx.h"
#include "mem/pin_cache.h"

/* A shorter run is worth a window only if it is all that was asked for. */
#define MIN_RUN SZ_16K
/* A helper waits for the mmap lock this often before the bytes are copied instead. */
#define MAX_LOCK_WAITS 16
/* Locked memory for the chunks that both ends of one message can have under way. */
#define AMPLE_PAGES (SZ_4M / PAGE_SIZE)

/*
 * A pin first migrates a page out of movable memory, and waits for its lock and its
 * writeback. On FUSE or a network filesystem, a server decides how long that takes.
 */
static bool pin_may_await_a_server(struct vm_area_struct *vma)
{
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;

	if (!inode || !mapping_can_writeback(inode->i_mapping))
		return false;
	/* fuseblk has both a device and a server. */
	return inode->i_sb->s_magic == FUSE_SUPER_MAGIC ||
	       !(inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV);
}

static unsigned int pin_fault_flags(struct vm_area_struct *vma)
{
	return xcomm_vma_faults_quickly(vma) ? 0 : FOLL_NOFAULT;
}

static void pin_release_run(struct xcomm_pages *run, bool dirty)
{
	if (run->referenced)
		xcomm_put_pages(run->page, run->nr);
	else
		unpin_user_pages_dirty_lock(run->page, run->nr, dirty);
}

/*
 * A pin gives the process its own copy of each page that it shares with a file, a child
 * or the zero page. A buffer that is only read needs none, since nobody may change its
 * bytes meanwhile. But memory that must stay movable has to be migrated, as a pin does.
 */
static long pin_get_for_reading(unsigned long start, long nr, unsigned int flags,
				struct page **pages)
{
	nr = get_user_pages(start, nr, flags, pages);
	for (long i = 0; i < nr; i++) {
		if (page_zonenum(pages[i]) == ZONE_MOVABLE || is_zone_device_page(pages[i])) {
			xcomm_put_pages(pages, nr);
			return -EMEDIUMTYPE;
		}
	}
	return nr;
}

static long pin_get_run(unsigned long start, long nr, unsigned int flags, struct xcomm_pages *run)
{
	long got = run->writable ? -EMEDIUMTYPE : pin_get_for_reading(start, nr, flags, run->page);

	run->referenced = got != -EMEDIUMTYPE;
	if (run->referenced)
		return got;
	flags |= FOLL_LONGTERM | (run->writable ? FOLL_WRITE : 0);
	return pin_user_pages(start, nr, flags, run->page);
}

/*
 * How many pages were pinned, or an error; -EBUSY for the mmap lock. The fast walk
 * is no option: on a miss it waits for that lock, and modules cannot tell it not to.
 */
static long pin_resident(void __user *addr, struct xcomm_pages *run)
{
	struct vm_area_struct *vma;
	long nr;

	if (!mmap_read_trylock(current->mm))
		return -EBUSY;

	vma = xcomm_vma_find(addr, run->writable);
	if (!vma) {
		nr = -EFAULT;
	} else if (!xcomm_vma_can_pin(vma, run->writable) || pin_may_await_a_server(vma)) {
		nr = -EOPNOTSUPP;
	} else {
		nr = min_t(unsigned long, run->nr, (vma->vm_end - run->start) >> PAGE_SHIFT);
		nr = pin_get_run(run->start, nr, pin_fault_flags(vma), run);
		nr = max(nr, 0L);
		/* A protection key's rights change with no word to the notifier. */
		if (!vma_is_anonymous(vma) || vma_pkey(vma))
			run->cache_seq = 0;
	}
	mmap_read_unlock(current->mm);
	return nr;
}

static int pin_user(struct xcomm_buf *buf, size_t length, size_t least, unsigned int max_pages,
		    enum xcomm_pin_share share, struct xcomm_pages *pages)
{
	void __user *addr = xcomm_buf_user_run(buf, &length);
	int charged;
	long nr;

	if (current->mm != buf->mm_ctx->mm)
		return -ECANCELED;

	xcomm_pages_start(pages, offset_in_page(addr), length, max_pages);
	if (pages->length < least)
		return -EOPNOTSUPP;

	charged = xcomm_mm_ctx_charge(buf->mm_ctx, pages->nr, PFN_UP(pages->offset + least), share);
	if (charged < 0)
		return charged;
	xcomm_pages_trim(pages, charged);

	pages->referenced = false;
	pages->start = untagged_addr((unsigned long)addr) & PAGE_MASK;
	nr = xcomm_pin_cache_take(buf->mm_ctx->pin_cache, pages) ? pages->nr :
								   pin_resident(addr, pages);
	xcomm_pages_trim(pages, max(nr, 0L));
	if (pages->length >= least) {
		xcomm_mm_ctx_uncharge(buf->mm_ctx, charged - pages->nr);
		pages->pinned_in = buf->mm_ctx;
		return 0;
	}

	pin_release_run(pages, false);
	xcomm_mm_ctx_uncharge(buf->mm_ctx, charged);
	if (nr < 0 && nr != -EBUSY)
		return nr;
	/* What a helper has just fetched and is still not there, never will be. */
	if (buf->fetched == addr && (nr != -EBUSY || buf->fetches >= MAX_LOCK_WAITS))
		return -EOPNOTSUPP;
	return xcomm_buf_miss(buf);
}

static bool pin_can_write_in_place(struct vm_area_struct *vma)
{
	if (vma->vm_flags & (VM_IO | VM_PFNMAP))
		return false;
	return !(vma->vm_flags & VM_SHARED) || !pin_may_await_a_server(vma);
}

/* The pin is over in a moment, so it migrates nothing and takes no locked memory. */
struct page *xcomm_buf_get_page(struct xcomm_buf *buf)
{
	struct page *page = ERR_PTR(-EAGAIN);
	struct vm_area_struct *vma;
	size_t length = 1;
	void __user *addr;

	if (current->mm != buf->mm_ctx->mm)
		return ERR_PTR(-ECANCELED);
	xcomm_buf_seek(buf, 0);
	addr = xcomm_buf_user_run(buf, &length);
	xcomm_buf_miss(buf);
	if (!mmap_read_trylock(current->mm)) {
		/* However often that happens, it does not mean that the address is bad. */
		buf->fetched = NULL;
		return page;
	}

	vma = xcomm_vma_find(addr, true);
	if (!vma || !pin_can_write_in_place(vma))
		page = ERR_PTR(vma ? -EMEDIUMTYPE : -EFAULT);
	else if (pin_user_pages(untagged_addr((unsigned long)addr) & PAGE_MASK, 1,
				FOLL_WRITE | pin_fault_flags(vma), &page) != 1)
		page = ERR_PTR(-EAGAIN);
	mmap_read_unlock(current->mm);
	return page;
}

void xcomm_buf_put_page(struct page *page)
{
	unpin_user_pages_dirty_lock(&page, 1, true);
}

/* Only the linear map is fit for DMA, and not the part that holds the kernel's image. */
static void pin_collect_kvec(const struct iov_iter *cursor, size_t length, unsigned int max_pages,
			     struct xcomm_pages *pages)
{
	void *addr = cursor->kvec->iov_base + cursor->iov_offset;
	unsigned int i;

	xcomm_pages_start(pages, offset_in_page(addr),
			  min(length, iov_iter_single_seg_count(cursor)), max_pages);
	addr = PTR_ALIGN_DOWN(addr, PAGE_SIZE);
	for (i = 0; i < pages->nr && virt_addr_valid(addr); i++, addr += PAGE_SIZE) {
		if (PageReserved(virt_to_page(addr)))
			break;
		pages->page[i] = virt_to_page(addr);
	}
	xcomm_pages_trim(pages, i);
}

static void pin_collect_bvec(const struct iov_iter *cursor, size_t length, unsigned int max_pages,
			     struct xcomm_pages *pages)
{
	struct bvec_iter start = { .bi_size = cursor->iov_offset + length };
	struct bvec_iter iter;
	struct bio_vec bv;

	bvec_iter_advance(cursor->bvec, &start, cursor->iov_offset);
	pages->nr = 0;
	pages->length = 0;
	for_each_bvec(bv, cursor->bvec, iter, start) {
		if (!pages->nr)
			pages->offset = bv.bv_offset;
		else if (bv.bv_offset || offset_in_page(pages->offset + pages->length))
			break;
		pages->page[pages->nr++] = bv.bv_page;
		pages->length += bv.bv_len;
		if (pages->nr == max_pages)
			break;
	}
}

static size_t pin_least_run(size_t length, enum xcomm_pin_flags flags)
{
	if (flags & XCOMM_PIN_WHOLE)
		return length;
	return min_t(size_t, length, flags & XCOMM_PIN_ANY ? 1 : MIN_RUN);
}

static enum xcomm_pin_share pin_share_for(enum xcomm_pin_flags flags)
{
	if (flags & XCOMM_PIN_AHEAD)
		return XCOMM_SHARE_AHEAD;
	return flags & XCOMM_PIN_LEAVE_RESERVE ? XCOMM_SHARE_LEAVE_RESERVE : XCOMM_SHARE_ALL;
}

int xcomm_buf_pin(struct xcomm_buf *buf, size_t offset, size_t length,
		  const struct xcomm_dma_limits *dma_limits, enum xcomm_pin_flags flags,
		  struct xcomm_pages *pages)
{
	size_t least = pin_least_run(length, flags);
	unsigned int max_pages = min_t(unsigned int, dma_limits->max_pages, XCOMM_PAGES_MAX);

	length = min_t(size_t, length, XCOMM_PAGES_MAX_BYTES);
	pages->writable = flags & XCOMM_PIN_WRITE;
	if (buf->memory) {
		int err = xcomm_memory_run(buf->memory, buf->base + offset, length, max_pages,
					   dma_limits->dma_dev, pages);

		return !err && pages->length >= least ? 0 : -EOPNOTSUPP;
	}
	pages->pinned_in = NULL;
	pages->dma = NULL;
	xcomm_buf_seek(buf, offset);
	if (user_backed_iter(buf->start))
		return pin_user(buf, length, least, max_pages, pin_share_for(flags), pages);

	if (iov_iter_is_kvec(buf->start))
		pin_collect_kvec(&buf->cursor, length, max_pages, pages);
	else
		pin_collect_bvec(&buf->cursor, length, max_pages, pages);
	return pages->length >= least ? 0 : -EOPNOTSUPP;
}

bool xcomm_buf_pins_easily(const struct xcomm_buf *buf)
{
	return !buf->memory && user_backed_iter(buf->start) &&
	       iov_iter_single_seg_count(buf->start) == iov_iter_count(buf->start) &&
	       xcomm_mm_ctx_transfer_limit(buf->mm_ctx) >= (long)AMPLE_PAGES;
}

void xcomm_pages_unpin(struct xcomm_pages *pages)
{
	struct xcomm_mm_ctx *mm_ctx = pages->pinned_in;

	if (!mm_ctx)
		return;

	if (!xcomm_pin_cache_add(mm_ctx->pin_cache, pages, mm_ctx->pin_limit))
		pin_release_run(pages, pages->writable);
	xcomm_mm_ctx_uncharge(mm_ctx, pages->nr);
	pages->pinned_in = NULL;
}
