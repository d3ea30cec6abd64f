/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether an endpoint's bytes still move, so that no time limit takes slow for dead. */
#ifndef XCOMM_PROTO_PROGRESS_H
#define XCOMM_PROTO_PROGRESS_H

#include "core/ep.h"

enum xcomm_moves {
	XCOMM_MOVED_IN = BIT(0), /* any packet has arrived */
	XCOMM_MOVED_MUCH_IN = BIT(1), /* more than keepalive accounts for */
	XCOMM_MOVED_QUEUED = BIT(2), /* messages, or their bytes, have gone to the transport */
	XCOMM_MOVED_OUT = BIT(3), /* the peer's host has taken some of those; never just a ping */
	XCOMM_MOVED_UP = BIT(4), /* messages, or their bytes, have come from the transport */
	XCOMM_READING = BIT(5), /* as in struct xcomm_progress */
};

/* How often a time limit starts again for signs that a hostile peer could give for ever. */
#define XCOMM_MAX_RENEWALS 32

void xcomm_mark_set(struct xcomm_ep *ep, struct xcomm_mark *mark);

/* Returns the enum xcomm_moves since @mark, and advances it. */
unsigned int xcomm_mark_advance(struct xcomm_ep *ep, struct xcomm_mark *mark);

/*
 * Many flows on one link can starve one of them for minutes. The first notes that this one has
 * moved much in the last @ms, and the second tells whether any to the same host has.
 */
void xcomm_note_load(const struct xcomm_ep *ep, u32 ms);
bool xcomm_host_is_loaded(const struct xcomm_ep *ep, u32 ms);

#endif
