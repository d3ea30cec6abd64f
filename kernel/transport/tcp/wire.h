/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The byte stream: a hello, its answer, and then records in both directions. */
#ifndef XCOMM_TRANSPORT_TCP_WIRE_H
#define XCOMM_TRANSPORT_TCP_WIRE_H

#include <linux/minmax.h>
#include <linux/string.h>

#include "transport/transport.h"

/*
 * Each ends with the stream's version, in 16 bits. They differ so that a client
 * does not take its own hello for an answer, from an echo or a self-connect.
 */
#define XCOMM_TCP_HELLO_MAGIC "xcomm?\1\0"
#define XCOMM_TCP_ANSWER_MAGIC "xcomm!\1\0"
#define XCOMM_TCP_MAGIC_SIZE 8

struct xcomm_tcp_hello {
	u8 magic[XCOMM_TCP_MAGIC_SIZE];
	u8 greeting[XCOMM_GREETING_SIZE];
};

struct xcomm_tcp_answer {
	u8 magic[XCOMM_TCP_MAGIC_SIZE];
	u8 reject_reason; /* zero accepts */
	u8 reserved[7];
	u8 answer[XCOMM_ANSWER_SIZE]; /* a rejection may end before it */
};

enum xcomm_tcp_record_type {
	XCOMM_TCP_PACKET = 1,
	XCOMM_TCP_WRITE = 2,
};

/* Records are not padded, so a header may lie at any address. */
struct xcomm_tcp_record {
	__le32 type;
	__le32 length; /* of what follows the whole header; never zero */
} __packed;

struct xcomm_tcp_write_record {
	struct xcomm_tcp_record record;
	__le64 offset;
	__le32 key;
	__le32 reserved;
} __packed;

#define XCOMM_TCP_MAX_PACKET (sizeof(struct xcomm_tcp_record) + XCOMM_MAX_FRAME)

/* Whether a stream whose first @length bytes are @start can still turn out to have @magic. */
static inline bool xcomm_tcp_magic_fits(const void *start, size_t length, const char *magic)
{
	return !memcmp(start, magic, min_t(size_t, length, XCOMM_TCP_MAGIC_SIZE));
}

#endif
