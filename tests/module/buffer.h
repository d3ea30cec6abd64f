/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Scattered, unaligned kernel memory, in each form that xcomm takes. */
#ifndef XCOMM_SELFTEST_BUFFER_H
#define XCOMM_SELFTEST_BUFFER_H

#include <linux/bvec.h>
#include <linux/scatterlist.h>
#include <linux/uio.h>

#include "orders.h"

#define BUFFER_PAGES (MIRROR_SIZE / PAGE_SIZE + 2)

enum shape {
	SHAPE_KVEC,
	SHAPE_VMALLOC,
	SHAPE_BVEC,
	SHAPE_SCATTERLIST,
	NR_SHAPES
};

struct buffer {
	u8 *bytes; /* MIRROR_SIZE of them, in vmalloc memory */
	struct kvec kvecs[BUFFER_PAGES];
	struct bio_vec bvecs[BUFFER_PAGES];
	struct scatterlist sgl[BUFFER_PAGES];
};

int buffer_init(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Its first bytes. The iterator lasts until the next call. */
struct iov_iter buffer_iter(struct buffer *buffer, enum shape shape, unsigned int direction,
			    size_t length);

void buffer_fill(struct buffer *buffer, size_t length);
void buffer_blank(struct buffer *buffer);
/* Whether it starts with these bytes, and is otherwise still blank. */
bool buffer_holds(const struct buffer *buffer, const void *bytes, size_t length);

void invert(u8 *bytes, size_t length);

#endif
