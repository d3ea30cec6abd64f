/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Local buffers in device memory. */
#ifndef XFI_HMEM_H
#define XFI_HMEM_H

#include "gpu.h"

/* What fi_mr_desc() gives for device memory; for the host's it gives NULL. Fixed at creation. */
struct xfi_desc {
	/* Open MPI and MPICH pass one descriptor where some calls want an array of them. */
	struct xfi_desc *self;
	const struct xfi_gpu *gpu; /* NULL for a dma-buf that came with no runtime */
	uintptr_t start;
	size_t length;
	xcomm_handle region; /* zero if the memory has no dma-buf that xcomm can use */
};

struct xfi_segment {
	struct iovec iov;
	const struct xfi_gpu *gpu; /* NULL in host memory */
};

/*
 * One operation's buffer, as libxcomm takes it: a slice of a region or, where that cannot be,
 * a copy in host memory. It belongs to the operation, and is given to free().
 */
struct xfi_hmem {
	struct iovec flat;
	uint32_t flags; /* XCOMM_SLICE or zero */
	struct xcomm_slice slice;
	size_t count; /* of the segments that the copy stands for */
	struct xfi_segment segments[];
};

#define XFI_HMEM_SOURCE (1U << 0) /* the operation reads the buffer */
#define XFI_HMEM_COPY (1U << 1) /* the CPU must reach it */

/* Without FI_HMEM a descriptor may be anything. */
static inline bool xfi_is_hmem(const struct xfi_ep *ep, void **desc, size_t count)
{
	if (!desc || !(ep->caps & FI_HMEM))
		return false;
	while (count--)
		if (desc[count])
			return true;
	return false;
}

int xfi_hmem_new(const struct iovec *iov, void **desc, size_t count, unsigned int how,
		 struct xfi_hmem **hmem);
/* If it is a copy, writes its first @length bytes to where they belong. */
int xfi_hmem_deliver(const struct xfi_hmem *hmem, size_t length);

#endif
