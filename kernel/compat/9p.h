/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_9P_H
#define XCOMM_COMPAT_9P_H

#include <linux/fs_context.h>
#include <linux/nsproxy.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <net/9p/9p.h>
#include <net/9p/client.h>
#include <net/9p/transport.h>

#include "compat/config.h"

/*
 * The transport defines this, and its create method is xcomm_9p_create(). The host
 * may be NULL, and a bad port is zero.
 */
int xcomm_9p_open(struct p9_client *client, struct net *net, const char *host, u16 port);

/* The transport defines this too. It returns the mount's error. */
int xcomm_9p_refuse_privport(void);

#ifdef XCOMM_HAVE_P9_FS_CONTEXT
static inline int xcomm_9p_create(struct p9_client *client, struct fs_context *fc)
{
	const struct v9fs_context *ctx = fc->fs_private;

	if (ctx->fd_opts.privport)
		return xcomm_9p_refuse_privport();
	return xcomm_9p_open(client, fc->net_ns, fc->source, ctx->fd_opts.port);
}
#else
#define P9_FD_PORT 564

static inline int xcomm_9p_create(struct p9_client *client, const char *host, char *options)
{
	char *copy = kstrdup(options ?: "", GFP_KERNEL);
	char *rest = copy, *option;
	u16 port = P9_FD_PORT;
	bool privport = false;

	if (!copy)
		return -ENOMEM;

	while ((option = strsep(&rest, ","))) {
		size_t prefix = str_has_prefix(option, "port=");

		if (prefix && kstrtou16(option + prefix, 0, &port))
			port = 0;
		if (!strcmp(option, "privport") || str_has_prefix(option, "privport="))
			privport = true;
	}
	kfree(copy);
	if (privport)
		return xcomm_9p_refuse_privport();
	return xcomm_9p_open(client, current->nsproxy->net_ns, host, port);
}
#endif

#endif
