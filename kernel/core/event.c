// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "core/event.h"

/* Three for each endpoint, and as many again for a consumer that is behind. */
static unsigned int event_max_events(const struct xcomm_worker *worker)
{
	return 6 * worker->attr.max_endpoints + worker->attr.max_handshakes;
}

static struct xcomm_event *event_alloc(enum xcomm_kind kind)
{
	struct xcomm_event *event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT);

	if (event) {
		event->done_entry.is_event = true;
		event->completion.kind = kind;
	}
	return event;
}

struct xcomm_event *xcomm_event_alloc_am(void)
{
	return event_alloc(XCOMM_KIND_AM);
}

struct xcomm_event *xcomm_event_alloc(struct xcomm_worker *worker, enum xcomm_kind kind)
{
	struct xcomm_event *event;

	xcomm_assert_engine(worker);

	if (worker->events.used / XCOMM_EVENT_COST >= event_max_events(worker))
		return ERR_PTR(-EAGAIN);
	if (xcomm_account_charge(&worker->events, XCOMM_EVENT_COST, false))
		return ERR_PTR(-EDQUOT);
	event = event_alloc(kind);
	if (!event)
		xcomm_events_uncount(worker, 1);
	return event ?: ERR_PTR(-ENOMEM);
}

void xcomm_events_uncount(struct xcomm_worker *worker, unsigned int nr)
{
	xcomm_account_add(&worker->events, -(s64)nr * XCOMM_EVENT_COST);
}

void xcomm_event_drop(struct xcomm_worker *worker, struct xcomm_event **slot)
{
	if (!*slot)
		return;
	xcomm_events_uncount(worker, xcomm_event_is_counted(*slot));
	kfree(*slot);
	*slot = NULL;
}

void xcomm_event_post(struct xcomm_worker *worker, struct xcomm_event **slot)
{
	xcomm_assert_engine(worker);

	if (worker->shut_down) {
		xcomm_event_drop(worker, slot);
		return;
	}
	list_add_tail(&(*slot)->done_entry.link, &worker->done);
	*slot = NULL;
}
