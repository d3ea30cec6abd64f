// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/state.h"
#include "proto/trace.h"

ATOMIC_NOTIFIER_HEAD(xcomm_ep_watchers);

void xcomm_ep_enter(struct xcomm_ep *ep, enum xcomm_ep_state state)
{
	ep->state = state;
	if (state == XCOMM_EP_READY)
		xcomm_count(ep, XCOMM_CONNECTIONS, 1);
	if (state == XCOMM_EP_DRAINING && ep->info->transport && xcomm_ep_has_failed(ep))
		xcomm_count(ep, XCOMM_ERRORS, 1);

	trace_xcomm_ep_state(ep);
	atomic_notifier_call_chain(&xcomm_ep_watchers, state, ep);
}
