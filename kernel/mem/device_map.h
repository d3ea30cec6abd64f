/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A region's pages as an adapter sees them. They are mapped in parts, each at its first use, and
 * stay so for all workers and connections until the region or the device goes.
 */
#ifndef XCOMM_MEM_DEVICE_MAP_H
#define XCOMM_MEM_DEVICE_MAP_H

#include "mem/memory.h"

#define XCOMM_DEVICE_MAP_PAGES (SZ_16M / PAGE_SIZE)

/*
 * The addresses from page @index on, to the end of its part and for at least one run. NULL without
 * memory, or if the mapping would need syncs: nobody would know when to make them.
 */
const dma_addr_t *xcomm_device_map(struct xcomm_memory *memory, const struct xcomm_dma_dev *dma_dev,
				   pgoff_t index);
void xcomm_device_maps_release(struct xcomm_memory *memory);
/* Once nothing uses the device. */
void xcomm_device_maps_forget(const struct xcomm_dma_dev *dma_dev);

#endif
