// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "tag.h"

#define SETTLE_TAG 0x5e771e

struct call *tag_send(ucp_ep_h ep, const struct buffer *buffer, ucp_tag_t tag)
{
	struct call *call = with_datatype(new_call(), buffer->datatype);

	return started(call, ucp_tag_send_nbx(ep, buffer->base, buffer->count, tag, &call->param));
}

struct call *tag_send_sync(ucp_ep_h ep, const struct buffer *buffer, ucp_tag_t tag)
{
	struct call *call = with_datatype(new_call(), buffer->datatype);

	return started(call,
		       ucp_tag_send_sync_nbx(ep, buffer->base, buffer->count, tag, &call->param));
}

struct call *tag_receive(struct node *node, const struct buffer *buffer, ucp_tag_t tag,
			 ucp_tag_t mask)
{
	struct call *call = with_datatype(new_tag_receive(), buffer->datatype);

	return started(call, ucp_tag_recv_nbx(node->worker, buffer->base, buffer->count, tag, mask,
					      &call->param));
}

struct call *message_receive(struct node *node, const struct buffer *buffer,
			     ucp_tag_message_h message)
{
	struct call *call = with_datatype(new_tag_receive(), buffer->datatype);

	return started(call, ucp_tag_msg_recv_nbx(node->worker, buffer->base, buffer->count,
						  message, &call->param));
}

ucp_tag_message_h await_message(struct node *node, ucp_tag_t tag, bool remove,
				ucp_tag_recv_info_t *info)
{
	ucp_tag_message_h message;

	PROGRESS_UNTIL((message = ucp_tag_probe_nb(node->worker, tag, EXACT, remove, info)));
	return message;
}

static struct call *receive_late(struct node *to, struct buffer *in, struct call *send, size_t size,
				 unsigned int how)
{
	ucp_tag_recv_info_t info;
	ucp_tag_message_h message = await_message(to, TAG, how & PROBED, &info);

	CHECK(info.sender_tag == TAG);
	CHECK_EQ(size, info.length);
	CHECK(!(how & SYNC) || !has_ended(send));
	return how & PROBED ? message_receive(to, in, message) : tag_receive(to, in, TAG, EXACT);
}

void check_tagged(struct node *from, enum layout sent, struct node *to, enum layout taken,
		  size_t size, unsigned int how)
{
	struct buffer *out = source(sent, size, size);
	struct buffer *in = sink(taken, how & TRUNCATED ? size / 8 * 4 : size + 8);
	struct call *send, *receive = NULL;

	name_case("%zu tagged bytes from layout %d to %d, with options %#x", size, sent, taken,
		  how);
	if (!(how & (UNEXPECTED | PROBED)))
		receive = tag_receive(to, in, TAG, EXACT);
	send = how & SYNC ? tag_send_sync(from->ep, out, TAG) : tag_send(from->ep, out, TAG);
	if (!receive)
		receive = receive_late(to, in, send, size, how);
	succeed(send);
	scribble(out);
	if (how & TRUNCATED) {
		CHECK_EQ(UCS_ERR_MESSAGE_TRUNCATED, finish(receive));
		CHECK(is_within_bounds(in));
		return;
	}
	succeed(receive);
	CHECK(receive->info.sender_tag == TAG);
	CHECK_EQ(size, receive->info.length);
	CHECK(holds(in, size, size));
}

static void pass_marker(struct node *from, struct node *to)
{
	struct call *receive = tag_receive(to, sink(BYTES, 0), SETTLE_TAG, EXACT);

	succeed(tag_send(from->ep, sink(BYTES, 0), SETTLE_TAG));
	succeed(receive);
}

void settle(struct node *a, struct node *b)
{
	pass_marker(a, b);
	pass_marker(b, a);
}
