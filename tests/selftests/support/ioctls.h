/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counts the library's system calls, by taking the place of ioctl(). For one file of a program. */
#ifndef SUPPORT_IOCTLS_H
#define SUPPORT_IOCTLS_H

#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

static unsigned long nr_ioctls;

int ioctl(int fd, unsigned long command, ...)
{
	va_list args;
	void *arg;

	va_start(args, command);
	arg = va_arg(args, void *);
	va_end(args);
	nr_ioctls++;
	return syscall(SYS_ioctl, fd, command, arg);
}

/* The kernel's timers call the library in now and then, so this repeats until a run has none. */
#define AWAIT_NO_SYSTEM_CALL(condition)                                    \
	do {                                                               \
		int64_t limit__ = deadline();                              \
		for (int clean__ = 0; clean__ < 4;) {                      \
			unsigned long before__ = nr_ioctls;                \
			CHECK(condition);                                  \
			clean__ = nr_ioctls == before__ ? clean__ + 1 : 0; \
			CHECK(ms_until(limit__));                          \
		}                                                          \
	} while (0)

#endif
