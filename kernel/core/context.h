/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_CORE_CONTEXT_H
#define XCOMM_CORE_CONTEXT_H

#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "mem/mm_ctx.h"
#include "quota/user.h"
#include "transport/transport.h"

/* Who created a context. For a kernel consumer that is root, with no process. */
struct xcomm_creator {
	kuid_t uid;
	struct pid *pid;
	char command[TASK_COMM_LEN];
};

struct xcomm_context {
	/* Fixed. */
	struct xcomm_domain domain;
	struct xcomm_mm_ctx mm_ctx;
	struct xcomm_context_attr attr;
	siphash_key_t key_secret;
	struct xcomm_creator creator;
	struct xcomm_user *user;
	unsigned int max_workers;
	unsigned int max_regions;
	u32 registry_number;

	struct kref ref; /* the consumer's, and one for each worker, region and page fault */
	atomic_t nr_workers;
	struct work_struct free_work;

	/* Any worker may answer a connection request. Nests inside an engine lock. */
	struct mutex pending_lock;
	struct rb_root pending_conns; /* xcomm_pending_conn.handle */

	/* Its lock nests inside an engine lock, and also guards next_index. */
	struct xarray regions;
	u32 next_index;
	atomic_t index_wraps;
	atomic_t nr_regions;
};

/* For teardown that must wait, and so cannot run in an engine. */
extern struct workqueue_struct *xcomm_cleanup_wq;

int xcomm_contexts_init(void);
void xcomm_contexts_exit(void);

struct xcomm_context *xcomm_context_alloc(struct net *net, const struct xcomm_context_attr *attr,
					  bool user);
void xcomm_context_put(struct xcomm_context *ctx);

static inline bool xcomm_context_is_user(const struct xcomm_context *ctx)
{
	return ctx->mm_ctx.mm;
}

/* Every context and worker of the machine, so that an administrator can find them. */

/* Each entry points to an object's kref. An object leaves before it is freed. */
extern struct xarray xcomm_context_registry;
extern struct xarray xcomm_worker_registry;

static inline int xcomm_registry_add(struct xarray *registry, struct kref *ref, u32 *number)
{
	return xa_alloc(registry, number, ref, xa_limit_31b, GFP_KERNEL);
}

/* Takes a reference to the first live object from @number on, and updates that. Or NULL. */
struct kref *xcomm_registry_next(struct xarray *registry, unsigned long *number);

#endif
