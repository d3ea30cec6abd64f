// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "9p/conn.h"
#include "compat/export.h"

struct workqueue_struct *xcomm_9p_wq;

/* Whoever asks for it has a server that judges clients by their port. */
int xcomm_9p_refuse_privport(void)
{
	pr_err("the option privport is not supported: xcomm binds no reserved source port\n");
	return -EINVAL;
}

static int mount_show_options(struct seq_file *file, struct p9_client *client)
{
	const struct xcomm_9p_conn *conn = client->trans;

	if (conn->port != P9_FD_PORT)
		seq_printf(file, ",port=%u", conn->port);
	return 0;
}

static struct p9_trans_module transport = {
	.name = "xcomm",
	/* Each message's buffer is from kmalloc(). */
	.maxsize = SZ_1M,
	.owner = THIS_MODULE,
	.create = xcomm_9p_create,
	.close = xcomm_9p_close,
	.request = xcomm_9p_request,
	.zc_request = xcomm_9p_bulk_request,
	.cancel = xcomm_9p_cancel,
	.cancelled = xcomm_9p_cancelled,
	.show_options = mount_show_options,
};

static int __init xcomm_9p_init(void)
{
	xcomm_9p_wq = alloc_workqueue("xcomm_9p", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!xcomm_9p_wq)
		return -ENOMEM;

	v9fs_register_trans(&transport);
	return 0;
}
module_init(xcomm_9p_init);

static void __exit xcomm_9p_exit(void)
{
	v9fs_unregister_trans(&transport);
	destroy_workqueue(xcomm_9p_wq);
}
module_exit(xcomm_9p_exit);

MODULE_ALIAS_9P("xcomm");
MODULE_DESCRIPTION("9P transport over xcomm");
MODULE_IMPORT_NS(XCOMM_NAMESPACE);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(XCOMM_VERSION);
