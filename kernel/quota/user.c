// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/workqueue.h>

#include "quota/account.h"
#include "quota/cgroup.h"
#include "quota/user.h"

/* The costs are estimates, which include an idle transport's buffers but no driver's. */
static const struct resource_type {
	enum xcomm_setting_id quota;
	unsigned int cost;
} types[XCOMM_NR_RESOURCES] = {
	[XCOMM_USER_CONTEXTS] = { XCOMM_SET_USER_CONTEXTS, SZ_16K },
	[XCOMM_USER_WORKERS] = { XCOMM_SET_USER_WORKERS, SZ_32K },
	[XCOMM_USER_LISTENERS] = { XCOMM_SET_USER_LISTENERS, SZ_8K },
	[XCOMM_USER_ENDPOINTS] = { XCOMM_SET_USER_ENDPOINTS, SZ_8K },
	[XCOMM_USER_IWARP_REQUESTS] = { XCOMM_SET_USER_IWARP_REQUESTS, SZ_64K },
	[XCOMM_USER_QUEUE_PAIRS] = { XCOMM_SET_USER_QUEUE_PAIRS },
	[XCOMM_USER_MRS] = { XCOMM_SET_USER_MRS },
	[XCOMM_USER_REGIONS] = { XCOMM_SET_USER_REGIONS, SZ_512 },
	[XCOMM_USER_MEMORY] = { XCOMM_SET_USER_MEMORY },
};

/* Page faults that may be stuck at once before they hold up the user's other faults. */
#define MAX_HELPERS 256

static DEFINE_MUTEX(users_lock);
static DEFINE_HASHTABLE(users, 6);

/* Whoever made a user namespace pays for it, so subordinate ids multiply no quota. */
kuid_t xcomm_payer(void)
{
	kuid_t uid = current_uid();

	for (struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

static struct xcomm_user *user_find(kuid_t uid) __must_hold(&users_lock)
{
	struct xcomm_user *user;

	hash_for_each_possible(users, user, node, __kuid_val(uid))
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

static struct xcomm_user *user_create(kuid_t uid) __must_hold(&users_lock)
{
	/* Linux divides these among the NUMA nodes. */
	int helpers = MAX_HELPERS * num_online_nodes();
	struct xcomm_user *user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);

	if (!user)
		return NULL;
	user->helpers =
		alloc_workqueue("xcomm_fault", WQ_UNBOUND, min_t(int, helpers, WQ_MAX_ACTIVE));
	if (!user->helpers) {
		kfree(user);
		return NULL;
	}
	user->uid = uid;
	kref_init(&user->ref);
	hash_add(users, &user->node, __kuid_val(uid));
	return user;
}

struct xcomm_user *xcomm_user_get(struct xcomm_user *user)
{
	if (user)
		kref_get(&user->ref);
	return user;
}

struct xcomm_user *xcomm_user_get_current(void)
{
	kuid_t uid = xcomm_payer();
	struct xcomm_user *user;

	mutex_lock(&users_lock);
	user = xcomm_user_get(user_find(uid)) ?: user_create(uid);
	mutex_unlock(&users_lock);
	return user;
}

/* Each helper holds a context, so none is left to wait for. */
static void user_release(struct kref *ref)
{
	struct xcomm_user *user = container_of(ref, struct xcomm_user, ref);

	hash_del(&user->node);
	mutex_unlock(&users_lock);

	destroy_workqueue(user->helpers);
	for (unsigned int i = 0; i < XCOMM_NR_RESOURCES; i++)
		WARN_ON_ONCE(atomic_long_read(&user->used[i]));
	kfree(user);
}

void xcomm_user_put(struct xcomm_user *user)
{
	if (user)
		kref_put_mutex(&user->ref, user_release, &users_lock);
}

enum xcomm_setting_id xcomm_resource_quota(enum xcomm_resource resource)
{
	return types[resource].quota;
}

static bool user_take(atomic_long_t *counter, unsigned long amount, unsigned long limit)
{
	long used = atomic_long_read(counter);

	do {
		if (amount > limit || used > limit - amount)
			return false;
	} while (!atomic_long_try_cmpxchg(counter, &used, used + amount));
	return true;
}

int xcomm_user_charge(struct xcomm_user *user, unsigned long bytes, bool optional)
{
	unsigned long limit = xcomm_setting(XCOMM_SET_USER_MEMORY);

	if (!user || user_take(&user->used[XCOMM_USER_MEMORY], bytes, optional ? limit / 2 : limit))
		return 0;
	return optional ? -EDQUOT : xcomm_over_quota(XCOMM_SET_USER_MEMORY);
}

void xcomm_user_uncharge(struct xcomm_user *user, unsigned long bytes)
{
	if (user)
		atomic_long_sub(bytes, &user->used[XCOMM_USER_MEMORY]);
}

s64 xcomm_user_room(const struct xcomm_user *user, unsigned int eighths)
{
	s64 limit = xcomm_setting(XCOMM_SET_USER_MEMORY);

	if (!user)
		return S64_MAX;
	return limit - limit / 8 * eighths - atomic_long_read(&user->used[XCOMM_USER_MEMORY]);
}

/* Returns what the user's counter must change by. */
static long account_advance(struct xcomm_account *account, s64 bytes)
{
	long change = round_down(account->used + bytes, account->step) -
		      round_down(account->used, account->step);

	account->used += bytes;
	if (change)
		xcomm_cgroup_charge(account->cgroup, account->is_promise ? 0 : change,
				    account->is_promise ? change : 0);
	return change;
}

int xcomm_account_charge(struct xcomm_account *account, u64 bytes, bool optional)
{
	long change = account_advance(account, bytes);

	if (!change || !xcomm_user_charge(account->user, change, optional))
		return 0;
	account_advance(account, -bytes);
	return -EDQUOT;
}

void xcomm_account_add(struct xcomm_account *account, s64 bytes)
{
	long change = account_advance(account, bytes);

	if (change)
		xcomm_user_uncharge(account->user, -change);
}

int xcomm_user_add(struct xcomm_user *user, enum xcomm_resource resource)
{
	const struct resource_type *type = &types[resource];
	int err;

	if (!user)
		return 0;
	if (!user_take(&user->used[resource], 1, xcomm_setting(type->quota)))
		return xcomm_over_quota(type->quota);
	err = type->cost ? xcomm_user_charge(user, type->cost, false) : 0;
	if (err)
		atomic_long_dec(&user->used[resource]);
	return err;
}

void xcomm_user_remove(struct xcomm_user *user, enum xcomm_resource resource)
{
	if (!user)
		return;
	xcomm_user_uncharge(user, types[resource].cost);
	atomic_long_dec(&user->used[resource]);
}
