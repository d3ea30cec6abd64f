// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/minmax.h>
#include <linux/string.h>

#include "frame.h"

/* As numbers, so that a change to a struct of the wire fails a test. */
static const u8 fixed_sizes[XCOMM_NR_FRAME_TYPES] = {
	[XCOMM_FRAME_HELLO] = 68,   [XCOMM_FRAME_WELCOME] = 92, [XCOMM_FRAME_BLOCKED] = 9,
	[XCOMM_FRAME_CREDIT] = 23,  [XCOMM_FRAME_SHORT] = 22,	[XCOMM_FRAME_EAGER] = 42,
	[XCOMM_FRAME_MORE] = 12,    [XCOMM_FRAME_RNDV] = 42,	[XCOMM_FRAME_PULL] = 40,
	[XCOMM_FRAME_DATA] = 12,    [XCOMM_FRAME_END] = 8,	[XCOMM_FRAME_OFFER] = 28,
	[XCOMM_FRAME_RELEASE] = 12, [XCOMM_FRAME_FIN] = 12,	[XCOMM_FRAME_COMMIT] = 12,
	[XCOMM_FRAME_CANCEL] = 12,  [XCOMM_FRAME_ABORT] = 12,	[XCOMM_FRAME_GET] = 36,
	[XCOMM_FRAME_ATOMIC] = 52,  [XCOMM_FRAME_RESULT] = 20,	[XCOMM_FRAME_ASK] = 20,
	[XCOMM_FRAME_GRANT] = 16,   [XCOMM_FRAME_RECALL] = 12,	[XCOMM_FRAME_RETURN] = 12,
	[XCOMM_FRAME_PROVE] = 12,   [XCOMM_FRAME_PROVEN] = 12,	[XCOMM_FRAME_UNUSED] = 20,
	[XCOMM_FRAME_FETCH] = 12,   [XCOMM_FRAME_MOVE] = 28,
};

size_t frame_size(const struct frame_spec *spec)
{
	size_t fixed = spec->type < XCOMM_NR_FRAME_TYPES ? fixed_sizes[spec->type] : 0;

	return (fixed ?: sizeof(struct xcomm_frame)) + spec->rest;
}

static struct xcomm_wire_offer make_offer(const struct frame_spec *spec, u32 length)
{
	return (struct xcomm_wire_offer){
		.window.key = cpu_to_le32(spec->key),
		.id = cpu_to_le32(spec->id),
		.length = cpu_to_le32(length),
	};
}

static void fill_message(union frame *frame, const struct frame_spec *spec)
{
	frame->msg.tag = cpu_to_le64(spec->tag);
	frame->msg.imm = cpu_to_le64(spec->offset);
	frame->msg.channel = spec->channel;
	frame->msg.has_imm = spec->has_imm;
	frame->begin.id = cpu_to_le64(spec->id);
	frame->begin.length = cpu_to_le64(spec->length);
	frame->begin.flags = cpu_to_le32(spec->flags);
	frame->first_offer = make_offer(spec, spec->offered);
}

static void fill_pull(struct xcomm_frame_pull *pull, const struct frame_spec *spec)
{
	pull->pull = cpu_to_le32(spec->pull);
	pull->id = cpu_to_le64(spec->id);
	pull->offset = cpu_to_le64(spec->offset);
	pull->length = cpu_to_le32(spec->length);
	pull->window.key = cpu_to_le32(spec->key);
}

static void fill_request(struct xcomm_frame_request *request, const struct frame_spec *spec)
{
	request->id = cpu_to_le64(spec->id);
	request->key = cpu_to_le64(spec->tag);
	request->offset = cpu_to_le64(spec->offset);
	request->length = cpu_to_le64(spec->length);
}

static void fill_body(union frame *frame, const struct frame_spec *spec)
{
	switch (spec->type) {
	case XCOMM_FRAME_WELCOME:
		frame->welcome.source = cpu_to_le64(RAW_SOURCE ^ spec->id);
		break;
	case XCOMM_FRAME_BLOCKED:
		frame->blocked.bytes = cpu_to_le32(spec->length);
		frame->blocked.lacks = spec->flags ?: XCOMM_LACKS_BYTES;
		break;
	case XCOMM_FRAME_CREDIT:
	case XCOMM_FRAME_UNUSED:
		frame->credit.bytes = cpu_to_le64(spec->length);
		frame->credit.headers = cpu_to_le64(spec->offset);
		frame->credit.channel = spec->channel;
		frame->credit.answers = spec->flags;
		frame->credit.limit = spec->key;
		break;
	case XCOMM_FRAME_SHORT:
	case XCOMM_FRAME_EAGER:
	case XCOMM_FRAME_RNDV:
		fill_message(frame, spec);
		break;
	case XCOMM_FRAME_PULL:
		fill_pull(&frame->pull, spec);
		break;
	case XCOMM_FRAME_DATA:
	case XCOMM_FRAME_END:
		frame->data.pull = cpu_to_le32(spec->pull);
		frame->data.offset = cpu_to_le32(spec->offset);
		break;
	case XCOMM_FRAME_OFFER:
		frame->offer.pull = cpu_to_le32(spec->pull);
		frame->offer.offer = make_offer(spec, spec->length);
		break;
	case XCOMM_FRAME_RELEASE:
		frame->release.offer = cpu_to_le32(spec->id);
		frame->release.bytes_read = cpu_to_le32(spec->length);
		break;
	case XCOMM_FRAME_GET:
	case XCOMM_FRAME_ATOMIC:
		fill_request(&frame->request, spec);
		break;
	case XCOMM_FRAME_ASK:
		frame->ask.key = cpu_to_le64(spec->tag);
		frame->ask.group = cpu_to_le64(spec->offset);
		break;
	case XCOMM_FRAME_GRANT:
		frame->grant.length = cpu_to_le64(spec->length);
		frame->grant.access = cpu_to_le32(spec->flags);
		break;
	case XCOMM_FRAME_MOVE:
		frame->move.serial = cpu_to_le32(spec->id);
		frame->move.transport = spec->key ?: XCOMM_TRANSPORT_UD;
		break;
	default:
		frame->id.id = cpu_to_le64(spec->id);
	}
}

void frame_build(const struct frame_spec *spec, void *bytes)
{
	size_t size = frame_size(spec);
	union frame frame;

	memset(&frame, 0, sizeof(frame));
	frame.head = (struct xcomm_frame){ spec->type, spec->arg, cpu_to_le16(size + spec->lie) };
	fill_body(&frame, spec);
	memset(bytes, 0, size);
	memcpy(bytes, &frame, min(size, sizeof(frame)));
}
