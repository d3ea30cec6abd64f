// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of fi_rma(3). An address in a region is an offset from its start. */
#include <rdma/fi_rma.h>

#include "op.h"

static int post_flat(struct xfi_ep *ep, const struct xfi_call *call, const struct iovec *iov,
		     const struct fi_msg_rma *msg)
{
	const struct fi_rma_iov *at = msg->rma_iov;

	if (call->kind & FI_READ)
		return xcomm_get(ep->worker, call->peer, iov->iov_base, iov->iov_len, at->key,
				 at->addr, call->user_data, call->xcomm_flags);
	if (!(call->flags & FI_REMOTE_CQ_DATA))
		return xcomm_put(ep->worker, call->peer, iov->iov_base, iov->iov_len, at->key,
				 at->addr, call->user_data, call->xcomm_flags);
	return xcomm_put_notify(ep->worker, call->peer, iov->iov_base, iov->iov_len, at->key,
				at->addr, iov->iov_len, msg->data, call->user_data,
				call->xcomm_flags | XFI_NOTICES);
}

static int post_scattered(struct xfi_ep *ep, const struct xfi_call *call,
			  const struct fi_msg_rma *msg)
{
	struct xcomm_range range = { msg->rma_iov->addr, call->length };

	if (call->kind & FI_READ)
		return xcomm_getv(ep->worker, call->peer, msg->msg_iov, msg->iov_count,
				  msg->rma_iov->key, &range, 1, call->user_data, call->xcomm_flags);
	if (!(call->flags & FI_REMOTE_CQ_DATA))
		return xcomm_putv(ep->worker, call->peer, msg->msg_iov, msg->iov_count,
				  msg->rma_iov->key, &range, 1, call->user_data, call->xcomm_flags);
	xfi_warn(EP_DATA, "a write with CQ data takes only one local segment\n");
	return -EOPNOTSUPP;
}

/* @direction is FI_READ or FI_WRITE. */
static ssize_t transfer(struct fid_ep *fid, uint64_t direction, const struct fi_msg_rma *msg,
			uint64_t flags)
{
	struct xfi_call call = {
		.kind = FI_RMA | direction,
		.flags = flags,
		.addr = msg->addr,
		.context = msg->context,
	};
	const struct iovec *iov = msg->msg_iov;
	struct xfi_ep *ep = xfi_ep_of(fid);
	size_t count = msg->iov_count;
	int err;

	if (msg->rma_iov_count != 1)
		return -FI_EINVAL;
	err = xfi_take_buffer(ep, &call, &iov, msg->desc, &count);
	if (err)
		return err;
	call.length = xfi_iov_length(iov, count);
	if (call.length > msg->rma_iov->len) {
		free(call.hmem);
		return -FI_EINVAL;
	}
	err = xfi_begin(ep, &call);
	if (err)
		return err;
	if (count > 1)
		err = post_scattered(ep, &call, msg);
	else
		err = post_flat(ep, &call, count ? iov : &(struct iovec){}, msg);
	return xfi_end(ep, &call, err);
}

static ssize_t readmsg(struct fid_ep *fid, const struct fi_msg_rma *msg, uint64_t flags)
{
	if (flags & ~(XFI_TX_FLAGS | FI_MORE | FI_FENCE))
		return -FI_EBADFLAGS;
	return transfer(fid, FI_READ, msg, flags);
}

static ssize_t writemsg(struct fid_ep *fid, const struct fi_msg_rma *msg, uint64_t flags)
{
	return flags & ~XFI_TX_CALL_FLAGS ? -FI_EBADFLAGS : transfer(fid, FI_WRITE, msg, flags);
}

static ssize_t rma_readv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t from, uint64_t offset, uint64_t key, void *context)
{
	struct fi_rma_iov at = { offset, SIZE_MAX, key };
	struct fi_msg_rma msg = { iov, desc, count, from, &at, 1, context, 0 };

	return transfer(fid, FI_READ, &msg, xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t rma_read(struct fid_ep *fid, void *buf, size_t len, void *desc, fi_addr_t from,
			uint64_t offset, uint64_t key, void *context)
{
	return rma_readv(fid, &(struct iovec){ buf, len }, &desc, 1, from, offset, key, context);
}

static ssize_t rma_writev(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t to, uint64_t offset, uint64_t key, void *context)
{
	struct fi_rma_iov at = { offset, SIZE_MAX, key };
	struct fi_msg_rma msg = { iov, desc, count, to, &at, 1, context, 0 };

	return transfer(fid, FI_WRITE, &msg, xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t write_flat(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			  uint64_t data, fi_addr_t to, uint64_t offset, uint64_t key, void *context,
			  uint64_t flags)
{
	struct iovec iov = { (void *)buf, len };
	struct fi_rma_iov at = { offset, len, key };
	struct fi_msg_rma msg = { &iov, &desc, 1, to, &at, 1, context, data };

	return transfer(fid, FI_WRITE, &msg, flags);
}

static ssize_t rma_write(struct fid_ep *fid, const void *buf, size_t len, void *desc, fi_addr_t to,
			 uint64_t offset, uint64_t key, void *context)
{
	return write_flat(fid, buf, len, desc, 0, to, offset, key, context,
			  xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t writedata(struct fid_ep *fid, const void *buf, size_t len, void *desc, uint64_t data,
			 fi_addr_t to, uint64_t offset, uint64_t key, void *context)
{
	return write_flat(fid, buf, len, desc, data, to, offset, key, context,
			  xfi_ep_of(fid)->tx.op_flags | FI_REMOTE_CQ_DATA);
}

static ssize_t inject(struct fid_ep *fid, const void *buf, size_t len, fi_addr_t to,
		      uint64_t offset, uint64_t key)
{
	return write_flat(fid, buf, len, NULL, 0, to, offset, key, NULL, XFI_INJECT_CALL);
}

static ssize_t injectdata(struct fid_ep *fid, const void *buf, size_t len, uint64_t data,
			  fi_addr_t to, uint64_t offset, uint64_t key)
{
	return write_flat(fid, buf, len, NULL, data, to, offset, key, NULL,
			  XFI_INJECT_CALL | FI_REMOTE_CQ_DATA);
}

struct fi_ops_rma xfi_rma_ops = {
	.size = sizeof(xfi_rma_ops),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = writemsg,
	.inject = inject,
	.writedata = writedata,
	.injectdata = injectdata,
};
