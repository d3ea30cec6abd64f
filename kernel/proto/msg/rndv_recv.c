// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The receiver's side of a rendezvous: asking for chunks, and taking them in. */
#include "proto/msg/message.h"

/* If ep->stall_ticking, before a pull is freed. */
static void stall_chunk_done(struct xcomm_chunk *chunk)
{
	struct xcomm_ep *ep = chunk->ep;

	ep->chunk_done = true;
	/* Those that were asked for later may have waited behind it. */
	list_for_each_entry_from(chunk, &ep->recv_chunks, link)
		chunk->op->msg->idle_ticks = 0;
}

/* Enough to keep a link busy, and few enough that a stuck sender leaves room for others. */
#define PULLS_PER_MESSAGE 4
/* A buffer that could not be pinned here may be pinnable a little further on. */
#define COPY_CHUNK SZ_256K
/* What 120 kbit/s carry well within the default keepalive. */
#define SLOW_CHUNK SZ_256K
#define QUICK_CHUNK_JIFFIES (2 * HZ)

/*
 * On rdma a ping waits behind a READ, so long READs on a slow link could outlast the keepalive.
 * Until the link has carried a SLOW_CHUNK in QUICK_CHUNK_JIFFIES, a message moves one at a time.
 */
static bool rndv_recv_must_pace(const struct xcomm_ep *ep)
{
	return !ep->link_is_quick && ep->lanes[0]->conn->transport->reads_delay_pings;
}

/* A few bytes cross even a slow link at once, so a short chunk gets only its share of the time. */
static void rndv_recv_note_pace(const struct xcomm_chunk *chunk)
{
	unsigned long share =
		QUICK_CHUNK_JIFFIES * min_t(u32, chunk->length, SLOW_CHUNK) / SLOW_CHUNK;
	unsigned long took = jiffies - chunk->began;

	if (took < share || took >= QUICK_CHUNK_JIFFIES)
		chunk->ep->link_is_quick = took < share;
}

static void rndv_recv_finish(struct xcomm_op *op)
{
	struct xcomm_msg *msg = op->msg;

	/* A bad buffer is the receiver's own affair, like a short one, unless it tears a stream. */
	if (op->status && (!xcomm_buf_is_bad(op->status) || msg->channel == XCOMM_CHANNEL_STREAM)) {
		xcomm_msg_fail(msg, op->status);
		return;
	}
	if (xcomm_msg_is_in_stream(msg)) {
		xcomm_msg_set_state(msg, XCOMM_MSG_NEW);
		xcomm_op_complete(op, 0);
		return;
	}
	xcomm_msg_answer_taken(msg);
	if (op->status || !(msg->flags & XCOMM_BEGIN_COMMIT)) {
		xcomm_recv_complete(op);
		xcomm_msg_free(msg);
	}
}

/* After any change: queue the receive if it has more to ask for, or finish it. */
void xcomm_rndv_recv_update(struct xcomm_op *op)
{
	bool wants_more = !op->status && op->offset < op->buf.length;
	struct xcomm_ep *ep = op->msg->ep;

	if (op->status)
		xcomm_op_stop_waiting(op);

	if (!wants_more || op->fault_wait) {
		list_del_init(&op->link);
	} else {
		if (list_empty(&op->link))
			list_add_tail(&op->link, &ep->pullq);
		xcomm_ep_schedule_xmit(ep);
	}
	if (!wants_more && !op->nr_chunks)
		rndv_recv_finish(op);
}

static void rndv_recv_resume(struct xcomm_op *op, int err)
{
	xcomm_op_set_status(op, err);
	xcomm_rndv_recv_update(op);
}

static void rndv_recv_buf_error(struct xcomm_op *op, int err)
{
	xcomm_op_set_status(op,
			    err == -EAGAIN ? xcomm_op_wait_for_page(op, rndv_recv_resume) : err);
}

/* The sender's buffer stays as it is until FIN, so a range can simply be asked for again. */
static void rndv_recv_chunk_done(struct xcomm_chunk *chunk)
{
	struct xcomm_op *op = chunk->op;

	if (chunk->again)
		op->offset = min_t(u64, op->offset, chunk->offset);
	else
		xcomm_count(chunk->ep, XCOMM_BYTES_RECEIVED,
			    xcomm_chunk_new_bytes(chunk, &op->count, chunk->length));
	rndv_recv_note_pace(chunk);
	if (chunk->ep->stall_ticking)
		stall_chunk_done(chunk);
	xcomm_chunk_free(chunk);
	xcomm_rndv_recv_update(op);
}

static void rndv_recv_window_closed(struct xcomm_chunk *chunk)
{
	if (!chunk->declined) {
		rndv_recv_chunk_done(chunk);
		return;
	}

	xcomm_chunk_unpin(chunk);
	chunk->declined = false;
	chunk->mode = XCOMM_PULL_COPY;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_ASK);
}

static void rndv_recv_io_done(struct xcomm_io *io)
{
	struct xcomm_chunk *chunk = container_of(io, struct xcomm_chunk, io);

	if (chunk->state == XCOMM_CHUNK_SPENT) {
		rndv_recv_window_closed(chunk);
		return;
	}

	xcomm_chunk_unpin(chunk);
	chunk->moved = chunk->length;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_RELEASE);
}

static void rndv_recv_take_offer(struct xcomm_chunk *chunk, const struct xcomm_wire_offer *offer)
{
	chunk->offer = le32_to_cpu(offer->id);
	chunk->remote = xcomm_window_decode(&offer->window);
	chunk->io.window = chunk->remote;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_READ);
}

static void rndv_recv_read(struct xcomm_chunk *chunk)
{
	struct xcomm_conn *conn = chunk->lane->conn;
	int err = chunk->op->status ? -ECANCELED : conn->transport->read(conn, &chunk->io);

	if (err == -EBUSY)
		return;
	if (err)
		chunk->op->msg->flags |= XCOMM_BEGIN_COPY;
	chunk->again = err;
	xcomm_chunk_set_state(chunk, err ? XCOMM_CHUNK_TO_RELEASE : XCOMM_CHUNK_READING);
}

static bool rndv_recv_is_for_reading(const struct xcomm_chunk *chunk)
{
	u8 flags = chunk->op->msg->flags;

	if (!(flags & XCOMM_BEGIN_READ) || !chunk->lane->conn->transport->read)
		return false;
	/* A sender that cannot pin the whole chunk would answer with a copy. */
	if (xcomm_buf_is_device_only(&chunk->op->buf))
		return false;
	return !(flags & XCOMM_BEGIN_SHARE) || chunk->offset / XCOMM_MAX_PULL % 2 == 0;
}

/* With the pages pinned, choose how the bytes get there. Gives -EBUSY or -EOPNOTSUPP. */
static int rndv_recv_plan_zero_copy(struct xcomm_chunk *chunk, bool offered)
{
	struct xcomm_msg *msg = chunk->op->msg;
	int err = 0;

	chunk->length = chunk->io.pages.length;
	if (offered) {
		rndv_recv_take_offer(chunk, &msg->offer);
		msg->offer.length = 0;
	} else if (rndv_recv_is_for_reading(chunk)) {
		chunk->mode = XCOMM_PULL_EXPOSE;
	} else {
		err = xcomm_chunk_start_io(chunk, chunk->lane->conn->transport->expose);
		chunk->mode = err ? XCOMM_PULL_COPY : XCOMM_PULL_WRITE;
	}
	return err;
}

static struct xcomm_lane *rndv_recv_next_lane(struct xcomm_ep *ep, struct xcomm_op *op)
{
	if (op->msg->flags & XCOMM_BEGIN_FIRST_LANE || xcomm_keeps_to_first_lane(ep, &op->buf))
		return ep->lanes[0];
	ep->next_lane = ep->next_lane + 1 < ep->nr_lanes ? ep->next_lane + 1 : 0;
	return ep->lanes[ep->next_lane];
}

/* Gives -EBUSY to wait for locked memory, or an error of the buffer. */
static int rndv_recv_start_chunk(struct xcomm_ep *ep, struct xcomm_op *op)
{
	struct xcomm_msg *msg = op->msg;
	bool offered = !op->skip && !op->offset && msg->offer.length &&
		       ep->lanes[0]->conn->transport->read;
	struct xcomm_chunk *chunk;
	int err = -EOPNOTSUPP;

	chunk = xcomm_chunk_alloc(offered ? ep->lanes[0] : rndv_recv_next_lane(ep, op), op, true,
				  rndv_recv_io_done);
	if (!chunk)
		return -ENOMEM;
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_TO_ASK);
	chunk->mode = XCOMM_PULL_COPY;
	chunk->pull = ++ep->last_pull;
	chunk->offset = op->offset;
	chunk->length = min_t(size_t, op->buf.length - op->offset,
			      offered ? le32_to_cpu(msg->offer.length) : XCOMM_MAX_PULL);
	/* This may use only a part of the first offer. PULL asks for the rest. */
	if (rndv_recv_must_pace(ep))
		chunk->length = min_t(u32, chunk->length, SLOW_CHUNK);
	chunk->began = jiffies;

	if (!(msg->flags & XCOMM_BEGIN_COPY) && chunk->lane->conn->transport->expose)
		err = xcomm_chunk_pin_or_wait(chunk, XCOMM_PIN_WRITE | XCOMM_PIN_LEAVE_RESERVE) ?:
			      rndv_recv_plan_zero_copy(chunk, offered);

	if (err == -ENOLCK || err == -EOPNOTSUPP) {
		chunk->length = min_t(u32, chunk->length, COPY_CHUNK);
	} else if (err) {
		xcomm_chunk_free(chunk);
		return err;
	}
	op->offset += chunk->length;
	return 0;
}

/* Returns false if no later receive can start one either. */
static bool rndv_recv_start_chunks(struct xcomm_ep *ep, struct xcomm_op *op)
{
	unsigned int most = rndv_recv_must_pace(ep) ? 1 : PULLS_PER_MESSAGE;
	int err = 0;

	while (!err && op->offset < op->buf.length && op->nr_chunks < most) {
		if (ep->nr_pulls == XCOMM_MAX_PULLS || ep->is_draining)
			return false;
		err = rndv_recv_start_chunk(ep, op);
	}

	if (err == -EBUSY)
		return false;
	if (err == -ENOMEM) {
		xcomm_ep_end(ep, err);
		return false;
	}

	if (err)
		rndv_recv_buf_error(op, err);
	if (err || op->offset == op->buf.length)
		xcomm_rndv_recv_update(op);
	return true;
}

static void rndv_recv_send_pull(struct xcomm_chunk *chunk)
{
	struct xcomm_frame_pull pull = {
		.head = XCOMM_FRAME_HEAD(PULL, chunk->mode, sizeof(pull)),
		.pull = cpu_to_le32(chunk->pull),
		.id = cpu_to_le64(chunk->op->msg->id.id),
		.offset = cpu_to_le64(chunk->op->skip + chunk->offset),
		.length = cpu_to_le32(chunk->length),
	};

	if (chunk->mode == XCOMM_PULL_WRITE)
		pull.window = xcomm_window_encode(&chunk->io.window);
	if (xcomm_lane_send(chunk->lane, &pull.head))
		xcomm_chunk_set_state(chunk, XCOMM_CHUNK_ASKED);
}

static void rndv_recv_send_release(struct xcomm_chunk *chunk)
{
	struct xcomm_conn *conn = chunk->lane->conn;
	struct xcomm_frame_release release = {
		.head = XCOMM_FRAME_HEAD(RELEASE, 0, sizeof(release)),
		.offer = cpu_to_le32(chunk->offer),
		.bytes_read = cpu_to_le32(chunk->moved),
	};

	if (!xcomm_lane_send(chunk->lane, &release.head))
		return;
	if (conn->transport->invalidate_remote)
		conn->transport->invalidate_remote(conn, &chunk->remote);
	xcomm_ep_schedule_xmit(chunk->ep);
	rndv_recv_chunk_done(chunk);
}

void xcomm_rndv_recv_xmit(struct xcomm_ep *ep)
{
	struct xcomm_chunk *chunk, *next_chunk;
	struct xcomm_op *op, *next_op;

	list_for_each_entry_safe(op, next_op, &ep->pullq, link) {
		if (xcomm_ep_has_ended(ep) || !rndv_recv_start_chunks(ep, op))
			break;
		cond_resched();
	}

	list_for_each_entry_safe(chunk, next_chunk, &ep->recv_chunks, link) {
		if (xcomm_ep_has_ended(ep))
			break;
		if (chunk->state == XCOMM_CHUNK_TO_READ)
			rndv_recv_read(chunk);
		if (chunk->state == XCOMM_CHUNK_TO_ASK)
			rndv_recv_send_pull(chunk);
		else if (chunk->state == XCOMM_CHUNK_TO_RELEASE)
			rndv_recv_send_release(chunk);
	}
}

void xcomm_rndv_recv_forget_offers(struct xcomm_ep *ep)
{
	struct xcomm_msg *msg;

	list_for_each_entry(msg, &ep->msgs, ep_link) {
		if (msg->rendezvous)
			msg->offer.length = 0;
		cond_resched();
	}
}

static struct xcomm_chunk *rndv_recv_find_asked(struct xcomm_lane *lane, __le32 pull)
{
	struct xcomm_chunk *chunk;

	list_for_each_entry(chunk, &lane->ep->recv_chunks, link)
		if (chunk->pull == le32_to_cpu(pull))
			return chunk->state == XCOMM_CHUNK_ASKED && chunk->lane == lane ? chunk :
											  NULL;
	return NULL;
}

int xcomm_on_data(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_data *data = frame;
	size_t length = xcomm_frame_rest(&data->head, sizeof(*data));
	struct xcomm_chunk *chunk = rndv_recv_find_asked(lane, data->pull);
	u32 offset = le32_to_cpu(data->offset);
	int err;

	if (!chunk || chunk->mode == XCOMM_PULL_WRITE || offset + length > chunk->length)
		return -EPROTO;
	chunk->op->msg->idle_ticks = 0;
	if (chunk->again || chunk->op->status)
		return 0;

	err = xcomm_buf_write(&chunk->op->buf, chunk->offset + offset, data + 1, length);
	if (err) {
		chunk->again = true;
		rndv_recv_buf_error(chunk->op, err);
		xcomm_rndv_recv_update(chunk->op);
	}
	return 0;
}

int xcomm_on_end(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_end *end = frame;
	struct xcomm_chunk *chunk = rndv_recv_find_asked(lane, end->pull);
	struct xcomm_conn *conn = lane->conn;

	if (!chunk || (end->head.arg == XCOMM_END_DECLINED && chunk->mode != XCOMM_PULL_WRITE))
		return -EPROTO;

	chunk->declined = end->head.arg == XCOMM_END_DECLINED;
	if (end->head.arg == XCOMM_END_FAILED) {
		chunk->again = true;
		xcomm_op_set_status(chunk->op, -EREMOTEIO);
		xcomm_rndv_recv_update(chunk->op);
	}
	xcomm_chunk_set_state(chunk, XCOMM_CHUNK_SPENT);
	if (chunk->mode != XCOMM_PULL_WRITE || conn->transport->revoke(conn, &chunk->io))
		rndv_recv_window_closed(chunk);
	return 0;
}

int xcomm_on_offer(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_offer *offer = frame;
	struct xcomm_chunk *chunk = rndv_recv_find_asked(lane, offer->pull);

	if (!chunk || chunk->mode != XCOMM_PULL_EXPOSE ||
	    le32_to_cpu(offer->offer.length) != chunk->length)
		return -EPROTO;

	rndv_recv_take_offer(chunk, &offer->offer);
	return 0;
}
