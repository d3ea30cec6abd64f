// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the GPU runtimes that the program has loaded. */
#include <dlfcn.h>

#include "gpu.h"

static const struct xfi_gpu *const gpus[] = {
	[FI_HMEM_CUDA] = &xfi_cuda,
	[FI_HMEM_ROCR] = &xfi_rocr,
	[FI_HMEM_ZE] = &xfi_ze,
	[FI_HMEM_NEURON] = &(struct xfi_gpu){ .soname = "libnrt.so.1" },
	[FI_HMEM_SYNAPSEAI] = &(struct xfi_gpu){ .soname = "libSynapse.so" },
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_bound[count_of(gpus)]; /* guarded by it */

/* A runtime that has been bound stays loaded. */
static int bind_symbols(const struct xfi_gpu *gpu)
{
	void *library = dlopen(gpu->soname, RTLD_LAZY | RTLD_NOLOAD);
	const struct xfi_symbol *symbol = gpu->symbols;

	if (!library)
		return -ENOENT;
	for (; symbol && symbol->name; symbol++) {
		void *address = dlsym(library, symbol->name);

		if (!address)
			break;
		memcpy(symbol->pointer, &address, sizeof(address));
	}
	if (symbol && !symbol->name)
		return 0;
	xfi_warn(MR, "cannot get dma-bufs from %s: %s\n", gpu->soname,
		 symbol ? "it is too old" : "it is not supported");
	dlclose(library);
	return -EOPNOTSUPP;
}

static int bind_once(size_t iface)
{
	int err;

	if (iface >= count_of(gpus) || !gpus[iface])
		return -ENOENT;
	pthread_mutex_lock(&lock);
	err = is_bound[iface] ? 0 : bind_symbols(gpus[iface]);
	is_bound[iface] = !err;
	pthread_mutex_unlock(&lock);
	return err;
}

const struct xfi_gpu *xfi_gpu_find(enum fi_hmem_iface iface)
{
	return bind_once(iface) ? NULL : gpus[iface];
}

/* An adapter copies for the other transports too, so the program's choice does not count. */
static bool has_adapter(void)
{
	struct xcomm_context_attr attr = { sizeof(attr), .transports = { XCOMM_TRANSPORT_RDMA } };
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };
	struct xcomm_context *context;
	unsigned int index = 0;

	if (xcomm_context_create(&attr, &context))
		return false;
	while (!(domain.flags & XCOMM_DOMAIN_DMA) &&
	       !xcomm_memory_domain(context, index, -1, &domain))
		index++;
	xcomm_context_destroy(context);
	return domain.flags & XCOMM_DOMAIN_DMA;
}

static bool is_served(const struct xfi_gpu *gpu)
{
	const char *reason = NULL;

	if (!gpu->can_export())
		reason = "a device or its driver exports no dma-bufs";
	else if (gpu->needs_adapter && !has_adapter())
		reason = "only an RDMA adapter could reach it, and there is none";
	if (reason)
		xfi_warn(MR, "cannot move the memory of %s: %s\n", gpu->soname, reason);
	return !reason;
}

bool xfi_gpus_are_served(void)
{
	for (size_t iface = 0; iface < count_of(gpus); iface++) {
		int err = bind_once(iface);

		if (err != -ENOENT && (err || !is_served(gpus[iface])))
			return false;
	}
	return true;
}
