// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What the library must widen for a 32-bit program: segments, and pointers with their
 * top bit set, as those to the stack are. It talks to itself, and is silent if all is well.
 */
#undef NDEBUG
#include <assert.h>
#include <string.h>
#include <xcomm/xcomm.h>

static_assert(sizeof(void *) == 4, "this needs -m32");

static struct xcomm_context *context;
static struct xcomm_worker *worker;

static struct xcomm_completion await(enum xcomm_kind kind)
{
	struct xcomm_completion done;

	do
		assert(xcomm_wait(worker, &done, 1, -1) == 1 && !done.status);
	while (done.kind != kind);
	return done;
}

static xcomm_handle connect_to_self(void)
{
	struct xcomm_info info = { .size = sizeof(info) };
	struct xcomm_ep_attr attr = { .size = sizeof(attr), .value = 1ULL << 40 };
	struct xcomm_address address;
	xcomm_handle ep;

	assert(!xcomm_worker_address(worker, 0, NULL, &address));
	assert(!xcomm_connect_worker(worker, &address, &attr, &ep));
	assert(await(XCOMM_KIND_CONNECTED).value == attr.value);
	assert(!xcomm_query(worker, ep, &info));
	assert(info.peer == xcomm_worker_peer(worker) && info.lanes == 1);
	return ep;
}

static void scatter_a_message(xcomm_handle ep)
{
	char head[4] = "", tail[6] = "", text[] = "scattered";
	const struct iovec from[] = { { text, 2 }, { text + 2, 0 }, { text + 2, 8 } };
	const struct iovec to[] = { { head, sizeof(head) }, { tail, sizeof(tail) } };
	struct xcomm_completion done;

	assert((uintptr_t)text >> 31);
	assert(!xcomm_tag_sendv(worker, ep, from, 3, 1ULL << 50, 1ULL << 60, 0, XCOMM_QUIET));
	assert(!xcomm_tag_recvv(worker, XCOMM_ANY_SOURCE, to, 2, 1ULL << 50, XCOMM_EXACT_TAG, 0,
				0));
	done = await(XCOMM_KIND_RECV);
	assert(done.length == sizeof(text) && done.imm == 1ULL << 60);
	assert(!memcmp(head, "scat", sizeof(head)) && !strcmp(tail, "tered"));
}

static void scatter_a_put(xcomm_handle ep)
{
	const struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.flags = XCOMM_REGION_ALLOCATE,
		.access = XCOMM_ACCESS_ALL,
		.length = 8,
		.alignment = 1 << 20,
	};
	const struct xcomm_range ranges[] = { { 4, 4 }, { 0, 4 } };
	char text[] = "backward";
	const struct iovec from[] = { { text, 3 }, { text + 3, 5 } };
	struct xcomm_region region;

	assert(!xcomm_region_create(context, &attr, &region));
	assert((uintptr_t)region.addr % attr.alignment == 0);
	assert(!xcomm_putv(worker, ep, from, 2, region.key, ranges, 2, 0, XCOMM_ACK));
	await(XCOMM_KIND_PUT);
	assert(!memcmp(region.addr, "wardback", 8));
	assert(!xcomm_region_destroy(context, &region));
}

int main(void)
{
	xcomm_handle ep;

	assert(!xcomm_context_create(NULL, &context));
	assert(!xcomm_worker_create(context, NULL, &worker));
	ep = connect_to_self();
	scatter_a_message(ep);
	scatter_a_put(ep);
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
}
