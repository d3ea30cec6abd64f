// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-mapping.h>
#include <linux/dma-resv.h>
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/dma.h"
#include "compat/dma_buf.h"
#include "mem/alloc.h"
#include "mem/dmabuf.h"
#include "mem/memory.h"

#define FENCE_TIMEOUT (10 * HZ)

/* A pinned attachment. Fixed, but for the link and can_copy, which imports_lock guards. */
struct xcomm_attachment {
	struct dma_buf_attachment *attach;
	enum dma_data_direction dir;

	/* Only a device's. */
	struct sg_table *table;
	bool is_peer_to_peer;
	bool can_copy;
	const struct xcomm_dma_dev *dma_dev;
	dma_addr_t *addresses;
	struct list_head link; /* in its import's list */
};

static DEFINE_SPINLOCK(imports_lock);
static DEFINE_HASHTABLE(imports, 10);
/* Held for reading during a device's copy, and while an unlisted import is still attached. */
static DECLARE_RWSEM(detaching);

/* Stands for the CPU, since only a device can pin a buffer. */
static struct device *cpu_device;

static int dmabuf_pin_and_map(struct xcomm_attachment *at)
{
	struct dma_resv *resv = at->attach->dmabuf->resv;
	int err;

	dma_resv_lock(resv, NULL);
	err = dma_buf_pin(at->attach);
	if (!err && at->attach->dev != cpu_device) {
		at->table = dma_buf_map_attachment(at->attach, at->dir);
		err = PTR_ERR_OR_ZERO(at->table);
		if (err)
			dma_buf_unpin(at->attach);
	}
	dma_resv_unlock(resv);
	return err;
}

static void dmabuf_detach(struct xcomm_attachment *at)
{
	struct dma_buf *buf = at->attach->dmabuf;
	struct device *dev = at->attach->dev;

	dma_resv_lock(buf->resv, NULL);
	if (at->table)
		dma_buf_unmap_attachment(at->attach, at->table, at->dir);
	dma_buf_unpin(at->attach);
	dma_resv_unlock(buf->resv);
	dma_buf_detach(buf, at->attach);
	dma_buf_put(buf);
	put_device(dev);
	kvfree(at->addresses);
	kfree(at);
}

/* Pinning may have started to move the buffer, and nobody may touch it meanwhile. */
static bool dmabuf_await_move(struct dma_buf *buf)
{
	return dma_resv_wait_timeout(buf->resv, DMA_RESV_USAGE_KERNEL, false, FENCE_TIMEOUT) > 0;
}

/* An exporter refuses in many ways. Only these errors say nothing about the next attempt. */
static int dmabuf_verdict(int err)
{
	if (!err || err == -ENOMEM || err == -EINTR || err == -ERESTARTSYS)
		return err;
	return -EMEDIUMTYPE;
}

static struct xcomm_attachment *dmabuf_attach(struct xcomm_dmabuf *dmabuf, struct device *dev)
{
	static const struct dma_buf_attach_ops for_cpu = { XCOMM_PINNED_IMPORTER };
	static const struct dma_buf_attach_ops for_device = { .allow_peer2peer = true,
							      XCOMM_PINNED_IMPORTER };
	struct xcomm_attachment *at = kzalloc(sizeof(*at), GFP_KERNEL_ACCOUNT);
	struct dma_buf *buf = dmabuf->buf;
	int err;

	if (!at)
		return ERR_PTR(-ENOMEM);
	at->dir = dmabuf->dir;
	at->attach =
		dma_buf_dynamic_attach(buf, dev, dev == cpu_device ? &for_cpu : &for_device, NULL);
	err = PTR_ERR_OR_ZERO(at->attach);
	if (err)
		goto err_free;
	err = dmabuf_pin_and_map(at);
	if (err)
		goto err_detach;
	get_dma_buf(buf);
	get_device(dev);
	if (dmabuf_await_move(buf))
		return at;
	dmabuf_detach(at);
	return ERR_PTR(-ETIMEDOUT);

err_detach:
	dma_buf_detach(buf, at->attach);
err_free:
	kfree(at);
	return ERR_PTR(dmabuf_verdict(err));
}

static struct page *dmabuf_mapped_page(const struct iosys_map *map, pgoff_t index)
{
	void *addr = map->vaddr + index * PAGE_SIZE;

	if (is_vmalloc_addr(addr))
		return pfn_valid(vmalloc_to_pfn(addr)) ? vmalloc_to_page(addr) : NULL;
	return virt_addr_valid(addr) ? virt_to_page(addr) : NULL;
}

/* Some versions of udmabuf map the head of a large folio in the place of each of its pages. */
static bool dmabuf_is_misplaced(const struct iosys_map *map, pgoff_t index, pgoff_t nr)
{
	struct page *page = dmabuf_mapped_page(map, index);

	return page && PageHead(page) && !PageSlab(page) &&
	       (index + 1 == nr || dmabuf_mapped_page(map, index + 1) != page + 1);
}

/* With pages, software transports need no copy, and atomics work. */
static int dmabuf_list_pages(struct xcomm_dmabuf *dmabuf)
{
	pgoff_t nr = DIV_ROUND_UP(dmabuf->buf->size, PAGE_SIZE);
	const struct iosys_map *map = &dmabuf->map;
	bool has_all = true;
	struct page **pages;

	if (map->is_iomem || !PAGE_ALIGNED(map->vaddr))
		return 0;
	pages = xcomm_alloc_list(array_size(nr, sizeof(*pages)));
	if (!pages)
		return -ENOMEM;
	for (pgoff_t i = 0; i < nr; i++) {
		if (dmabuf_is_misplaced(map, i, nr)) {
			kvfree(pages);
			return -EMEDIUMTYPE;
		}
		pages[i] = dmabuf_mapped_page(map, i);
		has_all &= !!pages[i];
		cond_resched();
	}
	if (has_all)
		dmabuf->pages = pages;
	else
		kvfree(pages);
	return 0;
}

static void dmabuf_unmap_for_cpu(struct xcomm_dmabuf *dmabuf)
{
	kvfree(dmabuf->pages);
	dmabuf->pages = NULL;
	dma_buf_vunmap_unlocked(dmabuf->buf, &dmabuf->map);
}

static int dmabuf_begin(struct xcomm_dmabuf *dmabuf)
{
	return dmabuf_verdict(dma_buf_begin_cpu_access(dmabuf->buf, dmabuf->dir));
}

/*
 * Beginning drops what the CPU has written and not flushed, in the whole buffer. So the exporter
 * sees one access at most, which is ended and begun anew for each operation that comes or goes.
 */
static int dmabuf_renew_access(struct xcomm_dmabuf *dmabuf, int more)
{
	int err = 0;

	down_write(&dmabuf->access_lock);
	if (dmabuf->is_accessed)
		dma_buf_end_cpu_access(dmabuf->buf, dmabuf->dir);
	dmabuf->nr_accesses += more;
	if (dmabuf->nr_accesses)
		err = dmabuf_begin(dmabuf);
	dmabuf->is_accessed = dmabuf->nr_accesses && !err;
	if (err && more > 0)
		dmabuf->nr_accesses--;
	up_write(&dmabuf->access_lock);
	return err == -ERESTARTSYS ? -EINTR : err;
}

/* The exporter's own wait has no limit, and any signal would end it. */
int xcomm_dmabuf_begin(struct xcomm_dmabuf *dmabuf)
{
	enum dma_resv_usage usage = dma_resv_usage_rw(dmabuf->dir == DMA_BIDIRECTIONAL);

	if (dma_resv_wait_timeout(dmabuf->buf->resv, usage, false, FENCE_TIMEOUT) <= 0)
		return -ETIMEDOUT;
	return dmabuf_renew_access(dmabuf, 1);
}

void xcomm_dmabuf_end(struct xcomm_dmabuf *dmabuf)
{
	dmabuf_renew_access(dmabuf, -1);
}

/*
 * Only an exporter that can move its memory meets the stand-in, and never has to map for it:
 * NVIDIA's takes any importer for a PCI device. The first access waits for the buffer's fences.
 */
static int dmabuf_map_for_cpu(struct xcomm_dmabuf *dmabuf)
{
	struct xcomm_attachment *anchor = NULL;
	int err;

	if (!dmabuf->buf->ops->vmap)
		return -EMEDIUMTYPE;
	if (dmabuf->buf->ops->pin)
		anchor = dmabuf_attach(dmabuf, cpu_device);
	if (IS_ERR(anchor))
		return PTR_ERR(anchor);
	err = dma_buf_vmap_unlocked(dmabuf->buf, &dmabuf->map);
	if (err)
		goto err_detach;
	err = dmabuf_list_pages(dmabuf) ?: dmabuf_begin(dmabuf);
	if (err)
		goto err_unmap;
	dma_buf_end_cpu_access(dmabuf->buf, dmabuf->dir);
	dmabuf->anchor = anchor;
	return 0;

err_unmap:
	dmabuf_unmap_for_cpu(dmabuf);
err_detach:
	iosys_map_clear(&dmabuf->map);
	if (anchor)
		dmabuf_detach(anchor);
	return dmabuf_verdict(err);
}

static struct xcomm_attachment *dmabuf_find_copier(struct xcomm_dmabuf *dmabuf)
	__must_hold(&imports_lock)
{
	struct xcomm_attachment *at;

	list_for_each_entry(at, &dmabuf->attachments, link)
		if (at->can_copy)
			return at;
	return NULL;
}

/* Pinning it for the CPU as well would fail, or take it out of its device's memory. */
static bool dmabuf_stays_in_device(struct xcomm_dmabuf *dmabuf)
{
	struct xcomm_attachment *at;
	bool stays;

	spin_lock(&imports_lock);
	at = dmabuf_find_copier(dmabuf);
	stays = at && at->is_peer_to_peer;
	spin_unlock(&imports_lock);
	return stays;
}

int xcomm_dmabuf_map(struct xcomm_dmabuf *dmabuf)
{
	int err = 0;

	if (mutex_lock_killable(&dmabuf->setup_lock))
		return -EINTR;
	if (iosys_map_is_null(&dmabuf->map))
		err = dmabuf->unmappable || dmabuf_stays_in_device(dmabuf) ?
			      -EMEDIUMTYPE :
			      dmabuf_map_for_cpu(dmabuf);
	dmabuf->unmappable = err == -EMEDIUMTYPE;
	mutex_unlock(&dmabuf->setup_lock);
	return err;
}

int xcomm_dmabuf_copy(struct xcomm_dmabuf *dmabuf, u64 offset, void *bytes, size_t length,
		      bool write)
{
	struct xcomm_attachment *at, *failed = NULL;
	int err = -EMEDIUMTYPE;

	down_read(&detaching);
	/* One that fails goes last, and the next gets a try. */
	for (unsigned int tries = 0; err && tries < 2; tries++) {
		spin_lock(&imports_lock);
		if (failed)
			list_move_tail(&failed->link, &dmabuf->attachments);
		at = dmabuf_find_copier(dmabuf);
		spin_unlock(&imports_lock);
		if (!at || at == failed)
			break;
		err = at->dma_dev->copy(at->dma_dev, at->addresses, offset, bytes, length, write);
		failed = at;
	}
	up_read(&detaching);
	return err;
}

/* Returns @fresh, now listed, unless there is an import like it. */
static struct xcomm_dmabuf *dmabuf_find_or_add(struct xcomm_dmabuf *fresh)
{
	struct xcomm_dmabuf *dmabuf;

	spin_lock(&imports_lock);
	hash_for_each_possible(imports, dmabuf, link, (unsigned long)fresh->buf)
		if (dmabuf->buf == fresh->buf && dmabuf->dir == fresh->dir)
			break;
	if (dmabuf)
		kref_get(&dmabuf->ref);
	else
		hash_add(imports, &fresh->link, (unsigned long)fresh->buf);
	spin_unlock(&imports_lock);
	return dmabuf ?: fresh;
}

struct xcomm_dmabuf *xcomm_dmabuf_get(struct dma_buf *buf, bool writable)
{
	fmode_t needed = FMODE_READ | (writable ? FMODE_WRITE : 0);
	struct xcomm_dmabuf *fresh, *dmabuf;

	if ((buf->file->f_mode & needed) != needed)
		return ERR_PTR(-EACCES);
	if (buf->size > XCOMM_MAX_MEMORY)
		return ERR_PTR(-E2BIG);
	fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
	if (!fresh)
		return ERR_PTR(-ENOMEM);
	fresh->buf = buf;
	fresh->dir = writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	kref_init(&fresh->ref);
	INIT_LIST_HEAD(&fresh->attachments);
	mutex_init(&fresh->setup_lock);
	mutex_init(&fresh->atomic_lock);
	init_rwsem(&fresh->access_lock);
	dmabuf = dmabuf_find_or_add(fresh);
	if (dmabuf == fresh)
		get_dma_buf(buf);
	else
		kfree(fresh);
	return dmabuf;
}

static void dmabuf_detach_all(struct list_head *attachments)
{
	struct xcomm_attachment *at, *next;

	list_for_each_entry_safe(at, next, attachments, link)
		dmabuf_detach(at);
}

static void dmabuf_unlist(struct kref *ref)
{
	hash_del(&container_of(ref, struct xcomm_dmabuf, ref)->link);
}

void xcomm_dmabuf_put(struct xcomm_dmabuf *dmabuf)
{
	bool was_last;

	down_read(&detaching);
	spin_lock(&imports_lock);
	was_last = kref_put(&dmabuf->ref, dmabuf_unlist);
	spin_unlock(&imports_lock);
	if (was_last)
		dmabuf_detach_all(&dmabuf->attachments);
	up_read(&detaching);
	if (!was_last)
		return;

	if (!iosys_map_is_null(&dmabuf->map))
		dmabuf_unmap_for_cpu(dmabuf);
	if (dmabuf->anchor)
		dmabuf_detach(dmabuf->anchor);
	dma_buf_put(dmabuf->buf);
	mutex_destroy(&dmabuf->setup_lock);
	mutex_destroy(&dmabuf->atomic_lock);
	kfree(dmabuf);
}

static struct xcomm_attachment *dmabuf_find_attachment(struct xcomm_dmabuf *dmabuf,
						       const struct xcomm_dma_dev *dma_dev)
	__must_hold(&imports_lock)
{
	struct xcomm_attachment *at;

	list_for_each_entry(at, &dmabuf->attachments, link)
		if (at->dma_dev == dma_dev)
			return at;
	return NULL;
}

/* It lasts while the caller keeps the engine going. */
static struct xcomm_attachment *dmabuf_attachment(struct xcomm_dmabuf *dmabuf,
						  const struct xcomm_dma_dev *dma_dev)
{
	struct xcomm_attachment *at;

	spin_lock(&imports_lock);
	at = dmabuf_find_attachment(dmabuf, dma_dev);
	spin_unlock(&imports_lock);
	return at;
}

void xcomm_dmabufs_forget(const struct xcomm_dma_dev *dma_dev)
{
	struct xcomm_dmabuf *dmabuf;
	unsigned int bucket;
	LIST_HEAD(gone);

	down_write(&detaching);
	spin_lock(&imports_lock);
	hash_for_each(imports, bucket, dmabuf, link) {
		struct xcomm_attachment *at = dmabuf_find_attachment(dmabuf, dma_dev);

		if (at)
			list_move(&at->link, &gone);
		WRITE_ONCE(dmabuf->has_copier, dmabuf_find_copier(dmabuf));
	}
	spin_unlock(&imports_lock);
	up_write(&detaching);
	dmabuf_detach_all(&gone);
}

/* An array, so that a transfer finds its part without walking the table. */
static int dmabuf_list_addresses(struct xcomm_attachment *at)
{
	pgoff_t i = 0, nr = DIV_ROUND_UP(at->attach->dmabuf->size, PAGE_SIZE);
	struct sg_dma_page_iter iter;

	at->addresses = xcomm_alloc_list(array_size(nr, sizeof(*at->addresses)));
	if (!at->addresses)
		return -ENOMEM;
	for_each_sgtable_dma_page(at->table, &iter, 0) {
		if (i == nr)
			break;
		at->addresses[i] = sg_page_iter_dma_address(&iter);
		/* Nobody would know when to sync a bounce buffer or a cache. */
		if (!at->is_peer_to_peer && xcomm_dma_needs_sync(at->attach->dev, at->addresses[i]))
			return -EMEDIUMTYPE;
		i++;
	}
	return i == nr ? 0 : -EMEDIUMTYPE;
}

static struct xcomm_attachment *dmabuf_add_attachment(struct xcomm_dmabuf *dmabuf,
						      const struct xcomm_dma_dev *dma_dev)
{
	struct xcomm_attachment *at = dmabuf_attach(dmabuf, dma_dev->dev);
	int err;

	if (IS_ERR(at))
		return at;
	/* Only a device's own memory has no pages. The dma-buf core's checks hide them all. */
	at->is_peer_to_peer = !IS_ENABLED(CONFIG_DMABUF_DEBUG) && !sg_page(at->table->sgl);
	err = dmabuf_list_addresses(at);
	if (err) {
		dmabuf_detach(at);
		return ERR_PTR(err);
	}
	at->dma_dev = dma_dev;
	spin_lock(&imports_lock);
	list_add_tail(&at->link, &dmabuf->attachments);
	spin_unlock(&imports_lock);
	return at;
}

/* A device that cannot copy still serves its own connections. */
static int dmabuf_prepare_copier(struct xcomm_dmabuf *dmabuf, struct xcomm_attachment *at)
{
	int err = at->dma_dev->prepare_copy(at->dma_dev);

	if (err)
		return err == -EMEDIUMTYPE ? 0 : err;
	spin_lock(&imports_lock);
	at->can_copy = true;
	WRITE_ONCE(dmabuf->has_copier, true);
	spin_unlock(&imports_lock);
	return 0;
}

int xcomm_dmabuf_attach(struct xcomm_dmabuf *dmabuf, const struct xcomm_dma_dev *dma_dev,
			bool *peer_to_peer)
{
	struct xcomm_attachment *at;

	*peer_to_peer = false;
	if (mutex_lock_killable(&dmabuf->setup_lock))
		return -EINTR;
	at = dmabuf_attachment(dmabuf, dma_dev) ?: dmabuf_add_attachment(dmabuf, dma_dev);
	mutex_unlock(&dmabuf->setup_lock);
	if (IS_ERR(at))
		return PTR_ERR(at);
	*peer_to_peer = at->is_peer_to_peer;
	if (dmabuf->buf->ops->vmap && !at->is_peer_to_peer)
		return 0;
	return dmabuf_prepare_copier(dmabuf, at);
}

const dma_addr_t *xcomm_dmabuf_addresses(struct xcomm_dmabuf *dmabuf,
					 const struct xcomm_dma_dev *dma_dev)
{
	struct xcomm_attachment *at = dmabuf_attachment(dmabuf, dma_dev);

	return at ? at->addresses : NULL;
}

int xcomm_dmabufs_init(void)
{
	cpu_device = root_device_register("xcomm_cpu");
	return PTR_ERR_OR_ZERO(cpu_device);
}

void xcomm_dmabufs_exit(void)
{
	root_device_unregister(cpu_device);
}
