/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The scripted transport's state. scripted_lock guards all of it, nests inside
 * engine locks, and is never held across an upcall.
 */
#ifndef XCOMM_KUNIT_SCRIPTED_INTERNAL_H
#define XCOMM_KUNIT_SCRIPTED_INTERNAL_H

#include <linux/slab.h>

#include "scripted.h"

/* Only the script makes anything fail. */
#define SCRIPTED_GFP (GFP_NOIO | __GFP_NOFAIL)

/* One transport id. */
struct scripted_stage {
	struct xcomm_transport transport;
	const struct xcomm_transport *real;
	struct script script;
	unsigned int nr_calls;
	unsigned int nr_packets;
	bool struck;
};

struct scripted_loan {
	struct list_head link;
	struct xcomm_io *io;
	enum {
		LOAN_WINDOW,
		LOAN_MOVING,
		LOAN_REVOKED,
		LOAN_OVER
	} state;
};

struct scripted_packet {
	struct list_head link;
	enum {
		PACKET_FRAME,
		PACKET_WRITE,
		PACKET_READ
	} kind;
	size_t length;
	struct xcomm_pages *pages; /* a copy of the io's; a frame ends with their bytes */
	struct xcomm_window window;
	struct scripted_loan *map; /* NULL if it has none, or has ended early */
	u8 bytes[]; /* end with the allocation, so that KASAN sees an access beyond them */
};

enum scripted_state {
	END_UNANSWERED, /* a server's, until the knock is used up */
	END_KNOCKING,
	END_OPEN,
	END_FAILED,
	END_CLOSED, /* the upcall is due */
	END_GONE,
};

struct scripted_end {
	struct xcomm_conn conn;
	struct xcomm_poller source;
	struct xcomm_loop *loop; /* NULL unless the source may be woken */
	struct scripted_link *link;
	struct scripted_end *peer;
	enum scripted_state state;
	bool raw;
	bool may_send;
	bool stalled;
	int error; /* reported after the inbox */
	unsigned int hold;
	u32 last_key;
	struct scripted_packet *reserved;
	struct list_head unflushed;
	struct list_head inbox;
	struct list_head maps;
};

struct scripted_link {
	struct xcomm_conn_req conn_req;
	struct scripted_stage *stage;
	struct list_head link; /* in scripted_links */
	struct list_head port_link;
	bool accepted;
	u8 answer[XCOMM_ANSWER_SIZE];
	struct scripted_end client;
	struct scripted_end server;
};

static inline struct scripted_end *end_of(struct xcomm_conn *conn)
{
	return container_of(conn, struct scripted_end, conn);
}

/* scripted.c */
extern struct mutex scripted_lock;
struct scripted_stage *scripted_stage(u8 id);
bool scripted_require(bool kept, const char *breach);
bool scripted_call_fails(struct scripted_stage *stage, enum scripted_call call);
bool scripted_packet_is_lost(struct scripted_link *link);

/* scripted_link.c */
extern struct list_head scripted_links;
struct scripted_link *scripted_link_alloc(struct scripted_stage *stage,
					  const union xcomm_sockaddr *addr, const void *greeting);
void scripted_link_free(struct scripted_link *link);
void scripted_link_cut(struct scripted_link *link, int err);
struct scripted_packet *scripted_packet_alloc(size_t length);
void scripted_packet_free(struct scripted_packet *packet);
void scripted_end_wake(struct scripted_end *end);
void scripted_end_flush(struct scripted_end *end);
void scripted_end_hang_up(struct scripted_end *end);
bool scripted_end_is_held(struct scripted_end *end);
struct scripted_packet *scripted_end_take(struct scripted_end *end);

/* scripted_conn.c */
void scripted_end_attach(struct scripted_end *end, struct xcomm_loop *loop);
struct scripted_end *scripted_enter(struct xcomm_conn *conn);
void scripted_unreserve(struct scripted_end *end);
struct scripted_packet *scripted_queue_reserved(struct scripted_end *end, size_t length);
void scripted_close(struct xcomm_conn *conn);
void *scripted_reserve(struct xcomm_conn *conn, size_t length);
void scripted_commit(struct xcomm_conn *conn, size_t length);
void scripted_flush(struct xcomm_conn *conn);

/* scripted_loan.c */
bool scripted_move_pages(struct scripted_end *to, struct scripted_packet *packet);
void scripted_loans_flush(struct scripted_end *end);
struct xcomm_io *scripted_loan_take_back(struct scripted_end *end);
void scripted_loans_free(struct scripted_end *end);
int scripted_commit_pages(struct xcomm_conn *conn, size_t length, struct xcomm_io *io);
int scripted_expose(struct xcomm_conn *conn, struct xcomm_io *io);
bool scripted_revoke(struct xcomm_conn *conn, struct xcomm_io *io);
int scripted_write(struct xcomm_conn *conn, struct xcomm_io *io);
int scripted_read(struct xcomm_conn *conn, struct xcomm_io *io);

/* scripted_port.c */
bool scripted_has_ports(void);
void scripted_raw_ports_close(void);
struct xcomm_port *scripted_port_open(u8 id, struct xcomm_loop *loop,
				      const union xcomm_sockaddr *addr);
struct scripted_link *scripted_raw_knock_take(void);
struct scripted_link *scripted_knock(u8 id, const union xcomm_sockaddr *addr, const void *greeting);
void scripted_knock_accept(struct scripted_link *link);
void scripted_knock_refuse(struct scripted_link *link, u8 reason);
struct xcomm_port *scripted_listen(u8 id, struct xcomm_loop *loop,
				   const union xcomm_sockaddr *addr);
void scripted_unlisten(struct xcomm_port *port);
struct xcomm_conn *scripted_connect(u8 id, struct xcomm_loop *loop,
				    const union xcomm_sockaddr *addr, const u8 *greeting);
struct xcomm_conn *scripted_accept(struct xcomm_loop *loop, struct xcomm_conn_req *conn_req,
				   const u8 *answer, const struct xcomm_params *params);
void scripted_reject(struct xcomm_conn_req *conn_req, u8 reason);

/* scripted_raw.c */
void scripted_raw_hang_up(struct scripted_end *end);

#endif
