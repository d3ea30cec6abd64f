// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sleeping on a worker's descriptor, or in ucp_worker_wait(). */
#include <poll.h>
#include <sys/epoll.h>

#include "support/fixture.h"

static void open_sleepers(struct node *a, struct node *b)
{
	a->sleeps = true;
	b->sleeps = true;
	open_pair(a, b);
}

DEFINE_FIXTURE(sleepers, open_sleepers);

/* Returns its descriptor. */
static int arm(struct node *node)
{
	ucs_status_t status;
	int fd;

	CHECK_OK(ucp_worker_get_efd(node->worker, &fd));
	PROGRESS_UNTIL(!ucp_worker_progress(node->worker) &&
		       (status = ucp_worker_arm(node->worker)) != UCS_ERR_BUSY);
	CHECK_OK(status);
	return fd;
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

static bool becomes_readable(int fd)
{
	return is_readable(fd, ms_until(deadline()));
}

TEST_ON(sleepers, every_kind_of_transfer_wakes_both_ends)
{
	const size_t sizes[] = { TINY, MEDIUM, LARGE };
	struct window window = open_window(a, b, LARGE);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		check_tagged(a, BYTES, b, GENERIC, sizes[i], 0);
		check_tagged(b, GENERIC, a, BYTES, sizes[i], UNEXPECTED | SYNC);
		check_stream(a, BYTES, b, BYTES, sizes[i], i % 2);
		check_am(b, BYTES, a, BYTES, 8, sizes[i], 0);
		check_put(&window, 0, sizes[i]);
		check_get(&window, 0, sizes[i]);
	}
	close_window(&window);
}

TEST_ON(sleepers, a_sender_is_woken_when_its_backlog_moves)
{
	struct buffer *out = source(BYTES, SMALL, 1), *in = sink(BYTES, SMALL);
	static struct call *sends[1500];

	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = tag_send(a->ep, out, TAG);
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		succeed(tag_receive(b, in, TAG, EXACT));
	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		succeed(sends[i]);
	CHECK(holds(in, SMALL, 1));
}

enum arrival {
	FOR_A_RECEIVE,
	FOR_A_PROBE,
	OF_A_STREAM,
	FOR_A_HANDLER,
};

static void an_arrival_makes_the_descriptor_readable(struct node *a, struct node *b,
						     enum arrival arrival)
{
	struct buffer *out = source(BYTES, TINY, 1), *in = sink(BYTES, TINY);
	struct inbox *inbox = open_inbox(b, AM_ID, TAKE, 0);

	inbox->buffer = in;
	check_stream(a, BYTES, b, BYTES, TINY, true);
	settle(a, b);
	for (unsigned int round = 1; round <= 3; round++) {
		struct call *receive = arrival == FOR_A_RECEIVE ? tag_receive(b, in, TAG, EXACT) :
								  NULL;
		int fd = arm(b);

		b->is_paused = true;
		if (arrival == OF_A_STREAM)
			succeed(stream_send(a->ep, out));
		else
			succeed(arrival == FOR_A_HANDLER ? am_send(a->ep, AM_ID, 0, out, 0) :
							   tag_send(a->ep, out, TAG));
		CHECK(becomes_readable(fd));
		b->is_paused = false;
		if (arrival == FOR_A_HANDLER)
			PROGRESS_UNTIL(inbox->count == round);
		else
			succeed(arrival == OF_A_STREAM ? stream_receive(b->ep, in, WAITALL) :
				receive		       ?:
							 tag_receive(b, in, TAG, EXACT));
		CHECK(holds(in, TINY, 1));
	}
}

TEST_CASE(sleepers, an_arrival_makes_the_descriptor_readable, if_expected, FOR_A_RECEIVE);
TEST_CASE(sleepers, an_arrival_makes_the_descriptor_readable, if_unexpected, FOR_A_PROBE);
TEST_CASE(sleepers, an_arrival_makes_the_descriptor_readable, in_a_stream, OF_A_STREAM);
TEST_CASE(sleepers, an_arrival_makes_the_descriptor_readable, if_active, FOR_A_HANDLER);

TEST_ON(sleepers, a_message_that_nobody_receives_does_not_keep_a_worker_awake)
{
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), TAG));
	succeed(stream_send(a->ep, source(BYTES, TINY, 1)));
	settle(a, b);
	WAIT_UNTIL(!is_readable(arm(b), 0));
	succeed(tag_receive(b, sink(BYTES, TINY), TAG, EXACT));
}

TEST_ON(nodes, a_signal_is_seen_once_by_the_descriptor_and_by_arming)
{
	int fd;

	a->sleeps = true;
	node_open(a);
	fd = arm(a);
	CHECK(!is_readable(fd, 0));
	CHECK_OK(ucp_worker_signal(a->worker));
	CHECK_OK(ucp_worker_signal(a->worker));
	CHECK(is_readable(fd, 0));
	CHECK_EQ(UCS_ERR_BUSY, ucp_worker_arm(a->worker));
	CHECK_OK(ucp_worker_arm(a->worker));
	CHECK(!is_readable(fd, 0));

	CHECK_OK(ucp_worker_signal(a->worker));
	CHECK_OK(ucp_worker_wait(a->worker));
}

static atomic_bool has_signalled;

static void *signal_worker(void *node)
{
	has_signalled = true;
	CHECK_OK(ucp_worker_signal(((struct node *)node)->worker));
	return NULL;
}

TEST_ON(nodes, another_thread_ends_a_wait_with_a_signal)
{
	a->sleeps = true;
	node_open(a);
	for (int round = 0; round < 20; round++) {
		pthread_t thread;

		arm(a);
		has_signalled = false;
		CHECK_EQ(0, pthread_create(&thread, NULL, signal_worker, a));
		CHECK_OK(ucp_worker_wait(a->worker));
		CHECK(has_signalled);
		CHECK_EQ(0, pthread_join(thread, NULL));
	}
}

/* As UCX's ucp_hello_world does. */
TEST_ON(sleepers, a_program_probes_and_waits_in_turn)
{
	struct call *send = tag_send(a->ep, source(BYTES, LARGE, 1), TAG), *receive;
	struct buffer *in = sink(BYTES, LARGE);
	ucp_tag_message_h message;
	struct driver driver;

	drive(&driver, a);
	while (!(message = ucp_tag_probe_nb(b->worker, TAG, EXACT, 1, &(ucp_tag_recv_info_t){})))
		if (!ucp_worker_progress(b->worker))
			CHECK_OK(ucp_worker_wait(b->worker));
	receive = message_receive(b, in, message);
	while (!has_ended(receive))
		if (!ucp_worker_progress(b->worker))
			CHECK_OK(ucp_worker_wait(b->worker));
	stop_driving(&driver);
	succeed(receive);
	succeed(send);
	CHECK(holds(in, LARGE, 1));
}

TEST_ON(nodes, a_worker_joins_the_programs_epoll_set)
{
	int set = epoll_create1(0);
	struct epoll_event event;
	struct call *receive;

	b->context_params = (ucp_params_t){ .field_mask = UCP_PARAM_FIELD_FEATURES,
					    .features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP };
	b->worker_params = (ucp_worker_params_t){ UCP_WORKER_PARAM_FIELD_EVENT_FD |
							  UCP_WORKER_PARAM_FIELD_USER_DATA,
						  .event_fd = set, .user_data = b };
	open_pair(a, b);
	settle(a, b);
	CHECK_EQ(UCS_ERR_UNSUPPORTED, ucp_worker_get_efd(b->worker, &(int){ 0 }));
	receive = tag_receive(b, sink(BYTES, TINY), TAG, EXACT);
	PROGRESS_UNTIL(ucp_worker_arm(b->worker) == UCS_OK);
	b->is_paused = true;
	succeed(tag_send(a->ep, source(BYTES, TINY, 1), TAG));
	CHECK_EQ(1, epoll_wait(set, &event, 1, ms_until(deadline())));
	CHECK(event.data.ptr == b);
	b->is_paused = false;
	succeed(receive);
}

TEST_ON(nodes, an_edge_triggered_worker_is_woken_by_each_message)
{
	b->worker_params.field_mask = UCP_WORKER_PARAM_FIELD_EVENTS;
	b->worker_params.events = UCP_WAKEUP_RX | UCP_WAKEUP_TX | UCP_WAKEUP_EDGE;
	open_sleepers(a, b);
	an_arrival_makes_the_descriptor_readable(a, b, FOR_A_RECEIVE);
}

static void send_from_callback(void *request, ucs_status_t status,
			       const ucp_tag_recv_info_t *info __attribute__((unused)), void *node)
{
	void *send = ucp_tag_send_nbx(((struct node *)node)->ep, "back", 4, TAG,
				      &(ucp_request_param_t){});

	CHECK(status == UCS_OK && !UCS_PTR_IS_ERR(send));
	if (send)
		ucp_request_free(send);
	ucp_request_free(request);
}

/* What a library holds back to batch it must go before the worker sleeps. */
TEST_ON(sleepers, a_send_from_a_callback_goes_out_although_its_worker_then_sleeps)
{
	ucp_request_param_t param = {
		UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
		.cb.recv = send_from_callback,
		.user_data = b,
	};

	for (int round = 0; round < 20; round++) {
		CHECK(UCS_PTR_IS_PTR(ucp_tag_recv_nbx(b->worker, NULL, 0, 1, EXACT, &param)));
		succeed(tag_send(a->ep, sink(BYTES, 0), 1));
		succeed(tag_receive(a, sink(BYTES, 4), TAG, EXACT));
	}
}

TEST_HARNESS_MAIN
