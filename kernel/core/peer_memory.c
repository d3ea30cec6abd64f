// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jiffies.h>
#include <linux/ratelimit.h>

#include "core/worker.h"
#include "quota/cgroup.h"

/* More than the least windows hold, which an endpoint gets whatever the limits say. */
#define ENDPOINT_ALLOWANCE (96 * SZ_1K)
#define LOG_INTERVAL (60 * HZ)

/* What the indexes of masks add is charged with the next message. */
static u64 peer_memory_held_in_all(const struct xcomm_worker *worker)
{
	return worker->peer_memory.held + worker->match.nr_entries * XCOMM_MASK_ENTRY_COST;
}

void xcomm_peer_memory_hold(struct xcomm_worker *worker, s64 bytes)
{
	struct xcomm_peer_memory *memory = &worker->peer_memory;

	xcomm_assert_engine(worker);
	memory->held += bytes;
	xcomm_account_add(&memory->charged, peer_memory_held_in_all(worker) - memory->charged.used);
}

/* What is optional gets only half of each quota. */
int xcomm_peer_memory_reserve(struct xcomm_worker *worker, u64 bytes, bool optional)
{
	u64 limit = optional ? worker->attr.peer_memory / 2 : worker->attr.peer_memory;

	if (peer_memory_held_in_all(worker) + bytes > limit)
		return optional ? -ENOBUFS : xcomm_over_quota(XCOMM_SET_PEER_MEMORY);
	if (xcomm_account_charge(&worker->peer_memory.charged, bytes, optional))
		return -EDQUOT;
	xcomm_peer_memory_hold(worker, bytes);
	return 0;
}

int xcomm_peer_memory_check(struct xcomm_worker *worker)
{
	s64 excess = worker->peer_memory.held - (u64)worker->nr_endpoints * ENDPOINT_ALLOWANCE;

	if (excess <= 0)
		return 0;
	if (excess > worker->attr.peer_memory)
		return xcomm_over_quota(XCOMM_SET_PEER_MEMORY);
	if (xcomm_user_room(worker->ctx->user, 0) < 0)
		return xcomm_over_quota(XCOMM_SET_USER_MEMORY);
	return excess > xcomm_cgroup_limit(worker->ctx->domain.cgroup) / 8 * 5 ? -ENOBUFS : 0;
}

static struct xcomm_room peer_memory_tighter(struct xcomm_room room, s64 bytes,
					     enum xcomm_genl_limit limit)
{
	return bytes < room.bytes ? (struct xcomm_room){ bytes, limit } : room;
}

struct xcomm_room xcomm_shared_room(const struct xcomm_worker *worker)
{
	const struct xcomm_context *ctx = worker->ctx;
	struct xcomm_room room = { xcomm_cgroup_room(ctx->domain.cgroup), XCOMM_LIMIT_CGROUP };

	return peer_memory_tighter(room, xcomm_user_room(ctx->user, 1), XCOMM_LIMIT_USER_MEMORY);
}

struct xcomm_room xcomm_peer_memory_room(const struct xcomm_worker *worker)
{
	s64 taken = peer_memory_held_in_all(worker) + worker->peer_memory.promised.used;

	return peer_memory_tighter(xcomm_shared_room(worker),
				   worker->attr.peer_memory / 8 * 7 - taken,
				   XCOMM_LIMIT_PEER_MEMORY);
}

void xcomm_limit_count(enum xcomm_genl_limit limit)
{
	if (limit == XCOMM_LIMIT_PEER_MEMORY)
		xcomm_over_quota(XCOMM_SET_PEER_MEMORY);
	else if (limit == XCOMM_LIMIT_USER_MEMORY)
		xcomm_over_quota(XCOMM_SET_USER_MEMORY);
}

void xcomm_limit_log(struct xcomm_worker *worker, enum xcomm_genl_limit limit, const char *who)
{
	static const char *const names[] = {
		[XCOMM_LIMIT_PEER_MEMORY] = "the quota peer_memory",
		[XCOMM_LIMIT_USER_MEMORY] = "the quota user_memory",
		[XCOMM_LIMIT_CGROUP] = "the cgroup's memory.max or memory.high",
	};
	/* What it suppresses comes later, so it need not say how much that was. */
	static struct ratelimit_state rate =
		RATELIMIT_STATE_INIT_FLAGS(rate, DEFAULT_RATELIMIT_INTERVAL,
					   DEFAULT_RATELIMIT_BURST, RATELIMIT_MSG_ON_RELEASE);
	unsigned long logged = READ_ONCE(worker->limit_logged);

	if ((logged && time_in_range(jiffies, logged, logged + LOG_INTERVAL)) ||
	    !__ratelimit(&rate))
		return;
	WRITE_ONCE(worker->limit_logged, jiffies);
	xcomm_worker_log(worker, "%s must wait, because of %s", who, names[limit]);
}
