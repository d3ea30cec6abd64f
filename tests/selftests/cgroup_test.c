// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program's cgroup pays for what the kernel does for it, also while it is stopped. */
#include "support/cgroup.h"
#include "support/fixture.h"
#include "support/wire.h"

#define PORT 7011
#define NR_SENDS 32

static void listen_and_stop(struct side *side, const struct job *job)
{
	enter_own_cgroup();
	side_open(side, job->transport, NULL);
	CHECK_EQ(0, try_listen(side, test_address(PORT), XCOMM_LISTEN_ACCEPT, job->attr));
	stop_self();
}

static void only_listen(const struct job *job)
{
	struct side side;

	listen_and_stop(&side, job);
}

TEST_F(apart, messages_that_a_work_item_keeps_are_charged_to_the_program)
{
	pid_t server = spawn(only_listen, .transport = variant->transport);
	uint64_t before;

	await_stop(server);
	before = cgroup_stat(server, "kernel");
	start_connecting(&self->client, test_address(PORT), NULL);
	for (int i = 0; i < NR_SENDS; i++)
		ASSERT_EQ(0, finish(post_send(&self->client, .size = MEDIUM, .flags = XCOMM_ACK)));
	WAIT_UNTIL(cgroup_stat(server, "kernel") >= before + NR_SENDS * MEDIUM);
	kill_child(server);
}

static void send_much(struct side *side)
{
	for (int i = 0; i < NR_SENDS; i++)
		post_send(side, .size = MEDIUM);
	stop_self();
}

static void send_to_the_client(const struct job *job)
{
	struct side side;

	listen_and_stop(&side, job);
	await_accepted(&side);
	send_much(&side);
}

TEST_F(guest, socket_that_a_work_item_accepts_is_charged_to_the_program)
{
	pid_t server = spawn(send_to_the_client, .transport = "tcp");
	struct wire wire = {};

	await_stop(server);
	ASSERT_TRUE(wire_join(&wire, test_address(PORT)));
	ASSERT_TRUE(wire_give_credit(&wire, XCOMM_CHANNEL_TAG, false));
	ASSERT_TRUE(wire_sync(&wire));
	resume(server);
	await_stop(server);

	/* The client reads nothing, so most of it waits in the server's socket. */
	WAIT_UNTIL(cgroup_stat(server, "sock") >= NR_SENDS * MEDIUM / 4);
	wire_close(&wire);
	kill_child(server);
	WAIT_UNTIL(!cgroup_stat(server, "sock"));
}

TEST_F(guest, client_that_speaks_before_its_answer_is_dropped)
{
	struct wire wire = { .speaks_early = true };

	side_open(&self->server, "tcp", NULL);
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, NULL);
	EXPECT_FALSE(wire_join(&wire, self->server.address));
	EXPECT_EQ(0, events_waiting(&self->server, XCOMM_KIND_CONNECTED));
}

TEST_HARNESS_MAIN
