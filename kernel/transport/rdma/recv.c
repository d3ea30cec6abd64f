// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receive buffers, and the credits that tell the peer about them. */
#include <linux/slab.h>

#include "transport/rdma/rdma.h"

static int send_add_credits(struct xcomm_rdma_conn *conn, unsigned int credits)
{
	struct xcomm_rdma_send *send = &conn->send;

	if (send->credits + send->nr_queued + credits > XCOMM_RDMA_MAX_CREDITS)
		return -EPROTO;
	send->credits += credits;
	return 0;
}

struct recv_slot {
	struct list_head link;
	struct xcomm_rdma_buffer buffer;
	struct ib_recv_wr wr;
	struct ib_sge sge;
};

void xcomm_rdma_recv_init(struct xcomm_rdma_recv *recv)
{
	INIT_LIST_HEAD(&recv->posted);
	INIT_LIST_HEAD(&recv->spent);
	INIT_LIST_HEAD(&recv->grown_link);
}

static int rq_add_slot(struct xcomm_rdma_conn *conn)
{
	struct recv_slot *slot;

	slot = kzalloc(sizeof(*slot), GFP_KERNEL_ACCOUNT);
	if (!slot)
		return -ENOMEM;

	if (xcomm_rdma_buffer_alloc(conn->device, &slot->buffer, DMA_FROM_DEVICE)) {
		kfree(slot);
		return -ENOMEM;
	}

	slot->sge.addr = slot->buffer.dma;
	slot->sge.length = XCOMM_RDMA_PACKET_SIZE;
	slot->wr.wr_id = conn->wr_id | XCOMM_RDMA_WR_RECV;
	slot->wr.sg_list = &slot->sge;
	slot->wr.num_sge = 1;

	list_add_tail(&slot->link, &conn->recv.spent);
	conn->recv.nr_spent++;
	conn->recv.nr_buffers++;
	return 0;
}

static int rq_post_spent(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_recv *recv = &conn->recv;
	struct ib_recv_wr *first = NULL;
	struct recv_slot *slot;
	int err;

	list_for_each_entry_reverse(slot, &recv->spent, link) {
		ib_dma_sync_single_for_device(conn->device->ib, slot->buffer.dma,
					      XCOMM_RDMA_PACKET_SIZE, DMA_FROM_DEVICE);
		slot->sge.lkey = conn->pd->ib->local_dma_lkey;
		slot->wr.next = first;
		first = &slot->wr;
	}

	err = ib_post_recv(conn->qp, first, NULL);
	if (!err)
		recv->owed += recv->nr_spent;
	list_splice_tail_init(&recv->spent, &recv->posted);
	recv->nr_spent = 0;
	return err;
}

void xcomm_rdma_recv_repost(struct xcomm_rdma_conn *conn)
{
	if (conn->recv.nr_spent && rq_post_spent(conn))
		xcomm_rdma_conn_stall(conn, -ECONNRESET);
}

/* The buffers that the peer counts on without being told. */
int xcomm_rdma_recv_alloc(struct xcomm_rdma_conn *conn)
{
	int err = 0;

	while (!err && conn->recv.nr_buffers < XCOMM_RDMA_FIRST_CREDITS)
		err = rq_add_slot(conn);
	return err;
}

int xcomm_rdma_recv_start(struct xcomm_rdma_conn *conn)
{
	int err = rq_post_spent(conn);

	xcomm_rdma_recv_take_credits(&conn->recv);
	return err;
}

static void rq_free_slot(struct xcomm_rdma_conn *conn, struct recv_slot *slot)
{
	list_del(&slot->link);
	xcomm_rdma_buffer_free(conn->device, &slot->buffer, DMA_FROM_DEVICE);
	kfree(slot);
	conn->recv.nr_buffers--;
}

/* Once the QP has been destroyed and no upcall is reading a buffer. */
void xcomm_rdma_recv_free(struct xcomm_rdma_conn *conn)
{
	struct recv_slot *slot, *next;

	list_splice_init(&conn->recv.spent, &conn->recv.posted);
	list_for_each_entry_safe(slot, next, &conn->recv.posted, link)
		rq_free_slot(conn, slot);
}

void xcomm_rdma_recv_shrink(struct xcomm_rdma_conn *conn, unsigned int buffers)
{
	struct xcomm_rdma_recv *recv = &conn->recv;

	xcomm_rdma_pool_shrink(conn->pool, buffers);
	recv->grown -= buffers;
	if (recv->grown)
		return;
	recv->trimming = false;
	list_del_init(&recv->grown_link);
}

/* Double the buffers, as far as budget and memory go. The connection works without. */
static void rq_grow(struct xcomm_rdma_conn *conn)
{
	unsigned int goal = min_t(unsigned int, 2 * conn->recv.nr_buffers, XCOMM_RDMA_MAX_CREDITS);

	conn->recv.trimming = false;
	while (conn->recv.nr_buffers < goal && xcomm_rdma_pool_grow(conn->pool)) {
		if (rq_add_slot(conn)) {
			xcomm_rdma_pool_shrink(conn->pool, 1);
			return;
		}
		if (!conn->recv.grown++)
			list_add_tail(&conn->recv.grown_link, &conn->pool->grown);
	}
}

static int rq_take_packet(struct xcomm_rdma_conn *conn, const struct xcomm_rdma_header *header,
			  const struct ib_wc *wc)
{
	int err;

	if (wc->opcode != IB_WC_RECV || wc->byte_len < sizeof(*header))
		return -EPROTO;

	err = send_add_credits(conn, le16_to_cpu(header->credits));
	if (err)
		return err;

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE) {
		err = xcomm_rdma_window_invalidated(conn, wc->ex.invalidate_rkey);
		if (err)
			return err;
	}

	if (header->flags & XCOMM_RDMA_STARVED)
		rq_grow(conn);
	if (header->flags & XCOMM_RDMA_TRIM)
		conn->send.has_surplus = true;
	if (wc->byte_len == sizeof(*header))
		return 0;
	conn->recv.active = true;
	conn->base.up->received(&conn->base, header + 1, wc->byte_len - sizeof(*header));
	return 0;
}

int xcomm_rdma_recv_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc)
{
	struct xcomm_rdma_recv *recv = &conn->recv;
	struct recv_slot *slot;
	int err;

	if (!recv->granted || wc->byte_len > XCOMM_RDMA_PACKET_SIZE)
		return -EPROTO;
	recv->granted--;

	slot = list_first_entry(&recv->posted, struct recv_slot, link);
	ib_dma_sync_single_for_cpu(conn->device->ib, slot->buffer.dma, wc->byte_len,
				   DMA_FROM_DEVICE);
	err = rq_take_packet(conn, slot->buffer.data, wc);

	if (unlikely(recv->trimming)) {
		rq_free_slot(conn, slot);
		xcomm_rdma_recv_shrink(conn, 1);
		return err;
	}

	/* Only now, since a flush during the upcall reposts what is spent. */
	list_move_tail(&slot->link, &recv->spent);
	recv->nr_spent++;
	return err;
}
