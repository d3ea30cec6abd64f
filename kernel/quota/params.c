// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each setting as a parameter of the module, so that modprobe can set it before any use. */
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "quota/settings.h"

static int param_parse_bytes(const char *text, u64 *bytes)
{
	char *rest;

	*bytes = memparse(text, &rest);
	return rest != text && (sysfs_streq(rest, "") || sysfs_streq(rest, "iB")) ? 0 : -EINVAL;
}

static int param_parse_time(const char *text, u64 *ms)
{
	char unit[4] = "";

	if (sscanf(text, "%10llu%3s", ms, unit) < 1 ||
	    (*unit && strcmp(unit, "ms") && strcmp(unit, "s")))
		return -EINVAL;
	*ms *= *unit == 's' ? MSEC_PER_SEC : 1;
	return 0;
}

static int param_parse(const struct xcomm_setting *setting, const char *text, u64 *value)
{
	bool is_on;

	if (setting->unit == XCOMM_UNIT_BYTES)
		return param_parse_bytes(text, value);
	if (setting->unit == XCOMM_UNIT_MS)
		return param_parse_time(text, value);
	if (setting->most > 1 || kstrtobool(text, &is_on))
		return kstrtou64(text, 10, value);
	*value = is_on;
	return 0;
}

static int param_set_setting(const char *text, const struct kernel_param *param)
{
	struct xcomm_setting *setting = param->arg;
	u64 value;
	int err = param_parse(setting, text, &value);

	if (err)
		return err;
	if (!xcomm_setting_allows(setting, value))
		return -ERANGE;
	setting->chosen = value;
	return 0;
}

static const struct kernel_param_ops param_ops_setting = { .set = param_set_setting };

/* They are not in sysfs, since netlink shows and changes them. */
#define SETTING_PARAM(name, id) \
	module_param_cb(name, &param_ops_setting, &xcomm_settings[XCOMM_SET_##id], 0)

SETTING_PARAM(max_workers, MAX_WORKERS);
SETTING_PARAM(max_regions, MAX_REGIONS);
SETTING_PARAM(max_listeners, MAX_LISTENERS);
SETTING_PARAM(max_endpoints, MAX_ENDPOINTS);
SETTING_PARAM(max_handshakes, MAX_HANDSHAKES);
SETTING_PARAM(max_requests, MAX_REQUESTS);
SETTING_PARAM(peer_memory, PEER_MEMORY);
SETTING_PARAM(user_contexts, USER_CONTEXTS);
SETTING_PARAM(user_workers, USER_WORKERS);
SETTING_PARAM(user_listeners, USER_LISTENERS);
SETTING_PARAM(user_endpoints, USER_ENDPOINTS);
SETTING_PARAM(user_iwarp_requests, USER_IWARP_REQUESTS);
SETTING_PARAM(user_queue_pairs, USER_QUEUE_PAIRS);
SETTING_PARAM(user_mrs, USER_MRS);
SETTING_PARAM(user_regions, USER_REGIONS);
SETTING_PARAM(user_memory, USER_MEMORY);
SETTING_PARAM(am_arena_size, AM_ARENA_SIZE);
SETTING_PARAM(connect_timeout_ms, CONNECT_TIMEOUT);
SETTING_PARAM(attempt_timeout_ms, ATTEMPT_TIMEOUT);
SETTING_PARAM(keepalive_ms, KEEPALIVE);
SETTING_PARAM(close_timeout_ms, CLOSE_TIMEOUT);
SETTING_PARAM(traffic_class, TRAFFIC_CLASS);
SETTING_PARAM(software_rdma, SOFTWARE_RDMA);
SETTING_PARAM(require_permits, REQUIRE_PERMITS);
SETTING_PARAM(rc_first_endpoints, RC_FIRST_ENDPOINTS);
SETTING_PARAM(rc_endpoints, RC_ENDPOINTS);
SETTING_PARAM(rc_idle_ms, RC_IDLE);
