// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tcp transport; see Documentation/transport-tcp.rst. */
#include "transport/tcp/conn.h"
#include "transport/tcp/port.h"

/* The network stack may still be on its way out of a write's callback. */
static void xcomm_tcp_exit(void)
{
	synchronize_rcu();
}

const struct xcomm_transport xcomm_tcp_transport = {
	.name = "tcp",
	.id = XCOMM_TRANSPORT_TCP,
	.zcopy_threshold = SIZE_MAX,
	.rndv_threshold = SZ_64K,

	.exit = xcomm_tcp_exit,
	.listen = xcomm_tcp_listen,
	.unlisten = xcomm_tcp_unlisten,
	.connect = xcomm_tcp_connect,
	.accept = xcomm_tcp_accept,
	.reject = xcomm_tcp_reject,
	.prepare_encryption = xcomm_tcp_prepare_encryption,
	.encrypt = xcomm_tcp_encrypt,
	.close = xcomm_tcp_close,

	.reserve = xcomm_tcp_reserve,
	.commit = xcomm_tcp_commit,
	.flush = xcomm_tcp_flush,
	.get_progress = xcomm_tcp_get_progress,

	.expose = xcomm_tcp_expose,
	.revoke = xcomm_tcp_revoke,
	.write = xcomm_tcp_write,
};
