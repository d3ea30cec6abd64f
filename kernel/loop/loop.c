// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jiffies.h>
#include <xcomm/types.h>

#include "compat/export.h"
#include "loop/loop.h"

/* Polling a few idle sources costs less than the interrupt that would end their rest. */
#define ALWAYS_POLLED 8
#define IDLE_TURNS_BEFORE_ARMING 256

void xcomm_loop_init(struct xcomm_loop *loop, struct xcomm_domain *domain,
		     void (*kick)(struct xcomm_loop *loop, bool urgent))
{
	loop->domain = domain;
	loop->kick = kick;
	loop->polling = NULL;
	loop->next = NULL;
	loop->turn = 0;
	mutex_init(&loop->lock);
	INIT_LIST_HEAD(&loop->active);
	spin_lock_init(&loop->woken_lock);
	INIT_LIST_HEAD(&loop->woken);
}

void xcomm_source_init(struct xcomm_source *source, struct xcomm_loop *loop,
		       const struct xcomm_source_ops *ops)
{
	source->loop = loop;
	source->ops = ops;
	source->idle_turns = 0;
	INIT_LIST_HEAD(&source->woken_link);
	INIT_LIST_HEAD(&source->active_link);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_source_init);

static void source_wake(struct xcomm_source *source, bool urgent)
{
	struct xcomm_loop *loop = source->loop;
	unsigned long flags;

	spin_lock_irqsave(&loop->woken_lock, flags);
	if (list_empty(&source->woken_link))
		list_add_tail(&source->woken_link, &loop->woken);
	loop->kick(loop, urgent);
	spin_unlock_irqrestore(&loop->woken_lock, flags);
}

void xcomm_source_wake(struct xcomm_source *source)
{
	source_wake(source, false);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_source_wake);

void xcomm_source_wake_urgent(struct xcomm_source *source)
{
	source_wake(source, true);
}

void xcomm_source_activate(struct xcomm_source *source)
{
	lockdep_assert_held(&source->loop->lock);

	source->idle_turns = 0;
	source->activated = true;
	if (!list_empty(&source->active_link))
		return;
	source->joined = source->loop->turn;
	list_add_tail(&source->active_link, &source->loop->active);
}

void xcomm_source_remove(struct xcomm_source *source)
{
	struct xcomm_loop *loop = source->loop;

	lockdep_assert_held(&loop->lock);

	spin_lock_irq(&loop->woken_lock);
	list_del_init(&source->woken_link);
	spin_unlock_irq(&loop->woken_lock);

	if (loop->next == &source->active_link)
		loop->next = source->active_link.next;
	list_del_init(&source->active_link);
	if (loop->polling == source)
		loop->polling = NULL;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_source_remove);

static void loop_activate_woken(struct xcomm_loop *loop)
{
	struct xcomm_source *source, *next;

	if (!xcomm_loop_woken(loop))
		return;

	spin_lock_irq(&loop->woken_lock);
	list_for_each_entry_safe(source, next, &loop->woken, woken_link) {
		list_del_init(&source->woken_link);
		xcomm_source_activate(source);
	}
	spin_unlock_irq(&loop->woken_lock);
}

static bool loop_keeps_polling(struct xcomm_source *source, bool crowded)
{
	if (!source->ops->arm)
		return false;
	if (!crowded || ++source->idle_turns < IDLE_TURNS_BEFORE_ARMING)
		return true;
	return !source->ops->arm(source);
}

/*
 * Poll each ready source once. Returns true if any found work. Sources stay in place,
 * so that a turn that finds nothing writes to no list.
 */
bool xcomm_loop_turn(struct xcomm_loop *loop)
{
	unsigned int polled = 0;
	bool progress = false;

	lockdep_assert_held(&loop->lock);

	loop_activate_woken(loop);
	loop->turn++;
	loop->next = loop->active.next;
	while (loop->next != &loop->active) {
		struct xcomm_source *source = list_entry(loop->next, typeof(*source), active_link);
		bool found;

		if (source->joined == loop->turn)
			break;
		loop->next = source->active_link.next;
		loop->polling = source;
		source->activated = false;
		found = source->ops->poll(source);
		progress |= found;
		if (!loop->polling || source->activated)
			continue;

		if (found)
			source->idle_turns = 0;
		else if (!loop_keeps_polling(source, ++polled > ALWAYS_POLLED))
			list_del_init(&source->active_link);
	}
	loop->polling = NULL;
	loop->next = NULL;
	return progress;
}

/* Returns true if all further work will come with a wake-up. */
bool xcomm_loop_arm(struct xcomm_loop *loop)
{
	struct xcomm_source *source, *next;

	lockdep_assert_held(&loop->lock);

	list_for_each_entry_safe(source, next, &loop->active, active_link)
		if (source->ops->arm && source->ops->arm(source))
			list_del_init(&source->active_link);
	return list_empty(&loop->active);
}

static bool alarm_poll(struct xcomm_source *source)
{
	struct xcomm_alarm *alarm = container_of(source, struct xcomm_alarm, source);

	alarm->ring(alarm);
	return false;
}

static const struct xcomm_source_ops alarm_ops = { .poll = alarm_poll };

static void alarm_expired(struct timer_list *timer)
{
	xcomm_source_wake(&container_of(timer, struct xcomm_alarm, timer)->source);
}

void xcomm_alarm_init(struct xcomm_alarm *alarm, struct xcomm_loop *loop)
{
	timer_setup(&alarm->timer, alarm_expired, 0);
	xcomm_source_init(&alarm->source, loop, &alarm_ops);
}

void xcomm_alarm_stop(struct xcomm_alarm *alarm)
{
	timer_delete_sync(&alarm->timer);
	xcomm_source_remove(&alarm->source);
}

void xcomm_alarm_set(struct xcomm_alarm *alarm, u32 ms, void (*ring)(struct xcomm_alarm *alarm))
{
	xcomm_alarm_stop(alarm);
	alarm->ring = ring;
	if (!ms)
		xcomm_source_activate(&alarm->source);
	else if (ms != XCOMM_FOREVER)
		mod_timer(&alarm->timer, jiffies + msecs_to_jiffies(ms));
}
