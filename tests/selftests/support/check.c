// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static char current_case[160];

void name_case(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(current_case, sizeof(current_case), format, args);
	va_end(args);
}

void print_case(void)
{
	if (current_case[0])
		fprintf(stderr, "# in the case: %s\n", current_case);
}

void fail(const char *where, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "# %s: ", where);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	print_case();
	_exit(EXIT_FAILURE);
}

void check_true(const char *where, const char *text, bool holds)
{
	if (!holds)
		fail(where, "%s is false (last errno: %s)", text, strerror(errno));
}

void check_equal(const char *where, const char *text, int64_t expected, int64_t seen)
{
	if (seen != expected)
		fail(where, "%s is %" PRId64 ", not %" PRId64 " (last errno: %s)", text, seen,
		     expected, strerror(errno));
}

const char *required_env(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		fail(HERE, "%s is not set: start the test with tools/vm/run", name);
	return value;
}

uint64_t scaled(uint64_t usual, uint64_t slow)
{
	return getenv("XCOMM_TEST_SLOW") ? slow : usual;
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Below the module's 30-second timers, which would otherwise hide a stall. */
int64_t deadline(void)
{
	return now_ms() + scaled(15000, 28000);
}

int ms_until(int64_t limit)
{
	int64_t left = limit - now_ms();

	return left > 0 ? left : 0;
}

void nap_before(const char *where, const char *awaited, int64_t limit)
{
	if (!ms_until(limit))
		fail(where, "gave up waiting until %s", awaited);
	usleep(2000);
}
