// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The quotas of a user, which span processes and leave other users alone. */
#include <sched.h>

#include "support/files.h"
#include "support/fixture.h"
#include "support/netlink.h"
#include "support/raw.h"
#include "support/rma.h"
#include "support/settings.h"
#include "support/trap.h"

#define MEMORY (8 * MIB)

FIXTURE(quota)
{
	struct side side, other;
};

FIXTURE_SETUP(quota)
{
	side_open(&self->side, "local", NULL);
	side_open(&self->other, "local", NULL);
}

/* In the parent, which is there however the test has ended. */
FIXTURE_TEARDOWN_PARENT(quota)
{
	restore_settings();
	await_nothing_left();
}

static int add_context(struct side *side __attribute__((unused)))
{
	struct xcomm_context *context;

	return xcomm_context_create(NULL, &context);
}

static int add_worker(struct side *side)
{
	struct xcomm_worker *worker;

	return xcomm_worker_create(side->context, NULL, &worker);
}

static int add_listener(struct side *side)
{
	union address address = test_address(0);

	return xcomm_listen(side->worker, &address.any, sizeof(address), XCOMM_LISTEN_ACCEPT, NULL,
			    &side->listener);
}

/* One that has failed counts until it is closed. */
static int add_endpoint(struct side *side)
{
	union address address = test_address(7010);

	return xcomm_connect(side->worker, &address.any, sizeof(address), NULL, &side->ep);
}

static int add_region(struct side *side)
{
	struct xcomm_region region;

	return xcomm_region_create(side->context, REGION_ATTR(.addr = side), &region);
}

static const struct kind {
	const char *quota;
	int (*add)(struct side *side);
	unsigned int in_a_side;
} kinds[] = {
	{ "user_contexts", add_context, 1 },   { "user_workers", add_worker, 1 },
	{ "user_listeners", add_listener, 0 }, { "user_endpoints", add_endpoint, 0 },
	{ "user_regions", add_region, 0 },
};

#define LIMIT 5

/* The job's size is how many the process must get, beside those of its side. */
static void take_as_user(const struct job *job)
{
	const struct kind *kind = job->extra;
	struct side side;

	become_user(ORDINARY_USER);
	side_open(&side, "local", NULL);
	for (size_t i = 0; i < job->size; i++)
		CHECK_EQ(0, kind->add(&side));
	stop_self();
	CHECK_EQ(-ETOOMANYREFS, kind->add(&side));
	stop_self();
	WAIT_UNTIL(!kind->add(&side));
}

TEST_F(quota, each_count_spans_a_users_processes_and_spares_other_users)
{
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		uint64_t own = refusals(kind->quota), all = all_refusals();
		pid_t first, second;

		name_case("%s", kind->quota);
		ASSERT_EQ(0, set_setting(kind->quota, LIMIT));
		first = spawn(take_as_user, .extra = (void *)kind, .size = 2 - kind->in_a_side);
		await_stop(first);
		second = spawn(take_as_user, .extra = (void *)kind, .size = 3 - kind->in_a_side);
		await_stop(second);
		resume(second);
		await_stop(second);
		CHECK_EQ(LIMIT, quota_used(ORDINARY_USER, kind->quota));
		CHECK_EQ(own + 1, refusals(kind->quota));
		CHECK_EQ(all + 1, all_refusals());
		CHECK_EQ(0, kind->add(&self->side));

		kill_child(first);
		resume(second);
		CHECK_EQ(0, await_exit(second));
		restore_settings();
		WAIT_UNTIL(usage(XCOMM_A_USAGE_CONTEXTS) == quota_used(0, "user_contexts"));
	}
}

static const struct refusal {
	int (*add)(struct side *side);
	const char *quota;
	int status;
} calls[] = {
	{ add_context, "user_contexts", -ETOOMANYREFS },
	{ add_context, "user_memory", -EDQUOT },
	{ add_worker, "max_workers", -ENOSPC },
	{ add_worker, "user_workers", -ETOOMANYREFS },
	{ add_worker, "user_memory", -EDQUOT },
	{ add_listener, "max_listeners", -ENOSPC },
	{ add_listener, "user_listeners", -ETOOMANYREFS },
	{ add_listener, "user_memory", -EDQUOT },
	{ add_endpoint, "max_endpoints", -ENOSPC },
	{ add_endpoint, "user_endpoints", -ETOOMANYREFS },
	{ add_endpoint, "user_memory", -EDQUOT },
	{ add_region, "max_regions", -ENOSPC },
	{ add_region, "user_regions", -ETOOMANYREFS },
	{ add_region, "user_memory", -EDQUOT },
};

static void add_until_refused(const struct job *job)
{
	const struct refusal *call = job->extra;
	bool is_memory = call->status == -EDQUOT;
	uint64_t before = refusals(call->quota);
	struct side side;
	int err;

	if (!is_memory)
		CHECK_EQ(0, set_setting(call->quota, LIMIT));
	side_open(&side, "local", NULL);
	/* It cannot be set as low as the others, but it can be set below its use. */
	if (is_memory)
		CHECK_EQ(0, set_setting(call->quota, MIB));
	for (int added = 0; !(err = call->add(&side)); added++)
		CHECK(added < LIMIT);
	CHECK_EQ(call->status, err);
	CHECK_EQ(before + 1, refusals(call->quota));
}

TEST_F(quota, status_tells_which_of_a_calls_quotas_refused_it)
{
	reopen(&self->other, WORKER_ATTR(.cq_entries = MIB / sizeof(struct xcomm_completion)));
	for (const struct refusal *call = calls; call < calls + ARRAY_SIZE(calls); call++) {
		name_case("%s, in row %td", call->quota, call - calls);
		ASSERT_EQ(0, await_exit(spawn(add_until_refused, .extra = (void *)call)));
		restore_settings();
		WAIT_UNTIL(usage(XCOMM_A_USAGE_CONTEXTS) == 2);
	}
}

#define MAX_MONITORS 16

static int add_monitor(void)
{
	struct asker *asker = open_asker();

	return ask(asker, new_request(asker, XCOMM_CMD_MONITOR, NLM_F_ACK));
}

static void open_as_a_subordinate(const struct job *job __attribute__((unused)))
{
	become_user(ORDINARY_USER);
	CHECK_EQ(0, add_context(NULL));
	for (int i = 0; i < MAX_MONITORS; i++)
		CHECK_EQ(0, add_monitor());
	CHECK_EQ(0, unshare(CLONE_NEWUSER));
	stop_self();
	CHECK_EQ(0, setresuid(1, 1, 1));
	CHECK_EQ(-ETOOMANYREFS, add_context(NULL));
	CHECK_EQ(-ETOOMANYREFS, add_monitor());
}

TEST_F(quota, subordinate_ids_share_the_quota_of_their_namespaces_owner)
{
	char path[64];
	pid_t child;

	ASSERT_EQ(0, set_setting("user_contexts", 1));
	child = spawn(open_as_a_subordinate);
	await_stop(child);
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	write_file(path, "1 200001 1");
	resume(child);
	EXPECT_EQ(0, await_exit(child));
}

TEST_F(quota, rings_and_arenas_count_as_memory)
{
	uint64_t before = quota_used(0, "user_memory"), refused = refusals("user_memory");
	struct xcomm_worker_attr *largest = WORKER_ATTR(.sq_entries = 32768, .cq_entries = 65536);
	struct xcomm_worker *worker;

	ASSERT_EQ(0, set_setting("user_memory", MEMORY));
	EXPECT_EQ(-EDQUOT, xcomm_worker_create(self->side.context, largest, &worker));
	EXPECT_EQ(-EDQUOT, xcomm_am_set_handler(self->side.worker, 1, 1));
	EXPECT_EQ(refused + 2, refusals("user_memory"));

	ASSERT_EQ(0, xcomm_worker_create(self->side.context, WORKER_ATTR(.am_arena_size = MIB),
					 &worker));
	EXPECT_EQ(0, xcomm_am_set_handler(worker, 1, 1));
	EXPECT_LE(before + MIB, quota_used(0, "user_memory"));
	xcomm_worker_destroy(worker);
	WAIT_UNTIL(quota_used(0, "user_memory") == before);
}

TEST_F(quota, request_beyond_the_memory_fails_alone_and_a_cancel_makes_room)
{
	static struct iovec segments[XCOMM_MAX_IOV];
	uint64_t before = quota_used(0, "user_memory");
	const size_t room = 2 * MIB;
	struct op *ops[room / sizeof(segments) + 8];
	struct side *side = &self->side;
	size_t count = 0;

	ASSERT_EQ(0, set_setting("user_memory", before + room));
	do {
		ASSERT_LT(count, ARRAY_SIZE(ops));
		ops[count] = plain_op(side);
		ASSERT_EQ(0, xcomm_tag_recvv(side->worker, XCOMM_ANY_SOURCE, segments,
					     ARRAY_SIZE(segments), 0, 0, op_id(ops[count]), 0));
	} while (is_pending(ops[count++]));
	EXPECT_EQ(-EDQUOT, finish(ops[--count]));
	EXPECT_LE(room / sizeof(segments) * 9 / 10, count);

	while (count--) {
		cancel(ops[count]);
		ASSERT_EQ(-ECANCELED, finish(ops[count]));
	}
	/* The worker keeps spare requests, and goes on paying for them. */
	EXPECT_EQ(before + MIB - 64 * KIB, quota_used(0, "user_memory"));
	EXPECT_TRUE(is_pending(post_recv(side)));
}

/* Neither call needs a request, or room in the completion ring. */
TEST_F(quota, events_that_nobody_takes_count_as_memory)
{
	struct xcomm_ioc_open *open = IOC(open, .addr = test_address(7010).reported);
	const size_t room = 16 * KIB, endpoint = 64 * KIB;
	struct raw raw;
	size_t count = 0;
	int err;

	open->attr = (uintptr_t)EP_ATTR(.transports = { XCOMM_TRANSPORT_LOCAL });
	raw_open(&raw, WORKER_ATTR(.cq_entries = 1));
	ASSERT_EQ(0, set_setting("user_memory", quota_used(0, "user_memory") + endpoint + room));
	while (!(err = call(raw.worker, XCOMM_IOC_CONNECT, open))) {
		ASSERT_GT(room / sizeof(struct xcomm_completion), count++);
		raw_push(&raw, &(struct xcomm_sqe){ .opcode = XCOMM_OP_EP_CLOSE,
						    .handle = open->out_handle,
						    .flags = XCOMM_FORCE });
		ASSERT_EQ(0, raw_submit(&raw));
		WAIT_UNTIL(!usage(XCOMM_A_USAGE_ENDPOINTS));
		open->out_handle = 0;
	}
	EXPECT_EQ(-EDQUOT, err);
	EXPECT_LT(32, count);
}

TEST_F(quota, what_is_known_of_a_peers_regions_counts_until_they_close)
{
	struct side *client = &self->side, *server = &self->other;
	struct xcomm_region regions[64];
	size_t count = 0;
	int status;

	side_close(client);
	side_close(server);
	side_open(client, "rdma", WORKER_ATTR(.peer_memory = 64 * KIB));
	side_open(server, "rdma", NULL);
	join(client, server, NULL);
	do {
		ASSERT_LT(count, ARRAY_SIZE(regions));
		regions[count] = blank_region(server, TINY);
		status = finish(post_put(client, .key = regions[count++].key));
	} while (!status);
	EXPECT_EQ(-ENOBUFS, status);
	ASSERT_EQ(0, finish(post_region_close(server, &regions[0])));
	EXPECT_EQ(0, finish(post_put(client, .key = regions[count - 1].key)));
}

TEST_F(quota, put_goes_on_into_a_span_that_there_is_no_memory_to_learn_of)
{
	const size_t span = 16 * MIB;
	struct xcomm_region region;
	struct side client, server;
	struct op *put;

	side_open(&client, "rdma", NULL);
	side_open(&server, "rdma", NULL);
	join(&client, &server, NULL);
	region = register_memory(&server, map_pages(span + PAGE, PROT_READ | PROT_WRITE),
				 span + PAGE, XCOMM_ACCESS_ALL);
	ASSERT_TRUE(access_works(&client, &region, SMALL));
	ASSERT_EQ(0, set_setting("user_memory", MIB));
	put = post_put(&client, .key = region.key, .offset = span - 1, .size = SMALL, .seed = 7,
		       .flags = XCOMM_ACK);
	EXPECT_EQ(0, finish(put));
	EXPECT_TRUE(has_pattern(region.addr + span - 1, SMALL, 7));
}

static int64_t user_memory(void)
{
	return quota_used(0, "user_memory");
}

#define PIECES 256

/* While the pieces wait for their page. */
static int64_t growth_by_gets(struct side *side, uint64_t key)
{
	struct trap trap = set_trap(PAGE);
	struct iovec sink = { trap.buf, PIECES };
	struct xcomm_range ranges[PIECES];
	struct op *get = plain_op(side);
	int64_t growth = -user_memory();

	for (size_t i = 0; i < PIECES; i++)
		ranges[i] = (struct xcomm_range){ i, 1 };
	CHECK_EQ(0,
		 xcomm_getv(side->worker, side->ep, &sink, 1, key, ranges, PIECES, op_id(get), 0));
	await_fault(trap);
	growth += user_memory();
	fill_trap(trap, 2);
	CHECK_EQ(0, finish(get));
	CHECK(has_pattern(sink.iov_base, PIECES, 1));
	return growth;
}

TEST_F(quota, pieces_of_a_get_count_as_memory_and_take_turns_without_it)
{
	struct side *side = &self->side;
	uint64_t key = pattern_region(side, PIECES, 1).key;

	join(side, side, NULL);
	EXPECT_LE(48 * KIB, growth_by_gets(side, key));
	join(side, side, NULL);
	ASSERT_EQ(0, set_setting("user_memory", quota_used(0, "user_memory") + 64 * KIB));
	EXPECT_GE(0, growth_by_gets(side, key));
}

static int64_t growth_by_a_burst(struct side *from, struct side *to)
{
	int64_t before = user_memory();

	CHECK(burst_works(from, to));
	return user_memory() - before;
}

TEST_F(quota, rdma_buffers_count_as_memory_and_a_connection_works_without_more)
{
	struct side *server = &self->side, *client = &self->other;

	side_close(server);
	side_close(client);
	await_nothing_left();
	side_open(server, "rdma", NULL);
	side_open(client, "rdma", NULL);
	join(client, server, NULL);
	ASSERT_EQ(0, set_setting("user_memory", MIB));
	EXPECT_EQ(0, growth_by_a_burst(client, server));
	restore_settings();
	EXPECT_LE(32 * KIB, growth_by_a_burst(client, server));
}

#define BURSTS 4
#define BURST 16

static void receive_bursts(const struct job *job)
{
	struct side side;

	become_user(ORDINARY_USER);
	connect_as_told(&side, job);
	for (int i = 0; i < BURSTS * BURST; i++)
		CHECK(arrived_whole(post_recv(&side, .size = MEDIUM)));
}

/* The receiver is another user, and gives credit for many more. */
TEST_F(quota, rdma_sender_without_memory_waits_for_its_two_packets)
{
	struct side *side = &self->side;
	int64_t before;
	pid_t child;

	side_close(side);
	side_close(&self->other);
	await_nothing_left();
	side_open(side, "rdma", NULL);
	ASSERT_EQ(0, xcomm_am_set_handler(side->worker, 1, 0)); /* for its arena's cost */
	ASSERT_EQ(0, set_setting("user_memory", quota_used(0, "user_memory") + MIB));
	start_listening(side, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(receive_bursts, .transport = "rdma", .address = side->address);
	await_accepted(side);

	before = user_memory();
	for (int i = 0; i < BURSTS; i++) {
		struct op *last;

		for (int left = BURST; left--;)
			last = post_send(side, .size = MEDIUM,
					 .flags = left ? XCOMM_MORE : XCOMM_ACK);
		ASSERT_EQ(0, finish(last));
		EXPECT_GE(before, user_memory());
	}
	EXPECT_EQ(0, await_exit(child));
}

#define FLUSHES 1024

/* A put that waits for its listener's answer keeps every flush behind it. */
TEST_F(quota, flushes_of_all_endpoints_count_as_memory_for_each)
{
	struct side *client = &self->side, *server = &self->other;
	struct op *flushes[FLUSHES];
	uint64_t before;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	for (int i = 0; i < 8; i++) {
		start_connecting(client, server->address,
				 EP_ATTR(.connect_timeout_ms = XCOMM_FOREVER));
		post_put(client, .size = TINY, .key = 1);
	}
	before = quota_used(0, "user_memory");
	ASSERT_EQ(0, set_setting("user_memory", before + 2 * MIB));
	for (int i = 0; i < FLUSHES; i++)
		flushes[i] = post_flush_all(client);
	EXPECT_TRUE(is_pending(flushes[0]));
	EXPECT_EQ(-EDQUOT, finish(flushes[FLUSHES / 2]));
}

TEST_F(quota, one_peer_gets_half_of_the_memory_that_is_left_and_gives_it_back)
{
	struct side *client = &self->side, *server = &self->other;
	struct op *sends[2 * MIB / MEDIUM];
	uint64_t before, limit;

	/* A worker keeps its charge for requests, which depends on how many were outstanding. */
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = post_recv(client, .size = TINY);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		cancel(sends[i]);
		ASSERT_EQ(-ECANCELED, finish(sends[i]));
	}
	before = quota_used(0, "user_memory");
	limit = 2 * before + MIB;
	ASSERT_EQ(0, set_setting("user_memory", limit));
	join(client, server, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = post_send(client, .size = MEDIUM);
	ASSERT_TRUE(transfer_works(client, server, SMALL));
	EXPECT_LE(8 * MEDIUM, usage(XCOMM_A_USAGE_UNEXPECTED_BYTES));
	EXPECT_GE((limit - before) / 2, usage(XCOMM_A_USAGE_UNEXPECTED_BYTES));
	EXPECT_TRUE(is_pending(sends[ARRAY_SIZE(sends) - 1]));

	/* What has arrived outlives the endpoints, and stays charged until it is received. */
	ASSERT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
	ASSERT_EQ(0, finish(post_close(server, .flags = XCOMM_FORCE)));
	EXPECT_LE(before + MEDIUM, quota_used(0, "user_memory"));
	while (!finish(post_probe(server)))
		ASSERT_TRUE(arrived_whole(post_recv(server, .size = MEDIUM)));
	EXPECT_EQ(before, quota_used(0, "user_memory"));
}

TEST_HARNESS_MAIN
