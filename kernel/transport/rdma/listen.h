/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ports, and the knocks that arrive at them. */
#ifndef XCOMM_TRANSPORT_RDMA_LISTEN_H
#define XCOMM_TRANSPORT_RDMA_LISTEN_H

#include <linux/kref.h>
#include <rdma/rdma_cm.h>

#include "transport/transport.h"

/*
 * It holds no verbs object. Its id goes to whoever takes it first with xchg(): an
 * accept, or the work item that follows a reject or the loss of client or device.
 */
struct xcomm_rdma_knock {
	struct xcomm_knock base;
	struct rdma_cm_id *id;

	/* Fixed: the RDMA READs that the client can answer, and wants to make. */
	u8 reads_out;
	u8 reads_in;

	struct kref ref; /* one for the port or the owner, and one while dismiss is queued */
	struct work_struct dismiss;
	u8 reject_reason; /* written once, before dismiss is queued */

	struct list_head link; /* guarded by the port's lock */
};

/* port.c */
struct xcomm_port *xcomm_rdma_listen(struct xcomm_loop *loop, const struct sockaddr_storage *addr,
				     const struct xcomm_params *params);
void xcomm_rdma_unlisten(struct xcomm_port *base);

/* knock.c */
struct xcomm_rdma_knock *xcomm_rdma_knock_create(struct rdma_cm_id *id,
						 const struct rdma_conn_param *param);
struct xcomm_conn *xcomm_rdma_accept(struct xcomm_loop *loop, struct xcomm_knock *base,
				     const u8 *answer, const struct xcomm_params *params);
void xcomm_rdma_send_reject(struct rdma_cm_id *id, u8 reason);
void xcomm_rdma_reject(struct xcomm_knock *base, u8 reason);

#endif
