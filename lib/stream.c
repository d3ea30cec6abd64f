// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams: each call fills one submission. */
#include "ring.h"

int xcomm_stream_send(struct xcomm_worker *worker, xcomm_handle ep, const void *buf, size_t length,
		      uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_STREAM_SEND, ep, user_data, flags);

	return xcomm_post_source(worker, sqe, buf, length);
}

int xcomm_stream_sendv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov,
		       size_t count, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_STREAM_SEND, ep, user_data, flags);

	return xcomm_post_iov(worker, sqe, iov, count);
}

int xcomm_stream_recv(struct xcomm_worker *worker, xcomm_handle ep, void *buf, size_t length,
		      uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_STREAM_RECV, ep, user_data, flags);

	return xcomm_post_buffer(worker, sqe, buf, length);
}

int xcomm_stream_recvv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov,
		       size_t count, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_STREAM_RECV, ep, user_data, flags);

	return xcomm_post_iov(worker, sqe, iov, count);
}

int xcomm_stream_shutdown(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data,
			  uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_STREAM_SHUTDOWN, ep, user_data, flags);

	return xcomm_post(worker, sqe);
}

int xcomm_stream_ready(struct xcomm_worker *worker, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_STREAM_READY, 0, user_data, flags);

	return xcomm_post(worker, sqe);
}
