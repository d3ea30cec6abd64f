// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The atomic operations' arithmetic, against the CPU's. */
#include "proto/wire/arithmetic.h"

/* Of a NaN only that is promised, and not its bits. */
#define CHECK(type, op, a, b, result)                                                             \
	do {                                                                                      \
		union {                                                                           \
			u64 bits;                                                                 \
			type value;                                                               \
		} old = { a }, operand = { b }, got, want;                                        \
		type x = old.value, y = operand.value;                                            \
		got.bits = xcomm_atomic_apply(XCOMM_ATOMIC_##op, sizeof(x), a, b, 0);             \
		want.value = (result);                                                            \
		assert(!memcmp(&got, &want, sizeof(x)) || (__builtin_isnan((double)got.value) &&  \
							   __builtin_isnan((double)want.value))); \
	} while (0)

#define CHECK_FLOAT(type, a, b)                         \
	do {                                            \
		CHECK(type, FADD, a, b, x + y);         \
		CHECK(type, FMUL, a, b, (x) * (y));     \
		CHECK(type, FMIN, a, b, y < x ? y : x); \
		CHECK(type, FMAX, a, b, y > x ? y : x); \
	} while (0)

#define CHECK_INTEGER(bits, a, b)                               \
	do {                                                    \
		CHECK(u##bits, MUL, a, b, (u64)(x) * (y));      \
		CHECK(int##bits##_t, MIN, a, b, y < x ? y : x); \
		CHECK(int##bits##_t, MAX, a, b, y > x ? y : x); \
		CHECK(u##bits, UMIN, a, b, y < x ? y : x);      \
		CHECK(u##bits, UMAX, a, b, y > x ? y : x);      \
		CHECK(u##bits, LOGICAL_AND, a, b, (x) && (y));  \
		CHECK(u##bits, LOGICAL_OR, a, b, x || y);       \
		CHECK(u##bits, LOGICAL_XOR, a, b, !x != !y);    \
	} while (0)

static void check_pair(u64 a, u64 b)
{
	CHECK_FLOAT(float, a, b);
	CHECK_FLOAT(double, a, b);
	CHECK_INTEGER(8, a, b);
	CHECK_INTEGER(16, a, b);
	CHECK_INTEGER(32, a, b);
	CHECK_INTEGER(64, a, b);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u64 words[2] = {};

	memcpy(words, data, min_t(size_t, size, sizeof(words)));
	check_pair(words[0], words[1]);
	/* Rounding and cancelling need numbers that are near each other. */
	check_pair(words[0], words[0] ^ (words[1] & 0x81ffffff8fffffff));
	return 0;
}
