// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions. A local buffer needs one only if it is in a device. */
#include <unistd.h>

#include "hmem.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define LOCAL_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE)
#define HMEM_FLAGS (FI_MR_DMABUF | FI_HMEM_DEVICE_ONLY | FI_HMEM_HOST_ALLOC)

/* Fixed at creation. */
struct xfi_mr {
	struct fid_mr fid;
	struct xfi_domain *domain;
	struct xcomm_region region; /* zero if nothing needs one */
	struct xfi_desc desc;
};

static int mr_close(struct fid *fid)
{
	struct xfi_mr *mr = container_of(fid, struct xfi_mr, fid.fid);
	int err = mr->region.handle ? xcomm_region_destroy(mr->domain->context, &mr->region) : 0;

	if (err)
		return xfi_error(err);
	mr->domain->users--;
	free(mr);
	return 0;
}

static struct fi_ops fid_ops = XFI_FID_OPS(mr_close, XFI_UNSUPPORTED, XFI_UNSUPPORTED);

static uint32_t rights_for(uint64_t access)
{
	uint32_t rights = 0;

	if (access & FI_REMOTE_READ)
		rights |= XCOMM_ACCESS_REMOTE_READ;
	if (access & FI_REMOTE_WRITE)
		rights |= XCOMM_ACCESS_REMOTE_WRITE | XCOMM_ACCESS_LOCAL_WRITE;
	/* Every atomic of xcomm's both changes the word and tells its old value. */
	if ((access & REMOTE_ACCESS) == REMOTE_ACCESS)
		rights |= XCOMM_ACCESS_REMOTE_ATOMIC;
	return rights;
}

/* A dma-buf has a region even for local use. MPICH asks only for remote access. */
static int import(struct xfi_mr *mr, int fd, uint64_t offset, uint64_t access)
{
	struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.access = rights_for(access) |
			  (access & (FI_RECV | FI_READ) ? XCOMM_ACCESS_LOCAL_WRITE : 0),
		.type = XCOMM_MEMORY_DMABUF,
		.length = mr->desc.length,
		.offset = offset,
		.fd = fd,
	};
	int err = xcomm_region_create(mr->domain->context, &attr, &mr->region);

	mr->desc.region = mr->region.handle;
	return err;
}

static int expose(struct xfi_mr *mr, uint64_t access, uint32_t flags)
{
	struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.flags = flags,
		.access = rights_for(access),
		.addr = (void *)mr->desc.start,
		.length = mr->desc.length,
	};

	return access & REMOTE_ACCESS ?
		       xcomm_region_create(mr->domain->context, &attr, &mr->region) :
		       0;
}

/*
 * Memory that has no dma-buf, as managed memory has not, is copied by its runtime for local use.
 * Peers can reach it only if the CPU does, and its pages move, so they are not pinned.
 */
static int export(struct xfi_mr *mr, uint64_t access, uint64_t flags)
{
	struct xfi_desc *desc = &mr->desc;
	uint64_t offset;
	int fd = desc->gpu->export((void *)desc->start, desc->length, &offset);
	int err = fd < 0 ? -EMEDIUMTYPE : import(mr, fd, offset, access);

	if (fd >= 0)
		close(fd);
	if (!err)
		return 0;
	xfi_info(MR, "%s will copy %zu bytes: %s\n", desc->gpu->soname, desc->length,
		 xcomm_strerror(err));
	if ((access & REMOTE_ACCESS) && (flags & FI_HMEM_DEVICE_ONLY))
		return err;
	return expose(mr, access, XCOMM_REGION_ON_DEMAND);
}

static int attach(struct xfi_mr *mr, const struct fi_mr_attr *attr, uint64_t flags)
{
	const struct fi_mr_dmabuf *dmabuf = (const void *)attr->mr_iov;
	struct xfi_desc *desc = &mr->desc;
	/* Without FI_HMEM, libfabric has the interface ignored. */
	bool is_device = mr->domain->has_hmem && attr->iface != FI_HMEM_SYSTEM;

	desc->self = desc;
	desc->gpu = is_device ? xfi_gpu_find(attr->iface) : NULL;
	if (flags & FI_MR_DMABUF) {
		desc->start = (uintptr_t)dmabuf->base_addr + dmabuf->offset;
		desc->length = dmabuf->len;
		mr->fid.mem_desc = desc;
		return import(mr, dmabuf->fd, dmabuf->offset, attr->access);
	}
	if (attr->iov_count) {
		desc->start = (uintptr_t)attr->mr_iov->iov_base;
		desc->length = attr->mr_iov->iov_len;
	}
	if (!is_device || !desc->length || (flags & FI_HMEM_HOST_ALLOC))
		return expose(mr, attr->access, 0);
	if (!desc->gpu) {
		xfi_warn(MR, "the program has loaded no usable runtime for interface %d\n",
			 attr->iface);
		return -FI_ENOSYS;
	}
	mr->fid.mem_desc = desc;
	return export(mr, attr->access, flags);
}

static int regattr(struct fid *domain_fid, const struct fi_mr_attr *attr, uint64_t flags,
		   struct fid_mr **fid)
{
	struct xfi_domain *domain = container_of(domain_fid, struct xfi_domain, fid.fid);
	struct xfi_mr *mr;
	int err;

	if (flags & ~(domain->has_hmem ? HMEM_FLAGS : 0))
		return -FI_EBADFLAGS;
	if (!attr || attr->auth_key_size || attr->offset || attr->iov_count > 1 ||
	    (attr->iov_count ? !attr->mr_iov : flags & FI_MR_DMABUF) ||
	    (attr->access & ~(LOCAL_ACCESS | REMOTE_ACCESS)))
		return -FI_EINVAL;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->fid.fid = (struct fid){ FI_CLASS_MR, attr->context, &fid_ops };
	mr->domain = domain;
	err = attach(mr, attr, flags);
	if (err) {
		xfi_warn(MR, "cannot register %zu bytes: %s\n", mr->desc.length,
			 xcomm_strerror(err));
		free(mr);
		return xfi_error(err);
	}
	mr->fid.key = attr->access & REMOTE_ACCESS ? mr->region.key : FI_KEY_NOTAVAIL;
	domain->users++;
	*fid = &mr->fid;
	return 0;
}

static int regv(struct fid *domain, const struct iovec *iov, size_t count, uint64_t access,
		uint64_t offset, uint64_t requested_key, uint64_t flags, struct fid_mr **fid,
		void *context)
{
	struct fi_mr_attr attr = {
		.mr_iov = iov,
		.iov_count = count,
		.access = access,
		.offset = offset,
		.context = context,
	};

	return flags & FI_MR_DMABUF ? -FI_EBADFLAGS : regattr(domain, &attr, flags, fid);
}

static int reg(struct fid *domain, const void *buf, size_t len, uint64_t access, uint64_t offset,
	       uint64_t requested_key, uint64_t flags, struct fid_mr **fid, void *context)
{
	return regv(domain, &(struct iovec){ (void *)buf, len }, 1, access, offset, requested_key,
		    flags, fid, context);
}

struct fi_ops_mr xfi_mr_ops = {
	.size = sizeof(xfi_mr_ops),
	.reg = reg,
	.regv = regv,
	.regattr = regattr,
};
