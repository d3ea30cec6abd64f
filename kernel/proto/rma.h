/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Puts, gets and atomics at their initiator. rma.c keeps their order, flushes and
 * fences. issue.c cuts each into pieces: one-sided chunks where lease.c has a
 * window, and otherwise children that the target's kernel serves.
 */
#ifndef XCOMM_PROTO_RMA_H
#define XCOMM_PROTO_RMA_H

#include "proto/msg.h"

/* What is known of a peer's region, until the peer recalls it. Guarded by the engine lock. */
struct xcomm_lease {
	struct xcomm_key key;
	u64 length;
	u32 access;
	struct xarray spans; /* struct xcomm_span */
	u64 cost; /* in peer_memory */
	unsigned int nr_chunks;
	bool recalled;
};

struct xcomm_span {
	unsigned int nr_panes;
	struct xcomm_window panes[];
};

/* rma.c. The kind is in the operation's result, and its arguments in op->rma. */
void xcomm_rma_post(struct xcomm_ep *ep, struct xcomm_op *op);
void xcomm_rma_post_everywhere(struct xcomm_op *op);
/* After any change: finish it if nothing is left to wait for, and say so. */
bool xcomm_rma_settle(struct xcomm_op *op);
/* Completes no other operation. */
void xcomm_rma_abort(struct xcomm_op *op, int status);
void xcomm_rma_push(struct xcomm_ep *ep);
/* Once the lanes have closed, and the chunks, sends and messages have gone. */
void xcomm_rma_end(struct xcomm_ep *ep);
/* Before the endpoint is freed. */
void xcomm_rma_close(struct xcomm_ep *ep);
int xcomm_on_prove(struct xcomm_lane *lane, const void *frame);
int xcomm_on_proven(struct xcomm_lane *lane, const void *frame);

/* issue.c. Returns false if the rest of the operation must wait. */
bool xcomm_rma_issue(struct xcomm_op *op);
void xcomm_rma_answered(struct xcomm_op *child, int status);
int xcomm_reply_arrive(struct xcomm_msg *msg, const void *payload, size_t length);
int xcomm_on_result(struct xcomm_lane *lane, const void *frame);

/* lease.c */
struct xcomm_lease *xcomm_lease_find(struct xcomm_ep *ep, u64 key);
/* A GRANT will follow, unless one is awaited already or there is no room; or a quota's status. */
int xcomm_lease_ask(struct xcomm_ep *ep, u64 key, u64 offset);
/* After a chunk has gone. May free the lease. */
void xcomm_lease_put(struct xcomm_ep *ep, struct xcomm_lease *lease);
void xcomm_leases_free(struct xcomm_ep *ep);
int xcomm_on_grant(struct xcomm_lane *lane, const void *frame);
int xcomm_on_recall(struct xcomm_lane *lane, const void *frame);

/* Whether the transport can do without the target's CPU. */
static inline bool xcomm_ep_is_one_sided(const struct xcomm_ep *ep)
{
	return ep->lanes[0]->conn->transport->grant;
}

#endif
