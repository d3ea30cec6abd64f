// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Puts, gets and atomics within one host, which their initiator's CPU does. Whatever stands in the
 * way, a bad key or a missing page alike, the rest of the operation goes to the target as frames.
 * So only the target ever reports a failure.
 */
#include "mem/remote.h"
#include "proto/ops/ops.h"

/* Before the engine does other work. */
#define BYTES_PER_TURN SZ_1M
/* A word's owner can keep changing it, and then its own engine can keep trying. */
#define ATOMIC_ATTEMPTS 64

/* A reference, or NULL. */
static struct xcomm_region *local_region_get(struct xcomm_ep *ep, u64 key, u64 end, u32 right)
{
	struct xcomm_region *region = xcomm_peer_region_get(ep, key);

	if (IS_ERR(region))
		return NULL;
	/* Only a program's memory: a slab object may not be copied to or from another's. */
	if (region->access & right && end <= region->memory.length &&
	    (region->memory.pinned_in || region->memory.on_demand))
		return region;
	xcomm_region_put(region);
	return NULL;
}

/* Returns the bytes that it has copied, or -ESHUTDOWN. */
static ssize_t local_copy_run(struct xcomm_op *op, const struct xcomm_remote_run *run, bool get)
{
	struct xcomm_shm_end *peer = xcomm_peer_end(op->rma.ep);
	ssize_t copied = -ESHUTDOWN;

	spin_lock(&peer->lock);
	if (peer->ctx)
		copied = xcomm_remote_run_copy(run, &op->buf, op->offset, get);
	spin_unlock(&peer->lock);
	return copied;
}

/* Returns zero if it can copy nothing. */
static size_t local_copy_piece(struct xcomm_op *op, struct xcomm_region *region, bool get)
{
	struct xcomm_remote_run run;
	ssize_t copied;

	if (!xcomm_remote_run_get(&run, &region->memory, &region->ctx->mm_ctx, op->rma.range.offset,
				  op->rma.range.length, !get))
		return 0;
	copied = local_copy_run(op, &run, get);
	if (!copied && !xcomm_buf_fault_in(&op->buf, op->offset, get))
		copied = local_copy_run(op, &run, get);
	xcomm_remote_run_put(&run);
	return max_t(ssize_t, copied, 0);
}

static int local_copy(struct xcomm_op *op, struct xcomm_region *region, bool get)
{
	struct xcomm_ep *ep = op->rma.ep;

	while (op->offset < op->buf.length) {
		size_t copied;

		if (ep->rma.copied >= BYTES_PER_TURN) {
			xcomm_poller_activate(&ep->rma.resume);
			return -EBUSY;
		}
		xcomm_rma_next_range(op);
		copied = local_copy_piece(op, region, get);
		if (!copied)
			return -EOPNOTSUPP;
		xcomm_rma_advance(op, copied);
		ep->rma.copied += copied;
	}
	return 0;
}

int xcomm_rma_local_transfer(struct xcomm_op *op)
{
	bool get = xcomm_op_result(op)->kind == XCOMM_KIND_GET;
	struct xcomm_ep *ep = op->rma.ep;
	size_t start = op->offset;
	struct xcomm_region *region;
	int err;

	region = local_region_get(ep, op->rma.key, op->rma.end,
				  get ? XCOMM_ACCESS_REMOTE_READ : XCOMM_ACCESS_REMOTE_WRITE);
	if (!region)
		return -EOPNOTSUPP;
	err = local_copy(op, region, get);
	/* No answer will follow, so this makes a put visible before its completion. */
	smp_mb();
	xcomm_region_put(region);

	xcomm_count(ep, XCOMM_BYTES_ONE_SIDED, op->offset - start);
	xcomm_count(ep, get ? XCOMM_BYTES_RECEIVED : XCOMM_BYTES_SENT, op->offset - start);
	if (!get)
		xcomm_count(ep, XCOMM_BYTES_SENT_ZERO_COPY, op->offset - start);
	return err;
}

static bool local_update(struct xcomm_op *op, const struct xcomm_remote_run *run)
{
	struct xcomm_shm_end *peer = xcomm_peer_end(op->rma.ep);
	struct xcomm_atomic_args args = op->rma.atomic;
	bool done = false;

	args.offset = run->offset;
	if (!IS_ALIGNED(args.offset, args.size))
		return false;
	spin_lock(&peer->lock);
	for (unsigned int i = 0; i < ATOMIC_ATTEMPTS && peer->ctx && !done; i++)
		done = xcomm_atomic_try_update(run->pages[0], &args, &xcomm_op_result(op)->imm);
	spin_unlock(&peer->lock);
	return done;
}

int xcomm_rma_local_atomic(struct xcomm_op *op)
{
	const struct xcomm_atomic_args *args = &op->rma.atomic;
	struct xcomm_remote_run run;
	struct xcomm_region *region;
	bool done = false;
	u64 end;

	if (check_add_overflow(args->offset, (u64)args->size, &end))
		return -EOPNOTSUPP;
	region = local_region_get(op->rma.ep, args->key, end, XCOMM_ACCESS_REMOTE_ATOMIC);
	if (!region)
		return -EOPNOTSUPP;
	if (xcomm_remote_run_get(&run, &region->memory, &region->ctx->mm_ctx, args->offset,
				 args->size, true)) {
		done = local_update(op, &run);
		xcomm_remote_run_put(&run);
	}
	xcomm_region_put(region);
	return done ? 0 : -EOPNOTSUPP;
}
