/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The transport for very many peers over InfiniBand and RoCE. A worker has one UD queue pair on
 * each port that it uses, and all workers share an address handle for each other host. So a
 * connection is only a little state. It has no windows, and the protocol copies.
 *
 *   client                                              server
 *   cm.c    --- a request, with its QP's number --->    listen.c   finds the port
 *           <-- the reply: received, or why not ---
 *   io.c    <-- a first datagram, with the answer ---   conn.c     accepts
 *           <========== datagrams (session.c) ======>
 *   cm.c    <---------- a reset, either way -------->   listen.c
 *
 * Requests and resets are SIDR exchanges of the IB connection manager, whose queue pair every port
 * has. rdma_cm would do that too, but would resolve the route anew for each connection, wait
 * four seconds for a lost packet, and have no way to tell a peer that its connection has gone.
 */
#ifndef XCOMM_TRANSPORT_UD_UD_H
#define XCOMM_TRANSPORT_UD_UD_H

#include <linux/rhashtable-types.h>
#include <rdma/ib_cm.h>

#include "transport/rdma/rdma.h"
#include "transport/ud/session.h"

/*
 * Guards set-up and teardown, never the data path. It nests inside engine locks, the lock of the
 * table of ports and the handlers of ids, so no id is destroyed under it.
 */
extern struct mutex xcomm_ud_lock;
extern struct workqueue_struct *xcomm_ud_wq;

/* host.c */

struct xcomm_ud_device {
	/* Fixed. */
	struct xcomm_rdma_device *rdma; /* which outlasts it */
	struct ib_pd *pd; /* for all users, since it has no remote key */
	struct ib_cm_id *listener;

	refcount_t users; /* one until removal, and one for each host and queue pair */
	struct completion unused;

	/* Guarded by xcomm_ud_lock. */
	struct list_head link; /* in the list of devices, until removal */
	struct list_head qps; /* xcomm_ud_qp.link */
};

static inline void xcomm_ud_device_put(struct xcomm_ud_device *device)
{
	if (refcount_dec_and_test(&device->users))
		complete(&device->unused);
}

/* It has no padding. */
struct xcomm_ud_route {
	struct net *net;
	struct in6_addr from, to;
	u32 scope_id;
	u32 traffic_class;
};

/* The way to another host. */
struct xcomm_ud_host {
	/* Fixed. */
	struct xcomm_ud_route route;
	struct xcomm_ud_device *device;
	struct rdma_cm_id *cm_id; /* only resolves the route, and hears of a failover */
	u32 port;
	u16 pkey_index;

	struct kref ref; /* one for each id, connection and send entry that has used it */
	struct work_struct free_work;

	/* Guarded by xcomm_ud_lock. */
	struct hlist_node node; /* in the table, while it has ids */
	struct list_head ids; /* xcomm_ud_id.link */
	struct list_head waiting; /* xcomm_ud_id.turn_link: for their turn to send */
	unsigned int nr_sending;
	bool is_unattached; /* a request has made it, and no connection has used it */
	bool is_stale; /* new connections get another */
	int error;
	struct ib_ah *ah; /* once it is resolved; fixed from then on, as is the next */
	unsigned int mtu;
};

/* A connection, as far as setting it up and ending it go. Guarded by xcomm_ud_lock. */
struct xcomm_ud_id {
	struct rhash_head node;
	struct xcomm_ud_key {
		u64 id;
		u64 is_server;
	} key; /* fixed */
	struct xcomm_ud_host *host; /* NULL soon after an error, so that the device can go */
	struct list_head link;
	struct list_head turn_link;
	struct delayed_work work;
	struct ib_cm_id *cm_id; /* the work item's own; for an exchange */
	struct xcomm_poller *owner; /* woken at each change; or NULL */
	struct xcomm_ud_message *request; /* until the server has it */
	int error;
	u8 reject_reason; /* the peer's with an error, and otherwise for this side's reset */
	u8 sending; /* the type of the message under way, or zero */
	u8 nr_timeouts;
	bool awaits_reply;
	bool peer_has_it; /* or may have, so that it is owed a reset */
	bool is_released;
};

/* These four under xcomm_ud_lock. The first gives a reference, -EBUSY or connect's errors. */
struct xcomm_ud_host *xcomm_ud_host_get(const struct xcomm_ud_route *route, bool may_create);
/* Tells the id's owner and work item that something has changed. */
void xcomm_ud_id_kick(struct xcomm_ud_id *id);
void xcomm_ud_device_add(struct xcomm_ud_device *device);
/* Fails the device's hosts, and so their connections. */
void xcomm_ud_device_del(struct xcomm_ud_device *device);
void xcomm_ud_host_put(struct xcomm_ud_host *host);

/* cm.c. Each takes xcomm_ud_lock. */

int xcomm_ud_ids_init(void);
void xcomm_ud_ids_exit(void);

/* Gives the errors of connect. */
struct xcomm_ud_id *xcomm_ud_id_create(struct xcomm_ud_key key, const struct xcomm_ud_route *route);
bool xcomm_ud_id_exists(struct xcomm_ud_key key);
/* Changes then wake @owner. Gives a reference, or NULL after an error. */
struct xcomm_ud_host *xcomm_ud_id_attach(struct xcomm_ud_id *id, struct xcomm_poller *owner);
/* Gives the id's error, or -EINPROGRESS until its host is resolved. */
int xcomm_ud_id_check(struct xcomm_ud_id *id, u8 *reject_reason);
/* Takes over @request. NULL stops the sending, since the server has answered. */
void xcomm_ud_id_request(struct xcomm_ud_id *id, struct xcomm_ud_message *request);
/* The peer then gets a reset. */
void xcomm_ud_id_release(struct xcomm_ud_id *id, u8 reject_reason);
void xcomm_ud_id_reset_by_peer(struct xcomm_ud_key key, u8 reject_reason);

/* listen.c */

struct xcomm_ud_conn_req {
	struct xcomm_conn_req base;
	struct xcomm_ud_id *id;
	struct xcomm_ud_end client;
};

extern struct ib_client xcomm_ud_client;

struct xcomm_port *xcomm_ud_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				   const struct xcomm_params *params);
void xcomm_ud_reject(struct xcomm_conn_req *base, u8 reason);

/* qp.c */

#define XCOMM_UD_SQ_DEPTH 128
#define XCOMM_UD_RQ_DEPTH 512
/* In a wr_id. The rest is a receive's index, or how many sends have been posted. */
#define XCOMM_UD_WR_RECV BIT_ULL(32)

struct xcomm_ud_send {
	struct xcomm_rdma_buffer buffer;
	struct xcomm_ud_host *host; /* held until the entry is used again; or NULL */
	struct ib_ud_wr wr;
	struct ib_sge sge;
};

struct xcomm_ud_recv {
	struct xcomm_rdma_buffer buffer;
	struct ib_recv_wr wr;
	struct ib_sge sges[2]; /* the second is the overflow */
};

enum xcomm_ud_qp_state {
	XCOMM_UD_QP_STARTING, /* the work item makes or resets it, and has its queues */
	XCOMM_UD_QP_READY,
	XCOMM_UD_QP_BROKEN, /* its poll will have it reset */
	XCOMM_UD_QP_FAILED,
};

/* What one loop's connections on one port share. It lasts as long as it has any. */
struct xcomm_ud_qp {
	/* Fixed. */
	struct xcomm_ud_device *device;
	struct xcomm_user *user;
	struct xcomm_rdma_charge charge;
	u32 port;
	u16 pkey_index;
	unsigned int buffer_size;
	struct xcomm_rdma_buffer overflow; /* a datagram that did not fit would stop the QP */
	size_t cost; /* in its user's memory */
	int vector;

	/* Fixed once it has been ready. */
	struct ib_cq *cq;
	struct ib_qp *ib;
	unsigned int max_inline;

	struct list_head link; /* in device->qps, until it fails; guarded by xcomm_ud_lock */
	struct work_struct start_work;
	struct work_struct free_work;

	spinlock_t wake_lock; /* guards the two fields below */
	int outcome; /* of the work item, or -EINPROGRESS */
	bool muted; /* the poller is gone */

	/* Guarded by the engine lock. */
	struct xcomm_poller poller;
	enum xcomm_ud_qp_state state;
	struct xarray conns; /* by their index */
	struct list_head waiters; /* xcomm_ud_conn.link: for room to send, or for it to be ready */
	struct xcomm_account segments;
	u32 nr_posted; /* sends, since the last reset */
	u32 nr_completed;
	struct ib_recv_wr *spent; /* a chain */
	unsigned int nr_spent;
	struct ib_wc wc[XCOMM_RDMA_POLL_BATCH];
	u8 staging[XCOMM_MAX_FRAME];
	struct xcomm_ud_send sends[XCOMM_UD_SQ_DEPTH];
	struct xcomm_ud_recv recvs[XCOMM_UD_RQ_DEPTH];
};

/* A connection only moves down this list, and may skip steps. */
enum xcomm_ud_state {
	XCOMM_UD_STARTING, /* it waits for its host and its queue pair */
	XCOMM_UD_CONNECTING, /* a client waits for the first datagram */
	XCOMM_UD_READY,
	XCOMM_UD_BROKEN, /* nothing more goes up but the failure */
	XCOMM_UD_FAILED, /* the owner has been told */
	XCOMM_UD_CLOSED,
};

/* Guarded by the engine lock. */
struct xcomm_ud_conn {
	struct xcomm_conn base;
	struct xcomm_poller poller;
	struct xcomm_timer timer;
	struct xcomm_ud_session session;
	struct xcomm_client_port client_port;
	struct xcomm_ud_id *id;
	struct xcomm_ud_host *host;
	struct xcomm_ud_qp *qp; /* once its host is resolved */
	struct list_head link; /* in qp->waiters, or in a batch of completions */
	void *opening; /* the request or the accept, until it can be sent */
	unsigned long last_heard; /* in jiffies, as is the next */
	unsigned long counting_since;
	u32 token;
	u32 index;
	u32 peer_token;
	u32 peer_index;
	u32 peer_qp_num;
	u32 nr_received;
	int error; /* for which it is broken */
	u16 max_datagram;
	u16 nr_counted; /* datagrams, either way */
	u8 state; /* enum xcomm_ud_state */
	bool is_server;
	bool is_established; /* a client's owner has had the answer */
	bool is_busy; /* and its owner has yet to hear that */
	bool timer_is_set;
};

static inline struct xcomm_ud_conn *to_ud_conn(struct xcomm_conn *base)
{
	return container_of(base, struct xcomm_ud_conn, base);
}

/* The buffer that receives it starts with a routing header. */
static inline unsigned int xcomm_ud_max_datagram(const struct xcomm_ud_conn *conn)
{
	return min(conn->qp->buffer_size, conn->host->mtu) - sizeof(struct ib_grh);
}

/* Finds or makes the queue pair for the connection's host. Gives -ENOMEM or a quota's status. */
int xcomm_ud_qp_join(struct xcomm_ud_conn *conn, const struct xcomm_poller_ops *ops);
void xcomm_ud_qp_leave(struct xcomm_ud_conn *conn);
/* From its poll, unless it is ready. */
void xcomm_ud_qp_advance(struct xcomm_ud_qp *qp);
void xcomm_ud_qp_fail(struct xcomm_ud_qp *qp);

/* io.c */

extern const struct xcomm_poller_ops xcomm_ud_qp_ops;

void *xcomm_ud_reserve(struct xcomm_conn *base, size_t length);
void xcomm_ud_commit(struct xcomm_conn *base, size_t length);
void xcomm_ud_flush(struct xcomm_conn *base);
/* Takes what the peer's request or accept says. False if that is not valid. */
bool xcomm_ud_conn_meet(struct xcomm_ud_conn *conn, const struct xcomm_ud_end *peer);
/* Handles every completion that is queued now. Only from a poller's poll. */
void xcomm_ud_drain(struct xcomm_ud_qp *qp);

/* conn.c */

int xcomm_ud_conns_init(void);
void xcomm_ud_conns_exit(void);
struct xcomm_conn *xcomm_ud_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				    const u8 *greeting, const struct xcomm_params *params);
struct xcomm_conn *xcomm_ud_accept(struct xcomm_loop *loop, struct xcomm_conn_req *base,
				   const u8 *answer, const struct xcomm_params *params);
void xcomm_ud_close(struct xcomm_conn *base);
void xcomm_ud_get_progress(struct xcomm_conn *base, struct xcomm_progress *progress);

#endif
