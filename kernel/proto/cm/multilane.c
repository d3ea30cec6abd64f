// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Further lanes. WELCOME offers an address on each of the server's other RDMA
 * ports. The client connects to all of them at once, with a key made of the
 * endpoint's and of WELCOME's secret, and then says in LANES which have come up.
 */
#include <linux/random.h>
#include <net/ipv6.h>

#include "proto/cm/cm.h"
#include "transport/sockaddr.h"

/* A further lane only adds speed, and the endpoint waits for it. */
#define MAX_WAIT_MS 5000
#define MAX_UNASKED_WAIT_MS 1000

void xcomm_multilane_limit(struct xcomm_ep *ep)
{
	if (ep->attr.flags & XCOMM_EP_EQUAL_LANES &&
	    !xcomm_has_several_adapters(&ep->worker->loop, ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA))
		ep->attr.max_lanes = 1;
}

static bool multilane_gains_by(const struct xcomm_ep *ep, const struct xcomm_adapter *adapter)
{
	const struct xcomm_adapter *first = &ep->lanes[0]->conn->adapter;

	return adapter->id != first->id &&
	       (adapter->speed >= first->speed || !(ep->attr.flags & XCOMM_EP_EQUAL_LANES));
}

/* Whatever fails here only means fewer lanes. */
unsigned int xcomm_multilane_offer(struct xcomm_ep *ep, struct xcomm_frame_welcome *welcome)
{
	struct xcomm_wire_lane *offers = welcome->lanes;
	const struct xcomm_conn *conn = ep->lanes[0]->conn;
	struct xcomm_host *hosts;
	unsigned int nr = 0;
	int nr_hosts;

	if (ep->attr.max_lanes < 2 || conn->transport->id != XCOMM_TRANSPORT_RDMA)
		return 0;
	nr_hosts = xcomm_adapters_list(&ep->worker->loop, ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA,
				       conn->local.ss_family == AF_INET, &hosts);
	if (nr_hosts < 0)
		return 0;
	for (int i = 0; i < nr_hosts && nr + 1 < ep->attr.max_lanes; i++) {
		u16 port = multilane_gains_by(ep, &hosts[i].adapter) ?
				   xcomm_lane_port(ep, XCOMM_TRANSPORT_RDMA) :
				   0;

		if (!port)
			continue;
		memcpy(offers[nr].addr, &hosts[i].addr, sizeof(offers[nr].addr));
		offers[nr++].port = cpu_to_le16(port);
	}
	kvfree(hosts);

	ep->nr_offered_lanes = nr;
	if (nr) {
		welcome->endpoint = cpu_to_le64(ep->handle.id);
		welcome->secret = cpu_to_le64(get_random_u64());
		xcomm_attr_mix_key(&ep->attr, &welcome->secret, sizeof(welcome->secret));
	}
	return nr;
}

void xcomm_multilane_accept(struct xcomm_worker *worker, struct xcomm_conn_req *conn_req)
{
	const struct xcomm_greeting *greeting = xcomm_conn_req_greeting(conn_req);
	struct xcomm_id_node *id_node =
		xcomm_id_tree_find(&worker->endpoints, le64_to_cpu(greeting->client_id));
	struct xcomm_ep *ep = xcomm_id_entry(id_node, struct xcomm_ep, handle);

	if (ep && (ep->lanes[greeting->lane] || xcomm_greeting_verify(greeting, &ep->attr)))
		ep = NULL;
	if (ep && ep->state == XCOMM_EP_READY && greeting->lane == XCOMM_SPARE_LANE)
		xcomm_move_accept(ep, conn_req);
	else if (ep && ep->state == XCOMM_EP_JOINING && greeting->lane <= ep->nr_offered_lanes &&
		 conn_req->transport->id == XCOMM_TRANSPORT_RDMA)
		xcomm_lane_accept(ep, greeting->lane, conn_req);
	else
		conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
}

/* Close the lanes that are not in @keep, and make the endpoint ready with the others. */
static int multilane_finish_with(struct xcomm_ep *ep, u8 keep)
{
	u8 i;

	for (i = 1; i < XCOMM_MAX_LANES; i++)
		if (ep->lanes[i] && !(keep & BIT(i)))
			xcomm_lane_close(ep->lanes[i]);
	return xcomm_handshake_finish(ep);
}

static u8 multilane_lanes_in_state(const struct xcomm_ep *ep, bool greeted)
{
	u8 i, mask = 0;

	for (i = 0; i < XCOMM_MAX_LANES; i++)
		if (ep->lanes[i] && ep->lanes[i]->greeted == greeted)
			mask |= BIT(i);
	return mask;
}

static int multilane_stop_waiting(struct xcomm_ep *ep)
{
	struct xcomm_frame lanes =
		XCOMM_FRAME_HEAD(LANES, multilane_lanes_in_state(ep, true), sizeof(lanes));

	xcomm_send_ctrl(ep, &lanes);
	return xcomm_ep_has_ended(ep) ? 0 : multilane_finish_with(ep, lanes.arg);
}

static bool multilane_has_been_silent(const struct xcomm_lane *lane)
{
	struct in6_addr host;

	xcomm_sockaddr_to_mapped(&lane->conn->remote, &host);
	return xcomm_hostcache_is_silent(lane->ep->worker, XCOMM_TRANSPORT_RDMA, &host);
}

void xcomm_multilane_note(const struct xcomm_lane *lane, enum xcomm_host_event event)
{
	struct in6_addr host;

	xcomm_sockaddr_to_mapped(&lane->conn->remote, &host);
	xcomm_hostcache_set(lane->ep->worker, XCOMM_TRANSPORT_RDMA, &host, event, xcomm_now_ms());
}

static void multilane_expired(struct xcomm_timer *timer)
{
	struct xcomm_ep *ep = container_of(timer, struct xcomm_ep, watch);
	int err;

	for (u8 i = 1; i < XCOMM_MAX_LANES; i++)
		if (ep->lanes[i] && !ep->lanes[i]->greeted &&
		    !multilane_has_been_silent(ep->lanes[i]))
			xcomm_multilane_note(ep->lanes[i], XCOMM_HOST_SILENT);
	err = multilane_stop_waiting(ep);
	if (err)
		xcomm_ep_end(ep, err);
}

/* At the client, after a lane has come up or failed. */
int xcomm_multilane_check(struct xcomm_ep *ep)
{
	u32 ms = XCOMM_SHORT_WAIT_MS;

	if (!multilane_lanes_in_state(ep, false))
		return multilane_stop_waiting(ep);

	for (u8 i = 1; i < XCOMM_MAX_LANES; i++)
		if (ep->lanes[i] && !ep->lanes[i]->greeted &&
		    !multilane_has_been_silent(ep->lanes[i]))
			ms = ep->attr.flags & XCOMM_EP_EQUAL_LANES ? MAX_UNASKED_WAIT_MS :
								     MAX_WAIT_MS;
	xcomm_timer_set(&ep->watch,
			min3(ms, ep->attr.attempt_timeout_ms, ep->attr.connect_timeout_ms),
			multilane_expired);
	return 0;
}

static void multilane_connect(struct xcomm_ep *ep, const struct xcomm_wire_lane *offer,
			      const struct xcomm_greeting *greeting)
{
	union xcomm_sockaddr addr;
	struct in6_addr host;

	memcpy(&host, offer->addr, sizeof(host));
	if (xcomm_sockaddr_from_mapped(&addr, &host, 0, le16_to_cpu(offer->port)) ||
	    xcomm_lane_connect(ep, greeting->lane, XCOMM_TRANSPORT_RDMA, &addr, greeting))
		return;
	if (ep->attr.flags & XCOMM_EP_EQUAL_LANES &&
	    !multilane_gains_by(ep, &ep->lanes[greeting->lane]->conn->adapter))
		xcomm_lane_close(ep->lanes[greeting->lane]);
}

int xcomm_multilane_start(struct xcomm_ep *ep, const struct xcomm_frame_welcome *welcome)
{
	size_t nr = xcomm_frame_rest(&welcome->head, sizeof(*welcome)) / sizeof(welcome->lanes[0]);
	struct xcomm_greeting greeting;

	if (nr >= ep->attr.max_lanes || ep->info.transport != XCOMM_TRANSPORT_RDMA)
		return -EPROTO;

	xcomm_greeting_fill(&greeting, ep);
	greeting.client_id = welcome->endpoint;
	xcomm_attr_mix_key(&ep->attr, &welcome->secret, sizeof(welcome->secret));
	for (greeting.lane = 1; greeting.lane <= nr; greeting.lane++)
		multilane_connect(ep, &welcome->lanes[greeting.lane - 1], &greeting);

	xcomm_ep_set_state(ep, XCOMM_EP_JOINING);
	return xcomm_multilane_check(ep);
}

int xcomm_on_lanes(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame *lanes = frame;
	struct xcomm_ep *ep = lane->ep;

	if (!ep->accepted || ep->state != XCOMM_EP_JOINING)
		return -EPROTO;
	if (lanes->arg & ~multilane_lanes_in_state(ep, true))
		return -ECONNRESET;
	return multilane_finish_with(ep, lanes->arg);
}
