// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A raw client breaks the protocol while the server is busy with it and with a good client. */
#include "peer.h"

#define NR_SEEDS 40
#define MAX_RANDOM_FRAMES 40

#define GET_SIZE 20000
#define PUT_SIZE 40000
#define EAGER_SIZE 100
#define EAGER_SENT 10

/* The ids of the server's sends and of the peer's messages; the first two name pulls too. */
enum {
	GET = 1,
	PUT,
	EAGER,
	UNUSED
};

#define BYSTANDER_TAG 99
#define UNWANTED_TAG 98

/* A transfer of each kind is half done in each direction. */
struct scene {
	struct rig *rig;
	struct scripted_end *peer;
	struct op *ops[7];
	struct op *wildcard;
};

static void admit_peer(struct scene *scene)
{
	struct xcomm_greeting greeting = peer_greeting();
	struct rig *rig = scene->rig;

	scene->peer = peer_knock(rig, &greeting);
	KUNIT_ASSERT_EQ(rig->test, peer_await_answer(rig, scene->peer), 0);
	PEER_SEND(rig, scene->peer, HELLO);
	peer_expect(rig, scene->peer, XCOMM_FRAME_WELCOME);
	AWAIT(rig->test, side_count(&rig->server, XCOMM_KIND_CONNECTED, ANY_HANDLE) == 2);
	rig->server.ep = rig->server.events[1].handle;
}

static void begin_transfers(struct scene *scene)
{
	static const struct frame_spec messages[] = {
		FRAME(RNDV, .id = GET, .tag = GET, .length = GET_SIZE, .flags = XCOMM_BEGIN_READ),
		FRAME(RNDV, .id = PUT, .tag = PUT, .length = PUT_SIZE),
		FRAME(EAGER, .id = EAGER, .tag = EAGER, .length = EAGER_SIZE, .rest = EAGER_SENT),
	};
	struct rig *rig = scene->rig;
	struct side *server = &rig->server;

	scene->ops[0] = op_send(server, GET, GET_SIZE, XCOMM_MORE);
	scene->ops[1] = op_send(server, PUT, PUT_SIZE, XCOMM_MORE);
	scene->ops[2] = op_send(server, EAGER, EAGER_SIZE, XCOMM_SYNC);
	scene->ops[3] = op_recv(server, XCOMM_ANY_SOURCE, GET, GET_SIZE);
	scene->ops[4] = op_recv(server, XCOMM_ANY_SOURCE, PUT, PUT_SIZE);
	scene->ops[5] = op_recv(server, XCOMM_ANY_SOURCE, EAGER, EAGER_SIZE);
	scene->ops[6] = op_recv(server, server->ep, UNUSED, EAGER_SIZE);
	peer_expect(rig, scene->peer, XCOMM_FRAME_RNDV);
	peer_expect(rig, scene->peer, XCOMM_FRAME_RNDV);
	peer_expect(rig, scene->peer, XCOMM_FRAME_EAGER);

	peer_send(rig, scene->peer, messages, ARRAY_SIZE(messages));
	KUNIT_ASSERT_EQ(rig->test, peer_expect(rig, scene->peer, XCOMM_FRAME_PULL).head.arg,
			XCOMM_PULL_EXPOSE);
	KUNIT_ASSERT_EQ(rig->test, peer_expect(rig, scene->peer, XCOMM_FRAME_PULL).head.arg,
			XCOMM_PULL_WRITE);
}

static void scene_start(struct scene *scene, struct rig *rig)
{
	scene->rig = rig;
	rig->any_bytes = true;
	rig_connect(rig);
	scene->wildcard = op_recv(&rig->server, XCOMM_ANY_SOURCE, BYSTANDER_TAG, GET_SIZE);
	admit_peer(scene);
	begin_transfers(scene);
}

/* Once the peer's endpoint has ended: its operations have too, and nothing else has. */
static void scene_finish(struct scene *scene)
{
	struct rig *rig = scene->rig;
	struct kunit *test = rig->test;

	for (size_t i = 0; i < ARRAY_SIZE(scene->ops); i++)
		KUNIT_EXPECT_TRUE_MSG(test, op_is_done(scene->ops[i]), "operation %zu", i);
	KUNIT_EXPECT_LT(test, scripted_raw_status(scene->peer), 0);

	rig->any_bytes = false;
	KUNIT_EXPECT_EQ(test, op_await(op_send(&rig->client, BYSTANDER_TAG, GET_SIZE, 0)), 0);
	KUNIT_EXPECT_EQ(test, op_await(scene->wildcard), 0);
	KUNIT_EXPECT_EQ(test, side_count(&rig->server, XCOMM_KIND_ERROR, ANY_HANDLE), 1);
	KUNIT_EXPECT_EQ(test, side_count(&rig->client, XCOMM_KIND_ERROR, ANY_HANDLE), 0);
}

#define FIRST_CREDIT(answers, bytes, headers)                                    \
	FRAME(CREDIT, .flags = (answers), .length = XCOMM_FIRST_BYTES + (bytes), \
	      .offset = XCOMM_FIRST_HEADERS + (headers))

static const struct offence {
	const char *name;
	struct frame_spec last;
	struct frame_spec before[2]; /* in the same packet, and not wrong */
	unsigned int repeats; /* how often @last is allowed first */
	unsigned int successes; /* operations that @before completes */
} offences[] = {
	{ "type zero", {} },
	{ "an unknown type", { .type = XCOMM_NR_FRAME_TYPES } },
	{ "half a header", FRAME(PONG, .rest = -2), { FRAME(PONG) } },
	{ "a size of zero", FRAME(PONG, .lie = -4) },
	{ "a size beyond the packet", FRAME(SHORT, .lie = 1) },
	{ "a cut frame", FRAME(FIN, .id = GET, .rest = -1) },
	{ "too long a frame", FRAME(SHORT, .rest = XCOMM_MAX_FRAME) },
	{ "an unknown outcome", FRAME(FIN, .id = GET, .arg = XCOMM_NR_OUTCOMES) },
	{ "HELLO again", FRAME(HELLO) },
	{ "WELCOME from a client", FRAME(WELCOME, .arg = XCOMM_WIRE_NEWEST) },
	{ "LANES when ready", FRAME(LANES, .arg = 1) },
	{ "CLOSING twice", FRAME(CLOSING), .repeats = 1 },
	{ "DONE without CLOSING", FRAME(DONE) },
	{ "DONE twice", FRAME(DONE), { FRAME(CLOSING), FRAME(DONE) } },
	{ "BYE without CLOSING", FRAME(BYE) },
	{ "BYE before the server's DONE", FRAME(BYE), { FRAME(CLOSING), FRAME(DONE) } },
	{ "a message after DONE", FRAME(SHORT), { FRAME(CLOSING), FRAME(DONE) } },
	{ "CREDIT takes bytes back", FIRST_CREDIT(false, -1, 0) },
	{ "CREDIT takes headers back", FIRST_CREDIT(false, 0, -1) },
	{ "CREDIT answers no BLOCKED", FIRST_CREDIT(true, 1, 1) },
	{ "UNUSED answers no TRIM", FRAME(UNUSED) },
	{ "FETCH of no send", FRAME(FETCH, .id = UNUSED) },
	{ "FETCH of a send that was not deferred", FRAME(FETCH, .id = PUT) },
	{ "bytes beyond credit",
	  FRAME(EAGER, .id = UNUSED, .length = XCOMM_FIRST_BYTES - EAGER_SIZE + 1) },
	{ "headers beyond credit", FRAME(SHORT, .tag = UNWANTED_TAG),
	  .repeats = XCOMM_FIRST_HEADERS - EAGER },
	{ "a message id again", FRAME(RNDV, .id = EAGER) },
	{ "MORE of no message", FRAME(MORE, .id = UNUSED, .rest = 1) },
	{ "MORE of a rendezvous", FRAME(MORE, .id = PUT, .rest = 1) },
	{ "MORE than the length", FRAME(MORE, .id = EAGER, .rest = EAGER_SIZE - EAGER_SENT + 1) },
	{ "PULL of no send", FRAME(PULL, .id = UNUSED, .length = 1) },
	{ "PULL of an eager send", FRAME(PULL, .id = EAGER, .length = 1) },
	{ "PULL beyond the end", FRAME(PULL, .id = PUT, .offset = PUT_SIZE - 1, .length = 2) },
	{ "PULL from beyond 4 GiB", FRAME(PULL, .id = PUT, .offset = SZ_4G, .length = 1) },
	{ "PULL to expose a put", FRAME(PULL, .arg = XCOMM_PULL_EXPOSE, .id = PUT, .length = 1) },
	{ "PULL into no window",
	  FRAME(PULL, .arg = XCOMM_PULL_WRITE, .id = PUT, .length = 1, .key = SCRIPTED_BAD_KEY) },
	{ "too many PULLs", FRAME(PULL, .id = PUT, .length = 1), .repeats = XCOMM_MAX_PULLS },
	{ "DATA for no pull", FRAME(DATA, .pull = UNUSED, .rest = 1) },
	{ "DATA beyond its pull", FRAME(DATA, .pull = GET, .offset = GET_SIZE - 1, .rest = 2) },
	{ "DATA for a window", FRAME(DATA, .pull = PUT, .rest = 1) },
	{ "END declines a get", FRAME(END, .pull = GET, .arg = XCOMM_END_DECLINED) },
	{ "END of no pull", FRAME(END, .pull = UNUSED) },
	{ "END twice", FRAME(END, .pull = PUT), .repeats = 1, .successes = 1 },
	{ "OFFER for no pull", FRAME(OFFER, .pull = UNUSED, .length = GET_SIZE) },
	{ "OFFER for a put", FRAME(OFFER, .pull = PUT, .length = PUT_SIZE) },
	{ "OFFER of another length", FRAME(OFFER, .pull = GET, .length = GET_SIZE - 1) },
	{ "OFFER twice", FRAME(OFFER, .pull = GET, .length = GET_SIZE), .repeats = 1 },
	{ "OFFER of no window",
	  FRAME(OFFER, .pull = GET, .length = GET_SIZE, .key = SCRIPTED_BAD_KEY) },
	{ "END during a read",
	  FRAME(END, .pull = GET),
	  { FRAME(OFFER, .pull = GET, .length = GET_SIZE) } },
	{ "RELEASE of no offer", FRAME(RELEASE, .id = UNUSED) },
	{ "RELEASE of too much", FRAME(RELEASE, .id = GET, .length = GET_SIZE + 1) },
	{ "RELEASE twice", FRAME(RELEASE, .id = GET, .length = GET_SIZE), .repeats = 1 },
	{ "FIN of no send", FRAME(FIN, .id = UNUSED) },
	{ "COMMIT of no message", FRAME(COMMIT, .id = UNUSED) },
	{ "COMMIT before FIN", FRAME(COMMIT, .id = PUT) },
	{ "COMMIT of an eager message", FRAME(COMMIT, .id = EAGER) },
	{ "CANCEL of no message", FRAME(CANCEL, .id = UNUSED) },
	{ "ABORT of no message", FRAME(ABORT, .id = UNUSED) },
};

KUNIT_ARRAY_PARAM_DESC(offences, offences, name);

static void commit_offence(struct scene *scene, const struct offence *offence)
{
	struct kunit *test = scene->rig->test;
	struct frame_spec *specs;
	unsigned int nr = 0;

	specs = kunit_kcalloc(test, ARRAY_SIZE(offence->before) + offence->repeats + 1,
			      sizeof(*specs), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, specs);
	for (size_t i = 0; i < ARRAY_SIZE(offence->before) && offence->before[i].type; i++)
		specs[nr++] = offence->before[i];
	for (unsigned int i = 0; i <= offence->repeats; i++)
		specs[nr++] = offence->last;
	peer_send(scene->rig, scene->peer, specs, nr);
}

/* A window's key is looked at only as the raw peer takes the read or write in. */
static void await_hang_up(struct scene *scene)
{
	union frame frame;

	AWAIT(scene->rig->test, scripted_raw_receive(scene->peer, &frame, sizeof(frame)) < 0);
}

static void ends_only_its_connection(struct kunit *test)
{
	const struct offence *offence = test->param_value;
	unsigned int successes = 0;
	struct scene scene;

	scene_start(&scene, rig_start(test, "%s", offence->name));
	commit_offence(&scene, offence);
	await_hang_up(&scene);
	KUNIT_EXPECT_EQ(test, side_await_error(&scene.rig->server), -EPROTO);
	scene_finish(&scene);

	for (size_t i = 0; i < ARRAY_SIZE(scene.ops); i++) {
		int status = op_await(scene.ops[i]);

		if (status)
			KUNIT_EXPECT_EQ_MSG(test, status, -EPROTO, "operation %zu", i);
		successes += !status;
	}
	KUNIT_EXPECT_EQ(test, successes, offence->successes);
}

/* So the offences fail for their own sake, and not for the scene's. */
static void the_scene_can_end_well(struct kunit *test)
{
	static const struct frame_spec rest[] = {
		FRAME(OFFER, .pull = GET, .length = GET_SIZE),
		FRAME(END, .pull = PUT),
		FRAME(MORE, .id = EAGER, .rest = EAGER_SIZE - EAGER_SENT),
		FRAME(SHORT, .tag = UNUSED),
		FRAME(RELEASE, .id = GET, .length = GET_SIZE),
		FRAME(FIN, .id = GET),
		FRAME(FIN, .id = PUT),
		FRAME(FIN, .id = EAGER),
		/* These may have crossed a frame of the server's. */
		FRAME(FIN, .id = EAGER),
		FRAME(CANCEL, .id = EAGER),
		FRAME(ABORT, .id = EAGER),
	};
	struct rig *rig = rig_start(test, "no offence");
	struct scene scene;

	scene_start(&scene, rig);
	peer_send(rig, scene.peer, rest, ARRAY_SIZE(rest));
	KUNIT_ASSERT_TRUE(test, peer_sync(rig, scene.peer));
	KUNIT_ASSERT_TRUE(test, peer_sync(rig, scene.peer));
	for (size_t i = 0; i < ARRAY_SIZE(scene.ops); i++)
		KUNIT_EXPECT_EQ_MSG(test, op_await(scene.ops[i]), 0, "operation %zu", i);
}

/* Frames that the scene allows at its start, so that a random sequence gets somewhere. */
static const struct frame_spec plausible[] = {
	FRAME(CLOSING),
	FRAME(BLOCKED, .length = 5000),
	FRAME(TRIM),
	FIRST_CREDIT(false, 100, 1),
	FRAME(SHORT, .tag = UNWANTED_TAG, .rest = 50),
	FRAME(SHORT, .tag = UNUSED, .rest = EAGER_SIZE + 1),
	FRAME(EAGER, .tag = UNUSED, .length = 20, .rest = 10, .flags = XCOMM_BEGIN_SYNC),
	FRAME(RNDV, .tag = UNUSED, .length = U64_MAX, .flags = XCOMM_BEGIN_COMMIT),
	FRAME(MORE, .id = EAGER, .rest = 30),
	FRAME(PULL, .id = GET, .arg = XCOMM_PULL_EXPOSE, .offset = 7, .length = 9000),
	FRAME(PULL, .id = PUT, .arg = XCOMM_PULL_WRITE, .length = PUT_SIZE),
	FRAME(PULL, .id = PUT, .arg = XCOMM_PULL_COPY, .offset = 100, .length = 9000),
	FRAME(DATA, .pull = GET, .offset = 9, .rest = 100),
	FRAME(END, .pull = PUT, .arg = XCOMM_END_DECLINED),
	FRAME(END, .pull = PUT),
	FRAME(END, .pull = GET, .arg = XCOMM_END_FAILED),
	FRAME(OFFER, .pull = GET, .length = GET_SIZE),
	FRAME(RELEASE, .id = GET),
	FRAME(FIN, .id = GET),
	FRAME(FIN, .id = PUT, .arg = XCOMM_FIN_REFUSED),
	FRAME(FIN, .id = EAGER, .arg = XCOMM_FIN_CANCELLED),
	FRAME(CANCEL, .id = EAGER),
	FRAME(ABORT, .id = GET),
	FRAME(ABORT, .id = PUT),
	FRAME(ABORT, .id = EAGER),
};

static struct frame_spec random_frame(struct rnd_state *rng, u64 *last_id)
{
	struct frame_spec spec = plausible[random_below(rng, ARRAY_SIZE(plausible))];

	if (spec.type == XCOMM_FRAME_EAGER || spec.type == XCOMM_FRAME_RNDV)
		spec.id = ++*last_id;

	switch (random_below(rng, 24)) {
	case 0:
		/* Not PING, whose answer peer_sync() would take for its own. */
		spec.type = XCOMM_FRAME_PONG + random_below(rng, XCOMM_NR_FRAME_TYPES);
		break;
	case 1:
		spec.arg = random_below(rng, 4);
		break;
	case 2:
		spec.id = random_below(rng, *last_id + 2);
		break;
	case 3:
		spec.pull = random_below(rng, UNUSED);
		break;
	case 4:
		spec.length = BIT_ULL(random_below(rng, 64)) - 1;
		break;
	case 5:
		spec.offset = BIT_ULL(random_below(rng, 64)) - 1;
		break;
	}
	return spec;
}

/* Returns whether the connection lasted. Packets hold one to three frames. */
static bool send_random_frames(struct scene *scene, unsigned int seed)
{
	struct frame_spec specs[3];
	struct rnd_state rng;
	u64 last_id = EAGER;

	prandom_seed_state(&rng, seed);
	for (unsigned int sent = 0; sent < MAX_RANDOM_FRAMES;) {
		unsigned int nr = 1 + random_below(&rng, ARRAY_SIZE(specs));

		for (unsigned int i = 0; i < nr; i++)
			specs[i] = random_frame(&rng, &last_id);
		peer_send(scene->rig, scene->peer, specs, nr);
		if (!peer_sync(scene->rig, scene->peer))
			return false;
		sent += nr;
	}
	return true;
}

static void random_frames_end_only_their_connection(struct kunit *test)
{
	for (unsigned int seed = first_seed; seed != first_seed + NR_SEEDS; seed++) {
		struct rig *rig = rig_start(test, "seed %u", seed);
		struct scene scene;
		bool lasted;
		int status;

		scripted_set(FIRST, &(struct script){ .revokes_late = seed & 1 });
		scene_start(&scene, rig);
		lasted = send_random_frames(&scene, seed);
		if (lasted)
			scripted_cut(scene.peer);

		/* The frames may, by chance, make up an orderly close. */
		status = side_await_error(&rig->server);
		if (status != -ESHUTDOWN)
			KUNIT_EXPECT_EQ(test, status, lasted ? -ECONNRESET : -EPROTO);
		scene_finish(&scene);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_scene_can_end_well),
	KUNIT_CASE_PARAM(ends_only_its_connection, offences_gen_params),
	KUNIT_CASE(random_frames_end_only_their_connection),
	{},
};

RIG_SUITE("xcomm_offence", cases);
