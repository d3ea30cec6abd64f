/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive buffers, and the credits that tell the peer about them. */
#ifndef XCOMM_TRANSPORT_RDMA_RECV_H
#define XCOMM_TRANSPORT_RDMA_RECV_H

#include <rdma/ib_verbs.h>

struct xcomm_rdma_conn;

/* Guarded by the engine lock. */
struct xcomm_rdma_recv {
	struct list_head posted; /* in the order in which they will complete */
	struct list_head spent;
	unsigned int nr_buffers;
	unsigned int nr_spent;
	unsigned int granted; /* posted, and the peer has been told */
	unsigned int owed; /* posted, and it has not */
	unsigned int grown; /* taken from the hub's budget */
	struct list_head grown_link; /* in hub->grown, while there are any */
	bool active; /* frames have come since the hub's last tick */
	bool trimming; /* a grown buffer is freed when it is spent */
};

void xcomm_rdma_recv_init(struct xcomm_rdma_recv *recv);
int xcomm_rdma_recv_start(struct xcomm_rdma_conn *conn);
void xcomm_rdma_recv_free(struct xcomm_rdma_conn *conn);
void xcomm_rdma_recv_repost(struct xcomm_rdma_conn *conn);
int xcomm_rdma_recv_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc);

/* On each tick of the hub, for one that has grown. */
void xcomm_rdma_recv_trim_if_idle(struct xcomm_rdma_conn *conn);
/* Give grown buffers back to the budget. */
void xcomm_rdma_recv_shrink(struct xcomm_rdma_conn *conn, unsigned int buffers);

/* The credits for a packet that is leaving. */
static inline unsigned int xcomm_rdma_recv_grant(struct xcomm_rdma_recv *recv)
{
	unsigned int credits = recv->owed;

	recv->granted += credits;
	recv->owed = 0;
	return credits;
}

/* A ping-pong stays just clear of this, and so never needs a packet only for credits. */
static inline bool xcomm_rdma_recv_peer_is_low(const struct xcomm_rdma_recv *recv)
{
	return 2 * recv->granted < recv->nr_buffers;
}

static inline bool xcomm_rdma_recv_batch_is_due(const struct xcomm_rdma_recv *recv)
{
	return recv->nr_spent >= recv->nr_buffers / 4;
}

#endif
