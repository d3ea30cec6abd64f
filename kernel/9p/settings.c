// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include <linux/string.h>

#include "9p/settings.h"

#define SEPARATORS " ,\n"

static const char *const names[] = {
	[XCOMM_TRANSPORT_NONE] = "none", [XCOMM_TRANSPORT_LOCAL] = "local",
	[XCOMM_TRANSPORT_RDMA] = "rdma", [XCOMM_TRANSPORT_TCP] = "tcp",
	[XCOMM_TRANSPORT_UD] = "ud",
};

/* Guarded by kernel_param_lock(). */
static struct xcomm_ep_attr settings = {
	/* Keepalive is off: 9P cannot resume a session, so giving up loses cached writes. */
	/* After an unmount nothing is left to deliver. */
	.close_timeout_ms = XCOMM_DESTROY_GRACE_MS,
};

struct xcomm_ep_attr xcomm_9p_settings(void)
{
	struct xcomm_ep_attr attr;

	kernel_param_lock(THIS_MODULE);
	attr = settings;
	kernel_param_unlock(THIS_MODULE);

	attr.flags = attr.keepalive_ms ? 0 : XCOMM_EP_OUTLAST_OUTAGES;
	attr.keepalive_ms = attr.keepalive_ms ?: XCOMM_FOREVER;
	return attr;
}

const char *xcomm_9p_transport_name(u8 id)
{
	return id < ARRAY_SIZE(names) ? names[id] : "unknown";
}

static u8 param_find_transport(const char *name, size_t length)
{
	for (u8 id = XCOMM_TRANSPORT_LOCAL; id < ARRAY_SIZE(names); id++)
		if (strlen(names[id]) == length && !strncasecmp(name, names[id], length))
			return id;
	return XCOMM_TRANSPORT_NONE;
}

static int param_set_transports(const char *text, const struct kernel_param *param)
{
	u8 list[XCOMM_MAX_TRANSPORTS] = {};
	size_t nr = 0;

	if (sysfs_streq(text, "default")) {
		memset(settings.transports, 0, sizeof(settings.transports));
		return 0;
	}
	while (*(text += strspn(text, SEPARATORS))) {
		size_t length = strcspn(text, SEPARATORS);
		u8 id = param_find_transport(text, length);

		if (!id) {
			pr_err("there is no transport \"%.*s\"; choose from local, rdma, ud and tcp\n",
			       (int)length, text);
			return -EINVAL;
		}
		if (!memchr(list, id, nr))
			list[nr++] = id;
		text += length;
	}
	if (!nr) {
		pr_err("name at least one of the transports local, rdma, ud and tcp\n");
		return -EINVAL;
	}
	memcpy(settings.transports, list, sizeof(list));
	return 0;
}

static int param_get_transports(char *text, const struct kernel_param *param)
{
	int length = 0;

	for (const u8 *id = settings.transports; *id; id++)
		length += sprintf(text + length, "%s%c", names[*id], id[1] ? ',' : '\n');
	return length ?: sysfs_emit(text, "default\n");
}

static const struct kernel_param_ops transports_ops = {
	.set = param_set_transports,
	.get = param_get_transports,
};

module_param_cb(transports, &transports_ops, NULL, 0644);
MODULE_PARM_DESC(transports, "The transports that new mounts try, in order (default)");

module_param_named(keepalive_ms, settings.keepalive_ms, uint, 0644);
MODULE_PARM_DESC(keepalive_ms, "When new mounts give a silent server up; 0 for never (0)");
