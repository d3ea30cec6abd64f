/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A timer whose function runs in the engine. Used under the engine lock. */
#ifndef XCOMM_TRANSPORT_ALARM_H
#define XCOMM_TRANSPORT_ALARM_H

#include <linux/timer.h>

#include "transport/loop.h"

struct xcomm_alarm {
	struct timer_list timer;
	struct xcomm_source source;
	void (*ring)(struct xcomm_alarm *alarm); /* may free the alarm, once it is stopped */
};

void xcomm_alarm_init(struct xcomm_alarm *alarm, struct xcomm_loop *loop);

/* Replaces an earlier setting. Zero means the next turn, and XCOMM_FOREVER never. */
void xcomm_alarm_set(struct xcomm_alarm *alarm, u32 ms, void (*ring)(struct xcomm_alarm *alarm));
void xcomm_alarm_stop(struct xcomm_alarm *alarm);

#endif
