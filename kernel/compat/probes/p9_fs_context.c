// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/fs_context.h>
#include <linux/seq_file.h>
#include <net/9p/9p.h>
#include <net/9p/client.h>

int probe(const struct v9fs_context *ctx)
{
	return ctx->fd_opts.port;
}
