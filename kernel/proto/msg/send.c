// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turning sends into frames: at once if they are short, and otherwise from their queues. */
#include "mem/flat.h"
#include "proto/msg/message.h"

/* The header of SHORT, with which EAGER and RNDV start too. @size is the whole frame's. */
static __always_inline struct xcomm_frame_short short_header(const struct xcomm_req *req, u8 type,
							     u8 channel, size_t size)
{
	return (struct xcomm_frame_short){
		.head = { type, req->flags >> XCOMM_SPACE_SHIFT, cpu_to_le16(size) },
		.tag = cpu_to_le64(req->completion.tag),
		.imm = cpu_to_le64(req->completion.imm),
		.channel = channel,
		.has_imm = !!(req->flags & XCOMM_HAS_IMM),
	};
}

/* Whether a message would overtake nothing, and the peer has room for it. */
static bool ep_is_clear(const struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	const struct xcomm_flow *flow = &ep->channels[channel].flow;

	return ep->state == XCOMM_EP_READY && list_empty(&ep->channels[channel].sendq) &&
	       list_empty(&ep->eager) && list_empty(&ep->ctrl_frames) &&
	       xcomm_amount_fits(&flow->sent, &flow->allowed, bytes);
}

static bool ep_copies(const struct xcomm_ep *ep, size_t length)
{
	return length < min(ep->rndv_threshold, ep->zcopy_threshold);
}

static bool ep_takes_short_send(const struct xcomm_ep *ep, u8 channel, size_t length)
{
	if (ep->closing.asked || ep->closing.by_peer || !list_empty(&ep->rma.queue))
		return false;
	if (channel == XCOMM_CHANNEL_STREAM && ep->stream.shut)
		return false;
	return ep_copies(ep, length);
}

static __always_inline bool short_read(struct xcomm_ep *ep, const struct iov_iter *from, void *to,
				       size_t length)
{
	return !length || xcomm_flat_read(&ep->worker->ctx->mm_ctx, from, 0, to, length);
}

/* The frame is in place, with @bytes after its fixed part. */
static __always_inline void short_commit(struct xcomm_ep *ep, struct xcomm_frame_short *frame,
					 u8 channel, size_t bytes)
{
	xcomm_lane_commit(ep->lanes[0], &frame->head);
	xcomm_flow_spend(ep, channel, bytes);
	xcomm_count(ep, XCOMM_MESSAGES_SENT, 1);
	if (ep->may_piggyback)
		xcomm_credit_piggyback(ep);
}

static __always_inline void short_count_payload(struct xcomm_ep *ep, size_t length)
{
	xcomm_count(ep, XCOMM_BYTES_SENT, length);
	xcomm_count(ep, XCOMM_BYTES_SENT_COPIED, length);
}

/* The payload has been copied, so the send need not wait for the transport. */
static void short_complete(struct xcomm_ep *ep, struct xcomm_req *req, size_t length)
{
	req->completion.length = length;
	req->completion.handle = ep->handle.id;
	req->completion.value = ep->attr.value;
	req->completion.source = ep->peer_id;
	xcomm_req_deliver(ep->worker, req);
}

bool xcomm_send_short(struct xcomm_ep *ep, struct xcomm_req *req, u8 channel,
		      const struct iov_iter *header)
{
	size_t header_length = header ? iov_iter_count(header) : 0;
	size_t length = iov_iter_count(&req->iter), bytes = header_length + length;
	struct xcomm_frame_short *frame;

	if (!ep_takes_short_send(ep, channel, length) || !ep_is_clear(ep, channel, bytes))
		return false;
	frame = xcomm_lane_reserve(ep->lanes[0], sizeof(*frame) + bytes);
	if (!frame || !short_read(ep, header, frame + 1, header_length) ||
	    !short_read(ep, &req->iter, (void *)(frame + 1) + header_length, length))
		return false;

	*frame = short_header(req, XCOMM_FRAME_SHORT, channel, sizeof(*frame) + bytes);
	short_commit(ep, frame, channel, bytes);
	short_count_payload(ep, length);
	xcomm_ep_flush_soon(ep);
	short_complete(ep, req, length);
	return true;
}

bool xcomm_send_short_notice(struct xcomm_ep *ep, const struct xcomm_req *put)
{
	struct xcomm_frame_short *frame;

	if (!ep_is_clear(ep, XCOMM_CHANNEL_TAG, 0))
		return false;
	frame = xcomm_lane_reserve(ep->lanes[0], sizeof(*frame));
	if (!frame)
		return false;
	*frame = short_header(put, XCOMM_FRAME_SHORT, XCOMM_CHANNEL_TAG, sizeof(*frame));
	short_commit(ep, frame, XCOMM_CHANNEL_TAG, 0);
	return true;
}

bool xcomm_send_short_reply(struct xcomm_ep *ep, const struct xcomm_frame_request *get,
			    const struct xcomm_memory *memory)
{
	u64 length = le64_to_cpu(get->length);
	struct xcomm_frame_short *frame;

	if (length > XCOMM_MAX_SHORT || !ep_copies(ep, length) || memory->on_demand ||
	    memory->dmabuf || !ep_is_clear(ep, XCOMM_CHANNEL_REPLY, length))
		return false;
	frame = xcomm_lane_reserve(ep->lanes[0], sizeof(*frame) + length);
	if (!frame || xcomm_memory_copy(memory, le64_to_cpu(get->offset), frame + 1, length, false))
		return false;

	*frame = (struct xcomm_frame_short){
		.head = XCOMM_FRAME_HEAD(SHORT, 0, sizeof(*frame) + length),
		.tag = get->id,
		.channel = XCOMM_CHANNEL_REPLY,
	};
	short_commit(ep, frame, XCOMM_CHANNEL_REPLY, length);
	short_count_payload(ep, length);
	xcomm_ep_flush_soon(ep);
	return true;
}

static bool stream_is_shutdown(struct xcomm_op *op)
{
	return xcomm_op_result(op)->kind == XCOMM_KIND_STREAM_SHUTDOWN;
}

static int stream_admit_send(struct xcomm_ep *ep, struct xcomm_op *op)
{
	if (ep->stream.shut)
		return -EPIPE;
	ep->stream.shut = stream_is_shutdown(op);
	return 0;
}

/* True if the send needs no message. */
static bool stream_takes_send(struct xcomm_op *op)
{
	struct xcomm_ep *ep = op->send.ep;

	if (op->status || ep->stream.broken) {
		xcomm_send_abort(op, ep->closing.by_peer ? xcomm_ep_peer_gone(ep) : -EPIPE);
		return true;
	}
	if (!stream_is_shutdown(op))
		return false;
	xcomm_stream_end_sending(ep, false);
	if (!xcomm_ep_has_ended(ep))
		xcomm_send_set_state(op, XCOMM_SEND_OVER);
	return true;
}

void xcomm_send_post(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel)
{
	int status = xcomm_ep_refusal(ep);

	if (!status && channel == XCOMM_CHANNEL_STREAM)
		status = stream_admit_send(ep, op);
	if (status)
		xcomm_op_complete(op, status);
	else
		xcomm_send_queue(ep, op, channel);
}

/* The frames that start a message, and those that carry an eager one. */

static struct xcomm_lane *send_first_lane(const struct xcomm_op *op)
{
	return op->send.ep->lanes[0];
}

/* Commit the reserved header with the next @length bytes, straight from the sender's pages. */
static bool send_payload_zero_copy(struct xcomm_op *op, size_t header_size, size_t length)
{
	struct xcomm_conn *conn = send_first_lane(op)->conn;
	struct xcomm_ep *ep = op->send.ep;
	struct xcomm_chunk *chunk;

	if (op->buf.length < ep->zcopy_threshold || !length || !conn->transport->commit_pages ||
	    !xcomm_may_pin_ahead(ep))
		return false;

	chunk = xcomm_chunk_alloc(send_first_lane(op), op, false, xcomm_rndv_send_io_done);
	if (!chunk)
		return false;
	chunk->offset = op->offset;
	chunk->length = length;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_SPENT);
	if (xcomm_chunk_pin(chunk, XCOMM_PIN_WHOLE) ||
	    conn->transport->commit_pages(conn, header_size, &chunk->io)) {
		xcomm_chunk_free(chunk);
		return false;
	}

	xcomm_count(ep, XCOMM_BYTES_SENT_ZERO_COPY, length);
	return true;
}

/* Reserve @frame, an active message's header if this is its first, and @length bytes more. */
static void *send_start_frame(struct xcomm_op *op, struct xcomm_frame *frame, size_t size,
			      size_t header, size_t length)
{
	void *room = xcomm_lane_reserve(send_first_lane(op), size + header + length);

	if (!room)
		return NULL;
	frame->size = cpu_to_le16(size + header + length);
	memcpy(room, frame, size);
	if (header)
		memcpy(room + size, op->bounce->bytes, header);
	return room + size + header;
}

/* Send @frame with as much payload as fits. Gives -EBUSY, or an error of the buffer. */
static int send_payload(struct xcomm_op *op, struct xcomm_frame *frame, size_t size)
{
	size_t header = frame->type == XCOMM_FRAME_MORE ? 0 : op->send.header_length;
	size_t length = min_t(size_t, op->buf.length - op->offset, XCOMM_MAX_FRAME - size - header);
	void *payload = send_start_frame(op, frame, size, header, length);
	struct xcomm_lane *lane = send_first_lane(op);

	if (!payload)
		return -EBUSY;
	if (send_payload_zero_copy(op, size + header, length)) {
		trace_xcomm_frame_sent(lane, frame);
	} else {
		int err = xcomm_buf_read(&op->buf, op->offset, payload, length);

		if (err)
			return err;
		xcomm_lane_commit(lane, frame);
		xcomm_count(lane->ep, XCOMM_BYTES_SENT_COPIED, length);
	}
	op->offset += length;
	xcomm_count(lane->ep, XCOMM_BYTES_SENT, length);
	return 0;
}

static int send_without_payload(struct xcomm_op *op, struct xcomm_frame_begin *frame)
{
	if (!send_start_frame(op, &frame->msg.head, sizeof(*frame), op->send.header_length, 0))
		return -EBUSY;
	xcomm_lane_commit(send_first_lane(op), &frame->msg.head);
	return 0;
}

static u32 send_eager_flags(struct xcomm_op *op)
{
	u32 flags = xcomm_op_req(op)->flags;

	if (flags & XCOMM_SYNC)
		return XCOMM_BEGIN_SYNC;
	return flags & XCOMM_ACK ? XCOMM_BEGIN_ACK : 0;
}

static void send_fill_begin(struct xcomm_frame_begin *frame, struct xcomm_op *op, u8 type,
			    u32 flags)
{
	frame->msg = short_header(xcomm_op_req(op), type, op->send.channel, sizeof(*frame));
	frame->id = cpu_to_le64(op->send.ep->last_send_id + 1);
	frame->length = cpu_to_le64(op->buf.length);
	frame->flags = cpu_to_le32(flags);
}

static void send_count_begun(struct xcomm_op *op, size_t eager_bytes)
{
	xcomm_flow_spend(op->send.ep, op->send.channel, op->send.header_length + eager_bytes);
	xcomm_count(op->send.ep, XCOMM_MESSAGES_SENT, 1);
}

static void send_take_id(struct xcomm_op *op)
{
	struct xcomm_ep *ep = op->send.ep;

	xcomm_id_tree_add(&ep->sends, &op->send.id, ++ep->last_send_id);
}

static void send_after_payload(struct xcomm_op *op)
{
	if (op->offset == op->buf.length)
		xcomm_send_set_state(op,
				     send_eager_flags(op) ? XCOMM_SEND_WAITING : XCOMM_SEND_OVER);
}

/* This and the functions that begin a send give 0, or -EBUSY if there is no room. */
static int send_more(struct xcomm_op *op)
{
	struct xcomm_frame_id more = {
		.head.type = XCOMM_FRAME_MORE,
		.id = cpu_to_le64(op->send.id.id),
	};
	int err = send_payload(op, &more.head, sizeof(more));

	if (err == -EBUSY)
		return err;
	if (err)
		xcomm_send_buf_error(op, err);
	else
		send_after_payload(op);
	return 0;
}

static int send_begin_short(struct xcomm_op *op)
{
	struct xcomm_frame_short frame;
	int err;

	frame = short_header(xcomm_op_req(op), XCOMM_FRAME_SHORT, op->send.channel, sizeof(frame));
	err = send_payload(op, &frame.head, sizeof(frame));
	if (err)
		return err;

	send_count_begun(op, op->buf.length);
	xcomm_send_set_state(op, XCOMM_SEND_OVER);
	return 0;
}

static int send_begin_eager(struct xcomm_op *op)
{
	struct xcomm_frame_begin frame;
	int err;

	send_fill_begin(&frame, op, XCOMM_FRAME_EAGER, send_eager_flags(op));
	err = send_payload(op, &frame.msg.head, sizeof(frame));
	/* The first frame alone holds the message's place, so that later ones need not wait. */
	if (err == -EAGAIN)
		err = send_without_payload(op, &frame);
	if (err)
		return err;

	send_count_begun(op, op->buf.length);
	send_take_id(op);
	xcomm_send_set_state(op, XCOMM_SEND_EAGER);
	send_after_payload(op);
	return 0;
}

static bool send_windows_hold_any_chunk(const struct xcomm_ep *ep)
{
	for (u8 i = 0; i < ep->nr_lanes; i++)
		if (ep->lanes[i]->conn->dma_limits.max_pages < XCOMM_PAGES_MAX)
			return false;
	return true;
}

/* In a flow whose sender only waits, its CPU might as well copy every other message. */
static bool send_shares_flow(const struct xcomm_op *op, const struct xcomm_transport *transport)
{
	const struct xcomm_ep *ep = op->send.ep;

	return transport->bulk == XCOMM_BULK_BOTH && ep->last_send_id % 2 &&
	       !RB_EMPTY_ROOT(&ep->sends) && READ_ONCE(ep->worker->engine.busy_poll);
}

/* A chunk is read only if all of it can be pinned at once, but it can be written in pieces. */
static u32 send_automatic_scheme(const struct xcomm_op *op, const struct xcomm_transport *transport)
{
	if (op->buf.length <= transport->read_limit)
		return send_shares_flow(op, transport) ? 0 : XCOMM_BEGIN_READ;
	if (transport->bulk == XCOMM_BULK_WRITES || !xcomm_buf_pins_easily(&op->buf) ||
	    !send_windows_hold_any_chunk(op->send.ep))
		return 0;
	return XCOMM_BEGIN_READ | (transport->bulk == XCOMM_BULK_BOTH ? XCOMM_BEGIN_SHARE : 0);
}

/* The flags for RNDV. Without any, the receiver opens windows and the sender writes. */
static u32 send_rendezvous_flags(const struct xcomm_op *op)
{
	const struct xcomm_transport *transport = send_first_lane(op)->conn->transport;
	const struct xcomm_ep *ep = op->send.ep;
	u32 flags = 0;
	u8 i;

	/* Copy if rendezvous is turned off, or if a short message has only lacked credit. */
	if (!xcomm_buf_is_device_only(&op->buf) &&
	    (ep->rndv_threshold == XCOMM_NEVER ||
	     op->buf.length < min_t(u64, ep->rndv_threshold, XCOMM_MAX_FRAME)))
		return XCOMM_BEGIN_COPY;

	for (i = 0; i < ep->nr_lanes; i++)
		if (ep->lanes[i]->conn->keeps_page_refs)
			flags = XCOMM_BEGIN_COMMIT;
	if (!transport->read || ep->attr.scheme == XCOMM_SCHEME_PUT)
		return flags;
	if (ep->attr.scheme == XCOMM_SCHEME_GET)
		return flags | XCOMM_BEGIN_READ;
	/* siw may send from a window's pages after it has closed, so it is read only on request. */
	return flags ?: send_automatic_scheme(op, transport);
}

static int send_begin_rendezvous(struct xcomm_op *op, u32 flags)
{
	bool has_header = op->send.header_length;
	struct {
		struct xcomm_frame_begin begin;
		struct xcomm_wire_offer offer;
	} __packed frame;

	if (!(flags & XCOMM_BEGIN_COPY) && xcomm_keeps_to_first_lane(op->send.ep, &op->buf))
		flags |= XCOMM_BEGIN_FIRST_LANE;
	/* A window is opened only when there is room to name it. */
	if (!xcomm_lane_reserve(send_first_lane(op), sizeof(frame)))
		return -EBUSY;
	send_fill_begin(&frame.begin, op, XCOMM_FRAME_RNDV, flags | send_eager_flags(op));
	if (has_header && send_without_payload(op, &frame.begin))
		return -EBUSY;
	op->send.rendezvous = true;
	op->send.deferred = flags & XCOMM_BEGIN_DEFERRED;
	op->send.allows_read = flags & XCOMM_BEGIN_READ;
	op->send.needs_commit = flags & XCOMM_BEGIN_COMMIT;
	if (!has_header && op->send.allows_read && xcomm_rndv_send_first_offer(op, &frame.offer))
		frame.begin.msg.head.size = cpu_to_le16(sizeof(frame));
	send_count_begun(op, 0);
	send_take_id(op);
	xcomm_send_set_state(op, XCOMM_SEND_WAITING);
	/* Opening a window has ended the reservation, so it goes as a control frame. */
	if (!has_header)
		xcomm_send_ctrl(op->send.ep, &frame.begin.msg.head);
	return 0;
}

/* For an eager one that has credit only for its header. */
static int send_begin_deferred(struct xcomm_op *op)
{
	if (op->send.channel != XCOMM_CHANNEL_TAG)
		return send_begin_rendezvous(op, send_rendezvous_flags(op));
	return send_begin_rendezvous(op, XCOMM_BEGIN_COPY | XCOMM_BEGIN_DEFERRED);
}

static int send_begin_message(struct xcomm_op *op, bool eager)
{
	int err = -EAGAIN;

	if (!eager)
		return send_begin_rendezvous(op, send_rendezvous_flags(op));

	if (!send_eager_flags(op) && op->send.header_length + op->buf.length <= XCOMM_MAX_SHORT)
		err = send_begin_short(op);
	if (err == -EAGAIN)
		err = send_begin_eager(op);
	if (!xcomm_buf_is_lost(err))
		return err;

	xcomm_send_abort(op, err);
	return 0;
}

static bool send_goes_eagerly(struct xcomm_op *op)
{
	size_t most = op->send.channel == XCOMM_CHANNEL_AM ? XCOMM_MAX_EAGER_AM : XCOMM_MAX_EAGER;
	size_t length = op->buf.length;

	/* Only a tagged send may have to wait for its receive with nothing to deliver. */
	if (!length && xcomm_op_result(op)->kind != XCOMM_KIND_SEND)
		return true;
	if (length >= op->send.ep->rndv_threshold && !(xcomm_op_req(op)->flags & XCOMM_EAGER))
		return false;
	return length <= most && !xcomm_buf_is_device_only(&op->buf);
}

/* Returns false if the queue must wait. */
static bool send_try_begin(struct xcomm_ep *ep, struct xcomm_op *op)
{
	size_t header = op->send.header_length;
	u8 channel = op->send.channel;
	bool eager = send_goes_eagerly(op);

	if (channel == XCOMM_CHANNEL_STREAM && stream_takes_send(op))
		return true;
	switch (xcomm_flow_ask(ep, channel, header, header + (eager ? op->buf.length : 0))) {
	case XCOMM_FLOW_GO:
		return !send_begin_message(op, eager);
	case XCOMM_FLOW_HEADER_ONLY:
		return !send_begin_deferred(op);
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
	if (!op || op->state != XCOMM_SEND_QUEUED || !send_try_begin(ep, op)) {
		*open &= ~BIT(channel);
		return false;
	}
	ep->last_channel = channel;
	return true;
}

bool xcomm_send_xmit(struct xcomm_ep *ep)
{
	unsigned long open = ep->used_channels;
	bool began = false;

	/* A control frame that waits may be a RNDV, which no later message may overtake. */
	while (open && !xcomm_ep_has_ended(ep) && list_empty(&ep->ctrl_frames)) {
		if (list_empty(&ep->eager))
			began |= send_begin_next(ep, &open);
		else if (send_more(list_first_entry(&ep->eager, struct xcomm_op, link)))
			return false;
		if (need_resched())
			cond_resched();
	}
	return began && !open;
}
