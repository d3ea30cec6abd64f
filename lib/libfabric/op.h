/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Operations, from the call that starts one to its entry in a completion queue. */
#ifndef XFI_OP_H
#define XFI_OP_H

#include <rdma/fi_tagged.h>

#include "hmem.h"

/* The match spaces. */
#define XFI_UNTAGGED XCOMM_SPACE(0)
#define XFI_TAGGED XCOMM_SPACE(1)
#define XFI_NOTICES XCOMM_SPACE(2) /* of writes with CQ data; the tag is the write's length */

/* One of the flags that libfabric leaves to providers: not even the default completion. */
#define XFI_SILENT (1ULL << 60)
/* Another: it has no context, so the read of the queue gives its error, and no entry does. */
#define XFI_NO_ENTRY (1ULL << 61)
/* Another: it is a multi-receive, and must not be posted again. */
#define XFI_CANCELLED (1ULL << 62)
/* Another: it would be quiet, and has a record only for a fence or for its buffer. */
#define XFI_QUIET (1ULL << 63)
/* For the calls of an MPI's small message: inlining folds away the cases that they never meet. */
#define XFI_HOT __attribute__((flatten))

#define XFI_INJECT_CALL (FI_INJECT | XFI_SILENT)

/* What the calls that take flags accept. */
#define XFI_TX_CALL_FLAGS (XFI_TX_FLAGS | FI_MORE | FI_FENCE | FI_REMOTE_CQ_DATA)
#define XFI_RX_CALL_FLAGS (XFI_RX_FLAGS | FI_MORE)

/* A ring of the operations that have one context and have not been cancelled, as insque() needs. */
struct xfi_namesakes {
	struct xfi_namesakes *next; /* NULL if it is in none */
	struct xfi_namesakes *previous;
	bool seen; /* by a cancel, as have all older ones */
};

/*
 * It becomes its own entry in the queue, which therefore is never full. Guarded
 * by domain->lock.
 */
struct xfi_op {
	TAILQ_ENTRY(xfi_op) link; /* in xfi_ep.running, then in xfi_cq.done */
	struct xfi_cq *cq;
	uint64_t flags; /* the call's; FI_COMPLETION if success is to be reported */
	size_t length; /* of a receive's buffer, or of @result */
	void *result; /* for an atomic's old value */
	struct xfi_hmem *hmem; /* if its buffer or @result is in a device */
	xcomm_handle peer;
	fi_addr_t source; /* for FI_SOURCE */
	struct xfi_held *held; /* see multi.c */
	struct xfi_namesakes namesakes; /* see cancel.c */
	struct fi_cq_err_entry entry; /* every format of entry is a prefix of this */
};

/* One call of the program's, on its stack. */
struct xfi_call {
	/* The caller's. */
	uint64_t kind; /* the completion's flags, such as FI_TAGGED | FI_SEND */
	uint64_t flags;
	fi_addr_t addr;
	void *context;
	size_t length;
	void *result;
	struct xfi_hmem *hmem; /* xfi_begin() takes it over, even if it fails */

	/* From xfi_begin(), to be passed to libxcomm. */
	xcomm_handle peer;
	uint64_t user_data;
	uint32_t xcomm_flags;
};

/* The user data of an operation that has no &struct xfi_op, being quiet: odd, unlike a pointer. */
static inline uint64_t xfi_quiet(uint64_t kind)
{
	return kind << 1 | 1;
}

/* Where a narrower word lies in one of 64 bits. */
static inline void *xfi_low_bytes(const void *value, size_t size)
{
	return (char *)value + (htole16(1) == 1 ? 0 : sizeof(uint64_t) - size);
}

static inline size_t xfi_iov_length(const struct iovec *iov, size_t count)
{
	size_t length = 0;

	while (count--)
		length += iov[count].iov_len;
	return length;
}

/* Checks a buffer. One in a device is replaced by the single segment of @call->hmem. */
static inline int xfi_take_buffer(const struct xfi_ep *ep, struct xfi_call *call,
				  const struct iovec **iov, void **desc, size_t *count)
{
	unsigned int how = call->flags & FI_INJECT ? XFI_HMEM_COPY : 0;
	struct xfi_hmem *hmem;
	int err;

	if (*count > XCOMM_MAX_IOV || (*count && !*iov))
		return -FI_EINVAL;
	if (!xfi_is_hmem(ep, desc, *count))
		return 0;
	if (call->kind & (FI_SEND | FI_WRITE))
		how |= XFI_HMEM_SOURCE;
	err = xfi_hmem_new(*iov, desc, *count, how, &hmem);
	if (err)
		return err;
	call->hmem = hmem;
	*iov = &hmem->flat;
	*count = 1;
	return 0;
}

/* op.c. If xfi_begin() succeeds, it holds domain->lock until xfi_end(). */
int xfi_begin(struct xfi_ep *ep, struct xfi_call *call);
ssize_t xfi_end(struct xfi_ep *ep, struct xfi_call *call, int status);
void xfi_ops_free(struct xfi_ops *ops);
/* These need domain->lock. */
struct xfi_op *xfi_op_new(struct xfi_ep *ep, uint64_t kind, uint64_t flags);
void xfi_op_recycle(struct xfi_domain *domain, struct xfi_op *op);
void xfi_op_free(struct xfi_ep *ep, struct xfi_op *op);
/* Take it off xfi_ep.running. */
void xfi_op_unlist(struct xfi_ep *ep, struct xfi_op *op);

/* cancel.c. The second needs domain->lock. */
ssize_t xfi_cancel(struct fid *fid, void *context);
void xfi_cancel_forget(struct xfi_ep *ep, struct xfi_op *op);

/* multi.c. All need domain->lock. */
int xfi_multi_post(struct xfi_ep *ep, struct xfi_op *op, const struct iovec *iov, size_t count,
		   uint32_t flags);
/* For a message in a multi-receive. Returns the operation to report it by. */
struct xfi_op *xfi_multi_advance(struct xfi_ep *ep, struct xfi_op *op, int status);
/* Posts the held receives whose turn has come. */
void xfi_multi_resume(struct xfi_ep *ep);
void xfi_multi_unhold(struct xfi_ep *ep, struct xfi_op *op);

/* progress.c. The first needs domain->lock, and takes the operation off xfi_ep.running. */
void xfi_op_complete(struct xfi_ep *ep, struct xfi_op *op, int status);
int xfi_progress(struct xfi_ep *ep, bool will_sleep);
int xfi_await_notices(struct xfi_ep *ep);

#endif
