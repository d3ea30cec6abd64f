// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "quota/user.h"

/* The costs are estimates, which include an idle transport's buffers but no driver's. */
static const struct resource_type {
	enum xcomm_setting_id quota;
	unsigned int cost;
} types[XCOMM_NR_RESOURCES] = {
	[XCOMM_USER_CONTEXTS] = { XCOMM_SET_USER_CONTEXTS, SZ_16K },
	[XCOMM_USER_WORKERS] = { XCOMM_SET_USER_WORKERS, SZ_4K },
	[XCOMM_USER_LISTENERS] = { XCOMM_SET_USER_LISTENERS, SZ_8K },
	[XCOMM_USER_ENDPOINTS] = { XCOMM_SET_USER_ENDPOINTS, SZ_64K },
	[XCOMM_USER_REGIONS] = { XCOMM_SET_USER_REGIONS, SZ_512 },
	[XCOMM_USER_MEMORY] = { XCOMM_SET_USER_MEMORY },
};

static DEFINE_SPINLOCK(users_lock);
static DEFINE_HASHTABLE(users, 6);

/* Whoever made a user namespace pays for it, so subordinate ids multiply no quota. */
static kuid_t payer(void)
{
	kuid_t uid = current_uid();

	for (struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

static struct xcomm_user *find_or_add(struct xcomm_user *fresh)
{
	struct xcomm_user *user;

	lockdep_assert_held(&users_lock);

	hash_for_each_possible(users, user, node, __kuid_val(fresh->uid)) {
		if (uid_eq(user->uid, fresh->uid)) {
			kref_get(&user->ref);
			return user;
		}
	}
	hash_add(users, &fresh->node, __kuid_val(fresh->uid));
	return fresh;
}

struct xcomm_user *xcomm_user_get_current(void)
{
	struct xcomm_user *user, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);

	if (!fresh)
		return NULL;
	fresh->uid = payer();
	kref_init(&fresh->ref);

	spin_lock(&users_lock);
	user = find_or_add(fresh);
	spin_unlock(&users_lock);
	if (user != fresh)
		kfree(fresh);
	return user;
}

static void user_release(struct kref *ref)
{
	hash_del(&container_of(ref, struct xcomm_user, ref)->node);
}

void xcomm_user_put(struct xcomm_user *user)
{
	bool was_last;

	if (!user)
		return;
	spin_lock(&users_lock);
	was_last = kref_put(&user->ref, user_release);
	spin_unlock(&users_lock);
	if (!was_last)
		return;

	for (unsigned int i = 0; i < XCOMM_NR_RESOURCES; i++)
		WARN_ON_ONCE(atomic_long_read(&user->used[i]));
	kfree(user);
}

enum xcomm_setting_id xcomm_resource_quota(enum xcomm_resource resource)
{
	return types[resource].quota;
}

static bool take(atomic_long_t *counter, unsigned long amount, unsigned long limit)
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

	if (!user || take(&user->used[XCOMM_USER_MEMORY], bytes, optional ? limit / 2 : limit))
		return 0;
	return optional ? -EDQUOT : xcomm_over_quota(XCOMM_SET_USER_MEMORY);
}

void xcomm_user_uncharge(struct xcomm_user *user, unsigned long bytes)
{
	if (user)
		atomic_long_sub(bytes, &user->used[XCOMM_USER_MEMORY]);
}

int xcomm_user_add(struct xcomm_user *user, enum xcomm_resource resource)
{
	const struct resource_type *type = &types[resource];
	int err;

	if (!user)
		return 0;
	if (!take(&user->used[resource], 1, xcomm_setting(type->quota)))
		return xcomm_over_quota(type->quota);
	err = xcomm_user_charge(user, type->cost, false);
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
