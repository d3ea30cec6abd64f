/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parts of "xcomm perf" share. */
#ifndef XCOMM_CLI_PERF_H
#define XCOMM_CLI_PERF_H

#include "link/link.h"
#include "perf/samples.h"

#define PERF_MAX_WINDOW 65536

/* An operation's user data is its tag. */
enum perf_tag {
	TAG_REQUEST = 1,
	TAG_READY,
	TAG_DATA,
	TAG_ARRIVED,
	TAG_ROUND_OVER,
	TAG_FINISHED,
};

/* Which way a test's payload goes. */
#define PERF_TO_SERVER (1U << 0)
#define PERF_TO_CLIENT (1U << 1)
#define PERF_BOTH_WAYS (PERF_TO_SERVER | PERF_TO_CLIENT)

struct perf_run;

/* A way to move one payload. @index counts those of one call of a side, from zero. */
struct perf_op {
	/* NULL if any size works; otherwise returns what is wrong with @size, or NULL. */
	const char *(*check_size)(uint64_t size);
	/* The one right that the peer needs. If there is any, the memory is registered. */
	uint32_t access;
	void (*start)(struct perf_run *run, uint64_t index, uint32_t flags);
	/* For those that the other side hears of. Each wait ends with one more arrival. */
	void (*expect)(struct perf_run *run, uint64_t index);
	void (*wait)(struct perf_run *run);
};

/* Each side runs to warm up and again to be timed. Only the client takes samples. */
struct perf_test {
	const char *name;
	const char *summary;
	uint64_t default_size;
	const struct perf_op *perf_op;
	unsigned int ways;
	void (*client)(struct perf_run *run, uint64_t iters);
	void (*server)(struct perf_run *run, uint64_t iters); /* NULL if it only serves memory */
};

/* The client's choices, which the server follows. The last four are endpoint attributes. */
struct perf_plan {
	uint64_t size;
	uint64_t iters;
	uint64_t warmup;
	uint64_t window;
	uint64_t sleep;
	uint64_t verify;
	uint64_t fresh;
	uint64_t no_batch;
	uint64_t has_sequel; /* a plan for the next size follows */
	uint64_t scheme;
	uint64_t rndv_threshold;
	uint64_t zcopy_threshold;
	uint64_t lanes;
};

/* Where payloads come from, or land. Empty if the test has no use for it on this side. */
struct perf_area {
	char *bytes;
	struct xcomm_region region;
};

struct perf_run {
	struct link link;
	const struct perf_test *test;
	struct perf_plan plan;

	/* In rounds, each payload has a slot of its own. Otherwise all share one. */
	struct perf_area source;
	struct perf_area sink;
	uint64_t nr_slots;
	uint64_t stride;
	uint64_t peer_key;
	bool is_local;

	uint64_t done; /* iterations before this call of the side, with the warm-up */
	uint64_t announced; /* active messages, in this call */
	struct samples samples;
};

static inline bool perf_in_rounds(const struct perf_run *run)
{
	return (run->plan.verify || run->plan.fresh) && run->test->ways;
}

/* perf_run.c */
/* Connects unless the last plan had a sequel, and closes unless this one has. */
void perf_run_client(struct perf_run *run);
void perf_run_server(struct perf_run *run, bool keep_open);

/* perf_tests.c. The table ends with an empty entry. */
extern const struct perf_test perf_tests[];
const struct perf_test *perf_find_test(const char *name);
const char *perf_check_size(const struct perf_run *run);

/* perf_ops.c */
#define PERF_AM_ID 1
#define PERF_ADDEND 0x9e3779b97f4a7c15 /* odd, and carries out of either size of word */
extern const struct perf_op perf_tagged, perf_stream, perf_am;
extern const struct perf_op perf_put, perf_put_notify, perf_get, perf_fadd;

/* perf_memory.c. Returns the key of the area that the peer may access, or zero. */
uint64_t perf_allocate(struct perf_run *run, bool server);
void perf_free(struct perf_run *run);

/* Before and after a round of @count payloads. */
void perf_renew(struct perf_run *run);
void perf_fill(struct perf_run *run, uint64_t count);
void perf_check(struct perf_run *run, uint64_t count);

#endif
