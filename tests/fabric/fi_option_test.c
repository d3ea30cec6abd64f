// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters, FI_MULTI_RECV, FI_SOURCE and FI_FENCE. */
#include "nodes.h"

#define LARGE (256 * KIB)

static void open_with(struct node *a, struct node *b, uint64_t caps, const char *host)
{
	a->info = info_for(hints_for(ALL_CAPS | caps), host, NULL, host ? FI_SOURCE : 0);
	b->info = fi_dupinfo(a->info);
	open_pair(a, b, "tcp");
}

static int await_count(struct node *node, uint64_t count)
{
	return fi_cntr_wait(node->counter, count, ms_until(deadline()));
}

TEST_F(nodes, a_counter_counts_what_leaves_no_entry_and_a_counted_write_is_visible)
{
	struct node *a = &self->a, *b = &self->b;
	uint64_t word = 0, value = 5;
	struct fid_mr *mr;

	a->counted = FI_WRITE | FI_READ;
	b->counted = FI_RECV;
	open_with(a, b, 0, NULL);
	ASSERT_EQ(0, fi_mr_reg(b->domain, &word, 8, FI_REMOTE_WRITE, 0, 0, 0, &mr, NULL));
	ASSERT_EQ(0, fi_inject(a->ep, NULL, 0, a->peer));
	ASSERT_EQ(0, fi_inject_write(a->ep, &value, 8, a->peer, 0, fi_mr_key(mr)));
	ASSERT_EQ(0, await_count(a, 1));
	EXPECT_EQ(value, word);
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(a->counter, 2, 10));
	EXPECT_TRUE(is_empty(a->tx));

	ASSERT_EQ(0, fi_read(a->ep, &value, 8, NULL, a->peer, 0, fi_mr_key(mr), CONTEXT(1)));
	EXPECT_EQ(-FI_EAVAIL, await_count(a, 2));
	EXPECT_EQ(1, fi_cntr_readerr(a->counter));
	expect(a->tx, CONTEXT(1), FI_EACCES);

	ASSERT_EQ(0, fi_cntr_set(b->counter, 10));
	ASSERT_EQ(0, fi_recv(b->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, CONTEXT(2)));
	WAIT_UNTIL(fi_cntr_read(b->counter) == 11);
	EXPECT_EQ(-FI_EBUSY, fi_close(&b->counter->fid));
	EXPECT_EQ(0, fi_close(&mr->fid));
}

TEST_F(nodes, nobody_sleeps_on_a_counter_that_reading_a_queue_has_changed)
{
	struct node *a = &self->a, *b = &self->b;
	struct fid *counter;

	a->counted = FI_SEND;
	open_with(a, b, 0, NULL);
	counter = &a->counter->fid;
	drain(a);
	EXPECT_EQ(-FI_EAGAIN, fi_trywait(a->fabric, &counter, 1));
	EXPECT_EQ(0, fi_trywait(a->fabric, &counter, 1));
}

static void post_multi(struct node *node, char *buf, size_t size)
{
	struct iovec iov = { buf, size };
	struct fi_msg msg = { &iov, NULL, 1, FI_ADDR_UNSPEC, buf, 0 };

	CHECK_EQ(0, fi_recvmsg(node->ep, &msg, FI_MULTI_RECV));
}

TEST_F(nodes, multi_receives_fill_in_order_and_hold_later_receives_back)
{
	char *bufs[2] = { blank_buffer(350), blank_buffer(350) }, *last = blank_buffer(100);
	struct node *a = &self->a, *b = &self->b;
	size_t least = 100;

	open_with(a, b, FI_MULTI_RECV, NULL);
	ASSERT_EQ(0, fi_setopt(&b->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least,
			       sizeof(least)));
	post_multi(b, bufs[0], 350);
	post_multi(b, bufs[1], 350);
	ASSERT_EQ(0, fi_recv(b->ep, last, 100, NULL, FI_ADDR_UNSPEC, last));
	for (int i = 0; i < 7; i++)
		ASSERT_EQ(0, fi_inject(a->ep, pattern_buffer(100, i), 100, a->peer));

	for (int i = 0; i < 6; i++) {
		struct fi_cq_err_entry got = expect(b->rx, bufs[i / 3], 0);

		EXPECT_EQ(FI_MSG | FI_RECV | (i % 3 == 2 ? FI_MULTI_RECV : 0), got.flags);
		EXPECT_EQ(100, got.len);
		ASSERT_EQ(bufs[i / 3] + i % 3 * 100, got.buf);
		EXPECT_TRUE(has_pattern(got.buf, 100, i));
	}
	expect(b->rx, last, 0);
	EXPECT_TRUE(has_pattern(last, 100, 6));
}

TEST_F(nodes, a_cancel_gives_back_a_multi_receive_and_one_that_it_holds)
{
	char *bufs[2] = { blank_buffer(LARGE), blank_buffer(LARGE) };
	struct node *a = &self->a, *b = &self->b;

	open_with(a, b, FI_MULTI_RECV, NULL);
	post_multi(b, bufs[0], LARGE);
	post_multi(b, bufs[1], LARGE);
	ASSERT_EQ(0, fi_cancel(&b->ep->fid, bufs[1]));
	EXPECT_TRUE(expect(b->rx, bufs[1], FI_ECANCELED).flags & FI_MULTI_RECV);

	/* The kernel has no receive left to cancel. */
	ASSERT_EQ(0, fi_inject(a->ep, "x", 1, a->peer));
	drain(a);
	ASSERT_EQ(0, fi_cancel(&b->ep->fid, bufs[0]));
	EXPECT_TRUE(expect(b->rx, bufs[0], 0).flags & FI_MULTI_RECV);
}

static fi_addr_t source_of_message(struct node *from, struct node *to)
{
	struct fi_cq_tagged_entry entry;
	fi_addr_t source;

	CHECK_EQ(0, fi_recv(to->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, NULL));
	CHECK_EQ(0, fi_inject(from->ep, NULL, 0, from->peer));
	CHECK_EQ(1, fi_cq_sreadfrom(to->rx, &entry, 1, &source, NULL, ms_until(deadline())));
	return source;
}

TEST_F(nodes, a_message_names_its_source_while_that_is_in_the_vector)
{
	const char *hosts[3] = { NULL, required_env("XCOMM_TEST_ADDR"),
				 required_env("XCOMM_TEST_ADDR6") };
	struct node *a = &self->a, *b = &self->b;

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		name_case("names of %s", hosts[i] ?: "workers");
		open_with(a, b, FI_SOURCE, hosts[i]);
		EXPECT_EQ(0, source_of_message(a, b));
		ASSERT_EQ(0, fi_av_remove(b->av, &b->peer, 1, 0));
		EXPECT_EQ(FI_ADDR_NOTAVAIL, source_of_message(a, b));
		introduce(b, b);
		introduce(b, a);
		EXPECT_EQ(1, source_of_message(a, b));
		introduce(b, a);
		ASSERT_EQ(0, fi_av_remove(b->av, &(fi_addr_t){ 1 }, 1, 0));
		EXPECT_EQ(2, source_of_message(a, b));
		node_close(a);
		node_close(b);
	}
}

TEST_F(nodes, a_fenced_send_starts_only_once_earlier_writes_are_visible)
{
	struct node *a = &self->a, *b = &self->b;
	struct fi_msg msg = { .context = CONTEXT(2) };
	char *memory = blank_buffer(LARGE);
	struct fid_mr *mr;

	open_with(a, b, FI_FENCE, NULL);
	msg.addr = a->peer;
	ASSERT_EQ(0, fi_mr_reg(b->domain, memory, LARGE, FI_REMOTE_WRITE, 0, 0, 0, &mr, NULL));
	ASSERT_EQ(0, fi_write(a->ep, pattern_buffer(LARGE, 1), LARGE, NULL, a->peer, 0,
			      fi_mr_key(mr), CONTEXT(1)));
	EXPECT_EQ(-FI_EAGAIN, fi_sendmsg(a->ep, &msg, FI_FENCE));
	expect(a->tx, CONTEXT(1), 0);
	EXPECT_TRUE(has_pattern(memory, LARGE, 1));
	ASSERT_EQ(0, fi_sendmsg(a->ep, &msg, FI_FENCE));
	expect(a->tx, CONTEXT(2), 0);
	EXPECT_EQ(0, fi_close(&mr->fid));
}

TEST_HARNESS_MAIN
