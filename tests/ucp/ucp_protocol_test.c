// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each way of moving bytes as the first thing over a connection to a listener, and then back. */
#include "support/fixture.h"

static void tagged(struct node *a, struct node *b, size_t size, unsigned int how)
{
	check_tagged(a, BYTES, b, BYTES, size, how);
	check_tagged(b, BYTES, a, BYTES, size, how);
}

static void stream(struct node *a, struct node *b, size_t size, unsigned int how)
{
	check_stream(a, BYTES, b, BYTES, size, !how);
	check_stream(b, BYTES, a, BYTES, size, !how);
}

/* The endpoint for the reply is the one that the program already has. */
static void active(struct node *a, struct node *b, size_t size, unsigned int header_length)
{
	struct inbox *inbox =
		check_am(a, BYTES, b, BYTES, header_length, size, UCP_AM_SEND_FLAG_REPLY);

	CHECK(inbox->param.reply_ep == b->ep);
	inbox = check_am(b, BYTES, a, BYTES, header_length, size, UCP_AM_SEND_FLAG_REPLY);
	CHECK(inbox->param.reply_ep == a->ep);
}

static void remote_access(struct node *a, struct node *b, size_t size, unsigned int is_put)
{
	struct window windows[2];

	/* UCX unpacks a key only once it knows the connection's transports. */
	succeed(start_flush(a->ep));
	windows[0] = open_window(a, b, size + 8);
	windows[1] = open_window(b, a, size + 8);
	for (int i = 0; i < 2; i++) {
		(is_put ? check_put : check_get)(&windows[i], 3, size);
		close_window(&windows[i]);
	}
}

/* clang-format off */
#define TEST_EACH_SIZE(body, suffix, argument)							\
	static void body(struct node *a, struct node *b, size_t size, unsigned int how);	\
	TEST_CASE(joined, body, tiny_##suffix, TINY, argument)					\
	TEST_CASE(joined, body, small_##suffix, SMALL, argument)				\
	TEST_CASE(joined, body, medium_##suffix, MEDIUM, argument)				\
	TEST_CASE(joined, body, large_##suffix, LARGE, argument)
/* clang-format on */

TEST_EACH_SIZE(tagged, expected, 0);
TEST_EACH_SIZE(tagged, unexpected, UNEXPECTED);
TEST_EACH_SIZE(tagged, expected_and_synchronous, SYNC);
TEST_EACH_SIZE(tagged, unexpected_and_synchronous, UNEXPECTED | SYNC);
TEST_EACH_SIZE(stream, expected, 0);
TEST_EACH_SIZE(stream, unexpected, UNEXPECTED);
TEST_EACH_SIZE(active, with_a_header, 24);
TEST_CASE(joined, active, without_a_header, KIB, 0);
TEST_CASE(joined, active, with_only_a_header, 0, 24);
TEST_EACH_SIZE(remote_access, put, true);
TEST_EACH_SIZE(remote_access, get, false);

TEST_ON(joined, an_atomic_works_too)
{
	uint64_t operand = 2, old, *word;
	struct window window;

	succeed(start_flush(a->ep));
	window = open_window(a, b, sizeof(*word));
	word = (void *)window.bytes;
	*word = 40;
	succeed(atomic(&window, 0, UCP_ATOMIC_OP_ADD, sizeof(*word), &operand, &old));
	CHECK_EQ(40, old);
	CHECK_EQ(42, *word);
	close_window(&window);
}

static void a_removed_handler_gets_nothing(struct node *a, struct node *b, size_t size)
{
	struct inbox *removed = check_am(a, BYTES, b, BYTES, 8, size, 0), *inbox;

	set_handler(b, AM_ID, NULL, NULL, 0);
	finish(am_send(a->ep, AM_ID, 8, source(BYTES, size, 1), 0));
	inbox = open_inbox(b, AM_ID + 1, DROP, 0);
	succeed(am_send(a->ep, AM_ID + 1, 8, sink(BYTES, 0), 0));
	PROGRESS_UNTIL(inbox->count);
	CHECK_EQ(1, removed->count);
	check_am(a, BYTES, b, BYTES, 8, size, 0);
}

TEST_CASE(joined, a_removed_handler_gets_nothing, tiny, TINY);
TEST_CASE(joined, a_removed_handler_gets_nothing, small, SMALL);
TEST_CASE(joined, a_removed_handler_gets_nothing, medium, MEDIUM);
TEST_CASE(joined, a_removed_handler_gets_nothing, large, LARGE);

static void thresholds_differ(struct node *a, struct node *b, const char *client,
			      const char *server)
{
	a->rndv_threshold = client;
	b->rndv_threshold = server;
	open_joined(a, b);
	tagged(a, b, TINY, UNEXPECTED);
	tagged(a, b, LARGE, UNEXPECTED);
	active(a, b, TINY, 8);
	active(a, b, LARGE, 8);
}

TEST_CASE(nodes, thresholds_differ, with_rendezvous_only_at_the_client, "0", "inf");
TEST_CASE(nodes, thresholds_differ, with_rendezvous_only_at_the_server, "inf", "0");

TEST_HARNESS_MAIN
