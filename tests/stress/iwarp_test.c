// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* For a guest with siw: what iWARP's handshake costs, and a peer that stops halfway through. */
#include <poll.h>

#include "support/fixture.h"
#include "support/netlink.h"
#include "support/settings.h"
#include "support/wire.h"

#define PORT 7015
#define LISTEN_COST (512 * KIB)

FIXTURE(iwarp)
{
	struct side client, server;
};

FIXTURE_SETUP(iwarp)
{
	ASSERT_TRUE(rdma_is_siw());
	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma", NULL);
}

FIXTURE_TEARDOWN_PARENT(iwarp)
{
	restore_settings();
	await_nothing_left();
}

TEST_F(iwarp, listener_pays_for_the_backlog_that_the_kernel_allocates)
{
	uint64_t before = quota_used(0, "user_memory");
	struct side *server = &self->server;

	ASSERT_EQ(0, try_listen(server, ip_address("::", 0), XCOMM_LISTEN_ACCEPT, NULL));
	EXPECT_EQ(2, (quota_used(0, "user_memory") - before) / LISTEN_COST);
	ASSERT_EQ(0, set_setting("user_memory", before + 3 * LISTEN_COST));
	EXPECT_EQ(-EDQUOT, try_listen(&self->client, test_address(0), XCOMM_LISTEN_ACCEPT, NULL));
	ASSERT_EQ(0, xcomm_listener_close(server->worker, server->listener));
	EXPECT_EQ(before, quota_used(0, "user_memory"));
}

static int await_readable(int fd)
{
	CHECK_EQ(1, poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ms_until(deadline())));
	return fd;
}

TEST_F(iwarp, unanswered_request_counts_until_the_driver_has_given_it_up)
{
	struct side *client = &self->client, *server = &self->server;
	union address address = test_address(PORT);
	int mute = socket(AF_INET, SOCK_STREAM, 0), taken;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	join_listener(client, server, NULL);
	WAIT_UNTIL(!quota_used(0, "user_iwarp_requests"));
	ASSERT_EQ(0, set_setting("user_iwarp_requests", 1));
	ASSERT_EQ(0, bind(mute, &address.any, sizeof(address)));
	ASSERT_EQ(0, listen(mute, 1));
	start_connecting(client, address, NULL);
	taken = await_readable(accept(await_readable(mute), NULL, NULL));
	ASSERT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));

	start_connecting(client, server->address, NULL);
	EXPECT_EQ(-ETOOMANYREFS, connect_status(client));
	ASSERT_EQ(0, close(taken));
	WAIT_UNTIL(!quota_used(0, "user_iwarp_requests"));
}

/* RFC 6581's request, from a client that promises to begin with an empty write. */
static int knock_as_a_peer(union address address)
{
	struct {
		char mpa[24];
		char hello[8];
		struct xcomm_greeting greeting;
	} request = { "MPA ID Req Frame\x10\x02\x00\x3c\x80\x01\x80\x01", "xcrd\x01",
		      wire_greeting() };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char reply[32];

	CHECK_EQ(0, connect(fd, &address.any, sizeof(address)));
	CHECK_EQ(sizeof(request), write(fd, &request, sizeof(request)));
	CHECK_EQ(sizeof(reply), recv(await_readable(fd), reply, sizeof(reply), MSG_WAITALL));
	CHECK_EQ(0, memcmp(reply, "MPA ID Rep Frame\x10", 17));
	return fd;
}

TEST_F(iwarp, client_that_never_begins_counts_as_a_request_and_holds_no_thread)
{
	static const char empty_write[20] = "\x00\x0e\xc1\x40";
	struct side *server = &self->server;
	int fd;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	fd = knock_as_a_peer(server->address);
	EXPECT_EQ(1, usage(XCOMM_A_USAGE_ENDPOINTS));
	side_close(server);
	WAIT_UNTIL(usage(XCOMM_A_USAGE_CONTEXTS) == 1);
	EXPECT_EQ(1, quota_used(0, "user_iwarp_requests"));
	EXPECT_FALSE(some_task_is_in("iw_cm_disconnect"));

	/* A close in its place would crash iw_cm; see transport-rdma.rst. */
	ASSERT_EQ(sizeof(empty_write), write(fd, empty_write, sizeof(empty_write)));
	WAIT_UNTIL(!quota_used(0, "user_iwarp_requests"));
}

TEST_HARNESS_MAIN
