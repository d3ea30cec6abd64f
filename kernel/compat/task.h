/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_TASK_H
#define XCOMM_COMPAT_TASK_H

#include <linux/cgroup.h>
#include <linux/sched/task.h>
#include <linux/security.h>

#include "compat/config.h"

#ifdef XCOMM_HAVE_VHOST_TASK
#include <linux/sched/vhost_task.h>
#else
struct vhost_task;

static inline struct vhost_task *vhost_task_create(bool (*run)(void *), void (*killed)(void *),
						   void *arg, const char *name)
{
	return NULL;
}

static inline void vhost_task_start(struct vhost_task *task)
{
}

static inline void vhost_task_stop(struct vhost_task *task)
{
}
#endif

#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/* A task takes this early in its exit, and so stays in its cgroups while another holds it. */
static inline struct mutex *xcomm_task_exit_lock(struct task_struct *task)
{
#if defined(XCOMM_HAVE_FUTEX_SCHED_DATA)
	return &task->futex.exit_mutex;
#elif defined(CONFIG_FUTEX)
	return &task->futex_exit_mutex;
#else
	return NULL;
#endif
}

/* Whether SELinux, AppArmor or Smack tells the calling task from the kernel's own. */
static inline bool xcomm_current_has_label(void)
{
#ifdef XCOMM_HAVE_LSM_PROP
	struct lsm_prop own, kernel;

	security_current_getlsmprop_subj(&own);
	security_task_getlsmprop_obj(&init_task, &kernel);
#elif defined(XCOMM_HAVE_LSMBLOB)
	struct lsmblob own = {}, kernel = {};

	security_current_getlsmblob_subj(&own);
	security_task_getlsmblob_obj(&init_task, &kernel);
#else
	u32 own, kernel;

	security_current_getsecid_subj(&own);
	security_task_getsecid_obj(&init_task, &kernel);
#endif
	return memcmp(&own, &kernel, sizeof(own));
}

#ifdef CONFIG_CGROUPS
static inline bool xcomm_task_is_freezing(struct task_struct *task)
{
	bool is_freezing;

	rcu_read_lock();
	is_freezing = test_bit(CGRP_FREEZE, &task_dfl_cgroup(task)->flags);
	rcu_read_unlock();
	return is_freezing || READ_ONCE(task->__state) & TASK_FROZEN;
}

static inline bool xcomm_shares_cgroups(struct task_struct *task)
{
	return rcu_access_pointer(task->cgroups) == rcu_access_pointer(current->cgroups);
}
#else
#define xcomm_task_is_freezing(task) false
#define xcomm_shares_cgroups(task) true
#endif

#endif
