// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* AMD's HSA runtime. Each function returns zero for success. */
#include <fcntl.h>

#include "gpu.h"

#define HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED 0x204

static struct {
	int (*init)(void);
	int (*shut_down)(void);
	int (*get_info)(int attribute, void *value);
	int (*export)(const void *addr, size_t size, int *dmabuf, uint64_t *offset);
	int (*close)(int dmabuf);
	int (*copy)(void *to, const void *from, size_t size);
} hsa;

static const struct xfi_symbol symbols[] = { { "hsa_init", &hsa.init },
					     { "hsa_shut_down", &hsa.shut_down },
					     { "hsa_system_get_info", &hsa.get_info },
					     { "hsa_amd_portable_export_dmabuf", &hsa.export },
					     { "hsa_amd_portable_close_dmabuf", &hsa.close },
					     { "hsa_memory_copy", &hsa.copy },
					     {} };

/* The runtime counts its users. */
static bool can_export(void)
{
	bool supported = false;

	if (hsa.init())
		return true;
	hsa.get_info(HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED, &supported);
	hsa.shut_down();
	return supported;
}

static int export(const void *addr, size_t length, uint64_t *offset)
{
	int theirs, ours;

	if (hsa.export(addr, length, &theirs, offset))
		return -1;
	ours = fcntl(theirs, F_DUPFD_CLOEXEC, 0);
	hsa.close(theirs);
	return ours;
}

static bool copy(void *to, const void *from, size_t length, const void *device)
{
	return !hsa.copy(to, from, length);
}

const struct xfi_gpu xfi_rocr = {
	.soname = "libhsa-runtime64.so.1",
	.symbols = symbols,
	.can_export = can_export,
	.export = export,
	.copy = copy,
};
