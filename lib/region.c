// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions, and the memory that the library allocates for them. */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "ring.h"

#define KINDS (XCOMM_REGION_PINNED | XCOMM_REGION_ON_DEMAND)

/* The caller's struct may be from an older header than ours, or from a newer one. */
static int copy_attr(struct xcomm_region_attr *to, const struct xcomm_region_attr *from)
{
	if (!from || from->size < offsetofend(struct xcomm_region_attr, __reserved))
		return -EINVAL;
	if (from->size > MAX_ATTR_SIZE)
		return -E2BIG;
	for (size_t i = sizeof(*to); i < from->size; i++)
		if (((const char *)from)[i])
			return -E2BIG;
	memset(to, 0, sizeof(*to));
	memcpy(to, from, MIN(from->size, sizeof(*to)));
	return 0;
}

static int check_attr(const struct xcomm_region_attr *attr)
{
	bool allocate, dmabuf;

	if (attr->flags & ~(XCOMM_REGION_ALLOCATE | KINDS))
		return -EOPNOTSUPP;
	if ((attr->flags & KINDS) == KINDS)
		return -EINVAL;
	allocate = attr->flags & XCOMM_REGION_ALLOCATE;
	dmabuf = attr->type == XCOMM_MEMORY_DMABUF;
	if (attr->__reserved || !powerof2(attr->alignment) || (attr->alignment && !allocate))
		return -EINVAL;
	if (dmabuf ? allocate || attr->addr : attr->offset || (allocate && attr->addr))
		return -EINVAL;
	return 0;
}

/* Even an empty region gets a page, and so an address. */
static size_t mapped_size(size_t length)
{
	return roundup(MAX(length, 1), (size_t)getpagesize());
}

/* Not the heap, which could hand the pages out again while a peer still writes them. */
static int allocate(size_t length, uint64_t alignment, void **addr)
{
	size_t size = mapped_size(length), slack = 0, lead;
	char *map;

	if (alignment > (size_t)getpagesize())
		slack = alignment - getpagesize();
	if (size < length || size + slack < size || alignment != (size_t)alignment)
		return -E2BIG;
	map = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (map == MAP_FAILED)
		return -errno;
	lead = slack ? -(uintptr_t)map & (alignment - 1) : 0;
	if (lead)
		munmap(map, lead);
	if (slack > lead)
		munmap(map + lead + size, slack - lead);
	*addr = map + lead;
	return 0;
}

/* The module keeps pinned pages for as long as it needs them. */
static void unmap(struct xcomm_region *region)
{
	if (region->flags & XCOMM_REGION_ALLOCATE)
		munmap(region->addr, mapped_size(region->length));
	region->flags &= ~XCOMM_REGION_ALLOCATE;
}

static int register_memory(struct xcomm_context *context, const struct xcomm_region_attr *attr,
			   struct xcomm_region *region)
{
	struct xcomm_ioc_region arg = {
		.size = sizeof(arg),
		.access = attr->access,
		.type = attr->type,
		.fd = attr->fd,
		.addr = attr->type == XCOMM_MEMORY_DMABUF ? attr->offset : (uintptr_t)region->addr,
		.length = attr->length,
		.flags = attr->flags & XCOMM_REGION_ON_DEMAND,
	};
	int err;

	if (attr->flags & XCOMM_REGION_ALLOCATE)
		arg.access |= XCOMM_ACCESS_REMOTE_MAP;
	err = xcomm_ioctl(context->fd, XCOMM_IOC_REGION_CREATE, &arg);
	if ((err == -ENOLCK || err == -EFAULT) && attr->type == XCOMM_MEMORY_HOST &&
	    !(attr->flags & KINDS)) {
		arg.flags = XCOMM_REGION_ON_DEMAND;
		err = xcomm_ioctl(context->fd, XCOMM_IOC_REGION_CREATE, &arg);
	}
	region->flags |= arg.flags;
	region->handle = arg.out_handle;
	region->key = arg.out_key;
	return err;
}

static int create(struct xcomm_context *context, const struct xcomm_region_attr *attr,
		  struct xcomm_region *region)
{
	struct xcomm_region created;
	int err = check_attr(attr);

	if (err)
		return err;
	created = (struct xcomm_region){
		.addr = attr->addr,
		.length = attr->length,
		.flags = attr->flags,
	};
	if (attr->flags & XCOMM_REGION_ALLOCATE) {
		err = allocate(attr->length, attr->alignment, &created.addr);
		if (err)
			return err;
	}
	err = register_memory(context, attr, &created);
	if (err)
		unmap(&created);
	else
		*region = created;
	return err;
}

int xcomm_region_create(struct xcomm_context *context, const struct xcomm_region_attr *attr,
			struct xcomm_region *region)
{
	struct xcomm_region_attr known;
	int err = copy_attr(&known, attr);

	return err ? err : create(context, &known, region);
}

static int post_close(struct xcomm_worker *worker, const struct xcomm_region *region,
		      uint64_t user_data, uint32_t flags)
{
	return xcomm_post(worker, xcomm_entry(worker, XCOMM_OP_REGION_CLOSE, region->handle,
					      user_data, flags));
}

static int close_before_unmapping(struct xcomm_worker *worker, struct xcomm_region *region,
				  uint64_t user_data, uint32_t flags)
{
	int err = xcomm_unmap_on_close(worker, region->handle, region->addr,
				       mapped_size(region->length), flags & XCOMM_QUIET);

	if (err)
		return err == -EEXIST ? post_close(worker, region, user_data, flags) : err;
	err = post_close(worker, region, user_data, flags & ~XCOMM_QUIET);
	if (err)
		xcomm_unmap_withdraw(worker, region->handle);
	else
		region->flags &= ~XCOMM_REGION_ALLOCATE;
	return err;
}

int xcomm_region_close(struct xcomm_worker *worker, struct xcomm_region *region, uint64_t user_data,
		       uint32_t flags)
{
	int err;

	if ((region->flags & XCOMM_REGION_ALLOCATE) && (region->flags & XCOMM_REGION_ON_DEMAND))
		return close_before_unmapping(worker, region, user_data, flags);
	err = post_close(worker, region, user_data, flags);
	if (!err)
		unmap(region);
	return err;
}

int xcomm_region_destroy(struct xcomm_context *context, struct xcomm_region *region)
{
	int err = xcomm_act_on_handle(context->fd, XCOMM_IOC_REGION_DESTROY, region->handle, 0);

	if (!err)
		unmap(region);
	return err;
}

int xcomm_memory_domain(struct xcomm_context *context, unsigned int index, int dmabuf,
			struct xcomm_memory_domain *domain)
{
	struct xcomm_ioc_domain arg = {
		.size = sizeof(arg),
		.flags = dmabuf == -1 ? 0 : XCOMM_TRY_DMABUF,
		.index = index,
		.fd = dmabuf == -1 ? 0 : dmabuf,
		.domain = (uintptr_t)domain,
	};

	return domain ? xcomm_ioctl(context->fd, XCOMM_IOC_MEMORY_DOMAIN, &arg) : -EINVAL;
}
