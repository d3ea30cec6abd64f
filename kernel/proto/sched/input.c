// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From a transport's upcalls to each frame's handler, and from a message to its channel. */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "mem/flat.h"
#include "proto/sched/sched.h"

/* The frames that begin, continue and withdraw a message. */

static u8 frame_channel(const struct xcomm_frame_short *frame)
{
	return array_index_nospec(frame->channel, XCOMM_NR_CHANNELS);
}

static int msg_admit(struct xcomm_lane *lane, const struct xcomm_frame_short *frame, size_t bytes)
{
	xcomm_count(lane->ep, XCOMM_MESSAGES_RECEIVED, 1);
	return xcomm_credit_admit(lane->ep, frame_channel(frame), bytes);
}

static __always_inline struct xcomm_envelope tag_envelope(const struct xcomm_ep *ep,
							  const struct xcomm_frame_short *frame)
{
	return (struct xcomm_envelope){
		.tag = le64_to_cpu(frame->tag),
		.source = ep->peer_id,
		.space = frame->head.arg,
	};
}

static __always_inline struct xcomm_op *tag_find_receive(struct xcomm_ep *ep,
							 const struct xcomm_frame_short *frame)
{
	struct xcomm_envelope envelope = tag_envelope(ep, frame);
	struct xcomm_posted_recv *posted;

	if (frame->channel != XCOMM_CHANNEL_TAG)
		return NULL;
	posted = xcomm_match_find_posted(&ep->worker->match, &envelope);
	if (!posted && xcomm_has_gate(ep->worker))
		posted = xcomm_adopt_match(ep->worker, &envelope);
	if (!posted) {
		trace_xcomm_match_missed(ep->worker, &envelope);
		return NULL;
	}
	trace_xcomm_match_expected(ep->worker, &envelope);
	return container_of(posted, struct xcomm_op, posted);
}

/* The path of nearly every small message: no allocation, one copy. */
static __always_inline bool tag_receive_at_once(struct xcomm_ep *ep, struct xcomm_op *op,
						const struct xcomm_frame_short *frame,
						size_t length)
{
	struct xcomm_completion *result = xcomm_op_result(op);

	if (length > op->buf.length || xcomm_flat_write_buf(&op->buf, 0, frame + 1, length))
		return false;

	xcomm_match_unpost(&ep->worker->match, &op->posted);
	result->length = length;
	result->tag = le64_to_cpu(frame->tag);
	result->imm = le64_to_cpu(frame->imm);
	result->flags = frame->has_imm * XCOMM_COMPLETION_HAS_IMM;
	result->source = ep->peer_id;
	result->handle = xcomm_ep_handle(ep);
	result->value = ep->attr.value;
	xcomm_op_deliver(op);
	return true;
}

/* Hand a new message to @op or, without one, to the queue; then the first of its payload. */
static int tag_arrive(struct xcomm_msg *msg, struct xcomm_op *op, const void *payload,
		      size_t length)
{
	struct xcomm_match *match = &msg->worker->match;

	if (op) {
		xcomm_match_unpost(match, &op->posted);
		return xcomm_msg_deliver(msg, op, payload, length);
	}
	if (xcomm_msg_is_unwelcome(msg)) {
		xcomm_msg_fail(msg, -ESHUTDOWN);
		return 0;
	}
	xcomm_msg_set_state(msg, XCOMM_MSG_UNEXPECTED);
	xcomm_match_add_unexpected(match, &msg->unexpected);
	if (xcomm_match_has_posted(&msg->worker->probes))
		xcomm_probes_wake(msg);
	return msg->rendezvous ? 0 : xcomm_msg_append(msg, payload, length);
}

/* @rest is all that follows the frame's fixed part. Each channel uses the message up. */
static int msg_dispatch(struct xcomm_msg *msg, struct xcomm_op *op, const void *rest, size_t length)
{
	switch (msg->channel) {
	case XCOMM_CHANNEL_TAG:
		return tag_arrive(msg, op, rest, length);
	case XCOMM_CHANNEL_STREAM:
		return xcomm_stream_arrive(msg, rest, length);
	case XCOMM_CHANNEL_AM:
		return xcomm_am_arrive(msg, rest, length);
	case XCOMM_CHANNEL_RMA:
		return xcomm_put_arrive(msg, rest, length);
	default:
		return xcomm_reply_arrive(msg, rest, length);
	}
}

/* Without a record of the message, where its place is ready. */
static bool short_take_at_once(struct xcomm_ep *ep, const struct xcomm_frame_short *frame,
			       size_t length)
{
	switch (frame->channel) {
	case XCOMM_CHANNEL_STREAM:
		return xcomm_stream_take_at_once(ep, frame + 1, length);
	case XCOMM_CHANNEL_AM:
		return xcomm_am_take_at_once(ep, frame, length);
	case XCOMM_CHANNEL_REPLY:
		return xcomm_reply_take_at_once(ep, frame, length);
	default:
		return false;
	}
}

static __always_inline int short_arrive(struct xcomm_ep *ep, const struct xcomm_frame_short *head)
{
	size_t rest = xcomm_frame_rest(&head->head, sizeof(*head));
	size_t length = rest - xcomm_frame_header_length(head);
	struct xcomm_msg *msg;
	struct xcomm_op *op;

	xcomm_count(ep, XCOMM_BYTES_RECEIVED, length);
	op = tag_find_receive(ep, head);
	if (op ? tag_receive_at_once(ep, op, head, length) : short_take_at_once(ep, head, length))
		return 0;
	xcomm_ep_schedule_xmit(ep);
	msg = xcomm_msg_alloc(ep, head, length, false);
	if (msg)
		return msg_dispatch(msg, op, head + 1, rest);
	/* It may have been the library's, and so be out of its order now. */
	if (op && xcomm_has_gate(ep->worker))
		xcomm_recv_abort(op, -ENOMEM);
	return -ENOMEM;
}

static __always_inline int input_on_short(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_short *head = frame;

	return msg_admit(lane, head, xcomm_frame_rest(&head->head, sizeof(*head))) ?:
		       short_arrive(lane->ep, head);
}

static int input_on_begin(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_begin *begin = frame;
	bool rendezvous = begin->msg.head.type == XCOMM_FRAME_RNDV;
	size_t rest = xcomm_frame_rest(&begin->msg.head, sizeof(*begin));
	u64 length = le64_to_cpu(begin->length);
	size_t header = xcomm_frame_header_length(&begin->msg);
	struct xcomm_ep *ep = lane->ep;
	struct xcomm_msg *msg;
	int err;

	if (le64_to_cpu(begin->id) <= ep->last_msg_id)
		return -EPROTO;
	err = msg_admit(lane, &begin->msg, header + (rendezvous ? 0 : length));
	if (err)
		return err;

	msg = xcomm_msg_alloc(ep, &begin->msg, length, rendezvous);
	if (!msg)
		return -ENOMEM;
	msg->flags = le32_to_cpu(begin->flags);
	ep->last_msg_id = le64_to_cpu(begin->id);
	xcomm_id_tree_add(&ep->open_msgs, &msg->id, ep->last_msg_id);
	if (msg->flags & XCOMM_BEGIN_DEFERRED)
		ep->last_deferred = ep->last_msg_id;

	if (!rendezvous)
		xcomm_count(lane->ep, XCOMM_BYTES_RECEIVED, rest - header);
	else if (rest > header)
		msg->offer = *(const struct xcomm_wire_offer *)(begin + 1);
	return msg_dispatch(msg, tag_find_receive(ep, &begin->msg), begin + 1, rest);
}

static int input_on_more(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *more = frame;
	size_t length = xcomm_frame_rest(&more->head, sizeof(*more));
	struct xcomm_msg *msg = xcomm_msg_find_open(lane, more);

	if (IS_ERR_OR_NULL(msg))
		return PTR_ERR_OR_ZERO(msg);
	if (msg->rendezvous || length > msg->length - msg->eager.received)
		return -EPROTO;

	xcomm_count(lane->ep, XCOMM_BYTES_RECEIVED, length);
	if (msg->channel == XCOMM_CHANNEL_STREAM)
		return xcomm_stream_append(msg, more + 1, length);
	if (msg->channel == XCOMM_CHANNEL_AM)
		return xcomm_am_append(msg, more + 1, length);
	return xcomm_msg_append(msg, more + 1, length);
}

/* Messages that come by an endpoint's FIFO, in their places between its frames. */

static bool fifo_msg_is_wanted(struct xcomm_ep *ep, const struct xcomm_frame_short *frame)
{
	struct xcomm_envelope envelope = tag_envelope(ep, frame);

	return frame->channel == XCOMM_CHANNEL_TAG &&
	       xcomm_match_find_posted(&ep->worker->match, &envelope);
}

/* Any message may end the endpoint, and so free its FIFOs. */
static int fifo_take_all(struct xcomm_ep *ep, enum xcomm_drain how)
{
	for (bool is_first = true; ep->fifos; is_first = false) {
		const struct xcomm_frame_short *frame = xcomm_fifo_peek(ep->fifos);
		int err;

		/* A message may have come just before the seal. */
		if (!frame && how == XCOMM_DRAIN_AND_SEAL && !xcomm_fifo_seal(ep->fifos))
			frame = xcomm_fifo_peek(ep->fifos);
		if (IS_ERR_OR_NULL(frame))
			return PTR_ERR_OR_ZERO(frame);
		if (how < XCOMM_DRAIN_ALL && !fifo_msg_is_wanted(ep, frame)) {
			if (!is_first || how == XCOMM_DRAIN_WANTED)
				break;
			how = XCOMM_DRAIN_ALL;
		}
		if (ep->closing.done_seen)
			return -EPROTO;

		xcomm_fifo_consume(ep->fifos);
		xcomm_count(ep, XCOMM_MESSAGES_RECEIVED, 1);
		err = short_arrive(ep, frame);
		if (err)
			return err;
	}
	return 0;
}

void xcomm_fifo_drain(struct xcomm_ep *ep, enum xcomm_drain how)
{
	int err;

	ep->fifos->is_draining = true;
	err = fifo_take_all(ep, xcomm_fifo_should_be_open(ep->fifos) ? how : XCOMM_DRAIN_AND_SEAL);
	if (err)
		xcomm_ep_end(ep, err);
	if (!ep->fifos)
		return;
	ep->fifos->is_draining = false;
	xcomm_fifo_free_cells(ep->fifos);
}

void xcomm_fifos_drain(struct xcomm_worker *worker, enum xcomm_drain how)
{
	struct xcomm_fifos *fifos, *next;

	list_for_each_entry_safe(fifos, next, &worker->direct->open, link) {
		xcomm_fifo_drain(fifos->ep, how);
		cond_resched();
	}
}

static bool fifo_is_open(const struct xcomm_ep *ep)
{
	return ep->fifos && ep->fifos->state == XCOMM_FIFOS_OPEN;
}

/* From a transport's upcalls to the state machines. */

enum {
	ANY_LANE = BIT(0), /* and not only the first */
	HANDSHAKE = BIT(1), /* the handler checks the state, which need not be ready */
	SCHEDULES_ITSELF = BIT(2), /* the handler schedules the endpoint itself, if there is need */
};

#define HANDLER(name, layout, largest, check, run, flags) [XCOMM_FRAME_##name] = { run, flags },

static const struct handler {
	int (*run)(struct xcomm_lane *lane, const void *frame);
	unsigned int flags;
} handlers[XCOMM_NR_FRAME_TYPES] = { XCOMM_FRAMES(HANDLER) };

static __always_inline int lane_run_handler(struct xcomm_lane *lane,
					    const struct xcomm_frame *frame,
					    const struct handler *handler)
{
	trace_xcomm_frame_received(lane, frame);
	if (lane->index && !(handler->flags & ANY_LANE))
		return -EPROTO;
	if (lane->index >= XCOMM_SPARE_LANE && !(handler->flags & HANDSHAKE))
		return -EPROTO;
	if (lane->ep->state != XCOMM_EP_READY && !(handler->flags & HANDSHAKE))
		return -EPROTO;
	if (!(handler->flags & SCHEDULES_ITSELF))
		xcomm_ep_schedule_xmit(lane->ep);
	return handler->run(lane, frame);
}

/* With a constant, the compiler turns the table into a direct call. */
static int lane_handle_frame(struct xcomm_lane *lane, const struct xcomm_frame *frame)
{
	if (frame->type == XCOMM_FRAME_SHORT)
		return lane_run_handler(lane, frame, &handlers[XCOMM_FRAME_SHORT]);
	return lane_run_handler(lane, frame,
				&handlers[array_index_nospec(frame->type, XCOMM_NR_FRAME_TYPES)]);
}

static bool lane_is_open(const struct xcomm_lane *lane)
{
	return lane->ep->lanes[lane->index] == lane;
}

static void lane_take_frames(struct xcomm_conn *conn, const void *frames, size_t length)
{
	struct xcomm_lane *lane = conn->owner;
	struct xcomm_ep *ep = lane->ep;

	/* A frame that came in the clear behind the handshake's would pass for an encrypted one. */
	if (unlikely(conn->awaits_keys) && xcomm_frame_check(frames, length) != length) {
		xcomm_ep_end(ep, -EPROTO);
		return;
	}

	xcomm_keepalive_heard(ep);
	while (length && lane_is_open(lane)) {
		int size = xcomm_frame_check(frames, length);
		int err = size < 0 ? size : lane_handle_frame(lane, frames);

		/* HELLO can move the lane to another endpoint. */
		if (err) {
			xcomm_ep_end(lane->ep, err);
			return;
		}
		frames += size;
		length -= size;
		if (length && need_resched())
			cond_resched();
	}
}

static noinline void lane_take_beside_fifo(struct xcomm_conn *conn, const void *frame,
					   size_t length)
{
	struct xcomm_ep *ep = ((struct xcomm_lane *)conn->owner)->ep;

	if (fifo_is_open(ep))
		xcomm_fifo_drain(ep, XCOMM_DRAIN_ALL);
	lane_take_frames(conn, frame, length);
	if (ep->fifos)
		xcomm_fifo_frame_handled(ep);
	/* A message that waited for this frame may have kept the FIFO from being sealed. */
	if (fifo_is_open(ep) && !xcomm_fifo_should_be_open(ep->fifos))
		xcomm_fifo_drain(ep, XCOMM_DRAIN_AND_SEAL);
}

static void lane_received(struct xcomm_conn *conn, const void *frames, size_t length)
{
	struct xcomm_lane *lane = conn->owner;

	if (unlikely(lane->ep->fifos))
		lane_take_beside_fifo(conn, frames, length);
	else
		lane_take_frames(conn, frames, length);
}

static void lane_established(struct xcomm_conn *conn, const u8 *answer)
{
	struct xcomm_lane *lane = conn->owner;

	trace_xcomm_conn_established(lane, 0);
	memcpy(&lane->auth->answer, answer, XCOMM_ANSWER_SIZE);
	xcomm_auth_begin(lane);
	xcomm_handshake_established(lane);
}

static void lane_writable(struct xcomm_conn *conn)
{
	struct xcomm_lane *lane = conn->owner;

	xcomm_ep_schedule_xmit(lane->ep);
}

static void lane_busy(struct xcomm_conn *conn)
{
	xcomm_on_demand_busy(((struct xcomm_lane *)conn->owner)->ep);
}

static void lane_io_done(struct xcomm_conn *conn, struct xcomm_io *io)
{
	struct xcomm_lane *lane = conn->owner;

	trace_xcomm_conn_io_done(lane, io->pages.length);
	xcomm_ep_schedule_xmit(lane->ep);
	io->done(io);
}

static void lane_failed(struct xcomm_conn *conn, int err)
{
	struct xcomm_lane *lane = conn->owner;

	trace_xcomm_conn_failed(lane, err);
	if (lane->ep->state != XCOMM_EP_READY || lane->index >= XCOMM_SPARE_LANE) {
		xcomm_handshake_failed(lane, err);
		return;
	}
	if (fifo_is_open(lane->ep))
		xcomm_fifo_drain(lane->ep, XCOMM_DRAIN_AND_SEAL);
	xcomm_ep_lost(lane->ep, err);
}

static void lane_closed(struct xcomm_conn *conn)
{
	struct xcomm_lane *lane = conn->owner;
	struct xcomm_ep *ep = lane->ep;

	trace_xcomm_conn_closed(lane, 0);
	xcomm_lane_free(lane);
	ep->nr_conns--;
	xcomm_ep_check_drained(ep);
}

const struct xcomm_proto_ops xcomm_proto_ops = {
	.conn.established = lane_established,
	.conn.received = lane_received,
	.conn.writable = lane_writable,
	.conn.busy = lane_busy,
	.conn.io_done = lane_io_done,
	.conn.failed = lane_failed,
	.conn.closed = lane_closed,
	.on_conn_req = xcomm_listener_on_conn_req,
	.ep_drained = xcomm_ep_drained,
};
