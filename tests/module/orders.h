/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What xcomm_selftest.ko shares with its test program. Each case of the module
 * connects to a mirror, and gives it orders. The module has a mirror of its own,
 * and the program is another.
 */
#ifndef XCOMM_SELFTEST_ORDERS_H
#define XCOMM_SELFTEST_ORDERS_H

#include <xcomm/types.h>

/* Writing a struct selftest_run runs every case. Reading then tells the first failure. */
#define SELFTEST_FILE "xcomm_selftest"

struct selftest_run {
	struct __kernel_sockaddr_storage mirror; /* with port 0, the module starts its own there */
	__u8 transport;
	__s32 dmabuf; /* the descriptor of one with at least MIRROR_SIZE bytes */
	__u8 only_registers; /* instead, register kernel memory: the write gives the first error */
};

#define MIRROR_SIZE 80000
#define MIRROR_AM_ID 5
#define MIRROR_CLIENT_ID 0x1d1d
#define MIRROR_MAX_HEADER 64

enum mirror_tag {
	TAG_ORDER = 1,
	TAG_DATA,
	TAG_ANSWER, /* the result is its immediate data */
};

enum order_verb {
	ECHO_TAGGED, /* return the next TAG_DATA, with its immediate data plus one */
	ECHO_STREAM, /* return @length bytes of the stream */
	END_STREAM, /* await the end of the stream, and end the other direction */
	ECHO_AM, /* return the next active message */
	LEND, /* register MIRROR_SIZE zeros, and answer with the key */
	INVERT, /* get @length bytes of the region @key, put their complement, answer the status */
	DIAL, /* connect to @listener, and answer with the status */
	DIAL_WORKER, /* connect to @worker, and answer over that connection with its own address */
};

struct order {
	__u32 verb;
	__u32 length;
	__u64 key;
	struct __kernel_sockaddr_storage listener;
	struct xcomm_address worker;
};

#endif
