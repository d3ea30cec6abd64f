/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A send that nothing holds up and that fits one frame needs no state of its own. */
#ifndef XCOMM_PROTO_QUICK_H
#define XCOMM_PROTO_QUICK_H

#include "core/op.h"
#include "proto/lane.h"

/*
 * Frame and complete a request whose completion has its kind, tag and immediate data,
 * or return false and leave no trace. @header is an active message's, or NULL. With the
 * payload it has at most XCOMM_MAX_SHORT bytes.
 */
bool xcomm_send_quickly(struct xcomm_ep *ep, struct xcomm_req *req, u8 channel,
			const struct iov_iter *header);

/* The same for a put's notice, during a push. The put goes on. */
bool xcomm_notice_quickly(struct xcomm_ep *ep, const struct xcomm_req *put);

#endif
