// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turning a buffer with descriptors into one that libxcomm takes. */
#include <limits.h>
#include <sys/param.h>

#include "hmem.h"

static int move(const struct xfi_hmem *hmem, size_t length, bool is_source)
{
	char *copy = hmem->flat.iov_base;

	for (size_t i = 0; i < hmem->count; i++) {
		const struct xfi_segment *segment = &hmem->segments[i];
		size_t size = MIN(length, segment->iov.iov_len);
		void *own = segment->iov.iov_base;
		void *to = is_source ? copy : own, *from = is_source ? own : copy;

		if (!size)
			continue;
		if (!segment->gpu) {
			memcpy(to, from, size);
		} else if (!segment->gpu->copy(to, from, size, own)) {
			xfi_warn(MR, "%s cannot copy %zu bytes at %p\n", segment->gpu->soname, size,
				 own);
			return -EFAULT;
		}
		copy += size;
		length -= size;
	}
	return 0;
}

int xfi_hmem_deliver(const struct xfi_hmem *hmem, size_t length)
{
	return move(hmem, length, false);
}

static bool covers(const struct xfi_desc *desc, const struct iovec *iov)
{
	uintptr_t offset = (uintptr_t)iov->iov_base - desc->start;

	if (!iov->iov_len || (offset <= desc->length && iov->iov_len <= desc->length - offset))
		return true;
	xfi_warn(MR, "%zu bytes at %p lie outside their descriptor's region\n", iov->iov_len,
		 iov->iov_base);
	return false;
}

static int new_slice(const struct iovec *iov, const struct xfi_desc *desc, struct xfi_hmem **result)
{
	struct xfi_hmem *hmem = malloc(sizeof(*hmem));

	if (!hmem)
		return -FI_ENOMEM;
	*hmem = (struct xfi_hmem){
		.flat = { &hmem->slice, iov->iov_len },
		.flags = XCOMM_SLICE,
		.slice = { desc->region,
			   iov->iov_len ? (uintptr_t)iov->iov_base - desc->start : 0 },
	};
	*result = hmem;
	return 0;
}

static int new_copy(const struct iovec *iov, void **descs, size_t count, size_t length,
		    bool is_source, struct xfi_hmem **result)
{
	struct xfi_hmem *hmem = malloc(sizeof(*hmem) + count * sizeof(*hmem->segments) + length);

	if (!hmem)
		return -FI_ENOMEM;
	*hmem = (struct xfi_hmem){ .flat = { &hmem->segments[count], length }, .count = count };
	for (size_t i = 0; i < count; i++) {
		const struct xfi_desc *desc = descs[i];

		hmem->segments[i] = (struct xfi_segment){ iov[i], desc ? desc->gpu : NULL };
	}
	if (is_source && move(hmem, length, true)) {
		free(hmem);
		return -FI_EFAULT;
	}
	*result = hmem;
	return 0;
}

int xfi_hmem_new(const struct iovec *iov, void **descs, size_t count, unsigned int how,
		 struct xfi_hmem **hmem)
{
	const struct xfi_desc *first = descs[0];
	bool can_copy = true;
	size_t length = 0;

	for (size_t i = 0; i < count; i++) {
		const struct xfi_desc *desc = descs[i];

		if ((desc && !covers(desc, &iov[i])) || iov[i].iov_len > SSIZE_MAX - length)
			return -FI_EINVAL;
		can_copy &= !desc || desc->gpu;
		length += iov[i].iov_len;
	}
	if (count == 1 && first->region && !(how & XFI_HMEM_COPY))
		return new_slice(iov, first, hmem);
	if (can_copy)
		return new_copy(iov, descs, count, length, how & XFI_HMEM_SOURCE, hmem);
	xfi_warn(MR,
		 "a dma-buf without a GPU runtime cannot be scattered, injected or an operand\n");
	return -FI_EOPNOTSUPP;
}
