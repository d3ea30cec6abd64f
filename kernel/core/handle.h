/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Handles: a type in the top four bits, above a number that is never used twice. */
#ifndef XCOMM_CORE_HANDLE_H
#define XCOMM_CORE_HANDLE_H

#include <linux/bits.h>

#include <xcomm/types.h>

#define XCOMM_HANDLE_TYPE_SHIFT 60

enum xcomm_handle_type {
	XCOMM_HANDLE_EP = 1,
	XCOMM_HANDLE_LISTENER,
	XCOMM_HANDLE_REQUEST,
	XCOMM_HANDLE_MSG,
	XCOMM_HANDLE_PEER, /* travels on the wire, so its value is fixed */
	XCOMM_HANDLE_REGION,
};

static inline enum xcomm_handle_type xcomm_handle_type(xcomm_handle handle)
{
	return handle >> XCOMM_HANDLE_TYPE_SHIFT;
}

/* What an administrator calls the object. */
static inline u64 xcomm_handle_number(xcomm_handle handle)
{
	return handle & GENMASK_ULL(XCOMM_HANDLE_TYPE_SHIFT - 1, 0);
}

static inline xcomm_handle xcomm_handle_of(enum xcomm_handle_type type, u64 number)
{
	return (u64)type << XCOMM_HANDLE_TYPE_SHIFT | xcomm_handle_number(number);
}

/* Not for a peer, whose handle must be unique among machines. */
xcomm_handle xcomm_handle_new(enum xcomm_handle_type type);

/* Messages get theirs in blocks, so that workers seldom touch the same counter. */
#define XCOMM_HANDLE_BLOCK 65536
xcomm_handle xcomm_handle_new_block(void);

#endif
