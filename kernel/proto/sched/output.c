// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From an endpoint's state to frames, most urgent first. */
#include <linux/slab.h>

#include "proto/sched/sched.h"

/*
 * Any step may end the endpoint. Its lanes are then closed, and gone from
 * ep->lanes, so each step checks for that wherever it could have happened.
 */
static void ep_push_ready(struct xcomm_ep *ep)
{
	if (ep->ping_due || ep->pong_due)
		xcomm_keepalive_push(ep);
	if (xcomm_ep_may_fetch(ep))
		xcomm_fetch_push(ep);
	if (list_empty(&ep->notices))
		xcomm_credit_push(ep);
	if (!list_empty(&ep->pullq) || !list_empty(&ep->pulling))
		xcomm_pull_push(ep);
	if (ep->nr_unanswered)
		xcomm_serve_push(ep);
	if (xcomm_ep_uses(ep, XCOMM_CHANNEL_RMA))
		xcomm_rma_push(ep);
	if (!list_empty(&ep->all_sends) && xcomm_send_push(ep) && !xcomm_ep_has_ended(ep))
		xcomm_credit_ride(ep);
	if (ep->unused_due && !xcomm_ep_has_ended(ep))
		xcomm_flow_push(ep);
	xcomm_close_push(ep);
}

static void ep_push(struct xcomm_ep *ep)
{
	unsigned int i;

	ep->touched = false;
	if (xcomm_ep_uses(ep, XCOMM_CHANNEL_STREAM))
		xcomm_stream_push(ep);
	if (xcomm_ep_has_ended(ep))
		return;

	xcomm_notices_push(ep);
	if (ep->state == XCOMM_EP_READY)
		ep_push_ready(ep);

	for (i = 0; i < XCOMM_MAX_LANES; i++)
		if (ep->lanes[i])
			ep->lanes[i]->conn->transport->flush(ep->lanes[i]->conn);
}

/* For one whose only news is the frames of quick sends. */
static void ep_flush(struct xcomm_ep *ep)
{
	if (ep->state == XCOMM_EP_READY)
		ep->lanes[0]->conn->transport->flush(ep->lanes[0]->conn);
}

void xcomm_push_all(struct xcomm_worker *worker)
{
	struct xcomm_ep *ep;

	xcomm_assert_engine(worker);

	/* A step may free what an earlier one waits for, and so touch the endpoint again. */
	for (;;) {
		if (!list_empty(&worker->children_done))
			xcomm_children_finish(worker);
		if (worker->am_queue_may_move)
			xcomm_am_push(worker);
		ep = list_first_entry_or_null(&worker->dirty, struct xcomm_ep, dirty_link);
		if (!ep)
			return;
		list_del_init(&ep->dirty_link);
		if (ep->touched)
			ep_push(ep);
		else
			ep_flush(ep);
		if (need_resched())
			cond_resched();
	}
}
