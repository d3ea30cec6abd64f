// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A packet's frames: whatever passes has the shape that its handler relies on. */
#include <linux/xcomm.h>

#include "proto/wire/wire.h"
#include "transport/transport.h"

/* Returns the length of the payload that the frame itself has. */
static size_t check_message(const struct xcomm_frame_short *msg, size_t size, size_t fixed)
{
	assert(size >= fixed && msg->channel < XCOMM_NR_CHANNELS);
	assert(xcomm_frame_header_length(msg) <= size - fixed);
	assert(xcomm_frame_header_length(msg) <= XCOMM_MAX_AM_HEADER);
	assert(msg->channel != XCOMM_CHANNEL_AM || le64_to_cpu(msg->tag) <= XCOMM_MAX_AM_ID);
	return size - fixed - xcomm_frame_header_length(msg);
}

static void check_eager(const struct xcomm_frame_begin *begin, size_t size)
{
	assert(check_message(&begin->msg, size, sizeof(*begin)) <= le64_to_cpu(begin->length));
	assert(le64_to_cpu(begin->length) <= XCOMM_MAX_EAGER);
}

static void check_chunk(__le32 length)
{
	assert(length && le32_to_cpu(length) <= XCOMM_MAX_PULL);
}

static void check_rndv(const struct xcomm_frame_begin *begin, size_t size)
{
	const struct xcomm_wire_offer *offer = (const void *)(begin + 1);

	if (!check_message(&begin->msg, size, sizeof(*begin)))
		return;
	assert(size == sizeof(*begin) + sizeof(*offer) && !xcomm_frame_header_length(&begin->msg));
	assert(le32_to_cpu(offer->length) <= le64_to_cpu(begin->length));
	check_chunk(offer->length);
}

static void check_pull(const struct xcomm_frame_pull *pull)
{
	check_chunk(pull->length);
	assert(le64_to_cpu(pull->offset) + le32_to_cpu(pull->length) > le64_to_cpu(pull->offset));
}

#define AS(layout) (assert(size >= sizeof(struct layout)), (const struct layout *)head)

static void check_frame(const struct xcomm_frame *head, size_t size)
{
	switch (head->type) {
	case XCOMM_FRAME_HELLO:
		assert(size == sizeof(*AS(xcomm_frame_hello)));
		break;
	case XCOMM_FRAME_WELCOME:
		assert((size - sizeof(*AS(xcomm_frame_welcome))) / sizeof(struct xcomm_wire_lane) <
		       XCOMM_MAX_LANES);
		break;
	case XCOMM_FRAME_BLOCKED:
		assert(AS(xcomm_frame_blocked)->head.arg < XCOMM_NR_CHANNELS);
		break;
	case XCOMM_FRAME_TRIM:
	case XCOMM_FRAME_UNUSED:
		assert(head->arg < XCOMM_NR_CHANNELS);
		break;
	case XCOMM_FRAME_CREDIT:
		assert(AS(xcomm_frame_credit)->channel < XCOMM_NR_CHANNELS);
		break;
	case XCOMM_FRAME_SHORT:
		check_message(AS(xcomm_frame_short), size, sizeof(struct xcomm_frame_short));
		break;
	case XCOMM_FRAME_EAGER:
		check_eager(AS(xcomm_frame_begin), size);
		break;
	case XCOMM_FRAME_RNDV:
		check_rndv(AS(xcomm_frame_begin), size);
		break;
	case XCOMM_FRAME_PULL:
		check_pull(AS(xcomm_frame_pull));
		break;
	case XCOMM_FRAME_DATA:
		assert(le32_to_cpu(AS(xcomm_frame_data)->offset) + size <=
		       XCOMM_MAX_PULL + sizeof(struct xcomm_frame_data));
		break;
	case XCOMM_FRAME_OFFER:
		check_chunk(AS(xcomm_frame_offer)->offer.length);
		break;
	case XCOMM_FRAME_MOVE:
		assert(AS(xcomm_frame_move)->transport < XCOMM_NR_TRANSPORTS);
		assert(head->arg <= XCOMM_STEP_NEVER);
		break;
	case XCOMM_FRAME_GRANT:
		assert(size - sizeof(struct xcomm_frame_grant) <=
		       XCOMM_GROUP_SEGMENTS * sizeof(struct xcomm_wire_window));
		/* fall through */
	case XCOMM_FRAME_FIN:
	case XCOMM_FRAME_RESULT:
		assert(xcomm_outcome_status(head->arg) <= 0);
		break;
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t available)
{
	int size;

	for (; (size = xcomm_frame_check(data, available)) >= 0; data += size, available -= size) {
		assert(size >= sizeof(struct xcomm_frame) && size <= available);
		assert(size <= XCOMM_MAX_FRAME);
		check_frame((const void *)data, size);
	}
	assert(size == -EPROTO);
	return 0;
}
