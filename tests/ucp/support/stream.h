/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Streams. */
#ifndef UCP_SUPPORT_STREAM_H
#define UCP_SUPPORT_STREAM_H

#include "buffer.h"
#include "call.h"

#define WAITALL UCP_STREAM_RECV_FLAG_WAITALL

struct call *stream_send(ucp_ep_h ep, const struct buffer *buffer);
struct call *stream_receive(ucp_ep_h ep, const struct buffer *buffer, uint32_t flags);
/* Until ucp_stream_worker_poll() names one. */
ucp_stream_poll_ep_t await_readable(struct node *node);

/* Sends the bytes over @from's endpoint and checks them. */
void check_stream(struct node *from, enum layout sent, struct node *to, enum layout taken,
		  size_t size, bool is_expected);

#endif
