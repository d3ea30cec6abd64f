/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers of each shape that a kernel consumer may pass, and the bytes that messages carry. */
#ifndef XCOMM_KUNIT_BUFFER_H
#define XCOMM_KUNIT_BUFFER_H

#include <linux/bvec.h>
#include <linux/uio.h>

enum buffer_shape {
	BUFFER_KMALLOC,
	BUFFER_VMALLOC,
	BUFFER_KVECS, /* uneven segments with gaps between them; one is empty */
	BUFFER_BVECS, /* likewise, of several pages each, but none is empty */
	NR_BUFFER_SHAPES
};

#define BUFFER_MAX_SEGMENTS 4

/* Blank at first, as is the memory around its segments. */
struct buffer {
	enum buffer_shape shape;
	size_t length;
	u8 *memory;
	size_t size;
	unsigned int nr_segments;
	struct kvec kvecs[BUFFER_MAX_SEGMENTS]; /* of any shape */
	struct bio_vec bvecs[BUFFER_MAX_SEGMENTS];
};

int buffer_init(struct buffer *buffer, enum buffer_shape shape, size_t length);
void buffer_free(struct buffer *buffer);
void buffer_iter(struct buffer *buffer, unsigned int direction, struct iov_iter *iter);

/* Each tag has its own bytes. */
void buffer_fill(struct buffer *buffer, u64 tag);
bool buffer_starts_with(const struct buffer *buffer, u64 tag, size_t length);

void buffer_blank(struct buffer *buffer, size_t length);
bool buffer_is_blank(const struct buffer *buffer);

#endif
