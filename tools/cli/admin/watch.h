/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For commands that print again and again. */
#ifndef XCOMM_CLI_WATCH_H
#define XCOMM_CLI_WATCH_H

#include "options.h"

#define INTERVAL_OPTION "interval", required_argument, NULL, 'i'
#define COUNT_OPTION "count", required_argument, NULL, 'n'
#define WATCH_HELP                                  \
	"  --interval TIME  between updates (1s)\n" \
	"  --count N        end after so many\n"

struct watch {
	uint64_t interval_ms;
	uint64_t count; /* of updates still to come */
};

#define WATCH_DEFAULTS                                   \
	{                                                \
		.interval_ms = 1000, .count = UINT64_MAX \
	}

/* Returns whether the option was one of the two above. */
bool watch_take_option(struct watch *watch, const struct option *option);
/* Sleeps until the next update. False if there is none. */
bool watch_next(struct watch *watch);
/* On a terminal each update replaces the last. Returns how many lines fit, or zero elsewhere. */
size_t watch_clear_screen(void);

#endif
