// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turning a worker's completions into the entries of completion queues. */
#include "op.h"

#define BATCH 32
/* Further notices wait in the kernel, like any message that comes before its receive. */
#define NR_NOTICES 16

static void describe_data(struct fi_cq_err_entry *entry, uint64_t imm)
{
	entry->flags |= FI_REMOTE_CQ_DATA;
	entry->data = imm;
}

static void describe_message(struct xfi_op *op, const struct xcomm_completion *done)
{
	op->entry.len = done->length;
	op->entry.tag = done->tag;
	if (done->flags & XCOMM_COMPLETION_HAS_IMM)
		describe_data(&op->entry, done->imm);
	if (done->status == -EMSGSIZE) {
		op->entry.len = op->length;
		op->entry.olen = done->length - op->length;
	}
}

/* libfabric gives the provider the context of a claim, to find the message again by. */
static int take_claim(struct xfi_ep *ep, struct xfi_op *op, xcomm_handle msg)
{
	if (op->flags & FI_DISCARD)
		return xcomm_msg_discard(ep->worker, msg, xfi_quiet(FI_TAGGED | FI_RECV),
					 XCOMM_QUIET);
	if (op->flags & FI_CLAIM)
		memcpy(op->entry.op_context, &msg, sizeof(msg));
	return 0;
}

/* A receive that is too short keeps the first bytes. */
static int deliver(const struct xfi_op *op, int status)
{
	if ((op->entry.flags & FI_RECV) && (!status || status == -EMSGSIZE))
		return xfi_hmem_deliver(op->hmem, op->entry.len) ?: status;
	if ((op->entry.flags & FI_READ) && !status)
		return xfi_hmem_deliver(op->hmem, op->length);
	return status;
}

/* Returns the operation's status. */
static int conclude(struct xfi_ep *ep, struct xfi_op *op, const struct xcomm_completion *done)
{
	if (op->entry.flags & FI_REMOTE_WRITE) {
		ep->nr_notices--;
		op->entry.len = done->tag;
		describe_data(&op->entry, done->imm);
	} else if (op->entry.flags & FI_RECV) {
		describe_message(op, done);
	}
	if ((ep->caps & FI_SOURCE) && (op->entry.flags & (FI_RECV | FI_REMOTE_WRITE)))
		op->source = xfi_link_source(ep, done);
	if (op->result && !done->status)
		memcpy(op->result, xfi_low_bytes(&done->imm, op->length), op->length);
	if (op->hmem)
		return deliver(op, done->status);
	if (done->status)
		return done->status;
	return done->kind == XCOMM_KIND_PROBE ? take_claim(ep, op, done->handle) : 0;
}

/* The program's own mistake, which libfabric says must leave an entry. */
static bool is_bad_access(int status)
{
	return status == -ENOKEY || status == -EKEYREVOKED || status == -ERANGE ||
	       status == -EACCES || status == -EDOM;
}

void xfi_op_complete(struct xfi_ep *ep, struct xfi_op *op, int status)
{
	if ((op->entry.flags & ep->counted) && !(op->flags & FI_PEEK))
		xfi_cntr_count(ep, op->entry.flags, status);
	/* The program must learn that its buffer is free. */
	op->entry.flags |= op->flags & FI_MULTI_RECV;
	if (!status && !(op->flags & (FI_COMPLETION | FI_MULTI_RECV))) {
		xfi_op_free(ep, op);
		return;
	}
	op->entry.err = -xfi_error(status);
	op->entry.prov_errno = -status;
	xfi_op_unlist(ep, op);
	xfi_cq_add(op->cq, op);
}

static void finish_quiet(struct xfi_ep *ep, uint64_t kind, int status)
{
	struct xfi_op *op;

	/* A peer that has closed wants no more, and might as well have left it unread. */
	if (!status || status == -ESHUTDOWN) {
		if (kind & ep->counted)
			xfi_cntr_count(ep, kind, status);
		return;
	}
	op = xfi_op_new(ep, kind, is_bad_access(status) ? 0 : XFI_NO_ENTRY);
	if (op)
		xfi_op_complete(ep, op, status);
	else
		xfi_warn(CQ, "no memory to report a failure: %s\n", xcomm_strerror(status));
}

static void finish(struct xfi_ep *ep, const struct xcomm_completion *done)
{
	struct xfi_op *op = (struct xfi_op *)(uintptr_t)done->user_data;
	int status;

	if (done->status && done->handle)
		xfi_link_check(ep, done);
	if (done->user_data & 1) {
		finish_quiet(ep, done->user_data >> 1, done->status);
		return;
	}
	if (op->flags & XFI_QUIET) {
		finish_quiet(ep, op->entry.flags, done->status);
		xfi_op_free(ep, op);
		return;
	}

	status = conclude(ep, op, done);
	if (op->flags & FI_MULTI_RECV)
		op = xfi_multi_advance(ep, op, status);
	xfi_op_complete(ep, op, status);
}

static int await_notice(struct xfi_ep *ep)
{
	struct xfi_op *op = xfi_op_new(ep, FI_RMA | FI_REMOTE_WRITE, FI_COMPLETION);
	int err;

	if (!op)
		return -ENOMEM;
	err = xcomm_tag_recv(ep->worker, XCOMM_ANY_SOURCE, NULL, 0, 0, 0, (uintptr_t)op,
			     XFI_NOTICES | XCOMM_MORE);
	if (err)
		xfi_op_free(ep, op);
	else
		ep->nr_notices++;
	return err;
}

/* Needs domain->lock. A write's CQ data uses none of the program's receives. */
int xfi_await_notices(struct xfi_ep *ep)
{
	int err = 0;

	if (ep->nr_notices == NR_NOTICES || !(ep->caps & FI_REMOTE_WRITE) || !ep->rx.cq)
		return 0;
	while (!err && ep->nr_notices < NR_NOTICES)
		err = await_notice(ep);
	return xfi_error(xcomm_submit(ep->worker) ?: err);
}

/* Returns how many completions it took. Polling keeps interrupts off, which a sleeper needs. */
int xfi_progress(struct xfi_ep *ep, bool will_sleep)
{
	struct xcomm_completion batch[BATCH];
	int count = will_sleep ? xcomm_wait(ep->worker, batch, BATCH, 0) :
				 xcomm_poll(ep->worker, batch, BATCH);

	if (count <= 0)
		return count == -EINTR ? 0 : xfi_error(count);

	xfi_lock(ep->domain, &ep->domain->lock);
	for (int i = 0; i < count; i++) {
		if (batch[i].kind == XCOMM_KIND_ERROR)
			xfi_link_failed(ep, &batch[i]);
		else if (batch[i].user_data)
			finish(ep, &batch[i]);
	}
	/* If the quota is full, the completions that make room come here again. */
	xfi_multi_resume(ep);
	xfi_await_notices(ep);
	xfi_unlock(ep->domain, &ep->domain->lock);
	return count;
}
