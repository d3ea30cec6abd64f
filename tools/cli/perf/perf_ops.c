// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The operations that "xcomm perf" measures. As a rule each is posted with XCOMM_MORE,
 * so that the system call that next looks for completions also submits it.
 */
#include <string.h>

#include "perf/perf.h"

static uint32_t perf_op_more(const struct perf_run *run)
{
	return run->plan.no_batch ? 0 : XCOMM_MORE;
}

static uint64_t perf_op_offset(const struct perf_run *run, uint64_t index)
{
	return index * run->stride;
}

static void *perf_op_source(const struct perf_run *run, uint64_t index)
{
	return run->source.bytes + perf_op_offset(run, index);
}

static void *perf_op_sink(const struct perf_run *run, uint64_t index)
{
	return run->sink.bytes + perf_op_offset(run, index);
}

static void perf_op_check_length(struct perf_run *run, uint64_t length)
{
	if (length != run->plan.size)
		link_abort(&run->link, "a message arrived with the wrong length");
}

static void perf_op_wait_for_receive(struct perf_run *run)
{
	perf_op_check_length(run, link_next(&run->link, true)->length);
}

static void perf_op_tagged_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	link_send(&run->link, perf_op_source(run, index), run->plan.size, TAG_DATA, 0, TAG_DATA,
		  perf_op_more(run) | flags);
}

static void perf_op_tagged_expect(struct perf_run *run, uint64_t index)
{
	link_recv(&run->link, perf_op_sink(run, index), run->plan.size, TAG_DATA, TAG_DATA,
		  perf_op_more(run));
}

const struct perf_op perf_tagged = {
	.start = perf_op_tagged_start,
	.expect = perf_op_tagged_expect,
	.wait = perf_op_wait_for_receive,
};

static const char *perf_op_stream_check_size(uint64_t size)
{
	return size ? NULL : "a size of at least 1";
}

static void perf_op_stream_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_stream_send(link->worker, link->ep, perf_op_source(run, index),
					  run->plan.size, TAG_DATA, perf_op_more(run) | flags));
}

static void perf_op_stream_expect(struct perf_run *run, uint64_t index)
{
	struct link *link = &run->link;

	link_check_post(link, xcomm_stream_recv(link->worker, link->ep, perf_op_sink(run, index),
						run->plan.size, TAG_DATA,
						perf_op_more(run) | XCOMM_WAITALL));
}

const struct perf_op perf_stream = {
	.check_size = perf_op_stream_check_size,
	.start = perf_op_stream_start,
	.expect = perf_op_stream_expect,
	.wait = perf_op_wait_for_receive,
};

static void perf_op_am_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	link_check_post(link, xcomm_am_send(link->worker, link->ep, PERF_AM_ID, NULL, 0,
					    perf_op_source(run, index), run->plan.size, TAG_DATA,
					    perf_op_more(run) | flags));
}

/* The handler stands for every receive. */
static void perf_op_am_expect(struct perf_run *run, uint64_t index)
{
	(void)run;
	(void)index;
}

/* Returns true if the payload is here. Like a real handler, it leaves that in the arena. */
static bool perf_op_am_handle(struct perf_run *run, const struct xcomm_am *am)
{
	void *sink = perf_op_sink(run, run->announced++ % run->nr_slots);
	struct link *link = &run->link;

	perf_op_check_length(run, am->length);
	if (!(am->flags & XCOMM_AM_WHOLE)) {
		link_check_post(link, xcomm_msg_recv(link->worker, am->msg, sink, am->length,
						     TAG_DATA, perf_op_more(run)));
		return false;
	}
	if (run->plan.verify)
		memcpy(sink, am->data + am->payload_offset, am->length);
	link_check_post(link, xcomm_msg_discard(link->worker, am->msg, TAG_DATA,
						perf_op_more(run) | XCOMM_QUIET));
	return true;
}

static void perf_op_am_wait(struct perf_run *run)
{
	const struct xcomm_completion *done;

	do
		done = link_next(&run->link, true);
	while (done->kind == XCOMM_KIND_AM &&
	       !perf_op_am_handle(run, xcomm_am_of(run->link.worker, done)));
}

const struct perf_op perf_am = {
	.start = perf_op_am_start,
	.expect = perf_op_am_expect,
	.wait = perf_op_am_wait,
};

/* A slice saves pinning. But local pins nothing, and its library takes only plain addresses. */
static void *perf_op_buffer(const struct perf_run *run, const struct perf_area *area,
			    struct xcomm_slice *slice, uint32_t *flags)
{
	slice->region = area->region.handle;
	*flags |= perf_op_more(run) | (run->is_local ? 0 : XCOMM_SLICE);
	return run->is_local ? area->bytes + slice->offset : (void *)slice;
}

static void perf_op_put_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct xcomm_slice slice = { .offset = perf_op_offset(run, index) };
	void *buf = perf_op_buffer(run, &run->source, &slice, &flags);
	struct link *link = &run->link;

	link_check_post(link, xcomm_put(link->worker, link->ep, buf, run->plan.size, run->peer_key,
					slice.offset, TAG_DATA, flags));
}

const struct perf_op perf_put = {
	.access = XCOMM_ACCESS_REMOTE_WRITE,
	.start = perf_op_put_start,
};

static void perf_op_put_notify_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct xcomm_slice slice = { .offset = perf_op_offset(run, index) };
	void *buf = perf_op_buffer(run, &run->source, &slice, &flags);
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_put_notify(link->worker, link->ep, buf, run->plan.size, run->peer_key,
					 slice.offset, TAG_DATA, 0, TAG_DATA, flags));
}

static void perf_op_put_notify_expect(struct perf_run *run, uint64_t index)
{
	(void)index;
	link_recv(&run->link, NULL, 0, TAG_DATA, TAG_DATA, perf_op_more(run));
}

static void perf_op_put_notify_wait(struct perf_run *run)
{
	link_next(&run->link, true);
}

const struct perf_op perf_put_notify = {
	.access = XCOMM_ACCESS_REMOTE_WRITE,
	.start = perf_op_put_notify_start,
	.expect = perf_op_put_notify_expect,
	.wait = perf_op_put_notify_wait,
};

static void perf_op_get_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct xcomm_slice slice = { .offset = perf_op_offset(run, index) };
	void *buf = perf_op_buffer(run, &run->sink, &slice, &flags);
	struct link *link = &run->link;

	link_check_post(link, xcomm_get(link->worker, link->ep, buf, run->plan.size, run->peer_key,
					slice.offset, TAG_DATA, flags));
}

const struct perf_op perf_get = {
	.access = XCOMM_ACCESS_REMOTE_READ,
	.start = perf_op_get_start,
};

static const char *perf_op_fadd_check_size(uint64_t size)
{
	return size == 4 || size == 8 ? NULL : "a size of 4 or 8";
}

static void perf_op_fadd_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	(void)index;
	link_check_post(link, xcomm_atomic(link->worker, link->ep, XCOMM_ATOMIC_ADD, run->plan.size,
					   PERF_ADDEND, 0, run->peer_key, 0, TAG_DATA,
					   perf_op_more(run) | flags));
}

const struct perf_op perf_fadd = {
	.check_size = perf_op_fadd_check_size,
	.access = XCOMM_ACCESS_REMOTE_ATOMIC,
	.start = perf_op_fadd_start,
};
