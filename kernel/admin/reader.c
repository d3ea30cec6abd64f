// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cred.h>
#include <linux/netlink.h>
#include <linux/pid_namespace.h>
#include <linux/user_namespace.h>
#include <net/sock.h>

#include "admin/reader.h"
#include "core/context.h"

void xcomm_viewer_init(struct xcomm_viewer *viewer, const struct sk_buff *request)
{
	viewer->net = sock_net(request->sk);
	viewer->user_ns = get_user_ns(current_user_ns());
	viewer->pid_ns = get_pid_ns(task_active_pid_ns(current));
	viewer->uid = current_uid();
	viewer->is_admin = netlink_net_capable(request, CAP_NET_ADMIN);
}

void xcomm_viewer_destroy(struct xcomm_viewer *viewer)
{
	put_pid_ns(viewer->pid_ns);
	put_user_ns(viewer->user_ns);
}

bool xcomm_viewer_sees(const struct xcomm_viewer *viewer, const struct xcomm_context *ctx)
{
	return net_eq(ctx->domain.net, viewer->net) &&
	       (viewer->is_admin || uid_eq(ctx->creator.uid, viewer->uid));
}

struct xcomm_context *xcomm_viewer_next_context(const struct xcomm_viewer *viewer,
						unsigned long *number)
{
	struct kref *ref;

	for (; (ref = xcomm_roll_next(&xcomm_context_roll, number)); ++*number) {
		struct xcomm_context *ctx = container_of(ref, struct xcomm_context, ref);

		if (xcomm_viewer_sees(viewer, ctx))
			return ctx;
		xcomm_context_put(ctx);
		cond_resched();
	}
	return NULL;
}

struct xcomm_worker *xcomm_viewer_next_worker(const struct xcomm_viewer *viewer,
					      unsigned long *number)
{
	struct kref *ref;

	for (; (ref = xcomm_roll_next(&xcomm_worker_roll, number)); ++*number) {
		struct xcomm_worker *worker = container_of(ref, struct xcomm_worker, ref);

		if (xcomm_viewer_sees(viewer, worker->ctx))
			return worker;
		xcomm_worker_put(worker);
		cond_resched();
	}
	return NULL;
}
