/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One side of a connection: conn.c has its life and its frames, copy.c its windows. */
#ifndef XCOMM_TRANSPORT_LOCAL_CONN_H
#define XCOMM_TRANSPORT_LOCAL_CONN_H

#include <linux/kfifo.h>

#include "transport/local/link.h"

enum xcomm_local_state {
	XCOMM_LOCAL_KNOCKING, /* a client that has seen no answer yet */
	XCOMM_LOCAL_OPEN,
	XCOMM_LOCAL_FAILED, /* the owner knows, and will close */
	XCOMM_LOCAL_CLOSED, /* the next poll frees it */
};

/* A read from one of the peer's windows, or a write to one. */
struct xcomm_local_copy {
	struct xcomm_io *io;
	u32 position; /* in the queue; the frames from here on came after it */
	bool write;
};

/* All guarded by the loop's engine lock. */
struct xcomm_local_conn {
	struct xcomm_conn base;
	enum xcomm_local_state state;
	struct xcomm_poller poller;
	struct xcomm_local_link *link;
	struct xcomm_local_end *end;
	struct xcomm_local_end *peer;
	bool stalled; /* a writable upcall is owed */

	int copy_error; /* of the first copy, which then stays queued */
	unsigned int copied; /* of the first copy */
	unsigned int nr_writes; /* among the copies */
	DECLARE_KFIFO(copies, struct xcomm_local_copy, XCOMM_MAX_IOS);
};

static inline struct xcomm_local_conn *to_local_conn(struct xcomm_conn *base)
{
	return container_of(base, struct xcomm_local_conn, base);
}

/* conn.c */
struct xcomm_conn *xcomm_local_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				       const u8 *greeting, const struct xcomm_params *params);
struct xcomm_conn *xcomm_local_accept(struct xcomm_loop *loop, struct xcomm_conn_req *conn_req,
				      const u8 *answer, const struct xcomm_params *params);
void xcomm_local_close(struct xcomm_conn *base);
void *xcomm_local_reserve(struct xcomm_conn *base, size_t length);
void xcomm_local_commit(struct xcomm_conn *base, size_t length);
void xcomm_local_flush(struct xcomm_conn *base);

/* copy.c */
int xcomm_local_expose(struct xcomm_conn *base, struct xcomm_io *io);
bool xcomm_local_revoke(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_local_write(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_local_read(struct xcomm_conn *base, struct xcomm_io *io);
u32 xcomm_local_copy_barrier(struct xcomm_local_conn *conn);
struct xcomm_io *xcomm_local_copy_advance(struct xcomm_local_conn *conn);

#endif
