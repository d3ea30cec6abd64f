/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A transport in memory that does what a test tells it to, and notes each way in
 * which the protocol breaks transport.h's contract. Every frame, read and write
 * is a packet of its own, and touches pages only as it arrives.
 */
#ifndef XCOMM_KUNIT_SCRIPTED_H
#define XCOMM_KUNIT_SCRIPTED_H

#include <linux/in.h>

#include "transport/transport.h"

#define SCRIPTED_ZCOPY_THRESHOLD SZ_4K
#define SCRIPTED_RNDV_THRESHOLD SZ_16K
#define SCRIPTED_GET_LIMIT SZ_32K

enum scripted_call {
	SCRIPTED_LISTEN = BIT(0),
	SCRIPTED_CONNECT = BIT(1),
	SCRIPTED_ACCEPT = BIT(2),
	SCRIPTED_RESERVE = BIT(3), /* fails as if full, and is writable at once */
	SCRIPTED_COMMIT_PAGES = BIT(4),
	SCRIPTED_EXPOSE = BIT(5),
	SCRIPTED_WRITE = BIT(6),
	SCRIPTED_READ = BIT(7),
};

/* How one transport id behaves. All zeros is a transport without faults. */
struct script {
	unsigned int room; /* packets that may be on their way in one direction */
	unsigned int max_io_pages;
	bool keeps_page_refs; /* a write is done at once, but its pages are read as it arrives */
	bool revokes_late; /* through io_done */
	bool silent; /* knocks get no answer */

	unsigned int failing; /* enum scripted_call */
	unsigned int fail_at; /* which of those calls fails, from 1; zero for all */
	unsigned int lose_at; /* which packet, from 1, takes its connection along */
};

/* One side of a connection. It lasts until scripted_uninstall(). */
struct scripted_end;

/* Take the place of every transport. */
void scripted_install(void);

/* Once no worker is left. Returns the first breach of the contract, or NULL. */
const char *scripted_uninstall(void);

/* Counts calls and packets anew. A knock and its acceptance count as packets. */
void scripted_set(u8 id, const struct script *script);

/* Whether a call has failed, or a packet was lost, since scripted_set(). */
bool scripted_has_struck(u8 id);

/* End every fault and hold, and close the raw ends and ports. */
void scripted_relent(void);

/* Connections that either side has yet to close. */
unsigned int scripted_nr_open(void);

/* Whether a connection has any of these directly mapped bytes on loan. */
bool scripted_has_loan(const void *bytes, size_t length);

struct scripted_end *scripted_newest_client(void);
struct scripted_end *scripted_peer(struct scripted_end *end);

/* What an end's incoming packets wait behind, besides a frame type. */
enum {
	SCRIPTED_HOLD_NOTHING,
	SCRIPTED_HOLD_DMA = U8_MAX + 1,
	SCRIPTED_HOLD_ALL,
	SCRIPTED_HOLD_CLOSED, /* no packet, but the closed upcall */
};

void scripted_hold(struct scripted_end *end, unsigned int what);
bool scripted_is_holding(struct scripted_end *end);

/* Drop what is on its way, and fail both ends. */
void scripted_cut(struct scripted_end *end);

/*
 * Raw ends have the test in the place of the protocol. Reads and writes at them move no
 * bytes, and succeed at any window but one with this key.
 */
#define SCRIPTED_BAD_KEY 0xbad

struct scripted_end *scripted_raw_connect(u8 id, const union xcomm_sockaddr *addr,
					  const void *greeting);

/* Fills in the port's number. */
void scripted_raw_listen(u8 id, union xcomm_sockaddr *addr);

/* Accept the oldest knock at a raw port, or reject it with @reason. NULL without one. */
struct scripted_end *scripted_raw_answer(void *greeting, u8 reason);

/* Zero once accepted, -EINPROGRESS, a reason of rejection, or the connection's error. */
int scripted_raw_status(struct scripted_end *end);

/* Any bytes at all, as one packet. */
void scripted_raw_send(struct scripted_end *end, const void *bytes, size_t length);

/* The start of the next frame. Returns its size, zero if none has come, or an error. */
int scripted_raw_receive(struct scripted_end *end, void *frame, size_t room);

void scripted_raw_close(struct scripted_end *end);

/* It has the same place in an IPv6 address. */
static inline __be16 *port_number(const union xcomm_sockaddr *addr)
{
	return &((struct sockaddr_in *)addr)->sin_port;
}

#endif
