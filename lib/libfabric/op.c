// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting operations. */
#include "op.h"

static struct xfi_side *side_for(struct xfi_ep *ep, uint64_t kind)
{
	return kind & (FI_RECV | FI_REMOTE_WRITE) ? &ep->rx : &ep->tx;
}

struct xfi_op *xfi_op_new(struct xfi_ep *ep, uint64_t kind, uint64_t flags)
{
	struct xfi_op *op = ep->domain->spare_op ?: malloc(sizeof(*op));

	if (!op)
		return NULL;
	ep->domain->spare_op = NULL;
	*op = (struct xfi_op){ .cq = side_for(ep, kind)->cq,
			       .flags = flags,
			       .source = FI_ADDR_NOTAVAIL,
			       .entry.flags = kind };
	TAILQ_INSERT_TAIL(&ep->running, op, link);
	return op;
}

void xfi_op_unlist(struct xfi_ep *ep, struct xfi_op *op)
{
	if (op->namesakes.next)
		xfi_cancel_forget(ep, op);
	if (op->held)
		xfi_multi_unhold(ep, op);
	if (op->hmem)
		free(op->hmem);
	TAILQ_REMOVE(&ep->running, op, link);
}

void xfi_op_recycle(struct xfi_domain *domain, struct xfi_op *op)
{
	if (domain->spare_op)
		free(op);
	else
		domain->spare_op = op;
}

void xfi_op_free(struct xfi_ep *ep, struct xfi_op *op)
{
	xfi_op_unlist(ep, op);
	xfi_op_recycle(ep->domain, op);
}

void xfi_ops_free(struct xfi_ops *ops)
{
	struct xfi_op *op;

	while ((op = TAILQ_FIRST(ops))) {
		TAILQ_REMOVE(ops, op, link);
		free(op);
	}
}

/* A read or an atomic is always complete at the target, and takes its operands at once. */
static uint32_t xcomm_flags_for(const struct xfi_ep *ep, uint64_t kind, uint64_t flags)
{
	uint32_t result = flags & FI_MORE ? XCOMM_MORE : 0;

	if (!(kind & (FI_SEND | FI_WRITE)) || (kind & FI_ATOMIC))
		return result;
	if (flags & FI_INJECT)
		result |= XCOMM_INJECT;
	if ((flags & FI_MATCH_COMPLETE) && (kind & FI_SEND))
		result |= XCOMM_SYNC;
	if (flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE))
		result |= XCOMM_ACK;
	/* Programs take a write that has been counted, or fenced, to be visible. */
	if ((kind & FI_WRITE) && ((ep->counted & FI_WRITE) || (ep->caps & FI_FENCE)))
		result |= XCOMM_ACK;
	if ((flags & FI_REMOTE_CQ_DATA) && (kind & FI_SEND))
		result |= XCOMM_HAS_IMM;
	return result;
}

/* Its kind is all that a failure would have to tell. */
static bool is_quiet(const struct xfi_call *call)
{
	return !(call->flags & FI_COMPLETION) && !call->context &&
	       (call->kind & (FI_SEND | FI_WRITE));
}

/* A directed receive connects too, or it would wait for ever on a source that died silent. */
static int aim(struct xfi_ep *ep, struct xfi_call *call)
{
	struct xfi_link link;
	int err;

	if ((call->kind & FI_RECV) &&
	    (call->addr == FI_ADDR_UNSPEC || !(ep->caps & FI_DIRECTED_RECV))) {
		call->peer = XCOMM_ANY_SOURCE;
		return 0;
	}
	err = xfi_link_to(ep, call->addr, &link);
	if (err)
		return err;
	call->peer = link.handle;
	/* A program can do little with a failure that has no context, and Open MPI crashes. */
	return is_quiet(call) ? xfi_error(link.status) : 0;
}

/* The program calls again once it has read on, and so nothing need be held back here. */
static int check_fence(struct xfi_ep *ep, const struct xfi_call *call)
{
	struct xfi_op *op;

	if (!(call->flags & FI_FENCE))
		return 0;
	if (!(ep->caps & FI_FENCE))
		return -FI_EBADFLAGS;
	TAILQ_FOREACH_REVERSE(op, &ep->running, xfi_ops, link)
	if (op->peer == call->peer && !(op->entry.flags & FI_RECV))
		return -FI_EAGAIN;
	return 0;
}

static int track(struct xfi_ep *ep, struct xfi_call *call)
{
	struct xfi_op *op;

	if (is_quiet(call) && !(ep->caps & FI_FENCE) && !call->hmem) {
		call->user_data = xfi_quiet(call->kind);
		call->xcomm_flags |= call->kind & ep->counted ? 0 : XCOMM_QUIET;
		return 0;
	}

	op = xfi_op_new(ep, call->kind, call->flags | (is_quiet(call) ? XFI_QUIET : 0));
	if (!op)
		return -FI_ENOMEM;
	op->peer = call->peer;
	op->entry.op_context = call->context;
	op->length = call->length;
	op->result = call->result;
	op->hmem = call->hmem;
	call->xcomm_flags |= call->hmem ? call->hmem->flags : 0;
	call->user_data = (uintptr_t)op;
	return 0;
}

static int begin(struct xfi_ep *ep, struct xfi_call *call)
{
	const struct xfi_side *side = side_for(ep, call->kind);
	int err;

	if (!ep->enabled)
		return -FI_EOPBADSTATE;
	if (!side->cq)
		return -FI_ENOCQ;
	if (!side->selective && !(call->flags & XFI_SILENT))
		call->flags |= FI_COMPLETION;
	atomic_store_explicit(&side->cq->just_polled, false, memory_order_relaxed);
	call->xcomm_flags = xcomm_flags_for(ep, call->kind, call->flags);

	xfi_lock(ep->domain, &ep->domain->lock);
	err = aim(ep, call) ?: check_fence(ep, call) ?: track(ep, call);
	if (err)
		xfi_unlock(ep->domain, &ep->domain->lock);
	return err;
}

int xfi_begin(struct xfi_ep *ep, struct xfi_call *call)
{
	int err = begin(ep, call);

	if (err)
		free(call->hmem);
	return err;
}

/* @status is what libxcomm returned. Its -EAGAIN is libfabric's. */
ssize_t xfi_end(struct xfi_ep *ep, struct xfi_call *call, int status)
{
	if (status && !(call->user_data & 1))
		xfi_op_free(ep, (struct xfi_op *)(uintptr_t)call->user_data);
	xfi_unlock(ep->domain, &ep->domain->lock);
	return xfi_error(status);
}
