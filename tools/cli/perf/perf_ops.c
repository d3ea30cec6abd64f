// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The operations that "xcomm perf" measures. Each is posted with XCOMM_MORE, so
 * that the system call that next looks for completions also submits it.
 */
#include <string.h>

#include "perf/perf.h"

static uint64_t carrier_offset(const struct perf_run *run, uint64_t index)
{
	return index * run->stride;
}

static void *carrier_source(const struct perf_run *run, uint64_t index)
{
	return run->source.bytes + carrier_offset(run, index);
}

static void *carrier_sink(const struct perf_run *run, uint64_t index)
{
	return run->sink.bytes + carrier_offset(run, index);
}

static void carrier_check_length(struct perf_run *run, uint64_t length)
{
	if (length != run->plan.size)
		link_abort(&run->link, "a message arrived with the wrong length");
}

static void carrier_wait_for_receive(struct perf_run *run)
{
	carrier_check_length(run, link_next(&run->link, true)->length);
}

static void carrier_tagged_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	link_send(&run->link, carrier_source(run, index), run->plan.size, TAG_DATA, 0, TAG_DATA,
		  XCOMM_MORE | flags);
}

static void carrier_tagged_expect(struct perf_run *run, uint64_t index)
{
	link_recv(&run->link, carrier_sink(run, index), run->plan.size, TAG_DATA, TAG_DATA,
		  XCOMM_MORE);
}

const struct perf_carrier perf_tagged = {
	.start = carrier_tagged_start,
	.expect = carrier_tagged_expect,
	.wait = carrier_wait_for_receive,
};

static const char *carrier_stream_check_size(uint64_t size)
{
	return size ? NULL : "a size of at least 1";
}

static void carrier_stream_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	link_check_post(link, xcomm_stream_send(link->worker, link->ep, carrier_source(run, index),
						run->plan.size, TAG_DATA, XCOMM_MORE | flags));
}

static void carrier_stream_expect(struct perf_run *run, uint64_t index)
{
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_stream_recv(link->worker, link->ep, carrier_sink(run, index),
					  run->plan.size, TAG_DATA, XCOMM_MORE | XCOMM_WAITALL));
}

const struct perf_carrier perf_stream = {
	.check_size = carrier_stream_check_size,
	.start = carrier_stream_start,
	.expect = carrier_stream_expect,
	.wait = carrier_wait_for_receive,
};

static void carrier_am_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	link_check_post(link, xcomm_am_send(link->worker, link->ep, PERF_AM_ID, NULL, 0,
					    carrier_source(run, index), run->plan.size, TAG_DATA,
					    XCOMM_MORE | flags));
}

/* The handler stands for every receive. */
static void carrier_am_expect(struct perf_run *run, uint64_t index)
{
	(void)run;
	(void)index;
}

/* Returns true if the payload is here. Like a real handler, it leaves that in the arena. */
static bool carrier_am_handle(struct perf_run *run, const struct xcomm_am *am)
{
	void *sink = carrier_sink(run, run->announced++ % run->nr_slots);
	struct link *link = &run->link;

	carrier_check_length(run, am->length);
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

static void carrier_am_wait(struct perf_run *run)
{
	const struct xcomm_completion *done;

	do
		done = link_next(&run->link, true);
	while (done->kind == XCOMM_KIND_AM &&
	       !carrier_am_handle(run, xcomm_am_of(run->link.worker, done)));
}

const struct perf_carrier perf_am = {
	.start = carrier_am_start,
	.expect = carrier_am_expect,
	.wait = carrier_am_wait,
};

static void carrier_put_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	const struct xcomm_slice slice = { run->source.region.handle, carrier_offset(run, index) };
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_put(link->worker, link->ep, &slice, run->plan.size, run->peer_key,
				  slice.offset, TAG_DATA, XCOMM_SLICE | XCOMM_MORE | flags));
}

const struct perf_carrier perf_put = {
	.access = XCOMM_ACCESS_REMOTE_WRITE,
	.start = carrier_put_start,
};

static void carrier_put_notify_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	const struct xcomm_slice slice = { run->source.region.handle, carrier_offset(run, index) };
	struct link *link = &run->link;

	link_check_post(link, xcomm_put_notify(link->worker, link->ep, &slice, run->plan.size,
					       run->peer_key, slice.offset, TAG_DATA, 0, TAG_DATA,
					       XCOMM_SLICE | XCOMM_MORE | flags));
}

static void carrier_put_notify_expect(struct perf_run *run, uint64_t index)
{
	(void)index;
	link_recv(&run->link, NULL, 0, TAG_DATA, TAG_DATA, XCOMM_MORE);
}

static void carrier_put_notify_wait(struct perf_run *run)
{
	link_next(&run->link, true);
}

const struct perf_carrier perf_put_notify = {
	.access = XCOMM_ACCESS_REMOTE_WRITE,
	.start = carrier_put_notify_start,
	.expect = carrier_put_notify_expect,
	.wait = carrier_put_notify_wait,
};

static void carrier_get_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct xcomm_slice slice = { run->sink.region.handle, carrier_offset(run, index) };
	struct link *link = &run->link;

	link_check_post(link,
			xcomm_get(link->worker, link->ep, &slice, run->plan.size, run->peer_key,
				  slice.offset, TAG_DATA, XCOMM_SLICE | XCOMM_MORE | flags));
}

const struct perf_carrier perf_get = {
	.access = XCOMM_ACCESS_REMOTE_READ,
	.start = carrier_get_start,
};

static const char *carrier_fadd_check_size(uint64_t size)
{
	return size == 4 || size == 8 ? NULL : "a size of 4 or 8";
}

static void carrier_fadd_start(struct perf_run *run, uint64_t index, uint32_t flags)
{
	struct link *link = &run->link;

	(void)index;
	link_check_post(link, xcomm_atomic(link->worker, link->ep, XCOMM_ATOMIC_ADD, run->plan.size,
					   PERF_ADDEND, 0, run->peer_key, 0, TAG_DATA,
					   XCOMM_MORE | flags));
}

const struct perf_carrier perf_fadd = {
	.check_size = carrier_fadd_check_size,
	.access = XCOMM_ACCESS_REMOTE_ATOMIC,
	.start = carrier_fadd_start,
};
