/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One mount's connection: plain 9P over the stream of one endpoint.
 *
 * A "call" is a struct p9_req_t, and a "request" is xcomm's. The client hands over
 * one reference with each call, which belongs to whichever list the call is on. A
 * send and the reader each take their own, so no buffer goes while xcomm uses it.
 *
 * Reclaim may be waiting for a reply, so after the mount only small allocations
 * that start no I/O have to succeed, and the allocator does not give up on those.
 */
#ifndef XCOMM_9P_CONN_H
#define XCOMM_9P_CONN_H

#include <linux/completion.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <linux/xcomm.h>

#include "compat/9p.h"

/* Calls that can be on their way out. Any number can wait for their replies. */
#define XCOMM_9P_SENDS 16
/* Taking a large send of the server's in pieces would cost a round trip for each. */
#define XCOMM_9P_READ_AHEAD SZ_128K

struct xcomm_9p_header {
	__le32 size;
	u8 type;
	__le16 tag;
} __packed;

static_assert(sizeof(struct xcomm_9p_header) == P9_HDRSZ);

/* Belongs to whoever took it off idle_sends: the work item, and then its callback. */
struct xcomm_9p_send {
	struct xcomm_req req;
	struct kvec vec;
	struct xcomm_9p_conn *conn;
	struct p9_req_t *call;
	struct list_head link;
};

/* Only its one request's callback touches it, so it needs no lock. */
struct xcomm_9p_reader {
	struct xcomm_req req;
	struct kvec vec;
	u8 *ahead;
	u8 header[P9_HDRSZ];
	size_t got; /* of the current reply, with its header */
	struct p9_req_t *call; /* which that answers; NULL until the header is whole */
	size_t size; /* of that reply */
};

struct xcomm_9p_conn {
	/* Fixed once the mount has connected. */
	struct p9_client *client;
	struct sockaddr_storage server;
	u16 port;
	struct xcomm_worker *worker;
	xcomm_handle ep;
	struct completion had_event;

	spinlock_t lock; /* guards the four fields below, and listed calls' status and t_err */
	bool ended;
	struct list_head unsent; /* p9_req_t.req_list, oldest first */
	struct list_head sent; /* likewise */
	struct list_head idle_sends; /* xcomm_9p_send.link */

	/* Queued under @lock and only while a call is listed, so never once @ended. */
	struct work_struct send_work;
	struct delayed_work watch_work;

	struct xcomm_9p_send sends[XCOMM_9P_SENDS];
	struct xcomm_req shutdown;
	struct xcomm_9p_reader reader;
};

/* main.c */
extern struct workqueue_struct *xcomm_9p_wq;

/* conn.c, which also has xcomm_9p_open() */
void xcomm_9p_watch(struct xcomm_9p_conn *conn);
void xcomm_9p_close(struct p9_client *client);
__printf(2, 3) void xcomm_9p_fail(struct xcomm_9p_conn *conn, const char *why, ...);
void xcomm_9p_lost(struct xcomm_9p_conn *conn, int status);

/* send.c */
void xcomm_9p_sends_init(struct xcomm_9p_conn *conn);
void xcomm_9p_end_stream(struct xcomm_9p_conn *conn);
int xcomm_9p_request(struct p9_client *client, struct p9_req_t *call);
int xcomm_9p_cancel(struct p9_client *client, struct p9_req_t *call);
int xcomm_9p_cancelled(struct p9_client *client, struct p9_req_t *call);

/* bulk.c */
int xcomm_9p_bulk_request(struct p9_client *client, struct p9_req_t *call, struct iov_iter *to,
			  struct iov_iter *from, int to_length, int from_length, int header_length);
/* For a reply of @size bytes that is whole. */
bool xcomm_9p_claims_too_much(struct p9_client *client, const struct p9_req_t *call, size_t size);

/* receive.c */
void xcomm_9p_receive(struct xcomm_9p_conn *conn);

#endif
