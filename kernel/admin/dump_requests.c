// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a worker waits for: its operations, and the messages that it holds. Their
 * user data is left out, since a kernel consumer's is likely to be a pointer.
 */
#include "admin/commands.h"
#include "admin/walk.h"
#include "core/handle.h"
#include "proto/msg/message.h"

/* In one hold of the lock. The engine's own operations fill no page. */
#define MAX_STEPS 1024
/* Each costs every completion a step. An administrator has as many again. */
#define MAX_CURSORS 16

enum stage {
	OPERATIONS,
	UNEXPECTED,
	QUEUED,
	CLAIMED
};

static enum xcomm_genl_wait op_dump_queued_send_waits_for(struct xcomm_op *op)
{
	const struct xcomm_ep *ep = op->send.ep;
	const struct xcomm_flow *flow = &ep->channels[op->send.channel].flow;

	if (ep->state < XCOMM_EP_READY)
		return XCOMM_WAITS_FOR_CONNECTION;
	if (flow->refused)
		return XCOMM_WAITS_FOR_CREDIT;
	return flow->asked ? XCOMM_WAITS_FOR_PEER : XCOMM_WAITS_FOR_TRANSFER;
}

static enum xcomm_genl_wait op_dump_begun_send_waits_for(struct xcomm_op *op)
{
	if (op->send.pulled)
		return XCOMM_WAITS_FOR_TRANSFER;
	if (op->send.rendezvous || (xcomm_op_req(op)->flags & XCOMM_SYNC))
		return XCOMM_WAITS_FOR_PEER_RECEIVE;
	return XCOMM_WAITS_FOR_PEER;
}

static enum xcomm_genl_wait op_dump_access_waits_for(struct xcomm_op *op)
{
	const struct xcomm_ep *ep = op->rma.ep;

	if (ep->state < XCOMM_EP_READY)
		return XCOMM_WAITS_FOR_CONNECTION;
	if (ep->rma.fence && ep->rma.fence->rma.order <= op->rma.order)
		return XCOMM_WAITS_FOR_FENCE;
	return XCOMM_WAITS_FOR_PEER;
}

static enum xcomm_genl_wait op_dump_waits_for(struct xcomm_op *op)
{
	if (op->fault_wait)
		return XCOMM_WAITS_FOR_PAGE;

	switch (op->state) {
	case XCOMM_SEND_QUEUED:
		return op_dump_queued_send_waits_for(op);
	case XCOMM_SEND_WAITING:
		return op_dump_begun_send_waits_for(op);
	case XCOMM_RECV_POSTED:
	case XCOMM_STREAM_WAITING:
		return XCOMM_WAITS_FOR_MESSAGE;
	case XCOMM_STREAM_RECEIVING:
		return op->nr_subreqs ? XCOMM_WAITS_FOR_TRANSFER : XCOMM_WAITS_FOR_MESSAGE;
	case XCOMM_RMA_POSTED:
		return op_dump_access_waits_for(op);
	case XCOMM_RMA_EVERYWHERE:
		return XCOMM_WAITS_FOR_FENCE;
	case XCOMM_REGION_CLOSING:
		return XCOMM_WAITS_FOR_REGION_USERS;
	default:
		return XCOMM_WAITS_FOR_TRANSFER;
	}
}

/* A receive's source may be an endpoint, a peer or neither. */
static void op_dump_put_party(struct xcomm_record *record, xcomm_handle handle)
{
	if (xcomm_handle_type(handle) == XCOMM_HANDLE_EP)
		xcomm_put_u64(record, XCOMM_A_ENDPOINT, xcomm_handle_number(handle));
	else if (xcomm_handle_type(handle) == XCOMM_HANDLE_PEER)
		xcomm_put_u64(record, XCOMM_A_PEER, handle);
}

static void op_dump_put_pattern(struct xcomm_record *record, const struct xcomm_pattern *pattern)
{
	op_dump_put_party(record, pattern->source);
	xcomm_put_u64(record, XCOMM_A_TAG, pattern->tag);
	xcomm_put_u64(record, XCOMM_A_MASK, pattern->mask);
	xcomm_put_u32(record, XCOMM_A_SPACE, pattern->space);
}

static void op_dump_put_target(struct xcomm_record *record, struct xcomm_op *op)
{
	const struct xcomm_completion *result = xcomm_op_result(op);
	bool tagged = result->kind == XCOMM_KIND_SEND || result->kind == XCOMM_KIND_RECV;

	op_dump_put_party(record, result->handle);
	op_dump_put_party(record, result->source);
	if (tagged || result->kind == XCOMM_KIND_AM_SEND)
		xcomm_put_u64(record, XCOMM_A_TAG, result->tag);
	if (tagged)
		xcomm_put_u32(record, XCOMM_A_SPACE, xcomm_op_space(op));
}

static enum xcomm_genl_limit op_dump_peer_limit(const struct xcomm_op *op)
{
	bool waits = op->state == XCOMM_SEND_QUEUED ||
		     (op->state == XCOMM_SEND_WAITING && op->send.deferred && !op->send.pulled);

	return waits ? op->send.ep->channels[op->send.channel].flow.limit : XCOMM_LIMIT_NONE;
}

/* This and op_dump_list_held() give -ERANGE at what is newer than the dump, so that it ends. */
static int op_dump_list_operation(struct xcomm_walk *walk, struct list_head *entry)
{
	struct xcomm_op *op = list_entry(entry, struct xcomm_op, live_link);
	struct xcomm_record record;

	if (time_after(op->accepted, walk->begun))
		return -ERANGE;
	if (op->owner)
		return 0;

	xcomm_walk_record(walk, &record);
	xcomm_put_u32(&record, XCOMM_A_KIND, xcomm_op_result(op)->kind);
	xcomm_put_u32(&record, XCOMM_A_WAITS_FOR, op_dump_waits_for(op));
	xcomm_put_limit(&record, XCOMM_A_PEER_LIMIT, op_dump_peer_limit(op));
	xcomm_put_age(&record, jiffies - op->accepted);
	xcomm_put_u64(&record, XCOMM_A_LENGTH, op->buf.length);
	if (op->state == XCOMM_RECV_POSTED)
		op_dump_put_pattern(&record, &op->posted.pattern);
	else
		op_dump_put_target(&record, op);
	return xcomm_record_end(&record);
}

static enum xcomm_genl_held op_dump_held_as(const struct xcomm_msg *msg)
{
	if (msg->channel == XCOMM_CHANNEL_AM)
		return XCOMM_HELD_AM;
	return msg->state == XCOMM_MSG_CLAIMED ? XCOMM_HELD_CLAIMED : XCOMM_HELD_UNEXPECTED;
}

static int op_dump_list_message(struct xcomm_walk *walk, const struct xcomm_msg *msg)
{
	const struct xcomm_envelope *envelope = &msg->unexpected.envelope;
	bool queued = msg->state == XCOMM_MSG_QUEUED;
	struct xcomm_record record;

	xcomm_walk_record(walk, &record);
	xcomm_put_u32(&record, XCOMM_A_HELD, op_dump_held_as(msg));
	xcomm_put_u32(&record, XCOMM_A_WAITS_FOR,
		      queued ? XCOMM_WAITS_FOR_ARENA : XCOMM_WAITS_FOR_RECEIVE);
	xcomm_put_age(&record, (u32)jiffies - envelope->arrived_at);
	xcomm_put_u64(&record, XCOMM_A_LENGTH, msg->length);
	op_dump_put_party(&record, msg->ep ? msg->ep->handle.id : msg->ep_handle);
	op_dump_put_party(&record, envelope->source);
	xcomm_put_u64(&record, XCOMM_A_TAG, envelope->tag);
	if (msg->channel == XCOMM_CHANNEL_TAG)
		xcomm_put_u32(&record, XCOMM_A_SPACE, envelope->space);
	return xcomm_record_end(&record);
}

static int op_dump_list_held(struct xcomm_walk *walk, struct list_head *entry)
{
	const struct xcomm_msg *msg = list_entry(entry, struct xcomm_msg, unexpected.link);
	u32 after_begun = msg->unexpected.envelope.arrived_at - walk->begun;
	u32 elapsed = jiffies - walk->begun;

	/* Not time_after32(), which would take a message that is months old for a new one. */
	if (after_begun && after_begun <= elapsed)
		return -ERANGE;
	return op_dump_list_message(walk, msg);
}

static int op_dump_place_cursor(struct xcomm_walk *walk, struct list_head *next)
{
	struct xcomm_worker *worker = walk->worker;

	if (worker->nr_cursors >= (walk->reader.is_admin ? 2 : 1) * MAX_CURSORS) {
		NL_SET_ERR_MSG(walk->cb->extack, "too many lists of this worker are half read");
		return -EBUSY;
	}
	worker->nr_cursors++;
	list_add(&walk->cursor.link, &worker->cursors);
	walk->cursor.next = next;
	return 0;
}

static int op_dump_follow(struct xcomm_walk *walk, struct list_head *head,
			  int (*list)(struct xcomm_walk *walk, struct list_head *entry))
{
	struct xcomm_cursor *mark = &walk->cursor;
	unsigned int steps = MAX_STEPS;

	if (list_empty(&mark->link) && op_dump_place_cursor(walk, head->next))
		return -EBUSY;
	for (; mark->next != head; mark->next = mark->next->next) {
		int err = steps-- ? list(walk, mark->next) : -EAGAIN;

		if (err == -ERANGE)
			break;
		if (err)
			return err;
	}
	xcomm_walk_drop_cursor(walk);
	walk->stage++;
	return -EAGAIN;
}

static int op_dump_list_claimed(struct xcomm_id_node *id_node, void *walk)
{
	return op_dump_list_message(walk, container_of(id_node, struct xcomm_msg, handle));
}

static int op_dump_list_requests(struct xcomm_walk *walk)
{
	struct xcomm_worker *worker = walk->worker;

	switch (walk->stage) {
	case OPERATIONS:
		if (xcomm_has_gate(worker) && list_empty(&walk->cursor.link))
			xcomm_adopt_all(worker, walk->begun);
		return op_dump_follow(walk, &worker->operations, op_dump_list_operation);
	case UNEXPECTED:
		return op_dump_follow(walk, &worker->match.unexpected, op_dump_list_held);
	case QUEUED:
		return op_dump_follow(walk, &worker->am_queue, op_dump_list_held);
	default:
		return xcomm_id_tree_visit(&worker->claimed, &walk->position, op_dump_list_claimed,
					   walk);
	}
}

int xcomm_dump_requests(struct sk_buff *skb, struct netlink_callback *cb)
{
	return xcomm_walk_workers(skb, cb, op_dump_list_requests);
}
