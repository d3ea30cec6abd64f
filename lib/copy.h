/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_LIB_COPY_H
#define XCOMM_LIB_COPY_H

#include <string.h>

/* Most small messages are a word or two, for which a call would cost more than the copy. */
static __always_inline void copy_bytes(void *to, const void *from, size_t length)
{
	if (length - 8 <= 8) {
		memcpy(to, from, 8);
		memcpy(to + length - 8, from + length - 8, 8);
	} else if (length) {
		memcpy(to, from, length);
	}
}

#endif
