/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What an engine looks like from below: pollers, and the list of those that
 * have work. It is the only way in for interrupts, timers and other tasks.
 */
#ifndef XCOMM_LOOP_LOOP_H
#define XCOMM_LOOP_LOOP_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/timer.h>

struct mem_cgroup;
struct net;
struct xcomm_cgroup;
struct xcomm_poller;
struct xcomm_user;

/* One for each context, and so one trust domain: its address tells PDs apart. */
struct xcomm_domain {
	struct net *net;
	const char *devices; /* as in struct xcomm_context_attr */
	struct mem_cgroup *memcg; /* NULL for a kernel consumer */
	struct xcomm_user *user; /* likewise */
	struct xcomm_cgroup *cgroup; /* what xcomm holds in @memcg */
};

/*
 * Lock order: lock, then woken_lock, which is innermost and irq-safe.
 */
struct xcomm_loop {
	/* Fixed. */
	struct xcomm_domain *domain;
	unsigned int cpu; /* on which it was made */
	unsigned int serial; /* among the loops made on that CPU's node */
	void (*kick)(struct xcomm_loop *loop, bool urgent);

	struct mutex lock; /* the engine lock; guards the four fields below */
	struct list_head active; /* xcomm_poller.active_link: polled each turn */
	struct xcomm_poller *polling; /* NULL once its poll has removed it */
	struct list_head *next; /* in active, during a turn */
	u64 turn; /* counts them */

	spinlock_t woken_lock; /* guards woken */
	struct list_head woken; /* xcomm_poller.woken_link */
};

/**
 * struct xcomm_poller_ops - both are called under the engine lock
 * @poll: do a bounded amount of work. It may remove and free any poller, this
 *	one too. Returns true if it found work, and is then called again
 * @arm: optional, for a poller that is cheaper to poll than to be woken by.
 *	Such a poller is polled every turn, with its interrupt off, until it has
 *	been idle for a while or the engine goes to sleep. Then @arm asks for a
 *	wake-up, and returns false if work may have slipped in before that
 * @arms_cheaply: that wake-up needs no interrupt
 */
struct xcomm_poller_ops {
	bool (*poll)(struct xcomm_poller *poller);
	bool (*arm)(struct xcomm_poller *poller);
	bool arms_cheaply;
};

struct xcomm_poller {
	/* Fixed. */
	struct xcomm_loop *loop;
	const struct xcomm_poller_ops *ops;

	struct list_head woken_link; /* guarded by loop->woken_lock */

	/* Guarded by loop->lock. */
	struct list_head active_link;
	unsigned int idle_turns;
	bool activated; /* since its poll began */
	u64 joined; /* the turn in or after which it became active */
};

void xcomm_loop_init(struct xcomm_loop *loop, struct xcomm_domain *domain,
		     void (*kick)(struct xcomm_loop *loop, bool urgent));
bool xcomm_loop_turn(struct xcomm_loop *loop);
bool xcomm_loop_arm(struct xcomm_loop *loop);
bool xcomm_loop_arms_cheaply(struct xcomm_loop *loop);

/* Needs no lock: it reads only woken.next, whose writes the list helpers mark. */
static inline bool xcomm_loop_woken(struct xcomm_loop *loop)
{
	return !list_empty(&loop->woken);
}

/* A new poller is idle: wake or activate it to have it polled, and so armed. */
void xcomm_poller_init(struct xcomm_poller *poller, struct xcomm_loop *loop,
		       const struct xcomm_poller_ops *ops);

/*
 * Have @poller polled, from any context. The engine touches nothing of the
 * caller's before it has taken woken_lock in xcomm_poller_remove(), so a task's
 * last act may be to wake a poller whose poll then frees it and the loop.
 */
void xcomm_poller_wake(struct xcomm_poller *poller);

/* The same, even if the consumer is stuck in a callback. For teardown. */
void xcomm_poller_wake_urgent(struct xcomm_poller *poller);

/* The same, more cheaply, for a caller that holds the engine lock. */
void xcomm_poller_activate(struct xcomm_poller *poller);

/* Under the engine lock, once no new wake-up can start. */
void xcomm_poller_remove(struct xcomm_poller *poller);

/* A timer whose function runs in the engine. Used under the engine lock. */

struct xcomm_timer {
	struct timer_list timer;
	struct xcomm_poller poller;
	void (*function)(struct xcomm_timer *timer); /* may free the timer, once it is stopped */
};

void xcomm_timer_init(struct xcomm_timer *timer, struct xcomm_loop *loop);

/* Replaces an earlier setting. Zero means the next turn, and XCOMM_FOREVER never. */
void xcomm_timer_set(struct xcomm_timer *timer, u32 ms,
		     void (*function)(struct xcomm_timer *timer));
void xcomm_timer_set_at(struct xcomm_timer *timer, unsigned long expires,
			void (*function)(struct xcomm_timer *timer));
void xcomm_timer_stop(struct xcomm_timer *timer);

#endif
