// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/workqueue.h>

#include "transport/port_table.h"
#include "transport/ud/ud.h"

static int xcomm_ud_init(void)
{
	int err;

	xcomm_ud_wq = alloc_workqueue("xcomm_ud", WQ_UNBOUND, 0);
	if (!xcomm_ud_wq)
		return -ENOMEM;
	err = xcomm_ud_ids_init();
	if (err)
		goto err_destroy_wq;
	err = xcomm_ud_conns_init();
	if (err)
		goto err_exit_ids;
	err = ib_register_client(&xcomm_ud_client);
	if (!err)
		return 0;

	xcomm_ud_conns_exit();
err_exit_ids:
	xcomm_ud_ids_exit();
err_destroy_wq:
	destroy_workqueue(xcomm_ud_wq);
	return err;
}

static void xcomm_ud_exit(void)
{
	ib_unregister_client(&xcomm_ud_client);
	destroy_workqueue(xcomm_ud_wq);
	xcomm_ud_conns_exit();
	xcomm_ud_ids_exit();
}

const struct xcomm_transport xcomm_ud_transport = {
	.name = "ud",
	.id = XCOMM_TRANSPORT_UD,
	.zcopy_threshold = SZ_32K,
	.rndv_threshold = SZ_32K,
	.uses_adapters = true,

	.init = xcomm_ud_init,
	.exit = xcomm_ud_exit,

	.listen = xcomm_ud_listen,
	.unlisten = xcomm_port_table_unlisten,
	.connect = xcomm_ud_connect,
	.accept = xcomm_ud_accept,
	.reject = xcomm_ud_reject,
	.close = xcomm_ud_close,

	.reserve = xcomm_ud_reserve,
	.commit = xcomm_ud_commit,
	.flush = xcomm_ud_flush,
	.get_progress = xcomm_ud_get_progress,
};
