// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which of several rxe devices a worker uses, and the traffic class of its packets. */
#include "support/files.h"
#include "support/fixture.h"
#include "support/netlink.h"
#include "support/rma.h"
#include "support/settings.h"

#define NOBODY "198.18.0.9"

FIXTURE(ports)
{
	struct side client, server;
};

FIXTURE_SETUP(ports)
{
	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma", NULL);
}

/* In the parent, so that the links go however the test has ended. */
FIXTURE_TEARDOWN_PARENT(ports)
{
	run("ip link del group 7");
	if (!system("ip rule show table 8 2>/dev/null | grep -q ."))
		run("ip rule flush table 8");
	restore_settings();
	await_nothing_left();
	WAIT_UNTIL(!rdma_device_exists(7) && !rdma_device_exists(8));
}

static bool serves(struct side *side, const char *ip, unsigned int number)
{
	struct xcomm_device_port found = { .size = sizeof(found) };
	union address address = ip_address(ip, 0);

	return !xcomm_route(side->context, &address.any, sizeof(address), XCOMM_ROUTE_LOCAL,
			    &found) &&
	       !strcmp(found.device, rdma_device(number));
}

/* rxe takes a dummy link for one of 1 Gb/s, and a veth for one of 10. */
static void add_port(struct side *side, unsigned int number, const char *type, const char *ip)
{
	run("ip link add xc%u up group 7 type %s", number, type);
	if (!strcmp(type, "veth"))
		run("ip link set veth0 up");
	run("ip address add %s/24 dev xc%u", ip, number);
	run("rdma link add %s type rxe netdev xc%u", rdma_device(number), number);
	WAIT_UNTIL(serves(side, ip, number));
}

/* Gives the server a new worker, whose turn is the next. */
static struct xcomm_info connect_to_next_worker(struct side *client, struct side *server,
						uint8_t max_lanes)
{
	struct xcomm_address address;

	reopen(server, NULL);
	CHECK_EQ(0, xcomm_worker_address(server->worker, 0, EP_ATTR(.max_lanes = max_lanes),
					 &address));
	CHECK_EQ(0, xcomm_connect_worker(client->worker, &address, EP_ATTR(.max_lanes = max_lanes),
					 &client->ep));
	CHECK_EQ(0, connect_status(client));
	return query(client, client->ep);
}

TEST_F(ports, workers_take_equal_ports_in_turn)
{
	struct xcomm_info first, second;

	add_port(&self->client, 7, "dummy", "198.18.0.1");
	first = connect_to_next_worker(&self->client, &self->server, 0);
	second = connect_to_next_worker(&self->client, &self->server, 0);
	EXPECT_STRNE(first.devices[0], second.devices[0]);
	EXPECT_STREQ(first.devices[0], second.devices[1]);
}

TEST_F(ports, faster_port_comes_first_and_a_slower_is_a_lane_only_on_request)
{
	add_port(&self->client, 7, "veth", "198.18.0.1");
	for (uint8_t max_lanes = 0; max_lanes <= 2; max_lanes++) {
		struct xcomm_info info =
			connect_to_next_worker(&self->client, &self->server, max_lanes);

		EXPECT_STREQ(rdma_device(7), info.devices[0]);
		EXPECT_EQ(max_lanes ?: 1, info.lanes);
	}
}

static uint64_t packets_received(unsigned int number)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/hw_counters/lifespan",
		 rdma_device(number));
	write_file(path, "0");
	strcpy(strrchr(path, '/'), "/rcvd_pkts");
	return number_in_file(path, "");
}

TEST_F(ports, large_puts_and_gets_take_both_lanes)
{
	const size_t size = 2 * MIB, least_packets = size / 4 / 4096;
	struct xcomm_region region;

	add_port(&self->client, 7, "dummy", "198.18.0.1");
	ASSERT_EQ(2, connect_to_next_worker(&self->client, &self->server, 0).lanes);
	region = blank_region(&self->server, size);
	for (int is_get = 0; is_get < 2; is_get++) {
		uint64_t before[] = { packets_received(0), packets_received(7) };
		struct op_args args = { .key = region.key, .size = size, .seed = 7 };
		struct op *op = is_get ? post_get(&self->client, .key = args.key, .size = size) :
					 post_put(&self->client, .key = args.key, .size = size,
						  .seed = args.seed, .flags = XCOMM_ACK);

		ASSERT_EQ(0, finish(op));
		EXPECT_TRUE(has_pattern(is_get ? op->args.buf : region.addr, size, args.seed));
		EXPECT_LT(before[0] + least_packets, packets_received(0));
		EXPECT_LT(before[1] + least_packets, packets_received(7));
	}
}

/* Returns a bit for each of the two addresses that two new workers connect from. */
static int sources_of_two_workers(struct side *side)
{
	int sources = 0;

	for (int i = 0; i < 2; i++) {
		reopen(side, NULL);
		WAIT_UNTIL(system("rdma resource show cm_id | grep -q " NOBODY));
		start_connecting(side, ip_address(NOBODY, 7000), NULL);
		sources |= !system("rdma resource show cm_id | grep -q 'src-addr 198.18.0.1:'");
		sources |= !system("rdma resource show cm_id | grep -q 'src-addr 198.18.0.2:'")
			   << 1;
	}
	return sources;
}

TEST_F(ports, ports_in_one_subnet_are_sources_in_turn_if_each_has_its_routes)
{
	add_port(&self->client, 7, "dummy", "198.18.0.1");
	add_port(&self->client, 8, "dummy", "198.18.0.2");
	EXPECT_EQ(1, sources_of_two_workers(&self->client));
	run("ip route add 198.18.0.0/24 dev xc8 table 8");
	run("ip rule add from 198.18.0.2 table 8");
	EXPECT_EQ(3, sources_of_two_workers(&self->client));
}

static bool connects_through(struct side *client, struct side *server, unsigned int number)
{
	start_connecting(client, server->address, EP_ATTR(.max_lanes = 1));
	return !connect_status(client) &&
	       !strcmp(query(client, client->ep).devices[0], rdma_device(number));
}

TEST_F(ports, bound_listener_follows_a_bond_to_its_other_device)
{
	struct side *client = &self->client, *server = &self->server;

	run("ip link add xcbond up group 7 type bond mode active-backup");
	for (unsigned int number = 7; number <= 8; number++) {
		run("ip link add xc%u group 7 master xcbond type dummy", number);
		run("rdma link add %s type rxe netdev xc%u", rdma_device(number), number);
	}
	run("ip address add 198.18.0.1/24 dev xcbond");
	WAIT_UNTIL(serves(client, "198.18.0.1", 7));
	ASSERT_EQ(0, try_listen(server, ip_address("198.18.0.1", 0), XCOMM_LISTEN_ACCEPT, NULL));
	ASSERT_TRUE(connects_through(client, server, 7));

	run("ip link set xcbond type bond active_slave xc8");
	WAIT_UNTIL(serves(client, "198.18.0.1", 8));
	WAIT_UNTIL(connects_through(client, server, 8));
}

/* A request takes the path, and so the class, of the connection that it asks for. */
static void await_request_with_dscp(struct side *side, int dscp, uint8_t traffic_class)
{
	run("nft add table ip class");
	CHECK_EQ(0, system("nft add chain ip class out '{ type filter hook output priority 0; }'"));
	run("nft add rule class out ip daddr " NOBODY " ip dscp %d counter", dscp);
	start_connecting(side, ip_address(NOBODY, 7000), EP_ATTR(.traffic_class = traffic_class));
	WAIT_UNTIL(!system("nft list table ip class | grep -q 'packets [1-9]'"));
	run("nft delete table ip class");
}

TEST_F(ports, roce_takes_the_lossless_class_unless_the_setting_or_the_endpoint_has_another)
{
	add_port(&self->client, 7, "dummy", "198.18.0.1");
	/* Without a neighbour, rxe would loop the packets back. */
	run("ip link set xc7 arp on");
	run("ip neighbour add " NOBODY " lladdr 02:00:00:00:00:09 dev xc7");
	await_request_with_dscp(&self->client, 26, 0);
	ASSERT_EQ(0, set_setting("traffic_class", 96));
	await_request_with_dscp(&self->client, 24, 0);
	await_request_with_dscp(&self->client, 40, 160);
}

TEST_HARNESS_MAIN
