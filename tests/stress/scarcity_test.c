// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * For a guest with little memory, and the default quotas: a greedy user and a
 * flooding peer each take all that they can, beside another user's ping-pong.
 */
#include <poll.h>
#include <sys/resource.h>

#include "support/cgroup.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/settings.h"
#include "support/wire.h"

#define PORT 7012
#define MOST_MEMORY (320 * MIB)
#define MAX_CONNECTIONS 1024

enum {
	PLAYER = ORDINARY_USER,
	GREEDY,
	FLOODED
};

/* Each round needs new memory: a connection, and room for a message that is not expected. */
static void play(const struct job *job)
{
	char *ball = pattern_buffer(MEDIUM, 1);
	struct side client, server;

	become_user(PLAYER);
	for (;; __atomic_add_fetch((int *)job->extra, 1, __ATOMIC_RELAXED)) {
		side_open(&client, "tcp", NULL);
		side_open(&server, "tcp", NULL);
		join(&client, &server, NULL);
		CHECK_EQ(0, finish(post_send(&client, .size = MEDIUM, .buf = ball, .seed = 1,
					     .flags = XCOMM_ACK)));
		CHECK(arrived_whole(post_recv(&server, .size = MEDIUM, .buf = ball)));
		CHECK(transfer_works(&server, &client, TINY));
		side_close(&client);
		side_close(&server);
		usleep(20000);
	}
}

static int post_until_refused(struct side *side, size_t nr_segments)
{
	static struct iovec segments[XCOMM_MAX_IOV];
	struct xcomm_completion refusal = {};
	int err;

	do
		err = xcomm_tag_recvv(side->worker, XCOMM_ANY_SOURCE, segments, nr_segments, 0,
				      XCOMM_EXACT_TAG, 0, 0);
	while (!err && !xcomm_poll(side->worker, &refusal, 1));
	return err ?: refusal.status;
}

static int take_long_requests(struct side *side)
{
	return post_until_refused(side, XCOMM_MAX_IOV);
}

static int take_rings(struct side *side)
{
	struct xcomm_worker *worker;

	return xcomm_worker_create(side->context, WORKER_ATTR(.cq_entries = 65536), &worker);
}

static int take_arena(struct side *side)
{
	struct xcomm_worker *worker;

	return xcomm_worker_create(side->context, WORKER_ATTR(.am_arena_size = MIB), &worker) ?:
		       xcomm_am_set_handler(worker, 1, 1);
}

static int take_endpoint(struct side *side)
{
	if (!side->listener)
		start_listening(side, XCOMM_LISTEN_ACCEPT, NULL);
	return xcomm_connect(side->worker, &side->address.any, sizeof(side->address), NULL,
			     &side->ep);
}

static const struct greed {
	const char *name;
	int (*take)(struct side *side);
} greeds[] = {
	{ "requests", take_long_requests },
	{ "rings", take_rings },
	{ "arenas", take_arena },
	{ "endpoints", take_endpoint },
};

static void be_greedy(const struct job *job)
{
	const struct greed *greed = job->extra;
	struct side side;
	int err;

	enter_own_cgroup();
	become_user(GREEDY);
	side_open(&side, "local", NULL);
	while (!(err = greed->take(&side)))
		;
	CHECK_EQ(-EDQUOT, err);
	stop_self();
}

static void be_flooded(const struct job *job)
{
	struct side side;

	enter_own_cgroup();
	become_user(FLOODED);
	side_open(&side, "tcp", NULL);
	CHECK_EQ(0, try_listen(&side, job->address, XCOMM_LISTEN_ACCEPT,
			       EP_ATTR(.keepalive_ms = XCOMM_FOREVER)));
	stop_self();
}

static size_t connect_until_refused(struct wire *wires, union address address)
{
	size_t count = 0, bytes = 0;

	for (; wire_join(&wires[count], address); count++) {
		CHECK(count < MAX_CONNECTIONS - 1);
		bytes += wire_flood(&wires[count]);
	}
	printf("# the flood: %zu connections, %zu KiB\n", count, bytes / KIB);
	return count;
}

/* The quota counts estimates, and the cgroup what the allocator really gave. */
static void check_at_quota(const char *name, pid_t process, uid_t user)
{
	uint64_t quota = setting("user_memory"), real = cgroup_stat(process, "kernel");

	printf("# %s: %zu KiB of kernel memory, with a quota of %zu\n", name, real / KIB,
	       quota / KIB);
	CHECK(quota_used(user, "user_memory") > quota * 8 / 10);
	CHECK(real < quota * 3 / 2);
}

static void await_rounds(const int *rounds)
{
	int target = __atomic_load_n(rounds, __ATOMIC_RELAXED) + 3;

	WAIT_UNTIL(__atomic_load_n(rounds, __ATOMIC_RELAXED) >= target);
}

TEST_F(guest, flood_and_greed_stop_at_their_quotas_while_another_user_carries_on)
{
	struct wire *wires = calloc(MAX_CONNECTIONS, sizeof(*wires));
	int *rounds = map_shared(sizeof(*rounds));
	pid_t player = spawn(play, .extra = rounds);
	pid_t flooded = spawn(be_flooded, .address = test_address(PORT));
	size_t count;

	ASSERT_GT(MOST_MEMORY / KIB, number_in_file("/proc/meminfo", "MemTotal:"));
	await_stop(flooded);
	count = connect_until_refused(wires, test_address(PORT));
	check_at_quota("the flooded user", flooded, FLOODED);
	await_rounds(rounds);

	for (size_t i = 0; i < ARRAY_SIZE(greeds); i++) {
		pid_t greedy = spawn(be_greedy, .extra = (void *)&greeds[i]);

		name_case("greed for %s", greeds[i].name);
		await_stop(greedy);
		check_at_quota(greeds[i].name, greedy, GREEDY);
		await_rounds(rounds);
		kill_child(greedy);
		WAIT_UNTIL(!has_workers(GREEDY));
	}

	EXPECT_EQ(0, number_in_file("/proc/vmstat", "oom_kill"));
	while (count--)
		wire_close(&wires[count]);
	kill_child(flooded);
	kill_child(player);
}

#define BACKLOG 1024

TEST_F(guest, silent_tcp_clients_make_way_oldest_first_and_all_go_in_time)
{
	struct pollfd clients[BACKLOG + 1];
	struct side *server = &self->server;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * BACKLOG, 2 * BACKLOG }));
	side_open(server, "tcp", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for (int i = 0; i <= BACKLOG; i++) {
		clients[i] = (struct pollfd){ socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0 };
		ASSERT_EQ(0, connect(clients[i].fd, &server->address.any, sizeof(server->address)));
	}
	WAIT_UNTIL(poll(clients, 1, 0) == 1);
	EXPECT_EQ(0, poll(clients + BACKLOG, 1, 0));
	WAIT_UNTIL(poll(clients, BACKLOG + 1, 0) == BACKLOG + 1);
}

TEST_HARNESS_MAIN
