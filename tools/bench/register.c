// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bench-register IP:PORT MIB
 *
 * Registers that much memory, in pages that are present and small, and has a peer
 * read a byte of every 16 MiB, since rdma registers a part with its device only then.
 * Prints the medians of the milliseconds to register, to make those first accesses
 * and to deregister, and then the KiB of kernel memory that the first region held.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "bench.h"

#define ROUNDS 5
#define STRIDE (16 << 20)

enum {
	REGISTER,
	ACCESS,
	DEREGISTER,
	NR_FIGURES
};

static double figures[NR_FIGURES][ROUNDS];
/* Later rounds find the slabs that the first has left. */
static double first_kib;
static struct xcomm_context *owner;
static struct xcomm_worker *peer;
static xcomm_handle ep;

static void connect_peer(const char *address)
{
	struct xcomm_worker *target;
	struct xcomm_info info;

	check(xcomm_context_create(NULL, &owner));
	check(xcomm_worker_create(owner, NULL, &target));
	peer = open_worker();
	check(xcomm_connect(peer, listen_on(target, address, NULL, &info), sizeof(info.local), NULL,
			    &ep));
	await(peer, XCOMM_KIND_CONNECTED);
}

static void *map_pages(size_t length)
{
	void *addr = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (addr == MAP_FAILED)
		err(1, "mmap");
	madvise(addr, length, MADV_NOHUGEPAGE);
	return memset(addr, 1, length);
}

static void read_throughout(const struct xcomm_region *region)
{
	for (size_t offset = 0; offset < region->length; offset += STRIDE) {
		char byte = 0;

		check(xcomm_get(peer, ep, &byte, 1, region->key, offset, 0, 0));
		await(peer, XCOMM_KIND_GET);
		if (byte != 1)
			errx(1, "the peer read a wrong byte");
	}
}

static void measure(const struct xcomm_region_attr *attr, int round)
{
	double memory = kernel_kib(), start = now_us();
	struct xcomm_region region;

	check(xcomm_region_create(owner, attr, &region));
	figures[REGISTER][round] = (now_us() - start) / 1e3;

	start = now_us();
	read_throughout(&region);
	figures[ACCESS][round] = (now_us() - start) / 1e3;
	if (!round)
		first_kib = kernel_kib() - memory;

	start = now_us();
	check(xcomm_region_destroy(owner, &region));
	figures[DEREGISTER][round] = (now_us() - start) / 1e3;
}

int main(int argc, char **argv)
{
	struct xcomm_region_attr attr = { .size = sizeof(attr), .access = XCOMM_ACCESS_ALL };

	if (argc != 3 || atoi(argv[2]) < 1)
		errx(2, "usage: bench-register IP:PORT MIB");

	attr.length = (size_t)atoi(argv[2]) << 20;
	attr.addr = map_pages(attr.length);
	connect_peer(argv[1]);
	for (int round = 0; round < ROUNDS; round++)
		measure(&attr, round);
	for (int i = 0; i < NR_FIGURES; i++)
		printf("%.1f ", median(figures[i], ROUNDS));
	printf("%.0f\n", first_kib);
	munmap(attr.addr, attr.length);
	return 0;
}
