// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A message's record at its receiver: its states, its memory and its one answer. */
#include <linux/slab.h>

#include "proto/msg/message.h"

#define SPARE_MSGS 64

void xcomm_recv_complete(struct xcomm_op *op)
{
	struct xcomm_completion *result = xcomm_op_result(op);
	bool truncated = result->kind == XCOMM_KIND_RECV && result->length > op->buf.length;

	xcomm_op_complete(op, truncated ? -EMSGSIZE : 0);
}

void xcomm_msg_free_payload(struct xcomm_msg *msg)
{
	if (!msg->rendezvous && msg->eager.bytes && msg->eager.bytes != msg->eager.few)
		kvfree(msg->eager.bytes);
}

/* Of the records that it has beside the message itself. The allocator rounds a header up. */
static size_t am_cost(const struct xcomm_msg *msg)
{
	return XCOMM_EVENT_COST + roundup_pow_of_two(sizeof(*msg->am)) + 2 * msg->imm;
}

static void am_dequeue(struct xcomm_msg *msg)
{
	list_del(&msg->unexpected.link);
	msg->worker->am_queue_may_move = true;
}

static void am_free(struct xcomm_msg *msg)
{
	struct xcomm_worker *worker = msg->worker;
	struct xcomm_am_state *am = msg->am;

	if (!am)
		return;
	if (am->record) {
		xcomm_arena_give(worker->arena, &am->slot);
		worker->am_queue_may_move |= !list_empty(&worker->am_queue);
		if (!msg->rendezvous)
			msg->eager.bytes = NULL;
	}
	if (am->event) {
		xcomm_event_drop(worker, &am->event);
		kfree(am->header);
	}
	xcomm_spares_put(&worker->spare_ams, am, SPARE_MSGS);
}

static_assert(sizeof(struct xcomm_msg) <= XCOMM_HEADER_COST);
static_assert(sizeof(struct xcomm_id_node) <= offsetof(struct xcomm_unexpected, link));

static size_t msg_eager_bytes(const struct xcomm_msg *msg)
{
	return (msg->rendezvous ? 0 : msg->length) +
	       (msg->channel == XCOMM_CHANNEL_AM ? msg->imm : 0);
}

static size_t msg_payload_cost(const struct xcomm_msg *msg)
{
	if (msg->rendezvous || msg->in_arena || msg->length <= sizeof(msg->eager.few))
		return 0;
	return kmalloc_size_roundup(msg->length);
}

static __always_inline void msg_charge(const struct xcomm_msg *msg, s64 sign)
{
	size_t cost = XCOMM_HEADER_COST + msg_payload_cost(msg);

	if (msg->channel == XCOMM_CHANNEL_AM)
		cost += am_cost(msg);
	xcomm_peer_memory_hold(msg->worker, sign * cost);
	xcomm_gauge_add(XCOMM_UNEXPECTED_BYTES, sign * (XCOMM_HEADER_COST + msg_eager_bytes(msg)));
}

static __always_inline struct xcomm_msg *msg_new(struct xcomm_ep *ep,
						 const struct xcomm_frame_short *frame, u64 length)
{
	struct xcomm_msg *msg = xcomm_spares_get(&ep->worker->spare_msgs, sizeof(*msg));

	if (!msg)
		return NULL;

	/* What comes before is set here, or as it joins a list or a tree. */
	memset_startat(msg, 0, state);
	msg->unexpected.envelope.tag = le64_to_cpu(frame->tag);
	msg->unexpected.envelope.source = ep->peer_id;
	msg->unexpected.envelope.arrived_at = jiffies;
	msg->unexpected.envelope.space = frame->head.arg;
	msg->imm = le64_to_cpu(frame->imm);
	msg->has_imm = frame->has_imm;
	msg->length = length;
	msg->channel = frame->channel;
	msg->worker = ep->worker;
	msg->ep = NULL;
	msg->ep_handle = xcomm_ep_handle(ep);
	msg->ep_value = ep->attr.value;
	INIT_LIST_HEAD(&msg->unexpected.link);
	xcomm_id_node_init(&msg->id);
	return msg;
}

/* Flow control has admitted it. */
struct xcomm_msg *xcomm_msg_alloc(struct xcomm_ep *ep, const struct xcomm_frame_short *frame,
				  u64 length, bool rendezvous)
{
	struct xcomm_msg *msg = msg_new(ep, frame, length);

	if (!msg)
		return NULL;
	msg->op = NULL;
	msg->id.id = 0;
	msg->rendezvous = rendezvous;
	msg->ep = ep;
	list_add_tail(&msg->ep_link, &ep->msgs);
	xcomm_credit_hold(ep, msg->channel, msg_eager_bytes(msg));
	msg_charge(msg, 1);
	return msg;
}

struct xcomm_msg *xcomm_msg_alloc_in_arena(struct xcomm_ep *ep,
					   const struct xcomm_frame_short *frame, u64 length)
{
	struct xcomm_msg *msg = msg_new(ep, frame, length);

	if (!msg)
		return NULL;
	msg->in_arena = true;
	msg->eager.received = length;
	msg_charge(msg, 1);
	return msg;
}

struct xcomm_msg *xcomm_msg_alloc_whole(struct xcomm_worker *worker,
					const struct xcomm_completion *event, const void *payload)
{
	struct xcomm_msg *msg = xcomm_spares_get(&worker->spare_msgs, sizeof(*msg));
	u8 *bytes = msg ? kmemdup(payload, event->length, GFP_KERNEL_ACCOUNT) : NULL;

	if (!bytes) {
		kfree(msg);
		return NULL;
	}
	*msg = (struct xcomm_msg){
		.unexpected.envelope = { .tag = event->tag, .source = event->source },
		.worker = worker,
		.imm = event->imm,
		.length = event->length,
		.ep_handle = event->handle,
		.eager = { .bytes = bytes, .received = event->length },
	};
	INIT_LIST_HEAD(&msg->unexpected.link);
	xcomm_id_node_init(&msg->id);
	msg_charge(msg, 1);
	return msg;
}

void xcomm_msg_make_eager(struct xcomm_msg *msg)
{
	msg_charge(msg, -1);
	msg->rendezvous = false;
	msg->flags &= XCOMM_BEGIN_ACK | XCOMM_BEGIN_SYNC;
	msg->ep->channels[msg->channel].credit.held.bytes += msg->length;
	msg_charge(msg, 1);
}

/* From here on only the worker counts it. */
static void msg_detach(struct xcomm_msg *msg)
{
	struct xcomm_ep *ep = msg->ep;

	if (!ep)
		return;

	xcomm_id_tree_del(&ep->open_msgs, &msg->id);
	list_del(&msg->ep_link);
	xcomm_credit_free(ep, msg->channel, msg_eager_bytes(msg));
	msg->ep = NULL;
}

void xcomm_msg_charge_arena(struct xcomm_msg *msg)
{
	msg_detach(msg);
	msg_charge(msg, -1);
	msg->in_arena = true;
	msg_charge(msg, 1);
}

/* The states that may follow each, besides NEW. */
static const u16 msg_moves[] = {
	[XCOMM_MSG_NEW] = BIT(XCOMM_MSG_UNEXPECTED) | BIT(XCOMM_MSG_QUEUED) |
			  BIT(XCOMM_MSG_CLAIMED) | BIT(XCOMM_MSG_MATCHED),
	[XCOMM_MSG_UNEXPECTED] = BIT(XCOMM_MSG_CLAIMED) | BIT(XCOMM_MSG_MATCHED),
	[XCOMM_MSG_QUEUED] = BIT(XCOMM_MSG_CLAIMED),
	[XCOMM_MSG_CLAIMED] = BIT(XCOMM_MSG_MATCHED),
	[XCOMM_MSG_MATCHED] = 0,
};

void xcomm_msg_set_state(struct xcomm_msg *msg, enum xcomm_msg_state state)
{
	WARN_ON_ONCE(state != XCOMM_MSG_NEW && !(msg_moves[msg->state] & BIT(state)));
	xcomm_cursors_pass(msg->worker, &msg->unexpected.link);
	if (msg->state == XCOMM_MSG_UNEXPECTED)
		xcomm_match_del_unexpected(&msg->worker->match, &msg->unexpected);
	else if (msg->state == XCOMM_MSG_CLAIMED)
		xcomm_id_tree_del(&msg->worker->claimed, &msg->handle);
	else if (msg->state == XCOMM_MSG_QUEUED)
		am_dequeue(msg);
	msg->state = state;
}

xcomm_handle xcomm_msg_claim(struct xcomm_msg *msg)
{
	struct xcomm_worker *worker = msg->worker;

	if (!(worker->next_msg_handle % XCOMM_HANDLE_BLOCK))
		worker->next_msg_handle = xcomm_handle_new_block();
	xcomm_msg_set_state(msg, XCOMM_MSG_CLAIMED);
	xcomm_id_tree_add(&worker->claimed, &msg->handle, worker->next_msg_handle++);
	return msg->handle.id;
}

void xcomm_msg_free(struct xcomm_msg *msg)
{
	xcomm_msg_set_state(msg, XCOMM_MSG_NEW);
	msg_detach(msg);
	msg_charge(msg, -1);
	if (msg->channel == XCOMM_CHANNEL_AM)
		am_free(msg);
	xcomm_msg_free_payload(msg);
	xcomm_spares_put(&msg->worker->spare_msgs, msg, SPARE_MSGS);
}

/* The program may have freed what the value points to, on changing it or at CLOSED. */
u64 xcomm_msg_value(const struct xcomm_msg *msg)
{
	const struct xcomm_ep *ep = msg->ep;

	if (!ep && !msg->ep_handle)
		return msg->ep_value;
	ep = ep ?: xcomm_ep_find(msg->worker, msg->ep_handle);
	return ep ? ep->attr.value : 0;
}

void xcomm_msg_describe(const struct xcomm_msg *msg, struct xcomm_completion *result)
{
	result->length = msg->length;
	result->tag = msg->unexpected.envelope.tag;
	result->imm = msg->imm;
	result->flags |= msg->has_imm * XCOMM_COMPLETION_HAS_IMM;
	result->source = msg->unexpected.envelope.source;
	result->handle = msg->ep_handle;
	result->value = xcomm_msg_value(msg);
}

/* Send the one FIN that the sender awaits, if it awaits one. */
static void msg_answer(struct xcomm_msg *msg, enum xcomm_outcome outcome)
{
	if (!xcomm_msg_is_open(msg) || msg->answered)
		return;
	msg->answered = xcomm_msg_awaits_match(msg) || (msg->flags & XCOMM_BEGIN_ACK) ||
			msg->given_up;
	if (msg->answered)
		xcomm_send_ctrl_id(msg->ep, XCOMM_FRAME_FIN, outcome, msg->id.id);
}

/* Only a put's sender cares whether the bytes found their place. */
void xcomm_msg_answer_taken(struct xcomm_msg *msg)
{
	bool is_put = msg->channel == XCOMM_CHANNEL_RMA;

	/* A dma-buf's bytes are in place only once the CPU's access has ended. */
	if (is_put && msg->op->region) {
		xcomm_region_end(msg->op->region);
		msg->op->region = NULL;
	}
	msg_answer(msg, is_put ? xcomm_status_outcome(msg->op->status) : XCOMM_FIN_TAKEN);
}

void xcomm_msg_finish_arrival(struct xcomm_msg *msg)
{
	if (!xcomm_msg_is_open(msg))
		return;
	xcomm_msg_answer_taken(msg);
	xcomm_id_tree_del(&msg->ep->open_msgs, &msg->id);
}

void xcomm_msg_drop(struct xcomm_msg *msg, enum xcomm_outcome outcome)
{
	msg_answer(msg, outcome);
	xcomm_msg_free(msg);
}

void xcomm_msg_refuse(struct xcomm_msg *msg)
{
	msg_answer(msg, msg->given_up ? XCOMM_FIN_GIVEN_UP : XCOMM_FIN_REFUSED);
}

void xcomm_msg_fail(struct xcomm_msg *msg, int status)
{
	xcomm_msg_refuse(msg);
	if (msg->state == XCOMM_MSG_MATCHED) {
		xcomm_op_complete(msg->op, status);
		xcomm_msg_set_state(msg, XCOMM_MSG_NEW);
	}
	/* Its credit goes back though it stays, so nothing more may be let in behind it. */
	if (xcomm_msg_is_in_stream(msg) && !msg->ep->stream.status)
		msg->ep->stream.status = status;
	if (msg->state == XCOMM_MSG_CLAIMED || xcomm_msg_is_in_stream(msg)) {
		msg->status = status;
		msg_detach(msg);
	} else {
		xcomm_msg_free(msg);
	}
}

void xcomm_msgs_refuse(struct xcomm_ep *ep)
{
	struct xcomm_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &ep->msgs, ep_link) {
		if (msg->state != XCOMM_MSG_MATCHED && xcomm_msg_awaits_match(msg) &&
		    !xcomm_msg_is_in_stream(msg))
			xcomm_msg_fail(msg, -ECANCELED);
		cond_resched();
	}
}

bool xcomm_msg_is_unwelcome(const struct xcomm_msg *msg)
{
	return msg->worker->shut_down || (msg->ep->closing.asked && xcomm_msg_awaits_match(msg));
}

void xcomm_msgs_detach(struct xcomm_ep *ep)
{
	struct xcomm_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &ep->msgs, ep_link) {
		/* An access cannot outlive its endpoint, though all that it lacks may be a page. */
		if (xcomm_msg_is_open(msg) || msg->channel >= XCOMM_CHANNEL_RMA)
			xcomm_msg_fail(msg, ep->status);
		else
			msg_detach(msg);
		cond_resched();
	}
}

static void msg_drop_list(struct list_head *msgs)
{
	struct xcomm_msg *msg, *next;

	list_for_each_entry_safe(msg, next, msgs, unexpected.link) {
		xcomm_msg_drop(msg, XCOMM_FIN_REFUSED);
		cond_resched();
	}
}

void xcomm_msgs_drop(struct xcomm_worker *worker)
{
	struct rb_node *node;

	msg_drop_list(&worker->match.unexpected);
	msg_drop_list(&worker->am_queue);
	xcomm_timer_stop(&worker->am_retry);
	while ((node = rb_first(&worker->claimed))) {
		xcomm_msg_drop(rb_entry(node, struct xcomm_msg, handle.node), XCOMM_FIN_REFUSED);
		cond_resched();
	}
}
