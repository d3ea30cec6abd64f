// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A peer's record names the endpoint that waits for its counterpart: this side's own, or
 * one that came from the peer. The two become one only after HELLO, since until then a
 * client may be a stranger, or may choose another of its attempts.
 *
 * A client is bound to a connection once it hears that it is accepted, so two that cross
 * must not both get there. The worker with the lower identity turns the other's connection request
 * away while its own may succeed, as does one that is already bound. One that accepts puts its own
 * attempts off.
 */
#include "proto/cm/cm.h"

/* These must agree, lest one side's demand be lost. */
#define PAIR_FLAGS (XCOMM_EP_SHARED | XCOMM_EP_ENCRYPT | XCOMM_EP_ENCRYPT_TCP | XCOMM_EP_ORDERED_AM)

static struct xcomm_ep *pair_find(struct xcomm_worker *worker, xcomm_handle id,
				  const struct xcomm_ep_attr *attr)
{
	struct xcomm_peer *peer = xcomm_peer_find(worker, id);
	struct xcomm_ep *ep = peer ? peer->shared : NULL;

	if (!ep || (ep->attr.flags ^ attr->flags) & PAIR_FLAGS || xcomm_ep_has_ended(ep) ||
	    ep->closing.by_peer)
		return NULL;
	return ep;
}

static void pair_offer(struct xcomm_ep *ep)
{
	if (ep->peer_id != ep->worker->id && !xcomm_ep_has_ended(ep))
		ep->peer->shared = ep;
}

struct xcomm_ep *xcomm_pair_connect(struct xcomm_worker *worker, const struct xcomm_destination *to,
				    const struct xcomm_ep_attr *attr)
{
	struct xcomm_ep *ep;

	if (!to->worker || !(attr->flags & XCOMM_EP_SHARED))
		return xcomm_connector_start(worker, to, attr);

	ep = pair_find(worker, to->worker, attr);
	if (!ep || ep->announced) {
		ep = xcomm_connector_start(worker, to, attr);
		if (!IS_ERR(ep))
			pair_offer(ep);
		return ep;
	}

	ep->implicit = false;
	ep->paired = true;
	ep->attr.value = attr->value;
	if (ep->state == XCOMM_EP_READY)
		xcomm_ep_announce(ep);
	return ep;
}

bool xcomm_pair_defers(struct xcomm_worker *worker, const struct xcomm_greeting *greeting,
		       const struct xcomm_ep_attr *attr)
{
	struct xcomm_ep *own = pair_find(worker, le64_to_cpu(greeting->source), attr);

	if (!(greeting->flags & XCOMM_GREETING_SHARED) || !own || own->accepted ||
	    own->state >= XCOMM_EP_READY)
		return false;
	if (own->state != XCOMM_EP_DIALING ||
	    (worker->id < own->peer_id && xcomm_connector_insists(own)))
		return true;
	xcomm_connector_put_off(own);
	return false;
}

static void pair_move_lane(struct xcomm_ep *own, struct xcomm_lane *lane)
{
	struct xcomm_ep *ep = lane->ep;

	xcomm_connector_stop(own);
	own->accepted = true;
	own->paired = true;
	own->version = ep->version;
	own->ifindex = ep->ifindex;
	own->attr.max_lanes = ep->attr.max_lanes;
	memcpy(own->attr.auth_key, ep->attr.auth_key, sizeof(own->attr.auth_key));
	swap(own->info, ep->info);
	swap(own->process, ep->process);

	own->lanes[0] = lane;
	own->nr_conns++;
	lane->ep = own;
	ep->lanes[0] = NULL;
	ep->nr_conns--;
	xcomm_ep_abort(ep);
	xcomm_ep_count_rc(own, own->info.transport == XCOMM_TRANSPORT_RDMA);
	xcomm_ep_set_state(own, XCOMM_EP_GREETING);
}

int xcomm_pair_greeted(struct xcomm_lane *lane)
{
	struct xcomm_ep *ep = lane->ep, *own;
	int err;

	if (!ep->implicit || !(ep->attr.flags & XCOMM_EP_SHARED) ||
	    !(lane->auth->greeting.flags & XCOMM_GREETING_SHARED))
		return 0;

	own = pair_find(ep->worker, ep->peer_id, &ep->attr);
	if (own && own->state == XCOMM_EP_DIALING) {
		pair_move_lane(own, lane);
		return 0;
	}
	err = xcomm_ep_attach_peer(ep);
	if (!err)
		pair_offer(ep);
	return err;
}
