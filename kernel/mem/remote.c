// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/highmem.h>
#include <linux/nospec.h>
#include <linux/sched/mm.h>

#include "compat/mm.h"
#include "mem/remote.h"

/* Only anonymous pages that are present: any others could make this task wait, or pay. */
static long remote_pin_present(struct mm_struct *mm, unsigned long addr, unsigned long nr,
			       struct xcomm_remote_run *run)
{
	struct vm_area_struct *vma;
	long pinned = 0;

	if (!mmap_read_trylock(mm))
		return 0;
	vma = vma_lookup(mm, addr);
	if (vma && vma_is_anonymous(vma))
		pinned = pin_user_pages_remote(mm, addr,
					       min(nr, (vma->vm_end - addr) >> PAGE_SHIFT),
					       FOLL_NOFAULT | (run->write ? FOLL_WRITE : 0),
					       run->pinned, NULL);
	mmap_read_unlock(mm);
	return pinned;
}

static bool remote_pin(struct xcomm_remote_run *run, struct mm_struct *mm, unsigned long addr)
{
	long pinned;

	if (!mmget_not_zero(mm))
		return false;
	pinned = remote_pin_present(mm, addr, DIV_ROUND_UP(run->offset + run->length, PAGE_SIZE),
				    run);
	mmput_async(mm);
	if (pinned <= 0)
		return false;
	run->pages = run->pinned;
	run->nr_pinned = pinned;
	run->length = min_t(size_t, run->length, pinned * PAGE_SIZE - run->offset);
	return true;
}

bool xcomm_remote_run_get(struct xcomm_remote_run *run, const struct xcomm_memory *memory,
			  const struct xcomm_mm_ctx *owner, u64 offset, u64 length, bool write)
{
	u64 at = memory->offset + offset;

	run->offset = offset_in_page(at);
	run->length = min_t(u64, length, XCOMM_REMOTE_RUN);
	run->write = write;
	run->nr_pinned = 0;
	if (memory->on_demand)
		return remote_pin(run, owner->mm, (memory->start + offset) & PAGE_MASK);
	run->pages = memory->pages +
		     array_index_nospec((unsigned long)(at >> PAGE_SHIFT), memory->nr_pages);
	return true;
}

void xcomm_remote_run_put(struct xcomm_remote_run *run)
{
	if (run->nr_pinned)
		unpin_user_pages_dirty_lock(run->pinned, run->nr_pinned, run->write);
}

size_t xcomm_remote_run_copy(const struct xcomm_remote_run *run, struct xcomm_buf *buf,
			     size_t offset, bool to_buf)
{
	size_t done = 0, piece, copied;

	do {
		size_t at = run->offset + done;
		void *bytes = kmap_local_page(run->pages[at >> PAGE_SHIFT]) + offset_in_page(at);

		piece = min_t(size_t, run->length - done, PAGE_SIZE - offset_in_page(at));
		copied = xcomm_buf_copy_nofault(buf, offset + done, bytes, piece, to_buf);
		kunmap_local(bytes);
		done += copied;
	} while (copied == piece && done < run->length);
	return done;
}
