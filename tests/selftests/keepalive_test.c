// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Telling a silent peer from one that is only idle or stopped. */
#include <sched.h>

#include "support/fixture.h"
#include "support/netlink.h"
#include "support/settings.h"

/* Long enough for a busy emulator to answer in time. */
#define KEEPALIVE_MS scaled(600, 1200)

/* Returns once that much time has passed without a completion. */
static bool stays_quiet(struct side *side, int ms)
{
	return collect(side, ms) == 0;
}

static void stop_until_resumed(const struct job *job)
{
	struct side side;

	connect_as_told(&side, job);
	stop_self();
	CHECK(arrived_whole(post_recv(&side, .size = SMALL)));
	CHECK_EQ(0, events_waiting(&side, XCOMM_KIND_ERROR));
}

TEST_F(apart, stopped_program_is_not_declared_dead)
{
	const struct xcomm_ep_attr *attr = EP_ATTR(.keepalive_ms = KEEPALIVE_MS);
	struct side *server = &self->server;
	pid_t child;

	/* The stopped side has the default, so it is only its answers that the server hears. */
	start_listening(server, XCOMM_LISTEN_ACCEPT, attr);
	child = spawn(stop_until_resumed, .transport = variant->transport,
		      .address = server->address);
	await_accepted(server);
	await_stop(child);
	ASSERT_TRUE(stays_quiet(server, 2 * KEEPALIVE_MS));

	ASSERT_EQ(0, finish(post_send(server, .size = SMALL, .flags = XCOMM_ACK)));
	resume(child);
	EXPECT_EQ(0, await_exit(child));
}

/* Two tcp sides in a network of their own, whose only link can lose every packet. */
FIXTURE(lossy)
{
	struct side client, server;
};

FIXTURE_SETUP(lossy)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	run("ip link set lo up");
	side_open(&self->client, "tcp", NULL);
	side_open(&self->server, "tcp", NULL);
}

FIXTURE_TEARDOWN(lossy)
{
	close_sides(_metadata, &self->client, &self->server);
}

static void join_and_fall_silent(struct side *client, struct side *server,
				 const struct xcomm_ep_attr *attr)
{
	CHECK_EQ(0, try_listen(server, ip_address("127.0.0.1", 0), XCOMM_LISTEN_ACCEPT, attr));
	join_listener(client, server, attr);
	run("tc qdisc add dev lo root netem loss 100%%");
}

TEST_F(lossy, keepalive_finds_a_silent_peer_and_completes_every_operation)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *ops[3];

	join_and_fall_silent(client, server, EP_ATTR(.keepalive_ms = KEEPALIVE_MS));
	ops[0] = post_send(client, .size = LARGE);
	ops[1] = post_send(client, .size = SMALL, .flags = XCOMM_ACK);
	ops[2] = post_recv(client, .handle = client->ep);

	EXPECT_EQ(-ETIMEDOUT, await_event(client, XCOMM_KIND_ERROR).status);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		EXPECT_EQ(-ETIMEDOUT, finish(ops[i]));
	/* The server had nothing outstanding. */
	EXPECT_EQ(-ETIMEDOUT, await_event(server, XCOMM_KIND_ERROR).status);
}

TEST_F(lossy, without_keepalive_an_endpoint_outlasts_the_silence)
{
	/* So that an endpoint that took the default would end within the silence. */
	ASSERT_EQ(0, set_setting("keepalive_ms", KEEPALIVE_MS));
	join_and_fall_silent(&self->client, &self->server, EP_ATTR(.keepalive_ms = XCOMM_FOREVER));
	restore_settings();
	ASSERT_TRUE(stays_quiet(&self->client, 2 * KEEPALIVE_MS));
	run("tc qdisc del dev lo root");
	EXPECT_TRUE(transfer_works(&self->client, &self->server, LARGE));
}

TEST_F(lossy, forced_close_needs_nothing_from_the_peer)
{
	const struct xcomm_ep_attr *attr = EP_ATTR(.keepalive_ms = XCOMM_FOREVER,
						   .close_timeout_ms = 200,
						   .zcopy_threshold = XCOMM_ALWAYS);
	struct op *send;

	join_and_fall_silent(&self->client, &self->server, attr);
	send = post_send(&self->client, .size = MEDIUM, .flags = XCOMM_ACK);
	EXPECT_EQ(0, finish(post_close(&self->client, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECANCELED, finish(send));
}

TEST_HARNESS_MAIN
