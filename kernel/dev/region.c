// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-buf.h>

#include "dev/region.h"

static int region_ioctl_create_host(struct xcomm_context *ctx, struct xcomm_ioc_region *arg)
{
	struct iov_iter iter;

	if (arg->fd)
		return -EINVAL;
	/* The mappings are checked later. */
	if (arg->addr > ULONG_MAX || arg->length > SIZE_MAX)
		return -EFAULT;
	if (arg->flags & XCOMM_REGION_ON_DEMAND)
		return xcomm_region_create_on_demand(ctx, u64_to_user_ptr(arg->addr), arg->length,
						     arg->access, &arg->out_handle, &arg->out_key);
	iov_iter_ubuf(&iter, ITER_DEST, u64_to_user_ptr(arg->addr), arg->length);
	return xcomm_region_create(ctx, &iter, arg->access, &arg->out_handle, &arg->out_key);
}

static int region_ioctl_create_dmabuf(struct xcomm_context *ctx, struct xcomm_ioc_region *arg)
{
	struct xcomm_range range = { arg->addr, arg->length };
	struct dma_buf *dmabuf = dma_buf_get(arg->fd);
	int err;

	if (IS_ERR(dmabuf))
		return -EBADFD;
	err = xcomm_region_create_dmabuf(ctx, dmabuf, &range, arg->access, &arg->out_handle,
					 &arg->out_key);
	dma_buf_put(dmabuf);
	return err;
}

int xcomm_region_ioctl(struct xcomm_context *ctx, struct xcomm_call *call)
{
	struct xcomm_ioc_region *arg = &call->arg.region;
	int err;

	if (arg->type > XCOMM_MEMORY_DMABUF || arg->flags & ~XCOMM_REGION_ON_DEMAND)
		return -EOPNOTSUPP;
	if (arg->__reserved || (arg->flags && arg->type != XCOMM_MEMORY_HOST))
		return -EINVAL;
	err = arg->type == XCOMM_MEMORY_HOST ? region_ioctl_create_host(ctx, arg) :
					       region_ioctl_create_dmabuf(ctx, arg);
	if (err)
		return err;
	err = xcomm_call_reply(call, sizeof(*arg));
	if (err)
		xcomm_region_destroy(ctx, arg->out_handle);
	return err;
}

int xcomm_domain_ioctl(struct xcomm_context *ctx, struct xcomm_call *call)
{
	struct xcomm_ioc_domain *arg = &call->arg.domain;
	struct xcomm_memory_domain domain;
	struct dma_buf *dmabuf;
	int err;

	if (arg->flags & ~XCOMM_TRY_DMABUF)
		return -EOPNOTSUPP;
	if (arg->fd && !arg->flags)
		return -EINVAL;
	dmabuf = arg->flags ? dma_buf_get(arg->fd) : NULL;
	if (IS_ERR(dmabuf))
		return -EBADFD;
	err = xcomm_memory_domain(ctx, arg->index, dmabuf, &domain);
	if (dmabuf)
		dma_buf_put(dmabuf);
	if (err)
		return err;
	return xcomm_write_sized(arg->domain, &domain, sizeof(domain),
				 offsetofend(struct xcomm_memory_domain, device));
}
