// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Transfers beside the locked-memory limit, fork, and page faults that do not end. */
#include <sys/resource.h>
#include <sys/syscall.h>

#include "support/files.h"
#include "support/fixture.h"
#include "support/rma.h"
#include "support/trap.h"

/* Huge pages, since an emulated guest takes long over each fault. */
static char *big_buffer(size_t size)
{
	char *buf = map_pages(size, PROT_READ | PROT_WRITE);

	CHECK_EQ(0, madvise(buf, size, MADV_HUGEPAGE));
	return buf;
}

static void move_both_ways(struct side sides[2], char *out, char *in, size_t size, size_t limit)
{
	struct op *sends[2], *recvs[2];

	name_case("a limit of %zu bytes", limit);
	fill_blank(in, 2 * size);
	for (int i = 0; i < 2; i++)
		sends[i] = post_send(&sides[i], .buf = out, .size = size, .seed = 1);
	for (int i = 0; i < 2; i++)
		recvs[i] = post_recv(&sides[!i], .buf = in + i * size, .size = size);
	for (int i = 0; i < 2; i++) {
		/* The module's own gauge is a sum over the CPUs, and no snapshot. */
		CHECK(number_in_file("/proc/self/status", "VmPin:") * KIB <= limit);
		CHECK(delivered(sends[i], recvs[i]));
	}
}

static void move_within_each_limit(const struct job *job)
{
	const size_t size = scaled(getenv("XCOMM_TEST_BRIEF") ? 4 * MIB : 64 * MIB, MIB);
	const size_t limits[] = { 64 * KIB, 0 };
	char *out = big_buffer(size), *in = big_buffer(2 * size);

	fill_pattern(out, size, 1);
	become_user(ORDINARY_USER);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct side sides[2];

		CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limits[i], limits[i] }));
		side_open(&sides[0], job->transport, NULL);
		side_open(&sides[1], job->transport, NULL);
		join(&sides[0], &sides[1], NULL);
		move_both_ways(sides, out, in, size, limits[i]);
	}
}

TEST_F(apart, user_who_may_lock_64_kib_or_nothing_moves_64_mib_both_ways_at_once)
{
	EXPECT_EQ(0, await_exit(spawn(move_within_each_limit, .transport = variant->transport)));
}

static void send_beside_large_regions(const struct job *job)
{
	const size_t limit = 160 * MIB, region = 4 * MIB;
	char *buf = big_buffer(region);
	struct side side;

	CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit, limit }));
	become_user(ORDINARY_USER);
	connect_as_told(&side, job);
	/* What is left is much, but none of it may be pinned for a peer to read. */
	for (size_t locked = 0; locked < limit / 4 * 3; locked += region)
		register_memory(&side, buf, region, XCOMM_ACCESS_ALL);
	CHECK_EQ(0, finish(post_send(&side, .size = job->size, .seed = 1)));
}

TEST_F(apart, long_message_is_not_copied_when_regions_hold_most_locked_memory)
{
	const char *transport = variant->transport;
	uint64_t before = counter(transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY);
	struct side *server = &self->server;
	pid_t child;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(send_beside_large_regions, .transport = transport, .address = server->address,
		      .size = HUGE);
	EXPECT_TRUE(arrived_whole(post_recv(server, .size = HUGE)));
	EXPECT_EQ(0, await_exit(child));
	EXPECT_EQ(zero_copy_share(transport, HUGE),
		  counter(transport, XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY) - before);
}

static void forbid_locking(void)
{
	become_user(ORDINARY_USER);
	CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }));
}

static void send_without_locking(const struct job *job)
{
	struct side side;

	forbid_locking();
	connect_as_told(&side, job);
	CHECK_EQ(0, finish(post_send(&side, .size = job->size, .seed = 1)));
}

TEST_F(apart, sender_who_may_lock_nothing_copies_to_a_receiver_who_may)
{
	struct side *server = &self->server;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	for_each_scheme(scheme) {
		pid_t child = spawn(send_without_locking, .transport = variant->transport,
				    .address = server->address, .attr = EP_ATTR(.scheme = scheme),
				    .size = MIB + 1);

		EXPECT_TRUE(arrived_whole(post_recv(server, .size = MIB + 1)));
		EXPECT_EQ(0, await_exit(child));
	}
}

TEST_F(apart, posted_receive_and_unmatched_put_pin_nothing)
{
	join(&self->client, &self->server, EP_ATTR(.scheme = XCOMM_SCHEME_PUT));
	post_recv(&self->server, .tag = 1, .size = LARGE);
	post_send(&self->client, .tag = 2, .size = LARGE);
	await_unexpected(&self->server, 2);
	EXPECT_EQ(0, usage(XCOMM_A_USAGE_PINNED_BYTES));
}

struct pending {
	struct op *send, *recv;
};

static void overwrite_copies_and_use_own_context(const struct job *job)
{
	const struct pending *pending = job->extra;
	struct side client, server;

	fill_blank(pending->send->args.buf, LARGE);
	side_close(pending->send->side);
	side_close(pending->recv->side);

	side_open(&client, job->transport, NULL);
	side_open(&server, job->transport, NULL);
	join(&client, &server, NULL);
	CHECK(transfer_works(&client, &server, LARGE));

	stop_self();
	CHECK(is_blank(pending->recv->args.buf, LARGE));
}

TEST_F(apart, fork_with_transfers_pending_harms_neither_process)
{
	struct side *client = &self->client, *server = &self->server;

	for_each_scheme(scheme) {
		struct pending pending;
		pid_t child;

		join(client, server, EP_ATTR(.scheme = scheme));
		pending.send = post_send(client, .tag = 1, .size = LARGE);
		pending.recv = post_recv(server, .tag = 2, .size = LARGE);
		await_unexpected(server, 1);
		child = spawn(overwrite_copies_and_use_own_context, .transport = variant->transport,
			      .extra = &pending);
		await_stop(child);

		ASSERT_TRUE(delivered(pending.send, post_recv(server, .tag = 1, .size = LARGE)));
		ASSERT_TRUE(delivered(post_send(client, .tag = 2, .size = LARGE), pending.recv));
		resume(child);
		ASSERT_EQ(0, await_exit(child));
	}
}

static void check_stalled_transfer(struct side *from, struct side *to, size_t size, bool at_sender)
{
	struct trap trap = set_trap(size);
	struct op *recv = post_recv(to, .buf = at_sender ? NULL : trap.buf, .size = size);
	struct op *send = post_send(from, .buf = at_sender ? trap.buf : NULL, .size = size);
	struct op *later;

	name_case("%zu bytes, the fault at the %s", size, at_sender ? "sender" : "receiver");
	await_fault(trap);
	/* A later message goes on, and does not take the stalled one's receive. */
	later = post_send(from, .size = SMALL);
	CHECK(delivered(later, post_recv(to, .size = SMALL)));
	CHECK(transfer_works(from, to, LARGE));
	CHECK(transfer_works(to, from, LARGE));
	CHECK(is_pending(recv));

	fill_trap(trap, at_sender ? send->args.seed : 1);
	CHECK(delivered(send, recv));
}

TEST_F(apart, page_fault_stalls_only_its_own_operation)
{
	for_each_scheme(scheme) {
		join(&self->client, &self->server, EP_ATTR(.scheme = scheme));
		for (int at_sender = 0; at_sender < 2; at_sender++) {
			check_stalled_transfer(&self->client, &self->server, SMALL, at_sender);
			check_stalled_transfer(&self->client, &self->server, LARGE, at_sender);
		}
	}
}

static void pass_three_stalled_sends(const struct job *job)
{
	struct trap trap = set_trap(2 * MIB);
	struct side client, server;

	forbid_locking();
	side_open(&client, job->transport, NULL);
	side_open(&server, job->transport, NULL);
	join(&client, &server, NULL);
	for (int i = 0; i < 3; i++) {
		post_recv(&server, .buf = map_pages(trap.size, PROT_READ | PROT_WRITE),
			  .size = trap.size);
		post_send(&client, .buf = trap.buf, .size = trap.size);
	}
	await_fault(trap);
	CHECK(transfer_works(&client, &server, LARGE));
}

TEST_F(apart, three_stalled_sends_hold_up_no_other_even_without_locked_memory)
{
	EXPECT_EQ(0, await_exit(spawn(pass_three_stalled_sends, .transport = variant->transport)));
}

TEST_F(pair, forced_close_does_not_wait_for_a_page_fault)
{
	struct trap out = set_trap(LARGE), in = set_trap(LARGE);
	struct op *send = post_send(&self->client, .buf = out.buf, .size = LARGE);
	struct op *recv = post_recv(&self->client, .buf = in.buf, .size = LARGE);

	post_recv(&self->server, .size = LARGE);
	post_send(&self->server, .size = LARGE);
	await_fault(out);
	await_fault(in);
	EXPECT_EQ(0, finish(post_close(&self->client, .flags = XCOMM_FORCE)));
	EXPECT_EQ(-ECANCELED, finish(send));
	EXPECT_EQ(-ECANCELED, finish(recv));

	/* The pages that come at last are not written. */
	fill_trap(in, 1);
	side_close(&self->client);
	EXPECT_TRUE(has_pattern(in.buf, LARGE, 1));
}

static void stall_a_send_and_a_receive(const struct job *job)
{
	struct trap *traps = job->extra;
	struct side side;

	connect_as_told(&side, job);
	traps[0] = set_trap(LARGE);
	traps[1] = set_trap(LARGE);
	post_send(&side, .buf = traps[0].buf, .size = LARGE);
	post_recv(&side, .buf = traps[1].buf, .size = LARGE);
	await_fault(traps[0]);
	await_fault(traps[1]);
	stop_self();
}

TEST_F(apart, process_whose_page_fault_never_ends_can_be_killed)
{
	struct trap *traps = map_shared(2 * sizeof(*traps));
	struct side *server = &self->server;
	struct op *send, *recv;
	pid_t child;
	int pidfd;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	child = spawn(stall_a_send_and_a_receive, .transport = variant->transport,
		      .address = server->address, .extra = traps);
	await_accepted(server);
	recv = post_recv(server, .size = LARGE);
	send = post_send(server, .size = LARGE);
	await_stop(child);

	/* Closing their last descriptors would end the faults. */
	pidfd = syscall(SYS_pidfd_open, child, 0);
	ASSERT_LE(0, syscall(SYS_pidfd_getfd, pidfd, traps[0].fd, 0));
	ASSERT_LE(0, syscall(SYS_pidfd_getfd, pidfd, traps[1].fd, 0));

	kill_child(child);
	EXPECT_NE(0, finish(recv));
	finish(send);
	EXPECT_TRUE(means_peer_has_gone(await_event(server, XCOMM_KIND_ERROR).status));
}

TEST_HARNESS_MAIN
