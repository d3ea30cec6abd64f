// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Wait objects, for queues and counters. Each is a file descriptor. */
#include <poll.h>
#include <time.h>

#include "provider.h"

#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL
#define NEVER INT64_MAX

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

int64_t xfi_deadline(int timeout_ms)
{
	return timeout_ms < 0 ? NEVER : now() + timeout_ms * NSEC_PER_MSEC;
}

bool xfi_has_passed(int64_t deadline)
{
	return now() >= deadline;
}

/* libfabric reports both a timeout and a signal as -FI_EAGAIN. */
int xfi_sleep(int fd, int64_t deadline)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	int64_t left = deadline - now();
	struct timespec limit = { left / NSEC_PER_SEC, left % NSEC_PER_SEC };
	int ready = left > 0 ? ppoll(&wanted, 1, deadline == NEVER ? NULL : &limit, NULL) : 0;

	if (ready > 0)
		return 0;
	return !ready || errno == EINTR ? -FI_EAGAIN : -errno;
}

int xfi_check_wait_obj(enum fi_wait_obj wait_obj)
{
	if (wait_obj == FI_WAIT_NONE || wait_obj == FI_WAIT_UNSPEC || wait_obj == FI_WAIT_FD ||
	    wait_obj == FI_WAIT_YIELD)
		return 0;
	xfi_warn(CORE, "the only wait object is a file descriptor\n");
	return -FI_ENOSYS;
}

/* @fd is negative in a queue without a wait object. */
int xfi_wait_control(int fd, int command, void *arg)
{
	switch (command) {
	case FI_GETWAIT:
		if (fd < 0)
			return -FI_ENODATA;
		*(int *)arg = fd;
		return 0;
	case FI_GETWAITOBJ:
		*(enum fi_wait_obj *)arg = fd < 0 ? FI_WAIT_NONE : FI_WAIT_FD;
		return 0;
	default:
		return -FI_ENOSYS;
	}
}
