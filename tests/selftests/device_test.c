// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding RDMA devices, striping over several, and their coming and going. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "support/fixture.h"
#include "support/rma.h"

#define ONE_LANE EP_ATTR(.max_lanes = 1)
#define SPARE 7
#define SPARE_LINK "xc7"
#define SPARE_NETWORK "198.18.0"
#define SPARE_ADDRESS SPARE_NETWORK ".1"

static void add_spare_device(void)
{
	run("rdma link add %s type %s netdev " SPARE_LINK, rdma_device(SPARE),
	    required_env("XCOMM_TEST_RDMA"));
}

static int route(struct side *side, union address address, uint32_t flags,
		 struct xcomm_device_port *found)
{
	found->size = sizeof(*found);
	return xcomm_route(side->context, &address.any, sizeof(address), flags, found);
}

static bool spare_device_serves(struct side *side)
{
	struct xcomm_device_port found;

	return !route(side, ip_address(SPARE_ADDRESS, 0), XCOMM_ROUTE_LOCAL, &found) &&
	       !strcmp(found.device, rdma_device(SPARE));
}

/* Two rdma sides, and a second link that has no RDMA device until the test adds one. */
FIXTURE(spare)
{
	struct side client, server;
};

FIXTURE_SETUP(spare)
{
	run("ip link add " SPARE_LINK " up type dummy");
	run("ip address add " SPARE_ADDRESS "/24 dev " SPARE_LINK);
	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma", NULL);
}

/* In the parent, so that the link goes however the test has ended. */
FIXTURE_TEARDOWN_PARENT(spare)
{
	run("ip link del " SPARE_LINK);
	await_nothing_left();
	WAIT_UNTIL(!rdma_device_exists(SPARE));
}

TEST_F(spare, route_names_the_device_and_port_that_serve_an_address)
{
	const struct {
		union address address;
		uint32_t flags;
		unsigned int link;
	} cases[] = {
		{ test_address(0), XCOMM_ROUTE_LOCAL, 0 },
		{ test_address6(0), XCOMM_ROUTE_LOCAL, 0 },
		{ test_address(7000), XCOMM_ROUTE_REMOTE, 0 },
		{ ip_address("2001:db8::9", 0), XCOMM_ROUTE_REMOTE, 0 },
		{ ip_address(SPARE_ADDRESS, 0), XCOMM_ROUTE_LOCAL, SPARE },
		{ ip_address(SPARE_NETWORK ".9", 0), XCOMM_ROUTE_REMOTE, SPARE },
	};

	add_spare_device();
	WAIT_UNTIL(spare_device_serves(&self->client));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct xcomm_device_port found;

		ASSERT_EQ(0, route(&self->client, cases[i].address, cases[i].flags, &found));
		EXPECT_STREQ(rdma_device(cases[i].link), found.device);
		EXPECT_EQ(1, found.port);
	}
}

TEST_F(spare, route_tells_its_errors_apart_and_leaves_the_result_untouched)
{
	const union address here = test_address(0), bare = ip_address(SPARE_ADDRESS, 0);
	const struct {
		union address address;
		uint32_t flags;
		int status;
	} cases[] = {
		{ here, 0, -EINVAL },
		{ here, XCOMM_ROUTE_LOCAL | XCOMM_ROUTE_REMOTE, -EINVAL },
		{ { .any.sa_family = AF_UNIX }, XCOMM_ROUTE_LOCAL, -EAFNOSUPPORT },
		{ bare, XCOMM_ROUTE_LOCAL, -ENODEV },
		{ ip_address(SPARE_NETWORK ".9", 0), XCOMM_ROUTE_REMOTE, -ENODEV },
		{ ip_address("192.0.2.200", 0), XCOMM_ROUTE_LOCAL, -ENODEV },
		{ ip_address("127.0.0.1", 0), XCOMM_ROUTE_LOCAL, -ENODEV },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct xcomm_device_port found = { .port = 99, .device = "untouched" };

		EXPECT_EQ(cases[i].status,
			  route(&self->client, cases[i].address, cases[i].flags, &found))
		TH_LOG("in case %zu", i);
		EXPECT_EQ(99, found.port);
		EXPECT_STREQ("untouched", found.device);
	}
	EXPECT_EQ(-ENODEV, try_listen(&self->server, bare, XCOMM_LISTEN_ACCEPT, NULL));
}

static unsigned int lanes_agreed(struct side *client, struct side *server, uint8_t client_allows,
				 uint8_t server_allows)
{
	CHECK_EQ(0, try_listen(server, ip_address("0.0.0.0", 0), XCOMM_LISTEN_ACCEPT,
			       EP_ATTR(.max_lanes = server_allows)));
	server->address = test_address(port_of(server->address));
	join_listener(client, server, EP_ATTR(.max_lanes = client_allows));
	settle(client, server);
	CHECK_EQ(query(client, client->ep).lanes, query(server, server->ep).lanes);
	return query(client, client->ep).lanes;
}

TEST_F(spare, lanes_use_equal_devices_unless_a_side_allows_only_one)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_info info;

	add_spare_device();
	WAIT_UNTIL(spare_device_serves(client));
	EXPECT_EQ(2, lanes_agreed(client, server, 0, 0));
	EXPECT_EQ(1, lanes_agreed(client, server, 1, 0));
	EXPECT_EQ(1, lanes_agreed(client, server, XCOMM_MAX_LANES, 1));
	ASSERT_EQ(2, lanes_agreed(client, server, XCOMM_MAX_LANES, 3));
	info = query(client, client->ep);
	EXPECT_STREQ(rdma_device(0), info.devices[0]);
	EXPECT_STREQ(rdma_device(SPARE), info.devices[1]);
}

TEST_F(spare, large_messages_stripe_over_the_lanes_and_keep_their_order)
{
	const size_t sizes[] = { HUGE, TINY, LARGE, MEDIUM };
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[ARRAY_SIZE(sizes)], *recvs[ARRAY_SIZE(sizes)];

	add_spare_device();
	WAIT_UNTIL(spare_device_serves(client));
	ASSERT_EQ(2, lanes_agreed(client, server, 2, 2));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		recvs[i] = post_recv(server, .size = sizes[i]);
		sends[i] = post_send(client, .size = sizes[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		ASSERT_TRUE(delivered(sends[i], recvs[i]));
}

static void join_on_spare_device(struct side *client, struct side *server)
{
	add_spare_device();
	WAIT_UNTIL(spare_device_serves(client));
	start_connecting(client, ip_address(SPARE_ADDRESS, port_of(server->address)), ONE_LANE);
	CHECK_EQ(0, connect_status(client));
	await_accepted(server);
	CHECK(!strcmp(rdma_device(SPARE), query(server, server->ep).devices[0]));
}

/* Whichever side learns of the removal first resets the other. */
static bool means_device_has_gone(int status)
{
	return status == -ENODEV || status == -ECONNRESET;
}

TEST_F(spare, removing_a_device_under_load_fails_its_endpoints_and_one_added_later_is_used)
{
	const size_t endless = 1024 * MIB;
	struct side *client = &self->client, *server = &self->server;
	struct op *arrived, *send, *recv;
	xcomm_handle elsewhere;
	int statuses[2];

	ASSERT_EQ(0, try_listen(server, ip_address("0.0.0.0", 0), XCOMM_LISTEN_ACCEPT, NULL));
	elsewhere = start_connecting(client, test_address(port_of(server->address)), ONE_LANE);
	await_accepted(server);
	join_on_spare_device(client, server);
	arrived = post_send(client, .tag = 1, .size = MEDIUM, .flags = XCOMM_ACK);
	ASSERT_EQ(0, finish(arrived));
	recv = post_recv(server, .buf = map_pages(endless, PROT_READ | PROT_WRITE),
			 .size = endless);
	send = post_send(client, .buf = map_pages(endless, PROT_READ), .size = endless);

	/* Neither worker is called until the removal has returned. */
	run("rdma link delete %s", rdma_device(SPARE));
	statuses[0] = await_event(client, XCOMM_KIND_ERROR).status;
	statuses[1] = await_event(server, XCOMM_KIND_ERROR).status;
	EXPECT_TRUE(means_device_has_gone(statuses[0]) && means_device_has_gone(statuses[1]));
	EXPECT_TRUE(statuses[0] == -ENODEV || statuses[1] == -ENODEV);
	EXPECT_EQ(statuses[0], finish(send));
	EXPECT_EQ(statuses[1], finish(recv));
	EXPECT_TRUE(delivered(arrived, post_recv(server, .tag = 1, .size = MEDIUM)));

	client->ep = elsewhere;
	EXPECT_TRUE(transfer_works(client, server, LARGE));
	join_on_spare_device(client, server);
	EXPECT_TRUE(transfer_works(client, server, LARGE));
}

TEST_F(spare, regions_outlive_a_device_that_is_removed_while_they_are_in_use)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region mine = blank_region(client, MIB), theirs = blank_region(server, MIB);
	struct xcomm_region idle = blank_region(server, SMALL);
	struct op *flush;

	ASSERT_EQ(0, try_listen(server, ip_address("0.0.0.0", 0), XCOMM_LISTEN_ACCEPT, NULL));
	join_on_spare_device(client, server);
	ASSERT_TRUE(access_works(client, &idle, SMALL));
	for (int i = 0; i < 500; i++) {
		struct op_args args = { .slice = { mine.handle, 0 },
					.key = theirs.key,
					.size = MIB };

		args.flags = XCOMM_MORE;
		(i % 2 ? start_get : start_put)(new_op(client, HERE, args));
	}
	flush = post_flush(client);

	run("rdma link delete %s", rdma_device(SPARE));
	EXPECT_TRUE(means_device_has_gone(finish(flush)));
	EXPECT_TRUE(means_device_has_gone(await_event(server, XCOMM_KIND_ERROR).status));
	EXPECT_EQ(0, finish(post_region_close(server, &idle)));

	join_on_spare_device(client, server);
	EXPECT_TRUE(access_works(client, &theirs, LARGE));
	EXPECT_TRUE(access_works(server, &mine, LARGE));
}

static int unload(void)
{
	return syscall(SYS_delete_module, "xcomm", O_NONBLOCK) ? errno : 0;
}

TEST_F(guest, module_unloads_once_its_users_are_gone)
{
	int module = open(required_env("XCOMM_TEST_MODULE"), O_RDONLY);

	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma", NULL);
	join(&self->client, &self->server, NULL);
	post_send(&self->client, .size = LARGE);
	ASSERT_EQ(EWOULDBLOCK, unload());

	side_close(&self->client);
	side_close(&self->server);
	WAIT_UNTIL(unload() == 0);
	EXPECT_EQ(-ENOPKG, xcomm_context_create(NULL, &self->client.context));
	ASSERT_EQ(0, syscall(SYS_finit_module, module, "", 0));
}

TEST_HARNESS_MAIN
