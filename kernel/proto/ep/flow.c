// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A sender out of credit cannot tell a receiver that is full from credit that is on
 * its way. So it asks, and falls back to bare headers only once it has been told.
 */
#include <linux/nospec.h>

#include "proto/ep/endpoint.h"

int xcomm_flow_open(struct xcomm_ep *ep)
{
	struct xcomm_channel *channel = &ep->channels[XCOMM_CHANNEL_TAG];
	struct xcomm_amount first = xcomm_min_credit(XCOMM_CHANNEL_TAG);
	int err = xcomm_peer_memory_check(ep->worker);

	if (err)
		return err;
	channel->flow.allowed = first;
	channel->credit.granted = first;
	channel->credit.desired = first;
	channel->credit.window = first;
	ep->used_channels |= BIT(XCOMM_CHANNEL_TAG);
	return 0;
}

/* A stream or active message waits its turn: no later one could be wanted sooner. */
static bool flow_may_send_header_only(const struct xcomm_flow *flow, u8 channel)
{
	return flow->too_big || (channel != XCOMM_CHANNEL_STREAM && channel != XCOMM_CHANNEL_AM);
}

static bool flow_send_blocked(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	const struct xcomm_flow *flow = &ep->channels[channel].flow;
	struct xcomm_amount left = xcomm_amount_excess(flow->allowed, flow->sent);
	struct xcomm_frame_blocked blocked = {
		.head = XCOMM_FRAME_HEAD(BLOCKED, channel, sizeof(blocked)),
		.bytes = cpu_to_le32(bytes),
		.lacks = (left.bytes < bytes ? XCOMM_LACKS_BYTES : 0) |
			 (left.headers ? 0 : XCOMM_LACKS_HEADERS),
	};

	return xcomm_lane_send(ep->lanes[0], &blocked.head);
}

enum xcomm_flow_verdict xcomm_flow_ask(struct xcomm_ep *ep, u8 channel, size_t am_header,
				       size_t bytes)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;

	if (xcomm_amount_fits(&flow->sent, &flow->allowed, bytes))
		return XCOMM_FLOW_GO;
	if (flow->refused && flow_may_send_header_only(flow, channel) &&
	    xcomm_amount_fits(&flow->sent, &flow->allowed, am_header))
		return XCOMM_FLOW_HEADER_ONLY;
	if (flow->refused)
		return XCOMM_FLOW_FULL;
	if (!flow->asked)
		flow->asked = flow_send_blocked(ep, channel, bytes);
	return XCOMM_FLOW_WAIT;
}

int xcomm_on_credit(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_credit *credit = frame;
	u8 channel = array_index_nospec(credit->channel, XCOMM_NR_CHANNELS);
	struct xcomm_flow *flow = &lane->ep->channels[channel].flow;
	struct xcomm_amount allowed = { le64_to_cpu(credit->bytes), le64_to_cpu(credit->headers) };

	if (allowed.bytes < flow->allowed.bytes || allowed.headers < flow->allowed.headers ||
	    (credit->answers && !flow->asked))
		return -EPROTO;

	flow->allowed = allowed;
	flow->refused = credit->head.arg != XCOMM_CREDIT_ENOUGH;
	flow->too_big = credit->head.arg == XCOMM_CREDIT_TOO_SMALL;
	flow->limit = credit->limit;
	flow->asked &= !credit->answers;
	return 0;
}

int xcomm_on_trim(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame *trim = frame;

	lane->ep->unused_due |= BIT(trim->arg);
	return 0;
}

static bool flow_send_unused(struct xcomm_ep *ep, u8 channel)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;
	struct xcomm_amount left = xcomm_amount_excess(flow->allowed, flow->sent);
	struct xcomm_amount spare = xcomm_amount_excess(left, xcomm_min_credit(channel));
	struct xcomm_frame_unused unused = {
		.head = XCOMM_FRAME_HEAD(UNUSED, channel, sizeof(unused)),
		.bytes = cpu_to_le64(spare.bytes),
		.headers = cpu_to_le64(spare.headers),
	};

	if (!xcomm_lane_send(ep->lanes[0], &unused.head))
		return false;
	flow->sent.bytes += spare.bytes;
	flow->sent.headers += spare.headers;
	return true;
}

void xcomm_flow_xmit(struct xcomm_ep *ep)
{
	unsigned long due = ep->unused_due;
	unsigned int channel;

	for_each_set_bit(channel, &due, XCOMM_NR_CHANNELS)
		if (flow_send_unused(ep, channel))
			ep->unused_due &= ~BIT(channel);
}
