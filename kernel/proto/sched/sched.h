/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The top of the protocol, which the engine calls and which calls the other folders.
 *
 *   transport --upcall--> input.c --handler--> state, and xcomm_ep_schedule_xmit()
 *   engine --xcomm_xmit()--> output.c --each part's *_xmit()--> frames --flush--> transport
 *   last lane closed --timer--> teardown.c --> every operation completes; the endpoint is DEAD
 *
 * A handler sends little and frees no endpoint. So it may end one from any depth: the
 * operations complete in a later turn, when the transport has let go of their pages.
 */
#ifndef XCOMM_PROTO_SCHED_SCHED_H
#define XCOMM_PROTO_SCHED_SCHED_H

#include "proto/cm/cm.h"

/* teardown.c. Ending one operation early, of whatever kind, completes no other. */

/* Only if nothing has come of it yet. */
void xcomm_op_cancel(struct xcomm_op *op);

/* For a worker that has shut down: abort each operation, or mark it as lasting. */
void xcomm_ops_shut_down(struct xcomm_worker *worker);

/* Both may free an endpoint that is dead. */
void xcomm_ep_close_gracefully(struct xcomm_ep *ep);
void xcomm_ep_close_by_force(struct xcomm_ep *ep);

void xcomm_ep_drained(struct xcomm_timer *timer);

/* input.c */
extern const struct xcomm_proto_ops xcomm_proto_ops;

enum xcomm_drain {
	XCOMM_DRAIN_WANTED, /* for as long as the kernel has a receive for the next message */
	XCOMM_DRAIN_WANTED_OR_ALL, /* all, if it has none for the first */
	XCOMM_DRAIN_ALL,
	XCOMM_DRAIN_AND_SEAL,
};

/* Take in the messages of one open FIFO, or of all. Both also seal what should not be open. */
void xcomm_fifo_drain(struct xcomm_ep *ep, enum xcomm_drain how);
void xcomm_fifos_drain(struct xcomm_worker *worker, enum xcomm_drain how);

/* output.c */

/* Send what every scheduled endpoint has to send. */
void xcomm_xmit_all(struct xcomm_worker *worker);

static inline bool xcomm_has_output(const struct xcomm_worker *worker)
{
	return !list_empty(&worker->dirty) || !list_empty(&worker->subreqs_done) ||
	       worker->am_queue_may_move;
}

/* The same, at no cost to a turn that has nothing to send. */
static inline void xcomm_xmit(struct xcomm_worker *worker)
{
	if (xcomm_has_output(worker))
		xcomm_xmit_all(worker);
}

#endif
