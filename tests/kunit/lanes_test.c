// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Further lanes that do not come up, or that knock without the right to. */
#include "peer.h"
#include "proto/ep/auth.h"

#define RDMA XCOMM_TRANSPORT_RDMA

struct welcome {
	struct xcomm_frame head;
	__le64 source;
	__le64 endpoint;
	__le64 secret;
	union xcomm_proof proof;
	struct xcomm_wire_lane lane;
} __packed;

static struct rig *start_with_two_lanes(struct kunit *test, const char *name)
{
	struct rig *rig = rig_start(test, "%s", name);

	rig->client.attr.transports[0] = RDMA;
	rig->client.attr.max_lanes = 2;
	rig->server.attr = rig->client.attr;
	return rig;
}

/* As a raw server, which offers a second lane at @port. */
static void expect_one_lane(struct rig *rig, u16 port)
{
	struct welcome welcome = {
		.head = XCOMM_FRAME_HEAD(WELCOME, XCOMM_WIRE_NEWEST, sizeof(welcome)),
		.source = cpu_to_le64(RAW_SOURCE),
		.lane = { { [10] = 0xff, 0xff, 192, 0, 2, 1 }, cpu_to_le16(port) },
	};
	struct xcomm_greeting greeting;
	struct scripted_end *peer;
	struct xcomm_info info;

	rig_dial(rig);
	AWAIT(rig->test, (peer = scripted_raw_answer(&greeting, 0)));
	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	scripted_raw_send(peer, &welcome, sizeof(welcome));

	KUNIT_EXPECT_EQ(rig->test, peer_expect(rig, peer, XCOMM_FRAME_LANES).head.arg, BIT(0));
	side_await(&rig->client, XCOMM_KIND_CONNECTED, rig->client.ep);
	KUNIT_ASSERT_EQ(rig->test, xcomm_query(rig->client.worker, rig->client.ep, &info), 0);
	KUNIT_EXPECT_EQ(rig->test, info.lanes, 1);
	KUNIT_EXPECT_TRUE(rig->test, peer_sync(rig, peer));
}

static void a_client_does_without_a_lane_where_nobody_listens(struct kunit *test)
{
	struct rig *rig = start_with_two_lanes(test, "refused");

	scripted_raw_listen(RDMA, &rig->addr);
	expect_one_lane(rig, ntohs(*port_number(&rig->addr)) + 1);
}

static void a_client_does_without_a_lane_that_gets_no_answer(struct kunit *test)
{
	struct rig *rig = start_with_two_lanes(test, "silent");

	rig->client.attr.attempt_timeout_ms = 1000;
	scripted_raw_listen(RDMA, &rig->addr);
	expect_one_lane(rig, ntohs(*port_number(&rig->addr)));
}

static int knock_as_lane(struct rig *rig, const struct welcome *welcome, u8 lane, u64 flipped)
{
	struct xcomm_greeting greeting = peer_greeting();
	__le64 secret = welcome->secret ^ cpu_to_le64(flipped);
	union xcomm_sockaddr addr = rig->addr;
	struct xcomm_ep_attr attr = {};

	greeting.lane = lane;
	greeting.target = welcome->source;
	greeting.client_id = welcome->endpoint;
	xcomm_attr_mix_key(&attr, &secret, sizeof(secret));
	xcomm_greeting_sign(&greeting, &attr);
	*port_number(&addr) = htons(le16_to_cpu(welcome->lane.port));
	return peer_await_answer(rig, scripted_raw_connect(RDMA, &addr, &greeting));
}

static void a_server_takes_an_offered_lane_once_and_only_with_its_secret(struct kunit *test)
{
	struct rig *rig = start_with_two_lanes(test, "secret");
	struct xcomm_greeting greeting = peer_greeting();
	struct scripted_end *peer;
	struct welcome welcome;
	int size;

	rig_listen(rig, XCOMM_LISTEN_ACCEPT);
	greeting.max_lanes = 2;
	peer = scripted_raw_connect(RDMA, &rig->addr, &greeting);
	KUNIT_ASSERT_EQ(test, peer_await_answer(rig, peer), 0);
	PEER_SEND(rig, peer, HELLO);
	AWAIT(test, (size = scripted_raw_receive(peer, &welcome, sizeof(welcome))));
	KUNIT_ASSERT_EQ(test, size, sizeof(welcome));

	KUNIT_EXPECT_EQ(test, knock_as_lane(rig, &welcome, 1, BIT_ULL(63)), XCOMM_REJECT_REFUSED);
	KUNIT_EXPECT_EQ(test, knock_as_lane(rig, &welcome, 2, 0), XCOMM_REJECT_REFUSED);
	KUNIT_EXPECT_EQ(test, knock_as_lane(rig, &welcome, 1, 0), 0);
	KUNIT_EXPECT_EQ(test, knock_as_lane(rig, &welcome, 1, 0), XCOMM_REJECT_REFUSED);

	/* The second lane has not said HELLO, and the client gives it up. */
	PEER_SEND(rig, peer, LANES, .arg = BIT(0));
	side_await(&rig->server, XCOMM_KIND_CONNECTED, ANY_HANDLE);
	KUNIT_EXPECT_TRUE(test, peer_sync(rig, peer));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_client_does_without_a_lane_where_nobody_listens),
	KUNIT_CASE(a_client_does_without_a_lane_that_gets_no_answer),
	KUNIT_CASE(a_server_takes_an_offered_lane_once_and_only_with_its_secret),
	{},
};

RIG_SUITE("xcomm_lanes", cases);
