// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mem/flat.h"
#include "proto/credit.h"
#include "proto/quick.h"

/* Whether a message would overtake nothing, and the peer has room for it. */
static bool ep_is_clear(const struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	const struct xcomm_flow *flow = &ep->channels[channel].flow;

	return ep->state == XCOMM_EP_READY && list_empty(&ep->all_sends) &&
	       list_empty(&ep->notices) && xcomm_amount_fits(&flow->sent, &flow->allowed, bytes);
}

static bool ep_takes_short_send(const struct xcomm_ep *ep, u8 channel, size_t length)
{
	if (ep->closing.asked || ep->closing.by_peer || !list_empty(&ep->rma.ops))
		return false;
	if (channel == XCOMM_CHANNEL_STREAM && ep->stream.shut)
		return false;
	return length < min(ep->rndv_threshold, ep->zcopy_threshold);
}

static __always_inline bool short_read(struct xcomm_ep *ep, const struct iov_iter *from, void *to,
				       size_t length)
{
	return !length || xcomm_flat_read(&ep->worker->ctx->space, from, 0, to, length);
}

/* @bytes follow the frame's fixed part, and are in place. */
static __always_inline void short_commit(struct xcomm_ep *ep, struct xcomm_frame_short *frame,
					 const struct xcomm_req *req, u8 channel, size_t bytes)
{
	u8 space = req->flags >> XCOMM_SPACE_SHIFT;

	*frame = (struct xcomm_frame_short){
		.head = XCOMM_FRAME_HEAD(SHORT, space, sizeof(*frame) + bytes),
		.tag = cpu_to_le64(req->completion.tag),
		.imm = cpu_to_le64(req->completion.imm),
		.channel = channel,
		.has_imm = !!(req->flags & XCOMM_HAS_IMM),
	};
	xcomm_lane_commit(ep->lanes[0], &frame->head);
	xcomm_flow_spend(ep, channel, bytes);
	xcomm_count(ep, XCOMM_MESSAGES_SENT, 1);
	if (ep->credit_may_ride)
		xcomm_credit_ride(ep);
}

static void short_complete(struct xcomm_ep *ep, struct xcomm_req *req, size_t length)
{
	struct xcomm_note *note = &xcomm_req_op(req)->note;

	req->completion.length = length;
	req->completion.handle = ep->handle.id;
	req->completion.value = ep->attr.value;
	req->completion.source = ep->peer_id;
	note->is_event = false;
	list_add_tail(&note->link, &ep->worker->done);
	ep->worker->requests_begun++;
}

bool xcomm_send_quickly(struct xcomm_ep *ep, struct xcomm_req *req, u8 channel,
			const struct iov_iter *header)
{
	size_t header_length = header ? iov_iter_count(header) : 0;
	size_t length = iov_iter_count(&req->iter), bytes = header_length + length;
	struct xcomm_frame_short *frame;

	if (!ep_takes_short_send(ep, channel, length) || !ep_is_clear(ep, channel, bytes))
		return false;
	frame = xcomm_lane_reserve(ep->lanes[0], sizeof(*frame) + bytes);
	if (!frame || !short_read(ep, header, frame + 1, header_length) ||
	    !short_read(ep, &req->iter, (void *)(frame + 1) + header_length, length))
		return false;

	short_commit(ep, frame, req, channel, bytes);
	xcomm_ep_flush_soon(ep);
	xcomm_count(ep, XCOMM_BYTES_SENT, length);
	xcomm_count(ep, XCOMM_BYTES_SENT_COPIED, length);
	short_complete(ep, req, length);
	return true;
}

bool xcomm_notice_quickly(struct xcomm_ep *ep, const struct xcomm_req *put)
{
	struct xcomm_frame_short *frame;

	if (!ep_is_clear(ep, XCOMM_CHANNEL_TAG, 0))
		return false;
	frame = xcomm_lane_reserve(ep->lanes[0], sizeof(*frame));
	if (frame)
		short_commit(ep, frame, put, XCOMM_CHANNEL_TAG, 0);
	return frame;
}
