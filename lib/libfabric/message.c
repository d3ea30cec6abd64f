// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending, receiving and probing. An untagged message has tag zero, in a space of its own. */
#include "message.h"

static uint32_t space_of(uint64_t kind)
{
	return kind == FI_TAGGED ? XFI_TAGGED : XFI_UNTAGGED;
}

ssize_t xfi_send(struct fid_ep *fid, uint64_t kind, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct xfi_call call = {
		.kind = kind | FI_SEND,
		.flags = flags,
		.addr = msg->addr,
		.context = msg->context,
	};
	const struct iovec *iov = msg->msg_iov;
	uint64_t imm = flags & FI_REMOTE_CQ_DATA ? msg->data : 0;
	struct xfi_ep *ep = xfi_ep_of(fid);
	size_t count = msg->iov_count;
	int err = xfi_take_buffer(ep, &call, &iov, msg->desc, &count) ?: xfi_begin(ep, &call);

	if (err)
		return err;
	call.xcomm_flags |= space_of(kind);
	if (count == 1)
		err = xcomm_tag_send(ep->worker, call.peer, iov->iov_base, iov->iov_len, msg->tag,
				     imm, call.user_data, call.xcomm_flags);
	else
		err = xcomm_tag_sendv(ep->worker, call.peer, iov, count, msg->tag, imm,
				      call.user_data, call.xcomm_flags);
	return xfi_end(ep, &call, err);
}

static int post_receive(struct xfi_ep *ep, const struct xfi_call *call,
			const struct fi_msg_tagged *msg, uint32_t flags)
{
	const struct iovec *iov = msg->msg_iov;

	if (msg->iov_count == 1)
		return xcomm_tag_recv(ep->worker, call->peer, iov->iov_base, iov->iov_len, msg->tag,
				      ~msg->ignore, call->user_data, flags);
	return xcomm_tag_recvv(ep->worker, call->peer, iov, msg->iov_count, msg->tag, ~msg->ignore,
			       call->user_data, flags);
}

/* A message to discard is claimed first, so that no receive takes it in between. */
static int post_probe(struct xfi_ep *ep, const struct xfi_call *call,
		      const struct fi_msg_tagged *msg, uint32_t flags)
{
	if (call->flags & (FI_CLAIM | FI_DISCARD))
		flags |= XCOMM_CLAIM;
	return xcomm_tag_probe(ep->worker, call->peer, msg->tag, ~msg->ignore, call->user_data,
			       flags);
}

/* The probe's completion left the message's handle in the context. */
static int post_claimed(struct xfi_ep *ep, const struct xfi_call *call,
			const struct fi_msg_tagged *msg)
{
	xcomm_handle claimed;

	memcpy(&claimed, call->context, sizeof(claimed));
	if (call->flags & FI_DISCARD)
		return xcomm_msg_discard(ep->worker, claimed, call->user_data, call->xcomm_flags);
	if (call->hmem)
		return xcomm_msg_recv(ep->worker, claimed, msg->msg_iov->iov_base,
				      msg->msg_iov->iov_len, call->user_data, call->xcomm_flags);
	return xcomm_msg_recvv(ep->worker, claimed, msg->msg_iov, msg->iov_count, call->user_data,
			       call->xcomm_flags);
}

static int prepare_receive(struct xfi_ep *ep, struct xfi_call *call, struct fi_msg_tagged *msg)
{
	uint64_t how = call->flags & (FI_PEEK | FI_CLAIM | FI_DISCARD);
	int err;

	if (how == FI_DISCARD || how == (FI_PEEK | FI_CLAIM | FI_DISCARD))
		return -FI_EBADFLAGS;
	if ((how & FI_CLAIM) && !call->context)
		return -FI_EINVAL;
	/* The context alone names a claimed message; Open MPI passes address 0. */
	call->addr = (how & (FI_PEEK | FI_CLAIM)) == FI_CLAIM ? FI_ADDR_UNSPEC : msg->addr;
	if (how & (FI_PEEK | FI_DISCARD))
		return 0;
	if ((call->flags & FI_MULTI_RECV) && xfi_is_hmem(ep, msg->desc, msg->iov_count)) {
		xfi_warn(EP_DATA, "a multi-receive takes only host memory\n");
		return -FI_EOPNOTSUPP;
	}
	err = xfi_take_buffer(ep, call, &msg->msg_iov, msg->desc, &msg->iov_count);
	if (!err)
		call->length = xfi_iov_length(msg->msg_iov, msg->iov_count);
	return err;
}

ssize_t xfi_recv(struct fid_ep *fid, uint64_t kind, const struct fi_msg_tagged *given,
		 uint64_t flags)
{
	struct fi_msg_tagged copy = *given, *msg = &copy;
	struct xfi_call call = { .kind = kind | FI_RECV, .flags = flags, .context = msg->context };
	struct xfi_ep *ep = xfi_ep_of(fid);
	int err = prepare_receive(ep, &call, msg) ?: xfi_begin(ep, &call);

	if (err)
		return err;
	if (flags & FI_PEEK)
		err = post_probe(ep, &call, msg, call.xcomm_flags | space_of(kind));
	else if (flags & FI_CLAIM)
		err = post_claimed(ep, &call, msg);
	else if (kind == FI_MSG)
		err = xfi_multi_post(ep, (struct xfi_op *)(uintptr_t)call.user_data, msg->msg_iov,
				     msg->iov_count, call.xcomm_flags);
	else
		err = post_receive(ep, &call, msg, call.xcomm_flags | space_of(kind));
	return xfi_end(ep, &call, err);
}
