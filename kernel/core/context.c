// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/net_namespace.h>

#include "core/context.h"
#include "core/stats.h"
#include "mem/pin_cache.h"
#include "quota/cgroup.h"
#include "quota/settings.h"

DEFINE_XARRAY_ALLOC(xcomm_context_registry);
DEFINE_XARRAY_ALLOC(xcomm_worker_registry);

struct kref *xcomm_registry_next(struct xarray *registry, unsigned long *number)
{
	struct kref *ref;

	xa_lock(registry);
	xa_for_each_start(registry, *number, ref, *number)
		if (kref_get_unless_zero(ref))
			break;
	xa_unlock(registry);
	return ref;
}

struct workqueue_struct *xcomm_cleanup_wq;
static atomic_t nr_contexts;

static void context_free_memory(struct xcomm_context *ctx)
{
	xcomm_cgroup_put(ctx->domain.cgroup);
	xcomm_mm_ctx_destroy(&ctx->mm_ctx);
	xcomm_user_remove(ctx->user, XCOMM_USER_CONTEXTS);
	xcomm_user_put(ctx->user);
	put_pid(ctx->creator.pid);
	put_net(ctx->domain.net);
	mutex_destroy(&ctx->pending_lock);
	xa_destroy(&ctx->regions);
	kfree(ctx);
}

static void context_free(struct work_struct *work)
{
	struct xcomm_context *ctx = container_of(work, struct xcomm_context, free_work);

	xa_erase(&xcomm_context_registry, ctx->registry_number);
	context_free_memory(ctx);

	xcomm_gauge_add(XCOMM_CONTEXTS, -1);
	if (atomic_dec_and_test(&nr_contexts))
		wake_up_var(&nr_contexts);
}

static int context_bind_to_process(struct xcomm_context *ctx)
{
	struct xcomm_user *user = xcomm_user_get_current();
	int err = user ? xcomm_user_add(user, XCOMM_USER_CONTEXTS) : -ENOMEM;
	struct xcomm_cgroup *cgroup;

	if (err) {
		xcomm_user_put(user);
		return err;
	}
	ctx->user = user;
	ctx->creator.uid = current_uid();
	ctx->creator.pid = get_task_pid(current, PIDTYPE_TGID);
	get_task_comm(ctx->creator.command, current->group_leader);
	err = xcomm_mm_ctx_init_user(&ctx->mm_ctx, user->helpers);
	if (err)
		return err;
	cgroup = xcomm_cgroup_get(ctx->mm_ctx.memcg);
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	ctx->domain.user = user;
	ctx->domain.memcg = ctx->mm_ctx.memcg;
	ctx->domain.cgroup = cgroup;
	return 0;
}

struct xcomm_context *xcomm_context_alloc(struct net *net, const struct xcomm_context_attr *attr,
					  bool user)
{
	struct xcomm_context *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL_ACCOUNT);
	int err;

	if (!ctx)
		return ERR_PTR(-ENOMEM);

	ctx->domain.net = get_net(net);
	ctx->attr = *attr;
	ctx->domain.devices = ctx->attr.devices;
	ctx->max_workers = xcomm_setting(XCOMM_SET_MAX_WORKERS);
	ctx->max_regions = xcomm_setting(XCOMM_SET_MAX_REGIONS);
	kref_init(&ctx->ref);
	INIT_WORK(&ctx->free_work, context_free);
	mutex_init(&ctx->pending_lock);
	xa_init_flags(&ctx->regions, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	get_random_bytes(&ctx->key_secret, sizeof(ctx->key_secret));

	err = (user ? context_bind_to_process(ctx) : 0) ?:
		      xcomm_registry_add(&xcomm_context_registry, &ctx->ref, &ctx->registry_number);
	if (err) {
		context_free_memory(ctx);
		return ERR_PTR(err);
	}

	atomic_inc(&nr_contexts);
	xcomm_gauge_add(XCOMM_CONTEXTS, 1);
	return ctx;
}

static void context_release(struct kref *ref)
{
	queue_work(xcomm_cleanup_wq, &container_of(ref, struct xcomm_context, ref)->free_work);
}

void xcomm_context_put(struct xcomm_context *ctx)
{
	kref_put(&ctx->ref, context_release);
}

int xcomm_contexts_init(void)
{
	xcomm_cleanup_wq = alloc_workqueue("xcomm_cleanup", WQ_UNBOUND, WQ_MAX_ACTIVE);
	return xcomm_cleanup_wq ? 0 : -ENOMEM;
}

/* Orphans hold no reference to the module, so unloading waits until they have drained. */
void xcomm_contexts_exit(void)
{
	wait_var_event(&nr_contexts, !atomic_read(&nr_contexts));
	destroy_workqueue(xcomm_cleanup_wq);
	xcomm_pin_caches_wait();
}
