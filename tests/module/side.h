/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A worker that one thread drives step by step: a case's, or the mirror's. */
#ifndef XCOMM_SELFTEST_SIDE_H
#define XCOMM_SELFTEST_SIDE_H

#include "buffer.h"
#include "trial.h"

#define SIDE_MAX_EVENTS 32
#define SIDE_ARENA_SIZE SZ_1M

struct side {
	struct trial *trial;
	struct xcomm_context *ctx;
	struct xcomm_worker *worker;
	xcomm_handle ep; /* between the case and the mirror */
	struct buffer out, in;
	struct list_head requests; /* all that it has made; they last until it closes */
	bool full; /* what has_room() denies */
	unsigned long taken; /* a bit for each event */

	/* Written by callbacks. */
	atomic_t nr_batches;
	atomic_t nr_events;
	struct xcomm_completion events[SIDE_MAX_EVENTS];
};

/* Takes over @ctx, which may be an error pointer. Returns NULL if the trial has failed. */
struct side *side_open(struct trial *trial, struct xcomm_context *ctx);
/* Checks that no request completed twice, or is left. */
void side_close(struct side *side);

/* Returns the listener, on a free port of the mirror's host. */
xcomm_handle side_listen(struct side *side, u32 flags, struct sockaddr_storage *addr);

/* Requests with no buffer, a flat one, and the side's two. */
struct xcomm_req *bare(struct side *side, u32 flags);
struct xcomm_req *flat(struct side *side, unsigned int direction, void *bytes, size_t length);
struct xcomm_req *from_out(struct side *side, enum shape shape, size_t length);
struct xcomm_req *to_in(struct side *side, enum shape shape, size_t length);

bool is_done(struct xcomm_req *req);

/* Waits, and returns the status. @submitted is what the submission returned. */
int finish(struct xcomm_req *req, int submitted);

/* PERFORM(side, request, xcomm_NAME, arguments...) submits it to the side's worker, and waits. */
#define PERFORM(side, request, function, ...)                                  \
	({                                                                     \
		struct xcomm_req *req__ = (request);                           \
		finish(req__, function((side)->worker, ##__VA_ARGS__, req__)); \
	})

/* The oldest event of this kind that no earlier call has returned; zeros after a failure. */
#define await_event(side, kind) take_event(side, kind, HERE)
struct xcomm_completion take_event(struct side *side, enum xcomm_kind kind, const char *where);
bool has_event(struct side *side, enum xcomm_kind kind);

/* The message that an event announces. Only while the trial has not failed. */
const struct xcomm_am *am_of(struct side *side, const struct xcomm_completion *event);

/* For a case: to the mirror, and back. */
#define give_order(side, ...) send_order(side, &(struct order){ __VA_ARGS__ })
void send_order(struct side *side, struct order *order);
s64 await_answer(struct side *side);

#endif
