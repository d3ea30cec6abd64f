// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Live endpoints move between transports, and nothing is lost, repeated or reordered. */
#include "support/am.h"
#include "support/fixture.h"
#include "support/netlink.h"
#include "support/rma.h"
#include "support/settings.h"
#include "support/shown.h"
#include "support/stream.h"

#define AM_ID 3
#define IN_ORDER 6

static bool is_on(struct side *side, uint8_t transport)
{
	return query(side, side->ep).transport == transport;
}

static void move(struct side *asker, struct side *other, uint8_t transport)
{
	CHECK_EQ(0, ask_to_move(asker->ep, transport));
	WAIT_UNTIL(is_on(asker, transport) && is_on(other, transport));
}

static void join_over(struct side *client, struct side *server, const char *transports,
		      const struct xcomm_ep_attr *attr)
{
	side_open(client, transports, NULL);
	side_open(server, transports, NULL);
	join(client, server, attr);
}

/* What one side has under way to the other while their connection changes. */
struct flow {
	struct side *from, *to;
	struct xcomm_region source, sink, sum;
	uint64_t additions;

	struct op *sends[IN_ORDER], *recvs[IN_ORDER], *adds[2];
	struct op *stream, *am, *put, *get, *flush;
};

static size_t any_size(void)
{
	static const size_t sizes[] = { TINY, TINY, SMALL, SMALL, SMALL, MEDIUM, LARGE };

	return 1 + random() % sizes[random() % ARRAY_SIZE(sizes)];
}

static struct flow open_flow(struct side *from, struct side *to)
{
	set_handler(to, AM_ID);
	return (struct flow){
		.from = from,
		.to = to,
		.source = pattern_region(to, LARGE, 1),
		.sink = blank_region(to, LARGE),
		.sum = register_memory(to, calloc(1, 8), 8, XCOMM_ACCESS_ALL),
	};
}

static struct op *add_one(struct flow *flow)
{
	return post_atomic(flow->from, .key = flow->sum.key, .operand = 1);
}

/* One tag for all, so that a message which overtook another would meet the wrong receive. */
static void post_message(struct flow *flow, int i)
{
	flow->sends[i] = post_send(flow->from, .size = any_size());
	flow->recvs[i] = post_recv(flow->to, .size = flow->sends[i]->args.size);
}

static void start_first_half(struct flow *flow)
{
	for (int i = 0; i < IN_ORDER / 2; i++)
		post_message(flow, i);
	flow->adds[0] = add_one(flow);
	flow->put = post_put(flow->from, .key = flow->sink.key, .size = any_size());
	flow->stream = post_stream_send(flow->from, .size = any_size());
}

static void start_second_half(struct flow *flow)
{
	flow->get = post_get(flow->from, .key = flow->source.key, .size = any_size());
	flow->am = post_am(flow->from, .tag = AM_ID, .size = any_size());
	for (int i = IN_ORDER / 2; i < IN_ORDER; i++)
		post_message(flow, i);
	flow->adds[1] = add_one(flow);
	flow->flush = post_flush(flow->from);
}

static void check_flow(struct flow *flow)
{
	uint64_t before = flow->additions;

	for (int i = 0; i < IN_ORDER; i++)
		CHECK(delivered(flow->sends[i], flow->recvs[i]));
	CHECK(streamed(flow->stream, flow->to));
	CHECK(am_delivered(flow->am, flow->to));
	CHECK(received(flow->get, 1));
	CHECK_EQ(0, finish(flow->put));
	CHECK_EQ(0, finish(flow->flush));
	CHECK(has_pattern(flow->sink.addr, flow->put->args.size, flow->put->args.seed));
	CHECK_EQ(0, finish(flow->adds[0]));
	CHECK_EQ(0, finish(flow->adds[1]));
	CHECK_EQ(2 * before + 1, flow->adds[0]->result.imm + flow->adds[1]->result.imm);
	flow->additions += 2;
	CHECK_EQ(flow->additions, *(uint64_t *)flow->sum.addr);
}

/* Either side asks, and sometimes both at once, for different things. */
static void ask_at_random(struct side *client, struct side *server)
{
	uint8_t other = is_on(client, XCOMM_TRANSPORT_UD) ? XCOMM_TRANSPORT_RDMA :
							    XCOMM_TRANSPORT_UD;

	CHECK_EQ(0, ask_to_move(random() % 2 ? client->ep : server->ep, other));
	if (random() % 8 == 0)
		CHECK_EQ(0, ask_to_move(server->ep, XCOMM_TRANSPORT_RDMA));
}

static void move_under_traffic(struct side *client, struct side *server, uint64_t count)
{
	struct flow flows[] = { open_flow(client, server), open_flow(server, client) };
	uint64_t goal = count_moves() + 2 * count;

	for (uint64_t round = 0; count_moves() < goal; round++) {
		name_case("round %llu", (unsigned long long)round);
		CHECK(round < 100 * count);
		for (int i = 0; i < 2; i++)
			start_first_half(&flows[i]);
		ask_at_random(client, server);
		for (int i = 0; i < 2; i++)
			start_second_half(&flows[i]);
		for (int i = 0; i < 2; i++)
			check_flow(&flows[i]);
	}
}

TEST_F_TIMEOUT(guest, every_byte_and_sum_is_right_after_a_thousand_moves, 3600)
{
	const struct xcomm_ep_attr *attrs[] = {
		EP_ATTR(.scheme = XCOMM_SCHEME_GET),
		EP_ATTR(.scheme = XCOMM_SCHEME_PUT, .auth_key = "key"),
	};

	srandom(atoi(required_env("XCOMM_TEST_SEED")));
	for (size_t i = 0; i < ARRAY_SIZE(attrs); i++) {
		join_over(&self->client, &self->server, "rdma,ud", attrs[i]);
		move_under_traffic(&self->client, &self->server,
				   getenv("XCOMM_TEST_BRIEF") ? scaled(15, 4) : 500);
		side_close(&self->client);
		side_close(&self->server);
	}
}

TEST_F(guest, endpoint_on_tcp_moves_to_either)
{
	for (uint8_t i = 0; i < 2; i++) {
		join_over(&self->client, &self->server, "tcp,rdma,ud", NULL);
		ASSERT_TRUE(is_on(&self->client, XCOMM_TRANSPORT_TCP));
		ASSERT_TRUE(transfer_works(&self->client, &self->server, LARGE));
		move(&self->client, &self->server, i ? XCOMM_TRANSPORT_UD : XCOMM_TRANSPORT_RDMA);
		EXPECT_TRUE(transfer_works(&self->client, &self->server, LARGE));
		EXPECT_TRUE(transfer_works(&self->server, &self->client, SMALL));
		side_close(&self->client);
		side_close(&self->server);
	}
}

TEST_F(guest, rendezvous_that_waits_for_its_receive_outlasts_moves)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *sends[2];

	join_over(client, server, "rdma,ud", EP_ATTR(.scheme = XCOMM_SCHEME_GET));
	for (int i = 0; i < 2; i++) {
		sends[i] = post_send(client, .tag = i, .size = WINDOWS);
		await_unexpected(server, i);
	}
	move(server, client, XCOMM_TRANSPORT_UD);
	EXPECT_TRUE(delivered(sends[0], post_recv(server, .tag = 0, .size = WINDOWS)));
	move(client, server, XCOMM_TRANSPORT_RDMA);
	EXPECT_TRUE(delivered(sends[1], post_recv(server, .tag = 1, .size = WINDOWS)));
}

TEST_F(guest, closed_region_stays_closed_after_a_move)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;
	uint64_t key;

	join_over(client, server, "rdma,ud", NULL);
	region = blank_region(server, LARGE);
	key = region.key;
	ASSERT_TRUE(access_works(client, &region, LARGE));
	move(client, server, XCOMM_TRANSPORT_UD);
	ASSERT_TRUE(access_works(client, &region, LARGE));
	ASSERT_EQ(0, finish(post_region_close(server, &region)));
	move(client, server, XCOMM_TRANSPORT_RDMA);
	EXPECT_EQ(-EKEYREVOKED, finish(post_get(client, .key = key, .size = LARGE)));
}

TEST_F(guest, close_during_a_move_delivers_what_was_sent)
{
	struct side *client = &self->client, *server = &self->server;

	side_open(client, "rdma,ud", NULL);
	side_open(server, "rdma,ud", NULL);
	for (unsigned int round = 0; round < scaled(12, 4); round++) {
		struct op *send, *recv;

		join(client, server, NULL);
		recv = post_recv(server, .size = LARGE);
		ASSERT_EQ(0, ask_to_move(round % 2 ? client->ep : server->ep, XCOMM_TRANSPORT_UD));
		for (unsigned int i = 0; i < round / 2; i++)
			ASSERT_TRUE(delivered(post_send(server), post_recv(client)));
		send = post_send(client, .size = LARGE);
		EXPECT_EQ(0, finish(post_close(client)));
		EXPECT_TRUE(delivered(send, recv));
		EXPECT_EQ(-ESHUTDOWN, await_event(server, XCOMM_KIND_ERROR).status);
	}
}

TEST_F(guest, naming_rdma_alone_means_a_queue_pair_of_ones_own)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t before = count_moves();

	side_open(client, "rdma,ud", NULL);
	side_open(server, "rdma", NULL);
	join(client, server, NULL);
	EXPECT_EQ(-EPROTONOSUPPORT, ask_to_move(server->ep, XCOMM_TRANSPORT_UD));
	ask_to_move(client->ep, XCOMM_TRANSPORT_UD);
	WAIT_UNTIL(ask_to_move(client->ep, XCOMM_TRANSPORT_UD) == -EPROTONOSUPPORT);
	EXPECT_TRUE(transfer_works(client, server, LARGE));
	EXPECT_EQ(before, count_moves());
}

TEST_F(guest, command_moves_an_endpoint_and_shows_its_moves)
{
	struct side *client = &self->client, *server = &self->server;

	join_over(client, server, "rdma,ud", NULL);
	output_of("move %llu ud", id_of(client->ep));
	WAIT_UNTIL(is_on(client, XCOMM_TRANSPORT_UD) && is_on(server, XCOMM_TRANSPORT_UD));
	EXPECT_EQ(2, count_of(listed("endpoints"), "transport=ud counters/moves=1"));
}

/* Peers of one key move into one protection domain, where the region is registered once. */
TEST_F(guest, peers_with_one_key_share_a_registration)
{
	const struct xcomm_ep_attr *keyed = EP_ATTR(.auth_key = "key");
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;
	int mrs = 0;

	side_open(client, "rdma", NULL);
	side_open(server, "rdma", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, keyed);
	region = blank_region(server, MIB);
	for (int peer = 0; peer < 6; peer++) {
		uint64_t before = counter("rdma", XCOMM_A_COUNTERS_BYTES_ONE_SIDED);

		join_listener(client, server, keyed);
		WAIT_UNTIL(access_works(client, &region, SMALL) &&
			   counter("rdma", XCOMM_A_COUNTERS_BYTES_ONE_SIDED) > before);
		mrs = mrs ?: rdma_resources("mr", "xcomm");
	}
	EXPECT_EQ(mrs, rdma_resources("mr", "xcomm"));
	EXPECT_LT(0, mrs);
	ASSERT_EQ(0, finish(post_region_close(server, &region)));
}

TEST_HARNESS_MAIN
