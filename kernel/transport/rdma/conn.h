/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A connection: one rdma_cm id and one RC queue pair. */
#ifndef XCOMM_TRANSPORT_RDMA_CONN_H
#define XCOMM_TRANSPORT_RDMA_CONN_H

#include <rdma/rdma_cm.h>

#include "transport/rdma/cq.h"
#include "transport/rdma/loan.h"
#include "transport/rdma/prod.h"
#include "transport/rdma/recv.h"
#include "transport/rdma/send.h"

/* A connection only moves down this list, and may skip steps. */
enum xcomm_rdma_state {
	XCOMM_RDMA_CONNECTING,
	XCOMM_RDMA_READY,
	XCOMM_RDMA_STALLED, /* nothing more is posted; what has arrived still goes up */
	XCOMM_RDMA_BROKEN, /* the peer has broken the rules; nothing more goes up */
	XCOMM_RDMA_FAILED, /* the owner has been told */
	XCOMM_RDMA_CLOSING, /* the teardown work has the QP, the queues and the loans */
	XCOMM_RDMA_ORPHANED, /* closed without waiting for teardown */
};

/* What other contexts have to tell the engine. */
struct xcomm_rdma_news {
	int error; /* the first */
	u8 reject_reason;
	bool established;
	bool torn_down;
};

/*
 * Lock order: the engine lock, the id's handler lock, dial_lock or
 * xcomm_rdma_lock, news_lock. No handler takes the engine lock.
 */
struct xcomm_rdma_conn {
	struct xcomm_conn base;

	/* Fixed once connect or accept has set them. */
	struct xcomm_user *user;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	struct xcomm_rdma_device *device;
	struct xcomm_rdma_hub *hub;
	struct xcomm_rdma_pd *pd;
	struct xcomm_rdma_cq *cq;
	struct xcomm_rdma_charge charge; /* for the QP */
	bool may_use_software;
	u64 wr_id; /* XCOMM_RDMA_WR_CONN, for each of its work requests */
	bool is_iwarp;
	bool is_roce;
	bool has_long_timeout; /* for ACKs, and so needs probes */
	u8 traffic_class;
	u32 outage_ms; /* how long its QP should go on retrying */
	struct xcomm_rdma_request request;

	/* Guarded by the engine lock. */
	struct xcomm_source source;
	enum xcomm_rdma_state state;
	bool dialling; /* connect was called, and established has not been reported */
	bool request_counts; /* among its user's iWARP requests */
	struct xcomm_rdma_sq sq;
	struct xcomm_rdma_send send;
	struct xcomm_rdma_recv recv;
	struct xcomm_rdma_prod prod;
	struct list_head loans; /* xcomm_rdma_loan.link */
	struct list_head grants; /* the same, for those that last */
	struct list_head touched_link; /* while a CQ handles a batch */
	struct work_struct teardown;

	spinlock_t news_lock; /* guards the four fields below */
	struct xcomm_rdma_news news;
	bool muted; /* the source is gone */
	u8 answer[XCOMM_ANSWER_SIZE]; /* fixed once the news is that it is established */
	bool parked; /* an orphan whose teardown the next news will queue */

	bool hung_up; /* no lock; no further step towards the peer may start */
	struct mutex dial_lock; /* held for each such step, and guards the two fields below */
	bool is_half_ready; /* of its address and its QP, one is there */
	struct task_struct *dialler;

	struct completion dialled; /* by the dialler, as its last act */

	struct list_head device_link; /* guarded by xcomm_rdma_lock */
};

static inline struct xcomm_rdma_conn *to_rdma_conn(struct xcomm_conn *base)
{
	return container_of(base, struct xcomm_rdma_conn, base);
}

static inline bool xcomm_rdma_conn_may_post(const struct xcomm_rdma_conn *conn)
{
	return conn->state == XCOMM_RDMA_READY;
}

/* conn.c: from any context, */
void xcomm_rdma_conn_established(struct xcomm_rdma_conn *conn, const u8 *answer);
void xcomm_rdma_conn_rejected(struct xcomm_rdma_conn *conn, u8 reason);
void xcomm_rdma_conn_fail(struct xcomm_rdma_conn *conn, int err);

/* and under the engine lock. */
struct xcomm_rdma_conn *xcomm_rdma_conn_alloc(struct xcomm_loop *loop,
					      const struct xcomm_params *params);
int xcomm_rdma_conn_attach(struct xcomm_rdma_conn *conn);
void xcomm_rdma_conn_abandon(struct xcomm_rdma_conn *conn);
void xcomm_rdma_conn_stall(struct xcomm_rdma_conn *conn, int err);
void xcomm_rdma_conn_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc);
void xcomm_rdma_close(struct xcomm_conn *base);

/* qp.c */
int xcomm_rdma_qp_create(struct xcomm_rdma_conn *conn);
void xcomm_rdma_get_progress(struct xcomm_conn *base, struct xcomm_progress *progress);

/* cm.c */
struct xcomm_conn *xcomm_rdma_connect(struct xcomm_loop *loop, const struct sockaddr_storage *addr,
				      const u8 *greeting, const struct xcomm_params *params);
int xcomm_rdma_cm_accept(struct xcomm_rdma_conn *conn, struct rdma_cm_id *id, const u8 *answer,
			 u8 reads_out, u8 reads_in);
void xcomm_rdma_cm_hang_up(struct xcomm_rdma_conn *conn);
void xcomm_rdma_cm_destroy(struct xcomm_rdma_conn *conn);

#endif
