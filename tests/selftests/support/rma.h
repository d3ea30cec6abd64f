/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Regions, and operations on a peer's, in the manner of op.h. */
#ifndef SUPPORT_RMA_H
#define SUPPORT_RMA_H

#include "op.h"

#define REGION_ATTR(...) \
	(&(struct xcomm_region_attr){ .size = sizeof(struct xcomm_region_attr), __VA_ARGS__ })

struct xcomm_region register_memory(struct side *side, void *buf, size_t size, uint32_t access);
/* With every right, on a blank_buffer(). */
struct xcomm_region blank_region(struct side *side, size_t size);
struct xcomm_region pattern_region(struct side *side, size_t size, uint64_t seed);
/* Its guards too. */
bool region_is_blank(const struct xcomm_region *region);

#define post_put(side, ...) start_put(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_get(side, ...) start_get(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
/* By default an addition, to a word of 8 bytes. */
#define post_atomic(side, ...) start_atomic(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_flush(side, ...) start_flush(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_fence(side, ...) start_fence(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_flush_all(side) start_flush_all(plain_op(side))
#define post_fence_all(side) start_fence_all(plain_op(side))
#define post_region_close(side, region) start_region_close(plain_op(side), region)

/* With XCOMM_NOTIFY, the notice has the tag, and the seed as its immediate data. */
struct op *start_put(struct op *op);
struct op *start_get(struct op *op);
struct op *start_atomic(struct op *op);
struct op *start_flush(struct op *op);
struct op *start_fence(struct op *op);
struct op *start_flush_all(struct op *op);
struct op *start_fence_all(struct op *op);
struct op *start_region_close(struct op *op, struct xcomm_region *region);

/* Puts new bytes at the start of a region, and gets them back. */
bool access_works(struct side *from, const struct xcomm_region *region, size_t size);

#endif
