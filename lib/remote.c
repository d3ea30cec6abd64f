// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Puts, gets and atomics through a mapping of the peer's region. One that the kernel has taken
 * back sets a flag as it is touched, so an access that leaves it clear has reached the region.
 */
#include <sys/mman.h>

#include "direct.h"

#define FLAGS (XCOMM_MORE | XCOMM_QUIET)
/* A mapping costs as much as a few dozen accesses through the kernel. */
#define USES_BEFORE_MAPPING 16
/* So many accesses to other keys of its set, with none to its own, evict a region. */
#define CREDIT 64

static int map_region(struct xcomm_worker *worker, xcomm_handle ep, uint64_t key, uint32_t flags,
		      char **addr, struct xcomm_map_info *info)
{
	struct xcomm_ioc_map arg = {
		.size = sizeof(arg),
		.flags = flags,
		.handle = ep,
		.key = key,
	};
	int err = xcomm_ioctl(worker->fd, XCOMM_IOC_MAP_REGION, &arg);

	if (err)
		return err;
	*addr = (char *)(uintptr_t)arg.out_addr;
	*info = arg.out_info;
	return 0;
}

int xcomm_region_map(struct xcomm_worker *worker, xcomm_handle ep, uint64_t key, void **addr,
		     size_t *length)
{
	struct xcomm_map_info info;
	int err = map_region(worker, ep, key, 0, (char **)addr, &info);

	if (!err)
		*length = info.length;
	return err;
}

static void forget(struct remote *remote)
{
	if (remote->addr)
		munmap(remote->addr, remote->info.length);
	*remote = (struct remote){};
}

void xcomm_remotes_unmap(struct direct *direct)
{
	for (size_t set = 0; set < NR_REMOTE_SETS; set++)
		for (size_t way = 0; way < NR_REMOTE_WAYS; way++)
			if (direct->remotes[set][way].addr)
				forget(&direct->remotes[set][way]);
}

static struct remote *set_of(struct xcomm_worker *worker, xcomm_handle ep)
{
	return worker->direct->remotes[ep % NR_REMOTE_SETS];
}

void xcomm_remotes_set_value(struct xcomm_worker *worker, xcomm_handle ep, uint64_t value)
{
	xcomm_lock(worker, &worker->sq_lock);
	for (size_t way = 0; worker->direct && way < NR_REMOTE_WAYS; way++)
		if (set_of(worker, ep)[way].ep == ep)
			set_of(worker, ep)[way].info.value = value;
	xcomm_unlock(worker, &worker->sq_lock);
}

static __attribute_noinline__ void note_new(struct remote *set, xcomm_handle ep, uint64_t key)
{
	struct remote *victim = set;

	for (struct remote *remote = set; remote < set + NR_REMOTE_WAYS; remote++) {
		remote->credit -= !!remote->credit;
		if (remote->credit < victim->credit)
			victim = remote;
	}
	if (victim->addr && victim->credit)
		return;
	forget(victim);
	*victim = (struct remote){ .ep = ep, .key = key, .uses = 1, .credit = CREDIT };
}

/* Not while the ring has completions: one may be the endpoint's first, which must stay first. */
static __attribute_noinline__ void note_use(struct xcomm_worker *worker, struct remote *remote)
{
	if (remote->uses < USES_BEFORE_MAPPING)
		remote->uses++;
	else if (remote->uses == USES_BEFORE_MAPPING && !ready(worker->rings) &&
		 !is_throttled(worker))
		remote->uses += map_region(worker, remote->ep, remote->key, XCOMM_MAP_REPORT,
					   &remote->addr, &remote->info) != -EINPROGRESS;
}

static inline bool has_reached(struct xcomm_worker *worker, struct remote *remote)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (!load_acquire(&worker->direct->shared->missed))
		return true;
	worker->direct->shared->missed = false;
	forget(remote);
	return false;
}

/* So that a get's buffer stays as it is, if the region has been closed beforehand. */
static inline bool is_live(struct xcomm_worker *worker, struct remote *remote)
{
	__atomic_load_n(remote->addr, __ATOMIC_RELAXED);
	return has_reached(worker, remote);
}

/* The kernel's accesses may be behind a fence. */
static inline bool may_access(const struct xcomm_worker *worker, uint32_t flags)
{
	return !load_acquire(&worker->direct->shared->has_accesses) &&
	       nothing_is_held_back(worker) && xcomm_direct_has_room(worker->direct, flags);
}

static inline struct remote *find(struct xcomm_worker *worker, xcomm_handle ep, uint64_t key,
				  uint64_t offset, size_t length, uint32_t right, uint32_t flags)
{
	struct remote *set = set_of(worker, ep), *remote = set;

	while (remote->key != key || remote->ep != ep) {
		if (++remote == set + NR_REMOTE_WAYS) {
			note_new(set, ep, key);
			return NULL;
		}
	}
	remote->credit = CREDIT;
	if (!remote->addr)
		note_use(worker, remote);
	if (!(remote->info.access & right) || offset > remote->info.length ||
	    length > remote->info.length - offset || !may_access(worker, flags))
		return NULL;
	return remote;
}

static __always_inline bool complete(struct xcomm_worker *worker, const struct xcomm_map_info *info,
				     enum xcomm_kind kind, size_t length, uint64_t imm,
				     uint64_t user_data, uint32_t flags)
{
	xcomm_direct_complete(worker, flags,
			      (struct xcomm_completion){ user_data, length, 0, imm, info->peer,
							 info->handle, info->value, 0, kind, 0 });
	return true;
}

bool xcomm_direct_copy(struct xcomm_worker *worker, enum xcomm_kind kind, xcomm_handle ep,
		       void *buf, size_t length, uint64_t key, uint64_t offset, uint64_t user_data,
		       uint32_t flags)
{
	bool get = kind == XCOMM_KIND_GET;
	struct remote *remote;

	if (flags & ~(get ? FLAGS : FLAGS | XCOMM_INJECT | XCOMM_ACK) || !buf || !length ||
	    (flags & XCOMM_INJECT && length > XCOMM_MAX_INJECT))
		return false;
	remote = find(worker, ep, key, offset, length,
		      get ? XCOMM_ACCESS_REMOTE_READ : XCOMM_ACCESS_REMOTE_WRITE, flags);
	if (!remote || (get && !is_live(worker, remote)))
		return false;
	copy_bytes(get ? buf : remote->addr + offset, get ? remote->addr + offset : buf, length);
	if (flags & XCOMM_ACK)
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
	else
		__atomic_thread_fence(__ATOMIC_ACQ_REL);
	return has_reached(worker, remote) &&
	       complete(worker, &remote->info, kind, length, 0, user_data, flags);
}

/* Evaluates to the old value. */
#define APPLY(word, op, operand, expected)                                                  \
	((op) == XCOMM_ATOMIC_ADD  ? __atomic_fetch_add(word, operand, __ATOMIC_SEQ_CST) :  \
	 (op) == XCOMM_ATOMIC_AND  ? __atomic_fetch_and(word, operand, __ATOMIC_SEQ_CST) :  \
	 (op) == XCOMM_ATOMIC_OR   ? __atomic_fetch_or(word, operand, __ATOMIC_SEQ_CST) :   \
	 (op) == XCOMM_ATOMIC_XOR  ? __atomic_fetch_xor(word, operand, __ATOMIC_SEQ_CST) :  \
	 (op) == XCOMM_ATOMIC_SWAP ? __atomic_exchange_n(word, operand, __ATOMIC_SEQ_CST) : \
				     __sync_val_compare_and_swap(word, expected, operand))

bool xcomm_direct_atomic(struct xcomm_worker *worker, xcomm_handle ep, enum xcomm_atomic_op op,
			 size_t size, uint64_t operand, uint64_t expected, uint64_t key,
			 uint64_t offset, uint64_t user_data, uint32_t flags)
{
	struct remote *remote;
	uint64_t old;
	void *word;

	if (flags & ~FLAGS || op > XCOMM_ATOMIC_COMPARE_SWAP || (size != 4 && size != 8) ||
	    offset & (size - 1) || (expected && op != XCOMM_ATOMIC_COMPARE_SWAP))
		return false;
	remote = find(worker, ep, key, offset, size, XCOMM_ACCESS_REMOTE_ATOMIC, flags);
	if (!remote)
		return false;
	word = remote->addr + offset;
	old = size == 8 ? APPLY((uint64_t *)word, op, operand, expected) :
			  APPLY((uint32_t *)word, op, operand, expected);
	return has_reached(worker, remote) &&
	       complete(worker, &remote->info, XCOMM_KIND_ATOMIC, 0, old, user_data, flags);
}

/* A live mapping shows that its endpoint is up. */
bool xcomm_direct_barrier(struct xcomm_worker *worker, enum xcomm_kind kind, xcomm_handle ep,
			  uint64_t user_data, uint32_t flags)
{
	static const struct xcomm_map_info none;
	struct remote *set = set_of(worker, ep), *remote = set;

	if (flags & ~FLAGS || !may_access(worker, flags) ||
	    load_acquire(&worker->direct->shared->needs_flush))
		return false;
	while (ep && (remote->ep != ep || !remote->addr))
		if (++remote == set + NR_REMOTE_WAYS)
			return false;
	if (ep && !is_live(worker, remote))
		return false;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return complete(worker, ep ? &remote->info : &none, kind, 0, 0, user_data, flags);
}
