/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Pages that the protocol has lent: their DMA mapping and their registration. */
#ifndef XCOMM_TRANSPORT_RDMA_LOAN_H
#define XCOMM_TRANSPORT_RDMA_LOAN_H

#include <linux/scatterlist.h>

#include "transport/rdma/pd.h"
#include "transport/rdma/sq.h"

/* The transport_data of an xcomm_io. Guarded by the engine lock. */
struct xcomm_rdma_loan {
	struct xcomm_io *io;
	struct list_head link; /* in conn->loans or conn->grants */
	struct xcomm_rdma_mr *mr; /* or NULL */
	bool exposed; /* a window that neither side has begun to close */

	struct xcomm_rdma_op op;
	struct ib_send_wr invalidate_wr;
	struct ib_reg_wr register_wr;
	struct ib_rdma_wr rdma_wr;
	struct ib_sge sge[XCOMM_RDMA_MAX_SGE];

	enum dma_data_direction dir;
	unsigned int nr_mapped;
	unsigned int nr_sg; /* zero if a dma-buf's exporter has mapped them */
	struct scatterlist sg[];
};

struct xcomm_rdma_loan *xcomm_rdma_loan_create(struct xcomm_rdma_conn *conn, struct xcomm_io *io,
					       enum dma_data_direction dir);
void xcomm_rdma_loan_free(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan);
void xcomm_rdma_loan_done(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan);
void xcomm_rdma_loan_discard(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan);

unsigned int xcomm_rdma_loan_describe(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan,
				      struct ib_sge *sge);
int xcomm_rdma_loan_register(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan,
			     int access);
void xcomm_rdma_loan_invalidate(struct xcomm_rdma_loan *loan);

/* window.c */
int xcomm_rdma_expose(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_rdma_grant(struct xcomm_conn *base, struct xcomm_io *io, u32 rights);
bool xcomm_rdma_revoke(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_rdma_window_invalidated(struct xcomm_rdma_conn *conn, u32 key);

/* rw.c */
int xcomm_rdma_write(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_rdma_read(struct xcomm_conn *base, struct xcomm_io *io);

#endif
