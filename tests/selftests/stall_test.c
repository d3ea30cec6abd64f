// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a program can put off or drag out holds up no other user, and does not outlive it. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>

#include "../tarpit/tarpit.h"
#include "support/direct.h"
#include "support/fixture.h"
#include "support/modules.h"
#include "support/raw.h"
#include "support/trap.h"

#define MAX_HELPERS 256
#define IN_ONE_CONTEXT 64
#define CONTEXTS (MAX_HELPERS / IN_ONE_CONTEXT + 1)

static void receive_into(struct side *from, struct side *to, int tarpit)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, tarpit, 0);

	CHECK(page != MAP_FAILED);
	for (int i = 0; i <= IN_ONE_CONTEXT; i++) {
		post_recv(to, .buf = page, .size = FOR_THE_KERNEL);
		post_send(from, .size = FOR_THE_KERNEL, .flags = XCOMM_MORE);
	}
	CHECK_EQ(0, xcomm_submit(from->worker));
}

static void take_a_fault_as_another_user(const struct job *job __attribute__((unused)))
{
	struct trap trap = set_trap(PAGE);
	struct side client, server;

	become_user(ORDINARY_USER);
	join_locally(&client, &server);
	post_send(&client, .buf = trap.buf, .size = FOR_THE_KERNEL);
	await_fault(trap);
}

TEST_F(guest, faults_that_no_signal_ends_take_few_threads_and_none_that_users_share)
{
	struct side *client = &self->client, stuck[CONTEXTS];
	int tarpit = open(TARPIT_PATH, O_RDWR);

	side_open(client, "local", NULL);
	for (int i = 0; i < CONTEXTS; i++) {
		int expected = MIN((i + 1) * IN_ONE_CONTEXT, MAX_HELPERS);

		side_open(&stuck[i], "local", NULL);
		join(client, &stuck[i], NULL);
		receive_into(client, &stuck[i], tarpit);
		settle(client, &stuck[i]);
		WAIT_UNTIL(call(tarpit, TARPIT_STUCK, NULL) >= expected);
		EXPECT_EQ(0, await_exit(spawn(take_a_fault_as_another_user)));
		EXPECT_EQ(expected, call(tarpit, TARPIT_STUCK, NULL));
	}

	side_close(client);
	for (int i = 0; i < CONTEXTS; i++)
		side_close(&stuck[i]);
	WAIT_UNTIL(!usage(XCOMM_A_USAGE_WORKERS) && usage(XCOMM_A_USAGE_CONTEXTS) == CONTEXTS - 1);
	EXPECT_FALSE(some_task_is_in("context_free"));
	ASSERT_EQ(0, call(tarpit, TARPIT_DRAIN, NULL));
}

struct stalled_send {
	struct side *side;
	struct trap trap;
};

static void *send_from_trap(void *arg)
{
	struct stalled_send *send = arg;

	CHECK_EQ(0, xcomm_tag_send(send->side->worker, send->side->ep, send->trap.buf, TINY, 1, 0,
				   0, XCOMM_QUIET));
	return NULL;
}

TEST_F(guest, thread_that_faults_in_the_library_holds_up_no_other)
{
	struct stalled_send send = { &self->client, set_trap(PAGE) };
	pthread_t thread;

	side_open(&self->client, "local", WORKER_ATTR(.flags = XCOMM_WORKER_THREADS));
	side_open(&self->server, "local", NULL);
	join(&self->client, &self->server, NULL);
	ASSERT_EQ(0, pthread_create(&thread, NULL, send_from_trap, &send));
	await_fault(send.trap);
	EXPECT_TRUE(transfer_works(&self->client, &self->server, SMALL));

	fill_trap(send.trap, 1);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_TRUE(received(post_recv(&self->server, .tag = 1, .size = TINY), 1));
}

static void stall_and_close(const struct job *job)
{
	struct trap *trap = job->extra;
	struct side side;

	connect_as_told(&side, job);
	*trap = set_trap(PAGE);
	post_send(&side, .buf = trap->buf, .size = SMALL);
	await_fault(*trap);
	stop_self();
	CHECK_EQ(0, close(xcomm_worker_fd(side.worker)));
}

/* The helper holds the address space, and that the rings. */
TEST_F(guest, worker_whose_rings_stay_mapped_ends_with_its_descriptor)
{
	struct trap *trap = map_shared(sizeof(*trap));
	struct side *server = &self->server;
	pid_t child;

	side_open(server, "local", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(stall_and_close, .transport = "local", .address = server->address,
		      .extra = trap);
	await_accepted(server);
	await_stop(child);
	ASSERT_LE(0, syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, child, 0), trap->fd, 0));
	resume(child);
	ASSERT_EQ(0, await_exit(child));
	EXPECT_TRUE(means_peer_has_gone(await_event(server, XCOMM_KIND_ERROR).status));
}

#define MOST_ENTRIES 32768

/* Each cancel looks at each send, and none can be cancelled. */
static void cancel_in_vain(const struct job *job)
{
	struct xcomm_ioc_open *open = IOC(open, .addr = job->address.reported);
	struct raw raw;

	raw_open(&raw, WORKER_ATTR(.sq_entries = MOST_ENTRIES));
	open->attr = (uintptr_t)EP_ATTR(.connect_timeout_ms = XCOMM_FOREVER);
	CHECK_EQ(0, call(raw.worker, XCOMM_IOC_CONNECT, open));
	for (size_t i = 0; i < job->size; i++)
		raw_push(&raw, &(struct xcomm_sqe){ .opcode = XCOMM_OP_STREAM_SEND,
						    .handle = open->out_handle });
	CHECK_EQ(0, raw_submit(&raw));
	for (int i = 0; i < MOST_ENTRIES; i++)
		raw_push(&raw, &(struct xcomm_sqe){ .opcode = XCOMM_OP_CANCEL });
	stop_self();
	raw_submit(&raw);
	fail(HERE, "the cancels were over before the signal");
}

static uint64_t cpu_ms(pid_t process)
{
	struct timespec used;
	clockid_t clock;

	CHECK_EQ(0, clock_getcpuclockid(process, &clock));
	CHECK_EQ(0, clock_gettime(clock, &used));
	return used.tv_sec * 1000 + used.tv_nsec / MS;
}

TEST_F(guest, process_can_be_killed_in_a_submission_that_would_take_minutes)
{
	uint64_t before;
	pid_t child;

	side_open(&self->server, "local", NULL);
	start_listening(&self->server, XCOMM_LISTEN_ASK,
			EP_ATTR(.connect_timeout_ms = XCOMM_FOREVER));
	child = spawn(cancel_in_vain, .address = self->server.address,
		      .size = scaled(MOST_ENTRIES, 2048));
	await_stop(child);
	before = cpu_ms(child);
	resume(child);
	WAIT_UNTIL(cpu_ms(child) > before + 200);
	kill_child(child);
}

static uint64_t lent_by_sending(struct side *from, struct side *to, const char *path)
{
	uint64_t before = counter("tcp", XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY);
	char *file =
		mmap(NULL, LARGE, PROT_READ, MAP_PRIVATE | MAP_POPULATE, open(path, O_RDONLY), 0);
	struct op *recv = post_recv(to, .size = LARGE);

	CHECK(file != MAP_FAILED);
	CHECK_EQ(0, finish(post_send(from, .buf = file, .size = LARGE)));
	CHECK_EQ(0, finish(recv));
	CHECK_EQ(0, memcmp(file, recv->args.buf, LARGE));
	return counter("tcp", XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY) - before;
}

/* A pin could wait for the server, with the engine lock held. The guest's root is on 9P. */
TEST_F(guest, file_of_a_network_filesystem_is_copied_and_not_pinned)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", NULL);
	join(client, server, NULL);
	run("cp %s /tmp/module", required_env("XCOMM_TEST_MODULE"));
	EXPECT_EQ(LARGE, lent_by_sending(client, server, "/tmp/module"));
	EXPECT_EQ(0, lent_by_sending(client, server, required_env("XCOMM_TEST_MODULE")));
	ASSERT_EQ(0, unlink("/tmp/module"));
}

int main(int argc, char **argv)
{
	load_module_until_exit("tests/tarpit", TARPIT_NAME);
	return test_harness_run(argc, argv);
}
