// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each channel has its own credit window, which starts small and grows when the sender runs
 * into it. Credit is only a promise of memory, so it is kept to a part of what is left,
 * and taken back from a sender that has gone idle.
 *
 * A receive may want any tagged message first, so their window moves on as they arrive,
 * and only memory stops them. On the other channels it moves as messages leave.
 */
#include <linux/nospec.h>

#include "proto/ep/endpoint.h"

#define MAX_HEADERS 16384
/* Each of these takes an operation at the receiver. */
#define MAX_REQUESTS 256
#define GROWTH 4
/* Credit goes once this part of a window is free, or the smaller part if it has company. */
#define DUE_ALONE 2
#define DUE_IN_COMPANY 4
#define MESSAGES_PER_WINDOW 16
/* Each currency of a window gets this part of the room. */
#define SHARE 8
/* The allocator may round a payload up to twice its size. */
#define BYTE_COST 2
/* Deferred payload is fetched in batches, of this size where there is room for several. */
#define FETCH_BATCH SZ_256K
#define TICK_MS 250
#define IDLE_TICKS 4

static struct xcomm_amount amount_min(struct xcomm_amount a, struct xcomm_amount b)
{
	return (struct xcomm_amount){ min(a.bytes, b.bytes), min(a.headers, b.headers) };
}

static struct xcomm_amount amount_max(struct xcomm_amount a, struct xcomm_amount b)
{
	return (struct xcomm_amount){ max(a.bytes, b.bytes), max(a.headers, b.headers) };
}

static struct xcomm_amount amount_sum(struct xcomm_amount a, struct xcomm_amount b)
{
	return (struct xcomm_amount){ a.bytes + b.bytes, a.headers + b.headers };
}

/* Beside a message, these channels keep an operation or an event. */
static u32 credit_header_cost(u8 channel)
{
	if (channel == XCOMM_CHANNEL_RMA)
		return XCOMM_HEADER_COST + XCOMM_SUBREQ_COST;
	return channel == XCOMM_CHANNEL_AM ? 2 * XCOMM_HEADER_COST : XCOMM_HEADER_COST;
}

static struct xcomm_amount credit_outstanding(const struct xcomm_credit *credit)
{
	return xcomm_amount_excess(credit->granted, credit->seen);
}

/* The part of what is held that still takes a place in the window. */
static struct xcomm_amount credit_held_in_window(const struct xcomm_credit *credit, u8 channel)
{
	return channel == XCOMM_CHANNEL_TAG ? (struct xcomm_amount){} : credit->held;
}

static bool credit_peer_waits(const struct xcomm_credit *credit)
{
	return credit->verdict != XCOMM_CREDIT_ENOUGH;
}

/* Each of the amounts is far below 2^63, and the peer has used no more than it was granted. */
static __always_inline bool credit_is_due(const struct xcomm_credit *credit, u8 channel,
					  unsigned int part)
{
	struct xcomm_amount held = credit_held_in_window(credit, channel), window = credit->window;
	s64 bytes = window.bytes - (credit->granted.bytes - credit->seen.bytes) - held.bytes;
	s64 headers =
		window.headers - (credit->granted.headers - credit->seen.headers) - held.headers;

	return (bytes * part >= (s64)window.bytes && bytes) ||
	       (headers * part >= (s64)window.headers && headers);
}

/* In a window that holds too few of them, each such message would draw a packet of credit. */
static void credit_widen(struct xcomm_credit *credit, u8 channel, u64 bytes, enum xcomm_lack lacks)
{
	struct xcomm_amount most = { XCOMM_MAX_EAGER,
				     channel >= XCOMM_CHANNEL_RMA ? MAX_REQUESTS : MAX_HEADERS };
	struct xcomm_amount desired = credit->desired, wanted = { bytes * MESSAGES_PER_WINDOW, 1 };

	if (lacks & XCOMM_LACKS_BYTES)
		desired.bytes *= GROWTH;
	if (lacks & XCOMM_LACKS_HEADERS)
		desired.headers *= GROWTH;
	if (lacks)
		wanted = amount_sum(wanted, credit_held_in_window(credit, channel));
	wanted = amount_max(wanted, xcomm_min_credit(XCOMM_CHANNEL_TAG));
	credit->desired = amount_min(amount_max(desired, wanted), most);
}

static void credit_on_due(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	struct xcomm_credit *credit = &ep->channels[channel].credit;

	/* A sender that has been refused sends bare headers, and does not ask again. */
	if (credit_peer_waits(credit))
		credit_widen(credit, channel, bytes, XCOMM_LACKS_HEADERS);
	else if (bytes * MESSAGES_PER_WINDOW > credit->desired.bytes || !ep->may_piggyback)
		credit_widen(credit, channel, bytes, 0);
	ep->may_piggyback = true;
	if (credit_is_due(credit, channel, DUE_ALONE)) {
		ep->credit_due = true;
		xcomm_ep_schedule_xmit(ep);
	}
}

static __always_inline void credit_check_due(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	if (credit_is_due(&ep->channels[channel].credit, channel, DUE_IN_COMPANY))
		credit_on_due(ep, channel, bytes);
}

int xcomm_credit_admit(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	struct xcomm_credit *credit = &ep->channels[channel].credit;

	/* Replies are owed for as long as this side has gets outstanding. */
	if (ep->closing.done_seen && channel != XCOMM_CHANNEL_REPLY)
		return -EPROTO;
	if (!xcomm_amount_fits(&credit->seen, &credit->granted, bytes))
		return -EPROTO;
	xcomm_amount_add(&credit->seen, bytes);
	credit->idle_ticks = 0;
	credit_check_due(ep, channel, bytes);
	return 0;
}

static void credit_review_soon(struct xcomm_ep *ep, struct xcomm_credit *credit)
{
	credit->review_due = true;
	ep->credit_due = true;
	xcomm_ep_schedule_xmit(ep);
}

void xcomm_credit_free(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	struct xcomm_credit *credit = &ep->channels[channel].credit;

	credit->held.bytes -= bytes;
	credit->held.headers--;
	if (unlikely(ep->fifos))
		xcomm_fifo_message_left(ep->fifos);
	if (credit_peer_waits(credit) || (channel == XCOMM_CHANNEL_TAG && xcomm_ep_may_fetch(ep)))
		credit_review_soon(ep, credit);
	else if (channel != XCOMM_CHANNEL_TAG)
		credit_check_due(ep, channel, 0);
}

/* With the channel's own promise, which the next one replaces. */
static struct xcomm_room credit_room_for(struct xcomm_ep *ep, const struct xcomm_credit *credit)
{
	struct xcomm_room room = xcomm_peer_memory_room(ep->worker);

	room.bytes = max_t(s64, room.bytes + credit->promised, 0);
	return room;
}

static struct xcomm_amount credit_share(u64 room, const struct xcomm_credit *credit, u8 channel)
{
	struct xcomm_amount share = { room / SHARE / BYTE_COST,
				      div_u64(room / SHARE, credit_header_cost(channel)) };

	if (credit->peer_needs * BYTE_COST <= room / 2)
		share.bytes = max_t(u64, share.bytes, credit->peer_needs);
	return share;
}

/*
 * One sender gets no more payload than is left for the others. Headers cost little and
 * let a program reach the message that it waits for, so they get nearly all the rest.
 */
static struct xcomm_amount credit_offer_for_tags(struct xcomm_ep *ep, u64 room)
{
	const struct xcomm_credit *credit = &ep->channels[XCOMM_CHANNEL_TAG].credit;
	struct xcomm_amount least = xcomm_min_credit(XCOMM_CHANNEL_TAG), held = credit->held;
	struct xcomm_amount offer = credit_share(room, credit, XCOMM_CHANNEL_TAG);

	if (held.bytes > room || xcomm_ep_may_fetch(ep))
		offer.bytes = 0;
	if (held.bytes + held.headers * XCOMM_HEADER_COST > (SHARE - 1) * room)
		offer.headers = 0;
	return amount_max(amount_min(offer, credit->desired), xcomm_amount_excess(least, held));
}

static struct xcomm_amount credit_offer_for(struct xcomm_ep *ep, u8 channel, u64 room)
{
	const struct xcomm_credit *credit = &ep->channels[channel].credit;
	struct xcomm_amount offer;

	if (channel == XCOMM_CHANNEL_TAG)
		return credit_offer_for_tags(ep, room);
	offer = amount_sum(credit->held, credit_share(room, credit, channel));
	return amount_max(amount_min(offer, credit->desired), xcomm_min_credit(channel));
}

u64 xcomm_credit_spare_bytes(struct xcomm_ep *ep)
{
	const struct xcomm_credit *credit = &ep->channels[XCOMM_CHANNEL_TAG].credit;
	s64 room = credit_room_for(ep, credit).bytes, spare = room - credit->held.bytes;

	/* Each byte adds to what is held, and takes its cost from the room. */
	if (spare > 0 && spare >= min_t(s64, FETCH_BATCH, room / 4))
		return min_t(u64, div_u64(spare, 1 + BYTE_COST), XCOMM_MAX_EAGER);
	return xcomm_amount_excess(xcomm_min_credit(XCOMM_CHANNEL_TAG), credit->held).bytes;
}

static void credit_tick(struct xcomm_timer *timer);

static void credit_watch(struct xcomm_ep *ep)
{
	struct xcomm_worker *worker = ep->worker;

	if (!list_empty(&ep->watched_link))
		return;
	if (list_empty(&worker->watched))
		xcomm_timer_set(&worker->credit_tick, TICK_MS, credit_tick);
	list_add_tail(&ep->watched_link, &worker->watched);
}

static void credit_set_promise(struct xcomm_ep *ep, struct xcomm_credit *credit, u64 bytes)
{
	xcomm_account_add(&ep->worker->peer_memory.promised, bytes - credit->promised);
	credit->promised = bytes;
}

static void credit_update_promise(struct xcomm_ep *ep, u8 channel)
{
	struct xcomm_credit *credit = &ep->channels[channel].credit;
	struct xcomm_amount extra =
		xcomm_amount_excess(credit_outstanding(credit), xcomm_min_credit(channel));

	credit_set_promise(ep, credit,
			   extra.bytes * BYTE_COST + extra.headers * credit_header_cost(channel));
}

/* To the least that lets the sender go on. */
static void credit_narrow(struct xcomm_credit *credit, u8 channel)
{
	struct xcomm_amount next = { credit->peer_needs, 1 };

	next = amount_max(next, xcomm_min_credit(channel));
	credit->desired = amount_min(credit->desired,
				     amount_sum(credit_held_in_window(credit, channel), next));
}

/* Returns whether the channel needs another tick. */
static bool credit_tick_channel(struct xcomm_ep *ep, u8 channel)
{
	struct xcomm_credit *credit = &ep->channels[channel].credit;

	/* Room that other endpoints, workers or programs make gives no sign. */
	if (credit_peer_waits(credit))
		credit_review_soon(ep, credit);
	if (credit->promised && !credit->trimming && ++credit->idle_ticks > IDLE_TICKS) {
		credit->trimming = true;
		credit->trim_due = true;
		credit_narrow(credit, channel);
		credit_review_soon(ep, credit);
	}
	return credit_peer_waits(credit) || (credit->promised && !credit->trimming);
}

static void credit_tick(struct xcomm_timer *timer)
{
	struct xcomm_worker *worker = container_of(timer, struct xcomm_worker, credit_tick);
	struct xcomm_ep *ep, *next;

	list_for_each_entry_safe(ep, next, &worker->watched, watched_link) {
		bool again = false;

		for (u8 channel = 0; channel < XCOMM_NR_CHANNELS; channel++)
			again |= credit_tick_channel(ep, channel);
		if (!again)
			list_del_init(&ep->watched_link);
		cond_resched();
	}
	if (!list_empty(&worker->watched))
		xcomm_timer_set(timer, TICK_MS, credit_tick);
}

void xcomm_credit_close(struct xcomm_ep *ep)
{
	for (u8 channel = 0; channel < XCOMM_NR_CHANNELS; channel++)
		credit_set_promise(ep, &ep->channels[channel].credit, 0);
	list_del_init(&ep->watched_link);
	if (list_empty(&ep->worker->watched))
		xcomm_timer_stop(&ep->worker->credit_tick);
}

/* What a CREDIT says. */
struct grant {
	struct xcomm_amount total;
	enum xcomm_credit_kind verdict;
	enum xcomm_genl_limit limit;
};

static struct grant credit_plan(const struct xcomm_credit *credit, u8 channel,
				enum xcomm_genl_limit limit)
{
	struct xcomm_amount free =
		xcomm_amount_excess(credit->window, credit_held_in_window(credit, channel));
	struct grant grant = { amount_max(credit->granted, amount_sum(credit->seen, free)) };

	if (!(credit->answer_due || credit_peer_waits(credit)) ||
	    xcomm_amount_fits(&credit->seen, &grant.total, credit->peer_needs))
		return grant;

	grant.verdict = credit->peer_needs > credit->window.bytes ? XCOMM_CREDIT_TOO_SMALL :
								    XCOMM_CREDIT_FULL;
	/* A whole window that the program has yet to read is no lack of memory. */
	if (credit->window.bytes < credit->desired.bytes ||
	    credit->window.headers < credit->desired.headers)
		grant.limit = limit;
	return grant;
}

static bool credit_send(struct xcomm_ep *ep, u8 channel, const struct grant *grant)
{
	struct xcomm_credit *credit = &ep->channels[channel].credit;
	struct xcomm_frame_credit frame = {
		.head = XCOMM_FRAME_HEAD(CREDIT, grant->verdict, sizeof(frame)),
		.bytes = cpu_to_le64(grant->total.bytes),
		.headers = cpu_to_le64(grant->total.headers),
		.channel = channel,
		.answers = credit->answer_due,
		.limit = grant->limit,
	};

	if (!credit->answer_due && grant->verdict == credit->verdict &&
	    grant->limit == credit->limit &&
	    !memcmp(&grant->total, &credit->granted, sizeof(grant->total)))
		return true;
	if (!xcomm_lane_send(ep->lanes[0], &frame.head))
		return false;

	if (!credit->limit)
		xcomm_limit_count(grant->limit);
	credit->granted = grant->total;
	credit->verdict = grant->verdict;
	credit->limit = grant->limit;
	credit->answer_due = false;
	if (!credit_peer_waits(credit))
		credit->peer_needs = 0;
	return true;
}

static bool credit_send_trim(struct xcomm_ep *ep, u8 channel)
{
	struct xcomm_frame trim = XCOMM_FRAME_HEAD(TRIM, channel, sizeof(trim));

	return xcomm_lane_send(ep->lanes[0], &trim);
}

/* Without room for a frame, it stays due until the connection is writable. */
static void credit_review(struct xcomm_ep *ep, u8 channel)
{
	struct xcomm_credit *credit = &ep->channels[channel].credit;
	struct xcomm_room room = credit_room_for(ep, credit);
	struct grant grant;

	credit->window = credit_offer_for(ep, channel, room.bytes);
	grant = credit_plan(credit, channel, room.limit);
	credit->trim_due = credit->trim_due && !credit_send_trim(ep, channel);
	credit->review_due = !credit_send(ep, channel, &grant) || credit->trim_due;
	ep->credit_due |= credit->review_due;
	credit_update_promise(ep, channel);
	if (credit->limit)
		xcomm_limit_log(ep->worker, credit->limit, "a peer's messages");
	if (credit->promised || credit_peer_waits(credit))
		credit_watch(ep);
}

static void credit_review_all(struct xcomm_ep *ep, unsigned int part)
{
	unsigned long used = ep->used_channels;
	unsigned int channel;

	ep->credit_due = false;
	for_each_set_bit(channel, &used, XCOMM_NR_CHANNELS) {
		const struct xcomm_credit *credit = &ep->channels[channel].credit;

		if (credit->review_due || credit_is_due(credit, channel, part))
			credit_review(ep, channel);
	}
}

void xcomm_credit_xmit(struct xcomm_ep *ep)
{
	credit_review_all(ep, DUE_ALONE);
}

void xcomm_credit_piggyback(struct xcomm_ep *ep)
{
	ep->may_piggyback = false;
	credit_review_all(ep, DUE_IN_COMPANY);
}

static struct xcomm_credit *credit_named(struct xcomm_lane *lane, const struct xcomm_frame *head)
{
	return &lane->ep->channels[array_index_nospec(head->arg, XCOMM_NR_CHANNELS)].credit;
}

int xcomm_on_blocked(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_blocked *blocked = frame;
	struct xcomm_credit *credit = credit_named(lane, &blocked->head);

	credit->peer_needs = le32_to_cpu(blocked->bytes);
	credit_widen(credit, blocked->head.arg, credit->peer_needs, blocked->lacks);

	lane->ep->used_channels |= BIT(blocked->head.arg);
	credit->idle_ticks = 0;
	credit->answer_due = true;
	credit_review_soon(lane->ep, credit);
	return 0;
}

int xcomm_on_unused(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_unused *unused = frame;
	struct xcomm_amount amount = { le64_to_cpu(unused->bytes), le64_to_cpu(unused->headers) };
	struct xcomm_credit *credit = credit_named(lane, &unused->head);
	struct xcomm_amount most = credit_outstanding(credit);

	if (!credit->trimming || credit->trim_due || amount.bytes > most.bytes ||
	    amount.headers > most.headers)
		return -EPROTO;
	credit->seen = amount_sum(credit->seen, amount);
	credit->trimming = false;
	credit->idle_ticks = 0;
	credit_review_soon(lane->ep, credit);
	return 0;
}
