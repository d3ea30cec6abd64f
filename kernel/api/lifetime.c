// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Contexts and workers: making and ending them. */
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "api/api.h"

static struct xcomm_context *context_create(struct net *net, const struct xcomm_context_attr *attr,
					    bool user)
{
	struct xcomm_context_attr resolved;
	int err = xcomm_context_attr_resolve(&resolved, attr);

	return err ? ERR_PTR(err) : xcomm_context_alloc(net, &resolved, user);
}

struct xcomm_context *xcomm_context_create(struct net *net, const struct xcomm_context_attr *attr)
{
	return context_create(net, attr, false);
}
EXPORT_SYMBOL_XCOMM(xcomm_context_create);

struct xcomm_context *xcomm_context_create_user(const struct xcomm_context_attr *attr)
{
	return context_create(current->nsproxy->net_ns, attr, true);
}
EXPORT_SYMBOL_XCOMM(xcomm_context_create_user);

void xcomm_context_destroy(struct xcomm_context *ctx)
{
	xcomm_regions_retire(ctx);
	xcomm_context_put(ctx);
}
EXPORT_SYMBOL_XCOMM(xcomm_context_destroy);

static int worker_admit(struct xcomm_context *ctx)
{
	int err;

	if (!atomic_add_unless(&ctx->nr_workers, 1, ctx->max_workers))
		return xcomm_over_quota(XCOMM_SET_MAX_WORKERS);
	err = xcomm_user_add(ctx->user, XCOMM_USER_WORKERS);
	if (err)
		atomic_dec(&ctx->nr_workers);
	return err;
}

static void worker_dismiss(struct xcomm_context *ctx)
{
	xcomm_user_remove(ctx->user, XCOMM_USER_WORKERS);
	atomic_dec(&ctx->nr_workers);
}

static void worker_free(struct work_struct *work)
{
	struct xcomm_worker *worker = container_of(work, struct xcomm_worker, free_work);
	struct xcomm_context *ctx = worker->ctx;

	xa_erase(&xcomm_worker_registry, worker->registry_number);
	xcomm_engine_stop(worker);
	xcomm_direct_destroy(worker);
	xcomm_peers_free(worker);
	xcomm_am_handlers_free(worker);
	xcomm_arena_destroy(worker->arena);
	xcomm_spares_free(&worker->spare_msgs);
	xcomm_spares_free(&worker->spare_ams);
	xcomm_spares_free(&worker->spare_subreqs);
	xcomm_spares_free(&worker->spare_chunks);
	WARN_ON_ONCE(worker->peer_memory.held || worker->peer_memory.promised.used ||
		     worker->events.used);
	xcomm_worker_charge(worker, 0);
	mutex_destroy(&worker->loop.lock);
	kfree(worker->permits);
	kfree_sensitive(worker);

	xcomm_gauge_add(XCOMM_WORKERS, -1);
	worker_dismiss(ctx);
	xcomm_context_put(ctx);
}

static void worker_init_accounts(struct xcomm_worker *worker)
{
	struct xcomm_cgroup *cgroup = worker->ctx->domain.cgroup;
	struct xcomm_user *user = worker->ctx->user;

	worker->consumer_memory = (struct xcomm_account){ user, cgroup, 1 };
	worker->peer_memory.charged = (struct xcomm_account){ user, cgroup, SZ_32K };
	worker->peer_memory.promised = (struct xcomm_account){ user, cgroup, SZ_32K, true };
	worker->events = (struct xcomm_account){ user, NULL, SZ_8K };
	worker->dead_memory = (struct xcomm_account){ user, NULL, SZ_4K };
	worker->subreqs = (struct xcomm_account){ user, NULL, SZ_8K };
}

static void worker_init(struct xcomm_worker *worker)
{
	get_random_bytes(worker->token, sizeof(worker->token));
	worker->proto = &xcomm_proto_ops;
	worker->id = xcomm_token_identity(worker->token);
	kref_init(&worker->ref);
	INIT_WORK(&worker->free_work, worker_free);
	worker_init_accounts(worker);
	xcomm_engine_init(worker);
	xcomm_match_init(&worker->match);
	xcomm_match_init(&worker->probes);
	INIT_LIST_HEAD(&worker->operations);
	INIT_LIST_HEAD(&worker->cursors);
	INIT_LIST_HEAD(&worker->done);
	INIT_LIST_HEAD(&worker->dirty);
	INIT_LIST_HEAD(&worker->half_open);
	INIT_LIST_HEAD(&worker->rc_endpoints);
	INIT_LIST_HEAD(&worker->watched);
	xcomm_timer_init(&worker->credit_tick, &worker->loop);
	INIT_LIST_HEAD(&worker->pin_waiters);
	xcomm_timer_init(&worker->pin_retry, &worker->loop);
	INIT_LIST_HEAD(&worker->dead_peers);
	INIT_LIST_HEAD(&worker->subreqs_done);
	INIT_LIST_HEAD(&worker->ready_streams);
	INIT_LIST_HEAD(&worker->stream_waiters);
	INIT_LIST_HEAD(&worker->am_queue);
	xcomm_timer_init(&worker->am_retry, &worker->loop);
	INIT_LIST_HEAD(&worker->unflushed);
	xa_init_flags(&worker->am_handlers, XA_FLAGS_ACCOUNT);
}

struct xcomm_worker *xcomm_worker_create(struct xcomm_context *ctx,
					 const struct xcomm_worker_attr *attr,
					 const struct xcomm_worker_ops *ops, void *priv)
{
	struct xcomm_worker *worker = kzalloc(sizeof(*worker), GFP_KERNEL_ACCOUNT);
	int err;

	if (!worker)
		return ERR_PTR(-ENOMEM);

	err = xcomm_worker_attr_resolve(&worker->attr, attr) ?: worker_admit(ctx);
	if (err)
		goto err_free;

	worker->ctx = ctx;
	if (ops)
		worker->ops = *ops;
	worker->priv = priv;
	worker_init(worker);
	err = xcomm_direct_start(worker) ?:
					   xcomm_registry_add(&xcomm_worker_registry, &worker->ref,
							      &worker->registry_number);
	if (err)
		goto err_uncount;

	kref_get(&ctx->ref);
	xcomm_gauge_add(XCOMM_WORKERS, 1);
	xcomm_background_start(worker);
	return worker;

err_uncount:
	worker_dismiss(ctx);
	xcomm_engine_stop(worker);
	xcomm_direct_destroy(worker);
err_free:
	kfree(worker);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_create);

xcomm_handle xcomm_worker_peer(const struct xcomm_worker *worker)
{
	return worker->id;
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_peer);

const struct xcomm_worker_attr *xcomm_worker_attr(const struct xcomm_worker *worker)
{
	return &worker->attr;
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_attr);

int xcomm_worker_charge(struct xcomm_worker *worker, size_t bytes)
{
	struct xcomm_account *account = &worker->consumer_memory;

	if (bytes > account->used)
		return xcomm_account_charge(account, bytes - account->used, false);
	xcomm_account_add(account, bytes - account->used);
	return 0;
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_charge);

/* A small backlog is always allowed, so that one stuck peer does not stop sends to others. */
static s64 worker_least_backlog(const struct xcomm_worker *worker)
{
	return clamp_t(s64, xcomm_user_room(worker->ctx->user, 0) / 4, 0, SZ_1M);
}

/* The backlog may take three quarters of the room, and must then fall to two thirds. */
bool xcomm_worker_throttle(struct xcomm_worker *worker, size_t backlog)
{
	struct xcomm_room room = xcomm_shared_room(worker);
	u8 before = worker->throttled_by;
	bool stop = (s64)backlog > max(worker_least_backlog(worker), room.bytes * (before ? 2 : 3));

	if (stop && !before)
		xcomm_limit_count(room.limit);
	if (stop)
		xcomm_limit_log(worker, room.limit, "its sends");
	WRITE_ONCE(worker->throttled_by, stop ? room.limit : XCOMM_LIMIT_NONE);
	return stop;
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_throttle);

/* @visit may free the endpoint that it is given. */
static void worker_visit_endpoints(struct xcomm_worker *worker, void (*visit)(struct xcomm_ep *ep))
{
	struct rb_node *node, *next;

	for (node = rb_first(&worker->endpoints); node; node = next) {
		next = rb_next(node);
		visit(rb_entry(node, struct xcomm_ep, handle.node));
		cond_resched();
	}
}

static void worker_shut_down(struct xcomm_worker *worker, bool killed)
{
	xcomm_background_retire(worker);
	if (xcomm_engine_enter(worker))
		return;

	worker->killed = killed;
	WRITE_ONCE(worker->shut_down, true);
	xcomm_stop_polling(worker);
	xcomm_listeners_free(worker);
	xcomm_ops_shut_down(worker);
	xcomm_msgs_drop(worker);
	worker_visit_endpoints(worker, xcomm_ep_close_gracefully);
	xcomm_engine_leave(worker, 0);
}

void xcomm_worker_shutdown(struct xcomm_worker *worker)
{
	worker_shut_down(worker, false);
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_shutdown);

void xcomm_worker_shutdown_killed(struct xcomm_worker *worker)
{
	worker_shut_down(worker, true);
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_shutdown_killed);

static void ep_force_if_busy(struct xcomm_ep *ep)
{
	if (xcomm_ep_is_sending(ep) || ep->nr_pulls)
		xcomm_ep_close_by_force(ep);
}

static bool ep_holds_a_buffer(struct xcomm_ep *ep)
{
	struct xcomm_op *op;

	list_for_each_entry(op, &ep->all_sends, send.ep_link) {
		if (!op->lasting && !op->owner)
			return true;
		cond_resched();
	}
	list_for_each_entry(op, &ep->rma.ops, rma.ep_link) {
		if (!op->lasting)
			return true;
		cond_resched();
	}
	return ep->nr_pulls;
}

static void ep_force_if_holding(struct xcomm_ep *ep)
{
	if (ep_holds_a_buffer(ep))
		xcomm_ep_close_by_force(ep);
}

/* Returns once @done is set, or @force has been applied to each endpoint. */
static void worker_give_grace(struct xcomm_worker *worker, unsigned int ms, const bool *done,
			      void (*force)(struct xcomm_ep *ep))
{
	xcomm_worker_shutdown(worker);
	xcomm_submit(worker);
	if (wait_event_idle_timeout(worker->engine.drainers, READ_ONCE(*done),
				    msecs_to_jiffies(ms)))
		return;

	xcomm_engine_lock(worker);
	worker_visit_endpoints(worker, force);
	xcomm_engine_leave(worker, 0);
}

/* A slow link may take long to let go of pages, so neither wait is a hung task. */
int xcomm_worker_quiesce(struct xcomm_worker *worker, unsigned int grace_ms)
{
	const unsigned int state = TASK_KILLABLE | TASK_NOLOAD;
	struct xcomm_engine *engine = &worker->engine;

	worker_give_grace(worker, grace_ms, &engine->quiet, ep_force_if_holding);
	return wait_event_state(engine->drainers, READ_ONCE(engine->quiet), state) ? -EINTR : 0;
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_quiesce);

void xcomm_worker_drain(struct xcomm_worker *worker, unsigned int grace_ms)
{
	worker_give_grace(worker, grace_ms, &worker->engine.drained, ep_force_if_busy);
	wait_event_idle(worker->engine.drainers, READ_ONCE(worker->engine.drained));
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_drain);

void xcomm_worker_destroy(struct xcomm_worker *worker)
{
	xcomm_worker_drain(worker, XCOMM_DESTROY_GRACE_MS);

	/* The thread that finished the draining may not have dropped the lock yet. */
	xcomm_engine_lock(worker);
	xcomm_engine_unlock(worker);
	xcomm_worker_put(worker);
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_destroy);
