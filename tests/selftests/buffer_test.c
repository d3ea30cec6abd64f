// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Any memory serves as a buffer, and memory that cannot fails only its own operation. */
#include <fcntl.h>

#include "support/direct.h"
#include "support/fixture.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define SEED 77

/* Moves a buffer that holds the pattern of @seed. Either buffer may be NULL, for a new one. */
static bool moves(struct side *from, struct side *to, char *out, char *in, size_t size,
		  uint64_t seed)
{
	struct op *recv = post_recv(to, .buf = in, .size = size);

	return delivered(post_send(from, .buf = out, .size = size, .seed = seed), recv);
}

/* Runs @check for every size, by each way in which the module reaches a buffer. */
static void on_every_path(struct side *from, struct side *to,
			  void (*check)(struct side *from, struct side *to, size_t size))
{
	join(from, to, EP_ATTR(.zcopy_threshold = XCOMM_NEVER, .scheme = XCOMM_SCHEME_GET));
	for_each_size(size)
		check(from, to, size);
	join(from, to, EP_ATTR(.zcopy_threshold = XCOMM_ALWAYS, .scheme = XCOMM_SCHEME_PUT));
	for_each_size(size) {
		name_case("%zu bytes, without a copy or by put", size);
		check(from, to, size);
	}
}

static void check_unaligned(struct side *from, struct side *to, size_t size)
{
	const size_t offsets[][2] = { { 0, PAGE - 1 }, { PAGE - 3, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		char *out = map_pages(size + PAGE, READ_WRITE) + offsets[i][0];
		char *in = map_pages(size + 3 * PAGE, READ_WRITE) + PAGE + offsets[i][1];

		fill_pattern(out, size, SEED);
		fill_blank(in - GUARD_SIZE, size + 2 * GUARD_SIZE);
		CHECK(moves(from, to, out, in, size, SEED));
		CHECK(guards_are_blank(in, size));
	}
}

TEST_F(apart, unaligned_buffer_is_exact_to_the_byte)
{
	on_every_path(&self->client, &self->server, check_unaligned);
}

static void move_segments(struct side *from, struct side *to, size_t size, size_t out_count,
			  size_t in_count)
{
	struct iovec *out = scatter(size, out_count, 1), *in = scatter(size, in_count, 2);
	struct op *send = plain_op(from), *recv = plain_op(to);
	const char *bytes = pattern_buffer(size, SEED), *next = bytes;

	for (size_t i = 0; i < out_count; next += out[i++].iov_len)
		memcpy(out[i].iov_base, next, out[i].iov_len);
	CHECK_EQ(0, xcomm_tag_sendv(from->worker, from->ep, out, out_count, 0, 0, op_id(send),
				    XCOMM_MORE));
	/* The array is free on return, even that of a send which is held back. */
	fill_blank(out, out_count * sizeof(*out));
	CHECK_EQ(0, xcomm_tag_recvv(to->worker, XCOMM_ANY_SOURCE, in, in_count, 0, XCOMM_EXACT_TAG,
				    op_id(recv), 0));
	CHECK_EQ(0, finish(send));
	CHECK_EQ(0, finish(recv));
	CHECK_EQ(size, recv->result.length);
	for (size_t i = 0; i < in_count; bytes += in[i++].iov_len) {
		CHECK(!memcmp(in[i].iov_base, bytes, in[i].iov_len));
		CHECK(guards_are_blank(in[i].iov_base, in[i].iov_len));
	}
}

static void check_scattered(struct side *from, struct side *to, size_t size)
{
	move_segments(from, to, size, 7, 1);
	move_segments(from, to, size, 3, 12);
}

TEST_F(apart, scattered_buffers_need_not_agree_on_their_segments)
{
	struct side *client = &self->client, *server = &self->server;
	struct iovec *too_many = scatter(SMALL, XCOMM_MAX_IOV + 1, 1);

	on_every_path(client, server, check_scattered);
	name_case("the most segments");
	move_segments(client, server, LARGE, XCOMM_MAX_IOV, XCOMM_MAX_IOV);
	EXPECT_EQ(-E2BIG, xcomm_tag_sendv(client->worker, client->ep, too_many, XCOMM_MAX_IOV + 1,
					  0, 0, 0, 0));
	EXPECT_EQ(-E2BIG, xcomm_tag_recvv(server->worker, XCOMM_ANY_SOURCE, too_many,
					  XCOMM_MAX_IOV + 1, 0, 0, 0, 0));
}

static void check_read_only_and_untouched(struct side *from, struct side *to, size_t size)
{
	char *out = map_pages(size, READ_WRITE), *zeros = map_pages(size, PROT_READ);
	struct op *recv;

	fill_pattern(out, size, SEED);
	CHECK_EQ(0, mprotect(out, size, PROT_READ));
	CHECK(moves(from, to, out, map_pages(size, READ_WRITE), size, SEED));

	recv = post_recv(to, .size = size);
	CHECK_EQ(0, finish(post_send(from, .buf = zeros, .size = size)));
	CHECK_EQ(0, finish(recv));
	CHECK(!memcmp(recv->args.buf, zeros, size));
}

TEST_F(apart, read_only_and_untouched_memory_works)
{
	on_every_path(&self->client, &self->server, check_read_only_and_untouched);
}

static int file_with_pattern(size_t size, uint64_t seed)
{
	int fd = open("/tmp", O_TMPFILE | O_RDWR, 0600);

	CHECK_EQ(size, write(fd, pattern_buffer(size, seed), size));
	return fd;
}

static bool file_has_pattern(int fd, size_t size, uint64_t seed)
{
	char *bytes = blank_buffer(size);

	CHECK_EQ(size, pread(fd, bytes, size, 0));
	return has_pattern(bytes, size, seed);
}

static char *map_file(int fd, size_t size, int protection, int flags)
{
	char *pages = mmap(NULL, size, protection, flags, fd, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

static void check_files(struct side *from, struct side *to, size_t size)
{
	int source = file_with_pattern(size, SEED), target = file_with_pattern(size, 1);

	CHECK(moves(from, to, map_file(source, size, PROT_READ, MAP_SHARED),
		    map_file(target, size, READ_WRITE, MAP_PRIVATE), size, SEED));
	CHECK(file_has_pattern(target, size, 1));

	CHECK(moves(from, to, map_file(source, size, PROT_READ, MAP_PRIVATE),
		    map_file(target, size, READ_WRITE, MAP_SHARED), size, SEED));
	CHECK(file_has_pattern(target, size, SEED));
}

TEST_F(apart, file_backed_memory_works_and_only_a_shared_mapping_changes_the_file)
{
	on_every_path(&self->client, &self->server, check_files);
}

/* A receiver that copies asks again for what came while a page was missing. */
TEST_F(pair, message_into_missing_pages_is_counted_once)
{
	const char *transport = variant->transport;
	uint64_t sent = counter(transport, XCOMM_A_COUNTERS_BYTES_SENT);
	uint64_t received = counter(transport, XCOMM_A_COUNTERS_BYTES_RECEIVED);
	char *in = map_file(file_with_pattern(MIB, 1), MIB, READ_WRITE, MAP_SHARED);

	ASSERT_TRUE(moves(&self->client, &self->server, NULL, in, MIB, SEED));
	EXPECT_EQ(MIB, counter(transport, XCOMM_A_COUNTERS_BYTES_SENT) - sent);
	EXPECT_EQ(MIB, counter(transport, XCOMM_A_COUNTERS_BYTES_RECEIVED) - received);
}

static void map_again(char *buf, size_t size)
{
	CHECK_EQ(0, munmap(buf, size));
	CHECK(mmap(buf, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == buf);
}

static void move_other_pages_in(char *buf, size_t size)
{
	CHECK(mremap(map_pages(size, READ_WRITE), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, buf) ==
	      buf);
}

static void drop_pages(char *buf, size_t size)
{
	CHECK_EQ(0, madvise(buf, size, MADV_DONTNEED));
}

static void check_remapped(struct side *from, struct side *to, size_t size)
{
	void (*const remap[])(char *, size_t) = { map_again, move_other_pages_in, drop_pages };
	char *out = map_pages(size, READ_WRITE), *in = map_pages(size, READ_WRITE);

	fill_pattern(out, size, SEED);
	CHECK(moves(from, to, out, in, size, SEED));
	for (size_t i = 0; i < ARRAY_SIZE(remap); i++) {
		remap[i](out, size);
		remap[i](in, size);
		fill_pattern(out, size, i + 1);
		CHECK(moves(from, to, out, in, size, i + 1));
	}
}

TEST_F(apart, transfer_after_a_remapping_carries_the_new_bytes)
{
	on_every_path(&self->client, &self->server, check_remapped);
}

/* A buffer of which only the last byte lies in a page with the given protection. */
static char *spoiled_buffer(size_t size, int protection)
{
	size_t good = (size + PAGE - 1) / PAGE * PAGE;
	char *pages = map_pages(good + PAGE, READ_WRITE);

	CHECK_EQ(0, mprotect(pages + good, PAGE, protection));
	return pages + good + 1 - size;
}

static bool library_copies(const struct side *side, size_t size)
{
	return side->is_direct && size < FOR_THE_KERNEL;
}

static void check_bad_send(struct side *from, struct side *to, size_t size)
{
	char *const bad[] = { map_pages(size, PROT_NONE), spoiled_buffer(size, PROT_NONE) };

	/* The library reads a tiny message itself, so a bad one is the program's own fault. */
	if (size == TINY || library_copies(from, size))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct op *recv = post_recv(to, .size = size);

		CHECK_EQ(-EFAULT, finish(post_send(from, .buf = bad[i], .size = size)));
		settle(from, to);
		/* The receive fails if part of the message had left, and else stays posted. */
		cancel(recv);
		CHECK(finish(recv) == -EREMOTEIO || recv->result.status == -ECANCELED);
	}
	CHECK(transfer_works(from, to, size));
}

TEST_F(apart, send_from_a_bad_buffer_fails_alone)
{
	struct side *client = &self->client, *server = &self->server;
	struct op *recv;

	on_every_path(client, server, check_bad_send);

	name_case("a rendezvous that has matched");
	recv = post_recv(server, .size = LARGE);
	EXPECT_EQ(-EFAULT,
		  finish(post_send(client, .buf = map_pages(LARGE, PROT_NONE), .size = LARGE)));
	EXPECT_EQ(-EREMOTEIO, finish(recv));
}

static void check_bad_receive(struct side *from, struct side *to, size_t size)
{
	struct op *recv, *send;

	if (library_copies(to, size))
		return;
	recv = post_recv(to, .buf = map_pages(size, PROT_NONE), .size = size);
	send = post_send(from, .size = size);
	CHECK_EQ(-EFAULT, finish(recv));
	CHECK_EQ(0, finish(send));

	send = post_send(from, .size = size);
	await_unexpected(to, 0);
	CHECK_EQ(-EFAULT,
		 finish(post_recv(to, .buf = spoiled_buffer(size, PROT_READ), .size = size)));
	CHECK_EQ(0, finish(send));
	CHECK(transfer_works(from, to, size));
}

TEST_F(apart, receive_into_a_bad_buffer_fails_and_its_sender_succeeds)
{
	on_every_path(&self->client, &self->server, check_bad_receive);
}

TEST_HARNESS_MAIN
