// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The send queue, the packets that gather frames for it, and their credits. */
#include "transport/rdma/rdma.h"

#define HEADER_SIZE sizeof(struct xcomm_rdma_header)

/* The header is written as the packet is posted, to return all the credit that there is. */
static void packet_stamp(struct xcomm_rdma_conn *conn, struct xcomm_rdma_packet *packet)
{
	struct xcomm_rdma_header *header = packet->buffer.data;

	*header = (struct xcomm_rdma_header){
		.credits = cpu_to_le16(xcomm_rdma_recv_take_credits(&conn->recv)),
		.flags = (conn->send.starved ? XCOMM_RDMA_STARVED : 0) |
			 (conn->send.trim_due ? XCOMM_RDMA_TRIM : 0),
	};
	conn->send.trim_due = false;
	conn->send.starved = false;
	conn->send.nr_queued--;

	if (packet->op.kind == XCOMM_RDMA_OP_PACKET)
		ib_dma_sync_single_for_device(conn->device->ib, packet->buffer.dma, packet->length,
					      DMA_TO_DEVICE);
}

static void packet_sent(struct xcomm_rdma_conn *conn, struct xcomm_rdma_packet *packet)
{
	struct xcomm_rdma_dma_map *tail = packet->tail;

	ib_dma_sync_single_for_cpu(conn->device->ib, packet->buffer.dma, packet->length,
				   DMA_TO_DEVICE);
	xcomm_rdma_packet_put(conn->pool, packet);
	conn->send.nr_uncompleted--;
	if (tail)
		xcomm_rdma_dma_map_done(conn, tail);
}

/* Well short of the depth, so that a full queue always has a completion to come. */
#define MAX_UNSIGNALLED (XCOMM_RDMA_SQ_DEPTH / 4)

void xcomm_rdma_sq_init(struct xcomm_rdma_sq *sq)
{
	INIT_LIST_HEAD(&sq->backlog);
	INIT_LIST_HEAD(&sq->in_flight);
	sq->room = XCOMM_RDMA_SQ_DEPTH;
}

static struct xcomm_rdma_packet *sq_to_packet(struct xcomm_rdma_op *op)
{
	if (op->kind != XCOMM_RDMA_OP_INLINE && op->kind != XCOMM_RDMA_OP_PACKET)
		return NULL;
	return container_of(op, struct xcomm_rdma_packet, op);
}

/*
 * Whatever holds memory is signalled. That returns buffers without waiting for
 * later traffic, and keeps siw from lending them to TCP beyond their completion.
 */
static bool sq_holds_memory(const struct xcomm_rdma_op *op)
{
	return op->kind >= XCOMM_RDMA_OP_PACKET;
}

static void sq_take_slots(struct xcomm_rdma_conn *conn, struct xcomm_rdma_op *op)
{
	struct xcomm_rdma_sq *sq = &conn->sq;
	struct ib_send_wr *wr;

	op->last->next = NULL;
	for (wr = op->first; wr; wr = wr->next)
		wr->wr_id = conn->wr_id;

	sq->room -= op->nr_wrs;
	sq->unsignalled += op->nr_wrs;

	if (sq_holds_memory(op)) {
		sq->last_ticket = sq->last_ticket % U16_MAX + 1;
		op->ticket = sq->last_ticket;
		op->last->wr_id |= FIELD_PREP(XCOMM_RDMA_WR_TICKET, op->ticket);
	} else if (sq->unsignalled < MAX_UNSIGNALLED && op->kind != XCOMM_RDMA_OP_PROBE) {
		return;
	}

	op->last->send_flags |= IB_SEND_SIGNALED;
	op->last->wr_id |= FIELD_PREP(XCOMM_RDMA_WR_SLOTS, sq->unsignalled);
	sq->unsignalled = 0;
}

/* Move as much of the backlog as fits to @batch, and chain its work requests. */
static struct ib_send_wr *sq_gather(struct xcomm_rdma_conn *conn, struct list_head *batch)
{
	struct ib_send_wr *first = NULL, **tail = &first;
	struct xcomm_rdma_op *op, *next;

	list_for_each_entry_safe(op, next, &conn->sq.backlog, link) {
		struct xcomm_rdma_packet *packet = sq_to_packet(op);

		if (op->nr_wrs > conn->sq.room)
			break;
		if (packet)
			packet_stamp(conn, packet);
		sq_take_slots(conn, op);
		*tail = op->first;
		tail = &op->last->next;
		list_move_tail(&op->link, batch);
	}
	return first;
}

static void sq_post(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_op *op, *next;
	struct ib_send_wr *first;
	LIST_HEAD(batch);

	first = sq_gather(conn, &batch);
	if (!first)
		return;

	/* It had room, so the QP is on its way down. Teardown finds what is in flight. */
	if (xcomm_rdma_post_send(conn->device, conn->qp, first))
		xcomm_rdma_conn_stall(conn, -ECONNRESET);

	list_for_each_entry_safe(op, next, &batch, link) {
		list_del_init(&op->link);
		if (sq_holds_memory(op))
			list_add_tail(&op->link, &conn->sq.in_flight);
		else if (op->kind == XCOMM_RDMA_OP_INLINE)
			xcomm_rdma_packet_put(conn->pool, sq_to_packet(op));
	}
}

/* The oldest, except on siw, where later work overtakes a READ. */
static struct xcomm_rdma_op *sq_find_op(struct xcomm_rdma_sq *sq, u16 ticket)
{
	struct xcomm_rdma_op *op;

	list_for_each_entry(op, &sq->in_flight, link)
		if (op->ticket == ticket)
			return op;
	return NULL;
}

void xcomm_rdma_sq_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc)
{
	u16 ticket = FIELD_GET(XCOMM_RDMA_WR_TICKET, wc->wr_id);
	struct xcomm_rdma_op *op = ticket ? sq_find_op(&conn->sq, ticket) : NULL;

	conn->sq.room += FIELD_GET(XCOMM_RDMA_WR_SLOTS, wc->wr_id);
	conn->sq.nr_completed += FIELD_GET(XCOMM_RDMA_WR_SLOTS, wc->wr_id);
	if (!op)
		return;

	list_del_init(&op->link);
	if (op->kind == XCOMM_RDMA_OP_PACKET)
		packet_sent(conn, sq_to_packet(op));
	else if (op->kind == XCOMM_RDMA_OP_GRANT)
		xcomm_rdma_grant_registered(op);
	else
		xcomm_rdma_dma_map_done(conn, container_of(op, struct xcomm_rdma_dma_map, op));
}

/* Once the QP has been destroyed. DMA maps and registrations are on lists of their own. */
void xcomm_rdma_sq_discard(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_op *op, *next;

	list_splice_init(&conn->sq.backlog, &conn->sq.in_flight);
	list_for_each_entry_safe(op, next, &conn->sq.in_flight, link) {
		list_del(&op->link);
		if (sq_to_packet(op))
			xcomm_rdma_packet_destroy(conn->device, sq_to_packet(op));
	}
}

#define FIRST_IWARP_MS 10
#define FIRST_PROBE_MS 500
#define LAST_INTERVAL_MS 10240

/* An empty write's key is not checked, but some adapters treat zero specially. */
#define ANY_KEY 1

static void zero_write_post(struct xcomm_rdma_conn *conn, enum xcomm_rdma_op_kind kind)
{
	struct xcomm_rdma_zero_write *zero_write = &conn->zero_write;

	/* With a backlog, more is to follow anyway, and the last write may be part of it. */
	if (!list_empty(&conn->sq.backlog))
		return;

	zero_write->write = (struct ib_rdma_wr){ .wr.opcode = IB_WR_RDMA_WRITE, .rkey = ANY_KEY };
	xcomm_rdma_op_init(&zero_write->op, kind);
	xcomm_rdma_op_add(&zero_write->op, &zero_write->write.wr);
	xcomm_rdma_sq_queue(&conn->sq, &zero_write->op);
	sq_post(conn);
}

static void zero_write_for_iwarp(struct xcomm_timer *timer)
{
	struct xcomm_rdma_conn *conn =
		container_of(timer, struct xcomm_rdma_conn, zero_write.timer);
	struct xcomm_rdma_zero_write *zero_write = &conn->zero_write;

	if (!xcomm_rdma_conn_may_post(conn))
		return;

	zero_write_post(conn, XCOMM_RDMA_OP_ZERO_WRITE);
	zero_write->interval_ms *= 2;
	if (zero_write->interval_ms <= LAST_INTERVAL_MS)
		xcomm_timer_set(timer, zero_write->interval_ms, zero_write_for_iwarp);
}

void xcomm_rdma_zero_write_start(struct xcomm_rdma_conn *conn)
{
	conn->zero_write.interval_ms = FIRST_IWARP_MS;
	xcomm_timer_set(&conn->zero_write.timer, FIRST_IWARP_MS, zero_write_for_iwarp);
}

static void zero_write_for_roce(struct xcomm_timer *timer)
{
	struct xcomm_rdma_conn *conn =
		container_of(timer, struct xcomm_rdma_conn, zero_write.timer);
	struct xcomm_rdma_zero_write *zero_write = &conn->zero_write;

	if (!xcomm_rdma_conn_may_post(conn) || conn->sq.room == XCOMM_RDMA_SQ_DEPTH) {
		zero_write->interval_ms = 0;
		return;
	}

	zero_write_post(conn, XCOMM_RDMA_OP_PROBE);
	zero_write->interval_ms = zero_write->has_flushed ?
					  FIRST_PROBE_MS :
					  min_t(u32, 2 * zero_write->interval_ms, LAST_INTERVAL_MS);
	zero_write->has_flushed = false;
	xcomm_timer_set(timer, zero_write->interval_ms, zero_write_for_roce);
}

void xcomm_rdma_probe_start(struct xcomm_rdma_conn *conn)
{
	conn->zero_write.interval_ms = FIRST_PROBE_MS;
	xcomm_timer_set(&conn->zero_write.timer, FIRST_PROBE_MS, zero_write_for_roce);
}

/* The last credit only returns credit, so two starved sides cannot wait for each other. */
static bool credits_allow_frames(const struct xcomm_rdma_send *send)
{
	return send->credits > 1;
}

/* With @optional, a user over its quota gets no new packet, and waits for one to complete. */
static bool packet_open(struct xcomm_rdma_conn *conn, bool optional)
{
	struct xcomm_rdma_packet *packet = xcomm_rdma_packet_get(conn->pool, optional);

	if (IS_ERR(packet)) {
		if (PTR_ERR(packet) == -EDQUOT)
			conn->send.blocked = true;
		else
			xcomm_rdma_conn_stall(conn, -ENOMEM);
		return false;
	}

	packet->length = HEADER_SIZE;
	packet->tail = NULL;
	packet->wr = (struct ib_send_wr){
		.opcode = IB_WR_SEND,
		.sg_list = packet->sge,
		.num_sge = 1,
	};
	conn->send.open = packet;
	return true;
}

static void packet_queue_open(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_send *send = &conn->send;
	struct xcomm_rdma_packet *packet = send->open;
	bool is_inline = !packet->tail && packet->length <= send->max_inline;

	packet->sge[0] = (struct ib_sge){
		.addr = is_inline ? (uintptr_t)packet->buffer.data : packet->buffer.dma,
		.length = packet->length,
		.lkey = conn->pd->ib->local_dma_lkey,
	};
	if (is_inline)
		packet->wr.send_flags = IB_SEND_INLINE;

	xcomm_rdma_op_init(&packet->op, is_inline ? XCOMM_RDMA_OP_INLINE : XCOMM_RDMA_OP_PACKET);
	xcomm_rdma_op_add(&packet->op, &packet->wr);
	xcomm_rdma_sq_queue(&conn->sq, &packet->op);
	send->open = NULL;
	send->credits--;
	send->nr_queued++;
	send->nr_uncompleted += !is_inline;
}

/* End the open packet, so that whatever is queued next follows its frames. */
void xcomm_rdma_send_seal(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_packet *packet = conn->send.open;

	if (!packet)
		return;

	if (packet->length > HEADER_SIZE) {
		packet_queue_open(conn);
	} else {
		xcomm_rdma_packet_put(conn->pool, packet);
		conn->send.open = NULL;
	}
}

/* Inline packets have no completion, but a send queue that is half full has one to come. */
static bool sq_can_await_a_packet(const struct xcomm_rdma_conn *conn)
{
	return conn->send.nr_uncompleted >= XCOMM_RDMA_LEAST_PACKETS ||
	       (conn->send.nr_queued >= XCOMM_RDMA_LEAST_PACKETS &&
		conn->sq.room < XCOMM_RDMA_SQ_DEPTH / 2);
}

void *xcomm_rdma_reserve(struct xcomm_conn *base, size_t length)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	struct xcomm_rdma_send *send = &conn->send;

	if (!xcomm_rdma_conn_may_post(conn))
		return NULL;

	if (send->open && send->open->length + length > XCOMM_RDMA_PACKET_SIZE)
		xcomm_rdma_send_seal(conn);

	if (!send->open) {
		if (!credits_allow_frames(send)) {
			send->blocked = true;
			send->starved = true;
			return NULL;
		}
		if (!packet_open(conn, sq_can_await_a_packet(conn)))
			return NULL;
	}
	return send->open->buffer.data + send->open->length;
}

void xcomm_rdma_commit(struct xcomm_conn *base, size_t length)
{
	to_rdma_conn(base)->send.open->length += length;
}

int xcomm_rdma_commit_pages(struct xcomm_conn *base, size_t length, struct xcomm_io *io)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	struct xcomm_rdma_packet *packet = conn->send.open;
	struct xcomm_rdma_dma_map *map;

	if (1 + io->pages.nr > min_t(u32, conn->device->caps.max_sge, XCOMM_RDMA_PACKET_SGE))
		return -EOPNOTSUPP;

	map = xcomm_rdma_dma_map_create(conn, io, DMA_TO_DEVICE);
	if (IS_ERR(map))
		return PTR_ERR(map);

	packet->length += length;
	packet->tail = map;
	packet->wr.num_sge += xcomm_rdma_dma_map_fill_sge(conn, map, &packet->sge[1]);
	packet_queue_open(conn);
	return 0;
}

/* Send the open packet as SEND_WITH_INV, which saves the peer a LOCAL_INV. */
void xcomm_rdma_invalidate_remote(struct xcomm_conn *base, const struct xcomm_window *window)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	struct xcomm_rdma_packet *packet = conn->send.open;

	/* siw fails the QP if such a send is inline, and a siw peer gains nothing by it. */
	if (!packet || conn->device->is_siw)
		return;

	packet->wr.opcode = IB_WR_SEND_WITH_INV;
	packet->wr.ex.invalidate_rkey = window->key;
	xcomm_rdma_send_seal(conn);
}

/* Credits ride on a queued packet if there is one, and otherwise on an empty one. */
static void credits_return(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_send *send = &conn->send;

	xcomm_rdma_recv_repost(conn);
	if (conn->recv.owed && !send->nr_queued && send->credits && packet_open(conn, false))
		packet_queue_open(conn);
}

void xcomm_rdma_flush(struct xcomm_conn *base)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);

	if (!xcomm_rdma_conn_may_post(conn))
		return;

	xcomm_rdma_send_seal(conn);
	if (xcomm_rdma_recv_peer_is_low(&conn->recv))
		credits_return(conn);
	sq_post(conn);
	conn->zero_write.has_flushed = true;
	if (unlikely(!conn->zero_write.interval_ms) && conn->has_long_timeout)
		xcomm_rdma_probe_start(conn);

	/* Last, so that a reply does not wait for it. */
	if (xcomm_rdma_recv_batch_is_due(&conn->recv))
		xcomm_rdma_recv_repost(conn);
}

static bool packet_queue_empty(struct xcomm_rdma_conn *conn)
{
	xcomm_rdma_send_seal(conn);
	if (!credits_allow_frames(&conn->send) || !packet_open(conn, sq_can_await_a_packet(conn)))
		return false;
	packet_queue_open(conn);
	return true;
}

/* False if there is no credit for it now. */
static bool send_trim(struct xcomm_rdma_conn *conn)
{
	if (!xcomm_rdma_conn_may_post(conn) || !packet_queue_empty(conn))
		return false;
	/* With the credit for every buffer, so that the peer can spend them all. */
	xcomm_rdma_recv_repost(conn);
	conn->send.trim_due = true;
	xcomm_rdma_flush(&conn->base);
	return true;
}

static void credits_spend_surplus(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_send *send = &conn->send;

	while (send->credits > XCOMM_RDMA_FIRST_CREDITS && packet_queue_empty(conn))
		;
	send->has_surplus = send->credits > XCOMM_RDMA_FIRST_CREDITS;
}

/* After a batch of completions, which may have brought credits or room, or used up buffers. */
void xcomm_rdma_send_resume(struct xcomm_rdma_conn *conn)
{
	if (xcomm_rdma_conn_may_post(conn) && conn->send.blocked &&
	    credits_allow_frames(&conn->send)) {
		conn->send.blocked = false;
		conn->base.up->writable(&conn->base);
	}

	if (unlikely(conn->send.has_surplus) && xcomm_rdma_conn_may_post(conn))
		credits_spend_surplus(conn);
	if (xcomm_rdma_conn_may_post(conn) &&
	    (!list_empty(&conn->sq.backlog) || xcomm_rdma_recv_peer_is_low(&conn->recv)))
		xcomm_rdma_flush(&conn->base);
}

/* No verb takes a posted buffer back, so the peer has to spend it. */
void xcomm_rdma_recv_trim_if_idle(struct xcomm_rdma_conn *conn)
{
	if (!conn->recv.active && send_trim(conn))
		conn->recv.trimming = true;
	conn->recv.active = false;
}
