// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "files.h"
#include "tracing.h"

#define TRACING "/sys/kernel/tracing/"

void start_counting_work(void)
{
	write_file(TRACING "trace", "");
	write_file(TRACING "set_event",
		   "workqueue_execute_start timer_expire_entry hrtimer_expire_entry sched_wakeup");
}

int module_work_counted(void)
{
	char line[512];
	int count = 0;
	FILE *trace;

	write_file(TRACING "set_event", "");
	trace = fopen(TRACING "trace", "r");
	CHECK(trace);
	/* A function is printed with the name of its module. Its threads have that name. */
	while (fgets(line, sizeof(line), trace))
		count += strstr(line, "[xcomm]") || strstr(line, "comm=xcomm ");
	fclose(trace);
	return count;
}
