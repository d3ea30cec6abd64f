// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whatever a program writes into its rings gives a documented errno, and harms nothing. */
#include "support/fixture.h"
#include "support/raw.h"

#define SEND .opcode = XCOMM_OP_TAG_SEND
#define RECV .opcode = XCOMM_OP_TAG_RECV
#define PROBE .opcode = XCOMM_OP_TAG_PROBE
#define CANCEL .opcode = XCOMM_OP_CANCEL
#define CLOSE .opcode = XCOMM_OP_EP_CLOSE
#define MAX_REQUESTS 4

FIXTURE(rings)
{
	struct raw raw;
	xcomm_handle ep;
	struct side server;
};

FIXTURE_SETUP(rings)
{
	raw_open(&self->raw,
		 WORKER_ATTR(.sq_entries = 5, .cq_entries = 3, .max_requests = MAX_REQUESTS));
	side_open(&self->server, "local", NULL);
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, NULL);
	self->ep = raw_join(&self->raw, &self->server);
}

FIXTURE_TEARDOWN(rings)
{
	raw_close(&self->raw);
	close_sides(_metadata, &self->server, &(struct side){});
}

struct bad_entry {
	int status;
	enum xcomm_kind kind;
	struct xcomm_sqe sqe;
};

static void check_entries(struct raw *raw, struct bad_entry *entries, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct xcomm_completion got;

		name_case("entry %zu", i);
		entries[i].sqe.user_data = i + 1;
		raw_push(raw, &entries[i].sqe);
		got = raw_next(raw);
		CHECK_EQ(i + 1, got.user_data);
		CHECK_EQ(entries[i].status, got.status);
		CHECK_EQ(entries[i].kind, got.kind);
	}
}

/* Also shows that no earlier entry sent anything. */
static bool still_sends(struct raw *raw, xcomm_handle ep, struct side *server)
{
	struct xcomm_sqe sqe = { SEND, .layout = XCOMM_LAYOUT_INLINE, .handle = ep,
				 .length = XCOMM_MAX_INLINE, .imm = 9 };
	struct op *recv = post_recv(server, .ignore = ANY_TAG, .size = SMALL);

	fill_pattern(sqe.data, sqe.length, sqe.imm);
	raw_push(raw, &sqe);
	return !raw_next(raw).status && arrived_whole(recv) && recv->result.length == sqe.length;
}

TEST_F(rings, malformed_entry_completes_with_its_errno)
{
	const xcomm_handle ep = self->ep;
	struct bad_entry entries[] = {
		{ -EOPNOTSUPP, XCOMM_KIND_INVALID, { .opcode = 0 } },
		{ -EOPNOTSUPP, XCOMM_KIND_INVALID, { .opcode = 255 } },
		{ -EOPNOTSUPP, XCOMM_KIND_SEND, { SEND, .handle = ep, .flags = 1U << 23 } },
		{ -EOPNOTSUPP, XCOMM_KIND_SEND, { SEND, .handle = ep, .flags = XCOMM_CLAIM } },
		{ -EOPNOTSUPP, XCOMM_KIND_RECV, { RECV, .flags = XCOMM_SYNC } },
		{ -EOPNOTSUPP, XCOMM_KIND_CLOSED, { CLOSE, .handle = ep, .flags = XCOMM_ACK } },
		{ -EINVAL, XCOMM_KIND_SEND, { SEND, .handle = ep, .nr_ranges = 1 } },
		{ -EINVAL, XCOMM_KIND_SEND, { SEND, .handle = ep, .region = 1 } },
		{ -EINVAL, XCOMM_KIND_SEND, { SEND, .handle = ep, .mask = 1 } },
		{ -EOPNOTSUPP, XCOMM_KIND_SEND, { SEND, .handle = ep, .layout = 3 } },
		{ -EINVAL, XCOMM_KIND_RECV, { RECV, .imm = 1 } },
		{ -EINVAL, XCOMM_KIND_RECV, { RECV, .layout = XCOMM_LAYOUT_INLINE } },
		{ -EINVAL, XCOMM_KIND_PROBE, { PROBE, .length = 1 } },
		{ -EINVAL, XCOMM_KIND_INVALID, { CANCEL, .tag = 1 } },
		{ -EINVAL, XCOMM_KIND_CLOSED, { CLOSE, .handle = ep, .addr = 1 } },
	};

	check_entries(&self->raw, entries, ARRAY_SIZE(entries));
	EXPECT_TRUE(still_sends(&self->raw, ep, &self->server));
}

TEST_F(rings, entry_with_a_bad_handle_completes_with_ebadf)
{
	const xcomm_handle ep = self->ep, peer = peer_of(&self->server);
	struct bad_entry entries[] = {
		{ -EBADF, XCOMM_KIND_SEND, { SEND } },
		{ -EBADF, XCOMM_KIND_SEND, { SEND, .handle = ep + 1 } },
		{ -EBADF, XCOMM_KIND_SEND, { SEND, .handle = peer } },
		{ -EBADF, XCOMM_KIND_RECV, { RECV, .handle = ep + 1 } },
		{ -EBADF, XCOMM_KIND_PROBE, { PROBE, .handle = ep + 1 } },
		{ -EBADF, XCOMM_KIND_RECV, { .opcode = XCOMM_OP_MSG_RECV, .handle = ep } },
		{ -EBADF, XCOMM_KIND_DISCARD, { .opcode = XCOMM_OP_MSG_DISCARD, .handle = ep } },
		{ -EBADF, XCOMM_KIND_CLOSED, { CLOSE, .handle = peer } },
	};

	check_entries(&self->raw, entries, ARRAY_SIZE(entries));
	EXPECT_TRUE(still_sends(&self->raw, ep, &self->server));
}

TEST_F(rings, entry_with_an_impossible_buffer_completes_with_its_errno)
{
	const uint64_t good = (uintptr_t)blank_buffer(LARGE), beyond = 0xffff800000000000;
	const struct xcomm_iov bad_segment[] = { { good, 8 }, { beyond, 8 } };
	const struct xcomm_iov overflowing[] = { { good, 1ULL << 63 }, { good, 1ULL << 63 } };
	const struct {
		int status;
		uint8_t layout;
		uint32_t flags;
		uint64_t addr, length;
	} buffers[] = {
		{ -EFAULT, XCOMM_LAYOUT_FLAT, 0, 0, 8 },
		{ -EFAULT, XCOMM_LAYOUT_FLAT, 0, beyond, 8 },
		{ -EFAULT, XCOMM_LAYOUT_FLAT, 0, good, ~0ULL },
		{ -EFAULT, XCOMM_LAYOUT_IOV, 0, 0, 1 },
		{ -EFAULT, XCOMM_LAYOUT_IOV, 0, (uintptr_t)bad_segment, 2 },
		{ -EFAULT, XCOMM_LAYOUT_IOV, 0, (uintptr_t)overflowing, 2 },
		{ -E2BIG, XCOMM_LAYOUT_IOV, 0, good, XCOMM_MAX_IOV + 1 },
		{ -E2BIG, XCOMM_LAYOUT_IOV, 0, good, 1ULL << 32 },
		{ -E2BIG, XCOMM_LAYOUT_INLINE, 0, 0, XCOMM_MAX_INLINE + 1 },
		{ -EINVAL, XCOMM_LAYOUT_INLINE, 0, good, 8 },
		{ -E2BIG, XCOMM_LAYOUT_FLAT, XCOMM_INJECT, good, XCOMM_MAX_INJECT + 1 },
	};
	struct bad_entry entries[ARRAY_SIZE(buffers)];

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++) {
		struct xcomm_sqe sqe = { SEND,
					 .handle = self->ep,
					 .layout = buffers[i].layout,
					 .flags = buffers[i].flags,
					 .addr = buffers[i].addr,
					 .length = buffers[i].length };

		entries[i] = (struct bad_entry){ buffers[i].status, XCOMM_KIND_SEND, sqe };
	}
	check_entries(&self->raw, entries, ARRAY_SIZE(entries));
	EXPECT_TRUE(still_sends(&self->raw, self->ep, &self->server));
}

TEST_F(rings, impossible_position_gives_eoverflow_until_it_is_put_right)
{
	struct raw *raw = &self->raw;
	struct xcomm_rings *rings = raw->rings, sound = *rings;

	EXPECT_EQ(8, raw->layout.out_sq_entries);
	EXPECT_EQ(4, raw->layout.out_cq_entries);

	rings->sq_tail = sound.sq_tail + raw->layout.out_sq_entries + 1;
	EXPECT_EQ(-EOVERFLOW, raw_submit(raw));
	rings->sq_tail = sound.sq_tail - 1;
	EXPECT_EQ(-EOVERFLOW, raw_submit(raw));
	rings->sq_tail = sound.sq_tail;

	rings->cq_head = sound.cq_head + 1;
	EXPECT_EQ(-EOVERFLOW, raw_submit(raw));
	rings->cq_head = sound.cq_head - raw->layout.out_cq_entries - 1;
	EXPECT_EQ(-EOVERFLOW, raw_submit(raw));
	rings->cq_head = sound.cq_head;

	EXPECT_TRUE(still_sends(raw, self->ep, &self->server));
}

TEST_F(rings, kernel_does_not_trust_the_fields_that_it_writes)
{
	struct raw *raw = &self->raw;

	raw->rings->sq_head = 0xdeadbeef;
	raw->rings->cq_tail = 0xdeadbeef;
	raw->rings->requests_begun = 0xdeadbeef;
	raw->rings->requests_ended = 0;
	EXPECT_TRUE(still_sends(raw, self->ep, &self->server));
	EXPECT_EQ(raw->rings->sq_tail, raw->rings->sq_head);
	EXPECT_EQ(raw->rings->cq_head, raw->rings->cq_tail);
}

TEST_F(rings, entry_beyond_the_request_limit_stays_in_the_ring)
{
	struct raw *raw = &self->raw;

	for (int i = 0; i < MAX_REQUESTS; i++)
		raw_push(raw, &(struct xcomm_sqe){ RECV });
	raw_push(raw, &(struct xcomm_sqe){ PROBE });
	EXPECT_EQ(-EAGAIN, raw_submit(raw));
	EXPECT_EQ(1, raw->rings->sq_tail - raw->rings->sq_head);
	EXPECT_EQ(MAX_REQUESTS, raw->rings->requests_begun - raw->rings->requests_ended);

	ASSERT_EQ(0, finish(post_send(&self->server)));
	WAIT_UNTIL(__atomic_load_n(&raw->rings->requests_ended, __ATOMIC_ACQUIRE) == 1);
	EXPECT_EQ(XCOMM_KIND_RECV, raw_next(raw).kind);
	EXPECT_EQ(XCOMM_KIND_PROBE, raw_next(raw).kind);
}

static int mapping_error(int fd, size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset) == MAP_FAILED ? errno :
											   0;
}

TEST_F(rings, only_the_rings_can_be_mapped_and_only_shared)
{
	size_t size = self->raw.layout.out_map_size;

	EXPECT_EQ(EINVAL, mapping_error(self->raw.worker, size + PAGE, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, mapping_error(self->raw.worker, size, MAP_SHARED, PAGE));
	EXPECT_EQ(EINVAL, mapping_error(self->raw.worker, size, MAP_PRIVATE, 0));
	EXPECT_EQ(ENODEV, mapping_error(self->raw.context, size, MAP_SHARED, 0));
}

TEST_HARNESS_MAIN
