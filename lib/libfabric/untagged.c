// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of fi_msg(3). */
#include "message.h"

static struct fi_msg_tagged with_tag(const struct fi_msg *msg)
{
	return (struct fi_msg_tagged){
		.msg_iov = msg->msg_iov,
		.desc = msg->desc,
		.iov_count = msg->iov_count,
		.addr = msg->addr,
		.context = msg->context,
		.data = msg->data,
	};
}

static ssize_t msg_recvmsg(struct fid_ep *fid, const struct fi_msg *msg, uint64_t flags)
{
	struct fi_msg_tagged tagged = with_tag(msg);

	return flags & ~XFI_RX_CALL_FLAGS ? -FI_EBADFLAGS : xfi_recv(fid, FI_MSG, &tagged, flags);
}

static ssize_t msg_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t from, void *context)
{
	struct fi_msg msg = { iov, desc, count, from, context, 0 };

	return msg_recvmsg(fid, &msg, xfi_ep_of(fid)->rx.op_flags);
}

static ssize_t msg_recv(struct fid_ep *fid, void *buf, size_t len, void *desc, fi_addr_t from,
			void *context)
{
	return msg_recvv(fid, &(struct iovec){ buf, len }, &desc, 1, from, context);
}

static ssize_t msg_send(struct fid_ep *fid, const void *buf, size_t len, void *desc, fi_addr_t to,
			void *context)
{
	return xfi_send_flat(fid, FI_MSG, buf, len, desc, 0, to, 0, context,
			     xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t msg_senddata(struct fid_ep *fid, const void *buf, size_t len, void *desc,
			    uint64_t data, fi_addr_t to, void *context)
{
	return xfi_send_flat(fid, FI_MSG, buf, len, desc, data, to, 0, context,
			     xfi_ep_of(fid)->tx.op_flags | FI_REMOTE_CQ_DATA);
}

static ssize_t msg_inject(struct fid_ep *fid, const void *buf, size_t len, fi_addr_t to)
{
	return xfi_send_flat(fid, FI_MSG, buf, len, NULL, 0, to, 0, NULL, XFI_INJECT_CALL);
}

static ssize_t msg_injectdata(struct fid_ep *fid, const void *buf, size_t len, uint64_t data,
			      fi_addr_t to)
{
	return xfi_send_flat(fid, FI_MSG, buf, len, NULL, data, to, 0, NULL,
			     XFI_INJECT_CALL | FI_REMOTE_CQ_DATA);
}

static ssize_t msg_sendmsg(struct fid_ep *fid, const struct fi_msg *msg, uint64_t flags)
{
	struct fi_msg_tagged tagged = with_tag(msg);

	return flags & ~XFI_TX_CALL_FLAGS ? -FI_EBADFLAGS : xfi_send(fid, FI_MSG, &tagged, flags);
}

static ssize_t msg_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t to, void *context)
{
	struct fi_msg msg = { iov, desc, count, to, context, 0 };

	return msg_sendmsg(fid, &msg, xfi_ep_of(fid)->tx.op_flags);
}

struct fi_ops_msg xfi_msg_ops = {
	.size = sizeof(xfi_msg_ops),
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};
