// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A send's changes of state, from its queue to its completion. */
#include "proto/msg/message.h"

/* The states that may follow each. */
static const u16 send_moves[XCOMM_REGION_CLOSING + 1] = {
	[XCOMM_OP_NEW] = BIT(XCOMM_SEND_QUEUED),
	[XCOMM_SEND_QUEUED] = BIT(XCOMM_SEND_EAGER) | BIT(XCOMM_SEND_WAITING) |
			      BIT(XCOMM_SEND_OVER),
	[XCOMM_SEND_EAGER] = BIT(XCOMM_SEND_EAGER) | BIT(XCOMM_SEND_WAITING) | BIT(XCOMM_SEND_OVER),
	[XCOMM_SEND_WAITING] = BIT(XCOMM_SEND_EAGER) | BIT(XCOMM_SEND_OVER),
	[XCOMM_SEND_OVER] = BIT(XCOMM_SEND_OVER),
	[XCOMM_RMA_POSTED] = BIT(XCOMM_SEND_QUEUED), /* a put's notice */
};

void xcomm_send_try_complete(struct xcomm_op *op)
{
	struct xcomm_ep *ep = op->send.ep;

	if (op->state != XCOMM_SEND_OVER || op->nr_chunks)
		return;

	list_del(&op->send.ep_link);
	xcomm_op_complete(op, 0);
	if (ep->closing.announced || ep->closing.by_peer)
		xcomm_ep_schedule_xmit(ep);
}

void xcomm_send_set_state(struct xcomm_op *op, enum xcomm_op_state state)
{
	struct xcomm_ep *ep = op->send.ep;

	WARN_ON_ONCE(!(send_moves[op->state] & BIT(state)));
	op->state = state;
	list_del_init(&op->link);
	if (state == XCOMM_SEND_QUEUED)
		list_add_tail(&op->link, &ep->channels[op->send.channel].sendq);
	if (state == XCOMM_SEND_EAGER)
		list_add_tail(&op->link, &ep->eager);
	if (state != XCOMM_SEND_OVER)
		return;

	xcomm_op_stop_waiting(op);
	xcomm_id_tree_del(&ep->sends, &op->send.id);
	xcomm_send_try_complete(op);
}

void xcomm_send_queue(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel)
{
	op->send = (struct xcomm_send_state){ .ep = ep, .channel = channel };
	if (channel == XCOMM_CHANNEL_AM)
		op->send.header_length = xcomm_op_result(op)->imm;
	xcomm_id_node_init(&op->send.id);
	list_add_tail(&op->send.ep_link, &ep->all_sends);
	xcomm_send_set_state(op, XCOMM_SEND_QUEUED);
	ep->used_channels |= BIT(channel);
	xcomm_ep_schedule_xmit(ep);
}

struct xcomm_op *xcomm_send_find(struct xcomm_ep *ep, __le64 id)
{
	struct xcomm_id_node *id_node = xcomm_id_tree_find(&ep->sends, le64_to_cpu(id));

	return xcomm_id_entry(id_node, struct xcomm_op, send.id);
}

void xcomm_stream_end_sending(struct xcomm_ep *ep, bool broken)
{
	struct xcomm_frame eos = XCOMM_FRAME_HEAD(EOS, broken, sizeof(eos));
	struct xcomm_stream *stream = &ep->stream;

	stream->shut = true;
	stream->broken |= broken;
	if (stream->end_sent)
		return;
	stream->end_sent = true;
	stream->end_due = ep->state < XCOMM_EP_READY;
	if (!stream->end_due)
		xcomm_send_ctrl(ep, &eos);
}

void xcomm_stream_cut(struct xcomm_op *op, int status)
{
	struct xcomm_stream *stream = &op->send.ep->stream;

	stream->end_due |= !stream->end_sent;
	stream->end_sent = true;
	xcomm_ep_schedule_xmit(op->send.ep);
	xcomm_op_set_status(op, status);
	xcomm_send_set_state(op, XCOMM_SEND_OVER);
}

void xcomm_send_abort(struct xcomm_op *op, int status)
{
	struct xcomm_ep *ep = op->send.ep;

	/* Before ABORT, which may end the endpoint with a status of its own. */
	xcomm_op_set_status(op, status);
	if (xcomm_id_node_is_linked(&op->send.id) && !op->send.abort_sent)
		xcomm_send_ctrl_id(ep, XCOMM_FRAME_ABORT, 0, op->send.id.id);
	op->send.abort_sent = true;
	if (op->send.channel == XCOMM_CHANNEL_STREAM && op->status)
		xcomm_stream_end_sending(ep, true);
	xcomm_ep_schedule_xmit(ep);

	/* The peer may be reading the window that RNDV offered, until it says FIN. */
	if (op->state == XCOMM_SEND_WAITING && op->send.rendezvous && op->nr_chunks)
		xcomm_op_stop_waiting(op);
	else
		xcomm_send_set_state(op, XCOMM_SEND_OVER);
}

void xcomm_send_cancel(struct xcomm_op *op)
{
	if (op->state == XCOMM_SEND_QUEUED) {
		xcomm_send_abort(op, -ECANCELED);
		return;
	}
	if (op->state == XCOMM_SEND_OVER || op->send.cancel_sent)
		return;

	if (op->send.rendezvous || (xcomm_op_req(op)->flags & XCOMM_SYNC)) {
		op->send.cancel_sent = true;
		xcomm_send_ctrl_id(op->send.ep, XCOMM_FRAME_CANCEL, 0, op->send.id.id);
	}
}

static void send_resume(struct xcomm_op *op, int err)
{
	if (err) {
		xcomm_send_abort(op, err);
		return;
	}
	if (op->state == XCOMM_SEND_EAGER)
		xcomm_send_set_state(op, XCOMM_SEND_EAGER);
	xcomm_ep_schedule_xmit(op->send.ep);
}

/* An active message is reported when it is whole, and any other takes its place as it begins. */
static bool send_holds_up_channel(const struct xcomm_op *op)
{
	return op->state == XCOMM_SEND_EAGER && op->send.channel == XCOMM_CHANNEL_AM &&
	       op->send.ep->attr.flags & XCOMM_EP_ORDERED_AM;
}

/* One that must not be passed waits at the head of its queue, where all shortcuts look too. */
void xcomm_send_buf_error(struct xcomm_op *op, int err)
{
	if (err == -EAGAIN)
		err = xcomm_op_wait_for_page(op, send_resume);
	if (err)
		xcomm_send_abort(op, err);
	else if (send_holds_up_channel(op))
		list_move(&op->link, &op->send.ep->channels[op->send.channel].sendq);
	else
		list_del_init(&op->link);
}
