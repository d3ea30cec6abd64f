// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>

#include "admin/netlink.h"
#include "api/api.h"
#include "dev/dev.h"
#include "mem/dmabuf.h"
#include "quota/settings.h"
#include "transport/transport.h"

/* Set up in this order, and taken down in reverse. */
static const struct part {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ xcomm_dmabufs_init, xcomm_dmabufs_exit },
	{ xcomm_transports_init, xcomm_transports_exit },
	{ xcomm_eps_init, xcomm_eps_exit },
	{ xcomm_engines_init, xcomm_engines_exit },
	{ xcomm_contexts_init, xcomm_contexts_exit },
	{ xcomm_netlink_init, xcomm_netlink_exit },
	{ xcomm_dev_init, xcomm_dev_exit },
};

static void xcomm_exit_parts(size_t nr)
{
	while (nr--)
		parts[nr].exit();
}

static int __init xcomm_init(void)
{
	size_t i;

	xcomm_settings_init();
	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init();

		if (err) {
			xcomm_exit_parts(i);
			return err;
		}
	}
	return 0;
}
module_init(xcomm_init);

static void __exit xcomm_exit(void)
{
	xcomm_exit_parts(ARRAY_SIZE(parts));
}
module_exit(xcomm_exit);

MODULE_DESCRIPTION("Messages, streams and remote memory over RDMA, TCP and within a host");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(XCOMM_VERSION);
