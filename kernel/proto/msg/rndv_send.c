// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sender's side of a rendezvous: answering PULL, and taking FIN and FETCH. */
#include "proto/msg/message.h"

static void rndv_send_chunk_done(struct xcomm_chunk *chunk)
{
	struct xcomm_op *op = chunk->op;

	xcomm_chunk_free(chunk);
	if (op)
		xcomm_send_try_complete(op);
}

static void rndv_send_count(struct xcomm_chunk *chunk, enum xcomm_counter way, u32 bytes)
{
	bytes = xcomm_chunk_new_bytes(chunk, &chunk->op->send.count, bytes);
	xcomm_count(chunk->ep, XCOMM_BYTES_SENT, bytes);
	xcomm_count(chunk->ep, way, bytes);
}

/* Once it is pinned. */
static int rndv_send_expose(struct xcomm_chunk *chunk)
{
	int err = xcomm_chunk_start_io(chunk, chunk->lane->conn->transport->expose);

	if (err)
		return err;

	chunk->length = chunk->io.pages.length;
	chunk->offer = ++chunk->ep->last_offer;
	return 0;
}

static struct xcomm_wire_offer rndv_send_encode_offer(const struct xcomm_chunk *chunk)
{
	return (struct xcomm_wire_offer){
		.window = xcomm_window_encode(&chunk->io.window),
		.id = cpu_to_le32(chunk->offer),
		.length = cpu_to_le32(chunk->length),
	};
}

/* Saves a round trip if it works; otherwise the receiver asks. */
bool xcomm_rndv_send_first_offer(struct xcomm_op *op, struct xcomm_wire_offer *offer)
{
	struct xcomm_ep *ep = op->send.ep;
	struct xcomm_chunk *chunk;

	if (!op->buf.length || !xcomm_may_pin_ahead(ep))
		return false;
	chunk = xcomm_chunk_alloc(ep->lanes[0], op, false, xcomm_rndv_send_io_done);
	if (!chunk)
		return false;

	chunk->length = min_t(size_t, op->buf.length, XCOMM_MAX_PULL);
	if (xcomm_chunk_pin(chunk, XCOMM_PIN_AHEAD) || rndv_send_expose(chunk)) {
		xcomm_chunk_free(chunk);
		return false;
	}

	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_OFFERED);
	chunk->is_first_offer = true;
	*offer = rndv_send_encode_offer(chunk);
	return true;
}

static void rndv_send_revoke(struct xcomm_chunk *chunk)
{
	struct xcomm_conn *conn = chunk->lane->conn;

	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_SPENT);
	if (conn->transport->revoke(conn, &chunk->io))
		rndv_send_chunk_done(chunk);
}

/*
 * On FIN. The first offer's RELEASE would have come before, on the same lane, so
 * it was never used. Any other offer's may still be on its way.
 */
static void rndv_send_withdraw(struct xcomm_op *op)
{
	struct xcomm_chunk *chunk;

	if (!op->nr_chunks)
		return;
	list_for_each_entry(chunk, &op->send.ep->send_chunks, link) {
		if (chunk->op == op && chunk->is_first_offer &&
		    chunk->state == XCOMM_CHUNK_OFFERED) {
			rndv_send_revoke(chunk);
			return;
		}
	}
}

void xcomm_rndv_send_withdraw_offers(struct xcomm_ep *ep)
{
	struct xcomm_chunk *chunk, *next;

	list_for_each_entry_safe(chunk, next, &ep->send_chunks, link)
		if (chunk->is_first_offer && chunk->state == XCOMM_CHUNK_OFFERED)
			rndv_send_revoke(chunk);
}

int xcomm_on_release(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_release *release = frame;
	struct xcomm_chunk *chunk;

	list_for_each_entry(chunk, &lane->ep->send_chunks, link) {
		if (chunk->state != XCOMM_CHUNK_OFFERED || chunk->lane != lane ||
		    chunk->offer != le32_to_cpu(release->offer))
			continue;
		if (le32_to_cpu(release->bytes_read) > chunk->length)
			break;

		rndv_send_count(chunk, XCOMM_BYTES_SENT_ZERO_COPY,
				le32_to_cpu(release->bytes_read));
		rndv_send_revoke(chunk);
		return 0;
	}
	return -EPROTO;
}

int xcomm_on_pull(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_pull *pull = frame;
	struct xcomm_op *op = xcomm_send_find(lane->ep, pull->id);
	u64 offset = le64_to_cpu(pull->offset);
	u32 length = le32_to_cpu(pull->length);
	struct xcomm_chunk *chunk;

	if (lane->ep->nr_unanswered == XCOMM_MAX_PULLS ||
	    le64_to_cpu(pull->id) > lane->ep->last_send_id ||
	    (pull->head.arg != XCOMM_PULL_COPY && !lane->conn->transport->expose))
		return -EPROTO;
	if (op && (!op->send.rendezvous || offset + length > op->buf.length ||
		   (pull->head.arg == XCOMM_PULL_EXPOSE && !op->send.allows_read)))
		return -EPROTO;

	chunk = xcomm_chunk_alloc(lane, op, false, xcomm_rndv_send_io_done);
	if (!chunk)
		return -ENOMEM;

	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_SERVE);
	chunk->pull = le32_to_cpu(pull->pull);
	chunk->offset = offset;
	chunk->length = length;
	chunk->mode = pull->head.arg;
	chunk->remote = xcomm_window_decode(&pull->window);
	lane->ep->nr_unanswered++;
	if (op)
		op->send.pulled = true;
	return 0;
}

/* A chunk whose pages cannot all be pinned at once is written in several pieces. */
static int rndv_send_write_piece(struct xcomm_chunk *chunk)
{
	int err = xcomm_chunk_pin_or_wait(chunk, 0);

	if (err)
		return err;

	chunk->io.window = chunk->remote;
	chunk->io.window.addr += chunk->moved;
	chunk->io.is_part = chunk->moved + chunk->io.pages.length < chunk->length;
	err = xcomm_chunk_start_io(chunk, chunk->lane->conn->transport->write);
	if (err)
		return err;

	chunk->moved += chunk->io.pages.length;
	rndv_send_count(chunk, XCOMM_BYTES_SENT_ZERO_COPY, chunk->io.pages.length);
	return 0;
}

static int rndv_send_copy_rest(struct xcomm_chunk *chunk)
{
	struct xcomm_frame_data *data;

	while (chunk->moved < chunk->length) {
		u32 length =
			min_t(u32, chunk->length - chunk->moved, XCOMM_MAX_FRAME - sizeof(*data));
		int err;

		data = xcomm_lane_reserve(chunk->lane, sizeof(*data) + length);
		if (!data)
			return 0;
		err = xcomm_buf_read(&chunk->op->buf, chunk->offset + chunk->moved, data + 1,
				     length);
		if (err)
			return err;

		data->head = XCOMM_FRAME_HEAD(DATA, 0, sizeof(*data) + length);
		data->pull = cpu_to_le32(chunk->pull);
		data->offset = cpu_to_le32(chunk->moved);
		xcomm_lane_commit(chunk->lane, &data->head);
		rndv_send_count(chunk, XCOMM_BYTES_SENT_COPIED, length);
		chunk->moved += length;
	}
	return 0;
}

static int rndv_send_move(struct xcomm_chunk *chunk)
{
	int err;

	if (chunk->mode == XCOMM_PULL_COPY)
		return rndv_send_copy_rest(chunk);

	if (chunk->mode == XCOMM_PULL_WRITE) {
		err = rndv_send_write_piece(chunk);
	} else {
		err = xcomm_chunk_pin_or_wait(chunk, XCOMM_PIN_WHOLE) ?: rndv_send_expose(chunk);
		if (!err)
			xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_OFFER);
	}
	if (err != -ENOLCK && err != -EOPNOTSUPP)
		return err;

	/* The receiver's CPU may not write pages that are mapped for a device. */
	if (chunk->mode == XCOMM_PULL_WRITE) {
		chunk->declined = true;
		xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_END);
		return 0;
	}
	chunk->mode = XCOMM_PULL_COPY;
	return rndv_send_copy_rest(chunk);
}

static bool rndv_send_is_given_up(const struct xcomm_op *op)
{
	return !op || op->status || op->state == XCOMM_SEND_OVER;
}

static void rndv_send_serve(struct xcomm_chunk *chunk)
{
	struct xcomm_op *op = chunk->op;

	if (!rndv_send_is_given_up(op) && !op->fault_wait && !chunk->pinned) {
		int err = rndv_send_move(chunk);

		if (err && err != -EBUSY)
			xcomm_send_buf_error(op, err);
	}
	if (chunk->state == XCOMM_CHUNK_TO_SERVE &&
	    (rndv_send_is_given_up(op) || chunk->moved == chunk->length))
		xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_END);
}

static enum xcomm_end_kind rndv_send_end_kind(const struct xcomm_chunk *chunk)
{
	if (chunk->declined)
		return XCOMM_END_DECLINED;
	return chunk->moved < chunk->length ? XCOMM_END_FAILED : XCOMM_END_DONE;
}

static void rndv_send_send_end(struct xcomm_chunk *chunk)
{
	struct xcomm_conn *conn = chunk->lane->conn;
	struct xcomm_frame_end end = {
		.head = XCOMM_FRAME_HEAD(END, rndv_send_end_kind(chunk), sizeof(end)),
		.pull = cpu_to_le32(chunk->pull),
	};

	if (!xcomm_lane_send(chunk->lane, &end.head))
		return;
	if (chunk->mode == XCOMM_PULL_WRITE && conn->transport->invalidate_remote)
		conn->transport->invalidate_remote(conn, &chunk->remote);

	chunk->ep->nr_unanswered--;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_SPENT);
	if (!chunk->pinned)
		rndv_send_chunk_done(chunk);
}

static void rndv_send_send_offer(struct xcomm_chunk *chunk)
{
	struct xcomm_frame_offer offer = {
		.head = XCOMM_FRAME_HEAD(OFFER, 0, sizeof(offer)),
		.pull = cpu_to_le32(chunk->pull),
		.offer = rndv_send_encode_offer(chunk),
	};

	if (!xcomm_lane_send(chunk->lane, &offer.head))
		return;
	chunk->ep->nr_unanswered--;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_OFFERED);
}

void xcomm_rndv_send_xmit(struct xcomm_ep *ep)
{
	struct xcomm_chunk *chunk, *next;

	list_for_each_entry_safe(chunk, next, &ep->send_chunks, link) {
		if (chunk->state == XCOMM_CHUNK_TO_SERVE && !xcomm_ep_has_ended(ep))
			rndv_send_serve(chunk);
		if (xcomm_ep_has_ended(ep))
			return;

		if (chunk->state == XCOMM_CHUNK_TO_END)
			rndv_send_send_end(chunk);
		else if (chunk->state == XCOMM_CHUNK_TO_OFFER)
			rndv_send_send_offer(chunk);
	}
}

void xcomm_rndv_send_io_done(struct xcomm_io *io)
{
	struct xcomm_chunk *chunk = container_of(io, struct xcomm_chunk, io);

	if (chunk->state == XCOMM_CHUNK_SPENT)
		rndv_send_chunk_done(chunk);
	else
		xcomm_chunk_unpin(chunk);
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
	/* First, since a control frame that finds no memory closes the lanes. */
	rndv_send_withdraw(op);
	if (op->send.channel == XCOMM_CHANNEL_STREAM && op->status)
		xcomm_stream_end_sending(lane->ep, true);
	if (op->send.needs_commit && !op->status)
		xcomm_send_ctrl_id(lane->ep, XCOMM_FRAME_COMMIT, 0, op->send.id.id);
	if (!xcomm_ep_has_ended(lane->ep))
		xcomm_send_set_state(op, XCOMM_SEND_OVER);
	return 0;
}

int xcomm_on_fetch(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *fetch = frame;
	struct xcomm_op *op = xcomm_send_find(lane->ep, fetch->id);

	/* It may have crossed this side's ABORT. */
	if (!op)
		return le64_to_cpu(fetch->id) <= lane->ep->last_send_id ? 0 : -EPROTO;
	if (!op->send.deferred || op->send.pulled)
		return -EPROTO;

	op->send.deferred = false;
	op->send.rendezvous = false;
	xcomm_send_set_state(op, XCOMM_SEND_EAGER);
	return 0;
}
