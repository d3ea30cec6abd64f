/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counts the work items and timers of the module that the kernel runs. */
#ifndef SUPPORT_TRACING_H
#define SUPPORT_TRACING_H

void start_counting_work(void);
/* Also stops the counting. */
int module_work_counted(void);

#endif
