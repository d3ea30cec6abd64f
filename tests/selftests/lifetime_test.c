// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every operation on streams, active messages and remote memory, through an endpoint's life. */
#include <sys/syscall.h>

#include "support/am.h"
#include "support/fixture.h"
#include "support/rma.h"
#include "support/stream.h"
#include "support/trap.h"

#define SLOT (128 * KIB)
#define OLD_WORD 40

/* Each has the slot of its index in the target's region, and that index plus one as its seed. */
static const struct operation {
	const char *name;
	struct op *(*start)(struct op *op);
	size_t size;
	uint32_t flags;
	bool needs_program; /* it waits for the target's program, and not only for its kernel */
} operations[] = {
	{ "small put", start_put, SMALL, 0, false },
	{ "large put", start_put, SLOT, XCOMM_ACK, false },
	{ "small get", start_get, SMALL, 0, false },
	{ "large get", start_get, SLOT, 0, false },
	{ "fence", start_fence, 0, 0, false },
	{ "put with a notice", start_put, LARGE, XCOMM_NOTIFY, false },
	{ "atomic", start_atomic, 8, 0, false },
	{ "flush", start_flush, 0, 0, false },
	{ "small active message", start_am, SMALL, XCOMM_ACK, false },
	{ "large active message", start_am, SLOT, 0, true },
	{ "small stream send", start_stream_send, SMALL, XCOMM_ACK, false },
	{ "large stream send", start_stream_send, SLOT, 0, true },
	{ "shutdown", start_shutdown, 0, 0, true },
	{ "small stream receive", start_stream_recv, SMALL, XCOMM_WAITALL, true },
	{ "large stream receive", start_stream_recv, SLOT, XCOMM_WAITALL, true },
};

#define COUNT ARRAY_SIZE(operations)
#define for_each_operation(i) for (size_t i = 0; i < COUNT; i++)

static const char *scene = "first";

static bool is(size_t i, struct op *(*start)(struct op *op))
{
	name_case("%s: the %s", scene, operations[i].name);
	return operations[i].start == start;
}

static bool fills_buffer(size_t i)
{
	return is(i, start_get) || is(i, start_stream_recv);
}

static struct op_args args_of(size_t i)
{
	return (struct op_args){ .size = operations[i].size, .seed = i + 1, .tag = i };
}

static void post_all(struct side *side, uint64_t key, struct op **ops)
{
	for_each_operation(i) {
		struct op_args args = args_of(i);

		args.flags = operations[i].flags;
		args.key = key;
		args.offset = i * SLOT;
		args.operand = 2;
		ops[i] = operations[i].start(new_op(side, HERE, args));
	}
}

static struct xcomm_region prepare_target(struct side *side)
{
	/* Only the first slots are used. */
	struct xcomm_region region = blank_region(side, 7 * SLOT);

	for_each_operation(i) {
		if (is(i, start_get))
			fill_pattern(region.addr + i * SLOT, operations[i].size, i + 1);
		else if (is(i, start_atomic))
			*(uint64_t *)(region.addr + i * SLOT) = OLD_WORD;
		else if (is(i, start_am))
			set_handler(side, i);
	}
	return region;
}

static void feed_stream_receives(struct side *target, struct op **sends)
{
	for_each_operation(i)
		sends[i] = is(i, start_stream_recv) ?
				   start_stream_send(new_op(target, HERE, args_of(i))) :
				   NULL;
}

static void take_message(struct side *target, size_t i)
{
	struct op *op = new_op(target, HERE, args_of(i));

	if (is(i, start_am)) {
		op->args.handle = await_am(target)->msg;
		CHECK(received(start_msg_recv(op), i + 1));
	} else if (is(i, start_stream_send)) {
		op->args.flags = XCOMM_WAITALL;
		CHECK(received(start_stream_recv(op), i + 1));
	} else if (is(i, start_shutdown)) {
		CHECK_EQ(-ENODATA, finish(post_stream_recv(target, .size = 1)));
	} else if (operations[i].flags & XCOMM_NOTIFY) {
		CHECK_EQ(0, finish(start_recv(op)));
	}
}

static void take_messages(struct side *target)
{
	for_each_operation(i)
		take_message(target, i);
}

static void check_region(const struct xcomm_region *region)
{
	for_each_operation(i) {
		if (is(i, start_put))
			CHECK(has_pattern(region->addr + i * SLOT, operations[i].size, i + 1));
		else if (is(i, start_atomic))
			CHECK_EQ(OLD_WORD + 2, *(uint64_t *)(region->addr + i * SLOT));
	}
}

static void check_success(struct op **ops, size_t i)
{
	if (fills_buffer(i))
		CHECK(received(ops[i], i + 1));
	CHECK_EQ(0, finish(ops[i]));
	if (is(i, start_atomic))
		CHECK_EQ(OLD_WORD, ops[i]->result.imm);
}

static void check_all_fail(struct op **ops, int status)
{
	for_each_operation(i) {
		bool has_sink = fills_buffer(i);

		CHECK_EQ(status, finish(ops[i]));
		CHECK(!has_sink || is_blank(ops[i]->args.buf, ops[i]->args.size));
	}
}

TEST_F(apart, operations_posted_before_the_connection_is_up_run_once_it_is)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = prepare_target(server);
	struct op *ops[COUNT], *sends[COUNT];
	xcomm_handle request;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	post_all(client, region.key, ops);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	ASSERT_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
	feed_stream_receives(server, sends);
	take_messages(server);
	for_each_operation(i)
		check_success(ops, i);
	check_region(&region);
}

TEST_F(apart, operations_complete_as_rejected_unreachable_or_cancelled)
{
	const int statuses[] = { -ECONNREFUSED, -ECANCELED, -EHOSTUNREACH };
	struct side *client = &self->client, *server = &self->server;
	uint64_t key = blank_region(server, SMALL).key;
	struct op *ops[COUNT];

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
		if (statuses[i] == -EHOSTUNREACH)
			ASSERT_EQ(0, xcomm_listener_close(server->worker, server->listener));
		scene = "while connecting";
		start_connecting(client, server->address, NULL);
		post_all(client, key, ops);
		if (statuses[i] == -ECONNREFUSED)
			ASSERT_EQ(0, xcomm_reject(server->worker,
						  await_event(server, XCOMM_KIND_REQUEST).handle));
		if (statuses[i] == -ECANCELED)
			ASSERT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
		check_all_fail(ops, statuses[i]);

		scene = "afterwards";
		post_all(client, key, ops);
		check_all_fail(ops, statuses[i] == -ECANCELED ? -EBADF : statuses[i]);
	}
}

TEST_F(pair, graceful_close_completes_sends_puts_and_gets_and_then_itself)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = prepare_target(server);
	struct op *ops[COUNT], *closing;

	post_all(client, region.key, ops);
	closing = post_close(client);
	take_messages(server);
	ASSERT_EQ(0, finish(closing));
	check_region(&region);
	for_each_operation(i) {
		if (is(i, start_stream_recv))
			CHECK_EQ(-ECANCELED, finish(ops[i]));
		else
			check_success(ops, i);
		CHECK(ops[i]->position < closing->position);
	}

	scene = "at the side that is left";
	ASSERT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
	post_all(server, region.key, ops);
	for_each_operation(i) {
		int status = is(i, start_stream_recv) ? -ENODATA : -ESHUTDOWN;

		CHECK_EQ(status, finish(ops[i]));
	}
}

enum ending {
	STAYS,
	CLOSES,
	CLOSES_BY_FORCE,
	IS_DESTROYED
};

static struct op *end_side(struct side *side, enum ending ending)
{
	if (ending == IS_DESTROYED)
		reopen(side, NULL);
	else if (ending != STAYS)
		return post_close(side, .flags = ending == CLOSES_BY_FORCE ? XCOMM_FORCE : 0);
	return NULL;
}

/* A peer that ends first gives up what it was sending, and a flush reports that of a get. */
static void check_ended_by_peer(size_t i, int status)
{
	bool awaits_data = fills_buffer(i) || is(i, start_flush);

	if (!means_peer_has_gone(status) && !(awaits_data && status == -EREMOTEIO))
		fail(HERE, "the %s ended with %d", operations[i].name, status);
}

/* Each buffer is reused once its operation has ended, which must spoil no success. */
static void await_and_reuse(struct op **ops, bool destroyed)
{
	for_each_operation(i) {
		int status = destroyed ? -ECANCELED : finish(ops[i]);

		if (!status)
			check_success(ops, i);
		else if (status != -ECANCELED)
			check_ended_by_peer(i, status);
		if (ops[i]->args.buf)
			fill_blank(ops[i]->args.buf, ops[i]->args.size);
	}
}

/* What the target is told of, or what the initiator saw succeed, has the original bytes. */
static void check_puts(struct op **ops, struct side *target, const struct xcomm_region *region)
{
	for_each_operation(i) {
		bool promised = operations[i].flags & XCOMM_ACK && ops[i]->position &&
				!ops[i]->result.status;

		if (operations[i].flags & XCOMM_NOTIFY)
			promised = !finish(post_probe(target, .tag = i, .flags = XCOMM_CLAIM));
		if (is(i, start_put) && promised)
			CHECK(has_pattern(region->addr + i * SLOT, operations[i].size, i + 1));
	}
}

static void end_mid_protocol(struct side *sides[2], const enum ending endings[2], bool under_way)
{
	struct xcomm_region region = prepare_target(sides[1]);
	struct op *ops[COUNT], *sends[COUNT], *closes[2];

	join(sides[0], sides[1], NULL);
	feed_stream_receives(sides[1], sends);
	post_ready(sides[1]);
	post_all(sides[0], region.key, ops);
	if (under_way)
		CHECK_EQ(0, finish(ops[2]));
	for (int i = 0; i < 2; i++)
		closes[i] = end_side(sides[i], endings[i]);
	await_and_reuse(ops, endings[0] == IS_DESTROYED);
	for (int i = 0; i < 2; i++)
		if (endings[i] == STAYS)
			closes[i] = post_close(sides[i]);
	for (int i = 0; i < 2; i++)
		if (closes[i])
			finish(closes[i]);
	check_puts(ops, sides[1], &region);

	CHECK_EQ(0, xcomm_region_destroy(sides[1]->context, &region));
	fill_blank(region.addr, region.length);
	reopen(sides[1], NULL);
	WAIT_UNTIL(usage(XCOMM_A_USAGE_ENDPOINTS) == 0);
	CHECK(region_is_blank(&region));
	for_each_operation(i)
		CHECK(!fills_buffer(i) || is_blank(ops[i]->args.buf, ops[i]->args.size));
}

TEST_F(apart, either_side_may_close_or_lose_its_worker_mid_protocol)
{
	static const struct {
		const char *name;
		enum ending endings[2];
	} cases[] = {
		{ "the initiator closes by force", { CLOSES_BY_FORCE, STAYS } },
		{ "the initiator's worker is destroyed", { IS_DESTROYED, STAYS } },
		{ "the target closes", { STAYS, CLOSES } },
		{ "the target closes by force", { STAYS, CLOSES_BY_FORCE } },
		{ "the target's worker is destroyed", { STAYS, IS_DESTROYED } },
		{ "both close", { CLOSES, CLOSES } },
	};
	struct side *sides[] = { &self->client, &self->server };

	for (size_t i = 0; i < scaled(2, 1) * ARRAY_SIZE(cases); i++) {
		size_t row = i % ARRAY_SIZE(cases);

		scene = cases[row].name;
		end_mid_protocol(sides, cases[row].endings, (i + i / ARRAY_SIZE(cases)) % 2);
	}
}

static void be_a_stopped_target(const struct job *job)
{
	struct xcomm_region region;
	struct side side;

	connect_as_told(&side, job);
	region = prepare_target(&side);
	*(uint64_t *)job->extra = region.key;
	stop_self();
	check_region(&region);
	stop_self();
}

TEST_F(apart, stopped_target_is_served_by_its_kernel_and_its_death_ends_the_rest)
{
	uint64_t *key = map_shared(sizeof(*key));
	struct side *server = &self->server;
	struct op *ops[COUNT], *dying[COUNT];
	pid_t child;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(be_a_stopped_target, .transport = variant->transport,
		      .address = server->address, .extra = key);
	await_accepted(server);
	await_stop(child);
	post_all(server, *key, ops);
	for_each_operation(i)
		if (!operations[i].needs_program)
			check_success(ops, i);
	resume(child);
	await_stop(child);

	scene = "the target is killed";
	for_each_operation(i)
		dying[i] = operations[i].needs_program || is(i, start_stream_send) ?
				   ops[i] :
				   operations[i].start(new_op(server, HERE, ops[i]->args));
	kill_child(child);
	EXPECT_TRUE(means_peer_has_gone(await_event(server, XCOMM_KIND_ERROR).status));
	for_each_operation(i) {
		bool may_succeed = is(i, start_shutdown) || !operations[i].needs_program;

		/* A process that ends closes its regions too. */
		if (finish(dying[i]) == -EKEYREVOKED)
			CHECK(!operations[i].needs_program);
		else if (dying[i]->result.status || !may_succeed)
			check_ended_by_peer(i, dying[i]->result.status);
		else if (is(i, start_get))
			check_success(dying, i);
	}
}

static void be_a_stopped_initiator(const struct job *job)
{
	uint64_t key = *(uint64_t *)job->extra;
	struct op *ops[COUNT];
	struct side side;

	side_open(&side, job->transport, NULL);
	start_connecting(&side, job->address, NULL);
	post_all(&side, key, ops);
	stop_self();
	for_each_operation(i)
		check_success(ops, i);
}

static pid_t start_initiator(struct side *server, const char *transport, uint64_t key)
{
	pid_t child = spawn(be_a_stopped_initiator, .transport = transport,
			    .address = server->address, .extra = &key);
	xcomm_handle request;

	await_stop(child);
	request = await_event(server, XCOMM_KIND_REQUEST).handle;
	CHECK_EQ(0, xcomm_accept(server->worker, request, NULL, &server->ep));
	return child;
}

TEST_F(apart, stopped_initiator_makes_progress_and_a_killed_one_holds_nothing)
{
	struct side *server = &self->server;
	struct xcomm_region region = prepare_target(server);
	const struct xcomm_am *small, *large;
	struct op *sends[COUNT];
	pid_t child;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	child = start_initiator(server, variant->transport, region.key);
	feed_stream_receives(server, sends);
	take_messages(server);
	for_each_operation(i)
		CHECK(!sends[i] || !finish(sends[i]));
	/* Its kernel also gives back a key that it holds. */
	WAIT_UNTIL(__atomic_load_n((uint64_t *)(region.addr + 6 * SLOT), __ATOMIC_ACQUIRE) !=
		   OLD_WORD);
	ASSERT_EQ(0, finish(post_region_close(server, &region)));
	check_region(&region);
	resume(child);
	ASSERT_EQ(0, await_exit(child));
	ASSERT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);

	scene = "the initiator is killed";
	region = prepare_target(server);
	child = start_initiator(server, variant->transport, region.key);
	small = await_am(server);
	large = await_am(server);
	kill_child(child);
	EXPECT_TRUE(means_peer_has_gone(await_event(server, XCOMM_KIND_ERROR).status));
	EXPECT_TRUE(received(post_msg_recv(server, .handle = small->msg, .size = SMALL),
			     small->id + 1));
	EXPECT_NE(0, finish(post_msg_recv(server, .handle = large->msg, .size = SLOT)));
	EXPECT_NE(0, finish(post_stream_recv(server, .size = 2 * SLOT, .flags = XCOMM_WAITALL)));
	EXPECT_EQ(0, finish(post_region_close(server, &region)));
}

struct stalls {
	uint64_t key;
	struct trap traps[3];
};

static void stall_a_put_a_get_and_a_stream(const struct job *job)
{
	struct stalls *stalls = job->extra;
	struct trap *traps = stalls->traps;
	struct side side;

	connect_as_told(&side, job);
	for (size_t i = 0; i < ARRAY_SIZE(stalls->traps); i++)
		traps[i] = set_trap(LARGE);
	post_put(&side, .key = stalls->key, .buf = traps[0].buf, .size = LARGE);
	post_get(&side, .key = stalls->key, .buf = traps[1].buf, .size = LARGE);
	post_stream_recv(&side, .buf = traps[2].buf, .size = LARGE);
	post_flush_all(&side);
	for (size_t i = 0; i < ARRAY_SIZE(stalls->traps); i++)
		await_fault(traps[i]);
	stop_self();
}

TEST_F(apart, initiator_whose_page_faults_never_end_can_be_killed)
{
	struct stalls *stalls = map_shared(sizeof(*stalls));
	struct side *server = &self->server;
	struct xcomm_region region = blank_region(server, LARGE);
	pid_t child;
	int pidfd;

	stalls->key = region.key;
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(stall_a_put_a_get_and_a_stream, .transport = variant->transport,
		      .address = server->address, .extra = stalls);
	await_accepted(server);
	post_stream_send(server, .size = LARGE);
	await_stop(child);

	/* Closing their last descriptors would end the faults. */
	pidfd = syscall(SYS_pidfd_open, child, 0);
	for (size_t i = 0; i < ARRAY_SIZE(stalls->traps); i++)
		ASSERT_LE(0, syscall(SYS_pidfd_getfd, pidfd, stalls->traps[i].fd, 0));
	kill_child(child);
	EXPECT_TRUE(means_peer_has_gone(await_event(server, XCOMM_KIND_ERROR).status));
	EXPECT_EQ(0, finish(post_region_close(server, &region)));
	EXPECT_TRUE(region_is_blank(&region));
}

TEST_HARNESS_MAIN
