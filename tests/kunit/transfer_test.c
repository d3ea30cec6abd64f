// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A kernel consumer's messages: each shape of buffer and each scheme, on each transport. */
#include "peer.h"

#define LARGE (SZ_512K + 4321)

static const struct medium {
	const char *name;
	u8 real; /* or zero for the script */
	struct script script;
} media[] = {
	{ "scripted" },
	{ "scripted, cramped", .script = { .room = 1, .max_io_pages = 5, .revokes_late = true } },
	{ "scripted, lending", .script = { .keeps_page_refs = true } },
	{ "local", XCOMM_TRANSPORT_LOCAL },
	{ "tcp", XCOMM_TRANSPORT_TCP },
	{ "rdma", XCOMM_TRANSPORT_RDMA },
};

KUNIT_ARRAY_PARAM_DESC(media, media, name);

static struct rig *connect_with(struct kunit *test, enum xcomm_scheme scheme, u64 rndv_threshold)
{
	const struct medium *medium = test->param_value;
	struct rig *rig = medium->real ? rig_start_real(test, medium->real) :
					 rig_start(test, "scheme %d", scheme);

	if (!medium->real)
		scripted_set(FIRST, &medium->script);
	rig->client.attr.scheme = scheme;
	rig->client.attr.rndv_threshold = rndv_threshold;
	rig->server.attr = rig->client.attr;
	rig_connect(rig);
	return rig;
}

/* All at once, each into another shape than it came from. The last is truncated. */
static void send_each_size(struct rig *rig, enum buffer_shape shape)
{
	static const size_t sizes[] = { 0, 1, 5000, 70001, 40000 };
	struct op *sends[ARRAY_SIZE(sizes)], *recvs[ARRAY_SIZE(sizes)];
	const size_t last = ARRAY_SIZE(sizes) - 1;
	u64 tag = shape * ARRAY_SIZE(sizes);

	for (size_t i = 0; i <= last; i++) {
		rig->shape = shape;
		sends[i] = op_send(&rig->client, tag + i, sizes[i], 0);
		rig->shape = (shape + i) % NR_BUFFER_SHAPES;
		recvs[i] = op_recv(&rig->server, rig->server.ep, tag + i,
				   i == last ? sizes[i] / 2 : sizes[i] + 100);
	}
	for (size_t i = 0; i <= last; i++) {
		KUNIT_EXPECT_EQ(rig->test, op_await(sends[i]), 0);
		KUNIT_EXPECT_EQ(rig->test, op_await(recvs[i]), i == last ? -EMSGSIZE : 0);
		KUNIT_EXPECT_EQ(rig->test, recvs[i]->req.completion.length, sizes[i]);
	}
}

static void send_each_shape(struct rig *rig)
{
	for (int shape = 0; shape < NR_BUFFER_SHAPES; shape++)
		send_each_size(rig, shape);
}

static void by_default(struct kunit *test)
{
	send_each_shape(connect_with(test, XCOMM_SCHEME_AUTO, 0));
}

static void by_get(struct kunit *test)
{
	send_each_shape(connect_with(test, XCOMM_SCHEME_GET, XCOMM_ALWAYS));
}

static void by_put(struct kunit *test)
{
	send_each_shape(connect_with(test, XCOMM_SCHEME_PUT, XCOMM_ALWAYS));
}

static void without_rendezvous(struct kunit *test)
{
	send_each_shape(connect_with(test, XCOMM_SCHEME_AUTO, XCOMM_NEVER));
}

/* The linear map is what a device can reach. */
static void only_vmalloc_memory_is_copied(struct kunit *test)
{
	struct rig *rig = connect_with(test, XCOMM_SCHEME_AUTO, 0);
	u8 id = rig->client.attr.transports[0];
	u64 before = xcomm_counter_read(id, XCOMM_BYTES_SENT_ZERO_COPY);

	rig_transfer(&rig->server, 1, LARGE);
	rig->shape = BUFFER_VMALLOC;
	rig_transfer(&rig->server, 2, SZ_64K);
	KUNIT_EXPECT_EQ(test, xcomm_counter_read(id, XCOMM_BYTES_SENT_ZERO_COPY) - before, LARGE);
}

static void delivered_after_the_sender_has_gone(struct kunit *test)
{
	struct rig *rig = connect_with(test, XCOMM_SCHEME_AUTO, 0);

	KUNIT_ASSERT_EQ(test, op_await(op_send(&rig->client, 1, 3000, 0)), 0);
	side_destroy(&rig->client);
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->server), -ESHUTDOWN);
	side_close(&rig->server, 0);
	KUNIT_EXPECT_EQ(test, side_await_closed(&rig->server), 0);
	KUNIT_EXPECT_EQ(test, op_await(op_recv(&rig->server, XCOMM_ANY_SOURCE, 1, 3000)), 0);
}

static void shared_message_is_read_and_written_by_turns(struct kunit *test)
{
	struct rig *rig = rig_start(test, "RNDV with GET and SHARE");
	struct scripted_end *peer = peer_be_dialled(rig, 0);
	const size_t length = 2 * XCOMM_MAX_PULL;
	struct op *recv;

	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
	recv = op_recv(&rig->client, XCOMM_ANY_SOURCE, 0, length);
	PEER_SEND(rig, peer, RNDV, .id = 1, .length = length,
		  .flags = XCOMM_BEGIN_READ | XCOMM_BEGIN_SHARE);

	KUNIT_EXPECT_EQ(test, peer_expect(rig, peer, XCOMM_FRAME_PULL).head.arg, XCOMM_PULL_EXPOSE);
	KUNIT_EXPECT_EQ(test, peer_expect(rig, peer, XCOMM_FRAME_PULL).head.arg, XCOMM_PULL_WRITE);
	scripted_raw_close(peer);
	KUNIT_EXPECT_LT(test, op_await(recv), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(by_default, media_gen_params),
	KUNIT_CASE_PARAM(by_get, media_gen_params),
	KUNIT_CASE_PARAM(by_put, media_gen_params),
	KUNIT_CASE_PARAM(without_rendezvous, media_gen_params),
	KUNIT_CASE_PARAM(only_vmalloc_memory_is_copied, media_gen_params),
	KUNIT_CASE_PARAM(delivered_after_the_sender_has_gone, media_gen_params),
	KUNIT_CASE(shared_message_is_read_and_written_by_turns),
	{},
};

RIG_SUITE("xcomm_transfer", cases);
