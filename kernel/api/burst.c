// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A packet costs many times what a short message does. So when a consumer sends to one endpoint
 * faster than the transport takes packets, its frames wait for each other, as with Nagle's
 * algorithm. The time that the last flush took is the measure, which suits any machine.
 *
 * The first two sends of a burst never wait. Any turn of the engine ends it, so neither does a
 * send whose consumer goes on to poll or sleep. A timer covers one that goes on to compute.
 */
#include "api/api.h"
#include "compat/timer.h"

/* Frames wait for as long as this many flushes take. */
#define FLUSHES_PER_HOLD 8
/* The task may have been preempted during the one that was timed. */
#define MOST_FLUSH_NS (100 * NSEC_PER_USEC)

static enum hrtimer_restart burst_expired(struct hrtimer *timer)
{
	xcomm_background_wake(container_of(timer, struct xcomm_worker, engine.burst.timer));
	return HRTIMER_NORESTART;
}

void xcomm_burst_init(struct xcomm_worker *worker)
{
	hrtimer_setup(&worker->engine.burst.timer, burst_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL);
}

/* The endpoint whose short frames are all that there is to send, or NULL. */
static struct xcomm_ep *burst_find_ep(struct xcomm_worker *worker)
{
	struct xcomm_ep *ep = list_first_entry(&worker->dirty, struct xcomm_ep, dirty_link);

	if (!list_is_singular(&worker->dirty) || !list_empty(&worker->subreqs_done) ||
	    worker->am_queue_may_move)
		return NULL;
	return ep->xmit_due || ep->info.transport == XCOMM_TRANSPORT_LOCAL ? NULL : ep;
}

static bool burst_hold(struct xcomm_burst *burst, u64 now)
{
	u64 hold_ns = FLUSHES_PER_HOLD * burst->flush_ns;

	if (now - burst->last_send >= burst->flush_ns)
		return false;
	burst->last_send = now;
	if (burst->held_until)
		return now < burst->held_until;

	/* A consumer that keeps sending flushes before the timer would. */
	WRITE_ONCE(burst->held_until, now + hold_ns);
	hrtimer_start(&burst->timer, hold_ns + burst->flush_ns, HRTIMER_MODE_REL);
	return true;
}

static void burst_continue(struct xcomm_worker *worker, struct xcomm_ep *ep)
{
	struct xcomm_burst *burst = &worker->engine.burst;
	u64 now = local_clock();

	if (burst_hold(burst, now))
		return;
	xcomm_burst_end(burst);
	xcomm_xmit_all(worker);
	burst->ep = ep;
	burst->last_send = local_clock();
	burst->flush_ns = min_t(u64, burst->last_send - now, MOST_FLUSH_NS);
}

void xcomm_burst_xmit(struct xcomm_worker *worker)
{
	struct xcomm_burst *burst = &worker->engine.burst;
	struct xcomm_ep *ep;

	if (!xcomm_has_output(worker))
		return;
	ep = burst_find_ep(worker);
	if (ep && ep == burst->ep) {
		burst_continue(worker, ep);
		return;
	}
	xcomm_burst_end(burst);
	xcomm_xmit_all(worker);
	burst->ep = ep;
	burst->flush_ns = 0;
}
