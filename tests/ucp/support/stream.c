// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "stream.h"

struct call *stream_send(ucp_ep_h ep, const struct buffer *buffer)
{
	struct call *call = with_datatype(new_call(), buffer->datatype);

	return started(call, ucp_stream_send_nbx(ep, buffer->base, buffer->count, &call->param));
}

struct call *stream_receive(ucp_ep_h ep, const struct buffer *buffer, uint32_t flags)
{
	struct call *call = with_flags(with_datatype(new_receive(), buffer->datatype), flags);

	return started(call, ucp_stream_recv_nbx(ep, buffer->base, buffer->count,
						 &call->info.length, &call->param));
}

ucp_stream_poll_ep_t await_readable(struct node *node)
{
	ucp_stream_poll_ep_t ready;
	ssize_t count;

	PROGRESS_UNTIL((count = ucp_stream_worker_poll(node->worker, &ready, 1, 0)));
	CHECK_EQ(1, count);
	return ready;
}

void check_stream(struct node *from, enum layout sent, struct node *to, enum layout taken,
		  size_t size, bool is_expected)
{
	struct buffer *out = source(sent, size, size), *in = sink(taken, size);
	struct call *send, *receive = NULL;

	name_case("%zu bytes of a stream from layout %d to %d, %s", size, sent, taken,
		  is_expected ? "expected" : "unexpected");
	if (is_expected)
		receive = stream_receive(to->ep, in, WAITALL);
	send = stream_send(from->ep, out);
	if (!is_expected) {
		CHECK(await_readable(to).ep == to->ep);
		receive = stream_receive(to->ep, in, WAITALL);
	}
	succeed(send);
	scribble(out);
	succeed(receive);
	CHECK_EQ(size, receive->info.length);
	CHECK(holds(in, size, size));
}
