/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Kernel memory that one holder has taken, charged to its user and its memory cgroup. Their
 * counters are shared between workers, so they see only whole steps, and so few messages.
 */
#ifndef XCOMM_QUOTA_ACCOUNT_H
#define XCOMM_QUOTA_ACCOUNT_H

#include <linux/types.h>

/* Its holder guards it. */
struct xcomm_account {
	struct xcomm_user *user; /* NULL for a kernel consumer */
	struct xcomm_cgroup *cgroup; /* NULL if it takes nothing from the room for messages */
	u32 step; /* a power of two */
	bool is_promise; /* of memory that has yet to be allocated */
	u64 used;
};

/* Gives -EDQUOT. What is optional must leave half of the user's quota free. */
int xcomm_account_charge(struct xcomm_account *account, u64 bytes, bool optional);
/* For memory that can no longer be refused. A negative amount gives back. */
void xcomm_account_add(struct xcomm_account *account, s64 bytes);

#endif
