// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bench-dump
 *
 * Times "xcomm show" as the objects double in number. Prints the medians of its
 * milliseconds in all and in the kernel.
 */
#include <sys/resource.h>

#include "bench.h"

#define ROUNDS 3
#define FEWEST 1250
#define MOST 10000

static struct xcomm_context *context;
static struct xcomm_worker *client, *server;
static struct xcomm_info listener;

/* Each of these returns how many objects it has added. */
static int add_request(void)
{
	check(xcomm_tag_recv(server, XCOMM_ANY_SOURCE, NULL, 0, 0, XCOMM_EXACT_TAG, 0, 0));
	return 1;
}

static int add_region(void)
{
	static char byte;
	struct xcomm_region_attr attr = { .size = sizeof(attr), .addr = &byte, .length = 1 };
	struct xcomm_region region;

	check(xcomm_region_create(context, &attr, &region));
	return 1;
}

static int add_endpoints(void)
{
	xcomm_handle ep;

	check(xcomm_connect(client, (struct sockaddr *)&listener.local, sizeof(listener.local),
			    NULL, &ep));
	await(client, XCOMM_KIND_CONNECTED);
	await(server, XCOMM_KIND_CONNECTED);
	return 2;
}

static double children_kernel_ms(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return usage.ru_stime.tv_sec * 1e3 + usage.ru_stime.tv_usec / 1e3;
}

static void measure(const char *what, int count)
{
	double total[ROUNDS], kernel[ROUNDS];
	char command[96];

	snprintf(command, sizeof(command), "test $(xcomm show %s | wc -l) = %d", what, count + 1);
	for (int round = 0; round < ROUNDS; round++) {
		double start = now_us(), kernel_start = children_kernel_ms();

		if (system(command))
			errx(1, "this failed: %s", command);
		total[round] = (now_us() - start) / 1e3;
		kernel[round] = children_kernel_ms() - kernel_start;
	}
	printf("%-9s %7d %9.0f %9.0f\n", what, count, median(total, ROUNDS),
	       median(kernel, ROUNDS));
}

static void grow(const char *what, int (*add)(void))
{
	for (int count = 0, goal = FEWEST; goal <= MOST; goal *= 2) {
		while (count < goal)
			count += add();
		measure(what, count);
	}
}

int main(void)
{
	check(xcomm_context_create(NULL, &context));
	client = open_worker();
	server = open_worker();
	listen_on(server, "127.0.0.1:0", NULL, &listener);

	setlinebuf(stdout);
	printf("%-9s %7s %9s %9s\n", "show", "objects", "total ms", "kernel ms");
	grow("requests", add_request);
	grow("regions", add_region);
	grow("endpoints", add_endpoints);
	return 0;
}
