// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A library that polls without entering the kernel. The engine tells it when to enter, and takes
 * over when its heartbeat stops: it then empties the FIFOs and seals them.
 */
#include "api/api.h"

/* A poll looks at every open FIFO, so beyond this many the idle ones are sealed. */
#define ALWAYS_OPEN 4
#define CROWDED_TICK_MS 20
#define TICK_MS 250

static void direct_count_all(struct xcomm_direct_state *direct)
{
	struct xcomm_fifos *fifos;

	list_for_each_entry(fifos, &direct->open, link)
		xcomm_fifos_count(fifos);
	list_for_each_entry(fifos, &direct->sealed, link)
		xcomm_fifos_count(fifos);
}

static bool direct_poll(struct xcomm_poller *poller)
{
	struct xcomm_direct_state *direct = container_of(poller, struct xcomm_direct_state, poller);

	/* A new list may be all that the library needs. */
	direct->has_only_listed = xcomm_gate_list_patterns(direct->worker) &&
				  !direct->has_only_listed;
	xcomm_fifos_drain(direct->worker,
			  direct->has_only_listed ? XCOMM_DRAIN_WANTED : XCOMM_DRAIN_WANTED_OR_ALL);
	xcomm_gate_list_patterns(direct->worker);
	return false;
}

static const struct xcomm_poller_ops direct_poller_ops = { .poll = direct_poll };

static void direct_tick(struct xcomm_timer *timer)
{
	struct xcomm_direct_state *direct = container_of(timer, struct xcomm_direct_state, tick);
	struct xcomm_fifos *fifos, *next;

	direct->tick_ms = 0;
	direct_count_all(direct);
	list_for_each_entry_safe(fifos, next, &direct->open, link)
		if (xcomm_fifo_is_idle(fifos) && direct->nr_open > ALWAYS_OPEN)
			xcomm_fifo_drain(fifos->ep, XCOMM_DRAIN_AND_SEAL);
}

int xcomm_direct_start(struct xcomm_worker *worker)
{
	int err;

	if (!(worker->attr.flags & XCOMM_WORKER_DIRECT))
		return 0;
	if (!xcomm_context_is_user(worker->ctx) || !worker->ops.under_lock || !worker->ops.event)
		return -EOPNOTSUPP;
	err = xcomm_direct_create(worker);
	if (err)
		return err;
	xcomm_poller_init(&worker->direct->poller, &worker->loop, &direct_poller_ops);
	xcomm_timer_init(&worker->direct->tick, &worker->loop);
	return 0;
}

static void direct_publish_accesses(struct xcomm_worker *worker)
{
	struct xcomm_direct *shared = worker->direct->shared;

	/* Both pair with the library's acquire, before an access that must follow the kernel's. */
	smp_store_release(&shared->has_accesses, !!worker->nr_local_accesses);
	/* As above. */
	smp_store_release(&shared->needs_flush,
			  !list_empty(&worker->unflushed) || worker->rma_failure);
}

void xcomm_direct_rest(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct = worker->direct;

	direct_publish_accesses(worker);
	if (direct->is_polling) {
		direct->is_polling = false;
		WRITE_ONCE(direct->shared->attention, true);
		/* Pairs with the library, which sets has_completions and then reads this. */
		smp_store_mb(direct->shared->is_polling, false);
		if (direct->tick_ms)
			xcomm_timer_stop(&direct->tick);
		direct->tick_ms = 0;
		direct_count_all(direct);
		if (direct->nr_open)
			xcomm_poller_activate(&direct->poller);
	}
	/* Others may wait for them. A consumer that has shut the worker down may have gone. */
	if (READ_ONCE(direct->shared->has_completions) && !worker->shut_down)
		worker->engine.has_called_back = true;
}

static bool direct_needs_turn(struct xcomm_worker *worker)
{
	return !list_empty(&worker->loop.active) || !list_empty(&worker->done) ||
	       xcomm_has_output(worker) || worker->engine.burst.held_until;
}

/* An active message in the arena no longer knows its endpoint. */
static void direct_watch_arena(struct xcomm_direct_state *direct)
{
	const struct xcomm_arena *arena = READ_ONCE(direct->worker->arena);
	struct xcomm_fifos *fifos;

	if (!arena)
		return;
	if (direct->nr_slots > max_t(unsigned int, arena->nr_slots, XCOMM_DIRECT_AMS))
		list_for_each_entry(fifos, &direct->open, link)
			xcomm_fifo_message_left(fifos);
	direct->nr_slots = arena->nr_slots;
}

void xcomm_direct_go_on(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct = worker->direct;
	unsigned int tick_ms = direct->nr_open > ALWAYS_OPEN ? CROWDED_TICK_MS : TICK_MS;

	direct_publish_accesses(worker);
	direct_watch_arena(direct);
	if (direct_needs_turn(worker))
		WRITE_ONCE(direct->shared->attention, true);
	if (xcomm_has_gate(worker) && direct->is_polling && !worker->shut_down &&
	    (!direct->tick_ms || tick_ms < direct->tick_ms)) {
		direct->tick_ms = tick_ms;
		xcomm_timer_set(&direct->tick, tick_ms, direct_tick);
	}
}

void xcomm_direct_poll_begin(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct = worker->direct;

	if (direct->is_polling || worker->shut_down)
		return;
	direct->is_polling = true;
	WRITE_ONCE(direct->shared->is_polling, true);
}

void xcomm_direct_poll_end(struct xcomm_worker *worker, bool is_idle)
{
	struct xcomm_direct *shared = worker->direct->shared;

	if (!is_idle || xcomm_is_contended(&worker->engine.poll_yield)) {
		WRITE_ONCE(shared->attention, true);
		return;
	}
	if (xcomm_loop_arms_cheaply(&worker->loop))
		xcomm_loop_arm(&worker->loop);
	if (direct_needs_turn(worker) || !READ_ONCE(shared->attention))
		return;
	/* Pairs with engine_kick(), which sets the word after the reason for it. */
	smp_store_mb(shared->attention, false);
	if (xcomm_loop_woken(&worker->loop) || !READ_ONCE(worker->engine.busy_poll))
		WRITE_ONCE(shared->attention, true);
}

struct xcomm_direct *xcomm_direct_area(struct xcomm_worker *worker)
{
	return worker->direct ? worker->direct->shared : NULL;
}
EXPORT_SYMBOL_XCOMM(xcomm_direct_area);

void xcomm_direct_drain(struct xcomm_worker *worker)
{
	if (!worker->direct || xcomm_engine_enter(worker))
		return;
	if (worker->direct->nr_open)
		xcomm_poller_activate(&worker->direct->poller);
	xcomm_engine_unlock(worker);
}
EXPORT_SYMBOL_XCOMM(xcomm_direct_drain);

struct file *xcomm_direct_map(struct xcomm_worker *worker, u32 index, struct xcomm_map_info *info)
{
	int err = worker->direct ? xcomm_engine_enter(worker) : -EINVAL;
	struct file *file;

	if (err)
		return ERR_PTR(err);
	file = xcomm_fifos_map(worker, index, info);
	xcomm_engine_unlock(worker);
	return file;
}
EXPORT_SYMBOL_XCOMM(xcomm_direct_map);

static int direct_check_ep(const struct xcomm_ep *ep)
{
	if (!ep || ep->closing.asked)
		return -EBADF;
	if (ep->state < XCOMM_EP_READY)
		return -EINPROGRESS;
	if (xcomm_ep_has_ended(ep) || ep->closing.by_peer)
		return ep->status ?: xcomm_ep_peer_gone(ep);
	return ep->shares_regions ? 0 : -EREMOTE;
}

struct file *xcomm_region_map(struct xcomm_worker *worker, xcomm_handle handle, u64 key,
			      bool report, struct xcomm_map_info *info)
{
	int err = report && !worker->direct ? -EINVAL : xcomm_engine_enter(worker);
	u32 *missed = report && !err ? &worker->direct->shared->missed : NULL;
	struct xcomm_ep *ep;
	struct file *file;

	if (err)
		return ERR_PTR(err);
	ep = xcomm_ep_find(worker, handle);
	err = direct_check_ep(ep);
	file = err ? ERR_PTR(err) : xcomm_peer_region_map(ep, key, missed, info);
	xcomm_engine_unlock(worker);
	return file;
}
EXPORT_SYMBOL_XCOMM(xcomm_region_map);
