// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../bench.h"
#include "library.h"

#define ID 7
#define MOST_COMPLETIONS 64
/* As user data, for the completions that work.c waits for. */
#define AWAITED 1

static struct xcomm_worker *workers[NR_SIDES];
static xcomm_handle eps[NR_SIDES];
static struct xcomm_region region;
static uint32_t held_back; /* XCOMM_MORE, or zero */

void library_open(enum test test)
{
	struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.flags = XCOMM_REGION_ALLOCATE,
		.access = XCOMM_ACCESS_ALL,
		.length = size,
	};
	/* As UCX does, and the provider. */
	struct xcomm_ep_attr shared = { .size = sizeof(shared), .flags = XCOMM_EP_SHARED };
	struct xcomm_worker_attr direct = { .size = sizeof(direct), .flags = XCOMM_WORKER_DIRECT };
	struct xcomm_context *contexts[NR_SIDES];
	struct xcomm_address address;

	held_back = single ? 0 : XCOMM_MORE;
	for (int side = 0; side < NR_SIDES; side++) {
		check(xcomm_context_create(NULL, &contexts[side]));
		check(xcomm_worker_create(contexts[side],
					  getenv("BENCH_NO_DIRECT") ? NULL : &direct,
					  &workers[side]));
		if (test == AM)
			check(xcomm_am_set_handler(workers[side], ID, AWAITED));
	}
	for (int side = 0; side < NR_SIDES; side++) {
		check(xcomm_worker_address(workers[!side], 0, &shared, &address));
		check(xcomm_connect_worker(workers[side], &address, &shared, &eps[side]));
	}
	if (test < PUT)
		return;
	check(xcomm_region_create(contexts[TARGET], &attr, &region));
	sides[TARGET].sink = region.addr;
}

static void take_am(int side, const struct xcomm_completion *event)
{
	const struct xcomm_am *am = xcomm_am_of(workers[side], event);

	if (!(am->flags & XCOMM_AM_WHOLE))
		errx(1, "the active message is too long to arrive whole");
	memcpy(sides[side].sink, am->data + am->payload_offset, am->length);
	check(xcomm_msg_discard(workers[side], am->msg, 0, XCOMM_MORE | XCOMM_QUIET));
}

void library_poll(int side)
{
	struct xcomm_completion done[MOST_COMPLETIONS];
	int count = xcomm_poll(workers[side], done, MOST_COMPLETIONS);

	check(count);
	for (int i = 0; i < count; i++) {
		check(done[i].status);
		if (done[i].kind == XCOMM_KIND_AM)
			take_am(side, &done[i]);
		sides[side].pending -= done[i].user_data;
	}
}

void library_send(enum test test, int side, bool more)
{
	const void *source = sides[side].source;
	struct xcomm_worker *worker = workers[side];
	uint32_t flags = more ? held_back : 0;

	sides[side].pending++;
	if (test == TAG)
		check(xcomm_tag_send(worker, eps[side], source, size, ID, 0, AWAITED, flags));
	else if (test == AM)
		check(xcomm_am_send(worker, eps[side], ID, NULL, 0, source, size, AWAITED, flags));
	else
		check(xcomm_stream_send(worker, eps[side], source, size, AWAITED, flags));
}

void library_receive(enum test test, int side)
{
	sides[side].pending++;
	if (test == TAG)
		check(xcomm_tag_recv(workers[side], XCOMM_ANY_SOURCE, sides[side].sink, size, ID,
				     XCOMM_EXACT_TAG, AWAITED, held_back));
	else if (test == STREAM)
		check(xcomm_stream_recv(workers[side], eps[side], sides[side].sink, size, AWAITED,
					held_back | XCOMM_WAITALL));
}

void library_access(enum test test)
{
	struct xcomm_worker *worker = workers[INITIATOR];
	struct side *side = &sides[INITIATOR];
	xcomm_handle ep = eps[INITIATOR];

	side->pending += test != PUT;
	if (test == PUT)
		check(xcomm_put(worker, ep, side->source, size, region.key, 0, 0,
				held_back | XCOMM_QUIET));
	else if (test == GET)
		check(xcomm_get(worker, ep, side->sink, size, region.key, 0, AWAITED, held_back));
	else
		check(xcomm_atomic(worker, ep, XCOMM_ATOMIC_ADD, sizeof(uint64_t), 1, 0, region.key,
				   0, AWAITED, held_back));
}

void library_flush(void)
{
	sides[INITIATOR].pending++;
	check(xcomm_flush(workers[INITIATOR], eps[INITIATOR], AWAITED, held_back));
}
