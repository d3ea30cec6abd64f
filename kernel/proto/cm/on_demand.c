// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * When endpoints move. A worker's first rc_first_endpoints get a queue pair each, and later ones
 * start on ud. One of those that is busy gets one too, up to rc_endpoints. From then on it takes
 * the place of whichever has been idle longest, if that is long enough. An endpoint that fell back
 * to tcp keeps trying its adapter.
 */
#include "proto/cm/cm.h"
#include "quota/settings.h"

/* Between two tries of one endpoint. */
#define FIRST_PAUSE_MS 1000
#define LAST_PAUSE_MS 16000
/* Connecting again after a longer rest than this costs next to nothing. */
#define MAX_REST_MS 60000

static bool demand_has_room(const struct xcomm_worker *worker)
{
	return worker->nr_rc_endpoints < xcomm_setting(XCOMM_SET_RC_ENDPOINTS);
}

bool xcomm_on_demand_starts_on_rc(const struct xcomm_worker *worker)
{
	return worker->nr_rc_endpoints < xcomm_setting(XCOMM_SET_RC_FIRST_ENDPOINTS) &&
	       demand_has_room(worker);
}

bool xcomm_may_ever_move(const struct xcomm_ep *ep, u8 transport)
{
	const struct xcomm_transport *to = xcomm_transport_get(transport);

	return to && to->uses_adapters && ep->info.transport != XCOMM_TRANSPORT_LOCAL &&
	       xcomm_attr_has_transport(&ep->attr, transport) && xcomm_attr_allows(&ep->attr, to) &&
	       !(ep->move && ep->move->refused & BIT(transport));
}

static void demand_try_later(struct xcomm_move *move, s64 now)
{
	move->pause = clamp_t(u32, 2 * move->pause, FIRST_PAUSE_MS, LAST_PAUSE_MS);
	move->next_try = now + move->pause;
}

/* Only the counters tell, so that no message pays for this. */
static s64 demand_idle_since(struct xcomm_move *move, s64 now)
{
	const u64 *counters = move->ep->counters;
	u64 traffic = counters[XCOMM_BYTES_SENT] + counters[XCOMM_MESSAGES_SENT] +
		      counters[XCOMM_BYTES_RECEIVED] + counters[XCOMM_MESSAGES_RECEIVED] +
		      counters[XCOMM_ACCESSES_SERVED] + move->ep->rma.last_order;

	if (traffic != move->traffic || !move->idle_since)
		move->idle_since = now;
	move->traffic = traffic;
	return move->idle_since;
}

/* One at a time, since the busy endpoints ask again each second. */
static void demand_evict(struct xcomm_worker *worker)
{
	s64 now = xcomm_now_ms();
	s64 latest = now - max_t(u64, xcomm_setting(XCOMM_SET_RC_IDLE), worker->rc_patience_ms);
	struct xcomm_ep *ep, *oldest = NULL;

	list_for_each_entry(ep, &worker->rc_endpoints, rc_link) {
		if (ep->state != XCOMM_EP_READY || ep->is_moving ||
		    !xcomm_may_ever_move(ep, XCOMM_TRANSPORT_UD) || !xcomm_ep_move(ep) ||
		    demand_idle_since(ep->move, now) > latest || now < ep->move->next_try)
			continue;
		latest = ep->move->idle_since;
		oldest = ep;
	}
	if (!oldest)
		return;
	oldest->move->was_evicted = true;
	demand_try_later(oldest->move, now);
	xcomm_ep_want_move(oldest, XCOMM_TRANSPORT_UD);
}

/*
 * An endpoint that is back soon after its eviction shows that the program goes round more peers
 * than there are queue pairs. From then on only a longer rest than its own counts as idle.
 */
static void demand_learn_rest(struct xcomm_ep *ep)
{
	s64 rest = xcomm_now_ms() - ep->move->idle_since;

	if (ep->move->was_evicted && rest < MAX_REST_MS)
		ep->worker->rc_patience_ms = max_t(s64, ep->worker->rc_patience_ms, 2 * rest);
	ep->move->was_evicted = false;
}

static bool demand_claim_queue_pair(struct xcomm_ep *ep)
{
	if (!(ep->attr.flags & XCOMM_EP_RC_ON_DEMAND) || !list_empty(&ep->rc_link))
		return true;
	demand_learn_rest(ep);
	if (demand_has_room(ep->worker))
		return true;
	demand_evict(ep->worker);
	return false;
}

void xcomm_on_demand_busy(struct xcomm_ep *ep)
{
	s64 now = xcomm_now_ms();

	if (ep->state != XCOMM_EP_READY || ep->is_moving ||
	    ep->info.transport != XCOMM_TRANSPORT_UD ||
	    !xcomm_may_ever_move(ep, XCOMM_TRANSPORT_RDMA) || !xcomm_ep_move(ep) ||
	    now < ep->move->next_try || !demand_claim_queue_pair(ep))
		return;
	demand_try_later(ep->move, now);
	xcomm_ep_want_move(ep, XCOMM_TRANSPORT_RDMA);
}

/* The peer cannot see this side's one-sided accesses, and may take them for silence. */
bool xcomm_on_demand_admits(struct xcomm_ep *ep, u8 transport, bool only_if_idle)
{
	struct xcomm_move *move = ep->move;
	u64 before = move->one_sided;

	if (transport == XCOMM_TRANSPORT_RDMA)
		return demand_claim_queue_pair(ep);
	move->one_sided = ep->counters[XCOMM_BYTES_ONE_SIDED];
	return !only_if_idle || move->was_evicted || move->one_sided == before;
}

static bool demand_has_route(const struct xcomm_move *move)
{
	const struct xcomm_transport *rdma = xcomm_transport_get(XCOMM_TRANSPORT_RDMA);
	bool software = move->ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA;
	struct xcomm_domain *domain = &move->ep->worker->ctx->domain;
	union xcomm_sockaddr addr;
	struct xcomm_link link;

	return rdma->count_ports && rdma->count_ports(domain, software) &&
	       !xcomm_sockaddr_from_mapped(&addr, &move->adapter_host, move->adapter_scope, 0) &&
	       !rdma->route(domain, &addr, false, software, &link);
}

/* While a host is silent, one endpoint tries it for all. */
static bool demand_is_worth_a_try(const struct xcomm_move *move, s64 now)
{
	const struct xcomm_worker *worker = move->ep->worker;
	const struct in6_addr *host = &move->adapter_host;
	s64 tried = xcomm_hostcache_get(worker, XCOMM_TRANSPORT_RDMA, host, XCOMM_HOST_TRIED);

	if (xcomm_hostcache_get(worker, XCOMM_TRANSPORT_RDMA, host, XCOMM_HOST_ANSWERED) > tried)
		return true;
	if (tried && now - tried < move->pause)
		return false;
	xcomm_hostcache_set(worker, XCOMM_TRANSPORT_RDMA, host, XCOMM_HOST_TRIED, now);
	return true;
}

/* After a refusal it is the other one's turn, since the peer may have no room. */
static u8 demand_choose_adapter(const struct xcomm_ep *ep)
{
	bool may_use_ud = xcomm_may_ever_move(ep, XCOMM_TRANSPORT_UD);

	if (xcomm_may_ever_move(ep, XCOMM_TRANSPORT_RDMA) &&
	    !(may_use_ud &&
	      (!xcomm_on_demand_starts_on_rc(ep->worker) ||
	       ep->move->transport == XCOMM_TRANSPORT_RDMA) &&
	      ep->move->transport != XCOMM_TRANSPORT_UD))
		return XCOMM_TRANSPORT_RDMA;
	return may_use_ud ? XCOMM_TRANSPORT_UD : XCOMM_TRANSPORT_NONE;
}

static void demand_try_adapter(struct xcomm_timer *timer)
{
	struct xcomm_move *move = container_of(timer, struct xcomm_move, timer);
	u8 transport = demand_choose_adapter(move->ep);
	s64 now = xcomm_now_ms();

	if (!transport)
		return;
	if (demand_has_route(move) && demand_is_worth_a_try(move, now))
		xcomm_ep_want_move(move->ep, transport);
	demand_try_later(move, now);
	xcomm_timer_set(timer, move->pause, demand_try_adapter);
}

void xcomm_on_demand_fell_back(struct xcomm_ep *ep, const struct in6_addr *host, u32 scope_id)
{
	struct xcomm_move *move = xcomm_ep_move(ep);

	if (!move)
		return;
	move->wants_adapter = true;
	move->adapter_host = *host;
	move->adapter_scope = scope_id;
	demand_try_later(move, xcomm_now_ms());
}

void xcomm_on_demand_settle(struct xcomm_ep *ep)
{
	struct xcomm_move *move = ep->move;

	move->wants_adapter &= ep->info.transport == XCOMM_TRANSPORT_TCP;
	if (move->wants_adapter)
		xcomm_timer_set(&move->timer, move->pause, demand_try_adapter);
	if (move->transport == ep->info.transport) {
		move->pause = 0;
		move->next_try = 0;
	}
	move->was_evicted &= ep->info.transport == XCOMM_TRANSPORT_UD;
}
