/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An endpoint is this side of a connection to one peer. It has one lane, which is one transport
 * connection, or over rdma up to four. The first lane carries all that needs an order.
 *
 * This folder has what every kind of traffic needs of an endpoint: its state, single frames on
 * its lanes, credit, keepalive and the frames of a graceful close.
 *
 *   DIALING ---> GREETING ---> JOINING ---> READY     an accepted one starts at GREETING,
 *      |            |  `----------|--------^  |       and one with a single lane skips JOINING
 *      `------------+-------------+-----------'
 *                   v  xcomm_ep_end(), for a failure or a close
 *                DRAINING ---> DEAD                   once the transport has closed every lane
 *
 * All of proto/ runs under the worker's engine lock. A frame's handler changes state and calls
 * xcomm_ep_schedule_xmit(). Before the engine rests, sched/output.c turns that state into
 * frames, as far as the transport has room. A handler that returns an error ends the endpoint.
 */
#ifndef XCOMM_PROTO_EP_ENDPOINT_H
#define XCOMM_PROTO_EP_ENDPOINT_H

#include <linux/in6.h>
#include <linux/notifier.h>

#include "core/attr.h"
#include "core/ep.h"
#include "core/op.h"
#include "core/worker.h"
#include "proto/direct/direct.h"
#include "proto/trace.h"
#include "proto/wire/wire.h"

/* The only ways up from the lower folders of proto/. sched/ fills them in. */
struct xcomm_proto_ops {
	struct xcomm_conn_upcalls conn;
	void (*on_conn_req)(struct xcomm_port *port, struct xcomm_conn_req *conn_req);
	void (*ep_drained)(struct xcomm_timer *timer);
};

/* state.c */

/* Called under the engine lock, with the new state and the endpoint. */
extern struct atomic_notifier_head xcomm_ep_watchers;

void xcomm_ep_set_state(struct xcomm_ep *ep, enum xcomm_ep_state state);

/*
 * Close the lanes; the first status wins. Safe anywhere, since it frees and
 * completes nothing: that follows in a later turn, once the lanes have closed.
 */
void xcomm_ep_end(struct xcomm_ep *ep, int status);
void xcomm_ep_check_drained(struct xcomm_ep *ep);

/* The connection broke, which is no failure once both sides have finished sending. */
void xcomm_ep_lost(struct xcomm_ep *ep, int err);

/* This side's forced close. */
void xcomm_ep_abort(struct xcomm_ep *ep);
/* For ep->watch, while it connects. */
void xcomm_handshake_expired(struct xcomm_timer *timer);

static inline bool xcomm_ep_was_orderly(const struct xcomm_ep *ep)
{
	return ep->closing.bye_seen;
}

/* Whether it has ended by anything but an orderly close, or this side's forced one. */
static inline bool xcomm_ep_has_failed(const struct xcomm_ep *ep)
{
	return ep->status && ep->status != -ESHUTDOWN && ep->status != -ECANCELED;
}

/* lane.c */

/* The payload and header of a message that takes one frame. */
#define XCOMM_MAX_SHORT (XCOMM_MAX_FRAME - sizeof(struct xcomm_frame_short))

/* Both fill ep->lanes[index]. The second uses up the connection request, even if it fails. */
int xcomm_lane_connect(struct xcomm_ep *ep, u8 index, u8 transport_id,
		       const union xcomm_sockaddr *addr, const struct xcomm_greeting *greeting);
int xcomm_lane_accept(struct xcomm_ep *ep, u8 index, struct xcomm_conn_req *conn_req);
void xcomm_lane_close(struct xcomm_lane *lane);
/* Once the transport has closed it. */
void xcomm_lane_free(struct xcomm_lane *lane);

static inline void *xcomm_lane_reserve(struct xcomm_lane *lane, size_t size)
{
	return lane->reserve(lane->conn, size);
}

/* @head is that of the frame in the reserved room, or a copy of it. */
static inline void xcomm_lane_commit(struct xcomm_lane *lane, const struct xcomm_frame *head)
{
	trace_xcomm_frame_sent(lane, head);
	lane->conn->transport->commit(lane->conn, le16_to_cpu(head->size));
}

/* False if there is no room; the endpoint transmits again when there is. */
bool xcomm_lane_send(struct xcomm_lane *lane, const struct xcomm_frame *frame);

/*
 * A control frame goes on the first lane, now or in order later. Without memory to keep it,
 * the endpoint fails.
 */
void xcomm_send_ctrl(struct xcomm_ep *ep, const struct xcomm_frame *frame);
void xcomm_send_ctrl_id(struct xcomm_ep *ep, enum xcomm_frame_type type, u8 arg, u64 id);
void xcomm_ctrl_frames_xmit(struct xcomm_ep *ep);
void xcomm_ctrl_frames_drop(struct xcomm_ep *ep);

/* Flow control at the sender: spending the credit that the receiver gives. */

enum xcomm_flow_verdict {
	XCOMM_FLOW_GO,
	XCOMM_FLOW_HEADER_ONLY, /* the receiver holds all the payload that it will */
	XCOMM_FLOW_WAIT, /* for the receiver's kernel */
	XCOMM_FLOW_FULL, /* for the receiving program */
};

/* The credit that both sides count on from the start. Gives -ENOBUFS or -EDQUOT. */
int xcomm_flow_open(struct xcomm_ep *ep);

/* @am_header is the part of @bytes that even a rendezvous would bring. */
enum xcomm_flow_verdict xcomm_flow_ask(struct xcomm_ep *ep, u8 channel, size_t am_header,
				       size_t bytes);

/* Answer TRIM. After the sends, which may need the credit. */
void xcomm_flow_xmit(struct xcomm_ep *ep);

int xcomm_on_credit(struct xcomm_lane *lane, const void *frame);
int xcomm_on_trim(struct xcomm_lane *lane, const void *frame);

static inline bool xcomm_amount_fits(const struct xcomm_amount *used,
				     const struct xcomm_amount *limit, size_t bytes)
{
	return used->headers < limit->headers && bytes <= limit->bytes - used->bytes;
}

static inline void xcomm_amount_add(struct xcomm_amount *amount, size_t bytes)
{
	amount->bytes += bytes;
	amount->headers++;
}

/* What @a has beyond @b. */
static inline struct xcomm_amount xcomm_amount_excess(struct xcomm_amount a, struct xcomm_amount b)
{
	return (struct xcomm_amount){ a.bytes - min(a.bytes, b.bytes),
				      a.headers - min(a.headers, b.headers) };
}

/* A connection that is up must work, so no limit applies to this much, and no TRIM. */
static inline struct xcomm_amount xcomm_min_credit(u8 channel)
{
	if (channel == XCOMM_CHANNEL_TAG)
		return (struct xcomm_amount){ XCOMM_FIRST_BYTES, XCOMM_FIRST_HEADERS };
	return (struct xcomm_amount){ XCOMM_MAX_AM_HEADER, 4 };
}

static inline void xcomm_flow_spend(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	ep->has_sent = true;
	xcomm_amount_add(&ep->channels[channel].flow.sent, bytes);
}

/* Flow control at the receiver: how much a sender may make it hold. */

/* What a message costs its receiver besides the payload. */
#define XCOMM_HEADER_COST 256

/* A message or request has arrived. Gives -EPROTO if it had no credit. */
int xcomm_credit_admit(struct xcomm_ep *ep, u8 channel, size_t bytes);

/* It stays, until xcomm_credit_free(). */
static inline void xcomm_credit_hold(struct xcomm_ep *ep, u8 channel, size_t bytes)
{
	xcomm_amount_add(&ep->channels[channel].credit.held, bytes);
}

void xcomm_credit_free(struct xcomm_ep *ep, u8 channel, size_t bytes);

/* How many more bytes of tagged payload the endpoint may hold, outside its credit. */
u64 xcomm_credit_spare_bytes(struct xcomm_ep *ep);

/* If ep->credit_due. */
void xcomm_credit_xmit(struct xcomm_ep *ep);
/* Behind a message that has yet to be flushed, so that a ping-pong needs no other packets. */
void xcomm_credit_piggyback(struct xcomm_ep *ep);
/* Once it has drained. */
void xcomm_credit_close(struct xcomm_ep *ep);

int xcomm_on_blocked(struct xcomm_lane *lane, const void *frame);
int xcomm_on_unused(struct xcomm_lane *lane, const void *frame);

/*
 * What a user's connections have lately learnt about other hosts, on each transport.
 * It only guides how long to wait, so it may forget. Any engine may call.
 */

enum xcomm_host_event {
	XCOMM_HOST_ANSWERED, /* a connection request */
	XCOMM_HOST_SILENT, /* left a connection request unanswered for long */
	XCOMM_HOST_LOADED, /* a connection moved much data */
	XCOMM_HOST_LOGGED, /* a connection fell back to this transport, and the log says so */
	XCOMM_HOST_TRIED, /* by an endpoint that had fallen back */
	XCOMM_NR_HOST_EVENTS,
};

/* How long to wait for a host that has been silent. */
#define XCOMM_SHORT_WAIT_MS 250

/* A NULL @host stands for all. The time is in ms, as xcomm_now_ms() gives it. */
void xcomm_hostcache_set(const struct xcomm_worker *worker, u8 transport,
			 const struct in6_addr *host, enum xcomm_host_event event, s64 time);
/* Zero if that has not happened in the last ten minutes. */
s64 xcomm_hostcache_get(const struct xcomm_worker *worker, u8 transport,
			const struct in6_addr *host, enum xcomm_host_event event);

void xcomm_hostcache_answered(const struct xcomm_worker *worker, u8 transport,
			      const struct in6_addr *host);
/* Whether the host has been silent, or all that were tried have. */
bool xcomm_hostcache_is_silent(const struct xcomm_worker *worker, u8 transport,
			       const struct in6_addr *host);

static inline s64 xcomm_now_ms(void)
{
	return ktime_to_ms(ktime_get());
}

/* Whether an endpoint's bytes still move, so that no time limit takes slow for dead. */

enum xcomm_moves {
	XCOMM_MOVED_IN = BIT(0), /* any packet has arrived */
	XCOMM_MOVED_MUCH_IN = BIT(1), /* more than keepalive accounts for */
	XCOMM_MOVED_QUEUED = BIT(2), /* messages, or their bytes, have gone to the transport */
	XCOMM_MOVED_OUT = BIT(3), /* the peer's host has taken some of those; never just a ping */
	XCOMM_MOVED_UP = BIT(4), /* messages, or their bytes, have come from the transport */
	XCOMM_READING = BIT(5), /* as in struct xcomm_progress */
};

/* How often a time limit starts again for signs that a hostile peer could give for ever. */
#define XCOMM_MAX_RENEWALS 32

void xcomm_mark_set(struct xcomm_ep *ep, struct xcomm_mark *mark);

/* Returns the enum xcomm_moves since @mark, and advances it. */
unsigned int xcomm_mark_advance(struct xcomm_ep *ep, struct xcomm_mark *mark);

/*
 * Many flows on one link can starve one of them for minutes. This tells whether any to the same
 * host has moved much in the last @ms.
 */
bool xcomm_host_is_loaded(const struct xcomm_ep *ep, u32 ms);

/* Finding a peer that has gone silent. Its kernel answers, so its program may be stopped. */

static inline void xcomm_keepalive_heard(struct xcomm_ep *ep)
{
	ep->silent_ticks = 0;
}

void xcomm_keepalive_start(struct xcomm_ep *ep);
void xcomm_keepalive_xmit(struct xcomm_ep *ep);

/* For PING and PONG. */
int xcomm_on_ping(struct xcomm_lane *lane, const void *frame);

/* close.c */
void xcomm_close_xmit(struct xcomm_ep *ep);
int xcomm_on_closing(struct xcomm_lane *lane, const void *frame);
int xcomm_on_done(struct xcomm_lane *lane, const void *frame);
int xcomm_on_bye(struct xcomm_lane *lane, const void *frame);

#endif
