// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <string.h>

#include <ucp/api/ucp.h>

#include "library.h"

#define ID 7
#define CALLBACK_FIELDS (UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA)
#define ACCESS_FEATURES (UCP_FEATURE_RMA | UCP_FEATURE_AMO64)

static ucp_context_h contexts[NR_SIDES];
static ucp_worker_h workers[NR_SIDES];
static ucp_ep_h eps[NR_SIDES];
static ucp_rkey_h rkey;

static void check(ucs_status_t status)
{
	if (status < 0)
		errx(1, "%s", ucs_status_string(status));
}

static void on_done(void *request, ucs_status_t status, void *side)
{
	check(status);
	((struct side *)side)->pending--;
	ucp_request_free(request);
}

static void on_tag(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *side)
{
	on_done(request, status, side);
}

static void on_stream(void *request, ucs_status_t status, size_t length, void *side)
{
	on_done(request, status, side);
}

static ucs_status_t on_am(void *arg, const void *header, size_t header_length, void *data,
			  size_t length, const ucp_am_recv_param_t *param)
{
	struct side *side = arg;

	if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)
		errx(1, "the active message is too long to arrive whole");
	memcpy(side->sink, data, length);
	side->pending--;
	return UCS_OK;
}

/* An operation that is over at once has no request, and no callback. */
static void started(int side, ucs_status_ptr_t request)
{
	if (UCS_PTR_IS_ERR(request))
		check(UCS_PTR_STATUS(request));
	sides[side].pending += !!request;
}

static void open_side(enum test test, int side)
{
	static const uint64_t features[NR_TESTS] = {
		[TAG] = UCP_FEATURE_TAG, [AM] = UCP_FEATURE_AM,	  [STREAM] = UCP_FEATURE_STREAM,
		[PUT] = ACCESS_FEATURES, [GET] = ACCESS_FEATURES, [FADD] = ACCESS_FEATURES,
	};
	ucp_params_t params = { .field_mask = UCP_PARAM_FIELD_FEATURES,
				.features = features[test] };
	ucp_am_handler_param_t handler = {
		.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
			      UCP_AM_HANDLER_PARAM_FIELD_ARG,
		.id = ID,
		.cb = on_am,
		.arg = &sides[side],
	};
	ucp_worker_params_t worker_params = {};

	check(ucp_init(&params, NULL, &contexts[side]));
	check(ucp_worker_create(contexts[side], &worker_params, &workers[side]));
	if (test == AM)
		check(ucp_worker_set_am_recv_handler(workers[side], &handler));
}

static void connect_side(int side)
{
	ucp_ep_params_t params = { .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS };
	ucp_address_t *address;
	size_t length;

	check(ucp_worker_get_address(workers[!side], &address, &length));
	params.address = address;
	check(ucp_ep_create(workers[side], &params, &eps[side]));
}

static void open_region(void)
{
	ucp_mem_map_params_t params = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
		.length = size,
		.flags = UCP_MEM_MAP_ALLOCATE,
	};
	ucp_mem_attr_t attr = { .field_mask = UCP_MEM_ATTR_FIELD_ADDRESS };
	ucp_mem_h memory;
	size_t length;
	void *packed;

	check(ucp_mem_map(contexts[TARGET], &params, &memory));
	check(ucp_mem_query(memory, &attr));
	check(ucp_rkey_pack(contexts[TARGET], memory, &packed, &length));
	check(ucp_ep_rkey_unpack(eps[INITIATOR], packed, &rkey));
	sides[TARGET].sink = attr.address;
}

void library_open(enum test test)
{
	for (int side = 0; side < NR_SIDES; side++)
		open_side(test, side);
	for (int side = 0; side < NR_SIDES; side++)
		connect_side(side);
	if (test >= PUT)
		open_region();
}

void library_poll(int side)
{
	ucp_worker_progress(workers[side]);
}

static ucp_request_param_t param_for(int side)
{
	return (ucp_request_param_t){ .op_attr_mask = CALLBACK_FIELDS,
				      .cb.send = on_done,
				      .user_data = &sides[side] };
}

void library_send(enum test test, int side, bool more)
{
	ucp_request_param_t param = param_for(side);
	const void *source = sides[side].source;

	if (test == TAG)
		started(side, ucp_tag_send_nbx(eps[side], source, size, ID, &param));
	else if (test == AM)
		started(side, ucp_am_send_nbx(eps[side], ID, NULL, 0, source, size, &param));
	else
		started(side, ucp_stream_send_nbx(eps[side], source, size, &param));
}

void library_receive(enum test test, int side)
{
	ucp_request_param_t param = param_for(side);
	void *sink = sides[side].sink;
	size_t length;

	if (test == TAG) {
		param.cb.recv = on_tag;
		started(side, ucp_tag_recv_nbx(workers[side], sink, size, ID, -1, &param));
	} else if (test == STREAM) {
		param.cb.recv_stream = on_stream;
		param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
		param.flags = UCP_STREAM_RECV_FLAG_WAITALL;
		started(side, ucp_stream_recv_nbx(eps[side], sink, size, &length, &param));
	} else {
		sides[side].pending++;
	}
}

void library_access(enum test test)
{
	ucp_request_param_t param = param_for(INITIATOR);
	uint64_t remote = (uintptr_t)sides[TARGET].sink;
	struct side *side = &sides[INITIATOR];
	static const uint64_t one = 1;
	ucp_ep_h ep = eps[INITIATOR];

	if (test == PUT) {
		started(INITIATOR, ucp_put_nbx(ep, side->source, size, remote, rkey, &param));
	} else if (test == GET) {
		started(INITIATOR, ucp_get_nbx(ep, side->sink, size, remote, rkey, &param));
	} else {
		param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
		param.datatype = ucp_dt_make_contig(sizeof(one));
		param.reply_buffer = side->sink;
		started(INITIATOR,
			ucp_atomic_op_nbx(ep, UCP_ATOMIC_OP_ADD, &one, 1, remote, rkey, &param));
	}
}

void library_flush(void)
{
	ucp_request_param_t param = param_for(INITIATOR);

	started(INITIATOR, ucp_ep_flush_nbx(eps[INITIATOR], &param));
}
