// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Further lanes. WELCOME offers an address on each of the server's other RDMA
 * devices. The client connects to all of them at once, with a key made of the
 * endpoint's and of WELCOME's secret, and then says in LANES which have come up.
 */
#include <linux/random.h>
#include <net/ipv6.h>

#include "proto/cm/cm.h"
#include "transport/sockaddr.h"

/* A further lane only adds speed, and the endpoint waits for it. */
#define MAX_WAIT_MS 5000

/* Notes the device in the endpoint's information, unless an earlier lane has it. */
static bool multilane_claim_device(struct xcomm_ep *ep, unsigned int index,
				   const struct in6_addr *host)
{
	const struct xcomm_transport *transport = ep->lanes[0]->conn->transport;
	struct xcomm_device_port found;
	struct sockaddr_storage addr;
	unsigned int i;

	if (xcomm_sockaddr_from_mapped(&addr, host, 0, 0) ||
	    transport->route(&ep->worker->ctx->domain, &addr, true,
			     ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA, &found))
		return false;

	for (i = 0; i < index; i++)
		if (!strcmp(found.device, i ? ep->info->devices[i] : ep->lanes[0]->conn->device))
			return false;
	strscpy(ep->info->devices[index], found.device, XCOMM_DEVICE_NAME_SIZE);
	return true;
}

/* Whatever fails here only means fewer lanes. */
unsigned int xcomm_multilane_offer(struct xcomm_ep *ep, struct xcomm_frame_welcome *welcome)
{
	struct xcomm_wire_lane *offers = welcome->lanes;
	const struct xcomm_conn *conn = ep->lanes[0]->conn;
	bool is_v4 = conn->local.ss_family == AF_INET;
	struct xcomm_host *hosts;
	unsigned int nr = 0;
	int nr_hosts;
	u16 port;

	if (ep->attr.max_lanes < 2 || conn->transport->id != XCOMM_TRANSPORT_RDMA)
		return 0;
	port = xcomm_lane_port(ep);
	if (!port)
		return 0;

	nr_hosts = xcomm_hosts_list(ep->worker->ctx->domain.net, 0, &hosts);
	if (nr_hosts < 0)
		return 0;
	for (int i = 0; i < nr_hosts && nr + 1 < ep->attr.max_lanes; i++) {
		const struct in6_addr *host = &hosts[i].addr;

		if (ipv6_addr_v4mapped(host) != is_v4 || !hosts[i].has_carrier ||
		    !multilane_claim_device(ep, nr + 1, host))
			continue;
		memcpy(offers[nr].addr, host, sizeof(offers[nr].addr));
		offers[nr++].port = cpu_to_le16(port);
	}
	kvfree(hosts);

	memset(ep->info->devices, 0, sizeof(ep->info->devices));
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

	if (!ep || ep->state != XCOMM_EP_JOINING || greeting->lane > ep->nr_offered_lanes ||
	    ep->lanes[greeting->lane] || xcomm_greeting_verify(greeting, &ep->attr))
		conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
	else
		xcomm_lane_accept(ep, greeting->lane, conn_req);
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
			ms = MAX_WAIT_MS;
	xcomm_timer_set(&ep->watch,
			min3(ms, ep->attr.attempt_timeout_ms, ep->attr.connect_timeout_ms),
			multilane_expired);
	return 0;
}

static void multilane_connect(struct xcomm_ep *ep, const struct xcomm_wire_lane *offer,
			      const struct xcomm_greeting *greeting)
{
	struct sockaddr_storage addr;
	struct in6_addr host;

	memcpy(&host, offer->addr, sizeof(host));
	if (!xcomm_sockaddr_from_mapped(&addr, &host, 0, le16_to_cpu(offer->port)))
		xcomm_lane_connect(ep, greeting->lane, XCOMM_TRANSPORT_RDMA, &addr, greeting);
}

int xcomm_multilane_start(struct xcomm_ep *ep, const struct xcomm_frame_welcome *welcome)
{
	size_t nr = xcomm_frame_rest(&welcome->head, sizeof(*welcome)) / sizeof(welcome->lanes[0]);
	struct xcomm_greeting greeting;

	if (nr >= ep->attr.max_lanes || ep->info->transport != XCOMM_TRANSPORT_RDMA)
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
