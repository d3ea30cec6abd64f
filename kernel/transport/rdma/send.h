/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gathering frames into packets, and the credits that pay for them. */
#ifndef XCOMM_TRANSPORT_RDMA_SEND_H
#define XCOMM_TRANSPORT_RDMA_SEND_H

#include "transport/rdma/hub.h"

/* Guarded by the engine lock. */
struct xcomm_rdma_send {
	struct xcomm_rdma_packet *open; /* takes the next frame; pays its credit when queued */
	unsigned int credits; /* buffers at the peer, less those for queued packets */
	unsigned int nr_queued; /* packets in the backlog */
	unsigned int nr_unsent; /* those, and posted ones, that will have a completion */
	unsigned int max_inline;
	bool blocked; /* a reserve has failed, and writable is owed */
	bool starved; /* a reserve has failed since the last packet left */
	bool trim_due; /* the next packet carries XCOMM_RDMA_TRIM */
	bool has_surplus; /* the peer has sent that flag */
};

void *xcomm_rdma_reserve(struct xcomm_conn *base, size_t length);
void xcomm_rdma_commit(struct xcomm_conn *base, size_t length);
int xcomm_rdma_commit_pages(struct xcomm_conn *base, size_t length, struct xcomm_io *io);
void xcomm_rdma_release(struct xcomm_conn *base, const struct xcomm_window *window);
void xcomm_rdma_flush(struct xcomm_conn *base);

void xcomm_rdma_send_seal(struct xcomm_rdma_conn *conn);
int xcomm_rdma_send_add_credits(struct xcomm_rdma_conn *conn, unsigned int credits);
void xcomm_rdma_send_resume(struct xcomm_rdma_conn *conn);
/* False if there is no credit for it now. */
bool xcomm_rdma_send_trim(struct xcomm_rdma_conn *conn);

void xcomm_rdma_packet_stamp(struct xcomm_rdma_conn *conn, struct xcomm_rdma_packet *packet);
void xcomm_rdma_packet_sent(struct xcomm_rdma_conn *conn, struct xcomm_rdma_packet *packet);

#endif
