// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The local transport; see Documentation/transport-local.rst. */
#include "transport/local/conn.h"
#include "transport/local/port.h"
#include "transport/port_table.h"

const struct xcomm_transport xcomm_local_transport = {
	.name = "local",
	.id = XCOMM_TRANSPORT_LOCAL,
	.within_host = true,
	.zcopy_threshold = SIZE_MAX,
	.rndv_threshold = SZ_32K,
	.read_limit = SZ_512K,
	.bulk = XCOMM_BULK_BOTH,

	.listen = xcomm_local_listen,
	.unlisten = xcomm_port_table_unlisten,
	.connect = xcomm_local_connect,
	.accept = xcomm_local_accept,
	.reject = xcomm_local_reject,
	.close = xcomm_local_close,

	.reserve = xcomm_local_reserve,
	.commit = xcomm_local_commit,
	.flush = xcomm_local_flush,

	.expose = xcomm_local_expose,
	.revoke = xcomm_local_revoke,
	.write = xcomm_local_write,
	.read = xcomm_local_read,
};
