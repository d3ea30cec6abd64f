// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A raw client uses and misuses streams, active messages and a region of the server's. */
#include "peer.h"
#include "proto/ep/endpoint.h"

#define NR_SEEDS 30
#define NR_RANDOM_FRAMES 30
#define REGION_SIZE 20000
#define RECV_SIZE 30000
#define GET_SIZE 100
#define AM_ID 7
#define PEER_KEY 0x1234
/* Stands for the key of the server's region. */
#define KEY 0x6b6579

/* The server's requests, in the order in which it makes them. */
enum {
	GET_REQUEST = 1,
	ATOMIC_REQUEST,
	NO_REQUEST
};

#define STREAM(type, ...) FRAME(type, .channel = XCOMM_CHANNEL_STREAM, __VA_ARGS__)
#define AM(type, ...) FRAME(type, .channel = XCOMM_CHANNEL_AM, .tag = AM_ID, __VA_ARGS__)
#define PUT(type, ...) FRAME(type, .channel = XCOMM_CHANNEL_RMA, .tag = KEY, __VA_ARGS__)
#define REPLY(type, ...) FRAME(type, .channel = XCOMM_CHANNEL_REPLY, __VA_ARGS__)

struct scene {
	struct rig *rig;
	struct scripted_end *peer;
	struct op *closing; /* its buffer is the region's memory */
	xcomm_handle region;
	u64 key;
	u64 last_id;
	struct op *recv, *get, *atomic, *put, *flush;
};

static struct op *prepare(struct scene *scene, size_t length, unsigned int direction)
{
	struct op *op = op_alloc(&scene->rig->server, length);

	buffer_iter(&op->buffer, direction, &op->req.iter);
	return op;
}

static void submitted(struct op *op, int err)
{
	op->submitted = !err;
	KUNIT_ASSERT_EQ(op->side->rig->test, err, 0);
}

static void say(struct scene *scene, struct frame_spec spec)
{
	if (spec.tag == KEY)
		spec.tag = scene->key;
	if (spec.id == KEY)
		spec.id = scene->key;
	if (spec.type == XCOMM_FRAME_EAGER || spec.type == XCOMM_FRAME_RNDV)
		spec.id = ++scene->last_id;
	peer_send(scene->rig, scene->peer, &spec, 1);
}

#define SAY(scene, spec) say(scene, (struct frame_spec)spec)

static void open_channels(struct scene *scene)
{
	struct xcomm_greeting greeting = peer_greeting();
	struct rig *rig = scene->rig;

	rig_listen(rig, XCOMM_LISTEN_ACCEPT);
	scene->peer = peer_knock(rig, &greeting);
	KUNIT_ASSERT_EQ(rig->test, peer_await_answer(rig, scene->peer), 0);
	PEER_SEND(rig, scene->peer, HELLO);
	peer_expect(rig, scene->peer, XCOMM_FRAME_WELCOME);
	rig->server.ep = side_await(&rig->server, XCOMM_KIND_CONNECTED, ANY_HANDLE)->handle;
	for (u8 channel = XCOMM_CHANNEL_STREAM; channel < XCOMM_NR_CHANNELS; channel++) {
		PEER_SEND(rig, scene->peer, CREDIT, .channel = channel, .length = SZ_1M,
			  .offset = 999);
		PEER_SEND(rig, scene->peer, BLOCKED, .arg = channel);
		peer_expect(rig, scene->peer, XCOMM_FRAME_CREDIT);
	}
}

/* The put has a list, so the server asks for a lease, and the flush waits behind it. */
static void post_operations(struct scene *scene)
{
	static const struct xcomm_range ranges[] = { { 0, 60 }, { 100, 40 } };
	struct xcomm_remote list = { .key = PEER_KEY, .ranges = ranges, .nr_ranges = 2 };
	struct xcomm_atomic_args add = { .key = PEER_KEY, .size = 8 };
	struct xcomm_remote from = { .key = PEER_KEY };
	struct xcomm_worker *worker = scene->rig->server.worker;
	xcomm_handle ep = scene->rig->server.ep;

	scene->recv = prepare(scene, RECV_SIZE, ITER_DEST);
	scene->recv->req.flags = XCOMM_WAITALL;
	submitted(scene->recv, xcomm_stream_recv(worker, ep, &scene->recv->req));
	scene->get = prepare(scene, GET_SIZE, ITER_DEST);
	submitted(scene->get, xcomm_get(worker, ep, &from, &scene->get->req));
	scene->atomic = prepare(scene, 0, ITER_DEST);
	submitted(scene->atomic, xcomm_atomic(worker, ep, &add, &scene->atomic->req));
	scene->put = prepare(scene, 100, ITER_SOURCE);
	submitted(scene->put, xcomm_put(worker, ep, &list, 0, 0, &scene->put->req));
	scene->flush = prepare(scene, 0, ITER_DEST);
	submitted(scene->flush, xcomm_flush(worker, XCOMM_ALL_ENDPOINTS, &scene->flush->req));
	peer_expect(scene->rig, scene->peer, XCOMM_FRAME_GET);
	peer_expect(scene->rig, scene->peer, XCOMM_FRAME_ATOMIC);
	peer_expect(scene->rig, scene->peer, XCOMM_FRAME_ASK);
}

static void scene_start(struct scene *scene, struct rig *rig)
{
	*scene = (struct scene){ .rig = rig };
	rig->any_bytes = true;
	open_channels(scene);
	post_operations(scene);
	KUNIT_ASSERT_EQ(rig->test, xcomm_am_set_handler(rig->server.worker, AM_ID, 0), 0);
	scene->closing = prepare(scene, REGION_SIZE, ITER_DEST);
	KUNIT_ASSERT_EQ(rig->test,
			xcomm_region_create(rig->ctx, &scene->closing->req.iter, XCOMM_ACCESS_ALL,
					    &scene->region, &scene->key),
			0);
}

static void close_region(struct scene *scene)
{
	struct op *op = scene->closing;

	if (!op->submitted)
		submitted(op, xcomm_region_close(op->side->worker, scene->region, &op->req));
}

/* Once the endpoint has ended. The rig then checks the bytes around the region. */
static void scene_finish(struct scene *scene)
{
	struct op *ops[] = { scene->recv, scene->get, scene->atomic, scene->put, scene->flush };
	struct kunit *test = scene->rig->test;

	close_region(scene);
	KUNIT_EXPECT_EQ(test, op_await(scene->closing), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		KUNIT_EXPECT_TRUE_MSG(test, op_is_done(ops[i]), "operation %zu", i);
}

#define LEASE FRAME(GRANT, .length = 1000, .flags = XCOMM_ACCESS_REMOTE_WRITE)

static const struct offence {
	const char *name;
	struct frame_spec frames[3]; /* only the last is wrong */
} offences[] = {
	{ "EOS twice", { FRAME(EOS), FRAME(EOS) } },
	{ "bytes after EOS", { FRAME(EOS), STREAM(SHORT, .rest = 1) } },
	{ "a stream of 2^64 bytes",
	  { STREAM(RNDV, .length = U64_MAX), STREAM(RNDV, .length = U64_MAX) } },
	{ "stream bytes beyond credit", { STREAM(EAGER, .length = XCOMM_MAX_EAGER) } },
	{ "an active message beyond credit", { AM(EAGER, .length = XCOMM_MAX_EAGER_AM) } },
	{ "a reply to no request", { REPLY(SHORT, .tag = NO_REQUEST) } },
	{ "a reply to an atomic", { REPLY(SHORT, .tag = ATOMIC_REQUEST) } },
	{ "a long reply", { REPLY(SHORT, .tag = GET_REQUEST, .rest = GET_SIZE + 1) } },
	{ "a short reply", { REPLY(RNDV, .tag = GET_REQUEST, .length = GET_SIZE - 1) } },
	{ "RESULT of no request", { FRAME(RESULT, .id = NO_REQUEST) } },
	{ "RESULT lets a get succeed", { FRAME(RESULT, .id = GET_REQUEST) } },
	{ "GRANT twice", { LEASE, LEASE } },
	{ "RECALL of no lease", { FRAME(RECALL, .id = PEER_KEY) } },
	{ "RECALL twice", { LEASE, FRAME(RECALL, .id = PEER_KEY), FRAME(RECALL, .id = PEER_KEY) } },
	{ "RETURN of no lease", { FRAME(RETURN, .id = KEY) } },
	{ "RETURN without RECALL", { FRAME(ASK, .tag = KEY), FRAME(RETURN, .id = KEY) } },
	{ "PROVEN without PROVE", { FRAME(PROVEN, .id = 1) } },
	{ "GET after DONE", { FRAME(CLOSING), FRAME(DONE), FRAME(GET, .tag = KEY) } },
};

KUNIT_ARRAY_PARAM_DESC(offences, offences, name);

static void offence_ends_the_connection(struct kunit *test)
{
	const struct offence *offence = test->param_value;
	struct scene scene;

	scene_start(&scene, rig_start(test, "%s", offence->name));
	for (size_t i = 0; i < ARRAY_SIZE(offence->frames) && offence->frames[i].type; i++) {
		KUNIT_EXPECT_TRUE(test, peer_sync(scene.rig, scene.peer));
		say(&scene, offence->frames[i]);
	}
	KUNIT_EXPECT_EQ(test, side_await_error(&scene.rig->server), -EPROTO);
	scene_finish(&scene);
	KUNIT_EXPECT_EQ(test, op_await(scene.flush), -EPROTO);
}

/* No library would send these, since it checks first or cannot express them. */
static const struct refusal {
	const char *name;
	struct frame_spec frame;
	u8 answer;
	u8 outcome;
} refusals[] = {
	{ "a put that wraps", PUT(RNDV, .offset = 8, .length = U64_MAX - 7), XCOMM_FRAME_FIN,
	  XCOMM_FIN_OUT_OF_RANGE },
	{ "a put past the end",
	  PUT(EAGER, .offset = REGION_SIZE, .length = 1, .rest = 1, .flags = XCOMM_BEGIN_ACK),
	  XCOMM_FRAME_FIN, XCOMM_FIN_OUT_OF_RANGE },
	{ "a get that wraps", FRAME(GET, .tag = KEY, .offset = U64_MAX, .length = 2),
	  XCOMM_FRAME_RESULT, XCOMM_FIN_OUT_OF_RANGE },
	{ "an atomic past the end",
	  FRAME(ATOMIC, .tag = KEY, .offset = REGION_SIZE - 4, .length = 8), XCOMM_FRAME_RESULT,
	  XCOMM_FIN_OUT_OF_RANGE },
	{ "ASK with a wrong key", FRAME(ASK, .tag = PEER_KEY), XCOMM_FRAME_GRANT,
	  XCOMM_FIN_WRONG_KEY },
	{ "ASK for a span past the end", FRAME(ASK, .arg = 1, .tag = KEY, .offset = U64_MAX),
	  XCOMM_FRAME_GRANT, XCOMM_FIN_TAKEN },
};

KUNIT_ARRAY_PARAM_DESC(refusals, refusals, name);

static void bad_access_gets_its_outcome(struct kunit *test)
{
	const struct refusal *refusal = test->param_value;
	struct scene scene;

	scene_start(&scene, rig_start(test, "%s", refusal->name));
	say(&scene, refusal->frame);
	KUNIT_EXPECT_EQ(test, peer_expect(scene.rig, scene.peer, refusal->answer).head.arg,
			refusal->outcome);
	KUNIT_EXPECT_TRUE(test, peer_sync(scene.rig, scene.peer));
	KUNIT_EXPECT_TRUE(test, buffer_is_blank(&scene.closing->buffer));
	scripted_cut(scene.peer);
	side_await_error(&scene.rig->server);
	scene_finish(&scene);
}

static void region_closes_only_after_return(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a lessee");
	struct scene scene;

	scene_start(&scene, rig);
	SAY(&scene, FRAME(ASK, .tag = KEY));
	KUNIT_EXPECT_EQ(test,
			le64_to_cpu(peer_expect(rig, scene.peer, XCOMM_FRAME_GRANT).grant.length),
			REGION_SIZE);
	close_region(&scene);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(peer_expect(rig, scene.peer, XCOMM_FRAME_RECALL).id.id),
			scene.key);
	SAY(&scene, FRAME(GET, .tag = KEY, .length = 1));
	KUNIT_EXPECT_EQ(test, peer_expect(rig, scene.peer, XCOMM_FRAME_RESULT).head.arg,
			XCOMM_FIN_REVOKED);
	KUNIT_EXPECT_FALSE(test, op_is_done(scene.closing));
	SAY(&scene, FRAME(RETURN, .id = KEY));
	KUNIT_EXPECT_EQ(test, op_await(scene.closing), 0);
	KUNIT_EXPECT_TRUE(test, peer_sync(rig, scene.peer));
}

static void lessee_that_does_not_answer_is_dropped(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a silent lessee");
	struct scene scene;

	rig->server.attr.close_timeout_ms = 20;
	scene_start(&scene, rig);
	SAY(&scene, FRAME(ASK, .tag = KEY));
	peer_expect(rig, scene.peer, XCOMM_FRAME_GRANT);
	close_region(&scene);
	KUNIT_EXPECT_EQ(test, side_await_error(&rig->server), -ETIMEDOUT);
	scene_finish(&scene);
}

static void aborted_stream_sends_do_not_pile_up(struct kunit *test)
{
	struct rig *rig = rig_start(test, "aborts");
	struct scene scene;

	scene_start(&scene, rig);
	xcomm_cancel(rig->server.worker, scene.recv->req.user_data);
	KUNIT_ASSERT_EQ(test, op_await(scene.recv), -ECANCELED);
	for (int i = 0; i < 10; i++) {
		SAY(&scene, STREAM(EAGER, .length = 1000, .rest = 1));
		SAY(&scene, FRAME(ABORT, .id = scene.last_id));
	}
	KUNIT_ASSERT_TRUE(test, peer_sync(rig, scene.peer));
	KUNIT_EXPECT_EQ(test, rig_gauge(rig, XCOMM_UNEXPECTED_BYTES), 1000 + XCOMM_HEADER_COST);
	close_region(&scene);
	KUNIT_EXPECT_EQ(test, op_await(scene.closing), 0);
}

/* Frames that the scene allows, at its start or soon after. Their ids are chosen at random. */
static const struct frame_spec plausible[] = {
	STREAM(SHORT, .rest = 50),
	STREAM(EAGER, .length = 60, .rest = 30, .flags = XCOMM_BEGIN_ACK),
	STREAM(RNDV, .length = 20000, .flags = XCOMM_BEGIN_COMMIT),
	STREAM(RNDV, .length = 9000, .flags = XCOMM_BEGIN_COPY),
	AM(SHORT, .offset = 9, .rest = 50),
	AM(EAGER, .offset = 9, .length = 60, .rest = 39),
	AM(RNDV, .offset = 9, .length = 20000, .rest = 9),
	PUT(EAGER, .offset = 7, .length = 60, .rest = 30, .flags = XCOMM_BEGIN_ACK),
	PUT(RNDV, .length = REGION_SIZE, .flags = XCOMM_BEGIN_COMMIT),
	PUT(RNDV, .offset = 1, .length = REGION_SIZE),
	REPLY(EAGER, .tag = GET_REQUEST, .length = GET_SIZE, .rest = 70),
	REPLY(RNDV, .tag = GET_REQUEST, .length = GET_SIZE),
	FRAME(GET, .tag = KEY, .length = REGION_SIZE),
	FRAME(GET, .tag = KEY, .offset = 9, .length = 9),
	FRAME(ATOMIC, .tag = KEY, .length = 4),
	FRAME(ASK, .tag = KEY, .arg = 1),
	FRAME(RESULT, .id = ATOMIC_REQUEST),
	FRAME(RESULT, .id = GET_REQUEST, .arg = XCOMM_FIN_REVOKED),
	FRAME(PROVE, .id = 1),
	FRAME(ABORT),
	FRAME(CANCEL),
	FRAME(MORE),
};

static const struct frame_spec risky[] = {
	FRAME(MORE, .rest = 30),
	FRAME(END),
	FRAME(END, .arg = XCOMM_END_FAILED),
	FRAME(COMMIT),
	FRAME(FIN),
	FRAME(PULL, .length = 9),
	FRAME(EOS),
	FRAME(CLOSING),
	LEASE,
};

static struct frame_spec random_frame(struct scene *scene, struct rnd_state *rng)
{
	struct frame_spec spec = plausible[random_below(rng, ARRAY_SIZE(plausible))];

	if (!random_below(rng, 8))
		spec = risky[random_below(rng, ARRAY_SIZE(risky))];
	if (!spec.id)
		spec.id = random_below(rng, scene->last_id + 1);
	spec.pull = 1 + random_below(rng, 2);
	return spec;
}

static void random_frames_leave_nothing_behind(struct kunit *test)
{
	for (unsigned int seed = first_seed; seed != first_seed + NR_SEEDS; seed++) {
		struct rig *rig = rig_start(test, "seed %u", seed);
		struct rnd_state rng;
		struct scene scene;
		bool lasts = true;

		prandom_seed_state(&rng, seed);
		scripted_set(FIRST, &(struct script){ .revokes_late = seed & 1 });
		scene_start(&scene, rig);
		for (unsigned int i = 0; lasts && i < NR_RANDOM_FRAMES; i++) {
			if (!random_below(&rng, NR_RANDOM_FRAMES))
				close_region(&scene);
			say(&scene, random_frame(&scene, &rng));
			lasts = peer_sync(rig, scene.peer);
		}
		if (lasts)
			scripted_cut(scene.peer);
		KUNIT_EXPECT_EQ(test, side_await_error(&rig->server),
				lasts ? -ECONNRESET : -EPROTO);
		scene_finish(&scene);
	}
}

static void stream_that_breaks_in_the_handshake_ends_after_it(struct kunit *test)
{
	struct rig *rig = rig_start(test, "a raw server");
	struct scripted_end *peer = peer_be_dialled(rig, 0);
	struct op *send = op_alloc(&rig->client, 100);

	peer_expect(rig, peer, XCOMM_FRAME_HELLO);
	buffer_iter(&send->buffer, ITER_SOURCE, &send->req.iter);
	submitted(send, xcomm_stream_send(rig->client.worker, rig->client.ep, &send->req));
	xcomm_worker_shutdown(rig->client.worker);
	KUNIT_EXPECT_EQ(test, op_await(send), -ECANCELED);

	PEER_SEND(rig, peer, WELCOME, .arg = XCOMM_WIRE_NEWEST);
	KUNIT_EXPECT_EQ(test, peer_expect(rig, peer, XCOMM_FRAME_EOS).head.arg, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(offence_ends_the_connection, offences_gen_params),
	KUNIT_CASE_PARAM(bad_access_gets_its_outcome, refusals_gen_params),
	KUNIT_CASE(region_closes_only_after_return),
	KUNIT_CASE(lessee_that_does_not_answer_is_dropped),
	KUNIT_CASE(aborted_stream_sends_do_not_pile_up),
	KUNIT_CASE(stream_that_breaks_in_the_handshake_ends_after_it),
	KUNIT_CASE(random_frames_leave_nothing_behind),
	{},
};

RIG_SUITE("xcomm_channel", cases);
