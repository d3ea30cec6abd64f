/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Connection management: from an address to an endpoint that is ready.
 *
 *   client                                          server
 *   connector.c  tries each host and transport      listener.c      has a port on each transport
 *                --- request, with a greeting --->  accept.c        checks its key, and accepts
 *                <-- answer ----------------------  pending_conn.c  or first asks the program
 *   handshake.c  --- HELLO, with a proof -------->  handshake.c
 *                <-- WELCOME, with a proof -------
 *   multilane.c  connects to each further device    multilane.c     only if WELCOME offers any
 *                --- LANES ---------------------->
 *   ready.c      reports the endpoint               ready.c         likewise
 *
 * The client's endpoint is DIALING until the answer, GREETING until WELCOME, and JOINING until
 * LANES. pair.c makes one connection of two that cross. address.c writes the 64 bytes by which
 * a worker can be reached, and reads a peer's. move.c gives an endpoint that is ready another
 * connection, and on_demand.c decides when.
 */
#ifndef XCOMM_PROTO_CM_CM_H
#define XCOMM_PROTO_CM_CM_H

#include "proto/ep/auth.h"
#include "proto/ops/ops.h"
#include "proto/wire/destination.h"
#include "transport/adapters.h"
#include "transport/sockaddr.h"

/* Listeners: the consumer's, and the implicit ones that a worker opens for itself. */

enum xcomm_listener_kind {
	XCOMM_LISTENER_ACCEPTS,
	XCOMM_LISTENER_ASKS,
	XCOMM_LISTENER_ADDRESS, /* behind the worker's address */
	XCOMM_LISTENER_LANES,
};

struct xcomm_listener {
	/* Fixed once it is open. */
	struct xcomm_id_node handle;
	struct xcomm_worker *worker;
	enum xcomm_listener_kind kind;
	struct xcomm_ep_attr attr;
	union xcomm_sockaddr addr;
	int ifindex; /* to which it is confined, or zero */
	struct xcomm_caller caller;
	u8 secret[XCOMM_SECRET_SIZE]; /* of one behind an address */
	u64 job; /* likewise, with XCOMM_EP_SHARED: the group of its clients */
	/* By transport id. It may hold local's without serving there. */
	struct xcomm_port *ports[XCOMM_NR_TRANSPORTS];

	/* Guarded by the context's pending_lock. */
	struct list_head pending_conns; /* xcomm_pending_conn.link */
	unsigned int nr_pending;

	struct hlist_node node; /* of one behind an address; guarded by the table's lock */
};

static inline bool xcomm_listener_is_implicit(const struct xcomm_listener *listener)
{
	return listener->kind >= XCOMM_LISTENER_ADDRESS;
}

static inline bool xcomm_listener_serves(const struct xcomm_listener *listener, u8 transport)
{
	return xcomm_attr_has_transport(&listener->attr, transport);
}

/* Zero for none. An address has one place for rdma and ud, so they have the same. */
static inline u16 xcomm_listener_port(const struct xcomm_listener *listener, u8 transport)
{
	const struct xcomm_port *port = listener->ports[transport];

	if (xcomm_transport_get(transport)->uses_adapters)
		port = listener->ports[XCOMM_TRANSPORT_RDMA] ?: listener->ports[XCOMM_TRANSPORT_UD];
	return port ? xcomm_sockaddr_port(&port->addr) : 0;
}

/* Called in the asking task. */
struct xcomm_listener *xcomm_listener_open(struct xcomm_worker *worker,
					   const union xcomm_sockaddr *addr, int ifindex,
					   enum xcomm_listener_kind kind,
					   const struct xcomm_ep_attr *attr);

/* Opens one on every address, with any port for each transport, unless the worker has it. */
struct xcomm_listener *xcomm_listener_get_implicit(struct xcomm_worker *worker,
						   enum xcomm_listener_kind kind, int ifindex,
						   const struct xcomm_ep_attr *attr);

/* Only finds the consumer's. */
struct xcomm_listener *xcomm_listener_find(struct xcomm_worker *worker, xcomm_handle handle);
void xcomm_listener_describe(const struct xcomm_listener *listener, struct xcomm_info *info);
void xcomm_listener_free(struct xcomm_listener *listener);
void xcomm_listeners_free(struct xcomm_worker *worker);

/* Whether the worker with this id has an address in @net. Needs no lock. */
bool xcomm_worker_listens_in(struct net *net, xcomm_handle id);

/* Where the endpoint's other lanes may connect by @transport; zero if nowhere. */
u16 xcomm_lane_port(const struct xcomm_ep *ep, u8 transport);

/* Connection requests that wait for the consumer. Any worker of the context may answer one. */

void xcomm_pending_conn_post(struct xcomm_listener *listener, struct xcomm_conn_req *conn_req);

/*
 * End a pending one and hand over its connection request; or -EBADF, or -ECONNRESET if it had
 * expired. @attr, unless it is NULL, gets the listener's key and encryption. With another key it
 * gives -EINVAL.
 */
struct xcomm_conn_req *xcomm_pending_conn_take(struct xcomm_context *ctx, xcomm_handle handle,
					       struct xcomm_ep_attr *attr);

int xcomm_pending_conn_describe(struct xcomm_context *ctx, xcomm_handle handle,
				struct xcomm_info *info);
void xcomm_pending_conns_reject(struct xcomm_listener *listener);

/* The connecting side's search for a transport and a host address that reach the peer. */

/* Called in the asking task. Failing to reach the peer is an event, not an error of this call. */
struct xcomm_ep *xcomm_connector_start(struct xcomm_worker *worker,
				       const struct xcomm_destination *to,
				       const struct xcomm_ep_attr *attr);

/* For the peer's own connection request: whether this side still expects to get through. */
bool xcomm_connector_insists(struct xcomm_ep *ep);
/* Ends the attempts that are under way. They are made again after a pause. */
void xcomm_connector_put_off(struct xcomm_ep *ep);
/* Ends them for good. The endpoint has connect_timeout_ms to come up by another lane. */
void xcomm_connector_stop(struct xcomm_ep *ep);

/* Makes @lane the endpoint's first and only one. */
void xcomm_connector_answered(struct xcomm_lane *lane);
void xcomm_connector_failed(struct xcomm_lane *lane, int err);

/* One connection for two workers that connect to each other with XCOMM_EP_SHARED. */

/* Takes over the peer's connection, or else connects. */
struct xcomm_ep *xcomm_pair_connect(struct xcomm_worker *worker, const struct xcomm_destination *to,
				    const struct xcomm_ep_attr *attr);

/*
 * For a connection request at a worker's address. Returns whether it must wait for this side's
 * own.
 */
bool xcomm_pair_defers(struct xcomm_worker *worker, const struct xcomm_greeting *greeting,
		       const struct xcomm_ep_attr *attr);

/*
 * Once the client has proved who it is. The lane may move to the endpoint that is connecting
 * to it.
 */
int xcomm_pair_greeted(struct xcomm_lane *lane);

/* The handshake, from a transport's connection to an endpoint that is ready. */

/*
 * Uses up the connection request. The consumer hears of the endpoint only once the client has
 * spoken.
 */
struct xcomm_ep *xcomm_handshake_accept(struct xcomm_worker *worker,
					struct xcomm_conn_req *conn_req,
					const struct xcomm_ep_attr *attr);

void xcomm_handshake_established(struct xcomm_lane *lane);
void xcomm_handshake_failed(struct xcomm_lane *lane, int err);
void xcomm_listener_on_conn_req(struct xcomm_port *port, struct xcomm_conn_req *conn_req);
void xcomm_ep_record_connection(struct xcomm_ep *ep);
int xcomm_handshake_finish(struct xcomm_ep *ep);
/* Sets all that follows from the endpoint's lanes, which have been proved. */
void xcomm_ep_take_lanes(struct xcomm_ep *ep);

int xcomm_on_hello(struct xcomm_lane *lane, const void *frame);
int xcomm_on_welcome(struct xcomm_lane *lane, const void *frame);

/* multilane.c: the lanes after the first. */
/* Before the greeting is sent or answered. */
void xcomm_multilane_limit(struct xcomm_ep *ep);
unsigned int xcomm_multilane_offer(struct xcomm_ep *ep, struct xcomm_frame_welcome *welcome);
int xcomm_multilane_start(struct xcomm_ep *ep, const struct xcomm_frame_welcome *welcome);
void xcomm_multilane_note(const struct xcomm_lane *lane, enum xcomm_host_event event);
int xcomm_multilane_check(struct xcomm_ep *ep);
void xcomm_multilane_accept(struct xcomm_worker *worker, struct xcomm_conn_req *conn_req);
int xcomm_on_lanes(struct xcomm_lane *lane, const void *frame);

/* move.c */

/* If ep->is_moving. */
void xcomm_move_xmit(struct xcomm_ep *ep);
void xcomm_move_accept(struct xcomm_ep *ep, struct xcomm_conn_req *conn_req);
/* At the client, once the new lane has had WELCOME. */
void xcomm_move_start_draining(struct xcomm_ep *ep);
/* For the lanes from XCOMM_SPARE_LANE on. */
void xcomm_move_lane_failed(struct xcomm_lane *lane);
int xcomm_on_move(struct xcomm_lane *lane, const void *frame);

/* on_demand.c: which endpoints have a queue pair of their own. */

bool xcomm_on_demand_starts_on_rc(const struct xcomm_worker *worker);
void xcomm_on_demand_busy(struct xcomm_ep *ep);
/* Whether this side would move to @transport, if the peer did. Some endpoints can never. */
bool xcomm_may_ever_move(const struct xcomm_ep *ep, u8 transport);
bool xcomm_on_demand_admits(struct xcomm_ep *ep, u8 transport, bool only_if_idle);
/* For a client that has had to do without an adapter at @host. */
void xcomm_on_demand_fell_back(struct xcomm_ep *ep, const struct in6_addr *host, u32 scope_id);
/* Once an endpoint with ep->move is ready, and after each move or refusal. */
void xcomm_on_demand_settle(struct xcomm_ep *ep);

/* Making worker addresses, and finding the way to an address from here. */

/* These four take no engine lock. The first fills in all but the ports and the secret. */
int xcomm_address_begin(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			struct xcomm_wire_address *wire);
int xcomm_destination_from_address(struct xcomm_destination *to, struct net *net,
				   const struct xcomm_address *address);
void xcomm_destination_from_sockaddr(struct xcomm_destination *to,
				     const union xcomm_sockaddr *addr);
/* Where a socket would connect to; or -ENOENT past the last host, -EINVAL for want of a scope. */
int xcomm_destination_host(const struct xcomm_destination *to, unsigned int index,
			   union xcomm_sockaddr *addr);

/* Opens the interface's implicit listener with @attr, unless it is open. */
int xcomm_address_finish(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			 struct xcomm_wire_address *wire);

/* Which of this host's addresses a peer should try first. */

/* Whether other hosts are likely to reach it, and not only this host's own containers. */
static inline bool xcomm_host_leads_out(const struct xcomm_host *host)
{
	return host->has_carrier &&
	       (!host->on_bridge || host->has_default_route || host->adapter.id);
}

#endif
