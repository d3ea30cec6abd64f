// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jhash.h>
#include <net/net_namespace.h>
#include <net/netns/hash.h>

#include "proto/ep/endpoint.h"

#define NR_ENTRIES 1024
#define MEMORY_MS (600 * MSEC_PER_SEC)

/* Has no padding. One user's impatience must not shorten another's waits. */
struct host_key {
	struct in6_addr host;
	u64 net_cookie;
	u32 uid;
	u32 transport;
};

/* A key has one place, and takes it from any other. */
static struct entry {
	struct host_key key;
	s64 times[XCOMM_NR_HOST_EVENTS];
} entries[NR_ENTRIES];

static DEFINE_SPINLOCK(entries_lock);

static struct entry *hostcache_place(struct host_key *key, const struct xcomm_worker *worker,
				     u8 transport, const struct in6_addr *host)
{
	const struct net *net = worker->ctx->domain.net;

	*key = (struct host_key){
		.net_cookie = net->net_cookie,
		.uid = __kuid_val(worker->ctx->creator.uid),
		.transport = transport,
	};
	if (host)
		key->host = *host;
	return &entries[jhash(key, sizeof(*key), net_hash_mix(net)) % NR_ENTRIES];
}

void xcomm_hostcache_set(const struct xcomm_worker *worker, u8 transport,
			 const struct in6_addr *host, enum xcomm_host_event event, s64 time)
{
	struct host_key key;
	struct entry *entry = hostcache_place(&key, worker, transport, host);

	spin_lock(&entries_lock);
	if (memcmp(&entry->key, &key, sizeof(key)))
		*entry = (struct entry){ .key = key };
	entry->times[event] = max(entry->times[event], time);
	spin_unlock(&entries_lock);
}

s64 xcomm_hostcache_get(const struct xcomm_worker *worker, u8 transport,
			const struct in6_addr *host, enum xcomm_host_event event)
{
	struct host_key key;
	const struct entry *entry = hostcache_place(&key, worker, transport, host);
	s64 time;

	spin_lock(&entries_lock);
	time = memcmp(&entry->key, &key, sizeof(key)) ? 0 : entry->times[event];
	spin_unlock(&entries_lock);
	return xcomm_now_ms() - time < MEMORY_MS ? time : 0;
}

void xcomm_hostcache_answered(const struct xcomm_worker *worker, u8 transport,
			      const struct in6_addr *host)
{
	s64 now = xcomm_now_ms();

	xcomm_hostcache_set(worker, transport, host, XCOMM_HOST_ANSWERED, now);
	xcomm_hostcache_set(worker, transport, NULL, XCOMM_HOST_ANSWERED, now);
}

bool xcomm_hostcache_is_silent(const struct xcomm_worker *worker, u8 transport,
			       const struct in6_addr *host)
{
	s64 answered = xcomm_hostcache_get(worker, transport, host, XCOMM_HOST_ANSWERED);
	s64 silent = xcomm_hostcache_get(worker, transport, host, XCOMM_HOST_SILENT);

	if (answered || silent)
		return silent > answered;
	return xcomm_hostcache_get(worker, transport, NULL, XCOMM_HOST_SILENT) &&
	       !xcomm_hostcache_get(worker, transport, NULL, XCOMM_HOST_ANSWERED);
}
