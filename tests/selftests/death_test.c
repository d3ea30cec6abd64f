// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers that exit or are killed. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "support/fixture.h"

#define LAST_WORDS 20

static void *idle(void *arg)
{
	pause();
	return arg;
}

/* The size is a signal to die of, or zero. An exit kills the second thread, but not the process. */
static void send_and_end(const struct job *job)
{
	struct side side;
	pthread_t thread;

	CHECK_EQ(0, pthread_create(&thread, NULL, idle, NULL));
	side_open(&side, job->transport, NULL);
	start_connecting(&side, job->address, NULL);
	for (int i = 0; i < LAST_WORDS; i++)
		CHECK_EQ(0, finish(post_send(&side, .tag = i, .size = i % 4 ? SMALL : MEDIUM)));
	raise(job->size);
}

static void hear_last_words(struct side *server, const char *transport, int signal)
{
	int status;

	name_case("signal %d", signal);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	CHECK(waitpid(spawn(send_and_end, .transport = transport, .address = server->address,
			    .size = signal),
		      &status, 0) > 0);
	CHECK_EQ(signal, status);
	await_accepted(server);
	CHECK_EQ(signal ? -EOWNERDEAD : -ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
	CHECK_EQ(0, finish(post_close(server)));

	for (unsigned int i = 0; i < LAST_WORDS; i++) {
		struct op *recv = post_recv(server, .ignore = ANY_TAG, .size = MEDIUM);

		CHECK(arrived_whole(recv));
		CHECK_EQ(i, recv->result.tag);
	}
}

TEST_F(apart, completed_sends_outlive_their_sender_and_its_end_says_whether_it_was_killed)
{
	hear_last_words(&self->server, variant->transport, 0);
	hear_last_words(&self->server, variant->transport, SIGKILL);
	hear_last_words(&self->server, variant->transport, SIGTERM);
}

static void offer_two_large_messages(const struct job *job)
{
	struct side side;

	connect_as_told(&side, job);
	post_send(&side, .tag = 1, .size = LARGE);
	post_send(&side, .tag = 2, .size = LARGE);
	stop_self();
}

TEST_F(pair, death_of_a_peer_fails_what_depends_on_it_and_nothing_else)
{
	struct side *server = &self->server;
	xcomm_handle survivor = server->ep, msg;
	struct op *wildcard, *directed, *send;
	pid_t child;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(offer_two_large_messages, .transport = variant->transport,
		      .address = server->address);
	directed = post_recv(server, .tag = 3, .handle = await_accepted(server).source);
	wildcard = post_recv(server, .tag = 3, .size = SMALL);
	send = post_send(server, .size = LARGE);
	msg = claim(server, 2);
	await_stop(child);
	kill_child(child);

	EXPECT_TRUE(means_peer_has_gone(await_event(server, XCOMM_KIND_ERROR).status));
	EXPECT_TRUE(means_peer_has_gone(finish(directed)));
	EXPECT_TRUE(means_peer_has_gone(finish(send)));
	EXPECT_NE(0, finish(post_msg_recv(server, .handle = msg, .size = LARGE)));
	EXPECT_EQ(-ENOMSG, finish(post_probe(server, .tag = 1)));

	EXPECT_TRUE(delivered(post_send(&self->client, .tag = 3, .size = SMALL), wildcard));
	EXPECT_EQ(survivor, wildcard->result.handle);
}

static void send_from_shared_memory(const struct job *job)
{
	struct side side;

	connect_as_told(&side, job);
	post_send(&side, .buf = job->extra, .size = job->size, .seed = 1);
	stop_self();
}

enum moment_of_death {
	BEFORE_THE_RECEIVE,
	DURING_IT,
	AFTER_IT,
};

/* Returns the receive's status. */
static int receive_from_the_dying(struct side *server, const char *transport, uint8_t scheme,
				  enum moment_of_death moment)
{
	const struct xcomm_ep_attr *attr = EP_ATTR(.scheme = scheme);
	char *shared = map_shared(HUGE);
	xcomm_handle msg;
	struct op *recv = NULL;
	pid_t child;

	fill_pattern(shared, HUGE, 1);
	start_listening(server, XCOMM_LISTEN_ACCEPT, attr);
	child = spawn(send_from_shared_memory, .transport = transport, .address = server->address,
		      .attr = attr, .size = HUGE, .extra = shared);
	await_stop(child);
	msg = claim(server, 0);

	if (moment != BEFORE_THE_RECEIVE)
		recv = post_msg_recv(server, .handle = msg, .size = HUGE);
	if (moment == AFTER_IT)
		finish(recv);
	kill_child(child);
	/* The end of the buffer is the part that has not gone yet. */
	fill_blank(shared + HUGE / 2, HUGE - HUGE / 2);
	if (!recv)
		recv = post_msg_recv(server, .handle = msg, .size = HUGE);
	CHECK(finish(recv) || arrived_whole(recv));
	return recv->result.status;
}

TEST_F(apart, memory_reused_after_its_senders_death_never_arrives_as_a_success)
{
	struct side *server = &self->server;

	for_each_scheme(scheme) {
		name_case("scheme %u", scheme);
		EXPECT_NE(0, receive_from_the_dying(server, variant->transport, scheme,
						    BEFORE_THE_RECEIVE));
		receive_from_the_dying(server, variant->transport, scheme, DURING_IT);
		EXPECT_EQ(0, receive_from_the_dying(server, variant->transport, scheme, AFTER_IT));
	}
}

/* Connects, exchanges messages of every kind and closes, over and over. */
static void stay_busy(const struct job *job)
{
	atomic_uint *steps = job->extra;
	struct side side, own_peer;

	side_open(&side, job->transport, NULL);
	side_open(&own_peer, job->transport, NULL);
	for (;;) {
		++*steps;
		start_connecting(&side, job->address, EP_ATTR(.scheme = *steps % 3));
		++*steps;
		CHECK_EQ(0, connect_status(&side));
		post_recv(&side, .handle = side.ep, .size = LARGE);
		post_send(&side, .size = MEDIUM);
		post_send(&side, .size = LARGE);
		++*steps;
		join(&side, &own_peer, NULL);
		++*steps;
		CHECK(transfer_works(&own_peer, &side, LARGE));
		++*steps;
		post_close(&side);
	}
}

/* Gives every new endpoint some work, and closes every one that has failed. */
static void serve_a_turn(struct side *server)
{
	while (events_waiting(server, XCOMM_KIND_CONNECTED)) {
		await_accepted(server);
		post_recv(server, .handle = server->ep, .size = LARGE);
		post_recv(server, .handle = server->ep, .size = LARGE);
		post_send(server, .size = LARGE);
	}
	while (events_waiting(server, XCOMM_KIND_ERROR))
		post_close(server, .handle = await_event(server, XCOMM_KIND_ERROR).handle);
}

static bool only_idle_sides_remain(struct side *server)
{
	serve_a_turn(server);
	return usage(XCOMM_A_USAGE_CONTEXTS) == 2 && usage(XCOMM_A_USAGE_WORKERS) == 2 &&
	       usage(XCOMM_A_USAGE_ENDPOINTS) == 0 && usage(XCOMM_A_USAGE_PINNED_BYTES) == 0;
}

TEST_F(apart, process_killed_at_any_moment_leaves_nothing_behind)
{
	atomic_uint *steps = map_shared(sizeof(*steps));
	struct side *server = &self->server;
	unsigned int seed = atoi(required_env("XCOMM_TEST_SEED")) + variant->id;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (size_t round = 0; round < scaled(12, 4); round++) {
		unsigned int step = 1 + rand_r(&seed) % 8,
			     delay = rand_r(&seed) % scaled(3000, 20000);
		int64_t limit = deadline();
		pid_t child;

		name_case("killed %u microseconds after step %u", delay, step);
		*steps = 0;
		child = spawn(stay_busy, .transport = variant->transport,
			      .address = server->address, .extra = steps);
		while (*steps < step && ms_until(limit)) {
			serve_a_turn(server);
			sched_yield();
		}
		usleep(delay);
		kill_child(child);
		ASSERT_GE(*steps, step);
		WAIT_UNTIL(only_idle_sides_remain(server));
	}
}

static void connect_fork_and_exit(const struct job *job)
{
	struct side side;
	pid_t heir;

	connect_as_told(&side, job);
	heir = fork();
	CHECK(heir >= 0);
	if (!heir)
		pause();
	*(pid_t *)job->extra = heir;
}

TEST_F(apart, context_ends_with_its_process_even_if_a_child_holds_the_descriptors)
{
	pid_t *heir = map_shared(sizeof(*heir));
	struct side *server = &self->server;

	/* The heir becomes this process's child, to be killed and reaped. */
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	ASSERT_EQ(0, await_exit(spawn(connect_fork_and_exit, .transport = variant->transport,
				      .address = server->address, .extra = heir)));
	EXPECT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
	kill_child(*heir);
}

TEST_HARNESS_MAIN
