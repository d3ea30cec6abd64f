// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A chunk's memory and pins. */
#include <linux/slab.h>

#include "core/stats.h"
#include "proto/rndv.h"

struct xcomm_chunk *xcomm_chunk_alloc(struct xcomm_lane *lane, struct xcomm_op *op, bool is_pull)
{
	struct xcomm_chunk *chunk = kmalloc(sizeof(*chunk), GFP_KERNEL_ACCOUNT);
	struct xcomm_ep *ep = lane->ep;

	if (!chunk)
		return NULL;

	memset(chunk, 0, offsetof(struct xcomm_chunk, io));
	chunk->ep = ep;
	chunk->lane = lane;
	chunk->op = op;
	chunk->is_pull = is_pull;
	chunk->io.done = is_pull ? xcomm_pull_io_done : xcomm_serve_io_done;
	list_add_tail(&chunk->link, is_pull ? &ep->pulling : &ep->serving);
	ep->nr_pulls += is_pull;
	if (op)
		op->nr_chunks++;
	return chunk;
}

void xcomm_chunk_free(struct xcomm_chunk *chunk)
{
	xcomm_chunk_unpin(chunk);
	list_del(&chunk->link);
	chunk->ep->nr_pulls -= chunk->is_pull;
	if (chunk->op)
		chunk->op->nr_chunks--;
	kfree(chunk);
}

static void count_pins(const struct xcomm_pages *pages, int sign)
{
	if (pages->pinned_in)
		xcomm_gauge_add(XCOMM_PINNED_BYTES, sign * (s64)pages->nr * (s64)PAGE_SIZE);
}

int xcomm_chunk_pin(struct xcomm_chunk *chunk, enum xcomm_pin_flags flags)
{
	int err;

	if (chunk->ep->nr_pinned == XCOMM_MAX_IOS)
		return -EOPNOTSUPP;

	err = xcomm_buf_pin(&chunk->op->buf, chunk->offset + chunk->moved,
			    chunk->length - chunk->moved, &chunk->lane->conn->reach, flags,
			    &chunk->io.pages);
	if (err)
		return err;

	count_pins(&chunk->io.pages, 1);
	chunk->io.transport_data = NULL;
	chunk->pinned = true;
	chunk->ep->nr_pinned++;
	return 0;
}

void xcomm_chunk_unpin(struct xcomm_chunk *chunk)
{
	if (!chunk->pinned)
		return;

	count_pins(&chunk->io.pages, -1);
	xcomm_pages_unpin(&chunk->io.pages);
	chunk->pinned = false;
	chunk->ep->nr_pinned--;
}
