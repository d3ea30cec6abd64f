// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "am.h"

void set_handler(struct node *node, unsigned int id, ucp_am_recv_callback_t callback, void *arg,
		 uint32_t flags)
{
	ucp_am_handler_param_t param = {
		.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
			      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
		.id = id,
		.flags = flags,
		.cb = callback,
		.arg = arg,
	};

	CHECK_OK(ucp_worker_set_am_recv_handler(node->worker, &param));
}

struct call *am_receive(struct node *node, void *data, const struct buffer *buffer)
{
	struct call *call = with_datatype(new_receive(), buffer->datatype);

	return started(call, ucp_am_recv_data_nbx(node->worker, data, buffer->base, buffer->count,
						  &call->param));
}

static ucs_status_t arrived(void *arg, const void *header, size_t header_length, void *data,
			    size_t length, const ucp_am_recv_param_t *param)
{
	bool is_rndv = param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
	bool is_keepable = param->recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA;
	struct inbox *inbox = arg;

	CHECK(!(is_rndv && is_keepable));
	CHECK(!header_length || has_pattern(header, header_length, HEADER_SEED));
	inbox->count++;
	inbox->header_length = header_length;
	inbox->length = length;
	inbox->data = data;
	inbox->param = *param;
	inbox->receive = NULL;
	if (inbox->reaction != TAKE) {
		CHECK(inbox->reaction == DROP || is_rndv || is_keepable);
		return inbox->reaction == KEEP ? UCS_INPROGRESS : UCS_OK;
	}
	CHECK(length <= inbox->buffer->size);
	if (is_rndv || inbox->buffer->layout != BYTES) {
		CHECK(is_rndv || is_keepable);
		inbox->receive = am_receive(inbox->node, data, inbox->buffer);
		return UCS_INPROGRESS;
	}
	if (length)
		memcpy(inbox->buffer->base, data, length);
	return UCS_OK;
}

struct inbox *open_inbox(struct node *node, unsigned int id, enum reaction reaction, uint32_t flags)
{
	struct inbox *inbox = malloc(sizeof(*inbox));

	CHECK(inbox);
	*inbox = (struct inbox){ .node = node, .reaction = reaction };
	set_handler(node, id, arrived, inbox, flags);
	return inbox;
}

struct call *am_send(ucp_ep_h ep, unsigned int id, size_t header_length,
		     const struct buffer *buffer, uint32_t flags)
{
	struct call *call = with_flags(with_datatype(new_call(), buffer->datatype), flags);
	char *header = header_length ? pattern_buffer(header_length, HEADER_SEED) : NULL;

	return started(call, ucp_am_send_nbx(ep, id, header, header_length, buffer->base,
					     buffer->count, &call->param));
}

struct inbox *check_am(struct node *from, enum layout sent, struct node *to, enum layout taken,
		       size_t header_length, size_t size, uint32_t flags)
{
	struct inbox *inbox =
		open_inbox(to, AM_ID, TAKE, taken == BYTES ? 0 : UCP_AM_FLAG_PERSISTENT_DATA);
	struct buffer *out = source(sent, size, size);

	name_case("an active message of %zu + %zu bytes from layout %d to %d, with flags %#x",
		  header_length, size, sent, taken, flags);
	inbox->buffer = sink(taken, size);
	succeed(am_send(from->ep, AM_ID, header_length, out, flags));
	scribble(out);
	PROGRESS_UNTIL(inbox->count);
	if (inbox->receive) {
		succeed(inbox->receive);
		CHECK_EQ(size, inbox->receive->info.length);
	}
	CHECK_EQ(1, inbox->count);
	CHECK_EQ(header_length, inbox->header_length);
	CHECK_EQ(size, inbox->length);
	CHECK(holds(inbox->buffer, size, size));
	CHECK_EQ(!!(flags & UCP_AM_SEND_FLAG_REPLY),
		 !!(inbox->param.recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP));
	return inbox;
}
