/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Everything with a payload is a message: a tagged send, a piece of a stream, an active message,
 * a put that the target's CPU serves, and the reply to such a get. This folder moves messages,
 * and ops/ decides which buffer each one goes to.
 *
 * A short message is one SHORT frame, and usually needs no state on either side. A longer eager
 * one is EAGER and then MORE frames, which spend the receiver's credit. A large one takes a
 * rendezvous: RNDV announces it, and the receiver asks for it in chunks.
 *
 * A send is an operation, and changes state in xcomm_send_set_state():
 *
 *   QUEUED  --SHORT-->      OVER
 *   QUEUED  --EAGER-->      EAGER
 *   QUEUED  --RNDV-->       WAITING
 *   EAGER   --last byte-->  WAITING if it wants an answer, and otherwise OVER
 *   WAITING --FETCH-->      EAGER
 *   WAITING --FIN-->        OVER, which completes once its last chunk is freed
 *   any     --abort-->      OVER
 *
 * At the receiver it is a struct xcomm_msg, which changes state in xcomm_msg_set_state():
 *
 *   NEW                       --no receive-->   UNEXPECTED
 *   NEW                       --arena full-->   QUEUED, for an active message
 *   UNEXPECTED                --probe-->        CLAIMED
 *   NEW, QUEUED               --into arena-->   CLAIMED
 *   NEW, UNEXPECTED, CLAIMED  --a receive-->    MATCHED, until that completes
 *
 * Each side has a struct xcomm_chunk for each piece of a rendezvous, which changes state in
 * xcomm_chunk_set_state(). The sender writes or copies a chunk, or the receiver reads it:
 *
 *   receiver: TO_ASK --PULL--> ASKED --END--> SPENT     (TO_ASK again if END declines)
 *                `--OFFER--> TO_READ --> READING --io_done--> TO_RELEASE --RELEASE--> freed
 *   sender:   --PULL--> TO_SERVE --> TO_END --END--> SPENT
 *                          `--> TO_OFFER --OFFER--> OFFERED --RELEASE--> SPENT
 *
 * RNDV may bring the first offer. That chunk needs no PULL: it goes from TO_ASK to TO_READ at the
 * receiver, and starts at OFFERED at the sender. So by default a large message on rdma is:
 *
 *   sender                                receiver
 *   REG_MR, RNDV with the first offer --> RDMA READ
 *                                     <-- RELEASE, as SEND_WITH_INV
 *                                     <-- PULL                  for each further chunk
 *   REG_MR, OFFER                     --> RDMA READ
 *                                     <-- RELEASE
 *   the send completes                <-- FIN                   the receive completes
 *
 * Without XCOMM_BEGIN_READ, PULL carries a window, and the sender answers with a WRITE and END.
 */
#ifndef XCOMM_PROTO_MSG_MESSAGE_H
#define XCOMM_PROTO_MSG_MESSAGE_H

#include "proto/ep/endpoint.h"

/* A send from its submission to its completion. */

/* The tag and immediate data are in the operation's result. A consumer's send is posted. */
void xcomm_send_post(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel);
void xcomm_send_queue(struct xcomm_ep *ep, struct xcomm_op *op, u8 channel);

/* Returns true if it began a message, and the connection has room for more. */
bool xcomm_send_xmit(struct xcomm_ep *ep);

/* A send that fails breaks its stream. */
void xcomm_stream_end_sending(struct xcomm_ep *ep, bool broken);
/* Abort a queued send, but let those ahead of it go. The caller aborts all behind it. */
void xcomm_stream_cut(struct xcomm_op *op, int status);

/* Only a tagged one, and only if the peer has not matched it. */
void xcomm_send_cancel(struct xcomm_op *op);

/* In any state. It completes once its pages are out of the transport's reach. */
void xcomm_send_abort(struct xcomm_op *op, int status);

/* Its buffer gave @err: wait for a missing page, and otherwise abort it. */
void xcomm_send_buf_error(struct xcomm_op *op, int err);

/* One of its chunks has gone. */
void xcomm_send_try_complete(struct xcomm_op *op);

struct xcomm_op *xcomm_send_find(struct xcomm_ep *ep, __le64 id);
int xcomm_on_fin(struct xcomm_lane *lane, const void *frame);

/* The operation leaves its queue for this state. */
void xcomm_send_set_state(struct xcomm_op *op, enum xcomm_op_state state);

/* A send that nothing holds up and that fits one frame needs no state of its own. */

/*
 * Frame and complete a request whose completion has its kind, tag and immediate data,
 * or return false and leave no trace. @header is an active message's, or NULL. With the
 * payload it has at most XCOMM_MAX_SHORT bytes. The request may be gone after a success.
 */
bool xcomm_send_short(struct xcomm_ep *ep, struct xcomm_req *req, u8 channel,
		      const struct iov_iter *header);

/* The same for a put's notice, while the endpoint transmits. The put goes on. */
bool xcomm_send_short_notice(struct xcomm_ep *ep, const struct xcomm_req *put);
/* And for the reply to a get that has been checked against this @memory. */
bool xcomm_send_short_reply(struct xcomm_ep *ep, const struct xcomm_frame_request *get,
			    const struct xcomm_memory *memory);

/* A message at its receiver, from its first frame until a receive has completed with it. */

enum xcomm_msg_state {
	XCOMM_MSG_NEW,
	XCOMM_MSG_UNEXPECTED, /* in worker->match */
	XCOMM_MSG_QUEUED, /* in worker->am_queue */
	XCOMM_MSG_CLAIMED, /* in worker->claimed */
	XCOMM_MSG_MATCHED,
};

/* What an active message has besides. Guarded by the engine lock. */
struct xcomm_am_state {
	struct xcomm_event *event; /* until it is posted */
	struct xcomm_am *record; /* NULL until it is in the arena */
	struct xcomm_slot slot;
	u64 user_data; /* of its handler, when it last had one */
	u8 *header; /* for as long as it has the event */
	u8 transport;
};

/* Guarded by the engine lock. One that is whole and wanted when it arrives needs none. */
struct xcomm_msg {
	/* The other two overlay only its tree nodes, so its link and envelope stay valid. */
	union {
		struct xcomm_unexpected unexpected;
		struct xcomm_id_node handle; /* while claimed */
		struct xcomm_op *op; /* once matched */
	};
	struct xcomm_worker *worker;
	struct xcomm_ep *ep; /* NULL if it has outlived the endpoint, or failed while claimed */
	struct list_head ep_link;
	struct xcomm_id_node id; /* in ep->open_msgs while the sender may send or await a frame */
	u64 imm;
	u64 length;
	xcomm_handle ep_handle;
	u64 ep_value; /* of an endpoint that has no handle */

	u8 state; /* enum xcomm_msg_state */
	u8 flags; /* enum xcomm_begin_flags */
	u8 channel : 7;
	u8 has_imm : 1;
	u8 rendezvous : 1;
	u8 in_arena : 1;
	u8 answered : 1; /* FIN has been sent */
	u8 given_up : 1; /* see msg_give_up() in recv.c */
	u8 idle_ticks : 4; /* without progress, since its receive was cancelled */
	int status; /* of a claimed one, or one in a stream, that will never be whole */

	union {
		struct {
			u8 *bytes; /* NULL while the payload goes straight into place */
			u32 received;
			u32 delivered;
			u8 few[8];
		} eager;
		struct xcomm_wire_offer offer; /* its length is zero if there is none */
	};
	union {
		u64 taken; /* by a stream's receives */
		struct xcomm_am_state *am;
	};
};

/* msg.c: its life. */
struct xcomm_msg *xcomm_msg_alloc(struct xcomm_ep *ep, const struct xcomm_frame_short *frame,
				  u64 length, bool rendezvous);
/* For an active message that goes straight into the arena, so that no credit window holds it. */
struct xcomm_msg *xcomm_msg_alloc_in_arena(struct xcomm_ep *ep,
					   const struct xcomm_frame_short *frame, u64 length);
/* With no endpoint, and a copy of the payload that @event describes. */
struct xcomm_msg *xcomm_msg_alloc_whole(struct xcomm_worker *worker,
					const struct xcomm_completion *event, const void *payload);
void xcomm_msg_free(struct xcomm_msg *msg);
void xcomm_recv_complete(struct xcomm_op *op);
void xcomm_msg_free_payload(struct xcomm_msg *msg);
u64 xcomm_msg_value(const struct xcomm_msg *msg);
void xcomm_msg_describe(const struct xcomm_msg *msg, struct xcomm_completion *result);
/* Takes it off the list of its old state. The caller puts it on that of the new one. */
void xcomm_msg_set_state(struct xcomm_msg *msg, enum xcomm_msg_state state);
bool xcomm_msg_is_unwelcome(const struct xcomm_msg *msg);
void xcomm_msg_answer_taken(struct xcomm_msg *msg);
void xcomm_msg_refuse(struct xcomm_msg *msg);
/* An eager one needs nothing more of its sender. */
void xcomm_msg_finish_arrival(struct xcomm_msg *msg);
/* Answer and free one that has no receive. */
void xcomm_msg_drop(struct xcomm_msg *msg, enum xcomm_outcome outcome);
/* It is whole in the arena, so it leaves its credit window, and only its records still count. */
void xcomm_msg_charge_arena(struct xcomm_msg *msg);
/* A deferred one, whose payload has been asked for. */
void xcomm_msg_make_eager(struct xcomm_msg *msg);
/* Give the consumer a handle for it. */
xcomm_handle xcomm_msg_claim(struct xcomm_msg *msg);

/* Whether receiving it involves its sender, so that it cannot outlive the endpoint. */
static inline bool xcomm_msg_is_open(const struct xcomm_msg *msg)
{
	return xcomm_id_node_is_linked(&msg->id);
}

/* Whether its sender waits until a receive has matched it. */
static inline bool xcomm_msg_awaits_match(const struct xcomm_msg *msg)
{
	return msg->rendezvous || (msg->flags & XCOMM_BEGIN_SYNC);
}

/* Whether a stream still has bytes to take from it. */
static inline bool xcomm_msg_is_in_stream(const struct xcomm_msg *msg)
{
	return msg->channel == XCOMM_CHANNEL_STREAM && !list_empty(&msg->unexpected.link);
}

/* It will never be whole. Its receive, now or after a claim, gets @status. It has no chunk. */
void xcomm_msg_fail(struct xcomm_msg *msg, int status);

/* For a closing endpoint: refuse what would keep its sender waiting for this program. */
void xcomm_msgs_refuse(struct xcomm_ep *ep);

/* For one that has drained: fail the open messages, and let the others outlive it. */
void xcomm_msgs_detach(struct xcomm_ep *ep);

/* For a worker that has shut down. */
void xcomm_msgs_drop(struct xcomm_worker *worker);

/* recv.c: into a receive's buffer. */
void xcomm_msg_bind(struct xcomm_msg *msg, struct xcomm_op *op);
void xcomm_msg_match(struct xcomm_msg *msg, struct xcomm_op *op);
/* For a new message, with the first of its payload. */
int xcomm_msg_deliver(struct xcomm_msg *msg, struct xcomm_op *op, const void *payload,
		      size_t length);
void xcomm_msg_abort(struct xcomm_msg *msg, int status);
int xcomm_msg_store(struct xcomm_msg *msg, const void *payload, size_t length);
int xcomm_msg_append(struct xcomm_msg *msg, const void *payload, size_t length);

struct xcomm_msg *xcomm_msg_find_open(struct xcomm_lane *lane, const struct xcomm_frame_id *frame);
int xcomm_on_commit(struct xcomm_lane *lane, const void *frame);
int xcomm_on_cancel(struct xcomm_lane *lane, const void *frame);
int xcomm_on_abort(struct xcomm_lane *lane, const void *frame);

/*
 * A tagged message that finds its receiver short of memory leaves its payload behind.
 * Pulling each such message on its receive would cost a round trip apiece. So as memory
 * comes free, the receiver fetches the oldest ones, which makes them eager after all.
 */

/* If xcomm_ep_may_fetch(). */
void xcomm_fetch_xmit(struct xcomm_ep *ep);
int xcomm_on_fetch(struct xcomm_lane *lane, const void *frame);

/*
 * Cancelling a receive that has matched would lose its message. So the cancel waits, and
 * takes effect only if the sender stalls.
 */

/* For a matched receive, or one of a stream that has pieces on their way. */
void xcomm_cancel_if_stalled(struct xcomm_ep *ep, struct xcomm_op *op);

/*
 * Rendezvous: rndv_recv.c asks, and rndv_send.c answers. A chunk's frames and its DMA stay on
 * one lane, whose order proves that the bytes are in place.
 */

enum xcomm_chunk_state {
	XCOMM_CHUNK_NEW,

	/* At the receiver. */
	XCOMM_CHUNK_TO_ASK,
	XCOMM_CHUNK_ASKED,
	XCOMM_CHUNK_TO_READ,
	XCOMM_CHUNK_READING,
	XCOMM_CHUNK_TO_RELEASE,

	/* At the sender. */
	XCOMM_CHUNK_TO_SERVE,
	XCOMM_CHUNK_TO_END,
	XCOMM_CHUNK_TO_OFFER,
	XCOMM_CHUNK_OFFERED,

	/* At either: all that is left is for the transport to give the pages back. */
	XCOMM_CHUNK_SPENT,
	/* A one-sided put or get, which needs no frame. */
	XCOMM_CHUNK_DIRECT,
};

/* A piece of a message on its way. Guarded by the engine lock. */
struct xcomm_chunk {
	struct list_head link;
	struct xcomm_ep *ep;
	struct xcomm_lane *lane;
	struct xcomm_op *op; /* NULL if the peer pulls a send that is over */
	u64 offset;
	u32 length;
	u32 moved; /* written, copied or read */
	u32 pull; /* the receiver's name for it */
	u32 offer; /* the sender's name for its window */
	enum xcomm_chunk_state state;
	enum xcomm_pull_mode mode;
	struct xcomm_window remote;
	struct xcomm_rkey *rkey; /* of a direct one */
	bool at_receiver;
	bool is_first_offer; /* went out with RNDV */
	bool declined; /* the sender cannot write to the window */
	bool pinned; /* io.pages is in use */
	bool again; /* its bytes did not arrive, so ask again unless the receive has failed */

	struct xcomm_io io; /* last: it is large, and not cleared */
	unsigned long began; /* of a pull, in jiffies */
};

/* On ep->recv_chunks or ep->send_chunks. NULL without memory. */
struct xcomm_chunk *xcomm_chunk_alloc(struct xcomm_lane *lane, struct xcomm_op *op,
				      bool at_receiver, void (*done)(struct xcomm_io *io));
void xcomm_chunk_set_state(struct xcomm_chunk *chunk, enum xcomm_chunk_state state);
void xcomm_chunk_free(struct xcomm_chunk *chunk);
/* How many of the @bytes that it has moved are to be counted. */
u32 xcomm_chunk_new_bytes(const struct xcomm_chunk *chunk, struct xcomm_rndv_count *count,
			  u32 bytes);

/* As xcomm_buf_pin(), of what has not been moved. */
int xcomm_chunk_pin(struct xcomm_chunk *chunk, enum xcomm_pin_flags flags);
/*
 * The same for a chunk that would rather wait than be copied. After -EBUSY its endpoint
 * transmits again. If locked memory stays short for long, that turns into -ENOLCK.
 */
int xcomm_chunk_pin_or_wait(struct xcomm_chunk *chunk, enum xcomm_pin_flags flags);
void xcomm_chunk_unpin(struct xcomm_chunk *chunk);
/* Pass its pages to the transport. Else unpin it, and give -EBUSY to wait, -EOPNOTSUPP to copy. */
int xcomm_chunk_start_io(struct xcomm_chunk *chunk,
			 int (*start)(struct xcomm_conn *conn, struct xcomm_io *io));
/* Once the endpoint has drained. */
void xcomm_stop_awaiting_pins(struct xcomm_ep *ep);

/* Pins that no pull has asked for must leave room for those that one will. */
static inline bool xcomm_may_pin_ahead(const struct xcomm_ep *ep)
{
	return ep->nr_pinned < XCOMM_MAX_PULLS && !ep->is_draining;
}

static inline struct xcomm_window xcomm_window_decode(const struct xcomm_wire_window *wire)
{
	return (struct xcomm_window){ le64_to_cpu(wire->addr), le32_to_cpu(wire->key) };
}

static inline struct xcomm_wire_window xcomm_window_encode(const struct xcomm_window *window)
{
	return (struct xcomm_wire_window){ cpu_to_le64(window->addr), cpu_to_le32(window->key) };
}

/* The receiver. */
void xcomm_rndv_recv_update(struct xcomm_op *op);
void xcomm_rndv_recv_xmit(struct xcomm_ep *ep);
/* Messages that wait for a receive will not use their first offers. */
void xcomm_rndv_recv_forget_offers(struct xcomm_ep *ep);
int xcomm_on_data(struct xcomm_lane *lane, const void *frame);
int xcomm_on_end(struct xcomm_lane *lane, const void *frame);
int xcomm_on_offer(struct xcomm_lane *lane, const void *frame);

/* The sender. */
bool xcomm_rndv_send_first_offer(struct xcomm_op *op, struct xcomm_wire_offer *offer);
void xcomm_rndv_send_xmit(struct xcomm_ep *ep);
/* Once the peer has said that it will use none of them. */
void xcomm_rndv_send_withdraw_offers(struct xcomm_ep *ep);
void xcomm_rndv_send_io_done(struct xcomm_io *io);
int xcomm_on_pull(struct xcomm_lane *lane, const void *frame);
int xcomm_on_release(struct xcomm_lane *lane, const void *frame);

/* A GPU's memory may be within reach of only some adapters, and the others would have it copied. */
static inline bool xcomm_keeps_to_first_lane(const struct xcomm_ep *ep, const struct xcomm_buf *buf)
{
	for (u8 i = 1; i < ep->nr_lanes && buf->memory; i++)
		if (!xcomm_memory_is_mapped_for(buf->memory,
						ep->lanes[i]->conn->dma_limits.dma_dev))
			return true;
	return false;
}

#endif
