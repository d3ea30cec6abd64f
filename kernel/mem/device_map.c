// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-mapping.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>

#include "compat/dma.h"
#include "mem/alloc.h"
#include "mem/device_map.h"

/* Only coherent mappings are kept, and undoing another must not copy a bounce buffer back. */
#define ATTRS (DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN)
/* In memory->device_maps, for a part that the device cannot keep mapped. */
#define REFUSED xa_mk_value(0)

/* Fixed, but for the link. */
struct device_map {
	struct list_head link; /* guarded by maps_lock */
	struct xcomm_memory *memory;
	const struct xcomm_dma_dev *dma_dev;
	unsigned long slot; /* in memory->device_maps */
	struct sg_table table;
	dma_addr_t addresses[];
};

/* Also held while a listed one is unmapped, so that its device and memory stay. */
static DEFINE_MUTEX(maps_lock);
static LIST_HEAD(maps);

static enum dma_data_direction device_map_direction(const struct device_map *map)
{
	return map->memory->writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

static void device_map_free(struct device_map *map)
{
	dma_unmap_sgtable(map->dma_dev->dev, &map->table, device_map_direction(map), ATTRS);
	sg_free_table(&map->table);
	kvfree(map);
}

static bool device_map_list_addresses(struct device_map *map, unsigned int nr)
{
	struct sg_dma_page_iter iter;
	unsigned int i = 0;

	for_each_sgtable_dma_page(&map->table, &iter, 0) {
		if (i == nr)
			return false;
		map->addresses[i] = sg_page_iter_dma_address(&iter);
		if (xcomm_dma_needs_sync(map->dma_dev->dev, map->addresses[i++]))
			return false;
	}
	return i == nr;
}

/* A part overlaps the next, so that every run lies within one. Gives REFUSED or NULL. */
static struct device_map *device_map_create(struct xcomm_memory *memory,
					    const struct xcomm_dma_dev *dma_dev, pgoff_t first)
{
	unsigned int nr = min(memory->nr_pages - first, XCOMM_DEVICE_MAP_PAGES + XCOMM_PAGES_MAX);
	struct device *dev = dma_dev->dev;
	size_t max_segment = min_t(size_t, dma_get_max_seg_size(dev), dma_max_mapping_size(dev));
	struct device_map *map = xcomm_alloc_list(struct_size(map, addresses, nr));

	if (!map)
		return NULL;
	map->memory = memory;
	map->dma_dev = dma_dev;
	if (sg_alloc_table_from_pages_segment(&map->table, memory->pages + first, nr, 0,
					      nr * PAGE_SIZE, max_segment, GFP_KERNEL_ACCOUNT)) {
		kvfree(map);
		return NULL;
	}
	if (dma_map_sgtable(dev, &map->table, device_map_direction(map), ATTRS)) {
		sg_free_table(&map->table);
		kvfree(map);
		return REFUSED;
	}
	if (device_map_list_addresses(map, nr))
		return map;
	device_map_free(map);
	return REFUSED;
}

/* Returns what is in the slot, which another worker may have filled meanwhile. */
static struct device_map *device_map_add(struct xcomm_memory *memory, unsigned long slot,
					 struct device_map *map)
{
	bool is_taken = xa_insert(&memory->device_maps, slot, map, GFP_KERNEL_ACCOUNT);

	if (is_taken && map != REFUSED) {
		device_map_free(map);
	} else if (map != REFUSED) {
		map->slot = slot;
		mutex_lock(&maps_lock);
		list_add(&map->link, &maps);
		mutex_unlock(&maps_lock);
	}
	return xa_load(&memory->device_maps, slot);
}

const dma_addr_t *xcomm_device_map(struct xcomm_memory *memory, const struct xcomm_dma_dev *dma_dev,
				   pgoff_t index)
{
	unsigned long nr_parts = DIV_ROUND_UP(memory->nr_pages, XCOMM_DEVICE_MAP_PAGES);
	unsigned long slot = dma_dev->number * nr_parts + index / XCOMM_DEVICE_MAP_PAGES;
	struct device_map *map = xa_load(&memory->device_maps, slot);

	if (!map) {
		map = device_map_create(memory, dma_dev, round_down(index, XCOMM_DEVICE_MAP_PAGES));
		map = map ? device_map_add(memory, slot, map) : NULL;
	}
	return map && map != REFUSED ? map->addresses + index % XCOMM_DEVICE_MAP_PAGES : NULL;
}

static void device_map_remove(struct device_map *map) __must_hold(&maps_lock)
{
	list_del(&map->link);
	xa_erase(&map->memory->device_maps, map->slot);
	device_map_free(map);
}

void xcomm_device_maps_release(struct xcomm_memory *memory)
{
	unsigned long slot = 0;
	struct device_map *map;

	/* One at a time, since engines take the lock. The last also waits for a removal. */
	do {
		mutex_lock(&maps_lock);
		map = xa_find(&memory->device_maps, &slot, ULONG_MAX, XA_PRESENT);
		if (map && map != REFUSED)
			device_map_remove(map);
		mutex_unlock(&maps_lock);
		slot++;
		cond_resched();
	} while (map);
	xa_destroy(&memory->device_maps);
}

void xcomm_device_maps_forget(const struct xcomm_dma_dev *dma_dev)
{
	struct device_map *map, *next;

	mutex_lock(&maps_lock);
	list_for_each_entry_safe(map, next, &maps, link) {
		if (map->dma_dev == dma_dev)
			device_map_remove(map);
		cond_resched();
	}
	mutex_unlock(&maps_lock);
}
