/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_PROTO_SCHED_SCHED_H
#define XCOMM_PROTO_SCHED_SCHED_H

#include "proto/cm/cm.h"

/* Ending an operation of any kind early. Neither function completes another operation. */

/* Only if nothing has come of it yet. */
void xcomm_op_cancel(struct xcomm_op *op);

/* For a worker that has shut down: abort each operation, or mark it as lasting. */
void xcomm_ops_shut_down(struct xcomm_worker *worker);

/* Both may free an endpoint that is dead. */
void xcomm_ep_close_gracefully(struct xcomm_ep *ep);
void xcomm_ep_close_by_force(struct xcomm_ep *ep);

void xcomm_ep_drained(struct xcomm_alarm *alarm);

/* input.c */
extern const struct xcomm_proto_ops xcomm_proto_ops;

/* output.c */

/* Send what every touched endpoint has to send. */
void xcomm_push_all(struct xcomm_worker *worker);

/* The same, at no cost to a turn that has nothing to send. */
static inline void xcomm_push(struct xcomm_worker *worker)
{
	if (!list_empty(&worker->dirty) || !list_empty(&worker->children_done) ||
	    worker->am_queue_may_move)
		xcomm_push_all(worker);
}

#endif
