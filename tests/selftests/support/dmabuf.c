// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dmabuf.h"
#include "raw.h"
#include "rma.h"

int ask_device(const char *device, unsigned long command, void *arg)
{
	int fd = open(device, O_RDWR), result = call(fd, command, arg);

	if (result < 0)
		fail(HERE, "%s gave %d", device, result);
	close(fd);
	return result;
}

int from_exporter(enum exporter_kind kind, uint32_t mode)
{
	return ask_device(EXPORTER_PATH, EXPORTER_CREATE,
			  &(struct exporter_request){ DMABUF_SIZE, kind, mode });
}

int exporter_holds(void)
{
	return ask_device(EXPORTER_PATH, EXPORTER_HELD, NULL);
}

int try_import(struct side *side, int fd, size_t offset, size_t length, uint32_t access,
	       struct xcomm_region *region)
{
	return xcomm_region_create(side->context,
				   REGION_ATTR(.type = XCOMM_MEMORY_DMABUF, .fd = fd,
					       .offset = offset, .length = length,
					       .access = access),
				   region);
}

struct xcomm_region import(struct side *side, int fd, size_t margin)
{
	char *view = mmap(NULL, DMABUF_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct xcomm_region region;

	CHECK(view != MAP_FAILED);
	fill_blank(view, DMABUF_SIZE);
	CHECK_EQ(0,
		 try_import(side, fd, margin, DMABUF_SIZE - 2 * margin, XCOMM_ACCESS_ALL, &region));
	CHECK(!region.addr);
	CHECK_EQ(0, close(fd));
	region.addr = view + margin;
	return region;
}

void release_import(struct side *side, struct xcomm_region *region, size_t margin)
{
	CHECK(is_blank(region->addr - margin, margin));
	CHECK(is_blank(region->addr + region->length, margin));
	CHECK_EQ(0, finish(post_region_close(side, region)));
	CHECK_EQ(0, munmap(region->addr - margin, DMABUF_SIZE));
}
