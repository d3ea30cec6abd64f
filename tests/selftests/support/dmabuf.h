/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making dma-bufs, and regions of them. */
#ifndef SUPPORT_DMABUF_H
#define SUPPORT_DMABUF_H

#include "../../exporter/exporter.h"
#include "side.h"

#define DMABUF_SIZE (32 * PAGE)

/* An ioctl, which must succeed. */
int ask_device(const char *device, unsigned long command, void *arg);
int from_exporter(enum exporter_kind kind, uint32_t mode);
int exporter_holds(void);

int try_import(struct side *side, int fd, size_t offset, size_t length, uint32_t access,
	       struct xcomm_region *region);
/* All but @margin at each end. Closes @fd. The region's addr is the test's own view of it. */
struct xcomm_region import(struct side *side, int fd, size_t margin);
/* Checks that the margins are untouched. */
void release_import(struct side *side, struct xcomm_region *region, size_t margin);

#endif
