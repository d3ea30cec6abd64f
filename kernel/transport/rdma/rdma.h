/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The transport for InfiniBand, RoCE and iWARP. A connection is one rdma_cm id and one RC queue
 * pair. The connections that a worker has on one device share its completion queues and a pool of
 * packets, and those of one group may share a protection domain.
 *
 * Frames gather in a packet, which is one whole SEND into a buffer that the peer has posted. Each
 * packet's header returns credit for such buffers. That is separate from the protocol's CREDIT
 * frames, which limit the memory that messages take. Large data moves by RDMA READ and WRITE on
 * the protocol's pages, which a DMA map holds meanwhile.
 *
 * Only the worker's engine acts on a connection. The events of rdma_cm and of a QP are recorded,
 * and wake its poller (event.c). A completion interrupt only wakes the CQ's poller (cq.c). Making
 * or destroying a verbs object is a command to the adapter's firmware, so work items do that.
 *
 *   CONNECTING --> READY --> STALLED --> BROKEN --> FAILED --> CLOSING or ORPHANED --> freed
 *
 * ib_alloc_cq() and rdma_rw_ctx would do part of cq.c's and rw.c's work. But both need a
 * pointer in each work request, which a late completion would follow after its connection had
 * gone, and such a CQ cannot change between polling and interrupts.
 */
#ifndef XCOMM_TRANSPORT_RDMA_RDMA_H
#define XCOMM_TRANSPORT_RDMA_RDMA_H

#include <linux/bitfield.h>
#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/refcount.h>
#include <linux/scatterlist.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "loop/loop.h"
#include "quota/account.h"
#include "transport/client_port.h"
#include "transport/rdma/wire.h"
#include "transport/transport.h"

/* device.c */

/* The most segments in a work request. More would make every send queue entry larger. */
#define XCOMM_RDMA_MAX_SGE 16

/* How many RDMA READs may be under way in each direction. */
#define XCOMM_RDMA_MAX_READS 16

struct xcomm_rdma_caps {
	unsigned int max_sge;
	unsigned int max_read_sge;
	unsigned int max_io_pages;
	unsigned int max_grant_pages; /* a power of two */
	u8 max_reads_out;
	u8 max_reads_in;
	bool listens_by_tcp; /* with a socket of the host's, which takes that TCP port */
	bool loses_inline; /* sends a kernel QP's inline data as an empty message */
};

enum xcomm_rdma_object {
	XCOMM_RDMA_QP,
	XCOMM_RDMA_MR,
	XCOMM_RDMA_NR_OBJECTS
};

struct xcomm_rdma_device {
	/* Fixed. */
	struct ib_device *ib;
	struct xcomm_dma_dev dma_dev; /* names no device in software */
	struct xcomm_rdma_caps caps;
	bool is_irdma;
	bool is_rxe;
	bool is_siw;
	bool has_datagrams;

	unsigned int inline_step; /* see conn.c; a hint, read and written without a lock */

	atomic_t nr_objects[XCOMM_RDMA_NR_OBJECTS]; /* see struct xcomm_rdma_charge */

	refcount_t users; /* one until removal, and one for each connection or visit */
	struct completion unused;

	/* Guarded by xcomm_rdma_lock. */
	struct list_head link; /* in the list of devices, until removal */
	struct list_head conns; /* xcomm_rdma_conn.device_link */
	struct list_head pools; /* xcomm_rdma_pool.link */

	struct mutex loopback_lock; /* guards the next field, and all of it */
	struct xcomm_rdma_loopback *loopback; /* or NULL */
	bool needs_loopback; /* no lock; set once, for the first dma-buf that does */

	struct ib_event_handler events;
	struct work_struct update;
	u32 speeds[]; /* by port; that work writes them, and they are read without a lock */
};

/* What a wildcard listener would meet. */
struct xcomm_rdma_summary {
	bool any_unasked; /* would be usable, had the consumer allowed it */
	bool any_siw;
	bool any_listens_by_tcp;
	bool any_datagrams; /* on a usable one */
	unsigned int nr_ports; /* of the usable ones */
	unsigned int nr_iwarp;
};

struct xcomm_domain;
struct xcomm_rdma_conn;

/*
 * Guards set-up and teardown, never the data path. It nests inside engine locks
 * and rdma_cm's handler locks, so no id is destroyed under it.
 */
extern struct mutex xcomm_rdma_lock;

/* For teardown. An orphan's has its own queue, since it may have to wait for a peer. */
extern struct workqueue_struct *xcomm_rdma_wq;
extern struct workqueue_struct *xcomm_rdma_orphan_wq;

int xcomm_rdma_devices_init(void);
void xcomm_rdma_devices_exit(void);
/* rxe and siw are usable only with @software. */
struct xcomm_rdma_summary xcomm_rdma_devices_summary(const struct xcomm_domain *domain,
						     bool software);

/* For a client of the RDMA core that registers later, until that one's remove returns. */
struct xcomm_rdma_device *xcomm_rdma_device_of(struct ib_device *ib);
bool xcomm_rdma_device_usable(struct ib_device *ib, const struct xcomm_domain *domain,
			      bool software);
unsigned int xcomm_rdma_count_ports(const struct xcomm_domain *domain, bool software);
struct xcomm_adapter xcomm_rdma_adapter(const struct xcomm_rdma_device *device, u32 port);
int xcomm_rdma_device_join(struct xcomm_rdma_conn *conn, struct ib_device *ib);
void xcomm_rdma_device_leave(struct xcomm_rdma_conn *conn);

static inline const struct xcomm_dma_dev *xcomm_rdma_dma_dev(const struct xcomm_rdma_device *device)
{
	return device->dma_dev.dev ? &device->dma_dev : NULL;
}

/* Older rxe sends from a tasklet, which this runs at once instead of waking ksoftirqd for it. */
static inline int xcomm_rdma_post_send(const struct xcomm_rdma_device *device, struct ib_qp *qp,
				       const struct ib_send_wr *first)
{
	int err;

	if (!device->is_rxe)
		return ib_post_send(qp, first, NULL);

	local_bh_disable();
	err = ib_post_send(qp, first, NULL);
	local_bh_enable();
	return err;
}

/* loopback.c. The second is for a port that has changed, and the last follows all users. */
void xcomm_rdma_loopback_init(struct xcomm_rdma_device *device);
void xcomm_rdma_loopback_renew(struct xcomm_rdma_device *device);
void xcomm_rdma_loopback_destroy(struct xcomm_rdma_device *device);

/* From IP addresses to devices. */

int xcomm_rdma_route(struct xcomm_domain *domain, const union xcomm_sockaddr *addr, bool local,
		     bool software, struct xcomm_link *found);

/* Listing the devices and their ports. */

bool xcomm_rdma_visit_device(struct xcomm_domain *domain, unsigned int index,
			     xcomm_device_visitor visit, void *arg);
bool xcomm_rdma_describe_link(struct xcomm_domain *domain, unsigned int index,
			      struct xcomm_link *link);

/*
 * charge.c. A user's share of an adapter's queue pairs and MRs. Besides its quota and its cgroup's
 * rdma.max, a user may hold no more than it leaves free: so the first takes half at most.
 */

struct xcomm_user;

/* For one object, whose owner guards it and holds the user. Empty when zeroed. */
struct xcomm_rdma_charge {
	struct xcomm_rdma_device *device;
	struct xcomm_user *user;
	struct rdma_cgroup *cgroup;
	enum xcomm_rdma_object kind;
};

/* Gives -ETOOMANYREFS or -ENOMEM. */
int xcomm_rdma_charge(struct xcomm_rdma_charge *charge, struct xcomm_rdma_device *device,
		      struct xcomm_user *user, enum xcomm_rdma_object kind);
void xcomm_rdma_uncharge(struct xcomm_rdma_charge *charge);

/*
 * pd.c. A peer can reach every window in the PD of its queue pair, also before it has proved its
 * key. So a connection starts with a PD of its own, unless its group is known from the start.
 */

/* A fast-registration MR. Guarded by the engine lock, unless the PD's work item has it. */
struct xcomm_rdma_mr {
	struct ib_mr *ib; /* NULL if it could not be made */
	struct xcomm_rdma_charge charge;
	struct xcomm_memory *memory; /* held until it is destroyed; NULL for one of the cache */
	struct list_head link;
	unsigned int max_pages;
	bool is_made; /* the work item has tried */
	bool valid; /* still registered; in the cache, without remote rights */
};

struct xcomm_rdma_pd {
	/* Fixed. */
	struct xcomm_rdma_device *device;
	struct xcomm_user *user; /* which its connections hold */
	struct xcomm_rdma_pool *pool; /* while it has connections */
	void (*tick)(struct xcomm_rdma_pd *pd); /* for the pool's timer */

	struct kref ref; /* one for each connection */
	struct work_struct work;

	struct mutex setup_lock; /* guards the next field, which is fixed once it is set */
	struct ib_pd *ib;

	spinlock_t lock; /* guards the four fields below; the lists are of xcomm_rdma_mr.link */
	struct list_head to_make;
	struct list_head made;
	struct list_head to_destroy;
	bool muted; /* the poller is gone */

	/* Guarded by the engine lock. */
	struct xcomm_poller poller;
	struct list_head link; /* in pool->pds */
	struct rb_node node; /* in pool->shared_pds, if it has a group */
	u64 group;
	unsigned int nr_conns;
	struct list_head waiters; /* xcomm_rdma_conn.pd_link: are owed writable */
	struct rb_root registrations; /* see grant.c */
	struct list_head cache; /* xcomm_rdma_mr.link: invalid ones first, valid ones last */
	unsigned int nr_mrs; /* that belong to the cache, wherever they are */
	unsigned int nr_ordered;
	unsigned long ordered_at; /* in jiffies */
	unsigned int nr_cached;
	unsigned int nr_unused; /* the fewest that it has held since it was last trimmed */
	unsigned int ticks;
	bool has_failed; /* to make one, and no transfer has had to do without yet */
};

int xcomm_rdma_pd_join(struct xcomm_rdma_conn *conn);
void xcomm_rdma_pd_leave(struct xcomm_rdma_conn *conn);
/* Makes it the PD of @group. False if there is another. */
bool xcomm_rdma_pd_share(struct xcomm_rdma_pd *pd, u64 group);
/* Gives -EBUSY, and has writable follow the PD's next change or tick. */
int xcomm_rdma_pd_wait(struct xcomm_rdma_conn *conn);
/* These two are for work items. */
int xcomm_rdma_pd_prepare(struct xcomm_rdma_pd *pd);
void xcomm_rdma_pd_put(struct xcomm_rdma_pd *pd);

/* From the cache; or -EBUSY as above, or -ENOMEM. */
struct xcomm_rdma_mr *xcomm_rdma_mr_get(struct xcomm_rdma_conn *conn, bool remote);
void xcomm_rdma_mr_put(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr);
/* Has one made. NULL for want of memory or quota. */
struct xcomm_rdma_mr *xcomm_rdma_mr_order(struct xcomm_rdma_pd *pd, unsigned int max_pages,
					  struct xcomm_memory *memory);
/* The first has the work item destroy it, and the second is for another work item. */
void xcomm_rdma_mr_discard(struct xcomm_rdma_pd *pd, struct xcomm_rdma_mr *mr);
void xcomm_rdma_mr_destroy(struct xcomm_rdma_mr *mr);

/* send.c. A connection's send queue, and the backlog that waits for room in it. */

struct xcomm_rdma_conn;

enum xcomm_rdma_op_kind {
	/* Finished with once posted. */
	XCOMM_RDMA_OP_INLINE, /* a packet that the driver copies */
	XCOMM_RDMA_OP_REG_MR,
	XCOMM_RDMA_OP_ZERO_WRITE,
	XCOMM_RDMA_OP_PROBE, /* a zero-length write that is signalled */

	/* In flight until their own completions. */
	XCOMM_RDMA_OP_PACKET,
	XCOMM_RDMA_OP_PAGES, /* a read, a write or a revocation */
	XCOMM_RDMA_OP_GRANT, /* a registration that other connections will use */
};

/* Work requests that are posted together. Part of a packet, a DMA map or a zero-length write. */
struct xcomm_rdma_op {
	struct list_head link;
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	enum xcomm_rdma_op_kind kind;
	u16 nr_wrs;
	u16 ticket;
};

/* Guarded by the engine lock. */
struct xcomm_rdma_sq {
	struct list_head backlog; /* xcomm_rdma_op.link, in the order of the wire */
	struct list_head in_flight; /* xcomm_rdma_op.link, oldest first */
	unsigned int room;
	unsigned int unsignalled; /* work requests since the last signalled one */
	u32 nr_completed; /* work requests, ever */
	u16 last_ticket;
};

void xcomm_rdma_sq_init(struct xcomm_rdma_sq *sq);
void xcomm_rdma_sq_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc);
void xcomm_rdma_sq_discard(struct xcomm_rdma_conn *conn);

static inline void xcomm_rdma_op_init(struct xcomm_rdma_op *op, enum xcomm_rdma_op_kind kind)
{
	op->kind = kind;
	op->nr_wrs = 0;
}

static inline void xcomm_rdma_op_add(struct xcomm_rdma_op *op, struct ib_send_wr *wr)
{
	if (op->nr_wrs++)
		op->last->next = wr;
	else
		op->first = wr;
	op->last = wr;
}

static inline void xcomm_rdma_sq_queue(struct xcomm_rdma_sq *sq, struct xcomm_rdma_op *op)
{
	list_add_tail(&op->link, &sq->backlog);
}

/* pool.c */

struct xcomm_rdma_dma_map;

/* A packet's own buffer, and the pages that the longest frame can span. */
#define XCOMM_RDMA_PACKET_SGE (2 + DIV_ROUND_UP(XCOMM_MAX_FRAME, PAGE_SIZE))

/* A connection may have this many under way, however short of memory its user is. */
#define XCOMM_RDMA_LEAST_PACKETS 2

/* XCOMM_RDMA_PACKET_SIZE bytes, mapped in one direction. */
struct xcomm_rdma_buffer {
	void *data;
	u64 dma;
};

/* An outgoing packet. Guarded by the engine lock. */
struct xcomm_rdma_packet {
	struct xcomm_rdma_op op; /* its link also serves the cache */
	struct xcomm_rdma_buffer buffer;
	struct xcomm_user *payer; /* NULL if an endpoint's own cost covers it */
	unsigned int length; /* used in the buffer, header included */
	struct xcomm_rdma_dma_map *tail; /* pages that follow the buffer, or NULL */
	struct ib_send_wr wr;
	struct ib_sge sge[XCOMM_RDMA_PACKET_SGE];
};

struct xcomm_rdma_pool {
	/* Fixed. */
	struct xcomm_loop *loop;
	struct xcomm_rdma_device *device;

	struct list_head link; /* in device->pools; guarded by xcomm_rdma_lock */

	/* Guarded by the engine lock. */
	unsigned int nr_conns;
	void (*trim_conn)(
		struct xcomm_rdma_conn *conn); /* on each tick, for those that have grown */
	struct list_head pds; /* xcomm_rdma_pd.link */
	struct rb_root shared_pds; /* xcomm_rdma_pd.node, by group */
	struct list_head cqs; /* xcomm_rdma_cq.link */
	struct list_head packets; /* the cache: xcomm_rdma_packet.op.link, warmest first */
	unsigned int nr_packets;
	struct xcomm_account recv_memory; /* the buffers by which its connections have grown */
	struct list_head grown; /* xcomm_rdma_recv.grown_link */
	struct xcomm_timer tick; /* gives back what a burst has left */
	bool ticking;
};

struct xcomm_rdma_pool *xcomm_rdma_pool_join(struct xcomm_rdma_device *device,
					     struct xcomm_loop *loop,
					     void (*trim_conn)(struct xcomm_rdma_conn *conn));
void xcomm_rdma_pool_leave(struct xcomm_rdma_pool *pool);
/* Have the tick look for what has become idle. */
void xcomm_rdma_pool_keep_ticking(struct xcomm_rdma_pool *pool);
/* Whether a connection may have one more receive buffer, which the second gives back. */
bool xcomm_rdma_pool_grow(struct xcomm_rdma_pool *pool);
void xcomm_rdma_pool_shrink(struct xcomm_rdma_pool *pool, unsigned int buffers);

int xcomm_rdma_buffers_init(void);
void xcomm_rdma_buffers_exit(void);
int xcomm_rdma_buffer_alloc(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir);
void xcomm_rdma_buffer_free(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir);

/* Gives -ENOMEM or, if it is optional, -EDQUOT. */
struct xcomm_rdma_packet *xcomm_rdma_packet_get(struct xcomm_rdma_pool *pool, bool optional);
void xcomm_rdma_packet_put(struct xcomm_rdma_pool *pool, struct xcomm_rdma_packet *packet);
void xcomm_rdma_packet_destroy(struct xcomm_rdma_device *device, struct xcomm_rdma_packet *packet);

/* cq.c */

#define XCOMM_RDMA_SQ_DEPTH 128

/* A failed QP completes every work request, signalled or not. */
#define XCOMM_RDMA_CONN_CQES (XCOMM_RDMA_SQ_DEPTH + XCOMM_RDMA_MAX_CREDITS)

#define XCOMM_RDMA_POLL_BATCH 32

/*
 * A wr_id holds no pointer, so completions may outlive their connection. A CQ
 * hands out connection ids cyclically, and drops completions for unknown ones.
 */
#define XCOMM_RDMA_WR_CONN GENMASK_ULL(63, 32)
#define XCOMM_RDMA_WR_RECV BIT_ULL(31)
#define XCOMM_RDMA_WR_SLOTS GENMASK_ULL(30, 16) /* send queue entries that it frees */
#define XCOMM_RDMA_WR_TICKET GENMASK_ULL(15, 0) /* names an op in flight, unless zero */

struct xcomm_rdma_cq {
	/* Fixed. */
	struct xcomm_rdma_device *device;
	unsigned int max_qps; /* how many QPs it has room for */
	int vector;

	struct mutex setup_lock; /* held to set the next field, which the engine reads without it */
	struct ib_cq *ib;

	struct kref ref; /* one for each connection */
	atomic_t nr_destroyed; /* destroyed QPs, whose completions may still be queued */
	bool has_error; /* no lock; set once, by the driver's event */

	spinlock_t wake_lock; /* guards muted */
	bool muted; /* the poller is gone */

	/* Guarded by the engine lock. */
	struct xcomm_poller poller;
	struct list_head link; /* in the pool's list, while it has connections */
	unsigned int nr_qps;
	bool retired;
	struct xarray conns;
	u32 next_id;
	struct ib_wc wc[XCOMM_RDMA_POLL_BATCH];
};

int xcomm_rdma_cq_join(struct xcomm_rdma_conn *conn);
int xcomm_rdma_cq_prepare(struct xcomm_rdma_cq *cq);
void xcomm_rdma_cq_retire(struct xcomm_rdma_conn *conn);
void xcomm_rdma_cq_leave(struct xcomm_rdma_conn *conn);
void xcomm_rdma_cq_put(struct xcomm_rdma_cq *cq);
void xcomm_rdma_cq_drain(struct xcomm_rdma_cq *cq);
/* ib_destroy_cq(), and what a driver needs before it. */
void xcomm_rdma_destroy_cq(struct xcomm_rdma_device *device, struct ib_cq *ib);

/* dma_map.c */

#define XCOMM_RDMA_WRITE_ACCESS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)

struct xcomm_rdma_reg_wrs {
	struct ib_send_wr invalidate;
	struct ib_reg_wr reg;
};

/* Adds to @op what registers an MR whose pages have been mapped. */
void xcomm_rdma_mr_register(struct xcomm_rdma_conn *conn, struct xcomm_rdma_mr *mr,
			    struct xcomm_rdma_op *op, struct xcomm_rdma_reg_wrs *wrs, int access);

/* The transport_data of an xcomm_io. Guarded by the engine lock. */
struct xcomm_rdma_dma_map {
	struct xcomm_io *io;
	struct list_head link; /* in conn->maps */
	struct xcomm_rdma_mr *mr; /* or NULL */
	bool exposed; /* a window that neither side has begun to close */

	struct xcomm_rdma_op op;
	struct xcomm_rdma_reg_wrs wrs;
	struct ib_rdma_wr rdma_wr;
	struct ib_sge sge[XCOMM_RDMA_MAX_SGE];

	enum dma_data_direction dir;
	unsigned int nr_mapped;
	unsigned int nr_sg; /* zero if they are a region's, and stay mapped */
	struct scatterlist sg[];
};

struct xcomm_rdma_dma_map *xcomm_rdma_dma_map_create(struct xcomm_rdma_conn *conn,
						     struct xcomm_io *io,
						     enum dma_data_direction dir);
void xcomm_rdma_dma_map_free(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map);
void xcomm_rdma_dma_map_done(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map);

unsigned int xcomm_rdma_dma_map_fill_sge(struct xcomm_rdma_conn *conn,
					 struct xcomm_rdma_dma_map *map, struct ib_sge *sge);
int xcomm_rdma_dma_map_register(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map,
				int access);
int xcomm_rdma_window_invalidated(struct xcomm_rdma_conn *conn, u32 key);
void xcomm_rdma_dma_map_invalidate(struct xcomm_rdma_dma_map *map);

static inline bool xcomm_rdma_dma_map_is_in_backlog(const struct xcomm_rdma_dma_map *map)
{
	return !list_empty(&map->op.link);
}

/* rw.c */
int xcomm_rdma_expose(struct xcomm_conn *base, struct xcomm_io *io);
bool xcomm_rdma_revoke(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_rdma_write(struct xcomm_conn *base, struct xcomm_io *io);
int xcomm_rdma_read(struct xcomm_conn *base, struct xcomm_io *io);

/* grant.c */
int xcomm_rdma_grant(struct xcomm_conn *base, struct xcomm_grant *grant, u64 start,
		     struct xcomm_window *window);
void xcomm_rdma_grant_registered(struct xcomm_rdma_op *op);
void xcomm_rdma_grants_end(struct xcomm_rdma_conn *conn);

/* recv.c */

struct xcomm_rdma_conn;

/* Guarded by the engine lock. */
struct xcomm_rdma_recv {
	struct list_head posted; /* in the order in which they will complete */
	struct list_head spent;
	unsigned int nr_buffers;
	unsigned int nr_spent;
	unsigned int granted; /* posted, and the peer has been told */
	unsigned int owed; /* posted, and it has not */
	unsigned int grown; /* taken from the pool's budget */
	struct list_head grown_link; /* in pool->grown, while there are any */
	bool active; /* frames have come since the pool's last tick */
	bool trimming; /* a grown buffer is freed when it is spent */
};

void xcomm_rdma_recv_init(struct xcomm_rdma_recv *recv);
int xcomm_rdma_recv_alloc(struct xcomm_rdma_conn *conn);
int xcomm_rdma_recv_start(struct xcomm_rdma_conn *conn);
void xcomm_rdma_recv_free(struct xcomm_rdma_conn *conn);
void xcomm_rdma_recv_repost(struct xcomm_rdma_conn *conn);
int xcomm_rdma_recv_complete(struct xcomm_rdma_conn *conn, const struct ib_wc *wc);

/* Give grown buffers back to the budget. */
void xcomm_rdma_recv_shrink(struct xcomm_rdma_conn *conn, unsigned int buffers);

/* The credits for a packet that is leaving. */
static inline unsigned int xcomm_rdma_recv_take_credits(struct xcomm_rdma_recv *recv)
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

/* send.c. Gathering frames into packets, and the credits that pay for them. */

/* Guarded by the engine lock. */
struct xcomm_rdma_send {
	struct xcomm_rdma_packet *open; /* takes the next frame; pays its credit when queued */
	unsigned int credits; /* buffers at the peer, less those for queued packets */
	unsigned int nr_queued; /* packets in the backlog */
	unsigned int nr_uncompleted; /* those, and posted ones, that will have a completion */
	unsigned int max_inline;
	bool blocked; /* a reserve has failed, and writable is owed */
	bool starved; /* a reserve has found no credit since the last packet left */
	bool trim_due; /* the next packet carries XCOMM_RDMA_TRIM */
	bool has_surplus; /* the peer has sent that flag */
};

void *xcomm_rdma_reserve(struct xcomm_conn *base, size_t length);
void xcomm_rdma_commit(struct xcomm_conn *base, size_t length);
int xcomm_rdma_commit_pages(struct xcomm_conn *base, size_t length, struct xcomm_io *io);
void xcomm_rdma_invalidate_remote(struct xcomm_conn *base, const struct xcomm_window *window);
void xcomm_rdma_flush(struct xcomm_conn *base);

void xcomm_rdma_send_seal(struct xcomm_rdma_conn *conn);
void xcomm_rdma_send_resume(struct xcomm_rdma_conn *conn);
/* On each tick of the pool, for one that has grown. */
void xcomm_rdma_recv_trim_if_idle(struct xcomm_rdma_conn *conn);

/*
 * Empty writes, which need no credit, shake loose a last packet that is stuck.
 *
 * siw sends its MPA reply before it hands the socket to the QP. A first packet
 * that arrives between the two lies unread until another TCP segment follows. So
 * on iWARP the side that connected sends them until it hears from the other.
 *
 * On RoCE a lost network packet is repeated at once if a later one shows the gap, but otherwise
 * only after the ACK timeout, which is seconds so that the QP outlasts an outage. So they
 * follow all that is not known to have arrived, as TCP's tail loss probes do.
 */

/* Guarded by the engine lock. */
struct xcomm_rdma_zero_write {
	struct xcomm_timer timer;
	u32 interval_ms; /* zero unless it is running */
	bool has_flushed; /* since the last probe */
	struct xcomm_rdma_op op;
	struct ib_rdma_wr write;
};

/* For iWARP, and for RoCE. */
void xcomm_rdma_zero_write_start(struct xcomm_rdma_conn *conn);
void xcomm_rdma_probe_start(struct xcomm_rdma_conn *conn);

static inline void xcomm_rdma_zero_write_stop(struct xcomm_rdma_zero_write *zero_write)
{
	if (unlikely(zero_write->interval_ms))
		xcomm_timer_stop(&zero_write->timer);
	zero_write->interval_ms = 0;
}

/* A connection: one rdma_cm id and one RC queue pair. */

/* A connection only moves down this list, and may skip steps. */
enum xcomm_rdma_state {
	XCOMM_RDMA_CONNECTING,
	XCOMM_RDMA_READY,
	XCOMM_RDMA_STALLED, /* nothing more is posted; what has arrived still goes up */
	XCOMM_RDMA_BROKEN, /* the peer has broken the rules; nothing more goes up */
	XCOMM_RDMA_FAILED, /* the owner has been told */
	XCOMM_RDMA_CLOSING, /* the teardown work has the QP, the queues and the DMA maps */
	XCOMM_RDMA_ORPHANED, /* closed without waiting for teardown */
};

/* What other contexts have to tell the engine. */
struct xcomm_rdma_events {
	int error; /* the first */
	u8 reject_reason;
	bool established;
	bool torn_down;
};

/*
 * Lock order: the engine lock, the id's handler lock, connect_lock or
 * xcomm_rdma_lock, events_lock. No handler takes the engine lock.
 */
struct xcomm_rdma_conn {
	struct xcomm_conn base;

	/* Fixed once connect or accept has set them, or its set-up has. */
	struct xcomm_user *user;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	u32 qp_num; /* for traces and the log, which may outlast the QP; zero before it */
	struct xcomm_rdma_device *device;
	struct xcomm_rdma_pool *pool;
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
	struct xcomm_client_port client_port;
	u8 reads_out; /* these two are the client's, at the side that accepts */
	u8 reads_in;
	struct work_struct setup; /* makes the verbs objects; owns recv and max_inline meanwhile */

	/* Guarded by the engine lock. */
	struct xcomm_poller poller;
	enum xcomm_rdma_state state;
	bool connecting; /* connect was called, and established has not been reported */
	bool request_counts; /* among its user's iWARP requests */
	struct xcomm_rdma_sq sq;
	struct xcomm_rdma_send send;
	struct xcomm_rdma_recv recv;
	struct xcomm_rdma_zero_write zero_write;
	struct list_head maps; /* xcomm_rdma_dma_map.link */
	struct list_head grants; /* xcomm_grant.link */
	struct list_head posted_parts; /* see grant.c */
	struct list_head pd_link;
	struct list_head batch_link; /* while a CQ handles a batch */
	struct work_struct teardown;

	spinlock_t events_lock; /* guards the four fields below */
	struct xcomm_rdma_events events;
	bool muted; /* the poller is gone */
	u8 answer[XCOMM_ANSWER_SIZE]; /* its own, or the peer's once it is established */
	bool parked; /* an orphan whose teardown the next event will queue */

	bool hung_up; /* no lock; no further step towards the peer may start */
	struct mutex connect_lock; /* held for each such step, and guards the two fields below */
	bool is_half_ready; /* of its address and its QP, one is there */
	struct task_struct *connect_thread;

	struct completion connect_returned; /* by the connect thread, as its last act */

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

/* event.c: under events_lock, */
void xcomm_rdma_conn_wake(struct xcomm_rdma_conn *conn, bool urgent);

/* from any context, */
void xcomm_rdma_conn_established(struct xcomm_rdma_conn *conn, const u8 *answer);
void xcomm_rdma_conn_rejected(struct xcomm_rdma_conn *conn, u8 reason);
void xcomm_rdma_conn_fail(struct xcomm_rdma_conn *conn, int err);

/* and under the engine lock. */
void xcomm_rdma_conn_stop(struct xcomm_rdma_conn *conn, enum xcomm_rdma_state state, int err);
void xcomm_rdma_conn_stall(struct xcomm_rdma_conn *conn, int err);

/* conn.c */
struct xcomm_rdma_conn *xcomm_rdma_conn_alloc(struct xcomm_loop *loop,
					      const struct xcomm_params *params);
int xcomm_rdma_conn_attach(struct xcomm_rdma_conn *conn);
int xcomm_rdma_conn_set_up(struct xcomm_rdma_conn *conn);
void xcomm_rdma_conn_abandon(struct xcomm_rdma_conn *conn);
void xcomm_rdma_close(struct xcomm_conn *base);
void xcomm_rdma_get_progress(struct xcomm_conn *base, struct xcomm_progress *progress);

/* cm.c */

#define XCOMM_RDMA_RESOLVE_MS 5000

struct sa_path_rec;

/* What connect gives for an error of the network's or of rdma_cm's. */
int xcomm_rdma_connect_errno(int err);
/* Also shows the connection to the host's rules. */
int xcomm_rdma_choose_source(struct net *net, const struct xcomm_params *params,
			     const union xcomm_sockaddr *to, union xcomm_sockaddr *from);
void xcomm_rdma_default_class(struct sa_path_rec *path);
struct xcomm_conn *xcomm_rdma_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				      const u8 *greeting, const struct xcomm_params *params);
int xcomm_rdma_cm_accept(struct xcomm_rdma_conn *conn, struct rdma_cm_id *id);

/* Ports, and the connection requests that arrive at them. */

/*
 * It holds no verbs object. Its id goes to whoever takes it first with xchg(): an
 * accept, or the work item that follows a reject or the loss of client or device.
 */
struct xcomm_rdma_conn_req {
	struct xcomm_conn_req base;
	struct rdma_cm_id *id;

	/* Fixed: the RDMA READs that the client can answer, and wants to make. */
	u8 reads_out;
	u8 reads_in;

	struct kref ref; /* one for the port or the owner, and one while dismiss is queued */
	struct work_struct dismiss;
	u8 reject_reason; /* written once, before dismiss is queued */
};

/* listen.c */
struct xcomm_port *xcomm_rdma_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				     const struct xcomm_params *params);
void xcomm_rdma_unlisten(struct xcomm_port *base);
struct xcomm_conn *xcomm_rdma_accept(struct xcomm_loop *loop, struct xcomm_conn_req *base,
				     const u8 *answer, const struct xcomm_params *params);
void xcomm_rdma_reject(struct xcomm_conn_req *base, u8 reason);

#endif
