/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A peer that is a plain TCP socket in the guest, and speaks the protocol by itself. */
#ifndef SUPPORT_WIRE_H
#define SUPPORT_WIRE_H

#include "basics.h"
#include "proto/wire/wire.h"
#include "side.h"

#define WIRE_MAX_PACKET 8248
/* That of a token of zeros. */
#define WIRE_IDENTITY 0x559d71f7ff084737ULL

/* The header of the frame in a variable, with @rest more bytes. */
#define HEAD(name, arg, frame, rest) XCOMM_FRAME_HEAD(name, arg, sizeof(frame) + (rest))

struct wire {
	int fd;
	xcomm_handle claims; /* an identity other than its own, if set */
	bool speaks_early; /* it sends a byte behind its greeting */
	uint64_t bytes_written; /* by the other side, into windows */
	/* Sees every byte that is read, if set. */
	void (*inspect)(const void *bytes, size_t length);

	u8 packet[WIRE_MAX_PACKET];
	size_t length, used;
};

struct xcomm_greeting wire_greeting(void);
/* Connects and shakes hands. Returns false if the listener turns it away. */
bool wire_join(struct wire *wire, union address address);
void wire_close(struct wire *wire);

/* These return false, or NULL, once the other side has ended the connection. */
bool wire_send_packet(struct wire *wire, const void *frames, size_t length);
/* Sends @fixed bytes of the frame, and zeros up to its size. */
bool wire_send(struct wire *wire, const void *frame, size_t fixed);
bool wire_write(struct wire *wire, struct xcomm_wire_window window, size_t length);
/* The frame lasts until the next call. */
const void *wire_next(struct wire *wire);
/* Passes over frames of other types. */
const void *wire_await(struct wire *wire, enum xcomm_frame_type type);

/* Returns once the other side has handled all that was sent. */
bool wire_sync(struct wire *wire);

/* On a new connection: sends tagged messages until credit is refused. Returns their bytes. */
size_t wire_flood(struct wire *wire);

/* Lets the other side send all it likes on a channel, perhaps in answer to its BLOCKED. */
bool wire_give_credit(struct wire *wire, u8 channel, bool answers);

#endif
