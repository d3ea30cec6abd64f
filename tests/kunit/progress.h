/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Waiting, with a deadline, for what other threads do. Nothing here runs an engine. */
#ifndef XCOMM_KUNIT_PROGRESS_H
#define XCOMM_KUNIT_PROGRESS_H

#include <kunit/test.h>
#include <linux/jiffies.h>

/* Only a failing test waits this long. An emulated guest on a busy host needs seconds. */
#define PATIENCE (20 * HZ)

/* Have waiters test their conditions now, and not at the next tick. */
void progress_note(void);

unsigned int progress_count(void);
void progress_wait(unsigned int seen);

/* Whether the condition came true in time. It may sleep, and is not tested again once true. */
#define EVENTUALLY(condition)                                                        \
	({                                                                           \
		unsigned long __deadline = jiffies + PATIENCE;                       \
		unsigned int __seen = progress_count();                              \
		bool __met;                                                          \
		while (!(__met = (condition)) && time_before(jiffies, __deadline)) { \
			progress_wait(__seen);                                       \
			__seen = progress_count();                                   \
		}                                                                    \
		__met;                                                               \
	})

#define AWAIT(test, condition)                                                     \
	do {                                                                       \
		bool in_time = EVENTUALLY(condition);                              \
		KUNIT_ASSERT_TRUE_MSG(test, in_time, "waited for %s", #condition); \
	} while (0)

#endif
