// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Atomics on words of 32 and 64 bits. */
#include "support/fixture.h"

#define START 0x8f0f0f0ff3333333ULL
#define OPERAND 0xf5555555e00000ffULL
/* Of the word in its window. */
#define AT 8

union word {
	uint32_t narrow;
	uint64_t wide;
};

static uint64_t load(const void *word, size_t width)
{
	return width == 4 ? *(const uint32_t *)word : *(const uint64_t *)word;
}

static uint64_t cut(uint64_t value, size_t width)
{
	return width == 4 ? (uint32_t)value : value;
}

static void *store(void *word, uint64_t value, size_t width)
{
	if (width == 4)
		*(uint32_t *)word = value;
	else
		*(uint64_t *)word = value;
	return word;
}

/* With blank bytes around it. */
static void *new_word(uint64_t value, size_t width)
{
	return store(blank_buffer(width), value, width);
}

static uint64_t result_of(ucp_atomic_op_t op)
{
	const uint64_t results[] = {
		[UCP_ATOMIC_OP_ADD] = START + OPERAND, [UCP_ATOMIC_OP_SWAP] = OPERAND,
		[UCP_ATOMIC_OP_AND] = START & OPERAND, [UCP_ATOMIC_OP_OR] = START | OPERAND,
		[UCP_ATOMIC_OP_XOR] = START ^ OPERAND,
	};

	return results[op];
}

static struct window open_word(struct node *a, struct node *b, size_t width)
{
	struct window window = open_window(a, b, 2 * AT + width);

	store(window.bytes + AT, START, width);
	return window;
}

static void check_word(const void *word, uint64_t value, size_t width)
{
	CHECK_EQ(cut(value, width), load(word, width));
	CHECK(guards_are_blank(word, width));
}

/* Also makes it START again. */
static void check_target(const struct window *window, uint64_t value, size_t width)
{
	succeed(start_flush(window->ep));
	check_word(window->bytes + AT, value, width);
	store(window->bytes + AT, START, width);
}

static const struct {
	ucp_atomic_op_t op;
	ucp_atomic_fetch_op_t fetch;
	ucp_atomic_post_op_t post;
} ops[] = {
	{ UCP_ATOMIC_OP_ADD, UCP_ATOMIC_FETCH_OP_FADD, UCP_ATOMIC_POST_OP_ADD },
	{ UCP_ATOMIC_OP_AND, UCP_ATOMIC_FETCH_OP_FAND, UCP_ATOMIC_POST_OP_AND },
	{ UCP_ATOMIC_OP_OR, UCP_ATOMIC_FETCH_OP_FOR, UCP_ATOMIC_POST_OP_OR },
	{ UCP_ATOMIC_OP_XOR, UCP_ATOMIC_FETCH_OP_FXOR, UCP_ATOMIC_POST_OP_XOR },
	{ UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_FETCH_OP_SWAP, UCP_ATOMIC_POST_OP_LAST },
};

static void each_operation_is_posted(struct node *a, struct node *b, size_t width)
{
	struct window window = open_word(a, b, width);

	for (size_t i = 0; ops[i].post != UCP_ATOMIC_POST_OP_LAST; i++) {
		name_case("operation %d", ops[i].op);
		succeed(atomic(&window, AT, ops[i].op, width, new_word(OPERAND, width), NULL));
		check_target(&window, result_of(ops[i].op), width);
		CHECK_OK(ucp_atomic_post(a->ep, ops[i].post, cut(OPERAND, width), width,
					 remote(&window, AT), window.rkey));
		check_target(&window, result_of(ops[i].op), width);
	}
	close_window(&window);
}

static void each_operation_fetches(struct node *a, struct node *b, size_t width)
{
	struct window window = open_word(a, b, width);

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		void *old = new_word(0, width);

		name_case("operation %d", ops[i].op);
		succeed(atomic(&window, AT, ops[i].op, width, new_word(OPERAND, width), old));
		check_word(old, START, width);
		check_target(&window, result_of(ops[i].op), width);
		CHECK_OK(await(ucp_atomic_fetch_nb(a->ep, ops[i].fetch, cut(OPERAND, width),
						   store(old, 0, width), width, remote(&window, AT),
						   window.rkey, old_callback)));
		check_word(old, START, width);
		check_target(&window, result_of(ops[i].op), width);
	}
	close_window(&window);
}

/* The operand is what to compare with, and the result's buffer brings the new value. */
static void a_comparison_decides_a_swap(struct node *a, struct node *b, size_t width)
{
	struct window window = open_word(a, b, width);

	for (uint64_t miss = 0; miss < 2; miss++) {
		uint64_t compare = START ^ miss << (8 * width - 1);
		void *value = new_word(OPERAND, width);

		succeed(atomic(&window, AT, UCP_ATOMIC_OP_CSWAP, width, new_word(compare, width),
			       value));
		check_word(value, START, width);
		check_target(&window, miss ? START : OPERAND, width);
		CHECK_OK(await(
			ucp_atomic_fetch_nb(a->ep, UCP_ATOMIC_FETCH_OP_CSWAP, cut(compare, width),
					    store(value, OPERAND, width), width,
					    remote(&window, AT), window.rkey, old_callback)));
		check_word(value, START, width);
		check_target(&window, miss ? START : OPERAND, width);
	}
	close_window(&window);
}

static void a_fence_orders_a_fetch_after_posts(struct node *a, struct node *b, size_t width)
{
	struct window window = open_word(a, b, width);
	void *old = new_word(0, width);
	struct driver driver;

	/* A fence may block. */
	drive(&driver, b);
	for (int i = 0; i < 500; i++)
		CHECK_OK(ucp_atomic_post(a->ep, UCP_ATOMIC_POST_OP_ADD, 3, width,
					 remote(&window, AT), window.rkey));
	CHECK_OK(ucp_worker_fence(a->worker));
	succeed(atomic(&window, AT, UCP_ATOMIC_OP_ADD, width, new_word(0, width), old));
	stop_driving(&driver);
	check_word(old, START + 1500, width);
	close_window(&window);
}

static void no_two_fetches_see_the_same_value(struct node *a, struct node *b, size_t width)
{
	enum {
		COUNT = 200
	};
	struct window windows[2] = { open_word(a, b, width) };
	void *one = new_word(1, width);
	struct call *calls[COUNT];
	union word olds[COUNT];
	bool seen[COUNT] = {};

	/* The second is the owner itself. */
	windows[1] = windows[0];
	windows[1].ep = ep_to_worker(b, b, (ucp_ep_params_t){});
	windows[1].rkey = unpack_key(windows[1].ep, b, windows[0].memh);
	for (size_t i = 0; i < COUNT; i++)
		calls[i] = atomic(&windows[i % 2], AT, UCP_ATOMIC_OP_ADD, width, one, &olds[i]);
	for (size_t i = 0; i < COUNT; i++) {
		uint64_t turn;

		succeed(calls[i]);
		turn = load(&olds[i], width) - cut(START, width);
		CHECK(turn < COUNT && !seen[turn]);
		seen[turn] = true;
	}
	check_target(&windows[0], START + COUNT, width);
	ucp_rkey_destroy(windows[1].rkey);
	close_window(&windows[0]);
}

/* clang-format off */
#define TEST_EACH_WIDTH(body)						\
	static void body(struct node *a, struct node *b, size_t width);	\
	TEST_CASE(pair, body, in_32_bits, 4)				\
	TEST_CASE(pair, body, in_64_bits, 8)
/* clang-format on */

TEST_EACH_WIDTH(each_operation_is_posted);
TEST_EACH_WIDTH(each_operation_fetches);
TEST_EACH_WIDTH(a_comparison_decides_a_swap);
TEST_EACH_WIDTH(a_fence_orders_a_fetch_after_posts);
TEST_EACH_WIDTH(no_two_fetches_see_the_same_value);

TEST_ON(pair, the_blocking_calls_work)
{
	struct window window = open_word(a, b, 8);
	uintptr_t at = remote(&window, AT);
	ucp_rkey_h key = window.rkey;
	struct driver driver;
	union word old;

	drive(&driver, b);
	CHECK_OK(ucp_atomic_swap64(a->ep, 10, at, key, &old.wide));
	CHECK(old.wide == START);
	CHECK_OK(ucp_atomic_add64(a->ep, 5, at, key));
	CHECK_OK(ucp_worker_fence(a->worker));
	CHECK_OK(ucp_atomic_fadd64(a->ep, 7, at, key, &old.wide));
	CHECK_EQ(15, old.wide);
	CHECK_OK(ucp_atomic_cswap64(a->ep, 22, 0, at, key, &old.wide));
	CHECK_EQ(22, old.wide);

	CHECK_OK(ucp_atomic_swap32(a->ep, 10, at, key, &old.narrow));
	CHECK_EQ(0, old.narrow);
	CHECK_OK(ucp_atomic_add32(a->ep, 5, at, key));
	CHECK_OK(ucp_worker_fence(a->worker));
	CHECK_OK(ucp_atomic_fadd32(a->ep, 7, at, key, &old.narrow));
	CHECK_EQ(15, old.narrow);
	CHECK_OK(ucp_atomic_cswap32(a->ep, 22, 0, at, key, &old.narrow));
	CHECK_EQ(22, old.narrow);
	stop_driving(&driver);
	check_target(&window, 0, 8);
	close_window(&window);
}

TEST_HARNESS_MAIN
