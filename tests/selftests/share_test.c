// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Work is charged to the program that it is for, and no user takes all of an adapter. */
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include "support/cgroup.h"
#include "support/dmabuf.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/netlink.h"
#include "support/rma.h"
#include "support/settings.h"

#define PORT 7031
#define KEEPALIVE_MS scaled(1000, 2500)

static void serve_a_region(const struct job *job)
{
	uint64_t *key = job->extra;
	struct side side;

	enter_own_cgroup();
	side_open(&side, job->transport, NULL);
	*key = import(&side, from_exporter(EXPORTER_ORDINARY, O_RDWR), 0).key;
	CHECK_EQ(0, try_listen(&side, test_address(PORT), XCOMM_LISTEN_ACCEPT, NULL));
	stop_self();
	pause();
}

/* Returns a server that is stopped, and will only sleep if it is resumed. */
static pid_t start_server(struct side *client, const char *transport, uint64_t *key)
{
	uint64_t *shared = map_shared(sizeof(*shared));
	pid_t server;

	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+cpu +cpuset");
	server = spawn(serve_a_region, .transport = transport, .extra = shared);
	await_stop(server);
	start_connecting(client, test_address(PORT), EP_ATTR(.keepalive_ms = KEEPALIVE_MS));
	CHECK_EQ(0, connect_status(client));
	*key = *shared;
	return server;
}

/* Atomics on a dma-buf take the target's CPU on every transport. */
static void keep_busy(struct side *client, uint64_t key)
{
	struct op *ops[64];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = post_atomic(client, .key = key, .operand = 1);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		CHECK_EQ(0, finish(ops[i]));
}

static void work_until_it_grows(struct side *client, uint64_t key, pid_t server, const char *stat,
				uint64_t by)
{
	uint64_t wanted = number_in_file(cgroup_file(server, "cpu.stat"), stat) + by;
	int64_t limit = deadline();

	while (number_in_file(cgroup_file(server, "cpu.stat"), stat) < wanted) {
		if (!ms_until(limit))
			fail(HERE, "the cgroup's %s did not grow", stat);
		keep_busy(client, key);
	}
}

TEST_F(apart, cgroup_pays_for_a_program_that_is_stopped_or_asleep)
{
	uint64_t key;
	pid_t server = start_server(&self->client, variant->transport, &key);

	work_until_it_grows(&self->client, key, server, "usage_usec", 50000);
	resume(server);
	await_sleep(server);
	work_until_it_grows(&self->client, key, server, "usage_usec", 50000);

	/* No thread of xcomm's outlasts the process there. */
	kill_child(server);
	WAIT_UNTIL(!number_in_file(cgroup_file(server, "cgroup.events"), "populated"));
}

TEST_F(apart, throttled_program_is_slowed_and_not_declared_dead)
{
	uint64_t key;
	pid_t server = start_server(&self->client, variant->transport, &key);

	resume(server);
	await_sleep(server);
	write_file(cgroup_file(server, "cpu.max"), "2000 100000");
	work_until_it_grows(&self->client, key, server, "nr_throttled", KEEPALIVE_MS / 100 + 2);
	EXPECT_EQ(0, events_waiting(&self->client, XCOMM_KIND_ERROR));
	write_file(cgroup_file(server, "cpu.max"), "max");
	kill_child(server);
}

TEST_F(apart, frozen_program_freezes_whole_and_is_not_declared_dead)
{
	uint64_t key;
	pid_t server = start_server(&self->client, variant->transport, &key);

	resume(server);
	await_sleep(server);
	WAIT_UNTIL(!system("! pgrep -P 2 -x xcomm >/dev/null"));
	write_file(cgroup_file(server, "cgroup.freeze"), "1");
	WAIT_UNTIL(number_in_file(cgroup_file(server, "cgroup.events"), "frozen"));
	EXPECT_EQ(0, collect(&self->client, 3 * KEEPALIVE_MS / 2));
	keep_busy(&self->client, key);
	EXPECT_EQ(1, number_in_file(cgroup_file(server, "cgroup.events"), "frozen"));
	kill_child(server);
}

static unsigned int count_threads_on_cpu_0_only(pid_t server)
{
	FILE *threads = fopen(cgroup_file(server, "cgroup.threads"), "r");
	unsigned int count = 0;
	cpu_set_t cpus;
	pid_t thread;

	while (fscanf(threads, "%d", &thread) == 1) {
		if (sched_getaffinity(thread, sizeof(cpus), &cpus))
			continue;
		CHECK(CPU_COUNT(&cpus) == 1 && CPU_ISSET(0, &cpus));
		count++;
	}
	fclose(threads);
	return count;
}

TEST_F(guest, background_work_stays_in_the_cpuset)
{
	uint64_t key;
	pid_t server;

	side_open(&self->client, "tcp", NULL);
	server = start_server(&self->client, "tcp", &key);
	write_file(cgroup_file(server, "cpuset.cpus"), "0");
	work_until_it_grows(&self->client, key, server, "usage_usec", 20000);
	EXPECT_GE(count_threads_on_cpu_0_only(server), 2U);
	kill_child(server);
}

static void open_for_rdma(struct side *client, struct side *server,
			  const struct xcomm_ep_attr *attr)
{
	side_open(client, "rdma", NULL);
	side_open(server, "rdma", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, attr);
	join_listener(client, server, attr);
}

TEST_F(guest, user_without_queue_pairs_is_refused_and_one_without_mrs_copies)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t refused = refusals("user_mrs");

	open_for_rdma(client, server, NULL);
	EXPECT_EQ(2, quota_used(0, "user_queue_pairs"));
	ASSERT_EQ(0, set_setting("user_mrs", 1));
	EXPECT_TRUE(transfer_works(client, server, HUGE));
	EXPECT_GT(refusals("user_mrs"), refused);

	ASSERT_EQ(0, set_setting("user_queue_pairs", 2));
	start_connecting(client, server->address, NULL);
	EXPECT_EQ(-ETOOMANYREFS, connect_status(client));
	restore_settings();
}

TEST_F(guest, rdma_max_of_the_cgroup_applies)
{
	char limit[64];

	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+rdma");
	enter_own_cgroup();
	snprintf(limit, sizeof(limit), "%s hca_object=2", rdma_device(0));
	write_file(cgroup_file(getpid(), "rdma.max"), limit);
	open_for_rdma(&self->client, &self->server, NULL);
	EXPECT_TRUE(transfer_works(&self->client, &self->server, LARGE));
	start_connecting(&self->client, self->server.address, NULL);
	EXPECT_EQ(-ETOOMANYREFS, connect_status(&self->client));
}

/* A peer can reach any window in its queue pair's protection domain, even by a replay. */
TEST_F(guest, no_two_new_connections_share_a_protection_domain)
{
	const struct xcomm_ep_attr *keyed = EP_ATTR(.auth_key = "key");
	struct side *client = &self->client, *server = &self->server;
	int before = rdma_resources("pd", "xcomm");

	open_for_rdma(client, server, NULL);
	join_listener(client, server, NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, keyed);
	join_listener(client, server, keyed);
	join_listener(client, server, keyed);
	EXPECT_EQ(before + 2 * 4, rdma_resources("pd", "xcomm"));
}

/* A probe that fails by mistake would leave all else working, through the kthread. */
TEST_F(guest, worker_has_a_thread_of_its_own_where_linux_allows_that)
{
	int has_thread = !system("uname -r | grep -qv '^6[.]1[.]'");
	int before = number_in_file("/proc/self/status", "Threads:");

	side_open(&self->client, "local", NULL);
	EXPECT_EQ(before + has_thread, number_in_file("/proc/self/status", "Threads:"));
	side_close(&self->client);
	WAIT_UNTIL((int)number_in_file("/proc/self/status", "Threads:") == before);
}

static void leave_without_exit_group(const struct job *job)
{
	struct side side;

	side_open(&side, job->transport, NULL);
	syscall(SYS_exit, 0);
}

TEST_F(guest, workers_thread_does_not_keep_a_process_whose_last_thread_has_ended)
{
	EXPECT_EQ(0, await_exit(spawn(leave_without_exit_group, .transport = "local")));
}

TEST_HARNESS_MAIN
