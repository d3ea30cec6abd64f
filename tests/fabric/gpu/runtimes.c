// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the provider calls in each runtime, with the demands that its documentation makes. */
#include <stdint.h>
#include <unistd.h>

#include "mock.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* No thread starts with one, so that the provider must borrow it. */
static __thread void *cuda_context;

static int hold(void **object)
{
	*object = &mock_gpu;
	mock_gpu.held++;
	return 0;
}

static int release(void)
{
	mock_gpu.held--;
	return 0;
}

int cuInit(unsigned int flags)
{
	return flags;
}

int cuDeviceGetCount(int *count)
{
	*count = 2;
	return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
	*device = ordinal;
	return ordinal < 0 || ordinal > 1;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	*value = device || !mock_gpu.exports_nothing;
	return attribute != 124;
}

int cuPointerGetAttribute(int *value, int attribute, void *addr)
{
	*value = 1;
	return attribute != 9 || !mock_find(addr, 1);
}

int cuPointerSetAttribute(const int *value, int attribute, void *addr)
{
	return attribute != 6 || !mock_find(addr, 1);
}

int cuCtxGetCurrent(void **context)
{
	*context = cuda_context;
	return 0;
}

int cuCtxSetCurrent(void *context)
{
	cuda_context = context;
	return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
	return hold(context);
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
	return release();
}

/* The real one makes a dma-buf of just that range. This one can only start at an allocation. */
int cuMemGetHandleForAddressRange(int *fd, void *addr, size_t size, int type,
				  unsigned long long flags)
{
	const struct mock_allocation *allocation = mock_find(addr, size);

	if (!cuda_context || !allocation || addr != allocation->addr || allocation->offset ||
	    size % getpagesize() || type != 1 || flags)
		return 1;
	*fd = dup(allocation->fd);
	return *fd < 0;
}

int cuMemcpy(void *to, const void *from, size_t size)
{
	return !cuda_context || mock_copy(to, from, size);
}

int cuStreamSynchronize(void *stream)
{
	return !cuda_context;
}

int hsa_init(void)
{
	return hold(&(void *){ NULL });
}

int hsa_shut_down(void)
{
	return release();
}

int hsa_system_get_info(int attribute, bool *value)
{
	*value = !mock_gpu.exports_nothing;
	return attribute != 0x204;
}

int hsa_amd_portable_export_dmabuf(const char *addr, size_t size, int *fd, uint64_t *offset)
{
	const struct mock_allocation *allocation = mock_find(addr, size);

	if (!allocation || allocation->fd < 0)
		return 1;
	*fd = dup(allocation->fd);
	*offset = allocation->offset + (addr - allocation->addr);
	return hold(&(void *){ NULL });
}

int hsa_amd_portable_close_dmabuf(int fd)
{
	return close(fd) ?: release();
}

int hsa_memory_copy(void *to, const void *from, size_t size)
{
	return mock_copy(to, from, size);
}

int zeInit(uint32_t flags)
{
	return 0;
}

int zeDriverGet(uint32_t *count, void **drivers)
{
	*drivers = &mock_gpu;
	return *count != 1;
}

int zeContextCreate(void *driver, const int *type, void **context)
{
	*context = driver;
	return *type != 0xd;
}

/* Both ze_memory_allocation_properties_t and ze_external_memory_export_fd_t. */
struct ze_description {
	int stype;
	struct ze_description *next;
	int kind;
	int fd;
	uint64_t id, page_size;
};

int zeMemGetAllocProperties(void *context, const void *addr, struct ze_description *properties,
			    void **device)
{
	const struct mock_allocation *allocation = mock_find(addr, 1);
	struct ze_description *export = properties->next;

	if (!allocation || properties->stype != 0x17 ||
	    (export && (export->stype != 0x1a || export->kind != 2 || allocation->fd < 0)))
		return 1;
	if (export)
		export->fd = allocation->fd;
	properties->kind = 2;
	properties->page_size = getpagesize();
	*device = &mock_gpu;
	return 0;
}

int zeMemGetAddressRange(void *context, const void *addr, void **base, size_t *size)
{
	const struct mock_allocation *allocation = mock_find(addr, 1);

	*base = allocation->addr;
	*size = allocation->size;
	return 0;
}

int zeCommandListCreateImmediate(void *context, void *device, const int *type, void **list)
{
	return *type != 0xe || hold(list);
}

int zeCommandListAppendMemoryCopy(void *list, void *to, const void *from, size_t size, void *event,
				  uint32_t nr_awaited, void **awaited)
{
	return mock_copy(to, from, size);
}

int zeCommandListDestroy(void *list)
{
	return release();
}
