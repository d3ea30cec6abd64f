/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A ring of frames with one producer and one consumer, who share no lock. */
#ifndef XCOMM_TRANSPORT_LOCAL_QUEUE_H
#define XCOMM_TRANSPORT_LOCAL_QUEUE_H

#include <linux/cache.h>
#include <linux/types.h>

/*
 * Positions count bytes and run freely: consumed <= published <= committed.
 * Each group is written under one side's engine lock, and has a cache line to
 * itself, so that a polling consumer does not slow a producer in mid-batch.
 */
struct xcomm_local_queue {
	/* Written by the producer, read by both. */
	void *ring;
	u32 published;

	/* The producer's own. */
	u32 committed ____cacheline_aligned_in_smp;
	u32 consumed_seen;

	/* Written by the consumer, and read by a producer that runs short. */
	u32 consumed ____cacheline_aligned_in_smp;
};

int xcomm_local_queue_init(struct xcomm_local_queue *queue);
void xcomm_local_queue_destroy(struct xcomm_local_queue *queue);

/* For the producer. */
void *xcomm_local_queue_reserve(struct xcomm_local_queue *queue, size_t length);
void xcomm_local_queue_commit(struct xcomm_local_queue *queue, size_t length);
bool xcomm_local_queue_publish(struct xcomm_local_queue *queue, u32 position);
bool xcomm_local_queue_has_room(struct xcomm_local_queue *queue);

/* For the consumer, who peeks and consumes while it has not reached the limit. */
u32 xcomm_local_queue_limit(const struct xcomm_local_queue *queue);
const void *xcomm_local_queue_peek(const struct xcomm_local_queue *queue, size_t *length);
void xcomm_local_queue_consume(struct xcomm_local_queue *queue);

#endif
