/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * A worker's two rings. One shared mapping of the worker's descriptor, at
 * offset zero, holds struct xcomm_rings and both arrays. A child does not
 * inherit it.
 *
 * Positions count up and wrap at 2^32; an entry's index is its position modulo
 * the ring's size. A producer stores its tail with release order after filling
 * an entry, and a consumer its head after reading one.
 */
#ifndef _UAPI_XCOMM_RING_H
#define _UAPI_XCOMM_RING_H

#include <xcomm/types.h>

/* The arena of active messages is mapped from here: whole, shared and read-only. */
#define XCOMM_AM_ARENA_OFFSET 0x10000000

/**
 * struct xcomm_rings - the head of the mapping; one cache line for each writer
 * @sq_tail: written by the program
 * @cq_head: written by the program
 * @__pad0: reserved; a program writes nothing there
 * @sq_head: written by the kernel
 * @requests_begun: entries that became a request; written by the kernel
 * @throttled: nonzero while outstanding sends take all the memory that they may;
 *	written by the kernel on each enter that submits
 * @__pad1: reserved; a program writes nothing there
 * @cq_tail: written by the kernel
 * @requests_ended: requests whose completion has reached the ring or was
 *	suppressed; written by the kernel
 * @__pad2: reserved; a program writes nothing there
 *
 * The kernel takes no further request while the two counts differ by
 * max_requests. A program checks this before it adds an entry, so that its
 * cancels and closes do not wait behind one that is stuck for that reason.
 *
 * While @throttled is set, a program should enter and look again before it adds a
 * send, put, get or atomic. The kernel still takes them, until one fails with -EDQUOT.
 */
struct xcomm_rings {
	__u32 sq_tail;
	__u32 cq_head;
	__u32 __pad0[30];
	__u32 sq_head;
	__u32 requests_begun;
	__u32 throttled;
	__u32 __pad1[29];
	__u32 cq_tail;
	__u32 requests_ended;
	__u32 __pad2[30];
};

/**
 * enum xcomm_opcode - what a submission asks for, and the fields that it uses
 * @XCOMM_OP_TAG_SEND: handle (endpoint), buffer, tag, imm
 * @XCOMM_OP_TAG_RECV: handle (source), buffer, tag, mask
 * @XCOMM_OP_TAG_PROBE: handle (source), tag, mask
 * @XCOMM_OP_MSG_RECV: handle (claimed message), buffer
 * @XCOMM_OP_MSG_DISCARD: handle (claimed message)
 * @XCOMM_OP_CANCEL: nothing but user_data; completes only if it is malformed,
 *	as XCOMM_KIND_INVALID
 * @XCOMM_OP_EP_CLOSE: handle (endpoint)
 * @XCOMM_OP_STREAM_SEND: handle (endpoint), buffer
 * @XCOMM_OP_STREAM_RECV: handle (endpoint), buffer
 * @XCOMM_OP_STREAM_SHUTDOWN: handle (endpoint)
 * @XCOMM_OP_STREAM_READY: nothing but user_data
 * @XCOMM_OP_AM_SEND: handle (endpoint), buffer, tag (the id), header, header_length
 * @XCOMM_OP_PUT: handle (endpoint), buffer, key, offset or ranges, nr_ranges,
 *	and for XCOMM_NOTIFY tag and imm
 * @XCOMM_OP_GET: handle (endpoint), buffer, key, offset or ranges, nr_ranges
 * @XCOMM_OP_ATOMIC: handle (endpoint), key, offset, atomic_op, length (1, 2, 4 or 8),
 *	imm (the operand), tag (the value expected)
 * @XCOMM_OP_FLUSH: handle (endpoint, or XCOMM_ALL_ENDPOINTS)
 * @XCOMM_OP_FENCE: likewise
 * @XCOMM_OP_REGION_CLOSE: handle (region)
 *
 * A buffer is layout, addr, length and region. Other fields must be zero.
 * A bad entry completes with an error.
 */
enum xcomm_opcode {
	XCOMM_OP_TAG_SEND = 1,
	XCOMM_OP_TAG_RECV,
	XCOMM_OP_TAG_PROBE,
	XCOMM_OP_MSG_RECV,
	XCOMM_OP_MSG_DISCARD,
	XCOMM_OP_CANCEL,
	XCOMM_OP_EP_CLOSE,
	XCOMM_OP_STREAM_SEND,
	XCOMM_OP_STREAM_RECV,
	XCOMM_OP_STREAM_SHUTDOWN,
	XCOMM_OP_STREAM_READY,
	XCOMM_OP_AM_SEND,
	XCOMM_OP_PUT,
	XCOMM_OP_GET,
	XCOMM_OP_ATOMIC,
	XCOMM_OP_FLUSH,
	XCOMM_OP_FENCE,
	XCOMM_OP_REGION_CLOSE,
};

/* A bit for each opcode that &xcomm_rings.throttled concerns. */
#define XCOMM_THROTTLED_OPCODES                                                          \
	(1U << XCOMM_OP_TAG_SEND | 1U << XCOMM_OP_STREAM_SEND | 1U << XCOMM_OP_AM_SEND | \
	 1U << XCOMM_OP_PUT | 1U << XCOMM_OP_GET | 1U << XCOMM_OP_ATOMIC)

/**
 * enum xcomm_layout - where a submission's bytes are
 * @XCOMM_LAYOUT_FLAT: length bytes at addr; with XCOMM_SLICE, at offset addr in region
 * @XCOMM_LAYOUT_IOV: length of &struct xcomm_iov at addr, read on submission
 * @XCOMM_LAYOUT_INLINE: length bytes in the entry; addr is zero. Only for sends and puts
 */
enum xcomm_layout {
	XCOMM_LAYOUT_FLAT,
	XCOMM_LAYOUT_IOV,
	XCOMM_LAYOUT_INLINE,
};

/**
 * struct xcomm_iov - one segment of a scattered buffer
 * @addr: its first byte
 * @length: its size; may be zero
 */
struct xcomm_iov {
	__aligned_u64 addr;
	__aligned_u64 length;
};

#define XCOMM_MAX_INLINE 48

/**
 * struct xcomm_sqe - a submission
 * @opcode: an &enum xcomm_opcode
 * @layout: an &enum xcomm_layout
 * @header_length: of an active message's header
 * @nr_ranges: at @ranges; zero for the one range that starts at @offset
 * @atomic_op: an &enum xcomm_atomic_op
 * @flags: the operation's; XCOMM_MORE has no effect here
 * @user_data: comes back in the completion, and names the operation to cancel
 * @handle: what the operation is aimed at
 * @addr: see @layout
 * @length: see @layout
 * @tag: the message's tag, or the one wanted
 * @mask: the bits of @tag that must agree
 * @header: points to the header, which is read on submission; zero if the header
 *	is in @data, after any inline payload
 * @offset: in the peer's region
 * @ranges: points to an array of &struct xcomm_range, which is read on submission
 * @imm: immediate data
 * @key: of the peer's region
 * @region: see @layout
 * @data: the bytes of an inline send; otherwise ignored
 */
struct xcomm_sqe {
	__u8 opcode;
	__u8 layout;
	union {
		__u16 header_length;
		__u16 nr_ranges;
		__u16 atomic_op;
	};
	__u32 flags;
	__aligned_u64 user_data;
	__aligned_u64 handle;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 tag;
	union {
		__aligned_u64 mask;
		__aligned_u64 header;
		__aligned_u64 offset;
		__aligned_u64 ranges;
	};
	__aligned_u64 imm;
	__aligned_u64 key;
	__aligned_u64 region;
	__u8 data[XCOMM_MAX_INLINE];
};

#endif
