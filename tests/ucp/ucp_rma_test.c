// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Mapping memory, puts and gets, flushes and fences. */
#include <sys/mman.h>

#include "support/fixture.h"

static void each_size_moves(struct node *a, struct node *b,
			    void (*check)(const struct window *window, size_t offset, size_t size))
{
	const size_t sizes[] = { 0, 1, 8, 49, SMALL + 1, MEDIUM, LARGE };
	struct window window = open_window(a, b, LARGE + 5);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		check(&window, 0, sizes[i]);
		check(&window, window.size - sizes[i], sizes[i]);
	}
	CHECK(guards_are_blank(window.bytes, window.size));
	close_window(&window);
}

TEST_CASE(pair, each_size_moves, by_put, check_put);
TEST_CASE(pair, each_size_moves, by_get, check_get);

static void check_mapping(struct node *a, struct node *b, ucp_mem_map_params_t params)
{
	struct window window = map_window(a, b, params);

	CHECK(window.bytes);
	CHECK(!(params.flags & UCP_MEM_MAP_FIXED) || window.bytes == params.address);
	fill_blank(window.bytes, window.size);
	check_put(&window, window.size - SMALL, SMALL);
	check_get(&window, 1, SMALL);
	close_window(&window);
}

static void memory_is_mapped(struct node *a, struct node *b, unsigned int flags)
{
	char *own = flags & UCP_MEM_MAP_ALLOCATE ?
			    NULL :
			    map_pages(MEDIUM + PAGE, PROT_READ | PROT_WRITE) + 3;

	check_mapping(a, b, range_of(own, MEDIUM + 1, flags));
	if (own)
		fill_blank(own, MEDIUM);
}

TEST_CASE(pair, memory_is_mapped, of_the_programs, 0);
TEST_CASE(pair, memory_is_mapped, of_the_programs_without_blocking, UCP_MEM_MAP_NONBLOCK);
TEST_CASE(pair, memory_is_mapped, and_allocated, UCP_MEM_MAP_ALLOCATE);
TEST_CASE(pair, memory_is_mapped, and_allocated_without_blocking,
	  UCP_MEM_MAP_ALLOCATE | UCP_MEM_MAP_NONBLOCK);

/* As OpenSHMEM makes its heap. */
TEST_ON(pair, memory_is_allocated_at_a_fixed_address)
{
	char *hole = map_pages(3 * MEDIUM, PROT_NONE) + MEDIUM;

	CHECK_EQ(0, munmap(hole, MEDIUM));
	check_mapping(a, b, range_of(hole, MEDIUM, UCP_MEM_MAP_ALLOCATE | UCP_MEM_MAP_FIXED));
}

TEST_ON(pair, static_memory_and_the_stack_are_mapped)
{
	static char data[2 * SMALL];
	char stack[2 * SMALL];

	check_mapping(a, b, range_of(data, sizeof(data), 0));
	check_mapping(a, b, range_of(stack, sizeof(stack), 0));
}

TEST_ON(pair, memory_that_cannot_be_written_is_mapped_and_read)
{
	char *pages = map_pages(PAGE, PROT_READ | PROT_WRITE);
	struct buffer *in = sink(BYTES, PAGE);
	struct window window;

	fill_pattern(pages, PAGE, 1);
	CHECK_EQ(0, mprotect(pages, PAGE, PROT_READ));
	window = map_window(a, b, range_of(pages, PAGE, 0));
	succeed(get(&window, 0, in->base, PAGE));
	CHECK(holds(in, PAGE, 1));
	close_window(&window);
}

TEST_ON(pair, nothing_is_mapped_and_has_a_key)
{
	for (unsigned int flags = 0; flags <= UCP_MEM_MAP_ALLOCATE; flags += UCP_MEM_MAP_ALLOCATE) {
		struct window window = map_window(a, b, range_of(NULL, 0, flags));

		succeed(put(&window, 0, NULL, 0));
		succeed(get(&window, 0, NULL, 0));
		close_window(&window);
	}
}

TEST_ON(apart, a_mapping_that_makes_no_sense_is_refused)
{
	char *pages = map_pages(2 * PAGE, PROT_NONE);
	const ucp_mem_map_params_t bad[] = {
		{ .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS, .address = pages },
		range_of(NULL, PAGE, 0),
		range_of(pages, PAGE, UCP_MEM_MAP_FIXED),
		range_of(pages + 1, PAGE, UCP_MEM_MAP_ALLOCATE | UCP_MEM_MAP_FIXED),
	};
	ucp_mem_h memh;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		name_case("parameters %zu", i);
		CHECK_EQ(UCS_ERR_INVALID_PARAM, ucp_mem_map(a->context, &bad[i], &memh));
	}
}

TEST_ON(pair, mappings_overlap_and_end_separately)
{
	struct window whole = open_window(a, b, MEDIUM);
	struct window part = map_window(a, b, range_of(whole.bytes + 100, SMALL, 0));
	struct window twin = map_window(a, b, range_of(whole.bytes + 100, SMALL, 0));

	check_put(&part, 0, SMALL);
	close_window(&part);
	check_put(&whole, 50, 2 * SMALL);
	close_window(&whole);
	check_get(&twin, 0, SMALL);
	close_window(&twin);
}

TEST_ON(pair, a_mapping_tells_its_kind_and_takes_advice_within_its_bounds)
{
	struct window window = map_window(
		a, b, range_of(NULL, MEDIUM, UCP_MEM_MAP_ALLOCATE | UCP_MEM_MAP_NONBLOCK));
	ucp_mem_attr_t attr = { UCP_MEM_ATTR_FIELD_MEM_TYPE, .mem_type = UCS_MEMORY_TYPE_UNKNOWN };
	ucp_mem_advise_params_t advice = {
		UCP_MEM_ADVISE_PARAM_FIELD_ADDRESS | UCP_MEM_ADVISE_PARAM_FIELD_LENGTH |
			UCP_MEM_ADVISE_PARAM_FIELD_ADVICE,
		window.bytes,
		MEDIUM,
		UCP_MADV_WILLNEED,
	};

	CHECK_OK(ucp_mem_query(window.memh, &attr));
	CHECK_EQ(UCS_MEMORY_TYPE_HOST, attr.mem_type);
	CHECK_OK(ucp_mem_advise(b->context, window.memh, &advice));
	advice.length = 1024 * MIB;
	CHECK_EQ(UCS_ERR_INVALID_PARAM, ucp_mem_advise(b->context, window.memh, &advice));
	close_window(&window);
}

TEST_ON(pair, a_pointer_to_remote_memory_leads_there_or_is_refused)
{
	struct window window = map_window(a, b, range_of(NULL, SMALL, UCP_MEM_MAP_ALLOCATE));
	ucs_status_t status;
	void *pointer;

	fill_pattern(window.bytes + 8, TINY, 1);
	status = ucp_rkey_ptr(window.rkey, remote(&window, 8), &pointer);
	CHECK(status == UCS_OK ? has_pattern(pointer, TINY, 1) : UCS_STATUS_IS_ERR(status));
	close_window(&window);
}

static void check_posted(ucs_status_t status)
{
	CHECK(status == UCS_OK || status == UCS_INPROGRESS);
}

static void *flush_ep(struct node *node)
{
	return ucp_ep_flush_nb(node->ep, 0, old_callback);
}

static void *flush_worker(struct node *node)
{
	return ucp_worker_flush_nb(node->worker, 0, old_callback);
}

static void *flush_worker_nbx(struct node *node)
{
	return ucp_worker_flush_nbx(node->worker, &(ucp_request_param_t){});
}

static void a_flush_completes_implicit_operations(struct node *a, struct node *b,
						  void *(*flush)(struct node *node))
{
	const size_t piece = 300, size = 400 * piece;
	struct window window = open_window(a, b, size);
	struct buffer *in = sink(BYTES, size);
	char *out = pattern_buffer(size, 1);

	CHECK_OK(await(flush(a)));
	for (size_t at = 0; at < size; at += piece)
		check_posted(ucp_put_nbi(a->ep, out + at, piece, remote(&window, at), window.rkey));
	CHECK_OK(await(flush(a)));
	CHECK(has_pattern(window.bytes, size, 1));
	for (size_t at = 0; at < size; at += piece)
		check_posted(
			ucp_get_nbi(a->ep, in->base + at, piece, remote(&window, at), window.rkey));
	CHECK_OK(await(flush(a)));
	CHECK(holds(in, size, 1));
	close_window(&window);
}

TEST_CASE(pair, a_flush_completes_implicit_operations, of_an_endpoint, flush_ep);
TEST_CASE(pair, a_flush_completes_implicit_operations, of_a_worker, flush_worker);
TEST_CASE(pair, a_flush_completes_implicit_operations, by_the_newer_call, flush_worker_nbx);

TEST_ON(pair, a_close_completes_puts_too)
{
	struct window window = open_window(a, b, LARGE);

	check_posted(ucp_put_nbi(a->ep, pattern_buffer(LARGE, 1), LARGE, remote(&window, 0),
				 window.rkey));
	ucp_rkey_destroy(window.rkey);
	succeed(start_closing(a, 0));
	CHECK(has_pattern(window.bytes, LARGE, 1));
	CHECK_OK(ucp_mem_unmap(b->context, window.memh));
}

TEST_ON(pair, a_fence_orders_a_small_put_and_a_get_after_a_large_put)
{
	struct window window = open_window(a, b, LARGE);
	char *large = pattern_buffer(LARGE, 1);
	struct driver driver;

	/* A fence may block. */
	drive(&driver, b);
	for (uint64_t round = 0, seen; round < 3; round++) {
		check_posted(ucp_put_nbi(a->ep, large, LARGE, remote(&window, 0), window.rkey));
		CHECK_OK(ucp_worker_fence(a->worker));
		check_posted(
			ucp_put_nbi(a->ep, &round, 8, remote(&window, LARGE - 8), window.rkey));
		CHECK_OK(ucp_worker_fence(a->worker));
		succeed(get(&window, LARGE - 8, &seen, 8));
		CHECK_EQ(round, seen);
		CHECK(has_pattern(window.bytes, LARGE - 8, 1));
	}
	stop_driving(&driver);
	close_window(&window);
}

TEST_ON(pair, the_older_and_the_blocking_calls_work)
{
	struct window window = open_window(a, b, MEDIUM);
	struct buffer *in = sink(BYTES, MEDIUM);
	uintptr_t at = remote(&window, 0);
	struct driver driver;

	CHECK_OK(await(ucp_put_nb(a->ep, pattern_buffer(MEDIUM, 1), MEDIUM, at, window.rkey,
				  old_callback)));
	drive(&driver, b);
	CHECK_OK(ucp_ep_flush(a->ep));
	CHECK_OK(ucp_get(a->ep, in->base, MEDIUM, at, window.rkey));
	CHECK(holds(in, MEDIUM, 1));
	CHECK_OK(ucp_put(a->ep, pattern_buffer(MEDIUM, 2), MEDIUM, at, window.rkey));
	CHECK_OK(ucp_worker_flush(a->worker));
	stop_driving(&driver);
	CHECK_OK(await(ucp_get_nb(a->ep, in->base, MEDIUM, at, window.rkey, old_callback)));
	CHECK(holds(in, MEDIUM, 2));
	close_window(&window);
}

TEST_ON(pair, a_local_buffer_may_come_with_its_mapping)
{
	struct window window = open_window(a, b, LARGE), own = open_window(b, a, LARGE + 8);
	ucp_request_param_t param = { UCP_OP_ATTR_FIELD_MEMH, .memh = own.memh };
	char *bytes = own.bytes + 8;

	fill_pattern(bytes, LARGE, 1);
	CHECK_OK(await(ucp_put_nbx(a->ep, bytes, LARGE, remote(&window, 0), window.rkey, &param)));
	succeed(start_flush(a->ep));
	fill_blank(bytes, LARGE);
	CHECK_OK(await(ucp_get_nbx(a->ep, bytes, LARGE, remote(&window, 0), window.rkey, &param)));
	CHECK(has_pattern(bytes, LARGE, 1) && is_blank(own.bytes, 8));
	close_window(&window);
	close_window(&own);
}

TEST_ON(apart, a_worker_reaches_its_own_memory)
{
	a->ep = ep_to_worker(a, a, (ucp_ep_params_t){});
	check_mapping(a, a, range_of(NULL, MEDIUM, UCP_MEM_MAP_ALLOCATE));
}

TEST_ON(joined, an_access_and_a_flush_fail_once_the_peer_has_gone)
{
	struct window window;

	settle(a, b);
	window = open_window(a, b, SMALL);
	check_put(&window, 0, SMALL);
	finish(start_closing(b, UCP_EP_CLOSE_FLAG_FORCE));
	PROGRESS_UNTIL(a->nr_errors);
	CHECK(UCS_STATUS_IS_ERR(finish(get(&window, 0, blank_buffer(SMALL), SMALL))));
	CHECK(UCS_STATUS_IS_ERR(finish(start_flush(a->ep))));
	close_window(&window);
}

/* Far more than the guest has, or than an ordinary user may pin. */
TEST_ON(pair, a_sparse_heap_is_mapped_without_blocking_and_stays_sparse)
{
	const size_t size = 1024 * MIB;
	char *heap = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct window window = map_window(a, b, range_of(heap, size, UCP_MEM_MAP_NONBLOCK));
	unsigned char is_resident;
	uint64_t one = 1, old = 1;

	succeed(put(&window, size - SMALL, pattern_buffer(SMALL, 1), SMALL));
	succeed(atomic(&window, 0, UCP_ATOMIC_OP_ADD, 8, &one, &old));
	succeed(start_flush(a->ep));
	CHECK(has_pattern(heap + size - SMALL, SMALL, 1) && *(uint64_t *)heap == 1 && !old);
	CHECK_EQ(0, mincore(heap + size / 2, 1, &is_resident));
	CHECK(!(is_resident & 1));
	close_window(&window);
}

/* An MPI passes a variable on its stack. */
TEST_ON(pair, the_buffer_of_a_put_that_has_returned_success_is_free)
{
	enum {
		COUNT = 2000
	};
	struct window window = open_window(a, b, COUNT * 8);

	for (uint64_t i = 0; i < COUNT; i++) {
		uint64_t word = i;
		ucs_status_t status =
			ucp_put_nbi(a->ep, &word, 8, remote(&window, i * 8), window.rkey);

		check_posted(status);
		if (status == UCS_INPROGRESS)
			succeed(start_flush(a->ep));
	}
	succeed(start_flush(a->ep));
	for (uint64_t i = 0; i < COUNT; i++)
		CHECK_EQ(i, ((uint64_t *)window.bytes)[i]);
	close_window(&window);
}

TEST_ON(pair, memory_is_mapped_and_unmapped_over_and_over)
{
	char *own = blank_buffer(MEDIUM);

	for (size_t round = 0; round < 40; round++)
		check_mapping(a, b, range_of(own + round, 2 * SMALL, 0));
}

TEST_ON(pair, a_child_process_takes_no_mapped_memory_away)
{
	struct window window = open_window(a, b, MEDIUM);

	check_put(&window, 0, MEDIUM);
	run("true");
	check_get(&window, 0, MEDIUM);
	check_put(&window, 0, MEDIUM);
	converse(a, b, FORTH | BACK);
	close_window(&window);
}

TEST_HARNESS_MAIN
