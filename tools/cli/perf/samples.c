// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "perf/samples.h"
#include "util.h"

void samples_start(struct samples *samples)
{
	samples->messages = 0;
	samples->taken = 0;
	samples->elapsed_ns = 0;
	samples_resume(samples);
}

void samples_resume(struct samples *samples)
{
	samples->marked_ns = now_ns();
}

void samples_mark(struct samples *samples, uint64_t messages)
{
	int64_t now = now_ns();
	uint64_t slot = samples->taken++;

	if (slot >= MAX_SAMPLES)
		slot = drand48() * samples->taken;
	if (slot < MAX_SAMPLES)
		samples->usec[slot] = (now - samples->marked_ns) / 1e3 / messages;
	samples->elapsed_ns += now - samples->marked_ns;
	samples->marked_ns = now;
	samples->messages += messages;
}

static int samples_compare(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

struct summary samples_summarise(struct samples *samples)
{
	size_t count = samples->taken < MAX_SAMPLES ? samples->taken : MAX_SAMPLES;
	/* A coarse clock may not have moved. */
	double seconds = (double)(samples->elapsed_ns + 1) / NSEC_PER_SEC;
	float *usec = samples->usec;

	qsort(usec, count, sizeof(*usec), samples_compare);
	return (struct summary){
		.median_us = (usec[(count - 1) / 2] + usec[count / 2]) / 2,
		.p99_us = usec[(count * 99 + 99) / 100 - 1],
		.messages_per_s = samples->messages / seconds,
	};
}
