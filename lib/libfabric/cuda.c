// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* NVIDIA's driver API, from CUDA 11.7 on. Each function returns zero for success. */
#include <unistd.h>

#include "gpu.h"

#define CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED 124
#define CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD 1
#define CU_POINTER_ATTRIBUTE_SYNC_MEMOPS 6
#define CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL 9

static struct {
	int (*init)(unsigned int flags);
	int (*count_devices)(int *count);
	int (*get_device)(int *device, int ordinal);
	int (*get_device_attribute)(int *value, int attribute, int device);
	int (*get_attribute)(void *value, int attribute, uintptr_t addr);
	int (*set_attribute)(const void *value, int attribute, uintptr_t addr);
	int (*get_context)(void **context);
	int (*set_context)(void *context);
	int (*retain_context)(void **context, int device);
	int (*release_context)(int device);
	int (*get_handle)(void *handle, uintptr_t addr, size_t size, int type,
			  unsigned long long flags);
	int (*copy)(uintptr_t to, uintptr_t from, size_t size);
	int (*synchronize)(void *stream);
} cu;

static const struct xfi_symbol symbols[] = { { "cuInit", &cu.init },
					     { "cuDeviceGetCount", &cu.count_devices },
					     { "cuDeviceGet", &cu.get_device },
					     { "cuDeviceGetAttribute", &cu.get_device_attribute },
					     { "cuPointerGetAttribute", &cu.get_attribute },
					     { "cuPointerSetAttribute", &cu.set_attribute },
					     { "cuCtxGetCurrent", &cu.get_context },
					     { "cuCtxSetCurrent", &cu.set_context },
					     { "cuDevicePrimaryCtxRetain", &cu.retain_context },
					     { "cuDevicePrimaryCtxRelease_v2",
					       &cu.release_context },
					     { "cuMemGetHandleForAddressRange", &cu.get_handle },
					     { "cuMemcpy", &cu.copy },
					     { "cuStreamSynchronize", &cu.synchronize },
					     {} };

static bool can_export(void)
{
	int count, device, supported = 1;

	if (cu.init(0) || cu.count_devices(&count))
		return true;
	while (supported && count--)
		if (cu.get_device(&device, count) ||
		    cu.get_device_attribute(&supported, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED,
					    device))
			return false;
	return supported;
}

/* A thread that only polls has no context. Sets @lender to the device that lent one, or -1. */
static bool enter(const void *addr, int *lender)
{
	void *context;
	int ordinal;

	*lender = -1;
	if (cu.get_context(&context))
		return false;
	if (context)
		return true;
	if (cu.get_attribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (uintptr_t)addr) ||
	    cu.get_device(lender, ordinal) || cu.retain_context(&context, *lender))
		return false;
	cu.set_context(context);
	return true;
}

static void leave(int lender)
{
	if (lender < 0)
		return;
	cu.set_context(NULL);
	cu.release_context(lender);
}

static int export(const void *addr, size_t length, uint64_t *offset)
{
	size_t page = getpagesize();
	int lender, fd, on = 1;

	if (!enter(addr, &lender))
		return -1;
	*offset = (uintptr_t)addr % page;
	if (cu.get_handle(&fd, (uintptr_t)addr - *offset, (*offset + length + page - 1) & -page,
			  CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0))
		fd = -1;
	else /* Or cudaMemcpy() could return before an adapter sees the bytes. */
		cu.set_attribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (uintptr_t)addr);
	leave(lender);
	return fd;
}

/* A copy from pageable memory returns before it has reached the device. */
static bool copy(void *to, const void *from, size_t length, const void *device)
{
	int lender, err;

	if (!enter(device, &lender))
		return false;
	err = cu.copy((uintptr_t)to, (uintptr_t)from, length) ?: cu.synchronize(NULL);
	leave(lender);
	return !err;
}

const struct xfi_gpu xfi_cuda = {
	.soname = "libcuda.so.1",
	.symbols = symbols,
	.can_export = can_export,
	.needs_adapter = true,
	.export = export,
	.copy = copy,
};
