// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rma.h"

struct xcomm_region register_memory(struct side *side, void *buf, size_t size, uint32_t access)
{
	struct xcomm_region_attr *attr = REGION_ATTR(.addr = buf, .length = size, .access = access);
	struct xcomm_region region;

	CHECK_EQ(0, xcomm_region_create(side->context, attr, &region));
	return region;
}

struct xcomm_region blank_region(struct side *side, size_t size)
{
	return register_memory(side, blank_buffer(size), size, XCOMM_ACCESS_ALL);
}

struct xcomm_region pattern_region(struct side *side, size_t size, uint64_t seed)
{
	struct xcomm_region region = blank_region(side, size);

	fill_pattern(region.addr, size, seed);
	return region;
}

bool region_is_blank(const struct xcomm_region *region)
{
	return is_blank(region->addr - GUARD_SIZE, region->length + 2 * GUARD_SIZE);
}

struct op *start_put(struct op *op)
{
	struct xcomm_worker *worker = op->side->worker;
	const struct op_args *args = &op->args;
	const void *source = source_of(op);

	if (args->flags & XCOMM_NOTIFY)
		return accepted(op, xcomm_put_notify(worker, ep_of(op), source, args->size,
						     args->key, args->offset, args->tag, args->seed,
						     op_id(op), args->flags & ~XCOMM_NOTIFY));
	return accepted(op, xcomm_put(worker, ep_of(op), source, args->size, args->key,
				      args->offset, op_id(op), args->flags));
}

struct op *start_get(struct op *op)
{
	const struct op_args *args = &op->args;

	return accepted(op, xcomm_get(op->side->worker, ep_of(op), sink_of(op), args->size,
				      args->key, args->offset, op_id(op), args->flags));
}

struct op *start_atomic(struct op *op)
{
	const struct op_args *args = &op->args;

	return accepted(op, xcomm_atomic(op->side->worker, ep_of(op), args->atomic, args->size ?: 8,
					 args->operand, args->expected, args->key, args->offset,
					 op_id(op), args->flags));
}

struct op *start_flush(struct op *op)
{
	return accepted(op, xcomm_flush(op->side->worker, ep_of(op), op_id(op), op->args.flags));
}

struct op *start_fence(struct op *op)
{
	return accepted(op, xcomm_fence(op->side->worker, ep_of(op), op_id(op), op->args.flags));
}

struct op *start_flush_all(struct op *op)
{
	return accepted(op, xcomm_flush(op->side->worker, XCOMM_ALL_ENDPOINTS, op_id(op), 0));
}

struct op *start_fence_all(struct op *op)
{
	return accepted(op, xcomm_fence(op->side->worker, XCOMM_ALL_ENDPOINTS, op_id(op), 0));
}

struct op *start_region_close(struct op *op, struct xcomm_region *region)
{
	return accepted(op, xcomm_region_close(op->side->worker, region, op_id(op), 0));
}

bool access_works(struct side *from, const struct xcomm_region *region, size_t size)
{
	struct op *put = post_put(from, .key = region->key, .size = size, .flags = XCOMM_ACK);

	if (finish(put) || put->result.kind != XCOMM_KIND_PUT)
		return complain(put, "the put failed");
	if (region->addr && !has_pattern(region->addr, size, put->args.seed))
		return complain(put, "the region does not hold what was put");
	return received(post_get(from, .key = region->key, .size = size), put->args.seed);
}
