// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One worker of the rig, and the events that it has had. */
#include <linux/sched.h>

#include "rig.h"

void side_begin_callback(struct side *side)
{
	struct rig *rig = side->rig;

	might_sleep();
	rig_require(rig, atomic_inc_return(&side->in_callback) == 1, "callbacks overlapped");
	rig_require(rig, READ_ONCE(side->submitter) != current, "a submission ran a callback");
	rig_require(rig, READ_ONCE(side->worker), "a callback ran after destroy");
	side->nr_callbacks++;
}

void side_end_callback(struct side *side)
{
	atomic_dec(&side->in_callback);
	progress_note();
}

static void log_event(void *priv, const struct xcomm_completion *event)
{
	struct side *side = priv;
	unsigned int nr = side->nr_events;

	side_begin_callback(side);
	if (side->on_event)
		side->on_event(side, event);
	rig_require(side->rig, nr < SIDE_MAX_EVENTS, "too many events");
	if (nr < SIDE_MAX_EVENTS) {
		side->events[nr] = *event;
		/* Pairs with nr_logged(). */
		smp_store_release(&side->nr_events, nr + 1);
	}
	side_end_callback(side);
}

static unsigned int nr_logged(struct side *side)
{
	/* Pairs with log_event(). */
	return smp_load_acquire(&side->nr_events);
}

void side_open(struct side *side, const struct xcomm_worker_attr *attr)
{
	static const struct xcomm_worker_ops ops = { .event = log_event };
	struct xcomm_worker *worker = xcomm_worker_create(side->rig->ctx, attr, &ops, side);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(side->rig->test, worker);
	side->worker = worker;
}

void side_destroy(struct side *side)
{
	if (side->worker)
		xcomm_worker_destroy(side->worker);
	WRITE_ONCE(side->worker, NULL);
}

static bool is_such(const struct xcomm_completion *event, enum xcomm_kind kind, xcomm_handle handle)
{
	return event->kind == kind && (handle == ANY_HANDLE || event->handle == handle);
}

unsigned int side_count(struct side *side, enum xcomm_kind kind, xcomm_handle handle)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < nr_logged(side); i++)
		count += is_such(&side->events[i], kind, handle);
	return count;
}

const struct xcomm_completion *side_find(struct side *side, enum xcomm_kind kind,
					 xcomm_handle handle)
{
	for (unsigned int i = 0; i < nr_logged(side); i++)
		if (is_such(&side->events[i], kind, handle))
			return &side->events[i];
	return NULL;
}

const struct xcomm_completion *side_await(struct side *side, enum xcomm_kind kind,
					  xcomm_handle handle)
{
	bool in_time = EVENTUALLY(side_find(side, kind, handle));

	KUNIT_ASSERT_TRUE_MSG(side->rig->test, in_time, "the %s had no event of kind %d",
			      side == &side->rig->client ? "client" : "server", kind);
	return side_find(side, kind, handle);
}

int side_await_error(struct side *side)
{
	return side_await(side, XCOMM_KIND_ERROR, side->ep)->status;
}

int side_await_closed(struct side *side)
{
	return side_await(side, XCOMM_KIND_CLOSED, side->ep)->status;
}

void side_close(struct side *side, u32 flags)
{
	int err;

	WRITE_ONCE(side->submitter, current);
	err = xcomm_ep_close(side->worker, side->ep, 0, flags);
	WRITE_ONCE(side->submitter, NULL);
	KUNIT_ASSERT_EQ(side->rig->test, err, 0);
}

/* CONNECTED, ERROR and CLOSED are numbered in the order that they may come in. */
/* Active messages come between an endpoint's first event and its others. */
static bool may_follow(const struct xcomm_completion *earlier, const struct xcomm_completion *later)
{
	if (later->kind == XCOMM_KIND_AM)
		return earlier->kind == XCOMM_KIND_CONNECTED || earlier->kind == XCOMM_KIND_AM;
	if (earlier->kind == XCOMM_KIND_AM)
		return later->kind > XCOMM_KIND_CONNECTED;
	return earlier->kind < later->kind;
}

void side_check_events(struct side *side)
{
	const struct xcomm_completion *events = side->events;

	for (unsigned int later = 0; later < nr_logged(side); later++)
		for (unsigned int i = 0; i < later; i++)
			if (events[i].handle == events[later].handle)
				KUNIT_EXPECT_TRUE_MSG(side->rig->test,
						      may_follow(&events[i], &events[later]),
						      "event %u came before %u", events[i].kind,
						      events[later].kind);
}
