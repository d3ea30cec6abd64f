/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The memory through which a worker with XCOMM_WORKER_DIRECT passes small messages without a
 * system call. Only a library needs this header. The manual's page "Without a system call" gives
 * the rules. Counts wrap at 2^32, and a bitmap's bit N is bit N % 32 of its word N / 32.
 */
#ifndef _UAPI_XCOMM_DIRECT_H
#define _UAPI_XCOMM_DIRECT_H

#include <xcomm/types.h>

/* &struct xcomm_direct is mapped from here in the worker's descriptor: whole and shared. */
#define XCOMM_DIRECT_OFFSET 0x20000000

#define XCOMM_FIFO_CELL_SIZE 64
#define XCOMM_FIFO_CELLS 256
/* The longest tagged message, and the longest active one with its header. */
#define XCOMM_FIFO_MAX_TAGGED 1024
#define XCOMM_FIFO_MAX_AM 440

/* In place of a message's size: the receiver takes nothing more from the FIFO for now. */
#define XCOMM_FIFO_SEALED 0xffffffffU

#define XCOMM_FIFO_AM (1U << 0)
#define XCOMM_FIFO_HAS_IMM (1U << 1)

/**
 * struct xcomm_fifo_msg - a message in a FIFO; it starts at a cell, and takes as many as it needs
 * @size: with this header. The sender zeroes the size of the next message, and then changes this
 *	one from zero by compare-and-swap
 * @after: the sender's &xcomm_direct_ep.frames_sent; the message comes after that many frames
 * @tag: the tag, or an active message's id
 * @imm: the immediate data, or the length of an active message's header, which starts @data
 * @space: the match space
 * @flags: XCOMM_FIFO_AM or XCOMM_FIFO_HAS_IMM
 * @__reserved: ignored
 * @data: the payload
 */
struct xcomm_fifo_msg {
	__u32 size;
	__u32 after;
	__aligned_u64 tag;
	__aligned_u64 imm;
	__u8 space;
	__u8 flags;
	__u8 __reserved[6];
	__u8 data[];
};

#define XCOMM_FIFO_MAX_SIZE ((__u32)sizeof(struct xcomm_fifo_msg) + XCOMM_FIFO_MAX_TAGGED)

/**
 * struct xcomm_fifo - one direction of a connection; both processes can write it, so trust none
 * @freed_by_library: cells that the receiver's library has taken
 * @freed_by_kernel: cells that its kernel has taken, and lets the sender use again
 * @progress: changes whenever the receiver's kernel takes in or gives out a sender's message
 * @__pad: ignored
 * @cells: a message that starts in one of the first XCOMM_FIFO_CELLS may run on into the others
 */
struct xcomm_fifo {
	__u32 freed_by_library;
	__u32 freed_by_kernel;
	__u32 progress;
	__u32 __pad[29];
	__u8 cells[XCOMM_FIFO_CELLS + 16][XCOMM_FIFO_CELL_SIZE];
};

#define XCOMM_DIRECT_ENDPOINTS 256

/**
 * struct xcomm_direct_counts - what a library has passed through a FIFO
 * @messages: their number
 * @bytes: of their payload
 */
struct xcomm_direct_counts {
	__u32 messages;
	__u32 bytes;
};

/**
 * struct xcomm_direct_ep - an endpoint that has FIFOs; the library writes from @is_mapped on
 * @id: its handle; zero once it has ended
 * @handle: the same, or zero while the program does not know of the endpoint
 * @peer: its source in completions
 * @value: the program's own
 * @send_limit: the library may send what is shorter than this
 * @is_open: nonzero while the program may name @handle as a receive's source
 * @frames_sent: by the kernel, as of the last time that it set @send_limit above zero
 * @frames_handled: of the peer's
 * @taken_by_kernel: cells. With @taken_by_library they give the place of the next message
 * @is_mapped: the kernel keeps the incoming FIFO sealed until this is nonzero
 * @taken_by_library: cells
 * @sent: for the endpoint's counters
 * @received: likewise
 * @__pad: ignored
 */
struct xcomm_direct_ep {
	__aligned_u64 id;
	__aligned_u64 handle;
	__aligned_u64 peer;
	__aligned_u64 value;
	__u32 send_limit;
	__u32 is_open;
	__u32 frames_sent;
	__u32 frames_handled;
	__u32 taken_by_kernel;
	__u32 is_mapped;
	__u32 taken_by_library;
	struct xcomm_direct_counts sent;
	struct xcomm_direct_counts received;
	__u32 __pad;
};

/**
 * struct xcomm_direct_pattern - what a receive fits
 * @tag: has no bit outside @mask
 * @mask: the bits of the tag that must agree
 * @source: XCOMM_ANY_SOURCE, or a peer
 * @flags: the space and, in one of the library's, XCOMM_QUIET
 * @__pad: ignored
 */
struct xcomm_direct_pattern {
	__aligned_u64 tag;
	__aligned_u64 mask;
	__aligned_u64 source;
	__u32 flags;
	__u32 __pad;
};

#define XCOMM_DIRECT_PATTERNS 8
#define XCOMM_DIRECT_RECEIVES 128

/**
 * struct xcomm_direct_recv - a receive that the library has posted without a system call
 * @pattern: its source, if it has one, has an endpoint with FIFOs
 * @addr: its buffer
 * @length: the size of that
 * @user_data: for its completion
 * @order: higher in a younger receive
 */
struct xcomm_direct_recv {
	struct xcomm_direct_pattern pattern;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 user_data;
	__aligned_u64 order;
};

#define XCOMM_DIRECT_AMS 64
/* The handle of an active message that the library holds has these bits, and ends in its index. */
#define XCOMM_DIRECT_AM_HANDLE (0xfULL << 60)

/**
 * struct xcomm_direct_am - an active message that the library has taken from a FIFO
 * @source: the peer
 * @handle: the endpoint
 * @record: a &struct xcomm_am. Whoever receives or discards it zeroes its handle
 */
struct xcomm_direct_am {
	__aligned_u64 source;
	__aligned_u64 handle;
	__aligned_u64 record[62];
};

/* The kernel is at work on the receives and FIFOs. */
#define XCOMM_GATE_CLOSED (1U << 0)
/* It has been. The library stores zero by compare-and-swap, and then looks at what has changed. */
#define XCOMM_GATE_CHANGED (1U << 1)
/*
 * The rest is the library's last step, which it may not yet have written down: a receive's new bit
 * in &xcomm_direct.posted, the low bits of an endpoint's new taken_by_library, or both.
 */
#define XCOMM_GATE_RECV (1U << 2)
#define XCOMM_GATE_RECV_BIT (1U << 3)
#define XCOMM_GATE_FIFO (1U << 4)
#define XCOMM_GATE_RECV_SHIFT 5
#define XCOMM_GATE_EP_SHIFT 12
#define XCOMM_GATE_TAKEN_SHIFT 20

/* Where receives and messages are counted: each space has a place, and sources share the others. */
#define XCOMM_DIRECT_BUCKETS (256 + 1024)
#define XCOMM_DIRECT_BUCKET(space, source) ((source) ? 256 + ((source) + (space)) % 1024 : (space))

/**
 * struct xcomm_direct - what a worker's library and the kernel share, besides the rings
 * @gate: XCOMM_GATE_* bits. The library takes each step by a compare-and-swap here
 * @posted: a receive is live while its bits here and in @taken differ. Written by the library
 * @heartbeat: set by each poll, and cleared by the kernel's timer
 * @progressed: set by a poll that finds something, and cleared by the kernel
 * @has_completions: nonzero while the library holds some
 * @__pad0: ignored
 * @is_polling: nonzero while the kernel counts on the program's next poll. If it is zero after the
 *	library has set @has_completions, the library must enter
 * @attention: a poll should enter. This field and those below are written by the kernel
 * @has_accesses: the kernel has puts, gets, atomics or fences under way within this host
 * @needs_flush: a flush would have something to wait for, or to report
 * @has_offers: XCOMM_IOC_MAP_FIFOS has an endpoint to give
 * @missed: an access has hit a mapping that was taken back. The library clears it
 * @changes: grows after @open changes, or an endpoint's id becomes zero
 * @taken: see @posted
 * @busy: the receives that the kernel has taken and not yet completed; they are not free
 * @open: the endpoints whose incoming FIFO is not sealed
 * @nr_patterns: zero if they are not listed
 * @has_probes: a probe waits, so a message that fits no receive is for the kernel
 * @__pad1: ignored
 * @patterns: those of all the receives that the kernel holds, and perhaps of some more
 * @kernel_receives: how many the kernel holds, by their own space and source
 * @unexpected: its unexpected messages, each counted with its source and with XCOMM_ANY_SOURCE
 * @receives: written by the library while they are free
 * @endpoints: in the places that the library chose
 * @ams: written by the library
 */
struct xcomm_direct {
	__u32 gate;
	__u32 posted[XCOMM_DIRECT_RECEIVES / 32];
	__u32 heartbeat;
	__u32 progressed;
	__u32 has_completions;
	__u32 __pad0[24];
	__u32 is_polling;
	__u32 attention;
	__u32 has_accesses;
	__u32 needs_flush;
	__u32 has_offers;
	__u32 missed;
	__u32 changes;
	__u32 taken[XCOMM_DIRECT_RECEIVES / 32];
	__u32 busy[XCOMM_DIRECT_RECEIVES / 32];
	__u32 open[XCOMM_DIRECT_ENDPOINTS / 32];
	__u32 nr_patterns;
	__u32 has_probes;
	__u32 __pad1[7];
	struct xcomm_direct_pattern patterns[XCOMM_DIRECT_PATTERNS];
	__u32 kernel_receives[XCOMM_DIRECT_BUCKETS];
	__u32 unexpected[XCOMM_DIRECT_BUCKETS];
	struct xcomm_direct_recv receives[XCOMM_DIRECT_RECEIVES];
	struct xcomm_direct_ep endpoints[XCOMM_DIRECT_ENDPOINTS];
	struct xcomm_direct_am ams[XCOMM_DIRECT_AMS];
};

#endif
