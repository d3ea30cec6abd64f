// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "core/peer.h"

struct xcomm_peer *xcomm_peer_find(struct xcomm_worker *worker, xcomm_handle id)
{
	return xcomm_id_entry(xcomm_id_tree_find(&worker->peers, id), struct xcomm_peer, id);
}

static void peer_unlist_dead(struct xcomm_worker *worker, struct xcomm_peer *peer)
{
	if (list_empty(&peer->dead_link))
		return;
	list_del_init(&peer->dead_link);
	xcomm_account_add(&worker->dead_memory, -(s64)sizeof(*peer));
}

static void peer_free(struct xcomm_worker *worker, struct xcomm_peer *peer)
{
	peer_unlist_dead(worker, peer);
	xcomm_id_tree_del(&worker->peers, &peer->id);
	kfree(peer);
}

static void peer_forget_oldest(struct xcomm_worker *worker)
{
	peer_free(worker, list_first_entry(&worker->dead_peers, struct xcomm_peer, dead_link));
}

struct xcomm_peer *xcomm_peer_get(struct xcomm_worker *worker, xcomm_handle id)
{
	struct xcomm_peer *peer = xcomm_peer_find(worker, id);

	if (!peer) {
		peer = kzalloc(sizeof(*peer), GFP_KERNEL_ACCOUNT);
		if (!peer)
			return NULL;
		INIT_LIST_HEAD(&peer->dead_link);
		xcomm_id_tree_add(&worker->peers, &peer->id, id);
	}

	peer_unlist_dead(worker, peer);
	peer->nr_endpoints++;
	peer->nr_live++;
	peer->lost = false;
	peer->status = 0;
	return peer;
}

void xcomm_peer_put(struct xcomm_worker *worker, struct xcomm_peer *peer)
{
	if (--peer->nr_endpoints)
		return;
	if (!peer->remembered || !peer->status ||
	    xcomm_account_charge(&worker->dead_memory, sizeof(*peer), false)) {
		peer_free(worker, peer);
		return;
	}

	list_add_tail(&peer->dead_link, &worker->dead_peers);
	if (worker->dead_memory.used / sizeof(*peer) > worker->attr.max_endpoints)
		peer_forget_oldest(worker);
}

void xcomm_peers_free(struct xcomm_worker *worker)
{
	while (!list_empty(&worker->dead_peers)) {
		peer_forget_oldest(worker);
		cond_resched();
	}
}
