// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Matching, probing and cancelling tagged messages. */
#include <sys/mman.h>

#include "support/fixture.h"

static void each_size_arrives(struct node *a, struct node *b, unsigned int how)
{
	const size_t sizes[] = { 0,	    1,	       47,	48,	      49,   255,
				 SMALL - 1, SMALL + 1, 8 * KIB, 32 * KIB + 1, LARGE };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		check_tagged(a, BYTES, b, BYTES, sizes[i], how);
}

TEST_CASE(pair, each_size_arrives, expected, 0);
TEST_CASE(pair, each_size_arrives, unexpected, UNEXPECTED);
TEST_CASE(pair, each_size_arrives, probed, PROBED);
TEST_CASE(pair, each_size_arrives, expected_and_synchronous, SYNC);
TEST_CASE(pair, each_size_arrives, unexpected_and_synchronous, UNEXPECTED | SYNC);

static void a_long_message_is_truncated(struct node *a, struct node *b, unsigned int how)
{
	const size_t sizes[] = { 1, TINY, MEDIUM, LARGE };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		check_tagged(a, BYTES, b, BYTES, sizes[i], how | TRUNCATED);
	check_tagged(a, BYTES, b, BYTES, TINY, how);
}

TEST_CASE(pair, a_long_message_is_truncated, expected, 0);
TEST_CASE(pair, a_long_message_is_truncated, unexpected, UNEXPECTED);
TEST_CASE(pair, a_long_message_is_truncated, probed, PROBED);
TEST_CASE(pair, a_long_message_is_truncated, synchronous, UNEXPECTED | SYNC);

static void expect_message(struct node *node, ucp_tag_t tag, ucp_tag_t mask, ucp_tag_t sent,
			   size_t size)
{
	struct buffer *in = sink(BYTES, size);
	struct call *receive = tag_receive(node, in, tag, mask);

	succeed(receive);
	CHECK_EQ(sent, receive->info.sender_tag);
	CHECK(holds(in, size, sent));
}

TEST_ON(pair, a_receive_takes_the_oldest_message_that_agrees_in_the_bits_of_its_mask)
{
	const ucp_tag_t tags[] = { 0x110, 0x221, 0x321, 1ULL << 63, 0x411 };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		succeed(tag_send(a->ep, source(BYTES, TINY, tags[i]), tags[i]));
	await_message(b, 0x411, false, &(ucp_tag_recv_info_t){});
	expect_message(b, 0xf21, 0xff, 0x221, TINY);
	expect_message(b, EXACT, 1ULL << 63, 1ULL << 63, TINY);
	expect_message(b, 0x411, EXACT, 0x411, TINY);
	expect_message(b, 0x777, 0, 0x110, TINY);
	expect_message(b, 0, 0, 0x321, TINY);
}

TEST_ON(pair, a_message_takes_the_oldest_receive_be_it_exact_or_not)
{
	const ucp_tag_t masks[] = { EXACT, 0, 0xff, EXACT };
	struct call *other = tag_receive(b, sink(BYTES, TINY), TAG + 1, EXACT);
	struct buffer *in[ARRAY_SIZE(masks)];
	struct call *receives[ARRAY_SIZE(masks)];

	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		in[i] = sink(BYTES, TINY);
		receives[i] = tag_receive(b, in[i], TAG, masks[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		succeed(tag_send(a->ep, source(BYTES, TINY, i), TAG));
		succeed(receives[i]);
		CHECK(holds(in[i], TINY, i));
	}
	ucp_request_cancel(b->worker, other->request);
	CHECK_EQ(UCS_ERR_CANCELED, finish(other));
}

static void small_messages_do_not_pass_large_ones(struct node *a, struct node *b, unsigned int how)
{
	const size_t sizes[] = { LARGE, TINY, MEDIUM, 0, LARGE, SMALL, TINY };
	const enum layout layouts[] = { BYTES, GENERIC, SEGMENTS };
	struct call *sends[ARRAY_SIZE(sizes)], *receives[ARRAY_SIZE(sizes)];
	struct buffer *in[ARRAY_SIZE(sizes)];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		in[i] = sink(BYTES, LARGE);
		if (!how)
			receives[i] = tag_receive(b, in[i], TAG, EXACT);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		sends[i] = tag_send(a->ep, source(layouts[i % 3], sizes[i], i), TAG);
	settle(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		succeed(how ? tag_receive(b, in[i], TAG, EXACT) : receives[i]);
		CHECK(holds(in[i], sizes[i], i));
		succeed(sends[i]);
	}
}

TEST_CASE(pair, small_messages_do_not_pass_large_ones, expected, 0);
TEST_CASE(pair, small_messages_do_not_pass_large_ones, unexpected, UNEXPECTED);

/* MPI programs do so, although the standard calls it unsafe. */
TEST_ON(pair, both_complete_many_small_sends_before_either_receives)
{
	const size_t count = 600;

	for (size_t i = 0; i < count; i++) {
		struct buffer *out = source(BYTES, SMALL, i);

		succeed(tag_send(a->ep, out, i));
		succeed(tag_send(b->ep, out, i));
	}
	for (size_t i = 0; i < count; i++) {
		expect_message(a, 0, 0, i, SMALL);
		expect_message(b, count - 1 - i, EXACT, count - 1 - i, SMALL);
	}
}

TEST_ON(pair, thousands_of_sends_and_receives_may_be_outstanding)
{
	enum {
		COUNT = 3000
	};
	static uint64_t out[COUNT], in[COUNT];
	static void *sends[COUNT], *receives[COUNT];
	ucp_request_param_t param = {};

	for (size_t i = 0; i < COUNT; i++) {
		out[i] = ~i;
		receives[i] = ucp_tag_recv_nbx(b->worker, &in[i], 8, TAG, EXACT, &param);
	}
	for (size_t i = 0; i < COUNT; i++)
		sends[i] = ucp_tag_send_nbx(a->ep, &out[i], 8, TAG, &param);
	for (size_t i = 0; i < COUNT; i++) {
		CHECK_OK(await(sends[i]));
		CHECK_OK(await(receives[i]));
		CHECK_EQ(~i, in[i]);
	}
}

static void a_send_waits_for_its_receive(struct node *a, struct node *b, size_t size,
					 unsigned int how)
{
	struct buffer *out = source(BYTES, size, TAG);
	struct call *send = how & SYNC ? tag_send_sync(a->ep, out, TAG) : tag_send(a->ep, out, TAG);

	settle(a, b);
	CHECK(ucp_tag_probe_nb(b->worker, TAG, EXACT, 0, &(ucp_tag_recv_info_t){}));
	settle(a, b);
	CHECK(!has_ended(send));
	expect_message(b, TAG, EXACT, TAG, size);
	succeed(send);
}

TEST_CASE(pair, a_send_waits_for_its_receive, if_it_is_synchronous, TINY, SYNC);
TEST_CASE(pair, a_send_waits_for_its_receive, if_it_is_synchronous_and_empty, 0, SYNC);
TEST_CASE(pair, a_send_waits_for_its_receive, if_it_is_large, LARGE, 0);

TEST_ON(pair, sends_below_256_kib_that_ask_to_complete_fast_need_no_receive)
{
	const size_t size = 256 * KIB - 1;
	struct buffer *out = source(BYTES, size, 1);

	settle(a, b);
	for (int i = 0; i < 8; i++) {
		struct call *send = new_call();

		send->param.op_attr_mask |= UCP_OP_ATTR_FLAG_FAST_CMPL;
		succeed(started(send, ucp_tag_send_nbx(a->ep, out->base, size, i, &send->param)));
	}
	scribble(out);
	for (int i = 0; i < 8; i++) {
		struct buffer *in = sink(BYTES, size);

		succeed(tag_receive(b, in, i, EXACT));
		CHECK(holds(in, size, 1));
	}
}

TEST_ON(nodes, the_rendezvous_threshold_is_the_configured_one)
{
	a->rndv_threshold = "1k";
	open_pair(a, b);
	succeed(tag_send(a->ep, source(BYTES, 512, 1), 1));
	a_send_waits_for_its_receive(a, b, 2 * KIB, 0);
	expect_message(b, 1, EXACT, 1, 512);
}

TEST_ON(pair, a_probe_leaves_the_message_unless_it_is_to_remove_it)
{
	ucp_tag_recv_info_t info;
	ucp_tag_message_h first, second;
	struct buffer *in = sink(BYTES, SMALL);

	CHECK(!ucp_tag_probe_nb(b->worker, 0, 0, 0, &info));
	CHECK(!ucp_tag_probe_nb(b->worker, 0, 0, 1, &info));
	for (size_t i = 1; i <= 3; i++)
		succeed(tag_send(a->ep, source(BYTES, i * TINY, 0x10 + i), 0x10 + i));
	await_message(b, 0x13, false, &info);
	CHECK(!ucp_tag_probe_nb(b->worker, 0x20, 0xf0, 0, &info));
	for (int i = 0; i < 2; i++) {
		CHECK(ucp_tag_probe_nb(b->worker, 0x1f, 0xf0, 0, &info));
		CHECK(info.sender_tag == 0x11 && info.length == TINY);
	}
	first = ucp_tag_probe_nb(b->worker, 0x1f, 0xf0, 1, &info);
	second = ucp_tag_probe_nb(b->worker, 0x1f, 0xf0, 1, &info);
	CHECK(first && second && info.sender_tag == 0x12 && info.length == 2 * TINY);
	expect_message(b, 0, 0, 0x13, 3 * TINY);
	CHECK(!ucp_tag_probe_nb(b->worker, 0, 0, 0, &info));
	succeed(message_receive(b, in, second));
	CHECK(holds(in, 2 * TINY, 0x12));
	in = sink(BYTES, SMALL);
	succeed(message_receive(b, in, first));
	CHECK(holds(in, TINY, 0x11));
}

TEST_ON(pair, a_probe_neither_runs_nor_loses_the_callbacks_of_others)
{
	struct call *receive = tag_receive(b, sink(BYTES, TINY), TAG, EXACT);

	settle(a, b);
	b->is_paused = true;
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), TAG));
	for (int i = 0; i < 100; i++)
		CHECK(!ucp_tag_probe_nb(b->worker, 0, 0, 0, &(ucp_tag_recv_info_t){}));
	CHECK(!has_ended(receive));
	b->is_paused = false;
	succeed(receive);
}

TEST_ON(pair, a_cancelled_receive_leaves_the_message_to_the_next)
{
	struct buffer *in = sink(SEGMENTS, TINY);
	struct call *receive = tag_receive(b, in, TAG, EXACT);

	ucp_request_cancel(b->worker, receive->request);
	CHECK_EQ(UCS_ERR_CANCELED, finish(receive));
	check_tagged(a, BYTES, b, BYTES, TINY, 0);
	CHECK(holds(in, 0, 0));
}

TEST_ON(pair, a_cancel_changes_neither_a_matched_receive_nor_a_send)
{
	struct call *send = tag_send(a->ep, source(BYTES, LARGE, 1), TAG), *receive;
	struct buffer *in = sink(BYTES, LARGE);

	await_message(b, TAG, false, &(ucp_tag_recv_info_t){});
	ucp_request_cancel(a->worker, send->request);
	receive = tag_receive(b, in, TAG, EXACT);
	ucp_request_cancel(b->worker, receive->request);
	PROGRESS_UNTIL(has_ended(receive));
	ucp_request_cancel(b->worker, receive->request);
	succeed(receive);
	succeed(send);
	CHECK(holds(in, LARGE, 1));
}

TEST_ON(apart, a_worker_sends_to_itself)
{
	a->ep = ep_to_worker(a, a, (ucp_ep_params_t){});
	check_tagged(a, BYTES, a, BYTES, TINY, 0);
	check_tagged(a, GENERIC, a, SEGMENTS, LARGE, UNEXPECTED | SYNC);
}

TEST_ON(apart, a_receiver_needs_no_endpoint_and_serves_several_senders)
{
	struct node c = {};

	node_open(&c);
	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	c.ep = ep_to_worker(&c, b, (ucp_ep_params_t){});
	check_tagged(a, BYTES, b, BYTES, LARGE, SYNC);
	succeed(tag_send(c.ep, source(BYTES, TINY, 2), 2));
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), 1));
	expect_message(b, 1, EXACT, 1, TINY);
	expect_message(b, 0, 0, 2, TINY);
	succeed(start_closing(&c, 0));
	node_destroy(&c);
	check_tagged(a, BYTES, b, BYTES, TINY, UNEXPECTED);
}

TEST_ON(nodes, a_sender_mask_changes_no_match)
{
	b->context_params.field_mask = UCP_PARAM_FIELD_TAG_SENDER_MASK;
	b->context_params.tag_sender_mask = 0xff00;
	open_pair(a, b);
	succeed(tag_send(a->ep, source(BYTES, TINY, 0x101), 0x101));
	succeed(tag_send(a->ep, source(BYTES, TINY, 0x201), 0x201));
	expect_message(b, 0x201, 0xffff, 0x201, TINY);
	expect_message(b, 0x001, 0x00ff, 0x101, TINY);
}

TEST_ON(pair, any_alignment_will_do_and_an_empty_message_needs_no_buffer)
{
	struct buffer none = { .datatype = ucp_dt_make_contig(1) };

	for (size_t offset = 1; offset < 16; offset += 3) {
		struct buffer out = *sink(BYTES, MEDIUM + 16), in = *sink(BYTES, MEDIUM + 16);
		struct call *send;

		out.base += offset;
		out.count = MEDIUM;
		in.base += 16 - offset;
		in.count = MEDIUM;
		fill_pattern(out.base, MEDIUM, offset);
		send = tag_send(a->ep, &out, TAG);
		succeed(tag_receive(b, &in, TAG, EXACT));
		succeed(send);
		CHECK(has_pattern(in.base, MEDIUM, offset) && guards_are_blank(in.base, MEDIUM));
	}
	succeed(tag_send(a->ep, &none, TAG));
	succeed(tag_receive(b, &none, TAG, EXACT));
}

/* An MPI computes between the two, or sits in a call that is not its own. */
TEST_ON(pair, a_small_send_that_has_completed_needs_no_more_progress_by_its_sender)
{
	settle(a, b);
	for (ucp_tag_t i = 0; i < 20; i++) {
		a->is_paused = false;
		succeed(tag_send(a->ep, source(BYTES, i * 100, i), i));
		a->is_paused = true;
		expect_message(b, i, EXACT, i, i * 100);
	}
}

TEST_ON(pair, memory_that_is_read_only_or_untouched_serves)
{
	struct buffer out = { map_pages(LARGE, PROT_READ), LARGE, ucp_dt_make_contig(1), BYTES,
			      LARGE },
		      in = out;
	struct call *send = tag_send(a->ep, &out, TAG), *receive;

	in.base = map_pages(LARGE, PROT_READ | PROT_WRITE);
	((char *)in.base)[LARGE - 1] = 1;
	receive = tag_receive(b, &in, TAG, EXACT);
	succeed(receive);
	succeed(send);
	CHECK(receive->info.length == LARGE && !memcmp(in.base, out.base, LARGE));
}

TEST_HARNESS_MAIN
