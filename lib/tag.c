// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tagged messages: each call fills one submission, unless the library can do it. */
#include "direct.h"

XCOMM_HOT int xcomm_tag_send(struct xcomm_worker *worker, xcomm_handle ep, const void *buf,
			     size_t length, uint64_t tag, uint64_t imm, uint64_t user_data,
			     uint32_t flags)
{
	struct xcomm_sqe *sqe;

	if (xcomm_try_direct(worker, xcomm_direct_tag_send(worker, ep, buf, length, tag, imm,
							   user_data, flags)))
		return 0;
	sqe = xcomm_entry(worker, XCOMM_OP_TAG_SEND, ep, user_data, flags);
	sqe->tag = tag;
	sqe->imm = imm;
	return xcomm_post_source(worker, sqe, buf, length);
}

int xcomm_tag_sendv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov,
		    size_t count, uint64_t tag, uint64_t imm, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_TAG_SEND, ep, user_data, flags);

	sqe->tag = tag;
	sqe->imm = imm;
	return xcomm_post_iov(worker, sqe, iov, count);
}

XCOMM_HOT int xcomm_tag_recv(struct xcomm_worker *worker, xcomm_handle source, void *buf,
			     size_t length, uint64_t tag, uint64_t mask, uint64_t user_data,
			     uint32_t flags)
{
	struct xcomm_sqe *sqe;

	if (xcomm_try_direct(worker, xcomm_direct_recv(worker, source, buf, length, tag, mask,
						       user_data, flags)))
		return 0;
	sqe = xcomm_entry(worker, XCOMM_OP_TAG_RECV, source, user_data, flags);
	sqe->tag = tag;
	sqe->mask = mask;
	return xcomm_post_buffer(worker, sqe, buf, length);
}

int xcomm_tag_recvv(struct xcomm_worker *worker, xcomm_handle source, const struct iovec *iov,
		    size_t count, uint64_t tag, uint64_t mask, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_TAG_RECV, source, user_data, flags);

	sqe->tag = tag;
	sqe->mask = mask;
	return xcomm_post_iov(worker, sqe, iov, count);
}

int xcomm_tag_probe(struct xcomm_worker *worker, xcomm_handle source, uint64_t tag, uint64_t mask,
		    uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_TAG_PROBE, source, user_data, flags);

	sqe->tag = tag;
	sqe->mask = mask;
	return xcomm_post(worker, sqe);
}

int xcomm_msg_recv(struct xcomm_worker *worker, xcomm_handle msg, void *buf, size_t length,
		   uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_MSG_RECV, msg, user_data, flags);

	return xcomm_post_buffer(worker, sqe, buf, length);
}

int xcomm_msg_recvv(struct xcomm_worker *worker, xcomm_handle msg, const struct iovec *iov,
		    size_t count, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_MSG_RECV, msg, user_data, flags);

	return xcomm_post_iov(worker, sqe, iov, count);
}

XCOMM_HOT int xcomm_msg_discard(struct xcomm_worker *worker, xcomm_handle msg, uint64_t user_data,
				uint32_t flags)
{
	if (xcomm_try_direct(worker, xcomm_direct_discard(worker, msg, flags)))
		return 0;
	return xcomm_post(worker, xcomm_entry(worker, XCOMM_OP_MSG_DISCARD, msg, user_data, flags));
}

int xcomm_cancel(struct xcomm_worker *worker, uint64_t user_data)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_CANCEL, 0, user_data, 0);

	return xcomm_post(worker, sqe);
}
