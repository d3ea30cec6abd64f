// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The operations that "xcomm perf" measures. Each is posted with XCOMM_MORE, so
 * that the system call that next looks for completions also submits it.
 */
#include <string.h>

#include "perf.h"

static uint64_t offset_of(const struct perf_run *run, uint64_t index)
{
	return index * run->stride;
}

static void *source_of(const struct perf_run *run, uint64_t index)
{
	return run->source.bytes + offset_of(run, index);
}

static void *sink_of(const struct perf_run *run, uint64_t index)
{
	return run->sink.bytes + offset_of(run, index);
}

static void check_length(struct perf_run *run, uint64_t length)
{
	if (length != run->plan.size)
		link_abort(&run->link, "a message arrived with the wrong length");
}

static void wait_for_receive(struct perf_run *run)
{
	check_length(run, link_next(&run->link, true)->length);
}

static void tagged_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	link_send(&run->link, source_of(run, index), run->plan.size, TAG_DATA, 0, TAG_DATA,
		  XCOMM_MORE | flags);
}

static void tagged_expect(struct perf_run *run, uint64_t index)
{
	link_recv(&run->link, sink_of(run, index), run->plan.size, TAG_DATA, TAG_DATA, XCOMM_MORE);
}

const struct perf_carrier perf_tagged = {
	.start = tagged_start,
	.expect = tagged_expect,
	.wait = wait_for_receive,
};

static const char *stream_check_size(uint64_t size)
{
	return size ? NULL : "a size of at least 1";
}

static void stream_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	link_check_post(link, xcomm_stream_send(link->worker, link->ep, source_of(run, index),
						run->plan.size, TAG_DATA, XCOMM_MORE | flags));
}

static void stream_expect(struct perf_run *run, uint64_t index)
{
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_stream_recv(link->worker, link->ep, sink_of(run, index),
					  run->plan.size, TAG_DATA, XCOMM_MORE | XCOMM_WAITALL));
}

const struct perf_carrier perf_stream = {
	.check_size = stream_check_size,
	.start = stream_start,
	.expect = stream_expect,
	.wait = wait_for_receive,
};

static void am_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	link_check_post(link, xcomm_am_send(link->worker, link->ep, PERF_AM_ID, NULL, 0,
					    source_of(run, index), run->plan.size, TAG_DATA,
					    XCOMM_MORE | flags));
}

/* The handler stands for every receive. */
static void am_expect(struct perf_run *run, uint64_t index)
{
	(void)run;
	(void)index;
}

/* Returns true if the payload is here. Like a real handler, it leaves that in the arena. */
static bool am_handle(struct perf_run *run, const struct xcomm_am *am)
{
	void *sink = sink_of(run, run->announced++ % run->nr_slots);
	struct link *link = &run->link;

	check_length(run, am->length);
	if (!(am->flags & XCOMM_AM_WHOLE)) {
		link_check_post(link, xcomm_msg_recv(link->worker, am->msg, sink, am->length,
						     TAG_DATA, XCOMM_MORE));
		return false;
	}
	if (run->plan.verify)
		memcpy(sink, am->data + am->payload_offset, am->length);
	link_check_post(link, xcomm_msg_discard(link->worker, am->msg, TAG_DATA,
						XCOMM_MORE | XCOMM_QUIET));
	return true;
}

static void am_wait(struct perf_run *run)
{
	const struct xcomm_completion *done;

	do
		done = link_next(&run->link, true);
	while (done->kind == XCOMM_KIND_AM && !am_handle(run, xcomm_am_of(run->link.worker, done)));
}

const struct perf_carrier perf_am = {
	.start = am_start,
	.expect = am_expect,
	.wait = am_wait,
};

static void put_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	const struct xcomm_slice slice = { run->source.region.handle, offset_of(run, index) };
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_put(link->worker, link->ep, &slice, run->plan.size, run->peer_key,
				  slice.offset, TAG_DATA, XCOMM_SLICE | XCOMM_MORE | flags));
}

const struct perf_carrier perf_put = {
	.access = XCOMM_ACCESS_REMOTE_WRITE,
	.start = put_start,
};

static void put_notify_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	const struct xcomm_slice slice = { run->source.region.handle, offset_of(run, index) };
	struct link *link = &run->link;

	link_check_post(link, xcomm_put_notify(link->worker, link->ep, &slice, run->plan.size,
					       run->peer_key, slice.offset, TAG_DATA, 0, TAG_DATA,
					       XCOMM_SLICE | XCOMM_MORE | flags));
}

static void put_notify_expect(struct perf_run *run, uint64_t index)
{
	(void)index;
	link_recv(&run->link, NULL, 0, TAG_DATA, TAG_DATA, XCOMM_MORE);
}

static void put_notify_wait(struct perf_run *run)
{
	link_next(&run->link, true);
}

const struct perf_carrier perf_put_notify = {
	.access = XCOMM_ACCESS_REMOTE_WRITE,
	.start = put_notify_start,
	.expect = put_notify_expect,
	.wait = put_notify_wait,
};

static void get_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct xcomm_slice slice = { run->sink.region.handle, offset_of(run, index) };
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_get(link->worker, link->ep, &slice, run->plan.size, run->peer_key,
				  slice.offset, TAG_DATA, XCOMM_SLICE | XCOMM_MORE | flags));
}

const struct perf_carrier perf_get = {
	.access = XCOMM_ACCESS_REMOTE_READ,
	.start = get_start,
};

static const char *fadd_check_size(uint64_t size)
{
	return size == 4 || size == 8 ? NULL : "a size of 4 or 8";
}

static void fadd_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	(void)index;
	link_check_post(link, xcomm_atomic(link->worker, link->ep, XCOMM_ATOMIC_ADD, run->plan.size,
					   PERF_ADDEND, 0, run->peer_key, 0, TAG_DATA,
					   XCOMM_MORE | flags));
}

const struct perf_carrier perf_fadd = {
	.check_size = fadd_check_size,
	.access = XCOMM_ACCESS_REMOTE_ATOMIC,
	.start = fadd_start,
};
