// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copying to and from a buffer. */
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "compat/uio.h"
#include "mem/buf.h"
#include "mem/flat.h"
#include "mem/memory.h"
#include "mem/mm_ctx.h"

void xcomm_buf_init_memory(struct xcomm_buf *buf, struct xcomm_memory *memory, u64 offset,
			   size_t length, bool write)
{
	if (memory->on_demand)
		buf->start = write ? &memory->dest : &memory->source;
	else
		buf->memory = memory;
	buf->base = offset;
	buf->length = length;
}

void xcomm_buf_init_part(struct xcomm_buf *buf, const struct xcomm_buf *whole, size_t offset,
			 size_t length)
{
	*buf = *whole;
	buf->base += offset;
	buf->length = length;
	buf->position = SIZE_MAX;
}

bool xcomm_buf_is_device_only(const struct xcomm_buf *buf)
{
	return buf->memory && xcomm_memory_is_device_only(buf->memory);
}

/* Leaves the cursor on a segment that is not empty. */
void xcomm_buf_seek(struct xcomm_buf *buf, size_t offset)
{
	if (offset < buf->position) {
		buf->cursor = *buf->start;
		if (buf->base)
			iov_iter_advance(&buf->cursor, buf->base);
		buf->position = 0;
	}
	iov_iter_advance(&buf->cursor, offset - buf->position);
	buf->position = offset;
}

/* The address at the cursor; lowers @length to what follows it without a gap. */
void __user *xcomm_buf_user_run(const struct xcomm_buf *buf, size_t *length)
{
	const struct iov_iter *cursor = &buf->cursor;

	*length = min3(*length, iov_iter_single_seg_count(cursor), buf->length - buf->position);
	if (iter_is_ubuf(cursor))
		return cursor->ubuf + cursor->iov_offset;
	return iter_iov(cursor)->iov_base + cursor->iov_offset;
}

/* Record that the page at the cursor is missing. */
int xcomm_buf_miss(struct xcomm_buf *buf)
{
	size_t length = XCOMM_PAGES_MAX_BYTES;

	buf->missing = xcomm_buf_user_run(buf, &length);
	buf->missing_length = length;
	return -EAGAIN;
}

/*
 * Fresh heap and stack pages are too common to send each to a helper. The mmap
 * lock is only tried: its holder may be stuck behind somebody's endless fault.
 */
static int buf_fault_in_here(struct xcomm_buf *buf, size_t length, bool write)
{
	void __user *addr = xcomm_buf_user_run(buf, &length);
	unsigned long page = untagged_addr((unsigned long)addr) & PAGE_MASK;
	struct vm_area_struct *vma;
	int err = -EAGAIN;

	if (!mmap_read_trylock(current->mm))
		return xcomm_buf_miss(buf);

	vma = xcomm_vma_find(addr, write);
	if (!vma)
		err = -EFAULT;
	else if (xcomm_vma_faults_quickly(vma) &&
		 !fixup_user_fault(current->mm, page, write ? FAULT_FLAG_WRITE : 0, NULL))
		err = 0;
	mmap_read_unlock(current->mm);

	return err == -EAGAIN ? xcomm_buf_miss(buf) : err;
}

static size_t buf_copy_resident(struct xcomm_buf *buf, void *bytes, size_t length, bool write)
{
	size_t copied;

	pagefault_disable();
	if (write)
		copied = copy_to_iter(bytes, length, &buf->cursor);
	else
		copied = copy_from_iter(bytes, length, &buf->cursor);
	pagefault_enable();

	buf->position += copied;
	return copied;
}

static bool buf_has_lost_process(const struct xcomm_buf *buf)
{
	return user_backed_iter(buf->start) && current->mm != buf->mm_ctx->mm;
}

int xcomm_buf_fault_in(struct xcomm_buf *buf, size_t offset, bool write)
{
	if (buf->memory || !user_backed_iter(buf->start))
		return -EFAULT;
	if (buf_has_lost_process(buf))
		return -ECANCELED;
	xcomm_buf_seek(buf, offset);
	return buf_fault_in_here(buf, 1, write);
}

size_t xcomm_buf_copy_nofault(struct xcomm_buf *buf, size_t offset, void *bytes, size_t length,
			      bool write)
{
	u64 at = buf->base + offset;

	if (buf->memory &&
	    (xcomm_memory_is_unmapped(buf->memory) || xcomm_memory_needs_sync(buf->memory)))
		return 0;
	if (buf->memory)
		return xcomm_memory_copy(buf->memory, at, bytes, length, write) ? 0 : length;
	/* A flat read that fails would zero the rest of @bytes. */
	if (write && xcomm_flat_write(buf->mm_ctx, buf->start, at, bytes, length))
		return length;
	if (buf_has_lost_process(buf))
		return 0;
	xcomm_buf_seek(buf, offset);
	return buf_copy_resident(buf, bytes, length, write);
}

int xcomm_buf_copy(struct xcomm_buf *buf, size_t offset, void *bytes, size_t length, bool write)
{
	bool faulted = false;

	if (!length)
		return 0;
	if (buf->memory)
		return xcomm_memory_copy(buf->memory, buf->base + offset, bytes, length, write);
	if (buf_has_lost_process(buf))
		return -ECANCELED;

	xcomm_buf_seek(buf, offset);
	for (;;) {
		size_t copied = buf_copy_resident(buf, bytes, length, write);
		int err;

		if (copied == length)
			return 0;
		if (!user_backed_iter(buf->start))
			return -EFAULT;

		bytes += copied;
		length -= copied;
		xcomm_buf_seek(buf, buf->position);
		if (faulted && !copied)
			return xcomm_buf_miss(buf);

		err = buf_fault_in_here(buf, length, write);
		if (err)
			return err;
		faulted = true;
	}
}

int xcomm_buf_read(struct xcomm_buf *buf, size_t offset, void *to, size_t length)
{
	if (length && !buf->memory &&
	    xcomm_flat_read(buf->mm_ctx, buf->start, buf->base + offset, to, length))
		return 0;
	return xcomm_buf_copy(buf, offset, to, length, false);
}

int xcomm_buf_write(struct xcomm_buf *buf, size_t offset, const void *from, size_t length)
{
	return xcomm_flat_write_buf(buf, offset, from, length);
}
