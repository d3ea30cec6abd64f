// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/string.h>

#include "core/attr.h"
#include "quota/settings.h"
#include "transport/transport.h"

#define ENCRYPT_FLAGS (XCOMM_EP_ENCRYPT | XCOMM_EP_ENCRYPT_TCP)
#define EP_FLAGS (XCOMM_EP_OUTLAST_OUTAGES | ENCRYPT_FLAGS | XCOMM_EP_SHARED | XCOMM_EP_ORDERED_AM)

/* As in UCX. Each lane takes a queue pair for each peer. */
#define DEFAULT_LANES 2

static_assert(!(XCOMM_CONTEXT_ENCRYPT ^ XCOMM_EP_ENCRYPT));
static_assert(!(XCOMM_CONTEXT_ENCRYPT_TCP ^ XCOMM_EP_ENCRYPT_TCP));

/* What follows from naming these transports. */
static u32 attr_named_flags(const u8 *named)
{
	bool has_rdma = memchr(named, XCOMM_TRANSPORT_RDMA, XCOMM_MAX_TRANSPORTS);
	bool has_ud = memchr(named, XCOMM_TRANSPORT_UD, XCOMM_MAX_TRANSPORTS);

	return (has_rdma || has_ud ? XCOMM_EP_SOFTWARE_RDMA : 0) |
	       (has_rdma && has_ud ? XCOMM_EP_RC_ON_DEMAND : 0);
}

static int attr_resolve_transports(u8 *list, const u8 *fallback)
{
	unsigned long seen = 0;
	unsigned int i;

	for (i = 0; i < XCOMM_MAX_TRANSPORTS && list[i]; i++) {
		if (!xcomm_transport_get(list[i]))
			return -EPROTONOSUPPORT;
		if (__test_and_set_bit(list[i], &seen))
			return -EINVAL;
	}
	if (memchr_inv(list + i, 0, XCOMM_MAX_TRANSPORTS - i))
		return -EINVAL;
	if (!i)
		memcpy(list, fallback, XCOMM_MAX_TRANSPORTS);
	return 0;
}

int xcomm_context_attr_resolve(struct xcomm_context_attr *to, const struct xcomm_context_attr *from)
{
	static const u8 all[XCOMM_MAX_TRANSPORTS] = {
		XCOMM_TRANSPORT_LOCAL,
		XCOMM_TRANSPORT_RDMA,
		XCOMM_TRANSPORT_TCP,
	};

	*to = from ? *from : (struct xcomm_context_attr){};
	if (to->flags & ~ENCRYPT_FLAGS)
		return -EOPNOTSUPP;
	if (!memchr(to->devices, 0, sizeof(to->devices)))
		return -EINVAL;
	to->flags |= to->transports[0] ? attr_named_flags(to->transports) : XCOMM_EP_RC_ON_DEMAND;
	return attr_resolve_transports(to->transports, all);
}

/* A consumer may ask for less than the administrator's quota. Zero for more. */
static u64 attr_within_quota(u64 asked, enum xcomm_setting_id id)
{
	unsigned long quota = xcomm_setting(id);

	return asked <= quota ? asked ?: quota : 0;
}

int xcomm_worker_attr_resolve(struct xcomm_worker_attr *to, const struct xcomm_worker_attr *from)
{
	*to = from ? *from : (struct xcomm_worker_attr){};
	if (to->flags & ~(XCOMM_WORKER_THREADS | XCOMM_WORKER_DIRECT))
		return -EOPNOTSUPP;
	to->am_arena_size = to->am_arena_size ?: xcomm_setting(XCOMM_SET_AM_ARENA_SIZE);
	if (!xcomm_setting_allows(&xcomm_settings[XCOMM_SET_AM_ARENA_SIZE], to->am_arena_size))
		return -EINVAL;

	to->am_arena_size = PAGE_ALIGN(to->am_arena_size);
	to->max_requests = attr_within_quota(to->max_requests, XCOMM_SET_MAX_REQUESTS);
	to->max_endpoints = attr_within_quota(to->max_endpoints, XCOMM_SET_MAX_ENDPOINTS);
	to->max_handshakes = attr_within_quota(to->max_handshakes, XCOMM_SET_MAX_HANDSHAKES);
	to->peer_memory = attr_within_quota(to->peer_memory, XCOMM_SET_PEER_MEMORY);
	if (!to->max_requests || !to->max_endpoints || !to->max_handshakes || !to->peer_memory)
		return -EINVAL;
	return 0;
}

int xcomm_ep_attr_resolve(struct xcomm_ep_attr *to, const struct xcomm_ep_attr *from,
			  const struct xcomm_context_attr *ctx)
{
	*to = from ? *from : (struct xcomm_ep_attr){};
	if (to->flags & ~EP_FLAGS || to->scheme > XCOMM_SCHEME_PUT)
		return -EOPNOTSUPP;
	if (to->max_lanes > XCOMM_MAX_LANES ||
	    memchr_inv(to->__reserved, 0, sizeof(to->__reserved)))
		return -EINVAL;

	to->connect_timeout_ms = to->connect_timeout_ms ?: xcomm_setting(XCOMM_SET_CONNECT_TIMEOUT);
	to->attempt_timeout_ms = to->attempt_timeout_ms ?: xcomm_setting(XCOMM_SET_ATTEMPT_TIMEOUT);
	to->keepalive_ms = to->keepalive_ms ?: xcomm_setting(XCOMM_SET_KEEPALIVE);
	to->close_timeout_ms = to->close_timeout_ms ?: xcomm_setting(XCOMM_SET_CLOSE_TIMEOUT);
	to->traffic_class = to->traffic_class ?: xcomm_setting(XCOMM_SET_TRAFFIC_CLASS);
	to->flags |= to->max_lanes ? 0 : XCOMM_EP_EQUAL_LANES;
	to->max_lanes = to->max_lanes ?: DEFAULT_LANES;
	to->flags |= to->transports[0] ? ctx->flags & ~XCOMM_EP_RC_ON_DEMAND : ctx->flags;
	to->flags |= attr_named_flags(to->transports);
	if (xcomm_setting(XCOMM_SET_SOFTWARE_RDMA))
		to->flags |= XCOMM_EP_SOFTWARE_RDMA;
	return attr_resolve_transports(to->transports, ctx->transports);
}

u64 xcomm_threshold(u64 setting, size_t transport_default)
{
	if (setting == XCOMM_ALWAYS)
		return 0;
	return setting ?: transport_default;
}
