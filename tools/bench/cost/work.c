// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bench-cost tag|am|stream|put|get|fadd BYTES BURST ROUNDS [single]
 *
 * One thread plays both sides, so it never waits for a CPU. Prints the median of the nanoseconds
 * that an operation takes at both ends together. In a guest whose clock counts instructions,
 * those are instructions. Messages go back and forth, BURST at a time, and a flush follows puts.
 * With "single", libxcomm is asked to hold nothing back, as libucp must not.
 */
#include <stdint.h>
#include <unistd.h>

#include "../timing.h"
#include "library.h"

#define NR_WARM_UPS 3
#define NR_SAMPLES 9
#define PAGE 4096

struct side sides[NR_SIDES];
size_t size;
bool single;

static const char *const test_names[NR_TESTS] = { "tag", "am", "stream", "put", "get", "fadd" };

static bool is_pending(void)
{
	return sides[0].pending || sides[1].pending;
}

/* A target awaits nothing, and is polled only for as long as it may be needed. */
static void finish(int first)
{
	while (is_pending()) {
		if (sides[first].pending)
			library_poll(first);
		if (is_pending())
			library_poll(!first);
	}
}

static void pass_messages(enum test test, int burst, int sender)
{
	for (int i = 0; i < burst; i++)
		library_receive(test, !sender);
	for (int left = burst; left--;)
		library_send(test, sender, left);
	finish(sender);
}

static void access_target(enum test test, int burst)
{
	for (int i = 0; i < burst; i++)
		library_access(test);
	if (test == PUT)
		library_flush();
	finish(INITIATOR);
}

static double time_rounds(enum test test, int burst, int rounds)
{
	double start;

	/* Lest xcomm take the program for one that has stopped polling, and work in its place. */
	for (int side = 0; side < NR_SIDES; side++)
		library_poll(side);
	start = now_us();
	for (int round = 0; round < rounds; round++) {
		if (test < PUT)
			pass_messages(test, burst, round % NR_SIDES);
		else
			access_target(test, burst);
	}
	return (now_us() - start) * 1000 / rounds / burst;
}

static void *filled_buffer(int value)
{
	void *buffer;

	if (posix_memalign(&buffer, PAGE, size))
		errx(1, "out of memory");
	return memset(buffer, value, size);
}

static bool data_has_moved(enum test test, uint64_t operations)
{
	if (test == FADD)
		return *(uint64_t *)sides[TARGET].sink == operations;
	return !memcmp(sides[test == GET ? INITIATOR : TARGET].sink, sides[0].source, size);
}

int main(int argc, char **argv)
{
	double samples[NR_WARM_UPS + NR_SAMPLES];
	enum test test = 0;
	int burst, rounds;

	single = argc == 6 && !strcmp(argv[5], "single");
	argc -= single;
	while (argc == 5 && test < NR_TESTS && strcmp(argv[1], test_names[test]))
		test++;
	if (argc != 5 || test == NR_TESTS)
		errx(2, "usage: bench-cost tag|am|stream|put|get|fadd BYTES BURST ROUNDS [single]");
	size = strtoul(argv[2], NULL, 10);
	burst = atoi(argv[3]);
	rounds = atoi(argv[4]);
	if (size < sizeof(uint64_t) || burst < 1 || rounds < 1)
		errx(2, "a count is out of range");

	for (int side = 0; side < NR_SIDES; side++)
		sides[side] = (struct side){ filled_buffer(1), filled_buffer(0), 0 };
	library_open(test);
	memset(sides[TARGET].sink, test == GET, size);

	for (int i = 0; i < NR_WARM_UPS + NR_SAMPLES; i++)
		samples[i] = time_rounds(test, burst, rounds);
	if (!data_has_moved(test, (uint64_t)(NR_WARM_UPS + NR_SAMPLES) * rounds * burst))
		errx(1, "the data is wrong");
	dprintf(STDOUT_FILENO, "%.0f\n", median(samples + NR_WARM_UPS, NR_SAMPLES));
	/* UCX's handlers would complain of all that is still open. */
	_exit(0);
}
