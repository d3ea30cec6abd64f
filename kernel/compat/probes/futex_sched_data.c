// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched.h>

struct mutex *probe(struct task_struct *task)
{
	return &task->futex.exit_mutex;
}
