// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/workqueue.h>

#include "transport/rdma/rdma.h"

static int xcomm_rdma_init(void)
{
	int err = -ENOMEM;

	/* Not WQ_MEM_RECLAIM: rdma_destroy_id() waits for queues that are not. */
	xcomm_rdma_wq = alloc_workqueue("xcomm_rdma", WQ_UNBOUND, 0);
	if (!xcomm_rdma_wq)
		return -ENOMEM;

	xcomm_rdma_orphan_wq = alloc_workqueue("xcomm_rdma_orphan", WQ_UNBOUND, 0);
	if (!xcomm_rdma_orphan_wq)
		goto err_destroy_wq;

	err = xcomm_rdma_buffers_init();
	if (err)
		goto err_destroy_orphan_wq;

	err = xcomm_rdma_devices_init();
	if (err)
		goto err_exit_buffers;
	return 0;

err_exit_buffers:
	xcomm_rdma_buffers_exit();
err_destroy_orphan_wq:
	destroy_workqueue(xcomm_rdma_orphan_wq);
err_destroy_wq:
	destroy_workqueue(xcomm_rdma_wq);
	return err;
}

/* Each id that is left has a work item to destroy it, which waits for its handler. */
static void xcomm_rdma_exit(void)
{
	xcomm_rdma_devices_exit();
	destroy_workqueue(xcomm_rdma_orphan_wq);
	/* Until a rejected connection request's id has gone, its handler may queue more. */
	flush_workqueue(xcomm_rdma_wq);
	destroy_workqueue(xcomm_rdma_wq);
	xcomm_rdma_buffers_exit();
}

const struct xcomm_transport xcomm_rdma_transport = {
	.name = "rdma",
	.id = XCOMM_TRANSPORT_RDMA,
	.zcopy_threshold = SZ_32K,
	.rndv_threshold = SZ_32K,
	.read_limit = SZ_256K,
	.bulk = XCOMM_BULK_READS,
	.uses_adapters = true,
	.progress_is_costly = true,
	.reads_delay_pings = true,

	.init = xcomm_rdma_init,
	.exit = xcomm_rdma_exit,

	.listen = xcomm_rdma_listen,
	.unlisten = xcomm_rdma_unlisten,
	.connect = xcomm_rdma_connect,
	.accept = xcomm_rdma_accept,
	.reject = xcomm_rdma_reject,
	.close = xcomm_rdma_close,

	.reserve = xcomm_rdma_reserve,
	.commit = xcomm_rdma_commit,
	.commit_pages = xcomm_rdma_commit_pages,
	.flush = xcomm_rdma_flush,
	.get_progress = xcomm_rdma_get_progress,

	.expose = xcomm_rdma_expose,
	.grant = xcomm_rdma_grant,
	.revoke = xcomm_rdma_revoke,
	.invalidate_remote = xcomm_rdma_invalidate_remote,
	.write = xcomm_rdma_write,
	.read = xcomm_rdma_read,

	.count_ports = xcomm_rdma_count_ports,
	.route = xcomm_rdma_route,
	.visit_device = xcomm_rdma_visit_device,
	.describe_link = xcomm_rdma_describe_link,
};
