// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "compat/export.h"
#include "core/stats.h"

DEFINE_PER_CPU(struct xcomm_stats, xcomm_stats);

u64 xcomm_counter_read(u8 transport, enum xcomm_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(xcomm_stats, cpu).counters[transport][counter]);
	return sum;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_counter_read);

u64 xcomm_gauge_read(enum xcomm_gauge gauge)
{
	s64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(xcomm_stats, cpu).gauges[gauge]);

	/* The sum is no snapshot: it may see a release without its charge. */
	return max_t(s64, sum, 0);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_gauge_read);
