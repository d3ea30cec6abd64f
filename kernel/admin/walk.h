/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A dump that goes through the workers. It holds an engine lock for one page of
 * records at most, and goes on from where it was without a search from the start.
 */
#ifndef XCOMM_ADMIN_WALK_H
#define XCOMM_ADMIN_WALK_H

#include "admin/record.h"

/* Netlink runs one call of a dump at a time. The cursor is guarded by the engine lock. */
struct xcomm_walk {
	struct xcomm_reader reader;
	unsigned long begun; /* in jiffies */
	bool deferred; /* the first call is over */
	unsigned long number; /* in the registry of workers or of contexts */
	struct xcomm_worker *worker; /* held during a call, and while the cursor is in it */
	xcomm_handle worker_id; /* since another may take its number between two calls */

	/* Within that worker. Each starts out zero, or on no list. */
	unsigned int stage;
	u64 position;
	struct xcomm_cursor cursor;

	/* During a call. */
	struct sk_buff *skb;
	struct netlink_callback *cb;
};

int xcomm_walk_start(struct netlink_callback *cb);
int xcomm_walk_done(struct netlink_callback *cb);
struct xcomm_walk *xcomm_walk_resume(struct sk_buff *skb, struct netlink_callback *cb);

/* Returns true, and has filled the page, in the call that must wait for no engine lock. */
bool xcomm_walk_defer(struct xcomm_walk *walk);

/*
 * @list runs under the engine lock. It returns zero at the worker's end, -EMSGSIZE
 * at the page's, or -EAGAIN to let others have the lock.
 */
int xcomm_walk_workers(struct sk_buff *skb, struct netlink_callback *cb,
		       int (*list)(struct xcomm_walk *walk));

/* Under the engine lock. */
void xcomm_walk_drop_cursor(struct xcomm_walk *walk);

/* A record that names the present worker and its owner. */
void xcomm_walk_record(struct xcomm_walk *walk, struct xcomm_record *record);

/* What a dump's callback returns after @err. */
static inline int xcomm_dump_result(struct sk_buff *skb, int err)
{
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

#endif
