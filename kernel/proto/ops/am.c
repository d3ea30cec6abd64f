// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/nospec.h>
#include <linux/slab.h>

#include "proto/ops/ops.h"

/* So many may be in the arena, however short of memory the worker is. */
#define LEAST_SLOTS 64
/* Room that others make gives no sign. */
#define RETRY_MS 250

int xcomm_am_handler_set(struct xcomm_worker *worker, u32 id, u64 user_data)
{
	u64 *handler = kmemdup(&user_data, sizeof(user_data), GFP_KERNEL_ACCOUNT);
	void *old;

	if (!handler)
		return -ENOMEM;
	old = xa_store(&worker->am_handlers, id, handler, GFP_KERNEL_ACCOUNT);
	kfree(xa_is_err(old) ? handler : old);
	return xa_err(old);
}

int xcomm_am_handler_remove(struct xcomm_worker *worker, u32 id)
{
	u64 *handler = xa_erase(&worker->am_handlers, id);

	if (!handler)
		return -ENOENT;
	kfree(handler);
	worker->am_queue_may_move = true;
	return 0;
}

void xcomm_am_handlers_free(struct xcomm_worker *worker)
{
	unsigned long id;
	u64 *handler;

	xa_for_each(&worker->am_handlers, id, handler)
		kfree(handler);
	xa_destroy(&worker->am_handlers);
}

struct xcomm_msg *xcomm_am_take_from_library(struct xcomm_worker *worker, xcomm_handle handle)
{
	struct xcomm_direct_am *held = &worker->direct->shared->ams[handle % XCOMM_DIRECT_AMS];
	struct xcomm_am *am = (struct xcomm_am *)held->record;
	const size_t room = sizeof(held->record) - sizeof(*am);
	size_t offset = READ_ONCE(am->payload_offset);
	struct xcomm_completion event = {
		.length = READ_ONCE(am->length),
		.tag = READ_ONCE(am->id),
		.imm = READ_ONCE(am->header_length),
		.source = READ_ONCE(held->source),
		.handle = READ_ONCE(held->handle),
	};
	struct xcomm_msg *msg;

	if (READ_ONCE(am->msg) != handle || offset > room || event.length > room - offset)
		return ERR_PTR(-EBADF);
	offset = array_index_nospec(offset, room + 1);
	event.length = array_index_nospec((size_t)event.length, room - offset + 1);
	msg = xcomm_msg_alloc_whole(worker, &event, am->data + offset);
	if (!msg)
		return ERR_PTR(-ENOMEM);
	/* Pairs with the library's acquire, before it uses the record again. */
	smp_store_release(&am->msg, 0);
	return msg;
}

static size_t am_header_length(const struct xcomm_msg *msg)
{
	return msg->imm;
}

static size_t am_payload_offset(const struct xcomm_msg *msg)
{
	return ALIGN(am_header_length(msg), sizeof(u64));
}

static size_t am_slot_size(const struct xcomm_msg *msg)
{
	return sizeof(struct xcomm_am) + am_payload_offset(msg) +
	       (msg->rendezvous ? 0 : msg->length);
}

static void am_retry(struct xcomm_timer *timer)
{
	container_of(timer, struct xcomm_worker, am_retry)->am_queue_may_move = true;
}

/* Its credit goes back, so the records of a whole arena of messages could pile up. */
static bool am_may_enter_arena(struct xcomm_worker *worker)
{
	return worker->arena->nr_slots < LEAST_SLOTS || xcomm_peer_memory_room(worker).bytes > 0;
}

/* Returns false if the arena is full. Otherwise it is claimed, and @event is filled in. */
static __always_inline bool am_enter_arena(struct xcomm_msg *msg, const void *header,
					   const void *payload, struct xcomm_completion *event)
{
	struct xcomm_arena *arena = msg->worker->arena;
	struct xcomm_am *record = xcomm_arena_take(arena, &msg->am->slot, am_slot_size(msg));

	if (!record)
		return false;
	msg->am->record = record;
	*record = (struct xcomm_am){
		.msg = xcomm_msg_claim(msg),
		.length = msg->length,
		.header_length = am_header_length(msg),
		.payload_offset = am_payload_offset(msg),
		.flags = msg->rendezvous ? 0 : XCOMM_AM_WHOLE,
		.id = msg->unexpected.envelope.tag,
	};
	if (am_header_length(msg))
		memcpy(record->data, header, am_header_length(msg));
	if (!msg->rendezvous) {
		u8 *place = record->data + am_payload_offset(msg);

		memcpy(place, payload, msg->length);
		xcomm_msg_free_payload(msg);
		msg->eager.bytes = place;
	}

	xcomm_msg_describe(msg, event);
	event->user_data = msg->am->user_data;
	event->imm = (void *)record - arena->base;
	return true;
}

static bool am_report(struct xcomm_msg *msg)
{
	struct xcomm_worker *worker = msg->worker;
	struct xcomm_am_state *am = msg->am;

	if (!am_may_enter_arena(worker)) {
		xcomm_timer_set(&worker->am_retry, RETRY_MS, am_retry);
		return false;
	}
	if (!am_enter_arena(msg, am->header, msg->eager.bytes, &am->event->completion))
		return false;
	/* The payload now lives in the arena alone, and its sender gets the credit back. */
	if (!msg->rendezvous)
		xcomm_msg_charge_arena(msg);
	kfree(am->header);
	xcomm_event_post(worker, &am->event);
	return true;
}

/* Drops the message if it has none, unless its sender has been told that it had one. */
static bool am_find_handler(struct xcomm_msg *msg)
{
	const u64 *handler = xa_load(&msg->worker->am_handlers, msg->unexpected.envelope.tag);

	if (handler)
		msg->am->user_data = *handler;
	if (handler || msg->answered)
		return true;
	xcomm_count_on(msg->am->transport, XCOMM_AM_DROPPED, 1);
	xcomm_msg_drop(msg, msg->flags & XCOMM_BEGIN_ACK ? XCOMM_FIN_NO_HANDLER : XCOMM_FIN_TAKEN);
	return false;
}

/* All that will come unasked is here. May free the message. */
static void am_dispatch(struct xcomm_msg *msg)
{
	struct xcomm_worker *worker = msg->worker;

	if (xcomm_msg_is_unwelcome(msg)) {
		xcomm_msg_drop(msg, XCOMM_FIN_REFUSED);
		return;
	}
	if (!am_find_handler(msg))
		return;
	if (!msg->rendezvous)
		xcomm_msg_finish_arrival(msg);
	xcomm_ep_announce(msg->ep);
	msg->ep_handle = xcomm_ep_handle(msg->ep);
	if (list_empty(&worker->am_queue) && am_report(msg))
		return;
	xcomm_msg_set_state(msg, XCOMM_MSG_QUEUED);
	list_add_tail(&msg->unexpected.link, &worker->am_queue);
}

void xcomm_am_xmit(struct xcomm_worker *worker)
{
	struct xcomm_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &worker->am_queue, unexpected.link) {
		if (am_find_handler(msg) && !am_report(msg))
			break;
		cond_resched();
	}
	worker->am_queue_may_move = false;
}

int xcomm_am_append(struct xcomm_msg *msg, const void *payload, size_t length)
{
	int err = xcomm_msg_store(msg, payload, length);

	if (!err && msg->eager.received == msg->length)
		am_dispatch(msg);
	return err;
}

static bool am_add_state(struct xcomm_msg *msg)
{
	msg->am = xcomm_spares_get(&msg->worker->spare_ams, sizeof(*msg->am));
	if (!msg->am)
		return false;
	msg->am->record = NULL;
	msg->am->event = NULL;
	return true;
}

bool xcomm_am_take_at_once(struct xcomm_ep *ep, const struct xcomm_frame_short *frame,
			   size_t length)
{
	struct xcomm_completion event = { .kind = XCOMM_KIND_AM };
	struct xcomm_worker *worker = ep->worker;
	const u64 *handler = xa_load(&worker->am_handlers, le64_to_cpu(frame->tag));
	const u8 *header = (const u8 *)(frame + 1);
	struct xcomm_msg *msg;

	if (!handler || worker->shut_down || !ep->announced || !list_empty(&worker->am_queue) ||
	    !am_may_enter_arena(worker) || !worker->ops.event)
		return false;
	msg = xcomm_msg_alloc_in_arena(ep, frame, length);
	if (!msg)
		return false;
	/* Asked last, since a consumer that has no room then expects an event to be waiting. */
	if (xcomm_may_call_back(worker, false) && am_add_state(msg)) {
		msg->am->user_data = *handler;
		if (am_enter_arena(msg, header, header + am_header_length(msg), &event)) {
			worker->ops.event(worker->priv, &event);
			return true;
		}
	}
	xcomm_msg_free(msg);
	return false;
}

/* What it needs to wait for the rest of its payload, or for room. */
static bool am_prepare_to_wait(struct xcomm_msg *msg, const void *header)
{
	struct xcomm_am_state *am = msg->am;

	am->transport = msg->ep->info.transport;
	am->event = xcomm_event_alloc_am();
	if (!am->event)
		return false;
	am->header = kmemdup(header, am_header_length(msg), GFP_KERNEL_ACCOUNT);
	return am->header;
}

int xcomm_am_arrive(struct xcomm_msg *msg, const void *rest, size_t length)
{
	size_t header = am_header_length(msg);

	if (!am_add_state(msg) || !am_prepare_to_wait(msg, rest)) {
		xcomm_msg_free(msg);
		return -ENOMEM;
	}
	if (!msg->rendezvous)
		return xcomm_am_append(msg, rest + header, length - header);
	am_dispatch(msg);
	return 0;
}
