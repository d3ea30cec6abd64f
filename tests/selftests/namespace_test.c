// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Users and namespaces: only the network namespace keeps workers apart. */
#include <sched.h>

#include "support/fixture.h"

static void exchange(const struct job *job)
{
	struct op *send;
	struct side side;

	connect_as_told(&side, job);
	send = post_send(&side, .size = LARGE);
	CHECK(arrived_whole(post_recv(&side, .size = LARGE)));
	CHECK_EQ(0, finish(send));
}

static void exchange_from_a_container(const struct job *job)
{
	become_user(ORDINARY_USER);
	CHECK_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC));
	/* Only a child enters the new PID namespace. */
	CHECK_EQ(0, await_exit(start_child(exchange, job)));
}

static void serve_as_another_user(const struct job *job)
{
	struct side server;

	become_user(ORDINARY_USER + 1);
	side_open(&server, job->transport, NULL);
	CHECK_EQ(0, try_listen(&server, job->address, XCOMM_LISTEN_ACCEPT, NULL));
	stop_self();
	await_accepted(&server);
	CHECK(arrived_whole(post_recv(&server, .size = LARGE)));
	CHECK_EQ(0, finish(post_send(&server, .size = LARGE)));
}

TEST_F(apart, different_users_and_their_pid_ipc_and_user_namespaces_can_talk)
{
	struct job job = { .transport = variant->transport, .address = test_address(7004) };
	pid_t server = start_child(serve_as_another_user, &job), client;

	await_stop(server);
	resume(server);
	client = start_child(exchange_from_a_container, &job);
	EXPECT_EQ(0, await_exit(client));
	EXPECT_EQ(0, await_exit(server));
}

static void try_to_leave_the_namespace(const struct job *job)
{
	struct side side;

	CHECK_EQ(0, unshare(CLONE_NEWNET));
	run("ip link set lo up");
	side_open(&side, "local,rdma,tcp", NULL);
	start_connecting(&side, job->address, NULL);
	CHECK_EQ(-EHOSTUNREACH, connect_status(&side));
	start_connecting(&side, ip_address("127.0.0.1", port_of(job->address)), NULL);
	CHECK_EQ(-EHOSTUNREACH, connect_status(&side));
	CHECK_EQ(0, xcomm_connect_worker(side.worker, job->extra, NULL, &side.ep));
	CHECK_EQ(-EHOSTUNREACH, connect_status(&side));

	/* Having the same address here does not lead there either. */
	run("ip address add %s/32 dev lo", required_env("XCOMM_TEST_ADDR"));
	start_connecting(&side, job->address, NULL);
	CHECK_EQ(-EHOSTUNREACH, connect_status(&side));

	/* The port is free here, and what listens on it is not reached from outside. */
	CHECK_EQ(0, try_listen(&side, ip_address("::", port_of(job->address)), XCOMM_LISTEN_ACCEPT,
			       NULL));
	stop_self();
}

TEST_F(apart, network_namespaces_stay_apart)
{
	struct side *server = &self->server;
	struct xcomm_address worker;
	union address address;
	pid_t child;

	ASSERT_EQ(0, try_listen(server, ip_address("::", 0), XCOMM_LISTEN_ACCEPT, NULL));
	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &worker));
	address = test_address(port_of(server->address));
	child = spawn(try_to_leave_the_namespace, .address = address, .extra = &worker);
	await_stop(child);
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_CONNECTED));

	ASSERT_EQ(0, xcomm_listener_close(server->worker, server->listener));
	start_connecting(&self->client, address, NULL);
	EXPECT_EQ(-EHOSTUNREACH, connect_status(&self->client));
	kill_child(child);
}

TEST_F(apart, context_keeps_the_network_namespace_in_which_it_was_opened)
{
	union address address = test_address(0);

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_EQ(0, try_listen(&self->server, address, XCOMM_LISTEN_ACCEPT, NULL));
	join_listener(&self->client, &self->server, NULL);
	EXPECT_TRUE(transfer_works(&self->client, &self->server, LARGE));
}

TEST_HARNESS_MAIN
