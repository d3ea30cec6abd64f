// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Two machines, joined by two links; echo_server runs on the other. The tests
 * run in the order written, and the last two take the other machine apart.
 */
#include <stdio.h>
#include <string.h>

#include "echo.h"
#include "support/fixture.h"

#define KEEPALIVE_MS 1500

static union address far(int link, enum echo_port port)
{
	return ip_address(
		required_env(link == 1 ? "XCOMM_TEST_LINK1_PEER" : "XCOMM_TEST_LINK2_PEER"), port);
}

static int try_connect(struct side *side, union address address, const struct xcomm_ep_attr *attr)
{
	start_connecting(side, address, attr);
	return connect_status(side);
}

static bool echoes(struct side *side, size_t size)
{
	struct op *send = post_send(side, .tag = TAG_ECHO, .size = size);

	return delivered(send, post_recv(side, .handle = side->ep, .tag = TAG_ECHO, .size = size));
}

static void ask(struct side *side, enum echo_tag tag, const char *text, void *answer, size_t size)
{
	CHECK_EQ(0, finish(post_send(side, .tag = tag, .buf = (char *)text, .size = strlen(text))));
	CHECK_EQ(0, finish(post_recv(side, .tag = tag, .buf = answer, .size = size)));
}

/* Over the second link, which no test disturbs for tcp. */
static void run_far(const char *command)
{
	struct side side;

	side_open(&side, "tcp", NULL);
	CHECK_EQ(0, try_connect(&side, far(2, PORT_ALL), NULL));
	ask(&side, TAG_RUN, command, NULL, 0);
	side_close(&side);
}

static uint64_t bytes_sent_on(const char *netdev)
{
	unsigned long long bytes = 0;
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/net/%s/statistics/tx_bytes", netdev);
	file = fopen(path, "r");
	CHECK(file && fscanf(file, "%llu", &bytes) == 1);
	fclose(file);
	return bytes;
}

/* The two guests start at once, and nothing else tells when the server listens. */
TEST_F(guest, server_comes_up)
{
	side_open(&self->client, "tcp", NULL);
	WAIT_UNTIL(!try_connect(&self->client, far(1, PORT_ALL), NULL));

	/* A second lane gets only a second, so it must not be the first use of its link. */
	side_open(&self->server, "rdma", NULL);
	for (int link = 1; link <= 2; link++)
		EXPECT_EQ(0, try_connect(&self->server, far(link, PORT_ALL), NULL));
}

TEST_F(guest, another_host_is_reached_by_rdma_when_all_are_enabled)
{
	struct xcomm_info info;

	side_open(&self->client, "local,rdma,tcp", NULL);
	ASSERT_EQ(0, try_connect(&self->client, far(1, PORT_ALL), NULL));
	info = query(&self->client, self->client.ep);
	EXPECT_EQ(XCOMM_TRANSPORT_RDMA, info.transport);
	EXPECT_EQ(-ENODEV, info.reasons[0]);
	EXPECT_EQ(2, info.lanes); /* the two links are equally fast */
}

TEST_F(guest, client_falls_back_to_the_one_transport_of_the_server)
{
	struct side *a = &self->client, *b = &self->server;

	side_open(a, "rdma,tcp", NULL);
	ASSERT_EQ(0, try_connect(a, far(1, PORT_TCP_ONLY), NULL));
	EXPECT_EQ(XCOMM_TRANSPORT_TCP, query(a, a->ep).transport);

	side_open(b, "tcp,rdma", NULL);
	ASSERT_EQ(0, try_connect(b, far(1, PORT_RDMA_ONLY), NULL));
	EXPECT_EQ(XCOMM_TRANSPORT_RDMA, query(b, b->ep).transport);
}

TEST_F(guest, listener_on_loopback_is_out_of_reach)
{
	side_open(&self->client, "local,rdma,tcp", NULL);
	EXPECT_EQ(-EHOSTUNREACH, try_connect(&self->client, far(1, PORT_LOOPBACK), NULL));
}

/* Both guests have the same address on xc0, and it comes first. */
TEST_F(guest, worker_address_leads_past_an_ip_address_that_both_hosts_have)
{
	struct side *side = &self->client;
	struct xcomm_address address;
	uint64_t counted = 0;

	side_open(side, "local,rdma,tcp", NULL);
	ASSERT_EQ(0, try_connect(side, far(1, PORT_ALL), NULL));
	ask(side, TAG_ADDRESS, "", &address, sizeof(address));

	xcomm_handle by_port = side->ep;

	ASSERT_EQ(0, xcomm_connect_worker(side->worker, &address, NULL, &side->ep));
	ASSERT_EQ(0, connect_status(side));
	EXPECT_EQ(XCOMM_TRANSPORT_RDMA, query(side, side->ep).transport);
	ASSERT_EQ(0, finish(post_send(side, .tag = TAG_COUNT, .size = LARGE)));

	side->ep = by_port;
	ask(side, TAG_COUNTED, "", &counted, sizeof(counted));
	EXPECT_EQ(1, counted);
}

TEST_F(guest, large_message_stripes_over_both_links)
{
	uint64_t first = bytes_sent_on("xc1"), second = bytes_sent_on("xc2");
	struct side *side = &self->client;

	side_open(side, "rdma", NULL);
	ASSERT_EQ(0,
		  try_connect(side, far(1, PORT_ALL),
			      EP_ATTR(.max_lanes = XCOMM_MAX_LANES, .attempt_timeout_ms = 5000)));
	ASSERT_EQ(2, query(side, side->ep).lanes);
	ASSERT_TRUE(echoes(side, 4 * MIB));
	EXPECT_GE(bytes_sent_on("xc1") - first, 2 * MIB);
	EXPECT_GE(bytes_sent_on("xc2") - second, 2 * MIB);
}

#define DISORDER "tc qdisc replace dev xc1 root netem delay 1ms loss 5 reorder 5 duplicate 5"
#define ORDER "tc qdisc replace dev xc1 root pfifo"

TEST_F(guest, ud_outlasts_loss_reordering_and_duplicates)
{
	struct side *side = &self->client;

	run_far(DISORDER);
	run(DISORDER);
	side_open(side, "ud", NULL);
	for_each_scheme(scheme) {
		ASSERT_EQ(0, try_connect(side, far(1, PORT_ALL), EP_ATTR(.scheme = scheme)));
		for (int i = 0; i < 50; i++)
			ASSERT_TRUE(echoes(side, SMALL));
		EXPECT_TRUE(echoes(side, MEDIUM));
		EXPECT_TRUE(echoes(side, LARGE));
		EXPECT_TRUE(echoes(side, WINDOWS));
		EXPECT_EQ(0, finish(post_close(side)));
	}
	run(ORDER);
	run_far(ORDER);
}

/* The other machine's IPv6 address is the silent peer, and its IPv4 address the other. */
TEST_F(guest, silent_peer_holds_up_no_other_on_its_queue_pair)
{
	struct side *side = &self->client;
	struct op *stuck[16];
	xcomm_handle silent;

	side_open(side, "ud", NULL);
	run_far("ip address add 2001:db8:1::3/64 dev xc1 nodad");
	ASSERT_EQ(0, try_connect(side, ip_address("2001:db8:1::3", PORT_ALL), NULL));
	ASSERT_TRUE(echoes(side, LARGE));
	silent = side->ep;
	run_far("ip address del 2001:db8:1::3/64 dev xc1");
	for (size_t i = 0; i < ARRAY_SIZE(stuck); i++)
		stuck[i] = post_send(side, .tag = TAG_COUNT, .size = MEDIUM, .flags = XCOMM_ACK);

	ASSERT_EQ(0, try_connect(side, far(1, PORT_ALL), NULL));
	EXPECT_EQ(1, rdma_resources("qp", "xcomm"));
	for_each_size(size)
		EXPECT_TRUE(echoes(side, size));
	for (size_t i = 0; i < ARRAY_SIZE(stuck); i++)
		EXPECT_TRUE(is_pending(stuck[i]));
	EXPECT_EQ(0, finish(post_close(side, .handle = silent, .flags = XCOMM_FORCE)));
}

FIXTURE(link)
{
	struct side side, spare;
};

FIXTURE_VARIANT(link)
{
	const char *transport;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(link, rdma) { "rdma" };
FIXTURE_VARIANT_ADD(link, tcp) { "tcp" };
FIXTURE_VARIANT_ADD(link, ud) { "ud" };
/* clang-format on */

FIXTURE_SETUP(link)
{
	side_open(&self->side, variant->transport, NULL);
}

FIXTURE_TEARDOWN(link)
{
	run(ORDER);
	close_sides(_metadata, &self->side, &self->spare);
}

static void echo_everything(struct side *side, union address address)
{
	for_each_scheme(scheme) {
		CHECK_EQ(0, try_connect(side, address, EP_ATTR(.scheme = scheme)));
		for_each_size(size)
			CHECK(echoes(side, size));
	}
}

TEST_F(link, carries_every_size_and_scheme)
{
	echo_everything(&self->side, far(1, PORT_ALL));
}

TEST_F(link, carries_ipv6)
{
	ASSERT_EQ(0, try_connect(&self->side, ip_address("2001:db8:1::2", PORT_ALL), NULL));
	EXPECT_TRUE(echoes(&self->side, LARGE));
}

TEST_F(link, loses_nothing_when_it_drops_one_packet_in_a_hundred)
{
	run_far("tc qdisc replace dev xc1 root netem loss 1%");
	run("tc qdisc replace dev xc1 root netem loss 1%%");
	for_each_scheme(scheme) {
		ASSERT_EQ(0, try_connect(&self->side, far(1, PORT_ALL), EP_ATTR(.scheme = scheme)));
		EXPECT_TRUE(echoes(&self->side, SMALL));
		EXPECT_TRUE(echoes(&self->side, MEDIUM));
		EXPECT_TRUE(echoes(&self->side, LARGE));
		EXPECT_TRUE(echoes(&self->side, MIB));
	}
	run_far(ORDER);
}

TEST_F(link, that_goes_silent_times_out_with_all_its_operations)
{
	struct side *side = &self->side;
	struct op *send, *recv;

	ASSERT_EQ(0, try_connect(side, far(1, PORT_ALL), EP_ATTR(.keepalive_ms = KEEPALIVE_MS)));
	recv = post_recv(side, .handle = side->ep);
	run("tc qdisc replace dev xc1 root netem loss 100%%");
	send = post_send(side, .tag = TAG_ECHO, .size = LARGE);

	EXPECT_EQ(-ETIMEDOUT, await_event(side, XCOMM_KIND_ERROR).status);
	EXPECT_EQ(-ETIMEDOUT, finish(send));
	EXPECT_EQ(-ETIMEDOUT, finish(recv));
}

FIXTURE(last)
{
	struct side by_rdma, by_tcp;
};

FIXTURE_SETUP(last)
{
}

FIXTURE_TEARDOWN(last)
{
	close_sides(_metadata, &self->by_rdma, &self->by_tcp);
}

TEST_F(last, transport_that_never_answers_makes_way_for_the_next_until_it_does)
{
	struct side *side = &self->by_tcp;
	struct xcomm_info info;

	run_far("rdma link delete rxe2");
	side_open(side, "rdma,tcp", NULL);
	ASSERT_EQ(0, try_connect(side, far(2, PORT_ALL), EP_ATTR(.attempt_timeout_ms = 300)));
	info = query(side, side->ep);
	EXPECT_EQ(XCOMM_TRANSPORT_TCP, info.transport);
	EXPECT_EQ(-ETIMEDOUT, info.reasons[0]);

	run_far("rdma link add rxe2 type rxe netdev xc2");
	WAIT_UNTIL(echoes(side, LARGE) && query(side, side->ep).transport == XCOMM_TRANSPORT_RDMA);
	EXPECT_TRUE(echoes(side, LARGE));
}

TEST_F(last, host_that_is_powered_off_times_out)
{
	const struct xcomm_ep_attr *attr = EP_ATTR(.keepalive_ms = KEEPALIVE_MS);
	char command[] = "power-off";
	struct op *recv;

	side_open(&self->by_rdma, "rdma", NULL);
	side_open(&self->by_tcp, "tcp", NULL);
	ASSERT_EQ(0, try_connect(&self->by_rdma, far(1, PORT_ALL), attr));
	ASSERT_EQ(0, try_connect(&self->by_tcp, far(1, PORT_ALL), attr));
	recv = post_recv(&self->by_rdma, .handle = self->by_rdma.ep);

	post_send(&self->by_tcp, .tag = TAG_RUN, .buf = command, .size = strlen(command));
	EXPECT_EQ(-ETIMEDOUT, await_event(&self->by_tcp, XCOMM_KIND_ERROR).status);
	EXPECT_EQ(-ETIMEDOUT, await_event(&self->by_rdma, XCOMM_KIND_ERROR).status);
	EXPECT_EQ(-ETIMEDOUT, finish(recv));
}

TEST_HARNESS_MAIN
