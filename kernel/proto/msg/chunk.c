// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A chunk's memory and pins. */
#include <linux/slab.h>

#include "proto/msg/message.h"

/* Those that hold the locked memory may be stuck, or wait for this very chunk. */
#define PIN_PATIENCE HZ
/* While they give pages back they are only slow, but may starve it. */
#define PIN_MOST_PATIENCE (10 * HZ)
/* Another worker of the process gives no sign when it lets go of some. */
#define PIN_RETRY_MS 4
#define SPARE_CHUNKS 4

struct xcomm_chunk *xcomm_chunk_alloc(struct xcomm_lane *lane, struct xcomm_op *op,
				      bool at_receiver, void (*done)(struct xcomm_io *io))
{
	struct xcomm_ep *ep = lane->ep;
	struct xcomm_chunk *chunk = xcomm_spares_get(&ep->worker->spare_chunks, sizeof(*chunk));

	if (!chunk)
		return NULL;

	memset(chunk, 0, offsetof(struct xcomm_chunk, io));
	chunk->ep = ep;
	chunk->lane = lane;
	chunk->op = op;
	chunk->at_receiver = at_receiver;
	chunk->io.done = done;
	list_add_tail(&chunk->link, at_receiver ? &ep->recv_chunks : &ep->send_chunks);
	ep->nr_pulls += at_receiver;
	if (op)
		op->nr_chunks++;
	return chunk;
}

/* The states that may follow each. */
static const u16 chunk_moves[] = {
	[XCOMM_CHUNK_NEW] = BIT(XCOMM_CHUNK_TO_ASK) | BIT(XCOMM_CHUNK_TO_SERVE) |
			    BIT(XCOMM_CHUNK_OFFERED) | BIT(XCOMM_CHUNK_SPENT) |
			    BIT(XCOMM_CHUNK_DIRECT),
	[XCOMM_CHUNK_TO_ASK] = BIT(XCOMM_CHUNK_ASKED) | BIT(XCOMM_CHUNK_TO_READ),
	[XCOMM_CHUNK_ASKED] = BIT(XCOMM_CHUNK_TO_READ) | BIT(XCOMM_CHUNK_SPENT),
	[XCOMM_CHUNK_TO_READ] = BIT(XCOMM_CHUNK_READING) | BIT(XCOMM_CHUNK_TO_RELEASE),
	[XCOMM_CHUNK_READING] = BIT(XCOMM_CHUNK_TO_RELEASE),
	[XCOMM_CHUNK_TO_SERVE] = BIT(XCOMM_CHUNK_TO_END) | BIT(XCOMM_CHUNK_TO_OFFER),
	[XCOMM_CHUNK_TO_END] = BIT(XCOMM_CHUNK_SPENT),
	[XCOMM_CHUNK_TO_OFFER] = BIT(XCOMM_CHUNK_OFFERED),
	[XCOMM_CHUNK_OFFERED] = BIT(XCOMM_CHUNK_SPENT),
	[XCOMM_CHUNK_SPENT] = BIT(XCOMM_CHUNK_TO_ASK),
	[XCOMM_CHUNK_DIRECT] = 0,
};

void xcomm_chunk_set_state(struct xcomm_chunk *chunk, enum xcomm_chunk_state state)
{
	WARN_ON_ONCE(!(chunk_moves[chunk->state] & BIT(state)));
	chunk->state = state;
}

void xcomm_chunk_free(struct xcomm_chunk *chunk)
{
	xcomm_chunk_unpin(chunk);
	list_del(&chunk->link);
	chunk->ep->nr_pulls -= chunk->at_receiver;
	if (chunk->op)
		chunk->op->nr_chunks--;
	xcomm_spares_put(&chunk->ep->worker->spare_chunks, chunk, SPARE_CHUNKS);
}

u32 xcomm_chunk_new_bytes(const struct xcomm_chunk *chunk, struct xcomm_rndv_count *count,
			  u32 bytes)
{
	count->reached = max_t(size_t, count->reached, chunk->offset + chunk->length);
	bytes = min_t(size_t, bytes, count->reached - count->counted);
	count->counted += bytes;
	return bytes;
}

static void chunk_count_pins(const struct xcomm_pages *pages, int sign)
{
	if (pages->pinned_in)
		xcomm_gauge_add(XCOMM_PINNED_BYTES, sign * (s64)pages->nr * (s64)PAGE_SIZE);
}

int xcomm_chunk_pin(struct xcomm_chunk *chunk, enum xcomm_pin_flags flags)
{
	int err;

	if (chunk->ep->nr_pinned == XCOMM_MAX_IOS)
		return -EOPNOTSUPP;

	err = xcomm_buf_pin(&chunk->op->buf, chunk->offset + chunk->moved,
			    chunk->length - chunk->moved, &chunk->lane->conn->dma_limits, flags,
			    &chunk->io.pages);
	if (err)
		return err;

	chunk_count_pins(&chunk->io.pages, 1);
	chunk->io.is_part = false;
	chunk->io.transport_data = NULL;
	chunk->pinned = true;
	chunk->ep->nr_pinned++;
	return 0;
}

void xcomm_stop_awaiting_pins(struct xcomm_ep *ep)
{
	if (list_empty(&ep->pin_link))
		return;
	list_del_init(&ep->pin_link);
	if (list_empty(&ep->worker->pin_waiters))
		xcomm_timer_stop(&ep->worker->pin_retry);
}

/* It goes ahead of the endpoint that made the room, which would take that again. */
static void chunk_wake_pin_waiter(struct xcomm_worker *worker)
{
	struct xcomm_ep *ep =
		list_first_entry_or_null(&worker->pin_waiters, struct xcomm_ep, pin_link);

	worker->last_unpin = jiffies;
	if (!ep)
		return;
	xcomm_stop_awaiting_pins(ep);
	xcomm_ep_schedule_xmit(ep);
	list_move(&ep->dirty_link, &worker->dirty);
}

static void chunk_retry_pins(struct xcomm_timer *timer)
{
	struct xcomm_worker *worker = container_of(timer, struct xcomm_worker, pin_retry);
	struct xcomm_ep *ep, *next;

	list_for_each_entry_safe(ep, next, &worker->pin_waiters, pin_link) {
		list_del_init(&ep->pin_link);
		xcomm_ep_schedule_xmit(ep);
		cond_resched();
	}
}

static bool chunk_has_waited_enough(const struct xcomm_ep *ep)
{
	unsigned long waited = jiffies - ep->short_since;

	return min(waited, jiffies - ep->worker->last_unpin) > PIN_PATIENCE ||
	       waited > PIN_MOST_PATIENCE;
}

int xcomm_chunk_pin_or_wait(struct xcomm_chunk *chunk, enum xcomm_pin_flags flags)
{
	int err = xcomm_chunk_pin(chunk, flags);
	struct xcomm_ep *ep = chunk->ep;

	if (!err)
		ep->short_of_pins = false;
	if (err != -EBUSY)
		return err;

	if (!ep->short_of_pins)
		ep->short_since = jiffies;
	ep->short_of_pins = true;
	if (chunk_has_waited_enough(ep))
		return -ENOLCK;
	if (list_empty(&ep->worker->pin_waiters))
		xcomm_timer_set(&ep->worker->pin_retry, PIN_RETRY_MS, chunk_retry_pins);
	if (list_empty(&ep->pin_link))
		list_add_tail(&ep->pin_link, &ep->worker->pin_waiters);
	return -EBUSY;
}

void xcomm_chunk_unpin(struct xcomm_chunk *chunk)
{
	if (!chunk->pinned)
		return;

	chunk_count_pins(&chunk->io.pages, -1);
	if (chunk->io.pages.pinned_in)
		chunk_wake_pin_waiter(chunk->ep->worker);
	xcomm_pages_unpin(&chunk->io.pages);
	chunk->pinned = false;
	chunk->ep->nr_pinned--;
}

int xcomm_chunk_start_io(struct xcomm_chunk *chunk,
			 int (*start)(struct xcomm_conn *conn, struct xcomm_io *io))
{
	int err = start(chunk->lane->conn, &chunk->io);

	if (!err)
		return 0;
	xcomm_chunk_unpin(chunk);
	return err == -EBUSY ? err : -EOPNOTSUPP;
}
