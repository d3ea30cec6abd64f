/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One side of a test: a context, a worker and the events that it has reported.
 * Every completion passes through collect(), which fails the test if an
 * operation completes twice or an endpoint's events come in a forbidden order.
 */
#ifndef SUPPORT_SIDE_H
#define SUPPORT_SIDE_H

#include <stdbool.h>

#include <xcomm/xcomm.h>

#include "check.h"
#include "net.h"

#define EP_ATTR(...) (&(struct xcomm_ep_attr){ .size = sizeof(struct xcomm_ep_attr), __VA_ARGS__ })
#define WORKER_ATTR(...) \
	(&(struct xcomm_worker_attr){ .size = sizeof(struct xcomm_worker_attr), __VA_ARGS__ })

struct event {
	struct xcomm_completion completion;
	unsigned long position; /* among all of the side's completions */
	bool taken;
	struct event *next;
};

struct side {
	struct xcomm_context *context;
	struct xcomm_worker *worker;
	xcomm_handle ep; /* the latest endpoint, which operations use by default */
	xcomm_handle listener; /* the latest listener */
	union address address; /* where that one listens */
	struct event *events; /* oldest first */
	unsigned long collected;
	bool is_direct; /* it then polls, and never sleeps */
};

/* @transports is a list such as "rdma,tcp". */
void side_open(struct side *side, const char *transports, const struct xcomm_worker_attr *attr);
void side_close(struct side *side);
/* Replaces the side's worker with a new one of the same context. */
void reopen(struct side *side, const struct xcomm_worker_attr *attr);
xcomm_handle peer_of(const struct side *side);
struct xcomm_info query(struct side *side, xcomm_handle handle);

int try_listen(struct side *side, union address address, uint32_t flags,
	       const struct xcomm_ep_attr *attr);
/* Listens on a free port of the test address. */
void start_listening(struct side *side, uint32_t flags, const struct xcomm_ep_attr *attr);
xcomm_handle start_connecting(struct side *side, union address address,
			      const struct xcomm_ep_attr *attr);
/* Waits for the first event of the latest endpoint: zero if it came up, else its error. */
int connect_status(struct side *side);
/* Waits for the listener's next endpoint, which becomes the latest. */
struct xcomm_completion await_accepted(struct side *side);
/* Connects to a server that listens already. */
void join_listener(struct side *client, struct side *server, const struct xcomm_ep_attr *attr);
/* Gives each side a new endpoint to the other, both with the same attributes. */
void join(struct side *client, struct side *server, const struct xcomm_ep_attr *attr);
/* For two direct sides, whose latest endpoints lead to each other. join() does this. */
void map_fifos(struct side *a, struct side *b);
/* Opens both, for a test to which the transport does not matter. */
void join_locally(struct side *client, struct side *server);

/* Returns how many completions came within the time. */
int collect(struct side *side, int timeout_ms);
/* Waits for the oldest event of a kind that no earlier call has returned. */
#define await_event(side, kind) take_completion(HERE, side, kind)
struct xcomm_completion take_completion(const char *where, struct side *side, enum xcomm_kind kind);
struct event *take_event(const char *where, struct side *side, enum xcomm_kind kind);
/* Counts the events of a kind that have come and have not been taken. */
int events_waiting(struct side *side, enum xcomm_kind kind);

#endif
