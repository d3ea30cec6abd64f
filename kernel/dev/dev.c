// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The device, whose open file is a context. */
#include <linux/dma-buf.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "dev/ioctl.h"
#include "dev/dev.h"
#include "dev/worker_file.h"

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

static int region_ioctl(struct xcomm_context *ctx, struct xcomm_call *call)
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

static int domain_ioctl(struct xcomm_context *ctx, struct xcomm_call *call)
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

/*
 * Opening a node loads a module only if its minor is fixed. A module outside the tree can
 * have only one of those for local use, and dist/xcomm.tmpfiles repeats it.
 */
#define XCOMM_MINOR 247
MODULE_ALIAS_MISCDEV(XCOMM_MINOR);

struct context_file {
	struct xcomm_owner owner; /* fixed */
	struct xcomm_context *ctx; /* set once, with release order */
};

static struct xcomm_context *context_file_ctx(struct context_file *cf)
{
	/* Pairs with the exchange in context_ioctl_init(). */
	return smp_load_acquire(&cf->ctx);
}

static int context_ioctl_init(void *file, struct xcomm_call *call)
{
	struct xcomm_context *ctx = xcomm_context_create_user(&call->arg.context);
	struct context_file *cf = file;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	if (!cmpxchg(&cf->ctx, NULL, ctx))
		return 0;
	xcomm_context_destroy(ctx);
	return -EBUSY;
}

static int context_ioctl_worker(void *file, struct xcomm_call *call)
{
	struct xcomm_context *ctx = context_file_ctx(file);

	return ctx ? xcomm_worker_file_create(ctx, call) : -EINVAL;
}

static int context_ioctl_route(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_route *arg = &call->arg.route;
	struct xcomm_context *ctx = context_file_ctx(file);
	struct xcomm_device_port found;

	if (!ctx)
		return -EINVAL;
	return xcomm_route(ctx, &arg->addr, arg->flags, &found) ?:
		       xcomm_write_sized(arg->route, &found, sizeof(found),
					 offsetofend(struct xcomm_device_port, device));
}

static int context_ioctl_region(void *file, struct xcomm_call *call)
{
	struct xcomm_context *ctx = context_file_ctx(file);

	return ctx ? region_ioctl(ctx, call) : -EINVAL;
}

static int context_ioctl_domain(void *file, struct xcomm_call *call)
{
	struct xcomm_context *ctx = context_file_ctx(file);

	return ctx ? domain_ioctl(ctx, call) : -EINVAL;
}

static int context_ioctl_region_destroy(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_context *ctx = context_file_ctx(file);

	if (!ctx)
		return -EINVAL;
	return xcomm_check_bare_handle(arg) ?: xcomm_region_destroy(ctx, arg->handle);
}

static const struct xcomm_command commands[] = {
	XCOMM_COMMAND(CONTEXT_INIT, context, context.transports, context_ioctl_init),
	XCOMM_COMMAND(WORKER_CREATE, worker, worker.out_max_am_header, context_ioctl_worker),
	XCOMM_COMMAND(ROUTE, route, route.addr, context_ioctl_route),
	XCOMM_COMMAND(REGION_CREATE, region, region.out_key, context_ioctl_region),
	XCOMM_COMMAND(REGION_DESTROY, handle, handle.arg, context_ioctl_region_destroy),
	XCOMM_COMMAND(MEMORY_DOMAIN, domain, domain.domain, context_ioctl_domain),
};

static long context_file_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct context_file *cf = file->private_data;

	if (current->mm != cf->owner.mm)
		return -EPERM;
	return xcomm_dispatch(commands, ARRAY_SIZE(commands), cf, cmd, arg);
}

static int context_file_open(struct inode *inode, struct file *file)
{
	struct context_file *cf;

	if (!current->mm)
		return -EPERM;
	cf = kzalloc(sizeof(*cf), GFP_KERNEL_ACCOUNT);
	if (!cf)
		return -ENOMEM;

	xcomm_owner_init(&cf->owner);
	file->private_data = cf;
	return nonseekable_open(inode, file);
}

/* A child that holds the descriptor must not keep its dead parent's pages pinned. */
static int context_file_flush(struct file *file, fl_owner_t id)
{
	struct context_file *cf = file->private_data;
	struct xcomm_context *ctx = context_file_ctx(cf);

	if (ctx && xcomm_owner_is_leaving(&cf->owner))
		xcomm_context_close_regions(ctx);
	return 0;
}

static int context_file_release(struct inode *inode, struct file *file)
{
	struct context_file *cf = file->private_data;

	if (cf->ctx)
		xcomm_context_destroy(cf->ctx);
	xcomm_owner_destroy(&cf->owner);
	kfree(cf);
	return 0;
}

static const struct file_operations context_fops = {
	.owner = THIS_MODULE,
	.open = context_file_open,
	.flush = context_file_flush,
	.release = context_file_release,
	.unlocked_ioctl = context_file_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = XCOMM_MINOR,
	.name = "xcomm",
	.fops = &context_fops,
	.mode = 0660,
};

int xcomm_dev_init(void)
{
	int err = xcomm_worker_files_init();

	if (err)
		return err;
	err = misc_register(&device);
	if (err == -EBUSY)
		pr_err("xcomm: another driver has the misc minor %d\n", XCOMM_MINOR);
	if (err)
		xcomm_worker_files_exit();
	return err;
}

void xcomm_dev_exit(void)
{
	misc_deregister(&device);
	xcomm_worker_files_exit();
}
