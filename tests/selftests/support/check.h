/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Checks and deadlines for code that cannot use the harness's assertions:
 * shared functions, threads and child processes. A failure ends the process.
 */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#define STRINGIFY_EXPANDED(x) #x
#define STRINGIFY(x) STRINGIFY_EXPANDED(x)
#define HERE __FILE__ ":" STRINGIFY(__LINE__)

#define CHECK(condition) check_true(HERE, #condition, condition)
#define CHECK_EQ(expected, seen) check_equal(HERE, #seen, expected, seen)

/* For conditions that no event announces. */
#define WAIT_UNTIL(condition)                                     \
	do {                                                      \
		for (int64_t limit__ = deadline(); !(condition);) \
			nap_before(HERE, #condition, limit__);    \
	} while (0)

_Noreturn void fail(const char *where, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void check_true(const char *where, const char *text, bool holds);
void check_equal(const char *where, const char *text, int64_t expected, int64_t seen);

/* Names the round of a loop, for the report if it fails. */
void name_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_case(void);

const char *required_env(const char *name);

/* The second amount on a kernel whose checkers make it slow, else the first. */
uint64_t scaled(uint64_t usual, uint64_t slow);

/* In nanoseconds. */
#define MS 1000000LL

int64_t now_ms(void);
/* The moment at which something that is awaited from now on counts as hung. */
int64_t deadline(void);
int ms_until(int64_t limit);
void nap_before(const char *where, const char *awaited, int64_t limit);

#endif
