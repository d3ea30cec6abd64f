/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kinds of operation that users see. Each has its own channel, so that none waits for
 * another's credit, and decides where that channel's messages go. msg/ then moves the bytes.
 *
 *   tag.c            a receive takes the oldest message that fits, or is posted
 *   stream.c         receives take the bytes in order, whatever their messages' boundaries
 *   am.c             a whole message goes to the arena, and an event announces it
 *   rma_initiator.c  puts, gets and atomics, with their flushes and fences
 *   rma_local.c      those that the initiator's CPU can do, within one host
 *   rma_target.c     the same at the target, where its CPU must serve them
 *
 * An adapter needs no help from the target, but only within windows that it has exported:
 *
 *   rkey_cache.c                       rma_export.c
 *       unknown ---------- ASK ---------> exported, with windows
 *       cached <---------- GRANT ---------'
 *       recalled <-------- RECALL ------- revoked      the program closes the region
 *       freed ------------ RETURN ------> freed        after the last access
 */
#ifndef XCOMM_PROTO_OPS_OPS_H
#define XCOMM_PROTO_OPS_OPS_H

#include "core/handle.h"
#include "proto/msg/message.h"

/* Receives and probes, as the consumer submits them. */

/* Fills in op->posted.pattern, or gives -EBADF. */
static inline int xcomm_recv_set_pattern(struct xcomm_op *op, xcomm_handle source, u64 tag,
					 u64 mask)
{
	if (source != XCOMM_ANY_SOURCE && xcomm_handle_type(source) != XCOMM_HANDLE_PEER) {
		struct xcomm_ep *ep = xcomm_ep_find(op->worker, source);

		if (!ep || ep->closing.asked)
			return -EBADF;
		if (ep->peer)
			source = ep->peer_id;
	}

	op->posted.pattern.tag = tag & mask;
	op->posted.pattern.mask = mask;
	op->posted.pattern.source = source;
	op->posted.pattern.space = xcomm_op_space(op);
	return 0;
}

/* Both after xcomm_recv_set_pattern() with this @source. */
void xcomm_recv_post(struct xcomm_op *op, xcomm_handle source);
void xcomm_recv_probe(struct xcomm_op *op, xcomm_handle source);
/* For a message that has just become unexpected. One of the waiting probes may claim it. */
void xcomm_probes_wake(struct xcomm_msg *msg);

struct xcomm_msg *xcomm_claimed_find(struct xcomm_worker *worker, xcomm_handle handle);

/* For a posted or matched receive. Here and below, a waiting probe counts as a posted one. */
void xcomm_recv_abort(struct xcomm_op *op, int status);

/* The endpoint's peer has become known: receives that named the endpoint now name it. */
void xcomm_recvs_redirect(struct xcomm_ep *ep);
void xcomm_recvs_fail(struct xcomm_ep *ep, xcomm_handle source, int status);

/*
 * Streams. Each send is a message on the stream channel, and the receiver drops
 * their boundaries. A receive copies from eager messages, and has a subrequest pull
 * each piece of a rendezvous straight into place.
 */

bool xcomm_stream_take_at_once(struct xcomm_ep *ep, const void *bytes, size_t length);
int xcomm_stream_arrive(struct xcomm_msg *msg, const void *payload, size_t length);
/* The next part of an eager message, which must fit. May free the message. */
int xcomm_stream_append(struct xcomm_msg *msg, const void *payload, size_t length);
int xcomm_on_eos(struct xcomm_lane *lane, const void *frame);

void xcomm_stream_post_recv(struct xcomm_ep *ep, struct xcomm_op *op);
void xcomm_stream_post_waiter(struct xcomm_op *op);
/* Completes no other operation. */
void xcomm_stream_abort_recv(struct xcomm_op *op, int status);
/* Fill and complete receives; also once the endpoint has ended. */
void xcomm_stream_xmit(struct xcomm_ep *ep);
/* Before the endpoint is freed. */
void xcomm_stream_close(struct xcomm_ep *ep);

/*
 * Active messages at their receiver. One that is whole, or is a rendezvous, moves
 * to the arena and becomes a claimed message, which an event announces.
 */

int xcomm_am_handler_set(struct xcomm_worker *worker, u32 id, u64 user_data);
int xcomm_am_handler_remove(struct xcomm_worker *worker, u32 id);
/* Needs no lock, once the worker has no endpoint. */
void xcomm_am_handlers_free(struct xcomm_worker *worker);

/* One that the library has taken from a FIFO, for the caller to match; or an error pointer. */
struct xcomm_msg *xcomm_am_take_from_library(struct xcomm_worker *worker, xcomm_handle handle);

/* For a SHORT whose payload has @length bytes. Returns false if it would have to wait. */
bool xcomm_am_take_at_once(struct xcomm_ep *ep, const struct xcomm_frame_short *frame,
			   size_t length);
int xcomm_am_arrive(struct xcomm_msg *msg, const void *rest, size_t length);
/* As xcomm_msg_append(). */
int xcomm_am_append(struct xcomm_msg *msg, const void *payload, size_t length);
/* If worker->am_queue_may_move. */
void xcomm_am_xmit(struct xcomm_worker *worker);

/*
 * Puts, gets and atomics at their initiator. Each is cut into pieces: one-sided chunks where
 * the rkey cache has a window, and otherwise subrequests that the target's kernel serves.
 */

/* What is known of a peer's region, until the peer recalls it. Guarded by the engine lock. */
struct xcomm_rkey {
	struct xcomm_id_node key;
	u64 length;
	u16 access;
	u16 page_offset; /* see struct xcomm_frame_grant */
	struct xarray groups; /* struct xcomm_rkey_group */
	u64 cost; /* in peer_memory */
	unsigned int nr_chunks;
	bool recalled;
};

struct xcomm_rkey_group {
	unsigned int nr_segments;
	struct xcomm_window segments[];
};

/* The kind is in the operation's result, and its arguments in op->rma. */
void xcomm_rma_post(struct xcomm_ep *ep, struct xcomm_op *op);
void xcomm_rma_post_everywhere(struct xcomm_op *op);
/* Completes no other operation. */
void xcomm_rma_abort(struct xcomm_op *op, int status);
void xcomm_rma_xmit(struct xcomm_ep *ep);
/* Once the lanes have closed, and the chunks, sends and messages have gone. */
void xcomm_rma_end(struct xcomm_ep *ep);
/* Before the endpoint is freed. */
void xcomm_rma_close(struct xcomm_ep *ep);
int xcomm_on_prove(struct xcomm_lane *lane, const void *frame);
int xcomm_on_proven(struct xcomm_lane *lane, const void *frame);

void xcomm_rma_answered(struct xcomm_op *subreq, int status);
bool xcomm_reply_take_at_once(struct xcomm_ep *ep, const struct xcomm_frame_short *frame,
			      size_t length);
int xcomm_reply_arrive(struct xcomm_msg *msg, const void *payload, size_t length);
int xcomm_on_result(struct xcomm_lane *lane, const void *frame);

/* Before a piece of a put or get, so that op->rma.range is not empty. */
static inline void xcomm_rma_next_range(struct xcomm_op *op)
{
	while (!op->rma.range.length)
		op->rma.range = *op->rma.next_range++;
}

/* After one. */
static inline void xcomm_rma_advance(struct xcomm_op *op, size_t length)
{
	op->offset += length;
	op->rma.range.offset += length;
	op->rma.range.length -= length;
}

/* rma_local.c, if ep->shares_regions. They give -EBUSY to wait, or -EOPNOTSUPP. */
int xcomm_rma_local_transfer(struct xcomm_op *op);
int xcomm_rma_local_atomic(struct xcomm_op *op);

/* rkey_cache.c */
struct xcomm_rkey *xcomm_rkey_find(struct xcomm_ep *ep, u64 key);
/* A GRANT will follow, unless one is awaited already or there is no room; or a quota's status. */
int xcomm_rkey_ask(struct xcomm_ep *ep, u64 key, u64 offset);
/* After a chunk has gone. May free the entry. */
void xcomm_rkey_put(struct xcomm_ep *ep, struct xcomm_rkey *rkey);
void xcomm_rkeys_free(struct xcomm_ep *ep);
/* The next access to such a group asks again. */
void xcomm_rkeys_forget_windows(struct xcomm_ep *ep, bool only_missing);
int xcomm_on_grant(struct xcomm_lane *lane, const void *frame);
int xcomm_on_recall(struct xcomm_lane *lane, const void *frame);

/* Whether the transport can do without the target's CPU. */
static inline bool xcomm_ep_is_one_sided(const struct xcomm_ep *ep)
{
	return ep->lanes[0]->conn->transport->grant;
}

/* Peers' use of this side's regions: served by its CPU, or one-sided. */

/* One endpoint's use of one region, until either ends. Guarded by the engine lock. */
struct xcomm_export {
	struct xcomm_id_node key;
	struct xcomm_ep *ep;
	struct xcomm_region_user user;
	struct xcomm_timer deadline;
	struct xcomm_mark mark; /* as of its last renewal */
	unsigned int nr_renewals;
	struct xcomm_grant grant;
	unsigned int nr_users; /* accesses being served */
	bool granted; /* the peer has had a GRANT, and not sent RETURN */
	bool revoked; /* the region is closing */
};

/* An error pointer has the status for the peer, or -ENOMEM. */
struct xcomm_export *xcomm_export_get(struct xcomm_ep *ep, u64 key);
/* After a user has gone. May free the export. */
void xcomm_export_put(struct xcomm_export *export);
/* Once the lanes have closed and no access is being served. */
void xcomm_exports_free(struct xcomm_ep *ep);
/* Before the endpoint moves to another connection. */
void xcomm_exports_close_windows(struct xcomm_ep *ep);
/* If ep->rma.ask.is_open: answers it, unless its windows have yet to be made. */
void xcomm_exports_xmit(struct xcomm_ep *ep);
int xcomm_on_ask(struct xcomm_lane *lane, const void *frame);
int xcomm_on_return(struct xcomm_lane *lane, const void *frame);

/* Only the part of @args->offset within a page counts. False if the word changed meanwhile. */
bool xcomm_atomic_try_update(struct page *page, const struct xcomm_atomic_args *args, u64 *old);
/* Once the lanes have closed. */
void xcomm_atomics_abort(struct xcomm_ep *ep);
int xcomm_put_arrive(struct xcomm_msg *msg, const void *payload, size_t length);
int xcomm_on_get(struct xcomm_lane *lane, const void *frame);
int xcomm_on_atomic(struct xcomm_lane *lane, const void *frame);

#endif
