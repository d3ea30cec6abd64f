// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "check.h"
#include "netlink.h"
#include "stats.h"

#define LAST_USAGE XCOMM_A_USAGE_REGIONS
#define LAST_COUNTER XCOMM_A_COUNTERS_MOVES

struct stats {
	const char *transport; /* whose counters are wanted, or NULL */
	uint64_t usage[LAST_USAGE + 1];
	uint64_t counters[LAST_COUNTER + 1];
};

static void read_values(struct nlattr *nest, uint64_t *values, int first, int last)
{
	for (int type = first; type <= last; type++) {
		struct nlattr *attr = nla_find(nla_data(nest), nla_len(nest), type);

		CHECK(attr);
		values[type] = nla_get_u64(attr);
	}
}

static bool describes(struct nlattr *nest, const char *transport)
{
	struct nlattr *name = nla_find(nla_data(nest), nla_len(nest), XCOMM_A_COUNTERS_NAME);

	return transport && name && !nla_strcmp(name, transport);
}

static void read_reply(struct nlmsghdr *reply, void *arg)
{
	struct stats *stats = arg;
	struct nlattr *nest;
	int left;

	CHECK(nlmsg_find_attr(reply, GENL_HDRLEN, XCOMM_A_USAGE));
	nlmsg_for_each_attr(nest, reply, GENL_HDRLEN, left) {
		if (nla_type(nest) == XCOMM_A_USAGE)
			read_values(nest, stats->usage, XCOMM_A_USAGE_CONTEXTS, LAST_USAGE);
		else if (nla_type(nest) == XCOMM_A_TOTALS && describes(nest, stats->transport))
			read_values(nest, stats->counters, XCOMM_A_COUNTERS_BYTES_SENT,
				    LAST_COUNTER);
	}
}

static struct stats get_stats(const char *transport)
{
	struct stats stats = { .transport = transport };
	struct asker *asker = open_asker();

	ask(asker, new_request(asker, XCOMM_CMD_GET_STATS, 0));
	CHECK_EQ(1, visit_page(asker, read_reply, &stats));
	close_asker(asker);
	return stats;
}

uint64_t usage(enum xcomm_genl_usage_attr attr)
{
	return get_stats(NULL).usage[attr];
}

uint64_t counter(const char *transport, enum xcomm_genl_counters_attr attr)
{
	return get_stats(transport).counters[attr];
}

/* Returns what is still in use, or NULL. */
static const char *leftover(const struct stats *stats)
{
	static const char *const conditions[] = {
		[XCOMM_A_USAGE_CONTEXTS] = "no context is left",
		[XCOMM_A_USAGE_WORKERS] = "no worker is left",
		[XCOMM_A_USAGE_ENDPOINTS] = "no endpoint is left",
		[XCOMM_A_USAGE_PINNED_BYTES] = "nothing is pinned",
		[XCOMM_A_USAGE_UNEXPECTED_BYTES] = "no message is held",
		[XCOMM_A_USAGE_REGIONS] = "no region is left",
	};

	for (int type = LAST_USAGE; type >= XCOMM_A_USAGE_CONTEXTS; type--)
		if (stats->usage[type])
			return conditions[type];
	return NULL;
}

uint64_t count_moves(void)
{
	return counter("rdma", XCOMM_A_COUNTERS_MOVES) + counter("ud", XCOMM_A_COUNTERS_MOVES);
}

uint64_t zero_copy_share(const char *transport, uint64_t size)
{
	return strcmp(transport, "ud") ? size : 0;
}

/* Thousands of endpoints take long to close, so only a stall fails. */
void await_nothing_left(void)
{
	uint64_t fewest = UINT64_MAX;
	int64_t limit = 0;

	for (;;) {
		struct stats stats = get_stats(NULL);
		uint64_t endpoints = stats.usage[XCOMM_A_USAGE_ENDPOINTS];
		const char *condition = leftover(&stats);

		if (!condition)
			return;
		if (endpoints < fewest) {
			fewest = endpoints;
			limit = deadline();
		}
		nap_before(HERE, condition, limit);
	}
}
