// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When a send completes, and the settings that choose its protocol. */
#include <sched.h>

#include "support/files.h"
#include "support/fixture.h"

TEST_F(pair, eager_send_completes_without_a_receive_and_a_large_one_waits)
{
	for_each_size(size) {
		struct op *send = post_send(&self->client, .size = size);

		settle(&self->client, &self->server);
		if (size == LARGE) {
			ASSERT_TRUE(is_pending(send));
		} else {
			ASSERT_EQ(0, finish(send));
			fill_blank(send->args.buf, size);
		}
		ASSERT_TRUE(delivered(send, post_recv(&self->server, .size = size)));
	}
}

TEST_F(pair, synchronous_send_completes_only_after_the_match)
{
	for_each_size(size) {
		struct op *send = post_send(&self->client, .size = size, .flags = XCOMM_SYNC);

		/* Neither its arrival nor a probe is a match. */
		await_unexpected(&self->server, 0);
		settle(&self->client, &self->server);
		ASSERT_TRUE(is_pending(send));
		ASSERT_TRUE(delivered(send, post_recv(&self->server, .size = size)));
	}
}

TEST_F(pair, acknowledged_send_completes_only_once_the_peer_has_it)
{
	for (size_t size = TINY; size != LARGE; size = next_size(size)) {
		struct op *send = post_send(&self->client, .size = size, .flags = XCOMM_ACK);

		ASSERT_EQ(0, finish(send));
		ASSERT_EQ(0, finish(post_probe(&self->server)));
		ASSERT_TRUE(delivered(send, post_recv(&self->server, .size = size)));
	}
}

#define BURST 40

/* Not through post_send(), which would leave time between them. */
static void send_burst(struct side *side)
{
	for (uint64_t i = 0; i < BURST; i++)
		CHECK_EQ(0, xcomm_tag_send(side->worker, side->ep, NULL, 0, 0, i, 0, XCOMM_QUIET));
}

static void receive_burst(struct side *side)
{
	for (uint64_t i = 0; i < BURST; i++) {
		struct op *recv = post_recv(side);

		CHECK_EQ(0, finish(recv));
		CHECK_EQ(i, recv->result.imm);
	}
}

static void burst_stop_burst_and_exit(const struct job *job)
{
	struct side side;

	connect_as_told(&side, job);
	send_burst(&side);
	stop_self();
	send_burst(&side);
}

TEST_F(pair, burst_arrives_whether_its_sender_then_computes_stops_or_exits)
{
	struct side *server = &self->server;
	pid_t child;

	for (int round = 0; round < 3; round++) {
		send_burst(&self->client);
		receive_burst(server);
	}
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(burst_stop_burst_and_exit, .transport = variant->transport,
		      .address = server->address);
	await_stop(child);
	receive_burst(server);
	resume(child);
	ASSERT_EQ(0, await_exit(child));
	receive_burst(server);
}

static void check_injection(struct side *from, struct side *to, size_t size, uint32_t flags)
{
	struct op *send = post_send(from, .size = size, .flags = XCOMM_INJECT | flags);

	name_case("%zu bytes, flags %#x", size, flags);
	fill_blank(send->args.buf, size);
	CHECK(delivered(send, post_recv(to, .size = size)));
}

TEST_F(apart, injected_send_frees_its_buffer_on_return)
{
	const uint64_t thresholds[] = { XCOMM_NEVER, XCOMM_ALWAYS };
	const size_t sizes[] = { TINY, SMALL, XCOMM_MAX_INJECT };
	struct side *client = &self->client, *server = &self->server;

	for (size_t t = 0; t < ARRAY_SIZE(thresholds); t++) {
		join(client, server,
		     EP_ATTR(.zcopy_threshold = thresholds[t], .rndv_threshold = thresholds[t]));
		for (size_t s = 0; s < ARRAY_SIZE(sizes); s++) {
			check_injection(client, server, sizes[s], 0);
			check_injection(client, server, sizes[s], XCOMM_MORE);
			check_injection(client, server, sizes[s], XCOMM_SYNC);
		}
	}
	EXPECT_EQ(-E2BIG, xcomm_tag_send(client->worker, client->ep, blank_buffer(LARGE),
					 XCOMM_MAX_INJECT + 1, 0, 0, 0, XCOMM_INJECT));
}

TEST_F(pair, successful_completions_can_be_suppressed_but_failures_cannot)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_size(size) {
		struct op *recv = post_recv(server, .size = size, .flags = XCOMM_QUIET);
		struct op *send = post_send(client, .size = size, .flags = XCOMM_QUIET);
		struct op *cut = post_recv(server, .size = size - 1, .flags = XCOMM_QUIET);
		struct op *bad = post_send(client, .handle = ~client->ep, .size = size,
					   .flags = XCOMM_QUIET);

		ASSERT_EQ(0, finish(post_send(client, .size = size)));
		EXPECT_EQ(-EMSGSIZE, finish(cut));
		EXPECT_EQ(-EBADF, finish(bad));
		WAIT_UNTIL(has_pattern(recv->args.buf, size, send->args.seed));
		settle(client, server);
		EXPECT_TRUE(is_pending(send));
		EXPECT_TRUE(is_pending(recv));
	}
}

TEST_F(pair, held_back_operations_start_on_submit)
{
	for_each_size(size) {
		struct op *recv = post_recv(&self->server, .size = size, .flags = XCOMM_MORE);
		struct op *send = post_send(&self->client, .size = size, .flags = XCOMM_MORE);

		ASSERT_EQ(0, xcomm_submit(self->client.worker));
		ASSERT_TRUE(arrived_whole(recv));
		ASSERT_EQ(0, finish(send));
	}
}

static void check_all_sizes(struct side *client, struct side *server,
			    const struct xcomm_ep_attr *attr)
{
	const size_t sizes[] = { 0, TINY, SMALL, MEDIUM, LARGE };
	struct op *sends[ARRAY_SIZE(sizes)], *recvs[ARRAY_SIZE(sizes)];

	name_case("zero-copy from %lld, rendezvous from %lld, scheme %u", attr->zcopy_threshold,
		  attr->rndv_threshold, attr->scheme);
	join(client, server, attr);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		sends[i] = post_send(client, .size = sizes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		recvs[i] = post_recv(server, .size = sizes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		CHECK(delivered(sends[i], recvs[i]));
}

TEST_F(apart, every_combination_of_thresholds_and_scheme_gives_the_same_results)
{
	const uint64_t thresholds[] = { XCOMM_NEVER, XCOMM_ALWAYS, 2000 };
	struct xcomm_ep_attr *attr = EP_ATTR();

	for (size_t i = 0; i < ARRAY_SIZE(thresholds) * ARRAY_SIZE(thresholds); i++) {
		attr->zcopy_threshold = thresholds[i / ARRAY_SIZE(thresholds)];
		attr->rndv_threshold = thresholds[i % ARRAY_SIZE(thresholds)];
		for (attr->scheme = 0; attr->scheme <= XCOMM_SCHEME_PUT; attr->scheme++)
			check_all_sizes(&self->client, &self->server, attr);
	}
}

TEST_F(apart, rendezvous_threshold_decides_which_sends_wait)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *send;

	join(client, server, EP_ATTR(.rndv_threshold = SMALL));
	EXPECT_EQ(0, finish(post_send(client, .tag = 1, .size = SMALL - 1)));
	send = post_send(client, .tag = 2, .size = SMALL);
	settle(client, server);
	EXPECT_TRUE(is_pending(send));
	ASSERT_TRUE(delivered(send, post_recv(server, .tag = 2, .size = SMALL)));

	send = post_send(client, .tag = 4, .size = MIB, .flags = XCOMM_EAGER);
	ASSERT_EQ(0, finish(send));
	ASSERT_TRUE(delivered(send, post_recv(server, .tag = 4, .size = MIB)));
	send = post_send(client, .tag = 5, .size = MIB + 1, .flags = XCOMM_EAGER);
	settle(client, server);
	EXPECT_TRUE(is_pending(send));
	ASSERT_TRUE(delivered(send, post_recv(server, .tag = 5, .size = MIB + 1)));

	join(client, server, EP_ATTR(.rndv_threshold = XCOMM_NEVER));
	send = post_send(client, .tag = 3, .size = LARGE);
	ASSERT_EQ(0, finish(send));
	ASSERT_TRUE(delivered(send, post_recv(server, .tag = 3, .size = LARGE)));
}

TEST_F(apart, large_message_goes_without_a_copy_in_any_scheme)
{
	const char *transport = variant->transport;

	for (uint8_t scheme = XCOMM_SCHEME_AUTO; scheme <= XCOMM_SCHEME_PUT; scheme++) {
		uint64_t sent = counter(transport, XCOMM_A_COUNTERS_BYTES_SENT);
		uint64_t direct = counter(transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY);
		uint64_t received = counter(transport, XCOMM_A_COUNTERS_BYTES_RECEIVED);

		name_case("scheme %u", scheme);
		join(&self->client, &self->server, EP_ATTR(.scheme = scheme));
		ASSERT_TRUE(transfer_works(&self->client, &self->server, HUGE));
		EXPECT_EQ(HUGE, counter(transport, XCOMM_A_COUNTERS_BYTES_SENT) - sent);
		EXPECT_EQ(zero_copy_share(transport, HUGE),
			  counter(transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY) - direct);
		EXPECT_EQ(HUGE, counter(transport, XCOMM_A_COUNTERS_BYTES_RECEIVED) - received);
		WAIT_UNTIL(usage(XCOMM_A_USAGE_PINNED_BYTES) == 0);
	}
}

/* The other transports copy every eager message. */
TEST_F(guest, zero_copy_threshold_decides_which_eager_sends_rdma_copies)
{
	const char *transport = "rdma";
	uint64_t before = counter(transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY);

	side_open(&self->client, transport, NULL);
	side_open(&self->server, transport, NULL);
	join(&self->client, &self->server, EP_ATTR(.zcopy_threshold = MEDIUM));
	ASSERT_TRUE(transfer_works(&self->client, &self->server, MEDIUM - 1));
	EXPECT_EQ(0, counter(transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY) - before);
	ASSERT_TRUE(transfer_works(&self->client, &self->server, MEDIUM));
	EXPECT_EQ(MEDIUM, counter(transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY) - before);
}

static void exchange_while_stopped(const struct job *job)
{
	struct op *send, *recv;
	struct side side;

	connect_as_told(&side, job);
	recv = post_recv(&side, .size = job->size);
	send = post_send(&side, .size = job->size);
	/* Polling leaves interrupts off, and the module must turn them on by itself. */
	CHECK_EQ(0, xcomm_poll(side.worker, &(struct xcomm_completion){}, 1));
	stop_self();
	CHECK_EQ(0, finish(send));
	CHECK(arrived_whole(recv));
}

TEST_F(apart, operations_progress_while_the_peer_is_stopped)
{
	struct side *server = &self->server;

	for_each_scheme(scheme) {
		const struct xcomm_ep_attr *attr = EP_ATTR(.scheme = scheme);
		pid_t child;

		start_listening(server, XCOMM_LISTEN_ACCEPT, attr);
		child = spawn(exchange_while_stopped, .transport = variant->transport,
			      .address = server->address, .attr = attr, .size = 4 * LARGE);
		await_accepted(server);
		await_stop(child);

		ASSERT_TRUE(arrived_whole(post_recv(server, .size = 4 * LARGE)));
		ASSERT_EQ(0, finish(post_send(server, .size = 4 * LARGE)));
		ASSERT_EQ(0, finish(post_send(server, .size = MEDIUM, .flags = XCOMM_ACK)));
		resume(child);
		ASSERT_EQ(0, await_exit(child));
	}
}

TEST_F(guest, tcp_goes_on_when_a_full_socket_has_room_again)
{
	struct side *client = &self->client, *server = &self->server;

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	run("ip link set lo up mtu 1500");
	write_file("/proc/sys/net/ipv4/tcp_wmem", "4096 4096 4096");
	side_open(client, "tcp", NULL);
	side_open(server, "tcp", NULL);
	ASSERT_EQ(0, try_listen(server, ip_address("127.0.0.1", 0), XCOMM_LISTEN_ACCEPT, NULL));
	join_listener(client, server, NULL);
	EXPECT_TRUE(burst_works(client, server));
}

TEST_HARNESS_MAIN
