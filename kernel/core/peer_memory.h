/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The memory that a worker holds for its peers, and how much more it may. Three limits
 * bound it: the quotas peer_memory and user_memory, and the memory cgroup. Backlogs stop
 * short of each, which leaves room for new endpoints, requests and the program itself.
 */
#ifndef XCOMM_CORE_PEER_MEMORY_H
#define XCOMM_CORE_PEER_MEMORY_H

#include <linux/types.h>

#include <xcomm/netlink.h>

#include "quota/account.h"

struct xcomm_worker;

/* Guarded by the engine lock. */
struct xcomm_peer_memory {
	u64 held; /* by messages, accesses, and what peers know of regions */
	struct xcomm_account charged; /* for that, and for the indexes of masks */
	struct xcomm_account promised; /* by credit that peers have yet to use */
};

struct xcomm_room {
	s64 bytes; /* negative beyond the limit */
	enum xcomm_genl_limit limit; /* the tightest */
};

/* For what flow control has let in, so it cannot fail. A negative amount gives back. */
void xcomm_peer_memory_hold(struct xcomm_worker *worker, s64 bytes);
/* As xcomm_peer_memory_hold(), or gives -ENOBUFS or -EDQUOT. */
int xcomm_peer_memory_reserve(struct xcomm_worker *worker, u64 bytes, bool optional);
/* Gives -ENOBUFS or -EDQUOT if messages that have left their windows exceed a limit. */
int xcomm_peer_memory_check(struct xcomm_worker *worker);

struct xcomm_room xcomm_peer_memory_room(const struct xcomm_worker *worker);
/* The same without the worker's own quota. This and the rest need no lock. */
struct xcomm_room xcomm_shared_room(const struct xcomm_worker *worker);
/* @limit has begun to make a sender wait. */
void xcomm_limit_count(enum xcomm_genl_limit limit);
/* It still makes @who wait. This logs once a minute at most. */
void xcomm_limit_log(struct xcomm_worker *worker, enum xcomm_genl_limit limit, const char *who);

#endif
