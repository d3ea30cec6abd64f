/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The time that each message of a measurement took. */
#ifndef XCOMM_CLI_SAMPLES_H
#define XCOMM_CLI_SAMPLES_H

#include <stdint.h>

/* A longer run keeps a uniform random choice of its samples. */
#define MAX_SAMPLES (1 << 20)

struct samples {
	int64_t elapsed_ns;
	int64_t marked_ns;
	uint64_t messages;
	uint64_t taken;
	float usec[MAX_SAMPLES];
};

struct summary {
	double median_us;
	double p99_us;
	double messages_per_s;
};

/* Forgets earlier samples and starts the clock. */
void samples_start(struct samples *samples);

/* Leaves the time since the last sample out of the count. */
void samples_resume(struct samples *samples);

/* Takes one sample: @messages have gone since the last, and share that time evenly. */
void samples_mark(struct samples *samples, uint64_t messages);

struct summary samples_summarise(struct samples *samples);

#endif
