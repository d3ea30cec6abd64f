/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A message at its receiver, from its first frame until a receive has completed with it. */
#ifndef XCOMM_PROTO_MSG_H
#define XCOMM_PROTO_MSG_H

#include "core/op.h"
#include "proto/lane.h"

enum xcomm_msg_state {
	XCOMM_MSG_NEW,
	XCOMM_MSG_UNEXPECTED, /* in worker->match */
	XCOMM_MSG_QUEUED, /* in worker->am_queue */
	XCOMM_MSG_CLAIMED, /* in worker->claimed */
	XCOMM_MSG_MATCHED,
};

/* Guarded by the engine lock. One that is whole and wanted when it arrives needs none. */
struct xcomm_msg {
	/* The other two cover only its tree nodes. */
	union {
		struct xcomm_arrival arrival;
		struct xcomm_key handle; /* while claimed */
		struct xcomm_op *op; /* once matched */
	};
	struct xcomm_worker *worker;
	struct xcomm_ep *ep; /* NULL if it has outlived the endpoint, or failed while claimed */
	struct list_head ep_link;
	struct xcomm_key id; /* in ep->open_msgs while the sender may send or await a frame */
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
	u8 given_up : 1; /* see xcomm_msg_give_up() */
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
void xcomm_msg_free(struct xcomm_msg *msg);
u64 xcomm_msg_value(const struct xcomm_msg *msg);
void xcomm_msg_describe(const struct xcomm_msg *msg, struct xcomm_completion *result);
void xcomm_msg_unlist(struct xcomm_msg *msg);
bool xcomm_msg_is_unwelcome(const struct xcomm_msg *msg);
void xcomm_msg_answer_taken(struct xcomm_msg *msg);
void xcomm_msg_refuse(struct xcomm_msg *msg);
/* An eager one needs nothing more of its sender. */
void xcomm_msg_finish_arrival(struct xcomm_msg *msg);
/* Answer and free one that has no receive. */
void xcomm_msg_drop(struct xcomm_msg *msg, enum xcomm_outcome outcome);
/* It is whole in the arena, so it leaves its window, and only its records still count. */
void xcomm_msg_charge_arena(struct xcomm_msg *msg);
/* A deferred one, whose payload has been asked for. */
void xcomm_msg_make_eager(struct xcomm_msg *msg);
/* Give the consumer a handle for it. */
xcomm_handle xcomm_msg_claim(struct xcomm_msg *msg);

/* Whether receiving it involves its sender, so that it cannot outlive the endpoint. */
static inline bool xcomm_msg_is_open(const struct xcomm_msg *msg)
{
	return xcomm_key_is_indexed(&msg->id);
}

/* Whether its sender waits until a receive has matched it. */
static inline bool xcomm_msg_awaits_match(const struct xcomm_msg *msg)
{
	return msg->rendezvous || (msg->flags & XCOMM_BEGIN_SYNC);
}

/* Whether a stream still has bytes to take from it. */
static inline bool xcomm_msg_is_in_stream(const struct xcomm_msg *msg)
{
	return msg->channel == XCOMM_CHANNEL_STREAM && !list_empty(&msg->arrival.link);
}

/* It will never be whole. Its receive, now or after a claim, gets @status. It has no chunk. */
void xcomm_msg_fail(struct xcomm_msg *msg, int status);

/* For a closing endpoint: refuse what would keep its sender waiting for this program. */
void xcomm_msgs_refuse(struct xcomm_ep *ep);

/* For one that has drained: fail the open messages, and let the others outlive it. */
void xcomm_msgs_detach(struct xcomm_ep *ep);

/* For a worker that has shut down. */
void xcomm_msgs_drop(struct xcomm_worker *worker);

/* deliver.c: into a receive's buffer. */
void xcomm_msg_bind(struct xcomm_msg *msg, struct xcomm_op *op);
void xcomm_msg_match(struct xcomm_msg *msg, struct xcomm_op *op);
/* For a new message, with the first of its payload. */
int xcomm_msg_deliver(struct xcomm_msg *msg, struct xcomm_op *op, const void *payload,
		      size_t length);
void xcomm_msg_abort(struct xcomm_msg *msg, int status);
/* The same, and the sender learns of it even if it awaits no answer. */
void xcomm_msg_give_up(struct xcomm_msg *msg, int status);
int xcomm_msg_append(struct xcomm_msg *msg, const void *payload, size_t length);
void xcomm_recv_complete(struct xcomm_op *op);
void xcomm_msg_free_payload(struct xcomm_msg *msg);

/* arrive.c: frames. */
int xcomm_on_short(struct xcomm_lane *lane, const void *frame);
int xcomm_on_begin(struct xcomm_lane *lane, const void *frame);
int xcomm_on_more(struct xcomm_lane *lane, const void *frame);
int xcomm_on_commit(struct xcomm_lane *lane, const void *frame);
int xcomm_on_cancel(struct xcomm_lane *lane, const void *frame);
int xcomm_on_abort(struct xcomm_lane *lane, const void *frame);

#endif
