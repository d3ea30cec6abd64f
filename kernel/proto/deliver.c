// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Getting a message's payload into the receive that has matched it. */
#include <linux/slab.h>

#include "proto/am.h"
#include "proto/msg.h"
#include "proto/rndv.h"

void xcomm_recv_complete(struct xcomm_op *op)
{
	struct xcomm_completion *result = xcomm_op_result(op);
	bool truncated = result->kind == XCOMM_KIND_RECV && result->length > op->buf.length;

	xcomm_op_complete(op, truncated ? -EMSGSIZE : 0);
}

static void recv_resume(struct xcomm_op *op, int err);

/* Returns false if the bytes must wait for a page. Those that have no place are dropped. */
static bool recv_copy_in(struct xcomm_msg *msg, const void *bytes, size_t length)
{
	struct xcomm_op *op = msg->op;
	size_t offset = msg->eager.delivered;
	int err = 0;

	if (op->parking)
		return false;
	if (!op->status && offset < op->buf.length)
		err = xcomm_buf_write(&op->buf, offset, bytes,
				      min(length, op->buf.length - offset));
	if (err == -EAGAIN) {
		err = xcomm_op_park(op, recv_resume);
		if (!err)
			return false;
	}

	xcomm_op_set_status(op, err);
	msg->eager.delivered += length;
	return true;
}

static void recv_copy_in_kept(struct xcomm_msg *msg)
{
	while (msg->eager.delivered < msg->eager.received) {
		size_t length = min_t(size_t, msg->eager.received - msg->eager.delivered, SZ_64K);

		if (!recv_copy_in(msg, msg->eager.bytes + msg->eager.delivered, length))
			return;
	}
}

/* A put's answer says that its bytes are in place. */
static bool recv_may_answer(const struct xcomm_msg *msg)
{
	if (msg->channel == XCOMM_CHANNEL_RMA)
		return msg->eager.delivered == msg->length;
	return msg->state == XCOMM_MSG_MATCHED || !(msg->flags & XCOMM_BEGIN_SYNC);
}

/* May free the message. */
static void recv_settle(struct xcomm_msg *msg)
{
	bool matched = msg->state == XCOMM_MSG_MATCHED;

	if (msg->eager.received < msg->length)
		return;
	if (!matched && msg->channel == XCOMM_CHANNEL_AM) {
		xcomm_am_dispatch(msg);
		return;
	}

	if (recv_may_answer(msg))
		xcomm_msg_finish_arrival(msg);
	if (matched && msg->eager.delivered == msg->length) {
		xcomm_recv_complete(msg->op);
		xcomm_msg_free(msg);
	}
}

static void recv_resume(struct xcomm_op *op, int err)
{
	xcomm_op_set_status(op, err);
	xcomm_op_result(op)->value = xcomm_msg_value(op->msg);
	recv_copy_in_kept(op->msg);
	recv_settle(op->msg);
}

static int msg_keep_payload(struct xcomm_msg *msg, const void *payload, size_t length)
{
	if (!msg->eager.bytes && msg->length <= sizeof(msg->eager.few))
		msg->eager.bytes = msg->eager.few;
	if (!msg->eager.bytes)
		msg->eager.bytes = kvmalloc(msg->length, GFP_KERNEL_ACCOUNT);
	if (!msg->eager.bytes)
		return -ENOMEM;

	memcpy(msg->eager.bytes + msg->eager.received, payload, length);
	xcomm_count(msg->ep, XCOMM_BYTES_BUFFERED, length);
	return 0;
}

void xcomm_msg_free_payload(struct xcomm_msg *msg)
{
	if (!msg->rendezvous && msg->eager.bytes != msg->eager.few)
		kvfree(msg->eager.bytes);
}

/* The next part of an eager message, which must fit. May free the message. */
int xcomm_msg_append(struct xcomm_msg *msg, const void *payload, size_t length)
{
	if (msg->state != XCOMM_MSG_MATCHED || !recv_copy_in(msg, payload, length)) {
		if (msg_keep_payload(msg, payload, length)) {
			xcomm_msg_fail(msg, -ENOMEM);
			return -ENOMEM;
		}
	}

	msg->eager.received += length;
	msg->idle_ticks = 0;
	recv_settle(msg);
	return 0;
}

void xcomm_msg_bind(struct xcomm_msg *msg, struct xcomm_op *op)
{
	if (msg->channel == XCOMM_CHANNEL_TAG && msg->state != XCOMM_MSG_NEW)
		trace_xcomm_match_late(msg->worker, &msg->arrival.envelope);
	xcomm_msg_unlist(msg);
	msg->state = XCOMM_MSG_MATCHED;
	msg->op = op;
	op->state = XCOMM_RECV_MATCHED;
	op->msg = msg;
	op->skip = 0;
	op->buf.length = min_t(u64, op->buf.length, msg->length);
	xcomm_msg_describe(msg, xcomm_op_result(op));
}

/* May free the message. */
void xcomm_msg_match(struct xcomm_msg *msg, struct xcomm_op *op)
{
	xcomm_msg_bind(msg, op);
	if (msg->status) {
		xcomm_msg_fail(msg, msg->status);
	} else if (msg->rendezvous) {
		xcomm_pull_settle(op);
	} else {
		recv_copy_in_kept(msg);
		recv_settle(msg);
	}
}

int xcomm_msg_deliver(struct xcomm_msg *msg, struct xcomm_op *op, const void *payload,
		      size_t length)
{
	xcomm_msg_bind(msg, op);
	if (!msg->rendezvous)
		return xcomm_msg_append(msg, payload, length);
	xcomm_pull_settle(op);
	return 0;
}

/* As xcomm_msg_fail(), but first lets its chunks come to rest. */
void xcomm_msg_abort(struct xcomm_msg *msg, int status)
{
	struct xcomm_op *op = msg->op;

	if (msg->state != XCOMM_MSG_MATCHED || !op->nr_chunks) {
		xcomm_msg_fail(msg, status);
		return;
	}
	xcomm_op_set_status(op, status);
	xcomm_pull_settle(op);
}

/* FIN withdraws the sender's first offer, so it must follow that offer's RELEASE. */
static bool recv_is_reading(const struct xcomm_msg *msg)
{
	struct xcomm_chunk *chunk;

	list_for_each_entry(chunk, &msg->ep->pulling, link)
		if (chunk->op == msg->op &&
		    (chunk->state == XCOMM_CHUNK_READING || chunk->state == XCOMM_CHUNK_TO_RELEASE))
			return true;
	return false;
}

void xcomm_msg_give_up(struct xcomm_msg *msg, int status)
{
	msg->given_up = true;
	if (!recv_is_reading(msg))
		xcomm_msg_refuse(msg);
	xcomm_ep_touch(msg->ep);
	xcomm_msg_abort(msg, status);
}
