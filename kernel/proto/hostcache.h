/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a user's connections have lately learnt about other hosts, on each transport.
 * It only guides how long to wait, so it may forget. Any engine may call.
 */
#ifndef XCOMM_PROTO_HOSTCACHE_H
#define XCOMM_PROTO_HOSTCACHE_H

#include <linux/in6.h>

#include "core/worker.h"

enum xcomm_host_event {
	XCOMM_HOST_ANSWERED, /* a knock */
	XCOMM_HOST_SILENT, /* left a knock unanswered for long */
	XCOMM_HOST_LOADED, /* a connection moved much data */
	XCOMM_HOST_LOGGED, /* a connection fell back to this transport, and the log says so */
	XCOMM_NR_HOST_EVENTS,
};

/* How long to wait for a host that has been silent. */
#define XCOMM_SHORT_WAIT_MS 250

/* A NULL @host stands for all. The time is in ms, as xcomm_now_ms() gives it. */
void xcomm_hostcache_set(const struct xcomm_worker *worker, u8 transport,
			 const struct in6_addr *host, enum xcomm_host_event event, s64 time);
/* Zero if that has not happened in the last ten minutes. */
s64 xcomm_hostcache_get(const struct xcomm_worker *worker, u8 transport,
			const struct in6_addr *host, enum xcomm_host_event event);

void xcomm_hostcache_answered(const struct xcomm_worker *worker, u8 transport,
			      const struct in6_addr *host);
/* Whether the host has been silent, or all that were tried have. */
bool xcomm_hostcache_is_silent(const struct xcomm_worker *worker, u8 transport,
			       const struct in6_addr *host);

static inline s64 xcomm_now_ms(void)
{
	return ktime_to_ms(ktime_get());
}

#endif
