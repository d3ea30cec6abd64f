/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kernel's side of the two rings. The program may rewrite all of the shared
 * memory at any moment, so positions have private copies, and entries are read
 * once, into private memory.
 */
#ifndef XCOMM_DEV_RING_H
#define XCOMM_DEV_RING_H

#include <linux/mm_types.h>

#include <xcomm/ioctl.h>
#include <xcomm/ring.h>

struct xcomm_ring {
	/* Fixed. */
	struct xcomm_rings *shared;
	struct xcomm_sqe *sqes;
	struct xcomm_completion *cqes;
	u32 sq_entries;
	u32 cq_entries;
	u32 map_size;

	/* Guarded by the worker file's submit_lock. */
	u32 sq_head;
	struct xcomm_sqe sqe; /* a copy of the entry there, without its data */
	const u8 *data; /* which is still in the ring */

	/* Guarded by the engine lock. */
	u32 cq_tail; /* also read without it */
	u32 cq_limit; /* the tail has room up to here, as of the last look at the head */
};

int xcomm_ring_init(struct xcomm_ring *ring, const struct xcomm_worker_attr *attr);
void xcomm_ring_destroy(struct xcomm_ring *ring);
void xcomm_ring_describe(const struct xcomm_ring *ring, struct xcomm_ioc_worker *out);
/* All of it, shared, and not for a child. */
int xcomm_map_vmalloc(struct vm_area_struct *vma, const void *memory, size_t size);

/* Needs no lock. */
static inline bool xcomm_sq_is_empty(const struct xcomm_ring *ring)
{
	return READ_ONCE(ring->shared->sq_tail) == READ_ONCE(ring->sq_head);
}

/* Counts entries, or gives -EOVERFLOW if the program's position is impossible. */
static inline int xcomm_sq_pending(const struct xcomm_ring *ring)
{
	/* Pairs with the program's release of the tail, after it has filled an entry. */
	u32 pending = smp_load_acquire(&ring->shared->sq_tail) - ring->sq_head;

	return pending > ring->sq_entries ? -EOVERFLOW : pending;
}

/* A torn copy does no harm: it is validated like any other. */
static inline const struct xcomm_sqe *xcomm_sq_peek(struct xcomm_ring *ring)
{
	const struct xcomm_sqe *sqe = &ring->sqes[ring->sq_head & (ring->sq_entries - 1)];

	memcpy((void *)&ring->sqe, sqe, offsetof(struct xcomm_sqe, data));
	ring->data = sqe->data;
	barrier(); /* no later read of the copy may be served from the ring */
	return &ring->sqe;
}

static inline void xcomm_sq_advance(struct xcomm_ring *ring)
{
	WRITE_ONCE(ring->sq_head, ring->sq_head + 1);
}

static inline void xcomm_sq_publish(struct xcomm_ring *ring, u32 requests_begun, bool throttled)
{
	WRITE_ONCE(ring->shared->throttled, throttled);
	WRITE_ONCE(ring->shared->requests_begun, requests_begun);
	/* Pairs with the program's acquire of the head, before it reuses an entry. */
	smp_store_release(&ring->shared->sq_head, ring->sq_head);
}

/* As xcomm_sq_pending(). */
static inline int xcomm_cq_pending(const struct xcomm_ring *ring)
{
	/* Pairs with the program's release of the head, after it has read an entry. */
	u32 head = smp_load_acquire(&ring->shared->cq_head);
	u32 pending = READ_ONCE(ring->cq_tail) - head;

	/* Outside a callback, both may have moved on between the two reads. */
	if (pending > ring->cq_entries && head != READ_ONCE(ring->shared->cq_head))
		return ring->cq_entries;
	return pending > ring->cq_entries ? -EOVERFLOW : pending;
}

static inline bool xcomm_cq_has_room(struct xcomm_ring *ring)
{
	int pending;

	/* After a shutdown nobody asks, so the tail may have passed the limit. */
	if (likely((s32)(ring->cq_limit - ring->cq_tail) > 0))
		return true;
	pending = xcomm_cq_pending(ring);
	ring->cq_limit = ring->cq_tail + (pending < 0 ? 0 : ring->cq_entries - pending);
	return ring->cq_limit != ring->cq_tail;
}

static inline void xcomm_cq_add(struct xcomm_ring *ring, const struct xcomm_completion *completion)
{
	u32 tail = ring->cq_tail;

	ring->cqes[tail & (ring->cq_entries - 1)] = *completion;
	WRITE_ONCE(ring->cq_tail, tail + 1);
	/* Pairs with the program's acquire of the tail, before it reads the entry. */
	smp_store_release(&ring->shared->cq_tail, tail + 1);
}

#endif
