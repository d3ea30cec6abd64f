// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What only an adapter does with memory, on an rxe device that tests/faults/ lets pose as one. */
#include <fcntl.h>

#include "support/dmabuf.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/rma.h"
#include "support/slices.h"

#define PARAMETERS "/sys/module/xcomm/parameters/"
#define ADAPTER 7
#define LINK "xc7"
#define ADDRESS "198.18.0.1"

FIXTURE(adapter)
{
	struct side client, server;
};

FIXTURE_SETUP(adapter)
{
	run("ip link add " LINK " up type dummy");
	run("ip address add " ADDRESS "/24 dev " LINK);
	write_file(PARAMETERS "pose_as_adapter", "1");
	run("rdma link add %s type rxe netdev " LINK, rdma_device(ADAPTER));
	write_file(PARAMETERS "pose_as_adapter", "0");

	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma", NULL);
	ASSERT_EQ(0, try_listen(&self->server, ip_address(ADDRESS, 0), XCOMM_LISTEN_ACCEPT, NULL));
	join_listener(&self->client, &self->server, NULL);
}

FIXTURE_TEARDOWN_PARENT(adapter)
{
	write_file(PARAMETERS "mappings_need_sync", "0");
	run("ip link del " LINK);
	await_nothing_left();
	WAIT_UNTIL(!rdma_device_exists(ADAPTER) && !exporter_holds());
}

static int device_only(void)
{
	return from_exporter(EXPORTER_NO_CPU_MAPPING, O_RDWR);
}

/* The guest's own device comes first. */
static struct xcomm_memory_domain domain_of(struct side *side, unsigned int index, int fd)
{
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };

	CHECK_EQ(0, xcomm_memory_domain(side->context, index, fd, &domain));
	CHECK(!strcmp(domain.device, rdma_device(index ? ADAPTER : 0)));
	return domain;
}

TEST_F(adapter, alone_reaches_a_dmabuf_that_the_cpu_cannot)
{
	const uint32_t host = 1 << XCOMM_MEMORY_HOST, dmabuf = 1 << XCOMM_MEMORY_DMABUF;
	int fd = device_only();

	EXPECT_EQ(host, domain_of(&self->server, 0, fd).memory_types);
	EXPECT_EQ(XCOMM_DOMAIN_ONE_SIDED, domain_of(&self->server, 0, fd).flags);
	EXPECT_EQ(host | dmabuf, domain_of(&self->server, 1, fd).memory_types);
	EXPECT_TRUE(domain_of(&self->server, 1, fd).flags & XCOMM_DOMAIN_DMA);
}

TEST_F(adapter, moves_each_kind_of_dmabuf_by_every_operation)
{
	const enum exporter_kind kinds[] = { EXPORTER_ORDINARY, EXPORTER_IO_MEMORY,
					     EXPORTER_NO_CPU_MAPPING };
	struct side *client = &self->client, *server = &self->server;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct xcomm_region source = import(client, from_exporter(kinds[i], O_RDWR), 3);
		struct xcomm_region target =
			import(server, from_exporter(kinds[i], O_RDWR), PAGE + 8);

		name_case("kind %d", kinds[i]);
		check_every_operation(client, &source, server, &target, SMALL);
		check_every_operation(client, &source, server, &target, LARGE);
		EXPECT_TRUE(access_works(client, &target, TINY));
		EXPECT_TRUE(access_works(client, &target, LARGE));
		release_import(client, &source, 3);
		release_import(server, &target, PAGE + 8);
		WAIT_UNTIL(exporter_holds() == 0);
	}
}

TEST_F(adapter, what_needs_the_cpu_fails_alone_on_a_dmabuf_for_devices)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = import(server, device_only(), 0);
	struct op *recv = post_recv(server, .slice = { region.handle }, .size = SMALL);

	EXPECT_EQ(0, finish(post_send(client, .size = SMALL)));
	EXPECT_EQ(-EMEDIUMTYPE, finish(recv));
	EXPECT_EQ(-EMEDIUMTYPE, finish(post_atomic(client, .key = region.key, .operand = 1)));
	EXPECT_TRUE(is_blank(region.addr, region.length));
	EXPECT_TRUE(access_works(client, &region, SMALL));
}

TEST_F(adapter, removal_gives_its_mapping_back_while_the_region_stays)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = import(server, device_only(), 0);
	const int the_buffer = 1;

	ASSERT_TRUE(access_works(client, &region, LARGE));
	EXPECT_LT(the_buffer, exporter_holds());
	run("rdma link delete %s", rdma_device(ADAPTER));
	EXPECT_EQ(the_buffer, exporter_holds());
	await_event(client, XCOMM_KIND_ERROR);
	await_event(server, XCOMM_KIND_ERROR);

	join(client, server, NULL);
	for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
		struct op *put =
			post_put(client, .key = region.key, .size = size, .flags = XCOMM_ACK);

		EXPECT_EQ(-EMEDIUMTYPE, finish(put));
		EXPECT_EQ(-EMEDIUMTYPE, finish(post_get(client, .key = region.key, .size = size)));
	}
	release_import(server, &region, 0);
}

TEST_F(adapter, mappings_that_need_syncs_are_left_to_the_cpu)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = blank_region(server, LARGE);
	uint64_t one_sided = counter("rdma", XCOMM_A_COUNTERS_BYTES_ONE_SIDED);

	write_file(PARAMETERS "mappings_need_sync", "1");
	EXPECT_TRUE(access_works(client, &region, LARGE));
	EXPECT_TRUE(access_works(client, &region, LARGE));
	region = import(server, from_exporter(EXPORTER_ORDINARY, O_RDWR), 0);
	EXPECT_TRUE(access_works(client, &region, LARGE));
	EXPECT_EQ(one_sided, counter("rdma", XCOMM_A_COUNTERS_BYTES_ONE_SIDED));
	EXPECT_EQ(-EMEDIUMTYPE,
		  try_import(server, device_only(), 0, PAGE, XCOMM_ACCESS_ALL, &region));
}

TEST_HARNESS_MAIN
