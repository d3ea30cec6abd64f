// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jiffies.h>
#include <xcomm/types.h>

#include "compat/export.h"
#include "loop/loop.h"

/* Polling a few idle pollers costs less than the interrupt that would end their rest. */
#define ALWAYS_POLLED 8
#define IDLE_TURNS_BEFORE_ARMING 256

void xcomm_loop_init(struct xcomm_loop *loop, struct xcomm_domain *domain,
		     void (*kick)(struct xcomm_loop *loop, bool urgent))
{
	static atomic_t serials[MAX_NUMNODES];

	loop->domain = domain;
	loop->cpu = raw_smp_processor_id();
	loop->serial = atomic_inc_return(&serials[cpu_to_node(loop->cpu)]);
	loop->kick = kick;
	loop->polling = NULL;
	loop->next = NULL;
	loop->turn = 0;
	mutex_init(&loop->lock);
	INIT_LIST_HEAD(&loop->active);
	spin_lock_init(&loop->woken_lock);
	INIT_LIST_HEAD(&loop->woken);
}

void xcomm_poller_init(struct xcomm_poller *poller, struct xcomm_loop *loop,
		       const struct xcomm_poller_ops *ops)
{
	poller->loop = loop;
	poller->ops = ops;
	poller->idle_turns = 0;
	INIT_LIST_HEAD(&poller->woken_link);
	INIT_LIST_HEAD(&poller->active_link);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_poller_init);

static void poller_wake(struct xcomm_poller *poller, bool urgent)
{
	struct xcomm_loop *loop = poller->loop;
	unsigned long flags;

	spin_lock_irqsave(&loop->woken_lock, flags);
	if (list_empty(&poller->woken_link))
		list_add_tail(&poller->woken_link, &loop->woken);
	loop->kick(loop, urgent);
	spin_unlock_irqrestore(&loop->woken_lock, flags);
}

void xcomm_poller_wake(struct xcomm_poller *poller)
{
	poller_wake(poller, false);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_poller_wake);

void xcomm_poller_wake_urgent(struct xcomm_poller *poller)
{
	poller_wake(poller, true);
}

void xcomm_poller_activate(struct xcomm_poller *poller)
{
	lockdep_assert_held(&poller->loop->lock);

	poller->idle_turns = 0;
	poller->activated = true;
	if (!list_empty(&poller->active_link))
		return;
	poller->joined = poller->loop->turn;
	list_add_tail(&poller->active_link, &poller->loop->active);
}

void xcomm_poller_remove(struct xcomm_poller *poller)
{
	struct xcomm_loop *loop = poller->loop;

	lockdep_assert_held(&loop->lock);

	spin_lock_irq(&loop->woken_lock);
	list_del_init(&poller->woken_link);
	spin_unlock_irq(&loop->woken_lock);

	if (loop->next == &poller->active_link)
		loop->next = poller->active_link.next;
	list_del_init(&poller->active_link);
	if (loop->polling == poller)
		loop->polling = NULL;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_poller_remove);

static void loop_activate_woken(struct xcomm_loop *loop)
{
	struct xcomm_poller *poller, *next;

	if (!xcomm_loop_woken(loop))
		return;

	spin_lock_irq(&loop->woken_lock);
	list_for_each_entry_safe(poller, next, &loop->woken, woken_link) {
		list_del_init(&poller->woken_link);
		xcomm_poller_activate(poller);
	}
	spin_unlock_irq(&loop->woken_lock);
}

static bool loop_keeps_polling(struct xcomm_poller *poller, bool crowded)
{
	if (!poller->ops->arm)
		return false;
	if (!crowded || ++poller->idle_turns < IDLE_TURNS_BEFORE_ARMING)
		return true;
	return !poller->ops->arm(poller);
}

/*
 * Poll each ready poller once. Returns true if any found work. Pollers stay in place,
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
		struct xcomm_poller *poller = list_entry(loop->next, typeof(*poller), active_link);
		bool found;

		if (poller->joined == loop->turn)
			break;
		loop->next = poller->active_link.next;
		loop->polling = poller;
		poller->activated = false;
		found = poller->ops->poll(poller);
		progress |= found;
		if (!loop->polling || poller->activated)
			continue;

		if (found)
			poller->idle_turns = 0;
		else if (!loop_keeps_polling(poller, ++polled > ALWAYS_POLLED))
			list_del_init(&poller->active_link);
	}
	loop->polling = NULL;
	loop->next = NULL;
	return progress;
}

/* Returns true if all further work will come with a wake-up. */
bool xcomm_loop_arm(struct xcomm_loop *loop)
{
	struct xcomm_poller *poller, *next;

	lockdep_assert_held(&loop->lock);

	list_for_each_entry_safe(poller, next, &loop->active, active_link)
		if (poller->ops->arm && poller->ops->arm(poller))
			list_del_init(&poller->active_link);
	return list_empty(&loop->active);
}

bool xcomm_loop_arms_cheaply(struct xcomm_loop *loop)
{
	struct xcomm_poller *poller;

	list_for_each_entry(poller, &loop->active, active_link)
		if (!poller->ops->arms_cheaply)
			return false;
	return true;
}

static bool timer_poll(struct xcomm_poller *poller)
{
	struct xcomm_timer *timer = container_of(poller, struct xcomm_timer, poller);

	timer->function(timer);
	return false;
}

static const struct xcomm_poller_ops timer_ops = { .poll = timer_poll };

static void timer_expired(struct timer_list *timer)
{
	xcomm_poller_wake(&container_of(timer, struct xcomm_timer, timer)->poller);
}

void xcomm_timer_init(struct xcomm_timer *timer, struct xcomm_loop *loop)
{
	timer_setup(&timer->timer, timer_expired, 0);
	xcomm_poller_init(&timer->poller, loop, &timer_ops);
}

void xcomm_timer_stop(struct xcomm_timer *timer)
{
	timer_delete_sync(&timer->timer);
	xcomm_poller_remove(&timer->poller);
}

void xcomm_timer_set(struct xcomm_timer *timer, u32 ms, void (*function)(struct xcomm_timer *timer))
{
	xcomm_timer_stop(timer);
	timer->function = function;
	if (!ms)
		xcomm_poller_activate(&timer->poller);
	else if (ms != XCOMM_FOREVER)
		mod_timer(&timer->timer, jiffies + msecs_to_jiffies(ms));
}

void xcomm_timer_set_at(struct xcomm_timer *timer, unsigned long expires,
			void (*function)(struct xcomm_timer *timer))
{
	xcomm_timer_set(timer, XCOMM_FOREVER, function);
	mod_timer(&timer->timer, expires);
}
