// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A call that fails at any step undoes its earlier steps. The checked kernel
 * fails the call's allocations and user copies in turn.
 */
#include <fcntl.h>

#include "support/files.h"
#include "support/fixture.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"

static int open_injector(void)
{
	int fd = open("/proc/thread-self/fail-nth", O_RDWR);

	if (fd < 0)
		fail(HERE, "only the checked kernel can inject faults");
	write_file(FAILSLAB "ignore-gfp-wait", "N");
	write_file(FAILSLAB "verbose", "0");
	write_file("/sys/kernel/debug/fail_usercopy/verbose", "0");
	return fd;
}

static void arm(int injector, unsigned int step)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%u", step);

	CHECK_EQ(length, pwrite(injector, text, length, 0));
}

/* Returns whether the fault had struck. */
static bool disarm(int injector)
{
	char left[16] = "";

	/* The read fails if it meets the fault itself. */
	if (pread(injector, left, sizeof(left), 0) < 0)
		return false;
	while (pwrite(injector, "0", 1, 0) != 1)
		CHECK_EQ(EFAULT, errno);
	return left[0] == '0';
}

/*
 * The socket layer has its own names for a lack of memory: TCP's bind even calls
 * it EADDRINUSE. A port that is really taken still fails the run without a fault.
 */
static bool names_the_cause(int err)
{
	return err == -ENOMEM || err == -EFAULT || err == -ENOBUFS || err == -ENFILE ||
	       err == -EADDRINUSE;
}

/* An RDMA driver takes hundreds of steps, so those after the first few dozen are sampled. */
static unsigned int next_step(unsigned int step)
{
	return step < 32 ? step + 1 : step + step / 4;
}

/* @attempt makes a call, and if that succeeds @undo, unless NULL, takes its result back. */
static void fail_each_step(struct side *side, int (*attempt)(struct side *side),
			   void (*undo)(struct side *side))
{
	int injector = open_injector(), err;
	unsigned int step = 0, failures = 0;
	bool struck;

	do {
		step = next_step(step);
		name_case("a fault at step %u", step);
		arm(injector, step);
		err = attempt(side);
		struck = disarm(injector);
		if (err && !(struck && names_the_cause(err)))
			fail(HERE, "the call gave %d", err);
		if (!err && undo)
			undo(side);
		failures += !!err;
	} while (struck);
	fprintf(stderr, "# the call failed at %u of fewer than %u steps\n", failures, step);
	CHECK(failures > 0);
}

static int open_side(struct side *side)
{
	int err = xcomm_context_create(NULL, &side->context);

	if (err)
		return err;
	err = xcomm_worker_create(side->context, NULL, &side->worker);
	if (err)
		side_close(side);
	return err;
}

TEST_F(guest, opening_a_context_and_a_worker_fails_cleanly_at_any_step)
{
	fail_each_step(&self->client, open_side, side_close);
	EXPECT_NULL(self->client.worker);
}

static int listen_at_address(struct side *side)
{
	return xcomm_listen(side->worker, &side->address.any, sizeof(side->address),
			    XCOMM_LISTEN_ACCEPT, NULL, &side->listener);
}

static void close_listener(struct side *side)
{
	CHECK_EQ(0, xcomm_listener_close(side->worker, side->listener));
}

TEST_F(guest, listening_fails_cleanly_at_any_step_and_frees_the_port)
{
	side_open(&self->server, "local,rdma,tcp", NULL);
	self->server.address = test_address(7005);
	fail_each_step(&self->server, listen_at_address, close_listener);
	EXPECT_EQ(0, listen_at_address(&self->server));
}

static int connect_to_address(struct side *side)
{
	return xcomm_connect(side->worker, &side->address.any, sizeof(side->address), NULL,
			     &side->ep);
}

static void await_outcome_and_close(struct side *side)
{
	connect_status(side);
	CHECK_EQ(0, finish(post_close(side, .flags = XCOMM_FORCE)));
}

TEST_F(apart, connecting_fails_cleanly_at_any_step)
{
	struct side *client = &self->client, *server = &self->server;

	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	client->address = server->address;
	fail_each_step(client, connect_to_address, await_outcome_and_close);

	join(client, server, NULL);
	EXPECT_TRUE(transfer_works(client, server, SMALL));
}

static int find_route(struct side *side)
{
	struct xcomm_device_port found = { .size = sizeof(found) };
	int err = xcomm_route(side->context, &side->address.any, sizeof(side->address),
			      XCOMM_ROUTE_LOCAL, &found);

	CHECK_EQ(err ? 0 : 1, found.port);
	return err;
}

TEST_F(guest, route_without_memory_says_so_and_leaves_the_result_untouched)
{
	side_open(&self->client, "rdma", NULL);
	self->client.address = test_address(0);
	fail_each_step(&self->client, find_route, NULL);
}

TEST_HARNESS_MAIN
