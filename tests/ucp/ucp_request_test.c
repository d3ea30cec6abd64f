// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The life of a request: its memory, its callback, and what a callback may do. */
#include "support/fixture.h"

#define ROOM 100
#define BYTE ucp_dt_make_contig(1)

static int nr_initialised, nr_cleaned;

static void initialise(void *request)
{
	fill_pattern(request, ROOM, 1);
	nr_initialised++;
}

static void clean(void *request)
{
	CHECK(has_pattern(request, ROOM, 1) || has_pattern(request, ROOM, 2));
	nr_cleaned++;
}

TEST_ON(nodes, the_programs_part_is_initialised_once_and_is_its_own)
{
	b->context_params = (ucp_params_t){
		UCP_PARAM_FIELD_REQUEST_SIZE | UCP_PARAM_FIELD_REQUEST_INIT |
			UCP_PARAM_FIELD_REQUEST_CLEANUP,
		.request_size = ROOM,
		.request_init = initialise,
		.request_cleanup = clean,
	};
	open_pair(a, b);
	for (int round = 0; round < 1000; round++) {
		struct call *receive = tag_receive(b, sink(BYTES, 8), TAG, EXACT);

		CHECK_EQ(0, (uintptr_t)receive->request % sizeof(void *));
		CHECK(has_pattern(receive->request, ROOM, 1) ||
		      has_pattern(receive->request, ROOM, 2));
		fill_pattern(receive->request, ROOM, 2);
		ucp_request_cancel(b->worker, receive->request);
		PROGRESS_UNTIL(has_ended(receive));
		CHECK(has_pattern(receive->request, ROOM, 2));
		CHECK_EQ(UCS_ERR_CANCELED, finish(receive));
	}
	CHECK(nr_initialised && nr_initialised < 1000);
	node_destroy(b);
	CHECK_EQ(nr_initialised, nr_cleaned);
}

static size_t request_size(const struct node *node)
{
	ucp_context_attr_t attr = { .field_mask = UCP_ATTR_FIELD_REQUEST_SIZE };

	CHECK_OK(ucp_context_query(node->context, &attr));
	return attr.request_size;
}

/* Uninitialised, as on Open MPI's stack. */
static char *own_request(const struct node *node)
{
	size_t size = request_size(node);
	char *request = blank_buffer(size);

	fill_pattern(request, size, 3);
	return request + size;
}

static void await_own(const struct node *node, char *request)
{
	size_t size = request_size(node);

	PROGRESS_UNTIL(ucp_request_check_status(request) != UCS_INPROGRESS);
	CHECK_OK(ucp_request_check_status(request));
	CHECK(guards_are_blank(request - size, size));
	fill_blank(request - size, size);
}

static void the_program_brings_the_requests(struct node *a, struct node *b, size_t size)
{
	struct buffer *out = source(GENERIC, size, 1), *in = sink(BYTES, size);
	char *send = own_request(a), *receive = own_request(b);
	ucp_request_param_t param = {
		UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_DATATYPE |
			UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
		.request = receive,
		.datatype = BYTE,
	};

	CHECK(ucp_tag_recv_nbx(b->worker, in->base, size, TAG, EXACT, &param) == receive);
	param.request = send;
	param.datatype = out->datatype;
	CHECK(ucp_tag_send_nbx(a->ep, out->base, size, TAG, &param) == send);
	await_own(a, send);
	await_own(b, receive);
	CHECK(holds(in, size, 1));
	settle(a, b);
	CHECK(is_blank(send - request_size(a), request_size(a)));
	CHECK(is_blank(receive - request_size(b), request_size(b)));
}

TEST_CASE(pair, the_program_brings_the_requests, for_a_tiny_message, TINY);
TEST_CASE(pair, the_program_brings_the_requests, for_a_large_message, LARGE);

static void the_older_calls_take_its_requests_too(struct node *a, struct node *b, size_t size)
{
	char *send = own_request(a), *receive = own_request(b);
	struct buffer *in = sink(BYTES, size + 8);
	ucp_tag_recv_info_t info;
	ucs_status_t status;

	CHECK_OK(ucp_tag_recv_nbr(b->worker, in->base, in->count, BYTE, 0, 0, receive));
	status = ucp_tag_send_nbr(a->ep, pattern_buffer(size, 1), size, BYTE, TAG, send);
	if (status != UCS_OK) {
		CHECK_EQ(UCS_INPROGRESS, status);
		await_own(a, send);
	}
	PROGRESS_UNTIL((status = ucp_tag_recv_request_test(receive, &info)) != UCS_INPROGRESS);
	CHECK(status == UCS_OK && info.sender_tag == TAG && info.length == size);
	CHECK(holds(in, size, 1));
}

TEST_CASE(pair, the_older_calls_take_its_requests_too, for_a_tiny_message, TINY);
TEST_CASE(pair, the_older_calls_take_its_requests_too, for_a_large_message, LARGE);

static ucp_tag_recv_info_t old_info;

static void old_received(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
	old_callback(request, status);
	old_info = *info;
}

TEST_ON(pair, an_older_receive_always_returns_a_request_and_calls_back)
{
	struct buffer *in = sink(BYTES, TINY);
	ucp_tag_recv_info_t info;

	for (int is_probed = 0; is_probed < 2; is_probed++) {
		char *out = pattern_buffer(TINY, is_probed);
		void *send = ucp_tag_send_sync_nb(a->ep, out, TINY, BYTE, TAG, old_callback),
		     *receive;
		ucp_tag_message_h message = await_message(b, TAG, is_probed, &info);

		if (is_probed)
			receive = ucp_tag_msg_recv_nb(b->worker, in->base, TINY, BYTE, message,
						      old_received);
		else
			receive = ucp_tag_recv_nb(b->worker, in->base, TINY, BYTE, 0, 0,
						  old_received);
		CHECK(UCS_PTR_IS_PTR(send) && UCS_PTR_IS_PTR(receive));
		PROGRESS_UNTIL(ucp_request_is_completed(receive));
		info = (ucp_tag_recv_info_t){};
		CHECK_OK(ucp_request_test(receive, &info));
		CHECK(info.sender_tag == TAG && info.length == TINY && holds(in, TINY, is_probed));
		CHECK(old_info.sender_tag == TAG && old_info.length == TINY);
		CHECK_OK(await(receive));
		CHECK_OK(await(send));
	}
	CHECK_EQ(4, nr_old_callbacks);
}

TEST_ON(pair, a_receive_that_ends_at_once_describes_the_message_and_does_not_call_back)
{
	struct buffer *in = sink(BYTES, SMALL);
	struct call *receive = new_tag_receive();

	succeed(tag_send(a->ep, source(BYTES, TINY, 1), TAG));
	await_message(b, TAG, false, &(ucp_tag_recv_info_t){});
	receive->param.op_attr_mask ^= UCP_OP_ATTR_FLAG_NO_IMM_CMPL | UCP_OP_ATTR_FIELD_RECV_INFO;
	receive->param.recv_info.tag_info = &receive->info;
	succeed(started(receive,
			ucp_tag_recv_nbx(b->worker, in->base, SMALL, 0, 0, &receive->param)));
	/* UCX 1.13 leaves out what its header promises. */
	CHECK(!strncmp(ucp_get_version_string(), "1.13.", 5) ||
	      (receive->info.sender_tag == TAG && receive->info.length == TINY));
	CHECK(holds(in, TINY, 1));
}

TEST_ON(pair, a_send_that_must_end_at_once_does_so_or_sends_nothing)
{
	ucp_request_param_t param = { .op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL };
	void *result;

	settle(a, b);
	CHECK_EQ(UCS_ERR_NO_RESOURCE, UCS_PTR_RAW_STATUS(ucp_tag_send_nbx(
					      a->ep, blank_buffer(LARGE), LARGE, 1, &param)));
	result = ucp_tag_send_nbx(a->ep, "tiny", 4, 2, &param);
	CHECK(!result || UCS_PTR_RAW_STATUS(result) == UCS_ERR_NO_RESOURCE);
	settle(a, b);
	CHECK(!ucp_tag_probe_nb(b->worker, 1, EXACT, 0, &(ucp_tag_recv_info_t){}));
	CHECK_EQ(!result, !!ucp_tag_probe_nb(b->worker, 2, EXACT, 0, &(ucp_tag_recv_info_t){}));
}

static void a_request_is_given_up_early(struct node *a, struct node *b,
					void (*give_up)(void *request), unsigned int nr_callbacks)
{
	struct buffer *in = sink(GENERIC, LARGE);
	struct call *receive = tag_receive(b, in, TAG, EXACT);
	struct call *send = tag_send(a->ep, source(GENERIC, LARGE, 1), TAG);

	give_up(receive->request);
	give_up(send->request);
	PROGRESS_UNTIL(holds(in, LARGE, 1));
	bytes_verified = LARGE;
	succeed(start_flush(a->ep));
	settle(a, b);
	CHECK_EQ(nr_callbacks, receive->nr_callbacks);
	PROGRESS_UNTIL(send->nr_callbacks == nr_callbacks);
}

TEST_CASE(pair, a_request_is_given_up_early, and_free_silences_it, ucp_request_free, 0);
TEST_CASE(pair, a_request_is_given_up_early, and_release_does_not, ucp_request_release, 1);

struct relay {
	struct node *node;
	uint64_t word, count;
	struct call *close;
};

static void post_relay(struct relay *relay);

static void relayed(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *arg)
{
	struct relay *relay = arg;

	CHECK(status == UCS_OK && info->length == 8 && relay->word == relay->count);
	ucp_request_free(request);
	if (++relay->count < 100)
		post_relay(relay);
	else
		relay->close = start_closing(relay->node, 0);
}

static void post_relay(struct relay *relay)
{
	ucp_request_param_t param = {
		UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
			UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
		.cb.recv = relayed,
		.user_data = relay,
	};

	CHECK(UCS_PTR_IS_PTR(
		ucp_tag_recv_nbx(relay->node->worker, &relay->word, 8, TAG, EXACT, &param)));
}

TEST_ON(joined, a_callback_frees_its_request_posts_another_and_closes_the_endpoint)
{
	struct relay relay = { .node = b };

	post_relay(&relay);
	for (uint64_t i = 0; i < 100; i++)
		CHECK_OK(await(ucp_tag_send_nbx(a->ep, &i, 8, TAG, &(ucp_request_param_t){})));
	PROGRESS_UNTIL(relay.close);
	succeed(relay.close);
}

TEST_ON(pair, a_query_tells_a_requests_status)
{
	ucp_request_attr_t attr = { .field_mask = UCP_REQUEST_ATTR_FIELD_STATUS };
	struct call *receive = tag_receive(b, sink(BYTES, TINY), TAG, EXACT);

	CHECK_OK(ucp_request_query(receive->request, &attr));
	CHECK_EQ(UCS_INPROGRESS, attr.status);
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), TAG));
	PROGRESS_UNTIL(has_ended(receive));
	CHECK_OK(ucp_request_query(receive->request, &attr));
	CHECK_OK(attr.status);
	succeed(receive);
}

TEST_ON(pair, a_flush_of_an_endpoint_completes_its_sends)
{
	struct call *sends[50];

	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = tag_send(a->ep, source(BYTES, SMALL, i), TAG);
	succeed(start_flush(a->ep));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		CHECK(has_ended(sends[i]));
		succeed(sends[i]);
		succeed(tag_receive(b, sink(BYTES, SMALL), TAG, EXACT));
	}
}

/* MPI flushes a window while sends are outstanding that are received only later. */
static void a_flush_waits_for_no_receive(struct node *a, struct node *b, size_t size,
					 unsigned int how)
{
	struct buffer *out = source(BYTES, size, 1), *in = sink(BYTES, size);
	struct call *send = how & SYNC ? tag_send_sync(a->ep, out, TAG) : tag_send(a->ep, out, TAG);
	struct call *receive = tag_receive(a, sink(BYTES, 0), TAG, EXACT);

	succeed(start_flush(a->ep));
	CHECK_OK(await(ucp_worker_flush_nbx(a->worker, &(ucp_request_param_t){})));
	CHECK(!has_ended(send));
	succeed(tag_receive(b, in, TAG, EXACT));
	succeed(send);
	CHECK(holds(in, size, 1));
	succeed(tag_send(b->ep, sink(BYTES, 0), TAG));
	succeed(receive);
}

TEST_CASE(pair, a_flush_waits_for_no_receive, of_a_rendezvous, LARGE, 0);
TEST_CASE(pair, a_flush_waits_for_no_receive, of_a_synchronous_send, TINY, SYNC);

TEST_ON(pair, a_worker_is_destroyed_with_all_kinds_of_work_outstanding)
{
	struct inbox *inbox = open_inbox(b, AM_ID, KEEP, UCP_AM_FLAG_PERSISTENT_DATA);
	struct call *receive = tag_receive(b, sink(BYTES, TINY), 0, EXACT);

	succeed(am_send(a->ep, AM_ID, 8, source(BYTES, TINY, 1), 0));
	succeed(stream_send(a->ep, source(BYTES, TINY, 1)));
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), 1));
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), 2));
	await_message(b, 2, true, &(ucp_tag_recv_info_t){});
	PROGRESS_UNTIL(inbox->count);
	succeed(start_closing(a, 0));
	node_destroy(b);
	CHECK(receive->status != UCS_OK);
}

TEST_HARNESS_MAIN
