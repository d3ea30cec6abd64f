// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jiffies.h>

#include <xcomm/types.h>

#include "transport/alarm.h"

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
