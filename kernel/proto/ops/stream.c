// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/ops/ops.h"

static struct xcomm_msg *stream_first_msg(struct xcomm_stream *stream)
{
	return list_first_entry_or_null(&stream->msgs, struct xcomm_msg, unexpected.link);
}

static bool stream_is_being_pulled(const struct xcomm_msg *msg)
{
	return msg && msg->state == XCOMM_MSG_MATCHED;
}

static struct xcomm_op *stream_first_op(struct list_head *ops)
{
	return list_first_entry_or_null(ops, struct xcomm_op, link);
}

/* Nothing that has yet to be taken will be. */
static void stream_stop_receiving(struct xcomm_ep *ep, int status)
{
	struct xcomm_stream *stream = &ep->stream;
	struct xcomm_msg *msg;

	if (!stream->status || stream_first_msg(stream))
		stream->status = status;
	stream->unread = 0;
	while ((msg = stream_first_msg(stream))) {
		list_del_init(&msg->unexpected.link);
		xcomm_msg_abort(msg, status);
		cond_resched();
	}
}

/* For bytes that are next in the stream. Returns false if no receive can take them all now. */
static bool stream_place(struct xcomm_stream *stream, const void *bytes, size_t length)
{
	struct xcomm_op *op = stream_first_op(&stream->receives);

	if (!op || op->status || op->fault_wait || length > op->buf.length - op->offset ||
	    xcomm_buf_write(&op->buf, op->offset, bytes, length))
		return false;
	op->offset += length;
	/* So that the next frame of the packet finds the next receive. */
	if (op->offset == op->buf.length)
		list_move_tail(&op->link, &stream->filling);
	return true;
}

bool xcomm_stream_take_at_once(struct xcomm_ep *ep, const void *bytes, size_t length)
{
	struct xcomm_stream *stream = &ep->stream;

	if (stream->status || stream_first_msg(stream) || !stream_place(stream, bytes, length))
		return false;
	xcomm_ep_schedule_xmit(ep);
	return true;
}

int xcomm_stream_append(struct xcomm_msg *msg, const void *payload, size_t length)
{
	struct xcomm_stream *stream = &msg->ep->stream;

	if (msg != stream_first_msg(stream) || msg->taken < msg->eager.received ||
	    !stream_place(stream, payload, length))
		return xcomm_msg_append(msg, payload, length);

	stream->unread -= length;
	msg->eager.received += length;
	msg->taken += length;
	if (msg->taken == msg->length) {
		list_del_init(&msg->unexpected.link);
		xcomm_msg_drop(msg, XCOMM_FIN_TAKEN);
	}
	return 0;
}

int xcomm_stream_arrive(struct xcomm_msg *msg, const void *payload, size_t length)
{
	struct xcomm_ep *ep = msg->ep;
	struct xcomm_stream *stream = &ep->stream;

	if (stream->end_seen || msg->length > U64_MAX - stream->unread) {
		xcomm_msg_free(msg);
		return -EPROTO;
	}
	if (stream->status || !msg->length) {
		xcomm_msg_drop(msg, stream->status ? XCOMM_FIN_REFUSED : XCOMM_FIN_TAKEN);
		return 0;
	}
	xcomm_ep_announce(ep);
	list_add_tail(&msg->unexpected.link, &stream->msgs);
	stream->unread += msg->length;
	return msg->rendezvous ? 0 : xcomm_stream_append(msg, payload, length);
}

int xcomm_on_eos(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame *eos = frame;
	struct xcomm_ep *ep = lane->ep;

	if (ep->stream.end_seen)
		return -EPROTO;
	xcomm_ep_announce(ep);
	ep->used_channels |= BIT(XCOMM_CHANNEL_STREAM);
	ep->stream.end_seen = true;
	if (!ep->stream.status)
		ep->stream.status = eos->arg ? -EREMOTEIO : -ENODATA;
	return 0;
}

static void stream_resume(struct xcomm_op *op, int err)
{
	xcomm_op_set_status(op, err);
	xcomm_ep_schedule_xmit(op->stream.ep);
}

/* Each take_*() returns false if the receive must wait. */
static bool stream_take_eager(struct xcomm_op *op, struct xcomm_msg *msg, size_t *length)
{
	int err;

	*length = min3(*length, (size_t)(msg->eager.received - msg->taken), (size_t)SZ_64K);
	err = xcomm_buf_write(&op->buf, op->offset, msg->eager.bytes + msg->taken, *length);
	if (err)
		xcomm_op_set_status(op, err == -EAGAIN ? xcomm_op_wait_for_page(op, stream_resume) :
							 err);
	return !err && *length;
}

static void stream_piece_done(struct xcomm_req *req)
{
	struct xcomm_op *piece = xcomm_req_op(req), *op = piece->owner;
	int status = req->completion.status;
	size_t offset = piece->buf.base - op->buf.base;

	op->nr_subreqs--;
	xcomm_ep_schedule_xmit(op->stream.ep);
	if (!status || offset > op->stream.intact)
		return;
	op->stream.intact = offset;
	op->status = status;
	op->stream.ep->stream.status = status;
	stream_stop_receiving(op->stream.ep, status);
}

static bool stream_take_piece(struct xcomm_op *op, struct xcomm_msg *msg, size_t length)
{
	struct xcomm_op *piece;

	if (stream_is_being_pulled(msg))
		return false;
	piece = xcomm_subreq_alloc(op->worker, XCOMM_KIND_STREAM_RECV, op, stream_piece_done);
	if (!piece) {
		xcomm_op_set_status(op, -ENOMEM);
		return false;
	}
	op->nr_subreqs++;
	xcomm_buf_init_part(&piece->buf, &op->buf, op->offset, length);
	/* COMMIT comes only after the last piece, so an earlier one must not be in need of it. */
	if ((msg->flags & XCOMM_BEGIN_COMMIT) && msg->taken + length < msg->length)
		msg->flags |= XCOMM_BEGIN_COPY;
	xcomm_msg_bind(msg, piece);
	piece->skip = msg->taken;
	xcomm_rndv_recv_update(piece);
	return true;
}

static bool stream_take(struct xcomm_op *op, struct xcomm_msg *msg)
{
	size_t length = min_t(u64, op->buf.length - op->offset, msg->length - msg->taken);

	if (msg->status) {
		stream_stop_receiving(op->stream.ep, msg->status);
		return false;
	}
	if (!(msg->rendezvous ? stream_take_piece(op, msg, length) :
				stream_take_eager(op, msg, &length)))
		return false;
	op->offset += length;
	op->stream.ep->stream.unread -= length;
	msg->taken += length;
	if (msg->taken < msg->length)
		return true;
	list_del_init(&msg->unexpected.link);
	if (!msg->rendezvous)
		xcomm_msg_free(msg);
	return true;
}

/* Why no byte will follow those that are here, or zero. */
static int stream_end_status(const struct xcomm_ep *ep)
{
	if (ep->stream.status || ep->state != XCOMM_EP_DEAD)
		return ep->stream.status;
	return ep->closing.asked && ep->closing.bye_seen ? -ECANCELED : ep->status;
}

/* Returns false if the receive wants more. */
static bool stream_fill(struct xcomm_op *op)
{
	struct xcomm_ep *ep = op->stream.ep;
	struct xcomm_stream *stream = &ep->stream;

	while (!op->status && !op->fault_wait && op->offset < op->buf.length &&
	       stream_first_msg(stream)) {
		if (!stream_take(op, stream_first_msg(stream)))
			break;
		cond_resched();
	}
	if (op->fault_wait)
		return false;
	if (op->status || op->offset == op->buf.length ||
	    (op->offset && !(xcomm_op_req(op)->flags & XCOMM_WAITALL)))
		return true;
	if (stream_first_msg(stream) || !stream_end_status(ep))
		return false;
	op->status = stream_end_status(ep);
	stream->end_received = true;
	return true;
}

static void stream_complete_recv(struct xcomm_op *op)
{
	struct xcomm_completion *result = xcomm_op_result(op);
	struct xcomm_ep *ep = op->stream.ep;

	result->source = ep->peer_id;
	result->value = ep->attr.value;
	result->length = min(op->offset, op->stream.intact);
	if (ep->stream.has_gap) {
		result->length = 0;
		op->status = ep->stream.status;
	}
	ep->stream.has_gap |= op->stream.intact != SIZE_MAX;
	xcomm_op_complete(op, 0);
}

static void stream_report_ready(struct xcomm_worker *worker)
{
	while (!list_empty(&worker->ready_streams) && !list_empty(&worker->stream_waiters)) {
		struct xcomm_op *op = stream_first_op(&worker->stream_waiters);
		struct xcomm_completion *result = xcomm_op_result(op);
		struct xcomm_ep *ep;

		ep = list_first_entry(&worker->ready_streams, struct xcomm_ep, stream.ready_link);
		list_del_init(&ep->stream.ready_link);
		ep->stream.reported = true;
		result->handle = ep->handle.id;
		result->value = ep->attr.value;
		result->source = ep->peer_id;
		result->length = ep->stream.unread;
		xcomm_op_complete(op, 0);
	}
}

static void stream_update_ready(struct xcomm_ep *ep)
{
	struct xcomm_stream *stream = &ep->stream;
	bool is_ready = stream->unread || (stream_end_status(ep) && !stream->end_received);

	if (!is_ready || stream->reported || !ep->announced || ep->closing.asked ||
	    !list_empty(&stream->receives)) {
		list_del_init(&stream->ready_link);
	} else if (list_empty(&stream->ready_link)) {
		list_add_tail(&stream->ready_link, &ep->worker->ready_streams);
		stream_report_ready(ep->worker);
	}
}

void xcomm_stream_xmit(struct xcomm_ep *ep)
{
	struct xcomm_stream *stream = &ep->stream;
	struct xcomm_op *op;

	if (stream->end_due && ep->state == XCOMM_EP_READY &&
	    list_empty(&ep->channels[XCOMM_CHANNEL_STREAM].sendq)) {
		stream->end_sent = false;
		xcomm_stream_end_sending(ep, true);
	}
	while ((op = stream_first_op(&stream->receives)) && stream_fill(op)) {
		list_move_tail(&op->link, &stream->filling);
		cond_resched();
	}
	/* No receive can follow, and the peer's sends must not wait for one. */
	if (ep->closing.asked && !op && !stream_is_being_pulled(stream_first_msg(stream)))
		stream_stop_receiving(ep, -ECANCELED);
	while ((op = stream_first_op(&stream->filling)) && !op->nr_subreqs) {
		stream_complete_recv(op);
		cond_resched();
	}
	stream_update_ready(ep);
}

void xcomm_stream_post_recv(struct xcomm_ep *ep, struct xcomm_op *op)
{
	op->state = XCOMM_STREAM_RECEIVING;
	op->stream.ep = ep;
	op->stream.intact = SIZE_MAX;
	list_add_tail(&op->link, &ep->stream.receives);
	list_del_init(&ep->stream.ready_link);
	ep->stream.reported = false;
	ep->used_channels |= BIT(XCOMM_CHANNEL_STREAM);
	xcomm_ep_schedule_xmit(ep);
}

void xcomm_stream_post_waiter(struct xcomm_op *op)
{
	op->state = XCOMM_STREAM_WAITING;
	list_add_tail(&op->link, &op->worker->stream_waiters);
	stream_report_ready(op->worker);
}

void xcomm_stream_abort_recv(struct xcomm_op *op, int status)
{
	xcomm_op_stop_waiting(op);
	xcomm_ep_schedule_xmit(op->stream.ep);
	if (op->offset && op->offset == op->buf.length)
		return;
	xcomm_op_set_status(op, status);
	/* One that has taken nothing has no place in the order. */
	if (!op->offset)
		stream_complete_recv(op);
}

void xcomm_stream_close(struct xcomm_ep *ep)
{
	struct xcomm_stream *stream = &ep->stream;
	struct xcomm_op *op;

	while ((op = stream_first_op(&stream->filling))) {
		stream_complete_recv(op);
		cond_resched();
	}
	while ((op = stream_first_op(&stream->receives))) {
		xcomm_op_set_status(op, -ECANCELED);
		stream_complete_recv(op);
		cond_resched();
	}
	stream_stop_receiving(ep, -ECANCELED);
	list_del(&stream->ready_link);
}
