// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/sizes.h>

#include "quota/settings.h"

#define DAY_MS (24 * 60 * 60 * 1000)
#define MOST_MEMORY (BITS_PER_LONG == 64 ? (unsigned long)SZ_64T : SZ_2G)

struct xcomm_setting xcomm_settings[XCOMM_NR_SETTINGS] = {
	[XCOMM_SET_MAX_WORKERS] = { "max_workers", XCOMM_UNIT_COUNT, SZ_1K, 1, SZ_64K },
	[XCOMM_SET_MAX_REGIONS] = { "max_regions", XCOMM_UNIT_COUNT, SZ_1M, 1, SZ_16M - 1 },
	[XCOMM_SET_MAX_LISTENERS] = { "max_listeners", XCOMM_UNIT_COUNT, SZ_1K, 1, SZ_64K },
	[XCOMM_SET_MAX_ENDPOINTS] = { "max_endpoints", XCOMM_UNIT_COUNT, SZ_256K, 1, SZ_1M },
	[XCOMM_SET_MAX_HANDSHAKES] = { "max_handshakes", XCOMM_UNIT_COUNT, SZ_1K, 1, SZ_64K },
	[XCOMM_SET_MAX_REQUESTS] = { "max_requests", XCOMM_UNIT_COUNT, SZ_256K, 1, SZ_16M },
	[XCOMM_SET_PEER_MEMORY] = { "peer_memory", XCOMM_UNIT_BYTES, SZ_512M, SZ_64K, MOST_MEMORY },
	[XCOMM_SET_USER_CONTEXTS] = { "user_contexts", XCOMM_UNIT_COUNT, SZ_4K, 1, SZ_1M },
	[XCOMM_SET_USER_WORKERS] = { "user_workers", XCOMM_UNIT_COUNT, SZ_8K, 1, SZ_1M },
	[XCOMM_SET_USER_LISTENERS] = { "user_listeners", XCOMM_UNIT_COUNT, SZ_16K, 1, SZ_1M },
	[XCOMM_SET_USER_ENDPOINTS] = { "user_endpoints", XCOMM_UNIT_COUNT, SZ_32M, 1, SZ_1G },
	[XCOMM_SET_USER_IWARP_REQUESTS] = { "user_iwarp_requests", XCOMM_UNIT_COUNT, SZ_4K, 1,
					    SZ_1M },
	[XCOMM_SET_USER_QUEUE_PAIRS] = { "user_queue_pairs", XCOMM_UNIT_COUNT, SZ_1M, 1, SZ_64M },
	[XCOMM_SET_USER_MRS] = { "user_mrs", XCOMM_UNIT_COUNT, SZ_4M, 1, SZ_1G },
	[XCOMM_SET_USER_REGIONS] = { "user_regions", XCOMM_UNIT_COUNT, SZ_4M, 1, SZ_1G },
	[XCOMM_SET_USER_MEMORY] = { "user_memory", XCOMM_UNIT_BYTES, 0, SZ_1M, MOST_MEMORY },
	[XCOMM_SET_AM_ARENA_SIZE] = { "am_arena_size", XCOMM_UNIT_BYTES, SZ_8M, SZ_1M, SZ_256M },
	[XCOMM_SET_CONNECT_TIMEOUT] = { "connect_timeout_ms", XCOMM_UNIT_MS, 20000, 1, DAY_MS },
	[XCOMM_SET_ATTEMPT_TIMEOUT] = { "attempt_timeout_ms", XCOMM_UNIT_MS, 10000, 1, DAY_MS },
	[XCOMM_SET_KEEPALIVE] = { "keepalive_ms", XCOMM_UNIT_MS, 30000, 100, DAY_MS },
	[XCOMM_SET_CLOSE_TIMEOUT] = { "close_timeout_ms", XCOMM_UNIT_MS, 30000, 1, DAY_MS },
	[XCOMM_SET_TRAFFIC_CLASS] = { "traffic_class", XCOMM_UNIT_COUNT, 0, 0, U8_MAX },
	[XCOMM_SET_SOFTWARE_RDMA] = { "software_rdma", XCOMM_UNIT_COUNT, 0, 0, 1 },
	[XCOMM_SET_REQUIRE_PERMITS] = { "require_permits", XCOMM_UNIT_COUNT, 0, 0, 1 },
	[XCOMM_SET_RC_FIRST_ENDPOINTS] = { "rc_first_endpoints", XCOMM_UNIT_COUNT, 16, 1, SZ_1M },
	[XCOMM_SET_RC_ENDPOINTS] = { "rc_endpoints", XCOMM_UNIT_COUNT, 64, 1, SZ_1M },
	[XCOMM_SET_RC_IDLE] = { "rc_idle_ms", XCOMM_UNIT_MS, 2000, 1, DAY_MS },
};

void xcomm_settings_init(void)
{
	unsigned long pages = min(totalram_pages() / 4, MOST_MEMORY >> PAGE_SHIFT);

	xcomm_settings[XCOMM_SET_USER_MEMORY].initial = pages << PAGE_SHIFT;
}

int xcomm_over_quota(enum xcomm_setting_id id)
{
	atomic_long_inc(&xcomm_settings[id].refusals);
	switch (id) {
	case XCOMM_SET_PEER_MEMORY:
		return -ENOBUFS;
	case XCOMM_SET_USER_CONTEXTS ... XCOMM_SET_USER_REGIONS:
		return -ETOOMANYREFS;
	case XCOMM_SET_USER_MEMORY:
		return -EDQUOT;
	default:
		return -ENOSPC;
	}
}
