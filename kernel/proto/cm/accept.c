// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The server's first step: checking a client's greeting, and accepting it. */
#include <linux/hashtable.h>
#include <linux/random.h>
#include <linux/ratelimit.h>
#include <linux/slab.h>

#include "proto/cm/cm.h"
#include "quota/settings.h"

/* While others do speak, an accepted client has this long before a newer one may replace it. */
#define HELLO_GRACE_MS 5000
#define LONG_KEEPALIVE_MS (15 * 60 * 1000)

/* Whether a listener may accept another client now. */
static bool accept_has_room(struct xcomm_worker *worker)
{
	const struct xcomm_ep *oldest =
		list_first_entry(&worker->half_open, struct xcomm_ep, half_open_link);

	if (worker->nr_half_open < worker->attr.max_handshakes ||
	    xcomm_now_ms() - worker->last_hello > HELLO_GRACE_MS ||
	    jiffies_to_msecs(jiffies - oldest->created) > HELLO_GRACE_MS)
		return true;
	xcomm_over_quota(XCOMM_SET_MAX_HANDSHAKES);
	return false;
}

/* The oldest makes way, so clients that never speak cannot keep out one that will. */
static void accept_await_hello(struct xcomm_ep *ep)
{
	struct xcomm_worker *worker = ep->worker;

	if (worker->nr_half_open == worker->attr.max_handshakes) {
		xcomm_over_quota(XCOMM_SET_MAX_HANDSHAKES);
		xcomm_ep_end(list_first_entry(&worker->half_open, struct xcomm_ep, half_open_link),
			     -ETIMEDOUT);
	}
	list_add_tail(&ep->half_open_link, &worker->half_open);
	worker->nr_half_open++;
	xcomm_timer_set(&ep->watch, ep->attr.connect_timeout_ms, xcomm_handshake_expired);
}

static int accept_conn_req(struct xcomm_ep *ep, struct xcomm_conn_req *conn_req)
{
	const struct xcomm_greeting *greeting = xcomm_conn_req_greeting(conn_req);
	int err;

	ep->accepted = true;
	ep->group = xcomm_attr_group(ep->worker, &ep->attr, false);
	ep->peer_id = le64_to_cpu(greeting->source);
	ep->version = min_t(u8, greeting->newest, XCOMM_WIRE_NEWEST);
	ep->attr.client_id = le64_to_cpu(greeting->client_id);
	ep->attr.max_lanes = min(ep->attr.max_lanes, greeting->max_lanes);
	xcomm_multilane_limit(ep);
	if (greeting->flags & XCOMM_GREETING_OUTLAST &&
	    ep->attr.keepalive_ms == xcomm_setting(XCOMM_SET_KEEPALIVE))
		ep->attr.keepalive_ms = max_t(u32, ep->attr.keepalive_ms, LONG_KEEPALIVE_MS);

	err = xcomm_flow_open(ep);
	if (err) {
		conn_req->transport->reject(conn_req, xcomm_status_rejection(err));
		return err;
	}
	return xcomm_lane_accept(ep, 0, conn_req);
}

struct xcomm_ep *xcomm_handshake_accept(struct xcomm_worker *worker,
					struct xcomm_conn_req *conn_req,
					const struct xcomm_ep_attr *attr)
{
	struct xcomm_ep *ep;
	int err;

	if (!xcomm_auth_can_encrypt(conn_req, attr)) {
		conn_req->transport->reject(conn_req, XCOMM_REJECT_CLEARTEXT);
		return ERR_PTR(-ENOPROTOOPT);
	}
	ep = xcomm_ep_alloc(worker, attr);
	if (IS_ERR(ep)) {
		conn_req->transport->reject(conn_req, xcomm_status_rejection(PTR_ERR(ep)));
		return ep;
	}
	err = accept_conn_req(ep, conn_req);
	if (err) {
		xcomm_ep_free(ep);
		return ERR_PTR(err);
	}

	xcomm_ep_record_connection(ep);
	accept_await_hello(ep);
	return ep;
}

static void listener_report_version(const struct xcomm_listener *listener,
				    const struct xcomm_conn_req *conn_req)
{
	static DEFINE_RATELIMIT_STATE(rate, DEFAULT_RATELIMIT_INTERVAL, 1);
	const struct xcomm_greeting *greeting = xcomm_conn_req_greeting(conn_req);

	if (le32_to_cpu(greeting->magic) == XCOMM_WIRE_MAGIC && __ratelimit(&rate))
		xcomm_worker_log(listener->worker,
				 "%pISc speaks wire version %u, and this host version %u",
				 &conn_req->remote, greeting->newest, XCOMM_WIRE_NEWEST);
}

static u8 listener_screen(const struct xcomm_listener *listener,
			  const struct xcomm_conn_req *conn_req)
{
	const struct xcomm_greeting *greeting = xcomm_conn_req_greeting(conn_req);
	bool takes_lanes = listener->kind == XCOMM_LISTENER_LANES;
	u8 reason = xcomm_greeting_check(greeting, listener->worker->id);

	if (!xcomm_listener_serves(listener, conn_req->transport->id))
		return XCOMM_REJECT_STRANGER;
	if (reason == XCOMM_REJECT_VERSION)
		listener_report_version(listener, conn_req);
	if (reason)
		return reason;
	if (xcomm_listener_is_implicit(listener) != !!greeting->target ||
	    takes_lanes != !!greeting->lane)
		return XCOMM_REJECT_STRANGER;

	/* A further lane has its endpoint's key. */
	reason = takes_lanes ? 0 : xcomm_greeting_verify(greeting, &listener->attr);
	if (reason) {
		xcomm_count_on(conn_req->transport->id, XCOMM_AUTH_FAILURES, 1);
		return reason;
	}

	/* Otherwise a slow program would look like a transport that does not answer. */
	if (listener->kind == XCOMM_LISTENER_ASKS && !(greeting->flags & XCOMM_GREETING_PATIENT))
		return XCOMM_REJECT_BE_PATIENT;
	if (listener->kind != XCOMM_LISTENER_ASKS && !takes_lanes &&
	    !accept_has_room(listener->worker))
		return XCOMM_REJECT_BUSY;
	if (greeting->flags & XCOMM_GREETING_HAS_UD &&
	    conn_req->transport->id == XCOMM_TRANSPORT_RDMA &&
	    listener->ports[XCOMM_TRANSPORT_UD] && !xcomm_on_demand_starts_on_rc(listener->worker))
		return XCOMM_REJECT_CROWDED;
	if (listener->kind == XCOMM_LISTENER_ADDRESS &&
	    xcomm_pair_defers(listener->worker, greeting, &listener->attr))
		return XCOMM_REJECT_BUSY;
	return 0;
}

void xcomm_listener_on_conn_req(struct xcomm_port *port, struct xcomm_conn_req *conn_req)
{
	struct xcomm_listener *listener = port->owner;
	u8 reason = listener_screen(listener, conn_req);
	struct xcomm_ep *ep;

	if (reason) {
		conn_req->transport->reject(conn_req, reason);
	} else if (listener->kind == XCOMM_LISTENER_LANES) {
		xcomm_multilane_accept(listener->worker, conn_req);
	} else if (listener->kind == XCOMM_LISTENER_ASKS) {
		xcomm_pending_conn_post(listener, conn_req);
	} else {
		ep = xcomm_handshake_accept(listener->worker, conn_req, &listener->attr);
		if (IS_ERR(ep))
			return;
		ep->implicit = xcomm_listener_is_implicit(listener);
		ep->ifindex = listener->ifindex;
		ep->group = listener->job ?: ep->group;
	}
}
