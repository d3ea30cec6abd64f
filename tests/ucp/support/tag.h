/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tagged messages. */
#ifndef UCP_SUPPORT_TAG_H
#define UCP_SUPPORT_TAG_H

#include "buffer.h"
#include "call.h"

#define TAG 0x8123456789abcdefULL
#define EXACT (~0ULL)

/* How one message goes. The default is a plain send into a receive that waits for it. */
#define UNEXPECTED (1U << 0)
#define SYNC (1U << 1)
#define PROBED (1U << 2) /* and taken by its handle */
#define TRUNCATED (1U << 3)

struct call *tag_send(ucp_ep_h ep, const struct buffer *buffer, ucp_tag_t tag);
struct call *tag_send_sync(ucp_ep_h ep, const struct buffer *buffer, ucp_tag_t tag);
struct call *tag_receive(struct node *node, const struct buffer *buffer, ucp_tag_t tag,
			 ucp_tag_t mask);
struct call *message_receive(struct node *node, const struct buffer *buffer,
			     ucp_tag_message_h message);
ucp_tag_message_h await_message(struct node *node, ucp_tag_t tag, bool remove,
				ucp_tag_recv_info_t *info);

/* Sends one message over @from's endpoint and checks all about it. */
void check_tagged(struct node *from, enum layout sent, struct node *to, enum layout taken,
		  size_t size, unsigned int how);

/* A round trip, after which what either has sent earlier has arrived or been announced. */
void settle(struct node *a, struct node *b);

#endif
