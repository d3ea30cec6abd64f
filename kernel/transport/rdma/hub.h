/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What one loop's connections on one device share. It lasts as long as it has any. */
#ifndef XCOMM_TRANSPORT_RDMA_HUB_H
#define XCOMM_TRANSPORT_RDMA_HUB_H

#include "transport/alarm.h"
#include "transport/rdma/pd.h"
#include "transport/rdma/sq.h"

struct xcomm_rdma_loan;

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
	struct xcomm_rdma_loan *tail; /* pages that follow the buffer, or NULL */
	struct ib_send_wr wr;
	struct ib_sge sge[XCOMM_RDMA_PACKET_SGE];
};

struct xcomm_rdma_hub {
	/* Fixed. */
	struct xcomm_loop *loop;
	struct xcomm_rdma_device *device;

	struct list_head link; /* in device->hubs; guarded by xcomm_rdma_lock */

	/* Guarded by the engine lock. */
	unsigned int nr_conns;
	struct list_head pds; /* xcomm_rdma_pd.link */
	struct list_head cqs; /* xcomm_rdma_cq.link */
	struct list_head packets; /* the cache: xcomm_rdma_packet.op.link, warmest first */
	unsigned int nr_packets;
	unsigned int recv_budget; /* how many more buffers its connections may grow by */
	struct list_head grown; /* xcomm_rdma_recv.grown_link */
	struct xcomm_alarm tick; /* gives back what a burst has left */
	bool ticking;
};

struct xcomm_rdma_hub *xcomm_rdma_hub_join(struct xcomm_rdma_device *device,
					   struct xcomm_loop *loop);
void xcomm_rdma_hub_leave(struct xcomm_rdma_hub *hub);
/* Have the tick look for what has become idle. */
void xcomm_rdma_hub_keep_ticking(struct xcomm_rdma_hub *hub);
/* Whether a connection may have one more receive buffer, which the second gives back. */
bool xcomm_rdma_hub_grow(struct xcomm_rdma_hub *hub);
void xcomm_rdma_hub_shrink(struct xcomm_rdma_hub *hub, unsigned int buffers);

int xcomm_rdma_buffers_init(void);
void xcomm_rdma_buffers_exit(void);
int xcomm_rdma_buffer_alloc(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir);
void xcomm_rdma_buffer_free(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir);

/* Gives -ENOMEM or, if it is optional, -EDQUOT. */
struct xcomm_rdma_packet *xcomm_rdma_packet_get(struct xcomm_rdma_hub *hub, bool optional);
void xcomm_rdma_packet_put(struct xcomm_rdma_hub *hub, struct xcomm_rdma_packet *packet);
void xcomm_rdma_packet_destroy(struct xcomm_rdma_device *device, struct xcomm_rdma_packet *packet);

#endif
