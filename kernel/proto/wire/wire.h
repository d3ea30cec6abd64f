/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The wire protocol, version 2: its layouts, and the checks that need no state. Nothing in this
 * folder takes a lock or knows an endpoint, so the fuzzers build it for user space.
 *
 *   packet: | frame | frame | ...        frame: | type | arg | size | fixed part | payload |
 *
 * Every frame passes xcomm_frame_check() before its handler sees it.
 * Documentation/protocol.rst gives the sequences.
 */
#ifndef XCOMM_PROTO_WIRE_WIRE_H
#define XCOMM_PROTO_WIRE_WIRE_H

#include <linux/bits.h>
#include <linux/sizes.h>
#include <linux/types.h>

#include <xcomm/netlink.h>

#include "core/channel.h"

#define XCOMM_WIRE_MAGIC 0x6d6f6378 /* "xcom" */
#define XCOMM_WIRE_OLDEST 2
#define XCOMM_WIRE_NEWEST 2

/* What each side may send on the tag channel before the first CREDIT; on others, nothing. */
#define XCOMM_FIRST_BYTES SZ_16K
#define XCOMM_FIRST_HEADERS 64
/* No eager message is longer. */
#define XCOMM_MAX_EAGER SZ_1M
#define XCOMM_MAX_EAGER_AM SZ_256K
/* PULLs that await their END or OFFER, on all lanes together, and the most that one asks for. */
#define XCOMM_MAX_PULLS 16
#define XCOMM_MAX_PULL SZ_512K

/* A region is granted in groups, each of which has a window on every segment. */
#define XCOMM_MR_SEGMENT_SIZE SZ_512K
#define XCOMM_GROUP_SEGMENTS 32
#define XCOMM_RKEY_GROUP_SIZE (XCOMM_GROUP_SEGMENTS * XCOMM_MR_SEGMENT_SIZE)

enum xcomm_greeting_flags {
	/* The client will wait for a program's answer, and try no other transport meanwhile. */
	XCOMM_GREETING_PATIENT = BIT(0),
	XCOMM_GREETING_OUTLAST = BIT(1), /* XCOMM_EP_OUTLAST_OUTAGES */
	XCOMM_GREETING_KEYED = BIT(2), /* the client has a key, and the greeting a MAC */
	XCOMM_GREETING_ENCRYPT = BIT(3), /* if the transport can; also in the server's answer */
	XCOMM_GREETING_SHARED = BIT(4), /* XCOMM_EP_SHARED */
	XCOMM_GREETING_HAS_UD = BIT(5), /* over rdma: the client could come by ud instead */
};

struct xcomm_greeting {
	__le32 magic;
	u8 oldest;
	u8 newest;
	u8 flags; /* unknown ones are ignored */
	u8 lane; /* zero for a new endpoint, and XCOMM_MAX_LANES for a move */
	__le64 source;
	__le64 target; /* the worker that must answer, or zero for any */
	__le64 client_id; /* for another lane: the endpoint in WELCOME or MOVE */
	u8 max_lanes;
	u8 nonce[7];
	u8 mac[8]; /* of all before it */
} __packed;

/* What a server says as it accepts. */
struct xcomm_answer {
	u8 flags;
	u8 unused[7];
	u8 nonce[16];
} __packed;

/* A worker's identity is a hash of this, which only its own kernel and its servers see. */
#define XCOMM_TOKEN_SIZE 16

/* In HELLO and WELCOME. What a handshake leaves unused is zero. */
union xcomm_proof {
	struct {
		u8 token[XCOMM_TOKEN_SIZE]; /* HELLO only */
		u8 nonce[16]; /* likewise */
		u8 signature[32]; /* SCRAM's ClientProof or ServerSignature */
	} __packed;
	u8 noise[64]; /* its payload is the token, or the start of WELCOME */
} __packed;

enum xcomm_reject_reason {
	XCOMM_REJECT_REFUSED = 1,
	XCOMM_REJECT_VERSION,
	XCOMM_REJECT_STRANGER, /* this is not the target */
	XCOMM_REJECT_BE_PATIENT, /* a program decides: connect again, with that flag */
	XCOMM_REJECT_FULL, /* the server has reached a limit */
	XCOMM_REJECT_KEY, /* the listener has a key, and the client another or none */
	XCOMM_REJECT_OPEN, /* the client has a key, and the listener none */
	XCOMM_REJECT_CLEARTEXT, /* come by a transport that can encrypt */
	XCOMM_REJECT_CROWDED, /* come by ud */
	/* XCOMM_REJECT_BUSY is the transports' too. */
};

/* CLOSING's argument. */
enum xcomm_closing_cause {
	XCOMM_CLOSING_ENDPOINT,
	XCOMM_CLOSING_WORKER,
	XCOMM_CLOSING_KILLED, /* a signal has ended the worker's process */
};

/*
 * Every frame, in the order of its number: its name, its fixed part, its largest argument, the
 * check of what follows (frame.c), and its handler with that one's flags (sched/input.c).
 */
/* clang-format off */
#define XCOMM_FRAMES(each) \
	each(HELLO, xcomm_frame_hello, 0, NULL, xcomm_on_hello, ANY_LANE | HANDSHAKE) \
	each(WELCOME, xcomm_frame_welcome, U8_MAX, frame_welcome_ok, xcomm_on_welcome, \
	     ANY_LANE | HANDSHAKE) \
	each(LANES, xcomm_frame, BIT(XCOMM_MAX_LANES) - 1, NULL, xcomm_on_lanes, HANDSHAKE) \
	each(PING, xcomm_frame, 0, NULL, xcomm_on_ping, 0) \
	each(PONG, xcomm_frame, 0, NULL, xcomm_on_ping, 0) \
	each(CLOSING, xcomm_frame, XCOMM_CLOSING_KILLED, NULL, xcomm_on_closing, 0) \
	each(DONE, xcomm_frame, 0, NULL, xcomm_on_done, 0) \
	each(BYE, xcomm_frame, 1, NULL, xcomm_on_bye, 0) \
	each(BLOCKED, xcomm_frame_blocked, XCOMM_NR_CHANNELS - 1, frame_blocked_ok, \
	     xcomm_on_blocked, 0) \
	each(CREDIT, xcomm_frame_credit, XCOMM_CREDIT_TOO_SMALL, frame_credit_ok, \
	     xcomm_on_credit, 0) \
	each(SHORT, xcomm_frame_short, U8_MAX, frame_short_ok, input_on_short, SCHEDULES_ITSELF) \
	each(EAGER, xcomm_frame_begin, U8_MAX, frame_eager_ok, input_on_begin, 0) \
	each(MORE, xcomm_frame_id, 0, frame_any_payload, input_on_more, 0) \
	each(RNDV, xcomm_frame_begin, U8_MAX, frame_rndv_ok, input_on_begin, 0) \
	each(PULL, xcomm_frame_pull, XCOMM_PULL_EXPOSE, frame_pull_ok, xcomm_on_pull, ANY_LANE) \
	each(DATA, xcomm_frame_data, 0, frame_data_ok, xcomm_on_data, ANY_LANE) \
	each(END, xcomm_frame_end, XCOMM_END_DECLINED, NULL, xcomm_on_end, ANY_LANE) \
	each(OFFER, xcomm_frame_offer, 0, frame_offer_ok, xcomm_on_offer, ANY_LANE) \
	each(RELEASE, xcomm_frame_release, 0, NULL, xcomm_on_release, ANY_LANE) \
	each(FIN, xcomm_frame_id, XCOMM_NR_OUTCOMES - 1, NULL, xcomm_on_fin, 0) \
	each(COMMIT, xcomm_frame_id, 0, NULL, xcomm_on_commit, 0) \
	each(CANCEL, xcomm_frame_id, 0, NULL, xcomm_on_cancel, 0) \
	each(ABORT, xcomm_frame_id, 0, NULL, xcomm_on_abort, 0) \
	each(EOS, xcomm_frame, 1, NULL, xcomm_on_eos, 0) \
	each(GET, xcomm_frame_request, 0, NULL, xcomm_on_get, SCHEDULES_ITSELF) \
	each(ATOMIC, xcomm_frame_atomic, XCOMM_ATOMIC_LAST, frame_atomic_ok, xcomm_on_atomic, 0) \
	each(RESULT, xcomm_frame_result, XCOMM_NR_OUTCOMES - 1, NULL, xcomm_on_result, \
	     SCHEDULES_ITSELF) \
	each(ASK, xcomm_frame_ask, 1, NULL, xcomm_on_ask, 0) \
	each(GRANT, xcomm_frame_grant, XCOMM_NR_OUTCOMES - 1, frame_grant_ok, xcomm_on_grant, 0) \
	each(RECALL, xcomm_frame_id, 0, NULL, xcomm_on_recall, 0) \
	each(RETURN, xcomm_frame_id, 0, NULL, xcomm_on_return, 0) \
	each(PROVE, xcomm_frame_id, 0, NULL, xcomm_on_prove, 0) \
	each(PROVEN, xcomm_frame_id, 0, NULL, xcomm_on_proven, 0) \
	each(TRIM, xcomm_frame, XCOMM_NR_CHANNELS - 1, NULL, xcomm_on_trim, 0) \
	each(UNUSED, xcomm_frame_unused, XCOMM_NR_CHANNELS - 1, NULL, xcomm_on_unused, 0) \
	each(FETCH, xcomm_frame_id, 0, NULL, xcomm_on_fetch, 0) \
	each(MOVE, xcomm_frame_move, XCOMM_STEP_NEVER, frame_move_ok, xcomm_on_move, 0)

#define XCOMM_FRAME_TYPE(name, ...) XCOMM_FRAME_##name,

enum xcomm_frame_type {
	XCOMM_FRAME_NONE,
	XCOMM_FRAMES(XCOMM_FRAME_TYPE)
	XCOMM_NR_FRAME_TYPES
};

/* clang-format on */

/*
 * Starts every frame, and is all of PING, PONG and DONE; of LANES, whose
 * argument has a bit for each lane that came up; of CLOSING, whose argument is
 * its cause; of BYE, whose is one if it answers a BYE; of
 * EOS, whose is one if the stream broke; and of TRIM, whose is a channel.
 */
struct xcomm_frame {
	u8 type;
	u8 arg; /* zero unless the type gives it a meaning */
	__le16 size; /* with this header and the payload */
} __packed;

struct xcomm_frame_hello {
	struct xcomm_frame head;
	union xcomm_proof proof;
} __packed;

struct xcomm_wire_lane {
	u8 addr[16]; /* IPv6, or IPv4 mapped into it */
	__le16 port;
} __packed;

/* The argument is the version. Each lane after the first has an entry. */
struct xcomm_frame_welcome {
	struct xcomm_frame head;
	__le64 source;
	__le64 endpoint;
	__le64 secret; /* with the endpoint's key, it makes that of the further lanes */
	union xcomm_proof proof;
	struct xcomm_wire_lane lanes[];
} __packed;

enum xcomm_lack {
	XCOMM_LACKS_BYTES = BIT(0),
	XCOMM_LACKS_HEADERS = BIT(1),
};

/* The argument is a channel, whose next message needs this much payload credit and a header. */
struct xcomm_frame_blocked {
	struct xcomm_frame head;
	__le32 bytes;
	u8 lacks;
} __packed;

/* CREDIT's argument, which stands until the next. It concerns what BLOCKED last asked for. */
enum xcomm_credit_kind {
	XCOMM_CREDIT_ENOUGH,
	XCOMM_CREDIT_FULL, /* another CREDIT follows when there is more */
	XCOMM_CREDIT_TOO_SMALL, /* the same, and the whole credit window is too small */
};

/* Totals since the start. */
struct xcomm_frame_credit {
	struct xcomm_frame head;
	__le64 bytes;
	__le64 headers;
	u8 channel;
	u8 answers; /* one if it is the answer to BLOCKED */
	u8 limit; /* the enum xcomm_genl_limit that keeps the credit small, or zero */
} __packed;

/* The answer to TRIM. The argument is a channel, and this much of its credit counts as spent. */
struct xcomm_frame_unused {
	struct xcomm_frame head;
	__le64 bytes;
	__le64 headers;
} __packed;

/*
 * A whole message that needs no answer; payload follows. By channel:
 *
 *           argument      tag             imm
 *   tag     match space   the tag         immediate data
 *   stream
 *   am                    the id          the length of a header, which precedes the payload
 *   rma                   a put's key     its offset
 *   reply                 GET's request
 */
struct xcomm_frame_short {
	struct xcomm_frame head;
	__le64 tag;
	__le64 imm;
	u8 channel;
	u8 has_imm; /* one for XCOMM_HAS_IMM */
} __packed;

enum xcomm_begin_flags {
	XCOMM_BEGIN_ACK = BIT(0), /* FIN once an eager message has arrived */
	XCOMM_BEGIN_SYNC = BIT(1), /* FIN once it has arrived and matched */
	XCOMM_BEGIN_READ = BIT(2), /* RNDV: the sender would expose its pages */
	XCOMM_BEGIN_COPY = BIT(3), /* RNDV: use no window */
	XCOMM_BEGIN_COMMIT = BIT(4), /* RNDV: the bytes count only after COMMIT */
	XCOMM_BEGIN_SHARE = BIT(5), /* RNDV: advice to have every other chunk written */
	XCOMM_BEGIN_DEFERRED = BIT(6), /* RNDV: FETCH makes it an eager message */
	XCOMM_BEGIN_FIRST_LANE = BIT(7), /* RNDV: advice to use no other */
};

/* EAGER, followed by the first of the payload; or RNDV, followed by an offer or nothing. */
struct xcomm_frame_begin {
	struct xcomm_frame_short msg;
	__le64 id; /* grows with each message */
	__le64 length;
	__le32 flags;
} __packed;

/*
 * MORE, followed by payload; and all of FIN, COMMIT, CANCEL, ABORT and FETCH. Also
 * RECALL and RETURN, whose id is a key, and PROVE and PROVEN, whose is a count of writes.
 */
struct xcomm_frame_id {
	struct xcomm_frame head;
	__le64 id;
} __packed;

/* The argument of FIN, RESULT and GRANT. */
enum xcomm_outcome {
	XCOMM_FIN_TAKEN,
	XCOMM_FIN_REFUSED,
	XCOMM_FIN_CANCELLED,
	XCOMM_FIN_WRONG_KEY,
	XCOMM_FIN_REVOKED,
	XCOMM_FIN_OUT_OF_RANGE,
	XCOMM_FIN_FORBIDDEN,
	XCOMM_FIN_MISALIGNED,
	XCOMM_FIN_UNREACHABLE,
	XCOMM_FIN_NO_ROOM,
	XCOMM_FIN_NO_HANDLER,
	XCOMM_FIN_GIVEN_UP,
	XCOMM_NR_OUTCOMES
};

struct xcomm_wire_window {
	__le64 addr;
	__le32 key;
} __packed;

/* A window on the sender's pages. */
struct xcomm_wire_offer {
	struct xcomm_wire_window window;
	__le32 id;
	__le32 length;
} __packed;

/* PULL's argument. */
enum xcomm_pull_mode {
	XCOMM_PULL_COPY, /* DATA frames, then END */
	XCOMM_PULL_WRITE, /* a write to the window, then END */
	XCOMM_PULL_EXPOSE, /* OFFER, or as XCOMM_PULL_COPY */
};

struct xcomm_frame_pull {
	struct xcomm_frame head;
	__le32 pull;
	__le64 id;
	__le64 offset;
	__le32 length;
	struct xcomm_wire_window window;
} __packed;

/* Payload follows. The offset is within the pull. */
struct xcomm_frame_data {
	struct xcomm_frame head;
	__le32 pull;
	__le32 offset;
} __packed;

/* END's argument. */
enum xcomm_end_kind {
	XCOMM_END_DONE,
	XCOMM_END_FAILED, /* the sender has given the message up */
	XCOMM_END_DECLINED, /* it cannot write: ask for a copy */
};

struct xcomm_frame_end {
	struct xcomm_frame head;
	__le32 pull;
} __packed;

struct xcomm_frame_offer {
	struct xcomm_frame head;
	__le32 pull;
	struct xcomm_wire_offer offer;
} __packed;

struct xcomm_frame_release {
	struct xcomm_frame head;
	__le32 offer;
	__le32 bytes_read;
} __packed;

/* GET, which a message on the reply channel answers, or RESULT if it fails. */
struct xcomm_frame_request {
	struct xcomm_frame head;
	__le64 id;
	__le64 key;
	__le64 offset;
	__le64 length;
} __packed;

/* The argument is an enum xcomm_atomic_op. RESULT answers. */
struct xcomm_frame_atomic {
	struct xcomm_frame_request request;
	__le64 operand;
	__le64 expected;
} __packed;

struct xcomm_frame_result {
	struct xcomm_frame head;
	__le64 id;
	__le64 value;
} __packed;

/* The argument is one to ask for the group's windows too. GRANT answers. */
struct xcomm_frame_ask {
	struct xcomm_frame head;
	__le64 key;
	__le64 group;
} __packed;

/* Windows on the group's first segments follow, as many as the target will give. */
struct xcomm_frame_grant {
	struct xcomm_frame head;
	__le64 length;
	__le16 access;
	__le16 page_offset; /* of the first byte. Segments and groups count from that page */
	struct xcomm_wire_window segments[];
} __packed;

/* MOVE's argument. */
enum xcomm_move_step {
	XCOMM_STEP_REQUEST,
	XCOMM_STEP_INVITE,
	XCOMM_STEP_DRAINED,
	XCOMM_STEP_SWITCH,
	XCOMM_STEP_DONE,
	XCOMM_STEP_STAY,
	XCOMM_STEP_NEVER, /* as STAY, and there is no use in asking again */
};

struct xcomm_frame_move {
	struct xcomm_frame head;
	__le32 serial; /* of the invitation */
	u8 transport;
	u8 only_if_idle; /* one if the mover only wants its queue pair for another peer */

	/* Only with INVITE. */
	__le16 port;
	__le64 endpoint;
	__le64 secret; /* with the endpoint's key, it makes the next */
} __packed;

#define XCOMM_FRAME_HEAD(name, argument, bytes) \
	((struct xcomm_frame){ XCOMM_FRAME_##name, (argument), cpu_to_le16(bytes) })

/*
 * The size of the frame that starts @data, or -EPROTO. It checks all that needs
 * no state, so a handler may trust the frame's shape.
 */
int xcomm_frame_check(const void *data, size_t available);

/* Why the worker that is called @self rejects it, or zero. */
u8 xcomm_greeting_check(const struct xcomm_greeting *greeting, u64 self);

int xcomm_outcome_status(enum xcomm_outcome outcome);
/* A status that has no outcome of its own counts as a refusal. */
enum xcomm_outcome xcomm_status_outcome(int status);
/* What a client hears when taking it has failed with @err. */
enum xcomm_reject_reason xcomm_status_rejection(int err);

/* The bytes between a message's fixed part and its payload or offer. */
static inline u64 xcomm_frame_header_length(const struct xcomm_frame_short *frame)
{
	return frame->channel == XCOMM_CHANNEL_AM ? le64_to_cpu(frame->imm) : 0;
}

/* How much follows the part that has a struct. */
static inline size_t xcomm_frame_rest(const struct xcomm_frame *head, size_t fixed)
{
	return le16_to_cpu(head->size) - fixed;
}

#endif
