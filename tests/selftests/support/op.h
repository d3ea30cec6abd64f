/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Operations as objects. Each post_*() takes the fields of struct op_args by
 * name, as in post_send(side, .tag = 7, .size = LARGE), and must be accepted.
 */
#ifndef SUPPORT_OP_H
#define SUPPORT_OP_H

#include "pattern.h"
#include "side.h"

/* With the default thresholds, on every transport: */
#define TINY ((size_t)8) /* travels in the ring entry */
#define SMALL ((size_t)1001) /* eager, in one frame */
#define MEDIUM (24 * KIB + 5) /* eager, in several */
#define LARGE (96 * KIB + 3) /* a rendezvous */
#define WINDOWS (scaled(MIB, MIB / 2) + 4 * KIB + 7) /* more than one window */
#define HUGE (scaled(5 * MIB, 2 * MIB) + 4 * KIB + 7) /* a rendezvous of several windows */

#define for_each_size(size) for (size_t size = next_size(0); size; size = next_size(size))
size_t next_size(size_t size);

#define for_each_scheme(scheme) \
	for (uint8_t scheme = XCOMM_SCHEME_GET; scheme <= XCOMM_SCHEME_PUT; scheme++)

#define ANY_TAG (~(uint64_t)0)

struct op_args {
	/* A send's or close's endpoint (the side's latest), a source (any), a claimed message. */
	xcomm_handle handle;
	uint64_t tag;
	uint64_t ignore; /* the bits of the tag that need not agree */
	size_t size;
	/* By default a new one: blank to receive into, or with the seed's pattern to send. */
	char *buf;
	uint64_t seed; /* also a send's immediate data; by default a new one */
	uint32_t flags;
	struct xcomm_slice slice; /* takes the place of the buffer, which is then only for checks */
	size_t header_size; /* of an active message, whose id is the tag */
	uint64_t key, offset; /* in a peer's region */
	enum xcomm_atomic_op atomic;
	uint64_t operand, expected;
};

struct op {
	struct side *side;
	struct op_args args;
	const char *where;
	bool guarded;
	unsigned long position; /* among the side's completions; zero until then */
	struct xcomm_completion result;
};

#define OP_ARGS(...) ((struct op_args){ __VA_ARGS__ })
#define post_send(side, ...) start_send(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_recv(side, ...) start_recv(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_probe(side, ...) start_probe(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_msg_recv(side, ...) start_msg_recv(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_discard(side, ...) start_discard(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_close(side, ...) start_close(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
/* For a test that calls the library itself, with op_id() as the user data. */
#define plain_op(side) new_op(side, HERE, OP_ARGS())

struct op *new_op(struct side *side, const char *where, struct op_args args);
uint64_t op_id(const struct op *op);
void op_complete(const struct xcomm_completion *completion, unsigned long position);

/* For the functions that start operations. */
xcomm_handle ep_of(const struct op *op);
const void *source_of(struct op *op);
void *sink_of(struct op *op);
struct op *accepted(struct op *op, int err);
/* Says what is wrong with an operation, and returns false. */
bool complain(const struct op *op, const char *problem);

struct op *start_send(struct op *op);
struct op *start_recv(struct op *op);
struct op *start_probe(struct op *op);
struct op *start_msg_recv(struct op *op);
struct op *start_discard(struct op *op);
struct op *start_close(struct op *op);
void cancel(struct op *op);

/* Waits for the completion and returns its status. */
int finish(struct op *op);
bool is_pending(struct op *op);

/* These wait, and say what is wrong before they return false. */
bool arrived_whole(struct op *recv);
/* The operation succeeded with all of the seed's pattern, and its guards are intact. */
bool received(struct op *op, uint64_t seed);
bool delivered(struct op *send, struct op *recv);
bool transfer_works(struct side *from, struct side *to, size_t size);
/* Sixteen MEDIUM messages in one submission. */
bool burst_works(struct side *from, struct side *to);

/* Waits until a message with the tag is queued, and returns the probe that saw it. */
struct op *await_unexpected(struct side *side, uint64_t tag);
xcomm_handle claim(struct side *side, uint64_t tag);
/* Returns once each side has handled all that the other had sent on its latest endpoint. */
void settle(struct side *a, struct side *b);

#endif
