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
	write_file(PARAMETERS "adapter_mr_pages", "128"); /* as cxgb4 has */
	run("rdma link add %s type rxe netdev " LINK, rdma_device(ADAPTER));
	write_file(PARAMETERS "pose_as_adapter", "0");
	write_file(PARAMETERS "adapter_mr_pages", "0");

	side_open(&self->client, "rdma", NULL);
	side_open(&self->server, "rdma", NULL);
	ASSERT_EQ(0, try_listen(&self->server, ip_address(ADDRESS, 0), XCOMM_LISTEN_ACCEPT, NULL));
	join_listener(&self->client, &self->server, EP_ATTR(.max_lanes = 1));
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

TEST_F(adapter, serves_every_domain_and_reports_peer_to_peer_only_for_a_devices_memory)
{
	const uint32_t both = 1 << XCOMM_MEMORY_HOST | 1 << XCOMM_MEMORY_DMABUF;
	const uint32_t dma = XCOMM_DOMAIN_ONE_SIDED | XCOMM_DOMAIN_DMA;
	int fd = from_exporter(EXPORTER_NVIDIA_580, O_RDWR);
	int moved = from_exporter(EXPORTER_ORDINARY, O_RDWR);

	EXPECT_EQ(both, domain_of(&self->server, 0, fd).memory_types);
	EXPECT_EQ(XCOMM_DOMAIN_ONE_SIDED, domain_of(&self->server, 0, fd).flags);
	EXPECT_EQ(both, domain_of(&self->server, 1, fd).memory_types);
	EXPECT_EQ(dma | XCOMM_DOMAIN_PEER_TO_PEER, domain_of(&self->server, 1, fd).flags);
	EXPECT_EQ(dma, domain_of(&self->server, 1, moved).flags);
}

TEST_F(adapter, keeps_a_buffer_in_vram_even_for_a_context_without_rdma)
{
	int fd = from_exporter(EXPORTER_VRAM, O_RDWR);
	struct xcomm_region region;

	side_close(&self->client);
	side_open(&self->client, "tcp", NULL);
	ASSERT_EQ(0, try_import(&self->client, fd, 0, DMABUF_SIZE, XCOMM_ACCESS_ALL, &region));
	EXPECT_TRUE(domain_of(&self->server, 1, fd).flags & XCOMM_DOMAIN_PEER_TO_PEER);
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

static void check_gpu_memory(struct side *client, struct side *server, enum exporter_kind kind)
{
	struct xcomm_region source = import(client, from_exporter(kind, O_RDWR), 3);
	struct xcomm_region target = import(server, from_exporter(kind, O_RDWR), PAGE + 8);
	struct op *send = post_send(client, .size = SMALL), *atomic;
	uint16_t *word = target.addr + 2;

	CHECK_EQ(0, finish(send));
	CHECK_EQ(0, finish(post_recv(server, .slice = { target.handle }, .size = SMALL)));
	CHECK(!memcmp(target.addr, send->args.buf, SMALL));
	check_every_operation(client, &source, server, &target, TINY);
	check_every_operation(client, &source, server, &target, LARGE);
	CHECK(access_works(client, &target, MEDIUM));

	word[0] = UINT16_MAX;
	word[1] = 7;
	atomic = post_atomic(client, .key = target.key, .offset = 2, .size = 2, .operand = 3);
	CHECK_EQ(0, finish(atomic));
	CHECK(atomic->result.imm == UINT16_MAX && word[0] == 2 && word[1] == 7);
	release_import(client, &source, 3);
	release_import(server, &target, PAGE + 8);
}

TEST_F(adapter, lets_gpu_memory_work_on_every_transport)
{
	static const struct {
		const char *transport;
		enum exporter_kind kind;
	} cases[] = {
		{ "local", EXPORTER_NVIDIA_570 },
		{ "tcp", EXPORTER_NVIDIA_580 },
		{ "rdma", EXPORTER_VRAM },
	};
	struct side *client = &self->client, *server = &self->server;

	check_gpu_memory(client, server, EXPORTER_NVIDIA_580);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		name_case("%s", cases[i].transport);
		side_close(client);
		side_close(server);
		side_open(client, cases[i].transport, NULL);
		side_open(server, cases[i].transport, NULL);
		join(client, server, EP_ATTR(.max_lanes = 1));
		check_gpu_memory(client, server, cases[i].kind);
	}
}

TEST_F(adapter, goes_on_copying_after_its_hardware_address_has_changed)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region;

	side_close(client);
	side_close(server);
	join_locally(client, server);
	region = import(server, device_only(), 0);
	ASSERT_TRUE(access_works(client, &region, SMALL));
	run("ip link set " LINK " address 02:00:00:00:00:07");
	WAIT_UNTIL(!system("grep -qs 00ff:fe00:0007 /sys/class/infiniband/*7/ports/1/gids/0"));
	WAIT_UNTIL(!finish(post_get(client, .key = region.key, .size = SMALL)));
}

TEST_F(adapter, gpu_memory_takes_no_lane_whose_device_does_not_reach_it)
{
	const size_t size = 2 * MIB;
	struct side *client = &self->client, *server = &self->server;
	int fd = ask_device(EXPORTER_PATH, EXPORTER_CREATE,
			    &(struct exporter_request){ size, EXPORTER_NVIDIA_580, O_RDWR });
	uint64_t copied = counter("rdma", XCOMM_A_COUNTERS_BYTES_SENT_COPIED);
	struct xcomm_region region;

	join_listener(client, server, NULL);
	ASSERT_EQ(2, query(client, client->ep).lanes);
	ASSERT_EQ(0, try_import(server, fd, 0, size, XCOMM_ACCESS_ALL, &region));
	EXPECT_TRUE(access_works(client, &region, size));
	EXPECT_EQ(copied, counter("rdma", XCOMM_A_COUNTERS_BYTES_SENT_COPIED));
}

TEST_F(adapter, region_that_starts_within_a_page_is_one_sided_with_small_mrs)
{
	const size_t size = 600 * KIB;
	char *memory = map_pages(size + PAGE, PROT_READ | PROT_WRITE);
	struct xcomm_region region =
		register_memory(&self->server, memory + 3, size, XCOMM_ACCESS_ALL);
	uint64_t served = counter("rdma", XCOMM_A_COUNTERS_ACCESSES_SERVED);

	EXPECT_TRUE(access_works(&self->client, &region, size));
	EXPECT_EQ(served, counter("rdma", XCOMM_A_COUNTERS_ACCESSES_SERVED));
}

TEST_F(adapter, completion_queue_that_fails_ends_its_connections_and_no_later_one)
{
	struct side *client = &self->client, *server = &self->server;

	write_file(PARAMETERS "failing_polls", "1");
	post_send(client, .size = SMALL);
	EXPECT_EQ(-ECONNRESET, await_event(client, XCOMM_KIND_ERROR).status);
	EXPECT_EQ(-ECONNRESET, await_event(server, XCOMM_KIND_ERROR).status);
	join_listener(client, server, NULL);
	EXPECT_TRUE(transfer_works(client, server, LARGE));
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

	/* A device's own memory has no cache, and is never bounced. */
	region = import(server, device_only(), 0);
	EXPECT_TRUE(access_works(client, &region, LARGE));
	EXPECT_LT(one_sided, counter("rdma", XCOMM_A_COUNTERS_BYTES_ONE_SIDED));
}

TEST_HARNESS_MAIN
