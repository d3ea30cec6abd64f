// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each datatype to each other, in each kind of message. */
#include "support/fixture.h"

static const unsigned int ways[] = { 0,
				     UNEXPECTED,
				     SYNC,
				     UNEXPECTED | SYNC,
				     PROBED,
				     TRUNCATED,
				     UNEXPECTED | TRUNCATED,
				     PROBED | SYNC | TRUNCATED };

static void tagged(struct node *a, struct node *b, enum layout sent, enum layout taken)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		check_tagged(a, sent, b, taken, TINY, ways[i]);
		check_tagged(a, sent, b, taken, 20 * KIB, ways[i]);
	}
	check_tagged(a, sent, b, taken, 0, 0);
	check_tagged(a, sent, b, taken, LARGE, UNEXPECTED);
}

static void tagged_by_rendezvous(struct node *a, struct node *b, enum layout sent,
				 enum layout taken)
{
	a->rndv_threshold = "16";
	open_pair(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		check_tagged(a, sent, b, taken, 20 * KIB, ways[i]);
}

static void stream(struct node *a, struct node *b, enum layout sent, enum layout taken)
{
	for (int is_expected = 0; is_expected < 2; is_expected++) {
		check_stream(a, sent, b, taken, TINY, is_expected);
		check_stream(a, sent, b, taken, 20 * KIB, is_expected);
	}
	check_stream(a, sent, b, taken, LARGE, true);
}

static void active(struct node *a, struct node *b, enum layout sent, enum layout taken)
{
	for (size_t size = TINY; size <= MEDIUM; size *= 32) {
		check_am(a, sent, b, taken, 8, size, UCP_AM_SEND_FLAG_EAGER);
		check_am(a, sent, b, taken, 0, size, UCP_AM_SEND_FLAG_RNDV);
	}
	check_am(a, sent, b, taken, 8, LARGE, 0);
}

/* clang-format off */
#define TEST_LAYOUTS(fixture, body)								\
	static void body(struct node *a, struct node *b, enum layout sent, enum layout taken);	\
	TEST_CASE(fixture, body, from_words_to_words, WORDS, WORDS)				\
	TEST_CASE(fixture, body, from_segments_to_segments, SEGMENTS, SEGMENTS)			\
	TEST_CASE(fixture, body, from_generic_to_generic, GENERIC, GENERIC)			\
	TEST_CASE(fixture, body, from_bytes_to_generic, BYTES, GENERIC)				\
	TEST_CASE(fixture, body, from_generic_to_bytes, GENERIC, BYTES)				\
	TEST_CASE(fixture, body, from_many_segments_to_words, MANY_SEGMENTS, WORDS)		\
	TEST_CASE(fixture, body, from_generic_to_many_segments, GENERIC, MANY_SEGMENTS)
/* clang-format on */

TEST_LAYOUTS(pair, tagged);
TEST_LAYOUTS(nodes, tagged_by_rendezvous);
TEST_LAYOUTS(pair, stream);
TEST_LAYOUTS(pair, active);

static void a_failed_unpack_fails_only_its_receive(struct node *a, struct node *b, size_t size,
						   unsigned int how)
{
	struct buffer *out = source(BYTES, size, 1), *in = sink(GENERIC, size);
	struct call *receive = how & UNEXPECTED ? NULL : tag_receive(b, in, TAG, EXACT), *send;

	unpack_status = UCS_ERR_NO_MEMORY;
	send = how & SYNC ? tag_send_sync(a->ep, out, TAG) : tag_send(a->ep, out, TAG);
	settle(a, b);
	CHECK_EQ(UCS_ERR_NO_MEMORY, finish(receive ?: tag_receive(b, in, TAG, EXACT)));
	succeed(send);
	unpack_status = UCS_OK;
	check_tagged(a, BYTES, b, GENERIC, size, how);
}

TEST_CASE(pair, a_failed_unpack_fails_only_its_receive, expected, TINY, 0);
TEST_CASE(pair, a_failed_unpack_fails_only_its_receive, unexpected, MEDIUM, UNEXPECTED);
TEST_CASE(pair, a_failed_unpack_fails_only_its_receive, synchronous, SMALL, UNEXPECTED | SYNC);
TEST_CASE(pair, a_failed_unpack_fails_only_its_receive, large, LARGE, SYNC);

TEST_ON(pair, a_list_without_segments_is_an_empty_message)
{
	struct buffer none = { .base = &(ucp_dt_iov_t){}, .datatype = ucp_dt_make_iov() };
	struct call *receive = tag_receive(b, &none, TAG, EXACT);

	succeed(tag_send(a->ep, &none, TAG));
	succeed(receive);
	CHECK_EQ(0, receive->info.length);
}

TEST_ON(pair, a_length_is_in_bytes_whatever_the_size_of_an_element)
{
	struct buffer *out = source(BYTES, 24 * 5, 1), *in = sink(BYTES, 40 * 4);
	struct call *receive;

	out->datatype = ucp_dt_make_contig(24);
	out->count = 5;
	in->datatype = ucp_dt_make_contig(40);
	in->count = 4;
	receive = tag_receive(b, in, TAG, EXACT);
	succeed(tag_send(a->ep, out, TAG));
	succeed(receive);
	CHECK_EQ(24 * 5, receive->info.length);
	CHECK(holds(in, 24 * 5, 1));
}

TEST_HARNESS_MAIN
