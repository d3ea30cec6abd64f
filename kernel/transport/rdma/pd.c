// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains, their cache of MRs, and the work item that makes and destroys MRs. */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "mem/memory.h"
#include "quota/user.h"
#include "transport/rdma/rdma.h"

/* A cache doubles when it runs out, by at most so many at a time. */
#define MAX_BATCH 16
/* It outlasts a program's usual pauses. */
#define TRIM_TICKS 10
/* The work item may wait for memory that only this engine's writeback can free. */
#define ORDER_TIMEOUT (5 * HZ)

void xcomm_rdma_mr_destroy(struct xcomm_rdma_mr *mr)
{
	if (mr->ib)
		ib_dereg_mr(mr->ib);
	xcomm_rdma_uncharge(&mr->charge);
	if (mr->memory)
		xcomm_memory_put(mr->memory);
	kfree(mr);
}

static struct xcomm_rdma_mr *pd_take_first(struct xcomm_rdma_pd *pd, struct list_head *list)
{
	struct xcomm_rdma_mr *mr;

	spin_lock(&pd->lock);
	mr = list_first_entry_or_null(list, struct xcomm_rdma_mr, link);
	if (mr)
		list_del_init(&mr->link);
	spin_unlock(&pd->lock);
	return mr;
}

static void pd_make_mr(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr)
{
	unsigned int noio = memalloc_noio_save();
	struct ib_mr *ib = ib_alloc_mr(pd->ib, IB_MR_TYPE_MEM_REG, mr->max_pages);

	memalloc_noio_restore(noio);
	spin_lock(&pd->lock);
	mr->ib = IS_ERR(ib) ? NULL : ib;
	/* Unless it has been discarded meanwhile. */
	if (list_empty(&mr->link))
		list_add_tail(&mr->link, &pd->made);
	if (!pd->muted && list_empty(&pd->to_make))
		xcomm_poller_wake(&pd->poller);
	spin_unlock(&pd->lock);
}

static void pd_work(struct work_struct *work)
{
	struct xcomm_rdma_pd *pd = container_of(work, struct xcomm_rdma_pd, work);
	struct xcomm_rdma_mr *mr;

	do {
		mr = pd_take_first(pd, &pd->to_make);
		if (mr) {
			pd_make_mr(pd, mr);
		} else {
			mr = pd_take_first(pd, &pd->to_destroy);
			if (mr)
				xcomm_rdma_mr_destroy(mr);
		}
		cond_resched();
	} while (mr);
}

static void pd_give_to_work(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr,
			    struct list_head *list)
{
	spin_lock(&pd->lock);
	list_move_tail(&mr->link, list);
	/* The work item wakes the engine after the last that it makes, which this may have been. */
	if (!list_empty(&pd->made))
		xcomm_poller_activate(&pd->poller);
	spin_unlock(&pd->lock);
	queue_work(xcomm_rdma_wq, &pd->work);
}

struct xcomm_rdma_mr *xcomm_rdma_mr_order(struct xcomm_rdma_pd *pd, unsigned int max_pages,
					  struct xcomm_memory *memory)
{
	struct xcomm_rdma_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);

	if (!mr || xcomm_rdma_charge(&mr->charge, pd->device, pd->user, XCOMM_RDMA_MR)) {
		kfree(mr);
		return NULL;
	}
	mr->max_pages = max_pages;
	mr->memory = memory;
	if (memory)
		kref_get(&memory->ref);
	INIT_LIST_HEAD(&mr->link);
	pd_give_to_work(pd, mr, &pd->to_make);
	return mr;
}

void xcomm_rdma_mr_discard(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr)
{
	pd->nr_mrs -= !mr->memory;
	pd_give_to_work(pd, mr, &pd->to_destroy);
}

int xcomm_rdma_pd_wait(struct xcomm_rdma_conn *conn)
{
	if (list_empty(&conn->pd_link))
		list_add_tail(&conn->pd_link, &conn->pd->waiters);
	return -EBUSY;
}

static int pd_grow_cache(struct xcomm_rdma_pd *pd)
{
	unsigned int batch = clamp_t(unsigned int, pd->nr_mrs, 1, MAX_BATCH);

	/* So each failure costs one transfer its window, and none waits for ever. */
	if (pd->has_failed) {
		pd->has_failed = false;
		return -ENOMEM;
	}
	xcomm_rdma_pool_keep_ticking(pd->pool);
	if (pd->nr_ordered)
		return time_is_after_jiffies(pd->ordered_at + ORDER_TIMEOUT) ? 0 : -ENOMEM;
	pd->ordered_at = jiffies;
	while (batch-- && xcomm_rdma_mr_order(pd, pd->device->caps.max_io_pages, NULL)) {
		pd->nr_ordered++;
		pd->nr_mrs++;
	}
	return pd->nr_ordered ? 0 : -ENOMEM;
}

/* An MR for local use stays valid afterwards, so such uses take each other's. */
struct xcomm_rdma_mr *xcomm_rdma_mr_get(struct xcomm_rdma_conn *conn, bool remote)
{
	struct xcomm_rdma_pd *pd = conn->pd;
	struct xcomm_rdma_mr *mr;

	if (!pd->nr_cached)
		return ERR_PTR(pd_grow_cache(pd) ?: xcomm_rdma_pd_wait(conn));
	mr = list_entry(remote ? pd->cache.next : pd->cache.prev, struct xcomm_rdma_mr, link);
	list_del_init(&mr->link);
	pd->nr_unused = min(pd->nr_unused, --pd->nr_cached);
	return mr;
}

/* No work request that names @mr may be outstanding, and no peer able to use it. */
void xcomm_rdma_mr_put(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr)
{
	list_add(&mr->link, mr->valid ? pd->cache.prev : &pd->cache);
	pd->nr_cached++;
	xcomm_rdma_pool_keep_ticking(pd->pool);
}

/* Those that have not been needed since the last time. */
static void pd_trim_cache(struct xcomm_rdma_pd *pd)
{
	for (; pd->nr_unused; pd->nr_unused--, pd->nr_cached--)
		xcomm_rdma_mr_discard(pd, list_last_entry(&pd->cache, struct xcomm_rdma_mr, link));
	pd->nr_unused = pd->nr_cached;
}

static void pd_tick(struct xcomm_rdma_pd *pd)
{
	if (++pd->ticks % TRIM_TICKS == 0)
		pd_trim_cache(pd);
	if (!list_empty(&pd->waiters))
		xcomm_poller_activate(&pd->poller);
	if (pd->nr_cached)
		xcomm_rdma_pool_keep_ticking(pd->pool);
}

static void pd_take_made(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr)
{
	mr->is_made = true;
	if (mr->memory)
		return;
	pd->nr_ordered--;
	if (mr->ib) {
		xcomm_rdma_mr_put(pd, mr);
		return;
	}
	pd->has_failed = true;
	xcomm_rdma_mr_discard(pd, mr);
}

static bool pd_poll(struct xcomm_poller *poller)
{
	struct xcomm_rdma_pd *pd = container_of(poller, struct xcomm_rdma_pd, poller);
	struct xcomm_rdma_conn *conn;
	struct xcomm_rdma_mr *mr;
	LIST_HEAD(waiters);

	while ((mr = pd_take_first(pd, &pd->made)))
		pd_take_made(pd, mr);

	list_splice_init(&pd->waiters, &waiters);
	while ((conn = list_first_entry_or_null(&waiters, struct xcomm_rdma_conn, pd_link))) {
		list_del_init(&conn->pd_link);
		if (xcomm_rdma_conn_may_post(conn))
			conn->base.up->writable(&conn->base);
	}
	return false;
}

static const struct xcomm_poller_ops pd_poller_ops = { .poll = pd_poll };

static struct xcomm_rdma_pd *pd_create(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_pd *pd = kzalloc(sizeof(*pd), GFP_KERNEL_ACCOUNT);

	if (!pd)
		return NULL;
	pd->device = conn->device;
	pd->user = conn->user;
	pd->pool = conn->pool;
	pd->tick = pd_tick;
	kref_init(&pd->ref);
	INIT_WORK(&pd->work, pd_work);
	mutex_init(&pd->setup_lock);
	spin_lock_init(&pd->lock);
	INIT_LIST_HEAD(&pd->to_make);
	INIT_LIST_HEAD(&pd->made);
	INIT_LIST_HEAD(&pd->to_destroy);
	xcomm_poller_init(&pd->poller, conn->pool->loop, &pd_poller_ops);
	INIT_LIST_HEAD(&pd->cache);
	INIT_LIST_HEAD(&pd->waiters);
	list_add(&pd->link, &conn->pool->pds);
	return pd;
}

static int pd_compare_group(const void *key, const struct rb_node *node)
{
	u64 a = *(const u64 *)key, b = rb_entry(node, struct xcomm_rdma_pd, node)->group;

	return (a > b) - (a < b);
}

static int pd_compare(struct rb_node *a, const struct rb_node *b)
{
	return pd_compare_group(&rb_entry(a, struct xcomm_rdma_pd, node)->group, b);
}

bool xcomm_rdma_pd_share(struct xcomm_rdma_pd *pd, u64 group)
{
	if (pd->group || !group)
		return true;
	pd->group = group;
	if (rb_find_add(&pd->node, &pd->pool->shared_pds, pd_compare))
		pd->group = 0;
	return pd->group;
}

int xcomm_rdma_pd_join(struct xcomm_rdma_conn *conn)
{
	struct rb_node *node =
		rb_find(&conn->base.group, &conn->pool->shared_pds, pd_compare_group);

	conn->pd = rb_entry_safe(node, struct xcomm_rdma_pd, node) ?: pd_create(conn);
	if (!conn->pd)
		return -ENOMEM;
	if (node)
		kref_get(&conn->pd->ref);
	conn->pd->nr_conns++;
	xcomm_rdma_pd_share(conn->pd, conn->base.group);
	return 0;
}

int xcomm_rdma_pd_prepare(struct xcomm_rdma_pd *pd)
{
	struct ib_pd *ib;

	mutex_lock(&pd->setup_lock);
	ib = pd->ib ?: ib_alloc_pd(pd->device->ib, 0);
	if (!pd->ib && !IS_ERR(ib))
		pd->ib = ib;
	mutex_unlock(&pd->setup_lock);
	return PTR_ERR_OR_ZERO(ib);
}

void xcomm_rdma_pd_leave(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_pd *pd = conn->pd;

	list_del(&conn->pd_link);
	if (--pd->nr_conns)
		return;

	spin_lock(&pd->lock);
	pd->muted = true;
	list_splice_init(&pd->to_make, &pd->to_destroy);
	spin_unlock(&pd->lock);
	xcomm_poller_remove(&pd->poller);
	list_del(&pd->link);
	if (pd->group)
		rb_erase(&pd->node, &pd->pool->shared_pds);
}

static void pd_destroy(struct kref *ref)
{
	struct xcomm_rdma_pd *pd = container_of(ref, struct xcomm_rdma_pd, ref);

	cancel_work_sync(&pd->work);
	list_splice(&pd->made, &pd->to_destroy);
	list_splice(&pd->cache, &pd->to_destroy);
	pd_work(&pd->work);
	if (pd->ib)
		ib_dealloc_pd(pd->ib);
	mutex_destroy(&pd->setup_lock);
	kfree(pd);
}

void xcomm_rdma_pd_put(struct xcomm_rdma_pd *pd)
{
	kref_put(&pd->ref, pd_destroy);
}
