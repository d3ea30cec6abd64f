// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "am.h"
#include "rma.h"
#include "slices.h"
#include "stream.h"

/* @out and @in each name their own side's slice, and the key and offset of the other's. */
struct move {
	struct op *out, *in;
};

static bool by_tag(struct move move)
{
	start_recv(move.in);
	return !finish(start_send(move.out)) && !finish(move.in);
}

static bool by_stream(struct move move)
{
	move.in->args.flags |= XCOMM_WAITALL;
	start_stream_send(move.out);
	return !finish(start_stream_recv(move.in)) && !finish(move.out);
}

static bool by_active_message(struct move move)
{
	set_handler(move.in->side, 0);
	start_am(move.out);
	move.in->args.handle = await_am(move.in->side)->msg;
	return !finish(start_msg_recv(move.in)) && !finish(move.out);
}

static bool by_put(struct move move)
{
	move.out->args.flags |= XCOMM_ACK;
	return !finish(start_put(move.out));
}

static bool by_get(struct move move)
{
	return !finish(start_get(move.in));
}

void check_every_operation(struct side *from, const struct xcomm_region *source, struct side *to,
			   const struct xcomm_region *target, size_t size)
{
	static bool (*const ways[])(struct move) = { by_tag, by_stream, by_active_message,
						     by_put, by_get,	NULL };
	static unsigned int seed;

	for (int i = 0; ways[i]; i++) {
		size_t out_at = rand_r(&seed) % (source->length - size + 1);
		size_t in_at = rand_r(&seed) % (target->length - size + 1);
		struct op_args out = { .size = size, .key = target->key, .offset = in_at };
		struct op_args in = { .size = size, .key = source->key, .offset = out_at };
		struct move move;

		out.slice = (struct xcomm_slice){ source->handle, out_at };
		in.slice = (struct xcomm_slice){ target->handle, in_at };
		move = (struct move){ new_op(from, HERE, out), new_op(to, HERE, in) };
		fill_pattern(source->addr + out_at, size, seed);
		fill_blank(target->addr, target->length);
		if (!ways[i](move))
			fail(HERE, "way %d, %zu bytes: the statuses are %d and %d", i, size,
			     move.out->result.status, move.in->result.status);
		if (!has_pattern(target->addr + in_at, size, seed) ||
		    !is_blank(target->addr, in_at) ||
		    !is_blank(target->addr + in_at + size, target->length - in_at - size))
			fail(HERE, "way %d, %zu bytes from %zu to %zu: the bytes are wrong", i,
			     size, out_at, in_at);
	}
}
