// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lengths and offsets above 4 GiB. */
#include "support/am.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/rma.h"
#include "support/stream.h"

#define FOUR_GIB (4096 * MIB)
#define LENGTH (FOUR_GIB + LARGE)
#define HUGE_PAGE (2 * MIB)
#define HUGE_PAGES "/proc/sys/vm/nr_hugepages"

TEST_F(pair, length_above_4_gib_is_reported_and_checked_in_full)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_region region = blank_region(server, LARGE);
	char *bytes = map_pages(LENGTH, PROT_READ | PROT_WRITE);
	struct op *send, *op;

	fill_pattern(bytes, LARGE, 1);
	send = post_send(client, .buf = bytes, .size = LENGTH);
	op = post_recv(server, .size = LARGE);
	ASSERT_EQ(-EMSGSIZE, finish(op));
	EXPECT_EQ(LENGTH, op->result.length);
	EXPECT_TRUE(has_pattern(op->args.buf, LARGE, 1));
	EXPECT_EQ(0, finish(send));

	set_handler(server, 0);
	post_am(client, .buf = bytes, .size = LENGTH);
	EXPECT_EQ(LENGTH, await_am(server)->length);

	post_stream_send(client, .buf = bytes, .size = LENGTH);
	op = post_ready(server);
	ASSERT_EQ(0, finish(op));
	EXPECT_EQ(LENGTH, op->result.length);

	EXPECT_EQ(-ERANGE,
		  finish(post_get(client, .key = region.key, .buf = bytes, .size = LENGTH)));
	EXPECT_EQ(-ERANGE,
		  finish(post_get(client, .key = region.key, .offset = FOUR_GIB, .size = 8)));
	EXPECT_EQ(-ERANGE, finish(post_atomic(client, .key = region.key, .offset = FOUR_GIB)));
	EXPECT_EQ(0, finish(post_close(client, .flags = XCOMM_FORCE)));
}

/* Apart from its first huge page and what lies above 4 GiB, it is one page over and over. */
static char *aliased_buffer(void)
{
	char *buf = map_pages(LENGTH + HUGE_PAGE, PROT_READ | PROT_WRITE);
	int fd = memfd_create("alias", MFD_HUGETLB);

	buf += -(uintptr_t)buf % HUGE_PAGE;
	CHECK_EQ(0, ftruncate(fd, HUGE_PAGE));
	for (size_t at = HUGE_PAGE; at < FOUR_GIB; at += HUGE_PAGE)
		CHECK(mmap(buf + at, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
			   0) == buf + at);
	return buf;
}

FIXTURE(aliased)
{
	struct side client, server;
};

FIXTURE_SETUP(aliased)
{
	write_file(HUGE_PAGES, "2");
	side_open(&self->client, "local,rdma,tcp", NULL);
	side_open(&self->server, "local,rdma,tcp", NULL);
}

FIXTURE_TEARDOWN_PARENT(aliased)
{
	await_nothing_left();
	write_file(HUGE_PAGES, "0");
}

/* Over local only: the others take minutes in an emulated guest. */
TEST_F(aliased, message_above_4_gib_arrives_whole)
{
	char *out = aliased_buffer(), *in = aliased_buffer();
	struct op *recv;

	fill_pattern(out, 2 * HUGE_PAGE, 1);
	fill_pattern(out + FOUR_GIB, LARGE, 2);
	fill_blank(in + LENGTH, GUARD_SIZE);
	join(&self->client, &self->server, NULL);
	recv = post_recv(&self->server, .buf = in, .size = LENGTH);
	ASSERT_EQ(0, finish(post_send(&self->client, .buf = out, .size = LENGTH)));
	ASSERT_EQ(0, finish(recv));
	EXPECT_EQ(LENGTH, recv->result.length);
	EXPECT_TRUE(has_pattern(in, 2 * HUGE_PAGE, 1));
	EXPECT_TRUE(has_pattern(in + FOUR_GIB, LARGE, 2));
	EXPECT_TRUE(is_blank(in + LENGTH, GUARD_SIZE));
}

TEST_F(aliased, region_is_reached_above_4_gib_on_every_transport)
{
	struct side *client = &self->client, *server = &self->server;
	char *memory = aliased_buffer();
	uint64_t key = register_memory(server, memory, LENGTH, XCOMM_ACCESS_ALL).key;

	for (uint8_t id = XCOMM_TRANSPORT_LOCAL; id <= XCOMM_TRANSPORT_TCP; id++) {
		struct op_args args = { .key = key, .offset = FOUR_GIB - SMALL, .size = LARGE };

		name_case("over %s", xcomm_transport_name(id));
		join(client, server, EP_ATTR(.transports = { id }));
		fill_pattern(memory + args.offset, LARGE, id);
		CHECK(received(start_get(new_op(client, HERE, args)), id));
		args.seed = 10 + id;
		args.flags = XCOMM_ACK;
		CHECK_EQ(0, finish(start_put(new_op(client, HERE, args))));
		CHECK(has_pattern(memory + args.offset, LARGE, args.seed));
	}
}

TEST_HARNESS_MAIN
