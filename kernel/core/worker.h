/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The objects that the protocol works on. This folder knows no frame.
 *
 *   context --+-- regions            registered memory, which all its workers may use
 *             `-- worker --+-- endpoints -- lanes
 *                          |-- operations   from a request's submission to its callback
 *                          |-- match        posted receives and unexpected messages
 *                          `-- peers        what is known of each remote worker
 *
 * A worker's engine lock guards all that is below the worker. A context and its regions are
 * shared between workers, and have reference counts and locks of their own.
 */
#ifndef XCOMM_CORE_WORKER_H
#define XCOMM_CORE_WORKER_H

#include <linux/hrtimer.h>
#include <linux/wait.h>
#include <linux/xcomm.h>

#include "core/arena.h"
#include "core/context.h"
#include "core/match.h"
#include "core/peer_memory.h"
#include "loop/loop.h"
#include "mem/spares.h"

/* See api/api.h. Times are local_clock()'s. */
struct xcomm_poll_yield {
	u64 contended_since; /* zero until this wait has met a rival for its CPU */
	u64 yield_until;
	unsigned int misses; /* waits in a row in which patience ran out */
	bool missed; /* this is one */
};

struct xcomm_ep;
struct xcomm_worker;

/* Who runs the engine while the consumer does not; see api/background.c. */
struct xcomm_background {
	/* Fixed. */
	u64 (*run)(struct xcomm_worker *worker); /* returns the nanoseconds that it worked */
	struct workqueue_struct *wq;
	struct vhost_task *own_task;

	struct work_struct work;
	struct work_struct reap_work;
	struct timer_list timer;

	spinlock_t lock; /* guards this group; irq-safe, and nests inside loop.woken_lock */
	struct task_struct *own_thread; /* while it serves */
	struct task_struct *kthread; /* likewise */
	bool is_due;
	bool has_old_policy; /* the own thread, which does not serve meanwhile */
	bool is_retired;
	bool is_frozen; /* or has no thread left, as the work item last found the program */
	unsigned long due_since; /* in jiffies */
	unsigned long patience; /* how long a thread may then take to run; likewise */

	/* The work item's alone. */
	struct task_struct *last_kthread;
	struct task_struct *model; /* the program's thread that it follows; also read by it */
	unsigned long window; /* in jiffies: the start of the second in which it has worked */
	u64 spent; /* for this many nanoseconds */
};

/* Sends to one endpoint that follow each other closely; see api/burst.c. */
struct xcomm_burst {
	struct hrtimer timer;

	/* Guarded by the engine lock. Times are local_clock()'s. */
	const struct xcomm_ep *ep; /* only compared, so it may have been freed */
	u64 last_send;
	u64 flush_ns; /* what its last flush took */
	u64 held_until; /* zero unless frames are held back; also read without the lock */
};

/* Who runs the engine, and when; see api/engine.c. */
struct xcomm_engine {
	struct xcomm_background background;
	struct xcomm_burst burst;
	struct work_struct urgent_work;
	wait_queue_head_t waiters;
	wait_queue_head_t drainers;
	struct hrtimer busy_poll_timer;
	struct timer_list backstop;

	/* Shared with interrupts, without a lock. */
	atomic_t nr_waiting; /* threads in xcomm_wait() */
	int kicked; /* there may be work that no turn has seen */
	bool busy_poll; /* a polling thread has promised to come back */
	bool renewed; /* it did, since the timer last looked */
	bool polling; /* it is here, in turns that may outlast the timer */
	bool deferrable; /* the timer may wait for a tick */

	/* See api/callbacks.c. */
	atomic_t delivery;
	unsigned int requests_ended; /* written by the thread that delivers */

	/* Guarded by the engine lock. */
	struct task_struct *batcher; /* holds it between calls; also read without it */
	bool has_called_back; /* under the lock, since the last batch_done */
	unsigned int noio_flags;
	struct xcomm_poll_yield poll_yield;
	bool quiet; /* only lasting requests are left; also read without the lock */
	bool drained; /* no callback will run again; likewise */
};

/*
 * Lock order: loop.lock (the engine lock), then any of ctx->pending_lock, the
 * lock of ctx->regions, a transport's locks and ctx->mm_ctx.fault_lock, then
 * loop.woken_lock. No path holds two engine locks, and only the callbacks of
 * a consumer that has asked for that run under one.
 */
struct xcomm_worker {
	/* Fixed. */
	struct xcomm_context *ctx;
	struct xcomm_worker_attr attr;
	struct xcomm_worker_ops ops;
	const struct xcomm_proto_ops *proto;
	void *priv;
	xcomm_handle id;
	u8 token[16]; /* proves the id; see proto/ep/auth.h */
	u32 registry_number;

	struct kref ref; /* the consumer's, and one for each endpoint, thread and netlink request */
	struct work_struct free_work;
	struct xcomm_loop loop;
	struct xcomm_engine engine;
	struct xcomm_direct_state *direct; /* fixed; NULL without XCOMM_WORKER_DIRECT */
	struct xcomm_arena *arena; /* set once, by an exchange */
	struct xcomm_account
		consumer_memory; /* see xcomm_worker_charge(), whose callers take turns */
	u8 throttled_by; /* an enum xcomm_genl_limit; likewise for xcomm_worker_throttle() */
	unsigned long limit_logged; /* in jiffies; read and written without a lock */

	/* All the rest is guarded by the engine lock, as is all that it leads to. */
	bool shut_down; /* also read by the deliverer, without the lock */
	bool killed; /* it shut down because a signal ended its process */
	bool has_gate; /* these two are proto/direct/'s */
	bool gate_is_closed;
	struct xcomm_match match;
	struct xcomm_match probes; /* those that wait, as its receives; it has no messages */
	struct rb_root claimed; /* xcomm_msg.handle */
	xcomm_handle next_msg_handle;
	struct xcomm_spares spare_msgs;
	struct xcomm_spares spare_ams; /* struct xcomm_am_state */
	struct xcomm_spares spare_subreqs;
	struct xcomm_spares spare_chunks;
	struct xcomm_peer_memory peer_memory;
	struct list_head watched; /* xcomm_ep.watched_link: hold a promise, or wait for memory */
	struct xcomm_timer credit_tick; /* set while there are any */
	struct list_head pin_waiters; /* xcomm_ep.pin_link: wait for locked memory, oldest first */
	struct xcomm_timer pin_retry; /* likewise */
	unsigned long last_unpin; /* in jiffies */

	struct list_head operations; /* xcomm_op.live_link, oldest first */
	struct rb_root cancellable; /* xcomm_op.cancel_node; see xcomm_op_find() */
	struct list_head done; /* xcomm_done_entry.link, awaiting their callbacks */
	struct list_head subreqs_done; /* the same, for the engine's own operations */
	unsigned int requests_begun;
	unsigned int nr_lasting; /* requests with xcomm_op.lasting */
	unsigned int nr_lost; /* those that then timed out */
	unsigned int nr_need_progress; /* also read without the lock */
	struct xcomm_account events; /* allocated and not yet delivered */
	struct xcomm_account subreqs; /* those that no endpoint's own cost covers */
	struct list_head cursors; /* xcomm_cursor.link */
	unsigned int nr_cursors;

	struct rb_root endpoints; /* xcomm_ep.handle */
	struct xcomm_ep *last_found; /* by its handle, or NULL */
	unsigned int nr_endpoints;
	struct list_head dirty; /* xcomm_ep.dirty_link: have something to send */
	struct list_head
		half_open; /* xcomm_ep.half_open_link: accepted, yet to speak; oldest first */
	unsigned int nr_half_open;
	s64 last_hello; /* when a client last spoke, in ms */
	struct list_head rc_endpoints; /* xcomm_ep.rc_link */
	unsigned int nr_rc_endpoints;
	u32 rc_patience_ms; /* see proto/cm/on_demand.c */

	struct list_head ready_streams; /* xcomm_stream.ready_link */
	struct list_head stream_waiters; /* xcomm_op.link */

	struct xarray am_handlers; /* by id; each points to its user data */
	struct list_head am_queue; /* xcomm_msg.unexpected.link: await room in the arena */
	bool am_queue_may_move;
	struct xcomm_timer am_retry; /* while it waits for memory; stopped by the shutdown */

	struct list_head unflushed; /* xcomm_rma.unflushed_link */
	int rma_failure; /* that an endpoint has left for the next flush */
	unsigned int nr_barrier_parts;
	unsigned int nr_local_accesses; /* with xcomm_op.rma.may_be_local */

	struct rb_root peers; /* xcomm_peer.id */
	struct list_head dead_peers; /* xcomm_peer.dead_link, oldest first */
	struct xcomm_account dead_memory;

	struct rb_root listeners; /* xcomm_listener.handle */
	unsigned int nr_listeners;
	struct xcomm_permits *permits; /* for the next listen or connect */
};

/* Count what needs the engine to move while the program computes. */
static inline void xcomm_worker_need_progress(struct xcomm_worker *worker, int change)
{
	WRITE_ONCE(worker->nr_need_progress, worker->nr_need_progress + change);
}

/* Those that were accepted, and whose callback has not returned. Under the engine lock. */
static inline unsigned int xcomm_worker_nr_requests(const struct xcomm_worker *worker)
{
	return worker->requests_begun - READ_ONCE(worker->engine.requests_ended);
}

/* A reader's place in a list of operations or messages, while it does without the lock. */
struct xcomm_cursor {
	struct list_head link;
	struct list_head *next; /* the entry to read next, or the list's head */
};

/* Before @entry leaves such a list. */
static inline void xcomm_cursors_pass(struct xcomm_worker *worker, struct list_head *entry)
{
	struct xcomm_cursor *mark;

	list_for_each_entry(mark, &worker->cursors, link)
		if (mark->next == entry)
			mark->next = entry->next;
}

static inline void xcomm_assert_engine(struct xcomm_worker *worker)
{
	lockdep_assert_held(&worker->loop.lock);
}

/* Safe in the engine: the last reference only queues free_work. */
void xcomm_worker_put(struct xcomm_worker *worker);

/* One line for the administrator, which names the worker and its process. Limit its rate. */
__printf(2, 3) void xcomm_worker_log(const struct xcomm_worker *worker, const char *format, ...);

#endif
