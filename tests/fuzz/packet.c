// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The rdma transport's packet header and credits. The input is a script: what the
 * peer sends, what this side sends, when the device completes, and which call fails.
 * This file is the device, and keeps its own account of both sides' credit.
 */
#include "transport/rdma/rdma.h"

#define HEADER_SIZE sizeof(struct xcomm_rdma_header)
#define OPEN_KEY 1

enum action {
	ARRIVE, /* with a header that is near to right */
	ARRIVE_RAW,
	SEND,
	FLUSH,
	COMPLETE,
	RESUME,
	FAIL_SOON,
	TICK,
	NR_ACTIONS
};

static struct world {
	const u8 *script, *end;
	unsigned int calls_to_fault;
	unsigned int recv_budget; /* how many more buffers the connection may grow by */
	bool user_is_short; /* of memory */

	/* Queues, whose positions only grow. */
	u8 *receives[XCOMM_RDMA_MAX_CREDITS];
	unsigned int nr_posted, nr_arrived;
	struct ib_send_wr sends[XCOMM_RDMA_SQ_DEPTH];
	unsigned int nr_sent, nr_completed;

	unsigned int credits_given, credits_got; /* in all, besides the first ones */
	size_t bytes_committed, bytes_sent, bytes_received;
	const u8 *frames; /* of the packet that is arriving */
} world;

static u8 next_byte(void)
{
	return world.script < world.end ? *world.script++ : 0;
}

static u16 next_word(void)
{
	u16 low = next_byte();

	return next_byte() << 8 | low;
}

static bool call_fails(void)
{
	return world.calls_to_fault && !--world.calls_to_fault;
}

int ib_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	if (call_fails())
		return -ENOMEM;
	for (; wr; wr = wr->next) {
		assert(world.nr_posted - world.nr_arrived < XCOMM_RDMA_MAX_CREDITS);
		assert(wr->sg_list->length == XCOMM_RDMA_PACKET_SIZE);
		world.receives[world.nr_posted++ % XCOMM_RDMA_MAX_CREDITS] =
			(u8 *)wr->sg_list->addr;
	}
	return 0;
}

static void check_sent(const struct xcomm_rdma_header *header, size_t length)
{
	unsigned int allowed = XCOMM_RDMA_FIRST_CREDITS + world.credits_got;

	assert(length >= HEADER_SIZE && length <= XCOMM_RDMA_PACKET_SIZE);
	assert(!(header->flags & ~(XCOMM_RDMA_STARVED | XCOMM_RDMA_TRIM)));
	assert(!memchr_inv(header->reserved, 0, sizeof(header->reserved)));
	assert(world.nr_sent < allowed);
	/* The last credit only returns credit. */
	assert(world.nr_sent + 1 < allowed || (length == HEADER_SIZE && header->credits));

	world.credits_given += le16_to_cpu(header->credits);
	assert(XCOMM_RDMA_FIRST_CREDITS + world.credits_given <= world.nr_posted);
	world.bytes_sent += length - HEADER_SIZE;
}

int ib_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	if (call_fails())
		return -ENOMEM;
	for (; wr; wr = wr->next) {
		assert(world.nr_sent - world.nr_completed < XCOMM_RDMA_SQ_DEPTH);
		check_sent((const void *)wr->sg_list->addr, wr->sg_list->length);
		world.sends[world.nr_sent++ % XCOMM_RDMA_SQ_DEPTH] = *wr;
	}
	return 0;
}

int xcomm_rdma_buffer_alloc(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir)
{
	if (call_fails())
		return -ENOMEM;
	buffer->data = malloc(XCOMM_RDMA_PACKET_SIZE);
	buffer->dma = (uintptr_t)buffer->data;
	return 0;
}

void xcomm_rdma_buffer_free(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir)
{
	free(buffer->data);
}

/* With no cache, so that AddressSanitizer sees a packet that is used after its put. */
struct xcomm_rdma_packet *xcomm_rdma_packet_get(struct xcomm_rdma_pool *pool, bool optional)
{
	struct xcomm_rdma_packet *packet;

	if (optional && world.user_is_short)
		return ERR_PTR(-EDQUOT);
	packet = malloc(sizeof(*packet));
	if (!xcomm_rdma_buffer_alloc(pool->device, &packet->buffer, DMA_TO_DEVICE))
		return packet;
	free(packet);
	return ERR_PTR(-ENOMEM);
}

bool xcomm_rdma_pool_grow(struct xcomm_rdma_pool *pool)
{
	return world.recv_budget && world.recv_budget--;
}

void xcomm_rdma_pool_shrink(struct xcomm_rdma_pool *pool, unsigned int buffers)
{
	world.recv_budget += buffers;
}

void xcomm_rdma_packet_destroy(struct xcomm_rdma_device *device, struct xcomm_rdma_packet *packet)
{
	free(packet->buffer.data);
	free(packet);
}

void xcomm_rdma_packet_put(struct xcomm_rdma_pool *pool, struct xcomm_rdma_packet *packet)
{
	xcomm_rdma_packet_destroy(pool->device, packet);
}

/* The connection is not on RoCE, and so sends no probes. */
void xcomm_timer_set(struct xcomm_timer *timer, u32 ms, void (*ring)(struct xcomm_timer *timer))
{
	abort();
}

void xcomm_rdma_conn_stall(struct xcomm_rdma_conn *conn, int err)
{
	conn->state = XCOMM_RDMA_STALLED;
}

int xcomm_rdma_window_invalidated(struct xcomm_rdma_conn *conn, u32 key)
{
	return key == OPEN_KEY ? 0 : -EPROTO;
}

/* No script lends pages. */
struct xcomm_rdma_dma_map *xcomm_rdma_dma_map_create(struct xcomm_rdma_conn *conn,
						     struct xcomm_io *io,
						     enum dma_data_direction dir)
{
	abort();
}

unsigned int xcomm_rdma_dma_map_fill_sge(struct xcomm_rdma_conn *conn,
					 struct xcomm_rdma_dma_map *map, struct ib_sge *sge)
{
	abort();
}

void xcomm_rdma_grant_registered(struct xcomm_rdma_op *op)
{
	abort();
}

void xcomm_rdma_dma_map_done(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map)
{
	abort();
}

static void send_frame(struct xcomm_conn *base)
{
	size_t length = 1 + next_word() % XCOMM_MAX_FRAME;
	void *room = xcomm_rdma_reserve(base, length);

	if (!room)
		return;
	memset(room, 0, length);
	xcomm_rdma_commit(base, length);
	world.bytes_committed += length;
}

/* The protocol may answer at once, and that may repost buffers, though not this one. */
static void received(struct xcomm_conn *base, const void *frames, size_t length)
{
	assert(frames == world.frames && length && length <= XCOMM_MAX_FRAME);
	world.bytes_received = length;
	if (next_byte() & 1) {
		send_frame(base);
		xcomm_rdma_flush(base);
	}
	for (unsigned int i = world.nr_arrived; i < world.nr_posted; i++)
		assert(world.receives[i % XCOMM_RDMA_MAX_CREDITS] + HEADER_SIZE != frames);
}

static bool keeps_the_rules(const struct xcomm_rdma_header *header, const struct ib_wc *wc)
{
	unsigned int held = XCOMM_RDMA_FIRST_CREDITS + world.credits_got - world.nr_sent;

	return world.nr_arrived < XCOMM_RDMA_FIRST_CREDITS + world.credits_given &&
	       wc->opcode == IB_WC_RECV && wc->byte_len >= HEADER_SIZE &&
	       wc->byte_len <= XCOMM_RDMA_PACKET_SIZE &&
	       held + le16_to_cpu(header->credits) <= XCOMM_RDMA_MAX_CREDITS &&
	       (!wc->wc_flags || wc->ex.invalidate_rkey == OPEN_KEY);
}

static int arrive(struct xcomm_rdma_conn *conn, bool raw)
{
	struct xcomm_rdma_header header = { cpu_to_le16(next_byte() % 8), next_byte() };
	struct ib_wc wc = { .opcode = IB_WC_RECV, .byte_len = HEADER_SIZE + next_byte() };
	bool was_ready = xcomm_rdma_conn_may_post(conn), is_right;
	u8 *buffer;
	int err;

	/* The device has nowhere to put it. */
	if (world.nr_arrived == world.nr_posted)
		return 0;
	if (raw) {
		for (size_t i = 0; i < sizeof(header); i++)
			((u8 *)&header)[i] = next_byte();
		wc.byte_len = next_word();
		wc.opcode = next_byte() / 128;
		wc.wc_flags = next_byte() & IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = next_byte();
	}
	is_right = keeps_the_rules(&header, &wc);
	if (is_right)
		world.credits_got += le16_to_cpu(header.credits);
	buffer = world.receives[world.nr_arrived++ % XCOMM_RDMA_MAX_CREDITS];
	world.frames = mempcpy(buffer, &header, sizeof(header));
	world.bytes_received = 0;

	err = xcomm_rdma_recv_complete(conn, &wc);
	/* A post that failed leaves credit that this side has spent, and the device never saw. */
	assert(err == (is_right ? 0 : -EPROTO) || !was_ready);
	assert(world.bytes_received == (err ? 0 : wc.byte_len - HEADER_SIZE));
	return err;
}

static void complete_a_send(struct xcomm_rdma_conn *conn)
{
	for (unsigned int i = world.nr_completed; i < world.nr_sent; i++) {
		const struct ib_send_wr *wr = &world.sends[i % XCOMM_RDMA_SQ_DEPTH];

		if (wr->send_flags & IB_SEND_SIGNALED) {
			world.nr_completed = i + 1;
			return xcomm_rdma_sq_complete(conn, &(struct ib_wc){ .wr_id = wr->wr_id });
		}
	}
}

static int act(struct xcomm_rdma_conn *conn, enum action action)
{
	if (action <= ARRIVE_RAW)
		return arrive(conn, action == ARRIVE_RAW);

	if (action == SEND)
		send_frame(&conn->base);
	else if (action == FLUSH)
		xcomm_rdma_flush(&conn->base);
	else if (action == COMPLETE)
		complete_a_send(conn);
	else if (action == TICK && conn->recv.grown)
		xcomm_rdma_recv_trim_if_idle(conn);
	else if (action == RESUME)
		xcomm_rdma_send_resume(conn);
	else
		world.calls_to_fault = next_byte();
	return 0;
}

/* With the device's help alone, every frame leaves, and a peer that has no credit gets some. */
static void check_progress(struct xcomm_rdma_conn *conn)
{
	world.calls_to_fault = 0;
	for (int i = 0; i < XCOMM_RDMA_SQ_DEPTH; i++)
		complete_a_send(conn);
	xcomm_rdma_flush(&conn->base);
	for (int i = 0; i < XCOMM_RDMA_SQ_DEPTH; i++)
		complete_a_send(conn);
	if (!xcomm_rdma_conn_may_post(conn))
		return;
	assert(world.bytes_sent == world.bytes_committed && !conn->send.nr_uncompleted);
	assert(world.nr_arrived < XCOMM_RDMA_FIRST_CREDITS + world.credits_given ||
	       world.nr_sent == XCOMM_RDMA_FIRST_CREDITS + world.credits_got);
}

static void play(struct xcomm_rdma_conn *conn)
{
	unsigned int budget = world.recv_budget;
	int err = 0;

	xcomm_rdma_sq_init(&conn->sq);
	xcomm_rdma_recv_init(&conn->recv);
	assert(!xcomm_rdma_recv_alloc(conn) && !xcomm_rdma_recv_start(conn));
	while (!err && world.script < world.end)
		err = act(conn, next_byte() % NR_ACTIONS);
	if (!err)
		check_progress(conn);
	assert(world.recv_budget + conn->recv.grown == budget && conn->recv.grown <= budget);

	if (conn->send.open)
		xcomm_rdma_packet_destroy(conn->device, conn->send.open);
	xcomm_rdma_sq_discard(conn);
	xcomm_rdma_recv_free(conn);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct xcomm_conn_upcalls upcalls = { .received = received,
							   .writable = send_frame };
	struct xcomm_rdma_device device = {};
	struct xcomm_rdma_pool pool = { .device = &device };
	struct xcomm_rdma_conn conn = {
		.base.up = &upcalls,
		.device = &device,
		.pool = &pool,
		.pd = &(struct xcomm_rdma_pd){ .ib = &(struct ib_pd){} },
		.state = XCOMM_RDMA_READY,
		.send.credits = XCOMM_RDMA_FIRST_CREDITS,
	};

	world = (struct world){ .script = data, .end = data + size };
	INIT_LIST_HEAD(&pool.grown);
	world.recv_budget = next_byte();
	world.user_is_short = world.recv_budget & 1;
	conn.send.max_inline = next_byte();
	play(&conn);
	return 0;
}
