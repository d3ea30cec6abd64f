/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * XCOMM_WORKER_DIRECT. Each xcomm_direct_*() that returns a bool either does the whole operation
 * or leaves no trace, and the caller then submits it. So every error is the kernel's to report.
 */
#ifndef XCOMM_LIB_DIRECT_H
#define XCOMM_LIB_DIRECT_H

#include <xcomm/direct.h>

#include "copy.h"
#include "ring.h"

#define NR_DONE 256
#define NR_LINK_BUCKETS (4 * XCOMM_DIRECT_ENDPOINTS)
#define NO_RECEIVE XCOMM_DIRECT_RECEIVES
#define NR_REMOTE_SETS 256
#define NR_REMOTE_WAYS 8

/* An endpoint whose FIFOs are mapped. */
struct link {
	struct xcomm_direct_ep *shared;
	xcomm_handle ep, peer;
	struct xcomm_fifo *in, *out;
	uint32_t index;
	uint32_t tail, limit; /* in cells of @out */
	uint32_t polls_stuck;
	uint32_t awaited; /* of the cells and frames sent, those that a wait has been renewed for */
	uint32_t nr_queued,
		queued_at; /* quiet sends left to the kernel since @tail had that value */
	uint16_t backoff, waits_to_skip;
	bool has_begun; /* the program has had the endpoint's first event */
};

/* A peer's region that has been accessed lately. */
struct remote {
	xcomm_handle ep;
	uint64_t key;
	char *addr; /* NULL unless it is mapped */
	uint32_t uses, credit;
	struct xcomm_map_info info;
};

/* Guarded by the worker's sq_lock. */
struct direct {
	struct xcomm_direct *shared;
	uint32_t gate; /* as the last step left it */
	uint32_t changes;
	uint32_t done_head, done_tail;
	uint32_t idle_polls, deferred_polls;
	uint32_t stuck; /* the most polls for which a FIFO has needed the kernel, since the last */
	bool has_skipped; /* the last poll took only the completions in @done */
	uint32_t nr_links, nr_open, next_am;
	uint64_t order; /* of the last receive or active message */
	uint32_t taken[XCOMM_DIRECT_RECEIVES / 32];
	uint8_t younger[NO_RECEIVE + 1],
		youngest; /* the live receives, from NO_RECEIVE and to it */
	struct {
		uint64_t user_data;
		bool is_set;
	} handlers[256];
	struct xcomm_completion done[NR_DONE];
	struct link *open[XCOMM_DIRECT_ENDPOINTS];
	struct link *buckets[NR_LINK_BUCKETS]; /* by endpoint and by peer, with linear probing */
	struct link links[XCOMM_DIRECT_ENDPOINTS];
	struct remote remotes[NR_REMOTE_SETS][NR_REMOTE_WAYS]; /* by endpoint */
};

static inline bool nothing_is_held_back(const struct xcomm_worker *worker)
{
	return worker->rings->sq_tail == worker->rings->sq_head;
}

/* For a completion, which the program will then see without being woken. */
static inline bool xcomm_direct_has_room(const struct direct *direct, uint32_t flags)
{
	return flags & XCOMM_QUIET || (direct->done_tail - direct->done_head < NR_DONE &&
				       load_acquire(&direct->shared->is_polling));
}

static __always_inline void xcomm_direct_complete(struct xcomm_worker *worker, uint32_t flags,
						  struct xcomm_completion completion)
{
	struct direct *direct = worker->direct;

	if (flags & XCOMM_QUIET)
		return;
	direct->done[direct->done_tail++ % NR_DONE] = completion;
	if (direct->shared->has_completions)
		return;
	/* The kernel may just have given up on the next poll, and then must wake those who wait. */
	__atomic_store_n(&direct->shared->has_completions, true, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&direct->shared->is_polling, __ATOMIC_SEQ_CST))
		xcomm_ring_enter(worker, 0, 0);
}

/* Evaluates a call of one of the functions below, under the lock, or to false without the flag. */
#define xcomm_try_direct(worker, call)                            \
	({                                                        \
		bool done__ = false;                              \
		if ((worker)->direct && !(worker)->threads) {     \
			done__ = (call);                          \
		} else if (unlikely((worker)->direct)) {          \
			pthread_mutex_lock(&(worker)->sq_lock);   \
			done__ = (call);                          \
			pthread_mutex_unlock(&(worker)->sq_lock); \
		}                                                 \
		done__;                                           \
	})

/* For the functions that use it, so that no arguments are passed on. */
#define XCOMM_HOT __attribute__((flatten))

/* fifo.c */
bool xcomm_direct_tag_send(struct xcomm_worker *worker, xcomm_handle ep, const void *buf,
			   size_t length, uint64_t tag, uint64_t imm, uint64_t user_data,
			   uint32_t flags);
bool xcomm_direct_am_send(struct xcomm_worker *worker, xcomm_handle ep, uint32_t id,
			  const void *header, size_t header_length, const void *buf, size_t length,
			  uint64_t user_data, uint32_t flags);
bool xcomm_direct_recv(struct xcomm_worker *worker, xcomm_handle source, void *buf, size_t length,
		       uint64_t tag, uint64_t mask, uint64_t user_data, uint32_t flags);
bool xcomm_direct_discard(struct xcomm_worker *worker, xcomm_handle msg, uint32_t flags);
void xcomm_direct_set_handler(struct xcomm_worker *worker, uint32_t id, uint64_t user_data,
			      bool is_set);
/* Returns how many completions. */
unsigned int xcomm_fifos_receive(struct xcomm_worker *worker, struct xcomm_completion *completions,
				 unsigned int max);
void xcomm_fifos_map(struct xcomm_worker *worker);
void xcomm_fifos_unmap(struct direct *direct, bool all);

/* remote.c */
bool xcomm_direct_copy(struct xcomm_worker *worker, enum xcomm_kind kind, xcomm_handle ep,
		       void *buf, size_t length, uint64_t key, uint64_t offset, uint64_t user_data,
		       uint32_t flags);
bool xcomm_direct_atomic(struct xcomm_worker *worker, xcomm_handle ep, enum xcomm_atomic_op op,
			 size_t size, uint64_t operand, uint64_t expected, uint64_t key,
			 uint64_t offset, uint64_t user_data, uint32_t flags);
bool xcomm_direct_barrier(struct xcomm_worker *worker, enum xcomm_kind kind, xcomm_handle ep,
			  uint64_t user_data, uint32_t flags);
void xcomm_remotes_set_value(struct xcomm_worker *worker, xcomm_handle ep, uint64_t value);
void xcomm_remotes_unmap(struct direct *direct);

#endif
