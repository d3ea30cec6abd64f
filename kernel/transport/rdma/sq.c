// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/rdma/conn.h"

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
	return op->kind == XCOMM_RDMA_OP_PACKET || op->kind == XCOMM_RDMA_OP_LOAN;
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
			xcomm_rdma_packet_stamp(conn, packet);
		sq_take_slots(conn, op);
		*tail = op->first;
		tail = &op->last->next;
		list_move_tail(&op->link, batch);
	}
	return first;
}

/* Older rxe sends from a tasklet, which this runs at once instead of waking ksoftirqd for it. */
static int sq_post_send(struct xcomm_rdma_conn *conn, const struct ib_send_wr *first)
{
	int err;

	if (!conn->device->is_rxe)
		return ib_post_send(conn->qp, first, NULL);

	local_bh_disable();
	err = ib_post_send(conn->qp, first, NULL);
	local_bh_enable();
	return err;
}

void xcomm_rdma_sq_post(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_op *op, *next;
	struct ib_send_wr *first;
	LIST_HEAD(batch);

	first = sq_gather(conn, &batch);
	if (!first)
		return;

	/* It had room, so the QP is on its way down. Teardown finds what is in flight. */
	if (sq_post_send(conn, first))
		xcomm_rdma_conn_stall(conn, -ECONNRESET);

	list_for_each_entry_safe(op, next, &batch, link) {
		list_del_init(&op->link);
		if (sq_holds_memory(op))
			list_add_tail(&op->link, &conn->sq.in_flight);
		else if (op->kind == XCOMM_RDMA_OP_INLINE)
			xcomm_rdma_packet_put(conn->hub, sq_to_packet(op));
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
		xcomm_rdma_packet_sent(conn, sq_to_packet(op));
	else
		xcomm_rdma_loan_done(conn, container_of(op, struct xcomm_rdma_loan, op));
}

/* Once the QP has been destroyed. Loans are on a list of their own, and go after this. */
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
