// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/vmalloc.h>
#include <linux/xcomm.h>

#include "buffer.h"

#define START 104
#define AREA_SIZE (BUFFER_PAGES * PAGE_SIZE)
#define BLANK 0xa5

static u8 *area_of(const struct buffer *buffer)
{
	return buffer->bytes - START;
}

int buffer_init(struct buffer *buffer)
{
	u8 *area = vmalloc(AREA_SIZE);

	if (!area)
		return -ENOMEM;
	buffer->bytes = area + START;
	buffer_blank(buffer);
	return 0;
}

void buffer_free(struct buffer *buffer)
{
	if (buffer->bytes)
		vfree(area_of(buffer));
}

/* One segment for each page. Returns how many. */
static unsigned int split(struct buffer *buffer, size_t length)
{
	unsigned int nr = 0;

	sg_init_table(buffer->sgl, BUFFER_PAGES);
	for (u8 *at = buffer->bytes; length; nr++) {
		unsigned int offset = offset_in_page(at);
		unsigned int step = min(length, PAGE_SIZE - offset);
		struct page *page = vmalloc_to_page(at);

		buffer->kvecs[nr] = (struct kvec){ page_address(page) + offset, step };
		buffer->bvecs[nr] = (struct bio_vec){ page, step, offset };
		sg_set_page(&buffer->sgl[nr], page, step, offset);
		at += step;
		length -= step;
	}
	return nr;
}

struct iov_iter buffer_iter(struct buffer *buffer, enum shape shape, unsigned int direction,
			    size_t length)
{
	unsigned int nr = split(buffer, length);
	struct iov_iter iter;

	switch (shape) {
	case SHAPE_KVEC:
		iov_iter_kvec(&iter, direction, buffer->kvecs, nr, length);
		break;
	case SHAPE_VMALLOC:
		buffer->kvecs[0] = (struct kvec){ buffer->bytes, length };
		iov_iter_kvec(&iter, direction, buffer->kvecs, 1, length);
		break;
	case SHAPE_BVEC:
		iov_iter_bvec(&iter, direction, buffer->bvecs, nr, length);
		break;
	default:
		memset(buffer->bvecs, 0, sizeof(buffer->bvecs));
		WARN_ON(xcomm_sg_iter(&iter, direction, buffer->sgl, nr, buffer->bvecs));
	}
	return iter;
}

/* With bytes that no earlier call has given. */
void buffer_fill(struct buffer *buffer, size_t length)
{
	static atomic_t seed;
	struct rnd_state state;

	prandom_seed_state(&state, atomic_inc_return(&seed));
	prandom_bytes_state(&state, buffer->bytes, length);
}

void buffer_blank(struct buffer *buffer)
{
	memset(area_of(buffer), BLANK, AREA_SIZE);
}

bool buffer_holds(const struct buffer *buffer, const void *bytes, size_t length)
{
	return !memchr_inv(area_of(buffer), BLANK, START) &&
	       !memcmp(buffer->bytes, bytes, length) &&
	       !memchr_inv(buffer->bytes + length, BLANK, AREA_SIZE - START - length);
}

void invert(u8 *bytes, size_t length)
{
	while (length--)
		*bytes++ ^= 0xff;
}
