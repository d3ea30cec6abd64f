// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions, and the memory domains that reach them. */
#include <linux/completion.h>

#include "api/api.h"
#include "mem/dmabuf.h"

/* What one domain can do, with any dma-buf or with one. */
struct query {
	struct xcomm_dmabuf *dmabuf; /* or NULL */
	bool is_attached; /* to any adapter */
	int err; /* the first that says nothing about the buffer */
	struct xcomm_memory_domain domain;
};

static void region_attach_device(const char *name, const struct xcomm_dma_dev *dma_dev, void *arg)
{
	struct query *query = arg;
	bool peer_to_peer;
	int err = dma_dev ? xcomm_dmabuf_attach(query->dmabuf, dma_dev, &peer_to_peer) :
			    -EMEDIUMTYPE;

	query->is_attached |= !err;
	if (err != -EMEDIUMTYPE)
		query->err = err;
}

/* A context without rdma may still need an adapter, to copy what the CPU cannot reach. */
static void region_attach_adapters(struct xcomm_context *ctx, struct query *query)
{
	const struct xcomm_transport *rdma = xcomm_transport_get(XCOMM_TRANSPORT_RDMA);
	bool uses_rdma = memchr(ctx->attr.transports, XCOMM_TRANSPORT_RDMA, XCOMM_MAX_TRANSPORTS);
	unsigned int nth = 0;

	if (!uses_rdma && !xcomm_dmabuf_may_be_device_memory(query->dmabuf))
		return;
	while (!query->err && rdma->visit_device(&ctx->domain, nth, region_attach_device, query))
		nth++;
	query->is_attached &= uses_rdma;
}

/* Gives -EMEDIUMTYPE unless the CPU, or an adapter in its place, can copy the buffer. */
static int region_prepare_copies(struct xcomm_dmabuf *dmabuf)
{
	int err = xcomm_dmabuf_map(dmabuf);

	return err == -EMEDIUMTYPE && xcomm_dmabuf_has_copier(dmabuf) ? 0 : err;
}

static void region_query_device(const char *name, const struct xcomm_dma_dev *dma_dev, void *arg)
{
	struct query *query = arg;
	struct xcomm_memory_domain *domain = &query->domain;
	bool peer_to_peer = dma_dev && IS_ENABLED(CONFIG_PCI_P2PDMA);
	int err = query->dmabuf ? -EMEDIUMTYPE : 0;

	if (err && dma_dev)
		err = xcomm_dmabuf_attach(query->dmabuf, dma_dev, &peer_to_peer);
	if (err == -EMEDIUMTYPE)
		err = region_prepare_copies(query->dmabuf);
	if (err != -EMEDIUMTYPE)
		query->err = query->err ?: err;
	strscpy(domain->device, name, sizeof(domain->device));
	domain->memory_types = BIT(XCOMM_MEMORY_HOST) | (err ? 0 : BIT(XCOMM_MEMORY_DMABUF));
	domain->flags |= (dma_dev ? XCOMM_DOMAIN_DMA : 0) |
			 (peer_to_peer ? XCOMM_DOMAIN_PEER_TO_PEER : 0);
}

static void region_skip_device(const char *name, const struct xcomm_dma_dev *dma_dev, void *arg)
{
}

/* A transport without devices is one domain. */
static bool region_visit(struct xcomm_context *ctx, const struct xcomm_transport *transport,
			 unsigned int nth, xcomm_device_visitor *visitor, struct query *query)
{
	if (transport->visit_device)
		return transport->visit_device(&ctx->domain, nth, visitor, query);
	if (!nth)
		visitor("", NULL, query);
	return !nth;
}

/* False past the last domain. */
static bool region_query_domain(struct xcomm_context *ctx, unsigned int index, struct query *query)
{
	for (unsigned int i = 0; i < XCOMM_MAX_TRANSPORTS && ctx->attr.transports[i]; i++) {
		const struct xcomm_transport *transport =
			xcomm_transport_get(ctx->attr.transports[i]);

		query->domain = (struct xcomm_memory_domain){
			.transport = transport->id,
			.flags = transport->grant || transport->within_host ?
					 XCOMM_DOMAIN_ONE_SIDED :
					 0,
		};
		for (unsigned int nth = 0;
		     region_visit(ctx, transport, nth,
				  index ? region_skip_device : region_query_device, query);
		     nth++)
			if (!index--)
				return true;
	}
	return false;
}

int xcomm_memory_domain(struct xcomm_context *ctx, unsigned int index, struct dma_buf *dmabuf,
			struct xcomm_memory_domain *domain)
{
	bool unlimited = !ctx->mm_ctx.mm || ctx->mm_ctx.pin_limit >= RLIM_INFINITY >> PAGE_SHIFT;
	struct query query = { dmabuf ? xcomm_dmabuf_get(dmabuf, false) : NULL };
	bool found;

	if (IS_ERR(query.dmabuf))
		return PTR_ERR(query.dmabuf);
	if (query.dmabuf && xcomm_dmabuf_may_be_device_memory(query.dmabuf))
		region_attach_adapters(ctx, &query);
	found = !query.err && region_query_domain(ctx, index, &query);
	if (query.dmabuf)
		xcomm_dmabuf_put(query.dmabuf);
	if (query.err)
		return query.err;
	if (!found)
		return -ENOENT;
	*domain = query.domain;
	domain->max_locked = unlimited ? U64_MAX : (u64)ctx->mm_ctx.pin_limit << PAGE_SHIFT;
	domain->access = XCOMM_ACCESS_ALL;
	domain->max_region_size = XCOMM_MAX_MEMORY;
	domain->max_regions = ctx->max_regions;
	return 0;
}
EXPORT_SYMBOL_XCOMM(xcomm_memory_domain);

/* @err is from holding its memory. */
static int region_publish(struct xcomm_region *region, int err, xcomm_handle *handle, u64 *key)
{
	if (!err)
		return xcomm_region_publish(region, handle, key);
	xcomm_region_discard(region);
	return err;
}

int xcomm_region_create(struct xcomm_context *ctx, const struct iov_iter *iter, u32 access,
			xcomm_handle *handle, u64 *key)
{
	struct xcomm_region *region = xcomm_region_alloc(ctx, access);
	int err;

	if (IS_ERR(region))
		return PTR_ERR(region);
	err = xcomm_memory_hold(&region->memory, &ctx->mm_ctx, iter, xcomm_access_writes(access));
	return region_publish(region, err, handle, key);
}
EXPORT_SYMBOL_XCOMM(xcomm_region_create);

int xcomm_region_create_on_demand(struct xcomm_context *ctx, void __user *start, size_t length,
				  u32 access, xcomm_handle *handle, u64 *key)
{
	struct xcomm_region *region = xcomm_region_alloc(ctx, access);
	int err;

	if (IS_ERR(region))
		return PTR_ERR(region);
	err = xcomm_memory_use_on_demand(&region->memory, &ctx->mm_ctx, start, length,
					 xcomm_access_writes(access));
	return region_publish(region, err, handle, key);
}
EXPORT_SYMBOL_XCOMM(xcomm_region_create_on_demand);

/* Now, so that no engine waits for an exporter's set-up. -EMEDIUMTYPE if nothing reaches it. */
static int region_attach_everywhere(struct xcomm_context *ctx, struct xcomm_dmabuf *dmabuf)
{
	struct query query = { .dmabuf = dmabuf };
	int err;

	region_attach_adapters(ctx, &query);
	err = query.err ?: region_prepare_copies(dmabuf);
	return query.is_attached && err == -EMEDIUMTYPE ? 0 : err;
}

static int region_hold_dmabuf(struct xcomm_region *region, struct dma_buf *buf,
			      const struct xcomm_range *range)
{
	struct xcomm_dmabuf *dmabuf;
	int err;

	if (range->offset > buf->size || range->length > buf->size - range->offset)
		return -ERANGE;
	dmabuf = xcomm_dmabuf_get(buf, xcomm_access_writes(region->access));
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	err = region_attach_everywhere(region->ctx, dmabuf) ?:
		      xcomm_memory_hold_dmabuf(&region->memory, dmabuf, range->offset,
					       range->length);
	if (err)
		xcomm_dmabuf_put(dmabuf);
	return err;
}

int xcomm_region_create_dmabuf(struct xcomm_context *ctx, struct dma_buf *dmabuf,
			       const struct xcomm_range *range, u32 access, xcomm_handle *handle,
			       u64 *key)
{
	struct xcomm_region *region = xcomm_region_alloc(ctx, access);

	return PTR_ERR_OR_ZERO(region) ?:
		       region_publish(region, region_hold_dmabuf(region, dmabuf, range), handle,
				      key);
}
EXPORT_SYMBOL_XCOMM(xcomm_region_create_dmabuf);

int xcomm_region_close(struct xcomm_worker *worker, xcomm_handle region, struct xcomm_req *req)
{
	int err = xcomm_req_begin(worker, req, XCOMM_KIND_REGION_CLOSED, XCOMM_COMMON_FLAGS, NULL);

	if (err)
		return err;
	err = xcomm_op_start_closing(xcomm_req_op(req), region);
	if (!err)
		xcomm_op_accept(xcomm_req_op(req));
	return xcomm_req_end(req, err);
}
EXPORT_SYMBOL_XCOMM(xcomm_region_close);

struct sleeper {
	struct xcomm_region_waiter waiter;
	struct completion gone;
};

static void region_wake_sleeper(struct xcomm_region_waiter *waiter)
{
	complete(&container_of(waiter, struct sleeper, waiter)->gone);
}

int xcomm_region_destroy(struct xcomm_context *ctx, xcomm_handle region)
{
	unsigned int state = xcomm_context_is_user(ctx) ? TASK_KILLABLE : TASK_UNINTERRUPTIBLE;
	struct sleeper sleeper = { { .wake = region_wake_sleeper },
				   COMPLETION_INITIALIZER_ONSTACK(sleeper.gone) };
	int err = xcomm_region_retire(ctx, region, &sleeper.waiter);

	if (err)
		return err;
	/* It may rightly take as long as a receive stays posted, so it is no hung task. */
	err = wait_for_completion_state(&sleeper.gone, state | TASK_NOLOAD);
	xcomm_region_stop_waiting(ctx, &sleeper.waiter);
	return err ? -EINTR : 0;
}
EXPORT_SYMBOL_XCOMM(xcomm_region_destroy);

void xcomm_context_close_regions(struct xcomm_context *ctx)
{
	xcomm_regions_retire(ctx);
}
EXPORT_SYMBOL_XCOMM(xcomm_context_close_regions);
