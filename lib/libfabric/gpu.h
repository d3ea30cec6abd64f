/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * GPU runtimes. MPIs register device memory by its address, so the provider asks the runtime
 * for the dma-buf. It uses only one that the program has loaded, and builds without their headers.
 */
#ifndef XFI_GPU_H
#define XFI_GPU_H

#include "provider.h"

struct xfi_symbol {
	const char *name;
	void *pointer; /* to the variable for its address */
};

/* Constant. Its functions may be called once xfi_gpu_find() has returned it. */
struct xfi_gpu {
	const char *soname;
	const struct xfi_symbol *symbols; /* ended by one without a name */
	/* Whether it has no device, or can export the memory of each. */
	bool (*can_export)(void);
	bool needs_adapter; /* the CPU cannot map what it exports */
	/* Returns a descriptor, which is the caller's, or -1. */
	int (*export)(const void *addr, size_t length, uint64_t *offset);
	/* One of @to and @from is @device. It returns when the bytes have arrived. */
	bool (*copy)(void *to, const void *from, size_t length, const void *device);
};

extern const struct xfi_gpu xfi_cuda, xfi_rocr, xfi_ze;

/* NULL unless the program has loaded a version that will do. */
const struct xfi_gpu *xfi_gpu_find(enum fi_hmem_iface iface);
/* Whether the memory of each runtime that the program has loaded can be registered. */
bool xfi_gpus_are_served(void);

#endif
