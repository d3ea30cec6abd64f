// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* For a guest that has booted with ipv6.disable=1, as many clusters do. */
#include "support/fixture.h"
#include "support/netlink.h"

#define PORT 7014

static const char *const ipv6_hosts[] = { "::1", "2001:db8::1" };

TEST(kernel_has_no_ipv6)
{
	EXPECT_EQ(-1, socket(AF_INET6, SOCK_STREAM, 0));
	EXPECT_EQ(EAFNOSUPPORT, errno);
}

TEST_F(apart, ipv6_address_is_neither_local_nor_reachable)
{
	for (size_t i = 0; i < ARRAY_SIZE(ipv6_hosts); i++) {
		union address address = ip_address(ipv6_hosts[i], PORT);
		struct asker *asker = open_asker();
		struct nl_msg *request = new_request(asker, XCOMM_CMD_GET_ROUTE, NLM_F_ACK);

		name_case("%s", ipv6_hosts[i]);
		EXPECT_EQ(-EADDRNOTAVAIL,
			  try_listen(&self->server, address, XCOMM_LISTEN_ACCEPT, NULL));
		start_connecting(&self->client, address, NULL);
		EXPECT_EQ(-EHOSTUNREACH, connect_status(&self->client));
		ASSERT_EQ(0, nla_put(request, XCOMM_A_REMOTE, sizeof(address.v6), &address));
		EXPECT_EQ(0, ask(asker, request));
		close_asker(asker);
	}
}

TEST_F(apart, wildcard_of_both_families_still_takes_ipv4_clients)
{
	struct side *client = &self->client, *server = &self->server;

	ASSERT_EQ(0, try_listen(server, ip_address("::", PORT), XCOMM_LISTEN_ACCEPT, NULL));
	server->address = test_address(PORT);
	join_listener(client, server, NULL);
	EXPECT_TRUE(transfer_works(client, server, LARGE));
}

TEST_F(apart, workers_address_still_reaches_it)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;

	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	ASSERT_EQ(0, xcomm_connect_worker(client->worker, &address, NULL, &client->ep));
	EXPECT_TRUE(transfer_works(client, server, LARGE));
}

TEST_HARNESS_MAIN
