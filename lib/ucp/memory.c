// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Mapped memory and its keys. UCP names remote memory by address, and xcomm by offset. */
#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define EVERY_PROT                                                    \
	(UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE | \
	 UCP_MEM_MAP_PROT_REMOTE_READ | UCP_MEM_MAP_PROT_REMOTE_WRITE)

/* Little-endian, and at any alignment. */
struct packed_key {
	char magic[XUCP_MAGIC_SIZE];
	uint64_t key, base;
} __attribute__((packed));

static uint32_t rights_of(unsigned int prot, const void *addr, size_t length)
{
	uint32_t rights = prot & UCP_MEM_MAP_PROT_LOCAL_WRITE ? XCOMM_ACCESS_LOCAL_WRITE : 0;

	if (prot & UCP_MEM_MAP_PROT_REMOTE_WRITE)
		rights |= XCOMM_ACCESS_REMOTE_WRITE | XCOMM_ACCESS_REMOTE_ATOMIC;
	if (prot & UCP_MEM_MAP_PROT_REMOTE_READ)
		rights |= XCOMM_ACCESS_REMOTE_READ;
	/* A peer that maps the region reaches all of its pages. */
	if (!(((uintptr_t)addr | length) % getpagesize()))
		rights |= XCOMM_ACCESS_REMOTE_MAP;
	return rights;
}

static int register_region(struct ucp_context *context, struct ucp_mem *mem, void *addr,
			   size_t length, unsigned int flags, unsigned int prot)
{
	size_t owned = mem->is_allocated ? roundup(length, (size_t)getpagesize()) : length;
	struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.flags = flags & UCP_MEM_MAP_NONBLOCK ? XCOMM_REGION_ON_DEMAND :
			 flags & XUCP_MEM_MAP_LOCK    ? XCOMM_REGION_PINNED :
							0,
		.access = rights_of(prot, addr, owned),
		.addr = addr,
		.length = length,
	};
	int err = xcomm_region_create(context->xcomm, &attr, &mem->region);

	/* Programs ask for every right, or leave it to the default, on constants too. */
	if (err != -EFAULT)
		return err;
	attr.access &= XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_MAP;
	return xcomm_region_create(context->xcomm, &attr, &mem->region);
}

static int map_memory(struct ucp_context *context, struct ucp_mem *mem, void *addr, size_t length,
		      unsigned int flags, unsigned int prot)
{
	int err;

	mem->is_allocated = flags & UCP_MEM_MAP_ALLOCATE;
	if (mem->is_allocated) {
		addr = mmap(addr, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS |
				    (flags & UCP_MEM_MAP_FIXED ? MAP_FIXED : 0),
			    -1, 0);
		if (addr == MAP_FAILED)
			return -errno;
	}
	err = register_region(context, mem, addr, length, flags, prot);
	if (err && mem->is_allocated)
		munmap(addr, length);
	return err;
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params, ucp_mem_h *memh)
{
	void *addr = FIELD_OR(params, UCP_MEM_MAP_PARAM_FIELD_ADDRESS, address, NULL);
	unsigned int flags = FIELD_OR(params, UCP_MEM_MAP_PARAM_FIELD_FLAGS, flags, 0);
	unsigned int prot = FIELD_OR(params, UCP_MEM_MAP_PARAM_FIELD_PROT, prot, EVERY_PROT);
	unsigned int type = FIELD_OR(params, UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE, memory_type,
				     UCS_MEMORY_TYPE_HOST);
	bool allocates = flags & UCP_MEM_MAP_ALLOCATE;
	struct ucp_mem *mem;
	int err = 0;

	if (params->field_mask & XUCP_MEM_MAP_FIELD_EXPORTED)
		return xucp_refuse(UCS_ERR_UNSUPPORTED, "xcomm has no exported memory handles");
	/* The value for an unknown type is the last, and so differs from release to release. */
	if (type != UCS_MEMORY_TYPE_HOST && (allocates || type <= UCS_MEMORY_TYPE_ROCM_MANAGED))
		return xucp_refuse(UCS_ERR_UNSUPPORTED, "this library has only host memory");
	if (!(params->field_mask & UCP_MEM_MAP_PARAM_FIELD_LENGTH))
		return xucp_invalid("the length is missing");
	if (flags & UCP_MEM_MAP_FIXED && (!allocates || !addr || (uintptr_t)addr % getpagesize()))
		return xucp_invalid("UCP_MEM_MAP_FIXED is for allocating at the start of a page");
	if (!addr && !allocates && params->length)
		return xucp_invalid("it needs an address or UCP_MEM_MAP_ALLOCATE");
	if (flags & UCP_MEM_MAP_NONBLOCK && flags & XUCP_MEM_MAP_LOCK)
		return xucp_invalid("UCP_MEM_MAP_NONBLOCK and UCP_MEM_MAP_LOCK exclude each other");

	mem = calloc(1, sizeof(*mem));
	if (!mem)
		return UCS_ERR_NO_MEMORY;
	if (params->length)
		err = map_memory(context, mem, addr, params->length, flags, prot);
	if (err)
		free(mem);
	else
		*memh = mem;
	return xucp_report("map memory", err);
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h mem)
{
	int err = mem->region.length ? xcomm_region_destroy(context->xcomm, &mem->region) : 0;

	if (err)
		return xucp_report("unmap memory", err);
	if (mem->is_allocated)
		munmap(mem->region.addr, mem->region.length);
	free(mem);
	return UCS_OK;
}

ucs_status_t ucp_mem_query(const ucp_mem_h mem, ucp_mem_attr_t *attr)
{
	if (attr->field_mask & UCP_MEM_ATTR_FIELD_ADDRESS)
		attr->address = mem->region.addr;
	if (attr->field_mask & UCP_MEM_ATTR_FIELD_LENGTH)
		attr->length = mem->region.length;
	if (attr->field_mask & UCP_MEM_ATTR_FIELD_MEM_TYPE)
		attr->mem_type = UCS_MEMORY_TYPE_HOST;
	return UCS_OK;
}

ucs_status_t ucp_mem_advise(ucp_context_h context, ucp_mem_h mem, ucp_mem_advise_params_t *params)
{
	const uint64_t needed = UCP_MEM_ADVISE_PARAM_FIELD_ADDRESS |
				UCP_MEM_ADVISE_PARAM_FIELD_LENGTH |
				UCP_MEM_ADVISE_PARAM_FIELD_ADVICE;
	size_t offset, lead;

	if ((params->field_mask & needed) != needed || params->advice > UCP_MADV_WILLNEED)
		return xucp_invalid("it needs an address, a length and a known advice");
	offset = (uintptr_t)params->address - (uintptr_t)mem->region.addr;
	if (offset > mem->region.length || params->length > mem->region.length - offset)
		return xucp_invalid("the range lies outside the mapped memory");
	lead = (uintptr_t)params->address % getpagesize();
	/* It is only advice, so its failure is none. */
	if (params->advice == UCP_MADV_WILLNEED && mem->region.flags & XCOMM_REGION_ON_DEMAND)
		madvise(params->address - lead, params->length + lead, MADV_POPULATE_WRITE);
	return UCS_OK;
}

ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h mem, void **buffer, size_t *size)
{
	struct packed_key *packed = malloc(sizeof(*packed));

	if (!packed)
		return UCS_ERR_NO_MEMORY;
	*packed = (struct packed_key){ XUCP_MAGIC, htole64(mem->region.key),
				       htole64((uintptr_t)mem->region.addr) };
	*buffer = packed;
	*size = sizeof(*packed);
	return UCS_OK;
}

ucs_status_t ucp_memh_pack(ucp_mem_h mem, const struct ucp_memh_pack_params *params_p,
			   void **buffer, size_t *size)
{
	const struct xucp_memh_pack_params *params = (const void *)params_p;

	if (params &&
	    FIELD_OR(params, XUCP_MEMH_PACK_FIELD_FLAGS, flags, 0) & XUCP_MEMH_PACK_EXPORT)
		return xucp_refuse(UCS_ERR_UNSUPPORTED, "xcomm has no exported memory handles");
	return ucp_rkey_pack(NULL, mem, buffer, size);
}

void ucp_rkey_buffer_release(void *buffer)
{
	free(buffer);
}

void ucp_memh_buffer_release(void *buffer, const struct ucp_memh_buffer_release_params *params)
{
	free(buffer);
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void *buffer, ucp_rkey_h *rkey_p)
{
	const struct packed_key *packed = buffer;
	struct ucp_rkey *rkey;

	if (memcmp(packed->magic, XUCP_MAGIC, XUCP_MAGIC_SIZE))
		return xucp_invalid("the key is not from xcomm's libucp, which both ends need");
	rkey = malloc(sizeof(*rkey));
	if (!rkey)
		return UCS_ERR_NO_MEMORY;
	*rkey = (struct ucp_rkey){ .key = le64toh(packed->key),
				   .base = le64toh(packed->base),
				   .ep = ep };
	*rkey_p = rkey;
	return UCS_OK;
}

void ucp_rkey_destroy(ucp_rkey_h rkey)
{
	if (rkey->mapping)
		munmap(rkey->mapping, rkey->mapped);
	free(rkey);
}

ucs_status_t ucp_rkey_compare(ucp_worker_h worker, ucp_rkey_h a, ucp_rkey_h b,
			      const struct ucp_rkey_compare_params *params, int *result)
{
	/* Their only field is the mask. */
	if (!result || (params && *(const uint64_t *)params))
		return xucp_invalid("it needs a place for the result, and an empty mask");
	*result = memcmp(a, b, offsetof(struct ucp_rkey, ep));
	return UCS_OK;
}

ucs_status_t ucp_rkey_ptr(ucp_rkey_h rkey, uint64_t remote_addr, void **addr)
{
	struct ucp_ep *ep = rkey->ep;

	xucp_guard(ep->worker);
	if (!rkey->mapping &&
	    (xucp_ep_await(ep) || xcomm_region_map(ep->worker->xcomm, ep->own.handle, rkey->key,
						   &rkey->mapping, &rkey->mapped)))
		return UCS_ERR_UNREACHABLE;
	if (remote_addr - rkey->base >= rkey->mapped)
		return UCS_ERR_INVALID_ADDR;
	*addr = rkey->mapping + (remote_addr - rkey->base);
	return UCS_OK;
}
