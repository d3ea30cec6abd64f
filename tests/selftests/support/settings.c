// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "check.h"
#include "netlink.h"
#include "settings.h"

struct search {
	const char *name; /* NULL for all */
	int attr;
	unsigned int uid;
	uint64_t result;
	bool found;
};

static void dump(int command, void (*visit)(struct nlmsghdr *record, void *arg), void *arg)
{
	struct asker *asker = open_asker();

	start_dump(asker, command);
	for (visit_page(asker, visit, arg); !asker->ended; visit_page(asker, visit, arg))
		read_page(asker);
	close_asker(asker);
}

static struct nlattr *attr_of(struct nlmsghdr *record, int type)
{
	return nlmsg_find_attr(record, GENL_HDRLEN, type);
}

static void add_up(struct nlmsghdr *record, void *arg)
{
	struct search *search = arg;

	if (search->name && nla_strcmp(attr_of(record, XCOMM_A_NAME), search->name))
		return;
	search->result += u64_in(record, search->attr);
	search->found = true;
}

static uint64_t sum_of(const char *name, int attr)
{
	struct search search = { .name = name, .attr = attr };

	dump(XCOMM_CMD_GET_SETTINGS, add_up, &search);
	CHECK(search.found);
	return search.result;
}

uint64_t setting(const char *name)
{
	return sum_of(name, XCOMM_A_VALUE);
}

uint64_t refusals(const char *name)
{
	return sum_of(name, XCOMM_A_REFUSALS);
}

uint64_t all_refusals(void)
{
	return refusals(NULL);
}

static void restore(struct nlmsghdr *record, void *arg __attribute__((unused)))
{
	uint64_t initial = u64_in(record, XCOMM_A_DEFAULT);

	if (u64_in(record, XCOMM_A_VALUE) != initial)
		CHECK_EQ(0, set_setting(nla_get_string(attr_of(record, XCOMM_A_NAME)), initial));
}

void restore_settings(void)
{
	dump(XCOMM_CMD_GET_SETTINGS, restore, NULL);
}

static void find_quota(struct nlmsghdr *record, void *arg)
{
	struct search *search = arg;
	struct nlattr *nest;
	int left;

	if (search->found || nla_get_u32(attr_of(record, XCOMM_A_UID)) != search->uid)
		return;
	nlmsg_for_each_attr(nest, record, GENL_HDRLEN, left) {
		if (nla_type(nest) != XCOMM_A_QUOTA ||
		    nla_strcmp(nla_find(nla_data(nest), nla_len(nest), XCOMM_A_NAME), search->name))
			continue;
		search->result = nla_get_u64(nla_find(nla_data(nest), nla_len(nest), XCOMM_A_USED));
		search->found = true;
	}
}

uint64_t quota_used(unsigned int uid, const char *name)
{
	struct search search = { .name = name, .uid = uid };

	dump(XCOMM_CMD_GET_WORKERS, find_quota, &search);
	CHECK(search.found);
	return search.result;
}

bool has_workers(unsigned int uid)
{
	struct search search = { .name = "user_workers", .uid = uid };

	dump(XCOMM_CMD_GET_WORKERS, find_quota, &search);
	return search.found;
}
