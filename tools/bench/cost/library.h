/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What work.c asks of a library. xcomm.c and ucx.c each provide it, and exit on any failure. */
#ifndef BENCH_COST_LIBRARY_H
#define BENCH_COST_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

enum test {
	TAG,
	AM,
	STREAM,
	PUT,
	GET,
	FADD,
	NR_TESTS
};

#define NR_SIDES 2
/* Of puts, gets and atomics. */
#define INITIATOR 0
#define TARGET 1

/* A context with one worker, which is connected to the other side. */
struct side {
	void *source;
	void *sink; /* the target's is its region, which the library allocates */
	int pending; /* the completions and active messages that it still awaits */
};

extern struct side sides[NR_SIDES];
extern size_t size;
extern bool single;

void library_open(enum test test);
void library_poll(int side);

/* @more says that another call on this side follows at once. */
void library_send(enum test test, int side, bool more);
void library_receive(enum test test, int side);

/* A put has no completion of its own. An atomic adds one. */
void library_access(enum test test);
void library_flush(void);

#endif
