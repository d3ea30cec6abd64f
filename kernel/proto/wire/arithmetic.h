/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What each atomic operation makes of a word. */
#ifndef XCOMM_PROTO_WIRE_ARITHMETIC_H
#define XCOMM_PROTO_WIRE_ARITHMETIC_H

#include <linux/types.h>
#include <xcomm/types.h>

#define XCOMM_ATOMIC_LAST XCOMM_ATOMIC_FMAX

static inline bool xcomm_atomic_takes_size(u32 op, u64 size)
{
	return size == sizeof(u64) || size == sizeof(u32) ||
	       (op < XCOMM_ATOMIC_FADD && (size == sizeof(u16) || size == sizeof(u8)));
}

/* Bits beyond @size bytes are ignored, and are undefined in the result. */
u64 xcomm_atomic_apply(u32 op, unsigned int size, u64 old, u64 operand, u64 expected);

#endif
