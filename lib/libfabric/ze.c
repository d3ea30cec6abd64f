// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Intel's Level Zero. Each function returns zero for success. */
#include <fcntl.h>
#include <unistd.h>

#include "gpu.h"

#define ZE_STRUCTURE_TYPE_CONTEXT_DESC 0xd
#define ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC 0xe
#define ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES 0x17
#define ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD 0x1a
#define ZE_INIT_FLAG_GPU_ONLY 1
#define ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF 2
#define ZE_MEMORY_TYPE_DEVICE 2
#define ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS 1

struct context_desc {
	int stype;
	const void *next;
	uint32_t flags;
};

struct queue_desc {
	int stype;
	const void *next;
	uint32_t ordinal, index, flags;
	int mode, priority;
};

struct export_fd {
	int stype;
	const void *next;
	uint32_t flags;
	int fd;
};

struct properties {
	int stype;
	struct export_fd *next;
	int type;
	uint64_t id, page_size;
};

static struct {
	int (*init)(uint32_t flags);
	int (*get_drivers)(uint32_t *count, void **drivers);
	int (*create_context)(void *driver, const struct context_desc *desc, void **context);
	int (*get_properties)(void *context, const void *addr, struct properties *properties,
			      void **device);
	int (*get_range)(void *context, const void *addr, void **base, size_t *size);
	int (*create_list)(void *context, void *device, const struct queue_desc *desc, void **list);
	int (*copy)(void *list, void *to, const void *from, size_t size, void *event,
		    uint32_t nr_awaited, void **awaited);
	int (*destroy_list)(void *list);
} ze;

static const struct xfi_symbol symbols[] = { { "zeInit", &ze.init },
					     { "zeDriverGet", &ze.get_drivers },
					     { "zeContextCreate", &ze.create_context },
					     { "zeMemGetAllocProperties", &ze.get_properties },
					     { "zeMemGetAddressRange", &ze.get_range },
					     { "zeCommandListCreateImmediate", &ze.create_list },
					     { "zeCommandListAppendMemoryCopy", &ze.copy },
					     { "zeCommandListDestroy", &ze.destroy_list },
					     {} };

/* Any context of a driver knows all its allocations. */
static void *context;

static void create_context(void)
{
	struct context_desc desc = { .stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC };
	uint32_t count = 1;
	void *driver;

	if (ze.init(ZE_INIT_FLAG_GPU_ONLY) || ze.get_drivers(&count, &driver) || !count ||
	    ze.create_context(driver, &desc, &context))
		context = NULL;
}

static bool describe(const void *addr, struct properties *properties, void **device)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_context);
	properties->stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES;
	return context && !ze.get_properties(context, addr, properties, device);
}

static bool can_export(void)
{
	return true;
}

/* The descriptor stays the driver's. */
static int export(const void *addr, size_t length, uint64_t *offset)
{
	struct export_fd export = { ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD, NULL,
				    ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, -1 };
	struct properties properties = { .next = &export };
	void *device, *base;
	size_t size;

	if (!describe(addr, &properties, &device) || properties.type != ZE_MEMORY_TYPE_DEVICE ||
	    ze.get_range(context, addr, &base, &size))
		return -1;
	/* Nothing tells where in its dma-buf an allocation lies that shares one with others. */
	if (((uintptr_t)base & (properties.page_size - 1)) ||
	    lseek(export.fd, 0, SEEK_END) - size >= properties.page_size)
		return -1;
	*offset = (const char *)addr - (char *)base;
	return fcntl(export.fd, F_DUPFD_CLOEXEC, 0);
}

static bool copy(void *to, const void *from, size_t length, const void *addr)
{
	struct queue_desc desc = { .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
				   .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS };
	void *device, *list;
	int err;

	if (!describe(addr, &(struct properties){}, &device))
		return false;
	/* Only the host's own memory belongs to no device, or is shared with all. */
	if (!device)
		return memcpy(to, from, length);
	if (ze.create_list(context, device, &desc, &list))
		return false;
	err = ze.copy(list, to, from, length, NULL, 0, NULL);
	ze.destroy_list(list);
	return !err;
}

const struct xfi_gpu xfi_ze = {
	.soname = "libze_loader.so.1",
	.symbols = symbols,
	.can_export = can_export,
	.export = export,
	.copy = copy,
};
