// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Nodes (soak/node.c) use every operation on each other, while they are killed and
 * stopped, packets are dropped and the RDMA device comes and goes. This process
 * leaves to a child whatever may block, so that it can always report a stall.
 */
#include <signal.h>
#include <sys/klog.h>
#include <sys/wait.h>

#include "seed.h"
#include "soak/board.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/net.h"
#include "support/netlink.h"

#define FAULTS_AN_HOUR 10000
#define SYSLOG_ACTION_CLEAR 5
#define REPORT_MS 60000
/* Four times the module's longest timer, which leaves room for a loaded host. */
#define STALL_MS 120000

/* A kill would hide a node's stuck operation, and a stop its lost wake-up. */
#define FIRST_STOPPED 1
#define FIRST_KILLED 2

struct board *board;

enum {
	DROPPER = NODES,
	REMOVER,
	READER,
	ACTORS
};

static struct actor {
	const char *name;
	pid_t pid; /* or zero */
	bool killed;
	unsigned long steps;
	int64_t last_seen; /* to start, or to take a step */
	int64_t longest_wait;
} actors[ACTORS] = {
	{ .name = "node 0" }, { .name = "node 1" },	 { .name = "node 2" },
	{ .name = "node 3" }, { .name = "packet loss" }, { .name = "removal" },
	{ .name = "dumps" },
};

static void drop_packets(const struct job *job)
{
	run("tc qdisc add dev lo root netem loss 20%%");
	TALLY(board->faults[LOSS]);
	usleep(job->size % 1000000);
	run("tc qdisc del dev lo root");
}

static void replace_the_device(const struct job *job __attribute__((unused)))
{
	run("rdma link delete %s", rdma_device(0));
	TALLY(board->faults[REMOVAL]);
	run("rdma link add %s type %s netdev %s", rdma_device(0), required_env("XCOMM_TEST_RDMA"),
	    required_env("XCOMM_TEST_NETDEV"));
}

/* No fault, but it looks at objects while they change and go. */
static void read_the_dumps(const struct job *job __attribute__((unused)))
{
	struct asker *asker = open_asker();

	for (int command = XCOMM_CMD_GET_WORKERS; command <= XCOMM_CMD_GET_REQUESTS; command++) {
		for (start_dump(asker, command); !asker->ended;)
			read_page(asker);
		CHECK_EQ(0, asker->status);
	}
}

/* Unless it is still running. */
static void start(unsigned int index, void (*function)(const struct job *job))
{
	struct actor *actor = &actors[index];
	size_t seed = below(~0U);

	if (actor->pid)
		return;
	actor->killed = false;
	actor->last_seen = now_ms();
	actor->pid =
		spawn(function, .size = seed, .extra = index < NODES ? &board->cards[index] : NULL);
}

/* The stacks come first, since a dump needs the lock of a worker that may be stuck. */
static void show_what_is_stuck(void)
{
	klogctl(SYSLOG_ACTION_CLEAR, NULL, 0);
	write_file("/proc/sysrq-trigger", "w");
	for (struct actor *actor = actors; actor < actors + ACTORS; actor++) {
		if (!actor->pid)
			continue;
		printf("# %s is process %d:\n", actor->name, actor->pid);
		run("cat /proc/%d/stack", actor->pid);
	}
	run("dmesg");
	run("xcomm show workers");
	run("xcomm show endpoints");
	run("xcomm show requests");
}

static void watch(struct actor *actor, unsigned long steps)
{
	int64_t now = now_ms(), wait = now - actor->last_seen;
	int status;

	if (wait > actor->longest_wait)
		actor->longest_wait = wait;
	if (waitpid(actor->pid, &status, WNOHANG) == actor->pid) {
		if (status && !(actor->killed && status == SIGKILL))
			fail(HERE, "%s ended with status %#x", actor->name, status);
		actor->pid = 0;
	} else if (steps != actor->steps) {
		actor->steps = steps;
		actor->last_seen = now;
	} else if (wait > STALL_MS) {
		printf("# %s has not moved for %d seconds\n", actor->name, STALL_MS / 1000);
		show_what_is_stuck();
		fail(HERE, "%s is stuck", actor->name);
	}
}

/* Returns whether any is still running. */
static bool watch_all(void)
{
	bool any = false;

	for (unsigned int i = 0; i < ACTORS; i++) {
		if (actors[i].pid)
			watch(&actors[i], i < NODES ? PEEK(board->steps[i]) : 0);
		any |= actors[i].pid;
	}
	return any;
}

static void pause_a_little(void)
{
	usleep(below(400000));
}

static void kill_a_node(void)
{
	struct actor *node = &actors[FIRST_KILLED + below(NODES - FIRST_KILLED)];

	if (node->killed)
		return;
	CHECK_EQ(0, kill(node->pid, SIGKILL));
	node->killed = true;
	TALLY(board->faults[KILL]);
}

static void stop_a_node(void)
{
	struct actor *node = &actors[FIRST_STOPPED + below(NODES - FIRST_STOPPED)];

	if (node->killed)
		return;
	CHECK_EQ(0, kill(node->pid, SIGSTOP));
	pause_a_little();
	resume(node->pid);
	TALLY(board->faults[STOP]);
}

static void strike(void)
{
	switch (below(64)) {
	case 0:
		start(REMOVER, replace_the_device);
		break;
	case 1 ... 2:
		start(DROPPER, drop_packets);
		break;
	case 3 ... 6:
		start(READER, read_the_dumps);
		break;
	case 7 ... 14:
		kill_a_node();
		break;
	default:
		stop_a_node();
	}
	usleep(below(200000));
}

static unsigned long all_faults(void)
{
	unsigned long sum = 0;

	for (int kind = 0; kind < FAULT_KINDS; kind++)
		sum += PEEK(board->faults[kind]);
	return sum;
}

static void report_progress(int64_t began)
{
	printf("# %lld s: %lu faults, %lu payloads checked, %lu lives run to their end\n",
	       (long long)(now_ms() - began) / 1000, all_faults(), PEEK(board->checked),
	       PEEK(board->lives));
}

static void report_totals(void)
{
	static const char *const names[FAULT_KINDS] = {
		[KILL] = "kills",
		[STOP] = "stops",
		[LOSS] = "spells of packet loss",
		[REMOVAL] = "removals of the device",
		[CLOSE] = "graceful closes",
		[FORCED_CLOSE] = "forced closes",
		[REGION_CLOSE] = "closes of a region",
		[MOVE] = "requests to move",
	};

	for (int kind = 0; kind < FAULT_KINDS; kind++)
		printf("# %8lu %s\n", PEEK(board->faults[kind]), names[kind]);
	for (int error = 0; error < (int)ARRAY_SIZE(board->completed); error++)
		if (PEEK(board->completed[error]))
			printf("# %8lu operations: %s\n", PEEK(board->completed[error]),
			       xcomm_strerror(-error));
	for (struct actor *actor = actors; actor < actors + ACTORS; actor++)
		printf("# %8lld ms was the longest wait for %s\n", (long long)actor->longest_wait,
		       actor->name);
}

/* On a slow host it takes longer, and strikes no less. */
static void strike_for(int64_t began, unsigned long seconds)
{
	int64_t next_report = began + REPORT_MS;

	while (ms_until(began + 1000LL * seconds) ||
	       all_faults() < seconds * FAULTS_AN_HOUR / 3600) {
		watch_all();
		for (int node = 0; node < NODES; node++)
			start(node, live);
		strike();
		if (!ms_until(next_report)) {
			report_progress(began);
			next_report += REPORT_MS;
		}
	}
}

/* The connections of a killed node may outlive it by more than an ordinary deadline. */
static void await_the_end(void)
{
	int64_t limit;

	__atomic_store_n(&board->over, true, __ATOMIC_RELAXED);
	while (watch_all())
		pause_a_little();
	for (limit = now_ms() + STALL_MS; usage(XCOMM_A_USAGE_CONTEXTS); pause_a_little()) {
		if (!ms_until(limit)) {
			show_what_is_stuck();
			fail(HERE, "a context has outlived its process");
		}
	}
}

TEST_F_TIMEOUT(guest, operations_complete_once_with_the_right_bytes_whatever_strikes, LONGEST_RUN)
{
	unsigned int seed = env_number("XCOMM_TEST_SEED", 1);
	int64_t began = now_ms();

	name_case("SEED=%u", seed);
	sow(seed);
	board = map_shared(sizeof(*board));
	strike_for(began, env_number("XCOMM_TEST_DURATION", 10));
	await_the_end();

	report_progress(began);
	report_totals();
	EXPECT_LT(0, board->checked);
	for (int id = XCOMM_TRANSPORT_LOCAL; id <= XCOMM_TRANSPORT_UD; id++) {
		uint64_t sent = counter(xcomm_transport_name(id), XCOMM_A_COUNTERS_BYTES_SENT);

		printf("# %8llu KiB sent over %s\n", (unsigned long long)sent / KIB,
		       xcomm_transport_name(id));
		/* iWARP has no datagrams. */
		EXPECT_EQ(id != XCOMM_TRANSPORT_UD || !rdma_is_siw(), sent > 0);
	}
}

TEST_HARNESS_MAIN
