// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A key-value cache whose clients do all the work, with gets, puts and atomics.
 * A client locks a name, prints its value, and stores its standard input if there is any.
 * The value of "frame" lies in a dma-buf.
 *
 *	cache --listen :7000
 *	echo VALUE | cache HOST:7000 NAME
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xcomm/xcomm.h>

#define SLOTS 64
#define VALUE_SIZE 65536

/* Little-endian. A name evicts another that has the same slot. */
struct entry {
	uint64_t key, offset; /* where the value lies */
	uint64_t length;
	char name[40];
};

static struct table {
	__aligned_u64 locks[SLOTS]; /* the holder's peer handle, or zero */
	struct entry entries[SLOTS];
	char values[SLOTS][VALUE_SIZE];
} table;

static struct xcomm_context *context;
static struct xcomm_worker *worker;

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", xcomm_strerror(status));
}

static unsigned int slot_of(const char *name)
{
	unsigned int hash = 0;

	while (*name)
		hash = hash * 31 + (unsigned char)*name++;
	return hash % SLOTS;
}

/* A GPU's driver would export its memory instead. */
static int make_dmabuf(void)
{
	int memfd = memfd_create("frame", MFD_ALLOW_SEALING);
	struct udmabuf_create create = { .memfd = memfd, .size = VALUE_SIZE };
	int device = open("/dev/udmabuf", O_RDWR), fd;

	if (device < 0 || ftruncate(memfd, VALUE_SIZE) || fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		err(1, "/dev/udmabuf");
	fd = ioctl(device, UDMABUF_CREATE, &create);
	if (fd < 0)
		err(1, "/dev/udmabuf");
	return fd;
}

static uint64_t share(struct xcomm_region_attr attr)
{
	struct xcomm_region region;

	attr.size = sizeof(attr);
	attr.access = XCOMM_ACCESS_ALL;
	check(xcomm_region_create(context, &attr, &region));
	return region.key;
}

/* Returns the table's key. */
static uint64_t make_table(void)
{
	uint64_t key = share((struct xcomm_region_attr){ .addr = &table, .length = sizeof(table) });
	uint64_t frame = share((struct xcomm_region_attr){
		.type = XCOMM_MEMORY_DMABUF, .fd = make_dmabuf(), .length = VALUE_SIZE });

	for (int slot = 0; slot < SLOTS; slot++) {
		table.entries[slot].key = htole64(key);
		table.entries[slot].offset = htole64(offsetof(struct table, values[slot]));
	}
	table.entries[slot_of("frame")] = (struct entry){ .key = htole64(frame) };
	return key;
}

/* A client that died with a lock may have written half a value. */
static void break_locks(xcomm_handle peer)
{
	for (int slot = 0; slot < SLOTS; slot++) {
		if (peer && __atomic_load_n(&table.locks[slot], __ATOMIC_ACQUIRE) == peer) {
			table.entries[slot].length = 0;
			__atomic_store_n(&table.locks[slot], 0, __ATOMIC_RELEASE);
		}
	}
}

static void serve(const struct sockaddr_storage *addr, const char *name)
{
	uint64_t key = make_table();
	struct xcomm_completion done;
	xcomm_handle listener;

	check(xcomm_listen(worker, (const struct sockaddr *)addr, sizeof(*addr),
			   XCOMM_LISTEN_ACCEPT, NULL, &listener));
	fprintf(stderr, "listening on %s\n", name);
	for (;;) {
		if (xcomm_wait(worker, &done, 1, -1) < 1)
			continue;
		if (done.kind == XCOMM_KIND_CONNECTED)
			check(xcomm_tag_send(worker, done.handle, NULL, 0, 0, /* imm */ key, 0, 0));
		else if (done.kind == XCOMM_KIND_ERROR)
			check(xcomm_ep_close(worker, done.handle, 0, XCOMM_FORCE));
		else if (done.kind == XCOMM_KIND_CLOSED)
			break_locks(done.source);
	}
}

/* Waits for the one operation that is not quiet, and returns its immediate data. */
static uint64_t finish(int status)
{
	struct xcomm_completion done;
	int count;

	check(status);
	do {
		count = xcomm_wait(worker, &done, 1, -1);
		check(count > 0 ? done.status : count);
	} while (!count || done.kind == XCOMM_KIND_CONNECTED);
	return done.imm;
}

static void lock(xcomm_handle ep, uint64_t key, uint64_t offset)
{
	for (int tries = 0; finish(xcomm_atomic(worker, ep, XCOMM_ATOMIC_COMPARE_SWAP, 8,
						xcomm_worker_peer(worker), 0, key, offset, 0, 0));
	     usleep(1000)) {
		if (!tries++)
			warnx("waiting for another client");
	}
}

static void exchange(xcomm_handle ep, uint64_t key, const char *name)
{
	uint64_t lock_at = offsetof(struct table, locks[slot_of(name)]);
	uint64_t entry_at = offsetof(struct table, entries[slot_of(name)]);
	static char value[VALUE_SIZE];
	struct entry entry;
	size_t length;

	lock(ep, key, lock_at);
	finish(xcomm_get(worker, ep, &entry, sizeof(entry), key, entry_at, 0, 0));
	length = strncmp(entry.name, name, sizeof(entry.name)) ? 0 : le64toh(entry.length);
	if (length > sizeof(value))
		errx(1, "the entry is damaged");
	finish(xcomm_get(worker, ep, value, length, le64toh(entry.key), le64toh(entry.offset), 0,
			 0));
	fwrite(value, 1, length, stdout);
	fflush(stdout);

	length = fread(value, 1, sizeof(value), stdin);
	if (length) {
		entry.length = htole64(length);
		strcpy(entry.name, name);
		check(xcomm_put(worker, ep, value, length, le64toh(entry.key),
				le64toh(entry.offset), 0, XCOMM_QUIET));
		check(xcomm_put(worker, ep, &entry, sizeof(entry), key, entry_at, 0, XCOMM_QUIET));
		/* The next holder of the lock must see both. */
		finish(xcomm_flush(worker, ep, 0, 0));
	}
	finish(xcomm_atomic(worker, ep, XCOMM_ATOMIC_SWAP, 8, 0, 0, key, lock_at, 0, 0));
}

int main(int argc, char **argv)
{
	int server = argc == 3 && !strcmp(argv[1], "--listen");
	struct sockaddr_storage addr;
	xcomm_handle ep;

	if (argc != 3 || xcomm_resolve(argv[1 + server], &addr, 1) < 0)
		errx(2, "usage: cache --listen HOST:PORT, or cache HOST:PORT NAME");
	if (!server && strlen(argv[2]) >= sizeof(table.entries->name))
		errx(2, "the name is too long");
	check(xcomm_context_create(NULL, &context));
	check(xcomm_worker_create(context, NULL, &worker));
	if (server)
		serve(&addr, argv[2]);
	check(xcomm_connect(worker, (struct sockaddr *)&addr, sizeof(addr), NULL, &ep));
	exchange(ep, finish(xcomm_tag_recv(worker, ep, NULL, 0, 0, 0, 0, 0)), argv[2]);
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
}
