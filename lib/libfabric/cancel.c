// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finding an operation by its context. Cancels are rare, so operations are indexed only
 * by a cancel, and each just once. The tree has the oldest operation of each context.
 */
#include <search.h>

#include "op.h"

static int compare(const void *a, const void *b)
{
	uintptr_t x = (uintptr_t)((const struct xfi_op *)a)->entry.op_context;
	uintptr_t y = (uintptr_t)((const struct xfi_op *)b)->entry.op_context;

	return (x > y) - (x < y);
}

static int add(struct xfi_ep *ep, struct xfi_op *op)
{
	struct xfi_op **oldest = tsearch(op, &ep->by_context, compare);

	if (!oldest)
		return -ENOMEM;
	op->namesakes = (struct xfi_namesakes){ &op->namesakes, &op->namesakes, true };
	if (*oldest != op)
		insque(&op->namesakes, (*oldest)->namesakes.previous);
	return 0;
}

static int add_new_ones(struct xfi_ep *ep)
{
	struct xfi_op *op, *first = NULL;
	int err = 0;

	TAILQ_FOREACH_REVERSE(op, &ep->running, xfi_ops, link)
	{
		if (op->namesakes.seen)
			break;
		first = op;
	}
	for (op = first; op && !err; op = TAILQ_NEXT(op, link))
		err = add(ep, op);
	return err;
}

void xfi_cancel_forget(struct xfi_ep *ep, struct xfi_op *op)
{
	struct xfi_op **oldest = tfind(op, &ep->by_context, compare);
	struct xfi_op *next = container_of(op->namesakes.next, struct xfi_op, namesakes);

	if (next == op)
		tdelete(op, &ep->by_context, compare);
	else if (*oldest == op)
		*oldest = next;
	remque(&op->namesakes);
	op->namesakes.next = NULL;
}

/* A further cancel then means another with the same context. */
static int cancel_oldest(struct xfi_ep *ep, void *context)
{
	struct xfi_op key = { .entry.op_context = context };
	struct xfi_op **oldest = tfind(&key, &ep->by_context, compare);
	struct xfi_op *op = oldest ? *oldest : NULL;
	int err;

	if (!op)
		return -FI_ENOENT;
	if (op->held) {
		xfi_op_complete(ep, op, -ECANCELED);
		return 0;
	}
	err = xcomm_cancel(ep->worker, (uintptr_t)op);
	if (err)
		return err;
	op->flags |= XFI_CANCELLED;
	xfi_cancel_forget(ep, op);
	return 0;
}

ssize_t xfi_cancel(struct fid *fid, void *context)
{
	struct xfi_ep *ep = container_of(fid, struct xfi_ep, fid.fid);
	int err;

	if (!context)
		return -FI_EINVAL;
	xfi_lock(ep->domain, &ep->domain->lock);
	err = add_new_ones(ep) ?: cancel_oldest(ep, context);
	xfi_unlock(ep->domain, &ep->domain->lock);
	return xfi_error(err);
}
