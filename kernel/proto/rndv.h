/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Rendezvous. The receiver drives it: it asks for the message chunk by chunk
 * (pull.c), and the sender answers each (serve.c). A chunk's frames and its DMA
 * stay on one lane, whose order proves that the bytes are in place.
 */
#ifndef XCOMM_PROTO_RNDV_H
#define XCOMM_PROTO_RNDV_H

#include "core/op.h"
#include "proto/lane.h"

enum xcomm_chunk_state {
	/* At the receiver. */
	XCOMM_CHUNK_TO_ASK,
	XCOMM_CHUNK_ASKED,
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
	struct xcomm_lease *lease; /* of a direct one */
	bool is_pull;
	bool is_first_offer; /* went out with RNDV */
	bool declined; /* the sender cannot write to the window */
	bool pinned; /* io.pages is in use */
	bool again; /* a page was missing, so the receiver must ask again */

	struct xcomm_io io; /* last: it is large, and not cleared */
	unsigned long began; /* of a pull, in jiffies */
};

/* On ep->pulling or ep->serving. NULL without memory. */
struct xcomm_chunk *xcomm_chunk_alloc(struct xcomm_lane *lane, struct xcomm_op *op, bool is_pull);
void xcomm_chunk_free(struct xcomm_chunk *chunk);

/* As xcomm_buf_pin(), of what has not been moved. */
int xcomm_chunk_pin(struct xcomm_chunk *chunk, enum xcomm_pin_flags flags);
/*
 * The same for a chunk that would rather wait than be copied. After -EBUSY its endpoint
 * is pushed again. If locked memory stays short for long, that turns into -ENOLCK.
 */
int xcomm_chunk_pin_or_wait(struct xcomm_chunk *chunk, enum xcomm_pin_flags flags);
void xcomm_chunk_unpin(struct xcomm_chunk *chunk);
/* Once the endpoint has drained. */
void xcomm_stop_awaiting_pins(struct xcomm_ep *ep);

/* Pins that no pull has asked for must leave room for those that one will. */
static inline bool xcomm_may_pin_ahead(const struct xcomm_ep *ep)
{
	return ep->nr_pinned < XCOMM_MAX_PULLS;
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
void xcomm_pull_settle(struct xcomm_op *op);
void xcomm_pull_push(struct xcomm_ep *ep);
void xcomm_pull_io_done(struct xcomm_io *io);
int xcomm_on_data(struct xcomm_lane *lane, const void *frame);
int xcomm_on_end(struct xcomm_lane *lane, const void *frame);
int xcomm_on_offer(struct xcomm_lane *lane, const void *frame);

/* The sender. */
bool xcomm_serve_first_offer(struct xcomm_op *op, struct xcomm_wire_offer *offer);
void xcomm_serve_withdraw(struct xcomm_op *op);
void xcomm_serve_push(struct xcomm_ep *ep);
void xcomm_serve_io_done(struct xcomm_io *io);
int xcomm_on_pull(struct xcomm_lane *lane, const void *frame);
int xcomm_on_release(struct xcomm_lane *lane, const void *frame);

#endif
