/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Active messages, in the manner of op.h. A message's id is its operation's tag. */
#ifndef SUPPORT_AM_H
#define SUPPORT_AM_H

#include "op.h"

#define post_am(side, ...) start_am(new_op(side, HERE, OP_ARGS(__VA_ARGS__)))
struct op *start_am(struct op *op);

/* Its events carry HANDLER(id). */
#define HANDLER(id) (0xa0000000 + (id))
void set_handler(struct side *side, uint32_t id);

/* Waits for the oldest message that no earlier call has returned. */
#define await_am(side) take_am(HERE, side)
const struct xcomm_am *take_am(const char *where, struct side *side);

/* Compares the id, the header, the length and, if it is here, the payload. */
bool am_is(const struct xcomm_am *am, const struct op *send);
/* Fetches the payload, which releases the message, and checks both operations. */
bool am_fetched(struct op *send, struct side *to, const struct xcomm_am *am);
/* The same for the next message. */
bool am_delivered(struct op *send, struct side *to);

#endif
