// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of fi_tagged(3). */
#include "message.h"

static ssize_t trecvv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
		      fi_addr_t from, uint64_t tag, uint64_t ignore, void *context)
{
	struct fi_msg_tagged msg = { iov, desc, count, from, tag, ignore, context, 0 };

	return xfi_recv(fid, FI_TAGGED, &msg, xfi_ep_of(fid)->rx.op_flags & ~FI_MULTI_RECV);
}

static XFI_HOT ssize_t trecv(struct fid_ep *fid, void *buf, size_t len, void *desc, fi_addr_t from,
			     uint64_t tag, uint64_t ignore, void *context)
{
	return trecvv(fid, &(struct iovec){ buf, len }, &desc, 1, from, tag, ignore, context);
}

static XFI_HOT ssize_t trecvmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg, uint64_t flags)
{
	if (flags & ~(FI_COMPLETION | FI_MORE | FI_PEEK | FI_CLAIM | FI_DISCARD))
		return -FI_EBADFLAGS;
	return xfi_recv(fid, FI_TAGGED, msg, flags);
}

static XFI_HOT ssize_t tsend(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			     fi_addr_t to, uint64_t tag, void *context)
{
	return xfi_send_flat(fid, FI_TAGGED, buf, len, desc, 0, to, tag, context,
			     xfi_ep_of(fid)->tx.op_flags);
}

static XFI_HOT ssize_t tsenddata(struct fid_ep *fid, const void *buf, size_t len, void *desc,
				 uint64_t data, fi_addr_t to, uint64_t tag, void *context)
{
	return xfi_send_flat(fid, FI_TAGGED, buf, len, desc, data, to, tag, context,
			     xfi_ep_of(fid)->tx.op_flags | FI_REMOTE_CQ_DATA);
}

static XFI_HOT ssize_t tinject(struct fid_ep *fid, const void *buf, size_t len, fi_addr_t to,
			       uint64_t tag)
{
	return xfi_send_flat(fid, FI_TAGGED, buf, len, NULL, 0, to, tag, NULL, XFI_INJECT_CALL);
}

static XFI_HOT ssize_t tinjectdata(struct fid_ep *fid, const void *buf, size_t len, uint64_t data,
				   fi_addr_t to, uint64_t tag)
{
	return xfi_send_flat(fid, FI_TAGGED, buf, len, NULL, data, to, tag, NULL,
			     XFI_INJECT_CALL | FI_REMOTE_CQ_DATA);
}

static ssize_t tsendv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
		      fi_addr_t to, uint64_t tag, void *context)
{
	struct fi_msg_tagged msg = { iov, desc, count, to, tag, 0, context, 0 };

	return xfi_send(fid, FI_TAGGED, &msg, xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t tsendmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return flags & ~XFI_TX_CALL_FLAGS ? -FI_EBADFLAGS : xfi_send(fid, FI_TAGGED, msg, flags);
}

struct fi_ops_tagged xfi_tagged_ops = {
	.size = sizeof(xfi_tagged_ops),
	.recv = trecv,
	.recvv = trecvv,
	.recvmsg = trecvmsg,
	.send = tsend,
	.sendv = tsendv,
	.sendmsg = tsendmsg,
	.inject = tinject,
	.senddata = tsenddata,
	.injectdata = tinjectdata,
};
