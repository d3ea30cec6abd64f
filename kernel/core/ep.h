/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An endpoint and its lanes. Everything is guarded by the worker's engine lock. */
#ifndef XCOMM_CORE_EP_H
#define XCOMM_CORE_EP_H

#include <linux/in6.h>

#include "loop/loop.h"
#include "core/channel.h"
#include "core/event.h"
#include "core/peer.h"
#include "core/stats.h"

enum xcomm_ep_state {
	XCOMM_EP_DIALING, /* each lane is an attempt, and there may be none */
	XCOMM_EP_GREETING, /* the first lane is up; HELLO and WELCOME are under way */
	XCOMM_EP_JOINING, /* the further lanes are connecting */
	XCOMM_EP_READY,
	XCOMM_EP_DRAINING, /* failed or closed; the transport may still hold pages */
	XCOMM_EP_DEAD, /* all has completed; only the handle is left */
};

/* One connection of an endpoint. Freed when the transport has closed it. */
struct xcomm_lane {
	struct xcomm_ep *ep;
	struct xcomm_conn *conn;
	struct xcomm_auth *auth; /* until the lane is in use; see proto/ep/auth.h */
	void *(*reserve)(struct xcomm_conn *conn,
			 size_t length); /* the transport's, unless paused */
	u8 index; /* in ep->lanes; the first carries all that needs an order */
	bool greeted;
};

/* During a move, the second half of ep->lanes has first the new lane and then the old ones. */
#define XCOMM_SPARE_LANE XCOMM_MAX_LANES
#define XCOMM_LANE_SLOTS (2 * XCOMM_MAX_LANES)

/* What flow control counts: bytes of payload, and one header for each message. */
struct xcomm_amount {
	u64 bytes;
	u64 headers;
};

/* The sender's side of a channel. The amounts count up from the connection's start. */
struct xcomm_flow {
	struct xcomm_amount sent;
	struct xcomm_amount allowed;
	bool asked; /* BLOCKED awaits its answer */
	bool refused; /* the answer was no, and still stands */
	bool too_big; /* and not even an empty credit window would do */
	u8 limit; /* the peer's enum xcomm_genl_limit that is the reason, if one is */
};

/* The receiver's side. The first two amounts count up likewise. */
struct xcomm_credit {
	struct xcomm_amount seen;
	struct xcomm_amount granted;
	struct xcomm_amount held;
	struct xcomm_amount desired; /* what the sender's pace calls for */
	struct xcomm_amount window; /* as much of that as memory last allowed */
	u64 promised; /* its part of worker->peer_memory.promised */
	u32 peer_needs; /* as its BLOCKED said, until it has that */
	u8 verdict; /* the enum xcomm_credit_kind of the last CREDIT */
	u8 limit; /* and its enum xcomm_genl_limit */
	u8 idle_ticks;
	bool review_due;
	bool answer_due;
	bool trim_due;
	bool trimming; /* until UNUSED arrives */
};

struct xcomm_channel {
	struct xcomm_flow flow;
	struct list_head sendq; /* xcomm_op.link: not begun, but see xcomm_send_buf_error() */
	struct xcomm_credit credit;
};

struct xcomm_stream {
	/* Sending. */
	bool shut; /* takes no more sends */
	bool broken; /* one has failed, so no later one may begin */
	bool end_sent;
	bool end_due; /* it broke, but EOS waits for the endpoint or for earlier sends */

	/* Receiving. */
	struct list_head msgs; /* xcomm_msg.unexpected.link: have bytes that no receive has taken */
	u64 unread; /* those bytes */
	struct list_head receives; /* xcomm_op.link: want more */
	struct list_head filling; /* xcomm_op.link: await the last bytes that they took */
	int status; /* for receives once there is no message */
	bool end_seen;
	bool end_received; /* by the consumer */
	bool has_gap; /* a completed receive lost bytes, so later ones count for nothing */
	bool reported; /* as ready, and no receive has been posted since */
	struct list_head ready_link;
};

/* So many different wrong keys are taken for guessing. */
#define XCOMM_MAX_WRONG_KEYS 16

struct xcomm_wrong_keys {
	u64 last;
	u8 nr;
};

/* A program with one bad key may have many operations under way, so repeats do not count. */
static inline void xcomm_wrong_keys_add(struct xcomm_wrong_keys *wrong, u64 key)
{
	wrong->nr += key != wrong->last;
	wrong->last = key;
}

/* The peer's last ASK. */
struct xcomm_ask {
	u64 key;
	u64 group;
	bool wants_windows;
	bool is_open; /* it has had no GRANT */
};

struct xcomm_rma {
	/* As initiator. */
	struct list_head ops; /* xcomm_op.rma.ep_link, oldest first */
	struct list_head queue; /* xcomm_op.link: have more to issue */
	struct list_head awaiting_flush; /* xcomm_op.link: await PROVEN */
	struct rb_root flushes; /* xcomm_op.rma.flush_node, by their order */
	struct list_head unflushed_link; /* while a flush would have something to do */
	struct xcomm_op *fence; /* holds up the queue */
	u64 last_order;
	int failure; /* for the next flush */
	bool has_gap; /* a shutdown has aborted an operation that later ones may rely on */
	struct rb_root awaited; /* xcomm_op.request.id */
	u64 last_request;
	unsigned int nr_subreqs;
	unsigned int paid_subreqs; /* beyond those that every endpoint may have */
	unsigned int nr_direct; /* one-sided chunks */
	struct rb_root rkeys; /* xcomm_rkey.key */
	bool asking; /* ASK awaits its GRANT */
	u64 asked_key;
	u64 asked_group;
	/* Counts of one-sided writes. */
	u64 written;
	u64 remote_flush_wanted;
	u64 remote_flush_asked;
	u64 flushed;
	/* Within one host. */
	struct xcomm_wrong_keys own_wrong_keys;
	size_t copied; /* since the engine last did other work */
	struct xcomm_poller resume;

	/* As target. */
	struct rb_root exports; /* xcomm_export.key */
	struct list_head atomics; /* xcomm_op.link: wait for a page */
	struct xcomm_ask ask;
	bool has_windows; /* the peer has had some on this connection */
	struct xcomm_wrong_keys wrong_keys;
	bool remote_flush_due;
	u64 remote_flush; /* as PROVE said */
};

/* How far the endpoint had got at some time; see proto/ep/endpoint.h. */
struct xcomm_mark {
	u64 sent; /* these two are sums of counters */
	u64 delivered;
	u32 received; /* these two are as in struct xcomm_progress */
	u32 acked;
	u32 owed; /* what is left of all that was unacknowledged when @sent last changed */
};

enum xcomm_move_state {
	XCOMM_MOVE_IDLE,
	XCOMM_MOVE_CONNECTING,
	XCOMM_MOVE_DRAINING,
	XCOMM_MOVE_DRAINED, /* only the client */
	XCOMM_MOVE_SWITCHING, /* likewise */
	XCOMM_MOVE_PAUSED,
};

/* An endpoint has this once it might move. Times are in ms. */
struct xcomm_move {
	struct xcomm_ep *ep;
	struct xcomm_timer timer; /* a step's deadline, or on tcp the next try */
	enum xcomm_move_state state;
	u32 serial; /* the server's count of invitations */
	u8 transport; /* of the move under way, or the last */
	u8 refusal_due; /* an enum xcomm_move_step, or zero */
	u8 refused; /* a bit for each transport that the peer never takes */
	bool only_if_idle;

	/* See proto/cm/on_demand.c. */
	bool was_evicted;
	u32 pause;
	s64 next_try;
	s64 idle_since;
	u64 traffic; /* a sum of counters, as of then */
	u64 one_sided; /* likewise, as of the peer's last wish for ud */
	struct in6_addr adapter_host; /* on tcp: where the client could not reach an adapter */
	u32 adapter_scope;
	bool wants_adapter;
};

struct xcomm_closing {
	bool asked; /* by this side: the handle takes no more operations */
	bool forced;
	bool announced; /* CLOSING was sent */
	bool by_peer; /* CLOSING arrived */
	bool peer_exits; /* and said that the peer's worker is going */
	bool peer_killed; /* because its process was killed */
	bool done_sent;
	bool done_seen;
	bool bye_sent;
	bool bye_seen; /* so all that this side sent has arrived */
	bool bye_answered;
	struct xcomm_mark mark; /* as of the deadline's last renewal */
	u8 nr_renewals; /* of those that are limited */
	bool gave_up; /* the endpoint ended during a graceful close, and not by it */
};

/* For struct xcomm_info, also once the lanes have gone. A move leaves the addresses as they are. */
struct xcomm_ep_info {
	union xcomm_sockaddr local;
	union xcomm_sockaddr remote;
	s32 reasons[XCOMM_NR_TRANSPORTS - 1];
	u32 flags;
	u8 transport;
	char *device; /* NULL for none, or without memory */
	char (*further_devices)[XCOMM_DEVICE_NAME_SIZE]; /* NULL with one lane */
};

struct xcomm_ep {
	struct xcomm_id_node handle;
	struct xcomm_worker *worker;
	struct xcomm_ep_attr attr;
	enum xcomm_ep_state state;
	int status; /* from XCOMM_EP_DRAINING on: what its operations complete with */
	bool accepted;
	bool implicit; /* came in through the worker's address: has no events unless announced */
	bool paired; /* accepted, but the consumer got it by connecting */
	bool announced; /* the consumer has its handle, and so must close it */

	xcomm_handle peer_id; /* zero until known */
	struct xcomm_peer *peer; /* from when a message could come */
	struct xcomm_event *connected_event;
	struct xcomm_event *error_event;
	struct xcomm_event *closed_event;

	/* Set-up. */
	struct xcomm_connector *connector; /* while it searches for the peer */
	struct xcomm_ep_info info;
	struct list_head half_open_link;
	struct xcomm_caller caller; /* who connected; empty if it was accepted */
	struct xcomm_process process; /* the peer's */
	int ifindex; /* to which its listener was confined, or zero */
	u8 nr_offered_lanes;
	u8 version; /* of the protocol, as agreed */

	struct xcomm_lane *lanes[XCOMM_LANE_SLOTS]; /* no gaps in the first half, once ready */
	u8 nr_lanes;
	u8 next_lane;
	unsigned int nr_conns; /* with those that are closing */

	/* Moving to another connection; see proto/cm/move.c. */
	struct xcomm_move *move; /* or NULL */
	struct list_head rc_link; /* while it has or makes a queue pair that rc_endpoints bounds */
	u64 group; /* for struct xcomm_conn */
	u8 wanted_transport; /* for a move that has yet to begin, or zero */
	bool has_reserve; /* in its user's memory; one on ud does without */
	bool is_moving; /* or has a frame of a move to send */
	bool is_draining; /* it starts no chunk */

	struct xcomm_timer watch; /* the handshake's deadlines, then keepalive */
	struct xcomm_timer end; /* the close's deadline, then the end of draining */
	struct xcomm_closing closing;
	struct xcomm_mark silence_mark;
	bool has_silence_mark; /* from the last tick */
	u8 starved_ticks; /* by which the last one has been put off */
	u8 silent_ticks;
	bool ping_due;
	bool pong_due;

	/* Sending. */
	struct list_head dirty_link;
	bool xmit_due; /* there may be more to do than a flush */
	struct list_head ctrl_frames; /* small frames that found no room, in order */
	struct xcomm_channel channels[XCOMM_NR_CHANNELS];
	u8 used_channels; /* a bit for each that either side has used */
	u8 unused_due; /* a bit for each whose TRIM has had no answer */
	u8 last_channel; /* on which a message began */
	bool has_sent;
	bool credit_due; /* some channel may need a review now */
	bool may_piggyback; /* enough is free to be worth a place in a packet */
	u64 zcopy_threshold;
	u64 rndv_threshold;
	struct list_head all_sends; /* xcomm_op.send.ep_link, oldest first */
	struct list_head eager; /* xcomm_op.link: have payload to send */
	struct rb_root sends; /* xcomm_op.send.id */
	u64 last_send_id;
	struct list_head send_chunks; /* xcomm_chunk.link */
	unsigned int nr_unanswered; /* the peer's pulls among them */
	u32 last_offer;

	/* Receiving. */
	struct list_head msgs; /* xcomm_msg.ep_link */
	struct rb_root open_msgs; /* xcomm_msg.id: frames may still name them */
	u64 last_msg_id;
	u64 last_deferred; /* the id of the last message that left its payload behind */
	u64 fetched_to; /* no message up to this id is left to fetch */
	struct list_head watched_link;
	struct list_head pullq; /* xcomm_op.link: have more to ask for */
	struct list_head recv_chunks; /* xcomm_chunk.link */
	unsigned int nr_pulls;
	u32 last_pull;
	struct xcomm_timer stall; /* see xcomm_cancel_if_stalled() */
	bool stall_ticking;
	bool chunk_done; /* since the last tick */
	bool link_is_quick;

	unsigned int nr_pinned; /* chunks of either kind that hold pages */
	struct list_head pin_link;
	bool short_of_pins; /* the last chunk that asked had to wait for locked memory */
	unsigned long short_since; /* in jiffies */

	struct xcomm_stream stream;
	struct xcomm_rma rma;

	/* Within one host, while it is up; see proto/direct/. */
	struct xcomm_fifos *fifos;
	bool shares_regions;

	/* For an administrator. */
	unsigned long created; /* in jiffies */
	u64 counters[XCOMM_NR_COUNTERS];
};

int xcomm_eps_init(void);
void xcomm_eps_exit(void);

struct xcomm_ep *xcomm_ep_alloc(struct xcomm_worker *worker, const struct xcomm_ep_attr *attr);
void xcomm_ep_free(struct xcomm_ep *ep);

struct xcomm_ep *xcomm_ep_search(struct xcomm_worker *worker, xcomm_handle handle);

/* NULL unless the consumer has been given @handle. */
static inline struct xcomm_ep *xcomm_ep_find(struct xcomm_worker *worker, xcomm_handle handle)
{
	struct xcomm_ep *ep = worker->last_found;

	if (ep && ep->handle.id == handle)
		return ep;
	return xcomm_ep_search(worker, handle);
}

int xcomm_ep_attach_peer(struct xcomm_ep *ep);
void xcomm_ep_leave_half_open(struct xcomm_ep *ep);
/* Whether it counts against its worker's rc_endpoints. */
void xcomm_ep_count_rc(struct xcomm_ep *ep, bool counts);
/* The first gives -EDQUOT. Either may be repeated. */
int xcomm_ep_reserve_buffers(struct xcomm_ep *ep);
void xcomm_ep_unreserve_buffers(struct xcomm_ep *ep);
/* ep->move, which this allocates if need be; or NULL. */
struct xcomm_move *xcomm_ep_move(struct xcomm_ep *ep);
void xcomm_ep_report(struct xcomm_ep *ep, struct xcomm_event **slot, int status);
/* Tell the consumer of an endpoint that is up, unless it knows. */
void xcomm_ep_announce(struct xcomm_ep *ep);
void xcomm_ep_describe(const struct xcomm_ep *ep, struct xcomm_info *info);

static inline const char *xcomm_ep_device(const struct xcomm_ep *ep, u8 lane)
{
	return lane ? ep->info.further_devices[lane - 1] : ep->info.device ?: "";
}

static inline bool xcomm_ep_has_ended(const struct xcomm_ep *ep)
{
	return ep->state >= XCOMM_EP_DRAINING;
}

static inline bool xcomm_ep_uses(const struct xcomm_ep *ep, enum xcomm_channel_id channel)
{
	return ep->used_channels & BIT(channel);
}

static inline bool xcomm_ep_is_sending(const struct xcomm_ep *ep)
{
	return !list_empty(&ep->all_sends) || !list_empty(&ep->rma.ops);
}

static inline bool xcomm_ep_may_fetch(const struct xcomm_ep *ep)
{
	return ep->fetched_to < ep->last_deferred;
}

/* What completions call it. */
static inline xcomm_handle xcomm_ep_handle(const struct xcomm_ep *ep)
{
	return ep->announced ? ep->handle.id : 0;
}

/* The status for a peer that has gone in good order. */
static inline int xcomm_ep_peer_gone(const struct xcomm_ep *ep)
{
	return ep->closing.peer_killed ? -EOWNERDEAD : -ESHUTDOWN;
}

/* Why it takes nothing new to send, or zero. */
static inline int xcomm_ep_refusal(const struct xcomm_ep *ep)
{
	if (ep->state != XCOMM_EP_DEAD && !ep->closing.by_peer)
		return 0;
	return ep->status ?: xcomm_ep_peer_gone(ep);
}

/* Once it has a transport. */
static inline void xcomm_count(struct xcomm_ep *ep, enum xcomm_counter counter, u64 n)
{
	ep->counters[counter] += n;
	xcomm_count_on(ep->info.transport, counter, n);
}

/* Have the frames on its first lane flushed before the engine rests. */
static inline void xcomm_ep_flush_soon(struct xcomm_ep *ep)
{
	if (list_empty(&ep->dirty_link))
		list_add_tail(&ep->dirty_link, &ep->worker->dirty);
}

/* Have the endpoint transmit before the engine rests. */
static inline void xcomm_ep_schedule_xmit(struct xcomm_ep *ep)
{
	ep->xmit_due = true;
	xcomm_ep_flush_soon(ep);
}

/* Have it try to move to a new connection, once any move under way has ended. */
static inline void xcomm_ep_want_move(struct xcomm_ep *ep, u8 transport)
{
	ep->wanted_transport = transport;
	ep->is_moving = true;
	xcomm_ep_schedule_xmit(ep);
}

#endif
