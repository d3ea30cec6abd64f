// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm show, and the counters, against states that the test sets up. */
#include <sys/prctl.h>

#include "support/am.h"
#include "support/fixture.h"
#include "support/rma.h"
#include "support/shown.h"
#include "support/stream.h"
#include "support/trap.h"

static unsigned long long worker_of(const struct side *side)
{
	return peer_of(side);
}

TEST_F(pair, endpoint_shows_its_addresses_owner_path_and_traffic)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_info info = query(client, client->ep);
	char local[XCOMM_SOCKADDR_TEXT_SIZE], remote[XCOMM_SOCKADDR_TEXT_SIZE];
	struct json_object *all;

	ASSERT_EQ(0, xcomm_sockaddr_text((struct sockaddr *)&info.local, local, sizeof(local)));
	ASSERT_EQ(0, xcomm_sockaddr_text((struct sockaddr *)&info.remote, remote, sizeof(remote)));
	ASSERT_TRUE(transfer_works(client, server, SMALL));
	all = listed("endpoints");

	EXPECT_EQ(2, count_of(all, "state=ready error= pid=%d uid=0 command=show_test", getpid()));
	EXPECT_EQ(2, count_of(all, "transport=%s lanes/0/device=%s lanes/1=", variant->transport,
			      uses_adapter(variant->transport) ? rdma_device(0) : ""));
	the_one(all, "id=%llu accepted=false local=%s remote=%s worker=%#llx peer=%#llx",
		id_of(client->ep), local, remote, worker_of(client), worker_of(server));
	the_one(all, "id=%llu counters/bytes_sent=%zu counters/bytes_sent_copied=%zu",
		id_of(client->ep), SMALL, SMALL);
	the_one(all, "id=%llu credits/0/channel=tag credits/0/messages=63 credits/0/bytes=%zu",
		id_of(client->ep), 16 * KIB - SMALL);
	the_one(all, "id=%llu accepted=true counters/bytes_received=%zu counters/bytes_sent=0",
		id_of(server->ep), SMALL);
}

TEST_F(pair, administrator_closes_one_endpoint_and_no_other)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t errors = counter(variant->transport, XCOMM_A_COUNTERS_ERRORS);
	xcomm_handle doomed = client->ep;
	struct op *send = post_send(client, .tag = 9, .size = LARGE);

	await_unexpected(server, 9);
	join(client, server, NULL);
	EXPECT_STREQ("", output_of("close %llu", id_of(doomed)));
	EXPECT_EQ(-ECONNABORTED, finish(send));
	EXPECT_EQ(-ECONNABORTED, await_event(client, XCOMM_KIND_ERROR).status);
	EXPECT_EQ(-ECONNRESET, await_event(server, XCOMM_KIND_ERROR).status);
	EXPECT_TRUE(transfer_works(client, server, LARGE));

	the_one(listed("endpoints"), "id=%llu state=ended error=ECONNABORTED", id_of(doomed));
	EXPECT_EQ(errors + 2, counter(variant->transport, XCOMM_A_COUNTERS_ERRORS));
}

TEST_F(guest, fallback_is_explained_and_counted)
{
	uint64_t failed = counter("local", XCOMM_A_COUNTERS_FAILED_ATTEMPTS);
	uint64_t fallbacks = counter("tcp", XCOMM_A_COUNTERS_FALLBACKS);
	struct json_object *endpoint;

	side_open(&self->client, "local,tcp", NULL);
	side_open(&self->server, "tcp", NULL);
	join(&self->client, &self->server, NULL);

	endpoint = the_one(listed("endpoints"),
			   "transport=tcp failed_transports/0/transport=local %s",
			   "failed_transports/0/error=ECONNREFUSED");
	EXPECT_STREQ("local: no listener",
		     json_object_get_string(json_object_object_get(endpoint, "why")));
	EXPECT_EQ(failed + 1, counter("local", XCOMM_A_COUNTERS_FAILED_ATTEMPTS));
	EXPECT_EQ(fallbacks + 1, counter("tcp", XCOMM_A_COUNTERS_FALLBACKS));
}

TEST_F(guest, listener_shows_its_ports_and_the_clients_that_wait)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;
	struct json_object *all;

	side_open(client, "local", NULL);
	side_open(server, "tcp,local", NULL);
	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	await_event(server, XCOMM_KIND_REQUEST);
	post_send(client, .size = TINY);
	ASSERT_EQ(0, xcomm_worker_address(client->worker, 0, NULL, &address));

	all = listed("listeners");
	the_one(all, "id=%llu pid=%d purpose=ask pending=1 local=%s:%u", id_of(server->listener),
		getpid(), required_env("XCOMM_TEST_ADDR"), port_of(server->address));
	the_one(all, "ports/0/transport=tcp ports/1/transport=local ports/1/port=%u ports/2=",
		port_of(server->address));
	the_one(all, "purpose=address worker=%#llx", worker_of(client));
	the_one(listed("requests"), "kind=send waits_for=connection");
}

TEST_F(guest, requests_say_what_each_waits_for)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t buffered = counter("local", XCOMM_A_COUNTERS_BYTES_BUFFERED);
	int64_t began = now_ms();
	struct json_object *all;

	join_locally(&self->client, &self->server);
	post_recv(server, .tag = 0x1200, .ignore = 0xff, .size = 77, .flags = XCOMM_SPACE(3));
	post_recv(client, .handle = client->ep, .tag = 0xfedcba9876543210, .size = 78);
	post_stream_recv(client, .size = 79);
	post_send(client, .tag = 1, .size = LARGE);
	post_send(client, .tag = 2, .size = TINY, .flags = XCOMM_SYNC);
	post_send(client, .tag = 3, .size = SMALL);
	claim(server, 3);
	all = listed("requests");

	EXPECT_EQ(8, json_object_array_length(all));
	the_one(all, "kind=recv tag=0x1200 mask=0xffffffffffffff00 space=3 bytes=77 peer= %s",
		"waits_for=message");
	the_one(all, "kind=recv tag=0xfedcba9876543210 peer=%#llx", worker_of(server));
	the_one(all, "kind=stream_recv bytes=79 endpoint=%llu waits_for=message",
		id_of(client->ep));
	the_one(all, "kind=send tag=0x1 bytes=%zu waits_for=peer_receive", LARGE);
	the_one(all, "kind=send tag=0x2 waits_for=peer_receive worker=%#llx", worker_of(client));
	the_one(all, "kind=unexpected tag=0x1 bytes=%zu waits_for=receive endpoint=%llu", LARGE,
		id_of(server->ep));
	the_one(all, "kind=claimed tag=0x3 peer=%#llx", worker_of(client));
	/* Ages count in ticks, of 10 ms at most. */
	EXPECT_LE(number_at(the_one(all, "kind=unexpected tag=0x2"), "age_ms"),
		  (uint64_t)(now_ms() - began + 10));
	EXPECT_EQ(buffered + TINY + SMALL, counter("local", XCOMM_A_COUNTERS_BYTES_BUFFERED));
	EXPECT_NE(NULL, strstr(output_of("show requests"), "the peer to post a matching receive"));
}

TEST_F(guest, requests_name_a_page_fault_and_a_region_in_use)
{
	struct side *client = &self->client;
	struct trap trap = set_trap(4 * KIB);
	struct xcomm_region region;
	struct json_object *all;
	struct op *send;

	join_locally(&self->client, &self->server);
	region = blank_region(client, SMALL);
	post_recv(client, .tag = 5, .size = SMALL, .buf = region.addr,
		  .slice = { region.handle, 0 });
	the_one(listed("regions"), "bytes=%zu memory=host users=1 access/3=remote_atomic pid=%d",
		SMALL, getpid());
	post_region_close(client, &region);
	send = post_send(client, .tag = 4, .size = trap.size, .buf = trap.buf, .seed = 1);
	await_fault(trap);

	all = listed("requests");
	the_one(all, "kind=send tag=0x4 waits_for=page");
	the_one(all, "kind=region_close waits_for=region_users");
	fill_trap(trap, 1);
	EXPECT_EQ(0, finish(send));
}

TEST_F(guest, requests_name_a_connection_and_a_fence)
{
	struct side *client = &self->client, *server = &self->server;
	struct trap trap = set_trap(4 * KIB);
	struct json_object *all;
	uint64_t key;

	join_locally(client, server);
	key = blank_region(server, trap.size).key;
	post_put(client, .key = key, .size = trap.size, .buf = trap.buf, .seed = 1);
	await_fault(trap);
	post_fence(client);
	post_get(client, .key = key, .size = 77);
	start_listening(server, XCOMM_LISTEN_ASK, NULL);
	start_connecting(client, server->address, NULL);
	post_get(client, .key = key, .size = 78);

	all = listed("requests");
	the_one(all, "kind=get bytes=77 waits_for=fence");
	the_one(all, "kind=get bytes=78 waits_for=connection");
	the_one(listed("endpoints"), "id=%llu state=connecting", id_of(client->ep));
	fill_trap(trap, 1);
}

TEST_F(guest, requests_name_a_full_arena_and_the_sender_that_it_holds_up)
{
	struct side *client = &self->client, *server = &self->server;
	struct json_object *all;

	side_open(client, "local", NULL);
	side_open(server, "local", WORKER_ATTR(.am_arena_size = MIB));
	join(client, server, NULL);
	set_handler(server, 7);
	for (int i = 0; i < 160; i++)
		post_am(client, .tag = 7, .size = 16 * KIB);
	WAIT_UNTIL(count_of(all = listed("requests"), "kind=am_send tag=0x7 waits_for=credit"));
	EXPECT_GT(count_of(all, "kind=active_message tag=0x7 waits_for=arena"), 0);
	EXPECT_GT(count_of(all, "kind=active_message tag=0x7 waits_for=receive"), 0);
	EXPECT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
}

TEST_F(guest, workers_and_stats_show_the_use_of_quotas)
{
	side_open(&self->client, "local", WORKER_ATTR(.max_endpoints = 4));
	side_open(&self->server, "local", NULL);
	join(&self->client, &self->server, NULL);

	the_one(listed("workers"), "worker=%#llx exited=false quotas/3/name=max_endpoints %s",
		worker_of(&self->client), "quotas/3/used=1 quotas/3/max=4");
	EXPECT_NE(NULL, strstr(output_of("stats --prometheus"),
			       "\nxcomm_quota_max{quota=\"max_endpoints\"} 4\n"));
}

TEST_F(guest, a_process_name_stays_text)
{
	static const char *const commands[] = { "show endpoints", "show listeners",
						"top --count 1 --interval 10" };

	ASSERT_EQ(0, prctl(PR_SET_NAME, "a\"\\\n\033[m\xff\xc3\xa9"));
	join_locally(&self->client, &self->server);
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, NULL);

	EXPECT_EQ(2, count_of(listed("workers"), "command=a\"\\\\x0a\\x1b[m\\xff\xc3\xa9"));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *table = output_of("%s", commands[i]);

		name_case("%s", table);
		EXPECT_NE(NULL, strstr(table, "root:a\"\\\\x0a\\x1b[m\\xff"));
		EXPECT_EQ(NULL, strpbrk(table, "\033\xff"));
	}
}

TEST_HARNESS_MAIN
