/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the two sides of a connection share. It lasts until both have let go of it. */
#ifndef XCOMM_TRANSPORT_LOCAL_LINK_H
#define XCOMM_TRANSPORT_LOCAL_LINK_H

#include <linux/kref.h>

#include "transport/client_port.h"
#include "transport/local/queue.h"
#include "transport/shm.h"
#include "transport/windows.h"

/* What a side that has stopped polling wants to be woken for. */
#define XCOMM_LOCAL_WANTS_FRAMES BIT(0)
#define XCOMM_LOCAL_WANTS_ROOM BIT(1)

enum xcomm_local_status {
	XCOMM_LOCAL_END_UNANSWERED, /* the server's end, until accept or reject */
	XCOMM_LOCAL_END_REFUSED,
	XCOMM_LOCAL_END_OPEN,
	XCOMM_LOCAL_END_CLOSED,
};

/*
 * All that one side shows to the other, which never takes its engine lock.
 *
 * Lock order: either side's engine lock, then lock, then the woken_lock of the
 * poller's loop. Nobody holds the locks of both ends.
 */
struct xcomm_local_end {
	struct xcomm_local_queue queue; /* what this side sends */
	struct xcomm_caller caller; /* fixed once the connection request is delivered */

	/* Written seldom, and read without a lock. */
	enum xcomm_local_status status; /* written by this side alone */
	unsigned int wants; /* set by this side, cleared by either */

	spinlock_t lock ____cacheline_aligned_in_smp; /* guards poller and windows */
	struct xcomm_poller *poller; /* NULL unless the end is open */
	struct xcomm_windows windows;
};

struct xcomm_local_link {
	struct xcomm_local_end client;
	struct xcomm_local_end server;
	struct xcomm_shm shm;

	/* One for the client, and one for the connection request, which passes it to the server. */
	struct kref ref;
	struct xcomm_conn_req conn_req;
	struct xcomm_client_port client_port;
	u8 reject_reason; /* fixed once the server's end is refused */
	u8 answer[XCOMM_ANSWER_SIZE]; /* fixed once it is open */
};

static inline enum xcomm_local_status xcomm_local_end_status(const struct xcomm_local_end *end)
{
	/* Pairs with xcomm_local_end_announce(). */
	return smp_load_acquire(&end->status);
}

struct xcomm_local_link *xcomm_local_link_alloc(void);
void xcomm_local_link_put(struct xcomm_local_link *link);
void xcomm_local_reject(struct xcomm_conn_req *conn_req, u8 reason);

void xcomm_local_end_open(struct xcomm_local_end *end, struct xcomm_local_end *peer,
			  struct xcomm_poller *poller);
void xcomm_local_end_close(struct xcomm_local_end *end, struct xcomm_local_end *peer);
void xcomm_local_end_arm(struct xcomm_local_end *end, unsigned int wants);
void xcomm_local_end_notify(struct xcomm_local_end *end, unsigned int events);

#endif
