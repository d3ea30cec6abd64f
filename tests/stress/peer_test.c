// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A seeded peer on a TCP socket, against a program that starts random operations.
 * The peer answers what it is sent, but late, out of order or twice, and spoils a
 * field of some frames. Only its own connection may suffer.
 *
 * Over rdma the peer is a second such program, and tests/faults/ spoils their packets.
 */
#include "seed.h"
#include "support/am.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/leak.h"
#include "support/rma.h"
#include "support/stream.h"
#include "support/wire.h"

#define TAP "/sys/module/xcomm/parameters/"
#define STEPS 120
#define MAX_OWED 32
#define AM_ID 1
#define FITS 4000

union frame {
	struct xcomm_frame head;
	struct xcomm_frame_blocked blocked;
	struct xcomm_frame_short msg;
	struct xcomm_frame_begin begin;
	struct xcomm_frame_id id;
	struct xcomm_frame_pull pull;
	struct xcomm_frame_data data;
	struct xcomm_frame_end end;
	struct xcomm_frame_request request;
	struct xcomm_frame_atomic atomic;
	struct xcomm_frame_result result;
	struct xcomm_frame_ask ask;
	struct xcomm_frame_grant grant;
	u8 bytes[WIRE_MAX_PACKET];
};

struct scene {
	struct side *server;
	struct xcomm_region open, secret; /* the second allows peers nothing */
	char *source;
	u64 key; /* for the program's own accesses */
	struct op *ops[STEPS];
	unsigned int nr_ops;

	struct wire wire;
	unsigned int care; /* one frame in this many is spoilt */
	u64 last_id, last_pulled, to_commit;
	/* The fixed parts of the frames that await an answer. */
	u8 owed[MAX_OWED][sizeof(struct xcomm_frame_atomic)];
	unsigned int nr_owed;
};

static unsigned long nr_frames, nr_successes;

static void spoil(union frame *frame, size_t fixed)
{
	uint64_t value = one_in(2) ? edge() : below(8);
	size_t at = 4 * below(fixed / 4);

	if (one_in(3))
		frame->bytes[below(fixed)] = below(XCOMM_NR_FRAME_TYPES);
	else
		memcpy(frame->bytes + at, &value, at && one_in(2) ? 8 : 4);
}

static void say(struct scene *scene, const void *start, size_t fixed)
{
	union frame frame = {};
	size_t size;

	memcpy(&frame, start, fixed);
	size = le16_to_cpu(frame.head.size);
	if (one_in(scene->care))
		spoil(&frame, fixed);
	wire_send_packet(&scene->wire, &frame, size);
	nr_frames++;
}

/* The tests run on little-endian machines. */
#define SAY(layout, type, arg, rest, ...)                                   \
	do {                                                                \
		struct xcomm_frame_##layout body = { __VA_ARGS__ };         \
		*(struct xcomm_frame *)&body = HEAD(type, arg, body, rest); \
		say(scene, &body, sizeof(body));                            \
	} while (0)
#define SAY_BARE(type, arg) say(scene, &XCOMM_FRAME_HEAD(type, arg, 4), 4)

static void send_message(struct scene *scene, u8 channel, u64 tag, u64 imm, u64 length)
{
	struct xcomm_frame_short msg = { .tag = tag, .imm = imm, .channel = channel };
	size_t header = channel == XCOMM_CHANNEL_AM ? imm : 0;

	if (length > FITS || one_in(4)) {
		u32 flags = ONE_OF(0, 0, XCOMM_BEGIN_COPY, XCOMM_BEGIN_COMMIT);

		SAY(begin, RNDV, 0, header, .msg = msg, .id = ++scene->last_id, .length = length,
		    .flags = flags);
		if (flags == XCOMM_BEGIN_COMMIT)
			scene->to_commit = scene->last_id;
	} else if (one_in(2)) {
		SAY(short, SHORT, 0, header + length, .tag = tag, .imm = imm, .channel = channel);
	} else {
		SAY(begin, EAGER, 0, header + length / 2, .msg = msg, .id = ++scene->last_id,
		    .length = length, .flags = ONE_OF(0, XCOMM_BEGIN_ACK));
		if (!one_in(4))
			SAY(id, MORE, 0, length - length / 2, .id = scene->last_id);
	}
}

static void serve_pull(struct scene *scene, const struct xcomm_frame_pull *pull)
{
	u8 end = one_in(8) ? XCOMM_END_FAILED : XCOMM_END_DONE;

	if (pull->head.arg == XCOMM_PULL_WRITE) {
		wire_write(&scene->wire, pull->window, pull->length + one_in(scene->care));
	} else {
		for (u32 at = 0; at < pull->length; at += 8000)
			SAY(data, DATA, 0, pull->length - at < 8000 ? pull->length - at : 8000,
			    .pull = pull->pull, .offset = at);
	}
	SAY(end, END, end, 0, .pull = pull->pull);
}

static u8 outcome(void)
{
	return one_in(6) ? below(XCOMM_NR_OUTCOMES) : XCOMM_FIN_TAKEN;
}

static void answer(struct scene *scene, const union frame *to)
{
	switch (to->head.type) {
	case XCOMM_FRAME_RNDV:
		scene->last_pulled = to->begin.id;
		SAY(pull, PULL, below(2), 0, .pull = 1, .id = to->begin.id,
		    .length = to->begin.length);
		break;
	case XCOMM_FRAME_EAGER:
		if (to->begin.flags || one_in(scene->care))
			SAY(id, FIN, outcome(), 0, .id = to->begin.id);
		break;
	case XCOMM_FRAME_END:
		SAY(id, FIN, outcome(), 0, .id = scene->last_pulled);
		break;
	case XCOMM_FRAME_PULL:
		serve_pull(scene, &to->pull);
		break;
	case XCOMM_FRAME_FIN:
		if (to->id.id == scene->to_commit || one_in(scene->care))
			SAY(id, COMMIT, 0, 0, .id = to->id.id);
		break;
	case XCOMM_FRAME_GET:
		send_message(scene, XCOMM_CHANNEL_REPLY, to->request.id, 0, to->request.length);
		break;
	case XCOMM_FRAME_ATOMIC:
		SAY(result, RESULT, outcome(), 0, .id = to->request.id);
		break;
	case XCOMM_FRAME_ASK:
		SAY(grant, GRANT, outcome(), 0, .length = LARGE, .access = XCOMM_ACCESS_ALL);
		break;
	case XCOMM_FRAME_PROVE:
		SAY(id, PROVEN, 0, 0, .id = to->id.id);
		break;
	case XCOMM_FRAME_GRANT:
		if (one_in(scene->care))
			SAY(id, RETURN, 0, 0, .id = scene->open.key);
		break;
	case XCOMM_FRAME_CLOSING:
		SAY_BARE(DONE, 0);
		break;
	case XCOMM_FRAME_DONE:
	case XCOMM_FRAME_BYE:
		SAY_BARE(BYE, to->head.type == XCOMM_FRAME_BYE);
		break;
	}
}

static void answer_any(struct scene *scene)
{
	unsigned int index = one_in(4) ? below(scene->nr_owed) : 0;
	union frame frame;

	memcpy(&frame, scene->owed[index], sizeof(scene->owed[0]));
	if (!one_in(scene->care))
		memmove(scene->owed + index, scene->owed + index + 1,
			(--scene->nr_owed - index) * sizeof(scene->owed[0]));
	answer(scene, &frame);
}

static void speak_unasked(struct scene *scene)
{
	u64 key = ONE_OF(scene->open.key, scene->open.key, scene->open.key, scene->secret.key,
			 scene->open.key ^ 1ULL << below(64));
	u64 length = ONE_OF(0, TINY, SMALL, FITS, LARGE), offset = one_in(4) ? edge() : 0;
	struct xcomm_frame_request request = { .id = 1, .key = key, .offset = offset, .length = 8 };

	switch (below(13)) {
	case 0 ... 2:
		return send_message(scene, XCOMM_CHANNEL_TAG, below(2), 0, length);
	case 3:
		return send_message(scene, XCOMM_CHANNEL_STREAM, 0, 0, length ?: 1);
	case 4:
		return send_message(scene, XCOMM_CHANNEL_AM, below(2), below(99), length);
	case 5 ... 6:
		return send_message(scene, XCOMM_CHANNEL_RMA, key, offset, length);
	case 7:
		SAY(request, GET, 0, 0, .id = 1, .key = key, .offset = offset, .length = length);
		break;
	case 8:
		SAY(atomic, ATOMIC, below(XCOMM_ATOMIC_FMAX + 1), 0, .request = request,
		    .operand = 1);
		break;
	case 9:
		SAY(ask, ASK, below(2), 0, .key = key, .group = offset);
		break;
	case 10:
		if (one_in(2))
			SAY(id, ABORT, 0, 0, .id = below(scene->last_id + 1));
		else
			SAY(id, CANCEL, 0, 0, .id = below(scene->last_id + 1));
		break;
	case 11:
		SAY(move, MOVE, one_in(2) ? XCOMM_STEP_REQUEST : below(XCOMM_STEP_NEVER + 1), 0,
		    .serial = below(3),
		    .transport = ONE_OF(XCOMM_TRANSPORT_RDMA, XCOMM_TRANSPORT_UD));
		break;
	default:
		if (one_in(8))
			SAY_BARE(CLOSING, below(2));
		else if (one_in(8))
			SAY_BARE(EOS, below(2));
	}
}

static struct op *start_any(struct scene *scene)
{
	size_t size = ONE_OF(0, TINY, SMALL, MEDIUM, LARGE);
	struct side *side = scene->server;
	char *source = scene->source;

	switch (below(12)) {
	case 0 ... 1:
		return post_send(side, .buf = source, .seed = 1, .size = size,
				 .flags = ONE_OF(0, XCOMM_ACK, XCOMM_SYNC, XCOMM_EAGER));
	case 2 ... 4:
		return post_recv(side, .tag = below(2), .size = size);
	case 5:
		return post_stream_send(side, .buf = source, .size = size);
	case 6:
		return post_stream_recv(side, .size = size, .flags = ONE_OF(0, XCOMM_WAITALL));
	case 7:
		return post_put(side, .buf = source, .size = size, .key = scene->key);
	case 8:
		return post_get(side, .size = size, .key = scene->key);
	case 9:
		return post_atomic(side, .key = scene->key);
	case 10:
		return one_in(2) ? post_flush(side) : post_fence(side);
	default:
		return one_in(6) ? post_close(side) : post_probe(side, .flags = XCOMM_CLAIM);
	}
}

/* Returns whether the connection lasts. */
static bool listen_to_the_server(struct scene *scene)
{
	struct xcomm_frame ping = HEAD(PING, 0, ping, 0);
	const union frame *got;

	wire_send(&scene->wire, &ping, sizeof(ping));
	while ((got = wire_next(&scene->wire)) && got->head.type != XCOMM_FRAME_PONG) {
		size_t size = le16_to_cpu(got->head.size);

		if (got->head.type == XCOMM_FRAME_BLOCKED)
			wire_give_credit(&scene->wire, got->head.arg, true);
		else if (scene->nr_owed < MAX_OWED && got->head.type != XCOMM_FRAME_CREDIT &&
			 got->head.type != XCOMM_FRAME_DATA && got->head.type != XCOMM_FRAME_MORE)
			memcpy(scene->owed[scene->nr_owed++], got,
			       size < sizeof(scene->owed[0]) ? size : sizeof(scene->owed[0]));
	}
	return got;
}

static void start_scene(struct scene *scene)
{
	struct side *server = scene->server;

	reopen(server, WORKER_ATTR(.sq_entries = 4, .cq_entries = 16, .am_arena_size = MIB));
	scene->care = ONE_OF(10, 30, 100);
	if (one_in(2))
		set_handler(server, AM_ID);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	CHECK(wire_join(&scene->wire, server->address));
	await_accepted(server);
	for (u8 channel = 0; channel < XCOMM_NR_CHANNELS; channel++) {
		struct xcomm_frame_blocked blocked = { HEAD(BLOCKED, channel, blocked, 0), SZ_32K,
						       XCOMM_LACKS_BYTES };

		CHECK(wire_send(&scene->wire, &blocked, sizeof(blocked)));
	}
}

static void check_op(struct op *op)
{
	cancel(op);
	nr_successes += !finish(op);
	check_for_leaks(&op->result, sizeof(op->result));
	if (!op->guarded)
		return;
	CHECK(guards_are_blank(op->args.buf, op->args.size));
	check_for_leaks(op->args.buf, op->args.size < FITS ? op->args.size : FITS);
	free(op->args.buf - GUARD_SIZE);
}

static void end_scene(struct scene *scene)
{
	while (scene->nr_ops)
		check_op(scene->ops[--scene->nr_ops]);
	CHECK(guards_are_blank(scene->open.addr, LARGE) && region_is_blank(&scene->secret));
}

static struct scene set_stage(struct side *side, const char *transport)
{
	struct scene scene = { .server = side, .key = 1, .wire.inspect = check_for_leaks };

	side_open(side, transport, NULL);
	scene.source = blank_buffer(LARGE);
	scene.open = blank_region(side, LARGE);
	scene.secret = register_memory(side, blank_buffer(SMALL), SMALL, XCOMM_ACCESS_LOCAL_WRITE);
	return scene;
}

static void play_scene(struct scene scene)
{
	start_scene(&scene);
	for (int step = 0; step < STEPS && listen_to_the_server(&scene); step++) {
		if (scene.nr_owed && !one_in(3))
			answer_any(&scene);
		else if (one_in(2))
			speak_unasked(&scene);
		else
			scene.ops[scene.nr_ops++] = start_any(&scene);
	}
	wire_close(&scene.wire);
	end_scene(&scene);
}

TEST_F_TIMEOUT(guest, seeded_peer_harms_only_its_connection_and_learns_nothing, LONGEST_RUN)
{
	unsigned int first = env_number("XCOMM_TEST_SEED", 1), seed = first;
	int64_t end = now_ms() + 1000LL * env_number("XCOMM_TEST_DURATION", 0);
	struct scene scene = set_stage(&self->server, "tcp,rdma,ud");

	side_open(&self->client, "tcp", NULL);
	for (; seed - first < 20 || now_ms() < end; seed++) {
		name_case("SEED=%u", seed);
		sow(seed);
		play_scene(scene);
		if (seed % 8)
			continue;
		join_listener(&self->client, &self->server, NULL);
		ASSERT_TRUE(transfer_works(&self->client, &self->server, MEDIUM));
		ASSERT_EQ(0, finish(post_close(&self->client)));
	}
	printf("# seeds %u to %u: %lu frames; %lu operations succeeded\n", first, seed - 1,
	       nr_frames, nr_successes);
	EXPECT_LT(0, nr_successes);
}

static void set_tap(const char *path, unsigned int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	write_file(path, text);
}

/* Returns whether the connection lasts. */
static bool take_turn(struct scene *scene, const struct scene *other)
{
	scene->key = one_in(8) ? other->secret.key : other->open.key;
	scene->ops[scene->nr_ops++] = start_any(scene);
	return !events_waiting(scene->server, XCOMM_KIND_ERROR) &&
	       !events_waiting(scene->server, XCOMM_KIND_CLOSED);
}

static void play_spoilt_scene(struct scene *a, struct scene *b)
{
	const struct xcomm_ep_attr *attr = EP_ATTR(.scheme = below(XCOMM_SCHEME_PUT + 1));

	reopen(a->server, WORKER_ATTR(.sq_entries = 4, .cq_entries = 16));
	reopen(b->server, WORKER_ATTR(.sq_entries = 4, .cq_entries = 16));
	join(a->server, b->server, attr);
	set_tap(TAP "spoil_one_in", ONE_OF(3, 10, 30));
	for (int step = 0; step < STEPS / 4 && take_turn(a, b) && take_turn(b, a); step++)
		;
	/* Each may share the completion of an earlier close, so neither is awaited. */
	post_close(a->server, .flags = XCOMM_FORCE);
	post_close(b->server, .flags = XCOMM_FORCE);
	end_scene(a);
	end_scene(b);
	set_tap(TAP "spoil_one_in", 0);
}

TEST_F_TIMEOUT(guest, spoilt_rdma_packets_harm_only_their_connection, LONGEST_RUN)
{
	unsigned int first = env_number("XCOMM_TEST_SEED", 1), seed = first;
	int64_t end = now_ms() + 1000LL * env_number("XCOMM_TEST_DURATION", 0);
	struct scene a = set_stage(&self->client, "rdma"), b = set_stage(&self->server, "rdma");
	unsigned long long spoilt = -number_in_file(TAP "spoilt_packets", "");

	for (; seed - first < 8 || now_ms() < end; seed++) {
		name_case("SEED=%u", seed);
		sow(seed);
		set_tap(TAP "spoil_seed", seed);
		play_spoilt_scene(&a, &b);
	}
	join(&self->client, &self->server, NULL);
	EXPECT_TRUE(transfer_works(&self->client, &self->server, LARGE));

	spoilt += number_in_file(TAP "spoilt_packets", "");
	printf("# seeds %u to %u: %llu packets spoilt; %lu operations succeeded\n", first, seed - 1,
	       spoilt, nr_successes);
	EXPECT_LT(0, spoilt);
	EXPECT_LT(0, nr_successes);
}

TEST_HARNESS_MAIN
