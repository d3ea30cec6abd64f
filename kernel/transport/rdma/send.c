// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/rdma/conn.h"

#define HEADER_SIZE sizeof(struct xcomm_rdma_header)

/* The last credit only returns credit, so two starved sides cannot wait for each other. */
static bool sq_may_send_frames(const struct xcomm_rdma_send *send)
{
	return send->credits > 1;
}

/* Without an optional packet, the connection waits for one of its own to complete. */
static bool packet_open(struct xcomm_rdma_conn *conn, bool optional)
{
	struct xcomm_rdma_packet *packet = xcomm_rdma_packet_get(conn->hub, optional);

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
	send->nr_unsent += !is_inline;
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
		xcomm_rdma_packet_put(conn->hub, packet);
		conn->send.open = NULL;
	}
}

/* Inline packets have no completion, but a send queue that is half full has one to come. */
static bool sq_can_await_a_packet(const struct xcomm_rdma_conn *conn)
{
	return conn->send.nr_unsent >= XCOMM_RDMA_LEAST_PACKETS ||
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
		if (!sq_may_send_frames(send)) {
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
	struct xcomm_rdma_loan *loan;

	if (1 + io->pages.nr > min_t(u32, conn->device->max_sge, XCOMM_RDMA_PACKET_SGE))
		return -EOPNOTSUPP;

	loan = xcomm_rdma_loan_create(conn, io, DMA_TO_DEVICE);
	if (IS_ERR(loan))
		return PTR_ERR(loan);

	packet->length += length;
	packet->tail = loan;
	packet->wr.num_sge += xcomm_rdma_loan_describe(conn, loan, &packet->sge[1]);
	packet_queue_open(conn);
	return 0;
}

void xcomm_rdma_release(struct xcomm_conn *base, const struct xcomm_window *window)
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

/* The header is written as the packet is posted, to return all the credit that there is. */
void xcomm_rdma_packet_stamp(struct xcomm_rdma_conn *conn, struct xcomm_rdma_packet *packet)
{
	struct xcomm_rdma_header *header = packet->buffer.data;

	*header = (struct xcomm_rdma_header){
		.credits = cpu_to_le16(xcomm_rdma_recv_grant(&conn->recv)),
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

void xcomm_rdma_packet_sent(struct xcomm_rdma_conn *conn, struct xcomm_rdma_packet *packet)
{
	struct xcomm_rdma_loan *tail = packet->tail;

	ib_dma_sync_single_for_cpu(conn->device->ib, packet->buffer.dma, packet->length,
				   DMA_TO_DEVICE);
	xcomm_rdma_packet_put(conn->hub, packet);
	conn->send.nr_unsent--;
	if (tail)
		xcomm_rdma_loan_done(conn, tail);
}

/* Credits ride on a queued packet if there is one, and otherwise on an empty one. */
static void sq_return_credits(struct xcomm_rdma_conn *conn)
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
		sq_return_credits(conn);
	xcomm_rdma_sq_post(conn);
	conn->prod.has_flushed = true;
	if (unlikely(!conn->prod.interval_ms) && conn->has_long_timeout)
		xcomm_rdma_probe_start(conn);

	/* Last, so that a reply does not wait for it. */
	if (xcomm_rdma_recv_batch_is_due(&conn->recv))
		xcomm_rdma_recv_repost(conn);
}

static bool packet_queue_empty(struct xcomm_rdma_conn *conn)
{
	xcomm_rdma_send_seal(conn);
	if (!sq_may_send_frames(&conn->send) || !packet_open(conn, sq_can_await_a_packet(conn)))
		return false;
	packet_queue_open(conn);
	return true;
}

bool xcomm_rdma_send_trim(struct xcomm_rdma_conn *conn)
{
	if (!xcomm_rdma_conn_may_post(conn) || !packet_queue_empty(conn))
		return false;
	/* With the credit for every buffer, so that the peer can spend them all. */
	xcomm_rdma_recv_repost(conn);
	conn->send.trim_due = true;
	xcomm_rdma_flush(&conn->base);
	return true;
}

static void sq_spend_surplus(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_send *send = &conn->send;

	while (send->credits > XCOMM_RDMA_FIRST_CREDITS && packet_queue_empty(conn))
		;
	send->has_surplus = send->credits > XCOMM_RDMA_FIRST_CREDITS;
}

int xcomm_rdma_send_add_credits(struct xcomm_rdma_conn *conn, unsigned int credits)
{
	struct xcomm_rdma_send *send = &conn->send;

	if (send->credits + send->nr_queued + credits > XCOMM_RDMA_MAX_CREDITS)
		return -EPROTO;
	send->credits += credits;
	return 0;
}

/* After a batch of completions, which may have brought credits or room, or used up buffers. */
void xcomm_rdma_send_resume(struct xcomm_rdma_conn *conn)
{
	if (xcomm_rdma_conn_may_post(conn) && conn->send.blocked &&
	    sq_may_send_frames(&conn->send)) {
		conn->send.blocked = false;
		conn->base.up->writable(&conn->base);
	}

	if (unlikely(conn->send.has_surplus) && xcomm_rdma_conn_may_post(conn))
		sq_spend_surplus(conn);
	if (xcomm_rdma_conn_may_post(conn) &&
	    (!list_empty(&conn->sq.backlog) || xcomm_rdma_recv_peer_is_low(&conn->recv)))
		xcomm_rdma_flush(&conn->base);
}
