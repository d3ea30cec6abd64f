/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMA devices that xcomm can use, and their arrival and removal. */
#ifndef XCOMM_TRANSPORT_RDMA_DEVICE_H
#define XCOMM_TRANSPORT_RDMA_DEVICE_H

#include <linux/completion.h>
#include <linux/refcount.h>
#include <rdma/ib_verbs.h>

#include "transport/transport.h"

/* The most segments in a work request. More would make every send queue entry larger. */
#define XCOMM_RDMA_MAX_SGE 16

/* How many RDMA READs may be under way in each direction. */
#define XCOMM_RDMA_MAX_READS 16

enum xcomm_rdma_object {
	XCOMM_RDMA_QP,
	XCOMM_RDMA_MR,
	XCOMM_RDMA_NR_OBJECTS
};

struct xcomm_rdma_device {
	/* Fixed. */
	struct ib_device *ib;
	struct xcomm_dma_engine engine; /* names no device in software */
	unsigned int max_sge;
	unsigned int max_read_sge;
	unsigned int max_io_pages;
	u8 max_reads_out;
	u8 max_reads_in;
	bool is_irdma;
	bool is_rxe;
	bool is_siw;

	unsigned int inline_step; /* see qp.c; a hint, read and written without a lock */
	atomic_t next_vector;

	atomic_t nr_objects[XCOMM_RDMA_NR_OBJECTS]; /* see share.h */

	refcount_t users; /* one until removal, and one for each connection or visit */
	struct completion unused;

	/* Guarded by xcomm_rdma_lock. */
	struct list_head link; /* in the list of devices, until removal */
	struct list_head conns; /* xcomm_rdma_conn.device_link */
	struct list_head hubs; /* xcomm_rdma_hub.link */
};

/* What a wildcard listener would meet. */
struct xcomm_rdma_census {
	bool any_usable;
	bool any_unasked; /* would be usable, had the consumer allowed it */
	bool any_siw;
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
struct xcomm_rdma_census xcomm_rdma_devices_census(const struct xcomm_domain *domain,
						   bool software);

/* The device with this number among those that serve @net, or NULL. Its removal waits. */
struct xcomm_rdma_device *xcomm_rdma_device_get(struct net *net, unsigned int index);
void xcomm_rdma_device_put(struct xcomm_rdma_device *device);

bool xcomm_rdma_device_usable(struct ib_device *ib, const struct xcomm_domain *domain,
			      bool software);
int xcomm_rdma_device_join(struct xcomm_rdma_conn *conn, struct ib_device *ib);
void xcomm_rdma_device_leave(struct xcomm_rdma_conn *conn);

static inline const struct xcomm_dma_engine *
xcomm_rdma_engine(const struct xcomm_rdma_device *device)
{
	return device->engine.dev ? &device->engine : NULL;
}

static inline bool xcomm_rdma_is_siw(const struct ib_device *ib)
{
	return ib->ops.driver_id == RDMA_DRIVER_SIW;
}

#endif
