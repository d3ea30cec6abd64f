/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A stand-in for the runtimes of NVIDIA, AMD and Intel, which is linked once under the name of
 * each. As on a GPU, the CPU cannot touch the address of an allocation.
 */
#ifndef FABRIC_GPU_MOCK_H
#define FABRIC_GPU_MOCK_H

#include <stdbool.h>
#include <stddef.h>

#define MOCK_ALLOCATIONS 8

struct mock_allocation {
	char *addr;
	char *view; /* for the test, and for the runtime's own copies */
	size_t size;
	int fd; /* -1 if it cannot be exported */
	size_t offset; /* in that dma-buf */
};

/* The library's variable "mock_gpu", which the test fills in. */
struct mock_gpu {
	struct mock_allocation allocations[MOCK_ALLOCATIONS];
	size_t count;
	bool exports_nothing;
	bool fails_copies;

	size_t bytes_copied;
	int held; /* contexts, lists and descriptors that have not been given back */
};

extern struct mock_gpu mock_gpu;

/* NULL unless one allocation holds all the bytes. */
const struct mock_allocation *mock_find(const void *addr, size_t size);
int mock_copy(void *to, const void *from, size_t size);

#endif
