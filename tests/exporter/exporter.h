/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The interface of xcomm_exporter.ko, which makes dma-bufs that behave as a test asks. */
#ifndef XCOMM_TESTS_EXPORTER_H
#define XCOMM_TESTS_EXPORTER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define EXPORTER_NAME "xcomm_exporter"
#define EXPORTER_PATH "/dev/" EXPORTER_NAME

enum exporter_kind {
	/* Also as amdgpu and xe in Linux 6.12, whose pin moves it to system memory. */
	EXPORTER_ORDINARY,
	/* As a device's memory: its scatterlist has no pages, and vmap gives I/O memory. */
	EXPORTER_IO_MEMORY,
	/* No pages either, and no vmap. Only a test looks into it, through mmap. */
	EXPORTER_NO_CPU_MAPPING,
	EXPORTER_FAILS_ATTACH,
	EXPORTER_FAILS_PIN,
	EXPORTER_FAILS_MAP,
	/* As when a signal comes while the first CPU access waits for a fence. */
	EXPORTER_INTERRUPTED_ONCE,
	/* As NVIDIA 535 to 575: no pin either, and NULL for an importer without peer-to-peer. */
	EXPORTER_NVIDIA_570,
	/* As NVIDIA 580 to 595, which take such an importer for a PCI device. This one warns. */
	EXPORTER_NVIDIA_580,
	/* As amdgpu from Linux 6.15: it stays in VRAM unless such an importer pins it first. */
	EXPORTER_VRAM,
	/* Not coherent: only the start and end of an access join the CPU's view with the rest. */
	EXPORTER_CACHED,
	EXPORTER_KINDS
};

struct exporter_request {
	__u32 size; /* a multiple of the page size */
	__u32 kind;
	__u32 mode; /* O_RDONLY or O_RDWR */
};

/* Returns the descriptor of a zeroed dma-buf. */
#define EXPORTER_CREATE _IOW(0xBC, 0xf0, struct exporter_request)
/* Returns how many buffers, attachments, pins and mappings have not been given back. */
#define EXPORTER_HELD _IO(0xBC, 0xf1)

#endif
