// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each type of frame with each argument that has a meaning, and the limits that peers share. */
#include <linux/xcomm.h>

#include "samples.h"

#define ID cpu_to_le64(0x1817161514131211)
#define TAG cpu_to_le64(0x2827262524232221)
#define IMM cpu_to_le64(0x3837363534333231)
#define OFFSET cpu_to_le64(0x4847464544434241)
/* A remote key means something only to the kernel that made it. */
#define KEY cpu_to_le64(0x5857565554535251)
#define PULL_ID cpu_to_le32(0x64636261)
#define WINDOW                                                                \
	((struct xcomm_wire_window){ .addr = cpu_to_le64(0x7877767574737271), \
				     .key = cpu_to_le32(0x84838281) })
#define LONGEST_OFFER                                              \
	((struct xcomm_wire_offer){ .window = WINDOW,              \
				    .id = cpu_to_le32(0x94939291), \
				    .length = cpu_to_le32(XCOMM_MAX_PULL) })

static void show_frame(const char *name, u8 type, u8 arg, const void *fixed, size_t fixed_size,
		       const void *rest, size_t rest_size)
{
	size_t size = fixed_size + rest_size;
	u8 bytes[XCOMM_MAX_FRAME] = {};
	struct xcomm_frame head = { .type = type, .arg = arg, .size = cpu_to_le16(size) };

	assert(size <= sizeof(bytes));
	memcpy(bytes, fixed, fixed_size);
	memcpy(bytes, &head, sizeof(head));
	if (rest)
		memcpy(bytes + fixed_size, rest, rest_size);
	show(name, bytes, size, xcomm_frame_check(bytes, size) == size);
}

/* The arguments after @layout initialise it. @rest is NULL for zeros. */
#define LONG_FRAME(type, note, arg, rest, rest_size, layout, ...)                        \
	show_frame(#type note, XCOMM_FRAME_##type, arg, &(struct layout){ __VA_ARGS__ }, \
		   sizeof(struct layout), rest, rest_size)
#define FRAME(type, note, arg, ...) LONG_FRAME(type, note, arg, NULL, 0, __VA_ARGS__)
#define BARE_FRAME(type, note, arg) FRAME(type, note, arg, xcomm_frame)
#define ID_FRAME(type) FRAME(type, "", 0, xcomm_frame_id, .id = ID)
#define MOVE(note, step) \
	FRAME(MOVE, note, XCOMM_STEP_##step, xcomm_frame_move, .transport = XCOMM_TRANSPORT_UD)

static void show_connection(void)
{
	const struct xcomm_wire_lane lanes[3] = {
		{ .addr = { [10] = 0xff, 0xff, 192, 0, 2, 1 }, .port = cpu_to_le16(7001) },
		{ .addr = { 0x20, 0x01, 0x0d, 0xb8, [15] = 2 }, .port = cpu_to_le16(7002) },
		{ .addr = { 0x20, 0x01, 0x0d, 0xb8, [15] = 3 }, .port = cpu_to_le16(7003) },
	};

	FRAME(HELLO, "", 0, xcomm_frame_hello,
	      .proof = { .token = { 1 }, .nonce = { 2 }, .signature = { 3, [31] = 4 } });
	LONG_FRAME(WELCOME, "", 2, lanes, sizeof(lanes), xcomm_frame_welcome,
		   .source = cpu_to_le64(SERVER), .endpoint = ID, .secret = TAG,
		   .proof.signature = { 3, [31] = 4 });
	BARE_FRAME(LANES, "", 0xe);
	FRAME(MOVE, ", request", XCOMM_STEP_REQUEST, xcomm_frame_move,
	      .transport = XCOMM_TRANSPORT_UD, .only_if_idle = 1);
	FRAME(MOVE, ", invite", XCOMM_STEP_INVITE, xcomm_frame_move, .serial = cpu_to_le32(1),
	      .transport = XCOMM_TRANSPORT_RDMA, .port = cpu_to_le16(7004), .endpoint = ID,
	      .secret = TAG);
	MOVE(", drained", DRAINED);
	MOVE(", switch", SWITCH);
	MOVE(", done", DONE);
	MOVE(", stay", STAY);
	MOVE(", never", NEVER);
	BARE_FRAME(PING, "", 0);
	BARE_FRAME(PONG, "", 0);
	BARE_FRAME(CLOSING, "", 0);
	BARE_FRAME(CLOSING, ", with the worker", 1);
	BARE_FRAME(CLOSING, ", killed", XCOMM_CLOSING_KILLED);
	BARE_FRAME(DONE, "", 0);
	BARE_FRAME(BYE, "", 0);
	BARE_FRAME(BYE, ", in answer", 1);
}

#define CREDIT(note, kind, on, ...)                                                               \
	FRAME(CREDIT, note, XCOMM_CREDIT_##kind, xcomm_frame_credit, .bytes = ID, .headers = TAG, \
	      .channel = XCOMM_CHANNEL_##on, __VA_ARGS__)

static void show_flow(void)
{
	FRAME(BLOCKED, ", for bytes", XCOMM_CHANNEL_REPLY, xcomm_frame_blocked,
	      .bytes = cpu_to_le32(XCOMM_MAX_EAGER), .lacks = XCOMM_LACKS_BYTES);
	FRAME(BLOCKED, ", for headers", 0, xcomm_frame_blocked, .lacks = XCOMM_LACKS_HEADERS);
	CREDIT(", unasked", ENOUGH, TAG);
	CREDIT(", enough", ENOUGH, STREAM, .answers = 1);
	CREDIT(", full", FULL, AM, .answers = 1, .limit = XCOMM_LIMIT_PEER_MEMORY);
	CREDIT(", too small", TOO_SMALL, REPLY, .limit = XCOMM_LIMIT_CGROUP);
	BARE_FRAME(TRIM, "", XCOMM_CHANNEL_REPLY);
	FRAME(UNUSED, "", XCOMM_CHANNEL_REPLY, xcomm_frame_unused, .bytes = ID, .headers = TAG);
	printf("first credit: %d bytes, %d headers\n", XCOMM_FIRST_BYTES, XCOMM_FIRST_HEADERS);
}

#define SHORT(note, space, rest_size, on, ...)                             \
	LONG_FRAME(SHORT, note, space, NULL, rest_size, xcomm_frame_short, \
		   .channel = XCOMM_CHANNEL_##on, __VA_ARGS__)
#define BEGIN(type, note, rest, rest_size, bytes, bits)                               \
	LONG_FRAME(type, note, 9, rest, rest_size, xcomm_frame_begin, .msg.tag = TAG, \
		   .msg.imm = IMM, .id = ID, .length = cpu_to_le64(bytes),            \
		   .flags = cpu_to_le32(bits))

static void show_messages(void)
{
	SHORT(", tag, the longest", 255, XCOMM_MAX_FRAME - sizeof(struct xcomm_frame_short), TAG,
	      .tag = TAG, .imm = IMM);
	SHORT(", stream", 0, 3, STREAM);
	SHORT(", am, the longest header", 0, XCOMM_MAX_AM_HEADER, AM,
	      .tag = cpu_to_le64(XCOMM_MAX_AM_ID), .imm = cpu_to_le64(XCOMM_MAX_AM_HEADER));
	SHORT(", put", 0, 3, RMA, .tag = KEY, .imm = OFFSET);
	SHORT(", reply", 0, 3, REPLY, .tag = ID);
	BEGIN(EAGER, ", the longest", "abc", 3, XCOMM_MAX_EAGER, 0);
	BEGIN(EAGER, ", ack", "abc", 3, 6, XCOMM_BEGIN_ACK);
	BEGIN(EAGER, ", sync", "abc", 3, 6, XCOMM_BEGIN_SYNC);
	FRAME(EAGER, ", am, the longest", 0, xcomm_frame_begin, .msg.channel = XCOMM_CHANNEL_AM,
	      .id = ID, .length = cpu_to_le64(XCOMM_MAX_EAGER_AM));
	LONG_FRAME(MORE, "", 0, "def", 3, xcomm_frame_id, .id = ID);
	BEGIN(RNDV, ", copy", NULL, 0, 1ULL << 40, XCOMM_BEGIN_COPY);
	BEGIN(RNDV, ", commit", NULL, 0, 1ULL << 40, XCOMM_BEGIN_COMMIT);
	BEGIN(RNDV, ", get", &LONGEST_OFFER, sizeof(LONGEST_OFFER), 1ULL << 40, XCOMM_BEGIN_READ);
	BEGIN(RNDV, ", share", NULL, 0, 1ULL << 40, XCOMM_BEGIN_READ | XCOMM_BEGIN_SHARE);
	BEGIN(RNDV, ", deferred", NULL, 0, XCOMM_MAX_EAGER,
	      XCOMM_BEGIN_DEFERRED | XCOMM_BEGIN_COPY | XCOMM_BEGIN_ACK);
	ID_FRAME(FETCH);
	ID_FRAME(COMMIT);
	ID_FRAME(CANCEL);
	ID_FRAME(ABORT);
	BARE_FRAME(EOS, "", 0);
	BARE_FRAME(EOS, ", broken", 1);
}

#define PULL(note, mode)                                                                  \
	FRAME(PULL, note, XCOMM_PULL_##mode, xcomm_frame_pull, .pull = PULL_ID, .id = ID, \
	      .offset = OFFSET, .length = cpu_to_le32(XCOMM_MAX_PULL), .window = WINDOW)

static void show_chunks(void)
{
	PULL(", copy", COPY);
	PULL(", write", WRITE);
	PULL(", expose", EXPOSE);
	LONG_FRAME(DATA, "", 0, "xyz", 3, xcomm_frame_data, .pull = PULL_ID,
		   .offset = cpu_to_le32(XCOMM_MAX_PULL - 3));
	FRAME(END, ", done", XCOMM_END_DONE, xcomm_frame_end, .pull = PULL_ID);
	FRAME(END, ", failed", XCOMM_END_FAILED, xcomm_frame_end, .pull = PULL_ID);
	FRAME(END, ", declined", XCOMM_END_DECLINED, xcomm_frame_end, .pull = PULL_ID);
	FRAME(OFFER, "", 0, xcomm_frame_offer, .pull = PULL_ID, .offer = LONGEST_OFFER);
	FRAME(RELEASE, "", 0, xcomm_frame_release, .offer = LONGEST_OFFER.id,
	      .bytes_read = cpu_to_le32(0x030201));
	printf("pulls at once: %d\n", XCOMM_MAX_PULLS);
}

/* Each is named by the status that its sender means, and that its receiver must report. */
static void show_outcomes(void)
{
	static const int errnos[] = { 0,    ESHUTDOWN,	 ENOKEY, EKEYREVOKED, ERANGE, EACCES,
				      EDOM, EMEDIUMTYPE, EUSERS, ECANCELED,   ENOENT, EREMOTEIO };

	for (size_t i = 0; i < ARRAY_SIZE(errnos); i++) {
		u8 outcome = errnos[i] == ECANCELED ? XCOMM_FIN_CANCELLED :
						      xcomm_status_outcome(-errnos[i]);
		struct xcomm_frame_id fin = { .id = ID };
		char name[32];

		assert(xcomm_outcome_status(outcome) == -errnos[i]);
		snprintf(name, sizeof(name), "FIN, %s", i ? strerrorname_np(errnos[i]) : "taken");
		show_frame(name, XCOMM_FRAME_FIN, outcome, &fin, sizeof(fin), NULL, 0);
	}
}

#define REQUEST(bytes)                 \
	((struct xcomm_frame_request){ \
		.id = ID, .key = KEY, .offset = OFFSET, .length = cpu_to_le64(bytes) })
#define ATOMIC(note, op, bytes)                                                               \
	FRAME(ATOMIC, note, XCOMM_ATOMIC_##op, xcomm_frame_atomic, .request = REQUEST(bytes), \
	      .operand = TAG, .expected = IMM)

static void show_remote_memory(void)
{
	const struct xcomm_wire_window segments[XCOMM_GROUP_SEGMENTS] = { WINDOW };

	show_frame("GET", XCOMM_FRAME_GET, 0, &REQUEST(1ULL << 40), sizeof(REQUEST(0)), NULL, 0);
	ATOMIC(", add", ADD, 4);
	ATOMIC(", and", AND, 8);
	ATOMIC(", or", OR, 4);
	ATOMIC(", xor", XOR, 8);
	ATOMIC(", swap", SWAP, 4);
	ATOMIC(", compare-swap", COMPARE_SWAP, 8);
	FRAME(RESULT, "", XCOMM_FIN_TAKEN, xcomm_frame_result, .id = ID, .value = IMM);
	FRAME(RESULT, ", refused", XCOMM_FIN_NO_ROOM, xcomm_frame_result, .id = ID);
	FRAME(ASK, "", 0, xcomm_frame_ask, .key = KEY);
	FRAME(ASK, ", for windows", 1, xcomm_frame_ask, .key = KEY, .group = cpu_to_le64(0x0201));
	LONG_FRAME(GRANT, ", a whole span", XCOMM_FIN_TAKEN, segments, sizeof(segments),
		   xcomm_frame_grant, .length = cpu_to_le64(1ULL << 39),
		   .access = cpu_to_le16(XCOMM_ACCESS_ALL));
	FRAME(GRANT, ", refused", XCOMM_FIN_NO_ROOM, xcomm_frame_grant);
	FRAME(RECALL, "", 0, xcomm_frame_id, .id = KEY);
	FRAME(RETURN, "", 0, xcomm_frame_id, .id = KEY);
	ID_FRAME(PROVE);
	ID_FRAME(PROVEN);
	printf("pane: %d bytes; span: %d bytes\n", XCOMM_MR_SEGMENT_SIZE, XCOMM_RKEY_GROUP_SIZE);
}

void show_frames(void)
{
	show_connection();
	show_flow();
	show_messages();
	show_chunks();
	show_outcomes();
	show_remote_memory();
}
