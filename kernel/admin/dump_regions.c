// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions, without their keys. */
#include "admin/commands.h"
#include "admin/walk.h"
#include "core/region.h"

static int region_dump_list_region(struct xcomm_walk *walk, struct xcomm_region *region)
{
	struct xcomm_record record;

	xcomm_record_begin_in_dump(&record, walk->skb, walk->cb);
	xcomm_put_owner(&record, &walk->reader, region->ctx);
	xcomm_put_u64(&record, XCOMM_A_ID, xcomm_region_number(region));
	xcomm_put_u64(&record, XCOMM_A_LENGTH, region->memory.length);
	xcomm_put_u32(&record, XCOMM_A_ACCESS, region->access);
	xcomm_put_u32(&record, XCOMM_A_MEMORY_TYPE,
		      region->memory.dmabuf ? XCOMM_MEMORY_DMABUF : XCOMM_MEMORY_HOST);
	xcomm_put_bool(&record, XCOMM_A_ON_DEMAND, region->memory.on_demand);
	xcomm_put_u32(&record, XCOMM_A_USERS, kref_read(&region->memory.ref) - 1);
	return xcomm_record_end(&record);
}

static int region_dump_list_regions(struct xcomm_walk *walk, struct xcomm_context *ctx)
{
	struct xcomm_region *region;
	unsigned long index;
	int err = 0;

	xa_lock(&ctx->regions);
	xa_for_each_start(&ctx->regions, index, region, walk->position) {
		walk->position = index;
		err = region_dump_list_region(walk, region);
		if (err)
			break;
	}
	xa_unlock(&ctx->regions);
	return err;
}

int xcomm_dump_regions(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct xcomm_walk *walk = xcomm_walk_resume(skb, cb);
	unsigned long resumed = walk->number;
	struct xcomm_context *ctx;

	for (; (ctx = xcomm_reader_next_context(&walk->reader, &walk->number)); walk->number++) {
		int err;

		if (walk->number != resumed)
			walk->position = 0;
		err = region_dump_list_regions(walk, ctx);
		xcomm_context_put(ctx);
		if (err)
			return xcomm_dump_result(skb, err);
	}
	return 0;
}
