// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who runs the callbacks, and requests that end without a peer. */
#include "cases.h"

#define PATIENCE_NS ((ktime_t)jiffies_to_nsecs(TRIAL_PATIENCE))

static int expect_echo(struct side *side, struct xcomm_req *req)
{
	give_order(side, ECHO_TAGGED);
	return xcomm_tag_recv(side->worker, side->ep, TAG_DATA, XCOMM_EXACT_TAG, req);
}

static void cause_echo(struct side *side)
{
	CHECK_EQ(side, 0, PERFORM(side, bare(side, 0), xcomm_tag_send, side->ep, TAG_DATA, 0));
}

void case_submit_and_poll(struct side *side)
{
	struct xcomm_req *recv = bare(side, 0), *send = bare(side, XCOMM_MORE);
	unsigned long deadline = jiffies + TRIAL_PATIENCE;
	int err = expect_echo(side, recv);
	int held_back = xcomm_tag_send(side->worker, side->ep, TAG_DATA, 0, send);

	xcomm_submit(side->worker);
	CHECK_EQ(side, 0, finish(send, held_back));
	CHECK_EQ(side, 0, finish(recv, err));

	recv = bare(side, 0);
	err = expect_echo(side, recv);
	cause_echo(side);
	do {
		xcomm_poll(side->worker);
		cond_resched();
	} while (!is_done(recv) && time_before(jiffies, deadline));
	CHECK(side, is_done(recv));
	CHECK_EQ(side, 0, finish(recv, err));

	/* The work item must take over again. */
	xcomm_stop_polling(side->worker);
	recv = bare(side, 0);
	err = expect_echo(side, recv);
	cause_echo(side);
	CHECK_EQ(side, 0, finish(recv, err));
	CHECK(side, atomic_read(&side->nr_batches));
}

/* These are for a consumer that acts for a program, and refuse any other. */
void case_nothing_direct(struct side *side)
{
	struct xcomm_map_info info;

	CHECK(side, !xcomm_direct_area(side->worker));
	CHECK_EQ(side, -EINVAL, PTR_ERR_OR_ZERO(xcomm_direct_map(side->worker, 0, &info)));
	CHECK(side, IS_ERR(xcomm_region_map(side->worker, side->ep, 1, false, &info)));
	xcomm_direct_drain(side->worker);
	xcomm_submit(side->worker);
}

void case_batch(struct side *side)
{
	struct xcomm_req *recv = bare(side, XCOMM_MORE), *send = bare(side, XCOMM_MORE);
	struct xcomm_req *cancelled = bare(side, XCOMM_MORE);
	struct xcomm_worker *worker = side->worker;
	int recv_err, send_err, cancelled_err;

	give_order(side, ECHO_TAGGED);
	cancelled->user_data = 22;
	xcomm_batch_begin(worker);
	cancelled_err = xcomm_tag_recv(worker, side->ep, TAG_DATA, XCOMM_EXACT_TAG, cancelled);
	xcomm_cancel(worker, 22);
	recv_err = xcomm_tag_recv(worker, side->ep, TAG_DATA, XCOMM_EXACT_TAG, recv);
	CHECK(side, !is_done(cancelled));
	xcomm_batch_end(worker);

	xcomm_batch_begin(worker);
	send_err = xcomm_tag_send(worker, side->ep, TAG_DATA, 0, send);
	CHECK(side, !is_done(send));
	xcomm_submit(worker);
	CHECK_EQ(side, -ECANCELED, finish(cancelled, cancelled_err));
	CHECK_EQ(side, 0, finish(send, send_err));
	CHECK_EQ(side, 0, finish(recv, recv_err));
}

static bool request_is_done(void *req)
{
	return is_done(req);
}

struct waker {
	struct timer_list timer;
	struct xcomm_worker *worker;
	bool woke;
};

static void wake(struct timer_list *timer)
{
	struct waker *waker = container_of(timer, struct waker, timer);

	WRITE_ONCE(waker->woke, true);
	xcomm_wake(waker->worker);
}

static bool has_woken(void *arg)
{
	struct waker *waker = arg;

	return READ_ONCE(waker->woke);
}

/* A wait that is not woken also sees its condition in the end, but only at its time limit. */
static void wake_from_a_timer(struct side *side)
{
	static struct waker waker;
	ktime_t start = ktime_get();

	waker = (struct waker){ .worker = side->worker };
	timer_setup(&waker.timer, wake, 0);
	mod_timer(&waker.timer, jiffies + 2);
	CHECK_EQ(side, 0, xcomm_wait(side->worker, has_woken, &waker, PATIENCE_NS));
	CHECK(side, ktime_get() - start < PATIENCE_NS);
	timer_delete_sync(&waker.timer);
}

void case_wait_and_wake(struct side *side)
{
	struct xcomm_req *recv = bare(side, 0);
	int err = expect_echo(side, recv);

	CHECK_EQ(side, -ETIMEDOUT, xcomm_wait(side->worker, request_is_done, recv, NSEC_PER_MSEC));
	cause_echo(side);
	CHECK_EQ(side, 0, xcomm_wait(side->worker, request_is_done, recv, PATIENCE_NS));
	CHECK_EQ(side, 0, finish(recv, err));
	wake_from_a_timer(side);

	recv = bare(side, 0);
	err = expect_echo(side, recv);
	CHECK_EQ(side, -ETIMEDOUT, xcomm_spin(side->worker, request_is_done, recv, NSEC_PER_MSEC));
	cause_echo(side);
	CHECK_EQ(side, 0, xcomm_spin(side->worker, request_is_done, recv, PATIENCE_NS));
	CHECK_EQ(side, 0, finish(recv, err));
}

void case_cancel_and_fail(struct side *side)
{
	struct xcomm_req *req = bare(side, 0);
	int err;

	req->user_data = 21;
	err = xcomm_tag_recv(side->worker, side->ep, TAG_DATA, XCOMM_EXACT_TAG, req);
	xcomm_cancel(side->worker, 21);
	CHECK_EQ(side, -ECANCELED, finish(req, err));
	CHECK_EQ(side, 21, req->completion.user_data);

	/* Its callback waits for as long as the consumer has no room. */
	WRITE_ONCE(side->full, true);
	req = bare(side, 0);
	err = xcomm_fail(side->worker, 0, req, XCOMM_KIND_PUT, -EXDEV);
	xcomm_submit(side->worker);
	CHECK(side, !is_done(req));
	WRITE_ONCE(side->full, false);
	xcomm_submit(side->worker);
	CHECK_EQ(side, -EXDEV, finish(req, err));
	CHECK_EQ(side, XCOMM_KIND_PUT, req->completion.kind);
}

void case_shutdown(struct side *side)
{
	struct xcomm_req *recv = to_in(side, SHAPE_BVEC, LARGE);
	struct xcomm_req *send = from_out(side, SHAPE_BVEC, LARGE);
	int recv_err = xcomm_stream_recv(side->worker, side->ep, recv);
	int send_err = xcomm_tag_send(side->worker, side->ep, TAG_ANSWER, 0, send);

	xcomm_worker_shutdown(side->worker);
	/* Only the first counts. death_test shows what this one does by itself. */
	xcomm_worker_shutdown_killed(side->worker);
	CHECK_EQ(side, -ESHUTDOWN,
		 PERFORM(side, bare(side, 0), xcomm_tag_send, side->ep, TAG_DATA, 0));

	CHECK_EQ(side, 0, xcomm_worker_quiesce(side->worker, XCOMM_DESTROY_GRACE_MS));
	CHECK(side, is_done(recv) && is_done(send));
	xcomm_worker_drain(side->worker, XCOMM_DESTROY_GRACE_MS);
	CHECK_EQ(side, -ECANCELED, finish(recv, recv_err));
	CHECK_EQ(side, -ECANCELED, finish(send, send_err));
}
