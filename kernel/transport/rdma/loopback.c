// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Copies between a buffer and memory that only a device can reach, such as a GPU's. A queue pair
 * that is connected to itself sends the one and receives into the other, so there is no remote key.
 */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "transport/rdma/rdma.h"
#include "transport/rdma/retry.h"

#define BOUNCE_PAGES 4
#define BOUNCE_SIZE (BOUNCE_PAGES * PAGE_SIZE)
/* One more for ib_drain_qp(). */
#define DEPTH (BOUNCE_PAGES + 1)
/* An adapter gives up after half a second, but rxe never does. */
#define ACK_TIMEOUT 14
#define COPY_TIMEOUT (10 * HZ)

/* Guarded by the device's loopback_lock. */
struct xcomm_rdma_loopback {
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_qp_attr attr; /* all that connects it */
	bool is_connected;
	void *bounce;
	u64 bounce_dma;

	/* Written by the CQ's handler while a copy waits. */
	struct ib_cqe cqe;
	struct completion done; /* once for each work request */
	bool has_failed;
};

static struct xcomm_rdma_device *loopback_device(const struct xcomm_dma_dev *dma_dev)
{
	return container_of(dma_dev, struct xcomm_rdma_device, dma_dev);
}

static void loopback_complete(struct ib_cq *cq, struct ib_wc *wc)
{
	struct xcomm_rdma_loopback *loopback = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS)
		WRITE_ONCE(loopback->has_failed, true);
	complete(&loopback->done);
}

static int loopback_create_qp(struct xcomm_rdma_loopback *loopback)
{
	struct ib_qp_init_attr attr = {
		.send_cq = loopback->cq,
		.recv_cq = loopback->cq,
		.cap.max_send_wr = DEPTH,
		.cap.max_recv_wr = DEPTH,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};

	loopback->qp = ib_create_qp(loopback->pd, &attr);
	return PTR_ERR_OR_ZERO(loopback->qp);
}

/* It serves every user, and so is charged to none. */
static struct xcomm_rdma_loopback *loopback_create(struct ib_device *ib)
{
	struct xcomm_rdma_loopback *loopback = kzalloc(sizeof(*loopback), GFP_KERNEL);

	if (!loopback)
		return NULL;
	loopback->cqe.done = loopback_complete;
	init_completion(&loopback->done);
	loopback->bounce = kmalloc(BOUNCE_SIZE, GFP_KERNEL);
	if (!loopback->bounce)
		goto err_free;
	loopback->bounce_dma =
		ib_dma_map_single(ib, loopback->bounce, BOUNCE_SIZE, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(ib, loopback->bounce_dma))
		goto err_free;
	loopback->pd = ib_alloc_pd(ib, 0);
	if (IS_ERR(loopback->pd))
		goto err_unmap;
	loopback->cq = ib_alloc_cq_any(ib, loopback, 2 * DEPTH, IB_POLL_SOFTIRQ);
	if (IS_ERR(loopback->cq))
		goto err_free_pd;
	if (!loopback_create_qp(loopback))
		return loopback;

	ib_free_cq(loopback->cq);
err_free_pd:
	ib_dealloc_pd(loopback->pd);
err_unmap:
	ib_dma_unmap_single(ib, loopback->bounce_dma, BOUNCE_SIZE, DMA_BIDIRECTIONAL);
err_free:
	kfree(loopback->bounce);
	kfree(loopback);
	return NULL;
}

static void loopback_free(struct xcomm_rdma_device *device)
{
	struct xcomm_rdma_loopback *loopback = device->loopback;

	if (!loopback)
		return;
	device->loopback = NULL;
	ib_destroy_qp(loopback->qp);
	ib_free_cq(loopback->cq);
	ib_dealloc_pd(loopback->pd);
	ib_dma_unmap_single(device->ib, loopback->bounce_dma, BOUNCE_SIZE, DMA_BIDIRECTIONAL);
	kfree(loopback->bounce);
	kfree(loopback);
}

/* On RoCE the last. The first are the defaults, which Linux cannot replace while in use. */
static const struct ib_gid_attr *loopback_get_gid(struct ib_device *ib, u32 port, int nr_gids)
{
	const struct ib_gid_attr *gid = ERR_PTR(-ENOENT);

	for (int i = rdma_protocol_roce(ib, port) ? nr_gids : 1; i-- && IS_ERR(gid);)
		gid = rdma_get_gid_attr(ib, port, i);
	return gid;
}

/* The path from @port to itself. iWARP connects only through its connection manager. */
static bool loopback_find_path(struct ib_device *ib, u32 port, struct ib_qp_attr *attr)
{
	struct rdma_ah_attr *ah = &attr->ah_attr;
	const struct ib_gid_attr *gid;
	struct ib_port_attr state;
	int err = 0;

	if (rdma_protocol_iwarp(ib, port) || ib_query_port(ib, port, &state) ||
	    state.state != IB_PORT_ACTIVE)
		return false;
	gid = loopback_get_gid(ib, port, state.gid_tbl_len);
	if (IS_ERR(gid))
		return false;

	*attr = (struct ib_qp_attr){
		.port_num = port,
		.path_mtu = state.active_mtu,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = XCOMM_RDMA_RETRIES,
		.ah_attr.type = rdma_ah_find_type(ib, port),
	};
	rdma_ah_set_port_num(ah, port);
	rdma_ah_set_dlid(ah, state.lid);
	if (rdma_protocol_roce(ib, port) || rdma_is_grh_required(ib, port))
		rdma_ah_set_grh(ah, (union ib_gid *)&gid->gid, 0, gid->index, 1, 0);
	if (rdma_protocol_roce(ib, port))
		err = rdma_read_gid_l2_fields(gid, NULL, ah->roce.dmac);
	rdma_put_gid_attr(gid);
	return !err;
}

static bool loopback_connect(struct xcomm_rdma_loopback *loopback)
{
	static const struct {
		enum ib_qp_state state;
		int mask;
	} steps[] = {
		{ IB_QPS_RESET },
		{ IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS },
		{ IB_QPS_RTR, IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
				      IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER },
		{ IB_QPS_RTS, IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
				      IB_QP_MAX_QP_RD_ATOMIC },
	};

	loopback->attr.dest_qp_num = loopback->qp->qp_num;
	for (unsigned int i = 0; i < ARRAY_SIZE(steps) && !loopback->is_connected; i++) {
		loopback->attr.qp_state = steps[i].state;
		if (ib_modify_qp(loopback->qp, &loopback->attr, IB_QP_STATE | steps[i].mask))
			break;
		loopback->is_connected = steps[i].state == IB_QPS_RTS;
	}
	return loopback->is_connected;
}

static int loopback_set_up(struct xcomm_rdma_device *device, bool anew)
{
	struct ib_qp_attr attr;
	bool has_path = false;
	int err = -EMEDIUMTYPE;
	u32 port;

	/* First, since engines take the lock and this may take the RTNL. */
	rdma_for_each_port(device->ib, port)
		has_path = has_path || loopback_find_path(device->ib, port, &attr);

	mutex_lock(&device->loopback_lock);
	if (anew)
		loopback_free(device);
	if (has_path) {
		device->loopback = device->loopback ?: loopback_create(device->ib);
		err = -ENOMEM;
	}
	if (has_path && device->loopback) {
		device->loopback->attr = attr;
		err = loopback_connect(device->loopback) ? 0 : -EMEDIUMTYPE;
	}
	mutex_unlock(&device->loopback_lock);
	return err;
}

static int loopback_prepare(const struct xcomm_dma_dev *dma_dev)
{
	WRITE_ONCE(loopback_device(dma_dev)->needs_loopback, true);
	return loopback_set_up(loopback_device(dma_dev), false);
}

/* The old queue pair must go even without a new path, since it keeps its GID's place taken. */
void xcomm_rdma_loopback_renew(struct xcomm_rdma_device *device)
{
	if (READ_ONCE(device->needs_loopback))
		loopback_set_up(device, true);
}

void xcomm_rdma_loopback_destroy(struct xcomm_rdma_device *device)
{
	loopback_free(device);
	mutex_destroy(&device->loopback_lock);
}

static int loopback_post(struct xcomm_rdma_loopback *loopback, u64 to, u64 from, u32 length)
{
	struct ib_sge sink = { to, length, loopback->pd->local_dma_lkey };
	struct ib_sge source = { from, length, loopback->pd->local_dma_lkey };
	struct ib_recv_wr recv = { .wr_cqe = &loopback->cqe, .sg_list = &sink, .num_sge = 1 };
	struct ib_send_wr send = {
		.wr_cqe = &loopback->cqe,
		.sg_list = &source,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};

	return ib_post_recv(loopback->qp, &recv, NULL) ?: ib_post_send(loopback->qp, &send, NULL);
}

/* Between the bounce buffer and at most as many pages. Afterwards the device touches neither. */
static bool loopback_move(struct xcomm_rdma_loopback *loopback, const dma_addr_t *pages,
			  unsigned int offset, size_t length, bool write)
{
	unsigned int awaited = 0;
	bool works = true;

	loopback->has_failed = false;
	reinit_completion(&loopback->done);
	for (size_t done = 0, piece; works && done < length; done += piece, awaited += 2) {
		u64 far = pages[(offset + done) >> PAGE_SHIFT] + offset_in_page(offset + done);
		u64 near = loopback->bounce_dma + done;

		piece = min_t(size_t, length - done, PAGE_SIZE - offset_in_page(offset + done));
		works = !loopback_post(loopback, write ? far : near, write ? near : far, piece);
	}
	while (works && awaited--)
		works = wait_for_completion_timeout(&loopback->done, COPY_TIMEOUT) &&
			!READ_ONCE(loopback->has_failed);
	if (!works) {
		ib_drain_qp(loopback->qp);
		loopback->is_connected = false;
	}
	return works;
}

static bool loopback_copy_part(struct xcomm_rdma_device *device, const dma_addr_t *pages,
			       unsigned int offset, void *bytes, size_t length, bool write)
	__must_hold(&device->loopback_lock)
{
	struct xcomm_rdma_loopback *loopback = device->loopback;
	bool works;

	if (!loopback || !loopback_connect(loopback))
		return false;
	if (write)
		memcpy(loopback->bounce, bytes, length);
	ib_dma_sync_single_for_device(device->ib, loopback->bounce_dma, length, DMA_BIDIRECTIONAL);
	works = loopback_move(loopback, pages, offset, length, write);
	ib_dma_sync_single_for_cpu(device->ib, loopback->bounce_dma, length, DMA_BIDIRECTIONAL);
	if (works && !write)
		memcpy(bytes, loopback->bounce, length);
	return works;
}

static int loopback_copy(const struct xcomm_dma_dev *dma_dev, const dma_addr_t *pages, u64 offset,
			 void *bytes, size_t length, bool write)
{
	struct xcomm_rdma_device *device = loopback_device(dma_dev);
	bool works = true;

	for (size_t part; works && length; length -= part, bytes += part, offset += part) {
		part = min_t(size_t, length, BOUNCE_SIZE - offset_in_page(offset));
		mutex_lock(&device->loopback_lock);
		works = loopback_copy_part(device, pages + (offset >> PAGE_SHIFT),
					   offset_in_page(offset), bytes, part, write);
		mutex_unlock(&device->loopback_lock);
	}
	if (!works)
		dev_warn_ratelimited(&device->ib->dev, "xcomm: a copy of device memory failed\n");
	return works ? 0 : -EMEDIUMTYPE;
}

void xcomm_rdma_loopback_init(struct xcomm_rdma_device *device)
{
	mutex_init(&device->loopback_lock);
	device->dma_dev.prepare_copy = loopback_prepare;
	device->dma_dev.copy = loopback_copy;
}
