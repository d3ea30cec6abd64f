/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What waits for a callback. Used under the engine lock. */
#ifndef XCOMM_CORE_EVENT_H
#define XCOMM_CORE_EVENT_H

#include "core/worker.h"

/* An entry of worker->done: part of an operation or of an event. */
struct xcomm_done_entry {
	struct list_head link;
	bool is_event;
};

static inline bool xcomm_consumer_has_room(struct xcomm_worker *worker)
{
	return !worker->ops.has_room || READ_ONCE(worker->shut_down) ||
	       worker->ops.has_room(worker->priv);
}

/* Whether the caller may run a callback here and now. A @silent one needs no room. */
static inline bool xcomm_may_call_back(struct xcomm_worker *worker, bool silent)
{
	if (!worker->ops.under_lock || !list_empty(&worker->done) ||
	    !(silent || xcomm_consumer_has_room(worker)))
		return false;
	worker->engine.has_called_back = true;
	return true;
}

/* Allocated ahead, so that reporting cannot fail; freed after its callback. */
struct xcomm_event {
	struct xcomm_done_entry done_entry;
	struct xcomm_completion completion;
};

#define XCOMM_EVENT_COST roundup_pow_of_two(sizeof(struct xcomm_event))

struct xcomm_event *xcomm_event_alloc(struct xcomm_worker *worker, enum xcomm_kind kind);
/* NULL without memory. */
struct xcomm_event *xcomm_event_alloc_am(void);

/* Flow control and the arena bound the others, which must not crowd out an endpoint's. */
static inline bool xcomm_event_is_counted(const struct xcomm_event *event)
{
	return event->completion.kind != XCOMM_KIND_AM;
}

/* For counted ones that have been delivered and freed. */
void xcomm_events_uncount(struct xcomm_worker *worker, unsigned int nr);

/* Both take the event out of *@slot. The second allows an empty one. */
void xcomm_event_post(struct xcomm_worker *worker, struct xcomm_event **slot);
void xcomm_event_drop(struct xcomm_worker *worker, struct xcomm_event **slot);

#endif
