// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams: ordered bytes without boundaries, back-pressure, readiness and their end. */
#include "support/fixture.h"
#include "support/stats.h"
#include "support/stream.h"
#include "support/trap.h"

#define MAX_PIECES 24
#define PIECES ((int)scaled(MAX_PIECES, 8))

/* One direction of a stream, whose sends and receives cut it in different places. */
struct flow {
	char *bytes;
	size_t size;
	struct op *sends[MAX_PIECES], *recvs[MAX_PIECES];
};

static void send_pieces(struct flow *flow, struct side *from, unsigned int *seed)
{
	flow->bytes = map_pages(PIECES * 2 * LARGE, PROT_READ | PROT_WRITE);
	flow->size = 0;
	for (int i = 0; i < PIECES; i++) {
		size_t size = random_size(seed, 2 * LARGE);

		fill_pattern(flow->bytes + flow->size, size, *seed);
		flow->sends[i] = post_stream_send(from, .buf = flow->bytes + flow->size,
						  .size = size, .flags = i % 3 ? 0 : XCOMM_MORE);
		flow->size += size;
	}
}

static void receive_pieces(struct flow *flow, struct side *to, unsigned int *seed)
{
	size_t left = flow->size;

	for (int i = 0; i < PIECES; i++) {
		size_t size = i < PIECES - 1 ? random_size(seed, left / 2) : left;

		flow->recvs[i] = post_stream_recv(to, .size = size, .flags = XCOMM_WAITALL);
		left -= size;
	}
}

static void check_pieces(const struct flow *flow)
{
	const char *next = flow->bytes;

	for (int i = 0; i < PIECES; i++) {
		struct op *recv = flow->recvs[i];

		CHECK_EQ(0, finish(recv));
		CHECK_EQ(XCOMM_KIND_STREAM_RECV, recv->result.kind);
		CHECK_EQ(recv->args.size, recv->result.length);
		CHECK(!memcmp(recv->args.buf, next, recv->args.size));
		CHECK(guards_are_blank(recv->args.buf, recv->args.size));
		CHECK(!i || flow->recvs[i - 1]->position < recv->position);
		next += recv->args.size;
	}
	for (int i = 0; i < PIECES; i++)
		CHECK_EQ(0, finish(flow->sends[i]));
}

TEST_F(apart, bytes_flow_both_ways_in_order_however_they_are_cut)
{
	const struct xcomm_ep_attr *attrs[] = {
		EP_ATTR(.scheme = XCOMM_SCHEME_GET),
		EP_ATTR(.scheme = XCOMM_SCHEME_PUT, .zcopy_threshold = XCOMM_ALWAYS),
		EP_ATTR(.rndv_threshold = XCOMM_NEVER),
		EP_ATTR(.rndv_threshold = XCOMM_ALWAYS),
	};
	struct side *sides[] = { &self->client, &self->server };

	for (unsigned int round = 0; round < ARRAY_SIZE(attrs); round++) {
		unsigned int seed = 10 * variant->id + round;
		struct flow flows[2];

		name_case("attributes %u, seed %u", round, seed);
		join(sides[0], sides[1], attrs[round]);
		for (int i = 0; i < 2; i++)
			send_pieces(&flows[i], sides[i], &seed);
		for (int i = 0; i < 2; i++)
			receive_pieces(&flows[i], sides[!i], &seed);
		for (int i = 0; i < 2; i++)
			check_pieces(&flows[i]);
	}
	name_case("several windows");
	EXPECT_TRUE(streamed(post_stream_send(sides[0], .size = WINDOWS), sides[1]));
}

/* The receive ended with @status and the first @length of @bytes, and wrote no more. */
static bool got(struct op *recv, int status, const char *bytes, size_t length)
{
	const struct op_args *args = &recv->args;

	if (finish(recv) != status || recv->result.length != length)
		return complain(recv, "the status or the length is wrong");
	return !memcmp(args->buf, bytes, length) && guards_are_blank(args->buf, args->size) &&
	       is_blank(args->buf + length, args->size - length);
}

/* Returns once the peer's kernel has the bytes. */
static void deposit(struct side *from, char *bytes, size_t size)
{
	CHECK_EQ(0, finish(post_stream_send(from, .buf = bytes, .size = size, .flags = XCOMM_ACK)));
}

TEST_F(pair, receive_takes_what_is_there_or_waits_for_all_that_it_asked)
{
	struct side *client = &self->client, *server = &self->server;
	char *bytes = pattern_buffer(LARGE, 1);
	struct op *recv = post_stream_recv(server, .size = MEDIUM), *send;

	name_case("an empty send ends no receive");
	send = plain_op(client);
	ASSERT_EQ(0, xcomm_stream_send(client->worker, client->ep, NULL, 0, op_id(send), 0));
	ASSERT_EQ(0, finish(send));
	settle(client, server);
	ASSERT_TRUE(is_pending(recv));
	deposit(client, bytes, TINY);
	ASSERT_TRUE(got(recv, 0, bytes, TINY));
	EXPECT_EQ(server->ep, recv->result.handle);

	name_case("two sends that wait, and an empty receive");
	deposit(client, bytes, SMALL);
	deposit(client, bytes + SMALL, SMALL);
	recv = plain_op(server);
	ASSERT_EQ(0, xcomm_stream_recv(server->worker, server->ep, NULL, 0, op_id(recv), 0));
	ASSERT_EQ(0, finish(recv));
	ASSERT_TRUE(got(post_stream_recv(server, .size = 1), 0, bytes, 1));
	ASSERT_TRUE(got(post_stream_recv(server, .size = MEDIUM), 0, bytes + 1, 2 * SMALL - 1));

	name_case("waiting for all");
	recv = post_stream_recv(server, .size = LARGE, .flags = XCOMM_WAITALL);
	deposit(client, bytes, SMALL);
	ASSERT_TRUE(is_pending(recv));
	deposit(client, bytes + SMALL, LARGE - SMALL);
	ASSERT_TRUE(got(recv, 0, bytes, LARGE));

	name_case("cancelling");
	recv = post_stream_recv(server, .size = MEDIUM, .flags = XCOMM_WAITALL);
	deposit(client, bytes, SMALL);
	cancel(recv);
	ASSERT_TRUE(got(recv, -ECANCELED, bytes, SMALL));
	EXPECT_TRUE(streamed(post_stream_send(client, .size = SMALL), server));
}

TEST_F(pair, send_of_several_frames_is_buffered_only_where_no_receive_has_room)
{
	struct side *client = &self->client, *server = &self->server;
	const char *transport = variant->transport;
	uint64_t buffered = counter(transport, XCOMM_A_COUNTERS_BYTES_BUFFERED);
	struct op *recv = post_stream_recv(server, .size = 2 * MEDIUM, .flags = XCOMM_WAITALL);
	char *bytes = pattern_buffer(2 * MEDIUM, 1);

	deposit(client, bytes, MEDIUM);
	deposit(client, bytes + MEDIUM, MEDIUM);
	ASSERT_TRUE(got(recv, 0, bytes, 2 * MEDIUM));
	EXPECT_EQ(buffered, counter(transport, XCOMM_A_COUNTERS_BYTES_BUFFERED));

	name_case("a receive that ends within a frame");
	recv = post_stream_recv(server, .size = MEDIUM / 2, .flags = XCOMM_WAITALL);
	deposit(client, bytes, MEDIUM);
	ASSERT_TRUE(got(recv, 0, bytes, MEDIUM / 2));
	recv = post_stream_recv(server, .size = MEDIUM - MEDIUM / 2, .flags = XCOMM_WAITALL);
	ASSERT_TRUE(got(recv, 0, bytes + MEDIUM / 2, MEDIUM - MEDIUM / 2));
	EXPECT_LT(counter(transport, XCOMM_A_COUNTERS_BYTES_BUFFERED), buffered + MEDIUM);
}

TEST_F(pair, sender_waits_for_a_reader_and_holds_up_nothing_else)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t count = 9 * MIB / 8 / MEDIUM;
	char *bytes = pattern_buffer(count * MEDIUM, 1);
	struct op *send = NULL;

	for (size_t i = 0; i < count; i++)
		send = post_stream_send(client, .buf = bytes + i * MEDIUM, .size = MEDIUM);
	ASSERT_TRUE(transfer_works(client, server, LARGE));
	ASSERT_TRUE(streamed(post_stream_send(server, .size = MEDIUM), client));
	settle(client, server);
	EXPECT_TRUE(is_pending(send));
	EXPECT_GT(MIB + 64 * KIB, usage(XCOMM_A_USAGE_UNEXPECTED_BYTES));
	ASSERT_TRUE(received(
		post_stream_recv(server, .size = count * MEDIUM, .flags = XCOMM_WAITALL), 1));
	ASSERT_EQ(0, finish(send));

	name_case("a large send waits until its last byte has been received");
	send = post_stream_send(client, .buf = bytes, .size = LARGE);
	ASSERT_TRUE(received(post_stream_recv(server, .size = MEDIUM, .flags = XCOMM_WAITALL), 1));
	settle(client, server);
	EXPECT_TRUE(is_pending(send));
	EXPECT_TRUE(got(post_stream_recv(server, .size = LARGE - MEDIUM, .flags = XCOMM_WAITALL), 0,
			bytes + MEDIUM, LARGE - MEDIUM));
	EXPECT_EQ(0, finish(send));
}

static void check_ready(struct op *ready, xcomm_handle ep, uint64_t value, size_t length)
{
	CHECK_EQ(0, finish(ready));
	CHECK_EQ(XCOMM_KIND_STREAM_READY, ready->result.kind);
	CHECK_EQ(ep, ready->result.handle);
	CHECK_EQ(value, ready->result.value);
	CHECK_EQ(length, ready->result.length);
}

TEST_F(pair, worker_reports_which_endpoints_have_data_with_their_values)
{
	struct side *client = &self->client, *server = &self->server;
	xcomm_handle first_out = client->ep, first = server->ep;
	char *bytes = pattern_buffer(SMALL, 1);
	struct op *ready = post_ready(server), *recv;

	ASSERT_EQ(0, xcomm_ep_set_value(server->worker, first, 11));
	join(client, server, EP_ATTR(.value = 22));
	EXPECT_TRUE(is_pending(ready));
	deposit(client, bytes, SMALL);
	check_ready(ready, server->ep, 22, SMALL);

	name_case("not named again until it has had a receive");
	ready = post_ready(server);
	deposit(client, bytes, TINY);
	ASSERT_TRUE(is_pending(ready));
	ASSERT_TRUE(got(post_stream_recv(server, .size = SMALL), 0, bytes, SMALL));
	check_ready(ready, server->ep, 22, TINY);

	name_case("not named while a receive is posted");
	ready = post_ready(server);
	recv = post_stream_recv(server, .handle = first, .size = SMALL);
	ASSERT_EQ(0,
		  finish(post_stream_send(client, .handle = first_out, .size = SMALL, .seed = 2)));
	ASSERT_TRUE(received(recv, 2));
	ASSERT_TRUE(is_pending(ready));
	cancel(ready);
	ASSERT_EQ(-ECANCELED, finish(ready));

	name_case("a large send, and the end of the stream");
	post_stream_send(client, .handle = first_out, .size = LARGE, .seed = 3);
	check_ready(post_ready(server), first, 11, LARGE);
	recv = post_stream_recv(server, .handle = first, .size = LARGE, .flags = XCOMM_WAITALL);
	ASSERT_TRUE(received(recv, 3));
	post_shutdown(client, .handle = first_out);
	check_ready(post_ready(server), first, 11, 0);
}

TEST_F(pair, shutdown_ends_one_direction_after_its_bytes)
{
	struct side *client = &self->client, *server = &self->server;
	const size_t total = SMALL + LARGE + TINY;
	char *bytes = pattern_buffer(total, 1);
	struct op *shutdown, *recv;

	post_stream_send(client, .buf = bytes, .size = SMALL);
	post_stream_send(client, .buf = bytes + SMALL, .size = LARGE);
	post_stream_send(client, .buf = bytes + SMALL + LARGE, .size = TINY);
	shutdown = post_shutdown(client);
	EXPECT_EQ(-EPIPE, finish(post_stream_send(client, .size = TINY)));
	settle(client, server);

	recv = post_stream_recv(server, .size = total + 1, .flags = XCOMM_WAITALL);
	EXPECT_TRUE(got(recv, -ENODATA, bytes, total));
	EXPECT_TRUE(got(post_stream_recv(server, .size = SMALL), -ENODATA, bytes, 0));
	EXPECT_EQ(0, finish(shutdown));
	EXPECT_EQ(XCOMM_KIND_STREAM_SHUTDOWN, shutdown->result.kind);

	name_case("the other direction");
	EXPECT_TRUE(streamed(post_stream_send(server, .size = LARGE), client));
	deposit(server, bytes, SMALL);
	ASSERT_EQ(0, finish(post_shutdown(server)));
	ASSERT_EQ(0, finish(post_close(server)));
	EXPECT_EQ(-ESHUTDOWN, await_event(client, XCOMM_KIND_ERROR).status);
	EXPECT_TRUE(got(post_stream_recv(client, .size = MEDIUM), 0, bytes, SMALL));
	EXPECT_TRUE(got(post_stream_recv(client, .size = MEDIUM), -ENODATA, bytes, 0));
}

TEST_F(apart, stream_that_ends_without_a_shutdown_gives_its_bytes_and_then_the_status)
{
	struct side *client = &self->client, *server = &self->server;
	char *bytes = pattern_buffer(MEDIUM, 1);

	for (int mode = 0; mode < 4; mode++) {
		int status = mode & 1 ? -ECONNRESET : -ESHUTDOWN;
		struct op *recv = NULL;

		name_case("status %d, the receive comes %s", status, mode & 2 ? "first" : "last");
		join(client, server, NULL);
		if (mode & 2)
			recv = post_stream_recv(server, .size = LARGE, .flags = XCOMM_WAITALL);
		deposit(client, bytes, MEDIUM);
		ASSERT_EQ(0, finish(post_close(client, .flags = mode & 1 ? XCOMM_FORCE : 0)));
		ASSERT_EQ(status, await_event(server, XCOMM_KIND_ERROR).status);
		ASSERT_TRUE(recv ? got(recv, status, bytes, MEDIUM) :
				   got(post_stream_recv(server, .size = LARGE), 0, bytes, MEDIUM));
		ASSERT_TRUE(got(post_stream_recv(server, .size = LARGE), status, bytes, 0));
		ASSERT_EQ(status, finish(post_stream_send(server, .size = SMALL)));
	}
}

TEST_F(apart, bad_buffer_fails_its_operation_and_a_failed_send_breaks_the_stream)
{
	struct side *client = &self->client, *server = &self->server;
	char *bytes = pattern_buffer(SMALL, 1), *bad = map_pages(LARGE, PROT_NONE);
	const size_t sizes[] = { SMALL, LARGE };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct op *recv;

		name_case("a send of %zu bytes", sizes[i]);
		join(client, server, NULL);
		recv = post_stream_recv(server, .size = 2 * LARGE, .flags = XCOMM_WAITALL);
		deposit(client, bytes, SMALL);
		ASSERT_EQ(-EFAULT, finish(post_stream_send(client, .buf = bad, .size = sizes[i])));
		ASSERT_EQ(-EREMOTEIO, finish(recv));
		ASSERT_EQ(SMALL, recv->result.length);
		ASSERT_TRUE(has_pattern(recv->args.buf, SMALL, 1));
		ASSERT_EQ(-EPIPE, finish(post_stream_send(client, .size = TINY)));
		ASSERT_EQ(-EREMOTEIO, finish(post_stream_recv(server, .size = TINY)));

		name_case("a receive of %zu bytes", sizes[i]);
		post_stream_send(server, .size = sizes[i]);
		ASSERT_EQ(-EFAULT, finish(post_stream_recv(client, .buf = bad, .size = sizes[i])));
		settle(client, server);
	}
}

static void check_scattered(struct side *from, struct side *to, size_t size)
{
	const char *bytes = pattern_buffer(size, size);
	struct iovec *out = scatter_bytes(bytes, size, 7, 1), *in = scatter(size, 12, 2);
	struct op *send = plain_op(from), *recv = plain_op(to);

	CHECK_EQ(0, xcomm_stream_sendv(from->worker, from->ep, out, 7, op_id(send), 0));
	CHECK_EQ(0, xcomm_stream_recvv(to->worker, to->ep, in, 12, op_id(recv), XCOMM_WAITALL));
	CHECK_EQ(0, finish(send));
	CHECK_EQ(0, finish(recv));
	CHECK(segments_hold(in, 12, bytes));
}

TEST_F(pair, send_that_fails_on_submission_leaves_no_gap)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *first = post_stream_send(client, .size = SMALL, .flags = XCOMM_MORE);
	struct op *bad = post_stream_send(client, .size = SMALL, .slice = { .region = client->ep },
					  .flags = XCOMM_MORE);
	struct op *last = post_stream_send(client, .size = SMALL);
	struct op *recv = post_stream_recv(server, .size = 2 * SMALL, .flags = XCOMM_WAITALL);

	EXPECT_EQ(0, finish(first));
	EXPECT_EQ(-EBADF, finish(bad));
	EXPECT_EQ(-EPIPE, finish(last));
	EXPECT_EQ(-EREMOTEIO, finish(recv));
	EXPECT_EQ(SMALL, recv->result.length);
}

TEST_F(pair, forced_close_cancels_a_receive_that_waits_for_a_page)
{
	struct trap trap = set_trap(SMALL);
	struct op *recv = post_stream_recv(&self->server, .buf = trap.buf, .size = SMALL);

	post_stream_send(&self->client, .size = SMALL);
	await_fault(trap);
	EXPECT_EQ(0, finish(post_close(&self->server, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECANCELED, finish(recv));
	EXPECT_EQ(0, recv->result.length);
}

TEST_F(pair, send_that_is_refused_breaks_the_stream)
{
	struct op *send = post_stream_send(&self->client, .size = LARGE);
	char *bad = map_pages(LARGE, PROT_NONE);

	ASSERT_EQ(-EFAULT, finish(post_stream_recv(&self->server, .buf = bad, .size = LARGE)));
	EXPECT_EQ(-ESHUTDOWN, finish(send));
	EXPECT_EQ(-EPIPE, finish(post_stream_send(&self->client, .size = TINY)));
}

TEST_F(pair, close_lets_a_receive_finish_its_part_of_a_large_send)
{
	struct op *send = post_stream_send(&self->client, .size = HUGE), *recv, *close;

	ASSERT_EQ(0, finish(post_stream_recv(&self->server, .size = TINY)));
	recv = post_stream_recv(&self->server, .size = LARGE, .flags = XCOMM_MORE);
	close = post_close(&self->server);
	EXPECT_EQ(0, finish(recv));
	EXPECT_EQ(LARGE, recv->result.length);
	EXPECT_EQ(-ESHUTDOWN, finish(send));
	EXPECT_EQ(0, finish(close));
}

TEST_F(apart, stream_works_when_the_quota_has_room_only_for_the_endpoint)
{
	struct op *send, *recv;

	reopen(&self->server, WORKER_ATTR(.peer_memory = 32 * KIB));
	join(&self->client, &self->server, NULL);
	send = post_stream_send(&self->client, .size = MEDIUM);
	recv = post_stream_recv(&self->server, .size = MEDIUM, .flags = XCOMM_WAITALL);
	ASSERT_EQ(0, finish(recv));
	EXPECT_TRUE(has_pattern(recv->args.buf, MEDIUM, send->args.seed));
	EXPECT_EQ(0, finish(send));
}

TEST_F(pair, send_may_be_scattered_injected_or_quiet)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *send;

	for_each_size(size)
		check_scattered(client, server, size);
	send = post_stream_send(client, .size = XCOMM_MAX_INJECT,
				.flags = XCOMM_INJECT | XCOMM_QUIET | XCOMM_MORE);
	fill_blank(send->args.buf, XCOMM_MAX_INJECT);
	settle(client, server);
	EXPECT_TRUE(received(post_stream_recv(server, .size = XCOMM_MAX_INJECT), send->args.seed));
	EXPECT_TRUE(is_pending(send));
}

TEST_F(pair, page_fault_holds_up_the_stream_in_order_and_nothing_else)
{
	struct side *client = &self->client, *server = &self->server;

	for (int i = 0; i < 4; i++) {
		size_t size = i & 1 ? LARGE : SMALL;
		struct trap trap = set_trap(size);
		struct op *send =
			post_stream_send(client, .buf = i & 2 ? trap.buf : NULL, .size = size);
		struct op *later = post_stream_send(client, .size = SMALL);
		struct op *recv = post_stream_recv(server, .buf = i & 2 ? NULL : trap.buf,
						   .size = size, .flags = XCOMM_WAITALL);

		name_case("%zu bytes, the fault at the %s", size, i & 2 ? "sender" : "receiver");
		await_fault(trap);
		ASSERT_TRUE(transfer_works(client, server, LARGE));
		ASSERT_TRUE(is_pending(recv));
		fill_trap(trap, i & 2 ? send->args.seed : 1);
		ASSERT_TRUE(received(recv, send->args.seed));
		ASSERT_TRUE(streamed(later, server));
	}
}

TEST_F(apart, stream_to_a_workers_address_gives_it_an_endpoint)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;
	struct op *send;

	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	ASSERT_EQ(0, xcomm_connect_worker(client->worker, &address, NULL, &client->ep));
	ASSERT_TRUE(transfer_works(client, server, SMALL));
	ASSERT_EQ(0, events_waiting(server, XCOMM_KIND_CONNECTED));
	send = post_stream_send(client, .size = SMALL);
	server->ep = await_event(server, XCOMM_KIND_CONNECTED).handle;
	EXPECT_TRUE(streamed(send, server));
	EXPECT_TRUE(streamed(post_stream_send(server, .size = LARGE), client));
	EXPECT_EQ(0, finish(post_close(server)));
}

TEST_HARNESS_MAIN
