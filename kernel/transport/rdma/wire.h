/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What this transport itself puts on the wire. Reserved fields are sent as zero and ignored. */
#ifndef XCOMM_TRANSPORT_RDMA_WIRE_H
#define XCOMM_TRANSPORT_RDMA_WIRE_H

#include "transport/transport.h"

#define XCOMM_RDMA_MAGIC 0x64726378 /* "xcrd" */
#define XCOMM_RDMA_VERSION 1

#define XCOMM_RDMA_PACKET_SIZE (SZ_8K + 64)

/* Receive buffers that each side has posted when it connects or accepts, and ever. */
#define XCOMM_RDMA_FIRST_CREDITS 4
#define XCOMM_RDMA_MAX_CREDITS 64

/* The private data of a reject, and the start of a request's or a reply's. */
struct xcomm_rdma_hello {
	__le32 magic;
	u8 version;
	u8 reject_reason;
	u8 reserved[2];
};

struct xcomm_rdma_request {
	struct xcomm_rdma_hello hello;
	u8 greeting[XCOMM_GREETING_SIZE];
};

static_assert(sizeof(struct xcomm_rdma_request) == 56);

struct xcomm_rdma_reply {
	struct xcomm_rdma_hello hello;
	u8 answer[XCOMM_ANSWER_SIZE];
};

/* The sender has had to wait for credits. */
#define XCOMM_RDMA_STARVED BIT(0)
/* The sender wants its idle buffers back: spend all but the first credits on empty packets. */
#define XCOMM_RDMA_TRIM BIT(1)

/* Starts each packet. Whole frames follow, or nothing. */
struct xcomm_rdma_header {
	__le16 credits; /* receive buffers posted since the last packet */
	u8 flags;
	u8 reserved[5];
};

static_assert(sizeof(struct xcomm_rdma_header) + XCOMM_MAX_FRAME == XCOMM_RDMA_PACKET_SIZE);

static inline struct xcomm_rdma_hello xcomm_rdma_hello(u8 reject_reason)
{
	return (struct xcomm_rdma_hello){
		.magic = cpu_to_le32(XCOMM_RDMA_MAGIC),
		.version = XCOMM_RDMA_VERSION,
		.reject_reason = reject_reason,
	};
}

/* InfiniBand pads private data, so @length is only an upper bound. */
static inline bool xcomm_rdma_hello_valid(const struct xcomm_rdma_hello *hello, size_t length)
{
	return hello && length >= sizeof(*hello) && le32_to_cpu(hello->magic) == XCOMM_RDMA_MAGIC &&
	       hello->version == XCOMM_RDMA_VERSION;
}

#endif
