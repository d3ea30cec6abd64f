// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cred.h>
#include <linux/netlink.h>
#include <linux/pid_namespace.h>
#include <linux/user_namespace.h>
#include <net/sock.h>

#include "admin/reader.h"
#include "core/context.h"

void xcomm_reader_init(struct xcomm_reader *reader, const struct sk_buff *request)
{
	reader->net = sock_net(request->sk);
	reader->user_ns = get_user_ns(current_user_ns());
	reader->pid_ns = get_pid_ns(task_active_pid_ns(current));
	reader->uid = current_uid();
	reader->is_admin = netlink_net_capable(request, CAP_NET_ADMIN);
}

void xcomm_reader_destroy(struct xcomm_reader *reader)
{
	put_pid_ns(reader->pid_ns);
	put_user_ns(reader->user_ns);
}

bool xcomm_reader_sees(const struct xcomm_reader *reader, const struct xcomm_context *ctx)
{
	return net_eq(ctx->domain.net, reader->net) &&
	       (reader->is_admin || uid_eq(ctx->creator.uid, reader->uid));
}

struct xcomm_context *xcomm_reader_next_context(const struct xcomm_reader *reader,
						unsigned long *number)
{
	struct kref *ref;

	for (; (ref = xcomm_registry_next(&xcomm_context_registry, number)); ++*number) {
		struct xcomm_context *ctx = container_of(ref, struct xcomm_context, ref);

		if (xcomm_reader_sees(reader, ctx))
			return ctx;
		xcomm_context_put(ctx);
		cond_resched();
	}
	return NULL;
}

struct xcomm_worker *xcomm_reader_next_worker(const struct xcomm_reader *reader,
					      unsigned long *number)
{
	struct kref *ref;

	for (; (ref = xcomm_registry_next(&xcomm_worker_registry, number)); ++*number) {
		struct xcomm_worker *worker = container_of(ref, struct xcomm_worker, ref);

		if (xcomm_reader_sees(reader, worker->ctx))
			return worker;
		xcomm_worker_put(worker);
		cond_resched();
	}
	return NULL;
}
