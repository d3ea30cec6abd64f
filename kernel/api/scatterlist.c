// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Scatterlists as buffers. */
#include <linux/bvec.h>
#include <linux/scatterlist.h>
#include <linux/xcomm.h>

#include "compat/export.h"

int xcomm_sg_iter(struct iov_iter *iter, unsigned int direction, struct scatterlist *sgl,
		  unsigned int nents, struct bio_vec *bvecs)
{
	struct scatterlist *sg;
	unsigned int i, nr = 0;
	size_t length = 0;

	for_each_sg(sgl, sg, nents, i) {
		if (!sg)
			return -EINVAL;
		/* A bvec iterator cannot step over an empty segment. */
		if (!sg->length)
			continue;
		if (!sg_page(sg))
			return -EINVAL;

		bvecs[nr++] = (struct bio_vec){
			.bv_page = sg_page(sg),
			.bv_len = sg->length,
			.bv_offset = sg->offset,
		};
		length += sg->length;
	}
	iov_iter_bvec(iter, direction, bvecs, nr, length);
	return 0;
}
EXPORT_SYMBOL_XCOMM(xcomm_sg_iter);
