// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "am.h"

struct op *start_am(struct op *op)
{
	const struct op_args *args = &op->args;
	const void *source = source_of(op);
	char *header = pattern_buffer(args->header_size, ~args->seed);

	accepted(op, xcomm_am_send(op->side->worker, ep_of(op), args->tag, header,
				   args->header_size, source, args->size, op_id(op), args->flags));
	/* The header is free on return. */
	fill_blank(header, args->header_size);
	return op;
}

void set_handler(struct side *side, uint32_t id)
{
	CHECK_EQ(0, xcomm_am_set_handler(side->worker, id, HANDLER(id)));
}

const struct xcomm_am *take_am(const char *where, struct side *side)
{
	struct xcomm_completion event = take_completion(where, side, XCOMM_KIND_AM);
	const struct xcomm_am *am = xcomm_am_of(side->worker, &event);

	CHECK_EQ(0, event.status);
	CHECK_EQ(event.tag, am->id);
	CHECK_EQ(event.length, am->length);
	CHECK_EQ(HANDLER(am->id), event.user_data);
	return am;
}

bool am_is(const struct xcomm_am *am, const struct op *send)
{
	const struct op_args *args = &send->args;

	if (am->id != args->tag || am->length != args->size ||
	    am->header_length != args->header_size)
		return complain(send, "another active message arrived");
	if (!has_pattern(am->data, am->header_length, ~args->seed))
		return complain(send, "the header differs from that sent");
	if (!(am->flags & XCOMM_AM_WHOLE))
		return true;
	if (am->payload_offset % 8 || am->payload_offset < am->header_length ||
	    !has_pattern(am->data + am->payload_offset, am->length, args->seed))
		return complain(send, "the payload in the arena differs from that sent");
	return true;
}

bool am_fetched(struct op *send, struct side *to, const struct xcomm_am *am)
{
	struct op *fetch = new_op(to, send->where, OP_ARGS(.handle = am->msg, .size = am->length));

	if (!am_is(am, send) || !received(start_msg_recv(fetch), send->args.seed))
		return false;
	if (finish(send) || send->result.kind != XCOMM_KIND_AM_SEND)
		return complain(send, "the send failed");
	return true;
}

bool am_delivered(struct op *send, struct side *to)
{
	return am_fetched(send, to, take_am(send->where, to));
}
