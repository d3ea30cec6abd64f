// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "stream.h"

struct op *start_stream_send(struct op *op)
{
	return accepted(op, xcomm_stream_send(op->side->worker, ep_of(op), source_of(op),
					      op->args.size, op_id(op), op->args.flags));
}

struct op *start_stream_recv(struct op *op)
{
	return accepted(op, xcomm_stream_recv(op->side->worker, ep_of(op), sink_of(op),
					      op->args.size, op_id(op), op->args.flags));
}

struct op *start_shutdown(struct op *op)
{
	return accepted(op, xcomm_stream_shutdown(op->side->worker, ep_of(op), op_id(op),
						  op->args.flags));
}

struct op *start_ready(struct op *op)
{
	return accepted(op, xcomm_stream_ready(op->side->worker, op_id(op), op->args.flags));
}

bool streamed(struct op *send, struct side *to)
{
	struct op *recv =
		new_op(to, send->where, OP_ARGS(.size = send->args.size, .flags = XCOMM_WAITALL));

	start_stream_recv(recv);
	if (finish(send) || send->result.kind != XCOMM_KIND_STREAM_SEND)
		return complain(send, "the send failed");
	return received(recv, send->args.seed);
}
