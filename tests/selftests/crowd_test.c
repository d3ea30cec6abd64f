// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A worker with more peers than queue pairs: who gets one, and what the others cost. */
#include <pthread.h>

#include "support/am.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/netlink.h"
#include "support/settings.h"

#define POOL 2

FIXTURE(crowd)
{
	struct side client, server;
};

FIXTURE_SETUP(crowd)
{
	ASSERT_EQ(0, set_setting("rc_endpoints", POOL));
	ASSERT_EQ(0, set_setting("software_rdma", 1));
}

FIXTURE_TEARDOWN(crowd)
{
	restore_settings();
	close_sides(_metadata, &self->client, &self->server);
}

static uint8_t transport_of(struct side *side, xcomm_handle ep)
{
	return query(side, ep).transport;
}

static void open_and_listen(struct side *client, struct side *server, const char *transports)
{
	side_open(client, transports, NULL);
	side_open(server, transports, NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
}

/* Not through collect(), whose own lists are searched. */
static void await_kind(struct side *side, enum xcomm_kind kind, size_t count)
{
	struct xcomm_completion got;

	while (count) {
		CHECK_EQ(1, xcomm_wait(side->worker, &got, 1, ms_until(deadline()) * MS));
		CHECK_EQ(0, got.status);
		count -= got.kind == kind;
	}
}

static bool is_promoted(struct side *client, xcomm_handle ep, struct side *server)
{
	struct op *send = post_send(client, .handle = ep, .size = WINDOWS);

	CHECK(delivered(send, post_recv(server, .size = WINDOWS)));
	return transport_of(client, ep) == XCOMM_TRANSPORT_RDMA;
}

TEST_F(crowd, by_default_the_first_peers_get_queue_pairs_and_the_rest_ud)
{
	struct xcomm_context_attr attr = { .size = sizeof(attr) };
	struct side *client = &self->client, *server = &self->server;

	/* local would come first, if the server had it. */
	CHECK_EQ(0, xcomm_context_create(&attr, &client->context));
	reopen(client, NULL);
	side_open(server, "rdma,ud,tcp", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (int peer = 0; peer < POOL + 3; peer++) {
		join_listener(client, server, NULL);
		EXPECT_EQ(peer < POOL ? XCOMM_TRANSPORT_RDMA : XCOMM_TRANSPORT_UD,
			  transport_of(client, client->ep));
		EXPECT_TRUE(transfer_works(client, server, SMALL));
	}
	EXPECT_EQ(2 * (POOL + 1), rdma_resources("qp", "xcomm|rdma_cm"));
}

TEST_F(crowd, server_without_room_sends_a_client_to_ud)
{
	struct side *client = &self->client, *server = &self->server, others[POOL];
	uint64_t fallbacks = counter("ud", XCOMM_A_COUNTERS_FALLBACKS);

	open_and_listen(client, server, "rdma,ud,tcp");
	for (int i = 0; i < POOL; i++) {
		side_open(&others[i], "rdma,ud", NULL);
		join_listener(&others[i], server, NULL);
	}
	join_listener(client, server, NULL);
	EXPECT_EQ(XCOMM_TRANSPORT_UD, transport_of(client, client->ep));
	EXPECT_EQ(fallbacks, counter("ud", XCOMM_A_COUNTERS_FALLBACKS));
	for (int i = 0; i < POOL; i++)
		side_close(&others[i]);
}

TEST_F(crowd, client_that_names_rdma_alone_gets_it_from_a_server_without_room)
{
	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma,ud", NULL);
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, NULL);
	for (int peer = 0; peer <= POOL; peer++)
		join_listener(&self->client, &self->server, NULL);
	EXPECT_EQ(XCOMM_TRANSPORT_RDMA, transport_of(&self->client, self->client.ep));
}

TEST_F(crowd, peer_that_started_on_ud_gets_a_queue_pair_once_it_is_busy)
{
	struct side *client = &self->client, *server = &self->server;

	ASSERT_EQ(0, set_setting("rc_first_endpoints", 1));
	open_and_listen(client, server, "rdma,ud");
	join_listener(client, server, NULL);
	join_listener(client, server, NULL);
	ASSERT_TRUE(transfer_works(client, server, SMALL));
	EXPECT_EQ(XCOMM_TRANSPORT_UD, transport_of(client, client->ep));
	WAIT_UNTIL(is_promoted(client, client->ep, server));
}

TEST_F(crowd, connection_outlasts_its_limit_while_others_come_up_on_ud)
{
	struct side *client = &self->client, *server = &self->server, slow;
	const uint32_t limit_ms = scaled(2000, 6000);
	xcomm_handle waiting, request;

	ASSERT_EQ(0, set_setting("rc_first_endpoints", 1));
	open_and_listen(client, server, "rdma,ud");
	side_open(&slow, "rdma,ud", NULL);
	start_listening(&slow, XCOMM_LISTEN_ASK, NULL);
	join_listener(client, server, NULL);
	join_listener(client, server, NULL);

	waiting = start_connecting(client, slow.address, EP_ATTR(.connect_timeout_ms = limit_ms));
	request = await_event(&slow, XCOMM_KIND_REQUEST).handle;
	for (int64_t end = now_ms() + limit_ms * 5 / 4; ms_until(end);) {
		join_listener(client, server, NULL);
		ASSERT_EQ(XCOMM_TRANSPORT_UD, transport_of(client, client->ep));
	}
	ASSERT_EQ(-EINPROGRESS, query(client, waiting).status);
	ASSERT_EQ(0, xcomm_accept(slow.worker, request, NULL, &slow.ep));
	client->ep = waiting;
	EXPECT_EQ(0, connect_status(client));
	side_close(&slow);
}

TEST_F(crowd, busy_peer_takes_the_queue_pair_of_an_idle_one)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle eps[POOL + 1];

	ASSERT_EQ(0, set_setting("rc_idle_ms", 200));
	open_and_listen(client, server, "rdma,ud");
	for (int peer = 0; peer <= POOL; peer++) {
		join_listener(client, server, NULL);
		eps[peer] = client->ep;
	}
	ASSERT_EQ(XCOMM_TRANSPORT_UD, transport_of(client, eps[POOL]));
	WAIT_UNTIL(is_promoted(client, eps[0], server) && is_promoted(client, eps[POOL], server));
	EXPECT_EQ(XCOMM_TRANSPORT_UD, transport_of(client, eps[1]));
	EXPECT_TRUE(delivered(post_send(client, .handle = eps[1]), post_recv(server)));
}

TEST_F(crowd, peers_that_are_all_busy_keep_their_places)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle eps[4 * POOL];
	uint64_t before = count_moves();

	open_and_listen(client, server, "rdma,ud");
	for (size_t peer = 0; peer < ARRAY_SIZE(eps); peer++) {
		join_listener(client, server, NULL);
		eps[peer] = client->ep;
	}
	for (int64_t end = now_ms() + 2 * setting("rc_idle_ms"); ms_until(end);)
		for (size_t peer = 0; peer < ARRAY_SIZE(eps); peer++)
			ASSERT_TRUE(delivered(post_send(client, .handle = eps[peer], .size = LARGE),
					      post_recv(server, .size = LARGE)));
	EXPECT_EQ(before, count_moves());
}

/* Each peer is busy in its turn, and then rests for longer than rc_idle_ms. */
TEST_F(crowd, program_that_goes_round_its_peers_stops_moving_them)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle eps[2 * POOL];
	uint64_t before, first = count_moves();
	int round = 0, quiet = 0;

	ASSERT_EQ(0, set_setting("rc_idle_ms", 1));
	open_and_listen(client, server, "rdma,ud");
	for (size_t peer = 0; peer < ARRAY_SIZE(eps); peer++) {
		join_listener(client, server, NULL);
		eps[peer] = client->ep;
	}
	while (quiet < 3 || count_moves() == first) {
		ASSERT_GT(40, round++);
		before = count_moves();
		for (size_t peer = 0; peer < ARRAY_SIZE(eps); peer++)
			for (int i = 0; i < 3; i++)
				is_promoted(client, eps[peer], server);
		quiet = count_moves() == before ? quiet + 1 : 0;
	}
}

#define MAX_RANKS (3 * POOL)
#define RANKS scaled(MAX_RANKS, 2 * POOL)

struct ranks {
	pthread_barrier_t barrier;
	struct xcomm_address addresses[MAX_RANKS];
};

/* The job's size is the rank. */
static void exchange_with_all(const struct job *job)
{
	const struct xcomm_ep_attr *attr = EP_ATTR(.flags = XCOMM_EP_SHARED);
	struct ranks *ranks = job->extra;
	xcomm_handle eps[MAX_RANKS];
	struct side side;

	side_open(&side, "rdma,ud", NULL);
	CHECK_EQ(0, xcomm_worker_address(side.worker, 0, attr, &ranks->addresses[job->size]));
	pthread_barrier_wait(&ranks->barrier);
	for (size_t i = 1; i < RANKS; i++)
		CHECK_EQ(0, xcomm_connect_worker(side.worker,
						 &ranks->addresses[(job->size + i) % RANKS], attr,
						 &eps[i]));
	for (uint64_t round = 0; round < scaled(4, 1); round++) {
		struct op *sends[MAX_RANKS], *recvs[MAX_RANKS];

		for (size_t i = 1; i < RANKS; i++) {
			recvs[i] = post_recv(&side, .tag = round, .size = 3 * LARGE);
			sends[i] =
				post_send(&side, .handle = eps[i], .tag = round, .size = 3 * LARGE);
		}
		for (size_t i = 1; i < RANKS; i++) {
			CHECK(arrived_whole(recvs[i]));
			CHECK_EQ(0, finish(sends[i]));
		}
	}
	pthread_barrier_wait(&ranks->barrier);
}

/* Nobody is idle, so an endpoint moves only into a place that is still free. */
TEST_F(crowd, all_to_all_wider_than_the_pool_does_not_keep_reconnecting)
{
	struct ranks *ranks = map_shared(sizeof(*ranks));
	uint64_t before = count_moves();
	pthread_barrierattr_t shared;
	pid_t children[MAX_RANKS];

	ASSERT_EQ(0, set_setting("rc_idle_ms", 60000));
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&ranks->barrier, &shared, RANKS);
	for (size_t rank = 0; rank < RANKS; rank++)
		children[rank] = spawn(exchange_with_all, .size = rank, .extra = ranks);
	for (size_t rank = 0; rank < RANKS; rank++)
		EXPECT_EQ(0, await_exit(children[rank]));
	EXPECT_GE(RANKS * POOL, count_moves() - before);
}

TEST_F(crowd, ud_cannot_take_a_user_far_beyond_its_memory)
{
	size_t eighth = number_in_file("/proc/meminfo", "MemTotal:") * KIB / 8;
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "ud", NULL);
	side_open(server, "ud", WORKER_ATTR(.am_arena_size = (eighth / MIB + 8) * MIB));
	join(client, server, NULL);
	set_handler(server, 1);
	ASSERT_EQ(0, set_setting("user_memory", MIB));
	ASSERT_EQ(0, xcomm_tag_send(client->worker, client->ep, NULL, 0, 0, 0, 0, XCOMM_QUIET));
	EXPECT_EQ(-EDQUOT, await_event(server, XCOMM_KIND_ERROR).status);
}

static void send_together(const struct job *job)
{
	struct side side;
	struct op *sends[8];

	connect_as_told(&side, job);
	stop_self();
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = post_send(&side, .tag = i, .size = job->size, .seed = 1 + i);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		CHECK_EQ(0, finish(sends[i]));
	CHECK_EQ(0, finish(post_close(&side)));
}

TEST_F(guest, sixty_four_senders_reach_one_receiver)
{
	const size_t count = getenv("XCOMM_TEST_BRIEF") ? scaled(32, 8) : 64;
	struct side *server = &self->server;
	pid_t senders[64];

	side_open(server, "ud", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (size_t i = 0; i < count; i++) {
		senders[i] = spawn(send_together, .transport = "ud", .address = server->address,
				   .size = MEDIUM);
		await_stop(senders[i]);
	}
	for (size_t i = 0; i < count; i++)
		resume(senders[i]);
	for (size_t i = 0; i < 8 * count; i++)
		ASSERT_TRUE(arrived_whole(post_recv(server, .tag = i / count, .size = MEDIUM)));
	for (size_t i = 0; i < count; i++)
		EXPECT_EQ(0, await_exit(senders[i]));
}

static uint64_t kernel_bytes(void)
{
	write_file("/proc/sys/vm/stat_refresh", "1");
	return KIB * (number_in_file("/proc/meminfo", "SUnreclaim:") +
		      number_in_file("/proc/meminfo", "VmallocUsed:") +
		      number_in_file("/proc/meminfo", "Percpu:"));
}

static void add_idle_peers(struct side *client, struct side *server, size_t count)
{
	for (size_t i = 0; i < count; i += 50) {
		for (int j = 0; j < 50; j++) {
			xcomm_handle ep = start_connecting(client, server->address, NULL);

			CHECK_EQ(0, xcomm_tag_recv(server->worker, XCOMM_ANY_SOURCE, NULL, 0, 0, 0,
						   0, 0));
			CHECK_EQ(0,
				 xcomm_tag_send(client->worker, ep, NULL, 0, 0, 0, 0, XCOMM_QUIET));
		}
		await_kind(client, XCOMM_KIND_CONNECTED, 50);
		await_kind(server, XCOMM_KIND_RECV, 50);
	}
}

/* All that the kernel has allocated, and so the driver's share too. */
TEST_F_TIMEOUT(guest, ten_thousand_idle_endpoints_take_4_kib_each_and_no_queue_pair, 1200)
{
	const size_t count = getenv("XCOMM_TEST_BRIEF") ? 2000 : 10000;
	struct side *client = &self->client, *server = &self->server;
	uint64_t before;

	open_and_listen(client, server, "ud");
	add_idle_peers(client, server, 200);
	before = kernel_bytes();
	add_idle_peers(client, server, count);
	printf("# %llu bytes for each endpoint\n",
	       (unsigned long long)(kernel_bytes() - before) / (2 * count));
	WAIT_UNTIL(kernel_bytes() - before <= 2 * count * 4 * KIB);
	EXPECT_EQ(2, rdma_resources("qp", "xcomm|rdma_cm"));
}

TEST_HARNESS_MAIN
