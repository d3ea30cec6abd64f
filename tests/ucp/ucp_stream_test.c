// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams of bytes. */
#include "support/fixture.h"

#define TOTAL (200 * KIB)

/* Cuts the pattern into sends of growing sizes. Returns the calls, ended by NULL. */
static struct call **send_in_pieces(ucp_ep_h ep, size_t total)
{
	struct call **calls = calloc(64, sizeof(*calls)), **next = calls;
	struct buffer piece = *source(BYTES, total, 1);

	for (size_t size = 1; total; size = 3 * size + 2) {
		piece.count = size < total ? size : total;
		*next++ = stream_send(ep, &piece);
		piece.base += piece.count;
		total -= piece.count;
	}
	return calls;
}

static void succeed_all(struct call **calls)
{
	for (; *calls; calls++)
		succeed(*calls);
}

static size_t take_data(ucp_ep_h ep, char *to, size_t room)
{
	size_t length;
	void *data;

	PROGRESS_UNTIL((data = ucp_stream_recv_data_nb(ep, &length)));
	CHECK(UCS_PTR_IS_PTR(data) && length && length <= room);
	memcpy(to, data, length);
	ucp_stream_data_release(ep, data);
	return length;
}

static size_t take_elements(ucp_ep_h ep, char *to, size_t room, size_t width)
{
	struct buffer in = { to, (room < 5000 ? room : 5000) / width, ucp_dt_make_contig(width),
			     BYTES, 0 };
	struct call *receive = stream_receive(ep, &in, 0);

	succeed(receive);
	CHECK(receive->info.length && receive->info.length <= in.count * width);
	CHECK_EQ(0, receive->info.length % width);
	return receive->info.length;
}

/* A width of zero stands for ucp_stream_recv_data_nb(). */
static void the_bytes_come_in_order(struct node *a, struct node *b, size_t first, size_t second)
{
	struct call **sends = send_in_pieces(a->ep, TOTAL);
	struct buffer *in = sink(BYTES, TOTAL);

	for (size_t done = 0, turn = 0; done < TOTAL; turn++) {
		size_t width = turn % 2 ? second : first;
		char *to = in->base + done;

		done += width ? take_elements(b->ep, to, TOTAL - done, width) :
				take_data(b->ep, to, TOTAL - done);
	}
	succeed_all(sends);
	CHECK(holds(in, TOTAL, 1));
	CHECK(!ucp_stream_recv_data_nb(b->ep, &(size_t){ 0 }));
}

TEST_CASE(pair, the_bytes_come_in_order, singly, 1, 1);
TEST_CASE(pair, the_bytes_come_in_order, in_whole_elements_of_2, 2, 2);
TEST_CASE(pair, the_bytes_come_in_order, in_whole_elements_of_4, 4, 4);
TEST_CASE(pair, the_bytes_come_in_order, in_whole_elements_of_8, 8, 8);
TEST_CASE(pair, the_bytes_come_in_order, in_buffers_of_the_library, 0, 0);
TEST_CASE(joined, the_bytes_come_in_order, by_both_calls_in_turn, 0, 1);

TEST_ON(pair, receives_that_wait_are_filled_in_the_order_posted)
{
	struct buffer *in = sink(BYTES, TOTAL), piece = *in;
	struct call *receives[TOTAL / (10 * KIB) + 1] = {};

	piece.count = 10 * KIB;
	for (size_t i = 0; i < ARRAY_SIZE(receives) - 1; i++, piece.base += piece.count)
		receives[i] = stream_receive(b->ep, &piece, WAITALL);
	succeed_all(send_in_pieces(a->ep, TOTAL));
	succeed_all(receives);
	CHECK(holds(in, TOTAL, 1));
}

static struct call *earlier;
static ucp_ep_h reposting_ep;
static bool has_passed;

static void repost(void *request, ucs_status_t status, size_t length, void *next)
{
	CHECK(status == UCS_OK && length == TINY);
	*(struct call **)next = stream_receive(reposting_ep, sink(BYTES, TINY), WAITALL);
	has_passed = has_ended(*(struct call **)next) && !has_ended(earlier);
	ucp_request_free(request);
}

TEST_ON(pair, a_receive_from_a_callback_does_not_pass_an_earlier_one)
{
	struct call *next = NULL;
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
				UCP_OP_ATTR_FIELD_FLAGS,
		.flags = WAITALL,
		.cb.recv_stream = repost,
		.user_data = &next,
	};

	reposting_ep = b->ep;
	CHECK(UCS_PTR_IS_PTR(
		ucp_stream_recv_nbx(b->ep, sink(BYTES, TINY)->base, TINY, &(size_t){ 0 }, &param)));
	earlier = stream_receive(b->ep, sink(BYTES, TINY), WAITALL);
	succeed(stream_send(a->ep, source(BYTES, 3 * TINY, 1)));
	PROGRESS_UNTIL(next);
	succeed(earlier);
	succeed(next);
	CHECK(!has_passed);
}

static void a_receive_takes_what_is_there(struct node *a, struct node *b, enum layout layout)
{
	struct buffer *in = sink(layout, SMALL);
	struct call *receive = stream_receive(b->ep, in, 0);

	succeed(stream_send(a->ep, source(BYTES, TINY, 1)));
	succeed(receive);
	CHECK_EQ(TINY, receive->info.length);
	CHECK(holds(in, TINY, 1));
}

TEST_CASE(pair, a_receive_takes_what_is_there, into_bytes, BYTES);
TEST_CASE(pair, a_receive_takes_what_is_there, into_segments, SEGMENTS);

static void a_receive_waits_for_more(struct node *a, struct node *b, enum layout layout,
				     uint32_t flags)
{
	struct buffer out = *source(BYTES, 4, 1), *in = sink(layout, 4);
	struct call *receive = stream_receive(b->ep, in, flags);

	out.count = 3;
	succeed(stream_send(a->ep, &out));
	settle(a, b);
	CHECK(!has_ended(receive));
	CHECK_EQ(UCS_INPROGRESS, ucp_stream_recv_request_test(receive->request, &(size_t){ 0 }));
	out.base += 3;
	out.count = 1;
	succeed(stream_send(a->ep, &out));
	succeed(receive);
	CHECK(holds(in, 4, 1));
}

TEST_CASE(pair, a_receive_waits_for_more, if_it_wants_all, BYTES, WAITALL);
TEST_CASE(pair, a_receive_waits_for_more, in_the_middle_of_an_element, WORDS, 0);

TEST_ON(pair, an_empty_send_adds_nothing)
{
	struct buffer *in = sink(BYTES, TINY);
	struct call *receive = stream_receive(b->ep, in, WAITALL);

	succeed(stream_send(a->ep, sink(BYTES, 0)));
	succeed(stream_send(a->ep, source(BYTES, TINY, 1)));
	succeed(receive);
	CHECK(holds(in, TINY, 1));
}

TEST_ON(pair, buffers_of_the_library_stay_until_they_are_released_in_any_order)
{
	size_t lengths[3];
	void *data[3];

	for (int i = 0; i < 3; i++) {
		succeed(stream_send(a->ep, source(BYTES, 8, i)));
		PROGRESS_UNTIL((data[i] = ucp_stream_recv_data_nb(b->ep, &lengths[i])));
	}
	check_stream(a, BYTES, b, BYTES, MEDIUM, false);
	for (int i = 2; i >= 0; i--) {
		CHECK(lengths[i] == 8 && has_pattern(data[i], 8, i));
		ucp_stream_data_release(b->ep, data[i]);
	}
}

static ucp_ep_params_t with_user_data(void *user_data)
{
	return (ucp_ep_params_t){ UCP_EP_PARAM_FIELD_USER_DATA, .user_data = user_data };
}

TEST_ON(apart, endpoints_pair_up_in_the_order_made_and_a_poll_names_each_that_has_bytes)
{
	ucp_ep_h senders[4], receivers[4];
	ucp_stream_poll_ep_t ready;
	unsigned int seen = 0;

	for (size_t i = 0; i < 4; i++)
		senders[i] = ep_to_worker(a, b, (ucp_ep_params_t){});
	for (size_t i = 0; i < 4; i++)
		receivers[i] = ep_to_worker(b, a, with_user_data(&receivers[i]));
	CHECK_EQ(0, ucp_stream_worker_poll(b->worker, &ready, 1, 0));
	for (size_t i = 3; i > 0; i--)
		succeed(stream_send(senders[i], source(BYTES, 8, i)));
	while (seen != 0xe) {
		struct buffer *in = sink(BYTES, 8);
		size_t i;

		ready = await_readable(b);
		i = (ucp_ep_h *)ready.user_data - receivers;
		CHECK(i < 4 && ready.ep == receivers[i] && !(seen & 1U << i));
		seen |= 1U << i;
		succeed(stream_receive(ready.ep, in, WAITALL));
		CHECK(holds(in, 8, i));
	}
	CHECK_EQ(0, ucp_stream_worker_poll(b->worker, &ready, 1, 0));
}

TEST_ON(apart, bytes_wait_for_the_receiver_to_make_its_endpoint)
{
	struct buffer *in = sink(BYTES, TINY);
	ucp_stream_poll_ep_t ready;

	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	succeed(stream_send(a->ep, source(BYTES, TINY, 1)));
	check_tagged(a, BYTES, b, BYTES, TINY, SYNC);
	CHECK_EQ(0, ucp_stream_worker_poll(b->worker, &ready, 1, 0));
	b->ep = ep_to_worker(b, a, with_user_data(b));
	ready = await_readable(b);
	CHECK(ready.ep == b->ep && ready.user_data == b);
	succeed(stream_receive(b->ep, in, WAITALL));
	CHECK(holds(in, TINY, 1));
	check_stream(b, BYTES, a, BYTES, TINY, true);
}

TEST_ON(apart, an_endpoint_to_its_own_worker_reads_what_it_wrote)
{
	a->ep = ep_to_worker(a, a, (ucp_ep_params_t){});
	check_stream(a, BYTES, a, BYTES, TINY, true);
	check_stream(a, BYTES, a, BYTES, MEDIUM, false);
}

static void a_close_cancels_the_receives(struct node *a, struct node *b, bool is_up)
{
	struct call *receive;

	if (is_up)
		converse(a, b, FORTH | BACK);
	receive = stream_receive(a->ep, sink(SEGMENTS, TINY), WAITALL);
	/* In an orderly close of a connection, UCX may report the peer's end instead. */
	finish(start_closing(a, b->listener ? UCP_EP_CLOSE_FLAG_FORCE : 0));
	CHECK_EQ(UCS_ERR_CANCELED, finish(receive));
}

TEST_CASE(joined, a_close_cancels_the_receives, before_the_connection_is_up, false);
TEST_CASE(joined, a_close_cancels_the_receives, of_a_connection, true);
TEST_CASE(pair, a_close_cancels_the_receives, from_a_worker_address, true);

TEST_ON(joined, a_receive_fails_when_its_peer_has_gone)
{
	struct call *receive = stream_receive(b->ep, sink(BYTES, TINY), WAITALL);

	settle(a, b);
	finish(start_closing(a, UCP_EP_CLOSE_FLAG_FORCE));
	CHECK(means_peer_has_gone(finish(receive)));
}

TEST_ON(joined, a_close_drops_unread_bytes_and_the_poll_forgets_the_endpoint)
{
	succeed(stream_send(a->ep, source(BYTES, TINY, 1)));
	settle(a, b);
	succeed(start_closing(b, 0));
	CHECK_EQ(0, ucp_stream_worker_poll(b->worker, &(ucp_stream_poll_ep_t){}, 1, 0));
}

static size_t old_length;

static void old_received(void *request, ucs_status_t status, size_t length)
{
	old_callback(request, status);
	old_length = length;
}

TEST_ON(pair, the_older_calls_work)
{
	struct buffer *out = source(WORDS, LARGE, 1), *in = sink(WORDS, LARGE);
	size_t length;
	void *receive = ucp_stream_recv_nb(b->ep, in->base, in->count, in->datatype, old_received,
					   &length, WAITALL);
	void *send =
		ucp_stream_send_nb(a->ep, out->base, out->count, out->datatype, old_callback, 0);

	CHECK(UCS_PTR_IS_PTR(receive));
	CHECK_OK(await(send));
	PROGRESS_UNTIL(ucp_stream_recv_request_test(receive, &length) != UCS_INPROGRESS);
	CHECK_OK(await(receive));
	CHECK(length == LARGE && old_length == LARGE && holds(in, LARGE, 1));
	CHECK_EQ(1 + !!send, nr_old_callbacks);
}

TEST_ON(pair, megabytes_are_sent_before_the_first_receive)
{
	struct buffer *out = source(BYTES, LARGE, 1), *in = sink(BYTES, LARGE);

	for (int i = 0; i < 8; i++)
		succeed(stream_send(a->ep, out));
	for (int i = 0; i < 8; i++) {
		succeed(stream_receive(b->ep, in, WAITALL));
		CHECK(holds(in, LARGE, 1));
		scribble(in);
	}
}

/* The first fills the receive, while the others are announced behind it. */
static void large_sends_behind_a_receive(struct node *a, struct node *b, size_t piece, bool pauses)
{
	struct buffer *all_out = source(BYTES, 4 * MIB, 1), out = *all_out;
	struct buffer *all_in = sink(BYTES, 4 * MIB), in = *all_in;
	struct call *sends[5] = {}, *receive;

	settle(a, b);
	out.count = MIB;
	in.count = MIB;
	receive = stream_receive(b->ep, &in, WAITALL);
	for (int i = 0; i < 4; i++, out.base += MIB)
		sends[i] = stream_send(a->ep, &out);
	succeed(receive);
	if (pauses)
		succeed_all(sends);
	in.count = piece;
	for (in.base += MIB; in.base < all_in->base + 4 * MIB; in.base += piece)
		succeed(stream_receive(b->ep, &in, WAITALL));
	if (!pauses)
		succeed_all(sends);
	CHECK(holds(all_in, 4 * MIB, 1));
}

TEST_CASE(pair, large_sends_behind_a_receive, fill_the_next_ones, MIB, false);
TEST_CASE(pair, large_sends_behind_a_receive, fill_shorter_ones, 3 * MIB / 8, false);
TEST_CASE(pair, large_sends_behind_a_receive, complete_without_another, 3 * MIB / 2, true);

TEST_ON(joined, a_receive_that_waits_gets_what_was_sent_before_a_close)
{
	struct buffer *in = sink(BYTES, LARGE);
	struct call *receive = stream_receive(b->ep, in, WAITALL), *send;

	settle(a, b);
	send = stream_send(a->ep, source(BYTES, LARGE, 1));
	succeed(start_closing(a, 0));
	succeed(send);
	succeed(receive);
	CHECK(holds(in, LARGE, 1));
}

TEST_HARNESS_MAIN
