// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "transport/local/link.h"

struct xcomm_local_link *xcomm_local_link_alloc(void)
{
	struct xcomm_local_link *link = kzalloc(sizeof(*link), GFP_KERNEL_ACCOUNT);

	if (!link)
		return NULL;

	spin_lock_init(&link->client.lock);
	spin_lock_init(&link->server.lock);
	xcomm_shm_init(&link->shm);
	kref_init(&link->ref);
	link->conn_req.transport = &xcomm_local_transport;
	link->conn_req.peer = &link->client.caller;
	return link;
}

static void xcomm_local_link_free(struct kref *ref)
{
	struct xcomm_local_link *link = container_of(ref, struct xcomm_local_link, ref);

	xcomm_local_queue_destroy(&link->client.queue);
	xcomm_local_queue_destroy(&link->server.queue);
	xcomm_caller_destroy(&link->client.caller);
	xcomm_caller_destroy(&link->server.caller);
	xcomm_client_port_put(&link->client_port);
	xcomm_shm_destroy(&link->shm);
	kfree(link);
}

void xcomm_local_link_put(struct xcomm_local_link *link)
{
	kref_put(&link->ref, xcomm_local_link_free);
}

static void xcomm_local_end_wake(struct xcomm_local_end *end)
{
	spin_lock(&end->lock);
	if (end->poller)
		xcomm_poller_wake(end->poller);
	spin_unlock(&end->lock);
}

static void xcomm_local_end_announce(struct xcomm_local_end *end, struct xcomm_local_end *peer,
				     enum xcomm_local_status status)
{
	/* Whoever sees the status also sees the reject reason, and the last frames published. */
	smp_store_release(&end->status, status);
	xcomm_local_end_wake(peer);
}

/* The transport itself turns connection requests away with a @reason of zero. */
void xcomm_local_reject(struct xcomm_conn_req *conn_req, u8 reason)
{
	struct xcomm_local_link *link = container_of(conn_req, struct xcomm_local_link, conn_req);

	link->reject_reason = reason;
	xcomm_local_end_announce(&link->server, &link->client, XCOMM_LOCAL_END_REFUSED);
	xcomm_local_link_put(link);
}

void xcomm_local_end_open(struct xcomm_local_end *end, struct xcomm_local_end *peer,
			  struct xcomm_poller *poller)
{
	spin_lock(&end->lock);
	end->poller = poller;
	spin_unlock(&end->lock);

	xcomm_local_end_announce(end, peer, XCOMM_LOCAL_END_OPEN);
}

/* On return the peer touches neither this side's poller nor its pages. */
void xcomm_local_end_close(struct xcomm_local_end *end, struct xcomm_local_end *peer)
{
	spin_lock(&end->lock);
	end->poller = NULL;
	xcomm_windows_close_all(&end->windows);
	/* As in xcomm_local_end_announce(), but before a copy can fail for want of a window. */
	smp_store_release(&end->status, XCOMM_LOCAL_END_CLOSED);
	spin_unlock(&end->lock);

	xcomm_local_end_wake(peer);
}

/* The caller must then look once more for what it wants. */
void xcomm_local_end_arm(struct xcomm_local_end *end, unsigned int wants)
{
	/* Pairs with xcomm_local_end_notify(): either we see the event, or the peer sees this. */
	smp_store_mb(end->wants, wants);
}

/* Wake @end for @events, which are already visible, unless it is polling anyway. */
void xcomm_local_end_notify(struct xcomm_local_end *end, unsigned int events)
{
	/* Pairs with xcomm_local_end_arm(). */
	smp_mb();
	if (!(READ_ONCE(end->wants) & events))
		return;

	/* This may undo a newer arm, but the wake-up leads to another. */
	WRITE_ONCE(end->wants, 0);
	xcomm_local_end_wake(end);
}
