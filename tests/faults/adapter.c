// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lets a software RDMA device pose as an adapter, so that exporters map their dma-bufs
 * for it. Its bus has memory where the kernel does, so each DMA address is still a pointer.
 */
#include <linux/dma-direct.h>
#include <linux/module.h>

#include "faults.h"
#include "transport/rdma/rdma.h"

/* For the devices that are added while it is set. */
static bool pose_as_adapter;
module_param(pose_as_adapter, bool, 0600);

/* Likewise: the pages that an MR can hold, unless zero. */
static unsigned int adapter_mr_pages;
module_param(adapter_mr_pages, uint, 0600);

/* As with bounce buffers, or caches that are not coherent. */
static bool mappings_need_sync;
module_param(mappings_need_sync, bool, 0600);

static struct device *put_on_bus(struct device *dev)
{
	const struct bus_dma_region map[2] = {
		{ .dma_start = PAGE_OFFSET, .size = (unsigned long)high_memory - PAGE_OFFSET },
	};

	/* The driver core frees it. */
	dev->dma_range_map = dev->dma_range_map ?: kmemdup(map, sizeof(map), GFP_KERNEL);
	dev->coherent_dma_mask = DMA_BIT_MASK(64);
	dev->dma_mask = &dev->coherent_dma_mask;
	return dev->dma_range_map ? dev : NULL;
}

DECLARE_WRAPPER(ib_set_client_data);
DECLARE_WRAPPER(__dma_need_sync);

void __wrap_ib_set_client_data(struct ib_device *ib, struct ib_client *client, void *data)
{
	struct xcomm_rdma_device *device = data;

	__real_ib_set_client_data(ib, client, data);
	if (strcmp(client->name, "xcomm"))
		return;
	if (pose_as_adapter)
		device->dma_dev.dev = put_on_bus(&ib->dev);
	if (adapter_mr_pages) {
		device->caps.max_io_pages = adapter_mr_pages;
		device->caps.max_grant_pages = adapter_mr_pages;
	}
}

bool __wrap___dma_need_sync(struct device *dev, dma_addr_t addr)
{
	return mappings_need_sync || __real___dma_need_sync(dev, addr);
}
