/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An imported dma-buf, which all its regions share: exporters make each attachment
 * a table of the whole buffer, and charge nobody for it.
 */
#ifndef XCOMM_MEM_DMABUF_H
#define XCOMM_MEM_DMABUF_H

#include <linux/dma-buf.h>
#include <linux/kref.h>

#include "mem/pages.h"

/* Lock order: setup_lock, then either the buffer's reservation or imports_lock. */
struct xcomm_dmabuf {
	/* Fixed. */
	struct dma_buf *buf;
	enum dma_data_direction dir;

	struct kref ref;

	/* Guarded by imports_lock. */
	struct hlist_node link;
	struct list_head attachments; /* devices' */
	bool has_copier; /* one of them can copy for the CPU; also read without the lock */

	struct mutex atomic_lock; /* held for each atomic, where there are no pages */

	struct rw_semaphore access_lock; /* guards the next two; the CPU's copies share it */
	unsigned int nr_accesses; /* between xcomm_dmabuf_begin() and its end */
	bool is_accessed; /* as the exporter knows it */

	struct mutex setup_lock; /* guards the rest, fixed once @unmappable or @map is set */
	bool unmappable;
	struct xcomm_attachment *anchor; /* keeps the buffer in place for @map; or NULL */
	struct iosys_map map; /* of all of it; null if the CPU cannot reach it */
	struct page **pages; /* behind @map; NULL unless all of that is ordinary memory */
};

int xcomm_dmabufs_init(void);
void xcomm_dmabufs_exit(void);

/* Asks nothing of the exporter yet. Gives -EACCES, -E2BIG or -ENOMEM. */
struct xcomm_dmabuf *xcomm_dmabuf_get(struct dma_buf *buf, bool writable);
void xcomm_dmabuf_put(struct xcomm_dmabuf *dmabuf);

/*
 * Let a device, or the CPU, reach it; -EMEDIUMTYPE if that one cannot. Both may wait long
 * for the exporter, and fail for now with -ENOMEM, -ETIMEDOUT, -EINTR or -ERESTARTSYS.
 * Devices should come first, since pinning for the CPU may move it out of their way.
 */
int xcomm_dmabuf_attach(struct xcomm_dmabuf *dmabuf, const struct xcomm_dma_dev *dma_dev,
			bool *peer_to_peer);
int xcomm_dmabuf_map(struct xcomm_dmabuf *dmabuf);

/* Whether its memory may be a device's own, so that adapters must attach before the CPU does. */
static inline bool xcomm_dmabuf_may_be_device_memory(const struct xcomm_dmabuf *dmabuf)
{
	return dmabuf->buf->ops->pin || !dmabuf->buf->ops->vmap;
}

static inline bool xcomm_dmabuf_has_copier(const struct xcomm_dmabuf *dmabuf)
{
	return READ_ONCE(dmabuf->has_copier);
}

/* Has a device copy, and sleeps until it has. Gives -EMEDIUMTYPE. */
int xcomm_dmabuf_copy(struct xcomm_dmabuf *dmabuf, u64 offset, void *bytes, size_t length,
		      bool write);

/* Around a use of the CPU's mapping. The first waits for the buffer's fences, or times out. */
int xcomm_dmabuf_begin(struct xcomm_dmabuf *dmabuf);
void xcomm_dmabuf_end(struct xcomm_dmabuf *dmabuf);

/* A DMA address for each page, until the last put or the next function; or NULL. */
const dma_addr_t *xcomm_dmabuf_addresses(struct xcomm_dmabuf *dmabuf,
					 const struct xcomm_dma_dev *dma_dev);
/* Once the engine has stopped, for good. */
void xcomm_dmabufs_forget(const struct xcomm_dma_dev *dma_dev);

#endif
