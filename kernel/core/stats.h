/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's counters; per CPU, so that workers share no cache line. */
#ifndef XCOMM_CORE_STATS_H
#define XCOMM_CORE_STATS_H

#include <linux/percpu.h>

#include "transport/transport.h"

enum xcomm_counter {
	XCOMM_BYTES_SENT,
	XCOMM_BYTES_SENT_ZERO_COPY,
	XCOMM_BYTES_RECEIVED,
	XCOMM_MESSAGES_SENT,
	XCOMM_MESSAGES_RECEIVED,
	XCOMM_CONNECTIONS,
	XCOMM_AM_DROPPED,
	XCOMM_BYTES_ONE_SIDED,
	XCOMM_ACCESSES_SERVED,
	XCOMM_BYTES_SENT_COPIED,
	XCOMM_BYTES_BUFFERED,
	XCOMM_ERRORS,
	XCOMM_FAILED_ATTEMPTS,
	XCOMM_FALLBACKS,
	XCOMM_AUTH_FAILURES,
	XCOMM_MOVES,
	XCOMM_NR_COUNTERS
};

enum xcomm_gauge {
	XCOMM_CONTEXTS,
	XCOMM_WORKERS,
	XCOMM_ENDPOINTS,
	XCOMM_PINNED_BYTES,
	XCOMM_UNEXPECTED_BYTES,
	XCOMM_REGIONS,
	XCOMM_NR_GAUGES
};

struct xcomm_stats {
	u64 counters[XCOMM_NR_TRANSPORTS][XCOMM_NR_COUNTERS];
	s64 gauges[XCOMM_NR_GAUGES];
};

DECLARE_PER_CPU(struct xcomm_stats, xcomm_stats);

static inline void xcomm_count_on(u8 transport, enum xcomm_counter counter, u64 n)
{
	this_cpu_add(xcomm_stats.counters[transport][counter], n);
}

static inline void xcomm_gauge_add(enum xcomm_gauge gauge, s64 n)
{
	this_cpu_add(xcomm_stats.gauges[gauge], n);
}

u64 xcomm_counter_read(u8 transport, enum xcomm_counter counter);
u64 xcomm_gauge_read(enum xcomm_gauge gauge);

#endif
