// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/credit.h"
#include "proto/fetch.h"
#include "proto/msg.h"
#include "proto/send.h"

/* The oldest that no receive has matched, or NULL. Each message is passed only once. */
static struct xcomm_msg *fetch_next_deferred(struct xcomm_ep *ep)
{
	while (xcomm_ep_may_fetch(ep)) {
		struct xcomm_key *key = xcomm_index_find_from(&ep->open_msgs, ep->fetched_to + 1);
		struct xcomm_msg *msg = xcomm_key_entry(key, struct xcomm_msg, id);

		if (msg && (msg->flags & XCOMM_BEGIN_DEFERRED) && msg->state != XCOMM_MSG_MATCHED)
			return msg;
		ep->fetched_to = msg ? msg->id.id : ep->last_deferred;
		cond_resched();
	}
	return NULL;
}

static bool fetch_send(struct xcomm_msg *msg)
{
	struct xcomm_frame_id fetch = {
		.head = XCOMM_FRAME_HEAD(FETCH, 0, sizeof(fetch)),
		.id = cpu_to_le64(msg->id.id),
	};

	return xcomm_lane_send(msg->ep->lanes[0], &fetch.head);
}

void xcomm_fetch_push(struct xcomm_ep *ep)
{
	u64 spare = xcomm_credit_spare_bytes(ep);
	struct xcomm_msg *msg;

	while ((msg = fetch_next_deferred(ep)) && msg->length <= spare && fetch_send(msg)) {
		spare -= msg->length;
		xcomm_msg_make_eager(msg);
	}
	/* New messages may bring their payload again. */
	if (!msg)
		ep->channels[XCOMM_CHANNEL_TAG].credit.review_due = true;
}

int xcomm_on_fetch(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_id *fetch = frame;
	struct xcomm_op *op = xcomm_send_find(lane->ep, fetch->id);

	/* It may have crossed this side's ABORT. */
	if (!op)
		return le64_to_cpu(fetch->id) <= lane->ep->last_send_id ? 0 : -EPROTO;
	if (!op->send.deferred || op->send.pulled)
		return -EPROTO;

	op->send.deferred = false;
	op->send.rendezvous = false;
	xcomm_send_advance(op, XCOMM_SEND_EAGER);
	return 0;
}
