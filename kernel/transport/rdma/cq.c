// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A completion queue that some of one loop's connections share. */
#include <linux/cpu.h>
#include <linux/interrupt.h>
#include <linux/slab.h>

#include "transport/rdma/drivers.h"
#include "transport/rdma/trace.h"

static int conn_status_to_errno(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return -ETIMEDOUT;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_BAD_RESP_ERR:
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_RNR_RETRY_EXC_ERR:
		return -EPROTO;
	default:
		return -ECONNRESET;
	}
}

static void conn_complete_receive(struct xcomm_rdma_conn *conn, const struct ib_wc *wc)
{
	int err;

	if (conn->is_iwarp)
		xcomm_rdma_zero_write_stop(&conn->zero_write);

	/* A first packet may overtake the event. The side that accepted may not send one. */
	if (unlikely(conn->state == XCOMM_RDMA_CONNECTING) && !conn->connecting)
		conn->state = XCOMM_RDMA_READY;
	err = conn->connecting ? -EPROTO : xcomm_rdma_recv_complete(conn, wc);
	if (err)
		xcomm_rdma_conn_stop(conn, XCOMM_RDMA_BROKEN, err);
}

static void conn_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc)
{
	trace_xcomm_rdma_completion(conn->qp_num, wc);
	if (conn->state > XCOMM_RDMA_STALLED)
		return;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		if (wc->status != IB_WC_WR_FLUSH_ERR)
			dev_warn_ratelimited(
				&conn->device->ib->dev,
				"xcomm: QP %u to %pISpc: %s (status %d, vendor error %#x)\n",
				conn->qp_num, &conn->base.remote, ib_wc_status_msg(wc->status),
				wc->status, wc->vendor_err);
		/* A reject flushes the QP too, and its event says more. */
		if (!conn->connecting)
			xcomm_rdma_conn_stall(conn, conn_status_to_errno(wc->status));
	} else if (wc->wr_id & XCOMM_RDMA_WR_RECV) {
		conn_complete_receive(conn, wc);
	} else {
		xcomm_rdma_sq_complete(conn, wc);
	}
}

/* A loop's CQs double in size. Drivers round up, so these fall just short of powers of two. */
#define FIRST_QPS 5
#define MAX_QPS 80

static void cq_dispatch(struct xcomm_rdma_cq *cq, const struct ib_wc *wc, struct list_head *batch)
{
	struct xcomm_rdma_conn *conn;

	conn = xa_load(&cq->conns, FIELD_GET(XCOMM_RDMA_WR_CONN, wc->wr_id));
	if (!conn)
		return;

	conn_complete(conn, wc);
	if (list_empty(&conn->batch_link))
		list_add_tail(&conn->batch_link, batch);
}

/* Its connections would hear nothing more. Later ones get another. */
static void cq_fail(struct xcomm_rdma_cq *cq)
{
	struct xcomm_rdma_conn *conn;
	unsigned long id;

	dev_warn_ratelimited(&cq->device->ib->dev, "xcomm: a completion queue has failed\n");
	cq->retired = true;
	xa_for_each(&cq->conns, id, conn)
		xcomm_rdma_conn_stall(conn, -ECONNRESET);
}

static bool cq_is_live(struct xcomm_rdma_cq *cq)
{
	/* Pairs with xcomm_rdma_cq_prepare(). */
	return !cq->retired && smp_load_acquire(&cq->ib);
}

/* An upcall may close any connection, but only that one's own poller frees it. */
static int cq_poll_batch(struct xcomm_rdma_cq *cq)
{
	int nr_destroyed = atomic_read_acquire(&cq->nr_destroyed);
	struct xcomm_rdma_conn *conn, *next;
	LIST_HEAD(batch);
	int i, nr;

	if (!cq_is_live(cq))
		return 0;
	nr = READ_ONCE(cq->has_error) ? -EIO : ib_poll_cq(cq->ib, XCOMM_RDMA_POLL_BATCH, cq->wc);
	if (unlikely(nr < 0)) {
		cq_fail(cq);
		return 0;
	}

	/* The queue has been empty since those QPs went. */
	if (nr_destroyed && nr < XCOMM_RDMA_POLL_BATCH) {
		atomic_sub(nr_destroyed, &cq->nr_destroyed);
		cq->nr_qps -= nr_destroyed;
	}

	for (i = 0; i < nr; i++)
		cq_dispatch(cq, &cq->wc[i], &batch);

	list_for_each_entry_safe(conn, next, &batch, batch_link) {
		list_del_init(&conn->batch_link);
		xcomm_rdma_send_resume(conn);
	}
	return nr;
}

/* Handle every completion that is queued now. Only from a poller's poll. */
void xcomm_rdma_cq_drain(struct xcomm_rdma_cq *cq)
{
	int left = cq->max_qps * XCOMM_RDMA_CONN_CQES;
	int nr;

	do {
		nr = cq_poll_batch(cq);
		left -= nr;
	} while (nr && left > 0);
}

static bool cq_poll(struct xcomm_poller *poller)
{
	return cq_poll_batch(container_of(poller, struct xcomm_rdma_cq, poller));
}

static bool cq_arm(struct xcomm_poller *poller)
{
	struct xcomm_rdma_cq *cq = container_of(poller, struct xcomm_rdma_cq, poller);

	return !cq_is_live(cq) ||
	       ib_req_notify_cq(cq->ib, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) <= 0;
}

static const struct xcomm_poller_ops cq_poller_ops = {
	.poll = cq_poll,
	.arm = cq_arm,
};

static void cq_interrupt(struct ib_cq *ib, void *context)
{
	struct xcomm_rdma_cq *cq = context;
	unsigned long flags;

	spin_lock_irqsave(&cq->wake_lock, flags);
	if (!cq->muted)
		xcomm_poller_wake(&cq->poller);
	spin_unlock_irqrestore(&cq->wake_lock, flags);
}

static void cq_event(struct ib_event *event, void *context)
{
	struct xcomm_rdma_cq *cq = context;

	WRITE_ONCE(cq->has_error, true);
	cq_interrupt(event->element.cq, cq);
}

static struct xcomm_rdma_cq *cq_create(struct xcomm_rdma_pool *pool, unsigned int max_qps)
{
	struct xcomm_rdma_device *device = pool->device;
	struct xcomm_rdma_cq *cq;

	cq = kzalloc(sizeof(*cq), GFP_KERNEL_ACCOUNT);
	if (!cq)
		return NULL;

	cq->device = device;
	cq->max_qps = min_t(u32, max_qps, device->ib->attrs.max_cqe / XCOMM_RDMA_CONN_CQES);
	kref_init(&cq->ref);
	spin_lock_init(&cq->wake_lock);
	xcomm_poller_init(&cq->poller, pool->loop, &cq_poller_ops);
	xa_init_flags(&cq->conns, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

	mutex_init(&cq->setup_lock);
	cq->vector = xcomm_rdma_vector_near(pool->loop->cpu, dev_to_node(&device->ib->dev),
					    device->ib->num_comp_vectors);
	list_add_tail(&cq->link, &pool->cqs);
	return cq;
}

/* For a work item. */
int xcomm_rdma_cq_prepare(struct xcomm_rdma_cq *cq)
{
	const struct ib_cq_init_attr attr = { cq->max_qps * XCOMM_RDMA_CONN_CQES, cq->vector };
	struct ib_cq *ib;

	mutex_lock(&cq->setup_lock);
	ib = cq->ib ?: ib_create_cq(cq->device->ib, cq_interrupt, cq_event, cq, &attr);
	if (!cq->ib && !IS_ERR(ib)) {
		/* The engine then arms it. */
		smp_store_release(&cq->ib, ib);
		cq_interrupt(ib, cq);
	}
	mutex_unlock(&cq->setup_lock);
	return PTR_ERR_OR_ZERO(ib);
}

static void tasklet_do_nothing(struct tasklet_struct *tasklet)
{
}

static void tasklet_schedule_here(void *tasklet)
{
	tasklet_schedule(tasklet);
}

/* Each CPU runs its tasklets in order, so one more marks the end of those before it. */
static void tasklets_flush(void)
{
	struct tasklet_struct marker;
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		tasklet_setup(&marker, tasklet_do_nothing);
		smp_call_function_single(cpu, tasklet_schedule_here, &marker, true);
		tasklet_kill(&marker);
	}
	cpus_read_unlock();
}

void xcomm_rdma_destroy_cq(struct xcomm_rdma_device *device, struct ib_cq *ib)
{
	/*
	 * Older rxe calls the handler from a tasklet, and frees it while it may be
	 * pending. With the QPs gone nothing schedules it anew, but it goes to the
	 * back of its queue if it is still running elsewhere: hence twice. The
	 * tasklet is private to rxe, so only flushing every CPU's can wait for it.
	 */
	if (device->is_rxe) {
		tasklets_flush();
		tasklets_flush();
	}
	ib_destroy_cq(ib);
}

static void cq_destroy(struct kref *ref)
{
	struct xcomm_rdma_cq *cq = container_of(ref, struct xcomm_rdma_cq, ref);

	if (cq->ib)
		xcomm_rdma_destroy_cq(cq->device, cq->ib);
	xa_destroy(&cq->conns);
	mutex_destroy(&cq->setup_lock);
	kfree(cq);
}

/* Once the connection's QP, if it had one, has been destroyed. Needs no lock. */
void xcomm_rdma_cq_put(struct xcomm_rdma_cq *cq)
{
	/* Pairs with cq_poll_batch(), which must then see the QP's last completions. */
	atomic_inc_return_release(&cq->nr_destroyed);
	kref_put(&cq->ref, cq_destroy);
}

static struct xcomm_rdma_cq *cq_get_with_room(struct xcomm_rdma_pool *pool)
{
	unsigned int max_qps = FIRST_QPS;
	struct xcomm_rdma_cq *cq;

	list_for_each_entry(cq, &pool->cqs, link) {
		if (cq->nr_qps < cq->max_qps && !cq->retired) {
			kref_get(&cq->ref);
			return cq;
		}
		max_qps = min_t(unsigned int, 2 * max_qps, MAX_QPS);
	}
	return cq_create(pool, pool->device->is_irdma ? 1 : max_qps);
}

/* If this fails with conn->cq set, the connection must still leave and put it. */
int xcomm_rdma_cq_join(struct xcomm_rdma_conn *conn)
{
	const struct xa_limit ids = XA_LIMIT(1, U32_MAX);
	struct xcomm_rdma_cq *cq;
	u32 id;

	cq = cq_get_with_room(conn->pool);
	if (!cq)
		return -ENOMEM;

	conn->cq = cq;
	cq->nr_qps++;
	if (xa_alloc_cyclic(&cq->conns, &id, conn, ids, &cq->next_id, GFP_KERNEL_ACCOUNT) < 0)
		return -ENOMEM;

	conn->wr_id = FIELD_PREP(XCOMM_RDMA_WR_CONN, id);
	xcomm_poller_activate(&cq->poller);
	return 0;
}

/*
 * Before the connection's QP is destroyed. irdma queues flushes in software, which point
 * to the QP and outlive it. So there each QP has its own CQ, which is polled no more.
 */
void xcomm_rdma_cq_retire(struct xcomm_rdma_conn *conn)
{
	if (conn->cq && conn->device->is_irdma)
		conn->cq->retired = true;
}

void xcomm_rdma_cq_leave(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_cq *cq = conn->cq;

	xa_erase(&cq->conns, FIELD_GET(XCOMM_RDMA_WR_CONN, conn->wr_id));
	if (!xa_empty(&cq->conns)) {
		xcomm_poller_activate(&cq->poller); /* to count the QP out */
		return;
	}

	spin_lock_irq(&cq->wake_lock);
	cq->muted = true;
	spin_unlock_irq(&cq->wake_lock);
	xcomm_poller_remove(&cq->poller);
	list_del(&cq->link);
}
