/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An operation reaches its bytes through a buffer, which is an iterator or a part of a region.
 *
 *   buf.c     copies to and from it             memory.c, dmabuf.c  what a region holds
 *   pin.c     pins a run of its pages           mm_ctx.c            whose they are, and who pays
 *   fault.c   fetches a page that is missing    vma.c               what their mapping allows
 *   remote.c  reaches another process's pages   mapping.c           lets a program map them
 *                                               device_map.c        lets an adapter reach them
 *
 * Random access to an operation's buffer, under the engine lock.
 *
 * Nothing here waits for a page that userfaultfd or a filesystem would have to
 * supply. Functions give instead:
 *
 *   -EAGAIN       a page is missing; xcomm_fault_start() fetches it
 *   -EFAULT       the address is bad
 *   -ECANCELED    the process has gone
 *   -EMEDIUMTYPE  only a device can reach the memory
 */
#ifndef XCOMM_MEM_BUF_H
#define XCOMM_MEM_BUF_H

#include <linux/uio.h>

#include "mem/mm_ctx.h"
#include "mem/pages.h"

struct xcomm_memory;

struct xcomm_buf {
	struct xcomm_mm_ctx *mm_ctx;
	const struct iov_iter *start;
	struct xcomm_memory *memory; /* instead of @start, or NULL */
	u64 base; /* where in either the buffer begins */
	size_t length; /* may be lowered, to the part that is needed */

	struct iov_iter cursor;
	size_t position; /* of the cursor, in the buffer */

	void __user *missing; /* as of the last -EAGAIN */
	unsigned int missing_length;
	unsigned int fetches; /* of the address below, in a row */
	void __user *fetched;
};

enum xcomm_pin_flags {
	XCOMM_PIN_WRITE = BIT(0),
	XCOMM_PIN_LEAVE_RESERVE = BIT(1), /* see enum xcomm_pin_share */
	XCOMM_PIN_WHOLE = BIT(2), /* all that was asked for, or nothing */
	XCOMM_PIN_ANY = BIT(3), /* however short a run */
	XCOMM_PIN_AHEAD = BIT(4), /* see enum xcomm_pin_share */
};

static inline int xcomm_buf_init(struct xcomm_buf *buf, struct xcomm_mm_ctx *mm_ctx,
				 const struct iov_iter *iter)
{
	buf->mm_ctx = mm_ctx;
	buf->start = iter;
	buf->memory = NULL;
	buf->base = 0;
	buf->length = iter ? iov_iter_count(iter) : 0;
	buf->position = SIZE_MAX;
	buf->fetched = NULL;
	buf->fetches = 0;

	if (!buf->length || (user_backed_iter(iter) && mm_ctx->mm))
		return 0;
	return iov_iter_is_kvec(iter) || iov_iter_is_bvec(iter) ? 0 : -EINVAL;
}

void xcomm_buf_init_memory(struct xcomm_buf *buf, struct xcomm_memory *memory, u64 offset,
			   size_t length, bool write);
void xcomm_buf_init_part(struct xcomm_buf *buf, const struct xcomm_buf *whole, size_t offset,
			 size_t length);
bool xcomm_buf_is_device_only(const struct xcomm_buf *buf);
int xcomm_buf_read(struct xcomm_buf *buf, size_t offset, void *to, size_t length);
int xcomm_buf_write(struct xcomm_buf *buf, size_t offset, const void *from, size_t length);
/* Bring the page at @offset in, if that is quick. */
int xcomm_buf_fault_in(struct xcomm_buf *buf, size_t offset, bool write);

/*
 * Pin a first part of the range. Also gives the errors of xcomm_mm_ctx_charge(),
 * and -EOPNOTSUPP if this part is too scattered or cannot be pinned.
 */
int xcomm_buf_pin(struct xcomm_buf *buf, size_t offset, size_t length,
		  const struct xcomm_dma_limits *dma_limits, enum xcomm_pin_flags flags,
		  struct xcomm_pages *pages);
void xcomm_pages_unpin(struct xcomm_pages *pages);
/*
 * The page that holds the first byte, to be written at once and then given back. Also
 * gives -EMEDIUMTYPE, if the memory has no pages or a server would have to take the change.
 */
struct page *xcomm_buf_get_page(struct xcomm_buf *buf);
void xcomm_buf_put_page(struct page *page);
/* Whether it is one range of a program that is not short of locked memory. */
bool xcomm_buf_pins_easily(const struct xcomm_buf *buf);

static inline bool xcomm_buf_is_bad(int err)
{
	return err == -EFAULT || err == -EMEDIUMTYPE;
}

static inline bool xcomm_buf_is_lost(int err)
{
	return xcomm_buf_is_bad(err) || err == -ECANCELED;
}

/* For the rest of mem/. */
int xcomm_buf_copy(struct xcomm_buf *buf, size_t offset, void *bytes, size_t length, bool write);
/* Returns the bytes that it has copied. Does not sleep. */
size_t xcomm_buf_copy_nofault(struct xcomm_buf *buf, size_t offset, void *bytes, size_t length,
			      bool write);
void xcomm_buf_seek(struct xcomm_buf *buf, size_t offset);
void __user *xcomm_buf_user_run(const struct xcomm_buf *buf, size_t *length);
int xcomm_buf_miss(struct xcomm_buf *buf);
bool xcomm_vma_allows(const struct vm_area_struct *vma, bool write);
bool xcomm_vma_can_pin(struct vm_area_struct *vma, bool write);
bool xcomm_vma_faults_quickly(struct vm_area_struct *vma);
struct vm_area_struct *xcomm_vma_find(void __user *addr, bool write);

#endif
