// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "buffer.h"

ucs_status_t unpack_status;
_Atomic size_t bytes_verified;

static ucp_datatype_t generic;
static atomic_int nr_unfinished;

struct state {
	char *bytes;
	size_t size;
	bool is_packing;
};

static void *start(void *context, void *bytes, size_t count, bool is_packing)
{
	struct state *state = malloc(sizeof(*state));

	CHECK(state && context == &generic);
	*state = (struct state){ bytes, count, is_packing };
	nr_unfinished++;
	return state;
}

static void *start_pack(void *context, const void *buffer, size_t count)
{
	return start(context, (void *)buffer, count, true);
}

static void *start_unpack(void *context, void *buffer, size_t count)
{
	return start(context, buffer, count, false);
}

static size_t packed_size(void *arg)
{
	return ((struct state *)arg)->size;
}

static void copy_reversed(char *to, const char *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[size - 1 - i];
}

static size_t pack(void *arg, size_t offset, void *to, size_t room)
{
	struct state *state = arg;
	size_t size = MIN(room, state->size - offset);

	CHECK(state->is_packing && offset <= state->size);
	copy_reversed(to, state->bytes + state->size - offset - size, size);
	return size;
}

static ucs_status_t unpack(void *arg, size_t offset, const void *from, size_t size)
{
	struct state *state = arg;

	CHECK(!state->is_packing && offset + size <= state->size);
	if (unpack_status == UCS_OK)
		copy_reversed(state->bytes + state->size - offset - size, from, size);
	return unpack_status;
}

static void finish(void *state)
{
	CHECK(nr_unfinished-- > 0);
	free(state);
}

static ucp_datatype_t generic_datatype(void)
{
	ucp_generic_dt_ops_t ops = { start_pack, start_unpack, packed_size, pack, unpack, finish };

	if (!generic)
		CHECK_OK(ucp_dt_create_generic(&ops, &generic, &generic));
	return generic;
}

void destroy_generic_datatype(void)
{
	CHECK_EQ(0, nr_unfinished);
	if (generic)
		ucp_dt_destroy(generic);
	generic = 0;
}

/* A ucp_dt_iov_t is laid out as an iovec is. */
static const struct iovec *segments_of(const struct buffer *buffer)
{
	return buffer->datatype == ucp_dt_make_iov() ? buffer->base : NULL;
}

struct buffer *sink(enum layout layout, size_t size)
{
	struct buffer *buffer = malloc(sizeof(*buffer));
	size_t width = layout == WORDS ? 4 : 1;

	CHECK(buffer && size % width == 0);
	*buffer = (struct buffer){ NULL, size / width, ucp_dt_make_contig(width), layout, size };
	if (layout == SEGMENTS || layout == MANY_SEGMENTS) {
		buffer->count = layout == SEGMENTS ? 17 : 1500;
		buffer->base = scatter(size, buffer->count, size);
		buffer->datatype = ucp_dt_make_iov();
		return buffer;
	}
	buffer->base = blank_buffer(size);
	if (layout == GENERIC)
		buffer->datatype = generic_datatype();
	return buffer;
}

static void transcribe(const struct buffer *buffer, char *flat, bool is_filling)
{
	struct iovec whole = { buffer->base, buffer->size };
	const struct iovec *iov = segments_of(buffer) ?: &whole;

	for (size_t left = buffer->size; left; left -= iov->iov_len, flat += iov++->iov_len) {
		char *to = is_filling ? iov->iov_base : flat;
		char *from = is_filling ? flat : iov->iov_base;

		if (buffer->layout == GENERIC)
			copy_reversed(to, from, iov->iov_len);
		else
			memcpy(to, from, iov->iov_len);
	}
}

/* Enough for the largest buffer, and reused, since fresh pages are slow in a guest. */
static char *scratch(size_t size)
{
	static __thread char *bytes;
	static __thread size_t capacity;

	if (size >= capacity) {
		capacity = size + 1;
		bytes = realloc(bytes, capacity);
		CHECK(bytes);
	}
	return bytes;
}

struct buffer *source(enum layout layout, size_t size, uint64_t seed)
{
	struct buffer *buffer = sink(layout, size);
	char *flat = scratch(size);

	fill_pattern(flat, size, seed);
	transcribe(buffer, flat, true);
	return buffer;
}

void scribble(struct buffer *buffer)
{
	transcribe(buffer, memset(scratch(buffer->size), 0, buffer->size), true);
}

bool is_within_bounds(const struct buffer *buffer)
{
	const struct iovec *iov = segments_of(buffer);

	for (size_t i = 0; iov && i < buffer->count; i++)
		if (!guards_are_blank(iov[i].iov_base, iov[i].iov_len))
			return false;
	return iov || guards_are_blank(buffer->base, buffer->size);
}

bool holds(const struct buffer *buffer, size_t size, uint64_t seed)
{
	char *flat = scratch(buffer->size);

	transcribe(buffer, flat, false);
	bytes_verified += size;
	return has_pattern(flat, size, seed) && is_blank(flat + size, buffer->size - size) &&
	       is_within_bounds(buffer);
}
