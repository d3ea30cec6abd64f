// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A buffer that is used again is not pinned again, and nothing else about it changes. */
#define NEEDS_PINNING
#include "support/files.h"
#include "support/fixture.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

struct buffers {
	char *out, *in;
};

static long vm_count(const char *name)
{
	write_file("/proc/sys/vm/stat_refresh", "1");
	return number_in_file("/proc/vmstat", name);
}

static long pins_held(void)
{
	return vm_count("nr_foll_pin_acquired") - vm_count("nr_foll_pin_released");
}

/* Returns how many pages that pinned. */
static long transfer(struct side *from, struct side *to, struct buffers buffers)
{
	static uint64_t seed;
	long before = vm_count("nr_foll_pin_acquired");
	struct op *recv = post_recv(to, .buf = buffers.in, .size = LARGE);

	fill_pattern(buffers.out, LARGE, ++seed);
	CHECK(delivered(post_send(from, .buf = buffers.out, .size = LARGE, .seed = seed), recv));
	return vm_count("nr_foll_pin_acquired") - before;
}

/* A page fault or the cache's timer can make any one transfer miss. */
static struct buffers cached_buffers(struct side *from, struct side *to)
{
	struct buffers buffers = { map_pages(LARGE, READ_WRITE), map_pages(LARGE, READ_WRITE) };

	join(from, to, NULL);
	CHECK(transfer(from, to, buffers) > 0);
	WAIT_UNTIL(!transfer(from, to, buffers));
	return buffers;
}

TEST_F(apart, pages_are_let_go_when_their_buffer_falls_idle)
{
	cached_buffers(&self->client, &self->server);
	WAIT_UNTIL(!pins_held());
}

TEST_F(apart, receive_into_pages_that_the_program_had_freed_outlasts_reclaim)
{
	char *in = map_pages(LARGE, READ_WRITE);
	struct op *recv;

	join(&self->client, &self->server, NULL);
	fill_blank(in, LARGE);
	ASSERT_EQ(0, madvise(in, LARGE, MADV_FREE));
	recv = post_recv(&self->server, .buf = in, .size = LARGE);
	ASSERT_TRUE(delivered(post_send(&self->client, .size = LARGE, .seed = 0xf0), recv));
	WAIT_UNTIL(!pins_held());
	ASSERT_EQ(0, madvise(in, LARGE, MADV_PAGEOUT));
	EXPECT_TRUE(has_pattern(in, LARGE, 0xf0));
}

TEST_F(apart, child_keeps_the_bytes_that_it_was_born_with)
{
	struct buffers buffers = cached_buffers(&self->client, &self->server);
	pid_t child;

	fill_pattern(buffers.in, LARGE, 0xf0);
	child = fork();
	if (!child) {
		stop_self();
		_exit(!has_pattern(buffers.in, LARGE, 0xf0));
	}
	await_stop(child);
	transfer(&self->client, &self->server, buffers);
	resume(child);
	EXPECT_EQ(0, await_exit(child));
}

TEST_F(apart, buffer_that_has_lost_its_rights_fails)
{
	struct side *client = &self->client, *server = &self->server;
	struct buffers buffers = cached_buffers(client, server);
	struct op *send;

	fill_pattern(buffers.in, LARGE, 0xf0);
	ASSERT_EQ(0, mprotect(buffers.in, LARGE, PROT_READ));
	send = post_send(client, .size = LARGE);
	EXPECT_EQ(-EFAULT, finish(post_recv(server, .buf = buffers.in, .size = LARGE)));
	EXPECT_TRUE(has_pattern(buffers.in, LARGE, 0xf0));
	finish(send);

	ASSERT_EQ(0, mprotect(buffers.out, LARGE, PROT_NONE));
	post_recv(server, .size = LARGE);
	EXPECT_EQ(-EFAULT, finish(post_send(client, .buf = buffers.out, .size = LARGE)));
}

TEST_F(apart, pages_that_were_replaced_during_a_transfer_are_not_used_again)
{
	struct side *client = &self->client, *server = &self->server;
	struct buffers buffers = cached_buffers(client, server);
	struct op *send;

	/* This scheme pins a send before its receive has come. */
	join(client, server, EP_ATTR(.scheme = XCOMM_SCHEME_GET));
	send = post_send(client, .buf = buffers.out, .size = LARGE);
	await_unexpected(server, 0);
	ASSERT_EQ(0, madvise(buffers.out, LARGE, MADV_DONTNEED));
	ASSERT_EQ(0, finish(post_recv(server, .size = LARGE)));
	ASSERT_EQ(0, finish(send));
	transfer(client, server, buffers);
}

TEST_HARNESS_MAIN
