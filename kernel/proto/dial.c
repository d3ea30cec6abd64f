// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include <net/ipv6.h>

#include "proto/close.h"
#include "proto/dial.h"
#include "proto/flow.h"
#include "proto/state.h"
#include "proto/wireup.h"
#include "transport/sockaddr.h"

/* Guarded by the engine lock. */
struct xcomm_dial {
	struct xcomm_destination to;
	unsigned int attempt; /* counts hosts, within transports */
	bool patient; /* this attempt has until the deadline */
	bool had_setback;
	ktime_t deadline;
};

void xcomm_destination_from_sockaddr(struct xcomm_destination *to,
				     const struct sockaddr_storage *addr)
{
	*to = (struct xcomm_destination){ .nr_hosts = 1 };
	memset16(to->ports, xcomm_sockaddr_port(addr), XCOMM_NR_TRANSPORTS);
	if (addr->ss_family == AF_INET6)
		to->scope_id = ((const struct sockaddr_in6 *)addr)->sin6_scope_id;

	/* As for a socket, no host in particular is this one. */
	if (xcomm_sockaddr_is_any(addr))
		ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), &to->hosts[0]);
	else
		xcomm_sockaddr_to_mapped(addr, &to->hosts[0]);
}

static unsigned int transport_slot(const struct xcomm_ep *ep, unsigned int attempt)
{
	return attempt / ep->dial->to.nr_hosts;
}

/* Zero past the last attempt. */
static u8 transport_id(const struct xcomm_ep *ep, unsigned int attempt)
{
	unsigned int slot = transport_slot(ep, attempt);

	return slot < XCOMM_MAX_TRANSPORTS ? ep->attr.transports[slot] : 0;
}

static u32 ms_left(const struct xcomm_ep *ep)
{
	if (ep->attr.connect_timeout_ms == XCOMM_FOREVER)
		return XCOMM_FOREVER;
	return max_t(s64, ktime_ms_delta(ep->dial->deadline, ktime_get()), 0);
}

static void set_remote(struct xcomm_ep *ep, u8 id)
{
	const struct xcomm_destination *to = &ep->dial->to;
	struct sockaddr_in6 addr = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(to->ports[id]),
		.sin6_addr = to->hosts[ep->dial->attempt % to->nr_hosts],
		.sin6_scope_id = to->scope_id,
	};

	memcpy(&ep->info->remote, &addr, sizeof(addr));
}

static void attempt_expired(struct xcomm_alarm *alarm);

static int knock(struct xcomm_ep *ep)
{
	struct xcomm_dial *dial = ep->dial;
	u8 id = transport_id(ep, dial->attempt);
	struct xcomm_greeting greeting;
	int err;

	set_remote(ep, id);
	err = xcomm_sockaddr_clean(&ep->info->remote, &ep->info->remote);
	if (err)
		return err;
	if (!dial->to.ports[id])
		return -ECONNREFUSED;

	/* There is no point in giving up on the last attempt early. */
	dial->patient |= !transport_id(ep, dial->attempt + 1);
	xcomm_greeting_fill(&greeting, ep);
	greeting.flags = dial->patient ? XCOMM_GREETING_PATIENT : 0;
	err = xcomm_lane_connect(ep, 0, id, &ep->info->remote, &greeting);
	if (err)
		return err;

	xcomm_alarm_set(&ep->watch,
			min(ms_left(ep),
			    dial->patient ? XCOMM_FOREVER : ep->attr.attempt_timeout_ms),
			attempt_expired);
	return 0;
}

/* Every connection to another host passes over local, and that is no news. */
static bool is_setback(u8 id, int err)
{
	return id != XCOMM_TRANSPORT_LOCAL || err != -ENODEV;
}

static void give_up_attempt(struct xcomm_ep *ep, int err)
{
	s32 *reason = &ep->info->reasons[transport_slot(ep, ep->dial->attempt)];
	u8 id = transport_id(ep, ep->dial->attempt);

	trace_xcomm_attempt_failed(ep, id, err);
	if (is_setback(id, err)) {
		xcomm_count_on(id, XCOMM_FAILED_ATTEMPTS, 1);
		ep->dial->had_setback = true;
	}

	/* Of several hosts, one that the transport does not serve says the least. */
	if (!*reason || *reason == -ENODEV)
		*reason = err;
	ep->dial->attempt++;
	ep->dial->patient = false;
}

static int final_status(const struct xcomm_ep *ep)
{
	for (unsigned int i = 0; i < XCOMM_MAX_TRANSPORTS; i++)
		if (xcomm_is_own_lack(ep->info->reasons[i]))
			return ep->info->reasons[i];
	return -EHOSTUNREACH;
}

static void try_from_here(struct xcomm_ep *ep)
{
	while (transport_id(ep, ep->dial->attempt)) {
		int err = knock(ep);

		if (!err)
			return;
		give_up_attempt(ep, err);
	}
	xcomm_ep_end(ep, final_status(ep));
}

static void attempt_expired(struct xcomm_alarm *alarm)
{
	struct xcomm_ep *ep = container_of(alarm, struct xcomm_ep, watch);
	bool out_of_time = ep->dial->patient || !ms_left(ep);

	xcomm_lane_close(ep->lanes[0]);
	give_up_attempt(ep, -ETIMEDOUT);
	if (out_of_time)
		xcomm_ep_end(ep, -ETIMEDOUT);
	else
		try_from_here(ep);
}

static int rejection_status(u8 reason)
{
	if (reason == XCOMM_REJECT_VERSION)
		return -EPROTONOSUPPORT;
	return reason == XCOMM_REJECT_FULL ? -EUSERS : -ECONNREFUSED;
}

void xcomm_dial_failed(struct xcomm_lane *lane, int err)
{
	u8 reason = lane->conn->reject_reason;
	struct xcomm_ep *ep = lane->ep;

	xcomm_lane_close(lane);
	if (reason == XCOMM_REJECT_BE_PATIENT && !ep->dial->patient) {
		ep->dial->patient = true;
	} else if (!reason || reason == XCOMM_REJECT_STRANGER) {
		give_up_attempt(ep, err);
	} else {
		xcomm_ep_end(ep, rejection_status(reason));
		return;
	}
	try_from_here(ep);
}

void xcomm_dial_answered(struct xcomm_ep *ep)
{
	if (ep->dial->had_setback)
		xcomm_count_on(transport_id(ep, ep->dial->attempt), XCOMM_FALLBACKS, 1);
	ep->info->reasons[transport_slot(ep, ep->dial->attempt)] = 0;
	xcomm_alarm_set(&ep->watch, ms_left(ep), xcomm_wireup_expired);
	kfree(ep->dial);
	ep->dial = NULL;
}

static int prepare(struct xcomm_ep *ep, const struct xcomm_destination *to)
{
	int err;

	ep->dial = kzalloc(sizeof(*ep->dial), GFP_KERNEL_ACCOUNT);
	if (!ep->dial)
		return -ENOMEM;
	ep->dial->to = *to;
	ep->dial->deadline = ktime_add_ms(ktime_get(), ep->attr.connect_timeout_ms);
	ep->peer_id = to->worker;

	err = xcomm_flow_open(ep);
	if (err || !ep->peer_id)
		return err;
	return xcomm_ep_attach_peer(ep);
}

struct xcomm_ep *xcomm_dial(struct xcomm_worker *worker, const struct xcomm_destination *to,
			    const struct xcomm_ep_attr *attr)
{
	struct xcomm_ep *ep = xcomm_ep_alloc(worker, attr);
	int err;

	if (IS_ERR(ep))
		return ep;
	err = prepare(ep, to);
	if (err) {
		xcomm_ep_free(ep);
		return ERR_PTR(err);
	}

	xcomm_ep_enter(ep, XCOMM_EP_DIALING);
	ep->announced = true;
	try_from_here(ep);
	return ep;
}
