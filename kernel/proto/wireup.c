// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The client's greeting travels with its knock. Once the transport is up the
 * client says HELLO, as iWARP needs it to speak first, and hears WELCOME.
 */
#include "core/attr.h"
#include "core/handle.h"
#include "proto/close.h"
#include "proto/dial.h"
#include "proto/flow.h"
#include "proto/handshake.h"
#include "proto/keepalive.h"
#include "proto/pair.h"
#include "proto/recv.h"
#include "proto/state.h"
#include "proto/wireup.h"
#include "quota/settings.h"
#include "transport/sockaddr.h"

/* While others do speak, an accepted client has this long before a newer one may replace it. */
#define HELLO_GRACE_MS 5000
#define LONG_KEEPALIVE_MS (15 * 60 * 1000)

void xcomm_greeting_fill(struct xcomm_greeting *greeting, const struct xcomm_ep *ep)
{
	*greeting = (struct xcomm_greeting){
		.magic = cpu_to_le32(XCOMM_WIRE_MAGIC),
		.oldest = XCOMM_WIRE_OLDEST,
		.newest = XCOMM_WIRE_NEWEST,
		.flags = ep->attr.flags & XCOMM_EP_OUTLAST_OUTAGES ? XCOMM_GREETING_OUTLAST : 0,
		.source = cpu_to_le64(ep->worker->id),
		.target = cpu_to_le64(ep->peer_id),
		.client_id = cpu_to_le64(ep->attr.client_id),
		.max_lanes = ep->attr.max_lanes,
	};
	if (ep->attr.flags & XCOMM_EP_SHARED)
		greeting->flags |= XCOMM_GREETING_SHARED;
}

void xcomm_wireup_expired(struct xcomm_alarm *alarm)
{
	xcomm_ep_end(container_of(alarm, struct xcomm_ep, watch), -ETIMEDOUT);
}

static void ep_record_connection(struct xcomm_ep *ep)
{
	const struct xcomm_conn *conn = ep->lanes[0]->conn;

	ep->info->local = conn->local;
	ep->info->remote = conn->remote;
	ep->info->transport = conn->transport->id;
	if (xcomm_attr_has_key(&ep->attr))
		ep->info->flags |= XCOMM_INFO_KEYED;
	if (conn->peer)
		xcomm_process_record(&ep->process, conn->peer, ep->info);
	xcomm_ep_enter(ep, XCOMM_EP_GREETING);
}

bool xcomm_wireup_has_room(struct xcomm_worker *worker)
{
	const struct xcomm_ep *oldest =
		list_first_entry(&worker->silent, struct xcomm_ep, silent_link);

	if (worker->nr_silent < worker->attr.max_handshakes ||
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

	if (worker->nr_silent == worker->attr.max_handshakes) {
		xcomm_over_quota(XCOMM_SET_MAX_HANDSHAKES);
		xcomm_ep_end(list_first_entry(&worker->silent, struct xcomm_ep, silent_link),
			     -ETIMEDOUT);
	}
	list_add_tail(&ep->silent_link, &worker->silent);
	worker->nr_silent++;
	xcomm_alarm_set(&ep->watch, ep->attr.connect_timeout_ms, xcomm_wireup_expired);
}

static int accept_knock(struct xcomm_ep *ep, struct xcomm_knock *knock)
{
	const struct xcomm_greeting *greeting = xcomm_knock_greeting(knock);
	int err;

	ep->accepted = true;
	ep->peer_id = le64_to_cpu(greeting->source);
	ep->version = min_t(u8, greeting->newest, XCOMM_WIRE_NEWEST);
	ep->attr.client_id = le64_to_cpu(greeting->client_id);
	ep->attr.max_lanes = min(ep->attr.max_lanes, greeting->max_lanes);
	if (greeting->flags & XCOMM_GREETING_OUTLAST &&
	    ep->attr.keepalive_ms == xcomm_setting(XCOMM_SET_KEEPALIVE))
		ep->attr.keepalive_ms = max_t(u32, ep->attr.keepalive_ms, LONG_KEEPALIVE_MS);

	err = xcomm_flow_open(ep);
	if (err) {
		knock->transport->reject(knock, xcomm_status_rejection(err));
		return err;
	}
	return xcomm_lane_accept(ep, 0, knock);
}

struct xcomm_ep *xcomm_wireup_accept(struct xcomm_worker *worker, struct xcomm_knock *knock,
				     const struct xcomm_ep_attr *attr)
{
	struct xcomm_ep *ep;
	int err;

	if (!xcomm_handshake_can_encrypt(knock, attr)) {
		knock->transport->reject(knock, XCOMM_REJECT_CLEARTEXT);
		return ERR_PTR(-ENOPROTOOPT);
	}
	ep = xcomm_ep_alloc(worker, attr);
	if (IS_ERR(ep)) {
		knock->transport->reject(knock, xcomm_status_rejection(PTR_ERR(ep)));
		return ep;
	}
	err = accept_knock(ep, knock);
	if (err) {
		xcomm_ep_free(ep);
		return ERR_PTR(err);
	}

	ep_record_connection(ep);
	accept_await_hello(ep);
	return ep;
}

/* A new connection has room for its first frame, unless memory is short. */
static int wireup_send_first(struct xcomm_lane *lane, const struct xcomm_frame *frame)
{
	xcomm_ep_touch(lane->ep);
	return xcomm_lane_send(lane, frame) ? 0 : -ENOMEM;
}

void xcomm_wireup_established(struct xcomm_lane *lane)
{
	struct xcomm_frame_hello hello = { .head = XCOMM_FRAME_HEAD(HELLO, 0, sizeof(hello)) };
	struct xcomm_ep *ep = lane->ep;
	int err = xcomm_hello_prove(lane, &hello.proof);

	if (ep->state != XCOMM_EP_DIALING) {
		xcomm_join_note(lane, XCOMM_HOST_ANSWERED);
		err = err ?: wireup_send_first(lane, &hello.head);
		if (err)
			xcomm_wireup_failed(lane, err);
		return;
	}

	xcomm_dial_answered(lane);
	ep_record_connection(ep);
	if (err)
		xcomm_ep_end(ep, err);
	else
		xcomm_notify(ep, &hello.head);
}

void xcomm_wireup_failed(struct xcomm_lane *lane, int err)
{
	struct xcomm_ep *ep = lane->ep;

	if (ep->state == XCOMM_EP_DIALING) {
		xcomm_dial_failed(lane, err);
		return;
	}

	/* An endpoint does without a further lane that does not come up. */
	if (lane->index) {
		if (!ep->accepted && (err == -EHOSTUNREACH || err == -ETIMEDOUT))
			xcomm_join_note(lane, XCOMM_HOST_SILENT);
		xcomm_lane_close(lane);
		err = ep->accepted ? 0 : xcomm_join_check(ep);
	}
	if (err)
		xcomm_ep_end(ep, err);
}

int xcomm_wireup_finish(struct xcomm_ep *ep)
{
	const struct xcomm_conn *conn = ep->lanes[0]->conn;
	int err = xcomm_ep_attach_peer(ep);
	u8 i;

	if (err)
		return err;

	for (i = 0; i < XCOMM_MAX_LANES; i++) {
		struct xcomm_lane *lane = ep->lanes[i];

		if (!lane)
			continue;
		ep->lanes[i] = NULL;
		lane->index = ep->nr_lanes++;
		ep->lanes[lane->index] = lane;
		strscpy(ep->info->devices[lane->index], lane->conn->device, XCOMM_DEVICE_NAME_SIZE);
	}

	xcomm_ep_enter(ep, XCOMM_EP_READY);
	ep->zcopy_threshold =
		xcomm_threshold(ep->attr.zcopy_threshold, conn->transport->zcopy_threshold);
	ep->rndv_threshold =
		xcomm_threshold(ep->attr.rndv_threshold, conn->transport->rndv_threshold);
	xcomm_ep_end_silence(ep);
	xcomm_keepalive_start(ep);
	xcomm_ep_touch(ep);

	ep->announced |= !ep->hidden;
	if (ep->announced)
		xcomm_ep_report(ep, &ep->connected_event, 0);
	xcomm_recvs_redirect(ep);
	return 0;
}

/* Whether the lane's first frame is due now, from this direction. */
static bool wireup_take_first_frame(struct xcomm_lane *lane, bool from_client)
{
	enum xcomm_ep_state state = lane->index ? XCOMM_EP_JOINING : XCOMM_EP_GREETING;

	if (lane->greeted || lane->ep->accepted != from_client || lane->ep->state != state)
		return false;
	lane->greeted = true;
	return true;
}

/* It also shows that the transport reaches that host. */
static void wireup_note_hello(struct xcomm_lane *lane)
{
	struct in6_addr host;

	lane->ep->worker->last_hello = xcomm_now_ms();
	xcomm_sockaddr_to_mapped(&lane->conn->remote, &host);
	xcomm_hostcache_answered(lane->ep->worker, lane->conn->transport->id, &host);
}

/* Keys may change behind WELCOME, which then cannot wait among the notices. */
static int wireup_send_welcome(struct xcomm_lane *lane, const struct xcomm_frame *welcome)
{
	if (lane->index || lane->conn->awaits_keys)
		return wireup_send_first(lane, welcome) ?: xcomm_handshake_end(lane);
	xcomm_notify(lane->ep, welcome);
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

	if (!wireup_take_first_frame(lane, true))
		return -EPROTO;
	err = xcomm_hello_verify(lane, &hello->proof);
	if (err) {
		xcomm_count_on(lane->conn->transport->id, XCOMM_STRANGERS, 1);
		return err;
	}

	wireup_note_hello(lane);
	err = lane->index ? 0 : xcomm_pair_greeted(lane);
	if (err)
		return err;
	ep = lane->ep;
	nr_offers = lane->index ? 0 : xcomm_join_offer(ep, welcome);
	welcome->head =
		XCOMM_FRAME_HEAD(WELCOME, ep->version, struct_size(welcome, lanes, nr_offers));
	welcome->source = cpu_to_le64(ep->worker->id);
	err = xcomm_welcome_prove(lane, welcome) ?: wireup_send_welcome(lane, &welcome->head);
	if (err || lane->index || xcomm_ep_has_ended(ep))
		return err;
	if (!nr_offers)
		return xcomm_wireup_finish(ep);
	xcomm_ep_enter(ep, XCOMM_EP_JOINING);
	return 0;
}

int xcomm_on_welcome(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_welcome *welcome = frame;
	struct xcomm_ep *ep = lane->ep;
	int err;

	if (!wireup_take_first_frame(lane, false) ||
	    (ep->peer_id && ep->peer_id != le64_to_cpu(welcome->source)))
		return -EPROTO;
	if (welcome->head.arg < XCOMM_WIRE_OLDEST || welcome->head.arg > XCOMM_WIRE_NEWEST)
		return -EPROTONOSUPPORT;
	err = xcomm_welcome_verify(lane, welcome) ?: xcomm_handshake_end(lane);
	if (err)
		return err;
	if (lane->index)
		return xcomm_join_check(ep);

	ep->peer_id = le64_to_cpu(welcome->source);
	ep->version = welcome->head.arg;
	if (xcomm_frame_rest(&welcome->head, sizeof(*welcome)))
		return xcomm_join_start(ep, welcome);
	return xcomm_wireup_finish(ep);
}
