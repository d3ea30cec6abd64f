// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The environment tunes what a program has left at zero. */
#include <net/if.h>

#include "support/fixture.h"
#include "support/net.h"
#include "support/netlink.h"
#include "support/settings.h"

/* An eager send completes without its receive, and a rendezvous does not. */
static bool is_eager(struct side *client, struct side *server, size_t size)
{
	struct op *send = post_send(client, .size = size);
	bool has_completed;

	CHECK_EQ(0, finish(post_send(client, .tag = 1, .size = 0, .flags = XCOMM_ACK)));
	has_completed = !is_pending(send);
	CHECK(delivered(send, post_recv(server, .size = size)));
	return has_completed;
}

TEST_F(guest, threshold_applies_unless_the_program_has_its_own)
{
	struct side *client = &self->client, *server = &self->server;

	setenv("XCOMM_RNDV_THRESHOLD", " 2 KiB\r", 1);
	setenv("XCOMM_LANES", "2", 1);
	join_locally(client, server);
	EXPECT_TRUE(is_eager(client, server, 2047));
	EXPECT_FALSE(is_eager(client, server, 2048));
	join(client, server, EP_ATTR(.rndv_threshold = 4096));
	EXPECT_TRUE(is_eager(client, server, 2048));
}

TEST_F(guest, time_limit_applies)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(server, "local", NULL);
	start_listening(server, XCOMM_LISTEN_ASK, EP_ATTR(.connect_timeout_ms = XCOMM_FOREVER));
	ASSERT_EQ(0, set_setting("connect_timeout_ms", 600000));
	setenv("XCOMM_CONNECT_TIMEOUT", "100ms", 1);
	side_open(client, "local", NULL);
	start_connecting(client, server->address, NULL);
	restore_settings();
	EXPECT_EQ(-ETIMEDOUT, connect_status(client));
}

TEST_F(guest, both_ends_of_a_tcp_connection_have_the_traffic_class)
{
	setenv("XCOMM_TRAFFIC_CLASS", "104", 1);
	side_open(&self->client, "tcp", NULL);
	side_open(&self->server, "tcp", NULL);
	ASSERT_EQ(0, try_listen(&self->server, test_address6(0), XCOMM_LISTEN_ACCEPT, NULL));
	join_listener(&self->client, &self->server, NULL);
	EXPECT_EQ(0, system("test $(ss -Ht --tos | grep -c 'tos:0x68 tclass:0x68') = 2"));
}

TEST_F(guest, interface_confines_a_workers_address)
{
	struct xcomm_address chosen, named;

	setenv("XCOMM_INTERFACE", "lo ", 1);
	side_open(&self->server, "tcp", NULL);
	ASSERT_EQ(0, xcomm_worker_address(self->server.worker, 0, NULL, &chosen));
	ASSERT_EQ(0, xcomm_worker_address(self->server.worker, if_nametoindex("lo"), NULL, &named));
	EXPECT_EQ(0, memcmp(&chosen, &named, sizeof(named)));
}

static int transport_with(struct side *client, const char *devices, struct side *server)
{
	struct xcomm_info info = { .size = sizeof(info) };

	setenv("XCOMM_DEVICES", devices, 1);
	side_open(client, "rdma,tcp", NULL);
	join_listener(client, server, NULL);
	CHECK_EQ(0, xcomm_query(client->worker, client->ep, &info));
	side_close(client);
	return info.transport;
}

TEST_F(guest, only_the_named_devices_are_used)
{
	struct side *client = &self->client, *server = &self->server;
	char both[64];

	snprintf(both, sizeof(both), "spare, %s\r", rdma_device(0));
	run("ip link add xc9 type dummy");
	run("rdma link add spare type %s netdev xc9", required_env("XCOMM_TEST_RDMA"));
	side_open(server, "rdma,tcp", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	EXPECT_EQ(XCOMM_TRANSPORT_TCP, transport_with(client, "spare", server));
	EXPECT_EQ(XCOMM_TRANSPORT_RDMA, transport_with(client, both, server));
	run("rdma link del spare");
	run("ip link del xc9");
}

TEST(bad_value_fails_the_context)
{
	static const char *const settings[][2] = {
		{ "XCOMM_LANES", "0" },
		{ "XCOMM_LANES", "257" },
		{ "XCOMM_KEEPALIVE", "30" },
		{ "XCOMM_KEEPALIVE", "0s" },
		{ "XCOMM_KEEPALIVE", "9999h" },
		{ "XCOMM_ZCOPY_THRESHOLD", "-1" },
		{ "XCOMM_INTERFACE", "lo nowhere" },
		{ "XCOMM_INTERFACE", "nowhere" },
		{ "XCOMM_DEVICES", "nowhere" },
		{ "XCOMM_DEVICES", "," },
	};
	struct xcomm_context *context;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		setenv(settings[i][0], settings[i][1], 1);
		EXPECT_EQ(-EILSEQ, xcomm_context_create(NULL, &context))
		TH_LOG("for %s=%s", settings[i][0], settings[i][1]);
		unsetenv(settings[i][0]);
	}
}

TEST_HARNESS_MAIN
