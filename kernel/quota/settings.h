/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The quotas and defaults that an administrator can change, for the whole machine. */
#ifndef XCOMM_QUOTA_SETTINGS_H
#define XCOMM_QUOTA_SETTINGS_H

#include <linux/atomic.h>
#include <linux/errno.h>
#include <linux/types.h>

#include <xcomm/netlink.h>

enum xcomm_setting_id {
	XCOMM_SET_MAX_WORKERS,
	XCOMM_SET_MAX_REGIONS,
	XCOMM_SET_MAX_LISTENERS,
	XCOMM_SET_MAX_ENDPOINTS,
	XCOMM_SET_MAX_HANDSHAKES,
	XCOMM_SET_MAX_REQUESTS,
	XCOMM_SET_PEER_MEMORY,
	XCOMM_SET_USER_CONTEXTS,
	XCOMM_SET_USER_WORKERS,
	XCOMM_SET_USER_LISTENERS,
	XCOMM_SET_USER_ENDPOINTS,
	XCOMM_SET_USER_IWARP_REQUESTS,
	XCOMM_SET_USER_QUEUE_PAIRS,
	XCOMM_SET_USER_MRS,
	XCOMM_SET_USER_REGIONS,
	XCOMM_SET_USER_MEMORY,
	XCOMM_SET_AM_ARENA_SIZE,
	XCOMM_SET_CONNECT_TIMEOUT,
	XCOMM_SET_ATTEMPT_TIMEOUT,
	XCOMM_SET_KEEPALIVE,
	XCOMM_SET_CLOSE_TIMEOUT,
	XCOMM_SET_TRAFFIC_CLASS,
	XCOMM_SET_SOFTWARE_RDMA,
	XCOMM_SET_REQUIRE_PERMITS,
	XCOMM_SET_RC_FIRST_ENDPOINTS,
	XCOMM_SET_RC_ENDPOINTS,
	XCOMM_SET_RC_IDLE,
	XCOMM_NR_SETTINGS
};

struct xcomm_setting {
	/* Fixed. */
	const char *name;
	enum xcomm_genl_unit unit;
	unsigned long initial;
	unsigned long least;
	unsigned long most;

	unsigned long chosen; /* zero until it is set; read and written without a lock */
	atomic_long_t refusals;
};

extern struct xcomm_setting xcomm_settings[XCOMM_NR_SETTINGS];

void xcomm_settings_init(void);

static inline unsigned long xcomm_setting(enum xcomm_setting_id id)
{
	return READ_ONCE(xcomm_settings[id].chosen) ?: xcomm_settings[id].initial;
}

/* Counts a refusal, and returns the quota's status. */
int xcomm_over_quota(enum xcomm_setting_id id);

static inline bool xcomm_setting_allows(const struct xcomm_setting *setting, u64 value)
{
	return value >= setting->least && value <= setting->most;
}

#endif
