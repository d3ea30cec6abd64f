// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Several threads on one worker, and on one context. */
#include <sched.h>

#include "support/fixture.h"

#define NR_THREADS 3
#define NR_ROUNDS 30

struct task {
	pthread_t thread;
	struct node *a, *b;
	uint64_t number;
	struct window *window;
};

static void open_shared(struct node *a, struct node *b)
{
	a->context_params =
		(ucp_params_t){ UCP_PARAM_FIELD_MT_WORKERS_SHARED, .mt_workers_shared = 1 };
	a->worker_params = (ucp_worker_params_t){ UCP_WORKER_PARAM_FIELD_THREAD_MODE,
						  .thread_mode = UCS_THREAD_MODE_MULTI };
	a->sleeps = true;
	*b = *a;
	open_pair(a, b);
	settle(a, b);
}

DEFINE_FIXTURE(shared, open_shared);

/* Any thread's progress may complete it. */
static void complete(ucp_worker_h own, ucp_worker_h other, void *request)
{
	int64_t limit = deadline();

	CHECK(!UCS_PTR_IS_ERR(request));
	if (!request)
		return;
	while (ucp_request_check_status(request) == UCS_INPROGRESS) {
		if (!(ucp_worker_progress(own) + ucp_worker_progress(other)))
			sched_yield();
		CHECK(ms_until(limit));
	}
	CHECK_OK(ucp_request_check_status(request));
	ucp_request_free(request);
}

static void run_tasks(struct task task, void *(*function)(void *task))
{
	struct task tasks[NR_THREADS];

	for (size_t i = 0; i < NR_THREADS; i++) {
		tasks[i] = task;
		tasks[i].number = i;
		CHECK_EQ(0, pthread_create(&tasks[i].thread, NULL, function, &tasks[i]));
	}
	for (size_t i = 0; i < NR_THREADS; i++)
		CHECK_EQ(0, pthread_join(tasks[i].thread, NULL));
}

TEST_ON(shared, the_library_the_context_and_the_worker_report_the_mode)
{
	ucp_worker_attr_t worker = { .field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE };
	ucp_context_attr_t context = { .field_mask = UCP_ATTR_FIELD_THREAD_MODE };
	ucp_lib_attr_t library = { .field_mask = UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL };

	CHECK_OK(ucp_lib_query(&library));
	CHECK_OK(ucp_context_query(a->context, &context));
	CHECK_OK(ucp_worker_query(a->worker, &worker));
	CHECK_EQ(UCS_THREAD_MODE_MULTI, library.max_thread_level);
	CHECK_EQ(UCS_THREAD_MODE_MULTI, context.thread_mode);
	CHECK_EQ(UCS_THREAD_MODE_MULTI, worker.thread_mode);
}

static void exchange(ucp_worker_h own, ucp_ep_h ep, ucp_worker_h other, ucp_tag_t tag)
{
	ucp_request_param_t param = {};

	for (size_t round = 0; round < NR_ROUNDS; round++) {
		size_t size = round % 10 ? round * 100 : LARGE;
		struct buffer *out = source(BYTES, size, tag + round), *in = sink(BYTES, size);
		void *send = ucp_tag_send_nbx(ep, out->base, size, tag, &param);

		complete(own, other, ucp_tag_recv_nbx(other, in->base, size, tag, EXACT, &param));
		complete(own, other, send);
		CHECK(holds(in, size, tag + round));
	}
}

static void *exchange_on_one_worker(void *arg)
{
	struct task *task = arg;

	exchange(task->a->worker, task->a->ep, task->b->worker, task->number);
	return NULL;
}

TEST_ON(shared, threads_send_and_receive_on_one_worker)
{
	run_tasks((struct task){ .a = a, .b = b }, exchange_on_one_worker);
}

static void *exchange_on_own_worker(void *arg)
{
	struct task *task = arg;
	struct node own = { .context = task->a->context };
	ucp_mem_map_params_t params = range_of(NULL, SMALL, UCP_MEM_MAP_ALLOCATE);
	ucp_mem_h memh;

	CHECK_OK(ucp_worker_create(own.context, &(ucp_worker_params_t){}, &own.worker));
	CHECK_OK(ucp_mem_map(own.context, &params, &memh));
	own.ep = ep_to_worker(&own, task->b, (ucp_ep_params_t){});
	exchange(own.worker, own.ep, task->b->worker, task->number);
	complete(own.worker, task->b->worker, ucp_ep_close_nbx(own.ep, &(ucp_request_param_t){}));
	CHECK_OK(ucp_mem_unmap(own.context, memh));
	ucp_worker_destroy(own.worker);
	return NULL;
}

TEST_ON(shared, threads_make_workers_and_mappings_of_one_context)
{
	run_tasks((struct task){ .a = a, .b = b }, exchange_on_own_worker);
}

static void *access_window(void *arg)
{
	struct task *task = arg;
	ucp_worker_h own = task->a->worker, other = task->b->worker;
	uintptr_t at = remote(task->window, 8 + task->number * SMALL);
	ucp_rkey_h key = task->window->rkey;
	struct buffer *in = sink(BYTES, SMALL);
	ucp_request_param_t param = {};
	ucp_ep_h ep = task->a->ep;

	for (size_t round = 0; round < NR_ROUNDS; round++) {
		CHECK_OK(ucp_atomic_post(ep, UCP_ATOMIC_POST_OP_ADD, 1, 8, remote(task->window, 0),
					 key));
		complete(own, other,
			 ucp_put_nbx(ep, pattern_buffer(SMALL, at + round), SMALL, at, key,
				     &param));
		complete(own, other, ucp_ep_flush_nbx(ep, &param));
		complete(own, other, ucp_get_nbx(ep, in->base, SMALL, at, key, &param));
		CHECK(holds(in, SMALL, at + round));
	}
	return NULL;
}

TEST_ON(shared, threads_put_get_and_add_on_one_endpoint)
{
	struct window window = open_window(a, b, 8 + NR_THREADS * SMALL);
	uint64_t *sum = (void *)window.bytes;

	*sum = 0;
	run_tasks((struct task){ .a = a, .b = b, .window = &window }, access_window);
	CHECK_EQ(NR_THREADS * NR_ROUNDS, *sum);
	close_window(&window);
}

static atomic_bool must_stop;

static void *progress_and_sleep(void *worker)
{
	while (!must_stop)
		if (!ucp_worker_progress(worker))
			CHECK_OK(ucp_worker_wait(worker));
	return NULL;
}

/* As UCXX and Mercury do. The sleeper must not hold the worker. */
TEST_ON(shared, one_thread_posts_while_another_sleeps_and_progresses)
{
	ucp_request_param_t param = {};
	pthread_t thread;

	CHECK_EQ(0, pthread_create(&thread, NULL, progress_and_sleep, b->worker));
	b->is_paused = true;
	a->sleeps = false;
	for (size_t round = 0; round < NR_ROUNDS; round++) {
		struct buffer *in = sink(BYTES, SMALL);
		void *receive = ucp_tag_recv_nbx(b->worker, in->base, SMALL, TAG, EXACT, &param);

		succeed(tag_send(a->ep, source(BYTES, SMALL, round), TAG));
		CHECK_OK(await(receive));
		CHECK(holds(in, SMALL, round));
	}
	must_stop = true;
	CHECK_OK(ucp_worker_signal(b->worker));
	CHECK_EQ(0, pthread_join(thread, NULL));
}

TEST_HARNESS_MAIN
