/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Listeners: the consumer's, and the hidden ones that a worker opens for itself. */
#ifndef XCOMM_PROTO_LISTEN_H
#define XCOMM_PROTO_LISTEN_H

#include "core/ep.h"
#include "core/index.h"
#include "core/worker.h"
#include "proto/destination.h"

enum xcomm_listener_kind {
	XCOMM_LISTENER_ACCEPTS,
	XCOMM_LISTENER_ASKS,
	XCOMM_LISTENER_ADDRESS, /* behind the worker's address */
	XCOMM_LISTENER_LANES,
};

struct xcomm_listener {
	/* Fixed once it is open. */
	struct xcomm_key handle;
	struct xcomm_worker *worker;
	enum xcomm_listener_kind kind;
	struct xcomm_ep_attr attr;
	struct sockaddr_storage addr;
	int ifindex; /* to which it is confined, or zero */
	struct xcomm_caller caller;
	u8 secret[XCOMM_SECRET_SIZE]; /* of one behind an address */
	/* By transport id. It may hold local's without serving there. */
	struct xcomm_port *ports[XCOMM_NR_TRANSPORTS];

	/* Guarded by the context's request_lock. */
	struct list_head requests; /* xcomm_request.link */
	unsigned int nr_requests;

	struct hlist_node node; /* of one behind an address; guarded by the table's lock */
};

/* Called in the asking task. */
struct xcomm_listener *xcomm_listener_open(struct xcomm_worker *worker,
					   const struct sockaddr_storage *addr, int ifindex,
					   enum xcomm_listener_kind kind,
					   const struct xcomm_ep_attr *attr);

/* Opens one on every address, with any port for each transport, unless the worker has it. */
struct xcomm_listener *xcomm_listener_get_hidden(struct xcomm_worker *worker,
						 enum xcomm_listener_kind kind, int ifindex,
						 const struct xcomm_ep_attr *attr);

/* Only finds the consumer's. */
struct xcomm_listener *xcomm_listener_find(struct xcomm_worker *worker, xcomm_handle handle);
void xcomm_listener_describe(const struct xcomm_listener *listener, struct xcomm_info *info);
void xcomm_listener_free(struct xcomm_listener *listener);
void xcomm_listeners_free(struct xcomm_worker *worker);

/* Whether the worker with this id has an address in @net. Needs no lock. */
bool xcomm_worker_listens_in(struct net *net, xcomm_handle id);

/* Where the endpoint's further lanes may knock; zero if nowhere. */
u16 xcomm_lane_port(const struct xcomm_ep *ep);

#endif
