/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_DMA_BUF_H
#define XCOMM_COMPAT_DMA_BUF_H

#include <linux/dma-buf.h>
#include <linux/module.h>

#include "compat/config.h"

#ifdef XCOMM_HAVE_QUOTED_NAMESPACE
MODULE_IMPORT_NS("DMA_BUF");
#else
MODULE_IMPORT_NS(DMA_BUF);
#endif

/* Older kernels map without the reservation lock. */
#ifndef XCOMM_HAVE_DMA_BUF_VMAP_UNLOCKED
#define dma_buf_vmap_unlocked dma_buf_vmap
#define dma_buf_vunmap_unlocked dma_buf_vunmap
#endif

/* Ends a struct dma_buf_attach_ops. A pinned buffer never moves, but a callback may be required. */
#ifdef XCOMM_HAVE_DMA_BUF_MOVE_NOTIFY
static inline void xcomm_ignore_move(struct dma_buf_attachment *attach)
{
}

#define XCOMM_PINNED_IMPORTER .move_notify = xcomm_ignore_move
#else
#define XCOMM_PINNED_IMPORTER
#endif

#endif
