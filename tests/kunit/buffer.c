// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/once_lite.h>
#include <linux/prandom.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "buffer.h"

#define BLANK 0xee
/* Before and after each segment; odd, so that nothing is aligned. */
#define GAP 13
/* A prime, so that no misplaced page or frame looks right. */
#define PERIOD 65521

static u8 pattern[PERIOD];

static void make_pattern(void)
{
	struct rnd_state rng;

	prandom_seed_state(&rng, PERIOD);
	prandom_bytes_state(&rng, pattern, PERIOD);
}

static void add_segment(struct buffer *buffer, size_t length)
{
	unsigned int i = buffer->nr_segments++;
	u8 *start = buffer->memory + buffer->length + GAP * (i + 1);

	buffer->length += length;
	buffer->kvecs[i] = (struct kvec){ start, length };
	if (buffer->shape == BUFFER_BVECS)
		buffer->bvecs[i] = (struct bio_vec){
			.bv_page = virt_to_page(start),
			.bv_offset = offset_in_page(start),
			.bv_len = length,
		};
}

int buffer_init(struct buffer *buffer, enum buffer_shape shape, size_t length)
{
	size_t size = length + GAP * (BUFFER_MAX_SEGMENTS + 1);

	DO_ONCE_LITE(make_pattern);
	*buffer = (struct buffer){ .shape = shape, .size = size };
	buffer->memory = shape == BUFFER_VMALLOC ? vmalloc(size) : kmalloc(size, GFP_KERNEL);
	if (!buffer->memory)
		return -ENOMEM;
	memset(buffer->memory, BLANK, size);

	if (shape >= BUFFER_KVECS && length > 8) {
		add_segment(buffer, 3);
		if (shape == BUFFER_KVECS)
			add_segment(buffer, 0);
		add_segment(buffer, length / 3);
	}
	if (length)
		add_segment(buffer, length - buffer->length);
	return 0;
}

void buffer_free(struct buffer *buffer)
{
	kvfree(buffer->memory);
}

void buffer_iter(struct buffer *buffer, unsigned int direction, struct iov_iter *iter)
{
	if (buffer->shape == BUFFER_BVECS)
		iov_iter_bvec(iter, direction, buffer->bvecs, buffer->nr_segments, buffer->length);
	else
		iov_iter_kvec(iter, direction, buffer->kvecs, buffer->nr_segments, buffer->length);
}

/* Visits the first @length bytes in runs, each with its part of the pattern, until one fails. */
static bool walk(const struct buffer *buffer, u64 tag, size_t length,
		 bool (*visit)(u8 *bytes, const u8 *wanted, size_t length))
{
	size_t phase = (u32)tag * 7919U % PERIOD;
	const struct kvec *segment;

	for (segment = buffer->kvecs; length; segment++) {
		size_t left = min(length, segment->iov_len);
		u8 *bytes = segment->iov_base;

		length -= left;
		while (left) {
			size_t run = min(left, PERIOD - phase);

			if (!visit(bytes, pattern + phase, run))
				return false;
			phase = (phase + run) % PERIOD;
			bytes += run;
			left -= run;
		}
	}
	return true;
}

static bool fill_run(u8 *bytes, const u8 *wanted, size_t length)
{
	memcpy(bytes, wanted, length);
	return true;
}

static bool run_agrees(u8 *bytes, const u8 *wanted, size_t length)
{
	return !memcmp(bytes, wanted, length);
}

static bool blank_run(u8 *bytes, const u8 *wanted, size_t length)
{
	memset(bytes, BLANK, length);
	return true;
}

void buffer_fill(struct buffer *buffer, u64 tag)
{
	walk(buffer, tag, buffer->length, fill_run);
}

bool buffer_starts_with(const struct buffer *buffer, u64 tag, size_t length)
{
	return walk(buffer, tag, length, run_agrees);
}

void buffer_blank(struct buffer *buffer, size_t length)
{
	walk(buffer, 0, length, blank_run);
}

bool buffer_is_blank(const struct buffer *buffer)
{
	return !memchr_inv(buffer->memory, BLANK, buffer->size);
}
