// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tagged messages, and claimed ones of any kind. */
#include "api/request.h"
#include "proto/msg.h"
#include "proto/recv.h"

int xcomm_tag_send(struct xcomm_worker *worker, xcomm_handle ep, u64 tag, u64 imm,
		   struct xcomm_req *req)
{
	const struct xcomm_sending sending = {
		.ep = ep,
		.tag = tag,
		.imm = imm,
		.allowed_flags = XCOMM_SEND_FLAGS | XCOMM_SPACE_FLAGS | XCOMM_SYNC | XCOMM_HAS_IMM,
		.kind = XCOMM_KIND_SEND,
		.channel = XCOMM_CHANNEL_TAG,
	};

	return xcomm_req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_tag_send);

static int tag_look_for(struct xcomm_req *req, xcomm_handle source, u64 tag, u64 mask)
{
	struct xcomm_op *op = xcomm_req_op(req);
	int err = xcomm_recv_aim(op, source, tag, mask);

	if (!err) {
		xcomm_op_accept(op);
		if (req->completion.kind == XCOMM_KIND_RECV)
			xcomm_recv_post(op, source);
		else
			xcomm_recv_probe(op, source, req->flags & XCOMM_CLAIM);
	}
	return xcomm_req_end(req, err);
}

int xcomm_tag_recv(struct xcomm_worker *worker, xcomm_handle source, u64 tag, u64 mask,
		   struct xcomm_req *req)
{
	const u32 allowed = XCOMM_RECV_FLAGS | XCOMM_SPACE_FLAGS;

	return xcomm_req_begin(worker, req, XCOMM_KIND_RECV, allowed, NULL) ?:
		       tag_look_for(req, source, tag, mask);
}
EXPORT_SYMBOL_XCOMM(xcomm_tag_recv);

int xcomm_tag_probe(struct xcomm_worker *worker, xcomm_handle source, u64 tag, u64 mask,
		    struct xcomm_req *req)
{
	const u32 allowed = XCOMM_MORE | XCOMM_CLAIM | XCOMM_SPACE_FLAGS;

	return xcomm_req_begin(worker, req, XCOMM_KIND_PROBE, allowed, NULL) ?:
		       tag_look_for(req, source, tag, mask);
}
EXPORT_SYMBOL_XCOMM(xcomm_tag_probe);

static int tag_take_claimed(struct xcomm_req *req, xcomm_handle handle)
{
	struct xcomm_op *op = xcomm_req_op(req);
	struct xcomm_msg *msg = xcomm_claimed_find(op->worker, handle);

	if (msg) {
		xcomm_op_accept(op);
		xcomm_msg_match(msg, op);
	}
	return xcomm_req_end(req, msg ? 0 : -EBADF);
}

int xcomm_msg_recv(struct xcomm_worker *worker, xcomm_handle msg, struct xcomm_req *req)
{
	return xcomm_req_begin(worker, req, XCOMM_KIND_RECV, XCOMM_RECV_FLAGS, NULL) ?:
		       tag_take_claimed(req, msg);
}
EXPORT_SYMBOL_XCOMM(xcomm_msg_recv);

int xcomm_msg_discard(struct xcomm_worker *worker, xcomm_handle msg, struct xcomm_req *req)
{
	return xcomm_req_begin(worker, req, XCOMM_KIND_DISCARD, XCOMM_COMMON_FLAGS, NULL) ?:
		       tag_take_claimed(req, msg);
}
EXPORT_SYMBOL_XCOMM(xcomm_msg_discard);
