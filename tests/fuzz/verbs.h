/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Stands in for <rdma/ib_verbs.h>, as far as the rdma transport's packets use it. */
#ifndef FUZZ_VERBS_H
#define FUZZ_VERBS_H

/* clang-format off */
enum dma_data_direction { DMA_TO_DEVICE, DMA_FROM_DEVICE };
enum { RDMA_DRIVER_SIW };
enum { IB_WR_SEND, IB_WR_SEND_WITH_INV, IB_WR_RDMA_WRITE };
enum { IB_SEND_INLINE = 1, IB_SEND_SIGNALED = 2 };
enum { IB_WC_RECV };
enum { IB_WC_WITH_INVALIDATE = 1 };

struct ib_device { struct { int driver_id; } ops; };
struct ib_pd { u32 local_dma_lkey; };
struct ib_reg_wr { int unused; };
struct ib_event_handler { int unused; };
/* clang-format on */

struct ib_qp;

struct ib_sge {
	u64 addr;
	u32 length;
	u32 lkey;
};

struct ib_recv_wr {
	struct ib_recv_wr *next;
	u64 wr_id;
	struct ib_sge *sg_list;
	int num_sge;
};

struct ib_send_wr {
	struct ib_send_wr *next;
	u64 wr_id;
	struct ib_sge *sg_list;
	int num_sge;
	int opcode;
	int send_flags;
	struct {
		u32 invalidate_rkey;
	} ex;
};

struct ib_rdma_wr {
	struct ib_send_wr wr;
	u32 rkey;
};

struct ib_wc {
	u64 wr_id;
	int opcode;
	u32 byte_len;
	int wc_flags;
	struct {
		u32 invalidate_rkey;
	} ex;
};

static inline void ib_dma_sync_single_for_cpu(struct ib_device *device, u64 addr, size_t size,
					      enum dma_data_direction dir)
{
}

#define ib_dma_sync_single_for_device ib_dma_sync_single_for_cpu

int ib_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
int ib_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);

#endif
