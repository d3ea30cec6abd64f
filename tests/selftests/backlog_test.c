// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages that pile up: only memory stops them, and they all arrive. */
#include <fcntl.h>
#include <poll.h>

#include "support/am.h"
#include "support/fixture.h"
#include "support/netlink.h"
#include "support/rma.h"
#include "support/settings.h"
#include "support/shown.h"
#include "support/stream.h"

#define BATCHED (XCOMM_QUIET | XCOMM_MORE)
#define BLOCK (4 * KIB)
#define SMALL_QUOTA (256 * KIB)

static void send_empty(struct side *side, size_t count)
{
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(0, xcomm_tag_send(side->worker, side->ep, NULL, 0, 0, 0, 0, BATCHED));
	CHECK_EQ(0, xcomm_submit(side->worker));
}

/* The next message is the last only if exactly all the others came before it. */
static void discard(struct side *side, size_t count)
{
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(0, xcomm_tag_recv(side->worker, XCOMM_ANY_SOURCE, NULL, 0, 0,
					   XCOMM_EXACT_TAG, 0, BATCHED));
}

TEST_F(pair, last_of_very_many_messages_can_be_received_first)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t count = 70000;
	struct op *last;

	send_empty(client, count);
	ASSERT_TRUE(transfer_works(client, server, SMALL));
	last = post_send(client, .size = TINY);
	discard(server, count);
	EXPECT_TRUE(delivered(last, post_recv(server, .size = TINY)));
}

TEST_F(pair, both_sides_can_send_megabytes_before_they_receive)
{
	struct side *sides[] = { &self->client, &self->server };
	const size_t count = scaled(600, 300);

	for (size_t i = 0; i < 2 * count; i++)
		ASSERT_EQ(0, finish(post_send(sides[i % 2], .size = BLOCK, .seed = 1 + i)));
	for (size_t i = 0; i < 2 * count; i++)
		ASSERT_TRUE(received(post_recv(sides[!(i % 2)], .size = BLOCK), 1 + i));
}

TEST_F(guest, three_hundred_idle_peers_hold_up_no_other)
{
	struct side *client = &self->client, *server = &self->server;
	char *buf = blank_buffer(16 * KIB);

	side_open(client, "local", NULL);
	side_open(server, "local", WORKER_ATTR(.peer_memory = 16 * MIB));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (int peer = 0; peer < 300; peer++) {
		join_listener(client, server, NULL);
		for (int i = 0; i < 16; i++)
			post_send(client, .buf = buf, .size = 16 * KIB, .flags = XCOMM_MORE);
		ASSERT_EQ(0, xcomm_submit(client->worker));
		for (int i = 0; i < 16; i++)
			ASSERT_EQ(-EMSGSIZE, finish(post_recv(server)));
	}
	join_listener(client, server, NULL);
	send_empty(client, 10000);
	EXPECT_TRUE(transfer_works(client, server, SMALL));
}

/* With rdma's buffers. What stays is the few packets that each worker keeps at hand. */
TEST_F(pair, idle_connection_gives_back_what_a_burst_has_taken)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t idle = quota_used(0, "user_memory") + 40 * KIB;

	for (int round = 0; round < 2; round++) {
		ASSERT_TRUE(burst_works(client, server));
		ASSERT_TRUE(streamed(post_stream_send(client, .size = MEDIUM), server));
		EXPECT_LT(idle, quota_used(0, "user_memory"));
		WAIT_UNTIL(quota_used(0, "user_memory") <= idle);
	}
}

static int open_log(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	CHECK_EQ(0, lseek(log, 0, SEEK_END));
	return log;
}

static bool has_logged(int log, const char *text)
{
	char line[1024] = "";

	while (read(log, line, sizeof(line) - 1) > 0)
		if (strstr(line, text))
			return true;
	return false;
}

static void join_a_small_worker(struct side *client, struct side *server)
{
	reopen(server, WORKER_ATTR(.peer_memory = SMALL_QUOTA));
	join(client, server, NULL);
}

/* Sends until the receiver has refused payload, and returns how many that took. */
static size_t fill(struct side *client, struct side *server, struct op **sends)
{
	const size_t count = SMALL_QUOTA / BLOCK;

	for (size_t i = 0; i < count; i++)
		sends[i] = post_send(client, .size = BLOCK);
	CHECK(transfer_works(client, server, SMALL));
	CHECK(is_pending(sends[count - 1]));
	return count;
}

TEST_F(apart, full_receiver_takes_headers_and_fetches_their_payload_as_it_catches_up)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[SMALL_QUOTA / BLOCK];
	size_t count;

	join_a_small_worker(client, server);
	count = fill(client, server, sends);
	EXPECT_GE(SMALL_QUOTA / 2 + count * 256, usage(XCOMM_A_USAGE_UNEXPECTED_BYTES));

	/* Each send completes ahead of its receive, so that no receive waits for a round trip. */
	for (size_t next = 0; next < count; next++) {
		ASSERT_EQ(0, finish(sends[next]));
		ASSERT_TRUE(delivered(sends[next], post_recv(server, .size = BLOCK)));
	}
	settle(client, server);
	EXPECT_EQ(0, finish(post_send(client, .size = BLOCK)));
	EXPECT_EQ(0, count_of(listed("endpoints"), "limit=peer_memory"));
}

TEST_F(apart, deferred_message_keeps_the_meaning_of_its_flags)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[SMALL_QUOTA / BLOCK], *acked, *synchronous, *cancelled, *bad;
	size_t count;

	join_a_small_worker(client, server);
	count = fill(client, server, sends);
	cancelled = post_send(client, .tag = 1, .size = BLOCK);
	bad = post_send(client, .tag = 1, .buf = map_pages(BLOCK, PROT_NONE), .size = BLOCK);
	synchronous = post_send(client, .tag = 1, .size = BLOCK, .flags = XCOMM_SYNC);
	acked = post_send(client, .tag = 1, .size = BLOCK, .flags = XCOMM_ACK);
	settle(client, server);
	cancel(cancelled);
	EXPECT_EQ(-ECANCELED, finish(cancelled));

	for (size_t i = 0; i < count; i++)
		ASSERT_TRUE(delivered(sends[i], post_recv(server, .size = BLOCK)));
	EXPECT_EQ(-EFAULT, finish(bad));
	EXPECT_EQ(0, finish(acked));
	/* The bad one may have failed last, and a receive would match it until ABORT arrives. */
	settle(client, server);
	EXPECT_TRUE(is_pending(synchronous));
	EXPECT_TRUE(delivered(synchronous, post_recv(server, .tag = 1, .size = BLOCK)));
	EXPECT_TRUE(delivered(acked, post_recv(server, .tag = 1, .size = BLOCK)));
}

TEST_F(apart, limit_that_stops_a_sender_is_shown_and_logged)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t before = refusals("peer_memory");
	const size_t count = SMALL_QUOTA / 256;
	int log = open_log();
	struct op *last;

	join_a_small_worker(client, server);
	send_empty(client, count);
	last = post_send(client, .size = TINY);
	WAIT_UNTIL(count_of(listed("endpoints"), "peer_limit=peer_memory"));
	the_one(listed("endpoints"), "id=%llu limit=peer_memory", id_of(server->ep));
	EXPECT_NE(NULL,
		  strstr(output_of("show requests"), "(held back by the peer's peer_memory)"));
	EXPECT_LT(before, refusals("peer_memory"));
	WAIT_UNTIL(
		has_logged(log, "a peer's messages must wait, because of the quota peer_memory"));
	EXPECT_GE(SMALL_QUOTA, usage(XCOMM_A_USAGE_UNEXPECTED_BYTES));

	discard(server, count);
	EXPECT_TRUE(delivered(last, post_recv(server, .size = TINY)));
}

TEST_F(apart, active_messages_that_the_program_keeps_stay_within_the_limit)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[2 * SMALL_QUOTA / 512];

	join_a_small_worker(client, server);
	set_handler(server, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = post_am(client, .tag = 1, .size = TINY, .flags = XCOMM_MORE);
	ASSERT_EQ(0, xcomm_submit(client->worker));
	WAIT_UNTIL(count_of(listed("endpoints"), "limit=peer_memory"));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		ASSERT_TRUE(am_delivered(sends[i], server));
}

TEST_F(pair, active_messages_go_on_when_others_have_made_room)
{
	struct side *client = &self->client, *server = &self->server;
	const int count = 65;

	set_handler(server, 1);
	ASSERT_EQ(0, set_setting("user_memory", MIB));
	for (int i = 0; i < count; i++)
		ASSERT_EQ(0, finish(post_am(client, .tag = 1, .size = TINY, .flags = XCOMM_ACK)));
	the_one(listed("requests"), "waits_for=arena");
	restore_settings();
	for (int i = 0; i < count; i++)
		await_am(server);
}

static int inject(struct side *side, char *buf, uint64_t seed)
{
	fill_pattern(buf, BLOCK, seed);
	return xcomm_tag_send(side->worker, side->ep, buf, BLOCK, 0, seed, 0,
			      XCOMM_INJECT | XCOMM_QUIET);
}

static int fill_backlog(struct side *side, char *buf, size_t *sent)
{
	int err;

	while (!(err = inject(side, buf, 1 + *sent)))
		++*sent;
	return err;
}

/* Tells how many it has sent when it is first refused, and then sends as many again. */
static void inject_until_refused(const struct job *job)
{
	size_t *count = job->extra, sent = 0;
	char *buf = blank_buffer(BLOCK);
	int err, log = open_log();
	struct side side;

	become_user(ORDINARY_USER);
	connect_as_told(&side, job);
	WAIT_UNTIL(fill_backlog(&side, buf, &sent) == -EAGAIN &&
		   has_logged(log, "its sends must wait, because of the quota user_memory"));
	*count = 2 * sent;
	stop_self();
	/* The backlog goes with no completion, and before the wait begins. */
	WAIT_UNTIL(poll(&(struct pollfd){ .fd = xcomm_worker_fd(side.worker), .events = POLLIN }, 1,
			0));
	CHECK_EQ(0, collect(&side, -1));
	while (sent < *count) {
		err = inject(&side, buf, 1 + sent);
		sent += !err;
		/* Nothing completes, yet the wait must end. */
		if (err)
			CHECK(err == -EAGAIN && collect(&side, -1) == 0);
	}
}

TEST_F(apart, sender_is_refused_before_its_memory_runs_out)
{
	struct side *server = &self->server;
	size_t *count = map_shared(sizeof(*count));
	pid_t child;

	reopen(server, WORKER_ATTR(.peer_memory = SMALL_QUOTA));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	ASSERT_EQ(0, set_setting("user_memory", 4 * MIB));
	child = spawn(inject_until_refused, .transport = variant->transport,
		      .address = server->address, .extra = count);
	await_stop(child);
	EXPECT_LE(2 * MIB, quota_used(ORDINARY_USER, "user_memory"));
	EXPECT_EQ(1, count_of(listed("workers"), "pid=%d limit=user_memory", child));

	resume(child);
	for (size_t i = 0; i < *count; i++)
		ASSERT_TRUE(received(post_recv(server, .size = BLOCK), 1 + i));
	EXPECT_EQ(0, await_exit(child));
	restore_settings();
}

TEST_F(apart, quiet_sends_whose_bytes_were_copied_outlast_their_worker)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t count = 2 * SMALL_QUOTA / BLOCK;
	char *buf = blank_buffer(BLOCK);

	join_a_small_worker(client, server);
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, inject(client, buf, 1 + i));
	post_send(client, .tag = 1, .size = LARGE, .flags = XCOMM_QUIET);
	ASSERT_EQ(0, xcomm_tag_send(client->worker, client->ep, "end", 3, 2, 0, 0, XCOMM_QUIET));
	side_close(client);

	for (size_t i = 0; i < count; i++)
		ASSERT_TRUE(received(post_recv(server, .size = BLOCK), 1 + i));
	EXPECT_EQ(0, finish(post_recv(server, .tag = 2, .buf = buf, .size = 3)));
	EXPECT_EQ(0, memcmp(buf, "end", 3));
	EXPECT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
	EXPECT_EQ(-ENOMSG, finish(post_probe(server, .ignore = ANY_TAG)));
}

/* The receiver is slow on purpose, and takes twice the timeout. */
TEST_F(guest, quiet_sends_outlast_the_close_timeout_while_they_are_being_taken)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t count = 512, timeout_ms = scaled(1000, 3000);
	char *buf = blank_buffer(BLOCK);

	side_open(client, "local", NULL);
	side_open(server, "local", WORKER_ATTR(.peer_memory = SMALL_QUOTA));
	join(client, server, EP_ATTR(.close_timeout_ms = timeout_ms));
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, inject(client, buf, 1 + i));
	side_close(client);
	for (size_t i = 0; i < count; i++) {
		usleep(2 * timeout_ms * 1000 / count);
		ASSERT_TRUE(received(post_recv(server, .size = BLOCK), 1 + i));
	}
}

TEST_F(apart, quiet_sends_that_are_never_taken_are_logged)
{
	struct side *client = &self->client, *server = &self->server;
	char *buf = blank_buffer(BLOCK);
	int log = open_log();

	reopen(server, WORKER_ATTR(.peer_memory = SMALL_QUOTA));
	join(client, server, EP_ATTR(.close_timeout_ms = 100));
	for (size_t i = 0; i < SMALL_QUOTA / BLOCK; i++)
		ASSERT_EQ(0, inject(client, buf, 1));
	side_close(client);
	WAIT_UNTIL(has_logged(log, "quiet sends were not taken in time"));
}

TEST_F(pair, quiet_sends_of_a_stream_outlast_their_worker_up_to_a_cancelled_one)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t count = MIB / BLOCK + 8;
	struct op *recv;

	for (size_t i = 0; i <= count + 1; i++)
		post_stream_send(client, .size = BLOCK, .seed = 1 + i,
				 .flags = i == count ? 0 : XCOMM_INJECT | XCOMM_QUIET);
	reopen(client, NULL);
	for (size_t i = 0; i < count; i++)
		ASSERT_TRUE(received(
			post_stream_recv(server, .size = BLOCK, .flags = XCOMM_WAITALL), 1 + i));
	recv = post_stream_recv(server, .size = BLOCK);
	EXPECT_EQ(-EREMOTEIO, finish(recv));
	EXPECT_EQ(0, recv->result.length);
}

/* The server has not accepted yet, so none of these has begun when the worker ends. */
static void access_and_end(struct side *client, struct side *server, uint64_t key, size_t size)
{
	struct xcomm_completion request;

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	request = await_event(server, XCOMM_KIND_REQUEST);
	post_put(client, .key = key, .offset = 8, .size = size, .seed = 1, .flags = XCOMM_QUIET);
	post_fence(client, .flags = XCOMM_QUIET);
	post_atomic(client, .key = key, .atomic = XCOMM_ATOMIC_SWAP, .flags = XCOMM_QUIET);
	CHECK_EQ(0, xcomm_tag_send(client->worker, client->ep, NULL, 0, 0, 0, 0, XCOMM_QUIET));
	reopen(client, NULL);
	CHECK_EQ(0, xcomm_accept(server->worker, request.handle, NULL, &server->ep));
	CHECK_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
}

TEST_F(apart, quiet_accesses_outlast_their_worker_unless_an_earlier_one_was_cancelled)
{
	struct xcomm_region region = blank_region(&self->server, 8 + SMALL);

	access_and_end(&self->client, &self->server, region.key, SMALL);
	EXPECT_TRUE(region_is_blank(&region));
	access_and_end(&self->client, &self->server, region.key, TINY);
	EXPECT_EQ(0, *(uint64_t *)region.addr);
	EXPECT_TRUE(has_pattern(region.addr + 8, TINY, 1));
}

TEST_HARNESS_MAIN
