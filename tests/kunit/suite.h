/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every suite may use: seeds and tables. */
#ifndef XCOMM_KUNIT_SUITE_H
#define XCOMM_KUNIT_SUITE_H

#include <kunit/test.h>
#include <linux/prandom.h>

/* The first of a test's seeds; the module's parameter. */
extern unsigned int first_seed;

static inline u32 random_below(struct rnd_state *rng, u32 limit)
{
	return prandom_u32_state(rng) % limit;
}

/* On older kernels a table's rows are reported by number. */
#ifndef KUNIT_ARRAY_PARAM_DESC
#define KUNIT_ARRAY_PARAM_DESC(name, rows, ...) KUNIT_ARRAY_PARAM(name, rows, NULL)
#endif

#endif
