// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Active messages. */
#include "support/fixture.h"

#define REPLY UCP_AM_SEND_FLAG_REPLY
#define EAGER UCP_AM_SEND_FLAG_EAGER
#define RNDV UCP_AM_SEND_FLAG_RNDV
#define PERSISTENT UCP_AM_FLAG_PERSISTENT_DATA

static bool came_by_rendezvous(const struct inbox *inbox)
{
	return inbox->param.recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
}

static size_t max_header(const struct node *node)
{
	ucp_worker_attr_t attr = { .field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER };

	CHECK_OK(ucp_worker_query(node->worker, &attr));
	return attr.max_am_header;
}

static void each_size_arrives(struct node *a, struct node *b, uint32_t flags)
{
	const size_t sizes[] = { 0, 1, 48, 49, SMALL + 1, 9 * KIB, MEDIUM, LARGE };
	const size_t headers[] = { 0, 13, max_header(a) };

	CHECK(max_header(a) >= 256);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(headers); j++) {
			struct inbox *inbox;

			if (sizes[i] == LARGE && j != 1)
				continue;
			inbox = check_am(a, BYTES, b, BYTES, headers[j], sizes[i], flags);
			if (flags & (EAGER | RNDV))
				CHECK_EQ(!!(flags & RNDV), came_by_rendezvous(inbox));
		}
	}
}

TEST_CASE(pair, each_size_arrives, as_the_library_likes, 0);
TEST_CASE(pair, each_size_arrives, at_once, EAGER);
TEST_CASE(pair, each_size_arrives, by_rendezvous, RNDV);
TEST_CASE(pair, each_size_arrives, with_an_endpoint_for_the_reply, REPLY);

TEST_ON(nodes, the_rendezvous_threshold_is_the_configured_one)
{
	a->rndv_threshold = "2k";
	open_pair(a, b);
	CHECK(!came_by_rendezvous(check_am(a, BYTES, b, BYTES, 0, KIB, 0)));
	CHECK(came_by_rendezvous(check_am(a, BYTES, b, BYTES, 0, SMALL, 0)));
}

TEST_ON(pair, each_id_has_its_own_handler_which_can_be_replaced)
{
	const unsigned int ids[] = { 300, 0, 65535, 17 };
	struct inbox *inboxes[ARRAY_SIZE(ids)], *replaced = open_inbox(b, 17, DROP, 0);

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		inboxes[i] = open_inbox(b, ids[i], DROP, 0);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		succeed(am_send(a->ep, ids[i], i, sink(BYTES, 0), 0));
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		PROGRESS_UNTIL(inboxes[i]->count);
		CHECK(inboxes[i]->count == 1 && inboxes[i]->header_length == i);
	}
	CHECK_EQ(0, replaced->count);
}

TEST_ON(apart, a_handler_needs_an_id_and_a_callback)
{
	ucp_am_handler_param_t param = { .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID };

	CHECK_EQ(UCS_ERR_INVALID_PARAM, ucp_worker_set_am_recv_handler(a->worker, &param));
	param.field_mask = UCP_AM_HANDLER_PARAM_FIELD_CB;
	CHECK_EQ(UCS_ERR_INVALID_PARAM, ucp_worker_set_am_recv_handler(a->worker, &param));
}

static void kept_data_stays_and_is_writable(struct node *a, struct node *b, size_t size,
					    size_t count)
{
	struct inbox *inbox = open_inbox(b, AM_ID, KEEP, PERSISTENT);
	void **kept = calloc(count, sizeof(*kept));

	for (size_t i = 0; i < count; i++) {
		succeed(am_send(a->ep, AM_ID, 8, source(BYTES, size, i), EAGER));
		PROGRESS_UNTIL(inbox->count > i);
		CHECK(inbox->param.recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA);
		kept[i] = inbox->data;
	}
	while (count--) {
		CHECK(has_pattern(kept[count], size, count));
		fill_blank(kept[count], size);
		ucp_am_data_release(b->worker, kept[count]);
	}
}

TEST_CASE(pair, kept_data_stays_and_is_writable, tiny, TINY, 300);
TEST_CASE(pair, kept_data_stays_and_is_writable, for_megabytes, MEDIUM, 80);

static void data_is_received_after_the_callback(struct node *a, struct node *b, size_t size,
						uint32_t flags)
{
	struct inbox *inbox = open_inbox(b, AM_ID, KEEP, PERSISTENT);
	struct call *sends[2];
	void *kept[2];

	for (unsigned int i = 0; i < 2; i++) {
		sends[i] = am_send(a->ep, AM_ID, 8, source(BYTES, size, i), flags);
		PROGRESS_UNTIL(inbox->count > i);
		kept[i] = inbox->data;
	}
	settle(a, b);
	CHECK(flags == EAGER || !has_ended(sends[0]));
	for (int i = 1; i >= 0; i--) {
		struct buffer *in = sink(i ? GENERIC : BYTES, size);
		struct call *receive = am_receive(b, kept[i], in);

		succeed(receive);
		CHECK_EQ(size, receive->info.length);
		CHECK(holds(in, size, i));
		succeed(sends[i]);
	}
}

TEST_CASE(pair, data_is_received_after_the_callback, that_came_at_once, SMALL, EAGER);
TEST_CASE(pair, data_is_received_after_the_callback, by_rendezvous, LARGE, RNDV);
TEST_CASE(pair, data_is_received_after_the_callback, by_a_tiny_rendezvous, TINY, RNDV);

static void an_unwanted_rendezvous_completes_its_send(struct node *a, struct node *b,
						      enum reaction reaction)
{
	struct inbox *inbox = open_inbox(b, AM_ID, reaction, 0);
	struct call *send = am_send(a->ep, AM_ID, 8, source(BYTES, LARGE, 1), RNDV);

	PROGRESS_UNTIL(inbox->count);
	if (reaction == KEEP)
		ucp_am_data_release(b->worker, inbox->data);
	succeed(send);
	check_am(a, BYTES, b, BYTES, 8, LARGE, RNDV);
}

TEST_CASE(pair, an_unwanted_rendezvous_completes_its_send, if_it_is_ignored, DROP);
TEST_CASE(pair, an_unwanted_rendezvous_completes_its_send, if_it_is_released, KEEP);

static ucs_status_t refuse(void *arg __attribute__((unused)),
			   const void *header __attribute__((unused)),
			   size_t header_length __attribute__((unused)),
			   void *data __attribute__((unused)),
			   size_t length __attribute__((unused)),
			   const ucp_am_recv_param_t *param __attribute__((unused)))
{
	return UCS_ERR_NO_MEMORY;
}

TEST_ON(pair, a_handler_fails_the_send_of_a_rendezvous_with_its_own_status)
{
	set_handler(b, AM_ID, refuse, NULL, 0);
	CHECK_EQ(UCS_ERR_NO_MEMORY,
		 finish(am_send(a->ep, AM_ID, 8, source(BYTES, LARGE, 1), RNDV)));
	check_am(a, BYTES, b, BYTES, 8, LARGE, RNDV);
}

TEST_ON(apart, a_reply_needs_no_endpoint_of_the_programs)
{
	struct node replier = {};

	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	replier.ep = check_am(a, BYTES, b, BYTES, 8, TINY, REPLY)->param.reply_ep;
	CHECK(check_am(a, BYTES, b, BYTES, 8, LARGE, REPLY)->param.reply_ep == replier.ep);
	CHECK(check_am(&replier, BYTES, a, BYTES, 8, LARGE, REPLY)->param.reply_ep == a->ep);
	check_tagged(&replier, BYTES, a, BYTES, TINY, 0);
}

TEST_ON(pair, the_endpoint_for_a_reply_is_the_one_that_the_program_made)
{
	CHECK(check_am(a, BYTES, b, BYTES, 8, TINY, REPLY)->param.reply_ep == b->ep);
	CHECK(check_am(b, BYTES, a, BYTES, 8, TINY, REPLY)->param.reply_ep == a->ep);
}

static ucs_status_t count_down(void *arg, const void *header, size_t header_length,
			       void *data __attribute__((unused)), size_t length,
			       const ucp_am_recv_param_t *param)
{
	static uint32_t next[64];
	uint32_t *left = arg;
	void *request;

	CHECK(header_length == sizeof(*left) && !length && !memcmp(header, left, sizeof(*left)));
	if (!--*left)
		return UCS_OK;
	next[*left] = *left;
	request =
		ucp_am_send_nbx(param->reply_ep, AM_ID, &next[*left], sizeof(*left), NULL, 0,
				&(ucp_request_param_t){ UCP_OP_ATTR_FIELD_FLAGS, .flags = REPLY });
	CHECK(!UCS_PTR_IS_ERR(request));
	if (request)
		ucp_request_free(request);
	return UCS_OK;
}

TEST_ON(pair, a_handler_replies_from_inside_its_callback)
{
	const uint32_t first = 50;
	uint32_t left = first;

	set_handler(a, AM_ID, count_down, &left, 0);
	set_handler(b, AM_ID, count_down, &left, 0);
	CHECK_OK(await(ucp_am_send_nbx(a->ep, AM_ID, &first, sizeof(first), NULL, 0,
				       &(ucp_request_param_t){ UCP_OP_ATTR_FIELD_FLAGS,
							       .flags = REPLY })));
	PROGRESS_UNTIL(!left);
}

static size_t nth_size(size_t n)
{
	const size_t sizes[] = { LARGE, 1, MEDIUM, 0, SMALL, TINY };

	return sizes[n % ARRAY_SIZE(sizes)];
}

static ucs_status_t take_whole(void *arg, void *data, size_t length, ucp_ep_h reply_ep,
			       unsigned int flags __attribute__((unused)))
{
	size_t *count = arg;

	CHECK_EQ(nth_size(*count), length);
	CHECK(has_pattern(data, length, *count));
	CHECK_EQ(*count % 2, !!reply_ep);
	bytes_verified += length;
	++*count;
	return UCS_OK;
}

/* MPICH carries ordered accumulates so. */
TEST_ON(pair, the_older_handler_gets_whole_messages_in_order)
{
	void *sends[12];
	size_t count = 0, nr_requests = 0;

	CHECK_OK(ucp_worker_set_am_handler(b->worker, AM_ID, take_whole, &count,
					   UCP_AM_FLAG_WHOLE_MSG));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
		struct buffer *out = source(i % 5 ? BYTES : SEGMENTS, nth_size(i), i);

		sends[i] = ucp_am_send_nb(a->ep, AM_ID, out->base, out->count, out->datatype,
					  old_callback, i % 2 ? REPLY : 0);
		nr_requests += !!sends[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		CHECK_OK(await(sends[i]));
	PROGRESS_UNTIL(count == ARRAY_SIZE(sends));
	CHECK_EQ(nr_requests, nr_old_callbacks);
}

static ucs_status_t keep_whole(void *arg, void *data, size_t length, ucp_ep_h reply_ep,
			       unsigned int flags)
{
	CHECK((flags & UCP_CB_PARAM_FLAG_DATA) && length == MEDIUM && !reply_ep);
	*(void **)arg = data;
	return UCS_INPROGRESS;
}

TEST_ON(pair, the_older_handler_keeps_a_message)
{
	void *kept = NULL;

	CHECK_OK(ucp_worker_set_am_handler(b->worker, 0, keep_whole, &kept, UCP_AM_FLAG_WHOLE_MSG));
	CHECK_OK(await(ucp_am_send_nb(a->ep, 0, pattern_buffer(MEDIUM, 1), MEDIUM,
				      ucp_dt_make_contig(1), old_callback, 0)));
	PROGRESS_UNTIL(kept);
	check_am(a, BYTES, b, BYTES, 0, MEDIUM, EAGER);
	CHECK(has_pattern(kept, MEDIUM, 1));
	ucp_am_data_release(b->worker, kept);
}

TEST_ON(nodes, data_is_aligned_as_the_worker_asks)
{
	b->worker_params.field_mask = UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT;
	b->worker_params.am_alignment = 256;
	open_pair(a, b);
	for (size_t size = TINY; size <= MEDIUM; size *= 32) {
		struct inbox *inbox = open_inbox(b, AM_ID, KEEP, PERSISTENT);

		succeed(am_send(a->ep, AM_ID, 3, source(BYTES, size, 1), EAGER));
		PROGRESS_UNTIL(inbox->count);
		CHECK_EQ(0, (uintptr_t)inbox->data % 256);
		ucp_am_data_release(b->worker, inbox->data);
	}
}

TEST_ON(joined, a_kept_rendezvous_fails_once_its_sender_has_gone)
{
	struct inbox *inbox = open_inbox(b, AM_ID, KEEP, 0);
	struct call *send = am_send(a->ep, AM_ID, 8, source(BYTES, LARGE, 1), RNDV);

	PROGRESS_UNTIL(inbox->count);
	finish(start_closing(a, UCP_EP_CLOSE_FLAG_FORCE));
	CHECK_EQ(UCS_ERR_CANCELED, finish(send));
	PROGRESS_UNTIL(b->nr_errors);
	CHECK(UCS_STATUS_IS_ERR(finish(am_receive(b, inbox->data, sink(BYTES, LARGE)))));
}

static void a_message_for_a_closed_endpoint_is_dropped(struct node *a, struct node *b, size_t size)
{
	struct inbox *inbox = open_inbox(b, AM_ID, DROP, 0);
	struct call *send, *close;

	settle(a, b);
	send = am_send(a->ep, AM_ID, 8, source(BYTES, size, 1), REPLY);
	close = start_closing(b, UCP_EP_CLOSE_FLAG_FORCE);
	PROGRESS_UNTIL(a->nr_errors);
	finish(close);
	finish(send);
	CHECK_EQ(0, inbox->count);
}

TEST_CASE(joined, a_message_for_a_closed_endpoint_is_dropped, tiny, TINY);
TEST_CASE(joined, a_message_for_a_closed_endpoint_is_dropped, large, LARGE);

static ucs_status_t count_in_order(void *arg, const void *header, size_t header_length,
				   void *data __attribute__((unused)), size_t length,
				   const ucp_am_recv_param_t *param __attribute__((unused)))
{
	size_t *count = arg;

	CHECK(header_length == sizeof(*count) && !memcmp(header, count, sizeof(*count)));
	CHECK_EQ(*count % 100 ? *count : LARGE, length);
	++*count;
	return UCS_OK;
}

TEST_ON(pair, a_backlog_of_megabytes_is_handled_in_order)
{
	enum {
		COUNT = 3000
	};
	static size_t headers[COUNT];
	static void *sends[COUNT];
	char *payload = pattern_buffer(LARGE, 1);
	size_t count = 0;

	set_handler(b, AM_ID, count_in_order, &count, 0);
	for (size_t i = 0; i < COUNT; i++) {
		headers[i] = i;
		sends[i] = ucp_am_send_nbx(a->ep, AM_ID, &headers[i], sizeof(i), payload,
					   i % 100 ? i : LARGE, &(ucp_request_param_t){});
	}
	for (size_t i = 0; i < COUNT; i++)
		CHECK_OK(await(sends[i]));
	PROGRESS_UNTIL(count == COUNT);
}

TEST_ON(joined, messages_that_were_sent_before_a_close_are_handled_before_the_error)
{
	struct inbox *inbox = open_inbox(b, AM_ID, DROP, 0);
	struct call *sends[30];

	settle(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = am_send(a->ep, AM_ID, 8, source(BYTES, i * KIB, i), EAGER | REPLY);
	succeed(start_closing(a, 0));
	PROGRESS_UNTIL(b->nr_errors);
	CHECK_EQ(ARRAY_SIZE(sends), inbox->count);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		succeed(sends[i]);
}

TEST_HARNESS_MAIN
