/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Active messages. */
#ifndef UCP_SUPPORT_AM_H
#define UCP_SUPPORT_AM_H

#include "buffer.h"
#include "call.h"

#define AM_ID 5
#define HEADER_SEED 99

enum reaction {
	TAKE, /* reads the data, or starts to receive it, in the callback */
	KEEP, /* returns UCS_INPROGRESS */
	DROP, /* returns UCS_OK */
};

/* A handler, and the last message that it saw. Headers must have HEADER_SEED's pattern. */
struct inbox {
	struct node *node;
	enum reaction reaction;
	struct buffer *buffer; /* for TAKE */

	unsigned int count;
	size_t header_length, length;
	void *data;
	ucp_am_recv_param_t param;
	struct call *receive; /* if the library had to fill @buffer */
};

void set_handler(struct node *node, unsigned int id, ucp_am_recv_callback_t callback, void *arg,
		 uint32_t flags);
struct inbox *open_inbox(struct node *node, unsigned int id, enum reaction reaction,
			 uint32_t flags);

struct call *am_send(ucp_ep_h ep, unsigned int id, size_t header_length,
		     const struct buffer *buffer, uint32_t flags);
struct call *am_receive(struct node *node, void *data, const struct buffer *buffer);

/* Sends one message over @from's endpoint and checks it. */
struct inbox *check_am(struct node *from, enum layout sent, struct node *to, enum layout taken,
		       size_t header_length, size_t size, uint32_t flags);

#endif
