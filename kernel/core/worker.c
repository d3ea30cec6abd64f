// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "core/worker.h"

static void worker_release(struct kref *ref)
{
	queue_work(xcomm_cleanup_wq, &container_of(ref, struct xcomm_worker, ref)->free_work);
}

void xcomm_worker_put(struct xcomm_worker *worker)
{
	kref_put(&worker->ref, worker_release);
}

/* What is optional gets only half of the quota, so that new endpoints find room. */
int xcomm_peer_memory_reserve(struct xcomm_worker *worker, u64 bytes, bool optional)
{
	u64 limit = optional ? worker->attr.peer_memory / 2 : worker->attr.peer_memory;
	u64 total = worker->peer_memory + bytes;

	xcomm_assert_engine(worker);

	if (total > limit)
		return optional ? -ENOBUFS : xcomm_over_quota(XCOMM_SET_PEER_MEMORY);
	if (total > worker->peer_memory_charged) {
		if (xcomm_user_charge(worker->ctx->user, total - worker->peer_memory_charged,
				      optional))
			return -EDQUOT;
		worker->peer_memory_charged = total;
	}
	worker->peer_memory = total;
	return 0;
}

int xcomm_peer_memory_catch_up(struct xcomm_worker *worker)
{
	/* More than the least windows, which an endpoint gets whatever the quota says. */
	u64 allowance = (u64)worker->nr_endpoints * SZ_32K;

	if (worker->peer_memory <= worker->peer_memory_charged + allowance)
		return 0;
	return xcomm_peer_memory_reserve(worker, 0, false);
}

void xcomm_peer_memory_settle(struct xcomm_worker *worker)
{
	if (worker->peer_memory >= worker->peer_memory_charged)
		return;
	xcomm_user_uncharge(worker->ctx->user, worker->peer_memory_charged - worker->peer_memory);
	worker->peer_memory_charged = worker->peer_memory;
}
