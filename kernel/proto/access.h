/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Peers' use of this side's regions: served here (access.c), or one-sided (tenancy.c). */
#ifndef XCOMM_PROTO_ACCESS_H
#define XCOMM_PROTO_ACCESS_H

#include "proto/msg.h"

/* One endpoint's use of one region, until either ends. Guarded by the engine lock. */
struct xcomm_tenancy {
	struct xcomm_key key;
	struct xcomm_ep *ep;
	struct xcomm_tenant tenant;
	struct xcomm_alarm deadline;
	struct xcomm_mark mark; /* as of its last renewal */
	unsigned int nr_renewals;
	struct list_head panes;
	unsigned int nr_users; /* accesses being served, and panes */
	bool leased; /* the peer has had a GRANT, and not sent RETURN */
	bool evicted; /* the region is closing */
};

/* An error pointer has the status for the peer, or -ENOMEM. */
struct xcomm_tenancy *xcomm_tenancy_get(struct xcomm_ep *ep, u64 key);
/* After a user has gone. May free the tenancy. */
void xcomm_tenancy_put(struct xcomm_tenancy *tenancy);
/* Once the lanes have closed and no access is being served. */
void xcomm_tenancies_free(struct xcomm_ep *ep);
int xcomm_on_ask(struct xcomm_lane *lane, const void *frame);
int xcomm_on_return(struct xcomm_lane *lane, const void *frame);

/* Once the lanes have closed. */
void xcomm_atomics_abort(struct xcomm_ep *ep);
int xcomm_put_arrive(struct xcomm_msg *msg, const void *payload, size_t length);
int xcomm_on_get(struct xcomm_lane *lane, const void *frame);
int xcomm_on_atomic(struct xcomm_lane *lane, const void *frame);

#endif
