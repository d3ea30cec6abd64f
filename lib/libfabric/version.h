/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One binary serves libfabric 1.17 and all later ones up to 2.x, whichever's headers built it. */
#ifndef XFI_VERSION_H
#define XFI_VERSION_H

#include <stddef.h>

#include <rdma/fi_endpoint.h>

/* The forms that 1.17 has. A later library converts its longer structs for them. */
__asm__(".symver fi_dupinfo, fi_dupinfo@FABRIC_1.3");
__asm__(".symver fi_freeinfo, fi_freeinfo@FABRIC_1.3");

/* Additions within a major version are off unless a provider offers them. */
#define XFI_NEWEST_API FI_VERSION(2, 0xffff)

/* From this version on, a program's error entry ends with a source address. */
#define XFI_API_WITH_ERROR_SOURCE FI_VERSION(1, 20)

/* These came after 1.17. A program that knows them puts the struct in place of its iovec. */
#ifndef FI_MR_DMABUF
#define FI_MR_DMABUF (1ULL << 40)

struct fi_mr_dmabuf {
	int fd;
	uint64_t offset;
	size_t len;
	void *base_addr;
};
#endif
#define XFI_OPT_CUDA_API_PERMITTED (FI_OPT_FI_HMEM_P2P + 2)

/* 1.21 took these out of its headers. */
#ifndef FI_PROV_SPECIFIC
#define FI_PROV_SPECIFIC (1U << 31)
#endif
#ifndef container_of
#define container_of(pointer, type, field) ((type *)&((char *)(pointer))[-offsetof(type, field)])
#endif
#ifndef count_of
#define count_of(array) (sizeof(array) / sizeof((array)[0]))
#endif

#endif
