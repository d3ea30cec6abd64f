/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How long a queue pair on RoCE goes on repeating a packet. */
#ifndef XCOMM_TRANSPORT_RDMA_RETRY_H
#define XCOMM_TRANSPORT_RDMA_RETRY_H

#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

/* The most there can be. rxe takes it for no limit. */
#define XCOMM_RDMA_RETRIES 7

/* An ACK timeout of N is 4.096 us << N: these are half a second, and just over a minute. */
#define XCOMM_RDMA_MIN_ACK_TIMEOUT 17
#define XCOMM_RDMA_MAX_ACK_TIMEOUT 24

/* The shortest with which the retries cover an outage. */
static inline u8 xcomm_rdma_ack_timeout(u32 outage_ms)
{
	u64 units = div_u64((u64)outage_ms * NSEC_PER_MSEC, XCOMM_RDMA_RETRIES * 4096);

	return clamp(fls64(units), XCOMM_RDMA_MIN_ACK_TIMEOUT, XCOMM_RDMA_MAX_ACK_TIMEOUT);
}

#endif
