/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A connection: conn.c has its life, send.c and recv.c its two directions. */
#ifndef XCOMM_TRANSPORT_TCP_CONN_H
#define XCOMM_TRANSPORT_TCP_CONN_H

#include <linux/skbuff.h>

#include "transport/tcp/socket.h"
#include "transport/tcp/wire.h"
#include "transport/windows.h"

#define XCOMM_TCP_TX_SIZE SZ_32K
#define XCOMM_TCP_RX_SIZE SZ_16K

enum xcomm_tcp_state {
	XCOMM_TCP_KNOCKING, /* a client that has had no answer yet */
	XCOMM_TCP_OPEN,
	XCOMM_TCP_FAILED, /* the owner knows, and will close */
	XCOMM_TCP_CLOSED, /* the socket is gone; a poll frees the rest with the last page */
};

/*
 * The network stack may read spliced pages until the peer has acknowledged them, and after
 * a close until its queues have emptied. So io_done waits for @ubuf's last reference.
 */
struct xcomm_tcp_write {
	/* Fixed. */
	struct xcomm_tcp_conn *conn;
	struct xcomm_io *io;
	u32 position; /* its turn comes when xcomm_tcp_tx.position gets here */

	struct ubuf_info ubuf; /* has one reference while the write is in xcomm_tcp_tx.writes */
	struct list_head link;
};

/* Packets wait in the buffer, and writes beside it, each with its place among them. */
struct xcomm_tcp_tx {
	u8 *buffer;
	unsigned int start; /* the first byte that is not sent */
	unsigned int end;
	u32 position; /* counts the bytes sent from the buffer */
	struct xcomm_tcp_record *packet; /* the last, while frames may still join it */

	bool backlog; /* a send left something behind, and poll carries on */
	bool corked; /* TCP may be holding back what it has been given, until the next flush */
	bool stalled; /* a writable upcall is owed */
	int error;

	unsigned int write_sent; /* of the first write, counting its header */
	struct list_head writes; /* xcomm_tcp_write.link: have more to send */
	unsigned int nr_writes; /* with those whose io_done is still to come */

	atomic_t nr_to_copy; /* writes, before the next goes by reference */

	spinlock_t written_lock; /* guards the list below; taken in any context */
	struct list_head written; /* xcomm_tcp_write.link: io_done is owed */
};

struct xcomm_tcp_rx {
	u8 *buffer; /* between polls, holds the start of one record at most */
	unsigned int length;

	/* The rest of the write that is arriving. While there is any, the buffer is empty. */
	struct xcomm_window write_at;
	u32 write_left;
};

/* Guarded by the loop's engine lock, unless a field says otherwise. */
struct xcomm_tcp_conn {
	struct xcomm_conn base;
	enum xcomm_tcp_state state;
	bool is_encrypted;
	bool was_reset; /* and TLS has said so */
	struct socket *sock;
	struct xcomm_tcp_watch watch;
	struct xcomm_tcp_rx rx;
	struct xcomm_tcp_tx tx;
	struct xcomm_windows windows;
};

static inline struct xcomm_tcp_conn *to_tcp_conn(struct xcomm_conn *base)
{
	return container_of(base, struct xcomm_tcp_conn, base);
}

/* To be asked again after every upcall, since any of them may close the connection. */
static inline bool xcomm_tcp_is_live(const struct xcomm_tcp_conn *conn)
{
	return conn->state == XCOMM_TCP_KNOCKING || conn->state == XCOMM_TCP_OPEN;
}

/* conn.c */
struct xcomm_conn *xcomm_tcp_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				     const u8 *greeting, const struct xcomm_params *params);
struct xcomm_conn *xcomm_tcp_adopt(struct xcomm_loop *loop, struct socket *sock,
				   const struct xcomm_conn_req *conn_req, const u8 *answer);
void xcomm_tcp_close(struct xcomm_conn *base);

/* send.c */
void *xcomm_tcp_reserve(struct xcomm_conn *base, size_t length);
void xcomm_tcp_commit(struct xcomm_conn *base, size_t length);
int xcomm_tcp_write(struct xcomm_conn *base, struct xcomm_io *io);
void xcomm_tcp_flush(struct xcomm_conn *base);
void xcomm_tcp_get_progress(struct xcomm_conn *base, struct xcomm_progress *progress);
void xcomm_tcp_send_handshake(struct xcomm_tcp_conn *conn, const void *data, size_t length);
bool xcomm_tcp_send_poll(struct xcomm_tcp_conn *conn, __poll_t events);
/* Once the socket has gone. The second returns whether all pages are back. */
void xcomm_tcp_send_stop(struct xcomm_tcp_conn *conn);
bool xcomm_tcp_send_drain(struct xcomm_tcp_conn *conn);

/* tls.c */
int xcomm_tls_attach(struct socket *sock);
int xcomm_tcp_encrypt(struct xcomm_conn *base, const u8 *send_key, const u8 *receive_key);

/* recv.c */
int xcomm_tcp_expose(struct xcomm_conn *base, struct xcomm_io *io);
bool xcomm_tcp_revoke(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_tcp_receive(struct xcomm_tcp_conn *conn);

#endif
