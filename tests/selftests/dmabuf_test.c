// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Device memory as a dma-buf: from the kernel's own exporters, and from the test exporter. */
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <linux/mman.h>
#include <linux/udmabuf.h>
#include <sys/utsname.h>

#include "support/cgroup.h"
#include "support/dmabuf.h"
#include "support/fixture.h"
#include "support/raw.h"
#include "support/rma.h"
#include "support/slices.h"

#define UDMABUF "/dev/udmabuf"
#define SYSTEM_HEAP "/dev/dma_heap/system"

static int ordinary(void)
{
	return from_exporter(EXPORTER_ORDINARY, O_RDWR);
}

static int __attribute__((unused)) io_memory(void)
{
	return from_exporter(EXPORTER_IO_MEMORY, O_RDWR);
}

static int from_system_heap(void)
{
	struct dma_heap_allocation_data request = { .len = DMABUF_SIZE, .fd_flags = O_RDWR };

	ask_device(SYSTEM_HEAP, DMA_HEAP_IOCTL_ALLOC, &request);
	return request.fd;
}

static int sealed_memfd(size_t size)
{
	int fd = memfd_create("dmabuf", MFD_ALLOW_SEALING);

	CHECK_EQ(0, ftruncate(fd, size));
	CHECK_EQ(0, fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	return fd;
}

static int udmabuf_of(int memfd, size_t offset)
{
	return ask_device(
		UDMABUF, UDMABUF_CREATE,
		&(struct udmabuf_create){ .memfd = memfd, .offset = offset, .size = DMABUF_SIZE });
}

static int from_udmabuf(void)
{
	return udmabuf_of(sealed_memfd(DMABUF_SIZE), 0);
}

/* Some kernels' udmabuf gives the CPU a wrong mapping of these. */
static int from_udmabuf_on_a_huge_page(void)
{
	const size_t size = 2 * MIB;
	char *view = map_pages(2 * size, PROT_NONE);
	int memfd = sealed_memfd(size);

	view += -(uintptr_t)view % size;
	CHECK(mmap(view, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memfd, 0) == view);
	*view = 1;
	CHECK_EQ(0, madvise(view, size, MADV_COLLAPSE));
	return udmabuf_of(memfd, 3 * PAGE);
}

static bool reaches(struct side *side, int fd)
{
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };

	CHECK_EQ(0, xcomm_memory_domain(side->context, 0, fd, &domain));
	CHECK(domain.memory_types & 1 << XCOMM_MEMORY_HOST);
	/* No transport of a guest has a device that could reach another. */
	CHECK(!(domain.flags & XCOMM_DOMAIN_PEER_TO_PEER));
	return domain.memory_types & 1 << XCOMM_MEMORY_DMABUF;
}

static void check_atomic(struct side *from, const struct xcomm_region *region)
{
	uint64_t *word = region->addr + PAGE;

	*word = 40;
	CHECK_EQ(0, finish(post_atomic(from, .key = region->key, .offset = PAGE, .operand = 2)));
	CHECK_EQ(42, *word);
}

static void check_exporter(struct side *from, struct side *to, int (*create)(void))
{
	const size_t source_offset = 3, target_offset = PAGE + 8;
	struct xcomm_region source, target;
	int fd = create();

	/* What the CPU cannot map correctly must be refused. */
	if (create == from_udmabuf_on_a_huge_page && !reaches(from, fd)) {
		CHECK_EQ(-EMEDIUMTYPE,
			 try_import(from, fd, 0, DMABUF_SIZE, XCOMM_ACCESS_ALL, &source));
		return;
	}
	CHECK(reaches(from, fd));
	source = import(from, fd, source_offset);
	target = import(to, create(), target_offset);
	WAIT_UNTIL(usage(XCOMM_A_USAGE_PINNED_BYTES) == 0);
	check_every_operation(from, &source, to, &target, SMALL);
	check_every_operation(from, &source, to, &target, LARGE);
	CHECK(access_works(from, &target, LARGE));
	check_atomic(from, &target);
	release_import(from, &source, source_offset);
	release_import(to, &target, target_offset);
}

/* Debian's 6.1 is built without them. */
static bool kernel_has_exporters(void)
{
	struct utsname kernel;
	bool expected;

	CHECK_EQ(0, uname(&kernel));
	expected = strncmp(kernel.release, "6.1.", 4);
	CHECK_EQ(expected, !access(UDMABUF, F_OK));
	CHECK_EQ(expected, !access(SYSTEM_HEAP, F_OK));
	return expected;
}

TEST_F(pair, dmabuf_of_each_exporter_that_the_kernel_has_serves_every_operation)
{
	static const struct {
		const char *name;
		int (*create)(void);
		bool in_tree;
	} exporters[] = {
		{ "the test exporter", ordinary, false },
#ifndef __s390x__ /* where it takes PCI instructions, so that RAM cannot stand in for it */
		{ "I/O memory", io_memory, false },
#endif
		{ "the system heap", from_system_heap, true },
		{ "udmabuf", from_udmabuf, true },
		{ "udmabuf on a huge page", from_udmabuf_on_a_huge_page, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++) {
		name_case("%s", exporters[i].name);
		if (!exporters[i].in_tree || kernel_has_exporters())
			check_exporter(&self->client, &self->server, exporters[i].create);
	}
	WAIT_UNTIL(exporter_holds() == 0);
}

TEST_F(pair, exporter_that_refuses_a_step_is_unavailable_and_the_context_works_on)
{
	const enum exporter_kind kinds[] = { EXPORTER_NO_CPU_MAPPING, EXPORTER_FAILS_ATTACH,
					     EXPORTER_FAILS_PIN, EXPORTER_NVIDIA_570,
					     EXPORTER_NVIDIA_580 };
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		int fd = from_exporter(kinds[i], O_RDWR);

		name_case("kind %d", kinds[i]);
		ASSERT_FALSE(reaches(server, fd));
		ASSERT_EQ(-EMEDIUMTYPE,
			  try_import(server, fd, 0, DMABUF_SIZE, XCOMM_ACCESS_ALL, &region));
		ASSERT_EQ(0, close(fd));
		WAIT_UNTIL(exporter_holds() == 0);
	}
	name_case("a good one, which its context's end gives back");
	region = import(server, ordinary(), 0);
	EXPECT_TRUE(access_works(client, &region, LARGE));
	ASSERT_EQ(0, munmap(region.addr, DMABUF_SIZE));
	EXPECT_LT(0, exporter_holds());
	side_close(server);
	WAIT_UNTIL(exporter_holds() == 0);
}

TEST_F(pair, cpu_sees_and_leaves_fresh_bytes_in_memory_that_is_not_coherent)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region source = import(client, from_exporter(EXPORTER_CACHED, O_RDWR), 0);
	struct xcomm_region target = import(server, from_exporter(EXPORTER_CACHED, O_RDWR), 0);

	for (int round = 0; round < 4; round++) {
		size_t size = round % 2 ? LARGE : SMALL;
		struct op *recv = post_recv(server, .slice = { target.handle }, .size = size);

		fill_pattern(source.addr, size, round);
		ASSERT_EQ(0, finish(post_send(client, .slice = { source.handle }, .size = size)));
		ASSERT_EQ(0, finish(recv));
		EXPECT_TRUE(has_pattern(target.addr, size, round));
		EXPECT_TRUE(access_works(client, &target, size));
	}
	check_atomic(client, &target);
}

/* The exporter warns if a sync finds bytes that the CPU has written outside an access. */
TEST_F(pair, workers_that_share_memory_that_is_not_coherent_lose_none_of_each_others_bytes)
{
	struct side *client = &self->client, *server = &self->server;
	int fd = from_exporter(EXPORTER_CACHED, O_RDWR);
	struct xcomm_region own = import(client, dup(fd), 0), target = import(server, fd, 0);

	for (int round = 0; round < 4; round++) {
		struct op *recv = post_recv(server, .slice = { target.handle }, .size = LARGE);
		struct op *send = post_send(client, .size = LARGE);

		/* Each begins and ends an access, while the server's thread receives. */
		for (int i = 0; i < 8; i++) {
			struct op *idle = post_recv(client, .slice = { own.handle }, .size = TINY);

			cancel(idle);
			ASSERT_EQ(-ECANCELED, finish(idle));
		}
		ASSERT_EQ(0, finish(send));
		ASSERT_EQ(0, finish(recv));
		EXPECT_EQ(0, memcmp(target.addr, send->args.buf, LARGE));
	}
}

TEST_F(guest, exporters_passing_failure_is_reported_and_not_held_against_the_buffer)
{
	int fd = from_exporter(EXPORTER_INTERRUPTED_ONCE, O_RDWR);
	struct xcomm_region region;

	join_locally(&self->client, &self->server);
	EXPECT_EQ(-EINTR, try_import(&self->server, fd, 0, DMABUF_SIZE, XCOMM_ACCESS_ALL, &region));
	region = import(&self->server, fd, 0);
	EXPECT_TRUE(access_works(&self->client, &region, SMALL));
}

TEST_F(guest, regions_of_one_dmabuf_share_its_list_of_pages)
{
	const size_t size = 16 * MIB, count = 64, one_list = size / PAGE * sizeof(void *);
	int fd = ask_device(EXPORTER_PATH, EXPORTER_CREATE,
			    &(struct exporter_request){ size, EXPORTER_ORDINARY, O_RDWR });
	struct xcomm_region region;
	uint64_t before;

	enter_own_cgroup();
	side_open(&self->server, "local", NULL);
	ASSERT_EQ(0, try_import(&self->server, fd, 0, size, 0, &region));
	before = cgroup_usage(getpid());
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, try_import(&self->server, fd, 0, size, 0, &region));
	EXPECT_GT(before + count * one_list / 2, cgroup_usage(getpid()));
}

TEST_F(pair, bad_descriptor_range_or_mode_has_its_own_status)
{
	const int not_dmabufs[] = { sealed_memfd(DMABUF_SIZE), xcomm_worker_fd(self->server.worker),
				    999 };
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };
	int fd = ordinary(), read_only = from_exporter(EXPORTER_ORDINARY, O_RDONLY);
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;

	for (size_t i = 0; i < ARRAY_SIZE(not_dmabufs); i++) {
		EXPECT_EQ(-EBADFD, try_import(server, not_dmabufs[i], 0, PAGE, 0, &region));
		EXPECT_EQ(-EBADFD,
			  xcomm_memory_domain(server->context, 0, not_dmabufs[i], &domain));
	}
	EXPECT_EQ(-ERANGE, try_import(server, fd, 1, DMABUF_SIZE, 0, &region));
	EXPECT_EQ(-ERANGE, try_import(server, fd, -PAGE, 2 * PAGE, 0, &region));
	EXPECT_EQ(-EACCES,
		  try_import(server, read_only, 0, DMABUF_SIZE, XCOMM_ACCESS_LOCAL_WRITE, &region));
	EXPECT_EQ(-EACCES, try_import(server, read_only, 0, DMABUF_SIZE, XCOMM_ACCESS_REMOTE_WRITE,
				      &region));
	EXPECT_EQ(-EACCES, try_import(server, read_only, 0, DMABUF_SIZE, XCOMM_ACCESS_REMOTE_ATOMIC,
				      &region));

	ASSERT_EQ(0,
		  try_import(server, read_only, 0, DMABUF_SIZE, XCOMM_ACCESS_REMOTE_READ, &region));
	EXPECT_EQ(0, finish(post_get(client, .key = region.key, .size = DMABUF_SIZE)));
	ASSERT_EQ(0, try_import(server, fd, DMABUF_SIZE, 0, XCOMM_ACCESS_ALL, &region));
	EXPECT_TRUE(access_works(client, &region, 0));
}

TEST_HARNESS_MAIN
