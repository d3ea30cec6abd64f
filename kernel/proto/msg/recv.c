// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Getting a message's payload into the receive that has matched it, or giving it up. */
#include <linux/slab.h>

#include "proto/msg/message.h"

static void recv_resume(struct xcomm_op *op, int err);

/* Returns false if the bytes must wait for a page. Those that have no place are dropped. */
static bool recv_copy_in(struct xcomm_msg *msg, const void *bytes, size_t length)
{
	struct xcomm_op *op = msg->op;
	size_t offset = msg->eager.delivered;
	int err = 0;

	if (op->fault_wait)
		return false;
	if (!op->status && offset < op->buf.length)
		err = xcomm_buf_write(&op->buf, offset, bytes,
				      min(length, op->buf.length - offset));
	if (err == -EAGAIN) {
		err = xcomm_op_wait_for_page(op, recv_resume);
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
static void recv_try_complete(struct xcomm_msg *msg)
{
	bool matched = msg->state == XCOMM_MSG_MATCHED;

	if (msg->eager.received < msg->length)
		return;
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
	recv_try_complete(op->msg);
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

/* The next part of an eager message, which must fit. Frees the message if it fails. */
int xcomm_msg_store(struct xcomm_msg *msg, const void *payload, size_t length)
{
	if (msg->state != XCOMM_MSG_MATCHED || !recv_copy_in(msg, payload, length)) {
		if (msg_keep_payload(msg, payload, length)) {
			xcomm_msg_fail(msg, -ENOMEM);
			return -ENOMEM;
		}
	}

	msg->eager.received += length;
	msg->idle_ticks = 0;
	return 0;
}

/* The same, and completes its receive with the last part. May free the message. */
int xcomm_msg_append(struct xcomm_msg *msg, const void *payload, size_t length)
{
	int err = xcomm_msg_store(msg, payload, length);

	if (!err)
		recv_try_complete(msg);
	return err;
}

void xcomm_msg_bind(struct xcomm_msg *msg, struct xcomm_op *op)
{
	if (msg->channel == XCOMM_CHANNEL_TAG && msg->state != XCOMM_MSG_NEW)
		trace_xcomm_match_late(msg->worker, &msg->unexpected.envelope);
	xcomm_msg_set_state(msg, XCOMM_MSG_MATCHED);
	msg->op = op;
	op->state = XCOMM_RECV_MATCHED;
	op->msg = msg;
	op->skip = 0;
	op->count = (struct xcomm_rndv_count){};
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
		xcomm_rndv_recv_update(op);
	} else {
		recv_copy_in_kept(msg);
		recv_try_complete(msg);
	}
}

int xcomm_msg_deliver(struct xcomm_msg *msg, struct xcomm_op *op, const void *payload,
		      size_t length)
{
	xcomm_msg_bind(msg, op);
	if (!msg->rendezvous)
		return xcomm_msg_append(msg, payload, length);
	xcomm_rndv_recv_update(op);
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
	xcomm_rndv_recv_update(op);
}

/* FIN withdraws the sender's first offer, so it must follow that offer's RELEASE. */
static bool recv_is_reading(const struct xcomm_msg *msg)
{
	struct xcomm_chunk *chunk;

	list_for_each_entry(chunk, &msg->ep->recv_chunks, link)
		if (chunk->op == msg->op && chunk->state >= XCOMM_CHUNK_TO_READ &&
		    chunk->state <= XCOMM_CHUNK_TO_RELEASE)
			return true;
	return false;
}

/* As xcomm_msg_abort(), and the sender learns of it even if it awaits no answer. */
static void msg_give_up(struct xcomm_msg *msg, int status)
{
	msg->given_up = true;
	if (!recv_is_reading(msg))
		xcomm_msg_refuse(msg);
	xcomm_ep_schedule_xmit(msg->ep);
	xcomm_msg_abort(msg, status);
}

/* NULL if this side has finished with it, which the frame may have crossed. */
struct xcomm_msg *xcomm_msg_find_open(struct xcomm_lane *lane, const struct xcomm_frame_id *frame)
{
	u64 id = le64_to_cpu(frame->id);

	if (id > lane->ep->last_msg_id)
		return ERR_PTR(-EPROTO);
	return xcomm_id_entry(xcomm_id_tree_find(&lane->ep->open_msgs, id), struct xcomm_msg, id);
}

int xcomm_on_commit(struct xcomm_lane *lane, const void *frame)
{
	struct xcomm_msg *msg = xcomm_msg_find_open(lane, frame);

	if (IS_ERR_OR_NULL(msg))
		return PTR_ERR_OR_ZERO(msg);
	if (!msg->rendezvous || !msg->answered || msg->op->nr_chunks)
		return -EPROTO;

	xcomm_recv_complete(msg->op);
	xcomm_msg_free(msg);
	return 0;
}

int xcomm_on_cancel(struct xcomm_lane *lane, const void *frame)
{
	struct xcomm_msg *msg = xcomm_msg_find_open(lane, frame);

	if (IS_ERR_OR_NULL(msg))
		return PTR_ERR_OR_ZERO(msg);

	/* After FETCH, which this may have crossed, its sender awaits no answer. */
	if (msg->state == XCOMM_MSG_UNEXPECTED && xcomm_msg_awaits_match(msg))
		xcomm_msg_drop(msg, XCOMM_FIN_CANCELLED);
	return 0;
}

int xcomm_on_abort(struct xcomm_lane *lane, const void *frame)
{
	struct xcomm_msg *msg = xcomm_msg_find_open(lane, frame);

	if (IS_ERR_OR_NULL(msg))
		return PTR_ERR_OR_ZERO(msg);

	xcomm_msg_abort(msg, -EREMOTEIO);
	return 0;
}

/* The oldest that no receive has matched, or NULL. Each message is passed only once. */
static struct xcomm_msg *fetch_next_deferred(struct xcomm_ep *ep)
{
	while (xcomm_ep_may_fetch(ep)) {
		struct xcomm_id_node *id_node =
			xcomm_id_tree_find_from(&ep->open_msgs, ep->fetched_to + 1);
		struct xcomm_msg *msg = xcomm_id_entry(id_node, struct xcomm_msg, id);

		if (msg && (msg->flags & XCOMM_BEGIN_DEFERRED) && msg->state != XCOMM_MSG_MATCHED)
			return msg;
		ep->fetched_to = msg ? msg->id.id : ep->last_deferred;
		cond_resched();
	}
	return NULL;
}

static bool fetch_send(struct xcomm_msg *msg)
{
	struct xcomm_frame_id fetch = {
		.head = XCOMM_FRAME_HEAD(FETCH, 0, sizeof(fetch)),
		.id = cpu_to_le64(msg->id.id),
	};

	return xcomm_lane_send(msg->ep->lanes[0], &fetch.head);
}

void xcomm_fetch_xmit(struct xcomm_ep *ep)
{
	u64 spare = xcomm_credit_spare_bytes(ep);
	struct xcomm_msg *msg;

	while ((msg = fetch_next_deferred(ep)) && msg->length <= spare && fetch_send(msg)) {
		spare -= msg->length;
		xcomm_msg_make_eager(msg);
	}
	/* New messages may bring their payload again. */
	if (!msg) {
		ep->channels[XCOMM_CHANNEL_TAG].credit.review_due = true;
		ep->credit_due = true;
	}
}

#define TICK_MS 500
/* Without progress, until the sender is told; and as many again until its connection ends. */
#define STALL_TICKS 4

static bool stall_is_cancelled(const struct xcomm_msg *msg)
{
	const struct xcomm_op *op = msg->op;

	if (msg->state != XCOMM_MSG_MATCHED)
		return false;
	if (msg->channel == XCOMM_CHANNEL_STREAM)
		op = op->owner;
	return op->cancelled;
}

static bool stall_writes_have_arrived(struct xcomm_ep *ep)
{
	bool any = false;

	for (u8 i = 0; i < ep->nr_lanes; i++) {
		any |= ep->lanes[i]->conn->was_written;
		ep->lanes[i]->conn->was_written = false;
	}
	return any;
}

static bool stall_waits_its_turn(const struct xcomm_msg *msg, bool written)
{
	if (!msg->rendezvous)
		return false;
	if (!msg->op->nr_chunks)
		return !list_empty(&msg->op->link) && (written || msg->ep->chunk_done);
	/* On a slow link one chunk may take several ticks. */
	return written && !msg->ep->chunk_done;
}

/* May free the message, or end the endpoint. */
static void stall_check(struct xcomm_msg *msg, bool written)
{
	if (msg->op->fault_wait || stall_waits_its_turn(msg, written))
		msg->idle_ticks = 0;
	else
		msg->idle_ticks++;

	/* Only that gets back the pages on which the sender has a window. */
	if (msg->idle_ticks == 2 * STALL_TICKS)
		xcomm_ep_end(msg->ep, -ETIMEDOUT);
	else if (msg->idle_ticks == STALL_TICKS)
		msg_give_up(msg, -ECANCELED);
}

static void stall_tick(struct xcomm_timer *timer)
{
	struct xcomm_ep *ep = container_of(timer, struct xcomm_ep, stall);
	struct xcomm_msg *msg, *next;
	bool written;

	ep->stall_ticking = false;
	if (xcomm_ep_has_ended(ep))
		return;

	written = stall_writes_have_arrived(ep);
	list_for_each_entry_safe(msg, next, &ep->msgs, ep_link) {
		if (stall_is_cancelled(msg)) {
			ep->stall_ticking = true;
			stall_check(msg, written);
		}
		cond_resched();
	}
	ep->chunk_done = false;
	if (ep->stall_ticking)
		xcomm_timer_set(timer, TICK_MS, stall_tick);
}

void xcomm_cancel_if_stalled(struct xcomm_ep *ep, struct xcomm_op *op)
{
	op->cancelled = true;
	if (!ep->stall_ticking)
		xcomm_timer_set(&ep->stall, TICK_MS, stall_tick);
	ep->stall_ticking = true;
}
