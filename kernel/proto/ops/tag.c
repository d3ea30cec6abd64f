// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tagged receives and probes. sched/input.c matches arriving messages, and msg/send.c sends. */
#include <linux/list_sort.h>

#include "proto/ops/ops.h"

static struct xcomm_msg *tag_find_message(struct xcomm_op *op)
{
	struct xcomm_match *match = &op->worker->match;
	struct xcomm_unexpected *unexpected;

	if (match->nr_indexes)
		match->spare_entries = max_t(s64, xcomm_peer_memory_room(op->worker).bytes, 0) /
				       XCOMM_MASK_ENTRY_COST;
	while ((unexpected = xcomm_match_find_unexpected(match, &op->posted.pattern))) {
		struct xcomm_msg *msg = container_of(unexpected, struct xcomm_msg, unexpected);

		/* One that is about to go with its endpoint must not take a receive along. */
		if (!xcomm_msg_is_open(msg) || !xcomm_ep_has_ended(msg->ep))
			return msg;
		xcomm_msg_free(msg);
		cond_resched();
	}
	return NULL;
}

/* Why no further message can come from @source, or zero. */
static inline int tag_source_status(struct xcomm_worker *worker, xcomm_handle source)
{
	struct xcomm_peer *peer;
	struct xcomm_ep *ep;

	if (source == XCOMM_ANY_SOURCE)
		return 0;
	if (xcomm_handle_type(source) == XCOMM_HANDLE_PEER) {
		peer = xcomm_peer_find(worker, source);
		return peer ? peer->status : 0;
	}
	ep = xcomm_ep_find(worker, source);
	return ep->state == XCOMM_EP_DEAD ? ep->status : 0;
}

static void tag_fail(struct xcomm_op *op, int status)
{
	xcomm_handle source = op->posted.pattern.source;

	if (xcomm_handle_type(source) == XCOMM_HANDLE_PEER)
		xcomm_op_result(op)->source = source;
	xcomm_op_complete(op, status);
}

void xcomm_recv_post(struct xcomm_op *op, xcomm_handle source)
{
	struct xcomm_msg *msg = op->worker->match.nr_unexpected ? tag_find_message(op) : NULL;
	int status;

	if (msg) {
		xcomm_msg_match(msg, op);
		return;
	}

	status = tag_source_status(op->worker, source);
	if (!status && !xcomm_match_has_room(&op->worker->match, &op->posted.pattern))
		status = -ENOSPC;
	if (status) {
		tag_fail(op, status);
		return;
	}
	if (xcomm_has_gate(op->worker))
		xcomm_adopt_rivals(op->worker, &op->posted.pattern);
	op->state = XCOMM_RECV_POSTED;
	xcomm_match_post(&op->worker->match, &op->posted);
}

void xcomm_recv_probe(struct xcomm_op *op, xcomm_handle source, bool claim)
{
	struct xcomm_completion *result = xcomm_op_result(op);
	struct xcomm_msg *msg = tag_find_message(op);
	int err;

	if (!msg) {
		xcomm_op_complete(op, tag_source_status(op->worker, source) ?: -ENOMSG);
		return;
	}
	/* A claimed message that fails stays, though its sender gets the credit back. */
	err = claim ? xcomm_peer_memory_check(op->worker) : 0;
	if (err) {
		xcomm_op_complete(op, err);
		return;
	}
	xcomm_msg_describe(msg, result);
	if (claim)
		result->handle = xcomm_msg_claim(msg);
	xcomm_op_complete(op, 0);
}

struct xcomm_msg *xcomm_claimed_find(struct xcomm_worker *worker, xcomm_handle handle)
{
	return xcomm_id_entry(xcomm_id_tree_find(&worker->claimed, handle), struct xcomm_msg,
			      handle);
}

void xcomm_recv_abort(struct xcomm_op *op, int status)
{
	if (op->state == XCOMM_RECV_MATCHED) {
		xcomm_msg_abort(op->msg, status);
		return;
	}
	xcomm_match_unpost(&op->worker->match, &op->posted);
	tag_fail(op, status);
}

/* @visit must take the receive away from @source, and leave all others as they are. */
static void tag_visit_directed(struct xcomm_worker *worker, xcomm_handle source,
			       void (*visit)(struct xcomm_op *op, void *arg), void *arg)
{
	struct xcomm_posted_recv *posted, *next = NULL;

	while ((posted = next ?: xcomm_match_find_directed(&worker->match, source))) {
		next = xcomm_match_next_directed(posted);
		visit(container_of(posted, struct xcomm_op, posted), arg);
		cond_resched();
	}
}

static void tag_abort_one(struct xcomm_op *op, void *status)
{
	xcomm_recv_abort(op, *(int *)status);
}

void xcomm_recvs_fail(struct xcomm_worker *worker, xcomm_handle source, int status)
{
	if (xcomm_has_gate(worker))
		xcomm_adopt_directed(worker, source);
	tag_visit_directed(worker, source, tag_abort_one, &status);
}

struct redirection {
	xcomm_handle peer;
	struct list_head receives;
};

static void tag_redirect_one(struct xcomm_op *op, void *arg)
{
	struct redirection *redirection = arg;

	xcomm_match_redirect(&op->worker->match, &op->posted, redirection->peer);
	list_add_tail(&op->link, &redirection->receives);
}

static int tag_by_age(void *priv, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct xcomm_op, link)->posted.order >
	       list_entry(b, struct xcomm_op, link)->posted.order;
}

void xcomm_recvs_redirect(struct xcomm_ep *ep)
{
	struct redirection redirection = { ep->peer_id, LIST_HEAD_INIT(redirection.receives) };
	struct xcomm_op *op, *next;

	if (xcomm_has_gate(ep->worker))
		xcomm_gate_unlist_patterns(ep->worker);
	tag_visit_directed(ep->worker, ep->handle.id, tag_redirect_one, &redirection);

	/* The peer's messages may be here already, from another endpoint. */
	list_sort(NULL, &redirection.receives, tag_by_age);
	list_for_each_entry_safe(op, next, &redirection.receives, link) {
		struct xcomm_msg *msg = tag_find_message(op);

		list_del_init(&op->link);
		if (msg) {
			xcomm_match_unpost(&ep->worker->match, &op->posted);
			xcomm_msg_match(msg, op);
		}
		cond_resched();
	}
}
