// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A path is one of the peer's hosts on one transport. The paths of the best transport are
 * tried one after another, without giving the earlier ones up, and the first to answer wins.
 * A path that is silent or busy is tried again. The next transport joins in only when
 * every path of this one has said no, or all have been silent for long.
 *
 * With XCOMM_EP_RC_ON_DEMAND, rdma and ud share one place in that order. They take the same way,
 * so the second is tried only if the first has said no.
 */
#include <linux/random.h>
#include <linux/ratelimit.h>
#include <linux/slab.h>

#include "proto/cm/cm.h"
#include "quota/settings.h"
#include "transport/filter.h"
#include "transport/sockaddr.h"

/* How long a host has before the next is tried as well. */
#define HEAD_START_MS 1000
#define FIRST_PAUSE_MS 32
#define LAST_PAUSE_MS 1024
/* "Unreachable" sooner than this is a router's answer. Later, it is a neighbour's silence. */
#define PROMPT_MS 1000
/* For this many time limits, answers to other connection requests count as a queue that moves. */
#define MAX_QUEUE_LIMITS 5

#define NEVER S64_MAX

struct attempt {
	s64 began;
	u8 path;
	bool patient; /* a program may be deciding on it, so no other may begin */
};

/* Guarded by the engine lock. Times are as xcomm_now_ms() gives them. */
struct xcomm_connector {
	struct xcomm_destination to;
	struct attempt attempts[XCOMM_MAX_LANES]; /* one for each of ep->lanes that is set */

	/* Paths are numbered by host, within transport. Each of these has a bit for each. */
	u64 open; /* has not said no */
	u64 due; /* waits for its turn */
	u64 resting; /* is due again at @next_retry */
	u64 bounced; /* was promptly unreachable, the last time */
	u64 asks; /* leads to a listener whose program decides */
	unsigned int next_path;

	unsigned int slot; /* in attr.transports, of the worst one in use */
	s64 began;
	s64 progressed; /* the connect limit counts from here */
	s64 silent_since; /* and the silence of @slot from here */
	s64 next_attempt;
	s64 next_retry;
	s64 awaited_until; /* the peer, whose connection request was turned away, may come again */
	u32 pause_ms;
	u8 fabric; /* whichever of the two has that place now; zero until it is reached */
	u8 refused; /* a bit for each of the two that has said no on every path */
	bool was_busy;
	bool waited_long; /* for a better transport than @slot */
};

static_assert(XCOMM_NR_TRANSPORTS <= XCOMM_MAX_TRANSPORTS);
static_assert((XCOMM_NR_TRANSPORTS - 1) * XCOMM_MAX_HOSTS < BITS_PER_TYPE(u64));

static unsigned int path_slot(const struct xcomm_connector *connector, unsigned int path)
{
	return path / connector->to.nr_hosts;
}

static unsigned int path_host(const struct xcomm_connector *connector, unsigned int path)
{
	return path % connector->to.nr_hosts;
}

static bool path_is_on_demand(const struct xcomm_ep *ep, unsigned int path)
{
	u8 id = ep->attr.transports[path_slot(ep->connector, path)];

	return ep->attr.flags & XCOMM_EP_RC_ON_DEMAND && xcomm_transport_get(id)->uses_adapters;
}

static u8 path_transport(const struct xcomm_ep *ep, unsigned int path)
{
	if (ep->connector->fabric && path_is_on_demand(ep, path))
		return ep->connector->fabric;
	return ep->attr.transports[path_slot(ep->connector, path)];
}

static u64 connector_paths_before(const struct xcomm_connector *connector, unsigned int slot)
{
	return BIT_ULL(slot * connector->to.nr_hosts) - 1;
}

static u64 connector_paths(const struct xcomm_connector *connector, unsigned int slot)
{
	return connector_paths_before(connector, slot + 1) &
	       ~connector_paths_before(connector, slot);
}

/* Whether rdma and ud are both named, and this is the later one's place, which stays unused. */
static bool connector_is_second_fabric(const struct xcomm_ep *ep, unsigned int slot)
{
	unsigned int nr_hosts = ep->connector->to.nr_hosts, nr = 0;

	for (unsigned int i = 0; i <= slot; i++)
		nr += path_is_on_demand(ep, i * nr_hosts);
	return nr == 2 && path_is_on_demand(ep, slot * nr_hosts);
}

static bool path_is_known_silent(const struct xcomm_ep *ep, unsigned int path)
{
	return xcomm_hostcache_is_silent(ep->worker, path_transport(ep, path),
					 &ep->connector->to.hosts[path_host(ep->connector, path)]);
}

static bool connector_are_all_silent(const struct xcomm_ep *ep)
{
	const struct xcomm_connector *connector = ep->connector;

	for (u64 paths = connector->open & connector_paths(connector, connector->slot); paths;
	     paths &= paths - 1)
		if (!path_is_known_silent(ep, __ffs64(paths)))
			return false;
	return true;
}

static s64 connector_time_after_ms(s64 time, u32 ms)
{
	return ms == XCOMM_FOREVER ? NEVER : time + ms;
}

static s64 connector_deadline(const struct xcomm_ep *ep)
{
	return connector_time_after_ms(ep->connector->progressed, ep->attr.connect_timeout_ms);
}

/* When the next transport joins in. It gets half of the time that is left, at least. */
static s64 connector_end_of_patience(const struct xcomm_ep *ep)
{
	const struct xcomm_connector *connector = ep->connector;
	u32 ms = ep->attr.attempt_timeout_ms;

	if (!(connector->open & ~connector_paths_before(connector, connector->slot + 1)) ||
	    ms == XCOMM_FOREVER)
		return NEVER;
	if (connector_are_all_silent(ep) && !connector->was_busy)
		ms = min_t(u32, ms, XCOMM_SHORT_WAIT_MS);
	if (!connector->was_busy)
		ms = min_t(s64, ms,
			   max_t(s64, connector_deadline(ep) - connector->silent_since, 0) / 2);
	return connector->silent_since + ms;
}

/* When the transport in use last answered this user. One connection manager serves rdma and ud. */
static s64 connector_last_answer(const struct xcomm_ep *ep)
{
	u8 id = ep->attr.transports[ep->connector->slot];

	if (!xcomm_transport_get(id)->uses_adapters)
		return xcomm_hostcache_get(ep->worker, id, NULL, XCOMM_HOST_ANSWERED);
	return max(xcomm_hostcache_get(ep->worker, XCOMM_TRANSPORT_RDMA, NULL, XCOMM_HOST_ANSWERED),
		   xcomm_hostcache_get(ep->worker, XCOMM_TRANSPORT_UD, NULL, XCOMM_HOST_ANSWERED));
}

/*
 * In a rush, a connection manager may work through all connection requests at one host before
 * the next's.
 */
static void connector_note_progress(struct xcomm_ep *ep, s64 now)
{
	struct xcomm_connector *connector = ep->connector;
	s64 answered;

	if (connector->asks ||
	    now - connector->began > (s64)MAX_QUEUE_LIMITS * ep->attr.connect_timeout_ms ||
	    connector_are_all_silent(ep))
		return;
	answered = connector_last_answer(ep);
	connector->progressed = max(connector->progressed, answered);
	connector->silent_since = max(connector->silent_since, answered);
}

static void connector_admit_transports(struct xcomm_ep *ep, s64 now)
{
	struct xcomm_connector *connector = ep->connector;

	while (connector->open & ~connector_paths_before(connector, connector->slot + 1)) {
		if (connector->open & connector_paths(connector, connector->slot)) {
			if (now < connector_end_of_patience(ep))
				return;
			connector->waited_long |= now - connector->silent_since >=
						  xcomm_setting(XCOMM_SET_ATTEMPT_TIMEOUT) / 2;
		}
		connector->due |= connector->open & connector_paths(connector, ++connector->slot);
		connector->next_path = connector->slot * connector->to.nr_hosts;
		connector->silent_since = now;
		connector->next_attempt = now;
		connector->was_busy = false;
	}
}

/* Every connection to another host passes over local, and an encrypted one over rdma. */
static bool connector_is_setback(u8 transport, int err)
{
	return err && err != -ENOPROTOOPT && (transport != XCOMM_TRANSPORT_LOCAL || err != -ENODEV);
}

static void path_record_failure(struct xcomm_ep *ep, unsigned int path, int err)
{
	s32 *reason = &ep->info.reasons[path_slot(ep->connector, path)];

	trace_xcomm_attempt_failed(ep, path_transport(ep, path), err);
	if (connector_is_setback(path_transport(ep, path), err))
		xcomm_count_on(path_transport(ep, path), XCOMM_FAILED_ATTEMPTS, 1);

	/* Of several hosts, one that the transport does not serve says the least. */
	if (!*reason || *reason == -ENODEV)
		*reason = err;
}

/* No attempt of that place may be under way. */
static void path_change_fabric(struct xcomm_ep *ep, unsigned int path, u8 id)
{
	struct xcomm_connector *connector = ep->connector;
	u64 paths = connector_paths(connector, path_slot(connector, path));

	connector->fabric = id;
	connector->open |= paths;
	connector->due |= paths;
	connector->resting &= ~paths;
	connector->next_path = __ffs64(paths);
	xcomm_ep_count_rc(ep, id == XCOMM_TRANSPORT_RDMA);
}

static void path_give_up(struct xcomm_ep *ep, unsigned int path, int err)
{
	struct xcomm_connector *connector = ep->connector;
	u8 id = path_transport(ep, path);
	u8 other = id == XCOMM_TRANSPORT_UD ? XCOMM_TRANSPORT_RDMA : XCOMM_TRANSPORT_UD;

	path_record_failure(ep, path, err);
	connector->open &= ~BIT_ULL(path);
	if (!path_is_on_demand(ep, path) ||
	    connector->open & connector_paths(connector, path_slot(connector, path)))
		return;

	connector->refused |= BIT(id);
	xcomm_ep_count_rc(ep, false);
	/* Only a refusal or a lack here could be different for ud. */
	if (!(connector->refused & BIT(other)) &&
	    (id == XCOMM_TRANSPORT_UD || err == -ECONNREFUSED || xcomm_is_own_lack(err)))
		path_change_fabric(ep, path, other);
}

/* The pause is random, so that the clients of a busy listener do not return together. */
static void path_try_later(struct xcomm_connector *connector, unsigned int path, s64 now)
{
	if (!connector->resting) {
		connector->pause_ms =
			clamp_t(u32, 2 * connector->pause_ms, FIRST_PAUSE_MS, LAST_PAUSE_MS);
		connector->next_retry = now + connector->pause_ms / 2 +
					get_random_u32_below(connector->pause_ms / 2);
	}
	connector->resting |= BIT_ULL(path);
}

static void path_put_off(struct xcomm_ep *ep, unsigned int path, s64 now)
{
	ep->connector->was_busy = true;
	ep->connector->silent_since = now;
	path_try_later(ep->connector, path, now);
}

static void attempt_suspend(struct xcomm_ep *ep, u8 index, s64 now)
{
	xcomm_lane_close(ep->lanes[index]);
	path_try_later(ep->connector, ep->connector->attempts[index].path, now);
}

/* If all are taken, the oldest attempts go on, and the others take turns in the last. */
static u8 connector_free_lane(struct xcomm_ep *ep, s64 now)
{
	u8 index = 0;

	while (ep->lanes[index] && index < XCOMM_MAX_LANES - 1)
		index++;
	if (ep->lanes[index])
		attempt_suspend(ep, index, now);
	return index;
}

static int attempt_start(struct xcomm_ep *ep, unsigned int path, s64 now)
{
	struct xcomm_connector *connector = ep->connector;
	unsigned int host = path_host(connector, path);
	u8 id = path_transport(ep, path), index;
	struct xcomm_greeting greeting;
	union xcomm_sockaddr addr;
	bool patient;

	if (xcomm_sockaddr_from_mapped(&addr, &connector->to.hosts[host],
				       connector->to.scope_ids[host], connector->to.ports[id]))
		return id == XCOMM_TRANSPORT_LOCAL ? -ENODEV : -EHOSTUNREACH;
	if (!host || !ep->info.remote.ss_family)
		ep->info.remote = addr;
	if (connector->to.barred & BIT(host))
		return -EHOSTUNREACH;
	if (!xcomm_attr_allows(&ep->attr, xcomm_transport_get(id)))
		return -ENOPROTOOPT;
	if (!connector->to.ports[id])
		return -ECONNREFUSED;

	patient = connector->open == BIT_ULL(path) || connector->asks & BIT_ULL(path);
	for (index = 0; patient && index < XCOMM_MAX_LANES; index++)
		if (ep->lanes[index])
			attempt_suspend(ep, index, now);

	index = connector_free_lane(ep, now);
	connector->attempts[index] = (struct attempt){ now, path, patient };
	xcomm_greeting_fill(&greeting, ep);
	greeting.flags |= patient ? XCOMM_GREETING_PATIENT : 0;
	if (id == XCOMM_TRANSPORT_RDMA && path_is_on_demand(ep, path) &&
	    !(connector->refused & BIT(XCOMM_TRANSPORT_UD)))
		greeting.flags |= XCOMM_GREETING_HAS_UD;
	return xcomm_lane_connect(ep, index, id, &addr, &greeting);
}

/* Short enough for every host to be tried before the next transport is. */
static u32 connector_head_start(const struct xcomm_ep *ep, unsigned int path)
{
	u32 all = min(ep->attr.attempt_timeout_ms, ep->attr.connect_timeout_ms / 2);

	return min_t(u32, path_is_known_silent(ep, path) ? XCOMM_SHORT_WAIT_MS : HEAD_START_MS,
		     all / ep->connector->to.nr_hosts + 1);
}

static void connector_try_next_path(struct xcomm_ep *ep, s64 now)
{
	struct xcomm_connector *connector = ep->connector;
	unsigned int path =
		__ffs64(connector->due & ~(BIT_ULL(connector->next_path) - 1) ?: connector->due);
	int err;

	if (!connector->fabric && path_is_on_demand(ep, path))
		path_change_fabric(ep, path,
				   xcomm_on_demand_starts_on_rc(ep->worker) ?
					   path_transport(ep, path) :
					   XCOMM_TRANSPORT_UD);
	connector->due &= ~BIT_ULL(path);
	connector->next_path = path + 1;
	err = attempt_start(ep, path, now);
	if (err == -EBUSY)
		path_put_off(ep, path, now);
	else if (err)
		path_give_up(ep, path, err);
	else
		connector->next_attempt = now + connector_head_start(ep, path);
}

static bool connector_is_patient(const struct xcomm_ep *ep)
{
	return ep->lanes[0] && ep->connector->attempts[0].patient;
}

/* Returns when there will be more to do. */
static s64 connector_try_due_paths(struct xcomm_ep *ep, s64 now)
{
	struct xcomm_connector *connector = ep->connector;

	while (!connector_is_patient(ep)) {
		connector_admit_transports(ep, now);
		if (now >= connector->next_retry) {
			connector->due |= connector->resting;
			connector->resting = 0;
		}
		if (!connector->due || now < connector->next_attempt)
			return min3(connector_end_of_patience(ep),
				    connector->due ? connector->next_attempt : NEVER,
				    connector->resting ? connector->next_retry : NEVER);
		connector_try_next_path(ep, now);
	}
	return NEVER;
}

/* Closes them all. Those of the first @nr_slots transports have failed by their silence. */
static void connector_drop_attempts(struct xcomm_ep *ep, unsigned int nr_slots)
{
	for (u8 i = 0; i < XCOMM_MAX_LANES; i++) {
		unsigned int path = ep->connector->attempts[i].path;

		if (!ep->lanes[i])
			continue;
		xcomm_lane_close(ep->lanes[i]);
		if (path_slot(ep->connector, path) < nr_slots)
			path_record_failure(ep, path, -ETIMEDOUT);
	}
	for (unsigned int slot = 0; slot < nr_slots; slot++)
		if (!ep->info.reasons[slot] && !connector_is_second_fabric(ep, slot))
			ep->info.reasons[slot] = -ETIMEDOUT;
}

static int connector_final_status(const struct xcomm_ep *ep)
{
	int status = ep->info.reasons[ep->connector->slot] == -ENOPROTOOPT ? -ENOPROTOOPT :
									     -EHOSTUNREACH;

	for (unsigned int i = 0; i < ARRAY_SIZE(ep->info.reasons); i++) {
		if (xcomm_is_own_lack(ep->info.reasons[i]) || ep->info.reasons[i] == -EPERM)
			return ep->info.reasons[i];
		if (ep->info.reasons[i] == -ETIMEDOUT)
			status = -ETIMEDOUT;
	}
	return status;
}

static void connector_continue(struct xcomm_timer *timer)
{
	struct xcomm_ep *ep = container_of(timer, struct xcomm_ep, watch);
	s64 now = xcomm_now_ms(), next = NEVER;

	connector_note_progress(ep, now);
	if (now < connector_deadline(ep))
		next = min(connector_try_due_paths(ep, now), connector_deadline(ep));

	if (!ep->connector->open &&
	    now < min(ep->connector->awaited_until, connector_deadline(ep))) {
		next = min(ep->connector->awaited_until, connector_deadline(ep));
	} else if (!ep->connector->open || now >= connector_deadline(ep)) {
		bool is_full = ep->connector->open && ep->connector->was_busy &&
			       now - ep->connector->silent_since <= 2 * LAST_PAUSE_MS;

		connector_drop_attempts(ep, ep->connector->slot + 1);
		xcomm_ep_end(ep, is_full ? -EUSERS : connector_final_status(ep));
		return;
	}
	xcomm_timer_set(timer, clamp_t(s64, next - now, 0, XCOMM_FOREVER), connector_continue);
}

static int connector_rejection_status(u8 reason)
{
	switch (reason) {
	case XCOMM_REJECT_VERSION:
		return -EPROTONOSUPPORT;
	case XCOMM_REJECT_FULL:
		return -EUSERS;
	case XCOMM_REJECT_KEY:
		return -EKEYREJECTED;
	case XCOMM_REJECT_OPEN:
		return -EBADE;
	default:
		return -ECONNREFUSED;
	}
}

/* A neighbour's silence can be prompt too, but not twice, since the next search starts afresh. */
static bool attempt_met_silence(struct xcomm_connector *connector, const struct attempt *attempt,
				int err, s64 now)
{
	u64 bit = BIT_ULL(attempt->path), before = connector->bounced & bit;

	connector->bounced &= ~bit;
	if (err != -EHOSTUNREACH)
		return err == -ETIMEDOUT;
	if (now - attempt->began >= PROMPT_MS)
		return true;
	connector->bounced |= bit;
	return !before;
}

void xcomm_connector_failed(struct xcomm_lane *lane, int err)
{
	struct xcomm_ep *ep = lane->ep;
	struct xcomm_connector *connector = ep->connector;
	const struct attempt *attempt = &connector->attempts[lane->index];
	bool offered_ud = lane->auth->greeting.flags & XCOMM_GREETING_HAS_UD;
	u8 reason = lane->conn->reject_reason;
	s64 now = xcomm_now_ms();

	xcomm_lane_close(lane);
	connector->next_attempt = now;
	if (reason == XCOMM_REJECT_BE_PATIENT && !attempt->patient) {
		connector->asks |= BIT_ULL(attempt->path);
		connector->due |= BIT_ULL(attempt->path);
		connector->next_path = attempt->path;
		connector->silent_since = now;
	} else if (reason == XCOMM_REJECT_BUSY) {
		path_put_off(ep, attempt->path, now);
	} else if (reason == XCOMM_REJECT_CROWDED && offered_ud) {
		for (u8 i = 0; i < XCOMM_MAX_LANES; i++)
			if (ep->lanes[i] && ep->lanes[i]->conn->transport->uses_adapters)
				xcomm_lane_close(ep->lanes[i]);
		path_change_fabric(ep, attempt->path, XCOMM_TRANSPORT_UD);
		connector->next_path = attempt->path;
		connector->silent_since = now;
	} else if (reason == XCOMM_REJECT_CLEARTEXT) {
		path_give_up(ep, attempt->path, -ENOPROTOOPT);
	} else if (reason && reason != XCOMM_REJECT_STRANGER) {
		xcomm_ep_end(ep, connector_rejection_status(reason));
		return;
	} else if (attempt_met_silence(connector, attempt, err, now)) {
		path_record_failure(ep, attempt->path, err);
		path_try_later(connector, attempt->path, now);
	} else {
		path_give_up(ep, attempt->path, err);
	}
	connector_continue(&ep->watch);
}

/* The paths that were tried before the one that won, and have still not answered. */
static void connector_remember_silence(struct xcomm_ep *ep, unsigned int winner, s64 now)
{
	const struct xcomm_connector *connector = ep->connector;

	for (u64 paths = connector->open & (BIT_ULL(winner) - 1); paths; paths &= paths - 1) {
		unsigned int path = __ffs64(paths);
		bool is_better = path_slot(connector, path) < path_slot(connector, winner);

		if (is_better && !connector->waited_long)
			continue;
		xcomm_hostcache_set(ep->worker, path_transport(ep, path),
				    &connector->to.hosts[path_host(connector, path)],
				    XCOMM_HOST_SILENT, now);
		if (is_better)
			xcomm_hostcache_set(ep->worker, path_transport(ep, path), NULL,
					    XCOMM_HOST_SILENT, now);
	}
}

static void connector_report_fallback(struct xcomm_lane *lane, unsigned int path, s64 now)
{
	static DEFINE_RATELIMIT_STATE(rate, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	struct xcomm_ep *ep = lane->ep;
	const struct in6_addr *host = &ep->connector->to.hosts[path_host(ep->connector, path)];
	unsigned int slot = path_slot(ep->connector, path);
	u8 id = path_transport(ep, path);

	while (slot &&
	       !connector_is_setback(ep->attr.transports[slot - 1], ep->info.reasons[slot - 1]))
		slot--;
	if (!slot--)
		return;

	xcomm_count_on(id, XCOMM_FALLBACKS, 1);
	if (!xcomm_hostcache_get(ep->worker, id, host, XCOMM_HOST_LOGGED)) {
		if (!__ratelimit(&rate))
			return;
		xcomm_worker_log(ep->worker, "fell back to %s for %pISc, as %s gave %pe",
				 lane->conn->transport->name, &lane->conn->remote,
				 xcomm_transport_get(ep->attr.transports[slot])->name,
				 ERR_PTR(ep->info.reasons[slot]));
	}
	xcomm_hostcache_set(ep->worker, id, host, XCOMM_HOST_LOGGED, now);
}

/* After a silence at some host, or at the winner's for want of a device or a queue pair. */
static void connector_plan_return(struct xcomm_ep *ep, unsigned int winner)
{
	const struct xcomm_connector *connector = ep->connector;

	if (path_transport(ep, winner) != XCOMM_TRANSPORT_TCP)
		return;
	for (unsigned int slot = 0; slot < path_slot(connector, winner); slot++) {
		u64 silent = connector->open & connector_paths(connector, slot);
		unsigned int host = path_host(connector, silent ? __ffs64(silent) : winner);
		int err = ep->info.reasons[slot];

		if (!xcomm_transport_get(ep->attr.transports[slot])->uses_adapters ||
		    err == -ECONNREFUSED || err == -EPERM || err == -ENOPROTOOPT)
			continue;
		xcomm_on_demand_fell_back(ep, &connector->to.hosts[host],
					  connector->to.scope_ids[host]);
		return;
	}
}

bool xcomm_connector_insists(struct xcomm_ep *ep)
{
	struct xcomm_connector *connector = ep->connector;
	s64 now = xcomm_now_ms();

	connector->awaited_until = now + 2 * LAST_PAUSE_MS;
	return connector->open &&
	       now - connector->progressed <
		       min(ep->attr.attempt_timeout_ms, ep->attr.connect_timeout_ms / 2);
}

void xcomm_connector_put_off(struct xcomm_ep *ep)
{
	s64 now = xcomm_now_ms();

	for (u8 index = 0; index < XCOMM_MAX_LANES; index++)
		if (ep->lanes[index])
			attempt_suspend(ep, index, now);
	ep->connector->next_attempt = now + FIRST_PAUSE_MS;
	xcomm_timer_set(&ep->watch, FIRST_PAUSE_MS, connector_continue);
}

static void connector_free(struct xcomm_ep *ep)
{
	xcomm_timer_set(&ep->watch, ep->attr.connect_timeout_ms, xcomm_handshake_expired);
	kfree_sensitive(ep->connector);
	ep->connector = NULL;
}

void xcomm_connector_stop(struct xcomm_ep *ep)
{
	connector_drop_attempts(ep, 0);
	connector_free(ep);
}

void xcomm_connector_answered(struct xcomm_lane *lane)
{
	struct xcomm_ep *ep = lane->ep;
	struct xcomm_connector *connector = ep->connector;
	unsigned int path = connector->attempts[lane->index].path,
		     slot = path_slot(connector, path);
	s64 now = xcomm_now_ms();

	ep->lanes[lane->index] = NULL;
	connector_drop_attempts(ep, slot);
	lane->index = 0;
	ep->lanes[0] = lane;
	memset32((u32 *)ep->info.reasons + slot, 0, ARRAY_SIZE(ep->info.reasons) - slot);

	connector_remember_silence(ep, path, now);
	xcomm_hostcache_answered(ep->worker, path_transport(ep, path),
				 &connector->to.hosts[path_host(connector, path)]);
	connector_report_fallback(lane, path, now);
	connector_plan_return(ep, path);
	connector_free(ep);
}

static int connector_prepare(struct xcomm_ep *ep, const struct xcomm_destination *to)
{
	struct xcomm_connector *connector = kzalloc(sizeof(*connector), GFP_KERNEL_ACCOUNT);
	const union xcomm_sockaddr *source = xcomm_sockaddr_of(&ep->attr.source);
	int err;

	if (!connector)
		return -ENOMEM;
	connector->to = *to;
	connector->due = connector_paths(connector, 0);
	connector->began = xcomm_now_ms();
	connector->progressed = connector->began;
	connector->silent_since = connector->began;
	ep->connector = connector;
	for (unsigned int slot = 0; ep->attr.transports[slot]; slot++)
		if (!connector_is_second_fabric(ep, slot))
			connector->open |= connector_paths(connector, slot);
	ep->peer_id = to->worker;
	xcomm_multilane_limit(ep);
	if (xcomm_context_is_user(ep->worker->ctx))
		xcomm_caller_init(&ep->caller);
	if (to->worker && ep->attr.flags & XCOMM_EP_SHARED)
		ep->group = xcomm_attr_group(ep->worker, &ep->attr, true);
	if (to->worker)
		xcomm_attr_mix_address(&ep->attr, to->secret, to->ports);
	ep->group = ep->group ?: xcomm_attr_group(ep->worker, &ep->attr, false);

	err = source->ss_family ?
		      xcomm_filter_bind(ep->worker->ctx->domain.net, &ep->caller, source) :
		      0;
	err = err ?: xcomm_flow_open(ep);
	if (err || !ep->peer_id)
		return err;
	return xcomm_ep_attach_peer(ep);
}

struct xcomm_ep *xcomm_connector_start(struct xcomm_worker *worker,
				       const struct xcomm_destination *to,
				       const struct xcomm_ep_attr *attr)
{
	struct xcomm_ep *ep = xcomm_ep_alloc(worker, attr);
	int err;

	if (IS_ERR(ep))
		return ep;
	err = connector_prepare(ep, to);
	if (err) {
		xcomm_ep_free(ep);
		return ERR_PTR(err);
	}

	xcomm_ep_set_state(ep, XCOMM_EP_DIALING);
	ep->announced = true;
	connector_continue(&ep->watch);
	return ep;
}
