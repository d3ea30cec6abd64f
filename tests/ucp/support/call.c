// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "call.h"

unsigned int nr_old_callbacks;

static void ended(void *request, ucs_status_t status, void *user_data)
{
	struct call *call = user_data;

	CHECK(request && (!call->request || request == call->request));
	CHECK(status != UCS_INPROGRESS);
	call->nr_callbacks++;
	call->status = status;
}

static void sent(void *request, ucs_status_t status, void *user_data)
{
	struct call *call = user_data;

	/* Programs fill in their part of a request only once they have it. */
	CHECK(call->request);
	ended(request, status, call);
}

static void tag_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
			 void *user_data)
{
	struct call *call = user_data;

	if (status == UCS_OK || status == UCS_ERR_MESSAGE_TRUNCATED)
		call->info = *info;
	ended(request, status, call);
}

static void received(void *request, ucs_status_t status, size_t length, void *user_data)
{
	struct call *call = user_data;

	call->info.length = length;
	ended(request, status, call);
}

struct call *new_call(void)
{
	struct call *call = calloc(1, sizeof(*call));

	CHECK(call);
	call->param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
	call->param.cb.send = sent;
	call->param.user_data = call;
	call->status = UCS_INPROGRESS;
	return call;
}

struct call *new_tag_receive(void)
{
	struct call *call = new_call();

	call->param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
	call->param.cb.recv = tag_received;
	return call;
}

struct call *new_receive(void)
{
	struct call *call = new_call();

	call->param.op_attr_mask |= UCP_OP_ATTR_FIELD_RECV_INFO;
	call->param.recv_info.length = &call->info.length;
	call->param.cb.recv_stream = received;
	return call;
}

struct call *with_datatype(struct call *call, ucp_datatype_t datatype)
{
	call->param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
	call->param.datatype = datatype;
	return call;
}

struct call *with_flags(struct call *call, uint32_t flags)
{
	call->param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
	call->param.flags = flags;
	return call;
}

struct call *started(struct call *call, ucs_status_ptr_t result)
{
	if (UCS_PTR_IS_PTR(result)) {
		call->request = result;
		return call;
	}
	CHECK_EQ(0, call->nr_callbacks);
	CHECK(result || !(call->param.op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL));
	call->status = UCS_PTR_STATUS(result);
	return call;
}

bool has_ended(const struct call *call)
{
	return call->status != UCS_INPROGRESS;
}

ucs_status_t finish_at(const char *where, struct call *call)
{
	for (struct wait wait = { deadline(), false }; !has_ended(call);)
		progress_once(where, "the callback has run", &wait);
	check_equal(where, "the count of callbacks", !!call->request, call->nr_callbacks);
	if (call->request) {
		check_equal(where, "the request's status", call->status,
			    ucp_request_check_status(call->request));
		ucp_request_free(call->request);
	}
	return call->status;
}

ucs_status_t await_at(const char *where, ucs_status_ptr_t result)
{
	struct wait wait = { deadline(), false };
	ucs_status_t status;

	if (!UCS_PTR_IS_PTR(result))
		return UCS_PTR_STATUS(result);
	while ((status = ucp_request_check_status(result)) == UCS_INPROGRESS)
		progress_once(where, "the request has ended", &wait);
	ucp_request_free(result);
	return status;
}

void old_callback(void *request, ucs_status_t status)
{
	CHECK(request);
	CHECK_OK(status);
	nr_old_callbacks++;
}
