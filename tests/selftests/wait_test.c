// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The worker's descriptor, sleeping, waking and threads. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "support/child.h"
#include "support/fixture.h"
#include "support/tracing.h"

#define THREADS 4

static bool readable(struct side *side, int timeout_ms)
{
	struct pollfd fd = { .fd = xcomm_worker_fd(side->worker), .events = POLLIN };

	CHECK(poll(&fd, 1, timeout_ms) >= 0);
	return fd.revents == POLLIN;
}

static bool becomes_readable(struct side *side)
{
	return readable(side, ms_until(deadline()));
}

static int watch(struct side *side, uint32_t flags)
{
	struct epoll_event event = { .events = EPOLLIN | flags };
	int epoll = epoll_create1(0);

	CHECK_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, xcomm_worker_fd(side->worker), &event));
	return epoll;
}

static bool fires(int epoll, int timeout_ms)
{
	return epoll_wait(epoll, &(struct epoll_event){}, 1, timeout_ms) == 1;
}

TEST_F(pair, descriptor_is_readable_exactly_while_completions_wait)
{
	struct side *server = &self->server;
	int epoll = watch(server, 0);

	for_each_size(size) {
		struct op *recv = post_recv(server, .size = size);

		/* A message that no receive wants is not a completion. */
		ASSERT_EQ(0, finish(post_send(&self->client, .tag = 1, .flags = XCOMM_ACK)));
		EXPECT_FALSE(readable(server, 0));
		EXPECT_FALSE(fires(epoll, 0));

		post_send(&self->client, .size = size);
		ASSERT_TRUE(becomes_readable(server));
		EXPECT_TRUE(readable(server, 0));
		EXPECT_TRUE(fires(epoll, 0));

		ASSERT_EQ(1, collect(server, 0));
		EXPECT_FALSE(readable(server, 0));
		EXPECT_FALSE(fires(epoll, 0));
		ASSERT_TRUE(arrived_whole(recv));
	}
}

TEST_F(guest, no_descriptor_takes_the_place_of_a_closed_standard_one)
{
	struct xcomm_context *context;
	struct xcomm_worker *worker = NULL;
	int err, taken;

	close_stdio();
	err = xcomm_context_create(NULL, &context) ?: xcomm_worker_create(context, NULL, &worker);
	taken = restore_stdio();
	ASSERT_EQ(0, taken);
	ASSERT_EQ(0, err);
	EXPECT_EQ(FD_CLOEXEC, fcntl(xcomm_worker_fd(worker), F_GETFD));
	EXPECT_EQ(0, xcomm_wake(worker));
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
}

TEST_F(apart, connection_requests_and_rejections_wake_the_descriptor)
{
	struct side *client = &self->client, *server = &self->server;
	int client_epoll = watch(client, EPOLLET), server_epoll = watch(server, EPOLLET);

	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	ASSERT_TRUE(fires(server_epoll, ms_until(deadline())));
	ASSERT_EQ(1, events_waiting(server, XCOMM_KIND_REQUEST));

	ASSERT_EQ(0, xcomm_reject(server->worker, await_event(server, XCOMM_KIND_REQUEST).handle));
	ASSERT_TRUE(fires(client_epoll, ms_until(deadline())));
	EXPECT_EQ(1, events_waiting(client, XCOMM_KIND_ERROR));
}

enum way_to_wait {
	BY_WAIT,
	BY_SPINNING,
	BY_SPIN,
	BY_POLL,
	BY_EDGE,
	WAYS_TO_WAIT
};

/* Always spins once first, so that each way starts with the interrupts off. */
static void await_one_completion(struct side *side, int epoll, enum way_to_wait way)
{
	struct xcomm_completion got;
	int64_t limit = deadline();
	int count = xcomm_poll(side->worker, &got, 1);

	while (!count) {
		if (way == BY_POLL)
			CHECK(readable(side, ms_until(limit)));
		if (way == BY_EDGE)
			CHECK(fires(epoll, ms_until(limit)));
		if (way == BY_SPINNING)
			count = xcomm_poll(side->worker, &got, 1);
		else if (way == BY_SPIN)
			count = xcomm_spin(side->worker, &got, 1, ms_until(limit) * MS);
		else
			count = xcomm_wait(side->worker, &got, 1,
					   way == BY_WAIT ? ms_until(limit) * MS : 0);
		CHECK(ms_until(limit));
	}
	CHECK_EQ(1, count);
	CHECK_EQ(XCOMM_KIND_RECV, got.kind);
	CHECK_EQ(0, got.status);
}

static void play_ping_pong(struct side *side, bool serves)
{
	int epoll = watch(side, EPOLLET);
	unsigned int seed = serves;

	for (size_t round = 0; round < scaled(400, 80); round++) {
		post_recv(side, .tag = round);
		if (serves)
			post_send(side, .tag = round, .flags = XCOMM_QUIET);
		await_one_completion(side, epoll, rand_r(&seed) % WAYS_TO_WAIT);
		if (!serves)
			post_send(side, .tag = round, .flags = XCOMM_QUIET);
	}
}

static void serve_ping_pong(const struct job *job)
{
	struct side side;

	connect_as_told(&side, job);
	CHECK(arrived_whole(post_recv(&side, .tag = ANY_TAG)));
	play_ping_pong(&side, true);
	CHECK(arrived_whole(post_recv(&side, .tag = ANY_TAG)));
}

TEST_F(apart, no_wake_up_is_lost_however_the_program_waits)
{
	struct side *server = &self->server;
	pid_t child;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(serve_ping_pong, .transport = variant->transport, .address = server->address);
	await_accepted(server);
	ASSERT_EQ(0, finish(post_send(server, .tag = ANY_TAG)));
	play_ping_pong(server, false);
	ASSERT_EQ(0, finish(post_send(server, .tag = ANY_TAG)));
	EXPECT_EQ(0, await_exit(child));
}

struct sleeper {
	struct xcomm_worker *worker;
	pthread_t thread;
	atomic_int tid;
	atomic_bool returned;
	int result;
};

static void *sleep_in_wait(void *arg)
{
	struct sleeper *sleeper = arg;

	sleeper->tid = gettid();
	sleeper->result = xcomm_wait(sleeper->worker, &(struct xcomm_completion){}, 1, -1);
	sleeper->returned = true;
	return NULL;
}

static void start_sleeper(struct sleeper *sleeper, struct side *side)
{
	*sleeper = (struct sleeper){ .worker = side->worker };
	CHECK_EQ(0, pthread_create(&sleeper->thread, NULL, sleep_in_wait, sleeper));
	WAIT_UNTIL(sleeper->tid);
	await_sleep(sleeper->tid);
}

static int result_of(struct sleeper *sleeper)
{
	WAIT_UNTIL(sleeper->returned);
	CHECK_EQ(0, pthread_join(sleeper->thread, NULL));
	return sleeper->result;
}

TEST_F(guest, wait_ends_at_its_timeout_and_no_sooner)
{
	int64_t start;

	side_open(&self->server, "local", NULL);
	EXPECT_EQ(0, collect(&self->server, 0));
	start = now_ms();
	EXPECT_EQ(0, collect(&self->server, 100));
	EXPECT_GE(now_ms() - start, 100);
}

TEST_F(guest, wake_ends_every_current_wait_or_else_the_next)
{
	struct side *side = &self->server;
	struct sleeper sleepers[THREADS];
	int64_t start;

	side_open(side, "local", WORKER_ATTR(.flags = XCOMM_WORKER_THREADS));
	ASSERT_EQ(0, xcomm_wake(side->worker));
	EXPECT_FALSE(readable(side, 0));
	EXPECT_EQ(0, xcomm_wait(side->worker, &(struct xcomm_completion){}, 1, -1));

	for (int i = 0; i < THREADS; i++)
		start_sleeper(&sleepers[i], side);
	ASSERT_EQ(0, xcomm_wake(side->worker));
	for (int i = 0; i < THREADS; i++)
		EXPECT_EQ(0, result_of(&sleepers[i]));

	/* Both wake-ups are used up. */
	start = now_ms();
	EXPECT_EQ(0, collect(side, 50));
	EXPECT_GE(now_ms() - start, 50);
}

static void ignore_signal(int number)
{
	(void)number;
}

TEST_F(pair, signal_interrupts_a_wait_without_losing_or_repeating_an_operation)
{
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	struct side *client = &self->client, *server = &self->server;

	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	for_each_size(size) {
		/* The wait that is interrupted is also the call that submits the send. */
		struct op *send = post_send(client, .size = size, .flags = XCOMM_SYNC | XCOMM_MORE);
		struct sleeper sleeper;

		start_sleeper(&sleeper, client);
		ASSERT_EQ(0, pthread_kill(sleeper.thread, SIGUSR1));
		ASSERT_EQ(-EINTR, result_of(&sleeper));

		ASSERT_TRUE(delivered(send, post_recv(server, .size = size)));
		settle(client, server);
		EXPECT_EQ(-ENOMSG, finish(post_probe(server)));
	}
}

static void *spin_without_limit(void *arg)
{
	struct sleeper *spinner = arg;

	spinner->result = xcomm_spin(spinner->worker, &(struct xcomm_completion){}, 1, -1);
	spinner->returned = true;
	return NULL;
}

static int64_t cpu_ms_of(pthread_t thread)
{
	struct timespec time;
	clockid_t clock;

	CHECK_EQ(0, pthread_getcpuclockid(thread, &clock));
	CHECK_EQ(0, clock_gettime(clock, &time));
	return time.tv_sec * 1000 + time.tv_nsec / MS;
}

/*
 * Its spin submits the send, so it has begun once the message is there. But a direct worker sends
 * at once, and first spins for a moment in the library.
 */
static void start_spinner(struct sleeper *spinner, struct side *side, struct side *peer)
{
	*spinner = (struct sleeper){ .worker = side->worker };
	CHECK_EQ(0, xcomm_tag_send(side->worker, side->ep, NULL, 0, 0, 0, 0,
				   XCOMM_MORE | XCOMM_QUIET));
	CHECK_EQ(0, pthread_create(&spinner->thread, NULL, spin_without_limit, spinner));
	CHECK_EQ(0, finish(post_recv(peer)));
	WAIT_UNTIL(!side->is_direct || cpu_ms_of(spinner->thread) > 200);
}

TEST_F(pair, spin_ends_at_its_timeout_at_a_wake_and_at_a_signal)
{
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	struct side *client = &self->client, *server = &self->server;
	int64_t start = now_ms();
	struct xcomm_completion got;
	struct sleeper spinner;

	EXPECT_EQ(0, xcomm_spin(client->worker, &got, 1, 0));
	EXPECT_EQ(0, xcomm_spin(client->worker, &got, 1, 50 * MS));
	EXPECT_GE(now_ms() - start, 50);

	start_spinner(&spinner, client, server);
	ASSERT_EQ(0, xcomm_wake(client->worker));
	EXPECT_EQ(0, result_of(&spinner));

	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	start_spinner(&spinner, client, server);
	ASSERT_EQ(0, pthread_kill(spinner.thread, SIGUSR1));
	EXPECT_EQ(-EINTR, result_of(&spinner));
}

TEST_F(pair, transfers_go_on_after_a_spin)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_size(size) {
		struct op *recv = post_recv(server, .size = size);

		ASSERT_EQ(0, xcomm_spin(server->worker, &(struct xcomm_completion){}, 1, 10 * MS));
		ASSERT_EQ(0, finish(post_send(client, .size = size, .flags = XCOMM_SYNC)));
		ASSERT_TRUE(arrived_whole(recv));
	}
}

/* Threads share both workers, and each collects whichever completions it finds. */
struct crowd {
	struct side *client, *server;
	atomic_uint next_tag;
};

static void finish_in_crowd(struct side *side, atomic_int *completions)
{
	int64_t limit = deadline();
	struct xcomm_completion got;

	while (!*completions) {
		/* The timeout is short because another thread may take this one's completion. */
		int count = xcomm_wait(side->worker, &got, 1, 2 * MS);

		CHECK(count >= 0 && ms_until(limit));
		if (!count)
			continue;
		CHECK_EQ(0, got.status);
		CHECK_EQ(0, atomic_fetch_add((atomic_int *)(uintptr_t)got.user_data, 1));
	}
}

static void *transfer_in_crowd(void *arg)
{
	struct crowd *crowd = arg;
	char *out = blank_buffer(LARGE), *in = blank_buffer(LARGE);
	const size_t rounds = scaled(48, 8);
	atomic_int *counts = calloc(2 * rounds, sizeof(*counts));

	for (size_t round = 0; round < rounds; round++) {
		atomic_int *sent = &counts[2 * round], *received = sent + 1;
		size_t size = round % 8 == 7 ? LARGE : round % 2 ? SMALL : TINY;
		uint64_t tag = crowd->next_tag++;

		fill_pattern(out, size, tag);
		CHECK_EQ(0, xcomm_tag_send(crowd->client->worker, crowd->client->ep, out, size, tag,
					   0, (uintptr_t)sent, 0));
		CHECK_EQ(0, xcomm_tag_recv(crowd->server->worker, XCOMM_ANY_SOURCE, in, size, tag,
					   XCOMM_EXACT_TAG, (uintptr_t)received, 0));
		finish_in_crowd(crowd->server, received);
		finish_in_crowd(crowd->client, sent);
		CHECK(has_pattern(in, size, tag));
	}
	return NULL;
}

TEST_F(apart, many_threads_may_share_a_worker)
{
	struct crowd crowd = { .client = &self->client, .server = &self->server };
	pthread_t threads[THREADS];

	reopen(crowd.client, WORKER_ATTR(.flags = XCOMM_WORKER_THREADS));
	reopen(crowd.server, WORKER_ATTR(.flags = XCOMM_WORKER_THREADS));
	join(crowd.client, crowd.server, NULL);
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, transfer_in_crowd, &crowd));
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
	EXPECT_EQ(0, collect(crowd.client, 0));
	EXPECT_EQ(0, collect(crowd.server, 0));
}

static long own_switches(void)
{
	struct rusage used;

	CHECK_EQ(0, getrusage(RUSAGE_THREAD, &used));
	return used.ru_nvcsw;
}

/* Whether this thread sleeps in one piece, and the module runs no work meanwhile. */
static bool sleeps_undisturbed(struct side *side)
{
	long switches;

	start_counting_work();
	switches = own_switches();
	CHECK_EQ(0, xcomm_wait(side->worker, &(struct xcomm_completion){}, 1, 300 * MS));
	switches = own_switches() - switches;
	return module_work_counted() == 0 && switches == 1;
}

TEST_F(pair, idle_worker_uses_no_cpu)
{
	struct op *recv = post_recv(&self->server, .size = LARGE);

	/* Work is counted when there is some: nobody waits on the server here. */
	start_counting_work();
	ASSERT_EQ(0, finish(post_send(&self->client, .size = LARGE)));
	ASSERT_GT(module_work_counted(), 0);
	ASSERT_TRUE(arrived_whole(recv));

	post_recv(&self->server, .size = LARGE);
	ASSERT_EQ(0, xcomm_poll(self->server.worker, &(struct xcomm_completion){}, 1));
	WAIT_UNTIL(sleeps_undisturbed(&self->client));
}

static void receive_with(struct side *side, uint64_t tag, uint64_t user_data)
{
	CHECK_EQ(0, xcomm_tag_recv(side->worker, XCOMM_ANY_SOURCE, NULL, 0, tag, XCOMM_EXACT_TAG,
				   user_data, 0));
}

TEST_F(pair, wait_for_one_operation_keeps_the_others_in_order)
{
	static const uint64_t user_data[] = { 7, 8, 7, 9, 7, 8 };
	struct xcomm_worker *worker = self->server.worker;
	struct xcomm_completion got[4];

	for (size_t tag = 0; tag < ARRAY_SIZE(user_data); tag++)
		receive_with(&self->server, tag, user_data[tag]);
	receive_with(&self->server, ARRAY_SIZE(user_data), 10);
	EXPECT_EQ(0, xcomm_wait_for(worker, 10, got, MS));
	for (size_t tag = 0; tag <= ARRAY_SIZE(user_data); tag++)
		ASSERT_EQ(0, finish(post_send(&self->client, .tag = tag)));

	ASSERT_EQ(1, xcomm_wait_for(worker, 10, got, -1));
	EXPECT_STREQ("recv", xcomm_kind_name(got->kind));
	for (uint64_t tag = 0; tag <= 2; tag += 2) {
		ASSERT_EQ(1, xcomm_wait_for(worker, 7, got, 0));
		EXPECT_EQ(tag, got->tag);
	}
	ASSERT_EQ(1, xcomm_poll(worker, got, 1));
	ASSERT_EQ(3, xcomm_wait(worker, got + 1, 3, 0));
	EXPECT_TRUE(got[0].tag == 1 && got[1].tag == 3 && got[2].tag == 4 && got[3].tag == 5);
	EXPECT_EQ(0, xcomm_wait_for(worker, 7, got, 0));
	EXPECT_EQ(-EINVAL, xcomm_wait_for(worker, 0, got, 0));
}

TEST_F(pair, wait_for_one_operation_ends_at_a_wake_and_not_at_a_quiet_completion)
{
	struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.flags = XCOMM_REGION_ALLOCATE | XCOMM_REGION_ON_DEMAND,
		.length = SMALL,
	};
	struct side *server = &self->server;
	struct xcomm_completion got;
	struct xcomm_region region;

	/* The library takes this one's completion itself, to unmap the memory. */
	ASSERT_EQ(0, xcomm_region_create(server->context, &attr, &region));
	ASSERT_EQ(0, xcomm_region_close(server->worker, &region, 0, XCOMM_QUIET));
	ASSERT_EQ(0, xcomm_tag_probe(server->worker, 0, 0, 0, 7, 0));
	EXPECT_EQ(1, xcomm_wait_for(server->worker, 7, &got, -1));

	ASSERT_EQ(0, xcomm_wake(server->worker));
	EXPECT_EQ(0, xcomm_wait_for(server->worker, 7, &got, -1));
}

TEST_HARNESS_MAIN
