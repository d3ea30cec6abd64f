// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tagged and untagged messages through the provider. */
#include <pthread.h>
#include <stdatomic.h>

#include "nodes.h"
#include "support/child.h"

#define LARGE (256 * KIB)

static void peek(struct node *node, uint64_t tag, uint64_t flags, void *context)
{
	struct fi_msg_tagged msg = { .addr = node->peer, .tag = tag, .context = context };

	CHECK_EQ(0, fi_trecvmsg(node->ep, &msg, FI_PEEK | flags));
}

TEST_F(pair, a_message_arrives_with_its_tag_and_data)
{
	static const size_t sizes[] = { 0, 8, 4 * KIB + 1, LARGE };
	uint64_t before = counter(variant->transport, XCOMM_A_COUNTERS_BYTES_RECEIVED), total = 0;
	struct node *a = &self->a, *b = &self->b;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *from = pattern_buffer(sizes[i], i), *to = blank_buffer(sizes[i] + 1);
		struct fi_cq_err_entry got;

		name_case("%zu bytes", sizes[i]);
		ASSERT_EQ(0, fi_trecv(b->ep, to, sizes[i] + 1, NULL, b->peer, 0x100, 0xff, to));
		ASSERT_EQ(0, fi_tsenddata(a->ep, from, sizes[i], NULL, -i, a->peer, 0x1ab, from));
		EXPECT_EQ(FI_TAGGED | FI_SEND, expect(a->tx, from, 0).flags);
		got = expect(b->rx, to, 0);
		EXPECT_EQ(FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA, got.flags);
		EXPECT_EQ(sizes[i], got.len);
		EXPECT_EQ(0x1ab, got.tag);
		EXPECT_EQ(-i, got.data);
		EXPECT_TRUE(has_pattern(to, sizes[i], i));
		total += sizes[i];
	}
	EXPECT_EQ(before + total, counter(variant->transport, XCOMM_A_COUNTERS_BYTES_RECEIVED));
}

TEST_F(nodes, tagged_and_untagged_messages_never_meet)
{
	struct iovec from[] = { { "un", 2 }, { "tagged", 7 } };
	char tagged[16], untagged[16];
	struct iovec to[] = { { untagged, 5 }, { untagged + 5, 11 } };
	struct node *a = &self->a, *b = &self->b;

	open_pair(a, b, "tcp");
	ASSERT_EQ(0, fi_trecv(b->ep, tagged, 16, NULL, FI_ADDR_UNSPEC, 0, ~0ULL, tagged));
	ASSERT_EQ(0, fi_recvv(b->ep, to, NULL, 2, FI_ADDR_UNSPEC, untagged));
	ASSERT_EQ(0, fi_sendv(a->ep, from, NULL, 2, a->peer, from));
	EXPECT_EQ(FI_MSG | FI_SEND, expect(a->tx, from, 0).flags);
	EXPECT_EQ(FI_MSG | FI_RECV, expect(b->rx, untagged, 0).flags);
	EXPECT_STREQ("untagged", untagged);

	ASSERT_EQ(0, fi_tinject(a->ep, "tagged", 7, a->peer, 0));
	EXPECT_EQ(FI_TAGGED | FI_RECV, expect(b->rx, tagged, 0).flags);
	EXPECT_STREQ("tagged", tagged);
}

TEST_F(nodes, a_directed_receive_waits_for_its_source)
{
	struct node *a = &self->a, *b = &self->b, other = {};
	fi_addr_t from_a;

	open_pair(a, b, "local");
	from_a = b->peer;
	node_open(&other, "local");
	introduce(&other, b);
	ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, from_a, 1, 0, CONTEXT(1)));
	ASSERT_EQ(0, fi_tinjectdata(other.ep, NULL, 0, 22, other.peer, 1));
	drain(&other);
	EXPECT_TRUE(is_empty(b->rx));

	/* That message came before its source was inserted. */
	ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, introduce(b, &other), 1, 0, CONTEXT(2)));
	EXPECT_EQ(22, expect(b->rx, CONTEXT(2), 0).data);
	ASSERT_EQ(0, fi_tinjectdata(a->ep, NULL, 0, 11, a->peer, 1));
	EXPECT_EQ(11, expect(b->rx, CONTEXT(1), 0).data);
	node_close(&other);
}

TEST_F(nodes, the_source_is_ignored_without_the_capability)
{
	self->b.info = info_for(hints_for(FI_MSG), NULL, NULL, 0);
	open_pair(&self->a, &self->b, "local");
	ASSERT_EQ(0, fi_recv(self->b.ep, NULL, 0, NULL, 12345, CONTEXT(1)));
	ASSERT_EQ(0, fi_inject(self->a.ep, NULL, 0, self->a.peer));
	expect(self->b.rx, CONTEXT(1), 0);
}

TEST_F(pair, an_injected_buffer_is_free_at_once)
{
	struct node *a = &self->a, *b = &self->b;
	size_t size = a->info->tx_attr->inject_size;
	char *from = pattern_buffer(size + 1, 1), *to = blank_buffer(size);

	EXPECT_EQ(-FI_EMSGSIZE, fi_tinject(a->ep, from, size + 1, a->peer, 1));
	ASSERT_EQ(0, fi_tinject(a->ep, from, size, a->peer, 1));
	fill_blank(from, size);
	ASSERT_EQ(0, fi_trecv(b->ep, to, size, NULL, b->peer, 1, 0, to));
	expect(b->rx, to, 0);
	EXPECT_TRUE(has_pattern(to, size, 1));
	EXPECT_TRUE(is_empty(a->tx));
}

TEST_F(pair, a_truncated_message_keeps_its_tag_and_data)
{
	char *from = pattern_buffer(LARGE, 1), *to = blank_buffer(100);
	struct node *a = &self->a, *b = &self->b;
	struct fi_cq_err_entry got;

	ASSERT_EQ(0, fi_trecv(b->ep, to, 100, NULL, b->peer, 0, ~0ULL, to));
	ASSERT_EQ(0, fi_tsenddata(a->ep, from, LARGE, NULL, 9, a->peer, 5, from));
	got = expect(b->rx, to, FI_ETRUNC);
	EXPECT_EQ(100, got.len);
	EXPECT_EQ(LARGE - 100, got.olen);
	EXPECT_EQ(5, got.tag);
	EXPECT_EQ(9, got.data);
	EXPECT_TRUE(has_pattern(to, 100, 1) && guards_are_blank(to, 100));
	expect(a->tx, from, 0);
}

TEST_F(pair, a_claimed_message_is_found_by_its_context_alone)
{
	struct node *a = &self->a, *b = &self->b;
	struct fi_context claim;
	char text[8];
	struct fi_msg_tagged msg = {
		.msg_iov = &(struct iovec){ text, sizeof(text) },
		.iov_count = 1,
		.addr = 12345,
		.context = &claim,
	};
	struct fi_cq_err_entry got;

	peek(b, 1, 0, CONTEXT(1));
	expect(b->rx, CONTEXT(1), FI_ENOMSG);
	ASSERT_EQ(0, fi_tinjectdata(a->ep, "first", 6, 7, a->peer, 1));
	drain(a);
	peek(b, 1, 0, CONTEXT(2));
	got = expect(b->rx, CONTEXT(2), 0);
	EXPECT_EQ(6, got.len);
	EXPECT_EQ(1, got.tag);
	EXPECT_EQ(7, got.data);

	peek(b, 1, FI_CLAIM, &claim);
	expect(b->rx, &claim, 0);
	peek(b, 1, 0, CONTEXT(3));
	expect(b->rx, CONTEXT(3), FI_ENOMSG);
	ASSERT_EQ(0, fi_trecvmsg(b->ep, &msg, FI_CLAIM));
	EXPECT_EQ(7, expect(b->rx, &claim, 0).data);
	EXPECT_STREQ("first", text);
}

TEST_F(nodes, discarding_a_message_completes_its_send)
{
	struct node *a = &self->a, *b = &self->b;
	struct fi_context claim;
	struct fi_msg_tagged msg = { .tag = 1, .context = &claim };

	open_pair(a, b, "tcp");
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, fi_tsendmsg(a->ep, &msg, FI_MATCH_COMPLETE));
	drain(a);

	peek(b, 1, FI_DISCARD, CONTEXT(1));
	expect(b->rx, CONTEXT(1), 0);
	expect(a->tx, &claim, 0);

	peek(b, 1, FI_CLAIM, &claim);
	expect(b->rx, &claim, 0);
	ASSERT_EQ(0, fi_trecvmsg(b->ep, &msg, FI_CLAIM | FI_DISCARD));
	expect(b->rx, &claim, 0);
	expect(a->tx, &claim, 0);

	peek(b, 1, 0, CONTEXT(2));
	expect(b->rx, CONTEXT(2), FI_ENOMSG);
}

TEST_F(nodes, a_cancelled_receive_takes_no_message)
{
	struct node *a = &self->a, *b = &self->b;

	open_pair(a, b, "local");
	ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, b->peer, 1, 0, CONTEXT(1)));
	ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, b->peer, 1, 0, CONTEXT(2)));
	ASSERT_EQ(0, fi_cancel(&b->ep->fid, CONTEXT(1)));
	EXPECT_EQ(FI_TAGGED | FI_RECV, expect(b->rx, CONTEXT(1), FI_ECANCELED).flags);
	ASSERT_EQ(0, fi_tinject(a->ep, NULL, 0, a->peer, 1));
	expect(b->rx, CONTEXT(2), 0);
	EXPECT_EQ(-FI_ENOENT, fi_cancel(&b->ep->fid, CONTEXT(2)));
}

TEST_F(nodes, each_cancel_takes_one_of_the_receives_that_share_a_context)
{
	struct node *b = &self->b;

	open_pair(&self->a, b, "local");
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, b->peer, 1, 0, CONTEXT(1)));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, fi_cancel(&b->ep->fid, CONTEXT(1)));
	for (int i = 0; i < 2; i++)
		expect(b->rx, CONTEXT(1), FI_ECANCELED);
}

TEST_F(nodes, injected_messages_outlast_their_endpoint)
{
	struct node *a = &self->a, *b = &self->b;
	const size_t size = 1000, count = 2000;
	char *buf = blank_buffer(size);

	open_pair(a, b, "tcp");
	for (size_t i = 0; i < count; i++) {
		fill_pattern(buf, size, i);
		ASSERT_EQ(0, fi_tinject(a->ep, buf, size, a->peer, 1));
	}
	node_close(a);
	for (size_t i = 0; i < count; i++) {
		ASSERT_EQ(0, fi_trecv(b->ep, buf, size, NULL, FI_ADDR_UNSPEC, 1, 0, CONTEXT(1)));
		expect(b->rx, CONTEXT(1), 0);
		ASSERT_TRUE(has_pattern(buf, size, i));
	}
}

TEST_F(nodes, selective_completion_hides_successes_only)
{
	struct node *a = &self->a, *b = &self->b;
	char byte = 0;

	*a = *b = (struct node){ .bind_flags = FI_SELECTIVE_COMPLETION, .one_queue = true };
	open_pair(a, b, "local");
	ASSERT_EQ(0, fi_trecv(b->ep, &byte, 1, NULL, b->peer, 1, 0, CONTEXT(1)));
	ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, b->peer, 1, 0, CONTEXT(2)));
	ASSERT_EQ(0, fi_tsend(a->ep, "x", 1, NULL, a->peer, 1, CONTEXT(3)));
	ASSERT_EQ(0, fi_tsend(a->ep, "y", 1, NULL, a->peer, 1, NULL));
	drain(a);
	expect(b->rx, CONTEXT(2), FI_ETRUNC);
	EXPECT_EQ('x', byte);

	ASSERT_EQ(0,
		  fi_control(&a->ep->fid, FI_SETOPSFLAG, &(uint64_t){ FI_SEND | FI_COMPLETION }));
	ASSERT_EQ(0, fi_tinject(a->ep, NULL, 0, a->peer, 1));
	ASSERT_EQ(0, fi_tsend(a->ep, NULL, 0, NULL, a->peer, 1, CONTEXT(4)));
	expect(a->tx, CONTEXT(4), 0);
	EXPECT_TRUE(is_empty(a->tx) && is_empty(b->rx));
}

TEST_F(nodes, bad_arguments_start_nothing)
{
	struct fi_msg_tagged msg = {};
	struct node *a = &self->a;

	open_pair(a, &self->b, "local");
	EXPECT_EQ(-FI_EINVAL, fi_tsend(a->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 1, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_trecv(a->ep, NULL, 0, NULL, 1, 1, 0, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_tsendv(a->ep, NULL, NULL, 1025, a->peer, 1, NULL));
	EXPECT_EQ(-FI_EBADFLAGS, fi_tsendmsg(a->ep, &msg, FI_FENCE));
	EXPECT_EQ(-FI_EBADFLAGS, fi_trecvmsg(a->ep, &msg, FI_MULTI_RECV));
	EXPECT_EQ(-FI_EBADFLAGS, fi_trecvmsg(a->ep, &msg, FI_DISCARD));
	EXPECT_EQ(-FI_EINVAL, fi_trecvmsg(a->ep, &msg, FI_PEEK | FI_CLAIM));
	EXPECT_TRUE(is_empty(a->tx) && is_empty(a->rx));
}

/* Leaves its name and a receive for a large message in shared memory, and never polls. */
static void receive_while_stopped(const struct job *job)
{
	size_t length = FI_NAME_MAX;
	struct node node = {};

	node_open(&node, job->transport);
	CHECK_EQ(0, fi_getname(&node.ep->fid, job->extra, &length));
	CHECK_EQ(0, fi_trecv(node.ep, job->extra, LARGE, NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
	stop_self();
}

TEST_F(pair, a_stopped_peer_receives_and_a_dead_one_gives_errors)
{
	char *shared = map_shared(LARGE), *from = pattern_buffer(LARGE, 1);
	pid_t child =
		spawn(receive_while_stopped, .transport = variant->transport, .extra = shared);
	struct fi_msg_tagged msg = { &(struct iovec){ from, LARGE }, .iov_count = 1, .tag = 1 };
	struct node *a = &self->a;

	await_stop(child);
	ASSERT_EQ(1, fi_av_insert(a->av, shared, 1, &msg.addr, 0, NULL));
	ASSERT_EQ(0, fi_tsendmsg(a->ep, &msg, FI_DELIVERY_COMPLETE));
	expect(a->tx, NULL, 0);
	WAIT_UNTIL(has_pattern(shared, LARGE, 1));

	ASSERT_EQ(0, fi_tsendmsg(a->ep, &msg, FI_MATCH_COMPLETE));
	ASSERT_EQ(0, fi_trecv(a->ep, NULL, 0, NULL, msg.addr, 1, 0, NULL));
	kill_child(child);
	EXPECT_TRUE(means_peer_has_gone(-next_entry(a->tx).err));
	EXPECT_TRUE(means_peer_has_gone(-next_entry(a->rx).err));

	/* The connection's own end is reported ahead of this, so the next call knows of it. */
	ASSERT_EQ(0, fi_tsend(a->ep, NULL, 0, NULL, msg.addr, 1, NULL));
	EXPECT_TRUE(means_peer_has_gone(-next_entry(a->tx).err));
	EXPECT_TRUE(means_peer_has_gone(fi_tinject(a->ep, NULL, 0, msg.addr, 1)));
	EXPECT_TRUE(is_empty(a->tx));
}

TEST_F(pair, an_injection_that_fails_later_fails_the_read_and_leaves_no_entry)
{
	char *shared = map_shared(LARGE);
	pid_t child =
		spawn(receive_while_stopped, .transport = variant->transport, .extra = shared);
	struct fi_cq_tagged_entry entry;
	struct node *a = &self->a;
	fi_addr_t gone;
	ssize_t ret;

	await_stop(child);
	kill_child(child);
	ASSERT_EQ(1, fi_av_insert(a->av, shared, 1, &gone, 0, NULL));
	ASSERT_EQ(0, fi_tinject(a->ep, NULL, 0, gone, 1));
	WAIT_UNTIL((ret = fi_cq_read(a->tx, &entry, 1)) != -FI_EAGAIN);
	EXPECT_EQ(-FI_EHOSTUNREACH, ret);
	EXPECT_TRUE(is_empty(a->tx));
}

TEST_F(pair, a_receive_fails_if_its_source_dies_without_a_word)
{
	char *shared = map_shared(LARGE);
	pid_t child =
		spawn(receive_while_stopped, .transport = variant->transport, .extra = shared);
	struct node *a = &self->a;

	await_stop(child);
	ASSERT_EQ(1, fi_av_insert(a->av, shared, 1, &a->peer, 0, NULL));
	ASSERT_EQ(0, fi_trecv(a->ep, NULL, 0, NULL, a->peer, 1, 0, NULL));
	WAIT_UNTIL(usage(XCOMM_A_USAGE_ENDPOINTS) == 2);
	EXPECT_TRUE(is_empty(a->rx));
	kill_child(child);
	EXPECT_NE(0, next_entry(a->rx).err);
}

TEST_F(pair, a_message_outlives_its_sender)
{
	struct node *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, fi_tsenddata(a->ep, NULL, 0, NULL, 7, a->peer, 1, NULL));
	expect(a->tx, NULL, 0);
	node_close(a);
	for (int i = 1; i <= 2; i++)
		ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, b->peer, 1, 0, CONTEXT(i)));
	EXPECT_EQ(7, expect(b->rx, CONTEXT(1), 0).data);
	EXPECT_NE(0, next_entry(b->rx).err);
}

TEST_F(pair, a_peer_that_went_before_the_first_send_is_unreachable)
{
	struct fi_cq_err_entry got;

	node_close(&self->b);
	ASSERT_EQ(0, fi_tsend(self->a.ep, NULL, 0, NULL, self->a.peer, 1, CONTEXT(1)));
	got = expect(self->a.tx, CONTEXT(1), FI_EHOSTUNREACH);
	EXPECT_STREQ(xcomm_strerror(-EHOSTUNREACH),
		     fi_cq_strerror(self->a.tx, got.prov_errno, NULL, NULL, 0));
}

enum {
	THREADS = 4,
	ROUNDS = 50
};

struct traffic {
	struct node *node;
	atomic_int next_tag;
	atomic_int seen[THREADS][ROUNDS];
};

/* Each reads as many entries as it causes, though seldom its own. */
static void *exchange(void *arg)
{
	struct traffic *traffic = arg;
	struct node *node = traffic->node;
	int tag = traffic->next_tag++;

	for (int round = 0; round < ROUNDS; round++) {
		struct fi_cq_err_entry got;

		CHECK_EQ(0, fi_trecv(node->ep, NULL, 0, NULL, node->peer, tag, 0,
				     &traffic->seen[tag][round]));
		CHECK_EQ(0, fi_tsenddata(node->ep, NULL, 0, NULL, round, node->peer, tag, NULL));
		expect(node->tx, NULL, 0);
		got = next_entry(node->rx);
		CHECK_EQ(0, got.err);
		CHECK(got.op_context == &traffic->seen[got.tag][got.data]);
		traffic->seen[got.tag][got.data]++;
	}
	return NULL;
}

TEST_F(pair, threads_share_an_endpoint_and_its_queues)
{
	struct traffic traffic = { .node = &self->a };
	pthread_t threads[THREADS];

	introduce(&self->a, &self->a);
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, exchange, &traffic));
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
	for (int i = 0; i < THREADS * ROUNDS; i++)
		ASSERT_EQ(1, (int)traffic.seen[i / ROUNDS][i % ROUNDS]);
}

TEST_HARNESS_MAIN
