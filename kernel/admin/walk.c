// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "admin/walk.h"
#include "proto/direct/direct.h"

int xcomm_walk_start(struct netlink_callback *cb)
{
	struct xcomm_walk *walk = kzalloc(sizeof(*walk), GFP_KERNEL_ACCOUNT);

	if (!walk)
		return -ENOMEM;
	xcomm_reader_init(&walk->reader, cb->skb);
	walk->begun = jiffies;
	INIT_LIST_HEAD(&walk->cursor.link);
	cb->args[0] = (long)walk;
	return 0;
}

void xcomm_walk_drop_cursor(struct xcomm_walk *walk)
{
	list_del_init(&walk->cursor.link);
	walk->worker->nr_cursors--;
}

/* Only this walk puts it on the list or takes it off. */
static bool walk_has_cursor(const struct xcomm_walk *walk)
{
	return !list_empty(&walk->cursor.link);
}

static bool walk_hold_worker(struct xcomm_walk *walk)
{
	if (!walk->worker)
		walk->worker = xcomm_reader_next_worker(&walk->reader, &walk->number);
	if (walk->worker && walk->worker->id != walk->worker_id) {
		walk->worker_id = walk->worker->id;
		walk->stage = 0;
		walk->position = 0;
	}
	return walk->worker;
}

static void walk_release_worker(struct xcomm_walk *walk)
{
	if (walk_has_cursor(walk)) {
		mutex_lock(&walk->worker->loop.lock);
		xcomm_walk_drop_cursor(walk);
		mutex_unlock(&walk->worker->loop.lock);
	}
	xcomm_worker_put(walk->worker);
	walk->worker = NULL;
}

int xcomm_walk_done(struct netlink_callback *cb)
{
	struct xcomm_walk *walk = (struct xcomm_walk *)cb->args[0];

	if (walk->worker)
		walk_release_worker(walk);
	xcomm_reader_destroy(&walk->reader);
	kfree(walk);
	return 0;
}

struct xcomm_walk *xcomm_walk_resume(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct xcomm_walk *walk = (struct xcomm_walk *)cb->args[0];

	walk->skb = skb;
	walk->cb = cb;
	return walk;
}

/*
 * A dump's first call comes under generic netlink's lock. An engine lock's holder may be
 * throttled for seconds, and if a family registers meanwhile, every other family's users
 * wait too. Later calls come from recvmsg(), without that lock.
 */
bool xcomm_walk_defer(struct xcomm_walk *walk)
{
	struct xcomm_record record;

	if (walk->deferred)
		return false;
	walk->deferred = true;
	/* Not NLMSG_NOOP, which libnl takes for the answer's end. */
	xcomm_record_begin_in_dump(&record, walk->skb, walk->cb);
	xcomm_record_end(&record);
	return true;
}

static int walk_list_locked(struct xcomm_walk *walk, int (*list)(struct xcomm_walk *walk))
{
	int err;

	do {
		cond_resched();
		if (mutex_lock_killable(&walk->worker->loop.lock))
			return -EINTR;
		err = list(walk);
		if (walk->worker->gate_is_closed)
			xcomm_gate_open(walk->worker);
		mutex_unlock(&walk->worker->loop.lock);
	} while (err == -EAGAIN);
	return err;
}

int xcomm_walk_workers(struct sk_buff *skb, struct netlink_callback *cb,
		       int (*list)(struct xcomm_walk *walk))
{
	struct xcomm_walk *walk = xcomm_walk_resume(skb, cb);

	if (xcomm_walk_defer(walk))
		return skb->len;
	for (; walk_hold_worker(walk); walk->number++) {
		int err = walk_list_locked(walk, list);

		if (!walk_has_cursor(walk))
			walk_release_worker(walk);
		if (err)
			return xcomm_dump_result(skb, err);
	}
	return 0;
}

void xcomm_walk_record(struct xcomm_walk *walk, struct xcomm_record *record)
{
	xcomm_record_begin_in_dump(record, walk->skb, walk->cb);
	xcomm_put_worker(record, &walk->reader, walk->worker);
}
