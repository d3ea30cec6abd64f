/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Limits. settings.c has their values, cgroup.c counts for each memory cgroup, and an account
 * (account.h) charges both that and the user.
 *
 * What all the contexts of one user hold together. Kernel consumers have no user:
 * theirs is NULL, and is refused nothing. The counters are shared between workers,
 * so nothing here may be called for each message.
 */
#ifndef XCOMM_QUOTA_USER_H
#define XCOMM_QUOTA_USER_H

#include <linux/atomic.h>
#include <linux/kref.h>
#include <linux/list.h>
#include <linux/uidgid.h>

#include "quota/settings.h"

enum xcomm_resource {
	XCOMM_USER_CONTEXTS,
	XCOMM_USER_WORKERS,
	XCOMM_USER_LISTENERS,
	XCOMM_USER_ENDPOINTS,
	XCOMM_USER_IWARP_REQUESTS,
	XCOMM_USER_QUEUE_PAIRS,
	XCOMM_USER_MRS,
	XCOMM_USER_REGIONS,
	XCOMM_USER_MEMORY,
	XCOMM_NR_RESOURCES
};

struct xcomm_user {
	/* Fixed. */
	kuid_t uid;
	struct workqueue_struct *helpers; /* see mem/fault.h */

	struct kref ref; /* one for each context and RDMA connection */
	struct hlist_node node; /* guarded by users_lock */
	atomic_long_t used[XCOMM_NR_RESOURCES];
};

/* The one who pays for the calling task. The second gives NULL without memory. */
kuid_t xcomm_payer(void);
struct xcomm_user *xcomm_user_get_current(void);
struct xcomm_user *xcomm_user_get(struct xcomm_user *user);
void xcomm_user_put(struct xcomm_user *user);

enum xcomm_setting_id xcomm_resource_quota(enum xcomm_resource resource);

/* One more object, with the memory that such a one takes. Gives -ETOOMANYREFS or -EDQUOT. */
int xcomm_user_add(struct xcomm_user *user, enum xcomm_resource resource);
void xcomm_user_remove(struct xcomm_user *user, enum xcomm_resource resource);

/* Gives -EDQUOT. What is optional must leave half of the quota free. */
int xcomm_user_charge(struct xcomm_user *user, unsigned long bytes, bool optional);
void xcomm_user_uncharge(struct xcomm_user *user, unsigned long bytes);
/* What is left of user_memory if @eighths of it must stay free; negative beyond that. */
s64 xcomm_user_room(const struct xcomm_user *user, unsigned int eighths);

#endif
