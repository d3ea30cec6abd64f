// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages between workers with XCOMM_WORKER_DIRECT. The option "direct" runs other tests so. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#include "support/am.h"
#include "support/direct.h"
#include "support/fixture.h"
#include "support/ioctls.h"

#define ID 3
#define OTHER_TAG 0x100

static bool exchange_works(struct side *a, struct side *b, size_t size)
{
	struct op *there = post_recv(b, .size = size), *back;
	struct op *send = post_send(a, .size = size);

	if (!delivered(send, there))
		return false;
	back = post_recv(a, .handle = a->ep, .size = size);
	return delivered(post_send(b, .size = size), back);
}

static void await_direct(struct side *a, struct side *b)
{
	AWAIT_NO_SYSTEM_CALL(exchange_works(a, b, TINY));
}

/* Not await_am(), whose list of events would grow ever slower to search. */
static bool am_works(struct side *from, struct side *to, size_t header_size, size_t size)
{
	struct op *send = post_am(from, .tag = ID, .header_size = header_size, .size = size);
	struct xcomm_completion event;
	const struct xcomm_am *am;

	CHECK_EQ(0, finish(send));
	CHECK_EQ(1, xcomm_spin(to->worker, &event, 1, 10000 * MS));
	CHECK(event.kind == XCOMM_KIND_AM && event.user_data == HANDLER(ID));
	CHECK(event.handle == to->ep && event.source == peer_of(from) && event.length == size);
	am = xcomm_am_of(to->worker, &event);
	return am_is(am, send) && !xcomm_msg_discard(to->worker, am->msg, 0, XCOMM_QUIET);
}

TEST_F(guest, small_messages_take_no_system_call)
{
	static const size_t sizes[] = { 0, 1, 8, 13, 32, 33, XCOMM_FIFO_MAX_TAGGED };
	struct side *client = &self->client, *server = &self->server;

	join_directly(client, server);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		AWAIT_NO_SYSTEM_CALL(exchange_works(client, server, sizes[i]));
	set_handler(server, ID);
	AWAIT_NO_SYSTEM_CALL(am_works(client, server, 0, TINY));
	AWAIT_NO_SYSTEM_CALL(am_works(client, server, 13, XCOMM_FIFO_MAX_AM - 13));
	EXPECT_TRUE(am_works(client, server, 13, XCOMM_FIFO_MAX_AM - 12));
}

TEST_F(guest, waiting_probe_leaves_expected_messages_to_the_library_and_gets_the_other)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *probe, *send;

	join_directly(client, server);
	probe = post_probe(server, .ignore = ANY_TAG, .flags = XCOMM_WAIT);
	await_direct(client, server);
	send = post_send(client, .tag = OTHER_TAG, .size = TINY);
	ASSERT_EQ(0, finish(probe));
	EXPECT_EQ(OTHER_TAG, probe->result.tag);
	EXPECT_TRUE(delivered(send, post_recv(server, .tag = OTHER_TAG, .size = TINY)));
}

TEST_F(guest, message_of_16_kib_is_copied_once)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *send;

	join_directly(client, server);
	EXPECT_EQ(0, finish(post_send(client, .size = 16 * KIB - 1)));
	send = post_send(client, .tag = OTHER_TAG, .size = 16 * KIB);
	ASSERT_TRUE(arrived_whole(post_recv(server, .size = 16 * KIB)));
	EXPECT_TRUE(is_pending(send));
	EXPECT_TRUE(delivered(send, post_recv(server, .tag = OTHER_TAG, .size = 16 * KIB)));
}

/* The kernel's worker outlives the program's, whose completions then need nobody woken. */
TEST_F(guest, worker_may_be_destroyed_with_completions_unread)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_direct *area;

	join_directly(client, server);
	await_direct(client, server);
	ASSERT_EQ(0, xcomm_tag_send(client->worker, client->ep, NULL, 0, OTHER_TAG, 0, 0, 0));
	area = direct_area(client);
	area->has_completions = true; /* even if the kernel has just taken over */
	ASSERT_EQ(0, munmap(area, sizeof(*area)));
	side_close(client);
	EXPECT_EQ(0, finish(post_recv(server, .tag = OTHER_TAG)));
	EXPECT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
}

TEST_F(guest, receives_that_stay_posted_cost_others_no_system_call)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *in_kernel, *in_library;

	side_open(client, "local", DIRECT);
	side_open(server, "local", DIRECT);
	in_kernel = post_recv(server, .tag = OTHER_TAG, .size = TINY);
	join(client, server, NULL);
	in_library = post_recv(server, .tag = OTHER_TAG, .size = TINY);
	for (int i = 0; i < 2 * XCOMM_DIRECT_RECEIVES; i++)
		ASSERT_TRUE(exchange_works(client, server, TINY));
	await_direct(client, server);
	EXPECT_TRUE(delivered(post_send(client, .tag = OTHER_TAG, .size = TINY), in_kernel));
	EXPECT_TRUE(delivered(post_send(client, .tag = OTHER_TAG, .size = TINY), in_library));
}

TEST_F(guest, completions_say_what_the_kernels_would)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *send, *recv;

	join_directly(client, server);
	ASSERT_EQ(0, xcomm_ep_set_value(client->worker, client->ep, 11));
	ASSERT_EQ(0, xcomm_ep_set_value(server->worker, server->ep, 12));
	await_direct(client, server);
	recv = post_recv(server, .handle = peer_of(client), .tag = 0x70, .ignore = 0xf, .size = 20,
			 .flags = XCOMM_SPACE(9) | XCOMM_QUIET);
	send = post_send(client, .tag = 0x75, .size = 30, .flags = XCOMM_SPACE(9) | XCOMM_HAS_IMM);
	ASSERT_EQ(0, finish(send));
	ASSERT_EQ(-EMSGSIZE, finish(recv));
	EXPECT_TRUE(has_pattern(recv->args.buf, 20, send->args.seed));
	EXPECT_TRUE(guards_are_blank(recv->args.buf, 20));
	EXPECT_EQ(0, memcmp(&send->result,
			    &(struct xcomm_completion){ op_id(send), 30, 0x75, send->args.seed,
							peer_of(server), client->ep, 11, 0,
							XCOMM_KIND_SEND, 0 },
			    sizeof(send->result)));
	EXPECT_EQ(0, memcmp(&recv->result,
			    &(struct xcomm_completion){ op_id(recv), 30, 0x75, send->args.seed,
							peer_of(client), server->ep, 12, -EMSGSIZE,
							XCOMM_KIND_RECV, XCOMM_COMPLETION_HAS_IMM },
			    sizeof(recv->result)));
}

TEST_F(guest, counters_catch_up_when_polling_stops)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t sent = counter("local", XCOMM_A_COUNTERS_BYTES_SENT);
	uint64_t received = counter("local", XCOMM_A_COUNTERS_BYTES_RECEIVED);
	uint64_t bytes = 0;

	join_directly(client, server);
	AWAIT_NO_SYSTEM_CALL((bytes += 2 * 100, exchange_works(client, server, 100)));
	WAIT_UNTIL(counter("local", XCOMM_A_COUNTERS_BYTES_SENT) == sent + bytes);
	WAIT_UNTIL(counter("local", XCOMM_A_COUNTERS_BYTES_RECEIVED) == received + bytes);
}

TEST_F(guest, active_message_that_the_library_holds_can_be_kept_fetched_or_dropped)
{
	struct side *client = &self->client, *server = &self->server;
	const struct xcomm_am *ams[3 * XCOMM_DIRECT_AMS];
	struct op *sends[ARRAY_SIZE(ams)];
	int in_library = 0;

	join_directly(client, server);
	set_handler(server, ID);
	await_direct(client, server);
	for (size_t i = 0; i < ARRAY_SIZE(ams); i++) {
		sends[i] = post_am(client, .tag = ID, .header_size = i % 20, .size = i);
		ASSERT_EQ(0, finish(sends[i]));
		ams[i] = await_am(server);
		in_library += ams[i]->msg >= XCOMM_DIRECT_AM_HANDLE;
	}
	EXPECT_EQ(XCOMM_DIRECT_AMS, in_library);
	for (size_t i = 0; i < ARRAY_SIZE(ams); i++) {
		xcomm_handle msg = ams[i]->msg;

		ASSERT_TRUE(am_is(ams[i], sends[i]));
		if (i % 2)
			CHECK(am_fetched(sends[i], server, ams[i]));
		else
			CHECK_EQ(0, finish(post_discard(server, .handle = msg)));
		ASSERT_EQ(-EBADF,
			  finish(post_discard(server, .handle = msg, .flags = XCOMM_QUIET)));
	}
}

/* With one source for each tag, the pairing does not depend on when anything happens. */
#define NR_MIXED 400

struct mix {
	unsigned int seed;
	struct op *sends[NR_MIXED], *recvs[NR_MIXED];
	size_t nr_sends, nr_recvs;
};

static void mix_send(struct mix *mix, struct side *near, struct side *far)
{
	unsigned int choice = rand_r(&mix->seed);
	size_t size = choice % 32 ? random_size(&mix->seed, 1200) : LARGE;
	bool is_far = choice / 32 % 8 == 0;

	mix->sends[mix->nr_sends++] = post_send(is_far ? far : near, .size = size,
						.tag = is_far * OTHER_TAG + choice / 256 % 4,
						.flags = choice / 1024 % 16 ? 0 : XCOMM_MORE);
}

static void mix_receive(struct mix *mix, struct side *side, const struct side *near)
{
	static char sinks[NR_MIXED][LARGE];
	unsigned int choice = rand_r(&mix->seed);
	bool is_far = choice % 8 == 0;
	struct op *op = new_op(side, HERE,
			       OP_ARGS(.handle = !is_far && choice & 8 ? peer_of(near) : 0,
				       .tag = is_far * OTHER_TAG + choice / 16 % 4,
				       .ignore = choice / 64 % 4, .buf = sinks[mix->nr_recvs],
				       .size = LARGE));
	struct iovec iov = { op->args.buf, LARGE };

	/* The kernel holds one with a list. */
	if (choice / 256 % 16)
		start_recv(op);
	else
		accepted(op, xcomm_tag_recvv(side->worker, op->args.handle, &iov, 1, op->args.tag,
					     ~op->args.ignore, op_id(op), 0));
	mix->recvs[mix->nr_recvs++] = op;
}

static void mix_check(struct mix *mix, struct side *side)
{
	for (size_t r = 0; r < NR_MIXED; r++) {
		const struct op_args *wanted = &mix->recvs[r]->args;

		for (size_t s = 0; s < NR_MIXED && mix->recvs[r]; s++) {
			if (!mix->sends[s] ||
			    (mix->sends[s]->args.tag ^ wanted->tag) & ~wanted->ignore)
				continue;
			CHECK(delivered(mix->sends[s], mix->recvs[r]));
			mix->sends[s] = NULL;
			mix->recvs[r] = NULL;
		}
	}
	for (size_t i = 0; i < NR_MIXED; i++) {
		if (!mix->recvs[i])
			continue;
		cancel(mix->recvs[i]);
		CHECK_EQ(-ECANCELED, finish(mix->recvs[i]));
	}
	for (size_t i = 0; i < NR_MIXED; i++)
		if (mix->sends[i])
			CHECK(delivered(mix->sends[i],
					post_recv(side, .tag = mix->sends[i]->args.tag,
						  .size = mix->sends[i]->args.size)));
}

TEST_F(guest, any_mix_of_sizes_wildcards_and_transports_matches_in_order)
{
	struct side *near = &self->client, *server = &self->server, far;
	xcomm_handle to_near;

	join_directly(near, server);
	to_near = server->ep;
	side_open(&far, "tcp", DIRECT);
	join(&far, server, NULL);
	server->ep = to_near;
	for (unsigned int round = 1; round <= scaled(9, 3); round++) {
		struct mix mix = { .seed = round };

		name_case("round %u", round);
		await_direct(near, server);
		/* The receives run ahead, keep pace or lag. */
		while (mix.nr_sends < NR_MIXED || mix.nr_recvs < NR_MIXED) {
			unsigned int choice = rand_r(&mix.seed);

			if (choice % 8 <= 2 + round % 3 ? mix.nr_sends < NR_MIXED :
							  mix.nr_recvs == NR_MIXED)
				mix_send(&mix, near, &far);
			else
				mix_receive(&mix, server, near);
			if (choice / 8 % 4 == 0)
				collect(choice & 32 ? near : server, 0);
		}
		ASSERT_EQ(0, xcomm_submit(near->worker));
		ASSERT_EQ(0, xcomm_submit(far.worker));
		mix_check(&mix, server);
	}
	side_close(&far);
}

TEST_F(guest, probe_cancel_and_failure_reach_what_the_library_has)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *send, *recv, *directed, *wildcard;

	join_directly(client, server);
	await_direct(client, server);
	send = post_send(client, .size = TINY);
	ASSERT_EQ(0, finish(send));
	EXPECT_EQ(TINY, await_unexpected(server, 0)->result.length);
	EXPECT_TRUE(delivered(send, post_recv(server, .size = TINY)));

	await_direct(client, server);
	recv = post_recv(server, .size = TINY);
	cancel(recv);
	EXPECT_EQ(-ECANCELED, finish(recv));

	await_direct(client, server);
	directed = post_recv(server, .handle = server->ep, .size = TINY);
	wildcard = post_recv(server, .size = TINY);
	ASSERT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECONNRESET, finish(directed));
	EXPECT_TRUE(is_pending(wildcard));
	EXPECT_EQ(-EBADF, finish(post_send(client)));
	EXPECT_EQ(-ECONNRESET, finish(post_send(server)));
	EXPECT_FALSE(collect(client, 0) + peer_mappings(NULL, 0));
}

TEST_F(guest, descriptor_wakes_a_program_that_stops_polling)
{
	struct side *client = &self->client, *server = &self->server, *sides[] = { client, server };
	struct epoll_event event = { .events = EPOLLIN };
	int fds[2];

	join_directly(client, server);
	for (int i = 0; i < 2; i++) {
		fds[i] = epoll_create1(0);
		ASSERT_EQ(0, epoll_ctl(fds[i], EPOLL_CTL_ADD, xcomm_worker_fd(sides[i]->worker),
				       &event));
	}
	for (int round = 0; round < 10; round++) {
		struct op *recv, *send;

		ASSERT_EQ(0, epoll_wait(fds[0], &event, 1, 0) + epoll_wait(fds[1], &event, 1, 0));
		await_direct(client, server);
		recv = post_recv(server, .size = TINY);
		send = post_send(client, .size = TINY);
		ASSERT_EQ(1, epoll_wait(fds[round % 2], &event, 1, ms_until(deadline())));
		ASSERT_EQ(1, epoll_wait(fds[!(round % 2)], &event, 1, ms_until(deadline())));
		ASSERT_TRUE(delivered(send, recv));
	}
}

#define NR_PEERS 63

TEST_F(guest, idle_peers_leave_the_poll_and_cost_little_memory)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle eps[NR_PEERS][2];
	struct iovec mappings[2 * NR_PEERS];
	struct xcomm_direct *area;
	int64_t limit;

	join_directly(client, server);
	area = direct_area(server);
	for (int i = 0; i < NR_PEERS; i++) {
		if (i)
			join(client, server, NULL);
		eps[i][0] = client->ep;
		eps[i][1] = server->ep;
	}
	/* Only a poll that enters the kernel maps FIFOs, and the background may spare it that. */
	WAIT_UNTIL(exchange_works(client, server, TINY) &&
		   peer_mappings(mappings, ARRAY_SIZE(mappings)) == 2 * NR_PEERS);
	EXPECT_LE(NR_PEERS * mappings[0].iov_len, 4 * MIB);
	for (limit = deadline(); open_fifos(area) <= 4; CHECK(ms_until(limit))) {
		for (int i = 0; i < NR_PEERS; i++) {
			client->ep = eps[i][0];
			server->ep = eps[i][1];
			ASSERT_TRUE(exchange_works(client, server, TINY));
		}
	}
	for (limit = deadline(); open_fifos(area) > 4; CHECK(ms_until(limit)))
		ASSERT_TRUE(exchange_works(client, server, TINY));
	await_direct(client, server);
	munmap(area, sizeof(*area));
}

/* Numbered messages between two processes, as fast as each can. */

static int next_completion(struct side *side, struct xcomm_completion *done)
{
	int64_t limit = deadline();

	for (unsigned int polls = 1; !xcomm_poll(side->worker, done, 1); polls++)
		CHECK(polls % 1024 || ms_until(limit));
	return done->status;
}

static int send_number(struct side *side, uint64_t number)
{
	uint64_t words[] = { number, ~number, number };
	struct xcomm_completion done;

	CHECK_EQ(0, xcomm_tag_send(side->worker, side->ep, words, sizeof(words), 0, 0, 0, 0));
	return next_completion(side, &done);
}

static int receive_number(struct side *side, xcomm_handle source, uint64_t number)
{
	struct xcomm_completion done;
	uint64_t words[3];

	CHECK_EQ(0, xcomm_tag_recv(side->worker, source, words, sizeof(words), 0, XCOMM_EXACT_TAG,
				   0, 0));
	do
		next_completion(side, &done);
	while (done.kind != XCOMM_KIND_RECV);
	if (!done.status)
		CHECK(words[0] == number && words[1] == ~number && words[2] == number);
	return done.status;
}

static void echo_numbers(const struct job *job)
{
	struct side side;

	connect_directly(&side, job);
	/* For the parent's messages while this is stopped. */
	for (size_t i = 0; i < job->size; i++)
		CHECK_EQ(0, xcomm_tag_recv(side.worker, 0, blank_buffer(LARGE), LARGE, OTHER_TAG,
					   XCOMM_EXACT_TAG, 0, XCOMM_QUIET));
	for (uint64_t number = 0;; number++) {
		CHECK_EQ(0, receive_number(&side, 0, number));
		if (number % 64 == 63)
			CHECK_EQ(0, xcomm_tag_send(side.worker, side.ep, NULL, 0, 1, 0, 0,
						   XCOMM_QUIET));
	}
}

TEST_F(guest, transfers_go_on_wherever_their_receiver_is_stopped)
{
	const size_t stops = scaled(100, 8);
	struct side *server = &self->server;
	uint64_t number = 0, echoed = 0;
	unsigned int seed = 1;
	pid_t child;

	side_open(server, "local", DIRECT);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(echo_numbers, .address = server->address, .size = stops);
	accept_directly(server);
	for (size_t stop = 0; stop < stops; stop++) {
		uint64_t at;

		/* The child has caught up, and so has posted its other receives. */
		do {
			ASSERT_EQ(0, send_number(server, number++));
		} while (number % 64);
		for (; echoed < number; echoed += 64)
			ASSERT_EQ(0, finish(post_recv(server, .tag = 1)));

		at = number + 256 + rand_r(&seed) % 128;
		while (number < at + 200) {
			if (number == at)
				CHECK_EQ(0, kill(child, SIGSTOP));
			ASSERT_EQ(0, send_number(server, number++));
		}
		await_stop(child);
		ASSERT_EQ(0, finish(post_send(server, .tag = OTHER_TAG, .flags = XCOMM_SYNC,
					      .size = stop % 2 ? LARGE : TINY)));
		resume(child);
	}
	kill_child(child);
}

/* Counts in @extra the sends that have succeeded. */
static void send_numbers(const struct job *job)
{
	atomic_ulong *sent = job->extra;
	struct side side;

	connect_directly(&side, job);
	while (*sent < job->size && !send_number(&side, *sent))
		++*sent;
	raise(SIGKILL);
}

TEST_F(guest, sends_that_completed_arrive_after_their_senders_death)
{
	atomic_ulong *sent = map_shared(PAGE);
	struct side *server = &self->server;

	side_open(server, "local", DIRECT);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	/* Less than a FIFO holds, and many times as much. */
	for (size_t count = 100; count <= scaled(10000, 1000); count *= 10) {
		pid_t child;

		*sent = 0;
		child = spawn(send_numbers, .address = server->address, .size = count,
			      .extra = sent);
		accept_directly(server);
		EXPECT_EQ(-EOWNERDEAD, await_event(server, XCOMM_KIND_ERROR).status);
		ASSERT_EQ(SIGKILL, await_exit(child));
		ASSERT_EQ(count, *sent);
		for (uint64_t number = 0; number < count; number++)
			ASSERT_EQ(0, receive_number(server, server->ep, number));
		EXPECT_EQ(-EOWNERDEAD, receive_number(server, server->ep, 0));
	}
}

TEST_F(guest, close_under_a_flow_delivers_exactly_the_sends_that_succeeded)
{
	atomic_ulong *sent = map_shared(PAGE);
	struct side *server = &self->server;

	side_open(server, "local", DIRECT);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (uint64_t round = 0; round < scaled(10, 3); round++) {
		uint64_t number = 0;
		pid_t child;

		*sent = 0;
		child = spawn(send_numbers, .address = server->address, .size = SIZE_MAX,
			      .extra = sent);
		accept_directly(server);
		while (number < 500 + 37 * round)
			ASSERT_EQ(0, receive_number(server, 0, number++));
		ASSERT_EQ(0, finish(post_close(server)));
		ASSERT_EQ(SIGKILL, await_exit(child));
		while (number < *sent)
			ASSERT_EQ(0, receive_number(server, 0, number++));
		ASSERT_EQ(-ENOMSG, finish(post_probe(server)));
	}
}

TEST_HARNESS_MAIN
