// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * FI_MULTI_RECV. The kernel has one receive for the rest of the buffer, which is posted again
 * after each message. Later untagged receives are held here meanwhile, lest they overtake it.
 * One that names a source holds none up, since the others' messages would never end it.
 */
#include "op.h"

struct xfi_held {
	TAILQ_ENTRY(xfi_held) link;
	struct xfi_op *op;
	size_t count;
	struct iovec iov[];
};

static int post(struct xfi_ep *ep, struct xfi_op *op, const struct iovec *iov, size_t count,
		uint32_t flags)
{
	int err;

	flags |= XFI_UNTAGGED | (op->hmem ? op->hmem->flags : 0);
	if (count == 1)
		err = xcomm_tag_recv(ep->worker, op->peer, iov->iov_base, iov->iov_len, 0, 0,
				     (uintptr_t)op, flags);
	else
		err = xcomm_tag_recvv(ep->worker, op->peer, iov, count, 0, 0, (uintptr_t)op, flags);
	if (!err && (op->flags & FI_MULTI_RECV) && op->peer == XCOMM_ANY_SOURCE)
		ep->multi = op;
	return err;
}

int xfi_multi_post(struct xfi_ep *ep, struct xfi_op *op, const struct iovec *iov, size_t count,
		   uint32_t flags)
{
	if (op->flags & FI_MULTI_RECV) {
		if (count != 1)
			return -EINVAL;
		op->entry.buf = iov->iov_base;
	}
	if (!ep->multi && TAILQ_EMPTY(&ep->held))
		return post(ep, op, iov, count, flags);

	op->held = malloc(sizeof(*op->held) + count * sizeof(*iov));
	if (!op->held)
		return -ENOMEM;
	*op->held = (struct xfi_held){ .op = op, .count = count };
	for (size_t i = 0; i < count; i++)
		op->held->iov[i] = iov[i];
	TAILQ_INSERT_TAIL(&ep->held, op->held, link);
	return 0;
}

void xfi_multi_unhold(struct xfi_ep *ep, struct xfi_op *op)
{
	TAILQ_REMOVE(&ep->held, op->held, link);
	free(op->held);
	op->held = NULL;
}

void xfi_multi_resume(struct xfi_ep *ep)
{
	while (!ep->multi && !TAILQ_EMPTY(&ep->held)) {
		struct xfi_held *held = TAILQ_FIRST(&ep->held);
		int err = post(ep, held->op, held->iov, held->count, 0);

		if (err == -EAGAIN)
			return;
		if (err)
			xfi_op_complete(ep, held->op, err);
		else
			xfi_multi_unhold(ep, held->op);
	}
}

/* Whatever fails, the buffer is given back with this message. */
struct xfi_op *xfi_multi_advance(struct xfi_ep *ep, struct xfi_op *op, int status)
{
	struct iovec rest = { (char *)op->entry.buf + op->entry.len, op->length - op->entry.len };
	struct xfi_op *message = NULL;

	if (ep->multi == op)
		ep->multi = NULL;
	if (!status && !(op->flags & XFI_CANCELLED) && rest.iov_len &&
	    rest.iov_len >= ep->min_multi_recv)
		message = xfi_op_new(ep, op->entry.flags, op->flags & ~FI_MULTI_RECV);
	if (!message)
		return op;
	if (post(ep, op, &rest, 1, 0)) {
		xfi_op_free(ep, message);
		return op;
	}

	message->entry = op->entry;
	message->source = op->source;
	op->entry = (struct fi_cq_err_entry){
		.op_context = op->entry.op_context,
		.flags = FI_MSG | FI_RECV,
		.buf = rest.iov_base,
	};
	op->length = rest.iov_len;
	return message;
}
