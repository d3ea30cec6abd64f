// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage, in a cgroup of its own: bench-endpoints IP:PORT CGROUP COUNT
 *
 * Opens and closes COUNT connections while a ping-pong runs between the same two
 * workers, and prints on one line, each per endpoint (a connection has two):
 *
 *   - the microseconds to open one, pass a message and close it;
 *   - the KiB that an idle one has charged to the cgroup, as all of xcomm's own are;
 *   - the further KiB of kernel memory, which are the driver's;
 *   - the bytes that stay charged to the cgroup once all are closed.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "bench.h"

enum {
	TAG_BALL,
	TAG_FIRST
};

static struct xcomm_worker *workers[2];
static xcomm_handle rally_eps[2];
static unsigned long hits, firsts, closed;
static const char *cgroup;

static void expect(int side, uint64_t tag)
{
	check(xcomm_tag_recv(workers[side], XCOMM_ANY_SOURCE, NULL, 0, tag, XCOMM_EXACT_TAG, 0, 0));
}

static void send_to(int side, xcomm_handle ep, uint64_t tag)
{
	check(xcomm_tag_send(workers[side], ep, NULL, 0, tag, 0, 0, XCOMM_QUIET));
}

static void handle(int side, const struct xcomm_completion *done)
{
	if (done->kind == XCOMM_KIND_ERROR && done->status == -ESHUTDOWN) {
		check(xcomm_ep_close(workers[side], done->handle, 0, 0));
		return;
	}

	check(done->status);
	closed += done->kind == XCOMM_KIND_CLOSED;
	if (done->kind != XCOMM_KIND_RECV)
		return;

	expect(side, done->tag);
	if (done->tag == TAG_FIRST) {
		firsts++;
	} else {
		hits++;
		send_to(side, rally_eps[side], TAG_BALL);
	}
}

static void rally_until(const unsigned long *count, unsigned long goal)
{
	struct xcomm_completion done;

	for (int side = 0; *count < goal; side = !side) {
		int got = xcomm_poll(workers[side], &done, 1);

		check(got);
		if (got)
			handle(side, &done);
	}
}

static double charged_kib(void)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/memory.stat", cgroup);
	return read_field(path, "kernel ") / 1024;
}

static xcomm_handle open_one(const struct sockaddr *addr)
{
	xcomm_handle ep;

	check(xcomm_connect(workers[0], addr, sizeof(struct sockaddr_storage), NULL, &ep));
	send_to(0, ep, TAG_FIRST);
	rally_until(&firsts, firsts + 1);
	return ep;
}

static void start_rally(const struct sockaddr *addr)
{
	check(xcomm_connect(workers[0], addr, sizeof(struct sockaddr_storage), NULL,
			    &rally_eps[0]));
	rally_eps[1] = await(workers[1], XCOMM_KIND_CONNECTED).handle;
	expect(0, TAG_BALL);
	expect(1, TAG_BALL);
	expect(1, TAG_FIRST);
	send_to(0, rally_eps[0], TAG_BALL);
	rally_until(&hits, 100);
}

static void measure(const struct sockaddr *addr, xcomm_handle *eps, int count)
{
	double own = -charged_kib(), all = -kernel_kib(), left = own, time = -now_us();
	unsigned long hits_before = hits;

	for (int i = 0; i < count; i++)
		eps[i] = open_one(addr);
	time += now_us();
	own += charged_kib();
	all += kernel_kib();

	time -= now_us();
	for (int i = 0; i < count; i++) {
		check(xcomm_ep_close(workers[0], eps[i], 0, 0));
		rally_until(&closed, closed + 2);
	}
	time += now_us();

	/* A transport frees the last of a connection just after reporting it closed. */
	if (hits == hits_before)
		errx(1, "the ping-pong stood still");
	rally_until(&hits, hits + 1000);
	left += charged_kib();

	count *= 2;
	printf("%.1f %.1f %.1f %.0f\n", time / count, own / count, (all - own) / count,
	       left * 1024 / count);
}

int main(int argc, char **argv)
{
	int count = argc == 4 ? atoi(argv[3]) : 0;
	xcomm_handle *eps = calloc(count, sizeof(*eps));
	struct xcomm_info info;
	struct sockaddr *addr;

	if (count < 1 || !eps)
		errx(2, "usage: bench-endpoints IP:PORT CGROUP COUNT");

	cgroup = argv[2];
	workers[0] = open_worker();
	workers[1] = open_worker();
	addr = listen_on(workers[1], argv[1], NULL, &info);
	start_rally(addr);
	measure(addr, eps, count);
	return 0;
}
