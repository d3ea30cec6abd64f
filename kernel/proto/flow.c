// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each channel has its own windows. They start small or closed, so that idle
 * endpoints are cheap, and grow when a sender runs into them. A sender out of
 * credit cannot tell a receiver that is full from credit that is on its way, so
 * it asks, and falls back to bare headers only once it has been told.
 */
#include <linux/nospec.h>

#include "core/op.h"
#include "proto/flow.h"
#include "proto/lane.h"

#define MAX_HEADERS 65536
/* Each of these takes an operation at the receiver. */
#define MAX_REQUESTS 256
#define GROWTH 4
/* Credit goes once this part of a window is free, or the smaller part if it has company. */
#define DUE_ALONE 2
#define DUE_IN_COMPANY 4

static const struct xcomm_amount first_window = { XCOMM_FIRST_BYTES, XCOMM_FIRST_HEADERS };

static u64 cost(u8 channel, const struct xcomm_amount *amount)
{
	u64 header = channel == XCOMM_CHANNEL_RMA ? XCOMM_CHILD_COST : XCOMM_HEADER_COST;

	return amount->bytes + amount->headers * header;
}

int xcomm_flow_open(struct xcomm_ep *ep)
{
	struct xcomm_flow *flow = &ep->channels[XCOMM_CHANNEL_TAG].flow;
	int err = xcomm_peer_memory_reserve(ep->worker, cost(XCOMM_CHANNEL_TAG, &first_window),
					    false);

	if (err)
		return err;
	flow->window = first_window;
	flow->granted = first_window;
	flow->allowed = first_window;
	ep->used_channels |= BIT(XCOMM_CHANNEL_TAG);
	return 0;
}

/* A connection that is up must work, so the least window may exceed the quota. */
static void open_later(struct xcomm_ep *ep, struct xcomm_flow *flow, u8 channel)
{
	static const struct xcomm_amount least = { XCOMM_MAX_AM_HEADER, 4 };

	flow->window = first_window;
	if (!xcomm_peer_memory_reserve(ep->worker, cost(channel, &first_window), true))
		return;
	flow->window = least;
	ep->worker->peer_memory += cost(channel, &least);
}

void xcomm_flow_close(struct xcomm_ep *ep)
{
	for (u8 i = 0; i < XCOMM_NR_CHANNELS; i++) {
		struct xcomm_flow *flow = &ep->channels[i].flow;

		ep->worker->peer_memory -= cost(i, &flow->window);
		flow->window = (struct xcomm_amount){};
	}
}

/* A stream or active message waits its turn: no later one could be wanted sooner. */
static bool may_send_header_only(const struct xcomm_flow *flow, u8 channel)
{
	return flow->too_big || (channel != XCOMM_CHANNEL_STREAM && channel != XCOMM_CHANNEL_AM);
}

enum xcomm_flow_verdict xcomm_flow_ask(struct xcomm_ep *ep, u8 channel, size_t header, size_t bytes)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;
	struct xcomm_frame_blocked blocked;

	if (xcomm_amount_fits(&flow->sent, &flow->allowed, bytes))
		return XCOMM_FLOW_GO;
	if (flow->refused && may_send_header_only(flow, channel) &&
	    xcomm_amount_fits(&flow->sent, &flow->allowed, header))
		return XCOMM_FLOW_HEADER_ONLY;
	if (flow->refused)
		return XCOMM_FLOW_FULL;
	if (!flow->asked) {
		blocked.head = XCOMM_FRAME_HEAD(BLOCKED, channel, sizeof(blocked));
		blocked.bytes = cpu_to_le32(bytes);
		flow->asked = xcomm_lane_send(ep->lanes[0], &blocked.head);
	}
	return XCOMM_FLOW_WAIT;
}

static struct xcomm_flow *flow_named(struct xcomm_lane *lane, u8 channel)
{
	return &lane->ep->channels[array_index_nospec(channel, XCOMM_NR_CHANNELS)].flow;
}

int xcomm_on_credit(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_credit *credit = frame;
	struct xcomm_flow *flow = flow_named(lane, credit->channel);
	struct xcomm_amount allowed = { le64_to_cpu(credit->bytes), le64_to_cpu(credit->headers) };
	enum xcomm_credit_kind kind = credit->head.arg;

	if (allowed.bytes < flow->allowed.bytes || allowed.headers < flow->allowed.headers ||
	    (kind != XCOMM_CREDIT_FREED && !flow->asked))
		return -EPROTO;

	flow->allowed = allowed;
	flow->refused = kind >= XCOMM_CREDIT_FULL;
	flow->too_big = kind == XCOMM_CREDIT_TOO_SMALL;
	flow->asked &= kind == XCOMM_CREDIT_FREED;
	return 0;
}

/* What the next CREDIT would grant. */
static struct xcomm_amount next_grant(const struct xcomm_flow *flow)
{
	return (struct xcomm_amount){
		.bytes = flow->freed.bytes + flow->window.bytes,
		.headers = flow->freed.headers + flow->window.headers,
	};
}

static bool credit_is_due(const struct xcomm_flow *flow, unsigned int part)
{
	struct xcomm_amount next = next_grant(flow);

	if (!flow->window.headers)
		return false;
	if (flow->answer_due || (flow->peer_waits && next.headers != flow->granted.headers))
		return true;
	return next.bytes - flow->granted.bytes >= flow->window.bytes / part ||
	       next.headers - flow->granted.headers >= flow->window.headers / part;
}

static void widen_if_quota_allows(struct xcomm_ep *ep, u8 channel, struct xcomm_amount window)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;
	u64 more = cost(channel, &window) - cost(channel, &flow->window);

	if (!xcomm_peer_memory_reserve(ep->worker, more, true))
		flow->window = window;
}

/* In a window that holds too few of them, each such message would draw a packet of credit. */
static void widen_for_message(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	struct xcomm_amount window = ep->channels[channel].flow.window;
	u64 wanted = min_t(u64, bytes * DUE_IN_COMPANY, XCOMM_MAX_EAGER);

	if (wanted > window.bytes)
		widen_if_quota_allows(ep, channel, (struct xcomm_amount){ wanted, window.headers });
}

void xcomm_flow_free(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;

	xcomm_amount_add(&flow->freed, bytes);
	if (!credit_is_due(flow, DUE_IN_COMPANY))
		return;
	widen_for_message(ep, channel, bytes);
	ep->credit_may_ride = true;
	if (credit_is_due(flow, DUE_ALONE))
		xcomm_ep_touch(ep);
}

static void grow(struct xcomm_ep *ep, struct xcomm_flow *flow, u8 channel)
{
	u32 max_headers = channel >= XCOMM_CHANNEL_RMA ? MAX_REQUESTS : MAX_HEADERS;
	struct xcomm_amount window = flow->window;
	u32 bytes = flow->peer_needs;

	/* The sender may not have seen the last grant, so half a window in use is enough. */
	if (flow->granted.headers - flow->seen.headers <= window.headers / 2)
		window.headers = min_t(u64, window.headers * GROWTH, max_headers);
	if (flow->granted.bytes - flow->seen.bytes < window.bytes / 2 + bytes)
		window.bytes = min_t(u64, window.bytes * GROWTH + bytes, XCOMM_MAX_EAGER);
	widen_if_quota_allows(ep, channel, window);
}

int xcomm_on_blocked(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_blocked *blocked = frame;
	u8 channel = blocked->head.arg;
	struct xcomm_flow *flow = flow_named(lane, channel);

	if (!flow->window.headers)
		open_later(lane->ep, flow, channel);
	lane->ep->used_channels |= BIT(channel);
	flow->answer_due = true;
	flow->peer_needs = le32_to_cpu(blocked->bytes);
	grow(lane->ep, flow, channel);
	return 0;
}

static bool has_what_peer_needs(const struct xcomm_flow *flow)
{
	struct xcomm_amount next = next_grant(flow);

	return xcomm_amount_fits(&flow->seen, &next, flow->peer_needs);
}

static enum xcomm_credit_kind answer(struct xcomm_ep *ep, struct xcomm_flow *flow, u8 channel)
{
	/* Since it asked, the sender may have spent a grant that was on its way. */
	if (!has_what_peer_needs(flow))
		grow(ep, flow, channel);
	if (has_what_peer_needs(flow))
		return XCOMM_CREDIT_ENOUGH;
	return flow->peer_needs > flow->window.bytes ? XCOMM_CREDIT_TOO_SMALL : XCOMM_CREDIT_FULL;
}

static void send_credit(struct xcomm_ep *ep, u8 channel)
{
	struct xcomm_flow *flow = &ep->channels[channel].flow;
	u8 kind = flow->answer_due ? answer(ep, flow, channel) : XCOMM_CREDIT_FREED;
	struct xcomm_amount next = next_grant(flow);
	struct xcomm_frame_credit credit = {
		.head = XCOMM_FRAME_HEAD(CREDIT, kind, sizeof(credit)),
		.bytes = cpu_to_le64(next.bytes),
		.headers = cpu_to_le64(next.headers),
		.channel = channel,
	};

	if (!xcomm_lane_send(ep->lanes[0], &credit.head))
		return;
	flow->granted = next;
	flow->answer_due = false;
	flow->peer_waits = credit.head.arg >= XCOMM_CREDIT_FULL;
}

static void send_credits(struct xcomm_ep *ep, unsigned int part)
{
	unsigned long used = ep->used_channels;
	unsigned int channel;

	for_each_set_bit(channel, &used, XCOMM_NR_CHANNELS)
		if (credit_is_due(&ep->channels[channel].flow, part))
			send_credit(ep, channel);
}

void xcomm_flow_push(struct xcomm_ep *ep)
{
	send_credits(ep, DUE_ALONE);
}

void xcomm_flow_ride(struct xcomm_ep *ep)
{
	ep->credit_may_ride = false;
	send_credits(ep, DUE_IN_COMPANY);
}
