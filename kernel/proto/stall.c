// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/close.h"
#include "proto/msg.h"
#include "proto/stall.h"

#define TICK_MS 500
/* Without progress, until the sender is told; and as many again until its connection ends. */
#define STALL_TICKS 4

static bool stall_is_cancelled(const struct xcomm_msg *msg)
{
	const struct xcomm_op *op = msg->op;

	if (msg->state != XCOMM_MSG_MATCHED)
		return false;
	if (msg->channel == XCOMM_CHANNEL_STREAM)
		op = op->owner;
	return op->cancelled;
}

static bool stall_writes_have_arrived(struct xcomm_ep *ep)
{
	bool any = false;

	for (u8 i = 0; i < ep->nr_lanes; i++) {
		any |= ep->lanes[i]->conn->was_written;
		ep->lanes[i]->conn->was_written = false;
	}
	return any;
}

void xcomm_stall_chunk_done(struct xcomm_chunk *chunk)
{
	struct xcomm_ep *ep = chunk->ep;

	ep->chunk_done = true;
	/* Those that were asked for later may have waited behind it. */
	list_for_each_entry_from(chunk, &ep->pulling, link)
		chunk->op->msg->idle_ticks = 0;
}

static bool stall_waits_its_turn(const struct xcomm_msg *msg, bool written)
{
	if (!msg->rendezvous)
		return false;
	if (!msg->op->nr_chunks)
		return !list_empty(&msg->op->link) && (written || msg->ep->chunk_done);
	/* On a slow link one chunk may take several ticks. */
	return written && !msg->ep->chunk_done;
}

/* May free the message, or end the endpoint. */
static void stall_check(struct xcomm_msg *msg, bool written)
{
	if (msg->op->parking || stall_waits_its_turn(msg, written))
		msg->idle_ticks = 0;
	else
		msg->idle_ticks++;

	/* Only that gets back the pages on which the sender has a window. */
	if (msg->idle_ticks == 2 * STALL_TICKS)
		xcomm_ep_end(msg->ep, -ETIMEDOUT);
	else if (msg->idle_ticks == STALL_TICKS)
		xcomm_msg_give_up(msg, -ECANCELED);
}

static void stall_tick(struct xcomm_alarm *alarm)
{
	struct xcomm_ep *ep = container_of(alarm, struct xcomm_ep, stall);
	struct xcomm_msg *msg, *next;
	bool written;

	ep->stall_ticking = false;
	if (xcomm_ep_has_ended(ep))
		return;

	written = stall_writes_have_arrived(ep);
	list_for_each_entry_safe(msg, next, &ep->msgs, ep_link) {
		if (stall_is_cancelled(msg)) {
			ep->stall_ticking = true;
			stall_check(msg, written);
		}
		cond_resched();
	}
	ep->chunk_done = false;
	if (ep->stall_ticking)
		xcomm_alarm_set(alarm, TICK_MS, stall_tick);
}

void xcomm_cancel_if_stalled(struct xcomm_ep *ep, struct xcomm_op *op)
{
	op->cancelled = true;
	if (!ep->stall_ticking)
		xcomm_alarm_set(&ep->stall, TICK_MS, stall_tick);
	ep->stall_ticking = true;
}
