// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "transport/local/queue.h"
#include "transport/transport.h"

#define XCOMM_LOCAL_RING_SIZE SZ_32K

/* A slot never wraps: where the next would, a filler takes up the rest of the ring. */
struct xcomm_local_slot {
	u32 size; /* up to the next slot */
	u32 length; /* of the frame; zero in a filler */
	u8 frame[];
};

static struct xcomm_local_slot *xcomm_local_slot_at(const struct xcomm_local_queue *queue,
						    u32 position)
{
	return queue->ring + position % XCOMM_LOCAL_RING_SIZE;
}

static u32 xcomm_local_slot_size(size_t length)
{
	return ALIGN(sizeof(struct xcomm_local_slot) + length, sizeof(struct xcomm_local_slot));
}

int xcomm_local_queue_init(struct xcomm_local_queue *queue)
{
	queue->ring = kvmalloc(XCOMM_LOCAL_RING_SIZE, GFP_KERNEL_ACCOUNT);
	return queue->ring ? 0 : -ENOMEM;
}

void xcomm_local_queue_destroy(struct xcomm_local_queue *queue)
{
	kvfree(queue->ring);
}

static bool xcomm_local_queue_fits(struct xcomm_local_queue *queue, u32 size)
{
	u32 end = queue->committed + size;

	if (end - queue->consumed_seen <= XCOMM_LOCAL_RING_SIZE)
		return true;

	/* Pairs with xcomm_local_queue_consume(): the consumer has finished with those slots. */
	queue->consumed_seen = smp_load_acquire(&queue->consumed);
	return end - queue->consumed_seen <= XCOMM_LOCAL_RING_SIZE;
}

/* Whether any reserve would work: there is room for the longest frame and its filler. */
bool xcomm_local_queue_has_room(struct xcomm_local_queue *queue)
{
	static_assert(XCOMM_LOCAL_RING_SIZE / 3 >= XCOMM_MAX_FRAME);

	return xcomm_local_queue_fits(queue, 2 * xcomm_local_slot_size(XCOMM_MAX_FRAME));
}

static void xcomm_local_queue_append(struct xcomm_local_queue *queue, u32 size, u32 length)
{
	struct xcomm_local_slot *slot = xcomm_local_slot_at(queue, queue->committed);

	slot->size = size;
	slot->length = length;
	queue->committed += size;
}

void *xcomm_local_queue_reserve(struct xcomm_local_queue *queue, size_t length)
{
	u32 rest = XCOMM_LOCAL_RING_SIZE - queue->committed % XCOMM_LOCAL_RING_SIZE;
	u32 size = xcomm_local_slot_size(length);
	u32 filler = size > rest ? rest : 0;

	if (!xcomm_local_queue_fits(queue, filler + size))
		return NULL;
	if (filler)
		xcomm_local_queue_append(queue, filler, 0);
	return xcomm_local_slot_at(queue, queue->committed)->frame;
}

void xcomm_local_queue_commit(struct xcomm_local_queue *queue, size_t length)
{
	xcomm_local_queue_append(queue, xcomm_local_slot_size(length), length);
}

/* Show the consumer what was committed before @position. Returns whether any of it is new. */
bool xcomm_local_queue_publish(struct xcomm_local_queue *queue, u32 position)
{
	if (position == queue->published)
		return false;

	/* Pairs with xcomm_local_queue_limit(), for the slots and for the pages written before. */
	smp_store_release(&queue->published, position);
	return true;
}

u32 xcomm_local_queue_limit(const struct xcomm_local_queue *queue)
{
	/* Pairs with xcomm_local_queue_publish(). */
	return smp_load_acquire(&queue->published);
}

/* The oldest frame, which stays in place until it is consumed. A filler's length is zero. */
const void *xcomm_local_queue_peek(const struct xcomm_local_queue *queue, size_t *length)
{
	const struct xcomm_local_slot *slot = xcomm_local_slot_at(queue, queue->consumed);

	*length = slot->length;
	return slot->frame;
}

void xcomm_local_queue_consume(struct xcomm_local_queue *queue)
{
	const struct xcomm_local_slot *slot = xcomm_local_slot_at(queue, queue->consumed);

	/* Pairs with xcomm_local_queue_fits(). */
	smp_store_release(&queue->consumed, queue->consumed + slot->size);
}
