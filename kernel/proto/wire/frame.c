// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one decoder that every frame passes before a state machine sees it. */
#include <linux/errno.h>
#include <linux/nospec.h>
#include <linux/xcomm.h>

#include "compat/export.h"
#include "core/handle.h"
#include "mem/memory.h"
#include "proto/wire/arithmetic.h"
#include "proto/wire/wire.h"
#include "transport/transport.h"

static_assert(sizeof(struct xcomm_greeting) == XCOMM_GREETING_SIZE);
static_assert(sizeof(struct xcomm_answer) == XCOMM_ANSWER_SIZE);
static_assert(XCOMM_MAX_PULL <= XCOMM_PAGES_MAX_BYTES);
static_assert(XCOMM_MR_SEGMENT_SIZE <= XCOMM_PAGES_MAX_BYTES);

static const int statuses[XCOMM_NR_OUTCOMES] = {
	[XCOMM_FIN_TAKEN] = 0,
	[XCOMM_FIN_REFUSED] = -ESHUTDOWN,
	[XCOMM_FIN_CANCELLED] = -ECANCELED,
	[XCOMM_FIN_WRONG_KEY] = -ENOKEY,
	[XCOMM_FIN_REVOKED] = -EKEYREVOKED,
	[XCOMM_FIN_OUT_OF_RANGE] = -ERANGE,
	[XCOMM_FIN_FORBIDDEN] = -EACCES,
	[XCOMM_FIN_MISALIGNED] = -EDOM,
	[XCOMM_FIN_UNREACHABLE] = -EMEDIUMTYPE,
	[XCOMM_FIN_NO_ROOM] = -EUSERS,
	[XCOMM_FIN_NO_HANDLER] = -ENOENT,
	[XCOMM_FIN_GIVEN_UP] = -EREMOTEIO,
};

int xcomm_outcome_status(enum xcomm_outcome outcome)
{
	return statuses[array_index_nospec(outcome, XCOMM_NR_OUTCOMES)];
}

/* A peer is not told which. */
static bool status_is_limit(int status)
{
	return status == -EAGAIN || status == -ENOSPC || status == -ETOOMANYREFS ||
	       status == -EDQUOT || status == -ENOBUFS;
}

enum xcomm_reject_reason xcomm_status_rejection(int err)
{
	return status_is_limit(err) ? XCOMM_REJECT_FULL : XCOMM_REJECT_REFUSED;
}

enum xcomm_outcome xcomm_status_outcome(int status)
{
	if (status_is_limit(status))
		return XCOMM_FIN_NO_ROOM;
	if (status == -EFAULT)
		return XCOMM_FIN_GIVEN_UP;

	/* To the peer, this side's cancelling is no cancel of its own. */
	for (unsigned int i = 0; i < XCOMM_NR_OUTCOMES; i++)
		if (statuses[i] == status && i != XCOMM_FIN_CANCELLED)
			return i;
	return XCOMM_FIN_REFUSED;
}

u8 xcomm_greeting_check(const struct xcomm_greeting *greeting, u64 self)
{
	if (le32_to_cpu(greeting->magic) != XCOMM_WIRE_MAGIC ||
	    greeting->oldest > XCOMM_WIRE_NEWEST || greeting->newest < XCOMM_WIRE_OLDEST)
		return XCOMM_REJECT_VERSION;
	if (greeting->target && le64_to_cpu(greeting->target) != self)
		return XCOMM_REJECT_STRANGER;
	if (xcomm_handle_type(le64_to_cpu(greeting->source)) != XCOMM_HANDLE_PEER ||
	    greeting->lane > XCOMM_MAX_LANES)
		return XCOMM_REJECT_REFUSED;
	return 0;
}

static bool frame_any_payload(const void *frame, size_t rest)
{
	return true;
}

static bool frame_welcome_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_welcome *welcome = frame;

	return xcomm_handle_type(le64_to_cpu(welcome->source)) == XCOMM_HANDLE_PEER &&
	       rest % sizeof(welcome->lanes[0]) == 0 &&
	       rest / sizeof(welcome->lanes[0]) < XCOMM_MAX_LANES;
}

static bool frame_blocked_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_blocked *blocked = frame;

	return !rest && le32_to_cpu(blocked->bytes) <= XCOMM_MAX_EAGER && blocked->lacks &&
	       blocked->lacks <= (XCOMM_LACKS_BYTES | XCOMM_LACKS_HEADERS);
}

static bool frame_credit_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_credit *credit = frame;

	return !rest && credit->channel < XCOMM_NR_CHANNELS && credit->answers <= 1 &&
	       credit->limit <= XCOMM_LIMIT_CGROUP;
}

static inline bool frame_short_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_short *msg = frame;

	if (msg->channel == XCOMM_CHANNEL_TAG)
		return msg->has_imm <= 1;
	if (msg->channel >= XCOMM_NR_CHANNELS || msg->head.arg || msg->has_imm)
		return false;
	return msg->channel != XCOMM_CHANNEL_AM ||
	       (le64_to_cpu(msg->tag) <= XCOMM_MAX_AM_ID &&
		xcomm_frame_header_length(msg) <= min_t(size_t, rest, XCOMM_MAX_AM_HEADER));
}

static bool frame_answer_flags_ok(const struct xcomm_frame_begin *begin, u32 flags)
{
	return !flags || flags == XCOMM_BEGIN_ACK ||
	       (flags == XCOMM_BEGIN_SYNC && begin->msg.channel == XCOMM_CHANNEL_TAG);
}

static bool frame_eager_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_begin *begin = frame;
	u64 length = le64_to_cpu(begin->length);

	if (!frame_short_ok(frame, rest) || rest - xcomm_frame_header_length(&begin->msg) > length)
		return false;
	if (length >
	    (begin->msg.channel == XCOMM_CHANNEL_AM ? XCOMM_MAX_EAGER_AM : XCOMM_MAX_EAGER))
		return false;
	return frame_answer_flags_ok(begin, le32_to_cpu(begin->flags));
}

static bool frame_chunk_length_ok(__le32 length)
{
	return length && le32_to_cpu(length) <= XCOMM_MAX_PULL;
}

static bool frame_rndv_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_begin *begin = frame;
	const struct xcomm_wire_offer *offer = (const void *)(begin + 1);
	u32 known = XCOMM_BEGIN_READ | XCOMM_BEGIN_COPY | XCOMM_BEGIN_COMMIT | XCOMM_BEGIN_SHARE |
		    XCOMM_BEGIN_DEFERRED | XCOMM_BEGIN_FIRST_LANE;
	u32 flags = le32_to_cpu(begin->flags);

	if (!frame_short_ok(frame, rest) || !frame_answer_flags_ok(begin, flags & ~known))
		return false;
	if (flags & XCOMM_BEGIN_DEFERRED)
		return (flags & known) == (XCOMM_BEGIN_DEFERRED | XCOMM_BEGIN_COPY) && !rest &&
		       begin->msg.channel == XCOMM_CHANNEL_TAG && begin->length &&
		       le64_to_cpu(begin->length) <= XCOMM_MAX_EAGER;
	/* A header leaves no place for an offer. */
	if (!rest || xcomm_frame_header_length(&begin->msg))
		return rest == xcomm_frame_header_length(&begin->msg);
	return rest == sizeof(*offer) && (flags & XCOMM_BEGIN_READ) &&
	       frame_chunk_length_ok(offer->length) &&
	       le32_to_cpu(offer->length) <= le64_to_cpu(begin->length);
}

static bool frame_pull_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_pull *pull = frame;

	return !rest && frame_chunk_length_ok(pull->length) &&
	       le64_to_cpu(pull->offset) <= U64_MAX - XCOMM_MAX_PULL;
}

static bool frame_data_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_data *data = frame;

	return le32_to_cpu(data->offset) <= XCOMM_MAX_PULL - rest;
}

static bool frame_offer_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_offer *offer = frame;

	return !rest && frame_chunk_length_ok(offer->offer.length);
}

static bool frame_atomic_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_request *request = frame;

	return !rest && xcomm_atomic_takes_size(request->head.arg, le64_to_cpu(request->length));
}

static bool frame_grant_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_grant *grant = frame;

	return le64_to_cpu(grant->length) <= XCOMM_MAX_MEMORY &&
	       rest % sizeof(grant->segments[0]) == 0 &&
	       rest / sizeof(grant->segments[0]) <= XCOMM_GROUP_SEGMENTS;
}

static bool frame_move_ok(const void *frame, size_t rest)
{
	const struct xcomm_frame_move *move = frame;

	return !rest && move->only_if_idle <= 1 &&
	       (move->transport == XCOMM_TRANSPORT_RDMA || move->transport == XCOMM_TRANSPORT_UD);
}

#define SHAPE(name, layout, largest, check, ...) \
	[XCOMM_FRAME_##name] = { sizeof(struct layout), largest, check },

static const struct shape {
	u8 fixed;
	u8 max_arg;
	bool (*ok)(const void *frame, size_t rest); /* NULL: nothing may follow */
} shapes[XCOMM_NR_FRAME_TYPES] = { XCOMM_FRAMES(SHAPE) };

static __always_inline int frame_check_shape(const void *data, size_t available,
					     const struct shape *shape)
{
	const struct xcomm_frame *head = data;
	size_t size = le16_to_cpu(head->size);

	if (size < shape->fixed || size > available || size > XCOMM_MAX_FRAME ||
	    head->arg > shape->max_arg)
		return -EPROTO;
	if (shape->ok ? !shape->ok(data, size - shape->fixed) : size != shape->fixed)
		return -EPROTO;
	return size;
}

int xcomm_frame_check(const void *data, size_t available)
{
	const struct xcomm_frame *head = data;

	if (available < sizeof(*head))
		return -EPROTO;
	/* The usual one, for which the compiler then needs no table. */
	if (head->type == XCOMM_FRAME_SHORT)
		return frame_check_shape(data, available, &shapes[XCOMM_FRAME_SHORT]);
	if (!head->type || head->type >= XCOMM_NR_FRAME_TYPES)
		return -EPROTO;
	return frame_check_shape(data, available,
				 &shapes[array_index_nospec(head->type, XCOMM_NR_FRAME_TYPES)]);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_frame_check);
