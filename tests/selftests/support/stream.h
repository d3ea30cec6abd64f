/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Operations on streams, in the manner of op.h. */
#ifndef SUPPORT_STREAM_H
#define SUPPORT_STREAM_H

#include "op.h"

#define post_stream_send(side, ...) start_stream_send(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_stream_recv(side, ...) start_stream_recv(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_shutdown(side, ...) start_shutdown(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
#define post_ready(side) start_ready(plain_op(side))

struct op *start_stream_send(struct op *op);
struct op *start_stream_recv(struct op *op);
struct op *start_shutdown(struct op *op);
struct op *start_ready(struct op *op);

/* Receives as many bytes as the send has, and checks both operations. */
bool streamed(struct op *send, struct side *to);

#endif
