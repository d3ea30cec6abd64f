/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Small things that every subcommand needs. */
#ifndef XCOMM_CLI_UTIL_H
#define XCOMM_CLI_UTIL_H

#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define __printf(string, first) __attribute__((__format__(printf, string, first)))

#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL

static inline int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#endif
