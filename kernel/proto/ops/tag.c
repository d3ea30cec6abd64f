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

/* Its pattern may come to name the peer instead. A match replaces this. */
static void tag_note_endpoint(struct xcomm_op *op, xcomm_handle source)
{
	if (xcomm_handle_type(source) == XCOMM_HANDLE_EP)
		xcomm_op_result(op)->handle = source;
}

static void tag_fail(struct xcomm_op *op, int status)
{
	struct xcomm_completion *result = xcomm_op_result(op);
	xcomm_handle source = op->posted.pattern.source;
	const struct xcomm_ep *ep = result->handle ? xcomm_ep_find(op->worker, result->handle) :
						     NULL;

	if (xcomm_handle_type(source) == XCOMM_HANDLE_PEER)
		result->source = source;
	result->value = ep ? ep->attr.value : 0;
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

	tag_note_endpoint(op, source);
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

static bool tag_is_probe(struct xcomm_op *op)
{
	return xcomm_op_result(op)->kind == XCOMM_KIND_PROBE;
}

static struct xcomm_match *tag_queue(struct xcomm_op *op)
{
	return tag_is_probe(op) ? &op->worker->probes : &op->worker->match;
}

/* A library would otherwise leave a message that fits none of its receives in the FIFO. */
static void probes_tell_library(struct xcomm_worker *worker)
{
	if (worker->direct)
		WRITE_ONCE(worker->direct->shared->has_probes,
			   xcomm_match_has_posted(&worker->probes));
}

static void tag_unpost(struct xcomm_op *op)
{
	xcomm_match_unpost(tag_queue(op), &op->posted);
	probes_tell_library(op->worker);
}

static void probe_report(struct xcomm_op *op, struct xcomm_msg *msg)
{
	struct xcomm_completion *result = xcomm_op_result(op);
	bool claim = xcomm_op_req(op)->flags & XCOMM_CLAIM;
	/* A claimed message that fails stays, though its sender gets the credit back. */
	int err = claim ? xcomm_peer_memory_check(op->worker) : 0;

	if (!err) {
		xcomm_msg_describe(msg, result);
		if (claim)
			result->handle = xcomm_msg_claim(msg);
	}
	xcomm_op_complete(op, err);
}

void xcomm_recv_probe(struct xcomm_op *op, xcomm_handle source)
{
	u32 flags = xcomm_op_req(op)->flags;
	struct xcomm_msg *msg = flags & XCOMM_NEW_ONLY ? NULL : tag_find_message(op);
	struct xcomm_worker *worker = op->worker;
	int status;

	if (msg) {
		probe_report(op, msg);
		return;
	}

	status = tag_source_status(worker, source);
	if (!(flags & XCOMM_WAIT)) {
		xcomm_op_complete(op, status ?: -ENOMSG);
		return;
	}
	tag_note_endpoint(op, source);
	if (status || !xcomm_match_has_room(&worker->probes, &op->posted.pattern)) {
		tag_fail(op, status ?: -ENOSPC);
		return;
	}
	op->state = XCOMM_RECV_POSTED;
	xcomm_match_post(&worker->probes, &op->posted);
	probes_tell_library(worker);
}

void xcomm_probes_wake(struct xcomm_msg *msg)
{
	struct xcomm_match *probes = &msg->worker->probes;
	struct xcomm_posted_recv *posted;

	while (msg->state == XCOMM_MSG_UNEXPECTED &&
	       (posted = xcomm_match_find_posted(probes, &msg->unexpected.envelope))) {
		struct xcomm_op *op = container_of(posted, struct xcomm_op, posted);

		tag_unpost(op);
		probe_report(op, msg);
		cond_resched();
	}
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
	tag_unpost(op);
	tag_fail(op, status);
}

/* @visit must take the receive away from @source, and leave all others as they are. */
static void tag_visit_directed(struct xcomm_match *queue, xcomm_handle source,
			       void (*visit)(struct xcomm_op *op, void *arg), void *arg)
{
	struct xcomm_posted_recv *posted, *next = NULL;

	while ((posted = next ?: xcomm_match_find_directed(queue, source))) {
		next = xcomm_match_next_directed(posted);
		visit(container_of(posted, struct xcomm_op, posted), arg);
		cond_resched();
	}
}

struct failure {
	const struct xcomm_ep *ep;
	int status;
};

/* One that named the peer, or that a library has posted, has no endpoint yet. */
static void tag_abort_one(struct xcomm_op *op, void *arg)
{
	const struct failure *failure = arg;

	if (!xcomm_op_result(op)->handle && failure->ep->announced)
		tag_note_endpoint(op, failure->ep->handle.id);
	xcomm_recv_abort(op, failure->status);
}

void xcomm_recvs_fail(struct xcomm_ep *ep, xcomm_handle source, int status)
{
	struct failure failure = { ep, status };
	struct xcomm_worker *worker = ep->worker;

	if (xcomm_has_gate(worker))
		xcomm_adopt_directed(worker, source);
	tag_visit_directed(&worker->match, source, tag_abort_one, &failure);
	tag_visit_directed(&worker->probes, source, tag_abort_one, &failure);
}

struct redirection {
	xcomm_handle peer;
	struct list_head receives;
};

static void tag_redirect_one(struct xcomm_op *op, void *arg)
{
	struct redirection *redirection = arg;

	xcomm_match_redirect(tag_queue(op), &op->posted, redirection->peer);
	list_add_tail(&op->link, &redirection->receives);
}

static int tag_by_age(void *priv, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct xcomm_op, link)->posted.order >
	       list_entry(b, struct xcomm_op, link)->posted.order;
}

static void tag_redirect_all(struct xcomm_ep *ep, struct xcomm_match *queue)
{
	struct redirection redirection = { ep->peer_id, LIST_HEAD_INIT(redirection.receives) };
	struct xcomm_op *op, *next;

	tag_visit_directed(queue, ep->handle.id, tag_redirect_one, &redirection);

	/*
	 * The peer's messages may be here already, from another endpoint. They count as new, since
	 * some may be, and a probe that missed one would wait in vain.
	 */
	list_sort(NULL, &redirection.receives, tag_by_age);
	list_for_each_entry_safe(op, next, &redirection.receives, link) {
		struct xcomm_msg *msg = tag_find_message(op);

		list_del_init(&op->link);
		if (msg) {
			tag_unpost(op);
			if (tag_is_probe(op))
				probe_report(op, msg);
			else
				xcomm_msg_match(msg, op);
		}
		cond_resched();
	}
}

void xcomm_recvs_redirect(struct xcomm_ep *ep)
{
	if (xcomm_has_gate(ep->worker))
		xcomm_gate_unlist_patterns(ep->worker);
	tag_redirect_all(ep, &ep->worker->match);
	tag_redirect_all(ep, &ep->worker->probes);
}
