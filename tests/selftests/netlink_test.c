// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The netlink family itself: who sees what, long dumps, settings and bad requests. */
#include <sched.h>

#include "support/fixture.h"
#include "support/netlink.h"
#include "support/rma.h"
#include "support/shown.h"

#define MANY 10000
#define MAX_MONITORS 16
#define ADMIN_BOOKMARKS 32

static const int object_dumps[] = {
	XCOMM_CMD_GET_WORKERS, XCOMM_CMD_GET_LISTENERS, XCOMM_CMD_GET_ENDPOINTS,
	XCOMM_CMD_GET_REGIONS, XCOMM_CMD_GET_REQUESTS,
};

static size_t dump(int command, void (*visit)(struct nlmsghdr *record, void *arg), void *arg)
{
	struct asker *asker = open_asker();
	size_t count;

	start_dump(asker, command);
	for (count = visit_page(asker, visit, arg); !asker->ended;
	     count += visit_page(asker, visit, arg))
		read_page(asker);
	close_asker(asker);
	return count;
}

/* Two workers, with a listener, two endpoints, a region and a receive. Returns the key. */
static uint64_t make_objects(struct side *client, struct side *server)
{
	side_open(client, "local", NULL);
	side_open(server, "local", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	join_listener(client, server, NULL);
	post_recv(server, .size = TINY);
	return blank_region(server, SMALL).key;
}

static void expect_objects(size_t sets)
{
	static const size_t in_a_set[] = { 2, 1, 2, 1, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(object_dumps); i++)
		CHECK_EQ(sets * in_a_set[i], dump(object_dumps[i], NULL, NULL));
}

static struct asker *start_monitor(void)
{
	struct asker *asker = open_asker();

	CHECK_EQ(0, ask(asker, new_request(asker, XCOMM_CMD_MONITOR, NLM_F_ACK)));
	return asker;
}

/* An event is queued before its endpoint's program hears of it. */
static size_t count_events(struct asker *monitor)
{
	size_t count = 0;

	while (recv(monitor->fd, monitor->bytes, sizeof(monitor->bytes), MSG_DONTWAIT) > 0)
		count++;
	return count;
}

static int close_endpoint(uint64_t id)
{
	struct asker *asker = open_asker();
	struct nl_msg *request = new_request(asker, XCOMM_CMD_CLOSE_ENDPOINT, NLM_F_ACK);

	CHECK_EQ(0, nla_put_u64(request, XCOMM_A_ID, id));
	return ask(asker, request);
}

static void look_as_a_user(const struct job *job)
{
	struct side client, server;
	struct asker *monitor;

	become_user(*(uid_t *)job->extra);
	monitor = start_monitor();
	stop_self();
	expect_objects(0);
	CHECK_EQ(0, count_events(monitor));
	make_objects(&client, &server);
	expect_objects(1);
	CHECK_EQ(2, count_events(monitor));
	CHECK_EQ(-EPERM, close_endpoint(id_of(client.ep)));
	CHECK_EQ(-EPERM, set_setting("keepalive_ms", 1000));
	stop_self();
}

TEST_F(guest, a_user_sees_only_their_own_and_root_sees_all)
{
	pid_t child = spawn(look_as_a_user, .extra = &(uid_t){ ORDINARY_USER });
	struct asker *monitor = start_monitor();

	await_stop(child);
	make_objects(&self->client, &self->server);
	resume(child);
	await_stop(child);
	expect_objects(2);
	EXPECT_EQ(4, count_events(monitor));
	kill_child(child);
}

static void look_from_another_namespace(const struct job *job)
{
	struct asker *monitor;

	CHECK_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	monitor = start_monitor();
	stop_self();
	expect_objects(0);
	CHECK_EQ(0, dump(XCOMM_CMD_GET_DEVICES, NULL, NULL));
	CHECK_EQ(0, count_events(monitor));
	/* Ids count up, so the other namespace's endpoints are among the latest. */
	for (uint64_t id = job->size; id < job->size + 8; id++)
		CHECK_EQ(-ENOENT, close_endpoint(id));
	CHECK_EQ(-EPERM, set_setting("keepalive_ms", 1000));
}

TEST_F(guest, the_administrator_of_a_namespace_reaches_nothing_outside_it)
{
	struct side *client = &self->client, *server = &self->server;
	pid_t child;

	make_objects(client, server);
	child = spawn(look_from_another_namespace, .size = id_of(client->ep));
	await_stop(child);
	join_listener(client, server, NULL);
	resume(child);
	EXPECT_EQ(0, await_exit(child));
}

static void look_for_secrets(struct nlmsghdr *record, void *key)
{
	uint32_t secret = *(uint64_t *)key >> 32;
	struct nlattr *attr;
	int left;

	CHECK(!memmem(record, record->nlmsg_len, &secret, sizeof(secret)));
	nlmsg_for_each_attr(attr, record, GENL_HDRLEN, left)
		if (nla_len(attr) == sizeof(uint64_t) && nla_type(attr) != XCOMM_A_MASK)
			CHECK(nla_get_u64(attr) >> 48 != 0xffff);
}

TEST_F(guest, nobody_sees_a_key_or_a_kernel_address)
{
	uint64_t key = make_objects(&self->client, &self->server);

	for (size_t i = 0; i < ARRAY_SIZE(object_dumps); i++)
		EXPECT_GT(dump(object_dumps[i], look_for_secrets, &key), 0);
}

struct tally {
	unsigned char seen[MANY];
	uint64_t last;
};

static void tally_tag(struct nlmsghdr *record, void *arg)
{
	struct tally *tally = arg;

	tally->last = u64_in(record, XCOMM_A_TAG);
	CHECK(tally->last < MANY);
	tally->seen[tally->last]++;
}

/*
 * After each page, takes away the entries at which the kernel stopped; it is up to two
 * pages ahead. Every entry that stays must still be seen once.
 */
static void dump_while_removing(size_t count, void (*remove)(struct side *side, uint64_t tag),
				struct side *side)
{
	struct asker *asker = open_asker();
	static unsigned char removed[MANY];
	static struct tally tally;
	size_t pages = 0;

	for (start_dump(asker, XCOMM_CMD_GET_REQUESTS);; read_page(asker)) {
		size_t per_page = visit_page(asker, tally_tag, &tally);

		if (asker->ended)
			break;
		if (pages++ % 8 != 2)
			continue;
		for (uint64_t tag = tally.last + per_page - 3;
		     tag < tally.last + per_page + 5 && tag < count; tag++) {
			remove(side, tag);
			removed[tag] = true;
		}
	}
	CHECK(pages > 3);
	for (size_t tag = 0; tag < count; tag++)
		CHECK(tally.seen[tag] == 1 || (removed[tag] && !tally.seen[tag]));
}

static void match_receive(struct side *client, uint64_t tag)
{
	CHECK_EQ(0, finish(post_send(client, .tag = tag, .flags = XCOMM_SYNC)));
}

static void receive_message(struct side *server, uint64_t tag)
{
	CHECK_EQ(0, finish(post_recv(server, .tag = tag)));
}

/* With the tags from zero on. */
static void post_receives(struct side *side, size_t count)
{
	for (size_t tag = 0; tag < count; tag++)
		CHECK_EQ(0, xcomm_tag_recv(side->worker, XCOMM_ANY_SOURCE, NULL, 0, tag,
					   XCOMM_EXACT_TAG, 0, XCOMM_MORE | XCOMM_QUIET));
	CHECK_EQ(0, xcomm_submit(side->worker));
}

TEST_F(guest, traffic_goes_on_between_the_pages_of_a_dump_of_receives)
{
	size_t count = scaled(MANY, MANY / 5);

	join_locally(&self->client, &self->server);
	post_receives(&self->server, count);
	dump_while_removing(count, match_receive, &self->client);
}

TEST_F(guest, messages_can_be_received_between_the_pages_of_their_dump)
{
	size_t count = scaled(MANY, MANY / 5);

	join_locally(&self->client, &self->server);
	for (size_t tag = 0; tag < count - 1; tag++)
		ASSERT_EQ(0, xcomm_tag_send(self->client.worker, self->client.ep, NULL, 0, tag, 0,
					    0, XCOMM_MORE | XCOMM_QUIET));
	ASSERT_EQ(0, finish(post_send(&self->client, .tag = count - 1, .flags = XCOMM_ACK)));
	dump_while_removing(count, receive_message, &self->server);
}

static void expect_rising_ids(struct nlmsghdr *record, void *arg)
{
	uint64_t *last = arg;

	CHECK(u64_in(record, XCOMM_A_ID) > *last);
	*last = u64_in(record, XCOMM_A_ID);
}

TEST_F(guest, endpoints_listeners_and_regions_are_paged)
{
	struct side *side = &self->client;
	char *byte = blank_buffer(1);

	side_open(side, "local", NULL);
	for (int i = 0; i < 500; i++) {
		start_listening(side, XCOMM_LISTEN_ACCEPT, NULL);
		start_connecting(side, test_address(1), NULL);
		register_memory(side, byte, 1, 0);
	}
	EXPECT_EQ(500, dump(XCOMM_CMD_GET_ENDPOINTS, expect_rising_ids, &(uint64_t){ 0 }));
	EXPECT_EQ(500, dump(XCOMM_CMD_GET_LISTENERS, expect_rising_ids, &(uint64_t){ 0 }));
	EXPECT_EQ(500, dump(XCOMM_CMD_GET_REGIONS, expect_rising_ids, &(uint64_t){ 0 }));
}

/* A request is sent under a lock that all of generic netlink shares, and read without it. */
TEST_F(guest, no_worker_is_visited_until_the_answer_is_read)
{
	struct asker *lister = open_asker(), *closer = open_asker();
	struct nl_msg *request = new_request(closer, XCOMM_CMD_CLOSE_ENDPOINT, NLM_F_ACK);
	struct side *client = &self->client;

	make_objects(client, &self->server);
	ASSERT_EQ(0, nla_put_u64(request, XCOMM_A_ID, id_of(client->ep)));
	send_request(closer, request);
	send_request(lister, new_request(lister, XCOMM_CMD_GET_LISTENERS, NLM_F_DUMP));
	start_listening(client, XCOMM_LISTEN_ACCEPT, NULL);
	ASSERT_EQ(0, read_answer(lister));
	EXPECT_EQ(2, visit_page(lister, NULL, NULL));

	EXPECT_EQ(0, finish(post_send(client, .flags = XCOMM_ACK)));
	EXPECT_EQ(0, read_answer(closer));
	EXPECT_EQ(-ECONNABORTED, await_event(client, XCOMM_KIND_ERROR).status);
}

/* The fixture checks that nothing is left. */
TEST_F(guest, a_dump_may_outlive_its_worker_or_be_abandoned)
{
	struct asker *finished = open_asker(), *abandoned = open_asker();

	side_open(&self->client, "local", NULL);
	post_receives(&self->client, 1000);
	start_dump(finished, XCOMM_CMD_GET_REQUESTS);
	start_dump(abandoned, XCOMM_CMD_GET_REQUESTS);
	side_close(&self->client);

	ASSERT_FALSE(finished->ended);
	while (!finished->ended)
		read_page(finished);
	EXPECT_EQ(0, finished->status);
	close_asker(abandoned);
}

TEST_F(guest, half_read_dumps_of_one_worker_are_limited)
{
	struct asker *askers[ADMIN_BOOKMARKS], *extra = open_asker();

	side_open(&self->client, "local", NULL);
	post_receives(&self->client, 1000);
	for (size_t i = 0; i < ARRAY_SIZE(askers); i++)
		start_dump(askers[i] = open_asker(), XCOMM_CMD_GET_REQUESTS);
	EXPECT_EQ(-EBUSY, ask(extra, new_request(extra, XCOMM_CMD_GET_REQUESTS, NLM_F_DUMP)));
	for (size_t i = 0; i < ARRAY_SIZE(askers); i++)
		close_asker(askers[i]);
	EXPECT_EQ(1000, dump(XCOMM_CMD_GET_REQUESTS, NULL, NULL));
}

TEST_F(guest, a_quota_holds_for_what_is_created_after_it_was_set)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_worker *worker;
	int greedy;

	side_open(server, "local", NULL);
	ASSERT_EQ(0, set_setting("max_endpoints", 1));
	side_open(client, "local", NULL);
	greedy = xcomm_worker_create(client->context, WORKER_ATTR(.max_endpoints = 2), &worker);
	ASSERT_EQ(0, set_setting("max_endpoints", 16384));

	EXPECT_EQ(-EINVAL, greedy);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	join_listener(client, server, NULL);
	EXPECT_EQ(-ENOSPC, xcomm_connect(client->worker, &server->address.any,
					 sizeof(server->address), NULL, &client->ep));
	reopen(client, NULL);
	join_listener(client, server, NULL);
	join_listener(client, server, NULL);
}

TEST_F(guest, a_default_holds_for_what_is_created_after_it_was_set)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "local", NULL);
	side_open(server, "local", NULL);
	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	ASSERT_EQ(0, set_setting("connect_timeout_ms", 50));
	start_connecting(client, server->address, EP_ATTR(.connect_timeout_ms = XCOMM_FOREVER));
	start_connecting(client, server->address, NULL);
	ASSERT_EQ(0, set_setting("connect_timeout_ms", 20000));
	EXPECT_EQ(-ETIMEDOUT, connect_status(client));
	EXPECT_EQ(0, events_waiting(client, XCOMM_KIND_ERROR));
}

TEST_F(guest, a_user_has_a_limited_number_of_monitors)
{
	struct asker *last = NULL, *extra = open_asker();

	for (int i = 0; i < MAX_MONITORS; i++)
		last = start_monitor();
	EXPECT_EQ(-EALREADY, ask(last, new_request(last, XCOMM_CMD_MONITOR, NLM_F_ACK)));
	EXPECT_EQ(-ETOOMANYREFS, ask(extra, new_request(extra, XCOMM_CMD_MONITOR, NLM_F_ACK)));
	close_asker(last);
	EXPECT_EQ(0, ask(extra, new_request(extra, XCOMM_CMD_MONITOR, NLM_F_ACK)));
}

TEST_F(guest, a_malformed_request_is_told_why)
{
	const struct sockaddr_in6 wildcard = { .sin6_family = AF_INET6 };
	const union address scopeless = ip_address("fe80::1", 0);
	const uint64_t nobody = UINT64_MAX;
	const struct {
		int command, type;
		const void *data;
		int length, status;
		const char *why;
	} cases[] = {
		{ XCOMM_CMD_GET_STATS, XCOMM_A_ID, &nobody, 8, -EINVAL, "Unknown attribute" },
		{ XCOMM_CMD_GET_ENDPOINTS, XCOMM_A_ID, &nobody, 8, -EINVAL, "Unknown attribute" },
		{ XCOMM_CMD_GET_ROUTE, 0, NULL, 0, -EINVAL, "missing" },
		{ XCOMM_CMD_GET_ROUTE, XCOMM_A_REMOTE, "", 1, -EAFNOSUPPORT, "neither" },
		{ XCOMM_CMD_GET_ROUTE, XCOMM_A_REMOTE, &wildcard, 16, -EINVAL, "cut short" },
		{ XCOMM_CMD_GET_ROUTE, XCOMM_A_REMOTE, &wildcard, 28, -EINVAL, "wildcard" },
		{ XCOMM_CMD_GET_ROUTE, XCOMM_A_REMOTE, &scopeless, 28, -EINVAL, "interface" },
		{ XCOMM_CMD_CLOSE_ENDPOINT, 0, NULL, 0, -EINVAL, "missing" },
		{ XCOMM_CMD_CLOSE_ENDPOINT, XCOMM_A_ID, &nobody, 4, -EINVAL, "length" },
		{ XCOMM_CMD_CLOSE_ENDPOINT, XCOMM_A_ID, &nobody, 8, -ENOENT, "no such endpoint" },
		{ XCOMM_CMD_SET_SETTING, XCOMM_A_NAME, "unended", 7, -EINVAL, "policy" },
		{ XCOMM_CMD_SET_SETTING, XCOMM_A_NAME, "alone", 6, -EINVAL, "a name and a value" },
	};
	struct asker *asker = open_asker();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int flags = NLM_F_ACK | (cases[i].command == XCOMM_CMD_GET_ENDPOINTS) * NLM_F_DUMP;
		struct nl_msg *request = new_request(asker, cases[i].command, flags);

		name_case("request %zu", i);
		if (cases[i].type)
			ASSERT_EQ(0,
				  nla_put(request, cases[i].type, cases[i].length, cases[i].data));
		ASSERT_EQ(cases[i].status, ask(asker, request));
		ASSERT_TRUE(asker->why && strstr(asker->why, cases[i].why));
	}
	EXPECT_EQ(-ENOENT, set_setting("max_endpoint", 5));
	EXPECT_EQ(-ERANGE, set_setting("max_endpoints", 0));
	EXPECT_EQ(-ERANGE, set_setting("max_endpoints", 1ULL << 32 | 5));
}

TEST_HARNESS_MAIN
