/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The changes of an endpoint's state, and who hears of them. */
#ifndef XCOMM_PROTO_STATE_H
#define XCOMM_PROTO_STATE_H

#include <linux/notifier.h>

#include "core/ep.h"

/* Called under the engine lock, with the new state and the endpoint. */
extern struct atomic_notifier_head xcomm_ep_watchers;

void xcomm_ep_enter(struct xcomm_ep *ep, enum xcomm_ep_state state);

/* Whether it has ended by anything but an orderly close, or this side's forced one. */
static inline bool xcomm_ep_has_failed(const struct xcomm_ep *ep)
{
	return ep->status && ep->status != -ESHUTDOWN && ep->status != -ECANCELED;
}

#endif
