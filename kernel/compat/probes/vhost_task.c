// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/kernel.h>
#include <linux/sched/vhost_task.h>

static_assert(IS_ENABLED(CONFIG_VHOST_TASK));

struct vhost_task *probe(bool (*run)(void *), void (*killed)(void *))
{
	return vhost_task_create(run, killed, NULL, "");
}
