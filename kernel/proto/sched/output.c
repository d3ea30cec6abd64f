// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From an endpoint's state to frames, most urgent first. */
#include <linux/slab.h>

#include "proto/sched/sched.h"

/*
 * Any step may end the endpoint. Its lanes are then closed, and gone from
 * ep->lanes, so each step checks for that wherever it could have happened.
 */
static void ep_xmit_ready(struct xcomm_ep *ep)
{
	if (ep->ping_due || ep->pong_due)
		xcomm_keepalive_xmit(ep);
	if (xcomm_ep_may_fetch(ep))
		xcomm_fetch_xmit(ep);
	if (ep->credit_due && list_empty(&ep->ctrl_frames))
		xcomm_credit_xmit(ep);
	if (!list_empty(&ep->pullq) || !list_empty(&ep->recv_chunks))
		xcomm_rndv_recv_xmit(ep);
	if (ep->nr_unanswered)
		xcomm_rndv_send_xmit(ep);
	if (ep->rma.ask.is_open && !xcomm_ep_has_ended(ep))
		xcomm_exports_xmit(ep);
	if (xcomm_ep_uses(ep, XCOMM_CHANNEL_RMA))
		xcomm_rma_xmit(ep);
	if (!list_empty(&ep->all_sends) && xcomm_send_xmit(ep) && ep->may_piggyback &&
	    !xcomm_ep_has_ended(ep))
		xcomm_credit_piggyback(ep);
	if (ep->unused_due && !xcomm_ep_has_ended(ep))
		xcomm_flow_xmit(ep);
	if (ep->closing.asked || ep->closing.by_peer)
		xcomm_close_xmit(ep);
	if (ep->is_moving && !xcomm_ep_has_ended(ep))
		xcomm_move_xmit(ep);
}

static void ep_xmit(struct xcomm_ep *ep)
{
	unsigned int i;

	ep->xmit_due = false;
	if (xcomm_ep_uses(ep, XCOMM_CHANNEL_STREAM))
		xcomm_stream_xmit(ep);
	if (xcomm_ep_has_ended(ep))
		return;

	if (!list_empty(&ep->ctrl_frames))
		xcomm_ctrl_frames_xmit(ep);
	if (ep->state == XCOMM_EP_READY)
		ep_xmit_ready(ep);

	for (i = 0; i < XCOMM_LANE_SLOTS; i++)
		if (ep->lanes[i])
			ep->lanes[i]->conn->transport->flush(ep->lanes[i]->conn);
}

/* For one whose only work is the frames of short sends. */
static void ep_flush(struct xcomm_ep *ep)
{
	if (ep->state == XCOMM_EP_READY)
		ep->lanes[0]->conn->transport->flush(ep->lanes[0]->conn);
}

void xcomm_xmit_all(struct xcomm_worker *worker)
{
	struct xcomm_ep *ep;

	xcomm_assert_engine(worker);

	/* A step may free what an earlier one waits for, and so schedule the endpoint again. */
	for (;;) {
		if (!list_empty(&worker->subreqs_done))
			xcomm_subreqs_finish(worker);
		if (worker->am_queue_may_move)
			xcomm_am_xmit(worker);
		ep = list_first_entry_or_null(&worker->dirty, struct xcomm_ep, dirty_link);
		if (!ep)
			return;
		list_del_init(&ep->dirty_link);
		if (ep->xmit_due)
			ep_xmit(ep);
		else
			ep_flush(ep);
		if (ep->fifos)
			xcomm_fifos_update(ep);
		if (need_resched())
			cond_resched();
	}
}
