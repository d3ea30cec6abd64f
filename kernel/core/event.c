// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "core/event.h"

#define EVENT_COST roundup_pow_of_two(sizeof(struct xcomm_event))

/* Three for each endpoint, and as many again for a consumer that is behind. */
static unsigned int event_max_events(const struct xcomm_worker *worker)
{
	return 6 * worker->attr.max_endpoints + worker->attr.max_handshakes;
}

static struct xcomm_event *event_alloc(enum xcomm_kind kind)
{
	struct xcomm_event *event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT);

	if (event) {
		event->note.is_event = true;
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

	if (worker->nr_events >= event_max_events(worker))
		return ERR_PTR(-EAGAIN);
	if (xcomm_user_count_up(worker->ctx->user, &worker->nr_events, EVENT_COST))
		return ERR_PTR(-EDQUOT);
	event = event_alloc(kind);
	if (!event)
		xcomm_events_uncount(worker, 1);
	return event ?: ERR_PTR(-ENOMEM);
}

void xcomm_events_uncount(struct xcomm_worker *worker, unsigned int nr)
{
	xcomm_user_count_down(worker->ctx->user, &worker->nr_events, nr, EVENT_COST);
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
	list_add_tail(&(*slot)->note.link, &worker->done);
	*slot = NULL;
}
