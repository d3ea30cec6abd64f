// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions. Only peers need them: a local buffer can be any memory. */
#include "provider.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define LOCAL_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE)

/* Fixed at creation. */
struct xfi_mr {
	struct fid_mr fid;
	struct xfi_domain *domain;
	struct xcomm_region region; /* zero without remote access */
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

static int expose(struct xfi_mr *mr, const void *buf, size_t len, uint64_t access)
{
	struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.access = rights_for(access),
		.addr = (void *)buf,
		.length = len,
	};
	int err = xcomm_region_create(mr->domain->context, &attr, &mr->region);

	if (err)
		xfi_warn(MR, "cannot register %zu bytes: %s\n", len, xcomm_strerror(err));
	mr->fid.key = mr->region.key;
	return xfi_error(err);
}

static int reg(struct fid *domain, const void *buf, size_t len, uint64_t access, uint64_t offset,
	       uint64_t requested_key, uint64_t flags, struct fid_mr **fid, void *context)
{
	struct xfi_mr *mr;
	int err;

	if (flags)
		return -FI_EBADFLAGS;
	if (offset || (access & ~(LOCAL_ACCESS | REMOTE_ACCESS)))
		return -FI_EINVAL;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->fid.fid = (struct fid){ FI_CLASS_MR, context, &fid_ops };
	mr->fid.key = FI_KEY_NOTAVAIL;
	mr->domain = container_of(domain, struct xfi_domain, fid.fid);
	err = access & REMOTE_ACCESS ? expose(mr, buf, len, access) : 0;
	if (err) {
		free(mr);
		return err;
	}
	mr->domain->users++;
	*fid = &mr->fid;
	return 0;
}

static int regv(struct fid *domain, const struct iovec *iov, size_t count, uint64_t access,
		uint64_t offset, uint64_t requested_key, uint64_t flags, struct fid_mr **fid,
		void *context)
{
	if (count > 1)
		return -FI_EINVAL;
	return reg(domain, count ? iov->iov_base : NULL, count ? iov->iov_len : 0, access, offset,
		   requested_key, flags, fid, context);
}

/* Without FI_HMEM, libfabric has the attributes' interface ignored. */
static int regattr(struct fid *domain, const struct fi_mr_attr *attr, uint64_t flags,
		   struct fid_mr **fid)
{
	if (!attr || attr->auth_key_size)
		return -FI_EINVAL;
	return regv(domain, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
		    attr->requested_key, flags, fid, attr->context);
}

struct fi_ops_mr xfi_mr_ops = {
	.size = sizeof(xfi_mr_ops),
	.reg = reg,
	.regv = regv,
	.regattr = regattr,
};
