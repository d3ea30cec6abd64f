// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A queue pair's life. An error stops it for all its peers, and rxe takes a full or missing link
 * for one. A reset keeps its number, so to its connections that is only a loss of datagrams.
 */
#include <linux/slab.h>

#include "quota/user.h"
#include "transport/rdma/drivers.h"
#include "transport/ud/ud.h"

#define INLINE_SIZE 96
#define MAX_MTU SZ_4K

static void udqp_wake(struct xcomm_ud_qp *qp, const int *outcome)
{
	unsigned long flags;

	spin_lock_irqsave(&qp->wake_lock, flags);
	if (outcome)
		qp->outcome = *outcome;
	if (!qp->muted)
		xcomm_poller_wake(&qp->poller);
	spin_unlock_irqrestore(&qp->wake_lock, flags);
}

static void udqp_interrupt(struct ib_cq *cq, void *context)
{
	udqp_wake(context, NULL);
}

static int udqp_try_create(struct xcomm_ud_qp *qp, unsigned int max_inline)
{
	struct ib_qp_init_attr attr = {
		.send_cq = qp->cq,
		.recv_cq = qp->cq,
		.cap.max_send_wr = XCOMM_UD_SQ_DEPTH,
		.cap.max_recv_wr = XCOMM_UD_RQ_DEPTH,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 2,
		.cap.max_inline_data = max_inline,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_UD,
		.port_num = qp->port,
	};
	struct ib_qp *ib = ib_create_qp(qp->device->pd, &attr);

	if (IS_ERR(ib))
		return PTR_ERR(ib);
	qp->ib = ib;
	qp->max_inline = min(max_inline, attr.cap.max_inline_data);
	return 0;
}

static int udqp_create_objects(struct xcomm_ud_qp *qp)
{
	const struct ib_cq_init_attr attr = { XCOMM_UD_SQ_DEPTH + XCOMM_UD_RQ_DEPTH, qp->vector };
	struct xcomm_rdma_device *rdma = qp->device->rdma;
	struct ib_cq *cq = ib_create_cq(rdma->ib, udqp_interrupt, NULL, qp, &attr);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	qp->cq = cq;
	if (!rdma->caps.loses_inline && !udqp_try_create(qp, INLINE_SIZE))
		return 0;
	return udqp_try_create(qp, 0);
}

static int udqp_modify(struct xcomm_ud_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = {
		.qp_state = state,
		.pkey_index = qp->pkey_index,
		.port_num = qp->port,
		.qkey = XCOMM_UD_QKEY,
	};

	return ib_modify_qp(qp->ib, &attr, IB_QP_STATE | mask);
}

static int udqp_empty_queues(struct xcomm_ud_qp *qp)
{
	int err = udqp_modify(qp, IB_QPS_RESET, 0);

	while (!err && ib_poll_cq(qp->cq, ARRAY_SIZE(qp->wc), qp->wc) > 0)
		cond_resched();
	qp->nr_posted = 0;
	qp->nr_completed = 0;
	qp->spent = NULL;
	qp->nr_spent = 0;
	return err;
}

static int udqp_post_receives(struct xcomm_ud_qp *qp)
{
	u32 lkey = qp->device->pd->local_dma_lkey;
	struct ib_recv_wr *first = NULL;

	for (unsigned int i = XCOMM_UD_RQ_DEPTH; i--;) {
		struct xcomm_ud_recv *recv = &qp->recvs[i];

		recv->sges[0] = (struct ib_sge){ recv->buffer.dma, qp->buffer_size, lkey };
		recv->sges[1] = (struct ib_sge){ qp->overflow.dma, MAX_MTU, lkey };
		recv->wr = (struct ib_recv_wr){
			.next = first,
			.wr_id = XCOMM_UD_WR_RECV | i,
			.sg_list = recv->sges,
			.num_sge = ARRAY_SIZE(recv->sges),
		};
		first = &recv->wr;
	}
	return ib_post_recv(qp->ib, first, NULL);
}

static void udqp_start_work(struct work_struct *work)
{
	struct xcomm_ud_qp *qp = container_of(work, struct xcomm_ud_qp, start_work);
	int err = qp->ib ? udqp_empty_queues(qp) : udqp_create_objects(qp);

	err = err ?: udqp_modify(qp, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY);
	err = err ?: udqp_post_receives(qp);
	err = err ?: udqp_modify(qp, IB_QPS_RTR, 0);
	err = err ?: udqp_modify(qp, IB_QPS_RTS, IB_QP_SQ_PSN);
	udqp_wake(qp, &err);
}

static void udqp_start(struct xcomm_ud_qp *qp)
{
	spin_lock_irq(&qp->wake_lock);
	qp->outcome = -EINPROGRESS;
	spin_unlock_irq(&qp->wake_lock);
	qp->state = XCOMM_UD_QP_STARTING;
	queue_work(xcomm_ud_wq, &qp->start_work);
}

static void udqp_unlist(struct xcomm_ud_qp *qp)
{
	mutex_lock(&xcomm_ud_lock);
	list_del_init(&qp->link);
	mutex_unlock(&xcomm_ud_lock);
}

/* Later connections get another. */
void xcomm_ud_qp_fail(struct xcomm_ud_qp *qp)
{
	struct xcomm_ud_conn *conn;
	unsigned long index;

	dev_warn_ratelimited(&qp->device->rdma->ib->dev, "xcomm: a UD queue pair has failed\n");
	qp->state = XCOMM_UD_QP_FAILED;
	udqp_unlist(qp);
	xa_for_each(&qp->conns, index, conn)
		xcomm_poller_activate(&conn->poller);
}

void xcomm_ud_qp_advance(struct xcomm_ud_qp *qp)
{
	int outcome;

	if (qp->state == XCOMM_UD_QP_BROKEN)
		udqp_start(qp);
	if (qp->state != XCOMM_UD_QP_STARTING)
		return;

	spin_lock_irq(&qp->wake_lock);
	outcome = qp->outcome;
	spin_unlock_irq(&qp->wake_lock);
	if (!outcome)
		qp->state = XCOMM_UD_QP_READY;
	else if (outcome != -EINPROGRESS)
		xcomm_ud_qp_fail(qp);
}

static bool udqp_alloc_buffer(struct xcomm_ud_qp *qp, struct xcomm_rdma_buffer *buffer, size_t size,
			      enum dma_data_direction dir)
{
	struct ib_device *ib = qp->device->rdma->ib;
	void *data = kzalloc(size, GFP_KERNEL_ACCOUNT);

	if (!data)
		return false;
	buffer->dma = ib_dma_map_single(ib, data, size, dir);
	if (ib_dma_mapping_error(ib, buffer->dma))
		kfree(data);
	else
		buffer->data = data;
	return buffer->data;
}

static void udqp_free_buffer(struct xcomm_ud_qp *qp, struct xcomm_rdma_buffer *buffer, size_t size,
			     enum dma_data_direction dir)
{
	if (buffer->data)
		ib_dma_unmap_single(qp->device->rdma->ib, buffer->dma, size, dir);
	kfree(buffer->data);
}

static void udqp_free_work(struct work_struct *work)
{
	struct xcomm_ud_qp *qp = container_of(work, struct xcomm_ud_qp, free_work);

	cancel_work_sync(&qp->start_work);
	if (qp->ib)
		ib_destroy_qp(qp->ib);
	if (qp->cq)
		xcomm_rdma_destroy_cq(qp->device->rdma, qp->cq);
	for (unsigned int i = 0; i < XCOMM_UD_SQ_DEPTH; i++) {
		udqp_free_buffer(qp, &qp->sends[i].buffer, qp->buffer_size, DMA_TO_DEVICE);
		if (qp->sends[i].host)
			xcomm_ud_host_put(qp->sends[i].host);
	}
	for (unsigned int i = 0; i < XCOMM_UD_RQ_DEPTH; i++)
		udqp_free_buffer(qp, &qp->recvs[i].buffer, qp->buffer_size, DMA_FROM_DEVICE);
	udqp_free_buffer(qp, &qp->overflow, MAX_MTU, DMA_FROM_DEVICE);
	xcomm_rdma_uncharge(&qp->charge);
	xcomm_user_uncharge(qp->user, qp->cost);
	xcomm_user_put(qp->user);
	xcomm_ud_device_put(qp->device);
	kvfree(qp);
}

static int udqp_furnish(struct xcomm_ud_qp *qp)
{
	size_t cost = sizeof(*qp) + (XCOMM_UD_SQ_DEPTH + XCOMM_UD_RQ_DEPTH) * qp->buffer_size;
	int err = xcomm_rdma_charge(&qp->charge, qp->device->rdma, qp->user, XCOMM_RDMA_QP) ?:
			  xcomm_user_charge(qp->user, cost, false);

	if (err)
		return err;
	qp->cost = cost;
	for (unsigned int i = 0; i < XCOMM_UD_SQ_DEPTH; i++)
		if (!udqp_alloc_buffer(qp, &qp->sends[i].buffer, qp->buffer_size, DMA_TO_DEVICE))
			return -ENOMEM;
	for (unsigned int i = 0; i < XCOMM_UD_RQ_DEPTH; i++)
		if (!udqp_alloc_buffer(qp, &qp->recvs[i].buffer, qp->buffer_size, DMA_FROM_DEVICE))
			return -ENOMEM;
	return udqp_alloc_buffer(qp, &qp->overflow, MAX_MTU, DMA_FROM_DEVICE) ? 0 : -ENOMEM;
}

static struct xcomm_ud_qp *udqp_create(struct xcomm_loop *loop, const struct xcomm_ud_host *host,
				       const struct xcomm_poller_ops *ops)
{
	struct xcomm_ud_qp *qp = kvzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	struct ib_device *ib = host->device->rdma->ib;
	int err;

	if (!qp)
		return ERR_PTR(-ENOMEM);
	qp->device = host->device;
	refcount_inc(&qp->device->users);
	qp->user = xcomm_user_get(loop->domain->user);
	qp->port = host->port;
	qp->pkey_index = host->pkey_index;
	qp->buffer_size = host->mtu;
	qp->vector = xcomm_rdma_vector_near(loop->cpu, dev_to_node(&ib->dev), ib->num_comp_vectors);
	INIT_WORK(&qp->start_work, udqp_start_work);
	INIT_WORK(&qp->free_work, udqp_free_work);
	spin_lock_init(&qp->wake_lock);
	xcomm_poller_init(&qp->poller, loop, ops);
	xa_init_flags(&qp->conns, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&qp->waiters);
	qp->segments = (struct xcomm_account){ qp->user, loop->domain->cgroup, SZ_64K };

	err = udqp_furnish(qp);
	if (err) {
		queue_work(xcomm_ud_wq, &qp->free_work);
		return ERR_PTR(err);
	}
	mutex_lock(&xcomm_ud_lock);
	list_add(&qp->link, &qp->device->qps);
	mutex_unlock(&xcomm_ud_lock);
	udqp_start(qp);
	return qp;
}

static struct xcomm_ud_qp *udqp_find(struct xcomm_loop *loop, const struct xcomm_ud_host *host)
{
	struct xcomm_ud_qp *qp, *found = NULL;

	mutex_lock(&xcomm_ud_lock);
	list_for_each_entry(qp, &host->device->qps, link)
		if (qp->poller.loop == loop && qp->port == host->port &&
		    qp->pkey_index == host->pkey_index)
			found = qp;
	mutex_unlock(&xcomm_ud_lock);
	return found;
}

static void udqp_destroy_if_unused(struct xcomm_ud_qp *qp)
{
	if (!xa_empty(&qp->conns))
		return;
	udqp_unlist(qp);
	spin_lock_irq(&qp->wake_lock);
	qp->muted = true;
	spin_unlock_irq(&qp->wake_lock);
	xcomm_poller_remove(&qp->poller);
	queue_work(xcomm_ud_wq, &qp->free_work);
}

/* An index may be used again at once, since a late datagram has another token. */
int xcomm_ud_qp_join(struct xcomm_ud_conn *conn, const struct xcomm_poller_ops *ops)
{
	struct xcomm_loop *loop = conn->poller.loop;
	struct xcomm_ud_qp *qp = udqp_find(loop, conn->host) ?: udqp_create(loop, conn->host, ops);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (xa_alloc(&qp->conns, &conn->index, conn, xa_limit_32b, GFP_KERNEL_ACCOUNT)) {
		udqp_destroy_if_unused(qp);
		return -ENOMEM;
	}
	conn->qp = qp;
	xcomm_ud_session_init(&conn->session, &qp->segments);
	return 0;
}

void xcomm_ud_qp_leave(struct xcomm_ud_conn *conn)
{
	xcomm_ud_session_destroy(&conn->session);
	list_del(&conn->link);
	xa_erase(&conn->qp->conns, conn->index);
	udqp_destroy_if_unused(conn->qp);
}
