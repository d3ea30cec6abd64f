// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The client's greeting travels with its connection request. Once the transport is up the
 * client says HELLO, as iWARP needs it to speak first, and hears WELCOME.
 */
#include "proto/cm/cm.h"
#include "transport/sockaddr.h"

/* A new connection has room for its first frame, unless memory is short. */
static int handshake_send_first(struct xcomm_lane *lane, const struct xcomm_frame *frame)
{
	xcomm_ep_schedule_xmit(lane->ep);
	return xcomm_lane_send(lane, frame) ? 0 : -ENOMEM;
}

void xcomm_handshake_established(struct xcomm_lane *lane)
{
	struct xcomm_frame_hello hello = { .head = XCOMM_FRAME_HEAD(HELLO, 0, sizeof(hello)) };
	struct xcomm_ep *ep = lane->ep;
	int err = xcomm_hello_prove(lane, &hello.proof);

	if (ep->state != XCOMM_EP_DIALING) {
		xcomm_multilane_note(lane, XCOMM_HOST_ANSWERED);
		err = err ?: handshake_send_first(lane, &hello.head);
		if (err)
			xcomm_handshake_failed(lane, err);
		return;
	}

	xcomm_connector_answered(lane);
	xcomm_ep_record_connection(ep);
	if (err)
		xcomm_ep_end(ep, err);
	else
		xcomm_send_ctrl(ep, &hello.head);
}

void xcomm_handshake_failed(struct xcomm_lane *lane, int err)
{
	struct xcomm_ep *ep = lane->ep;

	if (ep->state == XCOMM_EP_DIALING) {
		xcomm_connector_failed(lane, err);
		return;
	}

	if (lane->index >= XCOMM_SPARE_LANE) {
		xcomm_move_lane_failed(lane);
		return;
	}

	/* An endpoint does without a further lane that does not come up. */
	if (lane->index) {
		if (!ep->accepted && (err == -EHOSTUNREACH || err == -ETIMEDOUT))
			xcomm_multilane_note(lane, XCOMM_HOST_SILENT);
		xcomm_lane_close(lane);
		err = ep->accepted ? 0 : xcomm_multilane_check(ep);
	}
	if (err)
		xcomm_ep_end(ep, err);
}

/* Whether the lane's first frame is due now, from this direction. */
static bool handshake_take_first_frame(struct xcomm_lane *lane, bool from_client)
{
	enum xcomm_ep_state state = lane->index ? XCOMM_EP_JOINING : XCOMM_EP_GREETING;

	if (lane->index == XCOMM_SPARE_LANE)
		state = XCOMM_EP_READY;
	if (lane->greeted || lane->ep->accepted != from_client || lane->ep->state != state)
		return false;
	lane->greeted = true;
	return true;
}

/* It also shows that the transport reaches that host. */
static void handshake_note_hello(struct xcomm_lane *lane)
{
	struct in6_addr host;

	lane->ep->worker->last_hello = xcomm_now_ms();
	xcomm_sockaddr_to_mapped(&lane->conn->remote, &host);
	xcomm_hostcache_answered(lane->ep->worker, lane->conn->transport->id, &host);
}

/* Keys may change behind WELCOME, which then cannot wait among the control frames. */
static int handshake_send_welcome(struct xcomm_lane *lane, const struct xcomm_frame *welcome)
{
	if (lane->index || lane->conn->awaits_keys)
		return handshake_send_first(lane, welcome) ?: xcomm_auth_end(lane);
	xcomm_send_ctrl(lane->ep, welcome);
	return 0;
}

int xcomm_on_hello(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_hello *hello = frame;
	struct xcomm_ep *ep = lane->ep;
	struct {
		u8 fixed[sizeof(struct xcomm_frame_welcome)];
		struct xcomm_wire_lane offers[XCOMM_MAX_LANES - 1];
	} __packed room = {};
	struct xcomm_frame_welcome *welcome = (void *)&room;
	unsigned int nr_offers;
	int err;

	if (!handshake_take_first_frame(lane, true))
		return -EPROTO;
	err = xcomm_hello_verify(lane, &hello->proof);
	if (err) {
		xcomm_count_on(lane->conn->transport->id, XCOMM_AUTH_FAILURES, 1);
		return err;
	}

	handshake_note_hello(lane);
	err = lane->index ? 0 : xcomm_pair_greeted(lane);
	if (err)
		return err;
	ep = lane->ep;
	nr_offers = lane->index ? 0 : xcomm_multilane_offer(ep, welcome);
	welcome->head =
		XCOMM_FRAME_HEAD(WELCOME, ep->version, struct_size(welcome, lanes, nr_offers));
	welcome->source = cpu_to_le64(ep->worker->id);
	err = xcomm_welcome_prove(lane, welcome) ?: handshake_send_welcome(lane, &welcome->head);
	if (err || lane->index || xcomm_ep_has_ended(ep))
		return err;
	if (!nr_offers)
		return xcomm_handshake_finish(ep);
	xcomm_ep_set_state(ep, XCOMM_EP_JOINING);
	return 0;
}

int xcomm_on_welcome(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_welcome *welcome = frame;
	struct xcomm_ep *ep = lane->ep;
	int err;

	if (!handshake_take_first_frame(lane, false) ||
	    (ep->peer_id && ep->peer_id != le64_to_cpu(welcome->source)))
		return -EPROTO;
	if (welcome->head.arg < XCOMM_WIRE_OLDEST || welcome->head.arg > XCOMM_WIRE_NEWEST)
		return -EPROTONOSUPPORT;
	err = xcomm_welcome_verify(lane, welcome) ?: xcomm_auth_end(lane);
	if (err)
		return err;
	if (lane->index == XCOMM_SPARE_LANE)
		xcomm_move_start_draining(ep);
	if (lane->index)
		return lane->index == XCOMM_SPARE_LANE ? 0 : xcomm_multilane_check(ep);

	ep->peer_id = le64_to_cpu(welcome->source);
	ep->version = welcome->head.arg;
	if (xcomm_frame_rest(&welcome->head, sizeof(*welcome)))
		return xcomm_multilane_start(ep, welcome);
	return xcomm_handshake_finish(ep);
}
