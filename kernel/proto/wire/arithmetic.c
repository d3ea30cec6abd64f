// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel keeps off the floating-point unit, so IEEE 754 is done with integers. */
#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "proto/wire/arithmetic.h"

/* Where a significand has its leading one. The bits below its last serve to round it. */
#define POINT 62

struct format {
	unsigned int fraction_bits;
	int bias;
	u64 sign;
	u64 infinity;
};

static const struct format binary32 = { 23, 127, BIT_ULL(31), GENMASK_ULL(30, 23) };
static const struct format binary64 = { 52, 1023, BIT_ULL(63), GENMASK_ULL(62, 52) };

/* A finite magnitude other than zero. */
struct real {
	u64 significand;
	int exponent;
};

/* The last bit records whether anything was lost. */
static u64 word_shift_right_sticky(u64 bits, unsigned int by)
{
	if (by >= 64)
		return !!bits;
	return bits >> by | (bits & (BIT_ULL(by) - 1) ? 1 : 0);
}

static struct real word_real_normalize(u64 significand, int exponent)
{
	int excess = fls64(significand) - 1 - POINT;

	significand = excess > 0 ? word_shift_right_sticky(significand, excess) :
				   significand << -excess;
	return (struct real){ significand, exponent + excess };
}

static struct real word_real_unpack(const struct format *format, u64 magnitude)
{
	u64 one = BIT_ULL(format->fraction_bits), fraction = magnitude & (one - 1);
	int biased = magnitude >> format->fraction_bits;

	return word_real_normalize((biased ? one | fraction : fraction)
					   << (POINT - format->fraction_bits),
				   (biased ?: 1) - format->bias);
}

static u64 word_real_pack(const struct format *format, struct real real)
{
	unsigned int spare = POINT - format->fraction_bits;
	int biased = real.exponent + format->bias;
	u64 bits = real.significand;

	if (biased > 2 * format->bias)
		return format->infinity;
	if (biased < 1) {
		bits = word_shift_right_sticky(bits, 1 - biased);
		biased = 1;
	}
	/* A tie goes to the even one. The leading one, and any carry, add to the exponent. */
	bits = (bits + BIT_ULL(spare - 1) - 1 + (bits >> spare & 1)) >> spare;
	return ((u64)(biased - 1) << format->fraction_bits) + bits;
}

static u64 float_nan(const struct format *format)
{
	return format->infinity | BIT_ULL(format->fraction_bits - 1);
}

static u64 float_add(const struct format *format, u64 a, u64 b)
{
	u64 large = max(a & ~format->sign, b & ~format->sign);
	u64 small = min(a & ~format->sign, b & ~format->sign);
	u64 sign = ((a & ~format->sign) == large ? a : b) & format->sign, part;
	bool subtracts = (a ^ b) & format->sign;
	struct real x, y;

	if (large > format->infinity || (small == format->infinity && subtracts))
		return float_nan(format);
	if (subtracts && large == small)
		return 0;
	if (large == format->infinity || !small)
		return sign | large;

	x = word_real_unpack(format, large);
	y = word_real_unpack(format, small);
	part = word_shift_right_sticky(y.significand, x.exponent - y.exponent);
	x = word_real_normalize(subtracts ? x.significand - part : x.significand + part,
				x.exponent);
	return sign | word_real_pack(format, x);
}

static u64 float_multiply(const struct format *format, u64 a, u64 b)
{
	u64 large = max(a & ~format->sign, b & ~format->sign);
	u64 small = min(a & ~format->sign, b & ~format->sign);
	u64 sign = (a ^ b) & format->sign, product;
	struct real x, y;

	if (large > format->infinity || (large == format->infinity && !small))
		return float_nan(format);
	if (large == format->infinity || !small)
		return sign | (small ? large : 0);

	x = word_real_unpack(format, large);
	y = word_real_unpack(format, small);
	product = mul_u64_u64_shr(x.significand, y.significand, POINT) |
		  (x.significand * y.significand & (BIT_ULL(POINT) - 1) ? 1 : 0);
	return sign | word_real_pack(format, word_real_normalize(product, x.exponent + y.exponent));
}

static bool float_is_less(const struct format *format, u64 a, u64 b)
{
	s64 x = a & ~format->sign, y = b & ~format->sign;

	return (u64)max(x, y) <= format->infinity &&
	       (a & format->sign ? -x : x) < (b & format->sign ? -y : y);
}

u64 xcomm_atomic_apply(u32 op, unsigned int size, u64 old, u64 operand, u64 expected)
{
	const struct format *format = size == sizeof(u32) ? &binary32 : &binary64;
	u64 sign = BIT_ULL(8 * size - 1), mask = sign | (sign - 1);

	old &= mask;
	operand &= mask;
	switch (op) {
	case XCOMM_ATOMIC_ADD:
		return old + operand;
	case XCOMM_ATOMIC_AND:
		return old & operand;
	case XCOMM_ATOMIC_OR:
		return old | operand;
	case XCOMM_ATOMIC_XOR:
		return old ^ operand;
	case XCOMM_ATOMIC_SWAP:
		return operand;
	case XCOMM_ATOMIC_COMPARE_SWAP:
		return old == (expected & mask) ? operand : old;
	case XCOMM_ATOMIC_MUL:
		return old * operand;
	case XCOMM_ATOMIC_MIN:
		return min(old ^ sign, operand ^ sign) ^ sign;
	case XCOMM_ATOMIC_MAX:
		return max(old ^ sign, operand ^ sign) ^ sign;
	case XCOMM_ATOMIC_UMIN:
		return min(old, operand);
	case XCOMM_ATOMIC_UMAX:
		return max(old, operand);
	case XCOMM_ATOMIC_LOGICAL_AND:
		return old && operand;
	case XCOMM_ATOMIC_LOGICAL_OR:
		return old || operand;
	case XCOMM_ATOMIC_LOGICAL_XOR:
		return !old != !operand;
	case XCOMM_ATOMIC_FADD:
		return float_add(format, old, operand);
	case XCOMM_ATOMIC_FMUL:
		return float_multiply(format, old, operand);
	case XCOMM_ATOMIC_FMIN:
		return float_is_less(format, operand, old) ? operand : old;
	default:
		return float_is_less(format, old, operand) ? operand : old;
	}
}
