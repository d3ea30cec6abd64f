/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers of each datatype, whose every byte can be checked. */
#ifndef UCP_SUPPORT_BUFFER_H
#define UCP_SUPPORT_BUFFER_H

#include "node.h"

/* Multiples of a word. Both libraries send the last by rendezvous, and the others at once. */
#define TINY ((size_t)32)
#define SMALL (4 * KIB)
#define LARGE (384 * KIB + 8)
/* Either may happen. */
#define MEDIUM (64 * KIB)

enum layout {
	BYTES,
	WORDS, /* contiguous, in elements of four bytes */
	SEGMENTS, /* an iov, with some empty ones */
	MANY_SEGMENTS, /* more than a system call takes */
	GENERIC, /* stored backwards, so that it cannot pass for its packed form */
	NR_LAYOUTS
};

struct buffer {
	/* As the library takes it. */
	void *base;
	size_t count;
	ucp_datatype_t datatype;

	enum layout layout;
	size_t size;
};

/* The generic datatype's unpack gives this from now on. */
extern ucs_status_t unpack_status;
/* What holds() has found correct, and so must have been carried. */
extern _Atomic size_t bytes_verified;

struct buffer *source(enum layout layout, size_t size, uint64_t seed);
struct buffer *sink(enum layout layout, size_t size);
/* Whether it starts with @size bytes of the pattern, and nothing else has been written. */
bool holds(const struct buffer *buffer, size_t size, uint64_t seed);
bool is_within_bounds(const struct buffer *buffer);
/* As a program may once its send has completed. */
void scribble(struct buffer *buffer);

/* Checks that each pack and unpack has been finished. */
void destroy_generic_datatype(void);

#endif
