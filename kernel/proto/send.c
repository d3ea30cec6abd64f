// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/flow.h"
#include "proto/rndv.h"
#include "proto/send.h"
#include "proto/stream.h"

void xcomm_send_queue(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel)
{
	op->send = (struct xcomm_send_state){ .ep = ep, .channel = channel };
	if (channel == XCOMM_CHANNEL_AM)
		op->send.header_length = xcomm_op_result(op)->imm;
	xcomm_key_init(&op->send.id);
	op->state = XCOMM_SEND_QUEUED;
	list_add_tail(&op->send.ep_link, &ep->all_sends);
	list_add_tail(&op->link, &ep->channels[channel].sendq);
	ep->used_channels |= BIT(channel);
	xcomm_ep_touch(ep);
}

void xcomm_send_post(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel)
{
	int status = xcomm_ep_refusal(ep);

	if (!status && channel == XCOMM_CHANNEL_STREAM)
		status = xcomm_stream_admit_send(ep, op);
	if (status)
		xcomm_op_complete(op, status);
	else
		xcomm_send_queue(ep, op, channel);
}

struct xcomm_op *xcomm_send_find(struct xcomm_ep *ep, __le64 id)
{
	struct xcomm_key *key = xcomm_index_find(&ep->sends, le64_to_cpu(id));

	return xcomm_key_entry(key, struct xcomm_op, send.id);
}

void xcomm_send_settle(struct xcomm_op *op)
{
	struct xcomm_ep *ep = op->send.ep;

	if (op->state != XCOMM_SEND_OVER || op->nr_chunks)
		return;

	list_del(&op->send.ep_link);
	xcomm_op_complete(op, 0);
	if (ep->closing.announced || ep->closing.by_peer)
		xcomm_ep_touch(ep);
}

void xcomm_send_advance(struct xcomm_op *op, enum xcomm_op_state state)
{
	struct xcomm_ep *ep = op->send.ep;

	op->state = state;
	list_del_init(&op->link);
	if (state == XCOMM_SEND_EAGER)
		list_add_tail(&op->link, &ep->eager);
	if (state != XCOMM_SEND_OVER)
		return;

	xcomm_op_unpark(op);
	xcomm_index_del(&ep->sends, &op->send.id);
	xcomm_send_settle(op);
}

void xcomm_send_abort(struct xcomm_op *op, int status)
{
	struct xcomm_ep *ep = op->send.ep;

	/* Before ABORT, which may end the endpoint with a status of its own. */
	xcomm_op_set_status(op, status);
	if (xcomm_key_is_indexed(&op->send.id) && !op->send.abort_sent)
		xcomm_notify_id(ep, XCOMM_FRAME_ABORT, 0, op->send.id.id);
	op->send.abort_sent = true;
	if (op->send.channel == XCOMM_CHANNEL_STREAM && op->status)
		xcomm_stream_end_sending(ep, true);
	xcomm_ep_touch(ep);

	/* The peer may be reading the window that RNDV offered, until it says FIN. */
	if (op->state == XCOMM_SEND_WAITING && op->send.rendezvous && op->nr_chunks)
		xcomm_op_unpark(op);
	else
		xcomm_send_advance(op, XCOMM_SEND_OVER);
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
		xcomm_notify_id(op->send.ep, XCOMM_FRAME_CANCEL, 0, op->send.id.id);
	}
}

static void send_resume(struct xcomm_op *op, int err)
{
	if (err) {
		xcomm_send_abort(op, err);
		return;
	}
	if (op->state == XCOMM_SEND_EAGER)
		xcomm_send_advance(op, XCOMM_SEND_EAGER);
	xcomm_ep_touch(op->send.ep);
}

void xcomm_send_stumble(struct xcomm_op *op, int err)
{
	if (err == -EAGAIN)
		err = xcomm_op_park(op, send_resume);
	if (err)
		xcomm_send_abort(op, err);
	else
		list_del_init(&op->link);
}

int xcomm_on_fin(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *fin = frame;
	struct xcomm_op *op = xcomm_send_find(lane->ep, fin->id);

	/* It may have crossed this side's ABORT. */
	if (!op)
		return le64_to_cpu(fin->id) <= lane->ep->last_send_id ? 0 : -EPROTO;
	if (fin->head.arg == XCOMM_FIN_TAKEN && op->state != XCOMM_SEND_WAITING)
		return -EPROTO;

	xcomm_op_set_status(op, xcomm_outcome_status(fin->head.arg));
	/* First, since a notice that finds no memory closes the lanes. */
	xcomm_serve_withdraw(op);
	if (op->send.channel == XCOMM_CHANNEL_STREAM && op->status)
		xcomm_stream_end_sending(lane->ep, true);
	if (op->send.needs_commit && !op->status)
		xcomm_notify_id(lane->ep, XCOMM_FRAME_COMMIT, 0, op->send.id.id);
	if (!xcomm_ep_has_ended(lane->ep))
		xcomm_send_advance(op, XCOMM_SEND_OVER);
	return 0;
}

static bool send_goes_eagerly(struct xcomm_op *op)
{
	size_t most = op->send.channel == XCOMM_CHANNEL_AM ? XCOMM_MAX_EAGER_AM : XCOMM_MAX_EAGER;
	size_t length = op->buf.length;

	/* Only a tagged send may have to wait for its receive with nothing to deliver. */
	if (!length && xcomm_op_result(op)->kind != XCOMM_KIND_SEND)
		return true;
	return length < op->send.ep->rndv_threshold && length <= most &&
	       !xcomm_buf_is_device_only(&op->buf);
}

/* Returns false if the queue must wait. */
static bool send_try_begin(struct xcomm_ep *ep, struct xcomm_op *op)
{
	size_t header = op->send.header_length;
	u8 channel = op->send.channel;
	bool eager = send_goes_eagerly(op);

	if (channel == XCOMM_CHANNEL_STREAM && xcomm_stream_takes_send(op))
		return true;
	switch (xcomm_flow_ask(ep, channel, header, header + (eager ? op->buf.length : 0))) {
	case XCOMM_FLOW_GO:
		return !xcomm_send_begin(op, eager);
	case XCOMM_FLOW_HEADER_ONLY:
		return !xcomm_send_defer(op);
	case XCOMM_FLOW_FULL:
		/* A program that is closing may never make room, and may be waiting for us. */
		if (!ep->closing.by_peer || channel >= XCOMM_CHANNEL_RMA)
			return false;
		xcomm_send_abort(op, xcomm_ep_peer_gone(ep));
		return true;
	default:
		return false;
	}
}

/* The channels take turns. @open loses those that can do no more. */
static bool send_begin_next(struct xcomm_ep *ep, unsigned long *open)
{
	u8 channel = __ffs(*open & ~GENMASK(ep->last_channel, 0) ?: *open);
	struct xcomm_op *op;

	op = list_first_entry_or_null(&ep->channels[channel].sendq, struct xcomm_op, link);
	if (!op || !send_try_begin(ep, op)) {
		*open &= ~BIT(channel);
		return false;
	}
	ep->last_channel = channel;
	return true;
}

bool xcomm_send_push(struct xcomm_ep *ep)
{
	unsigned long open = ep->used_channels;
	bool began = false;

	/* A notice that waits may be a RNDV, which no later message may overtake. */
	while (open && !xcomm_ep_has_ended(ep) && list_empty(&ep->notices)) {
		if (list_empty(&ep->eager))
			began |= send_begin_next(ep, &open);
		else if (xcomm_send_more(list_first_entry(&ep->eager, struct xcomm_op, link)))
			return false;
		if (need_resched())
			cond_resched();
	}
	return began && !open;
}
