// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Moving a live endpoint to a new connection. Nothing is sent twice: each side finishes all that
 * belongs to the old one, and sends on the new one only once the peer has had all that it sent.
 *
 *   client                                       server
 *               --- REQUEST, if it wants it --->
 *   CONNECTING  <-- INVITE: a port, a secret ---  CONNECTING
 *               === a new lane, with HELLO and WELCOME ===
 *   DRAINING    starts no chunk
 *   DRAINED     --- DRAINED ------------------->  DRAINING
 *   SWITCHING   <-- SWITCH, its last frame -----  PAUSED
 *   PAUSED      --- SWITCH, its last frame ---->
 *               <== DONE, on the new lane ======  closes the old one
 *
 * Messages go on until a side is PAUSED, and ids and credit carry over. Instead of its next step,
 * either side may answer STAY. A server may also say so at any time before its SWITCH, and a client
 * before its DRAINED. The client always connects, so a move needs no new way through a firewall.
 */
#include <linux/random.h>

#include "proto/cm/cm.h"
#include "quota/settings.h"

/* A chunk may wait for a page for ever, and meanwhile no other starts. */
#define DRAIN_MS 4000
/* Connections of earlier moves that have yet to finish closing. */
#define MAX_LINGERING XCOMM_MAX_LANES

static struct xcomm_frame_move move_frame(const struct xcomm_move *move, enum xcomm_move_step step)
{
	return (struct xcomm_frame_move){
		.head = XCOMM_FRAME_HEAD(MOVE, step, sizeof(struct xcomm_frame_move)),
		.serial = cpu_to_le32(move->serial),
		.transport = move->transport,
		.only_if_idle = move->only_if_idle,
	};
}

/* Behind the control frames, which may name windows of the old connection. */
static bool move_can_send(struct xcomm_ep *ep)
{
	return list_empty(&ep->ctrl_frames) &&
	       xcomm_lane_reserve(ep->lanes[0], sizeof(struct xcomm_frame_move));
}

static bool move_send(struct xcomm_ep *ep, enum xcomm_move_step step)
{
	struct xcomm_frame_move frame = move_frame(ep->move, step);

	return list_empty(&ep->ctrl_frames) && xcomm_lane_send(ep->lanes[0], &frame.head);
}

static void *move_no_room(struct xcomm_conn *conn, size_t length)
{
	return NULL;
}

static void move_pause(struct xcomm_ep *ep)
{
	ep->lanes[0]->reserve = move_no_room;
	ep->move->state = XCOMM_MOVE_PAUSED;
	xcomm_timer_stop(&ep->move->timer);
}

/* However it has ended. The peer may have withdrawn its offers. */
static void move_end(struct xcomm_ep *ep)
{
	struct xcomm_move *move = ep->move;

	for (u8 i = XCOMM_SPARE_LANE; i < XCOMM_LANE_SLOTS; i++)
		if (ep->lanes[i])
			xcomm_lane_close(ep->lanes[i]);
	ep->lanes[0]->reserve = ep->lanes[0]->conn->transport->reserve;
	xcomm_rndv_recv_forget_offers(ep);
	ep->is_draining = false;
	move->state = XCOMM_MOVE_IDLE;
	xcomm_timer_stop(&move->timer);
	xcomm_ep_count_rc(ep, ep->info.transport == XCOMM_TRANSPORT_RDMA);
	if (ep->info.transport == XCOMM_TRANSPORT_UD)
		xcomm_ep_unreserve_buffers(ep);
	xcomm_on_demand_settle(ep);
	xcomm_ep_schedule_xmit(ep);
}

/* As STAY goes or comes. If the move was to share windows, the peer now gets some of its own. */
static void move_stay(struct xcomm_ep *ep, u8 transport)
{
	if (transport != ep->info.transport)
		return;
	ep->lanes[0]->conn->group = 0;
	xcomm_rkeys_forget_windows(ep, true);
}

static void move_refuse(struct xcomm_ep *ep, enum xcomm_move_step step)
{
	move_end(ep);
	ep->move->refusal_due = step;
	ep->is_moving = true;
}

static void move_expired(struct xcomm_timer *timer)
{
	move_refuse(container_of(timer, struct xcomm_move, timer)->ep, XCOMM_STEP_STAY);
}

/* For the move that ep->move names. Refuses it, and returns false, unless this side agrees. */
static bool move_admit(struct xcomm_ep *ep)
{
	const struct xcomm_move *move = ep->move;

	if (!xcomm_may_ever_move(ep, move->transport))
		move_refuse(ep, XCOMM_STEP_NEVER);
	else if (ep->closing.asked || ep->closing.by_peer ||
		 ep->nr_conns > ep->nr_lanes + MAX_LINGERING ||
		 !xcomm_on_demand_admits(ep, move->transport, move->only_if_idle) ||
		 (move->transport != XCOMM_TRANSPORT_UD && xcomm_ep_reserve_buffers(ep)))
		move_refuse(ep, XCOMM_STEP_STAY);
	return !move->refusal_due;
}

static void move_begin(struct xcomm_ep *ep, u32 ms)
{
	ep->move->state = XCOMM_MOVE_CONNECTING;
	ep->is_moving = true;
	if (ep->move->transport == XCOMM_TRANSPORT_RDMA)
		xcomm_ep_count_rc(ep, true);
	xcomm_timer_set(&ep->move->timer, ms, move_expired);
}

/* The server waits longer than the client, so that they seldom give up at once. */
static void move_invite(struct xcomm_ep *ep)
{
	u16 port = move_admit(ep) ? xcomm_lane_port(ep, ep->move->transport) : 0;
	struct xcomm_frame_move invite;

	if (!port) {
		move_refuse(ep, ep->move->refusal_due ?: XCOMM_STEP_STAY);
		return;
	}
	ep->move->serial++;
	invite = move_frame(ep->move, XCOMM_STEP_INVITE);
	invite.port = cpu_to_le16(port);
	invite.endpoint = cpu_to_le64(ep->handle.id);
	invite.secret = cpu_to_le64(get_random_u64());
	xcomm_attr_mix_key(&ep->attr, &invite.secret, sizeof(invite.secret));
	move_begin(ep, 2 * xcomm_setting(XCOMM_SET_ATTEMPT_TIMEOUT) + DRAIN_MS);
	xcomm_send_ctrl(ep, &invite.head);
}

/* Only to a host that the client had meant to connect to anyway. */
static int move_connect(struct xcomm_ep *ep, const struct xcomm_frame_move *invite)
{
	const struct xcomm_move *move = ep->move;
	union xcomm_sockaddr addr = ep->lanes[0]->conn->remote;
	struct xcomm_greeting greeting;

	if (move->wants_adapter &&
	    xcomm_sockaddr_from_mapped(&addr, &move->adapter_host, move->adapter_scope, 0))
		return -EHOSTUNREACH;
	xcomm_sockaddr_set_port(&addr, le16_to_cpu(invite->port));
	xcomm_greeting_fill(&greeting, ep);
	greeting.client_id = invite->endpoint;
	greeting.lane = XCOMM_SPARE_LANE;
	return xcomm_lane_connect(ep, XCOMM_SPARE_LANE, move->transport, &addr, &greeting);
}

void xcomm_move_accept(struct xcomm_ep *ep, struct xcomm_conn_req *conn_req)
{
	const struct xcomm_move *move = ep->move;

	if (ep->accepted && move && move->state == XCOMM_MOVE_CONNECTING &&
	    conn_req->transport->id == move->transport)
		xcomm_lane_accept(ep, XCOMM_SPARE_LANE, conn_req);
	else
		conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
}

void xcomm_move_start_draining(struct xcomm_ep *ep)
{
	ep->move->state = XCOMM_MOVE_DRAINING;
	ep->is_draining = true;
	xcomm_timer_set(&ep->move->timer, DRAIN_MS, move_expired);
}

/* Later than this, the peer's next step finds the lane gone. */
void xcomm_move_lane_failed(struct xcomm_lane *lane)
{
	struct xcomm_ep *ep = lane->ep;

	xcomm_lane_close(lane);
	if (ep->move->state <= XCOMM_MOVE_DRAINING)
		move_refuse(ep, XCOMM_STEP_STAY);
}

static void move_swap_lanes(struct xcomm_ep *ep, u8 a, u8 b)
{
	swap(ep->lanes[a], ep->lanes[b]);
	if (ep->lanes[a])
		ep->lanes[a]->index = a;
	if (ep->lanes[b])
		ep->lanes[b]->index = b;
}

/* Further lanes stay only if the transport does. */
static void move_install(struct xcomm_ep *ep)
{
	u8 nr = ep->move->transport == ep->info.transport ? 1 : XCOMM_MAX_LANES;

	xcomm_exports_close_windows(ep);
	xcomm_rkeys_forget_windows(ep, false);
	for (u8 i = 0; i < nr; i++)
		move_swap_lanes(ep, i, XCOMM_SPARE_LANE + i);
	xcomm_ep_take_lanes(ep);
	ep->info.flags &= ~XCOMM_INFO_ENCRYPTED;
	ep->has_silence_mark = false;
	ep->link_is_quick = false;
	if (ep->wanted_transport == ep->info.transport)
		ep->wanted_transport = 0;
	xcomm_count(ep, XCOMM_MOVES, 1);
	trace_xcomm_ep_state(ep);
}

static bool move_has_drained(const struct xcomm_ep *ep)
{
	return list_empty(&ep->recv_chunks) && !ep->rma.nr_direct && !ep->rma.asking;
}

static void move_start(struct xcomm_ep *ep)
{
	struct xcomm_move *move = ep->move;

	move->transport = ep->wanted_transport;
	move->only_if_idle = move->was_evicted && move->transport == XCOMM_TRANSPORT_UD;
	ep->wanted_transport = 0;
	if (ep->accepted)
		move_invite(ep);
	else
		move_send(ep, XCOMM_STEP_REQUEST);
}

static void move_xmit_idle(struct xcomm_ep *ep)
{
	struct xcomm_move *move = ep->move;

	if (move->refusal_due) {
		if (!move_send(ep, move->refusal_due))
			return;
		move->refusal_due = 0;
		move_stay(ep, move->transport);
	}
	if (ep->wanted_transport && move_can_send(ep))
		move_start(ep);
	ep->is_moving = move->state != XCOMM_MOVE_IDLE || move->refusal_due || ep->wanted_transport;
}

void xcomm_move_xmit(struct xcomm_ep *ep)
{
	struct xcomm_move *move = xcomm_ep_move(ep);

	if (!move) {
		xcomm_ep_end(ep, -ENOMEM);
	} else if (move->state == XCOMM_MOVE_IDLE) {
		move_xmit_idle(ep);
	} else if (move->state == XCOMM_MOVE_DRAINING && !ep->accepted) {
		if (!move_has_drained(ep) || !move_send(ep, XCOMM_STEP_DRAINED))
			return;
		move->state = XCOMM_MOVE_DRAINED;
		xcomm_timer_stop(&move->timer);
	} else if (move->state == XCOMM_MOVE_SWITCHING && !ep->lanes[XCOMM_SPARE_LANE]) {
		move_refuse(ep, XCOMM_STEP_STAY);
	} else if (move->state == XCOMM_MOVE_DRAINING || move->state == XCOMM_MOVE_SWITCHING) {
		if (!move_has_drained(ep) || !list_empty(&ep->send_chunks) || ep->rma.ask.is_open ||
		    !move_send(ep, XCOMM_STEP_SWITCH))
			return;
		if (!ep->accepted)
			move_install(ep);
		move_pause(ep);
	}
}

static void move_hear_refusal(struct xcomm_ep *ep, const struct xcomm_frame_move *frame)
{
	if (frame->head.arg == XCOMM_STEP_NEVER)
		ep->move->refused |= BIT(frame->transport);
	move_stay(ep, frame->transport);
}

static int move_at_client(struct xcomm_ep *ep, const struct xcomm_frame_move *frame)
{
	struct xcomm_move *move = ep->move;

	switch (frame->head.arg) {
	case XCOMM_STEP_INVITE:
		if (move->state != XCOMM_MOVE_IDLE)
			return -EPROTO;
		xcomm_attr_mix_key(&ep->attr, &frame->secret, sizeof(frame->secret));
		move->serial = le32_to_cpu(frame->serial);
		move->transport = frame->transport;
		move->only_if_idle = frame->only_if_idle;
		move->refusal_due = 0;
		if (!move_admit(ep))
			return 0;
		move_begin(ep, xcomm_setting(XCOMM_SET_ATTEMPT_TIMEOUT));
		if (move_connect(ep, frame))
			move_refuse(ep, XCOMM_STEP_STAY);
		return 0;
	case XCOMM_STEP_SWITCH:
		if (move->state != XCOMM_MOVE_DRAINED)
			return -EPROTO;
		move->state = XCOMM_MOVE_SWITCHING;
		xcomm_rndv_send_withdraw_offers(ep);
		return 0;
	case XCOMM_STEP_DONE:
		if (move->state != XCOMM_MOVE_PAUSED)
			return -EPROTO;
		move_end(ep);
		return 0;
	case XCOMM_STEP_STAY:
	case XCOMM_STEP_NEVER:
		if (move->state > XCOMM_MOVE_DRAINED)
			return -EPROTO;
		move_hear_refusal(ep, frame);
		move_end(ep);
		return 0;
	default:
		return -EPROTO;
	}
}

static int move_finish_at_server(struct xcomm_ep *ep)
{
	struct xcomm_frame_move done = move_frame(ep->move, XCOMM_STEP_DONE);

	if (!list_empty(&ep->send_chunks))
		return -EPROTO;
	if (!ep->lanes[XCOMM_SPARE_LANE])
		return -ECONNRESET;
	move_install(ep);
	move_end(ep);
	/* Ahead of the control frames. A new connection has room, unless memory is short. */
	return xcomm_lane_send(ep->lanes[0], &done.head) ? 0 : -ENOMEM;
}

/* What concerns an earlier invitation has crossed this side's STAY. */
static int move_at_server(struct xcomm_ep *ep, const struct xcomm_frame_move *frame)
{
	struct xcomm_move *move = ep->move;
	bool is_current = move->state != XCOMM_MOVE_IDLE &&
			  le32_to_cpu(frame->serial) == move->serial;
	const struct xcomm_lane *spare = ep->lanes[XCOMM_SPARE_LANE];

	switch (frame->head.arg) {
	case XCOMM_STEP_REQUEST:
		if (move->state != XCOMM_MOVE_IDLE || move->refusal_due ||
		    !list_empty(&ep->ctrl_frames))
			return 0;
		move->transport = frame->transport;
		move->only_if_idle = frame->only_if_idle;
		move_invite(ep);
		return 0;
	case XCOMM_STEP_DRAINED:
		if (!is_current)
			return 0;
		if (move->state != XCOMM_MOVE_CONNECTING || !spare || !spare->greeted)
			return -EPROTO;
		xcomm_move_start_draining(ep);
		xcomm_rndv_send_withdraw_offers(ep);
		return 0;
	case XCOMM_STEP_SWITCH:
		return move->state == XCOMM_MOVE_PAUSED ? move_finish_at_server(ep) : -EPROTO;
	case XCOMM_STEP_STAY:
	case XCOMM_STEP_NEVER:
		move_hear_refusal(ep, frame);
		if (is_current)
			move_end(ep);
		return 0;
	default:
		return -EPROTO;
	}
}

int xcomm_on_move(struct xcomm_lane *lane, const void *frame)
{
	struct xcomm_ep *ep = lane->ep;

	if (lane->conn->transport->within_host)
		return -EPROTO;
	if (!xcomm_ep_move(ep))
		return -ENOMEM;
	return ep->accepted ? move_at_server(ep, frame) : move_at_client(ep, frame);
}
